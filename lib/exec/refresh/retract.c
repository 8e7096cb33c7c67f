/* An edit under a state of many groups: the old rows are got back, and taken out. */
#include "cache/recovery.h"
#include "exec/refresh/resumer.h"

static ice_error *lost_input(const ice__resumer *self, const ice__node **out) {
    ice__stored_state *state = self->state;
    const ice__node *feeds[ICE__MOST_FEEDS];
    for (size_t i = 0; i < state->plan.feed_count; i++) {
        const ice__feed *feed = &state->feeds[i];
        ice__source *view = NULL;
        ice__gaps *lost = NULL;
        ICE__NEW(lost, self->planner->arena, 1);
        ICE__TRY(ice__recover(&state->reuse->witness, feed->parity, feed->scanned.source,
                              feed->matched, &view, lost));
        ICE__TRY(ice__scan_of_gaps(state->reuse, self->planner, state->plan.feeds[i], view, lost,
                                   &feeds[i]));
    }
    return ice__resumable_input(self->planner, &state->plan, (ice__substitutes){feeds, self->fixed},
                                out);
}

static ice_error *weigh(const ice__resumer *self, const ice__node *input, const ice__node **out) {
    ICE__TRY(ice__weighed_states(self->planner, &self->state->plan, input, out));
    return ice__resumer_compute(self, *out, out);
}

static ice_error *without_keys(const ice__resumer *self, const ice__node *keys,
                               const ice__node **states) {
    ice__term_list terms = {0};
    ICE__TRY(ice__state_keys(self->planner, self->state->plan.node, &terms));
    return ice__join_on_keys(self->planner, ICE__JOIN_ANTI, *states, (ice__terms){0}, keys,
                             terms.count, states);
}

ice_error *ice__retract_lost(const ice__resumer *self, const ice__node **stored,
                             const ice__node **come) {
    ice__stored_state *state = self->state;
    const ice__node *gone = NULL, *revised = NULL, *doubted = NULL;
    ice_error *error = lost_input(self, &gone);
    if (error) {
        *stored = *come = NULL;
        ICE__TRY(ice__unless_harmless(error));
        return ice__stored_state_disown(state, "its old rows could not be got back");
    }
    ICE__TRY(weigh(self, gone, &gone));
    ICE__TRY(ice__new_input(self, come));
    ICE__TRY(weigh(self, *come, come));

    ice__wear *wear = NULL;
    ICE__NEW(wear, self->planner->arena, 1);
    *wear = (ice__wear){ICE__MOST_WEAR / state->form.wear, 1};
    ICE__TRY(
        ice__states_retracted(self->planner, &state->plan, *stored, gone, *come, wear, &revised));
    ICE__TRY(ice__resumer_compute(self, revised, &revised));
    state->form.wear *= wear->worst;

    const ice__node *parts[2] = {*stored};
    ICE__TRY(ice__unweighed_states(self->planner, *come, (*stored)->schema.count, come));
    ICE__TRY(ice__keys_in_doubt(self, revised, &doubted));
    if (doubted) ICE__TRY(without_keys(self, doubted, come));
    ICE__TRY(without_keys(self, gone, &parts[0]));
    ICE__TRY(ice__with_keys_redone(self, revised, doubted, &parts[1]));
    return ice__node_make(self->planner, &(ice__node){ICE__UNION, parts, 2}, stored);
}
