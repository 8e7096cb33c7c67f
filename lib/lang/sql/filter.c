/* WHERE and ON. SQL promises no order of evaluation, so each conjunct goes down to the first table
 * or join that it can be tested at. The optimiser only dares that with those that cannot fail. */
#include "lang/sql/lower.h"
#include "plan/subquery/subquery.h"

ice_error *ice__sql_bind_condition(const ice__sql_scope *scope, const cJSON *node,
                                   const ice__term **out) {
    ICE__TRY(ice__sql_bind(scope, node, out));
    const char *misplaced = ice__term_has(*out, ICE__TERM_ANALYTIC)
                                ? "a window function; use QUALIFY"
                            : ice__term_has(*out, ICE__TERM_AGGREGATE) ? "an aggregate; use HAVING"
                            : ice__term_has(*out, ICE__TERM_UNNEST)    ? "unnest; put it in FROM"
                                                                       : NULL;
    return ice__sql_locate(scope, node,
                           misplaced
                               ? ice__fail(ICE_INVALID, "WHERE and ON cannot have %s", misplaced)
                               : ice__sql_need_truth(scope, out));
}

static bool is_inner_join(const ice__node *node) {
    return node->kind == ICE__JOIN && node->join == ICE__JOIN_INNER;
}

static ice_error *filter_over(const ice__planner *planner, ice__terms conjuncts,
                              const ice__node **node) {
    return conjuncts.count
               ? ice__node_over(planner, *node, (ice__node){ICE__FILTER, .terms = conjuncts}, node)
               : NULL;
}

/* Appends a column, which is computed below as many joins as may be. */
static ice_error *compute_early(const ice__planner *planner, const ice__term *term,
                                const ice__node **node) {
    unsigned sides = ICE__READS_BOTH;
    size_t width = (*node)->schema.count,
           left_count = is_inner_join(*node) ? (*node)->inputs[0]->schema.count : 0;
    if (is_inner_join(*node)) ICE__TRY(ice__term_sides(planner, term, left_count, &sides));
    if (sides != ICE__READS_LEFT && sides != ICE__READS_RIGHT)
        return ice__node_extend(planner, *node, ICE__TERMS(term), node);

    const ice__node *inputs[] = {(*node)->inputs[0], (*node)->inputs[1]};
    bool on_right = sides == ICE__READS_RIGHT;
    if (on_right) ICE__TRY(ice__term_shift(planner, term, 0, -(ptrdiff_t)left_count, &term));
    ICE__TRY(compute_early(planner, term, &inputs[on_right]));
    size_t *positions = NULL;
    ICE__NEW(positions, planner->arena, width + 1);
    for (size_t i = 0; i < width; i++) positions[i] = i + (!on_right && i >= left_count);
    positions[width] = on_right ? width : left_count;
    ice__terms terms;
    ICE__TRY(ice__terms_renumber(planner, (*node)->terms, positions, &terms));
    ICE__TRY(ice__node_join(planner, ICE__JOIN_INNER, inputs[0], inputs[1], terms, node));
    return ice__node_pick(planner, *node, positions, width + 1, node);
}

typedef struct sinker {
    const ice__planner *planner;
    /* Conjuncts over the whole node that read two tables and can fail. */
    ice__term_list comparisons, others;
} sinker;

static ice_error *put_off(sinker *self, const ice__term *conjunct, size_t left_count,
                          size_t first_column) {
    ice__condition condition;
    ICE__TRY(ice__condition_of(self->planner, conjunct, left_count, &condition));
    ICE__TRY(ice__term_shift(self->planner, conjunct, 0, (ptrdiff_t)first_column, &conjunct));
    bool compares =
        condition.sign != ICE__UNRELATED && conjunct->args.count == 2 && !conjunct->kernel_can_fail;
    return ice__term_list_add(self->planner->arena, compares ? &self->comparisons : &self->others,
                              conjunct);
}

