/* The verb and the form that hold SQL. They keep its text, and lower it whenever they are checked.
 */
#include <stdio.h>

#include "lang/sql/lower.h"

/* The verb's arguments, of which the form has the first ones and then its column's number. */
enum { TEXT, LINE, COLUMN, PARAMETERS, TABLES, REPEATABLE, OUTPUT = TABLES };

static int64_t integer_at(const ice_expr *arguments, size_t index) {
    return *(const int64_t *)arguments->items[index]->value.values;
}

/* A plan that was read from JSON may have any arguments. `kinds` has a letter for each: text, an
 * integer, a list, or a list of tables. */
static ice_error *check_arguments(const ice_expr *arguments, const char *kinds) {
    bool fits = arguments->count == strlen(kinds);
    for (size_t i = 0; fits && kinds[i]; i++) {
        const ice_expr *item = arguments->items[i];
        fits = strchr("si", kinds[i])
                   ? item->kind == ICE__EXPR_LITERAL &&
                         item->value.type->kind == (kinds[i] == 's' ? ICE__STRING : ICE__INT64)
                   : item->kind == ICE__EXPR_LIST;
        for (size_t k = 0; fits && kinds[i] == 't' && k < item->count; k++)
            fits = item->items[k]->kind == ICE__EXPR_OPTION &&
                   item->items[k]->items[0]->kind == ICE__EXPR_ROWS;
    }
    return fits ? NULL
                : ice__fail(ICE_INVALID, "was not made by ice_sql, ice_sql_expr or ice_alias");
}

static ice_error *begin(const ice__scope *verb, const ice_expr *arguments,
                        ice__sql_lowering *lowering, ice__sql_scope *out) {
    *lowering = (ice__sql_lowering){*verb, .parameters = arguments->items[PARAMETERS]};
    lowering->scope.checked = NULL;
    *out = (ice__sql_scope){lowering, &lowering->scope.planner, verb->planner.arena};
    ice__sql_place place = {arguments->items[TEXT]->name, (uint32_t)integer_at(arguments, LINE),
                            (uint32_t)integer_at(arguments, COLUMN)};
    ICE__TRY(ice__sql_parse_next(out->arena, &place, &lowering->syntax));
    return lowering->syntax.root ? NULL : ice__fail(ICE_INVALID, "there is no statement");
}

static ice_expr *text_arguments(const ice__sql_syntax *syntax, ice_expr *parameters) {
    ice__sql_place start = syntax->tokens.start;
    return ICE_LIST(ice_str_n(start.at, (size_t)(syntax->tokens.end->place.at - start.at)),
                    ice_i64(start.line), ice_i64(start.column), parameters);
}

/* The values in order, and then the named ones. */
static ice_expr *sorted_parameters(ice_expr *given) {
    if (given && given->error) return given;
    ice__expr_list sorted = {0};
    bool is_list = given && given->kind == ICE__EXPR_LIST;
    for (size_t named = 0; given && named < 2; named++) {
        for (size_t i = 0; i < (is_list ? given->count : 1); i++) {
            const ice_expr *item = is_list ? given->items[i] : given;
            if ((item->kind == ICE__EXPR_OPTION) == named)
                ice__expr_list_add(&sorted, ice_expr_retain(item));
        }
    }
    ice_expr_release(given);
    return ice__expr_list_finish(&sorted);
}

/* ---- The verb -------------------------------------------------------------------------------- */

static ice_error *bind_statement(ice__scope *verb, const ice_expr *arguments, ice__relation *out) {
    ice__sql_lowering lowering;
    ice__sql_scope scope;
    ICE__TRY(check_arguments(arguments, "siilti"));
    ICE__TRY(begin(verb, arguments, &lowering, &scope));
    lowering.scope.input_count = 0;
    lowering.tables = arguments->items[TABLES];
    lowering.repeatable = integer_at(arguments, REPEATABLE);
    ICE__TRY(ice__sql_lower_statement(&scope, &out->node));
    return ice__sql_name_apart(&scope, &out->node);
}

const ice__verb ice__sql_statement_verb = {"sql", 1, NULL, false, bind_statement};

typedef struct finder {
    const ice__sql_catalog *catalog;
    const ice__sql_syntax *syntax;
    const ice_expr *parameters;
    ice__expr_list found;
    const ice_table *lead; /* the verb's input, which brings the connection */
} finder;

static ice_expr *constant_of(const finder *self, const cJSON *node);

static ice_expr *constants_of(const finder *self, const cJSON *body, const char *key) {
    ice__expr_list items = {0};
    ICE__SQL_EACH(item, body, key) ice__expr_list_add(&items, constant_of(self, item));
    return ice__expr_list_finish(&items);
}

