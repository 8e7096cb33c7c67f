/* The items of FROM that make a table of another's columns: PIVOT, UNPIVOT, DESCRIBE and SUMMARIZE.
 * The parser has seen a pivot's clauses as the items of one SELECT; dialect.c says how. */
#include "lang/sql/functions.h"

#define MOST_PIVOT_COLUMNS 10000

static const ice__sql_token *token_of(const ice__sql_scope *scope, const cJSON *tree) {
    return ice__sql_token_of(&scope->lowering->syntax, tree);
}

/* The first item of the next clause, or NULL. */
static const cJSON *next_clause(const ice__sql_scope *scope, const cJSON *item) {
    do {
        item = item->next;
    } while (item && !token_of(scope, item)[-1].starts_clause);
    return item;
}

static const cJSON *value_of(const cJSON *item) { return ice__sql_get(item->child, "val"); }

/* The first item of the list in `x IN (...)`. */
static ice_error *listed_items(const ice__sql_scope *scope, const cJSON *item, const cJSON **out) {
    const cJSON *link = ice__sql_get(value_of(item), "SubLink"),
                *select = ice__sql_get(ice__sql_get(link, "subselect"), "SelectStmt");
    *out = ice__sql_first(select, "targetList");
    if (*out && ice__sql_get(link, "testexpr") && token_of(scope, *out)[-1].is_extension)
        return NULL;
    return ice__sql_locate(scope, item,
                           ice__sql_unsupported("a pivot without a list, such as IN ('a', 'b'),"));
}

static ice_error *join_names(const ice__sql_scope *scope, const char *first, const char *second,
                             const char **out) {
    ICE__NEED(*out = first ? ice__arena_format(scope->arena, "%s_%s", first, second) : second);
    return NULL;
}

static ice_error *add_columns_not_in(const ice__sql_scope *scope, ice__terms read,
                                     ice__named_terms *out) {
    bool *used = NULL;
    ICE__NEW_ZEROED(used, scope->arena, scope->from.count);
    ICE__TRY(ice__terms_mark_columns(scope->planner, read, used));
    for (size_t i = 0; i < scope->from.count; i++)
        if (!used[i])
            ICE__TRY(ice__named_add(scope->arena, out, scope->from.columns[i].name,
                                    scope->from.columns[i].term));
    return NULL;
}

/* Groups by the first `key_count` columns. The others have aggregates. */
static ice_error *aggregate(const ice__sql_scope *scope, ice__named_terms columns, size_t key_count,
                            const ice__node **node) {
    ice__terms all = ice__terms_of(columns.terms);
    ICE__TRY(ice__sql_aggregate(scope, (ice__terms){all.items, key_count},
                                (ice__terms){all.items + key_count, all.count - key_count}, node));
    ice__term_list results = {0};
    ICE__TRY(ice__node_columns(scope->planner, *node, &results));
    return ice__sql_project(scope, ice__terms_of(results), columns.names, node);
}

/* ---- PIVOT ----------------------------------------------------------------------------------- */

static ice_error *name_of_values(const ice__sql_scope *scope, const cJSON *item, ice__terms values,
                                 const char **out) {
    *out = NULL;
    for (size_t i = 0; i < values.count; i++) {
        const ice__term *value = values.items[i];
        const char *text = NULL;
        if (value->kind != ICE__TERM_CONSTANT)
            return ice__fail(ICE_INVALID, "PIVOT's list takes constants");
        ICE__TRY(ice__sql_cast(scope, ICE__TYPE(STRING), false, &value));
        if (value->kind == ICE__TERM_CONSTANT)
            ICE__TRY(ice__first_text(scope->arena, &value->value, &text));
        ICE__TRY(join_names(scope, *out, text ? text : "NULL", out));
    }
    return ice__sql_get(item->child, "name") ? ice__sql_output_name(scope, item->child, out) : NULL;
}

