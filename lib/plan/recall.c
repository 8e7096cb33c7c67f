/* As in ibis, an expression that an earlier verb computed stands for the column that it gave:
 * `t.group_by("a").agg(top).order_by(top)`. */
#include "plan/recall.h"

/* Plans and expressions are DAGs, so each walk has a budget. */
#define MOST_RELATIONS 64
#define MOST_EXPRESSIONS 1024

/* The first column, or rows, that an expression reads. NULL if that is hard to tell. */
static const ice_expr *first_leaf(const ice_expr *expr) {
    while (expr->count) {
        size_t i = 0;
        while (i + 1 < expr->count && expr->items[i]->kind == ICE__EXPR_LITERAL) i++;
        expr = expr->items[i];
    }
    return expr->table ? expr : NULL;
}

/* The item of a list, with its alias if it has one, that was written as `call` is. */
static const ice_expr *find_item(const ice_expr *item, const ice_expr *call) {
    if (!item) return NULL;
    const ice_expr *found = NULL, *value = item;
    if (item->kind == ICE__EXPR_LIST) {
        for (size_t i = 0; !found && i < item->count; i++) found = find_item(item->items[i], call);
        return found;
    }
    while (value->kind == ICE__EXPR_ALIAS) value = value->items[0];
    return ice__digest_equal(value->recipe, call->recipe) ? item : NULL;
}

/* The nearest verb that computed `call`. */
static const ice__relation *find_maker(const ice__relation *relation, const ice_expr *call,
                                       size_t *budget, const ice_expr **item) {
    if (!relation || !relation->table || !relation->table->verb || !*budget) return NULL;
    --*budget;
    const char *verb = relation->table->verb->name;
    if (ice__keyword_position("select,mutate,agg", verb) != ICE__NONE) {
        *item = find_item(relation->table->arguments, call);
        if (!*item) *item = find_item(relation->inputs[0]->group_keys, call);
        if (*item) return relation;
    }
    const ice__relation *maker = find_maker(relation->inputs[0], call, budget, item);
    return maker ? maker : find_maker(relation->inputs[1], call, budget, item);
}

static bool has_part(const ice_expr *expr, const ice_expr *part, size_t *budget) {
    if (!*budget) return false;
    --*budget;
    for (size_t i = 0; i < expr->count; i++)
        if (has_part(expr->items[i], part, budget)) return true;
    return expr == part;
}

/* The one of a verb's arguments that `call` is part of, or NULL. */
static const ice_expr *argument_with(const ice_expr *arguments, const ice_expr *call) {
    if (arguments->kind != ICE__EXPR_LIST)
        return has_part(arguments, call, &(size_t){MOST_EXPRESSIONS}) ? arguments : NULL;
    const ice_expr *found = NULL;
    for (size_t i = 0; !found && i < arguments->count; i++)
        found = argument_with(arguments->items[i], call);
    return found;
}

static bool reads_column(const ice__scope *scope, const ice_expr *expr, size_t position,
                         size_t *budget) {
    if (!expr || !*budget) return false;
    --*budget;
    if (expr->kind == ICE__EXPR_COLUMN) return ice__scope_find(scope, expr) == position;
    for (size_t i = 0; i < expr->count; i++)
        if (reads_column(scope, expr->items[i], position, budget)) return true;
    return false;
}

ice_error *ice__recall(const ice__scope *scope, const ice_expr *call, const ice__term **out) {
    const ice_expr *leaf = first_leaf(call), *item = NULL;
    if (!leaf || scope->input_count != 1 || leaf->table == scope->inputs[0]->table) return NULL;
    if (leaf->kind == ICE__EXPR_COLUMN && ice__scope_find(scope, leaf) != ICE__NONE) return NULL;
    const ice_table *user = scope->result->table;
    if (!user || !user->verb || strcmp(user->verb->name, "agg") == 0) return NULL;
    const ice__relation *maker =
        find_maker(scope->inputs[0], call, &(size_t){MOST_RELATIONS}, &item);
    if (!maker) return NULL;

    ice__scope makers = *scope;
    makers.inputs[0] = maker->inputs[0];
    makers.checked = NULL;
    ice_expr column = {.kind = ICE__EXPR_COLUMN, .table = (ice_table *)maker->table};
    ICE__TRY(ice__default_name(&makers, item, &column.name));
    size_t position = ice__scope_find(scope, &column);
    /* Beside the column itself, as in `_.n / t.count()`, it can only mean the total. */
    if (position == ICE__NONE || reads_column(scope, argument_with(user->arguments, call), position,
                                              &(size_t){MOST_EXPRESSIONS}))
        return NULL;
    return ice__bind(scope, &column, out);
}
