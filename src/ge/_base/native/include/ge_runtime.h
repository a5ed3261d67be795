/* Runs the models that `ge compile --emit c` writes. It is C11 and C++, for GCC or Clang. It needs
 * libc, and pthreads except on Windows.
 *
 *     ge_model model;
 *     if (ge_open(&model, &net_program, "net.weights", 0) || ge_run(&model, inputs, outputs))
 *         puts(model.error);
 *     ge_close(&model);
 *
 * A ge_model serves one call at a time. Open one for each calling thread: they share the weights
 * and one pool of workers. If the model carries tensors from run to run, each has its own state.
 */
#ifndef GE_RUNTIME_H
#define GE_RUNTIME_H

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* All that differs between operating systems. A program has one of each GE_SHARED_ variable,
 * however many of its files include this. */
#ifdef _WIN32
#include <malloc.h>
#include <windows.h>

#define GE_SHARED_ __attribute__((selectany))
#define GE_UNLOCKED_ SRWLOCK_INIT
#define GE_PRINTF_ gnu_printf
typedef SRWLOCK ge_mutex_;

static inline void ge_lock_(ge_mutex_ *mutex) { AcquireSRWLockExclusive(mutex); }
static inline void ge_unlock_(ge_mutex_ *mutex) { ReleaseSRWLockExclusive(mutex); }
static inline void ge_free_(void *memory) { _aligned_free(memory); }

static inline void *ge_allocate_(size_t alignment, size_t bytes) {
    return _aligned_malloc(bytes, alignment);
}

static inline void ge_start_thread_(void *(*work)(void *), void *worker, void *mutex, void *wake) {
    InitializeSRWLock((ge_mutex_ *)mutex);
    InitializeConditionVariable((CONDITION_VARIABLE *)wake);
    HANDLE thread = CreateThread(NULL, 0, (LPTHREAD_START_ROUTINE)(intptr_t)work, worker, 0, NULL);
    if (thread) CloseHandle(thread);
}

/* A mask describes one group of at most 64 cores, so it counts only if it leaves some out. */
static inline long long ge_online_cores_(void) {
    DWORD_PTR own = 0, every = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &own, &every);
    if (own && own < every) return __builtin_popcountll(own);
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}
#else
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define GE_SHARED_ __attribute__((weak))
#define GE_UNLOCKED_ PTHREAD_MUTEX_INITIALIZER
#define GE_PRINTF_ printf
typedef pthread_mutex_t ge_mutex_;

