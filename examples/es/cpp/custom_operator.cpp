// An operator that has only a prototype, in ../custom, can be built and saved but not run.
#include <cstring>

#include "../check.h"
#include "es_Blend.h"
#include "ge/ge_ir_build.h"

int main() {
    ge::es::EsGraphBuilder builder("blend");
    auto x = builder.CreateVector<float>({1, 2});
    auto [y, count] = ge::es::Blend(x, 1.5, nullptr, 0.25f);
    auto graph = builder.BuildAndReset({y, count});
    require(graph && graph->SaveToFile("blend_cpp.air") == ge::GRAPH_SUCCESS, "saving");

    ge::ModelBufferData model;
    EsSetLogging(false);
    require(ge::aclgrphBuildModel(*graph, {}, model) == ge::GRAPH_FAILED &&
                std::strstr(EsGetLastError(), "unsupported operators: Blend"),
            "the refusal");
    puts("saved blend_cpp.air, and compiling it is refused as expected");
}
