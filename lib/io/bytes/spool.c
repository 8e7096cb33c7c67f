/* Spooled files: lists of pieces of a shared temporary file. */
#include "io/bytes/spool.h"

#include <unistd.h>

#include "io/spill.h"

struct ice__spool {
    atomic_size_t references;
    atomic_int descriptor;
    _Atomic uint64_t size;
};

typedef struct ice__spooled_piece {
    uint64_t offset; /* in the file */
    ice__extent stored;
} piece;

ice__spool *ice__spool_new(void) {
    ice__spool *spool = ice__alloc_zeroed(NULL, 1, sizeof *spool);
    if (!spool) return NULL;
    atomic_init(&spool->references, 1);
    atomic_init(&spool->descriptor, -1);
    return spool;
}

void ice__spool_release(ice__spool *spool) {
    if (!spool || atomic_fetch_sub(&spool->references, 1) != 1) return;
    if (spool->descriptor >= 0) close(spool->descriptor);
    ice__free(spool);
}

static ice_error *make_temporary_file(ice__spool *spool, const ice__run *run) {
    int descriptor, none = -1;
    ICE__TRY(ice__temporary_file(run, &descriptor));
    if (!atomic_compare_exchange_strong(&spool->descriptor, &none, descriptor)) close(descriptor);
    return NULL;
}

static piece piece_at(ice__spooled *self, uint64_t offset) {
    uv_mutex_lock(&self->file.lock);
    size_t low = 0, high = self->piece_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(self->pieces[middle].offset <= offset ? &low : &high) = middle;
    }
    piece found = self->pieces[low];
    uv_mutex_unlock(&self->file.lock);
    return found;
}

static ice_error *read_spooled(ice__file *file, uint64_t offset, size_t length, char *out) {
    ice__spooled *self = (ice__spooled *)file;
    for (size_t done = 0; done < length;) {
        piece found = piece_at(self, offset + done);
        uint64_t skipped = offset + done - found.offset;
        size_t count = ICE__MIN(length - done, found.stored.length - skipped);
        int failure = ice__read_fully(self->spool->descriptor, out + done, count,
                                      found.stored.offset + skipped);
        if (failure)
            return ice__fail_system(failure, "cannot read the temporary copy of %s", file->name);
        done += count;
    }
    return NULL;
}

static void close_spooled(ice__file *file) {
    ice__spooled *self = (ice__spooled *)file;
    ice__spool_release(self->spool);
    ice__free(self->pieces);
}

static const ice__file_class spooled_class = {.read = read_spooled, .close = close_spooled};

ice__spooled *ice__spooled_new(ice__spool *spool, const char *path, const char *name) {
    ice__spooled *self = ice__file_new(&spooled_class, sizeof *self, path, name);
    if (!self) return NULL;
    if (spool) atomic_fetch_add(&spool->references, 1);
    self->spool = spool ? spool : ice__spool_new();
    if (self->spool) return self;
    ice__file_release(&self->file);
    return NULL;
}

static ice_error *add_piece(ice__spooled *self, ice__extent stored) {
    ice__extent *last = self->piece_count ? &self->pieces[self->piece_count - 1].stored : NULL;
    if (last && last->offset + last->length == stored.offset) {
        last->length += stored.length;
    } else {
        ICE__TRY(ICE__RESERVE(NULL, self->pieces, self->piece_capacity, self->piece_count + 1));
        self->pieces[self->piece_count++] = (piece){self->file.size, stored};
    }
    self->file.size += stored.length;
    return NULL;
}

ice_error *ice__spooled_append(ice__spooled *file, const ice__run *run, const char *bytes,
                               size_t length) {
    if (!length) return NULL;
    ice__spool *spool = file->spool;
    if (spool->descriptor < 0) ICE__TRY(make_temporary_file(spool, run));
    ice__extent stored = {atomic_fetch_add(&spool->size, length), length};
    int failure = ice__write_fully(spool->descriptor, bytes, length, stored.offset);
    if (failure)
        return ice__fail_system(failure, "cannot keep a temporary copy of %s in %s",
                                file->file.name, run->settings.temp_dir);
    uv_mutex_lock(&file->file.lock);
    ice_error *error = add_piece(file, stored);
    uv_mutex_unlock(&file->file.lock);
    return error;
}