static ice_error *sink(sinker *self, ice__terms conjuncts, size_t first_column,
                       const ice__node **node) {
    const ice__planner *planner = self->planner;
    if (!conjuncts.count || !is_inner_join(*node)) return filter_over(planner, conjuncts, node);
    const ice__node *inputs[] = {(*node)->inputs[0], (*node)->inputs[1]};
    size_t left_count = inputs[0]->schema.count;
    ice__term_list below[2] = {0}, own = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &own, (*node)->terms));
    for (size_t i = 0; i < conjuncts.count; i++) {
        const ice__term *conjunct = conjuncts.items[i];
        unsigned sides = 0;
        ICE__TRY(ice__term_sides(planner, conjunct, left_count, &sides));
        if (sides == ICE__READS_RIGHT)
            ICE__TRY(ice__term_shift(planner, conjunct, 0, -(ptrdiff_t)left_count, &conjunct));
        if (sides == ICE__READS_BOTH && conjunct->can_fail)
            ICE__TRY(put_off(self, conjunct, left_count, first_column));
        else
            ICE__TRY(ice__term_list_add(
                planner->arena, sides == ICE__READS_BOTH ? &own : &below[sides == ICE__READS_RIGHT],
                conjunct));
    }
    for (size_t side = 0; side < 2; side++)
        ICE__TRY(sink(self, ice__terms_of(below[side]), first_column + side * left_count,
                      &inputs[side]));
    return ice__node_join(planner, ICE__JOIN_INNER, inputs[0], inputs[1], ice__terms_of(own), node);
}

/* a.x + 1 = b.y may overflow, so the optimiser would not move it. With a.x + 1 as a column of a, it
 * is a key like any other. */
static ice_error *compare_columns(const ice__planner *planner, const ice__term **comparison,
                                  const ice__node **node) {
    ice__term draft = **comparison;
    const ice__term *operands[] = {draft.args.items[0], draft.args.items[1]};
    for (size_t i = 0; i < 2; i++) {
        if (!operands[i]->can_fail) continue;
        ICE__TRY(compute_early(planner, operands[i], node));
        ICE__TRY(ice__node_column(planner, *node, (*node)->schema.count - 1, &operands[i]));
    }
    draft.args.items = operands;
    return ice__term_make(planner, &draft, comparison);
}

static ice_error *filter_early(const ice__planner *planner, ice__terms conjuncts,
                               const ice__node **node) {
    sinker self = {planner};
    ICE__TRY(sink(&self, conjuncts, 0, node));
    for (size_t i = 0; i < self.comparisons.count; i++)
        ICE__TRY(compare_columns(planner, &self.comparisons.items[i], node));
    ICE__TRY(ice__term_list_add_all(planner->arena, &self.comparisons, ice__terms_of(self.others)));
    return filter_over(planner, ice__terms_of(self.comparisons), node);
}

/* In a filter, NULL is as good as false: `a OR (b AND NULL)`, which ANY gives, is a. */
static const ice__term *without_unknown(const ice__term *conjunct) {
    if (!ice__term_calls(conjunct, "or") || !ice__term_calls(conjunct->args.items[1], "and"))
        return conjunct;
    return ice__term_is_null(conjunct->args.items[1]->args.items[1]) ? conjunct->args.items[0]
                                                                     : conjunct;
}

/* In the order in which they are applied. Outer values come last, so that the joins of the other
 * subqueries need not be done for each of them. */
typedef enum phase { ON_COLUMNS, ON_SUBQUERIES, LAST, PHASE_COUNT } phase;

static ice_error *filter_hoisted(const ice__sql_scope *scope, ice__terms conjuncts,
                                 const ice__node **node) {
    ICE__TRY(ice__lower_rowwise(&scope->lowering->scope, node, &conjuncts));
    return filter_over(scope->planner, conjuncts, node);
}

ice_error *ice__sql_filter(const ice__sql_scope *scope, const ice__term *condition,
                           const ice__node **node) {
    ice__term_list all = {0}, phases[PHASE_COUNT] = {0};
    size_t width = (*node)->schema.count;
    ICE__TRY(ice__term_conjuncts(scope->arena, condition, &all));
    for (size_t i = 0; i < all.count; i++) {
        const ice__term *conjunct = without_unknown(all.items[i]);
        unsigned subqueries = 0;
        ICE__TRY(ice__sql_subquery_kinds(scope, ICE__TERMS(conjunct), &subqueries));
        phase when = subqueries & ~(1U << ICE__OUTER_VALUE) ? ON_SUBQUERIES
                     : subqueries || conjunct->is_volatile  ? LAST
                                                            : ON_COLUMNS;
        ICE__TRY(ice__term_list_add(scope->arena, &phases[when], conjunct));
    }
    ICE__TRY(filter_early(scope->planner, ice__terms_of(phases[ON_COLUMNS]), node));
    /* Right above its join, a test of a subquery makes that a semi or an anti join. */
    for (size_t i = 0; i < phases[ON_SUBQUERIES].count; i++)
        ICE__TRY(filter_hoisted(scope, (ice__terms){&phases[ON_SUBQUERIES].items[i], 1}, node));
    ICE__TRY(filter_hoisted(scope, ice__terms_of(phases[LAST]), node));
    return ice__node_pick(scope->planner, *node, NULL, width, node);
}
