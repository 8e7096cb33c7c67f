/* The select list: stars, and the names of columns. */
#include "lang/sql/functions.h"

static const ice__sql_token *token_of(const ice__sql_scope *scope, const cJSON *tree) {
    return ice__sql_token_of(&scope->lowering->syntax, tree);
}

ice_error *ice__sql_output_name(const ice__sql_scope *scope, const cJSON *target,
                                const char **out) {
    const ice__sql_token *first = token_of(scope, target), *end = ice__sql_item_end(first);
    const cJSON *value = ice__sql_get(target, "val"), *call = ice__sql_get(value, "FuncCall");
    *out = end[-1].text;
    if (ice__sql_get(target, "name") || ice__sql_get(value, "ColumnRef")) {
        while (ice__sql_is(end - 1, ")")) *out = (--end)[-1].text;
        return NULL;
    }
    if (ice__sql_get(call, "agg_star") && end == first + 4) {
        *out = "count_star()";
        return NULL;
    }
    ice__buffer text = {0};
    ice__sql_print(&text, first, end);
    ICE__NEED(*out = ice__buffer_finish(&text, scope->arena));
    return NULL;
}

/* A column that is only passed on keeps its own spelling. */
static const char *own_name(const ice__sql_scope *scope, const ice__term *term,
                            const char *written) {
    for (size_t i = 0; i < scope->from.count; i++) {
        const ice__sql_column *column = &scope->from.columns[i];
        if (column->term == term && ice__sql_same_name(column->name, written)) return column->name;
    }
    return written;
}

/* unnest of a struct gives a column for each field, and with `recursive` for each of theirs. */
static ice_error *add_fields(ice__sql_scope *scope, const ice__term *record, bool recursive) {
    ice__schema fields = record->type->children;
    for (size_t i = 0; i < fields.count; i++) {
        const ice__term *field = record;
        ICE__TRY(ice__sql_field(scope, fields.fields[i].name, &field));
        ICE__TRY(recursive && field->type->kind == ICE__STRUCT
                     ? add_fields(scope, field, true)
                     : ice__named_add(scope->arena, &scope->outputs, fields.fields[i].name, field));
    }
    return NULL;
}

static ice_error *add_unnested(ice__sql_scope *scope, const cJSON *argument, const char *name) {
    const cJSON *option = ice__sql_get(argument->next, "NamedArgExpr");
    bool recursive = ice__sql_says(option, "name", "recursive") && !argument->next->next &&
                     ice__sql_is(token_of(scope, ice__sql_get(option, "arg")), "true");
    if (argument->next && !recursive)
        return ice__sql_unsupported("an option of unnest, other than recursive := true,");
    const ice__term *term = NULL;
    ICE__TRY(ice__sql_bind(scope, argument, &term));
    if (term->type->kind == ICE__STRUCT) return add_fields(scope, term, recursive);
    while (recursive && term->type->kind == ICE__LIST &&
           ice__item_type(term->type)->kind == ICE__LIST)
        ICE__TRY(ice__term_call(scope->planner, "flatten", ICE__TERMS(term), &term));
    ICE__TRY(ice__sql_call_function(scope, "unnest", ICE__TERMS(term), &term));
    return recursive && term->type->kind == ICE__STRUCT
               ? add_fields(scope, term, true)
               : ice__named_add(scope->arena, &scope->outputs, name, term);
}

static ice_error *add_value(ice__sql_scope *scope, const cJSON *target) {
    const cJSON *value = ice__sql_get(target, "val");
    const ice__term *term = NULL;
    const char *name = NULL;
    const cJSON *call = ice__sql_get(value, "FuncCall");
    ICE__TRY(ice__sql_output_name(scope, target, &name));
    if (ice__sql_among(ice__sql_last_name(call, "funcname"), "unnest") &&
        ice__sql_get(call, "args") && !ice__sql_get(call, "over"))
        return add_unnested(scope, ice__sql_first(call, "args"), name);
    ICE__TRY(ice__sql_bind(scope, value, &term));
    return ice__named_add(scope->arena, &scope->outputs,
                          ice__sql_get(target, "name") ? name : own_name(scope, term, name), term);
}

