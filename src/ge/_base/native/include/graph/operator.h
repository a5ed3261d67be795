// The classic builder's handle on a node. operator_reg.h derives a class for each operator.
#ifndef GRAPH_OPERATOR_H
#define GRAPH_OPERATOR_H

#include <map>

#include "gnode.h"

namespace ge {

// GE's programs rely on these.
using std::function;
using std::shared_ptr;
using std::string;
using std::vector;

class Graph;
using SubgraphBuilder = std::function<Graph()>;

// Copies are the same node, and keep it and all that it is connected to. A setter that gives the
// operator cannot give a status, so its error returns when the graph is compiled or saved.
class Operator {
public:
    using Name = const AscendString &;

    Operator() = default;
    Operator(const EsPrototype &prototype, Name name)
        : node_(EsCreateNode(&prototype, name.GetString(), &keeper_)) {}
    // It is empty unless the type is registered.
    Operator(Name name, Name type) {
        if (const EsPrototype *prototype = EsFindPrototype(type.GetString()))
            *this = Operator(*prototype, name);
        else
            EsSetLastError(("no prototype is registered for " + string(type.GetString())).c_str());
    }
    explicit Operator(const GNode &node) : node_(node) { EsKeepNode(&node_, &keeper_); }
    Operator(const Operator &other) : Operator(other.node_) {}
    Operator &operator=(const Operator &other) {
        node_ = other.node_;
        return EsKeepNode(&node_, &keeper_), *this;
    }
    virtual ~Operator() { EsShareGraph(&keeper_, nullptr); }

    const GNode &GetNode() const { return node_; }
    bool IsEmpty() const { return !node_.body; }
    graphStatus GetName(AscendString &name) const { return node_.GetName(name); }
    graphStatus GetOpType(AscendString &type) const { return node_.GetType(type); }
    string GetName() const { return IsEmpty() ? "" : EsGetNodeName(&node_); }
    string GetOpType() const { return IsEmpty() ? "" : EsGetNodeType(&node_); }
    size_t GetInputsSize() const { return node_.GetInputsSize(); }
    size_t GetOutputsSize() const { return node_.GetOutputsSize(); }

    Operator &SetInput(Name port, const Operator &source, uint32_t output = 0) {
        return Connect(Find(ES_INPUT, port), source, output);
    }
    Operator &SetInput(Name port, const Operator &source, Name output) {
        return Connect(Find(ES_INPUT, port), source, source.Find(ES_OUTPUT, output));
    }
    Operator &SetInput(uint32_t port, const Operator &source, uint32_t output) {
        return Connect(port, source, output);
    }
    // These two are for a member of a dynamic input.
    Operator &SetInput(Name port, uint32_t member, const Operator &source, uint32_t output = 0) {
        return Connect(Find(ES_INPUT, port, member), source, output);
    }
    Operator &SetInput(Name port, uint32_t member, const Operator &source, Name output) {
        return Connect(Find(ES_INPUT, port, member), source, source.Find(ES_OUTPUT, output));
    }
    Operator &AddControlInput(const Operator &earlier) {
        return Noting(EsAddEdge(&earlier.node_, -1, &node_, -1));
    }

    template <typename Value>
    Operator &SetAttr(Name name, const Value &value) {
        return Noting(node_.SetAttr(name, value));
    }
    template <typename Item>
    Operator &SetAttr(Name name, std::initializer_list<Item> items) {
        return SetAttr(name, vector<Item>(items));
    }
    template <typename Value>
    graphStatus GetAttr(Name name, Value &value) const {
        return node_.GetAttr(name, value);
    }
    graphStatus GetInputConstData(Name port, Tensor &data) const {
        return node_.GetInputConstData(int32_t(Find(ES_INPUT, port)), data);
    }

    TensorDesc GetInputDesc(uint32_t port) const { return DescAt(ES_INPUT, port); }
    TensorDesc GetOutputDesc(uint32_t port) const { return DescAt(ES_OUTPUT, port); }
    TensorDesc GetInputDesc(Name port) const { return DescAt(ES_INPUT, Find(ES_INPUT, port)); }
    TensorDesc GetOutputDesc(Name port) const { return DescAt(ES_OUTPUT, Find(ES_OUTPUT, port)); }
    TensorDesc GetInputDescByName(Name port) const { return GetInputDesc(port); }
    TensorDesc GetOutputDescByName(Name port) const { return GetOutputDesc(port); }
    TensorDesc GetDynamicInputDesc(Name port, uint32_t member) const {
        return DescAt(ES_INPUT, Find(ES_INPUT, port, member));
    }
    TensorDesc GetDynamicOutputDesc(Name port, uint32_t member) const {
        return DescAt(ES_OUTPUT, Find(ES_OUTPUT, port, member));
    }

