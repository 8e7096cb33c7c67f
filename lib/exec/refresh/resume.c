#include "exec/refresh/resume.h"

#include "exec/refresh/resumer.h"
#include "plan/conditions.h"
#include "plan/function.h"

typedef struct numbering {
    const int64_t *numbers;
    size_t count;
} numbering;

static ice_error *renumber_kernel(const ice__call *call) {
    const numbering *self = call->options;
    const uint64_t *old = call->args->values;
    for (size_t i = 0; i < call->rows; i++)
        ((int64_t *)call->out->values)[i] = old[i] < self->count ? self->numbers[old[i]] : -1;
    return NULL;
}

/* Gives states their segments' new numbers, and drops those that have none. */
static ice_error *renumbered(const ice__planner *planner, numbering numbers,
                             const ice__node **states) {
    static const ice__function function = {"renumber"};
    ice__term_list columns = {0};
    const ice__term *zero = NULL, *is_kept = NULL;
    ICE__TRY(ice__node_columns(planner, *states, &columns));
    const ice__term **segment = &columns.items[columns.count - 1];
    ice__term draft = {ICE__TERM_CALL,
                       ICE__TYPE(INT64),
                       (uintptr_t)numbers.numbers,
                       .function = &function,
                       .args = {segment, 1},
                       .kernel = renumber_kernel,
                       .detail = ice__arena_copy(planner->arena, &numbers, 1, sizeof numbers)};
    ICE__NEED(draft.detail);
    ICE__TRY(ice__term_make(planner, &draft, segment));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &zero));
    ICE__TRY(ice__term_call(planner, "ge", ICE__TERMS(*segment, zero), &is_kept));
    ICE__TRY(ice__node_over(planner, *states,
                            (ice__node){ICE__FILTER, .terms = ICE__TERMS(is_kept)}, states));
    return ice__node_over(planner, *states,
                          (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns)}, states);
}

static ice_error *disown(const ice__resumer *self, const char *obstacle, const ice__node **stored) {
    *stored = NULL;
    self->state->plan.node = self->node;
    return ice__stored_state_disown(self->state, obstacle);
}

static ice_error *load_states(const ice__resumer *self, const ice__node **out) {
    ice__stored_state *state = self->state;
    const ice__entry_record *entry = state->entry;
    ice__source *rows = NULL;
    if (state->form.counts_rows) ICE__TRY(ice__resumable_count_rows(self->planner, &state->plan));
    if (state->plan.kind == ICE__STATE_OF_GROUPS) {
        const ice__node *group = state->plan.node;
        ICE__TRY(
            ice__resumable_states(self->planner, &state->plan, group->inputs[0], false, &group));
        if (group->schema.count != entry->schema.count) return ice__fail_damaged();
    }
    ICE__TRY(ice__rows_open(state->reuse->cache, self->executor->run, &entry->rows, entry->schema,
                            &rows));
    return ice__node_make(self->planner, &(ice__node){ICE__SCAN, .source = rows}, out);
}

/* The rows of a top-k that are left once some segments are lost still rank above all others that
 * are held, but for fewer places. */
static ice_error *trim_top(const ice__resumer *self, const ice__node **stored) {
    ice__stored_state *state = self->state;
    numbering held = {.count = state->form.segment_count};
    int64_t *numbers = NULL;
    if (state->held_count == held.count || state->entry->rows.count < state->form.depth)
        return NULL;
    ICE__NEW(numbers, self->planner->arena, held.count);
    held.numbers = memset(numbers, 0xFF, held.count * sizeof *numbers);
    for (const ice__feed *feed = state->feeds; feed < state->feeds + state->plan.feed_count;
         feed++) {
        for (size_t i = 0; i < feed->held.count; i++)
            numbers[feed->held.items[i].tag] = (int64_t)feed->held.items[i].tag;
    }
    ICE__TRY(renumbered(self->planner, held, stored));
    ICE__TRY(ice__resumer_compute(self, *stored, stored));
    state->form.depth = ice__row_count_of(*stored);
    return state->form.depth < self->node->limit
               ? disown(self, "too many of its rows have changed", stored)
               : NULL;
}

/* Where order matters, new rows can share a segment only if no held ones lie among them. */
static bool keeps_order(const ice__resumer *self) {
    const ice__stored_state *state = self->state;
    size_t gaps = 0;
    for (size_t i = 0; i < state->plan.feed_count; i++) gaps += state->feeds[i].missing.count;
    return !state->plan.depends_on_order || state->form.segment_count == 1 ||
           gaps <= ICE__MAX(self->segments_a_feed / 2, 1);
}

/* Whether the new states can be joined to the stored ones, which is quicker if those are many. */
static bool extends(const ice__resumer *self) {
    const ice__stored_state *state = self->state;
    return self->segments_a_feed == 1 && state->held_count && state->form.segment_count == 1 &&
           state->plan.kind == ICE__STATE_OF_GROUPS &&
           (state->form.counts_rows || self->node->keys.count);
}

