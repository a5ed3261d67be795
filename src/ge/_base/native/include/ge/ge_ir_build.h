// Building .om files. es_session.h says how they compile.
#ifndef GE_IR_BUILD_H
#define GE_IR_BUILD_H

#include "ge_options.h"

namespace ge {

struct ModelBufferData {
    std::shared_ptr<uint8_t> data;
    uint64_t length = 0;
};

struct GraphWithOptions {
    Graph graph;
    detail::Options build_options;
};

inline graphStatus aclgrphBuildInitialize(const detail::Options &options) {
    detail::Globals().of_builds = options;
    return GRAPH_SUCCESS;
}

template <typename Key, typename Value>
graphStatus aclgrphBuildInitialize(const std::map<Key, Value> &options) {
    return aclgrphBuildInitialize(detail::AsOptions(options));
}

inline void aclgrphBuildFinalize() { detail::Globals().of_builds.clear(); }

// The graphs share variables by name. One graph alone gives a plain model.
inline graphStatus aclgrphBundleBuildModel(const std::vector<GraphWithOptions> &graphs,
                                           ModelBufferData &model) {
    std::vector<std::vector<EsOption>> options(graphs.size());
    std::vector<EsGraphWithOptions> listed;
    for (size_t n = 0; n < graphs.size(); n++) {
        options[n] = detail::LayerOptions({&detail::Globals().of_builds, &graphs[n].build_options});
        listed.push_back({&graphs[n].graph, options[n].data(), int64_t(options[n].size())});
    }
    size_t bytes = 0;
    void *data = EsBuildModel(listed.data(), int64_t(listed.size()), &bytes);
    if (!data) return GRAPH_FAILED;
    model.data.reset(static_cast<uint8_t *>(data), std::free);
    model.length = bytes;
    return GRAPH_SUCCESS;
}

inline graphStatus aclgrphBuildModel(const Graph &graph, const detail::Options &options,
                                     ModelBufferData &model) {
    return aclgrphBundleBuildModel({{graph, options}}, model);
}

template <typename Key, typename Value>
graphStatus aclgrphBuildModel(const Graph &graph, const std::map<Key, Value> &options,
                              ModelBufferData &model) {
    return aclgrphBuildModel(graph, detail::AsOptions(options), model);
}

// Writes `output_file` with ".om" appended.
inline graphStatus aclgrphSaveModel(const AscendString &output_file, const ModelBufferData &model) {
    if (!output_file.GetLength()) return EsSetLastError("the output file has no name");
    const std::string path = output_file.GetString() + std::string(".om");
    return EsSaveBytes(model.data.get(), model.length, path.c_str());
}

inline graphStatus aclgrphBundleSaveModel(const AscendString &output_file,
                                          const ModelBufferData &model) {
    return aclgrphSaveModel(output_file, model);
}

} // namespace ge

#endif