/* A reader's argument: a literal, a list, a struct as a list of options, or an option. */
static ice_expr *constant_of(const finder *self, const cJSON *node) {
    ice_expr *literal = ice__sql_literal(self->syntax, node, self->parameters);
    if (literal) return literal;
    const cJSON *body = node->child, *name = ice__sql_get(ice__sql_get(body, "lexpr"), "ColumnRef");
    if (ice__sql_get(node, "A_ArrayExpr")) return constants_of(self, body, "elements");
    if (strcmp(ice__sql_last_name(body, "funcname"), "struct_pack") == 0)
        return constants_of(self, body, "args");
    if (ice__sql_get(node, "NamedArgExpr"))
        return ice_option(ice__sql_token_of(self->syntax, body)->text,
                          constant_of(self, ice__sql_get(body, "arg")));
    if (name && ice__sql_says(body, "kind", "AEXPR_OP") &&
        strcmp(ice__sql_last_name(body, "name"), "=") == 0)
        return ice_option(ice__sql_last_name(name, "fields"),
                          constant_of(self, ice__sql_get(body, "rexpr")));
    return ice__expr_failed(
        ice__fail(ICE_INVALID, "a reader takes constants and options such as header = true"));
}

static ice_error *open_files(const finder *self, const cJSON *call, ice_table **out) {
    const char *function = ice__sql_last_name(call, "funcname");
    if (!self->catalog->read)
        return ice__fail(ICE_UNSUPPORTED,
                         "files cannot be read here; in a Splitfile, use FROM MOUNT");
    ice_expr *arguments = constants_of(self, call, "args");
    ice_error *error = ice__error_copy(arguments->error);
    if (!error) *out = self->catalog->read(self->catalog->data, function, arguments);
    ice_expr_release(arguments);
    return error;
}

static ice_error *find_table(void *context, const cJSON *body, const ice__sql_token *at,
                             ice__sql_name name) {
    finder *self = context;
    ice_table *table = NULL;
    ice_error *error = name.table ? self->catalog->find(self->catalog->data, name, &table)
                                  : open_files(self, body, &table);
    if (!error && !table)
        error = ice__fail(ICE_INVALID, "there is no table \"%s\"%s%s", name.table,
                          name.schema ? " in " : "", name.schema ? name.schema : "");
    if (error) return ice__sql_error_at(at, error);
    char number[24];
    snprintf(number, sizeof number, "%td", at - self->syntax->tokens.first);
    ice_expr *found = ice_option(number, ice_rows_of(table));
    if (!self->lead || (table->reads_files && !self->lead->reads_files)) self->lead = table;
    ice_release(table);
    error = ice__error_copy(found->error);
    ice__expr_list_add(&self->found, found);
    return ice__sql_error_at(at, self->found.items.failed && !error ? ice__out_of_memory() : error);
}

static ice_table *one_row(ice__context *context) {
    ice__source *source = ice__sql_series_source(ICE__SQL_ONE_ROW);
    return source ? ice__table_from_source(context, source)
                  : ice__table_failed(ice__out_of_memory());
}

ice_table *ice__sql_table(const ice__sql_catalog *catalog, const ice__sql_syntax *syntax,
                          ice_expr *parameters) {
    parameters = sorted_parameters(parameters);
    finder found = {catalog, syntax, parameters};
    ice_error *error = parameters->error ? ice__error_copy(parameters->error)
                                         : ice__sql_check_parameters(syntax, parameters);
    if (!error) error = ice__sql_visit_tables(syntax, find_table, &found);

    ice_table *input = error        ? ice__table_failed(ice__error_in(error, "sql"))
                       : found.lead ? ice_retain(found.lead)
                                    : one_row(catalog->context);
    ice_expr *arguments =
        ice__expr_extend(text_arguments(syntax, parameters), ice__expr_list_finish(&found.found));
    arguments = ice__expr_extend(arguments, ice_i64(catalog->repeatable));
    return ice__table_checked(
        ice__table_apply_row(&ice__sql_statement_verb, input, NULL, arguments));
}

/* ---- Aliases --------------------------------------------------------------------------------- */

static ice_error *bind_alias(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ICE__TRY(check_arguments(arguments, "s"));
    return ice__pass_columns(scope, scope->inputs[0]->node, out);
}

const ice__verb ice__sql_alias_verb = {"alias", 1, NULL, false, bind_alias};

ice_table *ice__sql_alias(ice_table *input, const char *name) {
    ice_expr *text =
        name ? ice_str(name) : ice__expr_failed(ice__fail(ICE_INVALID, "the name is NULL"));
    return ice__table_checked(ice__table_apply_row(&ice__sql_alias_verb, input, NULL, text));
}

