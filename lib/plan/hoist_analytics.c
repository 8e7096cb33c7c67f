/* Replaces window functions, and aggregates that stand among rows, by columns of analyze nodes. */
#include "plan/analytic.h"
#include "plan/hoist.h"

typedef struct hoisting {
    const ice__planner *planner;
    size_t first_column;
    ice__term_list analytics;
} hoisting;

static unsigned kinds_of(ice__terms terms) {
    unsigned kinds = 0;
    for (size_t i = 0; i < terms.count; i++) kinds |= terms.items[i]->kinds;
    return kinds;
}

static ice_error *hoist_innermost(void *context, const ice__term *term, const ice__term **out) {
    hoisting *self = context;
    if (!ice__term_has(term, ICE__TERM_ANALYTIC)) *out = term;
    if (term->kind != ICE__TERM_ANALYTIC) return NULL;
    unsigned below = kinds_of(term->args) | kinds_of(term->order) | kinds_of(term->partition) |
                     (term->where ? term->where->kinds : 0);
    if (below & 1U << ICE__TERM_ANALYTIC) return NULL;
    if (below & 1U << ICE__TERM_UNNEST)
        return ice__fail(ICE_INVALID, "%s cannot take unnest(); make that a column first",
                         term->function->name);
    if (below & 1U << ICE__TERM_PARAMETER && !(below & 1U << ICE__TERM_LAMBDA))
        return ice__fail(ICE_INVALID, "%s cannot take a lambda's parameter", term->function->name);
    size_t position = 0;
    const char *name = term->function->name;
    ICE__TRY(ice__error_in(ice__analytic_settle(self->planner, term, &term), "%s", name));
    ICE__TRY(ice__term_list_intern(self->planner->arena, &self->analytics, term, &position));
    return ice__term_column(self->planner, self->first_column + position, term->type, out);
}

ice_error *ice__hoist_analytics(const ice__scope *scope, const ice__node **node,
                                ice__terms *terms) {
    const ice__planner *planner = &scope->planner;
    ice__named_terms keys = {0};
    ice__term_list order = {0};
    if (scope->input_count) {
        ICE__TRY(ice__bind_columns(scope, scope->inputs[0]->group_keys, &keys));
        ICE__TRY(ice__bind_order(scope, scope->inputs[0]->group_order, &order));
    }
    /* An aggregate within a group's key is taken over the whole table. */
    ice__window_spec groups = {0}, table = {0};
    ICE__TRY(ice__terms_over(planner, ice__terms_of(keys.terms), table, true, &groups.partition));
    ICE__TRY(ice__terms_over(planner, ice__terms_of(order), table, true, &groups.order));
    ICE__TRY(ice__terms_over(planner, *terms, groups, true, terms));
    if (kinds_of(*terms) & 1U << ICE__TERM_SUBQUERY) /* in a group's key */
        ICE__TRY(ice__hoist_subqueries(scope, node, terms));
    while (kinds_of(*terms) & 1U << ICE__TERM_ANALYTIC) {
        hoisting level = {planner, (*node)->schema.count};
        ICE__TRY(ice__terms_rewrite(planner, *terms, hoist_innermost, &level, terms));
        ICE__TRY(ice__node_over(planner, *node,
                                (ice__node){ICE__ANALYZE, .terms = ice__terms_of(level.analytics)},
                                node));
    }
    return NULL;
}
