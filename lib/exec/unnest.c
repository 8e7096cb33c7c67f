/* A row for each item of a list. Several lists go side by side, the shorter filled with NULLs. */
#include "exec/unnest.h"

#include "kernel/nested/items.h"

struct ice__unnester {
    ice__program *lists;
    bool keep_empty;
};

/* How far the items of one input batch have been given out. */
typedef struct progress {
    const ice__batch *input;
    ice__batch lists;
    uint32_t *lengths; /* of each row's longest list */
    uint32_t longest, row, index;
    bool is_one_run; /* there is one list, and its items can go out as they lie */
    size_t next_item;
} progress;

/* The next rows of output, as an input row and an index in its lists. */
typedef struct places {
    uint32_t *rows;
    int64_t *indexes;
    size_t count;
} places;

/* Places are written this many at a time, needed or not, so that short lists take no branch. */
#define SHORT_STRIDE 4
#define STRIDE 8

ICE__INLINE void next_places_by(size_t stride, progress *at, bool keep_empty, size_t most,
                                places *out) {
    uint32_t *restrict rows = out->rows, row = at->row, index = at->index;
    int64_t *restrict indexes = out->indexes;
    size_t count = 0;
    for (size_t end = at->input->rows; row < end; row++, index = 0) {
        size_t left = ICE__MAX(at->lengths[row], keep_empty) - index;
        size_t taken = ICE__MIN(left, most - count), done = 0;
        do {
            for (size_t i = 0; i < stride; i++) rows[count + done + i] = row;
            for (size_t i = 0; i < stride; i++)
                indexes[count + done + i] = (int64_t)(index + done) + (int64_t)i;
        } while ((done += stride) < taken);
        count += taken;
        index += (uint32_t)taken;
        if (taken < left) break;
    }
    at->row = row;
    at->index = index;
    out->count = count;
}

static void next_places(progress *at, bool keep_empty, size_t most, places *out) {
    if (at->longest <= SHORT_STRIDE)
        next_places_by(SHORT_STRIDE, at, keep_empty, most, out);
    else
        next_places_by(STRIDE, at, keep_empty, most, out);
}

static ice_error *items_at(ice__arena *arena, const ice__vector *lists, places at,
                           ice__vector *out) {
    uint32_t *picks = NULL;
    ICE__NEW(picks, arena, at.count);
    for (size_t i = 0; i < at.count; i++) {
        ice__span span = ice__span_at(lists, at.rows[i]);
        bool exists = at.indexes[i] < span.length;
        picks[i] = (span.start + (uint32_t)at.indexes[i]) | -(uint32_t)!exists;
    }
    return ice__take_or_null(arena, lists->children, picks, at.count, out);
}

static ice_error *push_places(const ice__unnester *self, ice__worker *worker, const progress *from,
                              places at, ice__consumer *out) {
    ice__arena *arena = &worker->scratch;
    ice__batch parents;
    ICE__TRY(ice__batch_pick(arena, from->input, at.rows, at.count, &parents));
    ice__vector *columns = NULL;
    size_t count = 0;
    ICE__NEW(columns, arena, parents.column_count + from->lists.column_count + 1);
    for (; count < parents.column_count; count++) columns[count] = parents.columns[count];
    for (size_t i = 0; i < from->lists.column_count; i++, count++) {
        const ice__vector *lists = &from->lists.columns[i];
        ICE__TRY(from->is_one_run
                     ? ice__vector_slice(arena, lists->children, from->next_item, &columns[count])
                     : items_at(arena, lists, at, &columns[count]));
    }

    ice__vector *index = &columns[count++];
    *index = (ice__vector){ICE__TYPE(INT64), at.indexes};
    if (self->keep_empty) {
        ICE__NEW(index->valid, arena, at.count);
        for (size_t i = 0; i < at.count; i++) index->valid[i] = from->lengths[at.rows[i]] > 0;
    }
    return out->push(out, worker, &(ice__batch){columns, count, at.count});
}

/* Raises each length to that of the row's list, and gives the greatest. */
static uint32_t lengthen(uint32_t *restrict lengths, ice__vector lists, size_t rows) {
    uint32_t longest = 0;
    for (size_t row = 0; row < rows; row++) {
        uint32_t length = ice__span_at(&lists, row).length;
        lengths[row] = ICE__MAX(lengths[row], length);
        longest = ICE__MAX(longest, lengths[row]);
    }
    return longest;
}

ice_error *ice__unnest_batch(void *unnester, ice__worker *worker, const ice__batch *batch,
                             ice__consumer *out) {
    const ice__unnester *self = unnester;
    ice__arena *arena = &worker->scratch;
    progress at = {batch};
    ICE__TRY(ice__program_run_flat(self->lists, worker, batch, &at.lists));
    ICE__NEW_ZEROED(at.lengths, arena, batch->rows);
    for (size_t i = 0; i < at.lists.column_count; i++)
        at.longest = lengthen(at.lengths, at.lists.columns[i], batch->rows);

    at.is_one_run = !self->keep_empty && at.lists.column_count == 1 &&
                    ice__items_are_one_run(at.lists.columns, batch->rows, &at.next_item);

    size_t most = worker->run->settings.batch_rows;
    places next;
    ICE__NEW(next.rows, arena, most + STRIDE);
    ICE__NEW(next.indexes, arena, most + STRIDE);
    ice__arena_mark mark = ice__arena_here(arena);
    for (next_places(&at, self->keep_empty, most, &next); next.count;
         next_places(&at, self->keep_empty, most, &next)) {
        ICE__TRY(push_places(self, worker, &at, next, out));
        at.next_item += next.count;
        ice__arena_rewind(arena, mark);
        ICE__TRY(ice__poll(worker));
    }
    return NULL;
}

ice_error *ice__unnester_create(ice__run *run, const ice__node *node, ice__unnester **out) {
    ICE__NEW(*out, &run->arena, 1);
    (*out)->keep_empty = node->keep_empty;
    return ice__program_compile(run, node->terms, &(*out)->lists);
}

ice_error *ice__open_unnest(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                            ice__stream **out) {
    ice__run *run = executor->run;
    size_t *positions = NULL;
    ICE__NEW(positions, &run->arena, node->schema.count);
    for (size_t i = 0; i < node->schema.count; i++)
        positions[i] = i < node->inputs[0]->schema.count ? i : ICE__NONE;
    ICE__TRY(ice__hints_renumber(run, hints, positions, &hints));

    ice__unnester *self = NULL;
    ICE__TRY(ice__unnester_create(run, node, &self));
    ice__stream *input = NULL;
    ICE__TRY(ice__open(executor, node->inputs[0], hints, &input));
    return ice__stream_through(run, input, ice__unnest_batch, self, out);
}
