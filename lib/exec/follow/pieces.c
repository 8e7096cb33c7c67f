#include "exec/follow/pieces.h"

#include "base/memo.h"

#define HASHED_BYTES ((uint64_t)256 << 10)
/* A file is compared with at most this many others that may have been renamed to it. */
#define MOST_CANDIDATES 64

static ice_error *hash_range(ice__worker *worker, ice__file *file, uint64_t start, uint64_t end,
                             ice__digest *out) {
    char *room = NULL;
    ICE__NEW(room, &worker->scratch, ICE__MIN(HASHED_BYTES, end - start));
    *out = (ice__digest){0};
    for (uint64_t at = start; at < end; at += HASHED_BYTES) {
        ice__digest part;
        ICE__TRY(ice__poll(worker));
        ICE__TRY(ice__file_digest(file, at, ICE__MIN(HASHED_BYTES, end - at), room, &part));
        ice__digest_add(out, part);
    }
    return NULL;
}

ice_error *ice__line_ends_at(ice__file *file, uint64_t end, bool *out) {
    char last = 0;
    if (end) ICE__TRY(ice__file_read(file, end - 1, 1, &last));
    *out = last == '\n';
    return NULL;
}

typedef struct hashing {
    ice__piece *pieces;
    const ice__source *source;
} hashing;

static ice_error *hash_piece(void *context, ice__worker *worker, size_t index) {
    const hashing *self = context;
    ice__piece *piece = &self->pieces[index];
    if (piece->is_hashed) return NULL;
    piece->is_hashed = true;
    return hash_range(worker, self->source->files[piece->at.file], piece->at.start, piece->at.end,
                      &piece->bytes);
}

ice_error *ice__pieces_hash(ice__run *run, ice__pieces pieces, const ice__source *source) {
    size_t first = 0, end = pieces.count;
    while (first < end && pieces.items[first].is_hashed) first++;
    while (first < end && pieces.items[end - 1].is_hashed) end--;
    return ice__parallel(run, first, end, hash_piece, &(hashing){pieces.items, source});
}

/* One of the files that there were. */
typedef struct old_file {
    const ice__file *file;
    ice__piece *pieces;
    size_t count;
    bool is_claimed;
} old_file;

/* The search for an old file's pieces in a new one. */
typedef struct search {
    old_file *old;
    ice__file *file;
    size_t index;
    uint64_t shift; /* modulo 2^64 */
} search;

static ice_error *test_piece(void *context, ice__worker *worker, size_t index) {
    const search *self = context;
    ice__piece *piece = &self->old->pieces[index];
    ice__stretch at = {self->index, piece->at.start + self->shift, piece->at.end + self->shift};
    uint64_t size = ice__file_size(self->file);
    bool fits = at.start < at.end && (piece->is_closed ? at.end <= size : at.end == size) &&
                !at.start == !piece->at.start; /* a header stays one */
    if (piece->is_found || !fits) return NULL;
    if (at.start) ICE__TRY(ice__line_ends_at(self->file, at.start, &fits));
    ice__digest bytes = {0};
    if (fits) ICE__TRY(hash_range(worker, self->file, at.start, at.end, &bytes));
    worker->run->bytes_verified += fits ? at.end - at.start : 0;
    piece->is_found = fits && ice__digest_equal(bytes, piece->bytes);
    piece->found = at;
    return NULL;
}

static void trust(old_file *old, size_t index) {
    old->is_claimed = true;
    for (ice__piece *piece = old->pieces; piece < old->pieces + old->count; piece++) {
        piece->found = (ice__stretch){index, piece->at.start, piece->at.end};
        piece->is_found = true;
    }
}

/* On the user's promise, a file is only checked at its start and where it ended. */
static ice_error *spot_check(ice__run *run, search *self, bool *holds) {
    old_file closed = *self->old;
    closed.count -= !closed.pieces[closed.count - 1].is_closed;
    if (!closed.count) return NULL;
    ICE__TRY(ice__parallel(run, closed.count - 1, closed.count, test_piece, self));
    *holds = closed.pieces[0].is_found && closed.pieces[closed.count - 1].is_found;
    if (*holds) trust(&closed, self->index);
    return NULL;
}

