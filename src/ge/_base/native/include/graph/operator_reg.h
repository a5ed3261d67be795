// Lets a prototype library compile. The macros register nothing: gen_esb reads their text.
#ifndef GRAPH_OPERATOR_REG_H
#define GRAPH_OPERATOR_REG_H

#include "graph.h"

namespace ge {
struct PrototypeText {
    constexpr PrototypeText Clause() const { return *this; }
};
} // namespace ge

#define REG_OP(name) \
    [[maybe_unused]] static constexpr auto prototype_of_##name = ::ge::PrototypeText()
#define INPUT(...) Clause()
#define OPTIONAL_INPUT(...) Clause()
#define DYNAMIC_INPUT(...) Clause()
#define OUTPUT(...) Clause()
#define DYNAMIC_OUTPUT(...) Clause()
#define ATTR(...) Clause()
#define REQUIRED_ATTR(...) Clause()
#define DATATYPE(...) Clause()
#define GRAPH(...) Clause()
#define DYNAMIC_GRAPH(...) Clause()
#define OP_END_FACTORY_REG(name) Clause();

#endif
