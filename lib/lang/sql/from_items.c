/* The items of FROM that are not joins or subqueries: tables, CTEs and functions. */
#include "column/cell.h"
#include "lang/sql/functions.h"

static ice_error *too_many_names(size_t count) {
    return ice__fail(ICE_INVALID, "there are more names than the %zu column%s", count,
                     count == 1 ? "" : "s");
}

ice_error *ice__sql_apply_alias(const cJSON *body, ice__sql_rows *rows) {
    const cJSON *alias = ice__sql_get(body, "alias"), *name = ice__sql_first(alias, "colnames");
    for (size_t i = 0; alias && i < rows->count; i++) {
        ice__sql_column *column = &rows->columns[i];
        column->table = column->is_merged ? NULL : ice__sql_text(alias, "aliasname");
        if (column->is_merged || !name) continue;
        column->name = ice__sql_string(name);
        name = name->next;
    }
    return name ? too_many_names(rows->count) : NULL;
}

ice_error *ice__sql_rename(const ice__sql_scope *scope, const cJSON *body, const char *key,
                           const ice__node **node) {
    if (!ice__sql_get(body, key)) return NULL;
    ice__named_terms columns = {0};
    ICE__TRY(ice__sql_all_columns(scope, *node, &columns));
    size_t count = 0;
    ICE__SQL_EACH(name, body, key) {
        if (count == columns.terms.count) return too_many_names(count);
        columns.names[count++] = ice__sql_string(name);
    }
    return ice__sql_project(scope, ice__terms_of(columns.terms), columns.names, node);
}

/* Leaves `*out` NULL if no table was found for this place in the text. */
static ice_error *use_found_table(const ice__sql_scope *scope, const cJSON *body,
                                  const ice__node **out) {
    const ice__sql_lowering *lowering = scope->lowering;
    const char *key = ice__arena_format(scope->arena, "%td",
                                        ice__sql_token_of(&lowering->syntax, body) -
                                            lowering->syntax.tokens.first);
    ICE__NEED(key);
    const ice_expr *rows = ice__expr_option(lowering->tables, key);
    const ice__relation *relation = NULL;
    if (rows) ICE__TRY(ice__scope_use(&lowering->scope, rows->table, &relation));
    *out = relation ? relation->node : NULL;
    return NULL;
}

ice_error *ice__sql_lower_named(const ice__sql_scope *scope, const cJSON *range,
                                ice__sql_rows *out) {
    const char *name = ice__sql_text(range, "relname");
    const ice__node *node = NULL;
    ICE__TRY(use_found_table(scope, range, &node));
    const ice__sql_cte *cte = node ? NULL : scope->ctes;
    while (cte && !ice__sql_same_name(cte->name, name)) cte = cte->next;
    if (cte) node = cte->node;
    if (!node)
        return ice__fail(ICE_INVALID,
                         "the recursive CTE \"%s\" can only read itself after its UNION", name);
    ICE__TRY(ice__sql_rows_of(scope, node, name, out));
    return ice__sql_apply_alias(range, out);
}

/* ---- Functions ------------------------------------------------------------------------------- */

/* Constant integers need no list. Leaves `*out` NULL for any other arguments. */
static ice_error *scan_range(const ice__sql_scope *scope, const char *name, ice__terms args,
                             const ice__node **out) {
    ice__i128 values[] = {0, 0, 1};
    if (!ice__sql_among(name, "range generate_series") || !args.count || args.count > 3)
        return NULL;
    for (size_t i = 0; i < args.count; i++) {
        const ice__term *arg = args.items[i];
        if (arg->kind != ICE__TERM_CONSTANT || ice__term_is_null(arg) ||
            arg->type->kind < ICE__INT8 || arg->type->kind > ICE__INT64)
            return NULL;
        values[i + (args.count == 1)] = ice__cell_integer(&arg->value, 0);
    }
    if (!values[2]) return ice__fail(ICE_INVALID, "%s: the step is 0", name);
    bool has_end = !ice__sql_among(name, "range");
    ice__i128 sign = values[2] > 0 ? 1 : -1, span = (values[1] - values[0]) * sign + has_end,
              step = values[2] * sign;
    ice__i128 count = span > 0 ? (span + step - 1) / step : 0;
    if (count > INT64_MAX) return ice__fail(ICE_UNSUPPORTED, "%s: there are over 2^63 rows", name);
    return ice__sql_scan_series(
        scope->planner,
        (ice__sql_series){(int64_t)values[0], (int64_t)values[2], (uint64_t)count, "value"}, out);
}