static inline void ge_lock_(ge_mutex_ *mutex) { pthread_mutex_lock(mutex); }
static inline void ge_unlock_(ge_mutex_ *mutex) { pthread_mutex_unlock(mutex); }
static inline void ge_free_(void *memory) { free(memory); }
static inline long long ge_online_cores_(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

static inline void *ge_allocate_(size_t alignment, size_t bytes) {
    return aligned_alloc(alignment, bytes);
}

static inline void ge_start_thread_(void *(*work)(void *), void *worker, void *mutex, void *wake) {
    pthread_t thread;
    pthread_mutex_init((ge_mutex_ *)mutex, NULL);
    pthread_cond_init((pthread_cond_t *)wake, NULL);
    if (pthread_create(&thread, NULL, work, worker) == 0) pthread_detach(thread);
}
#endif

#define GE_INTERFACE 2
#define GE_MOST_AXES 32

/* Dense, in row-major order, and of the type that the model's port names. */
typedef struct ge_tensor {
    const void *data;
    int rank;
    int64_t shape[GE_MOST_AXES];
} ge_tensor;

typedef struct ge_port {
    const char *name;
    const char *type; /* NumPy's name for it */
    int64_t element_bytes;
    int rank;
    /* Of an input, -1 - n stands for symbol n. Of an output, -1 is a size that a run gives. */
    int64_t shape[GE_MOST_AXES];
    /* Of a variable: where its first value is in the weights file. Of an output: its memory. */
    int64_t detail;
} ge_port;

enum { GE_MEMORY_OF_MODEL = 0, GE_MEMORY_OF_CODE = 1, GE_MEMORY_OF_VARIABLE = 2 };

/* A tensor of the state. It counts as a variable, but its shape may change. */
typedef struct ge_carried {
    int port, next_port;
    /* If runs append to it: along which axis (else -1), the symbol for its length, and the port of
     * the empty output whose first size is its next length. */
    int axis, length, marker;
    int64_t first_shape[GE_MOST_AXES]; /* starts with -1 if it needs a first value */
} ge_carried;

/* The order of a weight's bytes, as in ge._runtime.layouts. */
typedef struct ge_layout {
    int64_t matrices, rows, columns, cell_bytes, width, terms, flip;
} ge_layout;

/* From a place in the weights file to one in a target's memory. */
typedef struct ge_move {
    int64_t source;
    ge_layout given;
    int64_t place;
    ge_layout made;
} ge_move;

/* What a model's header defines for each of its targets. The code takes the variables after the
 * inputs, and gives the new values of the `assigned` ones after the outputs. */
typedef struct ge_program {
    int input_count, variable_count, output_count, assigned_count, symbol_count, slot_count;
    const ge_port *ports; /* inputs, variables, outputs, then new values */
    const int *assigned;  /* which variable each new value is of, or -1 */
    const char *const *symbols;
    const char *const (*failures)[5]; /* the texts around the numbers of each message */
    const char *identity;             /* the first 64 bytes of its weights file */
    int64_t weight_bytes;
    const char *target;
    int (*runs_here)(void);
    void (*measure)(int64_t *context, int64_t *sizes);
    void (*run)(int64_t *context, int64_t *sizes, int64_t *tensors);
    void (*dispatch)(void);
    void *(*work)(void *worker);
    uint64_t checksum; /* of its weights file */
    int carried_count;
    const ge_carried *carried;
    const char *needs_room; /* for each failure: whether the state has too little capacity */
    const struct ge_program *slower; /* to try if this CPU cannot run this one, or null */
    int move_count;                  /* 0 if the code reads the weights file as it is */
    const ge_move *moves;
    int64_t arranged_bytes; /* after the moves */
} ge_program;

typedef struct ge_model {
    const ge_program *program; /* its `target` is the one that runs */
    char error[1024]; /* why the last call failed */
    void **memory;    /* by port. That of a variable holds its value, which may be changed. */
    int64_t *capacity, *context, *sizes, *tensors;
    void *weights;
    ge_tensor *state;    /* with the capacity as the size of an axis that grows */
    int64_t *lengths, room; /* of those axes, and the capacity that they need */
} ge_model;

/* A weights file that open models share. This record follows its bytes in memory. */
typedef struct ge_weights_ {
    struct ge_weights_ *next;
    void *data;
    int64_t users;
    /* Those of the library that read it, since another one may close the model. */
    struct ge_weights_ **list;
    ge_mutex_ *lock;
} ge_weights_;

enum { GE_STEP_BYTES = 1 << 18, GE_LINE_BYTES = 4096 };

/* The words through which generated code meets its caller, as in ge._runtime.context. */
enum {
    GE_WORD_THREADS = 0,
    GE_WORD_POOL = 1,
    GE_WORD_DISPATCH = 2,
    GE_WORD_ALLOCATE = 3,
    GE_WORD_RELEASE = 4,
    GE_WORD_WEIGHTS = 5,
    GE_WORD_FAILURE = 7,
    GE_WORD_SLOTS = 12,
    GE_POOL_WORKERS = 32,
    GE_WORKER_POOL = 0,
    GE_WORKER_NUMBER = 1,
    GE_WORKER_MUTEX = 8,
    GE_WORKER_CONDITION = 16,
    GE_WORKER_WORDS = 32,
    GE_MOST_THREADS = 1024,
    GE_ALIGNMENT = 64
};

#ifdef __cplusplus
extern "C" {
#endif
/* The workers never end. */
GE_SHARED_ __attribute__((aligned(GE_ALIGNMENT))) int64_t
    ge_pool_1[GE_POOL_WORKERS + GE_MOST_THREADS * GE_WORKER_WORDS] = {0};
GE_SHARED_ ge_mutex_ ge_pool_lock_1 = GE_UNLOCKED_;
GE_SHARED_ int ge_pool_workers_1 = 0;
GE_SHARED_ ge_weights_ *ge_open_weights_1 = NULL;
GE_SHARED_ ge_mutex_ ge_weights_lock_1 = GE_UNLOCKED_;
#ifdef __cplusplus
}
#endif

__attribute__((format(GE_PRINTF_, 2, 3))) static inline int ge_fail_(ge_model *model,
                                                                 const char *format, ...) {
    size_t used = strlen(model->error);
    va_list values;
    va_start(values, format);
    vsnprintf(model->error + used, sizeof model->error - used, format, values);
    va_end(values);
    return 1;
}

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
static inline int ge_has_dot_product_(void) { return getauxval(AT_HWCAP) >> 20 & 1; }
#else
static inline int ge_has_dot_product_(void) { return 1; } /* all of Apple's processors have it */
#endif

static inline int64_t ge_word_(const void *address) { return (int64_t)(intptr_t)address; }

static inline void ge_grow_pool_(const ge_program *program, int threads) {
    ge_lock_(&ge_pool_lock_1);
    while (ge_pool_workers_1 + 1 < threads) {
        int64_t *worker = ge_pool_1 + GE_POOL_WORKERS + ++ge_pool_workers_1 * GE_WORKER_WORDS;
        worker[GE_WORKER_POOL] = ge_word_(ge_pool_1);
        worker[GE_WORKER_NUMBER] = ge_pool_workers_1;
        /* If the system refuses a thread, the others take its share of each job. */
        ge_start_thread_(program->work, worker, worker + GE_WORKER_MUTEX,
                         worker + GE_WORKER_CONDITION);
    }
    ge_unlock_(&ge_pool_lock_1);
}

/* The sum of `count` words, each scrambled with its place, as in ge._tools.deploy.checksum. */
static inline uint64_t ge_checksum_(const uint64_t *words, uint64_t first, uint64_t count) {
    const uint64_t multiplier = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t total = 0;
    for (uint64_t n = 0; n < count; n++) {
        uint64_t mixed = words[n] + (first + n) * multiplier;
        mixed = (mixed ^ mixed >> 32) * multiplier;
        total += mixed ^ mixed >> 29;
    }
    return total;
}

/* Reads and checks the whole file. Unless it is to `keep` it, `memory` holds one step of it. */
static inline int ge_read_weights_(ge_model *model, const char *path, FILE *file, char *memory,
                                   int keep) {
    const ge_program *program = model->program;
    uint64_t total = 0;
    for (int64_t done = 0; done < program->weight_bytes; done += GE_STEP_BYTES) {
        int64_t left = program->weight_bytes - done;
        size_t bytes = (size_t)(left < GE_STEP_BYTES ? left : (int64_t)GE_STEP_BYTES);
        void *part = keep ? memory + done : memory;
        size_t got = fread(part, 1, bytes, file);
        if (ferror(file)) return ge_fail_(model, "cannot read %s: %s", path, strerror(errno));
        if (!done && (got < GE_ALIGNMENT || memcmp(part, program->identity, GE_ALIGNMENT) != 0))
            return ge_fail_(model, "%s is not the weights file that was written with this code",
                            path);
        if (got != bytes) return ge_fail_(model, "%s is truncated", path);
        total += ge_checksum_((const uint64_t *)part, (uint64_t)done / 8, bytes / 8);
    }
    if (total == program->checksum && fgetc(file) == EOF) return 0;
    return ge_fail_(model, "%s is damaged: it does not match its checksum", path);
}

static inline ge_weights_ **ge_find_weights_(ge_weights_ **link, const ge_program *program) {
    while (*link && memcmp((*link)->data, program->identity, GE_ALIGNMENT) != 0)
        link = &(*link)->next;
    return link;
}

/* Faults on small pages take longer than filling them. */
static inline void ge_prefer_large_pages_(char *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (bytes > 1 << 22) madvise(memory + skipped, bytes - skipped, MADV_HUGEPAGE);
#else
    (void)memory, (void)bytes;
#endif
}

static inline int64_t ge_cell_offset_(const ge_layout *own, int64_t matrix, int64_t row,
                                      int64_t column) {
    const int64_t panels = (own->columns + own->width - 1) / own->width;
    const int64_t group = ((matrix * panels + column / own->width) * own->rows + row) / own->terms;
    return ((group * own->width + column % own->width) * own->terms + row % own->terms) *
           own->cell_bytes;
}

/* Copies a weight from one layout to another. It leaves the padding as it is. */
static inline void ge_rearrange_(const char *source, const ge_layout *from, char *place,
                                 const ge_layout *to) {
    const int64_t cell = to->cell_bytes, flip = from->flip ^ to->flip;
    for (int64_t matrix = 0; matrix < to->matrices; matrix++)
        for (int64_t column = 0, run; column < to->columns; column += run) {
            run = to->columns - column; /* so many columns lie in one panel of each */
            if (run > to->width - column % to->width) run = to->width - column % to->width;
            if (run > from->width - column % from->width) run = from->width - column % from->width;
            for (int64_t row = 0; row < to->rows; row++) {
                const char *given = source + ge_cell_offset_(from, matrix, row, column);
                char *made = place + ge_cell_offset_(to, matrix, row, column);
                if (from->terms == 1 && to->terms == 1 && !flip) {
                    memcpy(made, given, (size_t)(run * cell));
                    continue;
                }
                for (int64_t n = 0; n < run; n++)
                    for (int64_t byte = 0; byte < cell; byte++)
                        made[n * to->terms * cell + byte] =
                            (char)(given[n * from->terms * cell + byte] ^ flip);
            }
        }
}

static inline size_t ge_held_bytes_(const ge_program *program) {
    return (size_t)(program->move_count ? program->arranged_bytes : program->weight_bytes);
}

/* Frees the file's bytes, and gives them as the program's target reads them, or null. */
static inline char *ge_arranged_(const ge_program *program, char *file) {
    char *memory = (char *)ge_allocate_(GE_ALIGNMENT, ge_held_bytes_(program) + GE_ALIGNMENT);
    if (memory) {
        ge_prefer_large_pages_(memory, ge_held_bytes_(program));
        memset(memory, 0, ge_held_bytes_(program));
        for (const ge_move *x = program->moves; x < program->moves + program->move_count; x++)
            ge_rearrange_(file + x->source, &x->given, memory + x->place, &x->made);
    }
    ge_free_(file);
    return memory;
}

/* The file is copied, since whoever wrote into a mapped one would change or kill the model. */
static inline int ge_take_weights_(ge_model *model, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return ge_fail_(model, "cannot read %s: %s", path, strerror(errno));
    ge_lock_(&ge_weights_lock_1);
    ge_weights_ **link = ge_find_weights_(&ge_open_weights_1, model->program);
    size_t bytes = *link ? (size_t)GE_STEP_BYTES : (size_t)model->program->weight_bytes;
    char *memory = (char *)ge_allocate_(GE_ALIGNMENT, bytes + GE_ALIGNMENT);
    if (memory) ge_prefer_large_pages_(memory, bytes);
    int failed = memory ? ge_read_weights_(model, path, file, memory, !*link)
                        : ge_fail_(model, "there is not enough memory for %s", path);
    if (!failed && !*link && model->program->move_count) {
        memory = ge_arranged_(model->program, memory);
        if (!memory) failed = ge_fail_(model, "there is not enough memory for %s", path);
    }
    if (!failed && !*link) {
        const ge_weights_ fresh = {NULL, memory, 0, &ge_open_weights_1, &ge_weights_lock_1};
        *link = (ge_weights_ *)(void *)(memory + ge_held_bytes_(model->program));
        **link = fresh;
    } else {
        ge_free_(memory);
    }
    if (!failed) {
        (*link)->users++;
        model->weights = (*link)->data;
    }
    ge_unlock_(&ge_weights_lock_1);
    fclose(file);
    return failed;
}

static inline void ge_release_weights_(ge_model *model) {
    void *end = (char *)model->weights + ge_held_bytes_(model->program);
    ge_weights_ *weights = (ge_weights_ *)end;
    ge_mutex_ *lock = weights->lock;
    ge_lock_(lock);
    if (--weights->users == 0) {
        *ge_find_weights_(weights->list, model->program) = weights->next;
        ge_free_(weights->data);
    }
    ge_unlock_(lock);
}

/* Counting the cores that the process may use, as ge._runtime.cores does. */

static inline FILE *ge_file_in_(const char *folder, const char *name) {
    char path[GE_LINE_BYTES];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "r") : NULL;
}

