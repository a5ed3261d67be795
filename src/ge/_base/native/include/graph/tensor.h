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

    // Data is never tiled here, so its shape and format are also the original ones.
    Shape GetOriginShape() const { return shape_; }
    void SetOriginShape(const Shape &) {}
    void SetOriginFormat(Format) {}

private:
    Shape shape_;
    Format format_ = FORMAT_ND;
    DataType data_type_ = DT_FLOAT;
    Placement placement_ = kPlacementHost;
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
        if (!tensor) return nullptr;
        auto adopted = std::make_unique<Tensor>();
        EsShareTensor(adopted.get(), tensor);
        EsFreeTensor(tensor);
        return adopted;
    }

    TensorDesc GetTensorDesc() const {
        const EsTensorDesc &own = EsViewTensor(this)->desc;
        TensorDesc desc(Shape(std::vector<int64_t>(own.dims, own.dims + own.dim_num)),
                        Format(own.format), DataType(own.data_type));
        desc.SetPlacement(Placement(own.placement));
        return desc;
    }

    graphStatus SetTensorDesc(const TensorDesc &desc) {
        const std::vector<int64_t> dims = desc.GetShape().GetDims();
        EsTensorDesc own{C_DataType(desc.GetDataType()),
                         C_Format(desc.GetFormat()),
                         desc.GetPlacement(),
                         int64_t(dims.size()),
                         {}};
        std::copy_n(dims.begin(), std::min<size_t>(dims.size(), ES_MOST_AXES), own.dims);
        return EsDescribeTensor(this, &own);
    }

    DataType GetDataType() const { return DataType(EsViewTensor(this)->desc.data_type); }
    const uint8_t *GetData() const { return static_cast<uint8_t *>(EsViewTensor(this)->data); }
    uint8_t *GetData() { return static_cast<uint8_t *>(EsViewTensor(this)->data); }
    size_t GetSize() const { return EsViewTensor(this)->bytes; }

    // On a CPU both placements are the same memory.
    graphStatus SetPlacement(Placement placement) {
        TensorDesc desc = GetTensorDesc();
        desc.SetPlacement(placement);
        return SetTensorDesc(desc);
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
        auto release = std::make_unique<Release>([=] { deleter ? deleter(data) : void(); });
        auto call = [](void *context) {
            (*std::unique_ptr<Release>(static_cast<Release *>(context)))();
        };
        if (EsSetTensorData(this, data, size, call, release.get())) return GRAPH_FAILED;
        release.release();
        return GRAPH_SUCCESS;
    }
};

} // namespace ge

#endif
