#include "exec/chunks.h"

#include "column/column.h"
#include "column/concat.h"

#define SMALLEST_CHUNK_BYTES ((size_t)32 << 10)
#define LARGEST_CHUNK_BYTES ((size_t)64 << 20)

/* A vector and the alignment of its arrays. */
#define COLUMN_OVERHEAD 256

typedef struct stage {
    ice__rows rows;
    size_t bytes, chunk_count;
    size_t morsel;
    uint64_t morsel_rows;
    char apart[64];
} stage;

typedef struct chunker {
    ice__sink sink;
    ice__schema schema;
    ice__chunk_taker take;
    void *context;
    size_t most_rows, most_bytes;
    stage *stages;
    uint64_t wanted; /* of the morsels that are being read */
    atomic_uint_fast64_t taken;
} chunker;

/* Stops a morsel that alone has the rows still wanted, and with it the morsels after it. */
static const ice_error have_enough = {.status = ICE_CANCELLED, .is_static = true, .text = ""};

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
    chunker *self = (chunker *)sink;
    stage *own = &self->stages[worker->index];
    if (!own->rows.batch.rows) return NULL;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__row_chunk chunk = {{worker->task, own->chunk_count++}, own->rows.batch, own->bytes};
    for (size_t i = 0; i < self->schema.count;
         i++) /* a late NULL gives earlier rows validity too */
        chunk.bytes += own->rows.vectors[i].valid ? chunk.rows.rows : 0;
    ICE__TRY(self->take(self->context, worker, &chunk));
    ice__arena_rewind(&worker->scratch, mark);
    self->taken += chunk.rows.rows;
    ice__rows_clear(&own->rows);
    own->bytes = 0;
    return NULL;
}

static ice_error *push(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    chunker *self = (chunker *)consumer;
    stage *own = &self->stages[worker->index];
    if (!own->rows.columns)
        ICE__TRY(ice__rows_init(&own->rows, worker->run->settings.memory, self->schema));
    if (own->morsel != worker->task) own->morsel_rows = 0;
    own->morsel = worker->task;
    size_t staged = own->rows.batch.rows,
           added = ICE__MIN(batch->rows, self->wanted - own->morsel_rows);
    ICE__TRY(
        ice__rows_append(&own->rows, &(ice__batch){batch->columns, batch->column_count, added}));
    for (size_t i = 0; i < self->schema.count; i++)
        own->bytes += ice__vector_weight(&own->rows.vectors[i], staged, added);
    own->morsel_rows += added;

    size_t rows = staged + added;
    bool done = own->morsel_rows == self->wanted;
    if (done || rows >= self->most_rows ||
        own->bytes + rows * ICE__WORK_BYTES_A_ROW >= self->most_bytes)
        ICE__TRY(end_chunk(&self->sink, worker));
    return done ? (ice_error *)&have_enough : NULL;
}

/* When only some rows are wanted, morsels are read in rounds that grow, the first alone. */
static ice_error *drain_rounds(chunker *self, ice__run *run, ice__stream *input, uint64_t enough) {
    size_t round = enough == ICE__ALL_ROWS ? input->morsel_count : 1;
    for (size_t first = 0; first < input->morsel_count && self->taken < enough;) {
        size_t end = ICE__MIN(first + round, input->morsel_count);
        self->wanted = enough - self->taken;
        ice_error *error = ice__drain_range(run, input, first, end, &self->sink);
        if (error && error != &have_enough) return error;
        first = end;
        round = ICE__MIN(round * 2, 8 * run->settings.threads);
    }
    ice__stream_finish(input);
    return NULL;
}

ice_error *ice__drain_in_chunks(ice__run *run, ice__stream *input, ice__schema schema,
                                uint64_t enough, ice__chunk_taker take, void *context) {
    chunker self = {{{push}, end_chunk},  schema, take, context, 2 * ice__morsel_rows(run),
                    ice__chunk_bytes(run)};
    ICE__NEW_ZEROED(self.stages, &run->arena, run->settings.threads);
    ice_error *error = drain_rounds(&self, run, input, enough);
    for (size_t t = 0; t < run->settings.threads; t++) ice__rows_free(&self.stages[t].rows);
    return error;
}
