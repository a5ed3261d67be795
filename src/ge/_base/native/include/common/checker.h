// GE's assertions. One that fails logs its place, and returns its function's value for a failure.
#ifndef COMMON_CHECKER_H
#define COMMON_CHECKER_H

#include "../graph/types.h"

namespace ge {
namespace detail {

// It becomes FAILED as a status, and otherwise false, null or empty.
struct Failure {
    Failure(const char *file, int line, const char *condition) {
        EsSetLastError((file + (":" + std::to_string(line)) + ": expected " + condition).c_str());
    }
    template <typename Result>
    operator Result() const {
        return Value(static_cast<Result *>(nullptr));
    }

private:
    template <typename Result>
    static Result Value(Result *) {
        return Result();
    }
    static Status Value(Status *) { return FAILED; }
    static int Value(int *) { return -1; }
};

} // namespace detail
} // namespace ge

// GE's also take a message, which the condition's text stands in for.
#define GE_ASSERT(...) GE_ASSERT_AS_(GE_FIRST_(__VA_ARGS__, 0), #__VA_ARGS__)
#define GE_ASSERT_TRUE GE_ASSERT
#define GE_ASSERT_NOTNULL(...) \
    GE_ASSERT_AS_(GE_FIRST_(__VA_ARGS__, 0) != nullptr, "no null from " #__VA_ARGS__)
#define GE_ASSERT_SUCCESS(...) \
    GE_ASSERT_AS_(GE_FIRST_(__VA_ARGS__, 0) == 0, "success from " #__VA_ARGS__)
#define GE_ASSERT_GRAPH_SUCCESS GE_ASSERT_SUCCESS

#define GE_FIRST_(first, ...) (first)
#define GE_ASSERT_AS_(condition, text)                                            \
    do {                                                                          \
        if (!(condition)) return ::ge::detail::Failure(__FILE__, __LINE__, text); \
    } while (0)

#endif
