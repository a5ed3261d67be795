// GE's enumerations, statuses and strings.
#ifndef GRAPH_TYPES_H
#define GRAPH_TYPES_H

#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "../ge/es_base.h"

namespace ge {

#define ES_ENUMERATOR(name, number, ...) name = number,
enum DataType : int { ES_DATA_TYPES(ES_ENUMERATOR) };
enum Format : int { ES_FORMATS(ES_ENUMERATOR) };
#undef ES_ENUMERATOR
enum Placement : int { kPlacementHost = 0, kPlacementDevice = 1 };

using char_t = char;
using float32_t = float;

// After a failure, EsGetLastError() gives the reason.
using Status = uint32_t;
using graphStatus = uint32_t;
constexpr Status SUCCESS = 0, FAILED = ES_FAILED;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = ES_FAILED;

constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
const std::vector<int64_t> UNKNOWN_SHAPE = {-1}, UNKNOWN_RANK = {-2};

// -1 for a type that no tensor holds.
inline int GetSizeByDataType(DataType type) {
#define ES_ROW(name, number, wire_number, bytes, numpy_name) \
    if (type == name) return bytes > 0 ? bytes : -1;
    ES_DATA_TYPES(ES_ROW)
#undef ES_ROW
    return -1;
}

class AscendString {
public:
    AscendString() = default;
    AscendString(const char *text) : text_(text ? text : "") {}
    AscendString(std::string text) : text_(std::move(text)) {}

    const char *GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator<(const AscendString &other) const { return text_ < other.text_; }
    bool operator==(const AscendString &other) const { return text_ == other.text_; }
    bool operator!=(const AscendString &other) const { return text_ != other.text_; }

private:
    std::string text_;
};

// Handles come from `malloc`, whether C or C++ makes them, so that either can free them.
template <typename Handle>
struct MallocHandle : Handle {
    MallocHandle() : Handle{nullptr} {}
    static void *operator new(size_t size) {
        if (void *memory = std::malloc(size)) return memory;
        std::abort();
    }
    static void *operator new(size_t, void *place) { return place; }
    static void *operator new(size_t size, const std::nothrow_t &) noexcept {
        return std::malloc(size);
    }
    static void operator delete(void *memory, const std::nothrow_t &) { std::free(memory); }
    static void operator delete(void *memory) { std::free(memory); }
};

} // namespace ge

#endif
