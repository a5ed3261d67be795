/* The .om container, and weights in files beside it. docs/reference/files.md has the format. */
#include "private.h"

#include <limits.h>

enum { HEADER_BYTES = 256, CHECKSUMS = 12, CHECKSUM_BYTES = 64, MODEL_TYPE = 82, MARK = 120 };
enum { FORMAT = MARK + 8, LENGTH = 184, ENTRY_BYTES = 24, FORMAT_VERSION = 2, BUNDLE_TYPE = 5 };

#define EXPECT_SOUND(...) ACL_EXPECT_AS(ACL_ERROR_INVALID_FILE, __VA_ARGS__)

static uint64_t number_at(const unsigned char *place, size_t bytes) {
    uint64_t number = 0;
    memcpy(&number, place, bytes); /* every target is little-endian */
    return number;
}

/* Row n has the remainder of each byte that n zero bytes follow. */
static uint32_t remainders[16][256];

static void fill_remainders(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t rest = byte;
        for (int row = 0; row < 16; remainders[row++][byte] = rest)
            for (int bit = 0; bit < 8; bit++) rest = rest >> 1 ^ (rest & 1 ? 0xEDB88320 : 0);
    }
}

/* zlib's CRC32. */
static uint32_t checksum(uint32_t earlier, const unsigned char *data, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_remainders);
    uint32_t rest = ~earlier;
    for (; size >= 16; size -= 16, data += 16) {
#define AT(n) remainders[15 - (n)][data[n]]
#define FIRST(n) remainders[15 - (n)][(data[n] ^ rest >> 8 * (n)) & 0xFF]
        rest = (AT(4) ^ AT(5) ^ AT(6) ^ AT(7) ^ AT(8) ^ AT(9) ^ AT(10) ^ AT(11) ^ AT(12) ^ AT(13) ^
                AT(14) ^ AT(15)) ^
               FIRST(0) ^ FIRST(1) ^ FIRST(2) ^ FIRST(3);
    }
    for (; size; size--) rest = rest >> 8 ^ remainders[0][(rest ^ *data++) & 0xFF];
    return ~rest;
}

static aclError check_header(const unsigned char *data, size_t size, const char *label) {
    EXPECT_SOUND(size >= 4 && !memcmp(data, "IMOD", 4), "%s is not an .om file", label);
    EXPECT_SOUND(size >= HEADER_BYTES + 8, "%s is truncated: it ends within its header", label);
    ACL_EXPECT_AS(ACL_ERROR_API_NOT_SUPPORT, !memcmp(data + MARK, "anyge\0\0", 8),
                  "%s was built for an Ascend device, and holds code that no CPU runs: compile its "
                  "source with our atc",
                  label);
    const unsigned version = (unsigned)number_at(data + FORMAT, 4);
    ACL_EXPECT_AS(
        ACL_ERROR_API_NOT_SUPPORT, version == FORMAT_VERSION,
        "%s has format version %u, and this library runs version %d: %s", label, version,
        FORMAT_VERSION,
        version < FORMAT_VERSION ? "load it in Python and save it once" : "upgrade anyge");
    const uint64_t length = number_at(data + LENGTH, 8);
    EXPECT_SOUND(length == size - HEADER_BYTES, "%s is %s: it has %zu bytes instead of %llu", label,
                 length > size - HEADER_BYTES ? "truncated" : "damaged", size,
                 (unsigned long long)length + HEADER_BYTES);
    return ACL_SUCCESS;
}

static aclError find_parts(acl_file *file, const char *label) {
    const unsigned char *data = file->data, blank[CHECKSUM_BYTES] = {0};
    const unsigned char *sums = data + CHECKSUMS, *after = sums + CHECKSUM_BYTES;
    const size_t count = number_at(data + HEADER_BYTES, 4);
    const unsigned char *entry = data + HEADER_BYTES + 8;
    size_t position = HEADER_BYTES + 8 + count * ENTRY_BYTES;
    EXPECT_SOUND(count < CHECKSUM_BYTES / 4 && position <= file->size &&
                     number_at(sums, 4) ==
                         checksum(checksum(checksum(0, data, CHECKSUMS), blank, sizeof blank),
                                  after, (size_t)(data + position - after)),
                 "%s is damaged: the header does not match its checksum", label);
    for (size_t n = 1; n <= count; n++, entry += ENTRY_BYTES) {
        const uint64_t type = number_at(entry, 4), size = number_at(entry + 16, 8);
        EXPECT_SOUND(size <= file->size - position &&
                         checksum(0, data + position, size) == number_at(sums + 4 * n, 4),
                     "%s is damaged: partition %d does not match its checksum", label, (int)type);
        if (type < PART_TYPES) file->parts[type] = (es_span){data + position, size};
        position += size;
    }
    file->is_bundle = data[MODEL_TYPE] == BUNDLE_TYPE;
    return ACL_SUCCESS;
}

