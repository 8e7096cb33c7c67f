#include "cache/parity.h"

#include <fcntl.h>
#include <unistd.h>

#include "cache/xor.h"
#include "io/bytes/kinds.h"
#include "io/spill.h"

/* A frame has at least this many times the bytes of its fold, and a first scan makes at most this
 * many frames. */
#define LEAST_TURNS 128
#define MOST_FIRST_FRAMES 32
#define MOST_LOST_STRETCHES 256
/* The unit in which bytes are folded in, and in which threads lock a fold. */
#define TILE_BYTES ((size_t)16 << 10)
#define LOCKS 256
#define MOST_WIDTH ((uint64_t)64 << 20)

typedef struct heading {
    uint64_t width; /* of a fold; 0 if there is no parity */
    uint64_t turns; /* a frame has width * turns positions */
    uint64_t used;  /* positions */
} heading;

typedef struct watched_gap {
    ice__stretch at;
    ice__file *file;
    uint64_t position;
    atomic_bool *is_folded; /* for each tile */
} watched_gap;

struct ice__parity {
    ice__reuse *reuse;
    ice__digest owner;
    heading heading;
    const ice__digest *old_names; /* of the folds' files, which are their checksums */
    size_t old_count;
    ice__digest *names;
    char **folds; /* NULL for a frame that has not changed */
    size_t frame_count;
    watched_gap *gaps;
    size_t gap_count;
    uint64_t gap_bytes;
    atomic_bool locks[LOCKS];
};

static ice__run *run_of(const ice__parity *self) { return self->reuse->witness.run; }

static size_t frame_of(const ice__parity *self, uint64_t position) {
    return position / self->heading.width / self->heading.turns;
}

static size_t count_frames(const ice__parity *self) {
    return self->heading.used ? frame_of(self, self->heading.used - 1) + 1 : 0;
}

ice_error *ice__parity_create(ice__reuse *reuse, ice__digest owner, ice__parity **out) {
    ICE__NEW_ZEROED(*out, &reuse->witness.run->arena, 1);
    (*out)->reuse = reuse;
    (*out)->owner = owner;
    return NULL;
}

static ice_error *grow_frames(ice__parity *self) {
    size_t count = count_frames(self);
    ice__digest *names = NULL;
    char **folds = NULL;
    ICE__NEW_ZEROED(names, &run_of(self)->arena, count);
    ICE__NEW_ZEROED(folds, &run_of(self)->arena, count);
    for (size_t i = 0; i < self->old_count; i++) names[i] = self->old_names[i];
    for (size_t i = 0; i < self->frame_count; i++) folds[i] = self->folds[i];
    self->names = names;
    self->folds = folds;
    self->frame_count = count;
    return NULL;
}

ice_error *ice__parity_read(ice__reuse *reuse, ice__digest owner, ice__cursor *cursor,
                            ice__parity **out) {
    const heading *stored = NULL;
    ice__parity *self = *out = NULL;
    ICE__TAKE(stored, cursor, 1);
    if (!stored->width) return NULL;
    if (stored->width > MOST_WIDTH || !stored->turns) return ice__fail_damaged();
    ICE__TRY(ice__parity_create(reuse, owner, &self));
    self->heading = *stored;
    ICE__TAKE(self->old_names, cursor, self->old_count = count_frames(self));
    *out = self;
    return grow_frames(self);
}

/* Folds bytes onto those of `folds` that are not NULL. Several threads call this at once. */
static void fold_in(ice__parity *self, char *const *folds, uint64_t position, const char *bytes,
                    size_t length) {
    while (length) {
        size_t frame = frame_of(self, position), phase = position % self->heading.width;
        size_t part = ICE__MIN(
            ICE__MIN(TILE_BYTES - phase % TILE_BYTES, self->heading.width - phase), length);
        atomic_bool *lock = &self->locks[phase / TILE_BYTES % LOCKS];
        if (frame < self->frame_count && folds[frame]) {
            while (atomic_exchange_explicit(lock, true, memory_order_acquire)) uv_sleep(0);
            ICE__FOR_ISA(ice__xors, run_of(self)->settings.isa)
                ->onto(folds[frame] + phase, bytes, part);
            atomic_store_explicit(lock, false, memory_order_release);
        }
        position += part;
        bytes += part;
        length -= part;
    }
}

