/* Putting an image of linked code in executable memory. docs/reference/files.md has its form. */
#include "private.h"

#include <sched.h>
#include <time.h>

typedef struct image_entry {
    char name[24];
    uint64_t value;
} image_entry;

typedef struct image_header {
    char magic[8];
    uint32_t machine, bytes, exports, imports, zero[2];
    image_entry entries[];
} image_header;

static uintptr_t library_function(const image_entry *import) {
#define OFFER(function) \
    if (!strncmp(import->name, #function, sizeof import->name)) return (uintptr_t)function
    OFFER(clock_gettime);
    OFFER(memcpy);
    OFFER(memmove);
    OFFER(memset);
    OFFER(pthread_cond_signal);
    OFFER(pthread_cond_wait);
    OFFER(pthread_mutex_lock);
    OFFER(pthread_mutex_unlock);
    OFFER(pthread_self);
    OFFER(sched_yield);
    return 0;
}

aclError acl_map_image(acl_image *image, es_span code) {
    static const char malformed[] = "its code is damaged: its tables are malformed";
    ACL_EXPECT_AS(ACL_ERROR_INVALID_FILE, code.size >= sizeof(image_header), malformed);
    void *pages = mmap(NULL, code.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ACL_EXPECT_AS(ACL_ERROR_BAD_ALLOC, pages != MAP_FAILED,
                  "there is not enough memory for its code");
    *image = (acl_image){pages, code.size};
    image_header *header = memcpy(pages, code.data, code.size);
    const uint64_t count = (uint64_t)header->exports + header->imports;
    ACL_EXPECT_AS(ACL_ERROR_INVALID_FILE,
                  !memcmp(header->magic, "anygeimg", 8) && header->bytes == code.size &&
                      sizeof *header + count * sizeof(image_entry) <= code.size,
                  malformed);
    for (image_entry *each = header->entries + header->exports; each < header->entries + count;
         each++)
        ACL_EXPECT_AS(ACL_ERROR_API_NOT_SUPPORT, (each->value = library_function(each)),
                      "its code calls %.24s, which this library does not offer", each->name);
    __builtin___clear_cache((char *)pages, (char *)pages + code.size);
    ACL_EXPECT_AS(ACL_ERROR_FAILURE, !mprotect(pages, code.size, PROT_READ | PROT_EXEC),
                  "cannot get memory to run code in: %s", strerror(errno));
    return ACL_SUCCESS;
}

void acl_unmap_image(acl_image *image) {
    if (image->start) munmap(image->start, image->size);
    image->start = NULL;
}

uintptr_t acl_export(const acl_image *image, const char *name) {
    const image_header *header = (const void *)image->start;
    for (const image_entry *each = header->entries; each < header->entries + header->exports;
         each++)
        if (!strncmp(each->name, name, sizeof each->name) && each->value < image->size)
            return (uintptr_t)image->start + each->value;
    es_fail("its code is damaged: it has no function \"%s\"", name);
    return 0;
}
