/* Checks a model that appends x to `past`, adds it to `sum`, and gives row `at` of `past`. */
#include "net.h"

#define CHECK(condition) \
    if (!(condition)) return fprintf(stderr, "line %d: %s\n", __LINE__, model.error), 1

static float x[2][100];
static ge_tensor y;

static int step(ge_model *model, int64_t count, int64_t at) {
    const ge_tensor inputs[] = {{x, 2, {2, count}}, {&at, 1, {1}}};
    return ge_run(model, inputs, &y);
}

static float item(ge_tensor tensor, int position) { return ((const float *)tensor.data)[position]; }

int main(void) {
    ge_model model, other;
    ge_tensor state[2];
    CHECK(!ge_open(&model, &net_program, "net.weights", 2));
    CHECK(!ge_open(&other, &net_program, "net.weights", 2));
    for (int n = 0; n < 200; n++) x[n / 100][n % 100] = (float)n;
    for (int run = 0; run < 5; run++) {
        CHECK(!step(&model, 100, 100 * run + 7) && item(y, 0) == 7 && item(y, 1) == 107);
        CHECK(step(&model, 100, 9999) && strstr(model.error, "9999 is out of range"));
    }
    CHECK(ge_state_length(&model) == 500 && !ge_get_state(&model, state));
    CHECK(state[0].shape[1] == 500 && item(state[0], 499) == 99 && item(state[0], 500) == 100);
    CHECK(item(state[1], 0) == 5 * 19900);
    CHECK(!ge_set_state(&other, state) && !step(&other, 100, 401) && item(y, 1) == 101);
    CHECK(ge_state_length(&other) == 600 && ge_state_length(&model) == 500);
    CHECK(ge_truncate(&model, 3) && strstr(model.error, "is not appended to in place"));
    state[0].shape[0] = 3;
    CHECK(ge_set_state(&model, state) && ge_state_length(&model) == 500);
    CHECK(!ge_set_state(&model, NULL) && ge_state_length(&model) == 0);
    ge_close(&model);
    ge_close(&other);
    return 0;
}
