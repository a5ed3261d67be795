// Adding a node by hand, for an operator that has no generated function.
#ifndef COMPLIANT_NODE_BUILDER_H
#define COMPLIANT_NODE_BUILDER_H

#include <map>

#include "es_arguments.h"
#include "es_c_graph_builder.h"

namespace ge::es {

using ge::AttrValue;
using ge::CreateFrom;

class CompliantNodeBuilder {
public:
    enum IrInputType { kEsIrInputRequired = ES_INPUT, kEsIrInputOptional, kEsIrInputDynamic };
    enum IrOutputType { kEsIrOutputRequired = ES_OUTPUT, kEsIrOutputDynamic };
    enum IrAttrType { kEsAttrRequired, kEsAttrOptional };

    template <typename Kind>
    struct IrPortDef {
        std::string name;
        Kind kind;
        std::string symbol = "";
    };
    using IrInputDef = IrPortDef<IrInputType>;
    using IrOutputDef = IrPortDef<IrOutputType>;

    // An optional attribute without a value keeps the installed operator's default.
    struct IrAttrDef {
        std::string name;
        IrAttrType kind;
        std::string type;
        AttrValue value = {};
    };

    using Self = CompliantNodeBuilder &;

    explicit CompliantNodeBuilder(Graph *graph) : graph_(graph) {}

    Self OpType(const char *type) { return type_ = type, *this; }
    Self Name(const char *name) { return name_ = name, *this; }
    Self IrDefInputs(std::vector<IrInputDef> inputs) { return inputs_ = std::move(inputs), *this; }
    Self IrDefOutputs(std::vector<IrOutputDef> outputs) {
        return outputs_ = std::move(outputs), *this;
    }
    Self IrDefAttrs(std::vector<IrAttrDef> attributes) {
        return attributes_ = std::move(attributes), *this;
    }
    Self IrDefInputsV2(std::vector<IrInputDef> inputs) { return IrDefInputs(std::move(inputs)); }
    Self IrDefOutputsV2(std::vector<IrOutputDef> outputs) {
        return IrDefOutputs(std::move(outputs));
    }
    Self IrDefAttrsV2(std::vector<IrAttrDef> attributes) {
        return IrDefAttrs(std::move(attributes));
    }
    Self InstanceDynamicInputNum(const char *name, int64_t n) {
        return input_counts_[name] = n, *this;
    }
    Self InstanceDynamicOutputNum(const char *name, int64_t n) {
        return output_counts_[name] = n, *this;
    }

    // The members of a dynamic output `y` are named `y0`, `y1` and so on.
    Self InstanceOutputShape(const char *name, const std::vector<int64_t> &dims) {
        return Later(name, [=](EsCTensorHolder *y) {
            return EsSetShape(y, dims.data(), int64_t(dims.size()));
        });
    }
    Self InstanceOutputDataType(const char *name, DataType type) {
        return Later(name, [=](EsCTensorHolder *y) { return EsSetDataType(y, C_DataType(type)); });
    }
    Self InstanceOutputFormat(const char *name, Format format) {
        return Later(name, [=](EsCTensorHolder *y) { return EsSetFormat(y, C_Format(format)); });
    }

    // Gives a null node if it fails.
    GNode Build() {
        std::vector<EsArgument> listed;
        std::map<AscendString, int64_t> positions;
        for (const IrInputDef &input : inputs_) {
            int64_t count = input.kind == kEsIrInputDynamic ? input_counts_[input.name] : 1;
            listed.push_back({input.name.c_str(), input.kind, nullptr, count, nullptr});
        }
        int64_t position = 0;
        for (const IrOutputDef &output : outputs_) {
            const bool is_dynamic = output.kind == kEsIrOutputDynamic;
            int64_t count = is_dynamic ? output_counts_[output.name] : 1;
            listed.push_back({output.name.c_str(), output.kind, nullptr, count, nullptr});
            for (int64_t n = 0; n < count && !settings_.empty(); n++)
                positions[output.name + (is_dynamic ? std::to_string(n) : "")] = position++;
        }
        for (const auto &setting : settings_)
            if (!positions.count(setting.first)) {
                EsSetLastError(
                    ("there is no output " + std::string(setting.first.GetString())).c_str());
                return GNode();
            }
        std::vector<EsCTensor *> tensors(attributes_.size()); // the node frees them
        for (size_t n = 0; n < attributes_.size(); n++) {
            const auto &[name, kind, type, value] = attributes_[n];
            const bool is_tensor = value.kind == ES_TENSOR;
            if (is_tensor)
                tensors[n] = new Tensor(**static_cast<const Tensor *const *>(value.values));
            if (value.kind < 0 && kind == kEsAttrOptional) {
                listed.push_back({name.c_str(), ES_TENSOR, &tensors[n], 1, nullptr});
                listed.push_back({name.c_str(), ES_DEFAULT, nullptr, 0, nullptr});
            } else {
                const void *values = is_tensor ? &tensors[n] : value.values;
                listed.push_back({name.c_str(), value.kind, values, value.count, value.lengths});
            }
        }
        GNode node(EsAddBareNode(graph_, type_.GetString(), name_.GetString(), listed.data(),
                                 int64_t(listed.size())));
        for (const auto &[name, set] : settings_)
            if (!node.body || set(EsGetNodeOutput(&node, positions[name]))) return GNode();
        return node;
    }

private:
    using Setting = std::function<uint32_t(EsCTensorHolder *)>;

    Self Later(const char *output, Setting setting) {
        return settings_.emplace_back(output, setting), *this;
    }

    Graph *graph_;
    AscendString type_, name_;
    std::vector<IrInputDef> inputs_;
    std::vector<IrOutputDef> outputs_;
    std::vector<IrAttrDef> attributes_;
    std::map<AscendString, int64_t> input_counts_, output_counts_;
    std::vector<std::pair<AscendString, Setting>> settings_;
};

// Descriptions are inferred when the graph compiles, so this only connects.
inline graphStatus AddEdgeAndUpdatePeerDesc(Graph &, const GNode &source, int32_t output,
                                            const GNode &target, int32_t input) {
    return EsConnectNodes(&source, output, &target, input);
}

} // namespace ge::es

#endif
