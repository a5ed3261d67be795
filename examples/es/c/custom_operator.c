/* An operator that has only a prototype, in ../custom, can be built and saved but not run. */
#include <string.h>

#include "../check.h"
#include "es_Blend_c.h"
#include "es_session.h"

int main(void) {
    EsCGraphBuilder *builder = EsCreateGraphBuilder("blend");
    EsCTensorHolder *x = EsCreateVectorFloat(builder, (const float[]){1, 2}, 2);
    EsBlendOutput blended = EsBlend(x, x, NULL, 0.25f, 1e-12f);
    EsSetGraphOutput(blended.y, 0);
    EsSetGraphOutput(blended.count, 1);
    EsCGraph *graph = EsBuildGraphAndReset(builder);
    EsDestroyGraphBuilder(builder);
    require(!EsSaveGraph(graph, "blend_c.air"), "saving");

    EsCSession *session = EsCreateSession(0);
    EsSetLogging(false);
    require(!EsAddGraph(session, 1, graph, NULL, 0) && EsCompileGraph(session, 1) &&
                strstr(EsGetLastError(), "unsupported operators: Blend"),
            "the refusal");
    puts("saved blend_c.air, and compiling it is refused as expected");
    EsDestroySession(session);
    EsFreeGraph(graph);
    return 0;
}