/* `come` are the states of the new rows, and have been computed. `stored` may be NULL. */
static ice_error *merge(const ice__resumer *self, const ice__node *stored, const ice__node *come,
                        const ice__node **out) {
    ice__stored_state *state = self->state;
    size_t old_count = state->form.segment_count;
    bool segmented = self->segments_a_feed > 1, is_extension = extends(self);
    int64_t *numbers = NULL;
    ICE__TRY(ice__settle_feeds(self, &numbers));
    if (!segmented) state->form.segment_count = ICE__MIN(state->form.segment_count, 1);
    if (is_extension) return ice__states_extended(self->planner, &state->plan, stored, come, out);

    const ice__node *parts[2] = {come, stored};
    numbering all = {numbers, old_count + state->plan.feed_count * (self->segments_a_feed + 1)};
    /* Unsegmented rows call their segment 0, and the feeds called it the first that was free. */
    ICE__TRY(renumbered(self->planner, segmented ? all : (numbering){numbers + old_count, 1},
                        &parts[0]));
    *out = parts[0];
    if (!stored) return NULL;
    ICE__TRY(renumbered(self->planner, all, &parts[1]));
    ICE__TRY(ice__node_make(self->planner, &(ice__node){ICE__UNION, parts, 2}, out));
    return ice__resumable_merge(self->planner, &state->plan, *out, segmented, out);
}

static ice_error *fold_saved_rows(const ice__resumer *self, const ice__node *stored,
                                  const ice__node **early, const ice__node **out) {
    ICE__TRY(ice__new_input(self, out));
    ICE__TRY(ice__fold_resumed(self->planner, self->node, stored, *out, self->state->is_interleaved,
                               out));
    ICE__TRY(ice__resumer_compute(self, *out, out));
    return ice__keys_in_doubt(self, *out, early);
}

/* Leaves `*out` NULL if starting afresh is better, as when most keys have rows that sort early. */
static ice_error *resume_fold(const ice__resumer *self, const ice__node *stored,
                              const ice__node **out) {
    ice__stored_state *state = self->state;
    const ice__node *states = NULL, *early = NULL;
    bool over_runs = false;
    ICE__TRY(ice__is_keyed_over_runs(self->planner, self->node, &over_runs));
    ICE__TRY((over_runs ? ice__continue_fold : fold_saved_rows)(self, stored, &early, &states));
    if (!states) return NULL;
    uint64_t keys = over_runs ? state->entry->rows.count : ice__row_count_of(states);
    if (early && ice__row_count_of(early) > keys / 2) return NULL;
    ICE__TRY(ice__settle_feeds(self, &(int64_t *){0}));
    state->form.segment_count = ICE__MIN(state->form.segment_count, 1);
    *out = states;
    return early ? ice__with_keys_redone(self, states, early, out) : NULL;
}

/* Leaves `*out` NULL, having disowned the state, if that turns out to be of no use. */
static ice_error *update(ice__resumer *self, const ice__node *stored, const ice__node **out) {
    ice__stored_state *state = self->state;
    const ice__node *come = NULL;
    if (state->plan.kind == ICE__STATE_OF_TOP) ICE__TRY(trim_top(self, &stored));
    if (!stored) return NULL;
    ICE__TRY(ice__choose_form(self));
    if (self->segments_a_feed && state->plan.kind == ICE__STATE_OF_FOLD) {
        ICE__TRY(resume_fold(self, stored, out));
    } else if (self->segments_a_feed && keeps_order(self)) {
        ICE__TRY(state->has_lost_rows ? ice__retract_lost(self, &stored, &come)
                                      : ice__new_states(self, &come));
        if (come) ICE__TRY(merge(self, stored, come, out));
    }
    return *out ? NULL : disown(self, "its state is of no use for these rows", &stored);
}

static ice_error *start_afresh(ice__resumer *self, const ice__node **out) {
    const ice__node *states = NULL;
    ICE__TRY(ice__choose_form(self));
    if (!self->segments_a_feed) return NULL;
    if (self->segments_a_feed == 1) {
        ICE__TRY(ice__new_input(self, &states));
        ICE__TRY(ice__resumable_states(self->planner, &self->state->plan, states, false, &states));
    } else {
        ICE__TRY(ice__new_states(self, &states));
        ICE__TRY(merge(self, NULL, states, &states));
    }
    return ice__keep_states(self, states, self->segments_a_feed == 1, out);
}

ice_error *ice__resume(ice__executor *executor, ice__stored_state *state,
                       const ice__node *const *fixed, const ice__node **out) {
    ice__resumer self = {executor, &executor->planner, state, state->plan.node, fixed};
    const ice__node *stored = NULL, *states = NULL;
    if (state->held_count) ICE__TRY(ice__unless_harmless(load_states(&self, &stored)));
    if (state->held_count && !stored)
        ICE__TRY(disown(&self, "its state could not be read", &stored));
    if (ice__stored_state_is_current(state)) return ice__result_of(&self, stored, out);
    if (stored) ICE__TRY(update(&self, stored, &states));
    return states ? ice__keep_states(&self, states, false, out) : start_afresh(&self, out);
}
