#include "exec/refresh/resumer.h"

#include "optimize/passes.h"

ice_error *ice__resumer_compute(const ice__resumer *self, const ice__node *plan,
                                const ice__node **out) {
    ice__source *rows = NULL;
    ice__schema schema = plan->schema;
    ICE__TRY(ice__optimize(self->planner, plan, &plan));
    ICE__TRY(ice__execute(self->executor, plan, schema, &rows));
    ICE__TRY(ice__source_release_with(&self->executor->run->arena, rows));
    return ice__node_make(self->planner, &(ice__node){ICE__SCAN, .source = rows}, out);
}

ice_error *ice__new_input(const ice__resumer *self, const ice__node **out) {
    const ice__stored_state *state = self->state;
    const ice__node *feeds[ICE__MOST_FEEDS];
    ice__term cutoff = ice__feed_cutoff_call(state->feeds);
    bool segmented = self->segments_a_feed > 1, has_cutoff = state->feeds->cutoff != NULL;
    for (size_t i = 0; i < state->plan.feed_count; i++) {
        ice__feed *feed = &state->feeds[i];
        feed->most_segments = self->segments_a_feed;
        feed->first_segment =
            state->form.segment_count + (segmented ? i * (self->segments_a_feed + 1) : 0);
        ICE__TRY(ice__feed_scan(feed, self->planner, segmented || has_cutoff, &feeds[i]));
    }
    ice__substitutes with = {feeds, self->fixed, segmented || has_cutoff,
                             has_cutoff ? &cutoff : NULL};
    ICE__TRY(ice__resumable_input(self->planner, &state->plan, with, out));
    return has_cutoff ? ice__node_pick(self->planner, *out, NULL, (*out)->schema.count - 1, out)
                      : NULL;
}

ice_error *ice__new_states(const ice__resumer *self, const ice__node **out) {
    ICE__TRY(ice__new_input(self, out));
    ICE__TRY(ice__resumable_states(self->planner, &self->state->plan, *out,
                                   self->segments_a_feed > 1, out));
    return ice__resumer_compute(self, *out, out);
}

ice_error *ice__settle_feeds(const ice__resumer *self, int64_t **numbers) {
    ice__stored_state *state = self->state;
    bool complete = true;
    for (size_t i = 0; i < state->plan.feed_count; i++)
        ICE__TRY(ice__feed_settle(&state->feeds[i], &self->executor->run->arena, &complete));
    if (!complete)
        return ice__fail(ICE_UNSUPPORTED, "a scan stopped early, so its state cannot be stored");
    size_t count = state->form.segment_count + state->plan.feed_count * (self->segments_a_feed + 1);
    return ice__stored_state_renumber(state, count, numbers);
}

ice_error *ice__keys_in_doubt(const ice__resumer *self, const ice__node *states,
                              const ice__node **keys) {
    ice__term_list terms = {0};
    ICE__TRY(ice__state_keys(self->planner, self->state->plan.node, &terms));
    ICE__TRY(ice__in_segment(self->planner, states, 1, keys));
    ICE__TRY(ice__node_pick(self->planner, *keys, NULL, ICE__MAX(terms.count, 1), keys));
    ICE__TRY(ice__resumer_compute(self, *keys, keys));
    if (!ice__row_count_of(*keys)) *keys = NULL;
    return NULL;
}

ice_error *ice__with_keys_redone(const ice__resumer *self, const ice__node *states,
                                 const ice__node *keys, const ice__node **out) {
    const ice__resumable *plan = &self->state->plan;
    const ice__node *feeds[ICE__MOST_FEEDS], *parts[2], *input = NULL;
    ice__term_list terms = {0};
    ICE__TRY(ice__in_segment(self->planner, states, 0, out));
    if (!keys) return NULL;
    parts[0] = *out;
    for (size_t i = 0; i < plan->feed_count; i++)
        ICE__TRY(ice__scan_of_columns(self->state->reuse, self->planner, plan->feeds[i], true,
                                      &feeds[i]));
    ICE__TRY(
        ice__resumable_input(self->planner, plan, (ice__substitutes){feeds, self->fixed}, &input));
    ICE__TRY(ice__state_keys(self->planner, plan->node, &terms));
    ICE__TRY(ice__join_on_keys(self->planner, ICE__JOIN_SEMI, input, ice__terms_of(terms), keys,
                               terms.count, &input));
    ICE__TRY(ice__resumable_states(self->planner, plan, input, false, &parts[1]));
    return ice__node_make(self->planner, &(ice__node){ICE__UNION, parts, 2}, out);
}
