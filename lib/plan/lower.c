/* The steps that most verbs share on their way from terms to nodes. */
#include "plan/hoist.h"

ice_error *ice__lower_rowwise(const ice__scope *scope, const ice__node **node, ice__terms *terms) {
    unsigned kinds = 0;
    for (size_t i = 0; i < terms->count; i++) kinds |= terms->items[i]->kinds;
    if (kinds & 1U << ICE__TERM_SUBQUERY) ICE__TRY(ice__hoist_subqueries(scope, node, terms));
    if (kinds & (1U << ICE__TERM_AGGREGATE | 1U << ICE__TERM_ANALYTIC))
        ICE__TRY(ice__hoist_analytics(scope, node, terms));
    if (kinds & 1U << ICE__TERM_UNNEST) ICE__TRY(ice__hoist_unnests(scope, node, terms));
    return NULL;
}

ice_error *ice__note_origins(const ice__scope *scope, ice__terms columns, size_t count,
                             ice__relation *out) {
    size_t *origins = NULL;
    ICE__NEW(origins, scope->planner.arena, count);
    for (size_t i = 0; i < count; i++) {
        bool unchanged = i < columns.count && columns.items[i]->kind == ICE__TERM_COLUMN;
        origins[i] = unchanged ? columns.items[i]->index : ICE__NONE;
    }
    out->origins = origins;
    return NULL;
}

ice_error *ice__lower_projection(const ice__scope *scope, ice__named_terms columns,
                                 ice__relation *out) {
    ice__terms terms = ice__terms_of(columns.terms);
    for (size_t i = 0; i < terms.count; i++) {
        if (terms.items[i]->kind == ICE__TERM_SORT_KEY)
            return ice__fail(ICE_INVALID, "\"%s\" is a sort key, not a column", columns.names[i]);
    }
    const ice__node *node = scope->inputs[0]->node;
    ICE__TRY(ice__note_origins(scope, terms, terms.count, out));
    ICE__TRY(ice__lower_rowwise(scope, &node, &terms));
    return ice__node_over(&scope->planner, node,
                          (ice__node){ICE__PROJECT, .terms = terms, .names = columns.names},
                          &out->node);
}

ice_error *ice__pass_columns(const ice__scope *scope, const ice__node *node, ice__relation *out) {
    size_t count = scope->inputs[0]->node->schema.count, *origins = NULL;
    ICE__NEW(origins, scope->planner.arena, count);
    for (size_t i = 0; i < count; i++) origins[i] = i;
    out->origins = origins;
    return ice__node_pick(&scope->planner, node, NULL, count, &out->node);
}

ice_error *ice__keep_grouping(const ice__scope *scope, ice__relation *out) {
    const ice__relation *input = scope->inputs[0];
    out->group_keys = input->group_keys;
    out->group_order = input->group_order;
    out->having = input->having;
    return ice__pass_columns(scope, input->node, out);
}

ice_error *ice__scope_join_lists(const ice__scope *scope, const ice_expr *first,
                                 const ice_expr *second, const ice_expr **out) {
    *out = first ? first : second;
    if (!first || !second) return NULL;
    ice_expr *both = ICE_LIST(ice_expr_retain(first), ice_expr_retain(second));
    *out = ice__scope_keep(scope, both);
    ice_expr_release(both);
    ICE__NEED(*out);
    return ice__error_copy((*out)->error);
}
