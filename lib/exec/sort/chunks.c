#include "exec/sort/chunks.h"

#include "column/column.h"
#include "column/concat.h"

#define SMALLEST_CHUNK_BYTES ((size_t)32 << 10)
#define LARGEST_CHUNK_BYTES ((size_t)64 << 20)

/* A vector and the alignment of its arrays. */
#define COLUMN_OVERHEAD 256

typedef struct stage {
    ice__rows rows;
    size_t bytes, chunk_count;
    char apart[64];
} stage;

typedef struct chunker {
    ice__sink sink;
    ice__schema schema;
    ice__chunk_taker take;
    void *context;
    size_t most_rows, most_bytes;
    stage *stages;
} chunker;

int ice__compare_places(const void *left, const void *right) {
    const ice__place *a = left, *b = right;
    if (a->morsel != b->morsel) return a->morsel < b->morsel ? -1 : 1;
    return (a->piece > b->piece) - (a->piece < b->piece);
}

size_t ice__chunk_bytes(const ice__run *run) {
    uint64_t share = ice__memory_limit(run->settings.memory) / run->settings.threads / 12;
    return ICE__MIN(ICE__MAX(share, SMALLEST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
}

ice_error *ice__batch_keep(ice__arena *arena, const ice__batch *batch, size_t bytes,
                           ice__batch *out) {
    /* One page for all: the arena's own choice of pages could leave half of each unused. */
    char *page = ice__arena_alloc_on_new_page(arena, bytes + batch->column_count * COLUMN_OVERHEAD);
    ICE__NEED(page);
    arena->next = page;
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, batch->column_count);
    for (size_t i = 0; i < batch->column_count; i++)
        ICE__TRY(ice__vector_copy(arena, &batch->columns[i], batch->rows, &columns[i]));
    *out = (ice__batch){columns, batch->column_count, batch->rows};
    return NULL;
}

static ice_error *end_chunk(ice__sink *sink, ice__worker *worker) {
    const chunker *self = (const chunker *)sink;
    stage *own = &self->stages[worker->index];
    if (!own->rows.batch.rows) return NULL;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__chunk chunk = {{worker->task, own->chunk_count++}, own->rows.batch, own->bytes};
    for (size_t i = 0; i < self->schema.count;
         i++) /* a late NULL gives earlier rows validity too */
        chunk.bytes += own->rows.vectors[i].valid ? chunk.rows.rows : 0;
    ICE__TRY(self->take(self->context, worker, &chunk));
    ice__arena_rewind(&worker->scratch, mark);
    ice__rows_clear(&own->rows);
    own->bytes = 0;
    return NULL;
}

static ice_error *push(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    chunker *self = (chunker *)consumer;
    stage *own = &self->stages[worker->index];
    if (!own->rows.columns)
        ICE__TRY(ice__rows_init(&own->rows, worker->run->settings.memory, self->schema));
    ICE__TRY(ice__rows_append(&own->rows, batch));
    size_t rows = own->rows.batch.rows;
    for (size_t i = 0; i < self->schema.count; i++)
        own->bytes += ice__vector_weight(&own->rows.vectors[i], rows - batch->rows, batch->rows);
    bool full =
        rows >= self->most_rows || own->bytes + rows * ICE__WORK_BYTES_A_ROW >= self->most_bytes;
    return full ? end_chunk(&self->sink, worker) : NULL;
}

ice_error *ice__drain_in_chunks(ice__run *run, ice__stream *input, ice__schema schema,
                                ice__chunk_taker take, void *context) {
    chunker self = {{{push}, end_chunk},  schema, take, context, 2 * ice__morsel_rows(run),
                    ice__chunk_bytes(run)};
    ICE__NEW_ZEROED(self.stages, &run->arena, run->settings.threads);
    ice_error *error = ice__drain(run, input, &self.sink);
    for (size_t t = 0; t < run->settings.threads; t++) ice__rows_free(&self.stages[t].rows);
    return error;
}
