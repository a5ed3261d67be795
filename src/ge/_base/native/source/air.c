/* A graph as GE's ModelDef. ge/graph/files/schema.py names the fields, and conventions.py beside
 * it the attributes of ours. */
#include "internal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MODEL_NAME = 1, MODEL_GRAPH = 7 };
enum { GRAPH_NAME = 1, GRAPH_NODE = 6, GRAPH_ATTRIBUTE = 11 };
enum { NODE_NAME = 1, NODE_TYPE = 2, NODE_EDGE = 5, NODE_ATTRIBUTE = 10 };
enum { NODE_INPUT = 33, NODE_OUTPUT = 34, NODE_SUBGRAPH = 35 };
enum { PORT_TYPE = 2, PORT_SHAPE = 3, PORT_LAYOUT = 4, PORT_ATTRIBUTE = 5 };
enum { TENSOR_PORT = 1, TENSOR_DATA = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, VALUE_STRING = 2, VALUE_INT = 3 };

typedef struct open_entry {
    size_t entry, value;
} open_entry;

static open_entry begin_attribute(es_buffer *buffer, int field, const char *name) {
    open_entry starts;
    starts.entry = es_begin(buffer, field);
    es_put_text(buffer, ENTRY_KEY, name);
    starts.value = es_begin(buffer, ENTRY_VALUE);
    return starts;
}

static void end_attribute(es_buffer *buffer, open_entry starts) {
    es_end(buffer, starts.value);
    es_end(buffer, starts.entry);
}

static void put_attributes(es_buffer *buffer, int field, const es_attribute *list) {
    for (; list; list = list->next) {
        open_entry starts = begin_attribute(buffer, field, list->name);
        es_put(buffer, list->value.data, list->value.size);
        end_attribute(buffer, starts);
    }
}

static void put_parent_index(es_buffer *buffer, int field, int64_t index) {
    open_entry starts = begin_attribute(buffer, field, "_parent_node_index");
    es_put_number(buffer, VALUE_INT, index);
    end_attribute(buffer, starts);
}

static void put_port(es_buffer *buffer, const EsCTensorHolder *port) {
    const es_type *type = es_type_of(port->type);
    es_put_number(buffer, PORT_TYPE, type->wire_number < 0 ? 0 : type->wire_number);
    es_put_text(buffer, PORT_LAYOUT, es_format_name(port->format));
    if (port->has_shape) {
        size_t shape = es_begin(buffer, PORT_SHAPE);
        for (int axis = 0; axis < port->rank; axis++) es_put_number(buffer, 1, port->dims[axis]);
        es_end(buffer, shape);
    }
    put_attributes(buffer, PORT_ATTRIBUTE, port->attributes);
    open_entry starts = begin_attribute(buffer, PORT_ATTRIBUTE, "_anyge");
    size_t json = es_begin(buffer, VALUE_STRING);
    es_print(buffer, "{\"declared\":%s", port->has_type ? "true" : "false");
    if (type->wire_number < 0) es_print(buffer, ",\"type\":\"%s\"", type->name);
    for (int axis = 0; port->symbols && axis < port->rank; axis++) {
        es_print(buffer, "%s", axis ? "," : ",\"shape\":[");
        if (port->symbols[axis]) es_print_quoted(buffer, port->symbols[axis]);
        if (!port->symbols[axis]) es_print(buffer, "%lld", (long long)port->dims[axis]);
        if (axis == port->rank - 1) es_print(buffer, "]");
    }
    es_print(buffer, "}");
    es_end(buffer, json);
    end_attribute(buffer, starts);
}

void es_put_tensor(es_buffer *buffer, const EsTensorView *tensor) {
    EsTensorDesc desc = tensor->desc;
    const EsCTensorHolder port = {NULL,         0,         true, true, desc.data_type, desc.format,
                                  desc.dim_num, desc.dims, NULL, NULL};
    size_t start = es_begin(buffer, TENSOR_PORT);
    put_port(buffer, &port);
    es_end(buffer, start);
    es_put_bytes(buffer, TENSOR_DATA, tensor->data, tensor->bytes);
}

static void put_edge(es_buffer *buffer, const EsCTensorHolder *source, int64_t index) {
    size_t start = es_begin(buffer, NODE_EDGE);
    if (source) {
        es_put(buffer, source->node->name, strlen(source->node->name));
        es_print(buffer, ":%lld", (long long)index);
    }
    es_end(buffer, start);
}

