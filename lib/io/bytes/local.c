/* Files of the file system: stamps, settling, and reads that notice a rewrite. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "io/bytes/spool.h"
#include "io/spill.h"

enum {
    TAIL_BYTES = 256,
    LONGEST_OPEN_LINE = 1 << 16,
    APPEND_WAIT_MILLISECONDS = 50,
    SERVER_TICK_MILLISECONDS = 20,
    PIPE_POLL_MILLISECONDS = 50,
    PIPE_READ_BYTES = 1 << 16,
    /* Without O_NONBLOCK, opening a pipe would wait for its writer and could not be cancelled. */
    OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK
};

typedef struct local_file {
    ice__file file;
    int descriptor; /* -1 if each read opens the file */
    struct stat opened;
    double opened_at;
    bool was_quiet;
    ice__digest tail; /* of the last bytes, which an append leaves as they are */
} local_file;

static double seconds(struct timespec time) {
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double system_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return seconds(now);
}

ice_error *ice__absolute_path(ice__arena *arena, const char *path, const char **out) {
    if (path[0] == '/') {
        ICE__NEED(*out = ice__arena_text(arena, path, strlen(path)));
        return NULL;
    }
    char *folder = getcwd(NULL, 0);
    if (!folder) return ice__fail_system(errno, "cannot find %s", path);
    while (path[0] == '.' && path[1] == '/') path += 1 + strspn(path + 1, "/");
    *out =
        ice__arena_format(arena, "%s/%s", folder[1] ? folder : "", strcmp(path, ".") ? path : "");
    free(folder);
    ICE__NEED(*out);
    return NULL;
}

static ice__digest stamp_of(const struct stat *status) {
    const uint64_t parts[] = {status->st_dev,
                              status->st_ino,
                              (uint64_t)status->st_mtim.tv_sec,
                              (uint64_t)status->st_mtim.tv_nsec,
                              (uint64_t)status->st_ctim.tv_sec,
                              (uint64_t)status->st_ctim.tv_nsec};
    return ice__digest_of(parts, sizeof parts);
}

static bool has_stamp(const local_file *self, const struct stat *status) {
    return status->st_size == self->opened.st_size &&
           ice__digest_equal(stamp_of(status), self->file.stamp);
}

static double quiet_seconds(const local_file *self) {
    double changed = ICE__MAX(seconds(self->opened.st_mtim), seconds(self->opened.st_ctim));
    return system_now() - changed;
}

static ice_error *read_exactly(local_file *self, int descriptor, uint64_t offset, size_t length,
                               char *out) {
    int failure = ice__read_fully(descriptor, out, length, offset);
    if (failure == ENODATA) return ice__fail_rewritten(&self->file);
    return failure ? ice__fail_system(failure, "cannot read %s", self->file.name) : NULL;
}

static ice_error *digest_tail(local_file *self, int descriptor, ice__digest *out) {
    char tail[TAIL_BYTES];
    size_t length = ICE__MIN(self->file.size, sizeof tail);
    ICE__TRY(read_exactly(self, descriptor, self->file.size - length, length, tail));
    *out = ice__digest_of(tail, length);
    return NULL;
}

/* Fails unless the file is as it was opened, or has only grown. The change time is left out,
 * because renaming or unlinking a file moves it without touching the bytes. */
