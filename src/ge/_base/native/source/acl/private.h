/* What the files of the ACL library share. Only `ge toolkit` builds them, as C11. */
#ifndef ACL_PRIVATE_H
#define ACL_PRIVATE_H

#include "../internal.h"

#include "../../include/acl/acl.h"
#include "../../include/ge_runtime.h"

/* Each of these returns from the function if its check fails. */
#define ACL_EXPECT_AS(code, condition, ...)                   \
    do {                                                      \
        if (!ES_REQUIRE(condition, __VA_ARGS__)) return code; \
    } while (0)
#define ACL_EXPECT(...) ACL_EXPECT_AS(ACL_ERROR_INVALID_PARAM, __VA_ARGS__)
#define ACL_GIVEN(pointer) ACL_EXPECT(pointer, "%s: %s is null", __func__, #pointer)
#define ACL_LIVE(handle, kind)                                          \
    do {                                                                \
        if (!acl_is_live(handle, kind)) return ACL_ERROR_INVALID_PARAM; \
    } while (0)
#define ACL_TRY(call)                  \
    do {                               \
        const aclError code_ = (call); \
        if (code_) return code_;       \
    } while (0)

/* handles.c. Every handle is recorded, so that a stale or a wrong one is an error and no crash. */

typedef enum {
    ACL_MEMORY,
    ACL_CONTEXT,
    ACL_STREAM,
    ACL_EVENT,
    ACL_BUFFER,
    ACL_TENSOR,
    ACL_DATASET,
    ACL_DESCRIPTION,
    ACL_SETTINGS
} acl_kind;

/* Gives the handle, or null if it is null or cannot be recorded. */
ES_HIDDEN void *acl_record(void *handle, acl_kind kind);
/* Zeros, which are recorded. */
ES_HIDDEN void *acl_new(acl_kind kind, size_t size);
ES_HIDDEN bool acl_is_live(const void *handle, acl_kind kind);
ES_HIDDEN bool acl_forget(const void *handle, acl_kind kind);
ES_HIDDEN aclError acl_destroy(const void *handle, acl_kind kind);

/* memory.c */

ES_HIDDEN void *acl_aligned(size_t size);

/* streams.c. The work frees its context, unless it cannot be submitted. */

ES_HIDDEN aclError acl_submit(aclrtStream stream, uint32_t (*work)(void *), void *context);

/* datasets.c */

struct aclDataBuffer {
    void *data;
    size_t size;
};

struct aclTensorDesc {
    aclDataType type;
    aclFormat format;
    int rank;
    int64_t dims[GE_MOST_AXES];
    bool is_owned; /* by a dataset */
};

typedef struct acl_entry {
    aclDataBuffer *buffer;
    aclTensorDesc *desc;
    bool is_described;
} acl_entry;

/* The numbers that choose a gear. */
typedef struct acl_gear {
    int64_t count;
    int32_t sizes[ACL_MAX_DIM_CNT];
} acl_gear;

struct aclmdlDataset {
    long references; /* a run on a stream holds one */
    size_t count;
    acl_entry *entries;
    acl_gear gear; /* that which a setter last chose */
};

ES_HIDDEN aclError acl_describe_entry(aclmdlDataset *dataset, size_t index,
                                      const aclTensorDesc *desc);
ES_HIDDEN aclError acl_write_entry(aclmdlDataset *dataset, size_t index, const void *data,
                                   size_t size);
ES_HIDDEN void acl_release_dataset(aclmdlDataset *dataset);

/* container.c: an .om file in memory, whose checksums hold. */

enum { PART_GRAPH, PART_WEIGHTS, PART_MANIFEST, PART_CODE, PART_POOL_CODE, PART_MEMBERS = 7 };
enum { PART_BUNDLE = 24, PART_TYPES };

typedef struct acl_file {
    unsigned char *data; /* aligned */
    size_t size;
    const char *path; /* null if it came from memory. It lasts only while loading. */
    bool is_bundle;
    es_span parts[PART_TYPES];
} acl_file;

/* Copies the file at `path`, or if that is null, the bytes. The caller frees `file->data`. */
ES_HIDDEN aclError acl_read_container(acl_file *file, const char *path, es_span bytes);
/* The weight block, from the files that the manifest lists. The caller frees its data. */
ES_HIDDEN aclError acl_read_weight_files(const char *path, const es_json *listed, es_span *block);
/* The part of `whole` that a start and a length give. */
ES_HIDDEN bool acl_slice(es_span whole, const es_json *place, es_span *part);

/* images.c */

typedef struct acl_image {
    unsigned char *start;
    size_t size;
} acl_image;

ES_HIDDEN aclError acl_map_image(acl_image *image, es_span code);
ES_HIDDEN void acl_unmap_image(acl_image *image);
ES_HIDDEN uintptr_t acl_export(const acl_image *image, const char *name); /* or 0 */

/* Models. Those of a bundle share their variables. */

typedef struct acl_variable {
    struct acl_variable *next;
    void *memory;
    int64_t bytes;
    char name[];
} acl_variable;

typedef struct acl_variables {
    long references;
    pthread_mutex_t lock;
    acl_variable *first;
} acl_variables;

typedef struct acl_model {
    struct acl_model *next;
    long references;
    uint32_t id, bundle;
    acl_file file;
    es_json *manifest;
    const es_json *inputs, *outputs, *gears; /* of its `buffers` */
    const char *gear_kind;
    int fed_count;        /* the inputs that have a buffer, but for the gear input */
    es_span block;        /* the file's weights, and the graph's other large tensors */
    es_buffer own_memory; /* a list of what to free with it */
    acl_image image;
    ge_program program;
    ge_model runner;
    acl_variables *variables;
    pthread_mutex_t lock, current_lock; /* of the runner, and of `current` */
    aclTensorDesc *current;             /* each output's */
} acl_model;

/* programs.c: from the manifest to what ge_runtime.h runs. */

ES_HIDDEN void *acl_own(acl_model *model, void *memory);
ES_HIDDEN aclError acl_open_model(acl_model *model);
ES_HIDDEN void acl_close_model(acl_model *model);
ES_HIDDEN void acl_read_dims(const es_json *sizes, aclTensorDesc *desc);

/* targets.c */

/* Of the targets that this CPU runs the fastest has the least rank, and any other has -1. */
ES_HIDDEN int acl_rank_of_target(const char *name);
ES_HIDDEN aclError acl_arrange_weights(acl_model *model, const es_json *code, const void **weights);

/* running.c. The name of the RefData input that a variable stands for, or null. */

ES_HIDDEN const char *acl_reference_in(const char *name);

/* variables.c */

ES_HIDDEN aclError acl_share_variables(acl_model *model);
ES_HIDDEN void acl_release_variables(acl_variables *variables);

/* models.c. The caller releases what it finds. */

ES_HIDDEN acl_model *acl_find_model(uint32_t id);
ES_HIDDEN void acl_release_model(acl_model *model);

/* descriptions.c and gears.c. These give null after recording an error. */

ES_HIDDEN acl_model *acl_described(const aclmdlDesc *desc);
ES_HIDDEN const es_json *acl_port(const es_json *side, size_t index);
ES_HIDDEN const es_json *acl_find_gear(const acl_model *model, const acl_gear *chosen);

#endif
