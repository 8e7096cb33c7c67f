#include "cache/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "io/spill.h"

#define DRAFT_PREFIX "icefold-draft-"
#define DISK_BLOCK 4096
/* The folder is trimmed about this many times while it takes in its limit's worth of files, and at
 * least once for this many bytes. */
#define TRIMS_A_FILL 64
#define MOST_UNTRIMMED_BYTES ((uint64_t)16 << 20)

const char *ice__cache_path(const ice__cache *cache, ice__arena *arena, ice__digest name,
                            const char *ending) {
    char digits[ICE__DIGEST_TEXT_SIZE];
    ice__digest_format(name, digits);
    return ice__arena_format(arena, "%s/%s.icefold-%s", cache->path, digits, ending);
}

/* Makes the folders that lead to a file. */
static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
}

ice_error *ice__cache_draft_begin(const ice__cache *cache, ice__arena *arena,
                                  ice__cache_draft *out) {
    struct rlimit file_size;
    out->most_bytes = getrlimit(RLIMIT_FSIZE, &file_size) == 0 ? file_size.rlim_cur : UINT64_MAX;
    for (bool first_try = true;; first_try = false) {
        ICE__NEED(out->path = ice__arena_format(arena, "%s/" DRAFT_PREFIX "XXXXXX", cache->path));
        out->descriptor = mkostemp(out->path, O_CLOEXEC);
        if (out->descriptor >= 0) break;
        if (errno != ENOENT || !first_try)
            return ice__fail_system(errno, "cannot write to %s", cache->path);
        make_folders(out->path);
    }
    /* The lock goes with the process, so it tells a draft from one that was left behind. */
    (void)flock(out->descriptor, LOCK_EX | LOCK_NB);
    return NULL;
}

ice_error *ice__cache_draft_write(const ice__cache_draft *draft, const void *bytes, size_t length,
                                  uint64_t offset) {
    /* Past `ulimit -f`, a write would end the host by a signal. */
    int cause = offset + length > draft->most_bytes
                    ? EFBIG
                    : ice__write_fully(draft->descriptor, bytes, length, offset);
    return cause ? ice__fail_system(cause, "cannot write to the cache") : NULL;
}

ice_error *ice__cache_draft_end(ice__cache_draft *draft, const char *path, ice_error *error) {
    /* Nothing is synced: a file that a crash tears fails its checksum. */
    if (!error && !path) error = ice__out_of_memory();
    if (!error && rename(draft->path, path) != 0)
        error = ice__fail_system(errno, "cannot write %s", path);
    if (error) (void)unlink(draft->path);
    (void)close(draft->descriptor);
    return error;
}

ice_error *ice__cache_put(const ice__cache *cache, ice__arena *arena, ice__digest name,
                          const char *ending, const void *bytes, size_t length) {
    ice__cache_draft draft;
    ICE__TRY(ice__cache_draft_begin(cache, arena, &draft));
    return ice__cache_draft_end(&draft, ice__cache_path(cache, arena, name, ending),
                                ice__cache_draft_write(&draft, bytes, length, 0));
}

void ice__cache_touch(int descriptor) { (void)futimens(descriptor, NULL); }

typedef struct listed_file {
    const char *name;
    uint64_t bytes;
    struct timespec used;
} listed_file;

typedef struct listing {
    ice__arena names;
    listed_file *files;
    size_t count, capacity;
} listing;

static void remove_if_abandoned(DIR *folder, const char *draft) {
    int descriptor = openat(dirfd(folder), draft, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (descriptor < 0) return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        (void)unlinkat(dirfd(folder), draft, 0);
    (void)close(descriptor);
}

static ice_error *list_files(DIR *folder, listing *out) {
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own */
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        size_t digits = strspn(name, "0123456789abcdef");
        if (strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0)
            remove_if_abandoned(folder, name);
        bool is_ours =
            digits == ICE__DIGEST_TEXT_SIZE - 1 && strncmp(name + digits, ".icefold-", 9) == 0;
        struct stat status;
        if (!is_ours || fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
        ICE__TRY(ICE__RESERVE(NULL, out->files, out->capacity, out->count + 1));
        ICE__NEED(name = ice__arena_text(&out->names, name, strlen(name)));
        out->files[out->count++] = (listed_file){
            name, ice__round_up((size_t)status.st_size + 1, DISK_BLOCK), status.st_mtim};
    }
    return NULL;
}

static int latest_first(const void *a, const void *b) {
    struct timespec x = ((const listed_file *)a)->used, y = ((const listed_file *)b)->used;
    if (x.tv_sec != y.tv_sec) return x.tv_sec < y.tv_sec ? 1 : -1;
    return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

ice_error *ice__cache_trim(const ice__cache *cache, uint64_t limit, uint64_t *results,
                           uint64_t *bytes) {
    *results = *bytes = 0;
    DIR *folder = opendir(cache->path);
    if (!folder)
        return errno == ENOENT ? NULL : ice__fail_system(errno, "cannot read %s", cache->path);
    listing all = {0};
    ice_error *error = list_files(folder, &all);
    if (all.count) qsort(all.files, all.count, sizeof *all.files, latest_first);
    for (size_t i = 0, seen = 0; !error && i < all.count; i++) {
        const listed_file *file = &all.files[i];
        if ((seen += file->bytes) <= limit) {
            *bytes = seen;
            *results += strstr(file->name, "-entry") != NULL;
        } else if (unlinkat(dirfd(folder), file->name, 0) != 0 && errno != ENOENT) {
            error = ice__fail_system(errno, "cannot remove a file from %s", cache->path);
        }
    }
    (void)closedir(folder);
    ice__free(all.files);
    ice__arena_free(&all.names);
    return error;
}

/* A listing of the folder costs time for each file, so it is made at random, more often the more
 * has been written. */
ice_error *ice__cache_grew(const ice__cache *cache, uint64_t written) {
    uint64_t span = ICE__MIN(cache->limit / TRIMS_A_FILL, MOST_UNTRIMMED_BYTES) + 1,
             now = uv_hrtime();
    if (ice__digest_of(&now, sizeof now).low % span > written + 2 * (uint64_t)DISK_BLOCK)
        return NULL;
    return ice__cache_trim(cache, cache->limit, &(uint64_t){0}, &(uint64_t){0});
}

bool ice__cache_retain(const ice__cache *cache, ice__arena *arena, ice__digest name,
                       const char *ending) {
    const char *path = ice__cache_path(cache, arena, name, ending);
    /* A cache that is read-only has its files all the same. */
    return path && (utimensat(AT_FDCWD, path, NULL, 0) == 0 || access(path, R_OK) == 0);
}

void ice__cache_remove(const ice__cache *cache, ice__arena *arena, ice__digest name,
                       const char *ending) {
    const char *path = ice__cache_path(cache, arena, name, ending);
    if (path) (void)unlink(path);
}

ice_error *ice__unless_harmless(ice_error *error) {
    if (ice_error_status(error) == ICE_CANCELLED) return error;
    ice_error_free(error);
    return NULL;
}
