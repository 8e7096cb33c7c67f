#include "exec/progress.h"

static ice_error *expect_scan(void *run, const ice__node *node, const ice__node **out) {
    (void)out;
    if (node->kind == ICE__SCAN)
        ((ice__run *)run)->rows_expected += (uint64_t)node->source->estimated_rows;
    return NULL;
}

ice_error *ice__expect_rows(ice__executor *executor, const ice__node *plan) {
    ice__run *run = executor->run;
    if (!run->settings.progress || run->rows_expected) return NULL;
    run->rows_expected = 1;
    return ice__node_rewrite(&executor->planner, plan, expect_scan, run, &plan);
}

typedef struct counted_stream {
    ice__stream stream;
    ice__stream *input;
    uint64_t morsel_rows;
} counted_stream;

static ice_error *read_counted(ice__stream *stream, ice__worker *worker, size_t morsel,
                               ice__consumer *out) {
    const counted_stream *self = (counted_stream *)stream;
    ICE__TRY(self->input->read(self->input, worker, morsel, out));
    worker->run->rows_scanned += self->morsel_rows;
    return NULL;
}

static void finish_counted(ice__stream *stream) {
    ice__stream_finish(((counted_stream *)stream)->input);
}

ice_error *ice__count_progress(ice__run *run, const ice__source *source, ice__stream **stream) {
    if (!run->rows_expected) return NULL;
    counted_stream *self = NULL;
    size_t count = (*stream)->morsel_count;
    ICE__NEW(self, &run->arena, 1);
    *self = (counted_stream){{count, read_counted, finish_counted},
                             *stream,
                             (uint64_t)source->estimated_rows / ICE__MAX(count, 1)};
    *stream = &self->stream;
    return NULL;
}
