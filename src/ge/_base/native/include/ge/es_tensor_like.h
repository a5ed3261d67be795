// Operands: holders, or numbers that become constants. Also the arithmetic operators.
#ifndef ES_TENSOR_LIKE_H
#define ES_TENSOR_LIKE_H

#include <initializer_list>

#include "es_tensor_holder.h"

namespace ge::es {

// As in Python, and unlike in GE, a number follows the type of the other operand.
class EsTensorLike {
    template <typename Number>
    using IfNumber = std::enable_if_t<std::is_arithmetic_v<Number>>;

public:
    EsTensorLike(const EsTensorHolder &holder) : holder_(holder) {}
    EsTensorLike(EsCTensorHolder *holder) : holder_(holder) {}
    EsTensorLike(std::nullptr_t) {}
    template <typename Number, typename = IfNumber<Number>>
    EsTensorLike(Number number) : EsTensorLike(std::vector<Number>{number}) {
        rank_ = 0;
    }
    template <typename Number, typename = IfNumber<Number>>
    EsTensorLike(std::initializer_list<Number> list) : EsTensorLike(std::vector<Number>(list)) {}
    template <typename Number, typename = IfNumber<Number>>
    EsTensorLike(const std::vector<Number> &list)
        : rank_(1), is_double_(std::is_floating_point_v<Number>) {
        if constexpr (std::is_floating_point_v<Number>)
            doubles_.assign(list.begin(), list.end());
        else
            integers_.assign(list.begin(), list.end());
    }
    EsTensorLike(const EsTensorLike &) = delete;
    EsTensorLike &operator=(const EsTensorLike &) = delete;

    EsCGraphBuilder *GetOwnerBuilder() const {
        EsCTensorHolder *holder = holder_.GetCTensorHolder();
        return holder ? EsGetOwnerBuilder(holder) : nullptr;
    }

    EsTensorHolder ToTensorHolder(EsCGraphBuilder *builder) const {
        if (rank_ < 0) return holder_;
        const int64_t length = int64_t(doubles_.size() + integers_.size());
        const void *data =
            is_double_ ? static_cast<const void *>(doubles_.data()) : integers_.data();
        return EsCreateLiteral(builder, data, &length, rank_, is_double_);
    }

private:
    EsTensorHolder holder_;
    int64_t rank_ = -1; // of its numbers, if it has any
    bool is_double_ = false;
    std::vector<int64_t> integers_;
    std::vector<double> doubles_;
};

inline EsTensorHolder ApplyBinary(const char *type, const EsTensorLike &left,
                                  const EsTensorLike &right) {
    EsCGraphBuilder *builder =
        left.GetOwnerBuilder() ? left.GetOwnerBuilder() : right.GetOwnerBuilder();
    EsCTensorHolder *x1 = left.ToTensorHolder(builder).GetCTensorHolder();
    EsCTensorHolder *x2 = right.ToTensorHolder(builder).GetCTensorHolder();
    const EsArgument arguments[] = {
        {"x1", ES_INPUT, &x1, 1, nullptr},
        {"x2", ES_INPUT, &x2, 1, nullptr},
        {"y", ES_OUTPUT, nullptr, 1, nullptr},
    };
    EsCTensorHolder **results = EsApplyOperator(builder, type, arguments, 3);
    return results ? results[0] : nullptr;
}

#define ES_DEFINE(sign, type)                                                                 \
    inline EsTensorHolder operator sign(const EsTensorHolder &x1, const EsTensorHolder &x2) { \
        return ApplyBinary(type, x1, x2);                                                     \
    }                                                                                         \
    inline EsTensorHolder operator sign(const EsTensorHolder &x1, const EsTensorLike &x2) {   \
        return ApplyBinary(type, x1, x2);                                                     \
    }                                                                                         \
    inline EsTensorHolder operator sign(const EsTensorLike &x1, const EsTensorHolder &x2) {   \
        return ApplyBinary(type, x1, x2);                                                     \
    }
ES_DEFINE(+, "Add")
ES_DEFINE(-, "Sub")
ES_DEFINE(*, "Mul")
ES_DEFINE(/, "Div")
#undef ES_DEFINE

} // namespace ge::es

#endif
