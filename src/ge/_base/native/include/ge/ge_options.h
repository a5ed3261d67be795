// Maps of GE's options, as the C API takes them.
#ifndef GE_OPTIONS_H
#define GE_OPTIONS_H

#include <map>
#include <vector>

#include "../graph/graph.h"
#include "ge_api_types.h"

namespace ge {
namespace detail {

using Options = std::map<AscendString, AscendString>;

struct GlobalOptions {
    bool is_initialized = false; // between GEInitialize and GEFinalize
    Options of_sessions, of_builds;
};

inline GlobalOptions &Globals() {
    static GlobalOptions globals;
    return globals;
}

// Older programs use maps of std::string.
template <typename Key, typename Value>
Options AsOptions(const std::map<Key, Value> &options) {
    return Options(options.begin(), options.end());
}

// Each map overrides those before it. The result points into them.
inline std::vector<EsOption> LayerOptions(std::initializer_list<const Options *> layers) {
    std::vector<EsOption> listed;
    for (const Options *layer : layers) {
        listed.push_back({nullptr, nullptr});
        for (const auto &option : *layer)
            listed.push_back({option.first.GetString(), option.second.GetString()});
    }
    return listed;
}

} // namespace detail
} // namespace ge

#endif
