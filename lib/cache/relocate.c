#include "cache/relocate.h"

#include <stdlib.h>

#include "io/bytes/kinds.h"

/* A search gives up after this many records' worth of bytes, and this share of the file. */
#define SEARCHED_RECORDS 8
#define SEARCHED_SHARE 64
#define WINDOW_BYTES ((size_t)256 << 10)

static uint64_t end_of(const ice__read_record *record) { return record->offset + record->length; }

/* Shifts are modulo 2^64, like the offsets that they are added to. */
static uint64_t shift_of(const ice__relocation *self, size_t record) {
    return self->found[record].record.offset - self->records[record].offset;
}

static ice__claim claim_at(ice__relocation *self, size_t record, uint64_t shift,
                           atomic_bool *refuted) {
    ice__claim claim = {self->file, self->records[record], refuted};
    claim.record.offset += shift;
    return claim;
}

/* In a file of another size, what follows the first difference has moved. */
static ice_error *try_in_place(ice__witness *witness, ice__relocation *files, size_t count) {
    size_t total = 0, doubted = 0;
    for (size_t i = 0; i < count; i++) {
        total += files[i].file ? files[i].count : 0;
        doubted += files[i].file && !files[i].is_trusted ? files[i].count : 0;
    }
    ice__claim *claims = NULL;
    ICE__NEW(claims, &witness->run->arena, total);
    ice__claim *next[] = {claims, claims + doubted};
    for (ice__relocation *self = files; self < files + count; self++) {
        if (!self->file) continue;
        bool stops = !self->may_move || ice__file_size(self->file) != self->old_size;
        self->found = next[self->is_trusted];
        next[self->is_trusted] += self->count;
        for (size_t i = 0; i < self->count; i++) {
            self->found[i] = claim_at(self, i, 0, stops ? &self->refuted : NULL);
            self->found[i].holds = true;
        }
    }
    ICE__TRY(ice__witness_test(witness, claims, doubted));
    for (ice__relocation *self = files; self < files + count; self++) {
        for (size_t i = 0; self->file && i < self->count; i++)
            self->refuted = self->refuted || !self->found[i].holds;
    }
    return NULL;
}

/* Tries the lost records from `first` on, or back, under one shift, until one fails. Most wrong
 * shifts fail at once, so the rounds start small. */
static ice_error *try_run(ice__witness *witness, ice__relocation *self, ice__claim *room,
                          size_t first, bool backwards, uint64_t shift) {
    atomic_bool refuted = false;
    size_t step = backwards ? SIZE_MAX : 1;
    for (size_t round = 1, count = 1; count && !refuted; first += count * step, round *= 16) {
        count = 0;
        for (size_t i = first; count < round && i < self->count && !self->found[i].holds; i += step)
            room[count++] = claim_at(self, i, shift, &refuted);
        ICE__TRY(ice__witness_test(witness, room, count));
        for (size_t i = 0; i < count; i++) {
            if (room[i].holds) self->found[first + i * step] = room[i];
        }
    }
    return NULL;
}

typedef struct landmark {
    uint32_t hash;
    size_t record;
} landmark;

static int compare_landmarks(const void *a, const void *b) {
    const landmark *x = a, *y = b;
    if (x->hash != y->hash) return x->hash < y->hash ? -1 : 1;
    return (x->record > y->record) - (x->record < y->record);
}

typedef struct searcher {
    ice__witness *witness;
    ice__relocation *file;
    ice__claim *room;
    landmark *landmarks; /* of the records that were lost when the search began */
    size_t landmark_count;
    char *window;
    uint64_t allowance; /* of each search */
} searcher;

