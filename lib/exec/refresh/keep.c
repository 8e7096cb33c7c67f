/* Storing new states on their way to becoming the node's rows, so that they are never held whole. */
#include "exec/refresh/resumer.h"
#include "optimize/passes.h"

/* A source whose one scan runs a plan. */
typedef struct passing_states {
    ice__source source;
    ice__resumer resumer;
    const ice__node *plan;
    bool settles;
    ice__rows_writer *writer;
} passing_states;

static ice_error *pick_columns(void *context, ice__worker *worker, const ice__batch *batch, ice__consumer *out) {
    const ice__scan *scan = context;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, scan->column_count);
    for (size_t i = 0; i < scan->column_count; i++) columns[i] = batch->columns[scan->columns[i]];
    return out->push(out, worker, &(ice__batch){columns, scan->column_count, batch->rows});
}

static ice_error *scan_passing(ice__source *source, ice__run *run, const ice__scan *scan, ice__stream **out) {
    passing_states *self = (passing_states *)source;
    const ice__resumer *resumer = &self->resumer;
    ICE__TRY(ice__open(resumer->executor, self->plan, NULL, out));
    ICE__TRY(ice__rows_tap(resumer->state->reuse->cache, run, source->schema, ice__most_states(resumer), out,
                           &self->writer));
    return ice__stream_through(run, *out, pick_columns, (void *)scan, out);
}

ice_error *ice__result_of(const ice__resumer *self, const ice__node *states, const ice__node **out) {
    const ice__stored_state *state = self->state;
    ice__term_list columns = {0};
    const char **names = NULL;
    ice__schema schema = self->node->schema;
    ICE__TRY(ice__resumable_result(self->planner, &state->plan, states, state->form.segment_count <= 1, out));
    ICE__TRY(ice__node_columns(self->planner, *out, &columns));
    ICE__NEW(names, self->planner->arena, schema.count);
    for (size_t i = 0; i < schema.count; i++) names[i] = schema.fields[i].name;
    return ice__node_over(self->planner, *out,
                          (ice__node){ICE__PROJECT, .terms = {columns.items, schema.count}, .names = names}, out);
}

static ice_error *commit(void *states) {
    const passing_states *self = states;
    if (!self->writer) return NULL;
    if (self->settles) ICE__TRY(ice__settle_feeds(&self->resumer, &(int64_t *){0}));
    return ice__stored_state_write(self->resumer.state, self->source.schema, self->writer);
}

/* Rows that are few enough are computed now, so that the state is stored even if the steps above
 * want only some of them. */
static ice_error *pass_through(passing_states *self, const ice__node *states, const ice__node **out) {
    const ice__resumer *resumer = &self->resumer;
    ice__reuse *reuse = resumer->state->reuse;
    ICE__TRY(ice__optimize(resumer->planner, states, &self->plan));
    ICE__TRY(ice__node_make(resumer->planner, &(ice__node){ICE__SCAN, .source = &self->source}, &states));
    ICE__TRY(ice__result_of(resumer, states, out));
    if (resumer->many_rows) return ice__commit_later(reuse, commit, self);
    ICE__TRY(ice__resumer_compute(resumer, *out, out));
    reuse->latest_rows = (*out)->source;
    return ice__unless_harmless(commit(self));
}

ice_error *ice__keep_states(const ice__resumer *self, const ice__node *states, bool settles, const ice__node **out) {
    static const ice__source_class methods = {.scan = scan_passing};
    passing_states *passing = NULL;
    ICE__NEW(passing, self->planner->arena, 1);
    *passing = (passing_states){{&methods, .schema = states->schema, .description = "states",
                                 .identity = ice__memo_key(passing), .estimated_rows = self->many_rows},
                                *self, .settles = settles};
    /* A top-k's own rows are only the first of its states. */
    if (self->state->plan.kind == ICE__STATE_OF_TOP) ICE__TRY(ice__resumer_compute(self, states, &states));
    if (states->kind != ICE__SCAN || !ice__rows_of(states)) return pass_through(passing, states, out);
    ICE__TRY(ice__rows_store(self->state->reuse->cache, self->executor->run, ice__rows_of(states),
                             ice__most_states(self), &passing->writer));
    ICE__TRY(ice__unless_harmless(commit(passing)));
    return ice__result_of(self, states, out);
}
