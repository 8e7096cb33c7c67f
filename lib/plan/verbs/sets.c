/* The verbs union, intersect and difference. The last two count, for each distinct row, how often
 * either table has it, so they share the group operator's speed, spilling and equal NULLs. */
#include "plan/catalog.h"
#include "plan/conditions.h"

static ice_error *check_same_names(ice__schema left, ice__schema right) {
    for (size_t i = 0; i < left.count + right.count; i++) {
        bool is_left = i < left.count;
        const char *name = is_left ? left.fields[i].name : right.fields[i - left.count].name;
        if (ice__schema_find(is_left ? right : left, name) == ICE__NONE)
            return ice__fail(ICE_INVALID, "column \"%s\" is only in the %s table", name,
                             is_left ? "first" : "second");
    }
    return NULL;
}

/* Gives each input's columns, in the left's order and in types that both have. */
static ice_error *align_columns(const ice__scope *scope, ice__term_list columns[2]) {
    const ice__planner *planner = &scope->planner;
    ice__schema left = scope->inputs[0]->node->schema;
    ICE__TRY(check_same_names(left, scope->inputs[1]->node->schema));
    for (size_t i = 0; i < left.count; i++) {
        const ice__term *pair[2];
        for (size_t side = 0; side < 2; side++) {
            const ice__node *input = scope->inputs[side]->node;
            ICE__TRY(ice__node_column(
                planner, input, ice__schema_find(input->schema, left.fields[i].name), &pair[side]));
        }
        ICE__TRY(ice__error_in(ice__terms_unify(planner, pair, 2), "column \"%s\"",
                               left.fields[i].name));
        for (size_t side = 0; side < 2; side++)
            ICE__TRY(ice__term_list_add(planner->arena, &columns[side], pair[side]));
    }
    return NULL;
}

/* The rows of both inputs, and if `tagged` a last column that is true for the right's. */
static ice_error *stack_inputs(const ice__scope *scope, bool tagged, const ice__node **out) {
    const ice__planner *planner = &scope->planner;
    ice__schema schema = scope->inputs[0]->node->schema;
    ice__term_list columns[2] = {0};
    const char **names = NULL;
    ICE__TRY(align_columns(scope, columns));
    ICE__NEW_ZEROED(names, planner->arena, schema.count + 1);
    for (size_t i = 0; i < schema.count; i++) names[i] = schema.fields[i].name;
    const ice__node *inputs[2];
    for (uint8_t side = 0; side < 2; side++) {
        const ice__term *tag = NULL;
        ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &side, &tag));
        if (tagged) ICE__TRY(ice__term_list_add(planner->arena, &columns[side], tag));
        ICE__TRY(ice__node_over(
            planner, scope->inputs[side]->node,
            (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns[side]), .names = names},
            &inputs[side]));
    }
    return ice__node_make(planner, &(ice__node){ICE__UNION, inputs, 2}, out);
}

static ice_error *group_rows(const ice__scope *scope, ice__terms aggregates,
                             const ice__node **node) {
    ice__term_list keys = {0};
    ICE__TRY(ice__node_columns(&scope->planner, *node, &keys));
    ice__node group = {ICE__GROUP, .keys = {keys.items, scope->inputs[0]->node->schema.count},
                       .terms = aggregates};
    return ice__node_over(&scope->planner, *node, group, node);
}

static ice_error *bind_union(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    bool distinct = false;
    ICE__TRY(ice__expr_bool(ice__expr_option(arguments, "distinct"), "distinct=", &distinct));
    ICE__TRY(stack_inputs(scope, false, &out->node));
    return distinct ? group_rows(scope, (ice__terms){0}, &out->node) : NULL;
}

/* Gives each distinct row, and terms for how often the left and the right have it. */
static ice_error *count_rows(const ice__scope *scope, const ice__node **node,
                             const ice__term **in_left, const ice__term **in_right) {
    const ice__planner *planner = &scope->planner;
    size_t width = scope->inputs[0]->node->schema.count;
    const ice__term *in_both = NULL;
    ICE__TRY(stack_inputs(scope, true, node));
    ICE__TRY(ice__node_column(planner, *node, width, in_right));
    ICE__TRY(ice__term_call(planner, "sum", ICE__TERMS(*in_right), in_right));
    ICE__TRY(ice__term_call(planner, "count", (ice__terms){0}, &in_both));
    ICE__TRY(group_rows(scope, ICE__TERMS(*in_right, in_both), node));
    ICE__TRY(ice__node_column(planner, *node, width, in_right));
    ICE__TRY(ice__node_column(planner, *node, width + 1, &in_both));
    return ice__term_call(planner, "sub", ICE__TERMS(in_both, *in_right), in_left);
}

static ice_error *bind_counted(const ice__scope *scope, const ice_expr *arguments, bool intersects,
                               ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    bool distinct = true;
    ICE__TRY(ice__expr_bool(ice__expr_option(arguments, "distinct"), "distinct=", &distinct));
    const ice__node *node = NULL;
    const ice__term *in_left = NULL, *in_right = NULL, *copies = NULL, *zero = NULL, *wanted = NULL;
    ICE__TRY(count_rows(scope, &node, &in_left, &in_right));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &zero));
    ICE__TRY(ice__term_call(planner, intersects ? "least" : "sub", ICE__TERMS(in_left, in_right),
                            &copies));
    if (distinct && !intersects)
        ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(in_right, zero), &wanted));
    else
        ICE__TRY(ice__term_call(planner, "gt", ICE__TERMS(copies, zero), &wanted));
    ICE__TRY(ice__node_over(planner, node, (ice__node){ICE__FILTER, .terms = ICE__TERMS(wanted)},
                            &node));
    if (!distinct) {
        ICE__TRY(ice__term_call(planner, "range", ICE__TERMS(zero, copies), &copies));
        ICE__TRY(ice__node_over(planner, node,
                                (ice__node){ICE__UNNEST, .terms = ICE__TERMS(copies)}, &node));
    }
    return ice__node_pick(planner, node, NULL, scope->inputs[0]->node->schema.count, &out->node);
}

static ice_error *bind_intersect(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    return bind_counted(scope, arguments, true, out);
}

static ice_error *bind_difference(ice__scope *scope, const ice_expr *arguments,
                                  ice__relation *out) {
    return bind_counted(scope, arguments, false, out);
}

ice__verb_family ice__set_verbs = {
    {"union", 2, "distinct", false, bind_union},
    {"intersect", 2, "distinct", false, bind_intersect},
    {"difference", 2, "distinct", false, bind_difference},
    {0},
};
