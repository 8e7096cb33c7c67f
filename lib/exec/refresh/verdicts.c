#include "exec/refresh/verdicts.h"

#include <inttypes.h>

#include "plan/function.h"

#define MOST_VISITS 256

static const char *reason_for(const ice__stored_state *state) {
    ice__arena *arena = &state->reuse->witness.run->arena;
    if (ice__stored_state_is_current(state))
        return "its state is stored, and its rows are unchanged";
    if (state->has_lost_rows)
        return "the old rows of the changed blocks are taken out of its stored state";
    if (state->held_count < state->form.segment_count)
        return ice__arena_format(
            arena, "%zu of the %" PRIu64 " segments of its stored state are unchanged",
            state->held_count, state->form.segment_count);
    return state->plan.kind == ICE__STATE_OF_FOLD && state->plan.node->order.count
               ? "its state is stored; a key with a new row that sorts early is done again"
               : "its state is stored, and rows were only added";
}

static ice_error *note_inputs(const ice__stored_state *state, const ice__node *const *fixed) {
    for (size_t i = 0; i < state->plan.fixed_count; i++)
        ICE__TRY(
            ice__note_down(state->reuse, ice__memo_key(fixed[i]), (ice__note){ICE_COMPUTED, ""}));
    for (size_t i = 0; i < state->plan.feed_count; i++) {
        uint64_t bytes = state->feeds[i].missing.bytes;
        ice__note note = {ICE_REUSED, "the state above has all its rows"};
        if (bytes)
            note = (ice__note){ICE_REFRESHED, "the state above has the rows of its other bytes",
                               bytes};
        ICE__TRY(ice__note_down(state->reuse, ice__memo_key(state->plan.feeds[i]), note));
    }
    return NULL;
}

ice_error *ice__note_resumed(const ice__planner *planner, const ice__stored_state *state,
                             const ice__node *const *fixed, const ice__node **out) {
    ice__run *run = state->reuse->witness.run;
    const ice__resumable *plan = &state->plan;
    ice__note note = {ICE_REUSED, reason_for(state), ice__stored_state_missing(state), plan->node};
    if (!ice__stored_state_is_current(state)) {
        note.verdict = ICE_REFRESHED;
        ICE__TRY(ice__resumable_input(planner, plan, (ice__substitutes){plan->feeds, fixed},
                                      &note.stands_for));
        if (plan->kind != ICE__STATE_OF_ROWS)
            ICE__TRY(ice__node_over(planner, note.stands_for, *plan->node, &note.stands_for));
        ICE__TRY(note_inputs(state, fixed));
    }
    ice__source *rows = NULL;
    ICE__TRY(ice__memory_source_from_chunks(run, plan->node->schema, &(ice__chunks){0}, &rows));
    ICE__TRY(ice__source_release_with(&run->arena, rows));
    rows->cacheable = true;
    ICE__TRY(ice__note_down(state->reuse, ice__memo_key(rows), note));
    return ice__node_make(planner, &(ice__node){ICE__SCAN, .source = rows}, out);
}

static uint64_t sum_of_sources(const ice__node *node, size_t *budget) {
    uint64_t sum = node->kind == ICE__SCAN ? node->source->identity.low : 0;
    for (size_t i = 0; i < node->input_count && *budget; i++) {
        --*budget;
        sum += sum_of_sources(node->inputs[i], budget);
    }
    return sum;
}

/* What the optimiser leaves alone of a blocking node. */
static ice__digest outline_of(const ice__node *node, bool with_sources) {
    ice__digest outline = {node->kind, node->keys.count};
    ice__digest_number(&outline, with_sources ? sum_of_sources(node, &(size_t){MOST_VISITS}) : 0);
    for (size_t i = 0; node->kind == ICE__GROUP && i < node->terms.count; i++)
        ice__digest_text(&outline, node->terms.items[i]->function->name);
    return outline;
}

ice_error *ice__note_obstacle(ice__reuse *reuse, const ice__node *node, const char *obstacle) {
    if (!reuse->only_looks) return NULL;
    ICE__TRY(ice__note_down(reuse, outline_of(node, true), (ice__note){ICE_COMPUTED, obstacle}));
    return ice__note_down(reuse, outline_of(node, false), (ice__note){ICE_COMPUTED, obstacle});
}

typedef struct judge {
    ice__reuse *reuse;
    ice__digest result;
} judge;

static const ice__note *note_on(const judge *self, ice__digest subject) {
    return ice__memo_get(&self->reuse->notes, subject);
}

static const char *why_scanned(const ice__source *source) {
    ice__file_set_traits traits;
    if (!ice__file_set_traits_of(source, &traits)) return "its rows are not in files";
    if (!source->cacheable) return "a pipe, or a URL without a stamp, cannot be checked later";
    if (!traits.is_text) return "columnar files are read as they are";
    return traits.has_path_columns ? "the columns of partitioned files are not stored"
                                   : "only its first rows are read";
}

static const char *why_computed(const judge *self, const ice__node *node, bool is_root) {
    if (node->kind == ICE__SCAN) return why_scanned(node->source);
    if (node->is_volatile) return "it depends on the clock or on random numbers";
    if (!node->cacheable) return "it reads rows that cannot be checked later";
    bool has_state = node->kind == ICE__GROUP || node->kind == ICE__FOLD || node->kind == ICE__SORT;
    const ice__note *note = has_state ? note_on(self, outline_of(node, true)) : NULL;
    if (has_state && !note) note = note_on(self, outline_of(node, false));
    if (!note && is_root) note = note_on(self, self->result);
    if (note) return note->reason;
    return is_root ? "its result is not stored" : "its rows are not stored";
}

static void give_verdict(const void *context, const ice__node **node, const ice_plan_step *reader,
                         ice_plan_step *step) {
    const judge *self = context;
    const ice__note *note = note_on(self, ice__memo_key(*node));
    if (reader && reader->verdict == ICE_REUSED) {
        *step = (ice_plan_step){.verdict = ICE_REUSED, .reason = "the step above is"};
        return;
    }
    if (reader && reader->verdict == ICE_REFRESHED && !note) {
        *step = (ice_plan_step){.verdict = ICE_REFRESHED,
                                .bytes = reader->bytes,
                                .reason = "it passes changed rows to the state above"};
        return;
    }
    /* A node's own note only says that it does not share the verdict of its reader. */
    if (!note || note->verdict == ICE_COMPUTED || !reader || reader->verdict == ICE_COMPUTED)
        note = (*node)->kind == ICE__SCAN ? note_on(self, ice__memo_key((*node)->source)) : NULL;
    if (note && note->stands_for) *node = note->stands_for;
    *step = note ? (ice_plan_step){.verdict = note->verdict,
                                   .bytes = note->bytes,
                                   .reason = note->reason}
                 : (ice_plan_step){.reason = why_computed(self, *node, !reader)};
}

ice_error *ice__judge_plan(ice__reuse *reuse, const ice__node *plan, ice__digest result,
                           ice__plan_steps *out) {
    return ice__list_steps(&reuse->witness.run->arena, plan, give_verdict, &(judge){reuse, result},
                           out);
}
