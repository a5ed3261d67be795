/* What the C and C++ examples share: checks, and a transformer block in plain loops. */
#ifndef CHECK_H
#define CHECK_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "es_base.h"

static inline void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s: FAILED. %s\n", what, EsGetLastError());
    exit(1);
}

static inline void compare(const char *what, const EsCTensor *got, const float *want,
                           size_t count) {
    const EsTensorView *view = EsViewTensor(got);
    require(view->desc.data_type == C_DT_FLOAT && view->bytes == count * sizeof(float), what);
    printf("%-22s", what);
    for (size_t n = 0; n < count; n++) {
        float value = ((const float *)view->data)[n];
        require(fabsf(value - want[n]) <= 1e-4f * (1 + fabsf(want[n])), what);
        if (n < 6) printf(" %g", value);
    }
    puts(count > 6 ? " ... as expected" : " as expected");
}

enum { TOKENS = 5, WIDTH = 16, HEADS = 2, HEAD = WIDTH / HEADS };
enum { QUERY, KEY, VALUE, MIX, UP, DOWN, MATRICES };

typedef struct block {
    float x[TOKENS * WIDTH], matrices[MATRICES][WIDTH * WIDTH], ones[WIDTH], zeros[WIDTH];
    float y[TOKENS * WIDTH];
} block;

static inline void normalise(const float *x, float *y) {
    for (int token = 0; token < TOKENS; token++, x += WIDTH, y += WIDTH) {
        float mean = 0, variance = 0;
        for (int n = 0; n < WIDTH; n++) mean += x[n] / WIDTH;
        for (int n = 0; n < WIDTH; n++) variance += (x[n] - mean) * (x[n] - mean) / WIDTH;
        for (int n = 0; n < WIDTH; n++) y[n] = (x[n] - mean) / sqrtf(variance + 1e-5f);
    }
}

static inline void add_product(const float *x, const float *matrix, float *y) {
    for (int n = 0; n < TOKENS * WIDTH; n++)
        for (int k = 0; k < WIDTH; k++)
            y[n] += x[n - n % WIDTH + k] * matrix[k * WIDTH + n % WIDTH];
}

/* Fills a zeroed block with an input, weights and the expected result. */
static inline void make_block(block *b) {
    float normal[TOKENS * WIDTH], parts[MATRICES][TOKENS * WIDTH] = {{0}};
    for (int n = 0; n < WIDTH; n++) b->ones[n] = 1;
    for (int n = 0; n < TOKENS * WIDTH; n++) b->y[n] = b->x[n] = sinf((float)(n * n));
    for (int m = 0; m < MATRICES; m++)
        for (int n = 0; n < WIDTH * WIDTH; n++) b->matrices[m][n] = cosf((float)(n * n + m)) / 4;
    normalise(b->x, normal);
    for (int m = QUERY; m <= VALUE; m++) add_product(normal, b->matrices[m], parts[m]);
    for (int at = 0; at < TOKENS * WIDTH; at += HEAD) {
        float total = 0;
        for (int other = at % WIDTH; other < TOKENS * WIDTH; other += WIDTH) {
            float score = 0;
            for (int k = 0; k < HEAD; k++) score += parts[QUERY][at + k] * parts[KEY][other + k];
            total += score = expf(score / sqrtf(HEAD));
            for (int k = 0; k < HEAD; k++) parts[MIX][at + k] += score * parts[VALUE][other + k];
        }
        for (int k = 0; k < HEAD; k++) parts[MIX][at + k] /= total;
    }
    add_product(parts[MIX], b->matrices[MIX], b->y);
    normalise(b->y, normal);
    add_product(normal, b->matrices[UP], parts[UP]);
    for (int n = 0; n < TOKENS * WIDTH; n++) parts[UP][n] = fmaxf(parts[UP][n], 0);
    add_product(parts[UP], b->matrices[DOWN], b->y);
}

#endif