/* The first lost record from `first` on with this landmark, or ICE__NONE. */
static size_t record_marked(const searcher *self, uint32_t hash, size_t first) {
    size_t low = 0;
    for (size_t high = self->landmark_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_landmarks(&self->landmarks[middle], &(landmark){hash, first}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool fits = low < self->landmark_count && self->landmarks[low].hash == hash &&
                !self->file->found[self->landmarks[low].record].holds;
    return fits ? self->landmarks[low].record : ICE__NONE;
}

/* Looks among the bytes from..to-1 for any lost record from `first` on, and follows the run that it
 * starts. Leaves `*found` alone if there is none. */
static ice_error *search(searcher *self, size_t first, uint64_t from, uint64_t to, size_t *found) {
    ice__relocation *file = self->file;
    for (uint64_t spent = 0; from + ICE__LANDMARK_BYTES < to && spent < self->allowance;) {
        size_t length =
            ICE__MIN(to - from, ICE__MIN(self->allowance, WINDOW_BYTES) + ICE__LANDMARK_BYTES);
        ICE__TRY(ice__poll(self->witness->run->workers));
        ICE__TRY(ice__file_peek(file->file, from, length, self->window));
        self->witness->run->bytes_verified += length;
        const char *end = self->window + length - ICE__LANDMARK_BYTES;
        for (const char *at = self->window;
             spent < self->allowance && (at = memchr(at, '\n', (size_t)(end - at))); at++) {
            size_t record = record_marked(self, ice__landmark_at(at), first);
            if (record == ICE__NONE) continue;
            const ice__read_record *old = &file->records[record];
            uint64_t place = from + (uint64_t)(at - self->window) - old->landmark_offset;
            ICE__TRY(try_run(self->witness, file, self->room, record, false, place - old->offset));
            if (file->found[record].holds) {
                *found = record;
                return NULL;
            }
            spent += old->length;
        }
        from += length - ICE__LANDMARK_BYTES;
        spent += length;
    }
    return NULL;
}

static ice_error *list_landmarks(searcher *self) {
    const ice__relocation *file = self->file;
    uint64_t longest = 0;
    ICE__NEW(self->landmarks, &self->witness->run->arena, file->count);
    for (size_t i = 0; i < file->count; i++) {
        longest = ICE__MAX(longest, file->records[i].length);
        if (!file->found[i].holds && file->records[i].landmark)
            self->landmarks[self->landmark_count++] = (landmark){file->records[i].landmark, i};
    }
    qsort(self->landmarks, self->landmark_count, sizeof *self->landmarks, compare_landmarks);
    self->allowance = SEARCHED_RECORDS * longest + ice__file_size(file->file) / SEARCHED_SHARE;
    return NULL;
}

/* A run of lost records lies between the places of its neighbours. A lone one is the edit itself.
 */
static ice_error *search_gaps(searcher *self) {
    const ice__relocation *file = self->file;
    ICE__TRY(list_landmarks(self));
    for (size_t first = 0; first < file->count;) {
        size_t end = first, found = ICE__NONE;
        while (end < file->count && !file->found[end].holds) end++;
        if (end - first > 1) {
            uint64_t from = first ? file->records[first].offset + shift_of(file, first - 1) : 0;
            uint64_t to = end < file->count ? end_of(&file->found[end].record) : UINT64_MAX;
            if (!self->window)
                ICE__NEW(self->window, &self->witness->run->arena,
                         WINDOW_BYTES + ICE__LANDMARK_BYTES);
            to = ICE__MIN(to, ice__file_size(file->file));
            ICE__TRY(search(self, first, ICE__MIN(from, to), to, &found));
        }
        first = (found == ICE__NONE ? end : found) + 1;
    }
    return NULL;
}

static ice_error *find_moved(ice__witness *witness, ice__relocation *self) {
    searcher finder = {witness, self};
    uint64_t growth = ice__file_size(self->file) - self->old_size;
    ICE__NEW(finder.room, &witness->run->arena, self->count);
    if (growth) ICE__TRY(try_run(witness, self, finder.room, self->count - 1, true, growth));
    return search_gaps(&finder);
}

static ice_error *vouch(ice__witness *witness, const ice__relocation *self) {
    ice__read_record *records = NULL;
    size_t held = 0;
    ICE__NEW(records, &witness->run->arena, self->count);
    for (size_t i = 0; i < self->count; i++) {
        if (self->found[i].holds) records[held++] = self->found[i].record;
    }
    return ice__witness_vouch(witness, self->file, records, held);
}

ice_error *ice__relocate(ice__witness *witness, ice__relocation *files, size_t count) {
    ICE__TRY(try_in_place(witness, files, count));
    for (ice__relocation *self = files; self < files + count; self++) {
        if (!self->file) continue;
        if (self->refuted && self->may_move) ICE__TRY(find_moved(witness, self));
        ICE__TRY(vouch(witness, self));
    }
    return NULL;
}

size_t ice__first_record_past(const ice__relocation *self, uint64_t offset) {
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (end_of(&self->records[middle]) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_covered(const ice__relocation *self, size_t first, uint64_t end, uint64_t shift) {
    uint64_t reached = end_of(&self->records[first]);
    for (size_t i = first + 1;
         i < self->count && reached < end && self->records[i].offset <= reached; i++) {
        if (self->found[i].holds && shift_of(self, i) == shift) reached = end_of(&self->records[i]);
    }
    return reached >= end;
}

bool ice__moved_whole(const ice__relocation *self, uint64_t start, uint64_t end, uint64_t *shift) {
    for (size_t i = ice__first_record_past(self, start);
         i < self->count && self->records[i].offset <= start; i++) {
        *shift = shift_of(self, i);
        if (self->found[i].holds && is_covered(self, i, end, *shift)) return true;
    }
    return false;
}
