/* Writing and reading protobuf's wire format, and writing JSON. */
#include "internal.h"

#include <stdarg.h>

enum { VARINT = 0, EIGHT_BYTES = 1, DELIMITED = 2, FOUR_BYTES = 5, LENGTH_BYTES = 5 };

void es_put(es_buffer *buffer, const void *data, size_t size) {
    if (buffer->has_failed || !size) return;
    if (size > (size_t)INT32_MAX - buffer->size) {
        buffer->has_failed = es_fail("the graph is larger than the 2 GB that protobuf allows");
        return;
    }
    if (size > buffer->capacity - buffer->size) {
        size_t capacity = 2 * buffer->size + size + 16;
        unsigned char *larger = (unsigned char *)realloc(buffer->data, capacity);
        if (!larger) {
            buffer->has_failed = es_fail("there is not enough memory");
            return;
        }
        buffer->data = larger;
        buffer->capacity = capacity;
    }
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

static void put_varint(es_buffer *buffer, uint64_t number) {
    do {
        unsigned char byte = (unsigned char)((number & 0x7F) | (number > 0x7F ? 0x80 : 0));
        es_put(buffer, &byte, 1);
    } while (number >>= 7);
}

void es_put_number(es_buffer *buffer, int field, int64_t number) {
    put_varint(buffer, (uint64_t)field << 3 | VARINT);
    put_varint(buffer, (uint64_t)number);
}

void es_put_bytes(es_buffer *buffer, int field, const void *data, size_t size) {
    put_varint(buffer, (uint64_t)field << 3 | DELIMITED);
    put_varint(buffer, size);
    es_put(buffer, data, size);
}

void es_put_text(es_buffer *buffer, int field, const char *text) {
    es_put_bytes(buffer, field, text, strlen(text));
}

/* A varint may be padded, so a message's length can be filled in after its content. */
size_t es_begin(es_buffer *buffer, int field) {
    put_varint(buffer, (uint64_t)field << 3 | DELIMITED);
    es_put(buffer, "\x80\x80\x80\x80", LENGTH_BYTES);
    return buffer->size;
}

void es_end(es_buffer *buffer, size_t start) {
    for (size_t n = 0; n < LENGTH_BYTES && !buffer->has_failed; n++)
        buffer->data[start - LENGTH_BYTES + n] |= ((buffer->size - start) >> 7 * n) & 0x7F;
}

bool es_take_number(es_span *span, int64_t *number) {
    uint64_t value = 0;
    for (int shift = 0; span->size && shift < 64; shift += 7) {
        const unsigned char byte = *span->data++;
        span->size--;
        value |= (uint64_t)(byte & 0x7F) << shift;
        *number = (int64_t)value;
        if (byte < 0x80) return true;
    }
    return false;
}

bool es_take_field(es_span *message, int number, es_field *field) {
    for (int64_t tag; es_take_number(message, &tag);) {
        const int form = (int)(tag & 7);
        int64_t size = form == FOUR_BYTES ? 4 : form == EIGHT_BYTES ? 8 : -1;
        es_span rest = *message;
        field->value = 0;
        if (form == VARINT && es_take_number(&rest, &field->value))
            size = rest.data - message->data;
        if (form == DELIMITED && !es_take_number(message, &size)) return false;
        if ((uint64_t)size > message->size) return false;
        field->number = (int)(tag >> 3 & INT32_MAX);
        field->bytes.data = message->data;
        field->bytes.size = (size_t)size;
        message->data += size;
        message->size -= (size_t)size;
        if (!number || field->number == number) return true;
    }
    return false;
}

es_field es_field_of(es_span message, int number) {
    const es_field absent = {0, 0, {(const unsigned char *)"", 0}};
    es_field field;
    return es_take_field(&message, number, &field) ? field : absent;
}

bool es_spells(es_span span, const char *text) {
    return span.size == strlen(text) && (!span.size || !memcmp(span.data, text, span.size));
}

/* For numbers and punctuation. Users' text goes through es_print_quoted. */
void es_print(es_buffer *buffer, const char *format, ...) {
    char text[128];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    es_put(buffer, text, strlen(text));
}

void es_print_quoted(es_buffer *buffer, const char *text) {
    es_print(buffer, "\"");
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            es_print(buffer, "\\u%04x", *text);
        else
            es_put(buffer, text, 1);
    }
    es_print(buffer, "\"");
}
