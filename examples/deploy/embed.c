/* Embeds a sentence with MiniLM, in a program that has no Python.
 *
 *     ge compile hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx --emit c --name minilm -o build
 *     cc -O2 -Ibuild examples/deploy/embed.c build/minilm.o -lm -pthread -o build/embed
 *     build/embed build/minilm.weights 101 7592 2088 102
 *
 * The numbers are the tokens of "hello world".
 */
#include <time.h>

#include "minilm.h"

enum { MOST_TOKENS = 512, RUNS = 101 };

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

int main(int count, char **words) {
    static int64_t tokens[MOST_TOKENS], mask[MOST_TOKENS], segments[MOST_TOKENS];
    const int length = count - 2;
    if (length < 1 || length > MOST_TOKENS)
        return fputs("usage: embed WEIGHTS TOKEN...\n", stderr), 2;
    for (int n = 0; n < length; n++) tokens[n] = atoll(words[n + 2]), mask[n] = 1;

    ge_model model;
    ge_tensor inputs[] = {
        {tokens, 2, {1, length}}, {mask, 2, {1, length}}, {segments, 2, {1, length}}};
    ge_tensor states;
    double times[RUNS];
    if (ge_open(&model, &minilm_program, words[1], 0))
        return fprintf(stderr, "%s\n", model.error), 1;
    for (int run = 0; run < RUNS; run++) {
        const double start = seconds();
        if (ge_run(&model, inputs, &states)) return fprintf(stderr, "%s\n", model.error), 1;
        times[run] = seconds() - start;
    }

    const float *numbers = states.data;
    for (int64_t axis = 0; axis < states.shape[2]; axis++) {
        double sum = 0;
        for (int n = 0; n < length; n++) sum += numbers[n * states.shape[2] + axis];
        printf("%.7g\n", sum / length);
    }
    qsort(times, RUNS, sizeof *times, ascending);
    fprintf(stderr, "%.3f ms a run\n", 1e3 * times[RUNS / 2]);
    ge_close(&model);
    return 0;
}
