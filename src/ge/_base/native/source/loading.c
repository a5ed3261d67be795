/* Reading a ModelDef that anyge wrote. `ge` turns every other file into one. */
#include "schema.h"

static const char damaged[] = "the graph's encoding is damaged";

static char *text_of(EsCGraphBuilder *builder, es_span span) {
    char *text = (char *)es_allocate(builder, span.size + 1, 1);
    if (text && span.size) memcpy(text, span.data, span.size);
    return text;
}

es_span es_entry_of(es_span message, int field, const char *key) {
    es_span value = {NULL, 0};
    es_field entry;
    FOR_FIELDS (entry, message, field)
        if (es_spells(es_field_of(entry.bytes, ENTRY_KEY).bytes, key))
            value = es_field_of(entry.bytes, ENTRY_VALUE).bytes;
    return value;
}

static bool read_attributes(EsCGraphBuilder *builder, es_attribute **list, es_span message,
                            int field) {
    es_field entry;
    FOR_FIELDS (entry, message, field) {
        const es_span value = es_field_of(entry.bytes, ENTRY_VALUE).bytes;
        const char *name = text_of(builder, es_field_of(entry.bytes, ENTRY_KEY).bytes);
        es_attribute *attribute = name ? es_entry_for(builder, list, name) : NULL;
        if (!attribute) return false;
        attribute->value.size = 0;
        es_put(&attribute->value, value.data, value.size);
        if (attribute->value.has_failed) return false;
    }
    /* Writing makes these again, or has no use for them. */
    es_drop_attribute(list, "_anyge");
    es_drop_attribute(list, "_parent_node_index");
    es_drop_attribute(list, "format_for_int");
    return true;
}

