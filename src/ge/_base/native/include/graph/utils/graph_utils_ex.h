// Between a Graph and GE's internal view of it. Both are the same graph.
#ifndef GRAPH_UTILS_GRAPH_UTILS_EX_H
#define GRAPH_UTILS_GRAPH_UTILS_EX_H

#include "../compute_graph.h"

namespace ge {

class GraphUtilsEx {
public:
    static ComputeGraphPtr GetComputeGraph(const Graph &graph) {
        return graph.IsValid() ? std::make_shared<ComputeGraph>(graph) : nullptr;
    }
    static Graph CreateGraphFromComputeGraph(const ComputeGraphPtr &graph) {
        return graph ? graph->graph_ : Graph();
    }
};

} // namespace ge

#endif
