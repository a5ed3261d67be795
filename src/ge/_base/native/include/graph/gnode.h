// A node of any graph.
#ifndef GRAPH_GNODE_H
#define GRAPH_GNODE_H

#include "attr_value.h"

namespace ge {

class GNode;
using GNodePtr = std::shared_ptr<GNode>;

// It is valid for as long as its graph or its builder.
class GNode : public EsCNode {
public:
    GNode() : EsCNode{nullptr} {}
    explicit GNode(const EsCNode *node) : EsCNode{node ? node->body : nullptr} {}

    graphStatus GetName(AscendString &name) const { return Read(EsGetNodeName(this), name); }
    graphStatus GetType(AscendString &type) const { return Read(EsGetNodeType(this), type); }
    size_t GetInputsSize() const { return Count(ES_INPUT); }
    size_t GetOutputsSize() const { return Count(ES_OUTPUT); }

    graphStatus GetInputDesc(int64_t index, TensorDesc &desc) const {
        return GetDesc(ES_INPUT, index, desc);
    }
    graphStatus GetOutputDesc(int64_t index, TensorDesc &desc) const {
        return GetDesc(ES_OUTPUT, index, desc);
    }
    // Only inputs and variables keep the shape and the type: elsewhere inference replaces them.
    graphStatus UpdateInputDesc(int64_t index, const TensorDesc &desc) {
        return UpdateDesc(ES_INPUT, index, desc);
    }
    graphStatus UpdateOutputDesc(int64_t index, const TensorDesc &desc) {
        return UpdateDesc(ES_OUTPUT, index, desc);
    }

    bool HasAttr(const AscendString &name) const { return EsHasAttr(this, name.GetString()); }

    template <typename Value>
    graphStatus GetAttr(const AscendString &name, Value &value) const {
        return detail::ReadAttr(this, name.GetString(), value);
    }

    template <typename Value>
    graphStatus SetAttr(const AscendString &name, const Value &value) const {
        const AttrValue own = CreateFrom(value);
        const EsArgument attribute = {name.GetString(), own.kind, own.values, own.count,
                                      own.lengths};
        return EsWriteAttr(this, &attribute);
    }

    // A null node and -1 if the input is not connected.
    std::pair<GNodePtr, int32_t> GetInDataNodesAndPortIndexs(int32_t index) const {
        int64_t output = -1;
        const EsCNode *source = EsGetSource(this, index, &output);
        return {source ? std::make_shared<GNode>(source) : nullptr, int32_t(output)};
    }

    std::vector<std::pair<GNodePtr, int32_t>> GetOutDataNodesAndPortIndexs(int32_t index) const {
        std::vector<std::pair<GNodePtr, int32_t>> readers;
        EsCTensorHolder *own = EsGetNodeOutput(this, index);
        const EsCGraph graph = {own ? EsGetOwnerBuilder(own) : nullptr};
        for (const EsCNode *node = EsGetFirstNode(&graph); node; node = EsGetNextNode(node))
            for (int64_t n = 0, output; n < EsCountPorts(node, ES_INPUT, nullptr); n++) {
                const EsCNode *source = EsGetSource(node, n, &output);
                if (source && source->body == body && output == index)
                    readers.emplace_back(std::make_shared<GNode>(node), int32_t(n));
            }
        return readers;
    }

    graphStatus GetInputConstData(int32_t index, Tensor &data) const {
        const GNode source(EsGetSource(this, index, nullptr));
        const std::string type = source.body ? EsGetNodeType(&source) : "";
        if (type == "Const" || type == "Constant") return source.GetAttr("value", data);
        return EsSetLastError("the input is not a constant");
    }

private:
    static graphStatus Read(const char *text, AscendString &target) {
        target = text;
        return text ? GRAPH_SUCCESS : GRAPH_FAILED;
    }

    size_t Count(int side) const {
        return size_t(std::max<int64_t>(EsCountPorts(this, side, nullptr), 0));
    }

    graphStatus GetDesc(int side, int64_t index, TensorDesc &desc) const {
        EsTensorDesc plain;
        if (EsGetPortDesc(this, side, index, &plain)) return GRAPH_FAILED;
        desc = TensorDesc::FromC(plain);
        return GRAPH_SUCCESS;
    }

    graphStatus UpdateDesc(int side, int64_t index, const TensorDesc &desc) {
        const EsTensorDesc plain = desc.ToC();
        return EsSetPortDesc(this, side, index, &plain, ES_SHAPE | ES_FORMAT | ES_PLAIN_TYPE);
    }
};

} // namespace ge

#endif
