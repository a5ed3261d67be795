// The C++ builder. What fails gives a null holder or pointer, and EsGetLastError() says why.
#ifndef ES_GRAPH_BUILDER_H
#define ES_GRAPH_BUILDER_H

#include <array>
#include <memory>

#include "es_tensor_holder.h"

namespace ge::es {

template <typename Number>
constexpr DataType DataTypeOf() {
    static_assert(std::is_arithmetic_v<Number> && sizeof(Number) <= 8, "no tensor holds this type");
    constexpr DataType with_sign[] = {DT_INT8, DT_INT16, DT_INT32, DT_INT64};
    constexpr DataType without[] = {DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64};
    if (std::is_same_v<Number, bool>) return DT_BOOL;
    if (std::is_floating_point_v<Number>) return sizeof(Number) == 4 ? DT_FLOAT : DT_DOUBLE;
    return (std::is_signed_v<Number> ? with_sign : without)[__builtin_ctz(sizeof(Number))];
}

// The elements' bytes are taken as they are, so uint16_t can hold float16.
template <typename Element>
std::unique_ptr<Tensor> CreateTensor(const Element *value, const int64_t *dims, int64_t dim_num,
                                     DataType type, Format format = FORMAT_ND) {
    if (!EsCheckElementSize(C_DataType(type), sizeof(Element))) return nullptr;
    return Tensor::Adopt(
        EsCreateEsCTensor(value, dims, dim_num, C_DataType(type), C_Format(format)));
}

template <typename Element>
std::unique_ptr<Tensor> CreateTensorFromFile(const char *path, const std::vector<int64_t> &dims,
                                             DataType type, Format format = FORMAT_ND) {
    return Tensor::Adopt(EsCreateEsCTensorFromFile(path, dims.data(), int64_t(dims.size()),
                                                   C_DataType(type), C_Format(format)));
}

class EsGraphBuilder {
public:
    explicit EsGraphBuilder(const char *name)
        : builder_(EsCreateGraphBuilder(name), EsDestroyGraphBuilder) {}

    EsCGraphBuilder *GetCGraphBuilder() const { return builder_.get(); }

    EsTensorHolder CreateInput(int64_t index, const char *name = nullptr,
                               const char *type = nullptr) {
        return EsCreateNamedGraphInput(builder_.get(), index, name, type);
    }

    EsTensorHolder CreateInput(int64_t index, const char *name, DataType type, Format format,
                               const std::vector<int64_t> &shape) {
        return EsCreateGraphInputWithDetails(builder_.get(), index, name, nullptr, C_DataType(type),
                                             C_Format(format), shape.data(), int64_t(shape.size()));
    }

    template <size_t count>
    std::array<EsTensorHolder, count> CreateInputs(size_t start_index = 0) {
        std::array<EsTensorHolder, count> inputs;
        for (EsTensorHolder &input : inputs) input = CreateInput(int64_t(start_index++));
        return inputs;
    }

    std::vector<EsTensorHolder> CreateInputs(size_t count, size_t start_index = 0) {
        std::vector<EsTensorHolder> inputs(count);
        for (EsTensorHolder &input : inputs) input = CreateInput(int64_t(start_index++));
        return inputs;
    }

    EsTensorHolder CreateVariable(int32_t index, const char *name) {
        return EsCreateVariable(builder_.get(), index, name);
    }

    template <typename Element>
    static std::unique_ptr<Tensor> CreateTensor(const std::vector<Element> &value,
                                                const std::vector<int64_t> &dims, DataType type,
                                                Format format = FORMAT_ND) {
        const int64_t needed = dims.empty() ? 1 : ge::Shape(dims).GetShapeSize();
        if constexpr (std::is_same_v<Element, bool>) // which a vector packs into bits
            return CreateTensor(std::vector<uint8_t>(value.begin(), value.end()), dims, type,
                                format);
        else if (needed == int64_t(value.size()))
            return es::CreateTensor(value.data(), dims.data(), int64_t(dims.size()), type, format);
        EsSetLastError((std::to_string(value.size()) + " values do not fill the shape").c_str());
        return nullptr;
    }

    static std::unique_ptr<Tensor> CreateBoolTensor(const std::vector<bool> &value,
                                                    const std::vector<int64_t> &dims,
                                                    Format format = FORMAT_ND) {
        return CreateTensor(value, dims, DT_BOOL, format);
    }

    template <typename Element>
    EsTensorHolder CreateConst(const std::vector<Element> &value, const std::vector<int64_t> &dims,
                               DataType type = DataTypeOf<Element>(), Format format = FORMAT_ND) {
        const auto tensor = CreateTensor(value, dims, type, format);
        if (!tensor) return nullptr;
        return EsCreateConstOfType(builder_.get(), tensor->GetData(), dims.data(),
                                   int64_t(dims.size()), C_DataType(type), C_Format(format));
    }

    template <typename Element>
    EsTensorHolder CreateConstV2(const std::vector<Element> &value,
                                 const std::vector<int64_t> &dims, DataType type,
                                 Format format = FORMAT_ND) {
        return CreateConst(value, dims, type, format);
    }

    // A list in braces is of int64_t.
    template <typename Number = int64_t>
    EsTensorHolder CreateVector(const std::vector<Number> &value) {
        return CreateConst(value, {int64_t(value.size())});
    }

    template <typename Number>
    EsTensorHolder CreateScalar(Number value) {
        return EsCreateConstOfType(builder_.get(), &value, nullptr, 0,
                                   C_DataType(DataTypeOf<Number>()), C_FORMAT_ND);
    }

    template <typename Value>
    Status SetAttr(const char *name, const Value &value) {
        return SetAttrWith(EsSetInt64AttrForGraph, EsSetStringAttrForGraph, EsSetBoolAttrForGraph,
                           builder_.get(), name, value);
    }

    static int64_t SetOutput(const EsTensorHolder &tensor, int64_t index) {
        return EsSetGraphOutput(tensor.GetCTensorHolder(), index);
    }

    // It works once.
    std::unique_ptr<Graph> BuildAndReset(const std::vector<EsTensorHolder> &outputs = {}) {
        return Graph::Adopt(EsBuildGraphWithOutputs(
            builder_.get(), EsTensorHolder::Unwrap(outputs).data(), int64_t(outputs.size())));
    }

private:
    std::unique_ptr<EsCGraphBuilder, void (*)(EsCGraphBuilder *)> builder_;
};

inline EsCGraphBuilder *BuilderOf(const EsTensorLike &operand) { return operand.GetOwnerBuilder(); }
inline EsCGraphBuilder *BuilderOf(const EsTensorHolder &operand) {
    return BuilderOf(EsTensorLike(operand));
}
inline EsCGraphBuilder *BuilderOf(const EsGraphBuilder &builder) {
    return builder.GetCGraphBuilder();
}
inline EsCGraphBuilder *BuilderOf(const EsGraphBuilder *builder) {
    return builder ? BuilderOf(*builder) : nullptr;
}
inline EsCGraphBuilder *BuilderOf(const std::vector<EsTensorHolder> &operands) {
    return operands.empty() ? nullptr : BuilderOf(operands[0]);
}

// The builder of the first argument that has one.
template <typename... Arguments>
EsCGraphBuilder *ResolveBuilder(const Arguments &...arguments) {
    EsCGraphBuilder *found = nullptr;
    ((found = found ? found : BuilderOf(arguments)), ...);
    return found;
}

} // namespace ge::es

#endif