/* Reads up to two numbers from the start of a file, and gives their count. */
static inline int ge_read_numbers_(const char *folder, const char *name, long long *numbers) {
    FILE *file = ge_file_in_(folder, name);
    int count = file ? fscanf(file, "%lld %lld", numbers, numbers + 1) : 0;
    if (file) fclose(file);
    return count;
}

static inline long long ge_within_quota_(const char *folder, long long cores) {
    long long numbers[3] = {0, 0, 0};
    if (ge_read_numbers_(folder, "cpu.max", numbers) != 2 &&
        ge_read_numbers_(folder, "cpu.cfs_quota_us", numbers) == 1)
        ge_read_numbers_(folder, "cpu.cfs_period_us", numbers + 1);
    if (numbers[0] <= 0 || numbers[1] <= 0) return cores;
    long long quota = (numbers[0] - 1) / numbers[1] + 1;
    return quota < cores ? quota : cores;
}

static inline int ge_lists_cpu_(const char *names) {
    for (const char *name = names; (name = strstr(name, "cpu")) != NULL; name++)
        if ((name == names || name[-1] == ',') && (!name[3] || strchr(",\n", name[3]))) return 1;
    return 0;
}

/* The process's cgroup below `shown`, where a mount of that version starts. It lies in `line`. */
static inline const char *ge_own_group_(const char *root, int is_unified, const char *shown,
                                        char *line) {
    const char *below = NULL;
    size_t length = strcmp(shown, "/") ? strlen(shown) : 0;
    FILE *file = ge_file_in_(root, "proc/self/cgroup");
    while (file && !below && fgets(line, GE_LINE_BYTES, file)) {
        char *names = strchr(line, ':'), *group = names ? strchr(++names, ':') : NULL;
        if (!group) continue;
        *group++ = '\0';
        group[strcspn(group, "\n")] = '\0';
        if ((is_unified ? !*names : ge_lists_cpu_(names)) && !strncmp(group, shown, length) &&
            group[length] == '/')
            below = group + length;
    }
    if (file) fclose(file);
    return below ? below : "";
}

