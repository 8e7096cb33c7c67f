/* Rewrites of single joins that let filters go further down. */
#include "optimize/join_passes.h"
#include "plan/conditions.h"
#include "plan/function.h"

#define LARGEST_JUDGED_TERM 1024

ice_error *ice__stand_in_for(const ice__planner *planner, const ice__node *node,
                             const ice__node *replacement, const ice__node **out) {
    ice__node draft = *replacement;
    draft.shared = node->shared;
    draft.any_order = node->any_order;
    return ice__node_make(planner, &draft, out);
}

/* ---- Filters above joins --------------------------------------------------------------------- */

/* Whether a term is NULL when the columns first..end-1 are. */
static bool is_null_with(const ice__term *term, size_t first, size_t end) {
    if (term->kind == ICE__TERM_COLUMN) return term->index >= first && term->index < end;
    if (term->kind != ICE__TERM_CALL || term->function->flags & ICE__SEES_NULLS) return false;
    for (size_t i = 0; i < term->args.count; i++) {
        if (is_null_with(term->args.items[i], first, end)) return true;
    }
    return false;
}

static bool rejects_nulls(const ice__term *term, size_t first, size_t end) {
    if (term->size > LARGEST_JUDGED_TERM) return false;
    if (ice__term_calls(term, "notnull")) return is_null_with(term->args.items[0], first, end);
    bool is_or = ice__term_calls(term, "or");
    if (!is_or && !ice__term_calls(term, "and")) return is_null_with(term, first, end);
    size_t rejecting = 0;
    for (size_t i = 0; i < term->args.count; i++)
        rejecting += rejects_nulls(term->args.items[i], first, end);
    return is_or ? rejecting == term->args.count : rejecting > 0;
}

static ice__join_kind kind_under(const ice__node *join, ice__terms filter) {
    size_t left_count = join->inputs[0]->schema.count;
    bool keeps_left = join->join != ICE__JOIN_RIGHT, keeps_right = join->join != ICE__JOIN_LEFT;
    for (size_t i = 0; i < filter.count; i++) {
        keeps_left &= !rejects_nulls(filter.items[i], left_count, join->schema.count);
        keeps_right &= !rejects_nulls(filter.items[i], 0, left_count);
    }
    if (keeps_left) return keeps_right ? ICE__JOIN_OUTER : ICE__JOIN_LEFT;
    return keeps_right ? ICE__JOIN_RIGHT : ICE__JOIN_INNER;
}

/* Replaces the join and the one conjunct that tests its mark, which stays as a constant column. */
static ice_error *filter_by_join(const ice__planner *planner, const ice__node *filter,
                                 size_t conjunct, uint8_t mark, const ice__node **out) {
    const ice__node *join = filter->inputs[0], *node = NULL;
    const ice__term *constant = NULL;
    ice__term_list others = {0};
    ICE__TRY(ice__node_join(planner, mark ? ICE__JOIN_SEMI : ICE__JOIN_ANTI, join->inputs[0],
                            join->inputs[1], join->terms, &node));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &mark, &constant));
    ICE__TRY(ice__node_extend(planner, node, ICE__TERMS(constant), &node));
    for (size_t i = 0; i < filter->terms.count; i++) {
        if (i != conjunct)
            ICE__TRY(ice__term_list_add(planner->arena, &others, filter->terms.items[i]));
    }
    if (others.count)
        ICE__TRY(ice__node_over(planner, node,
                                (ice__node){ICE__FILTER, .terms = ice__terms_of(others)}, &node));
    return ice__stand_in_for(planner, filter, node, out);
}

static ice_error *simplify_under_filter(void *planner, const ice__node *filter,
                                        const ice__node **out) {
    if (filter->kind != ICE__FILTER || filter->inputs[0]->kind != ICE__JOIN ||
        filter->inputs[0]->shared)
        return NULL;
    const ice__node *join = filter->inputs[0];
    for (size_t i = 0; join->join >= ICE__JOIN_MARK && i < filter->terms.count; i++) {
        const ice__term *term = filter->terms.items[i];
        /* `notin` is no anti join: one NULL in its subquery rejects every row. */
        bool negated = join->join == ICE__JOIN_EXISTS && ice__term_calls(term, "not");
        if (negated) term = term->args.items[0];
        if (term->kind == ICE__TERM_COLUMN && term->index + 1 == join->schema.count)
            return filter_by_join(planner, filter, i, !negated, out);
    }
    if (join->join == ICE__JOIN_INNER || join->join > ICE__JOIN_OUTER) return NULL;
    ice__node draft = *join;
    draft.join = kind_under(join, filter->terms);
    if (draft.join == join->join) return NULL;
    ICE__TRY(ice__node_make(planner, &draft, &join));
    return ice__node_over(planner, join, *filter, out);
}