static void put_node(es_buffer *buffer, const es_node *node, bool is_root) {
    const EsCGraphBuilder *graph = node->builder;
    es_put_text(buffer, NODE_NAME, node->name);
    es_put_text(buffer, NODE_TYPE, node->type);
    put_attributes(buffer, NODE_ATTRIBUTE, node->attributes);
    if (!is_root && node->graph_input >= 0)
        put_parent_index(buffer, NODE_ATTRIBUTE, graph->parent_offset + node->graph_input);
    for (int64_t n = 0; n < node->input_count; n++) {
        const EsCTensorHolder *source = node->inputs[n];
        put_edge(buffer, source, source ? source->index : 0);
        size_t start = es_begin(buffer, NODE_INPUT);
        if (node->graph_input >= 0 || !strcmp(node->type, "Variable")) {
            put_port(buffer, node->outputs[0]);
        } else {
            if (source) es_put_number(buffer, PORT_TYPE, es_type_of(C_DT_FLOAT)->wire_number);
            es_put_text(buffer, PORT_LAYOUT,
                        es_format_name(source ? C_FORMAT_ND : C_FORMAT_RESERVED));
        }
        if (!is_root && node == graph->last && !graph->is_condition)
            put_parent_index(buffer, PORT_ATTRIBUTE, n);
        es_end(buffer, start);
    }
    for (const es_link *link = node->runs_after; link; link = link->next)
        put_edge(buffer, link->holder, -1);
    for (int64_t n = 0; n < node->output_count; n++) {
        size_t start = es_begin(buffer, NODE_OUTPUT);
        put_port(buffer, node->outputs[n]);
        es_end(buffer, start);
    }
    for (int64_t n = 0; n < node->subgraph_count; n++)
        es_put_text(buffer, NODE_SUBGRAPH, node->subgraphs[n]->name);
}

static void put_graph(es_buffer *buffer, const EsCGraphBuilder *graph, bool is_root) {
    size_t whole = es_begin(buffer, MODEL_GRAPH);
    es_put_text(buffer, GRAPH_NAME, graph->name);
    put_attributes(buffer, GRAPH_ATTRIBUTE, graph->attributes);
    open_entry starts = begin_attribute(buffer, GRAPH_ATTRIBUTE, "_anyge");
    es_put_text(buffer, VALUE_STRING, "{}");
    end_attribute(buffer, starts);
    for (const es_node *node = graph->first; node; node = node->next) {
        size_t start = es_begin(buffer, GRAPH_NODE);
        put_node(buffer, node, is_root);
        es_end(buffer, start);
    }
    es_end(buffer, whole);
}

uint32_t EsSaveGraph(const EsCGraph *graph, const char *path) {
    es_buffer buffer = {NULL, 0, 0, false};
    if (!es_check_built(graph)) return ES_FAILED;
    es_put_text(&buffer, MODEL_NAME, graph->body->name);
    put_graph(&buffer, graph->body, true);
    for (int64_t n = 0; n < graph->body->nested_count; n++)
        put_graph(&buffer, graph->body->nested[n], false);
    uint32_t status = buffer.has_failed ? ES_FAILED : EsSaveBytes(buffer.data, buffer.size, path);
    free(buffer.data);
    return status;
}

enum { PATH_BYTES = 4096, MOST_LINKS = 40 };

/* Makes `path` that of the file which it links to. That need not exist. */
static bool follow_links(char *path) {
    char target[PATH_BYTES];
    for (int count = 0; count <= MOST_LINKS; count++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length < 0) return true;
        const char *slash = strrchr(path, '/');
        size_t kept = target[0] == '/' || !slash ? 0 : (size_t)(slash + 1 - path);
        if (kept + (size_t)length >= PATH_BYTES) break;
        memcpy(path + kept, target, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    errno = ENAMETOOLONG;
    return false;
}

/* A new file that allows no more than the `old` one, if there is one. */
static FILE *create(const char *path, const struct stat *old) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, old ? 0600 : 0666);
    if (descriptor < 0) return NULL;
    if (old) {
        mode_t mode = old->st_mode & 0777;
        /* Only root may give a file away. To the old file, another group's members were others. */
        if (fchown(descriptor, old->st_uid, old->st_gid) &&
            fchown(descriptor, (uid_t)-1, old->st_gid))
            mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
        fchmod(descriptor, mode); /* a file system such as FAT keeps no permissions */
    }
    FILE *file = fdopen(descriptor, "wb");
    if (!file) close(descriptor);
    return file;
}

/* As ge._base.files does: a file takes the place of the old one once it is whole. */
uint32_t EsSaveBytes(const void *data, size_t bytes, const char *path) {
    static unsigned counter;
    char place[PATH_BYTES], unfinished[PATH_BYTES + 64];
    struct stat old;
    if (!data || !path) return es_fail("the data or the path is null");
    if (strlen(path) >= sizeof place) return es_fail("the path is too long");
    bool exists = stat(path, &old) == 0;
    if ((!exists && errno != ENOENT) || !follow_links(strcpy(place, path)))
        return es_fail("cannot write %s: %s", path, strerror(errno));
    /* One such as /dev/null must stay what it is. */
    bool is_stream = exists && (S_ISCHR(old.st_mode) || S_ISFIFO(old.st_mode));
    snprintf(unfinished, sizeof unfinished, "%s.%ld.%u.partial", place, (long)getpid(),
             __atomic_add_fetch(&counter, 1, __ATOMIC_RELAXED));
    FILE *file = is_stream ? fopen(path, "wb") : create(unfinished, exists ? &old : NULL);
    if (!file) return es_fail("cannot write %s: %s", path, strerror(errno));
    bool is_whole = fwrite(data, 1, bytes, file) == bytes && !fflush(file) &&
                    (is_stream || !fsync(fileno(file)));
    if (!fclose(file) && is_whole && (is_stream || !rename(unfinished, place))) return 0;
    es_fail("cannot write %s: %s", path, strerror(errno));
    unlink(unfinished);
    return ES_FAILED;
}
