// Maps of GE's options, as the C API takes them.
#ifndef GE_OPTIONS_H
#define GE_OPTIONS_H

#include <map>
#include <vector>

#include "../graph/graph.h"

namespace ge {

using Options = std::map<AscendString, AscendString>;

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

} // namespace ge

#endif
