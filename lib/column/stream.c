#include "column/stream.h"

typedef struct drain {
    ice__stream *stream;
    ice__sink *sink;
} drain;

static ice_error *drain_morsel(void *context, ice__worker *worker, size_t morsel) {
    const drain *self = context;
    ICE__TRY(self->stream->read(self->stream, worker, morsel, &self->sink->consumer));
    return self->sink->end_morsel ? self->sink->end_morsel(self->sink, worker) : NULL;
}

ice_error *ice__drain_range(ice__run *run, ice__stream *stream, size_t first, size_t end,
                            ice__sink *sink) {
    return ice__parallel(run, first, end, drain_morsel, &(drain){stream, sink});
}

ice_error *ice__drain(ice__run *run, ice__stream *stream, ice__sink *sink) {
    ICE__TRY(ice__drain_range(run, stream, 0, stream->morsel_count, sink));
    ice__stream_finish(stream);
    return NULL;
}

void ice__stream_finish(ice__stream *stream) {
    if (stream->finish) stream->finish(stream);
}

ice_error *ice__push_all(ice__consumer *out, ice__worker *worker, const ice__batch *batch) {
    size_t step = worker->run->settings.batch_rows;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t start = 0; start < batch->rows; start += step) {
        ice__batch piece;
        ICE__TRY(ice__batch_slice(&worker->scratch, batch, start,
                                  ICE__MIN(step, batch->rows - start), &piece));
        if (start) ICE__TRY(ice__poll(worker));
        ICE__TRY(out->push(out, worker, &piece));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}
