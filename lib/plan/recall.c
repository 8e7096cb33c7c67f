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

typedef struct sighting {
    const ice__scope *scope;
    const ice_expr *call;
    size_t position, budget;
    bool has_call, has_column;
} sighting;

static void look_through(sighting *self, const ice_expr *expr) {
    if (!self->budget) return;
    self->budget--;
    self->has_call |= expr == self->call;
    if (expr->kind == ICE__EXPR_COLUMN)
        self->has_column |= ice__scope_find(self->scope, expr) == self->position;
    for (size_t i = 0; i < expr->count; i++) look_through(self, expr->items[i]);
}

/* Whether one of a verb's arguments has both the call and the column at `position`. */
static bool stand_together(sighting wanted, const ice_expr *arguments) {
    if (arguments->kind != ICE__EXPR_LIST) {
        look_through(&wanted, arguments);
        return wanted.has_call && wanted.has_column;
    }
    for (size_t i = 0; i < arguments->count; i++)
        if (stand_together(wanted, arguments->items[i])) return true;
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
    if (position == ICE__NONE ||
        stand_together((sighting){scope, call, position, MOST_EXPRESSIONS}, user->arguments))
        return NULL;
    return ice__bind(scope, &column, out);
}
