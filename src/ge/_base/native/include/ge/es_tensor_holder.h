// A handle on one output of a node. Its builder owns it.
#ifndef ES_TENSOR_HOLDER_H
#define ES_TENSOR_HOLDER_H

#include <type_traits>
#include <vector>

#include "../graph/graph.h"

namespace ge::es {

// Of the three functions that set an attribute, calls the one for the type of `value`.
template <typename Owner, typename Value>
Status SetAttrWith(uint32_t (*of_int)(Owner *, const char *, int64_t),
                   uint32_t (*of_string)(Owner *, const char *, const char *),
                   uint32_t (*of_bool)(Owner *, const char *, bool), Owner *owner, const char *name,
                   const Value &value) {
    static_assert(!std::is_floating_point_v<Value>,
                  "an attribute is an integer, a string or a bool");
    if constexpr (std::is_same_v<Value, bool>)
        return of_bool(owner, name, value);
    else if constexpr (std::is_convertible_v<Value, const char *>)
        return of_string(owner, name, value);
    else
        return of_int(owner, name, int64_t(value));
}

class EsTensorHolder {
public:
    EsTensorHolder() = default;
    // A template, so that the number 0 is never taken for a null holder.
    template <typename Pointer,
              typename = std::enable_if_t<std::is_convertible_v<Pointer, EsCTensorHolder *>>>
    EsTensorHolder(Pointer holder) : holder_(holder) {}

    EsCTensorHolder *GetCTensorHolder() const { return holder_; }
    GNode *GetProducer() const { return static_cast<GNode *>(EsGetProducer(holder_)); }
    int32_t GetProducerOutIndex() const { return int32_t(EsGetOutputIndex(holder_)); }

    // As in GE, these chain, so their errors are only logged.
    EsTensorHolder &SetDataType(DataType type) {
        return EsSetDataType(holder_, C_DataType(type)), *this;
    }
    EsTensorHolder &SetFormat(Format format) {
        return EsSetFormat(holder_, C_Format(format)), *this;
    }
    EsTensorHolder &SetShape(const std::vector<int64_t> &shape) {
        return EsSetShape(holder_, shape.data(), int64_t(shape.size())), *this;
    }
    EsTensorHolder &SetOriginSymbolShape(const std::vector<const char *> &shape) {
        return EsSetOriginSymbolShape(holder_, shape.data(), int64_t(shape.size())), *this;
    }

    template <typename Value>
    Status SetAttr(const char *name, const Value &value) const {
        return SetAttrWith(EsSetInt64AttrForTensor, EsSetStringAttrForTensor,
                           EsSetBoolAttrForTensor, holder_, name, value);
    }

    template <typename Value>
    Status SetAttrForNode(const char *name, const Value &value) const {
        return SetAttrWith(EsSetInt64AttrForNode, EsSetStringAttrForNode, EsSetBoolAttrForNode,
                           holder_, name, value);
    }

    Status AddControlEdge(const std::vector<EsTensorHolder> &earlier) const {
        return EsAddControlEdge(holder_, Unwrap(earlier).data(), int64_t(earlier.size()));
    }

    static std::vector<EsCTensorHolder *> Unwrap(const std::vector<EsTensorHolder> &holders) {
        std::vector<EsCTensorHolder *> plain;
        for (const EsTensorHolder &each : holders) plain.push_back(each.holder_);
        return plain;
    }

private:
    EsCTensorHolder *holder_ = nullptr;
};

} // namespace ge::es

#include "es_tensor_like.h"

#endif
