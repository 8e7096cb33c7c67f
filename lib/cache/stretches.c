/* The stored form is two counts, a heading and the evidence for each file, and then the stretches.
 */
#include "cache/stretches.h"

#include <stdlib.h>

typedef struct counts {
    uint64_t files, stretches;
} counts;

typedef struct heading {
    ice__digest path, reading;
    uint64_t ends_a_line; /* if not, the last record would go on into whatever is appended */
} heading;

typedef struct stored_stretch {
    uint64_t file, start, end, tag;
} stored_stretch;

static ice_error *write_file(ice__witness *witness, ice__file *file, ice__reading reading,
                             ice__buffer *out, bool *sound) {
    char last = 0;
    if (reading.is_divisible && ice__file_size(file))
        ICE__TRY(ice__file_read(file, ice__file_size(file) - 1, 1, &last));
    ice__buffer_append(out, &(heading){ice__path_digest(file), reading.digest, last == '\n'},
                       sizeof(heading));
    *sound &= reading.is_firm;
    return ice__file_evidence_write(witness, &file, 1, out, sound);
}

ice_error *ice__stretches_write(ice__witness *witness, ice__scanned scanned,
                                ice__tagged_stretches stretches, ice__buffer *out, bool *sound) {
    const ice__source *source = scanned.source;
    ice__reading *readings = NULL;
    ICE__TRY(ice__readings_of(source, &witness->run->arena, scanned.columns, scanned.column_count,
                              &readings));
    ice__buffer_append(out, &(counts){source->file_count, stretches.count}, sizeof(counts));
    for (size_t i = 0; i < source->file_count; i++)
        ICE__TRY(write_file(witness, source->files[i], readings[i], out, sound));
    for (const ice__tagged_stretch *next = stretches.items;
         next < stretches.items + stretches.count; next++)
        ice__buffer_append(
            out, &(stored_stretch){next->at.file, next->at.start, next->at.end, next->tag},
            sizeof(stored_stretch));
    return ice__buffer_check(out);
}

/* A file that stored work has read, beside the one that has its path now. */
typedef struct comparison {
    const heading *heading;
    const ice__file_evidence *evidence;
    const ice__read_record *records;
    ice__file *file; /* NULL if it is gone, or is read in another way */
    size_t index;    /* among the source's files */
    bool is_divisible, is_trusted;
    /* For each record, the claim that it is where it was, and that it has moved with the end. */
    ice__claim *in_place, *moved;
    atomic_bool refuted[2];
    uint64_t matched_to; /* the end, in the new file, of the last stretch that holds */
} comparison;

typedef struct matcher {
    ice__witness *witness;
    comparison *files;
    size_t file_count, record_count;
    bool append_only;
} matcher;

static uint64_t growth_of(const comparison *self) {
    return ice__file_size(self->file) - self->evidence->stamp.size;
}

static ice_error *pair_files(matcher *self, ice__scanned scanned, const char **cursor) {
    ice__arena *arena = &self->witness->run->arena;
    const ice__source *source = scanned.source;
    ice__reading *readings = NULL;
    ice__memo by_path = {.arena = arena};
    ICE__TRY(ice__readings_of(source, arena, scanned.columns, scanned.column_count, &readings));
    for (size_t i = 0; i < source->file_count; i++)
        ICE__TRY(ice__memo_put(&by_path, ice__path_digest(source->files[i]), &readings[i]));
    for (comparison *old = self->files; old < self->files + self->file_count; old++) {
        old->heading = (const heading *)*cursor;
        *cursor += sizeof(heading);
        old->evidence = ice__file_evidence_read(cursor, &old->records);
        ice__reading *now = ice__memo_get(&by_path, old->heading->path);
        if (!now || !now->is_firm || !ice__digest_equal(now->digest, old->heading->reading))
            continue;
        now->is_firm = false; /* a path that is listed twice is matched once */
        old->index = (size_t)(now - readings);
        old->file = source->files[old->index];
        old->is_divisible = now->is_divisible;
        old->is_trusted = ice__file_evidence_stands(old->evidence, old->file, self->append_only);
        if (!old->is_divisible && growth_of(old)) old->file = NULL;
        if (old->file) self->record_count += old->evidence->record_count;
    }
    return NULL;
}

/* On the user's promise, a file that has grown is only checked at its start and where it ended.
 * That is enough to notice one that was rotated. */
static ice_error *spot_check(matcher *self) {
    ice__claim *claims = NULL, *next = NULL;
    ICE__NEW(claims, &self->witness->run->arena, 2 * self->file_count);
    for (int phase = 0; phase < 2; phase++) {
        if (phase) ICE__TRY(ice__witness_test(self->witness, claims, (size_t)(next - claims)));
        next = claims;
        for (comparison *old = self->files; old < self->files + self->file_count; old++) {
            if (!old->file || !old->evidence->record_count ||
                ice__file_size(old->file) <= old->evidence->stamp.size)
                continue;
            old->is_trusted = phase && next[0].holds && next[1].holds;
            *next++ = (ice__claim){old->file, old->records[0]};
            *next++ = (ice__claim){old->file, old->records[old->evidence->record_count - 1]};
        }
    }
    return NULL;
}

/* In a file of another size, what follows the first difference has moved. So records are tried in
 * place from the start, and moved from the end, each until one fails. */
