/* Plans the joins: simplifies them, orders them, and chooses which side of each to hold. */
#include "optimize/estimates.h"
#include "optimize/join_passes.h"
#include "plan/conditions.h"

/* A filter that has passed one weakened join may weaken the next. */
#define MOST_SIMPLIFYING_ROUNDS 16
/* Holding a side whose rows must be marked, and read again afterwards, costs this much more. */
#define MARKING_COST 1.5

static bool promises_order(const ice__node *node) {
    for (; node->kind != ICE__SCAN && node->kind != ICE__SORT && node->kind != ICE__UNION;
         node = node->inputs[0]) {
        if (node->kind == ICE__GROUP || node->kind == ICE__FOLD) return false;
        if (node->kind == ICE__JOIN && !ice__join_keeps_order(node->join)) return false;
    }
    return true;
}

bool ice__join_order_is_free(const ice__node *join) {
    return join->any_order || !promises_order(join);
}

static ice_error *cost_of_holding(ice__estimator *estimator, const ice__node *input, double *out) {
    ice__estimate estimate;
    ICE__TRY(ice__estimate_of(estimator, input, &estimate));
    *out = estimate.rows * (ICE__INDEXING_BYTES + ice__held_bytes(input->schema));
    return NULL;
}

/* Holding the left side tells a correlated aggregate which groups are wanted, which saves far more
 * than its own few rows suggest. */
static const ice__node *rows_behind(const ice__node *node) {
    while (node->kind == ICE__PROJECT && !node->shared) node = node->inputs[0];
    return node->kind == ICE__GROUP && !node->shared ? node->inputs[0] : NULL;
}

ice_error *ice__join_has_key(const ice__planner *planner, ice__terms conditions, size_t left_count,
                             bool *out) {
    *out = false;
    for (size_t i = 0; !*out && i < conditions.count; i++) {
        ice__condition condition;
        ICE__TRY(ice__condition_of(planner, conditions.items[i], left_count, &condition));
        *out = ice__is_key(condition);
    }
    return NULL;
}

static ice_error *choose_build_side(void *context, const ice__node *node, const ice__node **out) {
    ice__estimator *estimator = context;
    if (node->kind != ICE__JOIN || node->join == ICE__JOIN_ASOF) return NULL;
    ice__join_kind kind = node->join;
    /* Without a key, a row that needs only one match is best kept on the probing side. */
    bool may_hold_left = kind <= ICE__JOIN_OUTER;
    if (!may_hold_left && (kind != ICE__JOIN_SINGLE || ice__join_order_is_free(node)))
        ICE__TRY(ice__join_has_key(estimator->planner, node->terms, node->inputs[0]->schema.count,
                                   &may_hold_left));
    if (!may_hold_left) return NULL;

    double left = 0, right = 0, grouped = 0;
    ICE__TRY(cost_of_holding(estimator, node->inputs[0], &left));
    ICE__TRY(cost_of_holding(estimator, node->inputs[1], &right));
    const ice__node *ungrouped = kind == ICE__JOIN_SINGLE ? rows_behind(node->inputs[1]) : NULL;
    if (ungrouped) ICE__TRY(cost_of_holding(estimator, ungrouped, &grouped));
    right = ICE__MAX(right, grouped / 8);
    if (kind == ICE__JOIN_RIGHT) right *= MARKING_COST;
    if (kind == ICE__JOIN_LEFT || kind > ICE__JOIN_OUTER) left *= MARKING_COST;
    ice__node draft = *node;
    draft.build_left = left < right;
    return ice__node_make(estimator->planner, &draft, out);
}

static ice_error *note_join(void *found, const ice__node *node, const ice__node **out) {
    (void)out;
    *(bool *)found |= node->kind == ICE__JOIN;
    return NULL;
}

static ice_error *simplify(const ice__planner *planner, const ice__node **plan) {
    const ice__node *before = *plan;
    ICE__TRY(ice__factor_join_conditions(planner, *plan, plan));
    for (size_t round = 0; round < MOST_SIMPLIFYING_ROUNDS; round++) {
        ICE__TRY(ice__simplify_joins(planner, *plan, plan));
        if (*plan == before) break;
        ICE__TRY(ice__push_filters(planner, *plan, plan));
        before = *plan;
    }
    return NULL;
}

ice_error *ice__order_joins(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    bool has_join = false;
    ICE__TRY(ice__node_rewrite(planner, root, note_join, &has_join, out));
    if (!has_join) return NULL;
    ICE__TRY(simplify(planner, out));
    /* Pruning takes away the projections that would hide one join from the next, and tells how wide
     * the rows of each side are. */
    static ice__pass *const passes[] = {ice__prune_columns, ice__relax_order, ice__reorder_joins,
                                        ice__group_early,   ice__share_scans, ice__split_joins,
                                        ice__prune_columns, ice__relax_order};
    for (size_t i = 0; i < ICE__COUNT(passes); i++) ICE__TRY(passes[i](planner, *out, out));
    return ice__node_rewrite(planner, *out, choose_build_side,
                             &(ice__estimator){planner, {planner->arena}}, out);
}
