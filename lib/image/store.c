#include "image/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/names.h"
#include "io/spill.h"

#define WORK "work"
#define WORK_PREFIX "writer-"
#define PINS "pins"
/* Leaves room in a path for the longest name below the folder. */
#define MAX_FOLDER_BYTES (PATH_MAX - 256)
#define MAX_FILE_BYTES ((off_t)INT32_MAX)
/* A folder from elsewhere may hold links and pipes. Neither is followed or waited for. */
#define OPEN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK)

static const struct {
    const char *folder, *ending;
} shelves[] = {{"objects", ".parquet"},        {"tables", ".json"}, {"images", ".json"},
               {"repositories", ".json"},      {"hints", ".bin"},   {"pending", ".json"},
               [ICE__SHELF_COUNT] = {WORK, ""}};

typedef struct path {
    char text[PATH_MAX];
} path;

static path join(const char *folder, const char *name) {
    path joined;
    if (snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name) >= PATH_MAX)
        joined.text[0] = '\0';
    return joined;
}

/* The slash in a repository's name becomes a plus, so that every shelf is flat. */
static path file_in(const path *folder, ice__shelf shelf, const char *name) {
    char file[NAME_MAX];
    (void)snprintf(file, sizeof file, "%s%s", name, shelves[shelf].ending);
    for (char *slash = file; (slash = strchr(slash, '/'));) *slash = '+';
    return join(folder->text, file);
}

static path file_path(const ice__store *self, ice__shelf shelf, const char *name) {
    path folder = join(self->path, shelves[shelf].folder);
    return file_in(&folder, shelf, name);
}

static ice_error *move(path from, path to) {
    if (rename(from.text, to.text) == 0) return NULL;
    return ice__fail_system(errno, "cannot write %s", to.text);
}

static path draft_path(const ice__store *self, size_t draft) {
    char name[24];
    (void)snprintf(name, sizeof name, "%zu", draft);
    return join(self->work, name);
}

const char *ice__store_path(const ice__store *self, ice__arena *arena, ice__shelf shelf,
                            const char *name) {
    path file = file_path(self, shelf, name);
    return ice__arena_text(arena, file.text, strlen(file.text));
}

ice_error *ice__damaged(const char *file, const char *fault) {
    return ice__fail(ICE_MALFORMED, "%s is damaged: %s", file, fault);
}

/* ---- Reading --------------------------------------------------------------------------------- */

ice_error *ice__store_open(ice__store *self, const ice__settings *settings, const char *folder) {
    *self = (ice__store){.path = folder, .lock = -1, .pins = -1};
    ICE__TRY(ice__run_begin(&self->run, settings));
    if (!folder)
        return ice__fail(ICE_IO, "there is no home folder to keep images in: set ICEFOLD_DATA_DIR");
    if (strlen(folder) > MAX_FOLDER_BYTES)
        return ice__fail_system(ENAMETOOLONG, "cannot use the data folder %.60s", folder);
    for (size_t i = 0; i < ICE__COUNT(shelves); i++) {
        path shelf = join(folder, shelves[i].folder);
        struct stat status;
        if (lstat(shelf.text, &status) == 0 && !S_ISDIR(status.st_mode))
            return ice__damaged(shelf.text, "it must be a folder, and not a link to one");
    }
    return NULL;
}

ice_error *ice__store_expect(const char *file) {
    struct stat status;
    if (lstat(file, &status) == 0)
        return S_ISREG(status.st_mode) ? NULL : ice__damaged(file, "it must be a plain file");
    return errno == ENOENT ? ice__damaged(file, "it is missing")
                           : ice__fail_system(errno, "cannot read %s", file);
}

static ice_error *read_open_file(ice__arena *arena, int descriptor, const char *file, char **bytes,
                                 size_t *length) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return ice__fail_system(errno, "cannot read %s", file);
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return ice__damaged(file, "it must be a plain file of at most 2 GB");
    *length = (size_t)status.st_size;
    ICE__NEW(*bytes, arena, *length + 1);
    (*bytes)[*length] = '\0';
    int failure = ice__read_fully(descriptor, *bytes, *length, 0);
    return failure ? ice__fail_system(failure, "cannot read %s", file) : NULL;
}

