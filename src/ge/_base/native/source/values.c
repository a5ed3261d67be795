/* Reading attributes, and the registered prototypes that hold their defaults. */
#include "schema.h"

static const EsPrototype *latest;

void EsRegisterPrototype(EsPrototype *prototype) {
    if (!prototype || !prototype->type) return;
    /* Adding one twice would make the list a circle. */
    for (const EsPrototype *each = latest; each; each = each->earlier)
        if (each == prototype) return;
    prototype->earlier = __atomic_load_n(&latest, __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(&latest, &prototype->earlier, prototype, false,
                                        __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
        continue;
}

const EsPrototype *EsFindPrototype(const char *type) {
    const EsPrototype *each = type ? __atomic_load_n(&latest, __ATOMIC_ACQUIRE) : NULL;
    while (each && strcmp(each->type, type)) each = each->earlier;
    return each;
}

es_span es_value_of(const es_attribute *list, const char *name) {
    while (list && strcmp(list->name, name)) list = list->next;
    const es_span value = {list ? list->value.data : NULL, list ? list->value.size : 0};
    return value;
}

/* The attribute's entry in its prototype, if the one after it is its default. */
static const EsArgument *with_default(const es_node *node, const char *name) {
    const EsPrototype *prototype = EsFindPrototype(node->type);
    for (int64_t n = 1; prototype && n < prototype->count; n++) {
        const EsArgument *each = &prototype->arguments[n];
        if (each->kind == ES_DEFAULT && !strcmp(each->name, name) && each[-1].kind != ES_TENSOR)
            return each - 1;
    }
    return NULL;
}

bool EsHasAttr(const EsCNode *node, const char *name) {
    return node && node->body && name &&
           (es_value_of(node->body->attributes, name).size || with_default(node->body, name));
}

typedef struct taker {
    EsTakeItem *take;
    void *context;
} taker;

/* A field holds one string, but any count of numbers. */
static void give_items(es_span bytes, int kind, taker to) {
    if (kind == ES_STRING) to.take(to.context, bytes.data, bytes.size);
    for (size_t n = 0; kind == ES_FLOAT && n < bytes.size / sizeof(float); n++) {
        float real;
        memcpy(&real, bytes.data + n * sizeof real, sizeof real);
        to.take(to.context, &real, 1);
    }
    for (int64_t number;
         kind != ES_STRING && kind != ES_FLOAT && es_take_number(&bytes, &number);) {
        const unsigned char truth = number != 0;
        const C_DataType type = number >= 0 && number < 256 ? (C_DataType)number : C_DT_UNDEFINED;
        const void *item = &number;
        if (kind == ES_BOOL) item = &truth;
        if (kind == ES_TYPE) item = &type;
        to.take(to.context, item, 1);
    }
}

static bool give_rows(es_span table, taker to) {
    es_field row, items;
    FOR_FIELDS (row, table, 1) {
        int64_t *numbers = (int64_t *)es_zeros(row.bytes.size, sizeof *numbers);
        size_t count = 0;
        if (!numbers) return false;
        FOR_FIELDS (items, row.bytes, 1)
            while (es_take_number(&items.bytes, &numbers[count])) count++;
        to.take(to.context, numbers, count);
        free(numbers);
    }
    return true;
}

static bool give_tensor(es_span message, taker to) {
    const es_span data = es_field_of(message, TENSOR_DATA).bytes;
    EsCTensor tensor = {NULL};
    EsTensorDesc desc;
    es_json *extras = es_read_descriptor(es_field_of(message, TENSOR_PORT).bytes, &desc);
    const bool is_read = extras && !EsDescribeTensor(&tensor, &desc) &&
                         !EsSetTensorData(&tensor, data.data, data.size, NULL, NULL);
    if (is_read) to.take(to.context, &tensor, 1);
    EsShareTensor(&tensor, NULL);
    es_free_json(extras);
    return is_read;
}

static bool give_value(es_span value, int kind, taker to) {
    static const int fields[] = {FIELD_INT,    FIELD_FLOAT, FIELD_BOOL,
                                 FIELD_STRING, FIELD_TYPE,  FIELD_TENSOR};
    es_field held, each;
    if (!es_take_field(&value, 0, &held)) return false;
    if (kind >= ES_INT && kind <= ES_TENSOR) {
        /* GE's programs set attributes such as dst_type in both ways. */
        const bool is_either = (kind == ES_INT || kind == ES_TYPE) &&
                               (held.number == FIELD_INT || held.number == FIELD_TYPE);
        if (held.number != fields[kind - ES_INT] && !is_either) return false;
        if (kind == ES_TENSOR) return give_tensor(held.bytes, to);
        return give_items(held.bytes, kind, to), true;
    }
    if (kind == ES_LIST_LIST_INT && held.number == FIELD_LIST_LIST_INT)
        return give_rows(held.bytes, to);
    if (held.number != FIELD_LIST) return false;
    const int item = kind - ES_LIST;
    int wanted = item == ES_TYPE ? FIELD_TYPES_OF_LIST : 0; /* an empty list is of every kind */
    if (item >= ES_INT && item < ES_TYPE) wanted = fields[item - ES_INT];
    FOR_FIELDS (each, held.bytes, 0) {
        if (each.number == FIELD_KIND_OF_LIST) continue;
        if (each.number != wanted) return false;
        give_items(each.bytes, item, to);
    }
    return true;
}

uint32_t EsReadAttr(const EsCNode *node, const char *name, int kind, EsTakeItem *take,
                    void *context) {
    if (!es_check_node(node) || !ES_REQUIRE(name && take, "the name or the function is null"))
        return ES_FAILED;
    const es_node *body = node->body;
    const taker to = {take, context};
    es_buffer standard = {NULL, 0, 0, false};
    es_span value = es_value_of(body->attributes, name);
    const EsArgument *declared = value.size ? NULL : with_default(body, name);
    if (declared && es_put_value(&standard, declared->kind, declared + 1)) {
        value.data = standard.data;
        value.size = standard.size;
    }
    const bool is_given =
        ES_REQUIRE(value.size, "%s \"%s\" has no attribute %s", body->type, body->name, name) &&
        ES_REQUIRE(give_value(value, kind, to), "attribute %s of %s \"%s\" has another type", name,
                   body->type, body->name);
    free(standard.data);
    return is_given ? 0 : ES_FAILED;
}
