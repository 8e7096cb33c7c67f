#include "cache/recovery.h"

#include "io/bytes/kinds.h"

/* An old file goes on with a newline, so that its last line ends. */
#define PADDING 1

typedef struct old_file {
    ice__file file;
    ice__file *now;
    const ice__tagged_stretch *stretches; /* of this file, in their old order */
    char *const *bytes;                   /* of each, or NULL if they are in `now` */
    size_t count;
} old_file;

static ice_error *read_old(ice__file *file, uint64_t offset, size_t length, char *out) {
    const old_file *self = (old_file *)file;
    memset(out, '\n', length);
    for (size_t i = 0; i < self->count; i++) {
        const ice__tagged_stretch *next = &self->stretches[i];
        uint64_t start = ICE__MAX(offset, next->old_start);
        uint64_t end = ICE__MIN(offset + length, next->old_start + (next->at.end - next->at.start));
        if (start >= end) continue;
        uint64_t skipped = start - next->old_start;
        if (self->bytes[i])
            memcpy(out + (start - offset), self->bytes[i] + skipped, end - start);
        else
            ICE__TRY(ice__file_peek(self->now, next->at.start + skipped, end - start,
                                    out + (start - offset)));
    }
    return NULL;
}

static const ice__file_class old_class = {read_old};

bool ice__can_recover(const ice__parity *parity, ice__tagged_stretches stretches) {
    for (size_t i = 0; i < stretches.count; i++) {
        ice__fate fate = stretches.items[i].fate;
        if (fate != ICE__HOLDS && fate != ICE__CONTINUED && (fate != ICE__EDITED || !parity))
            return false;
    }
    return !parity || ice__parity_covers(parity, stretches);
}

static ice_error *check_bytes(ice__witness *witness, ice__file *file, const ice__relocation *old,
                              ice__stretch was) {
    size_t first = ice__first_record_past(old, was.start), count = 0;
    ice__claim *claims = NULL;
    while (first + count < old->count && old->records[first + count].offset < was.end) count++;
    ICE__NEW(claims, &witness->run->arena, count);
    for (size_t i = 0; i < count; i++) claims[i] = (ice__claim){file, old->records[first + i]};
    ICE__TRY(ice__witness_test(witness, claims, count));
    uint64_t reached = was.start;
    for (size_t i = 0; i < count && claims[i].holds && claims[i].record.offset <= reached; i++)
        reached = claims[i].record.offset + claims[i].record.length;
    return reached >= was.end ? NULL : ice__fail_damaged();
}

/* A view of the file that has the stretch at `index`. */
static ice_error *view_file(ice__arena *arena, ice__matched_stretches matched, char **bytes,
                            size_t index, ice__file **out) {
    const ice__tagged_stretch *all = matched.all.items;
    size_t file = all[index].at.file, first = index, end = index;
    const ice__relocation *old = matched.files[file];
    while (first && all[first - 1].at.file == file) first--;
    while (end < matched.all.count && all[end].at.file == file) end++;
    ICE__TRY(ice__file_view(arena, &old_class, sizeof(old_file), old->file, old->old_size + PADDING,
                            out));
    old_file *self = (old_file *)*out;
    self->now = old->file;
    self->stretches = all + first;
    self->bytes = bytes + first;
    self->count = end - first;
    return NULL;
}

ice_error *ice__recover(ice__witness *witness, ice__parity *parity, const ice__source *source,
                        ice__matched_stretches matched, ice__source **view, ice__gaps *lost) {
    ice__arena *arena = &witness->run->arena;
    ice__file **views = ice__arena_zeroed(arena, source->file_count, sizeof(void *));
    char **bytes = NULL;
    ICE__NEED(views);
    ICE__NEW_ZEROED(bytes, arena, matched.all.count);
    *lost = (ice__gaps){0};
    ICE__NEW(lost->items, arena, matched.all.count);
    if (parity) ICE__TRY(ice__parity_recover(parity, source, matched.all, bytes));
    for (size_t i = 0; i < matched.all.count; i++) {
        const ice__tagged_stretch *next = &matched.all.items[i];
        if (next->fate == ICE__HOLDS) continue;
        const ice__relocation *old = matched.files[next->at.file];
        ice__stretch was = {next->at.file, next->old_start,
                            next->old_start + (next->at.end - next->at.start)};
        if (!old || !old->may_move) return ice__fail_damaged();
        if (!views[was.file]) ICE__TRY(view_file(arena, matched, bytes, i, &views[was.file]));
        if (bytes[i]) ICE__TRY(check_bytes(witness, views[was.file], old, was));
        was.end += was.end == old->old_size ? PADDING : 0;
        lost->items[lost->count++] = was;
        lost->bytes += was.end - was.start;
    }
    return ice__source_viewing(source, arena, views, view);
}