ice_error *ice__store_read(ice__arena *arena, const char *file, char **bytes, size_t *length) {
    *bytes = NULL;
    ICE__NEED(file);
    int descriptor = open(file, O_RDONLY | OPEN_FLAGS);
    if (descriptor < 0 && errno == ELOOP) return ice__damaged(file, "it is a link");
    if (descriptor < 0)
        return errno == ENOENT ? NULL : ice__fail_system(errno, "cannot read %s", file);
    ice_error *error = read_open_file(arena, descriptor, file, bytes, length);
    close(descriptor);
    return error;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static ice_error *read_entries(ice__arena *arena, DIR *entries, const char *folder,
                               ice__buffer *out) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) return errno ? ice__fail_system(errno, "cannot list %s", folder) : NULL;
        if (entry->d_name[0] == '.') continue;
        const char *name = ice__arena_text(arena, entry->d_name, strlen(entry->d_name));
        ICE__NEED(name);
        ice__buffer_append(out, &name, sizeof name);
    }
}

ice_error *ice__folder_list(ice__arena *arena, const char *folder, ice__listing *out) {
    *out = (ice__listing){0};
    DIR *entries = opendir(folder);
    if (!entries) return errno == ENOENT ? NULL : ice__fail_system(errno, "cannot list %s", folder);
    ice__buffer found = {0};
    ice_error *error = read_entries(arena, entries, folder, &found);
    closedir(entries);
    size_t count = found.length / sizeof *out->items;
    if (!found.failed) out->items = ice__arena_copy(arena, found.bytes, count, sizeof *out->items);
    ice__buffer_free(&found);
    if (out->items) qsort(out->items, out->count = count, sizeof *out->items, compare_names);
    return error || out->items ? error : ice__out_of_memory();
}

static bool is_well_formed(ice__shelf shelf, const char *name) {
    if (shelf == ICE__TABLES || shelf == ICE__IMAGES) return ice__is_hex(name, ICE__HASH_DIGITS);
    if (shelf == ICE__OBJECTS || shelf == ICE__HINTS)
        return ice__is_hex(name, ICE__DIGEST_TEXT_SIZE - 1);
    ice_error *error = ice__check_repository_name(name);
    bool is_valid = !error;
    ice_error_free(error);
    return is_valid;
}

ice_error *ice__store_list(ice__store *self, ice__shelf shelf, ice__listing *out) {
    ice__listing files;
    path folder = join(self->path, shelves[shelf].folder);
    ICE__TRY(ice__folder_list(&self->arena, folder.text, &files));
    *out = (ice__listing){files.items};
    for (size_t i = 0; i < files.count; i++) {
        char *name = (char *)files.items[i], *dot = strchr(name, '.'), *plus = strchr(name, '+');
        if (!dot || strcmp(dot, shelves[shelf].ending) != 0) continue;
        *dot = '\0';
        if (plus) *plus = '/';
        if (is_well_formed(shelf, name)) out->items[out->count++] = name;
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_names);
    return NULL;
}

/* ---- Locks and pins -------------------------------------------------------------------------- */

