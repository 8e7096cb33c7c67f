/* A join on `a.x = b.x OR a.y = b.y` has no key, and would test every pair. Each branch has one, so
 * the join becomes a join for each branch. */
#include "optimize/join_passes.h"
#include "plan/conditions.h"
#include "plan/function.h"

#define MOST_BRANCHES 8

typedef struct split {
    const ice__planner *planner;
    const ice__node *left, *right;
    ice__term_list branches, others; /* `others` are the conditions beside the "or" */
} split;

static ice_error *list_branches(ice__arena *arena, const ice__term *term, ice__term_list *out) {
    if (!ice__term_calls(term, "or") || out->count > MOST_BRANCHES)
        return ice__term_list_add(arena, out, term);
    for (size_t i = 0; i < term->args.count; i++)
        ICE__TRY(list_branches(arena, term->args.items[i], out));
    return NULL;
}

static ice_error *find_branches(split *self, const ice__term *term) {
    ice__arena *arena = self->planner->arena;
    ice__term_list branches = {0};
    ICE__TRY(list_branches(arena, term, &branches));
    bool all_have_keys = branches.count <= MOST_BRANCHES;
    for (size_t i = 0; all_have_keys && i < branches.count; i++) {
        ice__term_list parts = {0};
        ICE__TRY(ice__term_conjuncts(arena, branches.items[i], &parts));
        ICE__TRY(ice__join_has_key(self->planner, ice__terms_of(parts), self->left->schema.count,
                                   &all_have_keys));
    }
    if (all_have_keys) self->branches = branches;
    return NULL;
}

static ice_error *share(const ice__planner *planner, const ice__node **node) {
    if ((*node)->shared || ice__cheap_to_repeat(*node)) return NULL;
    ice__node draft = **node;
    draft.shared = true;
    return ice__node_make(planner, &draft, node);
}

static ice_error *conditions_of(const split *self, size_t branch, ice__term_list *out) {
    ICE__TRY(ice__term_conjuncts(self->planner->arena, self->branches.items[branch], out));
    return ice__term_list_add_all(self->planner->arena, out, ice__terms_of(self->others));
}

/* The pairs that one branch matches, and no earlier one. */
static ice_error *pairs_of(const split *self, size_t branch, const ice__node **out) {
    const ice__planner *planner = self->planner;
    ice__term_list conditions = {0};
    const ice__term *yes = NULL, *taken = NULL;
    ICE__TRY(conditions_of(self, branch, &conditions));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &yes));
    for (size_t i = 0; i < branch; i++) {
        ICE__TRY(ice__term_call(planner, "identical_to", ICE__TERMS(self->branches.items[i], yes),
                                &taken));
        ICE__TRY(ice__term_call(planner, "not", ICE__TERMS(taken), &taken));
        ICE__TRY(ice__term_list_add(planner->arena, &conditions, taken));
    }
    return ice__node_join(planner, ICE__JOIN_INNER, self->left, self->right,
                          ice__terms_of(conditions), out);
}

/* The rows of one side that no branch matches. */
static ice_error *unmatched(const split *self, bool of_right, const ice__node **out) {
    size_t left_count = self->left->schema.count, right_count = self->right->schema.count,
           *swapped = NULL;
    ICE__NEW(swapped, self->planner->arena, left_count + right_count);
    for (size_t i = 0; i < left_count + right_count; i++)
        swapped[i] = i < left_count ? right_count + i : i - left_count;
    *out = of_right ? self->right : self->left;
    for (size_t i = 0; i < self->branches.count; i++) {
        ice__term_list conditions = {0};
        ICE__TRY(conditions_of(self, i, &conditions));
        ice__terms terms = ice__terms_of(conditions);
        if (of_right) ICE__TRY(ice__terms_renumber(self->planner, terms, swapped, &terms));
        ICE__TRY(ice__node_join(self->planner, ICE__JOIN_ANTI, *out,
                                of_right ? self->left : self->right, terms, out));
    }
    return NULL;
}

