/* Loads and runs images for a test, which sends requests of five words on standard input.
 * Every block of memory ends, or starts, at a page that cannot be touched. */
#include "ge_runtime.h"
#include <sched.h>
#include <time.h>

enum { RESUME, START, LOAD, PUT, WRITE, READ, CALL, FORGET };
enum { MOST_BLOCKS = 60000, THREADS = 4 };

struct header { char magic[8]; uint32_t machine, bytes, exports, imports, zero[2]; };
struct entry { char name[24]; void *value; };

#define IMPORT(name) {#name, (void *)name}
static const struct entry library[] = {
    IMPORT(clock_gettime), IMPORT(memcpy), IMPORT(memmove), IMPORT(memset),
    IMPORT(pthread_cond_signal), IMPORT(pthread_cond_wait), IMPORT(pthread_mutex_lock),
    IMPORT(pthread_mutex_unlock), IMPORT(pthread_self), IMPORT(sched_yield),
};

static struct { char *start, *data; size_t bytes; } blocks[MOST_BLOCKS];
static int block_count;

static void receive(void *data, size_t bytes) {
    if (fread(data, 1, bytes, stdin) != bytes) exit(0);
}

static void answer(const void *word) { fwrite(&word, sizeof word, 1, stdout); }

static void *fenced(size_t at_end, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    if (block_count == MOST_BLOCKS || (room && mprotect(start + page, room, PROT_READ | PROT_WRITE)))
        abort();
    memset(start + page, 0xFF, room);
    blocks[block_count].start = start;
    blocks[block_count].bytes = room + 2 * page;
    return blocks[block_count++].data = start + page + (at_end ? room - bytes : 0);
}

static void release(void *data) {
    for (int n = block_count - 1; n >= 0; n--) {
        if (blocks[n].data != data) continue;
        munmap(blocks[n].start, blocks[n].bytes);
        blocks[n] = blocks[--block_count];
        return;
    }
}

/* The four steps of docs/reference/files.md. */
static char *load(size_t bytes) {
    char *image = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    receive(image, bytes);
    const struct header *header = (struct header *)image;
    struct entry *imports = (struct entry *)(header + 1) + header->exports;
    for (uint32_t n = 0; n < header->imports; n++)
        for (size_t known = 0; known < sizeof library / sizeof *library; known++)
            if (!strcmp(imports[n].name, library[known].name)) imports[n] = library[known];
    if (mprotect(image, bytes, PROT_READ | PROT_EXEC)) abort();
    __builtin___clear_cache(image, image + bytes);
    return image;
}

/* It is also the function through which a model calls Python. */
static void serve(int64_t *words) {
    if (words) answer(words);
    for (;;) {
        union { size_t number; void *address; } request[5], *x = request + 1;
        fflush(stdout);
        receive(request, sizeof request);
        switch (request->number) {
        case RESUME: return;
        case START:
            ge_grow_pool_(&(ge_program){.work = (void *(*)(void *))x[0].address}, THREADS);
            answer(ge_pool_1), answer(fenced), answer(release), answer(serve);
            break;
        case LOAD: answer(load(x[0].number)); break;
        case PUT: answer(x[0].address = fenced(x[0].number, x[1].number)); /* and then */
        case WRITE: receive(x[0].address, x[1].number); break;
        case READ: fwrite(x[0].address, 1, x[1].number, stdout); break;
        case CALL:
            ((void (*)(void *, void *, void *))x[0].address)(x[1].address, x[2].address, x[3].address);
            answer(NULL);
            break;
        case FORGET:
            while (block_count) release(blocks[block_count - 1].data);
        }
    }
}

int main(void) { serve(NULL); }
