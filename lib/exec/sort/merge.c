/* Merges sorted runs in independent parts. */
#include "column/concat.h"
#include "exec/sort/runs.h"

/* Parts grow with the number of runs, so that a run's slice of one has about this many rows. */
#define SLICE_ROWS 96

/* Some rows of a batch that belongs to a run. */
typedef struct slice {
    const ice__batch *batch;
    size_t start, end;
    uint32_t first_number;
} slice;

/* Gives the slices as one batch. */
static ice_error *concat_slices(ice__arena *arena, const slice *slices, size_t count,
                                ice__batch *out) {
    size_t column_count = slices->batch->column_count, rows = 0;
    ice__vector *columns = NULL;
    ice__piece *pieces = NULL;
    ICE__NEW(columns, arena, column_count);
    ICE__NEW(pieces, arena, count);
    for (size_t i = 0; i < count; i++) {
        pieces[i] = (ice__piece){NULL, slices[i].start, slices[i].end - slices[i].start};
        rows += pieces[i].rows;
    }
    for (size_t column = 0; column < column_count; column++) {
        for (size_t i = 0; i < count; i++) pieces[i].vector = &slices[i].batch->columns[column];
        ICE__TRY(ice__vector_concat(arena, pieces, count, &columns[column]));
    }
    *out = (ice__batch){columns, column_count, rows};
    return NULL;
}

/* Planning */

static ice_error *join_indexes(ice__merge *merge, ice__worker *worker, ice__arena *arena) {
    const ice__run_layout *layout = merge->layout;
    ice__batch *indexes = NULL;
    slice *slices = NULL;
    ICE__NEW(indexes, &worker->scratch, merge->run_count);
    ICE__NEW(slices, &worker->scratch, merge->run_count);
    ICE__NEW_ZEROED(merge->first_block, arena, merge->run_count + 1);
    for (size_t r = 0; r < merge->run_count; r++) {
        indexes[r] = merge->runs[r].index;
        if (merge->spill)
            ICE__TRY(ice__spill_read(merge->spill, merge->runs[r].index_extent,
                                     layout->index_schema, arena, &indexes[r]));
        slices[r] = (slice){&indexes[r], 0, indexes[r].rows};
        merge->first_block[r + 1] = merge->first_block[r] + indexes[r].rows;
    }
    ice__batch index;
    ice__sort_key *fences = NULL;
    ICE__TRY(concat_slices(arena, slices, merge->run_count, &index));
    ICE__TRY(ice__sort_keys_of(arena, layout->index_keys, layout->how.key_count, &index, &fences));
    merge->fences = fences;
    for (size_t i = 0; i < ICE__BLOCK_COLUMNS; i++)
        merge->blocks[i] = index.columns[layout->how.key_count + i].values;
    return NULL;
}

/* The first row of one of a run's blocks, or the run's end for the block after its last. */
static uint64_t block_start(const ice__merge *merge, size_t run, size_t block) {
    size_t fence = merge->first_block[run] + block;
    return fence < merge->first_block[run + 1] ? merge->blocks[ICE__BLOCK_FIRST_ROW][fence]
                                               : merge->runs[run].row_count;
}

/* Walks the sorted fences, and picks a splitter whenever enough blocks have begun. */
static void choose_splitters(ice__merge *merge, const uint32_t *order, const uint32_t *run_of,
                             size_t part_rows) {
    size_t run_count = merge->run_count, fence_count = merge->first_block[run_count];
    uint32_t *passed = merge->passed + run_count;
    uint64_t rows = 0, bytes = 0, finished_rows = 0;
    merge->splitters[0] = ICE__NONE;
    for (size_t i = 0; i < fence_count; i++) {
        if (rows >= part_rows || bytes >= merge->layout->part_bytes) {
            merge->splitters[++merge->part_count] = order[i];
            if (finished_rows >= merge->layout->how.limit) return;
            passed = memcpy(passed + run_count, passed, run_count * sizeof *passed);
            rows = bytes = 0;
        }
        size_t run = run_of[order[i]], block = passed[run]++;
        uint64_t start = block_start(merge, run, block);
        uint64_t block_rows = block_start(merge, run, block + 1) - start;
        if (block) finished_rows += start - block_start(merge, run, block - 1);
        rows += block_rows;
        bytes += merge->blocks[ICE__BLOCK_BYTES][order[i]] + block_rows * ICE__WORK_BYTES_A_ROW;
    }
    merge->splitters[++merge->part_count] = ICE__NONE;
}