static ice_error *search_file(ice__run *run, search *self, bool append_only) {
    old_file *old = self->old;
    bool only_grew = false;
    old->is_claimed = true;
    if (append_only) ICE__TRY(spot_check(run, self, &only_grew));
    ICE__TRY(ice__parallel(run, only_grew ? old->count - 1 : 0, old->count, test_piece, self));
    self->shift = ice__file_size(self->file) - ice__file_size(old->file);
    size_t first_lost = 0;
    while (first_lost < old->count && old->pieces[first_lost].is_found) first_lost++;
    if (self->shift) ICE__TRY(ice__parallel(run, first_lost, old->count, test_piece, self));
    uint64_t covered = 0;
    for (ice__piece *piece = old->pieces; piece < old->pieces + old->count; piece++) {
        piece->is_found &= piece->found.start >= covered;
        if (piece->is_found) covered = piece->found.end;
    }
    return NULL;
}

typedef struct matcher {
    ice__run *run;
    const ice__source *now;
    const ice__reading *readings;
    old_file *olds;
    size_t old_count;
    old_file **namesakes; /* for each new file, the old one with its path, or NULL */
    bool *is_matched;     /* for each new file */
    bool append_only;
} matcher;

static bool may_be_in(const matcher *self, const old_file *old, size_t index) {
    const ice__reading *reading = &self->readings[index];
    return old && old->count && !old->is_claimed &&
           ice__digest_equal(old->pieces->reading, reading->digest) &&
           (reading->is_firm || old->file == self->now->files[index]);
}

/* With `by_start`, the files are taken to be one only if the first piece is still there. */
static ice_error *try_pair(const matcher *self, old_file *old, size_t index, bool by_start) {
    if (self->is_matched[index] || !may_be_in(self, old, index)) return NULL;
    search pair = {old, self->now->files[index], index};
    if (old->file == pair.file) {
        trust(old, index);
    } else {
        if (by_start) ICE__TRY(ice__parallel(self->run, 0, 1, test_piece, &pair));
        if (by_start && !old->pieces->is_found) return NULL;
        ICE__TRY(search_file(self->run, &pair, self->append_only));
    }
    self->is_matched[index] = true;
    return NULL;
}

static ice__digest path_key(const ice__file *file) {
    return ice__digest_of(ice__file_path(file), strlen(ice__file_path(file)));
}

static ice_error *list_files(matcher *self, ice__pieces pieces, const ice__source *before) {
    ice__arena *arena = &self->run->arena;
    ice__memo by_path = {.arena = arena};
    ICE__NEW_ZEROED(self->olds, arena, self->old_count = before->file_count);
    ICE__NEW_ZEROED(self->is_matched, arena, self->now->file_count);
    ICE__NEED(self->namesakes = ice__arena_alloc(arena, self->now->file_count, sizeof(void *)));
    for (size_t i = 0; i < pieces.count; i++) {
        old_file *old = &self->olds[pieces.items[i].at.file];
        if (!old->count++) old->pieces = &pieces.items[i];
    }
    for (size_t i = 0; i < self->old_count; i++) {
        self->olds[i].file = before->files[i];
        ICE__TRY(ice__memo_put(&by_path, path_key(before->files[i]), &self->olds[i]));
    }
    for (size_t i = 0; i < self->now->file_count; i++)
        self->namesakes[i] = ice__memo_get(&by_path, path_key(self->now->files[i]));
    return NULL;
}

static ice_error *find_renamed(const matcher *self, size_t index) {
    size_t tried = 0;
    for (size_t i = 0; i < self->old_count && !self->is_matched[index] && tried < MOST_CANDIDATES;
         i++) {
        if (&self->olds[i] == self->namesakes[index] || !may_be_in(self, &self->olds[i], index))
            continue;
        ICE__TRY(try_pair(self, &self->olds[i], index, true));
        tried++;
    }
    return NULL;
}

ice_error *ice__pieces_match(ice__run *run, ice__pieces pieces, const ice__source *before,
                             const ice__source *now, const ice__reading *readings) {
    ice__file_set_traits traits = {0};
    (void)ice__file_set_traits_of(now, &traits);
    matcher self = {run, now, readings, .append_only = traits.append_only};
    ICE__TRY(list_files(&self, pieces, before));
    for (size_t i = 0; i < now->file_count; i++)
        ICE__TRY(try_pair(&self, self.namesakes[i], i, true));
    for (size_t i = 0; i < now->file_count; i++) ICE__TRY(find_renamed(&self, i));
    /* What is left of a file may have been edited at its start. */
    for (size_t i = 0; i < now->file_count; i++)
        if (readings[i].is_divisible) ICE__TRY(try_pair(&self, self.namesakes[i], i, false));
    return NULL;
}