static ice__digest name_of(const ice__parity *self, const char *fold) {
    ice__digest name = self->owner;
    ice__digest_bytes(&name, fold, self->heading.width);
    return name;
}

/* Leaves the fold NULL if its file is gone or damaged: that frame's bytes cannot be got back. */
static ice_error *load_fold(ice__parity *self, size_t frame) {
    ice__arena *arena = &run_of(self)->arena;
    size_t width = self->heading.width;
    char *fold = NULL;
    if (self->folds[frame]) return NULL;
    ICE__NEW_ZEROED(fold, arena, width);
    if (frame >= self->old_count) {
        self->folds[frame] = fold;
        return NULL;
    }
    const char *path = ice__cache_path(self->reuse->cache, arena, self->names[frame], "parity");
    ICE__NEED(path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor >= 0 && ice__read_fully(descriptor, fold, width, 0) == 0 &&
        ice__digest_equal(name_of(self, fold), self->names[frame]))
        self->folds[frame] = fold;
    if (descriptor >= 0) (void)close(descriptor);
    return NULL;
}

/* ---- Folding in what a scan reads ------------------------------------------------------------ */

typedef struct watched_file {
    ice__file file;
    ice__parity *parity;
    watched_gap *gaps;
    size_t gap_count;
} watched_file;

static uint64_t tile_end(const watched_gap *gap, size_t tile) {
    return ICE__MIN(gap->at.start + (tile + 1) * TILE_BYTES, gap->at.end);
}

/* Reads overlap, so each tile is folded in by the first that has all of it. */
static void fold_tiles(ice__parity *self, const watched_gap *gap, uint64_t offset, size_t length,
                       const char *bytes) {
    size_t tile = ice__ceil_div(offset - ICE__MIN(offset, gap->at.start), TILE_BYTES);
    for (uint64_t start = gap->at.start + tile * TILE_BYTES;
         start < gap->at.end && tile_end(gap, tile) <= offset + length;
         start += TILE_BYTES, tile++) {
        if (!atomic_exchange(&gap->is_folded[tile], true))
            fold_in(self, self->folds, gap->position + (start - gap->at.start),
                    bytes + (start - offset), tile_end(gap, tile) - start);
    }
}

static ice_error *read_watched(ice__file *file, uint64_t offset, size_t length, char *out) {
    const watched_file *self = (watched_file *)file;
    ICE__TRY(ice__file_read(self->gaps->file, offset, length, out));
    for (size_t i = 0; self->gaps->is_folded && i < self->gap_count; i++)
        fold_tiles(self->parity, &self->gaps[i], offset, length, out);
    return NULL;
}

static const ice__file_class watched_class = {read_watched};

ice_error *ice__parity_watch(ice__parity *self, const ice__source *source, ice__gaps gaps,
                             ice__source **view) {
    ice__arena *arena = &run_of(self)->arena;
    ice__file **views = ice__arena_zeroed(arena, source->file_count, sizeof(void *));
    ICE__NEED(views);
    ICE__NEW(self->gaps, arena, self->gap_count = gaps.count);
    self->gap_bytes = gaps.bytes;
    for (size_t i = 0, position = self->heading.used; i < gaps.count; i++) {
        ice__stretch at = gaps.items[i];
        ice__file *file = source->files[at.file];
        self->gaps[i] = (watched_gap){at, file, position};
        position += at.end - at.start;
        if (!views[at.file]) {
            ICE__TRY(ice__file_view(arena, &watched_class, sizeof(watched_file), file,
                                    ice__file_size(file), &views[at.file]));
            ((watched_file *)views[at.file])->parity = self;
            ((watched_file *)views[at.file])->gaps = &self->gaps[i];
        }
        ((watched_file *)views[at.file])->gap_count++;
    }
    return ice__source_viewing(source, arena, views, view);
}

