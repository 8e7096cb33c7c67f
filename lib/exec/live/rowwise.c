/* The live operators without a state: what they do to a table, they do to its change. */
#include "exec/live/operator.h"
#include "exec/unnest.h"

typedef struct rowwise {
    ice__live live;
    ice__program *program;
    ice__predicate *predicate;
    ice__unnester *unnester;
} rowwise;

static ice_error *pass(ice__live *self, size_t side, const ice__delta *change) {
    (void)side;
    return ice__live_emit(self, change);
}

ice_error *ice__live_pass(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {pass};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof **out));
    return NULL;
}

/* It is given all the columns of its source. */
static ice_error *scan(ice__live *self, size_t side, const ice__delta *change) {
    (void)side;
    size_t count = self->node->column_count;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &self->worker->scratch, count);
    for (size_t i = 0; i < count; i++) columns[i] = change->batch.columns[self->node->columns[i]];
    return ice__live_emit(self,
                          &(ice__delta){{columns, count, change->batch.rows}, change->weights});
}

ice_error *ice__live_scan(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {scan};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof **out));
    return NULL;
}

static ice_error *filter(ice__live *self, size_t side, const ice__delta *change) {
    (void)side;
    uint32_t *picks = NULL;
    size_t count = 0;
    ice__delta kept;
    ICE__NEW(picks, &self->worker->scratch, change->batch.rows + 64);
    ICE__TRY(ice__predicate_select(((rowwise *)self)->predicate, self->worker, &change->batch,
                                   picks, &count));
    if (!count) return NULL;
    ICE__TRY(ice__delta_pick(&self->worker->scratch, change, picks, count, &kept));
    return ice__live_emit(self, &kept);
}

ice_error *ice__live_filter(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {filter};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(rowwise)));
    return ice__predicate_compile(run, node->terms, &((rowwise *)*out)->predicate);
}

static ice_error *project(ice__live *self, size_t side, const ice__delta *change) {
    (void)side;
    ice__delta result = {.weights = change->weights};
    ICE__TRY(
        ice__program_run(((rowwise *)self)->program, self->worker, &change->batch, &result.batch));
    return ice__live_emit(self, &result);
}

ice_error *ice__live_project(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {project};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(rowwise)));
    return ice__program_compile(run, node->terms, &((rowwise *)*out)->program);
}

/* Weights go through the ordinary unnest as one more column of its input. */
typedef struct item_taker {
    ice__consumer consumer;
    ice__live *live;
    size_t weight_column; /* or ICE__NONE */
} item_taker;

static ice_error *take_items(ice__consumer *consumer, ice__worker *worker,
                             const ice__batch *batch) {
    const item_taker *self = (item_taker *)consumer;
    size_t at = self->weight_column, count = batch->column_count;
    if (at == ICE__NONE) return ice__live_emit(self->live, &(ice__delta){*batch});
    ice__vector weights, *columns = NULL;
    ICE__TRY(ice__vector_flatten(&worker->scratch, &batch->columns[at], batch->rows, &weights));
    ICE__NEW(columns, &worker->scratch, count - 1);
    for (size_t i = 0; i + 1 < count; i++) columns[i] = batch->columns[i + (i >= at)];
    return ice__live_emit(self->live,
                          &(ice__delta){{columns, count - 1, batch->rows}, weights.values});
}

static ice_error *unnest(ice__live *self, size_t side, const ice__delta *change) {
    (void)side;
    ice__batch input = change->batch;
    item_taker taker = {{take_items}, self, change->weights ? input.column_count : ICE__NONE};
    if (change->weights) ICE__TRY(ice__delta_as_batch(&self->worker->scratch, change, &input));
    return ice__unnest_batch(((rowwise *)self)->unnester, self->worker, &input, &taker.consumer);
}

ice_error *ice__live_unnest(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {unnest};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(rowwise)));
    return ice__unnester_create(run, node, &((rowwise *)*out)->unnester);
}