/* By the quota of the process's cgroup and of each one above it. `root` starts every path. */
static inline long long ge_within_quotas_(const char *root, long long cores) {
    char line[GE_LINE_BYTES], own[GE_LINE_BYTES], folder[GE_LINE_BYTES], shown[1024], place[1024];
    FILE *mounts = ge_file_in_(root, "proc/self/mountinfo");
    while (mounts && fgets(line, sizeof line, mounts)) {
        int is_unified = strstr(line, " - cgroup2 ") != NULL;
        if (!is_unified && !(strstr(line, " - cgroup ") && ge_lists_cpu_(strrchr(line, ' ') + 1)))
            continue;
        if (sscanf(line, "%*s %*s %*s %1023s %1023s", shown, place) != 2) continue;
        const char *below = ge_own_group_(root, is_unified, shown, own);
        if (snprintf(folder, sizeof folder, "%s%s%s/", root, place, below) >= (int)sizeof folder)
            continue;
        for (char *end; (end = strrchr(folder + strlen(root) + strlen(place), '/')) != NULL;) {
            *end = '\0';
            cores = ge_within_quota_(folder, cores);
        }
    }
    if (mounts) fclose(mounts);
    return cores;
}

/* The cores in the process's affinity, or 0. `sched_getaffinity` is hidden from strict C. */
static inline long long ge_allowed_cores_(void) {
    static const char key[] = "Cpus_allowed:";
    char line[GE_LINE_BYTES];
    long long cores = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        for (const char *at = line + strlen(key); *at; at++) {
            const char digit[] = {*at, '\0'};
            cores += __builtin_popcountl(strtoul(digit, NULL, 16));
        }
    }
    if (file) fclose(file);
    return cores;
}