ice_error *ice__parity_begin(ice__parity *self, size_t morsel_count) {
    heading *head = &self->heading;
    if (!self->gap_bytes) return NULL;
    if (!head->width) {
        /* An edit where two blocks meet loses both. */
        size_t block = self->gap_bytes / ICE__MAX(morsel_count, 1);
        head->width = ICE__MIN(ice__round_up(2 * block + block / 4 + 1, 64), MOST_WIDTH);
        head->turns = ICE__MAX(LEAST_TURNS, self->gap_bytes / head->width / MOST_FIRST_FRAMES + 1);
    }
    size_t first = frame_of(self, head->used);
    head->used += self->gap_bytes;
    ICE__TRY(grow_frames(self));
    for (size_t frame = first; frame < self->frame_count; frame++) ICE__TRY(load_fold(self, frame));
    for (watched_gap *gap = self->gaps; gap < self->gaps + self->gap_count; gap++)
        ICE__NEW_ZEROED(gap->is_folded, &run_of(self)->arena,
                        ice__ceil_div(gap->at.end - gap->at.start, TILE_BYTES));
    return NULL;
}

uint64_t ice__parity_position(const ice__parity *self, ice__stretch stretch) {
    size_t low = 0;
    for (size_t high = self->gap_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        ice__stretch at = self->gaps[middle].at;
        bool is_later = at.file != stretch.file ? at.file > stretch.file : at.start > stretch.start;
        *(is_later ? &high : &low) = middle;
    }
    return self->gaps[low].position + (stretch.start - self->gaps[low].at.start);
}

uint64_t ice__parity_grain(const ice__parity *self) { return self->heading.width / 8; }

/* ---- Folding in other bytes ------------------------------------------------------------------ */

typedef struct piece {
    ice__file *file;
    uint64_t offset, length, position;
} piece;

typedef struct folding {
    ice__parity *parity;
    char *const *folds;
    const piece *pieces;
} folding;

static ice_error *fold_piece(void *context, ice__worker *worker, size_t index) {
    const folding *self = context;
    const piece *next = &self->pieces[index];
    char *bytes = NULL;
    ICE__NEW(bytes, &worker->scratch, next->length);
    ICE__TRY(ice__file_peek(next->file, next->offset, next->length, bytes));
    fold_in(self->parity, self->folds, next->position, bytes, next->length);
    return NULL;
}

/* Takes over a buffer of pieces. */
static ice_error *fold_pieces(ice__parity *self, char *const *folds, ice__buffer *pieces) {
    ice_error *error = ice__buffer_check(pieces);
    if (!error)
        error = ice__parallel(run_of(self), 0, pieces->length / sizeof(piece), fold_piece,
                              &(folding){self, folds, (piece *)pieces->bytes});
    ice__buffer_free(pieces);
    return error;
}

static ice_error *fold_unread(ice__parity *self) {
    ice__buffer pieces = {0};
    for (const watched_gap *gap = self->gaps; gap < self->gaps + self->gap_count; gap++) {
        size_t count = ice__ceil_div(gap->at.end - gap->at.start, TILE_BYTES);
        for (size_t first = 0, end = 0; gap->is_folded && first < count;
             first = ICE__MAX(end, first + 1)) {
            for (end = first; end < count && end - first < 16 && !gap->is_folded[end];) end++;
            uint64_t start = gap->at.start + first * TILE_BYTES;
            if (end > first)
                ice__buffer_append(&pieces,
                                   &(piece){gap->file, start, tile_end(gap, end - 1) - start,
                                            gap->position + first * TILE_BYTES},
                                   sizeof(piece));
        }
    }
    return fold_pieces(self, self->folds, &pieces);
}

static ice_error *store_fold(void *parity, ice__worker *worker, size_t frame) {
    const ice__parity *self = parity;
    const ice__cache *cache = self->reuse->cache;
    ice__digest *name = &self->names[frame];
    if (!self->folds[frame]) {
        (void)ice__cache_retain(cache, &worker->scratch, *name, "parity");
        return NULL;
    }
    *name = name_of(self, self->folds[frame]);
    return ice__cache_put(cache, &worker->scratch, *name, "parity", self->folds[frame],
                          self->heading.width);
}

ice_error *ice__parity_write(ice__parity *self, ice__buffer *out) {
    ice__buffer_append(out, self ? &self->heading : &(heading){0}, sizeof(heading));
    if (!self || !self->heading.width) return NULL;
    ICE__TRY(fold_unread(self));
    ICE__TRY(ice__parallel(run_of(self), 0, self->frame_count, store_fold, self));
    ice__buffer_append(out, self->names, self->frame_count * sizeof *self->names);
    return ice__cache_grew(self->reuse->cache, self->gap_bytes / self->heading.turns);
}

