/* A lone mode is the first value in the order of the values' counts. Counting runs on all threads
 * and can spill, where the aggregate itself sorts all of a group's rows in one piece. */
#include "optimize/passes.h"
#include "plan/function.h"

static ice_error *sort_key(const ice__planner *planner, const ice__term *value, bool descending,
                           const ice__term **out) {
    ice__term draft = {ICE__TERM_SORT_KEY, value->type, .args = ICE__TERMS(value),
                       .descending = descending};
    return ice__term_make(planner, &draft, out);
}

static ice_error *with_where(const ice__planner *planner, const ice__term *where,
                             const ice__term **aggregate) {
    ice__term draft = **aggregate;
    draft.where = where;
    return ice__term_make(planner, &draft, aggregate);
}

/* The keys, a value, and how often that counts. */
static ice_error *count_values(const ice__planner *planner, const ice__node *group,
                               const ice__node **out) {
    const ice__term *mode = group->terms.items[0], *value = mode->args.items[0], *count = NULL;
    ice__term_list keys = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &keys, group->keys));
    ICE__TRY(ice__term_list_add(planner->arena, &keys, value));
    ICE__TRY(ice__term_call(planner, "count", ICE__TERMS(value), &count));
    ICE__TRY(with_where(planner, mode->where, &count));
    return ice__node_over(
        planner, group->inputs[0],
        (ice__node){ICE__GROUP, .keys = ice__terms_of(keys), .terms = ICE__TERMS(count)}, out);
}

static ice_error *count_mode(void *context, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = context;
    if (node->kind != ICE__GROUP || node->is_volatile || node->terms.count != 1) return NULL;
    const ice__term *mode = node->terms.items[0];
    if (strcmp(mode->function->name, "mode") != 0 || mode->distinct || mode->can_fail) return NULL;

    const ice__node *counts = NULL;
    ice__term_list columns = {0};
    ICE__TRY(count_values(planner, node, &counts));
    ICE__TRY(ice__node_columns(planner, counts, &columns));
    const ice__term *value = columns.items[node->keys.count],
                    *count = columns.items[node->keys.count + 1];
    const ice__term *order[2], *zero = NULL, *is_counted = NULL, *first = NULL;
    ICE__TRY(sort_key(planner, count, true, &order[0]));
    ICE__TRY(sort_key(planner, value, false, &order[1]));
    ICE__TRY(ice__term_literal(planner, count->type, &(int64_t){0}, &zero));
    ICE__TRY(ice__term_call(planner, "gt", ICE__TERMS(count, zero), &is_counted));
    ICE__TRY(ice__term_apply(planner, ice__function_find("first"), ICE__TERMS(value),
                             (ice__terms){order, 2}, &first));
    ICE__TRY(with_where(planner, mode->where ? is_counted : NULL, &first));
    ice__node draft = *node;
    draft.keys.items = columns.items;
    draft.terms = ICE__TERMS(first);
    return ice__node_over(planner, counts, draft, out);
}

ice_error *ice__count_modes(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    return ice__node_rewrite(planner, root, count_mode, (void *)planner, out);
}