static inline int ge_usable_cores_(void) {
    long long cores = ge_online_cores_(), allowed = ge_allowed_cores_();
    cores = ge_within_quotas_("", allowed && allowed < cores ? allowed : cores);
    return cores < 1 ? 1 : cores > GE_MOST_THREADS ? (int)GE_MOST_THREADS : (int)cores;
}

static inline int64_t ge_bytes_(const ge_port *port, const int64_t *shape) {
    uint64_t bytes = (uint64_t)port->element_bytes; /* `measure` has ruled out an overflow */
    for (int axis = 0; axis < port->rank; axis++) bytes *= (uint64_t)shape[axis];
    return (int64_t)bytes;
}

static inline int ge_reserve_(ge_model *model, int position, int64_t bytes) {
    if (bytes < model->capacity[position]) return 0;
    bytes = (bytes / GE_ALIGNMENT + 1) * GE_ALIGNMENT;
    ge_free_(model->memory[position]);
    model->memory[position] = ge_allocate_(GE_ALIGNMENT, (size_t)bytes);
    model->capacity[position] = model->memory[position] ? bytes : 0;
    if (model->memory[position]) return 0;
    return ge_fail_(model, "there is not enough memory for \"%s\"",
                    model->program->ports[position].name);
}

static inline int ge_port_count_(const ge_program *program) {
    return program->input_count + program->variable_count + program->output_count +
           program->assigned_count;
}

/* Frees all that the model holds, its outputs too. It may follow a ge_open that failed. */
static inline void ge_close(ge_model *model) {
    if (!model || !model->program) return;
    for (int n = 0; model->memory && n < ge_port_count_(model->program); n++)
        ge_free_(model->memory[n]);
    for (int slot = 0; model->context && slot < model->program->slot_count; slot++)
        ge_free_((void *)(intptr_t)model->context[GE_WORD_SLOTS + 2 * slot]);
    if (model->weights) ge_release_weights_(model);
    free(model->memory);
    free(model->context);
    free(model->state);
    model->program = NULL;
}

static inline int ge_set_state(ge_model *model, const ge_tensor *values);

/* All that a run needs but the variables' values. `weights` are those that the code reads. */
static inline int ge_prepare_(ge_model *model, const void *weights, int threads) {
    const ge_program *program = model->program;
    size_t ports = (size_t)ge_port_count_(program);
    size_t words = (size_t)(GE_WORD_SLOTS + 2 * program->slot_count);
    size_t sizes = (size_t)program->symbol_count + ports * GE_MOST_AXES + 1;
    model->memory = (void **)calloc(ports + 1, sizeof(void *));
    model->context = (int64_t *)calloc(words + 3 * ports + sizes, sizeof(int64_t));
    model->state = (ge_tensor *)calloc((size_t)program->carried_count + 1, sizeof(ge_tensor));
    if (!model->memory || !model->context || !model->state)
        return ge_fail_(model, "there is not enough memory");
    model->capacity = model->context + words;
    model->tensors = model->capacity + ports;
    model->lengths = model->tensors + ports;
    model->sizes = model->lengths + ports;
    model->context[GE_WORD_THREADS] = threads;
    model->context[GE_WORD_POOL] = ge_word_(ge_pool_1);
    model->context[GE_WORD_DISPATCH] = (int64_t)(intptr_t)program->dispatch;
    model->context[GE_WORD_ALLOCATE] = (int64_t)(intptr_t)&ge_allocate_;
    model->context[GE_WORD_RELEASE] = (int64_t)(intptr_t)&ge_free_;
    model->context[GE_WORD_WEIGHTS] = ge_word_(weights);
    ge_grow_pool_(program, threads);
    return 0;
}