/* ---- Stars ----------------------------------------------------------------------------------- */

/* The columns of `*`, of `table.*`, or the fields of `struct.*`. */
static ice_error *list_star(const ice__sql_scope *scope, const cJSON *reference,
                            ice__sql_rows *out) {
    const cJSON *first = ice__sql_first(reference, "fields");
    const char *table = first->next ? ice__sql_string(first->prev->prev) : NULL;
    ICE__NEW(out->columns, scope->arena, scope->from.count);
    for (size_t i = 0; i < scope->from.count; i++) {
        ice__sql_column column = scope->from.columns[i];
        if (!ice__sql_is_reached(&column, table)) continue;
        column.is_merged = false;
        out->columns[out->count++] = column;
    }
    if (out->count) return NULL;
    if (!table) return ice__fail(ICE_INVALID, "* needs a FROM clause with columns");
    ice__sql_column *record = NULL;
    ICE__TRY(ice__sql_find_column(scope->from, NULL, table, &record));
    if (!record || record->term->type->kind != ICE__STRUCT)
        return ice__fail(ICE_INVALID, "there is no table \"%s\" in FROM", table);
    ice__schema fields = record->term->type->children;
    ICE__NEW(out->columns, scope->arena, out->count = fields.count);
    for (size_t i = 0; i < fields.count; i++) {
        out->columns[i] = (ice__sql_column){table, fields.fields[i].name, record->term};
        ICE__TRY(ice__sql_field(scope, fields.fields[i].name, &out->columns[i].term));
    }
    return NULL;
}

/* Applies one item of EXCLUDE, REPLACE or RENAME. An excluded column loses its term. */
static ice_error *modify_star(const ice__sql_scope *scope, const ice__sql_token *how,
                              const cJSON *target, ice__sql_rows star) {
    const cJSON *value = ice__sql_get(target, "val"),
                *parts = ice__sql_first(ice__sql_get(value, "ColumnRef"), "fields");
    bool replaces = ice__sql_is(how, "replace"), excludes = ice__sql_is(how, "exclude");
    if ((!replaces && (!parts || !ice__sql_string(parts->prev))) ||
        (ice__sql_get(target, "name") == NULL) != excludes)
        return ice__fail(ICE_INVALID, "%s takes %s", how->text,
                         excludes   ? "columns"
                         : replaces ? "items such as x + 1 AS x"
                                    : "items such as old AS new");
    const char *alias = NULL;
    if (!excludes) ICE__TRY(ice__sql_output_name(scope, target, &alias));
    const char *table = !replaces && parts->next ? ice__sql_string(parts) : NULL,
               *name = replaces ? alias : ice__sql_string(parts->prev);
    bool found = false;
    for (ice__sql_column *column = star.columns; column < star.columns + star.count; column++) {
        if (!column->term || !ice__sql_is_reached(column, table) ||
            !ice__sql_same_name(column->name, name))
            continue;
        found = true;
        if (replaces) ICE__TRY(ice__sql_bind(scope, value, &column->term));
        if (excludes) column->term = NULL;
        column->name = excludes ? column->name : alias;
    }
    return found ? NULL
                 : ice__fail(ICE_INVALID, "there is no column \"%s\" for %s", name, how->text);
}

/* Moves `*item` on to the last of the star's modifiers. */
static ice_error *add_star(ice__sql_scope *scope, const cJSON *reference, const cJSON **item) {
    ice__sql_rows star = {0};
    ICE__TRY(list_star(scope, reference, &star));
    for (const cJSON *next = (*item)->next; next; next = next->next) {
        const ice__sql_token *how = token_of(scope, next);
        if (!how->is_extension || !ice__sql_is(how, "exclude replace rename")) break;
        const cJSON *select =
            ice__sql_get(ice__sql_get(ice__sql_get(next->child, "val"), "SubLink"), "subselect");
        if (!select) return ice__fail(ICE_INVALID, "syntax error after %s", how->text);
        ICE__SQL_EACH(target, select->child, "targetList")
        ICE__TRY(ice__sql_locate(scope, target, modify_star(scope, how, target->child, star)));
        *item = next;
    }
    for (size_t i = 0; i < star.count; i++)
        if (star.columns[i].term)
            ICE__TRY(ice__named_add(scope->arena, &scope->outputs, star.columns[i].name,
                                    star.columns[i].term));
    return NULL;
}