static ice_error *padded(const split *self, const ice__node *join, bool of_right,
                         const ice__node **out) {
    size_t first = of_right ? self->left->schema.count : 0;
    ice__term_list columns = {0};
    ICE__TRY(unmatched(self, of_right, out));
    for (size_t i = 0; i < join->schema.count; i++) {
        const ice__term *column = NULL;
        ICE__TRY(
            i - first < (*out)->schema.count
                ? ice__node_column(self->planner, *out, i - first, &column)
                : ice__term_literal(self->planner, join->schema.fields[i].type, NULL, &column));
        ICE__TRY(ice__term_list_add(self->planner->arena, &columns, column));
    }
    return ice__node_over(self->planner, *out,
                          (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns)}, out);
}

static ice_error *split_pairs(split *self, const ice__node *join, const ice__node **out) {
    const ice__node *parts[MOST_BRANCHES + 2];
    size_t count = 0;
    ICE__TRY(share(self->planner, &self->left));
    for (; count < self->branches.count; count++) ICE__TRY(pairs_of(self, count, &parts[count]));
    if (join->join == ICE__JOIN_LEFT || join->join == ICE__JOIN_OUTER)
        ICE__TRY(padded(self, join, false, &parts[count++]));
    if (join->join == ICE__JOIN_RIGHT || join->join == ICE__JOIN_OUTER)
        ICE__TRY(padded(self, join, true, &parts[count++]));
    return ice__node_make(self->planner, &(ice__node){ICE__UNION, parts, count}, out);
}

/* Marks the left's rows once for each branch, which keeps their order. */
static ice_error *split_marks(const split *self, bool filters, const ice__node **out) {
    const ice__planner *planner = self->planner;
    size_t width = self->left->schema.count;
    const ice__term *any = NULL, *mark = NULL;
    *out = self->left;
    for (size_t branch = 0; branch < self->branches.count; branch++) {
        ice__term_list conditions = {0};
        ICE__TRY(conditions_of(self, branch, &conditions));
        for (size_t i = 0; i < conditions.count; i++)
            ICE__TRY(ice__term_shift(planner, conditions.items[i], width, (ptrdiff_t)branch,
                                     &conditions.items[i]));
        ICE__TRY(ice__node_join(planner, ICE__JOIN_EXISTS, *out, self->right,
                                ice__terms_of(conditions), out));
        ICE__TRY(ice__node_column(planner, *out, width + branch, &mark));
        if (any) ICE__TRY(ice__term_call(planner, "or", ICE__TERMS(any, mark), &mark));
        any = mark;
    }
    ice__term_list columns = {0};
    ICE__TRY(ice__node_columns(planner, self->left, &columns));
    ICE__TRY(filters ? ice__node_over(planner, *out,
                                      (ice__node){ICE__FILTER, .terms = ICE__TERMS(any)}, out)
                     : ice__term_list_add(planner->arena, &columns, any));
    return ice__node_over(planner, *out, (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns)},
                          out);
}

static ice_error *split_join(void *planner, const ice__node *node, const ice__node **out) {
    if (node->kind != ICE__JOIN || node->is_volatile || node->join == ICE__JOIN_SINGLE ||
        node->join == ICE__JOIN_ASOF)
        return NULL;
    split self = {planner, node->inputs[0], node->inputs[1]};
    bool has_key = false;
    ICE__TRY(ice__join_has_key(planner, node->terms, self.left->schema.count, &has_key));
    for (size_t i = 0; !has_key && i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        size_t known = self.branches.count;
        /* A key is computed for every row, which a branch that can fail may not be. */
        if (!known && !term->can_fail && ice__term_calls(term, "or"))
            ICE__TRY(find_branches(&self, term));
        if (known == self.branches.count)
            ICE__TRY(ice__term_list_add(self.planner->arena, &self.others, term));
    }
    if (!self.branches.count) return NULL;
    ICE__TRY(share(planner, &self.right));
    ICE__TRY(node->join <= ICE__JOIN_OUTER ? split_pairs(&self, node, out)
             : node->join == ICE__JOIN_ANTI
                 ? unmatched(&self, false, out)
                 : split_marks(&self, node->join == ICE__JOIN_SEMI, out));
    return ice__stand_in_for(planner, node, *out, out);
}

ice_error *ice__split_joins(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    return ice__node_rewrite(planner, root, split_join, (void *)planner, out);
}
