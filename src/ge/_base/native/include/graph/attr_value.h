// The values of attributes, between C++'s types and the C library's lists.
#ifndef GRAPH_ATTR_VALUE_H
#define GRAPH_ATTR_VALUE_H

#include <type_traits>

#include "../ge/es_editing.h"
#include "tensor.h"

namespace ge {

// Copies share the value.
struct AttrValue {
    int kind = -1; // none
    int64_t count = 1;
    const void *values = nullptr;
    const int64_t *lengths = nullptr;
    std::vector<std::shared_ptr<const void>> storage;

    template <typename Item>
    const Item *Keep(std::vector<Item> items) {
        auto kept = std::make_shared<const std::vector<Item>>(std::move(items));
        storage.push_back(kept);
        return kept->data();
    }
};

namespace detail {

// For each type of item: its kind, what the library is given for it, and how one is read back.
template <int kind_, typename Plain_, typename Item>
struct NumberItem {
    enum { kind = kind_ };
    using Plain = Plain_;
    static Plain Lend(Item item, AttrValue &) { return Plain(item); }
    static Item Read(const void *item, size_t) { return Item(*static_cast<const Plain *>(item)); }
};

template <typename Item, typename = void>
struct ItemOf { // any text
    enum { kind = ES_STRING };
    using Plain = const char *;
    static Plain Lend(const AscendString &text, AttrValue &value) {
        return value.Keep(std::vector<AscendString>{text})->GetString();
    }
    static Item Read(const void *item, size_t length) {
        return std::string(static_cast<const char *>(item), length);
    }
};
template <typename Item>
struct ItemOf<Item, typename std::enable_if<std::is_integral<Item>::value>::type>
    : NumberItem<ES_INT, int64_t, Item> {};
template <typename Item>
struct ItemOf<Item, typename std::enable_if<std::is_floating_point<Item>::value>::type>
    : NumberItem<ES_FLOAT, float, Item> {};
template <>
struct ItemOf<bool> : NumberItem<ES_BOOL, uint8_t, bool> {};
template <>
struct ItemOf<DataType> : NumberItem<ES_TYPE, C_DataType, DataType> {};

template <>
struct ItemOf<std::vector<int64_t>> {
    enum { kind = ES_LIST_LIST_INT - ES_LIST };
    using Plain = const int64_t *;
    static Plain Lend(const std::vector<int64_t> &row, AttrValue &value) { return value.Keep(row); }
    static std::vector<int64_t> Read(const void *item, size_t length) {
        return std::vector<int64_t>(Plain(item), Plain(item) + length);
    }
};

template <>
struct ItemOf<Tensor> {
    enum { kind = ES_TENSOR };
    using Plain = const Tensor *;
    static Plain Lend(const Tensor &tensor, AttrValue &value) {
        return value.Keep(std::vector<Tensor>{tensor});
    }
    static Tensor Read(const void *item, size_t) {
        Tensor tensor;
        EsShareTensor(&tensor, static_cast<const EsCTensor *>(item));
        return tensor;
    }
};

template <typename Item>
void NoteLengths(const std::vector<Item> &, AttrValue &) {}
inline void NoteLengths(const std::vector<std::vector<int64_t>> &rows, AttrValue &value) {
    std::vector<int64_t> lengths;
    for (const auto &row : rows) lengths.push_back(int64_t(row.size()));
    value.lengths = value.Keep(lengths);
}

template <typename Item>
graphStatus ReadItems(const EsCNode *node, const char *name, int kind, std::vector<Item> &items) {
    std::vector<Item> read;
    const auto take = [](void *list, const void *item, size_t length) {
        static_cast<std::vector<Item> *>(list)->push_back(ItemOf<Item>::Read(item, length));
    };
    if (EsReadAttr(node, name, kind, take, &read)) return GRAPH_FAILED;
    items = std::move(read);
    return GRAPH_SUCCESS;
}

template <typename Item>
graphStatus ReadAttr(const EsCNode *node, const char *name, std::vector<Item> &items) {
    return ReadItems(node, name, ES_LIST + int(ItemOf<Item>::kind), items);
}

template <typename Item>
graphStatus ReadAttr(const EsCNode *node, const char *name, Item &item) {
    std::vector<Item> items;
    if (ReadItems(node, name, ItemOf<Item>::kind, items)) return GRAPH_FAILED;
    item = items.at(0);
    return GRAPH_SUCCESS;
}

} // namespace detail

template <typename Item>
AttrValue CreateFrom(const std::vector<Item> &items) {
    using Of = detail::ItemOf<Item>;
    AttrValue value;
    std::vector<typename Of::Plain> plain;
    for (size_t n = 0; n < items.size(); n++) plain.push_back(Of::Lend(items[n], value));
    value.kind = ES_LIST + int(Of::kind);
    value.count = int64_t(items.size());
    value.values = value.Keep(plain);
    detail::NoteLengths(items, value);
    return value;
}

template <typename Item>
AttrValue CreateFrom(const Item &item) {
    AttrValue value = CreateFrom(std::vector<typename std::decay<const Item>::type>(1, item));
    value.kind -= ES_LIST;
    return value;
}

inline AttrValue CreateFrom(const AttrValue &value) { return value; }

} // namespace ge

#endif