/* Whether a splitter may fall inside one of the run's blocks. */
static bool cuts_inside(const ice__merge *merge, size_t run, size_t splitter) {
    return splitter != ICE__NONE &&
           (splitter < merge->first_block[run] || splitter >= merge->first_block[run + 1]);
}

/* The blocks of a run that a part reads. */
typedef struct block_range {
    size_t first, end;
    bool cuts_first; /* the first begins before the part */
} block_range;

static block_range blocks_of(const ice__merge *merge, size_t part, size_t run) {
    const uint32_t *passed = merge->passed + part * merge->run_count + run;
    bool cuts_first = passed[0] && cuts_inside(merge, run, merge->splitters[part]);
    return (block_range){passed[0] - cuts_first, passed[merge->run_count], cuts_first};
}

/* Counts a part in or out as a reader of segments, and frees those that it is the last to leave. */
static void visit_segments(const ice__merge *merge, size_t part, bool leaves) {
    for (size_t r = 0; !merge->spill && r < merge->run_count; r++) {
        const ice__sorted_run *run = &merge->runs[r];
        block_range blocks = blocks_of(merge, part, r);
        if (blocks.first == blocks.end) continue;
        for (size_t i = blocks.first / run->segment_blocks; i * run->segment_blocks < blocks.end;
             i++) {
            if (!leaves)
                run->segments[i].readers++;
            else if (!--run->segments[i].readers)
                ice__arena_free(&run->segments[i].arena);
        }
    }
}

void ice__merge_leave_part(const ice__merge *merge, size_t part) {
    visit_segments(merge, part, true);
}

ice_error *ice__merge_plan(ice__merge *merge, ice__worker *worker, ice__arena *arena) {
    ICE__TRY(join_indexes(merge, worker, arena));
    size_t run_count = merge->run_count, fence_count = merge->first_block[run_count];
    size_t part_rows = ICE__MAX(ice__morsel_rows(worker->run), run_count * SLICE_ROWS);
    if (merge->spill) part_rows *= 8; /* blocks on the edge of a part are read twice */

    uint32_t *order = NULL, *run_of = NULL;
    ICE__NEW(order, &worker->scratch, fence_count);
    ICE__NEW(run_of, &worker->scratch, fence_count);
    uint64_t rows = 0, bytes = 0;
    for (size_t r = 0; r < run_count; r++) {
        for (size_t i = merge->first_block[r]; i < merge->first_block[r + 1]; i++)
            run_of[i] = (uint32_t)r;
        rows += merge->runs[r].row_count;
        bytes += merge->runs[r].bytes + merge->runs[r].row_count * ICE__WORK_BYTES_A_ROW;
    }
    size_t most_parts = rows / part_rows + bytes / merge->layout->part_bytes + 1;
    ICE__NEW(merge->splitters, arena, most_parts + 1);
    ICE__NEW_ZEROED(merge->passed, arena, (most_parts + 1) * run_count);
    ICE__TRY(
        ice__sort_rows(worker, merge->fences, merge->layout->how.key_count, fence_count, order));
    choose_splitters(merge, order, run_of, part_rows);
    for (size_t part = 0; part < merge->part_count; part++) visit_segments(merge, part, false);
    return NULL;
}

/* Reading a part */

typedef struct part_reader {
    const ice__merge *merge;
    ice__arena *arena;
    size_t part;
    ice__sort_key *keys; /* of the batch that is being searched */
    slice *slices;
    size_t slice_count, runs_met;
    uint64_t rows_before; /* in the whole order */
} part_reader;

/* The first of a slice's rows that does not come before a fence of another run. */
static size_t find_cut(const part_reader *reader, size_t run, slice within, size_t fence) {
    const ice__merge *merge = reader->merge;
    const ice__ordering *how = &merge->layout->how;
    for (size_t k = 0; k < how->key_count; k++)
        reader->keys[k].values = within.batch->columns[how->keys[k].index];
    int ties_come_before = merge->first_block[run] < fence;
    while (within.start < within.end) {
        size_t middle = within.start + (within.end - within.start) / 2;
        int order = ice__sort_compare(reader->keys, middle, merge->fences, fence, how->key_count);
        if (order < ties_come_before)
            within.start = middle + 1;
        else
            within.end = middle;
    }
    return within.start;
}