/* Each of `tests` is the condition of one new column. This divides each by one more key. */
static ice_error *divide_by_key(const ice__sql_scope *scope, const cJSON *key,
                                ice__named_terms *tests) {
    const cJSON *first = NULL;
    ice__term_list subject = {0};
    ice__named_terms earlier = *tests;
    ICE__TRY(listed_items(scope, key, &first));
    ICE__TRY(ice__sql_bind_row(scope, ice__sql_get(value_of(key)->child, "testexpr"), &subject));
    *tests = (ice__named_terms){0};
    for (size_t i = 0; i < ICE__MAX(earlier.terms.count, 1); i++) {
        for (const cJSON *item = first; item; item = item->next) {
            ice__term_list values = {0};
            const ice__term *test = NULL;
            const char *name = NULL;
            ICE__TRY(ice__sql_bind_row(scope, value_of(item), &values));
            ICE__TRY(name_of_values(scope, item, ice__terms_of(values), &name));
            ICE__TRY(ice__sql_compare(scope, "identical_to", ice__terms_of(subject),
                                      ice__terms_of(values), &test));
            if (earlier.terms.count) {
                ICE__TRY(join_names(scope, earlier.names[i], name, &name));
                ICE__TRY(ice__sql_connect(scope, "and", ICE__TERMS(earlier.terms.items[i], test),
                                          &test));
            }
            if (tests->terms.count == MOST_PIVOT_COLUMNS)
                return ice__fail(ICE_UNSUPPORTED, "PIVOT makes over %d columns",
                                 MOST_PIVOT_COLUMNS);
            ICE__TRY(ice__named_add(scope->arena, tests, name, test));
        }
    }
    return NULL;
}

/* A lone aggregate has no name unless it is given one. */
static ice_error *bind_aggregates(const ice__sql_scope *scope, const cJSON *first,
                                  ice__named_terms *out) {
    const ice__term *term = NULL;
    if (!first) {
        ICE__TRY(ice__term_call(scope->planner, "count", (ice__terms){0}, &term));
        return ice__named_add(scope->arena, out, "", term);
    }
    for (const cJSON *item = first, *end = next_clause(scope, first); item != end;
         item = item->next) {
        const char *name = "";
        ICE__TRY(ice__sql_bind(scope, value_of(item), &term));
        if (!ice__term_has(term, ICE__TERM_AGGREGATE))
            return ice__sql_locate(scope, item, ice__fail(ICE_INVALID, "PIVOT needs an aggregate"));
        if (ice__sql_get(item->child, "name") || first->next != end)
            ICE__TRY(ice__sql_output_name(scope, item->child, &name));
        ICE__TRY(ice__named_add(scope->arena, out, name, term));
    }
    return NULL;
}

static ice_error *add_group_keys(const ice__sql_scope *scope, const cJSON *select,
                                 ice__named_terms *out) {
    ICE__SQL_EACH(item, select, "groupClause") {
        const ice__term *key = NULL;
        ICE__TRY(ice__sql_bind(scope, item, &key));
        if (key->kind != ICE__TERM_COLUMN)
            return ice__sql_locate(scope, item, ice__fail(ICE_INVALID, "PIVOT groups by columns"));
        ICE__TRY(ice__named_add(scope->arena, out, scope->from.columns[key->index].name, key));
    }
    return NULL;
}

static ice_error *pivot(const ice__sql_scope *scope, const cJSON *select, bool is_statement,
                        const ice__node **node) {
    const cJSON *first = ice__sql_first(select, "targetList"), *second = next_clause(scope, first);
    ice__named_terms tests = {0}, values = {0}, columns = {0};
    for (const cJSON *key = is_statement ? first : second; key != (is_statement ? second : NULL);
         key = key->next)
        ICE__TRY(ice__sql_locate(scope, key, divide_by_key(scope, key, &tests)));
    ICE__TRY(bind_aggregates(scope, is_statement ? second : first, &values));
    if (tests.terms.count * values.terms.count > MOST_PIVOT_COLUMNS)
        return ice__fail(ICE_UNSUPPORTED, "PIVOT makes over %d columns", MOST_PIVOT_COLUMNS);

    ice__term_list read = {0};
    ICE__TRY(ice__term_list_add_all(scope->arena, &read, ice__terms_of(tests.terms)));
    ICE__TRY(ice__term_list_add_all(scope->arena, &read, ice__terms_of(values.terms)));
    ICE__TRY(ice__sql_get(select, "groupClause")
                 ? add_group_keys(scope, select, &columns)
                 : add_columns_not_in(scope, ice__terms_of(read), &columns));
    size_t key_count = columns.terms.count;
    for (size_t i = 0; i < tests.terms.count; i++) {
        for (size_t k = 0; k < values.terms.count; k++) {
            const ice__term *cell = values.terms.items[k];
            const char *name = tests.names[i];
            ICE__TRY(ice__sql_restrict(scope, tests.terms.items[i], &cell));
            if (*values.names[k]) ICE__TRY(join_names(scope, name, values.names[k], &name));
            ICE__TRY(ice__named_add(scope->arena, &columns, name, cell));
        }
    }
    return aggregate(scope, columns, key_count, node);
}

