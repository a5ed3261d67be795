/* Asking the `ge` command to compile, or to read a file. ge/_tools/cli/requests.py answers. */
#include "internal.h"

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef ES_GE_COMMAND
#define ES_GE_COMMAND "ge"
#endif

#ifndef _GNU_SOURCE
extern char **environ;
#endif

bool es_open_request(es_request *request, const char *action) {
    const char *parent = getenv("TMPDIR");
    memset(request, 0, sizeof *request);
    if (!parent || !*parent) parent = "/tmp";
    snprintf(request->folder, sizeof request->folder, "%s/ge-XXXXXX", parent);
    if (!ES_REQUIRE(mkdtemp(request->folder), "cannot write in %s: %s", parent, strerror(errno)))
        return false;
    es_print(&request->text, "{\"action\":\"%s\"", action);
    return true;
}

/* It lasts until the next call. */
const char *es_request_path(es_request *request, const char *name) {
    snprintf(request->path, sizeof request->path, "%s/%.60s", request->folder, name);
    return request->path;
}

void es_close_request(es_request *request) {
    DIR *folder = opendir(request->folder);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder) closedir(folder);
    rmdir(request->folder);
    free(request->text.data);
}

/* A list of layers, each of which overrides those before it. */
bool es_print_options(es_buffer *buffer, const EsOption *options, int64_t count) {
    if (!es_check_list(options, count, "the list of options")) return false;
    es_print(buffer, "[{");
    for (int64_t n = 0; n < count; n++) {
        if (!options[n].key) {
            es_print(buffer, "},{");
            continue;
        }
        if (!es_check_text(options[n].key, "an option's key") ||
            !es_check_text(options[n].value, options[n].key))
            return false;
        if (n && options[n - 1].key) es_print(buffer, ",");
        es_print_quoted(buffer, options[n].key);
        es_print(buffer, ":");
        es_print_quoted(buffer, options[n].value);
    }
    es_print(buffer, "}]");
    return !buffer->has_failed;
}

/* The answer is a file, since a program that ignores SIGCHLD never sees an exit status. */
bool es_send_request(es_request *request) {
    const char *command = getenv("GE_COMMAND");
    if (!command || !*command) command = ES_GE_COMMAND;
    es_print(&request->text, "}");
    if (request->text.has_failed || EsSaveBytes(request->text.data, request->text.size,
                                                es_request_path(request, "request.json")))
        return false;
    char verb[] = "answer", *words[] = {(char *)(uintptr_t)command, verb, request->folder, NULL};
    pid_t child;
    int problem = posix_spawnp(&child, command, NULL, NULL, words, environ);
    if (!ES_REQUIRE(!problem, "cannot start \"%s\": %s; set GE_COMMAND to the path of anyge's ge",
                    command, strerror(problem)))
        return false;
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    es_buffer error = {NULL, 0, 0, false};
    bool is_done = ES_REQUIRE(!access(es_request_path(request, "error"), F_OK),
                              "\"%s\" ended without an answer", command) &&
                   es_read_file(request->path, &error) &&
                   ES_REQUIRE(!error.size, "%.*s", (int)error.size, (const char *)error.data);
    free(error.data);
    return is_done;
}

static bool add_graphs(es_request *request, const EsGraphWithOptions *graphs, int64_t count) {
    es_print(&request->text, ",\"options\":[");
    for (int64_t n = 0; n < count; n++) {
        char name[32];
        snprintf(name, sizeof name, "%lld.air", (long long)n);
        if (n) es_print(&request->text, ",");
        if (EsSaveGraph(graphs[n].graph, es_request_path(request, name)) ||
            !es_print_options(&request->text, graphs[n].options, graphs[n].option_num))
            return false;
    }
    es_print(&request->text, "]");
    return true;
}

void *EsBuildModel(const EsGraphWithOptions *graphs, int64_t graph_num, size_t *bytes) {
    es_request request;
    es_buffer model = {NULL, 0, 0, false};
    if (!ES_REQUIRE(graphs && graph_num > 0 && bytes,
                    "there is no graph, or no place for the size") ||
        !es_open_request(&request, "build"))
        return NULL;
    bool is_built = add_graphs(&request, graphs, graph_num) && es_send_request(&request) &&
                    es_read_file(es_request_path(&request, "model.om"), &model);
    es_close_request(&request);
    *bytes = is_built ? model.size : 0;
    if (!is_built) free(model.data);
    return is_built ? model.data : NULL;
}

uint32_t EsDumpGraph(const EsCGraph *graph, uint32_t format, const char *suffix) {
    static unsigned counter;
    es_request request;
    if (!es_check_text(suffix, "the suffix") ||
        !ES_REQUIRE(format < 3, "there is no such format") || !es_open_request(&request, "dump"))
        return ES_FAILED;
    es_print(&request.text, ",\"format\":%u,\"count\":%u,\"suffix\":", format,
             __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED));
    es_print_quoted(&request.text, suffix);
    bool is_done =
        !EsSaveGraph(graph, es_request_path(&request, "0.air")) && es_send_request(&request);
    es_close_request(&request);
    return is_done ? 0 : ES_FAILED;
}

uint32_t EsReadGraph(EsCGraph *graph, int framework, const char *path, const EsOption *options,
                     int64_t option_num) {
    es_request request;
    es_buffer model = {NULL, 0, 0, false};
    if (!ES_REQUIRE(graph && path, "the graph or the path is null") ||
        !es_open_request(&request, "read"))
        return ES_FAILED;
    es_print(&request.text, ",\"framework\":%d,\"options\":", framework);
    /* A path need not be UTF-8, so it cannot be in the JSON. */
    bool is_read = es_print_options(&request.text, options, option_num) &&
                   !EsSaveBytes(path, strlen(path), es_request_path(&request, "path")) &&
                   es_send_request(&request) &&
                   es_read_file(es_request_path(&request, "0.air"), &model);
    es_close_request(&request);
    const es_span bytes = {model.data, model.size};
    is_read = is_read && es_read_model(graph, bytes);
    free(model.data);
    return is_read ? 0 : ES_FAILED;
}
