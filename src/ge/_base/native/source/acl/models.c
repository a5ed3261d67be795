/* Loading models and bundles, and the table of their ids. */
#include "private.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static acl_model *models; /* those of a bundle are in a row */
static uint32_t latest_id;

acl_model *acl_find_model(uint32_t id) {
    pthread_mutex_lock(&lock);
    acl_model *model = models;
    while (model && model->id != id) model = model->next;
    if (model) __atomic_add_fetch(&model->references, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);
    return ES_REQUIRE(model, "no model has id %u", id) ? model : NULL;
}

void acl_release_model(acl_model *model) {
    if (!model || __atomic_sub_fetch(&model->references, 1, __ATOMIC_ACQ_REL)) return;
    acl_close_model(model);
    acl_release_variables(model->variables);
    pthread_mutex_destroy(&model->lock);
    pthread_mutex_destroy(&model->current_lock);
    free(model);
}

static void release_all(acl_model *list) {
    for (acl_model *next; list; list = next) {
        next = list->next;
        acl_release_model(list);
    }
}

/* It takes over the file's memory. Even if it fails, the model is in `place`. */
static aclError open_model(acl_file *file, acl_variables *variables, acl_model **place) {
    acl_model *model = *place = es_zeros(0, sizeof *model);
    if (!model) return ACL_ERROR_BAD_ALLOC;
    model->references = 1;
    model->file = *file;
    file->data = NULL;
    model->variables = variables;
    variables->references++;
    pthread_mutex_init(&model->lock, NULL);
    pthread_mutex_init(&model->current_lock, NULL);
    return acl_open_model(model);
}

static aclError open_members(const acl_file *bundle, acl_variables *variables, acl_model **place) {
    es_json *spans = es_parse_json(bundle->parts[PART_BUNDLE]);
    aclError code =
        spans && ES_REQUIRE(spans->count, "it holds no model") ? 0 : ACL_ERROR_INVALID_FILE;
    for (int64_t n = 0; !code && n < spans->count; n++) {
        acl_file member = {0};
        es_span bytes;
        code = acl_slice(bundle->parts[PART_MEMBERS], &spans->items[n], &bytes)
                   ? acl_read_container(&member, NULL, bytes)
                   : ACL_ERROR_INVALID_FILE;
        member.path = bundle->path;
        if (!code && !(code = open_model(&member, variables, place))) place = &(*place)->next;
        free(member.data);
    }
    es_free_json(spans);
    return code;
}

static aclError open_file(acl_file *file, bool is_bundle, acl_model **list) {
    const char *label = file->path ? file->path : "the model in memory";
    ACL_EXPECT(
        file->is_bundle == is_bundle, "%s is %s", label,
        is_bundle ? "no bundle: use aclmdlLoadFromFile" : "a bundle: use aclmdlBundleLoadFromFile");
    acl_variables *variables = es_zeros(0, sizeof *variables);
    if (!variables) return ACL_ERROR_BAD_ALLOC;
    variables->references = 1;
    pthread_mutex_init(&variables->lock, NULL);
    es_mute(1);
    const aclError code =
        is_bundle ? open_members(file, variables, list) : open_model(file, variables, list);
    es_mute(-1);
    acl_release_variables(variables);
    if (code) es_fail("cannot load %s: %s", label, EsGetLastError());
    return code;
}

static aclError load(const char *path, const void *data, size_t size, bool is_bundle,
                     uint32_t *id) {
    acl_file file = {0};
    acl_model *list = NULL;
    ACL_EXPECT((path || data) && id, "the model, or the place for its id, is null");
    aclError code = acl_read_container(&file, path, (es_span){data, size});
    if (!code) code = open_file(&file, is_bundle, &list);
    free(file.data);
    if (code) return release_all(list), code;
    pthread_mutex_lock(&lock);
    *id = ++latest_id;
    acl_model **end = &list;
    for (; *end; end = &(*end)->next) {
        (*end)->bundle = is_bundle ? *id : 0;
        (*end)->id = is_bundle ? ++latest_id : *id;
    }
    *end = models;
    models = list;
    pthread_mutex_unlock(&lock);
    return ACL_SUCCESS;
}

