// The C API's builder, with the methods that hand-written operator functions use.
#ifndef ES_C_GRAPH_BUILDER_H
#define ES_C_GRAPH_BUILDER_H

#include "es_c_tensor_holder.h"

// Only the library knows its fields, so it is used through pointers alone.
struct EsCGraphBuilder {
    EsCGraphBuilder() = delete;
    EsCGraphBuilder(const EsCGraphBuilder &) = delete;

    ge::Graph *GetGraph() { return static_cast<ge::Graph *>(EsGetUnfinishedGraph(this)); }
    ge::AscendString GenerateNodeName(const char *type) { return EsGenerateNodeName(this, type); }

    EsCTensorHolder *GetTensorHolderFromNode(const ge::GNode &node, int32_t index) {
        return EsGetNodeOutput(&node, index);
    }
};

#endif
