// GE's sessions. es_session.h says how they compile.
#ifndef GE_API_H
#define GE_API_H

#include <mutex>

#include "ge_options.h"

namespace ge {

inline Status GEInitialize(const detail::Options &options) {
    if (!detail::global_options) detail::global_options = options;
    return SUCCESS;
}

inline Status GEFinalize() {
    detail::global_options.reset();
    return SUCCESS;
}

inline AscendString GEGetErrorMsgV2() { return EsGetLastError(); }

class Session {
public:
    explicit Session(const detail::Options &options) : options_(options) {}

    // The options are checked when the graph compiles.
    Status AddGraph(uint32_t id, const Graph &graph, const detail::Options &options = {}) {
        if (!detail::global_options) return EsSetLastError("E10062: call GEInitialize first");
        const auto listed = detail::LayerOptions({&*detail::global_options, &options_, &options});
        if (EsAddGraph(session_.get(), id, &graph, listed.data(), int64_t(listed.size())))
            return FAILED;
        const std::lock_guard<std::mutex> guard(lock_);
        output_counts_[id] = size_t(EsGetGraphOutputCount(&graph));
        return SUCCESS;
    }

    Status RemoveGraph(uint32_t id) { return EsRemoveGraph(session_.get(), id); }
    Status CompileGraph(uint32_t id) { return EsCompileGraph(session_.get(), id); }

    // The shapes and types of `inputs` replace the declared ones.
    Status RunGraph(uint32_t id, const std::vector<Tensor> &inputs, std::vector<Tensor> &outputs) {
        std::vector<EsCTensor *> fed, results(OutputCount(id));
        for (const Tensor &input : inputs) fed.push_back(const_cast<Tensor *>(&input));
        if (EsRunGraph(session_.get(), id, fed.data(), int64_t(fed.size()), results.data(),
                       int64_t(results.size())))
            return FAILED;
        outputs.clear();
        for (EsCTensor *result : results) outputs.push_back(*Tensor::Adopt(result));
        return SUCCESS;
    }

private:
    size_t OutputCount(uint32_t id) {
        const std::lock_guard<std::mutex> guard(lock_);
        return output_counts_[id];
    }

    detail::Options options_;
    std::unique_ptr<EsCSession, void (*)(EsCSession *)> session_{EsCreateSession(0),
                                                                 EsDestroySession};
    std::map<uint32_t, size_t> output_counts_;
    std::mutex lock_;
};

} // namespace ge

#endif
