#ifndef CUSTOM_PROTOTYPES_H
#define CUSTOM_PROTOTYPES_H

#include "graph/operator_reg.h"

namespace ge {

/**
 * @brief Blends two tensors, and counts the elements that differ by more than epsilon.
 */
REG_OP(Blend)
    .INPUT(x1, "T")
    .INPUT(x2, "T")
    .OPTIONAL_INPUT(mask, TensorType({DT_BOOL}))
    .OUTPUT(y, "T")
    .OUTPUT(count, TensorType({DT_INT64}))
    .REQUIRED_ATTR(share, Float)
    .ATTR(epsilon, Float, 1e-7f)
    .DATATYPE(T, TensorType({DT_FLOAT, DT_FLOAT16}))
    .OP_END_FACTORY_REG(Blend)

}  // namespace ge

#endif
