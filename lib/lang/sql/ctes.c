/* WITH. */
#include "exec/recursion.h"
#include "lang/sql/lower.h"
#include "plan/function.h"
#include "plan/subquery/subquery.h"

static bool mentions(const cJSON *tree, const char *name) {
    const char *table = ice__sql_text(tree, "relname");
    if (table) return !ice__sql_get(tree, "schemaname") && ice__sql_same_name(table, name);
    for (const cJSON *child = tree->child; child; child = child->next)
        if (mentions(child, name)) return true;
    return false;
}

static ice_error *lower_part(const ice__sql_scope *scope, const cJSON *body, const cJSON *select,
                             const ice__node **out) {
    ICE__TRY(ice__sql_lower_select(scope, select, out));
    ICE__TRY(ice__sql_rename(scope, body, "aliascolnames", out));
    return ice__sql_name_apart(scope, out);
}

/* The step's columns take the types of the first part's. */
static ice_error *conform(const ice__sql_scope *scope, ice__schema schema, const ice__node **step) {
    ICE__TRY(ice__sql_check_widths(schema.count, (*step)->schema.count));
    ice__term_list columns = {0};
    ICE__TRY(ice__node_columns(scope->planner, *step, &columns));
    for (size_t i = 0; i < schema.count; i++)
        ICE__TRY(ice__error_in(ice__term_cast(scope->planner, columns.items[i],
                                              schema.fields[i].type, false, &columns.items[i]),
                               "column \"%s\" has its type from the part before UNION",
                               schema.fields[i].name));
    return ice__sql_project(scope, ice__terms_of(columns), NULL, step);
}

typedef struct step_check {
    const ice__node *last_round;
    bool reads_it;
} step_check;

static ice_error *check_step(void *context, const ice__node *node, const ice__node **out) {
    step_check *self = context;
    (void)out;
    self->reads_it |= node->source == self->last_round->source;
    return ice__placeholder_column(node)
               ? ice__sql_unsupported("an outer query's column after a recursive CTE's UNION")
               : NULL;
}

static ice_error *lower_recursive(ice__sql_scope scope, const cJSON *body, const cJSON *select,
                                  ice__sql_cte *cte) {
    ICE__TRY(ice__sql_refuse(
        &scope, body, (const char *[]){"search_clause", "SEARCH", "cycle_clause", "CYCLE", NULL}));
    ICE__TRY(ice__sql_refuse(&scope, select,
                             (const char *[]){"sortClause", "ORDER BY on a recursive CTE's UNION",
                                              "limitCount", "LIMIT on a recursive CTE's UNION",
                                              "limitOffset", "OFFSET on a recursive CTE's UNION",
                                              NULL}));
    ICE__TRY(ice__sql_add_ctes(&scope, select));
    ice__recursion recursion = {.distinct = !ice__sql_get(select, "all"),
                                .settings = &scope.lowering->scope.context->settings};
    const cJSON *step = ice__sql_get(select, "rarg");
    ICE__TRY(lower_part(&scope, body, ice__sql_get(select, "larg"), &recursion.first));
    ICE__TRY(ice__last_round(scope.planner, recursion.first->schema, scope.lowering->stand_ins++,
                             &recursion.last_round));
    cte->node = recursion.last_round;
    ICE__TRY(ice__sql_lower_select(&scope, step, &recursion.step));
    ICE__TRY(ice__sql_locate(&scope, step, conform(&scope, cte->node->schema, &recursion.step)));
    step_check check = {recursion.last_round};
    ICE__TRY(ice__node_rewrite(scope.planner, recursion.step, check_step, &check, &recursion.step));
    if (!check.reads_it)
        return ice__sql_unsupported("hiding a recursive CTE's name by another CTE inside it");
    return ice__recurse(scope.planner, &recursion, &cte->node);
}

static ice_error *add_cte(ice__sql_scope *scope, const cJSON *body, bool may_recurse) {
    const cJSON *select = ice__sql_get(ice__sql_get(body, "ctequery"), "SelectStmt");
    if (!select) return ice__sql_unsupported("a CTE that is not a SELECT");
    ice__sql_cte *cte = NULL;
    ICE__NEW(cte, scope->arena, 1);
    *cte = (ice__sql_cte){ice__sql_text(body, "ctename"), .next = scope->ctes};
    /* Until it has a node, it is only there to be refused. */
    if (may_recurse) scope->ctes = cte;
    if (may_recurse && ice__sql_says(select, "op", "SETOP_UNION") &&
        mentions(ice__sql_get(select, "rarg"), cte->name))
        return lower_recursive(*scope, body, select, cte);
    const ice__node *node = NULL;
    ICE__TRY(lower_part(scope, body, select, &node));
    cte->node = node;
    scope->ctes = cte;
    return NULL;
}

ice_error *ice__sql_add_ctes(ice__sql_scope *scope, const cJSON *body) {
    const cJSON *with = ice__sql_get(body, "withClause");
    const ice__sql_cte *outside = scope->ctes;
    ICE__SQL_EACH(item, with, "ctes") {
        const char *name = ice__sql_text(item->child, "ctename");
        const ice__sql_cte *twin = scope->ctes;
        while (twin != outside && !ice__sql_same_name(twin->name, name)) twin = twin->next;
        ICE__TRY(ice__sql_locate(
            scope, item,
            twin != outside
                ? ice__fail(ICE_INVALID, "two CTEs are named \"%s\"", name)
                : add_cte(scope, item->child, ice__sql_get(with, "recursive") != NULL)));
    }
    return NULL;
}
