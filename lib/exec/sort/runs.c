/* Makes sorted runs and their indexes. */
#include "exec/sort/runs.h"

#include "column/concat.h"
#include "column/encode.h"

/* Even a short run gets this many blocks in memory, so that its index is a fair sample. */
#define FEWEST_BLOCKS 64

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

ice_error *ice__run_keep(const ice__run_layout *layout, ice__worker *worker,
                         const ice__batch *sorted, ice__arena *arena, ice__sorted_run *out) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, sorted->column_count);
    for (size_t i = 0; i < sorted->column_count; i++)
        ICE__TRY(ice__vector_copy(arena, &sorted->columns[i], sorted->rows, &columns[i]));
    out->rows = (ice__batch){columns, sorted->column_count, sorted->rows};
    out->row_count = sorted->rows;

    size_t block_rows =
        ICE__MIN(worker->run->settings.batch_rows / 8, sorted->rows / FEWEST_BLOCKS);
    block_rows = ICE__MAX(block_rows, 2);
    ICE__TRY(make_index(layout, arena, &out->rows, block_rows, 0, &out->index));
    for (size_t i = 0; i < out->index.rows; i++) {
        block_column(&out->index, ICE__BLOCK_OFFSET)[i] = 0;
        block_column(&out->index, ICE__BLOCK_BYTES)[i] = out->bytes / out->index.rows;
    }
    return NULL;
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
