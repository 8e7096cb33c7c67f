/* The plans that make, merge and finish states.
 *
 * An aggregate's table of states has its keys, the values of which distinct ones are wanted, the
 * saved state of each other aggregate, and the segment. A top-k's has its rows and the segment. */
#include "optimize/resumable.h"

#include "kernel/aggregate/aggregates.h"
#include "plan/conditions.h"
#include "plan/function.h"

static const ice__function resume_function = {"resume", .stage = ICE__AGGREGATE};
static const ice__function finish_function = {"finish", .stage = ICE__SCALAR,
                                              .flags = ICE__SEES_NULLS};

static ice_error *as_segment_zero(const ice__planner *planner, const ice__node *node,
                                  const ice__node **out) {
    const ice__term *zero = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &zero));
    return ice__node_extend(planner, node, ICE__TERMS(zero), out);
}

/* The keys of the table of states, without the segment. */
static ice_error *state_keys(const ice__planner *planner, const ice__node *group,
                             ice__term_list *out) {
    ICE__TRY(ice__term_list_add_all(planner->arena, out, group->keys));
    for (size_t i = 0, place = 0; i < group->terms.count; i++) {
        const ice__term *term = group->terms.items[i];
        for (size_t arg = 0; term->distinct && arg < term->args.count; arg++)
            ICE__TRY(ice__term_list_intern(planner->arena, out, term->args.items[arg], &place));
        if (term->distinct && term->where)
            ICE__TRY(ice__term_list_intern(planner->arena, out, term->where, &place));
    }
    return NULL;
}

static ice_error *saving_twin(const ice__planner *planner, const ice__term *term,
                              const ice__aggregator **out) {
    ice__aggregator *saving = NULL;
    ICE__NEW(saving, planner->arena, 1);
    *out = saving;
    return ice__aggregator_saving(planner->arena, term->aggregator, saving);
}

static ice_error *group_states(const ice__planner *planner, const ice__node *group,
                               const ice__node *input, bool segmented, const ice__node **out) {
    ice__term_list keys = {0}, states = {0};
    ICE__TRY(state_keys(planner, group, &keys));
    for (size_t i = 0; i < group->terms.count; i++) {
        ice__term draft = *group->terms.items[i];
        const ice__term *saved = NULL;
        if (draft.distinct) continue;
        ICE__TRY(saving_twin(planner, group->terms.items[i], &draft.aggregator));
        draft.type = draft.aggregator->type;
        ICE__TRY(ice__term_make(planner, &draft, &saved));
        ICE__TRY(ice__term_list_add(planner->arena, &states, saved));
    }
    const ice__term *segment = NULL;
    if (segmented) ICE__TRY(ice__node_column(planner, input, input->schema.count - 1, &segment));
    if (segmented) ICE__TRY(ice__term_list_add(planner->arena, &keys, segment));
    ICE__TRY(ice__node_over(
        planner, input,
        (ice__node){ICE__GROUP, .keys = ice__terms_of(keys), .terms = ice__terms_of(states)}, out));
    return segmented ? ice__move_column_to_end(planner, keys.count - 1, out)
                     : as_segment_zero(planner, *out, out);
}

ice_error *ice__resumable_states(const ice__planner *planner, const ice__resumable *self,
                                 const ice__node *input, bool segmented, const ice__node **out) {
    const ice__node *node = self->node;
    if (node->kind == ICE__GROUP) return group_states(planner, node, input, segmented, out);
    ice__node draft = *node;
    draft.shared = false;
    ICE__TRY(node->kind == ICE__FOLD ? ice__fold_with_order(planner, node, input, out)
                                     : ice__node_over(planner, input, draft, out));
    return as_segment_zero(planner, *out, out);
}

typedef enum outcome { MERGED_STATE, MERGED_RESULT, LONE_RESULT } outcome;

/* What becomes of one aggregate, given its saved state and the segment. */
static ice_error *resume_term(const ice__planner *planner, const ice__term *term, ice__terms args,
                              outcome wanted, const ice__term **out) {
    const ice__aggregator *inner = term->aggregator;
    if (wanted == MERGED_STATE) ICE__TRY(saving_twin(planner, term, &inner));
    ice__term draft = {ICE__TERM_CALL,   inner->type,
                       term->digest.low, .function = &finish_function,
                       .args = args,     .kernel = ice__finish_saved,
                       .detail = inner,  .kernel_can_fail = true};
    if (wanted != LONE_RESULT) {
        ice__aggregator resuming = ice__aggregator_resuming(inner);
        draft = (ice__term){
            ICE__TERM_AGGREGATE,
            inner->type,
            term->digest.low,
            .function = &resume_function,
            .args = args,
            .aggregator = ice__arena_copy(planner->arena, &resuming, 1, sizeof resuming)};
        ICE__NEED(draft.aggregator);
    }
    return ice__term_make(planner, &draft, out);
}

