/* Makes sorted runs and their indexes. */
#include "exec/sort/runs.h"

#include "column/concat.h"
#include "column/encode.h"

/* Even a short run gets this many blocks in memory, so that its index is a fair sample. */
#define FEWEST_BLOCKS 64
/* A smaller segment would leave a hole that little else can use. */
#define SEGMENT_BYTES_A_BATCH_ROW 256

/* Indexes blocks of `block_rows` rows. Their offsets and sizes are left to fill in. */
static ice_error *make_index(const ice__run_layout *layout, ice__arena *arena,
                             const ice__batch *sorted, size_t block_rows, uint64_t first_row,
                             ice__batch *out) {
    size_t count = ice__ceil_div(sorted->rows, block_rows), key_count = layout->how.key_count;
    uint32_t *firsts = NULL;
    ice__vector *columns = NULL;
    ICE__NEW(firsts, arena, count);
    ICE__NEW(columns, arena, layout->index_schema.count);
    for (size_t i = 0; i < count; i++) firsts[i] = (uint32_t)(i * block_rows);
    for (size_t k = 0; k < key_count; k++)
        ICE__TRY(ice__vector_take(arena, &sorted->columns[layout->how.keys[k].index], firsts, count,
                                  &columns[k]));
    for (size_t i = 0; i < ICE__BLOCK_COLUMNS; i++)
        ICE__TRY(ice__vector_new(arena, ICE__TYPE(UINT64), count, &columns[key_count + i]));
    uint64_t *first_rows = columns[key_count + ICE__BLOCK_FIRST_ROW].values;
    for (size_t i = 0; i < count; i++) first_rows[i] = first_row + firsts[i];
    *out = (ice__batch){columns, layout->index_schema.count, count};
    return NULL;
}

static uint64_t *block_column(const ice__batch *index, size_t column) {
    return index->columns[index->column_count - ICE__BLOCK_COLUMNS + column].values;
}

static ice_error *keep_segments(ice__worker *worker, const ice__batch *sorted,
                                ice__sorted_run *run) {
    size_t most_rows = run->segment_blocks * run->block_rows;
    size_t row_bytes =
        0; /* if no row has more, there is no need to weigh them in their new order */
    for (size_t i = 0; i < sorted->column_count; i++)
        row_bytes += sorted->columns[i].type->width + (sorted->columns[i].valid ? 2U : 0);
    for (size_t start = 0; start < sorted->rows; start += most_rows) {
        ice__run_segment *segment = &run->segments[run->segment_count++];
        ice__batch rows;
        segment->arena.memory = worker->run->settings.memory;
        ICE__TRY(ice__batch_slice(&worker->scratch, sorted, start,
                                  ICE__MIN(most_rows, sorted->rows - start), &rows));

        size_t bytes = run->bytes <= row_bytes * sorted->rows ? row_bytes * rows.rows
                                                              : ice__batch_weight(&rows);
        ICE__TRY(ice__batch_keep(&segment->arena, &rows, bytes, &segment->rows));
    }
    return NULL;
}

ice_error *ice__run_keep(const ice__run_layout *layout, ice__worker *worker,
                         const ice__batch *sorted, ice__arena *arena, ice__sorted_run *run) {
    size_t batch_rows = worker->run->settings.batch_rows, rows = run->row_count = sorted->rows;
    run->block_rows = ICE__MAX(ICE__MIN(batch_rows / 8, rows / FEWEST_BLOCKS), 2);
    ice__batch index;
    ICE__TRY(make_index(layout, &worker->scratch, sorted, run->block_rows, 0, &index));
    for (size_t i = 0; i < index.rows; i++) {
        block_column(&index, ICE__BLOCK_OFFSET)[i] = 0;
        block_column(&index, ICE__BLOCK_BYTES)[i] = run->bytes / index.rows;
    }
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, index.column_count);
    for (size_t i = 0; i < index.column_count; i++)
        ICE__TRY(ice__vector_copy(arena, &index.columns[i], index.rows, &columns[i]));
    run->index = (ice__batch){columns, index.column_count, index.rows};

    size_t segments =
        ICE__MIN(run->bytes / (batch_rows * SEGMENT_BYTES_A_BATCH_ROW) + 1, ICE__RUN_SEGMENTS);
    run->segment_blocks = ice__ceil_div(index.rows, segments);
    ICE__NEW_ZEROED(run->segments, arena, segments);
    return keep_segments(worker, sorted, run);
}

void ice__run_free_segments(ice__sorted_run *run) {
    while (run->segment_count) ice__arena_free(&run->segments[--run->segment_count].arena);
}

static ice_error *write_blocks(ice__run_writer *writer, ice__worker *worker,
                               const ice__batch *sorted, ice__buffer *bytes) {
    ice__arena *scratch = &worker->scratch;
    size_t weight = ice__batch_weight(sorted);
    size_t block_rows = ice__ceil_div(sorted->rows, weight / writer->block_bytes + 1);
    ice__batch index;
    ICE__TRY(
        make_index(writer->layout, scratch, sorted, block_rows, writer->run->row_count, &index));
    uint64_t *offsets = block_column(&index, ICE__BLOCK_OFFSET);
    uint64_t *sizes = block_column(&index, ICE__BLOCK_BYTES);
    ICE__NEED(ice__buffer_room(bytes, weight + weight / 4));
    for (size_t i = 0; i < index.rows; i++) {
        ice__arena_mark mark = ice__arena_here(scratch);
        size_t start = i * block_rows;
        ice__batch block;
        ICE__TRY(ice__batch_slice(scratch, sorted, start,
                                  ICE__MIN(block_rows, sorted->rows - start), &block));
        offsets[i] = bytes->length;
        ICE__TRY(ice__batch_encode(scratch, &block, bytes));
        sizes[i] = bytes->length - offsets[i];
        ice__arena_rewind(scratch, mark);
    }
    ice__extent written;
    ICE__TRY(ice__spill_write_encoded(writer->spill, bytes, &written));
    for (size_t i = 0; i < index.rows; i++) offsets[i] += written.offset;
    writer->run->row_count += sorted->rows;
    writer->run->bytes += written.length;
    writer->run->block_count += index.rows;
    return ice__rows_append(&writer->index, &index);
}

ice_error *ice__run_write(ice__run_writer *writer, ice__worker *worker, const ice__batch *sorted) {
    ice__memory *memory = worker->run->settings.memory;
    if (!sorted->rows) return NULL;
    if (!writer->index.columns)
        ICE__TRY(ice__rows_init(&writer->index, memory, writer->layout->index_schema));
    ice__buffer bytes = {.memory = memory};
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = write_blocks(writer, worker, sorted, &bytes);
    ice__arena_rewind(&worker->scratch, mark);
    ice__buffer_free(&bytes);
    return error;
}

ice_error *ice__run_close(ice__run_writer *writer, ice__worker *worker, ice_error *error) {
    if (!error)
        error = ice__spill_write(writer->spill, worker, &writer->index.batch,
                                 &writer->run->index_extent);
    ice__rows_free(&writer->index);
    return error;
}
