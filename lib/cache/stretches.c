/* The stored form is two counts; a heading, the row groups and the evidence for each file; and then
 * the stretches. */
#include "cache/stretches.h"

#include <stdlib.h>

#include "cache/row_groups.h"

typedef struct counts {
    uint64_t files, stretches;
} counts;

typedef struct heading {
    ice__digest path, reading;
    uint64_t ends_a_line; /* if not, the last record would go on into whatever is appended */
    uint64_t group_count, pages_end, footer_start;
} heading;

typedef struct stored_stretch {
    uint64_t file, start, end, tag, mark;
} stored_stretch;

static ice_error *write_file(ice__witness *witness, ice__scanned scanned, size_t index,
                             ice__reading reading, ice__buffer *out, bool *sound) {
    ice__file *file = scanned.source->files[index];
    ice__row_groups groups;
    bool ends_a_line = false;
    if (reading.is_divisible) ICE__TRY(ice__file_ends_a_line(file, &ends_a_line));
    ICE__TRY(ice__row_groups_of(scanned.source, index, &witness->run->arena, scanned.columns,
                                scanned.column_count, &groups));
    ice__buffer_append(out,
                       &(heading){ice__path_digest(file), reading.digest, ends_a_line, groups.count,
                                  groups.pages_end, groups.footer_start},
                       sizeof(heading));
    ice__buffer_append(out, groups.items, groups.count * sizeof *groups.items);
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
        ICE__TRY(write_file(witness, scanned, i, readings[i], out, sound));
    for (const ice__tagged_stretch *next = stretches.items;
         next < stretches.items + stretches.count; next++)
        ice__buffer_append(
            out,
            &(stored_stretch){next->at.file, next->at.start, next->at.end, next->tag, next->mark},
            sizeof(stored_stretch));
    return ice__buffer_check(out);
}

/* A file that stored work has read, beside the one that has its path now. */
typedef struct comparison {
    const heading *heading;
    const ice__file_evidence *evidence;
    ice__relocation *records;
    ice__fate fate;      /* of its stretches that do not hold */
    size_t index;        /* among the source's files */
    uint64_t matched_to; /* the end, in the new file, of the last stretch that holds */
    ice__moved_groups groups;
} comparison;

typedef struct matcher {
    ice__witness *witness;
    ice__scanned scanned;
    comparison *files;
    ice__relocation *records;
    size_t file_count;
    bool append_only;
} matcher;

/* `now` is the reading of the file that has the path, if there is one. */
static ice_error *read_file(const matcher *self, comparison *old, ice__cursor *cursor,
                            ice__reading *now) {
    const ice__row_group *groups = NULL;
    const ice__file_evidence *evidence = NULL;
    ice__relocation *records = old->records;
    ICE__TAKE(groups, cursor, old->heading->group_count);
    ICE__TRY(ice__file_evidence_read(cursor, &evidence, &records->records));
    old->groups.old = (ice__row_groups){groups, old->heading->group_count, old->heading->pages_end,
                                        old->heading->footer_start};
    old->evidence = evidence;
    records->count = evidence->record_count;
    records->old_size = evidence->stamp.size;
    old->fate = now ? ICE__RETYPED : ICE__GONE;
    if (!now || !now->is_firm || !ice__digest_equal(now->digest, old->heading->reading))
        return NULL;
    now->is_firm = false; /* a path that is listed twice is matched once */
    old->fate = ICE__EDITED;
    ice__file *file = self->scanned.source->files[old->index];
    records->may_move = now->is_divisible;
    records->is_trusted = ice__file_evidence_stands(evidence, file, self->append_only);
    if (records->may_move || ice__file_size(file) == records->old_size) records->file = file;
    return NULL;
}

static ice_error *pair_files(const matcher *self, ice__cursor *cursor) {
    ice__arena *arena = &self->witness->run->arena;
    const ice__source *source = self->scanned.source;
    ice__reading *readings = NULL;
    ice__memo by_path = {.arena = arena};
    ICE__TRY(ice__readings_of(source, arena, self->scanned.columns, self->scanned.column_count,
                              &readings));
    for (size_t i = 0; i < source->file_count; i++)
        ICE__TRY(ice__memo_put(&by_path, ice__path_digest(source->files[i]), &readings[i]));
    for (size_t i = 0; i < self->file_count; i++) {
        comparison *old = &self->files[i];
        ICE__TAKE(old->heading, cursor, 1);
        ice__reading *now = ice__memo_get(&by_path, old->heading->path);
        old->index = now ? (size_t)(now - readings) : 0;
        old->records = &self->records[i];
        ICE__TRY(read_file(self, old, cursor, now));
    }
    return NULL;
}

/* On the user's promise, a file that has grown is only checked at its start and where it ended.
 * That is enough to notice one that was rotated. */
static ice_error *spot_check(const matcher *self) {
    ice__claim *claims = NULL, *next = NULL;
    ICE__NEW(claims, &self->witness->run->arena, 2 * self->file_count);
    for (int phase = 0; phase < 2; phase++) {
        if (phase) ICE__TRY(ice__witness_test(self->witness, claims, (size_t)(next - claims)));
        next = claims;
        for (ice__relocation *old = self->records; old < self->records + self->file_count; old++) {
            if (!old->file || !old->count || ice__file_size(old->file) <= old->old_size) continue;
            old->is_trusted = phase && next[0].holds && next[1].holds;
            *next++ = (ice__claim){old->file, old->records[0]};
            *next++ = (ice__claim){old->file, old->records[old->count - 1]};
        }
    }
    return NULL;
}