ice_error *ice__simplify_joins(const ice__planner *planner, const ice__node *root,
                               const ice__node **out) {
    return ice__node_rewrite(planner, root, simplify_under_filter, (void *)planner, out);
}

/* ---- Disjunctions ---------------------------------------------------------------------------- */

typedef struct disjunction {
    const ice__planner *planner;
    ice__term_list *branches; /* the conjuncts of each */
    size_t count;
} disjunction;

static ice_error *list_branches(disjunction *self, const ice__term *term) {
    if (!ice__term_calls(term, "or"))
        return ice__term_conjuncts(self->planner->arena, term, &self->branches[self->count++]);
    for (size_t i = 0; i < term->args.count; i++)
        ICE__TRY(list_branches(self, term->args.items[i]));
    return NULL;
}

static bool is_in_every_branch(const disjunction *self, const ice__term *term) {
    for (const ice__term_list *branch = self->branches; branch < self->branches + self->count;
         branch++) {
        bool found = false;
        for (size_t i = 0; i < branch->count; i++) found |= ice__term_equal(branch->items[i], term);
        if (!found) return false;
    }
    return true;
}

static ice_error *combine(const ice__planner *planner, const char *connective,
                          const ice__term *term, const ice__term **all) {
    if (*all) return ice__term_call(planner, connective, ICE__TERMS(*all, term), all);
    *all = term;
    return NULL;
}

/* Adds the "or" of what each branch says, beyond the common part, about just these sides. */
static ice_error *add_implied(const disjunction *self, size_t left_count, unsigned sides,
                              ice__term_list *out) {
    const ice__term *any = NULL;
    for (const ice__term_list *branch = self->branches; branch < self->branches + self->count;
         branch++) {
        const ice__term *all = NULL;
        for (size_t i = 0; i < branch->count; i++) {
            unsigned read = 0;
            ICE__TRY(ice__term_sides(self->planner, branch->items[i], left_count, &read));
            if (!(read & ~sides) && !is_in_every_branch(self, branch->items[i]))
                ICE__TRY(combine(self->planner, "and", branch->items[i], &all));
        }
        if (!all) return NULL;
        ICE__TRY(combine(self->planner, "or", all, &any));
    }
    return ice__term_list_intern(self->planner->arena, out, any, &(size_t){0});
}

static ice_error *add_factors(const ice__planner *planner, const ice__term *term, size_t left_count,
                              ice__term_list *out) {
    disjunction parts = {planner};
    ICE__NEW_ZEROED(parts.branches, planner->arena, term->size);
    ICE__TRY(list_branches(&parts, term));
    for (size_t i = 0; i < parts.branches->count; i++) {
        const ice__term *conjunct = parts.branches->items[i];
        if (is_in_every_branch(&parts, conjunct))
            ICE__TRY(ice__term_list_add(planner->arena, out, conjunct));
    }
    for (unsigned sides = ICE__READS_LEFT; sides <= ICE__READS_BOTH; sides++)
        ICE__TRY(add_implied(&parts, left_count, sides, out));
    return NULL;
}

static ice_error *factor_join(void *context, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = context;
    if (node->kind != ICE__JOIN || node->join == ICE__JOIN_ASOF) return NULL;
    ice__term_list terms = {0};
    bool changed = false;
    for (size_t i = 0; i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        bool factors = ice__term_calls(term, "or") && !term->can_fail && !term->is_volatile &&
                       term->size <= LARGEST_JUDGED_TERM;
        ICE__TRY(factors ? add_factors(planner, term, node->inputs[0]->schema.count, &terms)
                         : ice__term_list_add(planner->arena, &terms, term));
        changed |= factors;
    }
    ice__node draft = *node;
    draft.terms = ice__terms_of(terms);
    return changed ? ice__node_make(planner, &draft, out) : NULL;
}

ice_error *ice__factor_join_conditions(const ice__planner *planner, const ice__node *root,
                                       const ice__node **out) {
    return ice__node_rewrite(planner, root, factor_join, (void *)planner, out);
}
