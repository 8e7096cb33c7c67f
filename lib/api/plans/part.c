/* Runs a part of one table's checked plan over other rows: what another engine hands back, because
 * it cannot compute that part itself. The terms are taken from the plan, and only named by the
 * caller, so they are sound whatever the arguments say. */
#include "api/plans/plans.h"
#include "optimize/passes.h"
#include "plan/json/form.h"
#include "plan/scope.h"

#define KIND(NAME) (1U << ICE__TERM_##NAME)

typedef struct part {
    ice__scope scope;       /* over the input alone */
    ice__memo terms, folds; /* by the hash of their digests' text */
    ice__terms columns; /* for each column that the terms may read, one of the input's or NULL */
} part;

static ice__digest key_of(ice__digest digest) {
    char text[ICE__DIGEST_TEXT_SIZE];
    ice__digest_format(digest, text);
    return ice__digest_of(text, strlen(text));
}

/* What is under a lambda has no meaning without it. */
static ice_error *list_term(void *context, const ice__term *term, const ice__term **out) {
    part *self = context;
    if (term->kind == ICE__TERM_LAMBDA || ice__term_has(term, ICE__TERM_STATE)) *out = term;
    if (*out || term->kind == ICE__TERM_SORT_KEY) return NULL;
    return ice__memo_put(&self->terms, key_of(term->digest), term);
}

static ice_error *list_node(void *context, const ice__node *node, const ice__node **out) {
    part *self = context;
    (void)out;
    ice__terms lists[] = {node->terms, node->keys, node->order};
    for (size_t i = 0; i < ICE__COUNT(lists); i++)
        ICE__TRY(ice__terms_rewrite(&self->scope.planner, lists[i], list_term, self, &lists[i]));
    if (node->kind != ICE__FOLD) return NULL;
    return ice__memo_put(&self->folds, key_of(ice__fold_digest(node)), node);
}

static ice_error *find(const ice__memo *memo, const ice_expr *digest, const void **out) {
    const char *text = "";
    ICE__TRY(ice__expr_text(digest, "a digest", &text));
    *out = ice__memo_get(memo, ice__digest_of(text, strlen(text)));
    return *out ? NULL : ice__fail(ICE_INVALID, "the plan has no part \"%s\"", text);
}

static ice_error *swap_column(void *context, const ice__term *term, const ice__term **out) {
    const part *self = context;
    if (!ice__term_has(term, ICE__TERM_COLUMN)) *out = term;
    if (term->kind != ICE__TERM_COLUMN) return NULL;
    *out = term->index < self->columns.count ? self->columns.items[term->index] : NULL;
    if (*out && (*out)->kind == ICE__TERM_COLUMN && ice__type_equal((*out)->type, term->type))
        return NULL;
    return ice__fail(ICE_INVALID, "item %zu of columns= must be a column of type %s", term->index,
                     ice__type_name(self->scope.planner.arena, term->type));
}

static ice_error *over_input(part *self, ice__terms terms, ice__terms *out) {
    return ice__terms_rewrite(&self->scope.planner, terms, swap_column, self, out);
}

static ice_error *need_columns(ice__terms terms) {
    for (size_t i = 0; i < terms.count; i++)
        if (terms.items[i]->kinds & ~(KIND(COLUMN) | KIND(SORT_KEY)))
            return ice__fail(ICE_INVALID, "by= and order_by= take only columns");
    return NULL;
}

/* Gives a draft's keys, and the names of those and then of the aliases among the arguments. */
static ice_error *bind_keys(part *self, const ice_expr *arguments, ice__node *draft) {
    ice__named_terms keys = {0};
    ICE__TRY(ice__bind_columns(&self->scope, ice__expr_option(arguments, "by"), &keys));
    draft->keys = ice__terms_of(keys.terms);
    ICE__TRY(need_columns(draft->keys));
    for (size_t i = 0; i < draft->keys.count; i++)
        if (draft->keys.items[i]->kind != ICE__TERM_COLUMN)
            return ice__fail(ICE_INVALID, "by= takes no sort keys");
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->items[i]->kind == ICE__EXPR_ALIAS)
            ICE__TRY(
                ice__named_add(self->scope.planner.arena, &keys, arguments->items[i]->name, NULL));
    draft->names = keys.names;
    draft->terms.count = keys.terms.count - draft->keys.count;
    return draft->terms.count ? NULL : ice__fail(ICE_INVALID, "needs a named term");
}

