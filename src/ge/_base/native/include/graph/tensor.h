// Shapes, descriptions, and tensors that hold data.
#ifndef GRAPH_TENSOR_H
#define GRAPH_TENSOR_H

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "types.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t> &dims) : dims_(dims) {}

    std::vector<int64_t> GetDims() const { return dims_; }
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }

    graphStatus SetDim(size_t index, int64_t size) {
        if (index >= dims_.size()) return EsSetLastError("the shape has no such axis");
        dims_[index] = size;
        return GRAPH_SUCCESS;
    }

    // The number of elements: -1 if unknown and, as in GE, 0 for a scalar.
    int64_t GetShapeSize() const {
        int64_t count = !dims_.empty();
        for (int64_t size : dims_)
            if (size < 0 || __builtin_mul_overflow(count, size, &count)) return -1;
        return count;
    }

private:
    std::vector<int64_t> dims_;
};

class TensorDesc {
public:
    TensorDesc() = default;
    explicit TensorDesc(Shape shape, Format format = FORMAT_ND, DataType data_type = DT_FLOAT)
        : shape_(std::move(shape)), format_(format), data_type_(data_type) {}

    Shape GetShape() const { return shape_; }
    Format GetFormat() const { return format_; }
    DataType GetDataType() const { return data_type_; }
    Placement GetPlacement() const { return placement_; }
    void SetShape(const Shape &shape) { shape_ = shape; }
    void SetFormat(Format format) { format_ = format; }
    void SetDataType(DataType data_type) { data_type_ = data_type; }
    void SetPlacement(Placement placement) { placement_ = placement; }

    void Update(const Shape &shape, Format format = FORMAT_ND, DataType data_type = DT_FLOAT) {
        shape_ = shape, format_ = format, data_type_ = data_type;
    }

    // Data is never tiled here, so its shape and format are also the original ones. An original
    // format serves where the format is ND.
    Shape GetOriginShape() const { return shape_; }
    Format GetOriginFormat() const { return format_ == FORMAT_ND ? origin_format_ : format_; }
    void SetOriginShape(const Shape &) {}
    void SetOriginFormat(Format format) { origin_format_ = format; }

    // These three are only kept.
    int64_t GetSize() const { return size_; }
    int64_t GetRealDimCnt() const { return real_rank_; }
    std::string GetName() const { return name_.GetString(); }
    graphStatus GetName(AscendString &name) const { return name = name_, GRAPH_SUCCESS; }
    void SetSize(int64_t size) { size_ = size; }
    void SetRealDimCnt(int64_t rank) { real_rank_ = rank; }
    void SetName(const AscendString &name) { name_ = name; }

    static TensorDesc FromC(const EsTensorDesc &plain) {
        TensorDesc desc(Shape(std::vector<int64_t>(plain.dims, plain.dims + plain.dim_num)),
                        Format(plain.format), DataType(plain.data_type));
        desc.SetPlacement(Placement(plain.placement));
        return desc;
    }

    EsTensorDesc ToC() const {
        const std::vector<int64_t> dims = shape_.GetDims();
        EsTensorDesc plain{C_DataType(data_type_),
                           C_Format(GetOriginFormat()),
                           placement_,
                           int64_t(dims.size()),
                           {}};
        std::copy_n(dims.begin(), std::min<size_t>(dims.size(), ES_MOST_AXES), plain.dims);
        return plain;
    }

private:
    Shape shape_;
    Format format_ = FORMAT_ND, origin_format_ = FORMAT_ND;
    DataType data_type_ = DT_FLOAT;
    Placement placement_ = kPlacementHost;
    int64_t size_ = 0, real_rank_ = 0;
    AscendString name_;
};

// As in GE, copies share their description and their data.
class Tensor : public MallocHandle<EsCTensor> {
public:
    Tensor() { SetTensorDesc(TensorDesc()); }
    explicit Tensor(const TensorDesc &desc) { SetTensorDesc(desc); }
    Tensor(const TensorDesc &desc, const uint8_t *data, size_t size) : Tensor(desc) {
        SetData(data, size);
    }
    Tensor(const TensorDesc &desc, const std::vector<uint8_t> &data) : Tensor(desc) {
        SetData(data);
    }
    Tensor(const Tensor &other) : MallocHandle() { EsShareTensor(this, &other); }
    Tensor &operator=(const Tensor &other) { return EsShareTensor(this, &other), *this; }
    ~Tensor() { EsShareTensor(this, nullptr); }

    // Takes over a tensor of the C API.
    static std::unique_ptr<Tensor> Adopt(EsCTensor *tensor) {
        std::unique_ptr<Tensor> adopted(tensor ? new Tensor() : nullptr);
        EsShareTensor(adopted.get(), tensor);
        EsFreeTensor(tensor);
        return adopted;
    }

    TensorDesc GetTensorDesc() const { return TensorDesc::FromC(EsViewTensor(this)->desc); }

    graphStatus SetTensorDesc(const TensorDesc &desc) {
        const EsTensorDesc plain = desc.ToC();
        return EsDescribeTensor(this, &plain);
    }

    Format GetFormat() const { return Format(EsViewTensor(this)->desc.format); }
    Placement GetPlacement() const { return Placement(EsViewTensor(this)->desc.placement); }
    DataType GetDataType() const { return DataType(EsViewTensor(this)->desc.data_type); }
    const uint8_t *GetData() const { return static_cast<uint8_t *>(EsViewTensor(this)->data); }
    uint8_t *GetData() { return static_cast<uint8_t *>(EsViewTensor(this)->data); }
    size_t GetSize() const { return EsViewTensor(this)->bytes; }

    // On a CPU both placements are the same memory.
    graphStatus SetPlacement(Placement place) { return Change(&TensorDesc::SetPlacement, place); }
    graphStatus SetDataType(DataType type) { return Change(&TensorDesc::SetDataType, type); }
    graphStatus SetFormat(Format format) { return Change(&TensorDesc::SetFormat, format); }
    graphStatus SetOriginFormat(Format format) {
        return Change(&TensorDesc::SetOriginFormat, format);
    }

    graphStatus SetData(const uint8_t *data, size_t size) {
        return EsSetTensorData(this, data, size, nullptr, nullptr);
    }
    graphStatus SetData(const std::vector<uint8_t> &data) {
        return SetData(data.data(), data.size());
    }

    // The data is used in place. If this fails, it stays the caller's.
    graphStatus SetData(uint8_t *data, size_t size, const std::function<void(uint8_t *)> &deleter) {
        using Release = std::function<void()>;
        std::unique_ptr<Release> release(new Release([=] { deleter ? deleter(data) : void(); }));
        auto call = [](void *context) {
            (*std::unique_ptr<Release>(static_cast<Release *>(context)))();
        };
        if (EsSetTensorData(this, data, size, call, release.get())) return GRAPH_FAILED;
        release.release();
        return GRAPH_SUCCESS;
    }

    Tensor Clone() const { return Tensor(GetTensorDesc(), GetData(), GetSize()); }

private:
    template <typename Value>
    graphStatus Change(void (TensorDesc::*set)(Value), Value value) {
        TensorDesc desc = GetTensorDesc();
        (desc.*set)(value);
        return SetTensorDesc(desc);
    }
};

} // namespace ge

#endif