static inline int ge_start_(ge_model *model, const char *weights_path, int threads) {
    const ge_program *program = model->program;
    if (!program->runs_here())
        return ge_fail_(model, "this CPU cannot run code for the %s target", program->target);
    if (ge_take_weights_(model, weights_path) ||
        ge_prepare_(model, (const char *)model->weights + GE_ALIGNMENT, threads))
        return 1;
    for (int n = program->input_count; n < program->input_count + program->variable_count; n++) {
        const ge_port *port = &program->ports[n];
        if (!port->detail) continue; /* it is of the state */
        int64_t bytes = ge_bytes_(port, port->shape);
        if (ge_reserve_(model, n, bytes)) return 1;
        memcpy(model->memory[n], (const char *)model->weights + port->detail, (size_t)bytes);
    }
    return ge_set_state(model, NULL);
}

/* Gives 0, or 1 with the reason in `model->error`. 0 threads is one for each usable core. */
static inline int ge_open(ge_model *model, const ge_program *program, const char *weights_path,
                          int threads) {
    if (!model) return 1;
    memset(model, 0, sizeof *model);
    if (!program || !weights_path) return ge_fail_(model, "the program or the path is null");
    if (threads < 0 || threads > GE_MOST_THREADS)
        return ge_fail_(model, "threads must be from 0 to %d, not %d", GE_MOST_THREADS, threads);
    if (threads == 0) threads = ge_usable_cores_();
    while (program->slower && !program->runs_here()) program = program->slower;
    model->program = program;
    if (ge_start_(model, weights_path, threads) == 0) return 0;
    ge_close(model);
    return 1;
}

/* Checks an input against its port, and gives its symbols their values. */
static inline int ge_bind_(ge_model *model, const ge_port *port, const ge_tensor *input) {
    int is_empty = 0;
    if (input->rank != port->rank)
        return ge_fail_(model, "input \"%s\" has rank %d where %d is expected", port->name,
                        input->rank, port->rank);
    for (int axis = 0; axis < port->rank; axis++) {
        long long size = input->shape[axis], wanted = port->shape[axis];
        const char *symbol = wanted < 0 ? model->program->symbols[-1 - wanted] : NULL;
        if (size < 0 || size > 1LL << 48)
            return ge_fail_(model, "input \"%s\" has size %lld on axis %d", port->name, size, axis);
        if (symbol) {
            int64_t *value = &model->sizes[-1 - wanted];
            wanted = *value = *value < 0 ? size : *value;
        }
        if (size != wanted)
            return ge_fail_(
                model, "input \"%s\" has size %lld on axis %d where %s%s%lld is expected",
                port->name, size, axis, symbol ? symbol : "", symbol ? " = " : "", wanted);
        is_empty |= size == 0;
    }
    if (!is_empty && (!input->data || ge_word_(input->data) % port->element_bytes != 0))
        return ge_fail_(model, "the data of input \"%s\" is null or misaligned", port->name);
    return 0;
}

static inline int ge_has_failed_(ge_model *model) {
    int64_t *record = model->context + GE_WORD_FAILURE;
    if (record[0] == 0) return 0;
    const char *const *texts = model->program->failures[record[0] - 1];
    ge_fail_(model, "%s", texts[0]);
    for (int n = 1; n < 5 && texts[n]; n++)
        ge_fail_(model, "%lld%s", (long long)record[n], texts[n]);
    record[0] = 0;
    return 1;
}

/* The state: the tensors that `ge compile --carry` ties from one run to the next. */

/* Puts `length` positions along the growing axis, or all, of `from` in new memory for `port`. That
 * has `room` positions, and `to` then describes it. Null data stands for zeros. */
static inline int ge_move_(ge_model *model, const ge_carried *carried, int port, ge_tensor from,
                           int64_t length, int64_t room, ge_tensor *to) {
    int64_t rows = 1, step = model->program->ports[port].element_bytes, held = 1, bytes;
    int overflows = 0;
    for (int axis = 0; axis < from.rank; axis++) {
        int64_t *count = axis < carried->axis ? &rows : axis > carried->axis ? &step : &held;
        overflows |= __builtin_mul_overflow(*count, from.shape[axis], count);
    }
    if (carried->axis < 0) length = room = 1;
    else from.shape[carried->axis] = room;
    overflows |= __builtin_mul_overflow(rows, step, &bytes);
    overflows |= __builtin_mul_overflow(bytes, room, &bytes) || bytes > 1LL << 48;
    bytes = overflows ? 0 : (bytes / GE_ALIGNMENT + 1) * GE_ALIGNMENT;
    char *memory = overflows ? NULL : (char *)ge_allocate_(GE_ALIGNMENT, (size_t)bytes);
    if (!memory) return ge_fail_(model, "there is not enough memory for the state");
    for (int64_t row = 0; length * step != 0 && row < rows; row++) {
        char *place = memory + row * room * step;
        if (!from.data) memset(place, 0, (size_t)(length * step));
        else memcpy(place, (const char *)from.data + row * held * step, (size_t)(length * step));
    }
    ge_free_(model->memory[port]);
    from.data = model->memory[port] = memory;
    model->capacity[port] = bytes;
    *to = from;
    return 0;
}

