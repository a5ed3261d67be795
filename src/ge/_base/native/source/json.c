/* Reading the JSON that anyge writes. */
#include "internal.h"

enum { DEEPEST_JSON = 100 };

static const es_json absent = {0, "", "", 0, 0, 0, NULL};

/* Strings are decoded where they lie, in a copy of the text that ends with a zero. */
static bool take(char **at, const char *word) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, word, strlen(word))) return false;
    *at += strlen(word);
    return true;
}

static bool take_unit(char **at, uint32_t *unit) {
    char digits[5] = {0};
    for (int n = 0; n < 4; n++)
        if (!**at || !strchr("0123456789abcdefABCDEF", digits[n] = *(*at)++)) return false;
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

/* A zero takes two bytes, so that it ends no string. */
static char *put_utf8(char *out, uint32_t point) {
    int further = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : point >= 0x80 || !point ? 1 : 0;
    *out++ = (char)(further ? (0xFF80u >> further | point >> 6 * further) & 0xFF : point);
    while (further--) *out++ = (char)(0x80 | (point >> 6 * further & 0x3F));
    return out;
}

static bool take_string(char **at, const char **text) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!take(at, "\"")) return false;
    char *out = *at;
    *text = out;
    for (char letter; (letter = *(*at)++) != '"';) {
        uint32_t point, low;
        if (!letter || (letter == '\\' && !**at)) return false;
        if (letter != '\\') {
            *out++ = letter;
        } else if (strchr(letters, letter = *(*at)++)) {
            *out++ = meanings[strchr(letters, letter) - letters];
        } else {
            if (letter != 'u' || !take_unit(at, &point)) return false;
            if (point >> 10 == 0x36 && !strncmp(*at, "\\u", 2)) {
                *at += 2;
                if (!take_unit(at, &low)) return false;
                point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
            }
            out = put_utf8(out, point);
        }
    }
    *out = '\0';
    return true;
}

/* `strtod` takes its decimal point from the locale, so it gets the digits without one. */
static bool take_number(char **at, es_json *value) {
    char *end, digits[96];
    value->kind = '0';
    const bool is_negative = **at == '-';
    if (take(at, "NaN")) return value->real = NAN, true;
    if (take(at, "Infinity") || take(at, "-Infinity"))
        return value->real = is_negative ? -INFINITY : INFINITY, true;
    value->integer = strtoll(*at, &end, 10);
    const char *fraction = end + (*end == '.');
    const size_t whole = (size_t)(end - *at), places = strspn(fraction, "0123456789");
    if (!whole || whole + places > 64) return false;
    end += fraction - end + (ptrdiff_t)places;
    const long exponent = *end == 'e' || *end == 'E' ? strtol(end + 1, &end, 10) % 10000 : 0;
    snprintf(digits, sizeof digits, "%.*s%.*se%ld", (int)whole, *at, (int)places, fraction,
             exponent - (long)places);
    value->real = strtod(digits, NULL);
    *at = end;
    return true;
}

static bool take_value(char **at, es_json *value, int depth) {
    if (take(at, "null")) return value->kind = 'n', true;
    if (take(at, "false")) return value->kind = 'f', true;
    if (take(at, "true")) return value->kind = 't', value->integer = 1, true;
    if (**at == '"') return value->kind = '"', take_string(at, &value->text);
    if (**at != '[' && **at != '{') return take_number(at, value);
    const bool is_table = (value->kind = *(*at)++) == '{';
    if (take(at, is_table ? "}" : "]")) return true;
    do {
        if (!(value->count & (value->count + 1))) { /* the room doubles */
            void *larger = realloc(value->items, (size_t)(2 * value->count + 1) * sizeof *value);
            if (!larger) return false;
            value->items = (es_json *)larger;
        }
        es_json *item = &value->items[value->count++];
        *item = absent;
        if (is_table && !(take_string(at, &item->key) && take(at, ":"))) return false;
        if (depth >= DEEPEST_JSON || !take_value(at, item, depth + 1)) return false;
    } while (take(at, ","));
    return take(at, is_table ? "}" : "]");
}

es_json *es_parse_json(es_span text) {
    es_json *root = (es_json *)es_zeros(sizeof *root + text.size, 1);
    if (!root) return NULL;
    char *start = (char *)(root + 1), *at = start;
    if (text.size) memcpy(start, text.data, text.size);
    *root = absent;
    if (take_value(&at, root, 0) && take(&at, "") && at == start + text.size) return root;
    es_fail("its JSON is malformed at byte %lld", (long long)(at - start));
    es_free_json(root);
    return NULL;
}

static void free_items(es_json *value) {
    for (int64_t n = 0; n < value->count; n++) free_items(&value->items[n]);
    free(value->items);
}

void es_free_json(es_json *root) {
    if (root) free_items(root);
    free(root);
}

const es_json *es_member(const es_json *table, const char *key) {
    for (int64_t n = 0; table && table->kind == '{' && n < table->count; n++)
        if (!strcmp(table->items[n].key, key)) return &table->items[n];
    return &absent;
}

const es_json *es_item(const es_json *list, int64_t position) {
    return position >= 0 && position < list->count ? &list->items[position] : &absent;
}
