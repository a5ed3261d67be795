// The C API's holder, with the methods that hand-written operator functions use.
#ifndef ES_C_TENSOR_HOLDER_H
#define ES_C_TENSOR_HOLDER_H

#include "../graph/graph.h"

// Only the library knows its fields, so it is used through pointers alone.
struct EsCTensorHolder {
    EsCTensorHolder() = delete;
    EsCTensorHolder(const EsCTensorHolder &) = delete;

    EsCGraphBuilder &GetOwnerBuilder() { return *EsGetOwnerBuilder(this); }
    ge::GNode &GetProducer() { return *static_cast<ge::GNode *>(EsGetProducer(this)); }
    int32_t GetOutIndex() const { return int32_t(EsGetOutputIndex(this)); }
};

#endif
