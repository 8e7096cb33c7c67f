/* The plans that make, merge and finish states.
 *
 * An aggregate's table of states has its keys, the values of which distinct ones are wanted, the
 * saved state of each other aggregate, and the segment. A top-k's or a filter's has its rows, in
 * order, and the segment. */
#include "optimize/resumable.h"

#include "kernel/aggregate/aggregates.h"
#include "plan/conditions.h"
#include "plan/function.h"

static const ice__function resume_function = {"resume", .stage = ICE__AGGREGATE};
static const ice__function finish_function = {"finish", .stage = ICE__SCALAR,
                                              .flags = ICE__SEES_NULLS};

ice_error *ice__as_segment_zero(const ice__planner *planner, const ice__node *node,
                                const ice__node **out) {
    const ice__term *zero = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &zero));
    return ice__node_extend(planner, node, ICE__TERMS(zero), out);
}

ice_error *ice__state_keys(const ice__planner *planner, const ice__node *group,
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

ice_error *ice__join_on_keys(const ice__planner *planner, ice__join_kind kind,
                             const ice__node *left, ice__terms keys, const ice__node *right,
                             size_t count, const ice__node **out) {
    ice__term_list conditions = {0};
    for (size_t i = 0; i < count; i++) {
        const ice__term *own = keys.count ? keys.items[i] : NULL, *other = NULL;
        if (!own) ICE__TRY(ice__node_column(planner, left, i, &own));
        ICE__TRY(ice__term_column(planner, left->schema.count + i, right->schema.fields[i].type,
                                  &other));
        ICE__TRY(ice__term_call(planner, "identical_to", ICE__TERMS(own, other), &own));
        ICE__TRY(ice__term_list_add(planner->arena, &conditions, own));
    }
    return ice__node_join(planner, kind, left, right, ice__terms_of(conditions), out);
}

ice_error *ice__in_segment(const ice__planner *planner, const ice__node *states, int64_t segment,
                           const ice__node **out) {
    const ice__term *column = NULL, *wanted = NULL;
    ICE__TRY(ice__node_column(planner, states, states->schema.count - 1, &column));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &segment, &wanted));
    ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(column, wanted), &wanted));
    return ice__node_over(planner, states, (ice__node){ICE__FILTER, .terms = ICE__TERMS(wanted)},
                          out);
}

ice_error *ice__term_saving(const ice__planner *planner, const ice__term *term,
                            const ice__term **out) {
    ice__term draft = *term;
    ice__aggregator *saving = NULL;
    ICE__NEW(saving, planner->arena, 1);
    ICE__TRY(ice__aggregator_saving(planner->arena, term->aggregator, saving));
    draft.aggregator = saving;
    draft.type = saving->type;
    return ice__term_make(planner, &draft, out);
}

ice_error *ice__term_resuming(const ice__planner *planner, const ice__term *term, ice__terms args,
                              const ice__term **out) {
    ice__aggregator resuming = ice__aggregator_resuming(term->aggregator);
    ice__term draft = {
        ICE__TERM_AGGREGATE,
        term->type,
        term->digest.low,
        .function = &resume_function,
        .args = args,
        .aggregator = ice__arena_copy(planner->arena, &resuming, 1, sizeof resuming)};
    ICE__NEED(draft.aggregator);
    return ice__term_make(planner, &draft, out);
}

static ice_error *group_states(const ice__planner *planner, const ice__node *group,
                               const ice__node *input, bool segmented, const ice__node **out) {
    ice__term_list keys = {0}, states = {0};
    ICE__TRY(ice__state_keys(planner, group, &keys));
    for (size_t i = 0; i < group->terms.count; i++) {
        const ice__term *saved = NULL;
        if (group->terms.items[i]->distinct) continue;
        ICE__TRY(ice__term_saving(planner, group->terms.items[i], &saved));
        ICE__TRY(ice__term_list_add(planner->arena, &states, saved));
    }
    const ice__term *segment = NULL;
    if (segmented) ICE__TRY(ice__node_column(planner, input, input->schema.count - 1, &segment));
    if (segmented) ICE__TRY(ice__term_list_add(planner->arena, &keys, segment));
    ICE__TRY(ice__node_over(
        planner, input,
        (ice__node){ICE__GROUP, .keys = ice__terms_of(keys), .terms = ice__terms_of(states)}, out));
    return segmented ? ice__move_column_to_end(planner, keys.count - 1, out)
                     : ice__as_segment_zero(planner, *out, out);
}

ice_error *ice__resumable_states(const ice__planner *planner, const ice__resumable *self,
                                 const ice__node *input, bool segmented, const ice__node **out) {
    const ice__node *node = self->node;
    *out = input;
    if (self->kind == ICE__STATE_OF_GROUPS)
        return group_states(planner, node, input, segmented, out);
    if (self->kind == ICE__STATE_OF_FOLD) ICE__TRY(ice__fold_with_order(planner, node, input, out));
    if (self->kind == ICE__STATE_OF_TOP)
        ICE__TRY(ice__node_over(planner, input,
                                (ice__node){ICE__SORT, .order = node->order, .limit = self->depth},
                                out));
    return segmented ? NULL : ice__as_segment_zero(planner, *out, out);
}

