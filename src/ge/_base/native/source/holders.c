/* What can be asked of holders and nodes, and set on them. */
#include "internal.h"

const char *EsGetNodeName(const EsCNode *node) {
    return es_check_node(node) ? node->body->name : NULL;
}
const char *EsGetNodeType(const EsCNode *node) {
    return es_check_node(node) ? node->body->type : NULL;
}

EsCTensorHolder *EsGetNodeOutput(const EsCNode *node, int64_t index) {
    if (!es_check_node(node)) return NULL;
    const es_node *body = node->body;
    if (index >= -1 && index < body->output_count)
        return body->outputs[index < 0 ? body->output_count : index];
    es_fail("%s \"%s\" has no output %lld", body->type, body->name, (long long)index);
    return NULL;
}

EsCGraphBuilder *EsGetOwnerBuilder(EsCTensorHolder *tensor) {
    return ES_REQUIRE(tensor, "the holder is null") ? tensor->node->builder : NULL;
}

EsCNode *EsGetProducer(EsCTensorHolder *tensor) {
    return ES_REQUIRE(tensor, "the holder is null") ? &tensor->node->handle : NULL;
}

int64_t EsGetOutputIndex(const EsCTensorHolder *tensor) {
    return ES_REQUIRE(tensor, "the holder is null") ? tensor->index : -1;
}

uint32_t EsSetDataType(EsCTensorHolder *tensor, C_DataType data_type) {
    if (!es_check_holder(tensor, true) || !es_type_of(data_type)) return ES_FAILED;
    tensor->type = data_type;
    tensor->has_type = true;
    return 0;
}

uint32_t EsSetFormat(EsCTensorHolder *tensor, C_Format format) {
    if (!es_check_holder(tensor, true) || !es_format_name(format)) return ES_FAILED;
    tensor->format = format;
    return 0;
}

bool es_set_shape(EsCTensorHolder *holder, const int64_t *shape, int64_t rank) {
    if (!es_check_shape(shape, rank, true)) return false;
    EsCGraphBuilder *builder = holder->node->builder;
    int64_t *dims = (int64_t *)es_allocate(builder, (size_t)rank, sizeof *dims);
    const char **symbols = (const char **)es_allocate(builder, (size_t)rank, sizeof *symbols);
    if (!dims || !symbols) return false;
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = shape[axis];
        /* GE's programs give both shapes, in either order. */
        if (shape[axis] == -1 && holder->rank == rank) symbols[axis] = holder->symbols[axis];
    }
    holder->has_shape = true;
    holder->rank = rank;
    holder->dims = dims;
    holder->symbols = symbols;
    return true;
}

uint32_t EsSetShape(EsCTensorHolder *tensor, const int64_t *shape, int64_t dim_num) {
    return es_check_holder(tensor, true) && es_set_shape(tensor, shape, dim_num) ? 0 : ES_FAILED;
}

uint32_t EsSetOriginSymbolShape(EsCTensorHolder *tensor, const char *const *shape,
                                int64_t dim_num) {
    int64_t dims[ES_MOST_AXES];
    const char *symbols[ES_MOST_AXES];
    if (!es_check_holder(tensor, true) || !es_check_list(shape, dim_num, "the shape"))
        return ES_FAILED;
    if (dim_num > ES_MOST_AXES) return es_fail("a shape may have at most %d sizes", ES_MOST_AXES);
    for (int axis = 0; axis < dim_num; axis++) {
        char *end;
        if (!es_check_text(shape[axis], "a size")) return ES_FAILED;
        if (!*shape[axis]) return es_fail("size %d of the shape is an empty text", axis);
        dims[axis] = strtoll(shape[axis], &end, 10);
        symbols[axis] = NULL;
        if (end != shape[axis] && !end[strspn(end, " ")]) continue;
        dims[axis] = -1;
        if (!(symbols[axis] = es_join(tensor->node->builder, shape[axis], "", -1)))
            return ES_FAILED;
    }
    if (EsSetShape(tensor, dims, dim_num)) return ES_FAILED;
    for (int axis = 0; axis < dim_num; axis++) tensor->symbols[axis] = symbols[axis];
    /* As SIZE_FORMULAS of ge/graph/names.py. */
    return EsSetBoolAttrForGraph(tensor->node->builder, "_size_formulas", true);
}

static bool check_neighbours(const EsCTensorHolder *source, const es_node *target) {
    return es_check_holder(source, false) && ES_REQUIRE(source->node->builder == target->builder,
                                                        "%s \"%s\" belongs to another builder",
                                                        source->node->type, source->node->name);
}

uint32_t EsAddControlEdge(EsCTensorHolder *dest_ctrl_tensor, EsCTensorHolder **src_ctrl_tensors,
                          int64_t ctrl_tensors_num) {
    if (!es_check_holder(dest_ctrl_tensor, false) ||
        !es_check_list(src_ctrl_tensors, ctrl_tensors_num, "the list of holders"))
        return ES_FAILED;
    es_node *target = dest_ctrl_tensor->node;
    es_link **end = &target->runs_after;
    for (int64_t n = 0; n < ctrl_tensors_num; n++)
        if (!check_neighbours(src_ctrl_tensors[n], target)) return ES_FAILED;
    for (int64_t n = 0; n < ctrl_tensors_num; n++) {
        while (*end) end = &(*end)->next;
        if (!es_add_link(end, src_ctrl_tensors[n], -1)) return ES_FAILED;
    }
    return 0;
}

uint32_t EsConnectNodes(const EsCNode *source, int64_t output, const EsCNode *target,
                        int64_t input) {
    EsCTensorHolder *holder = EsGetNodeOutput(source, output);
    if (!holder || !es_check_node(target) || !check_neighbours(holder, target->body) ||
        !es_check_holder(holder, true))
        return ES_FAILED;
    es_node *node = target->body;
    if (input < 0 || input >= node->input_count || node->inputs[input].source)
        return es_fail("%s \"%s\" has no free input %lld", node->type, node->name,
                       (long long)input);
    node->inputs[input].source = holder;
    return 0;
}
