// Graphs, however they were made. operator.h and this need each other, in that order.
#include "operator.h"

#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

namespace ge {

// Copies share one graph.
class Graph : public MallocHandle<EsCGraph> {
public:
    enum class DumpFormat : uint32_t { kOnnx, kTxt, kReadable };

    Graph() = default;
    explicit Graph(const AscendString &name) { body = EsCreateGraphBuilder(name.GetString()); }
    Graph(const Graph &other) : MallocHandle() { EsShareGraph(this, &other); }
    Graph &operator=(const Graph &other) { return EsShareGraph(this, &other), *this; }
    ~Graph() { EsShareGraph(this, nullptr); }

    // Takes over a graph of the C API.
    static std::unique_ptr<Graph> Adopt(EsCGraph *graph) {
        std::unique_ptr<Graph> adopted(graph ? new Graph() : nullptr);
        EsShareGraph(adopted.get(), graph);
        EsFreeGraph(graph);
        return adopted;
    }

    bool IsValid() const { return body != nullptr; }
    string GetName() const { return IsValid() ? EsGetGraphName(this) : ""; }

    graphStatus GetName(AscendString &name) const {
        name = EsGetGraphName(this);
        return IsValid() ? GRAPH_SUCCESS : GRAPH_FAILED;
    }

    // Each of these adds the operators, and all that are connected to them then or later.

    Graph &SetInputs(const vector<Operator> &inputs) {
        return Noting(EsSetGraphInputs(this, NodesOf(inputs).data(), int64_t(inputs.size())));
    }

    Graph &SetTargets(const vector<Operator> &targets) {
        return Noting(EsSetGraphTargets(this, NodesOf(targets).data(), int64_t(targets.size())));
    }

    Graph &SetOutputs(const vector<Operator> &outputs) {
        vector<std::pair<Operator, vector<size_t>>> whole;
        for (const Operator &each : outputs) whole.emplace_back(each, vector<size_t>());
        return SetOutputs(whole);
    }

    // `Ports` is a name or a list of numbers. An empty one means all of the operator's outputs.
    template <typename Ports = vector<size_t>>
    Graph &SetOutputs(const vector<std::pair<Operator, Ports>> &outputs) {
        vector<EsCNode> nodes;
        vector<int64_t> ports;
        for (const auto &each : outputs) {
            const GNode &node = each.first.GetNode();
            vector<int64_t> own = PortsOf(node, each.second);
            if (!node.body || (!own.empty() && own[0] < 0))
                return Noting(node.body || EsSetLastError("an output is an empty Operator"));
            for (size_t n = 0, count = own.empty() ? node.GetOutputsSize() : 0; n < count; n++)
                own.push_back(int64_t(n));
            nodes.insert(nodes.end(), own.size(), node);
            ports.insert(ports.end(), own.begin(), own.end());
        }
        // One that has no output, such as a NoOp, still runs.
        for (const auto &each : outputs)
            if (!each.first.GetOutputsSize()) SetTargets({each.first});
        return Noting(EsSetGraphOutputs(this, nodes.data(), ports.data(), int64_t(nodes.size())));
    }

    graphStatus AddOp(const Operator &op) { return EsAddNode(this, &op.GetNode()); }
    GNode AddNodeByOp(const Operator &op) { return AddOp(op) ? GNode() : op.GetNode(); }

    vector<GNode> GetDirectNode() const {
        vector<GNode> nodes;
        for (const EsCNode *node = EsGetFirstNode(this); node; node = EsGetNextNode(node))
            nodes.emplace_back(node);
        return nodes;
    }

    // With those of the subgraphs.
    vector<GNode> GetAllNodes() const {
        vector<GNode> nodes;
        for (const GNode &node : GetDirectNode()) {
            nodes.push_back(node);
            Graph subgraph;
            for (int64_t n = 0; n < EsCountPorts(&node, ES_SUBGRAPH, nullptr); n++) {
                EsGetSubgraph(&node, n, &subgraph);
                for (const GNode &inner : subgraph.GetAllNodes()) nodes.push_back(inner);
            }
        }
        return nodes;
    }

