/* What all kinds of file share: names, lifetime, and the ledger of reads. */
#include "io/bytes/kinds.h"

#include "base/ascii.h"

void *ice__file_new(const ice__file_class *methods, size_t size, const char *path,
                    const char *name) {
    size_t path_size = strlen(path) + 1, name_size = strlen(name) + 1;
    ice__file *file = ice__alloc_zeroed(NULL, 1, size + path_size + name_size);
    if (!file || uv_mutex_init(&file->lock) != 0) {
        ice__free(file);
        return NULL;
    }
    file->methods = methods;
    atomic_init(&file->references, 1);
    file->path = memcpy((char *)file + size, path, path_size);
    file->name = memcpy(file->path + path_size, name, name_size);
    return file;
}

ice_error *ice__file_view(ice__arena *arena, const ice__file_class *methods, size_t size,
                          const ice__file *original, uint64_t file_size, ice__file **out) {
    ice__file *view = *out = ice__arena_zeroed(arena, 1, size);
    ICE__NEED(view);
    view->methods = methods;
    view->name = original->name;
    view->path = original->path;
    view->size = file_size;
    view->distant = original->distant;
    return NULL;
}

ice__file *ice__file_retain(ice__file *file) {
    atomic_fetch_add(&file->references, 1);
    return file;
}

void ice__file_release(ice__file *file) {
    if (!file || atomic_fetch_sub(&file->references, 1) != 1) return;
    file->methods->close(file);
    uv_mutex_destroy(&file->lock);
    ice__free(file->records);
    ice__free(file);
}

ice_error *ice__file_deliver(ice__file *file, ice_error *error, ice__file **out) {
    if (error) ice__file_release(file);
    *out = error ? NULL : file;
    return error;
}

bool ice__is_url(const char *location) {
    return ice__ncasecmp(location, "http://", 7) == 0 ||
           ice__ncasecmp(location, "https://", 8) == 0;
}

const char *ice__public_url(ice__arena *arena, const char *url) {
    const char *authority = strstr(url, "://") + 3;
    const char *at = memrchr(authority, '@', strcspn(authority, "/"));
    const char *host = at ? at + 1 : authority;
    /* In `host?key=a@b` and in `user:pass?word@host` either side may be the secret. */
    if (authority + strcspn(authority, "?#") < host) host = "";
    return ice__arena_format(arena, "%.*s%.*s", (int)(authority - url), url,
                             (int)strcspn(host, "?#"), host);
}

ice_error *ice__file_open_at(ice__worker *worker, const char *location, const char *name,
                             ice__file **out) {
    if (!ice__is_url(location)) return ice__local_open(worker, location, name, out);
    return ice__http_open(worker, location, name, out);
}

ice_error *ice__file_open(ice__run *run, const char *path, ice__file **out) {
    const char *location = path, *name = path;
    if (ice__is_url(path))
        ICE__NEED(name = ice__public_url(&run->arena, path));
    else
        ICE__TRY(ice__absolute_path(&run->arena, path, &location));
    ICE__TRY(ice__file_open_at(run->workers, location, name, out));
    ice__file_rest(*out);
    return NULL;
}

const char *ice__file_name(const ice__file *file) { return file->name; }
const char *ice__file_path(const ice__file *file) { return file->path; }
uint64_t ice__file_size(const ice__file *file) { return file->size; }
ice__stamp ice__file_stamp(const ice__file *file) { return (ice__stamp){file->size, file->stamp}; }
bool ice__file_cacheable(const ice__file *file) { return file->cacheable; }

static bool still_holds(ice__file *file, const ice__read_record *record) {
    char *bytes = ice__alloc(NULL, record->length, 1);
    ice_error *error =
        bytes ? file->methods->read(file, record->offset, record->length, bytes) : NULL;
    bool holds =
        bytes && !error && ice__digest_equal(ice__digest_of(bytes, record->length), record->digest);
    ice_error_free(error);
    ice__free(bytes);
    return holds;
}

/* What was read before the sync, while the file was being opened, is hashed again. */
static void try_to_settle(ice__file *file) {
    if (!file->may_settle) return;
    uv_mutex_lock(&file->lock);
    bool settles = file->may_settle && file->methods->sync(file);
    for (size_t i = 0; settles && i < file->record_count; i++)
        settles = still_holds(file, &file->records[i]);
    if (settles) file->settled = true;
    file->may_settle = false;
    uv_mutex_unlock(&file->lock);
}