static ice_error *test_records(matcher *self, bool moved) {
    ice__claim *claims = NULL, *next = NULL;
    ICE__NEW(claims, &self->witness->run->arena, self->record_count);
    next = claims;
    for (comparison *old = self->files; old < self->files + self->file_count; old++) {
        if (!old->file || old->is_trusted || (moved && !(old->refuted[0] && old->is_divisible)))
            continue;
        size_t count = old->evidence->record_count;
        atomic_bool *refuted = growth_of(old) || !old->is_divisible ? &old->refuted[moved] : NULL;
        *(moved ? &old->moved : &old->in_place) = next;
        for (size_t i = 0; i < count; i++, next++) {
            *next = (ice__claim){old->file, old->records[moved ? count - 1 - i : i], refuted};
            next->record.offset += moved ? growth_of(old) : 0;
        }
    }
    return ice__witness_test(self->witness, claims, (size_t)(next - claims));
}

static bool record_holds(const comparison *old, size_t record, bool moved) {
    if (moved) return old->moved && old->moved[old->evidence->record_count - 1 - record].holds;
    return old->is_trusted || old->in_place[record].holds;
}

/* Whether the bytes start..end-1 of the old file are all in records that hold. Records rise in both
 * their starts and their ends. */
static bool is_covered(const comparison *old, uint64_t start, uint64_t end, bool moved) {
    size_t low = 0, count = old->evidence->record_count;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (old->records[middle].offset + old->records[middle].length <= start)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < count && start < end && old->records[i].offset <= start; i++) {
        if (record_holds(old, i, moved)) start = old->records[i].offset + old->records[i].length;
    }
    return start >= end;
}

static ice__tagged_stretch match_stretch(comparison *old, stored_stretch stored) {
    ice__tagged_stretch found = {{old->index, stored.start, stored.end}, stored.tag};
    if (!old->file || !old->is_divisible) {
        found.holds = old->file && !old->refuted[0];
        return found;
    }
    bool is_open = stored.end == old->evidence->stamp.size && !old->heading->ends_a_line;
    for (int moved = 0; moved < 2 && !found.holds; moved++) {
        uint64_t shift = moved ? growth_of(old) : 0;
        found.at = (ice__stretch){old->index, stored.start + shift, stored.end + shift};
        /* The byte before a stretch is the end of a line, which shows that a record starts there.
         */
        found.holds = (stored.start || !moved) &&
                      is_covered(old, stored.start - (stored.start != 0), stored.end, moved) &&
                      found.at.start >= old->matched_to &&
                      (!is_open || found.at.end == ice__file_size(old->file));
    }
    if (found.holds) old->matched_to = found.at.end;
    return found;
}

static ice_error *vouch(const matcher *self, const comparison *old) {
    size_t count = old->evidence->record_count, held = 0;
    ice__read_record *records = NULL;
    ICE__NEW(records, &self->witness->run->arena, 2 * count);
    for (size_t i = 0; i < count; i++) {
        if (record_holds(old, i, false)) records[held++] = old->records[i];
        if (record_holds(old, i, true)) records[held++] = old->moved[count - 1 - i].record;
    }
    return ice__witness_vouch(self->witness, old->file, records, held);
}

ice_error *ice__stretches_match(ice__witness *witness, ice__scanned scanned, const char **cursor,
                                ice__tagged_stretches *out) {
    const counts *stored = (const counts *)*cursor;
    ice__file_set_traits traits = {0};
    (void)ice__file_set_traits_of(scanned.source, &traits);
    matcher self = {witness, .file_count = stored->files, .append_only = traits.append_only};
    ICE__NEW_ZEROED(self.files, &witness->run->arena, self.file_count);
    *cursor += sizeof *stored;
    ICE__TRY(pair_files(&self, scanned, cursor));
    if (self.append_only) ICE__TRY(spot_check(&self));
    ICE__TRY(test_records(&self, false));
    ICE__TRY(test_records(&self, true));
    for (const comparison *old = self.files; old < self.files + self.file_count; old++) {
        if (old->file) ICE__TRY(vouch(&self, old));
    }
    ICE__NEW(out->items, &witness->run->arena, out->count = stored->stretches);
    for (size_t i = 0; i < out->count; i++, *cursor += sizeof(stored_stretch)) {
        const stored_stretch *next = (const stored_stretch *)*cursor;
        out->items[i] = match_stretch(&self.files[next->file], *next);
    }
    return NULL;
}

static int compare_places(const void *a, const void *b) {
    const ice__tagged_stretch *x = a, *y = b;
    if (x->at.file != y->at.file) return x->at.file < y->at.file ? -1 : 1;
    if (x->at.start != y->at.start) return x->at.start < y->at.start ? -1 : 1;
    return (x->tag > y->tag) - (x->tag < y->tag);
}

void ice__stretches_tidy(ice__tagged_stretches *stretches) {
    size_t kept = 0;
    for (size_t i = 0; i < stretches->count; i++) {
        const ice__tagged_stretch *next = &stretches->items[i];
        if (next->holds && next->at.start < next->at.end) stretches->items[kept++] = *next;
    }
    stretches->count = kept;
    if (kept) qsort(stretches->items, kept, sizeof *stretches->items, compare_places);
}

ice_error *ice__stretches_missing(ice__arena *arena, const ice__source *source,
                                  ice__tagged_stretches held, ice__stretch **out, size_t *count,
                                  uint64_t *bytes) {
    ICE__NEW(*out, arena, source->file_count + held.count);
    *count = 0;
    const ice__tagged_stretch *next = held.items, *last = held.items + held.count;
    for (size_t file = 0; file < source->file_count; file++) {
        for (uint64_t from = 0, size = ice__file_size(source->files[file]);
             from < size || (next < last && next->at.file == file);) {
            bool found = next < last && next->at.file == file;
            uint64_t to = found ? next->at.start : size;
            if (from < to) (*out)[(*count)++] = (ice__stretch){file, from, to};
            *bytes += from < to ? to - from : 0;
            from = found ? next++->at.end : size;
        }
    }
    return NULL;
}