/* A run that is on a stream, or a description, keeps its model until it ends. */
static aclError unload(uint32_t id, bool is_bundle) {
    acl_model *gone = NULL;
    pthread_mutex_lock(&lock);
    for (acl_model **place = &models, *each; id && (each = *place);) {
        if (is_bundle ? each->bundle != id : each->id != id || each->bundle) {
            place = &each->next;
            continue;
        }
        *place = each->next;
        each->next = gone;
        gone = each;
    }
    pthread_mutex_unlock(&lock);
    ACL_EXPECT_AS(ACL_ERROR_INVALID_MODEL_ID, gone, "no %s has id %u",
                  is_bundle ? "bundle" : "model outside a bundle", id);
    return release_all(gone), ACL_SUCCESS;
}

aclError aclmdlLoadFromFile(const char *path, uint32_t *id) {
    return load(path, NULL, 0, false, id);
}

aclError aclmdlLoadFromMem(const void *model, size_t size, uint32_t *id) {
    return load(NULL, model, size, false, id);
}

aclError aclmdlLoadFromFileWithMem(const char *path, uint32_t *id, void *work, size_t work_size,
                                   void *weights, size_t weights_size) {
    (void)work, (void)work_size, (void)weights, (void)weights_size;
    return aclmdlLoadFromFile(path, id);
}

aclError aclmdlLoadFromMemWithMem(const void *model, size_t size, uint32_t *id, void *work,
                                  size_t work_size, void *weights, size_t weights_size) {
    (void)work, (void)work_size, (void)weights, (void)weights_size;
    return aclmdlLoadFromMem(model, size, id);
}

/* Programs allocate what this gives, and no block has size 0. */
static aclError query_size(const char *path, const void *data, size_t size, size_t *work,
                           size_t *weights) {
    acl_file file = {0};
    ACL_EXPECT((path || data) && work && weights, "the model, or a place for a size, is null");
    const aclError code = acl_read_container(&file, path, (es_span){data, size});
    free(file.data);
    *work = *weights = GE_ALIGNMENT;
    return code;
}

aclError aclmdlQuerySize(const char *path, size_t *work_size, size_t *weights_size) {
    return query_size(path, NULL, 0, work_size, weights_size);
}

aclError aclmdlQuerySizeFromMem(const void *model, size_t size, size_t *work_size,
                                size_t *weights_size) {
    return query_size(NULL, model, size, work_size, weights_size);
}

aclError aclmdlUnload(uint32_t id) { return unload(id, false); }

aclError aclmdlBundleLoadFromFile(const char *path, uint32_t *bundle) {
    return load(path, NULL, 0, true, bundle);
}

aclError aclmdlBundleLoadFromMem(const void *model, size_t size, uint32_t *bundle) {
    return load(NULL, model, size, true, bundle);
}

aclError aclmdlBundleUnload(uint32_t bundle) { return unload(bundle, true); }

aclError aclmdlBundleGetModelNum(uint32_t bundle, size_t *count) {
    ACL_GIVEN(count);
    *count = 0;
    pthread_mutex_lock(&lock);
    for (const acl_model *each = models; bundle && each; each = each->next)
        *count += each->bundle == bundle;
    pthread_mutex_unlock(&lock);
    ACL_EXPECT_AS(ACL_ERROR_INVALID_MODEL_ID, *count, "no bundle has id %u", bundle);
    return ACL_SUCCESS;
}

/* A bundle's models have the ids that follow its own. */
aclError aclmdlBundleGetModelId(uint32_t bundle, size_t index, uint32_t *id) {
    size_t count;
    ACL_GIVEN(id);
    ACL_TRY(aclmdlBundleGetModelNum(bundle, &count));
    ACL_EXPECT(index < count, "a bundle of %zu models has none at index %zu", count, index);
    return *id = bundle + 1 + (uint32_t)index, ACL_SUCCESS;
}