static bool is_unchanged(const comparison *old) {
    return old->records->file && !old->records->refuted;
}

static ice_error *find_row_groups(const matcher *self, comparison *old) {
    if (old->fate != ICE__EDITED || is_unchanged(old) || !old->groups.old.count) return NULL;
    ICE__TRY(ice__row_groups_of(self->scanned.source, old->index, &self->witness->run->arena,
                                self->scanned.columns, self->scanned.column_count,
                                &old->groups.now));
    return ice__relocate_groups(self->witness, old->records,
                                self->scanned.source->files[old->index], &old->groups);
}

static ice__fate match_lines(const comparison *old, ice__stretch *at) {
    const ice__relocation *records = old->records;
    bool is_open = at->end == records->old_size && !old->heading->ends_a_line;
    uint64_t shift = 0;
    /* The byte before a stretch is the end of a line, which shows that a record starts there. */
    if (!ice__moved_whole(records, at->start - (at->start != 0), at->end, &shift) ||
        (shift && !at->start))
        return ICE__EDITED;
    at->start += shift;
    at->end += shift;
    return is_open && at->end != ice__file_size(records->file) ? ICE__CONTINUED : ICE__HOLDS;
}

static ice__tagged_stretch match_stretch(comparison *old, const stored_stretch *stored) {
    ice__stretch was = {old->index, stored->start, stored->end}, now = was;
    ice__fate fate = old->fate;
    if (old->records->may_move)
        fate = match_lines(old, &now);
    else if (is_unchanged(old) || ice__groups_moved_whole(&old->groups, &now))
        fate = ICE__HOLDS;
    /* A file that cannot be divided may have its one stretch many times. */
    bool may_overlap = !old->records->may_move && is_unchanged(old);
    if (fate == ICE__HOLDS && now.start < old->matched_to && !may_overlap) fate = ICE__EDITED;
    if (fate == ICE__HOLDS) old->matched_to = now.end;
    return (ice__tagged_stretch){fate == ICE__EDITED ? was : now, stored->tag, stored->mark, fate,
                                 stored->start};
}

static ice_error *match_all(const matcher *self, const stored_stretch *stored, uint64_t tag_count,
                            ice__matched_stretches *out) {
    for (comparison *old = self->files; old < self->files + self->file_count; old++) {
        ICE__TRY(find_row_groups(self, old));
        if (is_unchanged(old) && !old->records->is_trusted)
            ice__file_evidence_renew(self->witness, old->evidence, old->records->file);
        if (is_unchanged(old) && old->records->may_move &&
            ice__file_size(old->records->file) == old->records->old_size)
            ice__file_note_ending(old->records->file, old->heading->ends_a_line);
        if (old->records->file) out->files[old->index] = old->records;
    }
    for (size_t i = 0; i < out->all.count; i++, stored++) {
        if (stored->file >= self->file_count || stored->tag >= tag_count ||
            stored->start >= stored->end || stored->end > self->records[stored->file].old_size)
            return ice__fail_damaged();
        out->all.items[i] = match_stretch(&self->files[stored->file], stored);
    }
    return NULL;
}

ice_error *ice__stretches_match(ice__witness *witness, ice__scanned scanned, ice__cursor *cursor,
                                uint64_t tag_count, ice__matched_stretches *out) {
    ice__arena *arena = &witness->run->arena;
    const counts *stored = NULL;
    const stored_stretch *stretches = NULL;
    ice__file_set_traits traits = {0};
    (void)ice__file_set_traits_of(scanned.source, &traits);
    ICE__TAKE(stored, cursor, 1);
    if (stored->files > (size_t)(cursor->end - cursor->at)) return ice__fail_damaged();
    matcher self = {witness, scanned, .file_count = stored->files,
                    .append_only = traits.append_only};
    ICE__NEW_ZEROED(self.files, arena, self.file_count);
    ICE__NEW_ZEROED(self.records, arena, self.file_count);
    ICE__TRY(pair_files(&self, cursor));
    ICE__TAKE(stretches, cursor, stored->stretches);
    if (self.append_only) ICE__TRY(spot_check(&self));
    ICE__TRY(ice__relocate(witness, self.records, self.file_count));
    ICE__NEW(out->all.items, arena, out->all.count = stored->stretches);
    ICE__NEED(out->files = ice__arena_zeroed(arena, scanned.source->file_count, sizeof(void *)));
    return match_all(&self, stretches, tag_count, out);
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
        if (next->fate == ICE__HOLDS && next->at.start < next->at.end)
            stretches->items[kept++] = *next;
    }
    stretches->count = kept;
    if (kept) qsort(stretches->items, kept, sizeof *stretches->items, compare_places);
}

ice_error *ice__stretches_missing(ice__arena *arena, const ice__source *source,
                                  ice__tagged_stretches held, ice__gaps *out) {
    *out = (ice__gaps){0};
    ICE__NEW(out->items, arena, source->file_count + held.count);
    const ice__tagged_stretch *next = held.items, *last = held.items + held.count;
    for (size_t file = 0; file < source->file_count; file++) {
        for (uint64_t from = 0, size = ice__file_size(source->files[file]);
             from < size || (next < last && next->at.file == file);) {
            bool found = next < last && next->at.file == file;
            uint64_t to = found ? next->at.start : size;
            if (from < to) out->items[out->count++] = (ice__stretch){file, from, to};
            out->bytes += from < to ? to - from : 0;
            from = found ? next++->at.end : size;
        }
    }
    return NULL;
}

uint64_t ice__source_bytes(const ice__source *source) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < source->file_count; i++) bytes += ice__file_size(source->files[i]);
    return bytes;
}
