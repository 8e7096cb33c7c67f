#include "io/batch_source.h"

typedef struct batch_source {
    ice__source source;
    ice__batch batch;
} batch_source;

typedef struct batch_stream {
    ice__stream stream;
    const ice__batch *batch;
    const ice__scan *scan;
} batch_stream;

static ice_error *push_rows(const batch_stream *self, ice__worker *worker, size_t first,
                            size_t rows, ice__consumer *out) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, self->scan->column_count);
    for (size_t i = 0; i < self->scan->column_count; i++) {
        ICE__TRY(ice__vector_slice(&worker->scratch, &self->batch->columns[self->scan->columns[i]],
                                   first, &columns[i]));
        ICE__TRY(ice__vector_flatten(&worker->scratch, &columns[i], rows, &columns[i]));
    }
    return out->push(out, worker, &(ice__batch){columns, self->scan->column_count, rows});
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const batch_stream *self = (batch_stream *)stream;
    size_t step = worker->run->settings.batch_rows, first = morsel * ice__morsel_rows(worker->run);
    size_t end = ICE__MIN(first + ice__morsel_rows(worker->run), self->batch->rows);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (; first < end; first += step) {
        ICE__TRY(push_rows(self, worker, first, ICE__MIN(step, end - first), out));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *scan_batch(ice__source *source, ice__run *run, const ice__scan *scan,
                             ice__stream **out) {
    const ice__batch *batch = &((batch_source *)source)->batch;
    batch_stream *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (batch_stream){
        {ice__ceil_div(batch->rows, ice__morsel_rows(run)), read_morsel}, batch, scan};
    *out = &self->stream;
    return NULL;
}

ice_error *ice__batch_source_create(ice__arena *arena, ice__schema schema, ice__source **out) {
    static const ice__source_class methods = {.cheap_to_rescan = true, .scan = scan_batch};
    ice__source *source = ice__source_new(&methods, sizeof(batch_source));
    ICE__NEED(source);
    source->schema = schema;
    source->description = "rows";
    source->identity = (ice__digest){(uintptr_t)source, (uintptr_t)&methods};
    ICE__TRY(ice__source_release_with(arena, source));
    *out = source;
    return NULL;
}

void ice__batch_source_show(ice__source *source, ice__batch batch) {
    ((batch_source *)source)->batch = batch;
    source->estimated_rows = (double)batch.rows;
}
