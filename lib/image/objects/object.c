#include "image/objects/object.h"

#include "image/manifest.h"
#include "io/bytes/kinds.h"

/* The footer's length, then the magic. */
#define TRAILER_BYTES 8
#define DIGEST_BYTES sizeof(ice__digest)

typedef struct extent {
    uint64_t start, end;
} extent;

static size_t chunk_count(const ice__pq_footer *footer) {
    return footer->groups.count ? footer->groups.items->chunks.count : 0;
}

static extent chunk_extent(const ice__pq_footer *footer, size_t chunk) {
    const ice__pq_chunk_details *details = &footer->groups.items->chunks.items[chunk].details;
    uint64_t start = ice__pq_chunk_start(details);
    return (extent){start, start + (uint64_t)details->compressed_bytes};
}

static uint64_t tail_start(const ice__pq_footer *footer) {
    size_t count = chunk_count(footer);
    return count ? chunk_extent(footer, count - 1).end : ICE__PQ_MAGIC_BYTES;
}

static size_t seal_bytes(const ice__pq_footer *footer) {
    return (chunk_count(footer) + 2) * DIGEST_BYTES;
}

static char *put_digest(char *to, ice__digest digest) {
    return (char *)memcpy(to, &digest, DIGEST_BYTES) + DIGEST_BYTES;
}

static bool has_digest(const char *place, ice__digest digest) {
    return memcmp(place, &digest, DIGEST_BYTES) == 0;
}

ice_error *ice__object_seal(ice__buffer *file, const ice__pq_footer *footer, ice__digest name) {
    size_t added = seal_bytes(footer), tail = tail_start(footer);
    ICE__NEED(ice__buffer_room(file, added));
    size_t moved = ice__load_u32(file->bytes + file->length - TRAILER_BYTES) + TRAILER_BYTES;
    char *next = file->bytes + file->length - moved;
    memmove(next + added, next, moved);
    file->length += added;
    for (size_t i = 0; i < chunk_count(footer); i++) {
        extent chunk = chunk_extent(footer, i);
        next = put_digest(next, ice__digest_of(file->bytes + chunk.start, chunk.end - chunk.start));
    }
    next = put_digest(next, name);
    put_digest(next, (ice__digest){0});
    put_digest(next, ice__digest_of(file->bytes + tail, file->length - tail));
    return NULL;
}

static ice_error *damaged(const ice__file *file, const char *fault) {
    return ice__damaged(ice__file_name(file), fault);
}

ice_error *ice__object_open(ice__arena *arena, ice__file *file, ice__digest name,
                            ice__sealed_file *out) {
    ice_error *error = ice__pq_file_open(arena, file, &out->parquet);
    if (ice__pq_is_about_contents(error)) {
        ice_error_free(error);
        return damaged(file, "it has no sound Parquet footer");
    }
    ICE__TRY(error);
    const ice__pq_footer *footer = &out->parquet.footer;
    uint64_t seal_end = out->parquet.data_end;
    if (footer->groups.count != (out->parquet.rows > 0) ||
        tail_start(footer) + seal_bytes(footer) > seal_end)
        return damaged(file, "it has no seal");

    uint64_t start = tail_start(footer);
    size_t length = ice__file_size(file) - start;
    char *tail, magic[ICE__PQ_MAGIC_BYTES];
    ICE__NEW(tail, arena, length);
    ICE__TRY(ice__file_read(file, start, length, tail));
    ICE__TRY(ice__file_read(file, 0, sizeof magic, magic));
    char *last = tail + (seal_end - start) - DIGEST_BYTES, stated[DIGEST_BYTES];
    memcpy(stated, last, DIGEST_BYTES);
    put_digest(last, (ice__digest){0});
    if (!has_digest(stated, ice__digest_of(tail, length)) ||
        memcmp(magic, ICE__PQ_MAGIC, sizeof magic) != 0)
        return damaged(file, "its footer's checksum does not match");
    if (!has_digest(last - DIGEST_BYTES, name)) return damaged(file, "it holds another object");
    out->seal = last + DIGEST_BYTES - seal_bytes(footer);
    ICE__NEW_ZEROED(out->is_checked, arena, chunk_count(footer));
    return NULL;
}

