/* Reading a whole file, and replacing one. */
#include "internal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool es_read_file(const char *path, es_buffer *buffer) {
    char piece[1 << 14];
    FILE *file = fopen(path, "rb");
    if (!ES_REQUIRE(file, "cannot read %s: %s", path, strerror(errno))) return false;
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));) es_put(buffer, piece, size);
    bool is_whole = ES_REQUIRE(!ferror(file), "cannot read %s", path) && !buffer->has_failed;
    fclose(file);
    return is_whole;
}
