// The few of GE's internal classes that its test graphs use. Each is a view of a Graph.
#ifndef GRAPH_COMPUTE_GRAPH_H
#define GRAPH_COMPUTE_GRAPH_H

#include "graph.h"

namespace ge {

using GeShape = Shape;

// A port's description. Its setters change the graph at once.
class GeTensorDesc {
public:
    GeTensorDesc(const Operator &op, int side, int64_t port) : op_(op), side_(side), port_(port) {}

    GeShape GetShape() const { return Read().GetShape(); }
    GeShape GetOriginShape() const { return GetShape(); }
    DataType GetDataType() const { return Read().GetDataType(); }
    Format GetFormat() const { return Read().GetFormat(); }

    void SetShape(const GeShape &shape) { Write(TensorDesc(shape), ES_SHAPE); }
    void SetFormat(Format format) { Write(TensorDesc(Shape(), format), ES_FORMAT); }
    // As with EsSetDataType, an output is cast to it.
    void SetDataType(DataType type) {
        Write(TensorDesc(Shape(), FORMAT_ND, type), ES_DECLARED_TYPE);
    }

    // Data is never tiled here, so its shape and format are also the original ones.
    void SetOriginShape(const GeShape &shape) { SetShape(shape); }
    void SetOriginFormat(Format format) { SetFormat(format); }
    void SetOriginDataType(DataType) {}

private:
    TensorDesc Read() const {
        return side_ == ES_INPUT ? op_.GetInputDesc(uint32_t(port_))
                                 : op_.GetOutputDesc(uint32_t(port_));
    }

    void Write(const TensorDesc &desc, int part) {
        const EsTensorDesc plain = desc.ToC();
        if (EsSetPortDesc(&op_.GetNode(), side_, port_, &plain, part)) EsSpoilNode(&op_.GetNode());
    }

    Operator op_;
    int side_;
    int64_t port_;
};
using GeTensorDescPtr = std::shared_ptr<GeTensorDesc>;

class OpDesc {
public:
    explicit OpDesc(const GNode &node) : op_(node) {}

    string GetName() const { return op_.GetName(); }
    string GetType() const { return op_.GetOpType(); }
    size_t GetInputsSize() const { return op_.GetInputsSize(); }
    size_t GetOutputsSize() const { return op_.GetOutputsSize(); }

    // Null if there is no such port.
    GeTensorDescPtr MutableInputDesc(uint32_t port) const {
        return port < GetInputsSize() ? std::make_shared<GeTensorDesc>(op_, ES_INPUT, port)
                                      : nullptr;
    }
    GeTensorDescPtr MutableOutputDesc(uint32_t port) const {
        return port < GetOutputsSize() ? std::make_shared<GeTensorDesc>(op_, ES_OUTPUT, port)
                                       : nullptr;
    }

private:
    Operator op_;
};
using OpDescPtr = std::shared_ptr<OpDesc>;

class Node {
public:
    explicit Node(const GNode &node) : desc_(std::make_shared<OpDesc>(node)) {}

    OpDescPtr GetOpDesc() const { return desc_; }
    string GetName() const { return desc_->GetName(); }
    string GetType() const { return desc_->GetType(); }

private:
    OpDescPtr desc_;
};
using NodePtr = std::shared_ptr<Node>;

class ComputeGraph {
public:
    explicit ComputeGraph(const Graph &graph) : graph_(graph) {}

    string GetName() const { return graph_.GetName(); }
    NodePtr FindNode(const string &name) const { return Wrap(EsFindNode(&graph_, name.c_str())); }
    NodePtr GetOrUpdateNetOutputNode() const { return Wrap(EsGetOutputNode(&graph_)); }

    vector<NodePtr> GetDirectNode() const { return Wrap(graph_.GetDirectNode()); }
    vector<NodePtr> GetAllNodes() const { return Wrap(graph_.GetAllNodes()); }

    NodePtr FindFirstNodeMatchType(const string &type) const {
        for (const NodePtr &node : GetAllNodes())
            if (node->GetType() == type) return node;
        return nullptr;
    }

private:
    friend class GraphUtilsEx;

    static NodePtr Wrap(const EsCNode *node) {
        return node ? std::make_shared<Node>(GNode(node)) : nullptr;
    }
    static vector<NodePtr> Wrap(const vector<GNode> &nodes) {
        vector<NodePtr> wrapped;
        for (const GNode &node : nodes) wrapped.push_back(Wrap(&node));
        return wrapped;
    }

    Graph graph_;
};
using ComputeGraphPtr = std::shared_ptr<ComputeGraph>;

} // namespace ge

#endif
