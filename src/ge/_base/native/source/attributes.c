/* Setting attributes. Each is held as the AttrDef that a file has. */
#include "schema.h"

static bool put_item(es_buffer *buffer, int kind, const void *values, int64_t n, bool is_listed) {
    if (kind == ES_INT) {
        es_put_number(buffer, FIELD_INT, ((const int64_t *)values)[n]);
    } else if (kind == ES_BOOL) {
        es_put_number(buffer, FIELD_BOOL, ((const unsigned char *)values)[n] != 0);
    } else if (kind == ES_FLOAT) {
        const unsigned char tag = FIELD_FLOAT << 3 | 5;
        es_put(buffer, &tag, 1);
        es_put(buffer, (const float *)values + n, sizeof(float));
    } else if (kind == ES_STRING) {
        const char *text = ((const char *const *)values)[n];
        if (!ES_REQUIRE(text, "a string is null")) return false;
        es_put_text(buffer, FIELD_STRING, text);
    } else {
        const C_DataType type = ((const C_DataType *)values)[n];
        if (!es_type_of(type)) return false;
        es_put_number(buffer, is_listed ? FIELD_TYPES_OF_LIST : FIELD_TYPE, type);
    }
    return true;
}

static bool put_rows(es_buffer *buffer, const EsArgument *attribute) {
    if (!es_check_list(attribute->lengths, attribute->count, "the list of lengths")) return false;
    size_t table = es_begin(buffer, FIELD_LIST_LIST_INT);
    for (int64_t n = 0; n < attribute->count; n++) {
        const int64_t *items = ((const int64_t *const *)attribute->values)[n];
        if (!es_check_list(items, attribute->lengths[n], "a row")) return false;
        size_t row = es_begin(buffer, 1);
        for (int64_t k = 0; k < attribute->lengths[n]; k++) es_put_number(buffer, 1, items[k]);
        es_end(buffer, row);
    }
    es_end(buffer, table);
    return true;
}

bool es_put_value(es_buffer *buffer, int kind, const EsArgument *attribute) {
    static const int list_kinds[] = {2, 3, 4, 1, 10};
    if (!es_check_list(attribute->values, attribute->count, "the list")) return false;
    if (kind == ES_LIST_LIST_INT) return put_rows(buffer, attribute);
    if (kind >= ES_LIST + ES_INT && kind <= ES_LIST + ES_TYPE) {
        size_t list = es_begin(buffer, FIELD_LIST);
        for (int64_t n = 0; n < attribute->count; n++)
            if (!put_item(buffer, kind - ES_LIST, attribute->values, n, true)) return false;
        es_put_number(buffer, FIELD_KIND_OF_LIST, list_kinds[kind - ES_LIST - ES_INT]);
        es_end(buffer, list);
        return true;
    }
    if (!ES_REQUIRE(kind >= ES_INT && kind <= ES_TENSOR && attribute->count == 1,
                    "kind %d with %lld values is no attribute", kind, (long long)attribute->count))
        return false;
    if (kind != ES_TENSOR) return put_item(buffer, kind, attribute->values, 0, false);
    const EsCTensor *tensor = *(EsCTensor *const *)attribute->values;
    if (!es_check_tensor(tensor, "the tensor")) return false;
    size_t start = es_begin(buffer, FIELD_TENSOR);
    es_put_tensor(buffer, EsViewTensor(tensor));
    es_end(buffer, start);
    return true;
}

/* Bit for bit: GE's tolerance takes an epsilon of 1e-12 for one of 1e-7. */
static bool is_default(const es_buffer *value, int kind, const EsArgument *standard) {
    es_buffer other = {NULL, 0, 0, false};
    bool is_equal = standard && kind != ES_TENSOR && es_put_value(&other, kind, standard) &&
                    other.size == value->size && !memcmp(other.data, value->data, other.size);
    free(other.data);
    return is_equal;
}

es_attribute *es_entry_for(EsCGraphBuilder *builder, es_attribute **list, const char *name) {
    for (; *list; list = &(*list)->next)
        if (!strcmp((*list)->name, name)) return *list;
    es_attribute *entry = (es_attribute *)es_allocate(builder, 1, sizeof *entry);
    if (!entry || !(entry->name = es_join(builder, name, "", -1))) return NULL;
    entry->next_of_builder = builder->all_attributes;
    return *list = builder->all_attributes = entry;
}