void ice__parity_remove(const ice__parity *old, const ice__parity *now) {
    for (size_t i = 0; old && i < old->old_count; i++) {
        if (!now || i >= now->frame_count || !ice__digest_equal(old->old_names[i], now->names[i]))
            ice__cache_remove(old->reuse->cache, &run_of(old)->arena, old->old_names[i], "parity");
    }
}

/* ---- Recovery -------------------------------------------------------------------------------- */

static uint64_t length_of(const ice__tagged_stretch *stretch) {
    return stretch->at.end - stretch->at.start;
}

static size_t last_frame_of(const ice__parity *self, const ice__tagged_stretch *stretch) {
    return frame_of(self, stretch->mark + length_of(stretch) - 1);
}

static bool collide(const ice__parity *self, const ice__tagged_stretch *a,
                    const ice__tagged_stretch *b) {
    uint64_t width = self->heading.width;
    uint64_t ahead = (b->mark % width + width - a->mark % width) % width;
    return frame_of(self, a->mark) <= last_frame_of(self, b) &&
           frame_of(self, b->mark) <= last_frame_of(self, a) &&
           (ahead < length_of(a) || width - ahead < length_of(b));
}

bool ice__parity_covers(const ice__parity *self, ice__tagged_stretches stretches) {
    const ice__tagged_stretch *lost[MOST_LOST_STRETCHES];
    size_t count = 0;
    for (const ice__tagged_stretch *next = stretches.items;
         next < stretches.items + stretches.count; next++) {
        if (next->mark > self->heading.used || length_of(next) > self->heading.used - next->mark)
            return false;
        if (next->fate == ICE__HOLDS) continue;
        if (count == MOST_LOST_STRETCHES || length_of(next) > self->heading.width) return false;
        for (size_t i = 0; i < count; i++) {
            if (collide(self, lost[i], next)) return false;
        }
        lost[count++] = next;
    }
    return true;
}

static ice_error *copy_fold(ice__parity *self, size_t frame, char **copies) {
    ICE__TRY(load_fold(self, frame));
    if (!self->folds[frame]) return ice__fail_damaged();
    if (!copies[frame])
        ICE__NEED(copies[frame] = ice__arena_copy(&run_of(self)->arena, self->folds[frame],
                                                  self->heading.width, 1));
    return NULL;
}

static ice_error *take_out(ice__parity *self, char *const *copies,
                           const ice__tagged_stretch *stretch, char **out) {
    ICE__NEW(*out, &run_of(self)->arena, length_of(stretch));
    for (uint64_t done = 0, part = 0; done < length_of(stretch); done += part) {
        uint64_t position = stretch->mark + done, phase = position % self->heading.width;
        part = ICE__MIN(self->heading.width - phase, length_of(stretch) - done);
        memcpy(*out + done, copies[frame_of(self, position)] + phase, part);
    }
    fold_in(self, self->folds, stretch->mark, *out, length_of(stretch));
    return NULL;
}

ice_error *ice__parity_recover(ice__parity *self, const ice__source *source,
                               ice__tagged_stretches stretches, char **bytes) {
    const ice__tagged_stretch *all = stretches.items;
    char **copies = NULL;
    ICE__NEW_ZEROED(copies, &run_of(self)->arena, self->frame_count);
    for (size_t i = 0; i < stretches.count; i++) {
        if (all[i].fate == ICE__HOLDS) continue;
        ICE__TRY(copy_fold(self, frame_of(self, all[i].mark), copies));
        ICE__TRY(copy_fold(self, last_frame_of(self, &all[i]), copies));
    }
    ice__buffer pieces = {0};
    for (size_t i = 0; i < stretches.count; i++) {
        if (all[i].fate == ICE__HOLDS &&
            (copies[frame_of(self, all[i].mark)] || copies[last_frame_of(self, &all[i])]))
            ice__buffer_append(&pieces,
                               &(piece){source->files[all[i].at.file], all[i].at.start,
                                        length_of(&all[i]), all[i].mark},
                               sizeof(piece));
    }
    ICE__TRY(fold_pieces(self, copies, &pieces));
    for (size_t i = 0; i < stretches.count; i++) {
        if (all[i].fate != ICE__HOLDS) ICE__TRY(take_out(self, copies, &all[i], &bytes[i]));
    }
    return NULL;
}
