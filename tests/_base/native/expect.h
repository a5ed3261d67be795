/* Checks for the test programs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                               \
    do {                                                                                \
        if (condition) break;                                                           \
        fprintf(stderr, "line %d: %s\n  %s\n", __LINE__, #condition, EsGetLastError()); \
        exit(1);                                                                        \
    } while (0)

#define EXPECT_ERROR(has_failed, text) \
    EXPECT((EsSetLastError(""), (has_failed)) && strstr(EsGetLastError(), text))
#define NO_RESULT(call, text) EXPECT_ERROR(!(call), text)
#define FAILS(call, text) EXPECT_ERROR((call) != 0, text)