static ice_error *load_block(const part_reader *reader, size_t run, size_t block, slice *out) {
    const ice__merge *merge = reader->merge;
    const ice__sorted_run *source = &merge->runs[run];
    if (!merge->spill) {
        const ice__batch *rows = &source->segments[block / source->segment_blocks].rows;
        size_t start = block % source->segment_blocks * source->block_rows;
        *out = (slice){rows, start, ICE__MIN(start + source->block_rows, rows->rows),
                       source->first_number};
        return NULL;
    }
    size_t fence = merge->first_block[run] + block;
    ice__extent extent = {merge->blocks[ICE__BLOCK_OFFSET][fence],
                          merge->blocks[ICE__BLOCK_BYTES][fence]};
    ice__batch *batch = NULL;
    ICE__NEW(batch, reader->arena, 1);
    ICE__TRY(
        ice__spill_read(merge->spill, extent, merge->layout->how.schema, reader->arena, batch));
    *out = (slice){batch, 0, batch->rows, source->first_number};
    return NULL;
}

static void add_slice(part_reader *reader, slice next) {
    slice *last = reader->slice_count ? &reader->slices[reader->slice_count - 1] : NULL;
    if (last && last->batch == next.batch)
        last->end = next.end;
    else if (next.start < next.end)
        reader->slices[reader->slice_count++] = next;
}

static ice_error *slice_run(part_reader *reader, size_t run) {
    const ice__merge *merge = reader->merge;
    const size_t *splitters = merge->splitters + reader->part;
    block_range blocks = blocks_of(merge, reader->part, run);
    reader->rows_before += block_start(merge, run, blocks.first);
    for (size_t block = blocks.first; block < blocks.end; block++) {
        slice rows;
        ICE__TRY(load_block(reader, run, block, &rows));
        if (block == blocks.first && blocks.cuts_first) {
            size_t start = find_cut(reader, run, rows, splitters[0]);
            reader->rows_before += start - rows.start;
            rows.start = start;
        }
        if (block + 1 == blocks.end && cuts_inside(merge, run, splitters[1]))
            rows.end = find_cut(reader, run, rows, splitters[1]);
        add_slice(reader, rows);
    }
    return NULL;
}

/* Makes the row numbers, which each run counts from 0, those of the whole input. */
static ice_error *renumber(const part_reader *reader, ice__batch *batch) {
    ice__vector *column = (ice__vector *)&batch->columns[batch->column_count - 1];
    if (reader->slice_count == 1)
        ICE__TRY(ice__vector_copy(reader->arena, column, batch->rows, column));
    uint32_t *numbers = column->values;
    for (size_t i = 0; i < reader->slice_count; i++) {
        slice rows = reader->slices[i];
        for (size_t row = rows.start; row < rows.end; row++) *numbers++ += rows.first_number;
    }
    return NULL;
}

ice_error *ice__merge_part(const ice__merge *merge, ice__worker *worker, size_t part,
                           ice__batch *out) {
    const ice__ordering *how = &merge->layout->how;
    part_reader reader = {.merge = merge, .arena = &worker->scratch, .part = part};
    const uint32_t *passed = merge->passed + part * merge->run_count;
    size_t most_slices = merge->run_count * ICE__RUN_SEGMENTS;
    for (size_t r = 0; merge->spill && r < merge->run_count; r++)
        most_slices += passed[merge->run_count + r] - passed[r];
    ICE__NEW(reader.slices, reader.arena, most_slices);
    ICE__NEED(reader.keys = ice__arena_copy(reader.arena, merge->fences, how->key_count,
                                            sizeof *reader.keys));
    for (size_t r = 0; r < merge->run_count; r++) {
        size_t slices_before = reader.slice_count;
        ICE__TRY(slice_run(&reader, r));
        reader.runs_met += reader.slice_count > slices_before;
    }

    *out = (ice__batch){0};
    if (!reader.slice_count || reader.rows_before >= how->limit) return NULL;
    ICE__TRY(concat_slices(reader.arena, reader.slices, reader.slice_count, out));
    if (how->number_rows) ICE__TRY(renumber(&reader, out));
    uint64_t wanted = how->limit - reader.rows_before;
    if (reader.runs_met > 1)
        return ice__sort_batch(worker, how->keys, how->key_count, wanted, out, NULL, out);
    out->rows = ICE__MIN(out->rows, wanted);
    return NULL;
}
