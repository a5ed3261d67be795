// What generated C++ functions use to call the C ones.
#ifndef ES_ARGUMENTS_H
#define ES_ARGUMENTS_H

#include "es_graph_builder.h"

namespace ge::es::arguments {

// The temporaries that these give last until the call returns.

inline std::vector<EsCGraph *> Release(std::vector<std::unique_ptr<Graph>> &graphs) {
    std::vector<EsCGraph *> handles;
    for (auto &graph : graphs) handles.push_back(graph.release());
    return handles;
}

inline std::unique_ptr<bool[]> Bools(const std::vector<uint8_t> &list) {
    auto plain = std::make_unique<bool[]>(list.size());
    for (size_t n = 0; n < list.size(); n++) plain[n] = list[n] != 0;
    return plain;
}

inline std::vector<C_DataType> Types(const std::vector<DataType> &list) {
    std::vector<C_DataType> plain;
    for (DataType type : list) plain.push_back(C_DataType(type));
    return plain;
}

inline std::vector<const int64_t *> Rows(const std::vector<std::vector<int64_t>> &table) {
    std::vector<const int64_t *> rows;
    for (const auto &row : table) rows.push_back(row.data());
    return rows;
}

inline std::vector<int64_t> Lengths(const std::vector<std::vector<int64_t>> &table) {
    std::vector<int64_t> lengths;
    for (const auto &row : table) lengths.push_back(int64_t(row.size()));
    return lengths;
}

inline std::vector<EsTensorHolder> Wrap(EsCTensorHolder **holders, int64_t count) {
    return std::vector<EsTensorHolder>(holders, holders + count);
}

} // namespace ge::es::arguments

#endif