bool ice__file_settled(ice__file *file) {
    try_to_settle(file);
    return file->settled && !file->rewritten;
}

void ice__file_trust(ice__file *file) {
    file->settled = true;
    file->may_settle = false;
}

bool ice__file_stands(ice__file *file) {
    if (ice__file_is_pipe(file)) return true;
    return !file->young && !file->rewritten && file->methods->stands(file);
}

ice_error *ice__fail_rewritten(ice__file *file) {
    file->rewritten = true;
    return ice__fail(ICE_IO, "%s changed while it was being read", file->name);
}

/* The place of the first record that is not before `record`. */
static size_t place_in_ledger(const ice__file *file, const ice__read_record *record) {
    size_t low = 0, high = file->record_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const ice__read_record *other = &file->records[middle];
        if (other->offset != record->offset ? other->offset < record->offset
                                            : other->length < record->length)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ice_error *enter_in_ledger(ice__file *file, const ice__read_record *record) {
    size_t place = place_in_ledger(file, record), count = file->record_count;
    if (place < count && file->records[place].offset == record->offset &&
        file->records[place].length == record->length) {
        if (!ice__digest_equal(file->records[place].digest, record->digest)) file->rewritten = true;
        return NULL;
    }
    ICE__TRY(ICE__RESERVE(NULL, file->records, file->record_capacity, count + 1));
    memmove(&file->records[place + 1], &file->records[place], (count - place) * sizeof *record);
    file->records[place] = *record;
    file->record_count++;
    return NULL;
}

ice_error *ice__file_peek(ice__file *file, uint64_t offset, size_t length, void *out) {
    uint64_t size = file->size;
    if (offset > size || length > size - offset)
        return ice__fail(ICE_MALFORMED, "%s ends at byte %llu, but %zu bytes were expected at %llu",
                         file->name, (unsigned long long)size, length, (unsigned long long)offset);
    try_to_settle(file);
    return length ? file->methods->read(file, offset, length, out) : NULL;
}

ice_error *ice__file_digest(ice__file *file, uint64_t offset, size_t length, void *room,
                            ice__digest *out) {
    ICE__TRY(ice__file_peek(file, offset, length, room));
    *out = ice__digest_of(room, length);
    return NULL;
}

ice_error *ice__file_read(ice__file *file, uint64_t offset, size_t length, void *out) {
    if (!file->hashed || !length) return ice__file_peek(file, offset, length, out);
    ice__read_record record = {offset, length};
    ICE__TRY(ice__file_digest(file, offset, length, out, &record.digest));
    if (offset + length == file->size)
        ice__file_note_ending(file, ((char *)out)[length - 1] == '\n');
    size_t reach = length - ICE__MIN(length, ICE__LANDMARK_BYTES);
    const char *newline = memchr(out, '\n', ICE__MIN(reach, UINT32_MAX));
    if (newline) {
        record.landmark = ice__landmark_at(newline);
        record.landmark_offset = (uint32_t)(newline - (char *)out);
    }
    uv_mutex_lock(&file->lock);
    ice_error *error = enter_in_ledger(file, &record);
    uv_mutex_unlock(&file->lock);
    return error;
}

void ice__file_note_ending(ice__file *file, bool ends_a_line) {
    file->ending = ends_a_line ? ICE__ENDS_A_LINE : ICE__ENDS_OPEN;
}

ice_error *ice__file_ends_a_line(ice__file *file, bool *out) {
    char last = 0;
    if (file->ending == ICE__ENDING_UNSEEN && file->size)
        ICE__TRY(ice__file_read(file, file->size - 1, 1, &last));
    *out = last == '\n' || file->ending == ICE__ENDS_A_LINE;
    return NULL;
}

ice_error *ice__file_ledger(ice__file *file, ice__arena *arena, ice__read_record **records,
                            size_t *count, bool *consistent) {
    uv_mutex_lock(&file->lock);
    *count = file->record_count;
    *records = ice__arena_copy(arena, file->records, *count, sizeof **records);
    *consistent = file->hashed && !file->rewritten;
    uv_mutex_unlock(&file->lock);
    ICE__NEED(*records);
    return NULL;
}
