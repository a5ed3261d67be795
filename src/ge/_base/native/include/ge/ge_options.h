// Maps of GE's options, as the C API takes them.
#ifndef GE_OPTIONS_H
#define GE_OPTIONS_H

#include <map>
#include <optional>
#include <vector>

#include "../graph/graph.h"

namespace ge::detail {

using Options = std::map<AscendString, AscendString>;

inline std::optional<Options> global_options; // between GEInitialize and GEFinalize
inline Options global_build_options;

// Each map overrides those before it. The result points into them.
inline std::vector<EsOption> LayerOptions(std::initializer_list<const Options *> layers) {
    std::vector<EsOption> listed;
    for (const Options *layer : layers) {
        listed.push_back({nullptr, nullptr});
        for (const auto &[key, value] : *layer)
            listed.push_back({key.GetString(), value.GetString()});
    }
    return listed;
}

} // namespace ge::detail

#endif
