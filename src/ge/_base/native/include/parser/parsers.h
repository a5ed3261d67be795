// GE's parsers, which start `ge` to read a model. Their own headers all include this one.
#ifndef PARSER_PARSERS_H
#define PARSER_PARSERS_H

#include "../ge/ge_options.h"

namespace ge {
namespace detail {

inline graphStatus Parse(int framework, const char *path, const Options &options, Graph &graph) {
    const std::vector<EsOption> listed = LayerOptions({&options});
    return EsReadGraph(&graph, framework, path, listed.data(), int64_t(listed.size()));
}

} // namespace detail

inline graphStatus aclgrphParseONNX(const char *path, const detail::Options &options,
                                    Graph &graph) {
    return detail::Parse(ES_ONNX, path, options, graph);
}

inline graphStatus aclgrphParseTensorFlow(const char *path, const detail::Options &options,
                                          Graph &graph) {
    return detail::Parse(ES_TENSORFLOW, path, options, graph);
}

inline graphStatus aclgrphParseTensorFlow(const char *path, Graph &graph) {
    return aclgrphParseTensorFlow(path, {}, graph);
}

// These two fail by name, so that a program which offers every framework still builds.

inline graphStatus aclgrphParseCaffe(const char *path, const char *, const detail::Options &options,
                                     Graph &graph) {
    return detail::Parse(ES_CAFFE, path, options, graph);
}

inline graphStatus aclgrphParseCaffe(const char *path, const char *weights, Graph &graph) {
    return aclgrphParseCaffe(path, weights, {}, graph);
}

} // namespace ge

#endif
