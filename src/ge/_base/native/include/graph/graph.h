// Graphs and their nodes.
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include <memory>

#include "../ge/es_operator.h"
#include "../ge/es_session.h"
#include "tensor.h"

namespace ge {

// It is valid for as long as its graph or its builder.
class GNode : public EsCNode {
public:
    GNode() : EsCNode{nullptr} {}
    explicit GNode(const EsCNode *node) : EsCNode{node ? node->body : nullptr} {}

    graphStatus GetName(AscendString &name) const { return Read(EsGetNodeName(this), name); }
    graphStatus GetType(AscendString &type) const { return Read(EsGetNodeType(this), type); }

private:
    static graphStatus Read(const char *text, AscendString &target) {
        target = text;
        return text ? GRAPH_SUCCESS : GRAPH_FAILED;
    }
};

// Copies share one graph. A built graph never changes.
class Graph : public MallocHandle<EsCGraph> {
public:
    enum class DumpFormat : uint32_t { kOnnx, kTxt, kReadable };

    Graph() = default;
    explicit Graph(const char *name) { body = EsCreateGraphBuilder(name); }
    Graph(const Graph &other) : MallocHandle() { EsShareGraph(this, &other); }
    Graph &operator=(const Graph &other) { return EsShareGraph(this, &other), *this; }
    ~Graph() { EsShareGraph(this, nullptr); }

    // Takes over a graph of the C API.
    static std::unique_ptr<Graph> Adopt(EsCGraph *graph) {
        if (!graph) return nullptr;
        auto adopted = std::make_unique<Graph>();
        EsShareGraph(adopted.get(), graph);
        EsFreeGraph(graph);
        return adopted;
    }

    bool IsValid() const { return body != nullptr; }

    graphStatus GetName(AscendString &name) const {
        name = EsGetGraphName(this);
        return IsValid() ? GRAPH_SUCCESS : GRAPH_FAILED;
    }

    // Writes an .air file.
    graphStatus SaveToFile(const char *path) const { return EsSaveGraph(this, path); }

    graphStatus DumpToFile(DumpFormat format, const AscendString &suffix) const {
        return EsDumpGraph(this, uint32_t(format), suffix.GetString());
    }
};

} // namespace ge

#endif
