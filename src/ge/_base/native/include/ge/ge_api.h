// GE's sessions. es_session.h says how they compile.
#ifndef GE_API_H
#define GE_API_H

#include <cstring>
#include <mutex>

#include "ge_options.h"

namespace ge {

inline Status GEInitialize(const detail::Options &options) {
    detail::GlobalOptions &globals = detail::Globals();
    if (!globals.is_initialized) globals.of_sessions = options;
    globals.is_initialized = true;
    return SUCCESS;
}

template <typename Key, typename Value>
Status GEInitialize(const std::map<Key, Value> &options) {
    return GEInitialize(detail::AsOptions(options));
}

inline Status GEFinalize() {
    detail::Globals().is_initialized = false;
    return SUCCESS;
}

inline AscendString GEGetErrorMsgV2() { return EsGetLastError(); }
inline std::string GEGetErrorMsg() { return EsGetLastError(); }

class Session {
public:
    explicit Session(const detail::Options &options) : options_(options) {}
    template <typename Key, typename Value>
    explicit Session(const std::map<Key, Value> &options) : options_(detail::AsOptions(options)) {}
    ~Session() { EsWaitForQueue(queue_.get()); }

    // The session keeps a copy. The options are checked when that compiles.
    Status AddGraph(uint32_t id, const Graph &graph, const detail::Options &options = {}) {
        const detail::GlobalOptions &globals = detail::Globals();
        if (!globals.is_initialized) return EsSetLastError("E10062: call GEInitialize first");
        const auto listed = detail::LayerOptions({&globals.of_sessions, &options_, &options});
        if (EsAddGraph(session_.get(), id, &graph, listed.data(), int64_t(listed.size())))
            return FAILED;
        const std::lock_guard<std::mutex> guard(lock_);
        output_counts_[id] = size_t(EsGetGraphOutputCount(&graph));
        return SUCCESS;
    }

    template <typename Key, typename Value>
    Status AddGraph(uint32_t id, const Graph &graph, const std::map<Key, Value> &options) {
        return AddGraph(id, graph, detail::AsOptions(options));
    }

    template <typename Options = detail::Options>
    Status AddGraphWithCopy(uint32_t id, const Graph &graph, const Options &options = {}) {
        return AddGraph(id, graph, options);
    }

    Status RemoveGraph(uint32_t id) {
        EsWaitForQueue(queue_.get());
        return EsRemoveGraph(session_.get(), id);
    }

    Status CompileGraph(uint32_t id) { return EsCompileGraph(session_.get(), id); }
    bool IsGraphNeedRebuild(uint32_t) { return false; }

    // Compiles for the descriptions of `inputs`, or without any, for the declared ones.
    Status BuildGraph(uint32_t id, const std::vector<Tensor> &inputs) {
        if (inputs.empty()) return CompileGraph(id);
        return EsCompileGraphFor(session_.get(), id, Handles(inputs).data(),
                                 int64_t(inputs.size()));
    }

    // The shapes and types of `inputs` replace the declared ones.
    Status RunGraph(uint32_t id, const std::vector<Tensor> &inputs, std::vector<Tensor> &outputs) {
        EsWaitForQueue(queue_.get());
        std::vector<EsCTensor *> results(OutputCount(id));
        if (EsRunGraph(session_.get(), id, Handles(inputs).data(), int64_t(inputs.size()),
                       results.data(), int64_t(results.size())))
            return FAILED;
        outputs.clear();
        for (EsCTensor *result : results) outputs.push_back(*Tensor::Adopt(result));
        return SUCCESS;
    }

    // The runs and their callbacks happen in order, on a thread of the session's.
    Status RunGraphAsync(uint32_t id, const std::vector<Tensor> &inputs,
                         RunAsyncCallback callback) {
        using Job = std::function<void()>;
        if (!callback) return EsSetLastError("the callback is empty");
        std::unique_ptr<Job> job(new Job([this, id, inputs, callback] {
            std::vector<Tensor> outputs;
            const Status status = RunGraph(id, inputs, outputs);
            callback(status, outputs);
        }));
        const auto work = [](void *given) -> uint32_t {
            return (*std::unique_ptr<Job>(static_cast<Job *>(given)))(), 0;
        };
        if (EsSubmit(queue_.get(), work, job.get())) return FAILED;
        job.release();
        return SUCCESS;
    }

    // It runs after the stream's earlier work, and has ended when it returns. An output that has
    // memory is written there.
    Status RunGraphWithStreamAsync(uint32_t id, void *stream, const std::vector<Tensor> &inputs,
                                   std::vector<Tensor> &outputs) {
        std::vector<Tensor> results;
        if (EsWaitForQueue(static_cast<EsCQueue *>(stream)) || RunGraph(id, inputs, results))
            return FAILED;
        if (outputs.empty()) outputs.resize(results.size());
        if (outputs.size() != results.size())
            return EsSetLastError(("the graph has " + std::to_string(results.size()) +
                                   " outputs, not " + std::to_string(outputs.size()))
                                      .c_str());
        for (size_t n = 0; n < results.size(); n++)
            if (outputs[n].GetData() && outputs[n].GetSize() < results[n].GetSize())
                return EsSetLastError(("output " + std::to_string(n) + " needs " +
                                       std::to_string(results[n].GetSize()) + " bytes")
                                          .c_str());
        for (size_t n = 0; n < results.size(); n++) Deliver(results[n], outputs[n]);
        return SUCCESS;
    }

private:
    static std::vector<EsCTensor *> Handles(const std::vector<Tensor> &tensors) {
        std::vector<EsCTensor *> handles;
        for (const Tensor &tensor : tensors) handles.push_back(const_cast<Tensor *>(&tensor));
        return handles;
    }

    static void Deliver(Tensor &result, Tensor &output) {
        const bool has_memory = output.GetData();
        result.SetPlacement(has_memory ? output.GetPlacement() : kPlacementDevice);
        if (has_memory) {
            std::memcpy(output.GetData(), result.GetData(), result.GetSize());
            output.SetTensorDesc(result.GetTensorDesc());
        } else {
            output = result;
        }
    }

    size_t OutputCount(uint32_t id) {
        const std::lock_guard<std::mutex> guard(lock_);
        return output_counts_[id];
    }

    detail::Options options_;
    std::unique_ptr<EsCSession, void (*)(EsCSession *)> session_{EsCreateSession(0),
                                                                 EsDestroySession};
    std::map<uint32_t, size_t> output_counts_;
    std::mutex lock_;
    std::unique_ptr<EsCQueue, void (*)(EsCQueue *)> queue_{EsCreateQueue(), EsDestroyQueue};
};

} // namespace ge

#endif