static ice_error *check_not_rewritten(local_file *self, int descriptor) {
    const struct stat *then = &self->opened;
    for (int waited = 0; waited < APPEND_WAIT_MILLISECONDS; waited++) {
        struct stat now;
        if (fstat(descriptor, &now) != 0)
            return ice__fail_system(errno, "cannot read %s", self->file.name);
        if (now.st_dev != then->st_dev || now.st_ino != then->st_ino || now.st_size < then->st_size)
            break;
        if (now.st_size > then->st_size) {
            ice__digest tail = {0};
            self->file.has_grown = true;
            ICE__TRY(digest_tail(self, descriptor, &tail));
            if (ice__digest_equal(tail, self->tail)) return NULL;
            break;
        }
        if (now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
            return NULL;
        uv_sleep(1); /* an append moves the time before it moves the size */
    }
    return ice__fail_rewritten(&self->file);
}

static int borrow_descriptor(const local_file *self) {
    return self->descriptor >= 0 ? self->descriptor : open(self->file.path, OPEN_FLAGS);
}

static ice_error *read_local(ice__file *file, uint64_t offset, size_t length, char *out) {
    local_file *self = (local_file *)file;
    int descriptor = borrow_descriptor(self);
    if (descriptor < 0) return ice__fail_system(errno, "cannot read %s", file->name);
    ice_error *error = read_exactly(self, descriptor, offset, length, out);
    if (!error) error = check_not_rewritten(self, descriptor);
    if (self->descriptor < 0) close(descriptor);
    return error;
}

static bool local_stands(ice__file *file) {
    const local_file *self = (local_file *)file;
    /* Opened again, it would settle, and spare later queries the hashing. */
    if (file->hashed && !self->was_quiet && quiet_seconds(self) >= ICE__SETTLING_SECONDS)
        return false;
    /* A network file system answers `stat` from its cache, but asks the server on `open`. */
    struct stat now;
    int descriptor = open(file->path, OPEN_FLAGS);
    if (descriptor < 0) return false;
    bool stands = fstat(descriptor, &now) == 0 && has_stamp(self, &now);
    close(descriptor);
    return stands;
}

static void close_local(ice__file *file) {
    const local_file *self = (local_file *)file;
    if (self->descriptor >= 0) close(self->descriptor);
}

static bool is_remote(const struct statfs *system) {
    uint32_t type = (uint32_t)system->f_type;
    return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC ||
           type == CEPH_SUPER_MAGIC;
}

/* If a server's clock is behind, a file looks quiet when it has just been written. So the tick in
 * which it was opened must be over by this machine's clock too. */
static bool outwait_tick(const local_file *self) {
    double passed = system_now() - self->opened_at;
    if (!self->opened.st_ctim.tv_nsec) return passed >= ICE__YOUNG_SECONDS;
    if (passed < SERVER_TICK_MILLISECONDS / 1e3) uv_sleep(SERVER_TICK_MILLISECONDS);
    return true;
}

/* Only the pages matter. Where they are known to be the file's own, as they are not under an
 * overlay, that spares a flush of the disk's cache, which would take longer than reading a small
 * file. */
static bool write_back(int descriptor, const struct statfs *system) {
    enum {
        WHOLLY = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER
    };
    bool has_own_pages = system->f_type == EXT4_SUPER_MAGIC || system->f_type == XFS_SUPER_MAGIC;
    return (has_own_pages && sync_file_range(descriptor, 0, 0, WHOLLY) == 0) ||
           fdatasync(descriptor) == 0;
}

/* A store to a dirty mapped page moves no time. Syncing cleans the pages, so that the next store
 * does; in memory file systems none ever does. */
static bool sync_local(ice__file *file) {
    const local_file *self = (local_file *)file;
    struct statfs system;
    struct stat after;
    int descriptor = borrow_descriptor(self);
    if (descriptor < 0) return false;
    bool is_synced = fstatfs(descriptor, &system) == 0 && system.f_type != TMPFS_MAGIC &&
                     system.f_type != RAMFS_MAGIC && (!is_remote(&system) || outwait_tick(self)) &&
                     write_back(descriptor, &system) && fstat(descriptor, &after) == 0 &&
                     has_stamp(self, &after);
    if (self->descriptor < 0) close(descriptor);
    return is_synced;
}

static const ice__file_class local_class = {read_local, local_stands, close_local, sync_local};

static ice_error *take_stamp(local_file *self, bool hashed) {
    ice__file *file = &self->file;
    double quiet = quiet_seconds(self);
    file->size = (uint64_t)self->opened.st_size;
    file->stamp = stamp_of(&self->opened);
    file->cacheable = true;
    file->hashed = hashed;
    file->young = quiet < ICE__YOUNG_SECONDS;
    self->was_quiet = quiet >= ICE__SETTLING_SECONDS;
    self->opened_at = system_now();
    return digest_tail(self, self->descriptor, &self->tail);
}

ice_error *ice__file_drop_open_line(ice__file *file, ice__arena *scratch) {
    local_file *self = (local_file *)file;
    if (file->methods != &local_class || !file->young) return NULL;
    size_t length = ICE__MIN(file->size, LONGEST_OPEN_LINE);
    char *tail = NULL;
    ICE__NEW(tail, scratch, length);
    ICE__TRY(read_exactly(self, self->descriptor, file->size - length, length, tail));
    const char *last = memrchr(tail, '\n', length);
    if (!last) return NULL;
    file->size -= (size_t)(tail + length - last - 1);
    ice__file_note_ending(file, true);
    return digest_tail(self, self->descriptor, &self->tail);
}

void ice__file_rest(ice__file *file) {
    local_file *self = (local_file *)file;
    if (file->methods != &local_class) return;
    file->may_settle = file->hashed && self->was_quiet;
    if (ice__few_descriptors(self->descriptor)) return;
    close(self->descriptor);
    self->descriptor = -1;
}

static ice_error *copy_pipe(ice__worker *worker, int descriptor, ice__spooled *copy) {
    char *bytes;
    ICE__NEW(bytes, &worker->scratch, PIPE_READ_BYTES);
    for (;;) {
        ICE__TRY(ice__poll(worker));
        struct pollfd ready = {.fd = descriptor, .events = POLLIN};
        if (poll(&ready, 1, PIPE_POLL_MILLISECONDS) <= 0) continue;
        ssize_t count = read(descriptor, bytes, PIPE_READ_BYTES);
        if (count == 0) return NULL;
        if (count > 0)
            ICE__TRY(ice__spooled_append(copy, worker->run, bytes, (size_t)count));
        else if (errno != EAGAIN && errno != EINTR)
            return ice__fail_system(errno, "cannot read %s", copy->file.name);
    }
}

static ice_error *open_pipe(ice__worker *worker, int descriptor, const char *path, const char *name,
                            ice__file **out) {
    ice__spooled *copy = ice__spooled_new(NULL, path, name);
    ICE__NEED(copy);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = copy_pipe(worker, descriptor, copy);
    ice__arena_rewind(&worker->scratch, mark);
    return ice__file_deliver(&copy->file, error, out);
}

ice_error *ice__local_open(ice__worker *worker, const char *path, const char *name,
                           ice__file **out) {
    int descriptor = open(path, OPEN_FLAGS);
    if (descriptor < 0) return ice__fail_system(errno, "cannot open %s", name);
    struct stat status;
    ice_error *error = NULL;
    local_file *self = NULL;
    if (fstat(descriptor, &status) != 0)
        error = ice__fail_system(errno, "cannot open %s", name);
    else if (!S_ISREG(status.st_mode))
        error = open_pipe(worker, descriptor, path, name, out);
    else if ((self = ice__file_new(&local_class, sizeof *self, path, name)) == NULL)
        error = ice__out_of_memory();
    if (!self) {
        close(descriptor);
        return error;
    }
    self->descriptor = descriptor;
    self->opened = status;
    return ice__file_deliver(&self->file, take_stamp(self, worker->run->settings.hash_reads), out);
}