/* ---- UNPIVOT --------------------------------------------------------------------------------- */

/* Appends a column that has a row for each of the values. */
static ice_error *add_stacked(const ice__sql_scope *scope, const char *name, ice__term_list values,
                              ice__named_terms *out) {
    const ice__term *column = NULL;
    ICE__TRY(ice__error_in(ice__term_call(scope->planner, "array", ice__terms_of(values), &column),
                           "column \"%s\"", name));
    ICE__TRY(ice__sql_unnest(scope, &column));
    return ice__named_add(scope->arena, out, name, column);
}

static ice_error *add_text(const ice__sql_scope *scope, const char *text, ice__term_list *out) {
    const ice__term *term = NULL;
    ICE__NEED(text);
    ICE__TRY(ice__sql_text_term(scope, text, &term));
    return ice__term_list_add(scope->arena, out, term);
}

static ice_error *read_new_name(const ice__sql_scope *scope, const cJSON *node, const char **out) {
    if (cJSON_GetArraySize(ice__sql_get(ice__sql_get(node, "ColumnRef"), "fields")) != 1 ||
        ice__sql_is(token_of(scope, node), "*"))
        return ice__sql_locate(
            scope, node, ice__sql_unsupported("UNPIVOT into anything but one name and one value"));
    *out = token_of(scope, node)->text;
    return NULL;
}

static ice_error *unpivot(ice__sql_scope *scope, const cJSON *select, const ice__sql_token *word,
                          bool is_statement, const ice__node **node) {
    const cJSON *first = ice__sql_first(select, "targetList"), *end = next_clause(scope, first);
    const char *name = "name", *value = "value";
    if (ice__sql_get(select, "groupClause") ||
        (end && cJSON_GetArraySize(ice__sql_get(select, "targetList")) > 2 && !is_statement) ||
        (is_statement && end && (!end->next || end->next->next)))
        return ice__sql_unsupported("UNPIVOT into anything but one name and one value");
    if (is_statement && end) {
        ICE__TRY(read_new_name(scope, value_of(end), &name));
        ICE__TRY(read_new_name(scope, value_of(end->next), &value));
    } else if (end) {
        ICE__TRY(read_new_name(scope, value_of(first), &value));
        ICE__TRY(listed_items(scope, end, &first));
        ICE__TRY(read_new_name(scope, ice__sql_get(value_of(end)->child, "testexpr"), &name));
        end = NULL;
    }
    ICE__TRY(ice__sql_add_outputs(scope, first, end));
    ice__term_list labels = {0};
    ice__named_terms columns = {0};
    for (size_t i = 0; i < scope->outputs.terms.count; i++)
        ICE__TRY(add_text(scope, scope->outputs.names[i], &labels));
    if (!labels.count ||
        ice__sql_kinds(ice__terms_of(scope->outputs.terms)) & 1U << ICE__TERM_AGGREGATE)
        return ice__fail(ICE_INVALID, "UNPIVOT needs columns, and takes no aggregate");
    ICE__TRY(add_columns_not_in(scope, ice__terms_of(scope->outputs.terms), &columns));
    ICE__TRY(add_stacked(scope, name, labels, &columns));
    ICE__TRY(add_stacked(scope, value, scope->outputs.terms, &columns));
    ICE__TRY(ice__sql_project(scope, ice__terms_of(columns.terms), columns.names, node));
    if (ice__sql_is(word + 1, "include") && !is_statement) return NULL;
    const ice__term *test = NULL;
    ICE__TRY(ice__node_column(scope->planner, *node, columns.terms.count - 1, &test));
    ICE__TRY(ice__term_call(scope->planner, "notnull", ICE__TERMS(test), &test));
    return ice__sql_filter(scope, test, node);
}

/* ---- DESCRIBE and SUMMARIZE ------------------------------------------------------------------ */