static inline int ge_is_open_(ge_model *model) {
    if (model) model->error[0] = '\0';
    return model && (model->program || !ge_fail_(model, "the model is not open"));
}

static inline void ge_forget_sizes_(ge_model *model) {
    for (int n = 0; n < model->program->symbol_count; n++) model->sizes[n] = -1;
}

/* Copies in a tensor for each entry of `program->carried`. NULL starts afresh, from zeros. */
static inline int ge_set_state(ge_model *model, const ge_tensor *values) {
    if (!ge_is_open_(model)) return 1;
    const ge_program *program = model->program;
    ge_forget_sizes_(model);
    for (int n = 0; values && n < program->carried_count; n++) {
        const ge_carried *carried = &program->carried[n];
        ge_port port = program->ports[carried->port];
        if (carried->axis >= 0) port.shape[carried->axis] = -1 - carried->length;
        if (ge_bind_(model, &port, &values[n])) return 1;
    }
    model->room = 0;
    for (int n = 0; n < program->carried_count; n++) {
        const ge_carried *carried = &program->carried[n];
        ge_tensor value = {NULL, program->ports[carried->port].rank, {0}};
        memcpy(value.shape, carried->first_shape, sizeof value.shape);
        if (values) value = values[n];
        model->state[n].data = NULL;
        if (value.rank && value.shape[0] < 0) continue;
        int64_t length = model->lengths[n] = carried->axis < 0 ? 0 : value.shape[carried->axis];
        if (ge_move_(model, carried, carried->port, value, length, length, &model->state[n]))
            return 1;
        if (length > model->room) model->room = length;
    }
    return 0;
}

static inline int ge_lacks_state_(ge_model *model, int n) {
    const char *name = model->program->ports[model->program->carried[n].port].name;
    return !model->state[n].data &&
           ge_fail_(model, "the state \"%s\" needs a first value, from ge_set_state", name);
}

/* Gives a dense copy of each tensor of the state. They last until the model's next call. */
static inline int ge_get_state(ge_model *model, ge_tensor *values) {
    if (!ge_is_open_(model)) return 1;
    if (!values) return ge_fail_(model, "the values are null");
    for (int n = 0; n < model->program->carried_count; n++) {
        const ge_carried *carried = &model->program->carried[n];
        int64_t length = model->lengths[n];
        if (ge_lacks_state_(model, n) || ge_move_(model, carried, carried->next_port,
                                                  model->state[n], length, length, &values[n]))
            return 1;
    }
    return 0;
}

/* Of the longest axis that runs append to, or 0. */
static inline int64_t ge_state_length(const ge_model *model) {
    int64_t length = 0;
    for (int n = 0; model && model->program && n < model->program->carried_count; n++)
        if (model->lengths[n] > length) length = model->lengths[n];
    return length;
}

/* Forgets all after the first `length` positions. Runs must append to every tensor of the state. */
static inline int ge_truncate(ge_model *model, int64_t length) {
    if (!ge_is_open_(model)) return 1;
    const ge_program *program = model->program;
    for (int n = 0; n < program->carried_count; n++) {
        if (program->carried[n].axis < 0)
            return ge_fail_(model, "\"%s\" is not appended to in place: use ge_set_state",
                            program->ports[program->carried[n].port].name);
        if (length < 0 || length > model->lengths[n])
            return ge_fail_(model, "a state of length %lld cannot be cut to %lld",
                            (long long)model->lengths[n], (long long)length);
    }
    for (int n = 0; n < program->carried_count; n++) model->lengths[n] = length;
    return 0;
}

static inline int ge_bind_state_(ge_model *model) {
    for (int n = 0; n < model->program->carried_count; n++) {
        const ge_carried *carried = &model->program->carried[n];
        ge_tensor *held = &model->state[n];
        if (ge_lacks_state_(model, n)) return 1;
        if (carried->axis >= 0) {
            int64_t *symbol = &model->sizes[carried->length], length = model->lengths[n];
            if (held->shape[carried->axis] != model->room &&
                ge_move_(model, carried, carried->port, *held, length, model->room, held))
                return 1;
            if (*symbol >= 0 && *symbol != length)
                return ge_fail_(model, "%s is %lld, but the state has length %lld",
                                model->program->symbols[carried->length], (long long)*symbol,
                                (long long)length);
            *symbol = length;
        }
        if (ge_bind_(model, &model->program->ports[carried->port], held)) return 1;
    }
    return 0;
}

static inline const int64_t *ge_output_shape_(const ge_model *model, int port) {
    const ge_program *program = model->program;
    const int64_t *shape = model->sizes + program->symbol_count;
    for (int n = program->input_count + program->variable_count; n < port; n++)
        shape += program->ports[n].rank;
    return shape;
}

