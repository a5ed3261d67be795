/* Runs net on raw files: `driver WEIGHTS THREADS RUNS [RANK SIZE... FILE]...`. It prints each
 * output's shape, and writes its bytes to a file named by its position. */
#include "net.h"

enum { MOST = 8 };

int main(int count, char **words) {
    static ge_tensor inputs[MOST], outputs[MOST];
    static int64_t data[MOST][1 << 16];
    ge_model model;
    int status = ge_open(&model, &net_program, words[1], atoi(words[2]));
    for (int word = 4, n = 0; word < count; n++) {
        inputs[n].rank = atoi(words[word++]);
        for (int axis = 0; axis < inputs[n].rank; axis++)
            inputs[n].shape[axis] = atoll(words[word++]);
        FILE *file = fopen(words[word++], "rb");
        inputs[n].data = fread(data[n], 1, sizeof data[n], file) ? data[n] : NULL;
        fclose(file);
    }
    for (int run = atoi(words[3]); run > 0 && !status; run--)
        status = ge_run(&model, inputs, outputs);
    for (int n = 0; n < net_program.output_count && !status; n++) {
        int first = net_program.input_count + net_program.variable_count;
        size_t bytes = (size_t)net_program.ports[first + n].element_bytes;
        char name[2] = {(char)('0' + n), 0};
        for (int axis = 0; axis < outputs[n].rank; axis++) {
            printf("%lld ", (long long)outputs[n].shape[axis]);
            bytes *= (size_t)outputs[n].shape[axis];
        }
        FILE *file = fopen(name, "wb");
        fwrite(outputs[n].data, 1, bytes, file);
        fclose(file);
        puts(net_program.ports[first + n].type);
    }
    if (status) fputs(model.error, stderr);
    ge_close(&model);
    return status;
}