typedef enum outcome { MERGED_STATE, MERGED_RESULT, LONE_RESULT } outcome;

/* Gives what `term` does, from the saved states in one row. */
static ice_error *finish_term(const ice__planner *planner, const ice__term *term, ice__terms args,
                              const ice__term **out) {
    return ice__term_make(planner,
                          &(ice__term){ICE__TERM_CALL, term->type, term->digest.low,
                                       .function = &finish_function, .args = args,
                                       .kernel = ice__finish_saved, .detail = term->aggregator,
                                       .kernel_can_fail = true},
                          out);
}

/* What becomes of one aggregate, given its saved state and the segment. */
static ice_error *resume_term(const ice__planner *planner, const ice__term *term, ice__terms args,
                              outcome wanted, const ice__term **out) {
    if (wanted == MERGED_STATE) ICE__TRY(ice__term_saving(planner, term, &term));
    return (wanted == LONE_RESULT ? finish_term : ice__term_resuming)(planner, term, args, out);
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
    ICE__TRY(ice__state_keys(planner, group, &keys));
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
static ice_error *merge_rows(const ice__planner *planner, const ice__resumable *self,
                             const ice__node *states, const ice__node **out) {
    ice__term_list order = {0};
    const ice__term *segment = NULL;
    ICE__TRY(ice__node_column(planner, states, states->schema.count - 1, &segment));
    ICE__TRY(ice__term_make(
        planner, &(ice__term){ICE__TERM_SORT_KEY, segment->type, .args = ICE__TERMS(segment)},
        &segment));
    ICE__TRY(ice__term_list_add_all(planner->arena, &order, self->node->order));
    ICE__TRY(ice__term_list_add(planner->arena, &order, segment));
    uint64_t limit = self->kind == ICE__STATE_OF_TOP ? self->depth : ICE__NO_LIMIT;
    return ice__node_over(planner, states,
                          (ice__node){ICE__SORT, .order = ice__terms_of(order), .limit = limit},
                          out);
}

ice_error *ice__resumable_merge(const ice__planner *planner, const ice__resumable *self,
                                const ice__node *states, bool segmented, const ice__node **out) {
    *out = states;
    if (self->kind != ICE__STATE_OF_GROUPS) ICE__TRY(merge_rows(planner, self, states, out));
    if (segmented) return NULL;
    ICE__TRY(self->kind == ICE__STATE_OF_GROUPS
                 ? resume_group(planner, self->node, states, MERGED_STATE, out)
                 : ice__node_pick(planner, *out, NULL, self->node->schema.count, out));
    return ice__as_segment_zero(planner, *out, out);
}

ice_error *ice__states_extended(const ice__planner *planner, const ice__resumable *self,
                                const ice__node *stored, const ice__node *come,
                                const ice__node **out) {
    ice__term_list keys = {0}, columns = {0}, terms = {0};
    const ice__term *term = NULL, *first = NULL, *second = NULL;
    size_t width = stored->schema.count;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &first));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){1}, &second));
    ICE__TRY(ice__state_keys(planner, self->node, &keys));
    ICE__TRY(ice__join_on_keys(planner, ICE__JOIN_OUTER, stored, (ice__terms){0}, come, keys.count,
                               out));
    ICE__TRY(ice__node_columns(planner, *out, &columns));
    for (size_t i = 0; i < keys.count; i++) {
        ICE__TRY(ice__term_call(planner, "coalesce",
                                ICE__TERMS(columns.items[i], columns.items[width + i]), &term));
        ICE__TRY(ice__term_list_add(planner->arena, &terms, term));
    }
    for (size_t i = 0; i < self->node->terms.count; i++) {
        const ice__term *const *state = columns.items + terms.count;
        if (self->node->terms.items[i]->distinct) continue;
        ICE__TRY(ice__term_saving(planner, self->node->terms.items[i], &term));
        ICE__TRY(
            finish_term(planner, term, ICE__TERMS(state[0], first, state[width], second), &term));
        ICE__TRY(ice__term_list_add(planner->arena, &terms, term));
    }
    ICE__TRY(ice__term_list_add(planner->arena, &terms, first));
    return ice__node_over(planner, *out, (ice__node){ICE__PROJECT, .terms = ice__terms_of(terms)},
                          out);
}

ice_error *ice__resumable_result(const ice__planner *planner, const ice__resumable *self,
                                 const ice__node *states, bool merged, const ice__node **out) {
    if (self->kind == ICE__STATE_OF_GROUPS)
        return resume_group(planner, self->node, states, merged ? LONE_RESULT : MERGED_RESULT, out);
    if (self->kind == ICE__STATE_OF_TOP)
        ICE__TRY(ice__node_over(planner, states,
                                (ice__node){ICE__LIMIT, .limit = self->node->limit}, &states));
    return ice__node_pick(planner, states, NULL, self->node->schema.count, out);
}