/* Adds a column of the report, from a function of each of the table's columns. */
static ice_error *add_statistic(const ice__sql_scope *scope, const char *name,
                                ice__named_terms *out) {
    const char *function = ice__arena_format(scope->arena, "_summary_%s", name);
    ice__term_list cells = {0};
    const ice__term *term = NULL;
    ICE__NEED(function);
    for (size_t i = 0; i < scope->from.count; i++) {
        ICE__TRY(ice__sql_call_function(scope, function, ICE__TERMS(scope->from.columns[i].term),
                                        &term));
        ICE__TRY(ice__term_list_add(scope->arena, &cells, term));
    }
    ICE__TRY(ice__term_call(scope->planner, "array", ice__terms_of(cells), &term));
    return ice__named_add(scope->arena, out, name, term);
}

static ice_error *report(const ice__sql_scope *scope, bool summarizes, const ice__node **node) {
    static const char *const statistics[] = {
        "min", "max", "approx_unique", "avg",   "std",
        "q25", "q50", "q75",           "count", "null_percentage"};
    ice__term_list names = {0}, types = {0};
    ice__named_terms lists = {0}, columns = {0};
    for (size_t i = 0; i < scope->from.count; i++) {
        const ice__sql_column *column = &scope->from.columns[i];
        ICE__TRY(add_text(scope, column->name, &names));
        ICE__TRY(add_text(scope, ice__sql_type_name(scope->arena, column->term->type), &types));
    }
    ICE__TRY(add_stacked(scope, "column_name", names, &columns));
    ICE__TRY(add_stacked(scope, "column_type", types, &columns));
    for (size_t i = 0; summarizes && i < ICE__COUNT(statistics); i++)
        ICE__TRY(add_statistic(scope, statistics[i], &lists));
    ICE__TRY(summarizes ? aggregate(scope, lists, 0, node)
                        : ice__sql_scan_series(scope->planner, ICE__SQL_ONE_ROW, node));
    for (size_t i = 0; i < lists.terms.count; i++) {
        const ice__term *cell = NULL;
        ICE__TRY(ice__node_column(scope->planner, *node, i, &cell));
        ICE__TRY(ice__sql_unnest(scope, &cell));
        ICE__TRY(ice__named_add(scope->arena, &columns, lists.names[i], cell));
    }
    return ice__sql_project(scope, ice__terms_of(columns.terms), columns.names, node);
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* Makes the columns that `*` would give the node's own, in order. */
static ice_error *settle_columns(const ice__sql_scope *scope, ice__sql_rows *rows) {
    ice__term_list terms = {0};
    for (size_t i = 0; i < rows->count; i++) {
        ice__sql_column column = rows->columns[i];
        if (column.is_merged) continue;
        ICE__TRY(ice__term_list_add(scope->arena, &terms, column.term));
        ICE__TRY(
            ice__term_column(scope->planner, terms.count - 1, column.term->type, &column.term));
        rows->columns[terms.count - 1] = column;
    }
    rows->count = terms.count;
    return ice__sql_project(scope, ice__terms_of(terms), NULL, &rows->node);
}

ice_error *ice__sql_reshape(const ice__sql_scope *scope, const ice__sql_token *marker,
                            const cJSON *clauses, ice__sql_rows *rows) {
    const cJSON *select = ice__sql_get(ice__sql_get(clauses, "subquery"), "SelectStmt");
    const ice__sql_token *word = marker;
    while (!word->is_extension || !ice__sql_is(word, "pivot unpivot describe summarize"))
        word = (word[-1].partner ? word[-1].partner : word - 1);
    ICE__TRY(settle_columns(scope, rows));
    ice__sql_scope own = ice__sql_inner_scope(scope, scope->link);
    own.from = *rows;
    const ice__node *node = rows->node;
    if (ice__sql_is(word, "describe summarize"))
        ICE__TRY(report(&own, ice__sql_is(word, "summarize"), &node));
    else if (!ice__sql_get(select, "targetList") || ice__sql_get(select, "fromClause") ||
             ice__sql_get(select, "whereClause") || ice__sql_get(select, "havingClause") ||
             (word == marker && !next_clause(scope, ice__sql_first(select, "targetList"))))
        return ice__fail(ICE_INVALID, "syntax error in %s", word->text);
    else if (ice__sql_is(word, "pivot"))
        ICE__TRY(pivot(&own, select, word != marker, &node));
    else
        ICE__TRY(unpivot(&own, select, word, word != marker, &node));
    ICE__TRY(ice__sql_name_apart(scope, &node));
    ICE__TRY(ice__sql_rows_of(scope, node, NULL, rows));
    return ice__sql_apply_alias(clauses, rows);
}
