/* Storing new states on their way to becoming the node's rows. */
#include "exec/refresh/passing.h"
#include "exec/refresh/resumer.h"

typedef struct passing_states {
    ice__passing rows;
    ice__resumer resumer;
    ice__schema schema;
    bool settles;
} passing_states;

ice_error *ice__result_of(const ice__resumer *self, const ice__node *states,
                          const ice__node **out) {
    const ice__stored_state *state = self->state;
    ice__term_list columns = {0};
    const char **names = NULL;
    ice__schema schema = self->node->schema;
    ICE__TRY(ice__resumable_result(self->planner, &state->plan, states,
                                   state->form.segment_count <= 1, out));
    ICE__TRY(ice__node_columns(self->planner, *out, &columns));
    ICE__NEW(names, self->planner->arena, schema.count);
    for (size_t i = 0; i < schema.count; i++) names[i] = schema.fields[i].name;
    return ice__node_over(
        self->planner, *out,
        (ice__node){ICE__PROJECT, .terms = {columns.items, schema.count}, .names = names}, out);
}

static ice_error *commit(void *states) {
    const passing_states *self = states;
    if (!self->rows.writer) return NULL;
    if (self->settles) ICE__TRY(ice__settle_feeds(&self->resumer, &(int64_t *){0}));
    return ice__stored_state_write(self->resumer.state, self->schema, self->rows.writer);
}

/* Rows that are few enough are computed now, so that the state is stored even if the steps above
 * want only some of them. */
static ice_error *pass_through(passing_states *self, const ice__node *states,
                               const ice__node **out) {
    const ice__resumer *resumer = &self->resumer;
    ice__reuse *reuse = resumer->state->reuse;
    ICE__TRY(ice__pass_through_cache(&self->rows, resumer->executor, reuse->cache, states,
                                     ice__most_states(resumer), &states));
    self->rows.source.estimated_rows = resumer->many_rows;
    ICE__TRY(ice__result_of(resumer, states, out));
    if (resumer->many_rows) return ice__commit_later(reuse, commit, self);
    ICE__TRY(ice__resumer_compute(resumer, *out, out));
    reuse->latest_rows = (*out)->source;
    return ice__unless_harmless(commit(self));
}

ice_error *ice__keep_states(const ice__resumer *self, const ice__node *states, bool settles,
                            const ice__node **out) {
    passing_states *passing = NULL;
    ICE__NEW(passing, self->planner->arena, 1);
    *passing = (passing_states){.resumer = *self, .schema = states->schema, .settles = settles};
    /* A top-k's own rows are only the first of its states. */
    if (self->state->plan.kind == ICE__STATE_OF_TOP)
        ICE__TRY(ice__resumer_compute(self, states, &states));
    if (states->kind != ICE__SCAN || !ice__rows_of(states))
        return pass_through(passing, states, out);
    ICE__TRY(ice__rows_store(self->state->reuse->cache, self->executor->run, ice__rows_of(states),
                             ice__most_states(self), &passing->rows.writer));
    ICE__TRY(ice__unless_harmless(commit(passing)));
    return ice__result_of(self, states, out);
}