ice_error *ice__object_check_chunks(const ice__sealed_file *self, ice__arena *scratch, size_t first,
                                    size_t count) {
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t i = first; i < first + count; i++) {
        if (self->is_checked[i]) continue;
        extent chunk = chunk_extent(&self->parquet.footer, i);
        char *room;
        ice__digest found;
        ICE__NEW(room, scratch, chunk.end - chunk.start);
        ICE__TRY(ice__file_digest(self->parquet.file, chunk.start, chunk.end - chunk.start, room,
                                  &found));
        ice__arena_rewind(scratch, mark);
        if (!has_digest(self->seal + i * DIGEST_BYTES, found))
            return damaged(self->parquet.file, "a column's checksum does not match");
        self->is_checked[i] = true;
    }
    return NULL;
}

/* ---- Whole objects --------------------------------------------------------------------------- */

typedef struct held_file {
    ice__file file;
    const char *bytes;
} held_file;

static ice_error *read_held(ice__file *file, uint64_t offset, size_t length, char *out) {
    memcpy(out, ((held_file *)file)->bytes + offset, length);
    return NULL;
}

static void close_held(ice__file *file) { (void)file; }

/* The bytes that are checked are the very ones that the caller goes on to use. */
static ice_error *check_held(held_file *held, ice__arena *scratch, ice__object object) {
    ice__arena arena = {0};
    ice__sealed_file sealed = {0};
    ice_error *error = ice__object_open(&arena, &held->file, object.name, &sealed);
    if (!error && sealed.parquet.rows != object.rows)
        error = damaged(&held->file, "it has not as many rows as its table says");
    if (!error)
        error = ice__object_check_chunks(&sealed, scratch, 0, chunk_count(&sealed.parquet.footer));
    ice__arena_free(&arena);
    return error;
}

ice_error *ice__object_read(const ice__store *store, ice__worker *worker, ice__object object,
                            char **bytes, size_t *length) {
    static const ice__file_class held_class = {.read = read_held, .close = close_held};
    ice__hash name = ice__digest_digits(object.name);
    const char *path = ice__store_path(store, &worker->scratch, ICE__OBJECTS, name.text);
    ICE__TRY(ice__store_read(&worker->scratch, path, bytes, length));
    if (!*bytes) return ice__damaged(path, "it is missing");
    held_file *held = ice__file_new(&held_class, sizeof *held, path, path);
    ICE__NEED(held);
    held->bytes = *bytes;
    held->file.size = *length;
    ice_error *error = check_held(held, &worker->scratch, object);
    ice__file_release(&held->file);
    return error;
}

ice_error *ice__object_is_wanted(const ice__store *store, ice__worker *worker, ice__object object,
                                 bool *out) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = ice__object_read(store, worker, object, &(char *){0}, &(size_t){0});
    ice__arena_rewind(&worker->scratch, mark);
    *out = false;
    return ice__note_damage(error, out);
}

typedef struct errand {
    ice__store *store;
    ice__objects objects;
    const size_t *drafts;
    atomic_uint_fast64_t bytes;
} errand;

static ice_error *check_object(void *context, ice__worker *worker, size_t index) {
    errand *self = context;
    size_t length = 0;
    ICE__TRY(
        ice__object_read(self->store, worker, self->objects.items[index], &(char *){0}, &length));
    self->bytes += length;
    return NULL;
}

ice_error *ice__objects_check(ice__store *store, ice__objects objects, uint64_t *bytes) {
    errand self = {store, objects};
    ICE__TRY(ice__parallel(&store->run, 0, objects.count, check_object, &self));
    *bytes += self.bytes;
    return NULL;
}

static ice_error *sync_draft(void *context, ice__worker *worker, size_t index) {
    (void)worker;
    const errand *self = context;
    return self->drafts[index] ? ice__store_sync_draft(self->store, self->drafts[index]) : NULL;
}

/* Another writer may have published the object meanwhile. Its file stays, since a query that is
 * reading it would take another for a change. */
static ice_error *publish_drafts(void *context) {
    const errand *self = context;
    ice__worker *worker = self->store->run.workers;
    for (size_t i = 0; i < self->objects.count; i++) {
        ice__hash name = ice__digest_digits(self->objects.items[i].name);
        bool is_wanted = false;
        if (self->drafts[i])
            ICE__TRY(
                ice__object_is_wanted(self->store, worker, self->objects.items[i], &is_wanted));
        if (is_wanted)
            ICE__TRY(ice__store_publish(self->store, self->drafts[i], ICE__OBJECTS, name.text));
    }
    return NULL;
}

/* All are synced first, since a rename between two syncs would cost each a write of the journal. */
ice_error *ice__objects_publish(ice__store *store, ice__objects objects, const size_t *drafts) {
    errand self = {store, objects, drafts};
    ICE__TRY(ice__parallel(&store->run, 0, objects.count, sync_draft, &self));
    return ice__store_locked(store, publish_drafts, &self);
}