static ice_error *search_aliases(const ice_table *table, const char *name, ice__memo *seen,
                                 const ice_table **out) {
    if (*out || !table || !table->verb || ice__memo_get(seen, ice__memo_key(table))) return NULL;
    ICE__TRY(ice__memo_put(seen, ice__memo_key(table), table));
    if (table->verb == &ice__sql_alias_verb &&
        ice__sql_same_name(table->arguments->items[0]->name, name))
        *out = table;
    for (size_t i = 0; i < 2; i++) ICE__TRY(search_aliases(table->inputs[i], name, seen, out));
    const ice_expr *read =
        table->verb == &ice__sql_statement_verb ? table->arguments->items[TABLES] : NULL;
    for (size_t i = 0; read && i < read->count; i++)
        ICE__TRY(search_aliases(read->items[i]->items[0]->table, name, seen, out));
    return NULL;
}

ice_error *ice__sql_find_alias(const ice_table *table, const char *name, ice_table **out) {
    ice__arena arena = {0};
    const ice_table *found = NULL;
    ice_error *error = search_aliases(table, name, &(ice__memo){&arena}, &found);
    ice__arena_free(&arena);
    if (!error) *out = ice_retain(found);
    return error;
}

/* ---- Expressions ----------------------------------------------------------------------------- */

/* The text is parsed after this, which does not count in its columns. */
#define SELECT "SELECT "

static ice_error *bind_text(const ice__scope *verb, const ice_expr *call, const ice__term **out) {
    ICE__TRY(check_arguments(call, "siili"));
    ice__sql_lowering lowering;
    ice__sql_scope scope;
    ICE__TRY(begin(verb, call, &lowering, &scope));
    lowering.is_expression = true;
    for (size_t i = 0; i < verb->input_count; i++)
        scope.from.count += verb->inputs[i]->node->schema.count;
    ICE__NEW(scope.from.columns, scope.arena, scope.from.count);
    for (size_t side = 0, position = 0; side < verb->input_count; side++) {
        ice__schema schema = verb->inputs[side]->node->schema;
        const ice_table *table = verb->inputs[side]->table;
        const char *alias = table && table->verb == &ice__sql_alias_verb
                                ? table->arguments->items[0]->name
                            : side ? "right"
                                   : "left";
        for (size_t i = 0; i < schema.count; i++, position++) {
            scope.from.columns[position] = (ice__sql_column){alias, schema.fields[i].name};
            ICE__TRY(ice__term_column(scope.planner, position, schema.fields[i].type,
                                      &scope.from.columns[position].term));
        }
    }
    const cJSON *target = cJSON_GetArrayItem(
        ice__sql_get(lowering.syntax.root->child, "targetList"), (int)integer_at(call, OUTPUT));
    if (!target) return ice__fail(ICE_INVALID, "there is no such expression");
    return ice__sql_bind(&scope, ice__sql_get(target->child, "val"), out);
}

const ice__form ice__sql_form = {"sql", bind_text};

static ice_error *list_expressions(ice__arena *arena, const char *text, const ice_expr *parameters,
                                   ice__expr_list *out) {
    ice__sql_place place;
    ice__sql_lowering lowering = {0};
    const ice__sql_syntax *syntax = &lowering.syntax;
    ICE__TRY(ice__sql_start(text, &place));
    place.column -= (uint32_t)strlen(SELECT);
    ICE__NEED(place.at = ice__arena_format(arena, SELECT "%s", text));
    ICE__TRY(ice__sql_parse_next(arena, &place, &lowering.syntax));
    const ice__sql_token *stray = syntax->tokens.first;
    for (stray += !ice__sql_is(stray + 1, "distinct all");
         stray < syntax->tokens.end && !stray->starts_clause;)
        stray = (stray->partner ? stray->partner : stray) + 1;
    if (stray < syntax->tokens.end || *place.at || syntax->tokens.first + 1 == stray)
        return ice__fail(ICE_INVALID,
                         "the text must be expressions between commas, and nothing else");
    ICE__TRY(ice__sql_check_parameters(syntax, parameters));
    int64_t index = 0;
    ICE__SQL_EACH(target, syntax->root->child, "targetList") {
        const char *name = NULL;
        ICE__TRY(ice__sql_output_name(&(ice__sql_scope){&lowering, .arena = arena}, target->child,
                                      &name));
        ice_expr *arguments =
            ice__expr_extend(text_arguments(syntax, ice_expr_retain(parameters)), ice_i64(index++));
        ice__expr_list_add(out, ice_as(name, ice_call("sql", arguments)));
    }
    return NULL;
}

ice_expr *ice__sql_expression(const char *text, ice_expr *parameters) {
    parameters = sorted_parameters(parameters);
    if (parameters->error) return parameters;
    ice__arena arena = {0};
    ice__expr_list items = {0};
    ice_error *error = list_expressions(&arena, text, parameters, &items);
    ice__arena_free(&arena);
    ice_expr_release(parameters);
    ice_expr *list = ice__expr_list_finish(&items);
    if (!error && list->count != 1) return list;
    ice_expr *result =
        error ? ice__expr_failed(ice__error_in(error, "sql")) : ice_expr_retain(list->items[0]);
    ice_expr_release(list);
    return result;
}
