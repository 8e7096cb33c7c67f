/* A column of a block is its batches, each as a header and then its encoding. Integers are written
 * as narrow as a batch allows. */
#include "cache/column_blocks.h"

#include "column/encode.h"
#include "kernel/masks.h"

typedef struct batch_header {
    uint64_t bytes; /* with this header */
    uint64_t kind;  /* that the values were narrowed to, or 0 */
} batch_header;

static void close_writer(void *writer) {
    ice__block_writer *self = writer;
    for (size_t i = 0; i < self->buffer_count; i++) ice__buffer_free(&self->buffers[i]);
    if (self->is_open) ice_error_free(ice__cache_draft_end(&self->draft, NULL, NULL));
}

ice_error *ice__block_writer_open(const ice__cache *cache, ice__run *run, size_t column_count,
                                  ice__block_writer **out) {
    ice__block_writer *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__block_writer){.column_count = column_count,
                                .buffer_count = column_count * run->settings.threads};
    ICE__NEW(self->buffers, &run->arena, self->buffer_count);
    for (size_t i = 0; i < self->buffer_count; i++)
        self->buffers[i] = (ice__buffer){run->settings.memory};
    ICE__TRY(ice__arena_defer(&run->arena, close_writer, self));
    ICE__TRY(ice__cache_draft_begin(cache, &run->arena, &self->draft));
    self->is_open = true;
    *out = self;
    return NULL;
}

static ice_error *narrow(ice__worker *worker, size_t rows, ice__vector *vector) {
    if (vector->type->storage != ICE__I64 || vector->picks) return NULL;
    const int64_t *values = vector->values;
    ice__range range =
        ICE__FOR_ISA(ice__masks, worker->run->settings.isa)->range(values, vector->valid, rows);
#define NARROW_TO(KIND, T)                                                                         \
    if (range.low >= KIND##_MIN && range.high <= KIND##_MAX) {                                     \
        T *narrowed = ice__arena_alloc(&worker->scratch, rows, sizeof(T));                         \
        ICE__NEED(narrowed);                                                                       \
        for (size_t i = 0; i < rows; i++) narrowed[i] = (T)values[i];                              \
        *vector = (ice__vector){ICE__TYPE(KIND), narrowed, vector->valid};                         \
        return NULL;                                                                               \
    }
    /* NOLINTBEGIN(bugprone-macro-parentheses) */
    NARROW_TO(INT8, int8_t)
    NARROW_TO(INT16, int16_t)
    NARROW_TO(INT32, int32_t)
    /* NOLINTEND(bugprone-macro-parentheses) */
    return NULL;
}

static ice_error *encode_column(ice__worker *worker, const ice__vector *column, size_t rows,
                                ice__buffer *out) {
    ice__vector written = *column;
    size_t start = out->length;
    ICE__TRY(narrow(worker, rows, &written));
    ice__buffer_append(out,
                       &(batch_header){0, written.type == column->type ? 0 : written.type->kind},
                       sizeof(batch_header));
    ICE__TRY(ice__batch_encode(&worker->scratch, &(ice__batch){&written, 1, rows}, out));
    ((batch_header *)(out->bytes + start))->bytes = out->length - start;
    return NULL;
}

void ice__block_writer_add(ice__block_writer *self, ice__worker *worker, const ice__batch *batch) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t i = 0; !self->failed && i < self->column_count; i++) {
        ice_error *error = encode_column(worker, &batch->columns[i], batch->rows,
                                         &self->buffers[worker->index * self->column_count + i]);
        if (error) self->failed = true;
        ice_error_free(error);
        ice__arena_rewind(&worker->scratch, mark);
    }
}

void ice__block_writer_flush(ice__block_writer *self, ice__worker *worker,
                             ice__stored_block *columns) {
    for (size_t i = 0; !self->failed && i < self->column_count; i++) {
        ice__buffer *column = &self->buffers[worker->index * self->column_count + i];
        if (ice__stored_block_write(self->draft.descriptor, &self->size, column, &columns[i]) != 0)
            self->failed = true;
    }
}

ice_error *ice__block_writer_publish(ice__block_writer *self, const char *path) {
    self->is_open = false;
    return ice__cache_draft_end(
        &self->draft, path, self->failed ? ice__fail(ICE_IO, "cannot write to the cache") : NULL);
}

static ice_error *decode_column(ice__worker *worker, const ice__type *type, char **cursor,
                                ice__vector *out, size_t *rows) {
    const batch_header *header = (batch_header *)*cursor;
    ice__field field = {"", header->kind ? &ice__simple_types[header->kind] : type};
    ice__batch batch;
    ICE__TRY(ice__batch_decode(&worker->scratch, (ice__schema){&field, 1}, *cursor + sizeof *header,
                               &batch));
    *cursor += header->bytes;
    *out = batch.columns[0];
    *rows = batch.rows;
    if (!header->kind) return NULL;
    ICE__TRY(ice__vector_new(&worker->scratch, type, batch.rows, out));
    out->valid = batch.columns->valid;
    (void)ICE__FOR_ISA(ice__masks, worker->run->settings.isa)
        ->widen(batch.columns, batch.rows, out->values);
    return NULL;
}

ice_error *ice__block_read(ice__worker *worker, int descriptor, const ice__stored_block *block,
                           ice__schema schema, const size_t *columns, size_t count,
                           ice__consumer *out) {
    /* A scan of no columns still needs one, to count the rows. */
    size_t read_count = ICE__MAX(count, 1);
    columns = count ? columns : &(size_t){0};
    char **cursors = NULL;
    ice__vector *vectors = NULL;
    ICE__NEW(cursors, &worker->scratch, read_count);
    ICE__NEW(vectors, &worker->scratch, read_count);
    for (size_t i = 0; i < read_count; i++)
        ICE__TRY(
            ice__stored_block_read(descriptor, &block[columns[i]], &worker->scratch, &cursors[i]));
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (const char *end = cursors[0] + block[columns[0]].length; cursors[0] < end;) {
        ice__batch batch = {vectors, count};
        for (size_t i = 0; i < read_count; i++)
            ICE__TRY(decode_column(worker, schema.fields[columns[i]].type, &cursors[i], &vectors[i],
                                   &batch.rows));
        ICE__TRY(ice__push_all(out, worker, &batch));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}