es_json *es_read_descriptor(es_span descriptor, EsTensorDesc *desc) {
    const es_span none = {(const unsigned char *)"{}", 2};
    const es_span layout = es_field_of(descriptor, PORT_LAYOUT).bytes;
    const es_span text =
        es_field_of(es_entry_of(descriptor, PORT_ATTRIBUTE, "_anyge"), FIELD_STRING).bytes;
    const int64_t wire_type = es_field_of(descriptor, PORT_TYPE).value;
    es_json *extras = es_parse_json(text.size ? text : none);
    const char *type = es_member(extras, "type")->text;
    es_field sizes;
    *desc = EsViewTensor(NULL)->desc;
#define ES_ROW(name, number, wire_number, bytes, numpy_name) \
    if (*type ? !strcmp(type, #name) : wire_type == wire_number) desc->data_type = C_##name;
    ES_DATA_TYPES(ES_ROW)
#undef ES_ROW
#define ES_ROW(name, number, spelling) \
    if (es_spells(layout, spelling)) desc->format = C_##name;
    ES_FORMATS(ES_ROW)
#undef ES_ROW
    FOR_FIELDS (sizes, es_field_of(descriptor, PORT_SHAPE).bytes, 1)
        for (int64_t size; es_take_number(&sizes.bytes, &size); desc->dim_num++)
            if (desc->dim_num < ES_MOST_AXES) desc->dims[desc->dim_num] = size;
    if (extras && es_check_shape(desc->dims, desc->dim_num, true)) return extras;
    es_free_json(extras);
    return NULL;
}

static bool read_port(EsCTensorHolder *port, es_span descriptor) {
    EsCGraphBuilder *builder = port->node->builder;
    EsTensorDesc desc;
    es_json *extras = es_read_descriptor(descriptor, &desc);
    if (!extras) return false;
    const es_json *declared = es_member(extras, "declared"), *shape = es_member(extras, "shape");
    port->type = desc.data_type;
    port->format = desc.format;
    port->has_type = declared->kind ? declared->integer != 0 : es_declares(port->node);
    if (shape->kind) desc.dim_num = shape->count;
    for (int axis = 0; axis < shape->count && axis < ES_MOST_AXES; axis++)
        desc.dims[axis] = shape->items[axis].kind == '"' ? -1 : shape->items[axis].integer;
    const bool has_shape =
        shape->kind ? shape->kind == '[' : es_field_of(descriptor, PORT_SHAPE).number != 0;
    bool is_read = (!has_shape || es_set_shape(port, desc.dims, desc.dim_num)) &&
                   read_attributes(builder, &port->attributes, descriptor, PORT_ATTRIBUTE);
    for (int axis = 0; is_read && has_shape && axis < shape->count; axis++)
        if (shape->items[axis].kind == '"')
            is_read = (port->symbols[axis] = es_join(builder, shape->items[axis].text, "", -1));
    es_free_json(extras);
    return is_read;
}

/* Whether a port's name is `group` and then `member`. */
static bool is_member(es_span name, es_span group, int64_t member) {
    char number[24];
    snprintf(number, sizeof number, "%lld", (long long)member);
    const es_span rest = {name.data + (group.size < name.size ? group.size : 0), strlen(number)};
    return name.size == group.size + rest.size && !memcmp(name.data, group.data, group.size) &&
           es_spells(rest, number);
}

/* Whether it is the first member of a port that the node's attributes call dynamic. */
static bool starts_group(es_span node, int side, es_span name) {
    char key[256];
    if (side == ES_SUBGRAPH || !name.size || name.data[name.size - 1] != '0') return false;
    snprintf(key, sizeof key, "__dynamic_%s_%.*s_cnt", side == ES_INPUT ? "input" : "output",
             (int)name.size - 1, (const char *)name.data);
    return es_entry_of(node, NODE_ATTRIBUTE, key).size != 0;
}

/* Adds the slots of one side, from the attribute that lists its ports' names. */
static bool list_slots(EsCGraphBuilder *builder, es_buffer *slots, es_span node, int side,
                       const char *key) {
    const es_span names = es_field_of(es_entry_of(node, NODE_ATTRIBUTE, key), FIELD_LIST).bytes;
    EsArgument *last = NULL;
    es_span group = {NULL, 0};
    es_field each;
    FOR_FIELDS (each, names, FIELD_STRING) {
        if (last && (side == ES_SUBGRAPH ? es_spells(each.bytes, last->name)
                                         : es_is_dynamic(last->kind) &&
                                               is_member(each.bytes, group, last->count))) {
            last->count++;
            continue;
        }
        const bool is_dynamic = starts_group(node, side, group = each.bytes);
        const int dynamic = side == ES_INPUT ? ES_DYNAMIC_INPUT : ES_DYNAMIC_OUTPUT;
        group.size -= is_dynamic;
        const EsArgument slot = {text_of(builder, group), is_dynamic ? dynamic : side, NULL, 1,
                                 NULL};
        es_put(slots, &slot, sizeof slot);
        if (!slot.name || slots->has_failed) return false;
        last = (EsArgument *)(void *)(slots->data + slots->size) - 1;
    }
    return true;
}

static bool read_node(EsCGraphBuilder *builder, es_span message) {
    const char *type = text_of(builder, es_field_of(message, NODE_TYPE).bytes);
    const char *name = text_of(builder, es_field_of(message, NODE_NAME).bytes);
    es_buffer slots = {NULL, 0, 0, false};
    es_node *node = NULL;
    if (type && name && list_slots(builder, &slots, message, ES_INPUT, "_input_name_key") &&
        list_slots(builder, &slots, message, ES_OUTPUT, "_output_name_key") &&
        list_slots(builder, &slots, message, ES_SUBGRAPH, "_anyge_subgraph_slots"))
        node = es_declare_node(builder, type, name, (const EsArgument *)(void *)slots.data,
                               (int64_t)(slots.size / sizeof(EsArgument)));
    free(slots.data);
    if (!node || !read_attributes(builder, &node->attributes, message, NODE_ATTRIBUTE))
        return false;
    node->is_from_file = true;
    if (!strcmp(type, "NetOutput")) builder->output_node = node;
    int64_t inputs = 0, outputs = 0;
    es_field port;
    FOR_FIELDS (port, message, NODE_OUTPUT)
        if (!ES_REQUIRE(outputs < node->output_count, damaged) ||
            !read_port(node->outputs[outputs++], port.bytes))
            return false;
    FOR_FIELDS (port, message, NODE_INPUT) {
        if (!ES_REQUIRE(inputs < node->input_count, damaged)) return false;
        es_input *input = &node->inputs[inputs++];
        if (es_spells(es_field_of(port.bytes, PORT_LAYOUT).bytes,
                      es_format_name(C_FORMAT_RESERVED)))
            continue; /* an optional input that is left out */
        input->description = es_new_holders(node, 1);
        if (!input->description || !read_port(input->description, port.bytes)) return false;
    }
    return true;
}

static bool read_edges(es_node *node, es_span message) {
    int64_t input = 0;
    es_field edge;
    FOR_FIELDS (edge, message, NODE_EDGE) {
        char *name = text_of(node->builder, edge.bytes), *colon = name ? strrchr(name, ':') : NULL;
        if (!name) return false;
        const int64_t output = colon ? strtoll(colon + 1, NULL, 10) : 0;
        const int64_t port = output < 0 ? -1 : input++;
        if (!colon) continue;
        *colon = '\0';
        if (EsAddEdge(EsFindNode(&node->builder->handle, name), output, &node->handle, port))
            return false;
    }
    return true;
}

static bool read_graph(EsCGraph *target, es_span message, es_span model, int depth);

static bool read_subgraphs(es_node *node, es_span message, es_span model, int depth) {
    int64_t position = 0;
    es_field wanted, graph;
    FOR_FIELDS (wanted, message, NODE_SUBGRAPH) {
        const char *name = text_of(node->builder, wanted.bytes);
        EsCGraph subgraph = {NULL};
        es_span rest = model;
        bool is_found = false;
        es_take_field(&rest, MODEL_GRAPH, &graph); /* the root, whose name may be any */
        while (name && !is_found && es_take_field(&rest, MODEL_GRAPH, &graph))
            is_found = es_spells(es_field_of(graph.bytes, GRAPH_NAME).bytes, name);
        const bool is_set = ES_REQUIRE(is_found && depth < ES_DEEPEST_NESTING, damaged) &&
                            read_graph(&subgraph, graph.bytes, model, depth + 1) &&
                            !EsSetSubgraph(&node->handle, position++, &subgraph);
        EsShareGraph(&subgraph, NULL);
        if (!is_set) return false;
    }
    return true;
}

/* Even if it fails, `target` holds what there is. */
static bool read_graph(EsCGraph *target, es_span message, es_span model, int depth) {
    EsCGraphBuilder *builder = target->body = EsCreateGraphBuilder(NULL);
    es_field each;
    if (!builder || !read_attributes(builder, &builder->attributes, message, GRAPH_ATTRIBUTE) ||
        !(builder->name = text_of(builder, es_field_of(message, GRAPH_NAME).bytes)))
        return false;
    FOR_FIELDS (each, message, GRAPH_NODE)
        if (!read_node(builder, each.bytes)) return false;
    es_node *node = builder->first;
    FOR_FIELDS (each, message, GRAPH_NODE) {
        if (!read_edges(node, each.bytes) || !read_subgraphs(node, each.bytes, model, depth))
            return false;
        node = node->next;
    }
    builder->is_built = true;
    es_mark_edited(builder);
    return true;
}

bool es_read_model(EsCGraph *target, es_span model) {
    EsCGraph root = {NULL};
    const bool is_read =
        read_graph(&root, es_field_of(model, MODEL_GRAPH).bytes, model, 1) &&
        read_attributes(root.body, &root.body->model_attributes, model, MODEL_ATTRIBUTE);
    if (is_read) EsShareGraph(target, &root);
    EsShareGraph(&root, NULL);
    return is_read;
}

uint32_t EsCopyGraph(EsCGraph *target, const EsCGraph *source) {
    es_buffer buffer = {NULL, 0, 0, false};
    bool is_copied = ES_REQUIRE(target, "the graph is null") && es_put_model(&buffer, source);
    const es_span model = {buffer.data, buffer.size};
    is_copied = is_copied && es_read_model(target, model);
    free(buffer.data);
    return is_copied ? 0 : ES_FAILED;
}