/* Reads `size` bytes, which must be all that the file has. */
static aclError read_exactly(const char *path, unsigned char *memory, size_t size) {
    FILE *file = fopen(path, "rb");
    EXPECT_SOUND(file, "cannot read %s: %s", path, strerror(errno));
    const bool is_whole =
        fread(memory, 1, size, file) == size && fgetc(file) == EOF && !ferror(file);
    fclose(file);
    EXPECT_SOUND(is_whole, "cannot read %s: it is no file of %zu bytes", path, size);
    return ACL_SUCCESS;
}

/* The file is copied, since whoever wrote into a mapped one would change or kill the model. */
aclError acl_read_container(acl_file *file, const char *path, es_span bytes) {
    const char *label = path ? path : "the model in memory";
    struct stat status;
    if (path) {
        EXPECT_SOUND(!stat(path, &status), "cannot read %s: %s", path, strerror(errno));
        EXPECT_SOUND(S_ISREG(status.st_mode), "%s is not a file", path);
    }
    file->path = path;
    file->size = path ? (size_t)status.st_size : bytes.size;
    if (!(file->data = acl_aligned(file->size))) return ACL_ERROR_BAD_ALLOC;
    if (path) ACL_TRY(read_exactly(path, file->data, file->size));
    if (!path) memcpy(file->data, bytes.data, bytes.size);
    ACL_TRY(check_header(file->data, file->size, label));
    return find_parts(file, label);
}

bool acl_slice(es_span whole, const es_json *place, es_span *part) {
    const uint64_t start = (uint64_t)es_item(place, 0)->integer;
    const uint64_t size = (uint64_t)es_item(place, 1)->integer;
    if (!ES_REQUIRE(
            place->count == 2 && whole.data && start <= whole.size && size <= whole.size - start,
            "its manifest names bytes that it does not have"))
        return false;
    return *part = (es_span){whole.data + start, size}, true;
}

static aclError read_beside(const char *model, const es_json *listed, unsigned char *memory) {
    const char *slash = strrchr(model, '/');
    for (const es_json *each = listed->items; each < listed->items + listed->count; each++) {
        char path[2 * PATH_MAX];
        const char *name = es_item(each, 0)->text;
        const size_t size = (size_t)es_item(each, 1)->integer;
        EXPECT_SOUND(!strchr(name, '/'), "it names weights outside its folder: %s", name);
        snprintf(path, sizeof path, "%.*sweight/%s", slash ? (int)(slash + 1 - model) : 0, model,
                 name);
        ACL_TRY(read_exactly(path, memory, size));
        EXPECT_SOUND(checksum(0, memory, size) == es_item(each, 2)->integer,
                     "%s is damaged, or is not the file that the model was saved with", path);
        memory += size;
    }
    return ACL_SUCCESS;
}

/* They lie beside the file itself, or else beside the link to it. */
aclError acl_read_weight_files(const char *path, const es_json *listed, es_span *block) {
    char real[PATH_MAX];
    size_t size = 0;
    EXPECT_SOUND(path, "its weights are in other files, so it must be loaded by its path");
    for (int64_t n = 0; n < listed->count; n++)
        EXPECT_SOUND(
            !__builtin_add_overflow(size, (size_t)es_item(&listed->items[n], 1)->integer, &size),
            "its weights are too large");
    unsigned char *memory = acl_aligned(size);
    *block = (es_span){memory, size};
    if (!memory) return ACL_ERROR_BAD_ALLOC;
    if (realpath(path, real) && !read_beside(real, listed, memory)) return ACL_SUCCESS;
    return read_beside(path, listed, memory);
}