/* ---- COLUMNS --------------------------------------------------------------------------------- */

/* The argument of the first COLUMNS outside subqueries, or NULL. */
static const cJSON *find_columns(const cJSON *tree) {
    const cJSON *call = ice__sql_get(tree, "FuncCall"), *found = NULL;
    if (ice__sql_among(ice__sql_last_name(call, "funcname"), "columns"))
        return ice__sql_first(call, "args");
    for (const cJSON *child = tree->child; child && !found; child = child->next)
        if (child != ice__sql_get(tree, "subselect")) found = find_columns(child);
    return found;
}

/* Leaves in scope->outputs the columns of a star, a regular expression or a list of names. */
static ice_error *choose_columns(ice__sql_scope *scope, const cJSON *choice) {
    const cJSON *star = ice__sql_get(ice__sql_get(choice, "SubLink"), "subselect");
    if (star) return ice__sql_add_outputs(scope, ice__sql_first(star->child, "targetList"), NULL);
    const ice__term *pattern = NULL, *test = NULL;
    ICE__TRY(ice__sql_bind(scope, choice, &pattern));
    for (const ice__sql_column *column = scope->from.columns;
         column < scope->from.columns + scope->from.count; column++) {
        ICE__TRY(ice__sql_text_term(scope, column->name, &test));
        ICE__TRY(ice__sql_call_function(scope, "_is_chosen", ICE__TERMS(test, pattern), &test));
        if (test->kind != ICE__TERM_CONSTANT || choice->next)
            return ice__fail(ICE_INVALID, "COLUMNS takes *, a pattern or a list of names");
        if (!column->is_merged && !ice__term_is_null(test) && *(const uint8_t *)test->value.values)
            ICE__TRY(ice__named_add(scope->arena, &scope->outputs, column->name, column->term));
    }
    return NULL;
}

/* The item once for each column, under that column's name. In an alias, \0 stands for that. */
static ice_error *add_for_each_column(ice__sql_scope *scope, const cJSON *target,
                                      const cJSON *choice) {
    ice__sql_scope each = *scope;
    const char *alias = "\\0";
    each.outputs = (ice__named_terms){0};
    ICE__TRY(choose_columns(&each, choice));
    ice__named_terms chosen = each.outputs;
    if (!chosen.terms.count) return ice__fail(ICE_INVALID, "COLUMNS matches no column");
    if (ice__sql_get(target, "name")) ICE__TRY(ice__sql_output_name(scope, target, &alias));
    const char *slot = strstr(alias, "\\0");
    for (size_t i = 0; i < chosen.terms.count; i++) {
        const ice__term *term = NULL;
        const char *name = slot ? ice__arena_format(scope->arena, "%.*s%s%s", (int)(slot - alias),
                                                    alias, chosen.names[i], slot + 2)
                                : alias;
        ICE__NEED(name);
        each.outputs = scope->outputs;
        each.each_column = chosen.terms.items[i];
        ICE__TRY(ice__sql_bind(&each, ice__sql_get(target, "val"), &term));
        ICE__TRY(ice__named_add(scope->arena, &scope->outputs, name, term));
    }
    return NULL;
}

ice_error *ice__sql_add_outputs(ice__sql_scope *scope, const cJSON *first, const cJSON *end) {
    for (const cJSON *item = first; item && item != end; item = item->next) {
        const cJSON *target = item->child, *value = ice__sql_get(target, "val"),
                    *reference = ice__sql_get(value, "ColumnRef"), *choice = find_columns(value);
        bool is_star = reference && !ice__sql_string(ice__sql_first(reference, "fields")->prev);
        ICE__TRY(ice__sql_locate(scope, target,
                                 is_star  ? add_star(scope, reference, &item)
                                 : choice ? add_for_each_column(scope, target, choice)
                                          : add_value(scope, target)));
    }
    return NULL;
}