/* Polls, so that the wait can be cancelled. */
static ice_error *take_lock(const ice__store *self, ice__worker *worker) {
    while (flock(self->lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return ice__fail_system(errno, "cannot lock %s", self->path);
        ICE__TRY(ice__poll(worker));
        uv_sleep(1);
    }
    return NULL;
}

/* Finishes what ice__store_publish_together began, whether here or in a process that was killed. */
static ice_error *move_pending(ice__store *self) {
    ice__listing names;
    ICE__TRY(ice__store_list(self, ICE__PENDING, &names));
    for (size_t i = 0; i < names.count; i++)
        ICE__TRY(move(file_path(self, ICE__PENDING, names.items[i]),
                      file_path(self, ICE__REPOSITORIES, names.items[i])));
    if (!names.count) return NULL;
    ICE__TRY(ice__store_sync(self, ICE__REPOSITORIES));
    return ice__store_sync(self, ICE__PENDING);
}

ice_error *ice__store_locked(ice__store *self, ice_error *(*work)(void *context), void *context) {
    if (self->is_locked) return work(context);
    ICE__TRY(take_lock(self, self->run.workers));
    self->is_locked = true;
    ice_error *error = move_pending(self);
    if (!error) error = work(context);
    self->is_locked = false;
    flock(self->lock, LOCK_UN);
    return error;
}

static ice_error *append_pin(const ice__store *self, ice__shelf shelf, const char *name) {
    char line[ICE__HASH_DIGITS + 4];
    int length = snprintf(line, sizeof line, "%d%s\n", shelf, name);
    off_t end = lseek(self->pins, 0, SEEK_END);
    int failure =
        end < 0 ? errno : ice__write_fully(self->pins, line, (size_t)length, (uint64_t)end);
    return failure ? ice__fail_system(failure, "cannot write to %s", self->work) : NULL;
}

/* A cleanup holds the lock from reading the pins until it has deleted. So either it sees this pin,
 * or the caller sees what it left. */
ice_error *ice__store_pin(ice__store *self, ice__worker *worker, ice__shelf shelf,
                          const char *name) {
    if (!self->work || self->is_locked) return self->work ? append_pin(self, shelf, name) : NULL;
    uv_mutex_lock(&self->pinning);
    ice_error *error = take_lock(self, worker);
    if (!error) error = append_pin(self, shelf, name);
    flock(self->lock, LOCK_UN);
    uv_mutex_unlock(&self->pinning);
    return error;
}

static void delete_work(ice__arena *arena, const char *folder) {
    ice__listing files;
    ice_error_free(ice__folder_list(arena, folder, &files));
    for (size_t i = 0; i < files.count; i++) {
        path file = join(folder, files.items[i]);
        unlink(file.text);
    }
    rmdir(folder);
}

static ice_error *visit_writer(ice__store *self, const char *folder, ice__pin_visitor *visit,
                               void *context) {
    path pins = join(folder, PINS);
    int descriptor = open(pins.text, O_RDWR | OPEN_FLAGS);
    if (descriptor < 0 && errno != ENOENT)
        return ice__fail_system(errno, "cannot open %s", pins.text);
    bool is_dead = descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    if (descriptor >= 0) close(descriptor);
    if (is_dead) {
        delete_work(&self->arena, folder);
        return NULL;
    }
    char *line = NULL;
    ICE__TRY(ice__store_read(&self->arena, pins.text, &line, &(size_t){0}));
    for (char *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        ice__shelf shelf = (ice__shelf)(*line - '0');
        if (shelf <= ICE__IMAGES && is_well_formed(shelf, line + 1))
            ICE__TRY(visit(context, shelf, line + 1));
    }
    return NULL;
}

ice_error *ice__store_visit_pins(ice__store *self, ice__pin_visitor *visit, void *context) {
    ice__listing writers;
    path work = join(self->path, WORK);
    ICE__TRY(ice__folder_list(&self->arena, work.text, &writers));
    for (size_t i = 0; i < writers.count; i++) {
        path folder = join(work.text, writers.items[i]);
        struct stat status;
        if (strncmp(writers.items[i], WORK_PREFIX, strlen(WORK_PREFIX)) == 0 &&
            lstat(folder.text, &status) == 0 && S_ISDIR(status.st_mode))
            ICE__TRY(visit_writer(self, folder.text, visit, context));
    }
    return NULL;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static ice_error *sync_path(const char *file, int flags) {
    int descriptor = open(file, flags | O_CLOEXEC);
    /* Some file systems cannot sync a folder, and have no need to. */
    bool synced = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
    int failure = errno;
    if (descriptor >= 0) close(descriptor);
    return synced ? NULL : ice__fail_system(failure, "cannot sync %s", file);
}

static bool is_shared(const ice__store *self) { return self->file_mode & S_IRGRP; }

static void share_folder(const ice__store *self, const char *folder) {
    if (is_shared(self)) chmod(folder, S_ISGID | S_IRWXU | S_IRWXG);
}

/* Makes a folder, and those that lead to it. */
static ice_error *make_folder(const ice__store *self, char *folder) {
    char *slash = strrchr(folder, '/');
    for (bool first_try = true; mkdir(folder, S_IRWXU) != 0; first_try = false) {
        if (errno == EEXIST) return NULL;
        if (errno != ENOENT || !first_try || slash == folder)
            return ice__fail_system(errno, "cannot make the folder %s", folder);
        *slash = '\0';
        ICE__TRY(make_folder(self, folder));
        *slash = '/';
    }
    share_folder(self, folder);
    path parent = join(folder, "..");
    return sync_path(parent.text, O_RDONLY);
}

static int create_file(const ice__store *self, const char *file, int flags) {
    int descriptor = open(file, O_RDWR | O_CREAT | OPEN_FLAGS | flags, self->file_mode);
    if (descriptor >= 0 && is_shared(self)) fchmod(descriptor, self->file_mode);
    return descriptor;
}

/* A writer counts as alive while it holds a lock on its pins. */
static ice_error *make_work_folder(void *context) {
    ice__store *self = context;
    char *work = ice__arena_format(&self->arena, "%s/" WORK "/" WORK_PREFIX "XXXXXX", self->path);
    ICE__NEED(work);
    if (!mkdtemp(work)) return ice__fail_system(errno, "cannot write to %s", self->path);
    if (uv_mutex_init(&self->pinning) != 0) return ice__out_of_memory();
    self->work = work;
    share_folder(self, work);
    path pins = join(work, PINS);
    self->pins = create_file(self, pins.text, O_EXCL);
    if (self->pins >= 0 && flock(self->pins, LOCK_EX | LOCK_NB) == 0) return NULL;
    return ice__fail_system(errno, "cannot write to %s", work);
}

ice_error *ice__store_begin_writing(ice__store *self) {
    if (self->work) return NULL;
    /* A folder that its group may write to, and that passes that group on, is meant for a team. */
    struct stat status;
    mode_t team = S_ISGID | S_IRWXG;
    bool for_team = stat(self->path, &status) == 0 && (status.st_mode & team) == team;
    self->file_mode = for_team ? 0660 : 0600;
    for (size_t i = 0; i < ICE__COUNT(shelves); i++) {
        path folder = join(self->path, shelves[i].folder);
        ICE__TRY(make_folder(self, folder.text));
    }
    path lock = join(self->path, "lock");
    self->lock = create_file(self, lock.text, 0);
    if (self->lock < 0) return ice__fail_system(errno, "cannot write %s", lock.text);
    return ice__store_locked(self, make_work_folder, self);
}

ice_error *ice__store_draft(ice__store *self, const void *bytes, size_t length, size_t *draft) {
    path file = draft_path(self, *draft = ++self->draft_count);
    int descriptor = create_file(self, file.text, O_EXCL);
    int failure = descriptor < 0 ? errno : ice__write_fully(descriptor, bytes, length, 0);
    /* The disk then works while the next rows are computed, and the sync has little to wait for. */
    if (!failure) sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (descriptor >= 0 && close(descriptor) != 0 && !failure) failure = errno;
    return failure ? ice__fail_system(failure, "cannot write to %s", self->path) : NULL;
}

ice_error *ice__store_sync_draft(const ice__store *self, size_t draft) {
    path file = draft_path(self, draft);
    return sync_path(file.text, O_WRONLY);
}

ice_error *ice__store_publish(const ice__store *self, size_t draft, ice__shelf shelf,
                              const char *name) {
    return move(draft_path(self, draft), file_path(self, shelf, name));
}

static ice_error *gather(ice__store *self, path *folder, const size_t *drafts,
                         const char *const *names, size_t count) {
    if (mkdir(folder->text, S_IRWXU) != 0)
        return ice__fail_system(errno, "cannot make the folder %s", folder->text);
    share_folder(self, folder->text);
    for (size_t i = 0; i < count; i++)
        ICE__TRY(move(draft_path(self, drafts[i]), file_in(folder, ICE__PENDING, names[i])));
    return sync_path(folder->text, O_RDONLY);
}

/* A folder can be renamed over an empty one, which `pending` is under the lock. Until then this one
 * has no pins, so a cleanup takes it for a dead writer's. */
ice_error *ice__store_publish_together(ice__store *self, const size_t *drafts,
                                       const char *const *names, size_t count) {
    if (count == 1) {
        ICE__TRY(ice__store_publish(self, *drafts, ICE__REPOSITORIES, *names));
        return ice__store_sync(self, ICE__REPOSITORIES);
    }
    path folder = join(self->path, WORK "/" WORK_PREFIX "of-several");
    delete_work(&self->arena, folder.text);
    ice_error *error = gather(self, &folder, drafts, names, count);
    if (!error) error = move(folder, join(self->path, shelves[ICE__PENDING].folder));
    if (error) delete_work(&self->arena, folder.text);
    ICE__TRY(error);
    ICE__TRY(sync_path(self->path, O_RDONLY));
    ice_error_free(move_pending(self)); /* they have taken effect, and the next writer will retry */
    return NULL;
}

ice_error *ice__store_sync(ice__store *self, ice__shelf shelf) {
    path folder = join(self->path, shelves[shelf].folder);
    return sync_path(folder.text, O_RDONLY);
}

ice_error *ice__store_delete(ice__store *self, ice__shelf shelf, const char *name,
                             uint64_t *bytes) {
    path file = file_path(self, shelf, name);
    struct stat status;
    if (lstat(file.text, &status) == 0) *bytes += (uint64_t)status.st_size;
    if (unlink(file.text) == 0 || errno == ENOENT) return NULL;
    return ice__fail_system(errno, "cannot delete %s", file.text);
}

void ice__store_close(ice__store *self) {
    if (self->work) {
        delete_work(&self->arena, self->work);
        uv_mutex_destroy(&self->pinning);
    }
    if (self->pins >= 0) close(self->pins);
    if (self->lock >= 0) close(self->lock);
    ice__run_end(&self->run);
    ice__arena_free(&self->arena);
}