    graphStatus UpdateInputDesc(uint32_t port, const TensorDesc &desc) {
        return Describe(ES_INPUT, port, desc);
    }
    graphStatus UpdateOutputDesc(uint32_t port, const TensorDesc &desc) {
        return Describe(ES_OUTPUT, port, desc);
    }
    graphStatus UpdateInputDesc(Name port, const TensorDesc &desc) {
        return Describe(ES_INPUT, Find(ES_INPUT, port), desc);
    }
    graphStatus UpdateOutputDesc(Name port, const TensorDesc &desc) {
        return Describe(ES_OUTPUT, Find(ES_OUTPUT, port), desc);
    }
    graphStatus UpdateDynamicInputDesc(Name port, uint32_t member, const TensorDesc &desc) {
        return Describe(ES_INPUT, Find(ES_INPUT, port, member), desc);
    }
    graphStatus UpdateDynamicOutputDesc(Name port, uint32_t member, const TensorDesc &desc) {
        return Describe(ES_OUTPUT, Find(ES_OUTPUT, port, member), desc);
    }

    // The members take the place that the prototype gives their port.
    void DynamicInputRegister(Name port, uint32_t count, bool = true) {
        Create(ES_INPUT, port, count);
    }
    void DynamicOutputRegister(Name port, uint32_t count, bool = true) {
        Create(ES_OUTPUT, port, count);
    }
    void SubgraphCountRegister(Name name, uint32_t count) { Create(ES_SUBGRAPH, name, count); }
    int GetDynamicInputNum(Name port) const { return Members(ES_INPUT, port); }
    int GetDynamicOutputNum(Name port) const { return Members(ES_OUTPUT, port); }

    // The builder is called at once.
    inline void SetSubgraphBuilder(Name name, uint32_t member, const SubgraphBuilder &builder);
    inline Graph GetDynamicSubgraph(Name name, uint32_t member) const;
    inline Graph GetSubgraph(Name name) const;

protected:
    template <typename Value>
    Value AttrOrBlank(Name name) const {
        Value value{};
        if (node_.HasAttr(name)) GetAttr(name, value);
        return value;
    }

private:
    int64_t Find(int side, Name port, int64_t member = -1) const {
        return EsFindPort(&node_, side, port.GetString(), member);
    }

    int Members(int side, Name port) const {
        return int(std::max<int64_t>(EsCountPorts(&node_, side, port.GetString()), 0));
    }

    Operator &Noting(bool has_failed) {
        if (has_failed) EsSpoilNode(&node_);
        return *this;
    }

    void Create(int side, Name port, uint32_t count) {
        Noting(EsCreatePorts(&node_, side, port.GetString(), count));
    }

    Operator &Connect(int64_t port, const Operator &source, int64_t output) {
        const bool has_failed =
            port < 0 || output < 0 || EsAddEdge(&source.node_, output, &node_, port);
        // Without the edge, only one of the two may ever reach a graph.
        if (has_failed) EsSpoilNode(&source.node_);
        return Noting(has_failed);
    }

    TensorDesc DescAt(int side, int64_t port) const {
        TensorDesc desc;
        if (port >= 0 && side == ES_INPUT) node_.GetInputDesc(port, desc);
        if (port >= 0 && side == ES_OUTPUT) node_.GetOutputDesc(port, desc);
        return desc;
    }

    graphStatus Describe(int side, int64_t port, const TensorDesc &desc) {
        if (port < 0) return GRAPH_FAILED;
        return side == ES_INPUT ? node_.UpdateInputDesc(port, desc)
                                : node_.UpdateOutputDesc(port, desc);
    }

    EsCGraph keeper_{nullptr};
    GNode node_;
};

class OperatorFactory {
public:
    static Operator CreateOperator(Operator::Name name, Operator::Name type) {
        return Operator(name, type);
    }
    static bool IsExistOp(Operator::Name type) { return EsFindPrototype(type.GetString()); }
};

} // namespace ge

#include "graph.h"

#endif