/* It cannot fail: a next value that is not in place already changes places with the last. */
static inline void ge_advance_state_(ge_model *model) {
    for (int n = 0; n < model->program->carried_count; n++) {
        const ge_carried *carried = &model->program->carried[n];
        const int port = carried->port, next = carried->next_port;
        if (carried->axis >= 0) model->lengths[n] = *ge_output_shape_(model, carried->marker);
        if (model->program->ports[next].detail == GE_MEMORY_OF_VARIABLE) continue;
        void *memory = model->memory[port];
        int64_t capacity = model->capacity[port];
        model->state[n].data = model->memory[port] = model->memory[next];
        model->capacity[port] = model->capacity[next];
        model->memory[next] = memory;
        model->capacity[next] = capacity;
        memcpy(model->state[n].shape, ge_output_shape_(model, next),
               (size_t)model->state[n].rank * sizeof(int64_t));
    }
}

/* Running. */

/* The port of the variable whose next value is that port, or else that port itself. */
static inline int ge_home_(const ge_program *program, int port) {
    int number = port - program->input_count - program->variable_count - program->output_count;
    return number < 0 || program->assigned[number] < 0
               ? port
               : program->input_count + program->assigned[number];
}

/* Leaves a failure of the code's own in the context. */
static inline int ge_attempt_(ge_model *model, const ge_tensor *inputs) {
    const ge_program *program = model->program;
    const int first = program->input_count + program->variable_count, end = ge_port_count_(program);
    ge_forget_sizes_(model);
    for (int n = 0; n < program->input_count; n++) {
        if (ge_bind_(model, &program->ports[n], &inputs[n])) return 1;
        model->tensors[n] = ge_word_(inputs[n].data);
        for (int output = first; output < end; output++) {
            uint64_t offset = (uint64_t)(model->tensors[n] - ge_word_(model->memory[output]));
            if (offset < (uint64_t)model->capacity[output])
                return ge_fail_(model, "input \"%s\" is an earlier output: copy it first",
                                program->ports[n].name);
        }
    }
    if (ge_bind_state_(model)) return 1;
    program->measure(model->context, model->sizes);
    if (model->context[GE_WORD_FAILURE]) return 0;
    for (int n = program->input_count; n < first; n++)
        model->tensors[n] = ge_word_(model->memory[n]);
    const int64_t *shape = model->sizes + program->symbol_count;
    for (int n = first; n < end; shape += program->ports[n++].rank) {
        const ge_port *port = &program->ports[n];
        if (port->detail == GE_MEMORY_OF_MODEL && ge_reserve_(model, n, ge_bytes_(port, shape)))
            return 1;
        int owner = port->detail == GE_MEMORY_OF_VARIABLE ? ge_home_(program, n) : n;
        model->tensors[n] = ge_word_(model->memory[owner]);
    }
    program->run(model->context, model->sizes, model->tensors);
    return 0;
}

/* Gives 0, or 1 with the reason in `model->error`. The outputs' data belongs to the model, lasts
 * until its next run, and cannot be an input of that run. A run that fails changes no variable. */
static inline int ge_run(ge_model *model, const ge_tensor *inputs, ge_tensor *outputs) {
    if (!ge_is_open_(model)) return 1;
    const ge_program *program = model->program;
    if ((program->input_count && !inputs) || (program->output_count && !outputs))
        return ge_fail_(model, "the inputs or the outputs are null");
    const int first = program->input_count + program->variable_count, end = ge_port_count_(program);
    const int64_t room = model->room;
    for (int64_t *failure = model->context + GE_WORD_FAILURE;; *failure = 0) {
        if (ge_attempt_(model, inputs)) {
            model->room = room;
            return 1;
        }
        if (!*failure || !program->carried_count || !program->needs_room[*failure - 1]) break;
        model->room = failure[1] + failure[1] / 2 + 64;
    }
    if (ge_has_failed_(model)) return 1;
    const int64_t *shape = model->sizes + program->symbol_count;
    for (int n = first; n < end; shape += program->ports[n++].rank) {
        const ge_port *port = &program->ports[n];
        int64_t bytes = ge_bytes_(port, shape);
        int home = ge_home_(program, n);
        if (port->detail == GE_MEMORY_OF_VARIABLE) continue;
        if (home != n && !program->ports[home].detail) home = n; /* it is of the state */
        if (ge_reserve_(model, home, bytes)) return 1;
        if (bytes && model->tensors[n] != ge_word_(model->memory[home]))
            memcpy(model->memory[home], (const void *)(intptr_t)model->tensors[n], (size_t)bytes);
        if (n < first + program->output_count) {
            outputs[n - first].data = model->memory[n];
            outputs[n - first].rank = port->rank;
            memcpy(outputs[n - first].shape, shape, (size_t)port->rank * sizeof *shape);
        }
    }
    ge_advance_state_(model);
    return 0;
}

#endif