    graphStatus FindOpByName(const AscendString &name, Operator &op) const {
        const GNode node(EsFindNode(this, name.GetString()));
        if (!node.body)
            return EsSetLastError(("no node is named " + string(name.GetString())).c_str());
        op = Operator(node);
        return GRAPH_SUCCESS;
    }

    graphStatus FindOpByType(const AscendString &type, vector<Operator> &ops) const {
        for (const GNode &node : GetAllNodes())
            if (type == EsGetNodeType(&node)) ops.emplace_back(node);
        return GRAPH_SUCCESS;
    }

    template <typename Text>
    graphStatus GetAllOpName(vector<Text> &names) const {
        for (const GNode &node : GetAllNodes()) names.emplace_back(EsGetNodeName(&node));
        return GRAPH_SUCCESS;
    }

    graphStatus RemoveNode(const GNode &node) { return EsRemoveNode(this, &node); }
    graphStatus AddDataEdge(const GNode &source, int32_t output, const GNode &target,
                            int32_t input) {
        return EsAddEdge(&source, output, &target, input);
    }
    graphStatus AddControlEdge(const GNode &source, const GNode &target) {
        return EsAddEdge(&source, -1, &target, -1);
    }
    graphStatus RemoveEdge(const GNode &source, int32_t output, const GNode &target,
                           int32_t input) {
        return EsRemoveEdge(&source, output, &target, input);
    }

    void SetNeedIteration(bool is_needed) {
        Noting(is_needed &&
               EsSetLastError("SetNeedIteration is not supported: run the graph in a loop"));
    }

    graphStatus CopyFrom(const Graph &other) { return EsCopyGraph(this, &other); }

    // An .air file. Loading starts `ge`.
    graphStatus SaveToFile(const AscendString &path) const {
        return EsSaveGraph(this, path.GetString());
    }
    graphStatus LoadFromFile(const AscendString &path) {
        return EsReadGraph(this, ES_AIR, path.GetString(), nullptr, 0);
    }

    graphStatus DumpToFile(DumpFormat format, const AscendString &suffix) const {
        return EsDumpGraph(this, uint32_t(format), suffix.GetString());
    }

private:
    Graph &Noting(bool has_failed) {
        if (has_failed) EsSpoilGraph(this);
        return *this;
    }

    static vector<EsCNode> NodesOf(const vector<Operator> &ops) {
        vector<EsCNode> nodes;
        for (const Operator &each : ops) nodes.push_back(each.GetNode());
        return nodes;
    }

    static vector<int64_t> PortsOf(const GNode &, const vector<size_t> &numbers) {
        return vector<int64_t>(numbers.begin(), numbers.end());
    }
    static vector<int64_t> PortsOf(const GNode &node, const AscendString &name) {
        if (!name.GetLength()) return {};
        return {EsFindPort(&node, ES_OUTPUT, name.GetString(), -1)};
    }
};

using GraphPtr = std::shared_ptr<Graph>;

inline void Operator::SetSubgraphBuilder(Name name, uint32_t member,
                                         const SubgraphBuilder &builder) {
    const int64_t position = Find(ES_SUBGRAPH, name, member);
    const Graph subgraph = builder ? builder() : Graph();
    Noting(position < 0 || EsSetSubgraph(&node_, position, &subgraph));
}

inline Graph Operator::GetDynamicSubgraph(Name name, uint32_t member) const {
    Graph subgraph;
    const int64_t position = Find(ES_SUBGRAPH, name, member);
    if (position >= 0) EsGetSubgraph(&node_, position, &subgraph);
    return subgraph;
}

inline Graph Operator::GetSubgraph(Name name) const { return GetDynamicSubgraph(name, 0); }

} // namespace ge

#endif