static ice_error *bind_fold(part *self, const ice_expr *arguments, ice__node *draft) {
    const ice__node *fold = NULL;
    ICE__TRY(find(&self->folds, ice__expr_option(arguments, "fold"), (const void **)&fold));
    if (fold->terms.count != draft->terms.count)
        return ice__fail(ICE_INVALID, "the fold has %zu states to name", fold->terms.count);
    ice__term_list order = {0};
    ICE__TRY(ice__bind_order(&self->scope, ice__expr_option(arguments, "order_by"), &order));
    draft->kind = ICE__FOLD;
    draft->order = ice__terms_of(order);
    ICE__TRY(need_columns(draft->order));
    ICE__TRY(over_input(self, fold->starts, &draft->starts));
    return over_input(self, fold->terms, &draft->terms);
}

static ice__node_kind operator_for(const ice__term *term) {
    return term->kind == ICE__TERM_AGGREGATE  ? ICE__GROUP
           : term->kind == ICE__TERM_ANALYTIC ? ICE__ANALYZE
                                              : ICE__PROJECT;
}

static ice_error *bind_terms(part *self, const ice_expr *arguments, ice__node *draft) {
    ice__term_list terms = {0};
    for (size_t i = 0; i < arguments->count; i++) {
        const ice__term *term = NULL;
        if (arguments->items[i]->kind != ICE__EXPR_ALIAS) continue;
        ICE__TRY(find(&self->terms, arguments->items[i]->items[0], (const void **)&term));
        if (terms.count && operator_for(term) != draft->kind)
            return ice__fail(ICE_INVALID, "the terms must be all of one stage");
        draft->kind = operator_for(term);
        ICE__TRY(ice__term_list_add(self->scope.planner.arena, &terms, term));
    }
    return over_input(self, ice__terms_of(terms), &draft->terms);
}

/* A projection of the draft's keys, as columns to keep, and then its terms. */
static ice_error *append_terms(part *self, const ice__node *draft, const ice__node **node) {
    const ice__planner *planner = &self->scope.planner;
    ice__term_list columns = {0};
    ice__terms added = draft->terms;
    if (draft->kind == ICE__ANALYZE) {
        ICE__TRY(ice__node_over(planner, *node, (ice__node){ICE__ANALYZE, .terms = added}, node));
        ice__term_list all = {0};
        ICE__TRY(ice__node_columns(planner, *node, &all));
        added.items = all.items + all.count - added.count;
    }
    ICE__TRY(ice__term_list_add_all(planner->arena, &columns, draft->keys));
    ICE__TRY(ice__term_list_add_all(planner->arena, &columns, added));
    ice__node project = {ICE__PROJECT, .terms = ice__terms_of(columns), .names = draft->names};
    return ice__node_over(planner, *node, project, node);
}

static ice_error *bind_part(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    part self = {*scope, {planner->arena}, {planner->arena}};
    self.scope.input_count = 1;
    const ice__node *plan = NULL;
    ICE__TRY(ice__normalize(planner, scope->inputs[1]->node, &plan));
    ICE__TRY(ice__node_rewrite(planner, plan, list_node, &self, &plan));

    ice__named_terms columns = {0};
    ice__node draft = {0};
    ICE__TRY(ice__bind_columns(&self.scope, ice__expr_option(arguments, "columns"), &columns));
    self.columns = ice__terms_of(columns.terms);
    ICE__TRY(bind_keys(&self, arguments, &draft));
    ICE__TRY(ice__expr_option(arguments, "fold") ? bind_fold(&self, arguments, &draft)
                                                 : bind_terms(&self, arguments, &draft));
    out->node = scope->inputs[0]->node;
    if (draft.kind == ICE__GROUP || draft.kind == ICE__FOLD)
        return ice__node_over(planner, out->node, draft, &out->node);
    return append_terms(&self, &draft, &out->node);
}

const ice__verb ice__plan_part_verb = {"plan_part", 2, "columns,by,order_by,fold", false,
                                       bind_part};

ice_table *ice_plan_part(ice_table *input, ice_table *whole, ice_expr *arguments) {
    return ice__table_checked(ice__table_apply_row(&ice__plan_part_verb, input, whole, arguments));
}