/* An aggregate over distinct values, reading them from the keys of the table of states. */
static ice_error *over_state_keys(const ice__planner *planner, const ice__term *term,
                                  ice__term_list keys, ice__term_list columns,
                                  const ice__term **out) {
    ice__term draft = *term;
    ice__term_list args = {0};
    size_t place = 0;
    for (size_t i = 0; i < term->args.count; i++) {
        ICE__TRY(ice__term_list_intern(planner->arena, &keys, term->args.items[i], &place));
        ICE__TRY(ice__term_list_add(planner->arena, &args, columns.items[place]));
    }
    if (term->where) ICE__TRY(ice__term_list_intern(planner->arena, &keys, term->where, &place));
    draft.args = ice__terms_of(args);
    draft.where = term->where ? columns.items[place] : NULL;
    return ice__term_make(planner, &draft, out);
}

static ice_error *resume_group(const ice__planner *planner, const ice__node *group,
                               const ice__node *states, outcome wanted, const ice__node **out) {
    ice__term_list keys = {0}, columns = {0}, terms = {0};
    ICE__TRY(state_keys(planner, group, &keys));
    ICE__TRY(ice__node_columns(planner, states, &columns));
    bool has_distinct = false;
    for (size_t i = 0; i < group->terms.count; i++) has_distinct |= group->terms.items[i]->distinct;
    if (wanted == LONE_RESULT && (has_distinct || !group->keys.count)) wanted = MERGED_RESULT;
    ice__terms kept_keys = {columns.items, wanted == MERGED_STATE ? keys.count : group->keys.count};
    if (wanted == LONE_RESULT) ICE__TRY(ice__term_list_add_all(planner->arena, &terms, kept_keys));

    for (size_t i = 0, next = keys.count; i < group->terms.count; i++) {
        const ice__term *term = group->terms.items[i];
        if (term->distinct && wanted == MERGED_STATE) continue;
        if (term->distinct) {
            ICE__TRY(over_state_keys(planner, term, keys, columns, &term));
        } else {
            const ice__term *state = columns.items[next++];
            ICE__TRY(resume_term(planner, term, ICE__TERMS(state, columns.items[columns.count - 1]),
                                 wanted, &term));
        }
        ICE__TRY(ice__term_list_add(planner->arena, &terms, term));
    }
    ice__node draft = {ICE__PROJECT, .terms = ice__terms_of(terms)};
    if (wanted != LONE_RESULT)
        draft = (ice__node){ICE__GROUP, .keys = kept_keys, .terms = draft.terms};
    return ice__node_over(planner, states, draft, out);
}

/* Rows that tie come in the order of their segments, and within one as they are. */
static ice_error *merge_top(const ice__planner *planner, const ice__node *sort,
                            const ice__node *states, const ice__node **out) {
    ice__term_list order = {0};
    const ice__term *segment = NULL;
    ICE__TRY(ice__node_column(planner, states, sort->schema.count, &segment));
    ICE__TRY(ice__term_make(
        planner, &(ice__term){ICE__TERM_SORT_KEY, segment->type, .args = ICE__TERMS(segment)},
        &segment));
    ICE__TRY(ice__term_list_add_all(planner->arena, &order, sort->order));
    ICE__TRY(ice__term_list_add(planner->arena, &order, segment));
    ICE__TRY(ice__node_over(
        planner, states,
        (ice__node){ICE__SORT, .order = ice__terms_of(order), .limit = sort->limit}, out));
    return ice__node_pick(planner, *out, NULL, sort->schema.count, out);
}

ice_error *ice__resumable_merge(const ice__planner *planner, const ice__resumable *self,
                                const ice__node *states, const ice__node **out) {
    ICE__TRY(self->node->kind == ICE__GROUP
                 ? resume_group(planner, self->node, states, MERGED_STATE, out)
                 : merge_top(planner, self->node, states, out));
    return as_segment_zero(planner, *out, out);
}

ice_error *ice__resumable_result(const ice__planner *planner, const ice__resumable *self,
                                 const ice__node *states, bool merged, const ice__node **out) {
    if (self->node->kind == ICE__GROUP)
        return resume_group(planner, self->node, states, merged ? LONE_RESULT : MERGED_RESULT, out);
    return ice__node_pick(planner, states, NULL, self->node->schema.count, out);
}
