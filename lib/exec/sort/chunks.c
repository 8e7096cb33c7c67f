#include "exec/sort/chunks.h"

#include "column/column.h"
#include "column/concat.h"

#define SMALLEST_CHUNK_BYTES ((size_t)32 << 10)
#define LARGEST_CHUNK_BYTES ((size_t)64 << 20)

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

static ice_error *end_chunk(ice__sink *sink, ice__worker *worker) {
    const chunker *self = (const chunker *)sink;
    stage *own = &self->stages[worker->index];
    if (!own->rows.batch.rows) return NULL;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__chunk chunk = {{worker->task, own->chunk_count++}, own->rows.batch, own->bytes};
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
    own->bytes += ice__batch_weight(batch);
    size_t rows = own->rows.batch.rows;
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
