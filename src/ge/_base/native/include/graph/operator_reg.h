// REG_OP(X) defines the class ge::op::X, and registers its prototype. gen_esb reads the same text.
//
// A prototype is one chain of calls. Each clause here ends the function that the clause before it
// began, adds its members to the class, and begins a function of its own.
#ifndef GRAPH_OPERATOR_REG_H
#define GRAPH_OPERATOR_REG_H

#include "graph.h"

namespace ge {
namespace detail {

// For each type of attribute: its kind, what a setter takes and what a getter gives.
template <int kind_, typename Given_, typename Held_ = Given_>
struct AttrType {
    enum { kind = kind_ };
    using Given = Given_;
    using Held = Held_;
    static AttrValue Value(const Given &value) { return CreateFrom(value); }
};

struct Texts : vector<AscendString> {
    Texts(std::initializer_list<AscendString> texts = {}) : vector<AscendString>(texts) {}
    template <typename Text>
    Texts(const vector<Text> &texts) : vector<AscendString>(texts.begin(), texts.end()) {}
};

struct Anything {
    template <typename... Values>
    Anything(const Values &...) {}
};

struct UnsupportedType : AttrType<-1, Anything> {
    static AttrValue Value(const Anything &) { return AttrValue(); }
};

struct AttrTypes {
    using Int = AttrType<ES_INT, int64_t>;
    using Float = AttrType<ES_FLOAT, float>;
    using Bool = AttrType<ES_BOOL, bool>;
    using Type = AttrType<ES_TYPE, DataType>;
    using Tensor = AttrType<ES_TENSOR, ge::Tensor>;
    using String = AttrType<ES_STRING, ge::AscendString, string>;
    using ListInt = AttrType<ES_LIST + ES_INT, vector<int64_t>>;
    using ListFloat = AttrType<ES_LIST + ES_FLOAT, vector<float>>;
    using ListBool = AttrType<ES_LIST + ES_BOOL, vector<bool>>;
    using ListType = AttrType<ES_LIST + ES_TYPE, vector<DataType>>;
    using ListListInt = AttrType<ES_LIST_LIST_INT, vector<vector<int64_t>>>;
    struct ListString : AttrType<ES_LIST + ES_STRING, Texts, vector<string>> {
        static AttrValue Value(const Texts &texts) {
            return CreateFrom(static_cast<const vector<ge::AscendString> &>(texts));
        }
    };
    using AscendString = String;
    using ListAscendString = ListString;
    using Bytes = UnsupportedType;
    using NamedAttrs = UnsupportedType;
    using ListNamedAttrs = UnsupportedType;
    using ListTensor = UnsupportedType;
};

class Prototype : public EsPrototype {
public:
    using Clause = void(Prototype &);

    // It is never freed, since the library's list of prototypes has no end of life.
    static Prototype &Make(const char *type, Clause *first) {
        Prototype &made = *new Prototype();
        first(made);
        made.type = type;
        made.arguments = made.listed_.data();
        made.count = int64_t(made.listed_.size());
        return made;
    }

    void Then(Clause *next) { next(*this); }

    Prototype &Slot(const char *name, int kind, int64_t members) {
        if (kind >= 0) listed_.push_back({name, kind, nullptr, members, nullptr});
        return *this;
    }

    Prototype &Default(const char *name, const AttrValue &value) {
        defaults_.push_back(value);
        if (value.kind >= 0)
            listed_.push_back({name, ES_DEFAULT, value.values, value.count, value.lengths});
        return *this;
    }

private:
    vector<EsArgument> listed_;
    vector<AttrValue> defaults_;
};

} // namespace detail
} // namespace ge

// all_ops.h does without this, since the library knows the built-in prototypes.
#define GE_REGISTER_(X)                                           \
    __attribute__((unused)) static const bool is_registered_##X = \
        (EsRegisterPrototype(&X::Declared()), true);

#define GE_BEGIN_(clause)                                    \
private:                                                     \
    static void clause(::ge::detail::Prototype &prototype) { \
        prototype

#define GE_END_(clause)  \
    Then(&Self::clause); \
    }                    \
                         \
public:

#define REG_OP(X)                                                                            \
    namespace op {                                                                           \
    class X : public ::ge::Operator {                                                        \
        using Self = X;                                                                      \
                                                                                             \
    public:                                                                                  \
        X() : ::ge::Operator(Declared(), "") {}                                              \
        explicit X(Name name) : ::ge::Operator(Declared(), name) {}                          \
        static EsPrototype &Declared() {                                                     \
            static EsPrototype &declared = ::ge::detail::Prototype::Make(#X, &Self::first_); \
            return declared;                                                                 \
        }                                                                                    \
        GE_BEGIN_(first_)

#define OP_END_FACTORY_REG(X) \
    Slot("", -1, 0);          \
    }                         \
    }                         \
    ;                         \
    GE_REGISTER_(X)           \
    }