void es_drop_attribute(es_attribute **list, const char *name) {
    while (*list && strcmp((*list)->name, name)) list = &(*list)->next;
    if (*list) *list = (*list)->next;
}

bool es_set_attribute(EsCGraphBuilder *builder, es_attribute **list, const EsArgument *attribute,
                      const EsArgument *standard) {
    if (!es_check_text(attribute->name, "an attribute's name")) return false;
    if (standard && attribute->kind == ES_TENSOR && attribute->values &&
        !EsViewTensor(*(EsCTensor *const *)attribute->values)->data)
        return true;
    es_buffer value = {NULL, 0, 0, false};
    es_attribute *entry = NULL;
    es_mute(1);
    bool is_valid = es_put_value(&value, attribute->kind, attribute) && !value.has_failed;
    es_mute(-1);
    if (is_valid && !is_default(&value, attribute->kind, standard))
        is_valid = (entry = es_entry_for(builder, list, attribute->name)) != NULL;
    free(entry ? entry->value.data : value.data);
    if (entry) entry->value = value;
    return ES_REQUIRE(is_valid, "attribute %s: %s", attribute->name, EsGetLastError());
}

uint32_t EsSetAttrForNode(const EsCNode *node, const EsArgument *attribute) {
    bool is_set =
        ES_REQUIRE(node && node->body && attribute, "the node or the attribute is null") &&
        es_check_open(node->body->builder) &&
        es_set_attribute(node->body->builder, &node->body->attributes, attribute, NULL);
    return is_set ? 0 : ES_FAILED;
}

uint32_t EsWriteAttr(const EsCNode *node, const EsArgument *attribute) {
    if (!es_check_node(node) || !ES_REQUIRE(attribute, "the attribute is null") ||
        !es_set_attribute(node->body->builder, &node->body->attributes, attribute, NULL))
        return ES_FAILED;
    es_node *body = node->body;
    es_mark_edited(body->builder);
    bool is_constant = !strcmp(body->type, "Const") || !strcmp(body->type, "Constant");
    if (!is_constant || attribute->kind != ES_TENSOR || strcmp(attribute->name, "value")) return 0;
    /* A filter's layout comes from here, if its convolution's port states none. */
    EsTensorDesc desc = EsViewTensor(*(EsCTensor *const *)attribute->values)->desc;
    int parts = ES_SHAPE | ES_PLAIN_TYPE | (desc.format == C_FORMAT_ND ? 0 : ES_FORMAT);
    return EsSetPortDesc(node, ES_OUTPUT, 0, &desc, parts);
}

#define ES_DEFINE(Name, Type, kind)                                                              \
    uint32_t EsSet##Name##AttrForGraph(EsCGraphBuilder *graph, const char *name, Type value) {   \
        const EsArgument attribute = {name, kind, &value, 1, NULL};                              \
        if (!es_check_open(graph)) return ES_FAILED;                                             \
        return es_set_attribute(graph, &graph->attributes, &attribute, NULL) ? 0 : ES_FAILED;    \
    }                                                                                            \
    uint32_t EsSet##Name##AttrForTensor(EsCTensorHolder *tensor, const char *name, Type value) { \
        const EsArgument attribute = {name, kind, &value, 1, NULL};                              \
        if (!es_check_holder(tensor, true)) return ES_FAILED;                                    \
        EsCGraphBuilder *graph = tensor->node->builder;                                          \
        return es_set_attribute(graph, &tensor->attributes, &attribute, NULL) ? 0 : ES_FAILED;   \
    }                                                                                            \
    uint32_t EsSet##Name##AttrForNode(EsCTensorHolder *tensor, const char *name, Type value) {   \
        const EsArgument attribute = {name, kind, &value, 1, NULL};                              \
        if (!es_check_holder(tensor, false)) return ES_FAILED;                                   \
        return EsSetAttrForNode(&tensor->node->handle, &attribute);                              \
    }
ES_DEFINE(Int64, int64_t, ES_INT)
ES_DEFINE(String, const char *, ES_STRING)
ES_DEFINE(Bool, bool, ES_BOOL)