static ice_error *unnest_lists(const ice__sql_scope *scope, ice__terms lists, bool keep_empty,
                               const ice__node **node) {
    if (!lists.count) return ice__fail(ICE_INVALID, "unnest needs an array");
    for (size_t i = 0; i < lists.count; i++) {
        const ice__type *type = lists.items[i]->type;
        if (type->kind != ICE__LIST)
            return ice__fail(ICE_TYPE, "a function in FROM must give an array, not %s",
                             ice__type_name(scope->arena, type));
    }
    if (ice__sql_kinds(lists) & (1U << ICE__TERM_AGGREGATE | 1U << ICE__TERM_ANALYTIC))
        return ice__fail(ICE_INVALID,
                         "a function in FROM cannot take an aggregate or a window function");
    ICE__TRY(ice__lower_rowwise(&scope->lowering->scope, node, &lists));
    return ice__node_over(scope->planner, *node,
                          (ice__node){ICE__UNNEST, .terms = lists, .keep_empty = keep_empty}, node);
}

/* The node ends with the items and then, if `is_numbered`, their index. */
static ice_error *name_items(const ice__sql_scope *scope, const cJSON *range, const char *name,
                             size_t count, bool is_numbered, ice__sql_rows *rows) {
    const char *alias = ice__sql_text(ice__sql_get(range, "alias"), "aliasname");
    size_t first = rows->node->schema.count - count - is_numbered;
    ICE__TRY(ice__sql_rows_of(scope, rows->node, name, rows));
    rows->columns += first;
    rows->count = count;
    for (size_t i = 0; i < count; i++) rows->columns[i].name = name;
    /* In PostgreSQL the alias also names the one column. */
    if (count == 1 && alias && !ice__sql_get(ice__sql_get(range, "alias"), "colnames"))
        rows->columns->other_name = alias;
    if (!ice__sql_get(range, "ordinality")) return NULL;
    ice__sql_column *number = &rows->columns[rows->count++];
    const ice__term *one = NULL;
    number->name = "ordinality";
    ICE__TRY(ice__sql_integer(scope, 1, &one));
    return ice__term_call(scope->planner, "add", ICE__TERMS(number->term, one), &number->term);
}

static ice_error *lower_items(const ice__sql_scope *scope, const cJSON *range, const cJSON *call,
                              bool keeps_left, ice__sql_rows *out, bool *is_joined) {
    const char *name = ice__sql_last_name(call, "funcname");
    ice__term_list args = {0};
    ICE__TRY(ice__sql_bind_all(scope, call, "args", &args));
    ice__terms lists = ice__terms_of(args);
    if (!ice__sql_get(range, "ordinality")) ICE__TRY(scan_range(scope, name, lists, &out->node));
    if (out->node) return name_items(scope, range, name, 1, false, out);
    const ice__term *list = NULL;
    if (!ice__sql_among(name, "unnest")) {
        ICE__TRY(ice__sql_call_function(scope, name, lists, &list));
        lists = (ice__terms){&list, 1};
    }
    *is_joined = ice__sql_kinds(lists) & 1U << ICE__TERM_COLUMN;
    out->node = scope->from.node;
    if (!*is_joined) ICE__TRY(ice__sql_scan_series(scope->planner, ICE__SQL_ONE_ROW, &out->node));
    ICE__TRY(unnest_lists(scope, lists, keeps_left && *is_joined, &out->node));
    return name_items(scope, range, name, lists.count, true, out);
}

ice_error *ice__sql_lower_function(const ice__sql_scope *scope, const cJSON *range, bool keeps_left,
                                   ice__sql_rows *out, bool *is_joined) {
    const cJSON *call = ice__sql_table_call(range);
    if (!call || ice__sql_get(range, "coldeflist"))
        return ice__sql_unsupported("this form of function in FROM");
    *out = (ice__sql_rows){0};
    ICE__TRY(use_found_table(scope, call, &out->node));
    if (!out->node) {
        ICE__TRY(lower_items(scope, range, call, keeps_left, out, is_joined));
        return ice__sql_apply_alias(range, out);
    }
    ICE__TRY(ice__sql_refuse(scope, range,
                             (const char *[]){"ordinality", "WITH ORDINALITY on files", NULL}));
    const char *name = ice__sql_last_name(call, "funcname");
    const ice__sql_token *path = ice__sql_token_of(&scope->lowering->syntax, call);
    if (path->kind == ICE__SQL_STRING) { /* FROM 'data/trips.csv' is called trips */
        name = strrchr(path->text, '/') ? strrchr(path->text, '/') + 1 : path->text;
        ICE__NEED(name = ice__arena_text(scope->arena, name, strcspn(name, ".")));
    }
    ICE__TRY(ice__sql_rows_of(scope, out->node, name, out));
    return ice__sql_apply_alias(range, out);
}