#define GE_INPUT_(port, kind)                                                            \
    GE_END_(input_##port##_)                                                             \
    Self &set_input_##port(const ::ge::Operator &source, uint32_t output = 0) {          \
        return SetInput(#port, source, output), *this;                                   \
    }                                                                                    \
    Self &set_input_##port(const ::ge::Operator &source, Name output) {                  \
        return SetInput(#port, source, output), *this;                                   \
    }                                                                                    \
    Self &set_input_##port##_by_name(const ::ge::Operator &source, Name output) {        \
        return SetInput(#port, source, output), *this;                                   \
    }                                                                                    \
    ::ge::TensorDesc get_input_desc_##port() const { return GetInputDescByName(#port); } \
    ::ge::graphStatus update_input_desc_##port(const ::ge::TensorDesc &desc) {           \
        return UpdateInputDesc(#port, desc);                                             \
    }                                                                                    \
    GE_BEGIN_(input_##port##_).Slot(#port, kind, 1)

#define INPUT(port, ...) GE_INPUT_(port, ES_INPUT)
#define OPTIONAL_INPUT(port, ...) GE_INPUT_(port, ES_OPTIONAL_INPUT)

#define DYNAMIC_INPUT(port, ...)                                                                   \
    GE_END_(input_##port##_)                                                                       \
    Self &create_dynamic_input_##port(uint32_t count, bool = true) {                               \
        return DynamicInputRegister(#port, count), *this;                                          \
    }                                                                                              \
    Self &create_dynamic_input_byindex_##port(uint32_t count, size_t) {                            \
        return DynamicInputRegister(#port, count), *this;                                          \
    }                                                                                              \
    Self &set_dynamic_input_##port(uint32_t n, const ::ge::Operator &source,                       \
                                   uint32_t output = 0) {                                          \
        return SetInput(#port, n, source, output), *this;                                          \
    }                                                                                              \
    Self &set_dynamic_input_##port(uint32_t n, const ::ge::Operator &source, Name output) {        \
        return SetInput(#port, n, source, output), *this;                                          \
    }                                                                                              \
    ::ge::TensorDesc get_dynamic_input_desc_##port(uint32_t n) const {                             \
        return GetDynamicInputDesc(#port, n);                                                      \
    }                                                                                              \
    ::ge::graphStatus update_dynamic_input_desc_##port(uint32_t n, const ::ge::TensorDesc &desc) { \
        return UpdateDynamicInputDesc(#port, n, desc);                                             \
    }                                                                                              \
    GE_BEGIN_(input_##port##_).Slot(#port, ES_DYNAMIC_INPUT, 0)

#define OUTPUT(port, ...)                                                                  \
    GE_END_(output_##port##_)                                                              \
    ::ge::TensorDesc get_output_desc_##port() const { return GetOutputDescByName(#port); } \
    ::ge::graphStatus update_output_desc_##port(const ::ge::TensorDesc &desc) {            \
        return UpdateOutputDesc(#port, desc);                                              \
    }                                                                                      \
    GE_BEGIN_(output_##port##_).Slot(#port, ES_OUTPUT, 1)

#define DYNAMIC_OUTPUT(port, ...)                                                       \
    GE_END_(output_##port##_)                                                           \
    Self &create_dynamic_output_##port(uint32_t count, bool = true) {                   \
        return DynamicOutputRegister(#port, count), *this;                              \
    }                                                                                   \
    ::ge::TensorDesc get_dynamic_output_desc_##port(uint32_t n) const {                 \
        return GetDynamicOutputDesc(#port, n);                                          \
    }                                                                                   \
    ::ge::graphStatus update_dynamic_output_desc_##port(uint32_t n,                     \
                                                        const ::ge::TensorDesc &desc) { \
        return UpdateDynamicOutputDesc(#port, n, desc);                                 \
    }                                                                                   \
    GE_BEGIN_(output_##port##_).Slot(#port, ES_DYNAMIC_OUTPUT, 0)

#define REQUIRED_ATTR(name, Type)                                                  \
    GE_END_(attr_##name##_)                                                        \
    Self &set_attr_##name(const ::ge::detail::AttrTypes::Type::Given &given) {     \
        return SetAttr(#name, ::ge::detail::AttrTypes::Type::Value(given)), *this; \
    }                                                                              \
    template <typename Held = ::ge::detail::AttrTypes::Type::Held>                 \
    Held get_attr_##name() const {                                                 \
        return AttrOrBlank<Held>(#name);                                           \
    }                                                                              \
    template <typename Held>                                                       \
    ::ge::graphStatus get_attr_##name(Held &held) const {                          \
        return GetAttr(#name, held);                                               \
    }                                                                              \
    GE_BEGIN_(attr_##name##_).Slot(#name, ::ge::detail::AttrTypes::Type::kind, 0)

#define ATTR(name, Type, ...) \
    REQUIRED_ATTR(name, Type).Default(#name, ::ge::detail::AttrTypes::Type::Value(__VA_ARGS__))

#define GRAPH(name)                                                           \
    GE_END_(subgraph_##name##_)                                               \
    Self &set_subgraph_builder_##name(const ::ge::SubgraphBuilder &builder) { \
        return SetSubgraphBuilder(#name, 0, builder), *this;                  \
    }                                                                         \
    ::ge::Graph get_subgraph_##name() const { return GetSubgraph(#name); }    \
    GE_BEGIN_(subgraph_##name##_).Slot(#name, ES_SUBGRAPH, 1)

#define DYNAMIC_GRAPH(name)                                                                       \
    GE_END_(subgraph_##name##_)                                                                   \
    Self &create_dynamic_subgraph_##name(uint32_t count) {                                        \
        return SubgraphCountRegister(#name, count), *this;                                        \
    }                                                                                             \
    Self &set_dynamic_subgraph_builder_##name(uint32_t n, const ::ge::SubgraphBuilder &builder) { \
        return SetSubgraphBuilder(#name, n, builder), *this;                                      \
    }                                                                                             \
    ::ge::Graph get_dynamic_subgraph_##name(uint32_t n) const {                                   \
        return GetDynamicSubgraph(#name, n);                                                      \
    }                                                                                             \
    GE_BEGIN_(subgraph_##name##_).Slot(#name, ES_SUBGRAPH, 0)

// A port's types are checked when its graph compiles.
#define DATATYPE(...) Slot("", -1, 0)

#endif
