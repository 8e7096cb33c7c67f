/* Finding the column that a name means. Case only decides between names that differ just in it. */
#include "lang/sql/lower.h"
#include "plan/functions/expect.h"
#include "plan/subquery/subquery.h"

ice_error *ice__sql_rows_of(const ice__sql_scope *scope, const ice__node *node, const char *table,
                            ice__sql_rows *out) {
    *out = (ice__sql_rows){node, .count = node->schema.count};
    ICE__NEW(out->columns, scope->arena, out->count);
    for (size_t i = 0; i < out->count; i++) {
        out->columns[i] = (ice__sql_column){table, node->schema.fields[i].name};
        ICE__TRY(ice__node_column(scope->planner, node, i, &out->columns[i].term));
    }
    return NULL;
}

bool ice__sql_is_reached(const ice__sql_column *column, const char *table) {
    return table ? column->table && ice__sql_same_name(column->table, table) : !column->is_merged;
}

static bool same_table(const ice__sql_column *a, const ice__sql_column *b) {
    return a->table && a->table == b->table;
}

ice_error *ice__sql_find_column(ice__sql_rows rows, const char *table, const char *name,
                                ice__sql_column **out) {
    *out = NULL;
    for (size_t i = 0; i < rows.count; i++) {
        ice__sql_column *column = &rows.columns[i];
        bool is_named = ice__sql_same_name(column->name, name) ||
                        (column->other_name && ice__sql_same_name(column->other_name, name));
        if (!is_named || !ice__sql_is_reached(column, table)) continue;
        if (*out && !same_table(*out, column))
            return ice__fail(
                ICE_INVALID,
                "column \"%s\" is in more than one table; put a table's name before it", name);
        if (!*out || (strcmp((*out)->name, name) != 0 && strcmp(column->name, name) == 0))
            *out = column;
    }
    return NULL;
}

static ice_error *missing_column(const ice__sql_scope *scope, ice__sql_rows rows, const char *table,
                                 const char *name) {
    ice__field *fields = NULL;
    size_t count = 0;
    ICE__NEW(fields, scope->arena, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        if (ice__sql_is_reached(&rows.columns[i], table))
            fields[count++] = (ice__field){rows.columns[i].name};
    if (table && !count) return ice__fail(ICE_INVALID, "there is no table \"%s\" in FROM", table);
    return ice__unknown_column((ice__schema){fields, count}, name);
}

ice_error *ice__sql_need_column(const ice__sql_scope *scope, ice__sql_rows rows, const char *table,
                                const char *name, ice__sql_column **out) {
    ICE__TRY(ice__sql_find_column(rows, table, name, out));
    return *out ? NULL : missing_column(scope, rows, table, name);
}

size_t ice__sql_find_name(const ice__named_terms *names, const char *name) {
    size_t found = ICE__NONE;
    for (size_t i = 0; i < names->terms.count; i++) {
        if (strcmp(names->names[i], name) == 0) return i;
        if (found == ICE__NONE && ice__sql_same_name(names->names[i], name)) found = i;
    }
    return found;
}

ice_error *ice__sql_field(const ice__sql_scope *scope, const char *name, const ice__term **term) {
    const ice__type *type = (*term)->type;
    if (type->kind != ICE__STRUCT && type->kind != ICE__MAP)
        return ice__fail(ICE_TYPE, "%s has no field \"%s\"", ice__type_name(scope->arena, type),
                         name);
    ice__schema fields = type->children;
    for (size_t i = 0; type->kind == ICE__STRUCT && i < fields.count &&
                       ice__schema_find(fields, name) == ICE__NONE;
         i++)
        if (ice__sql_same_name(fields.fields[i].name, name)) name = fields.fields[i].name;
    const ice__term *text = NULL;
    ICE__TRY(ice__sql_text_term(scope, name, &text));
    return ice__term_call(scope->planner, "getitem", ICE__TERMS(*term, text), term);
}

ice_error *ice__sql_pass_in(ice__sql_link *link, const ice__term **term) {
    const ice__sql_scope *outer = link->outer;
    size_t position = 0;
    if ((*term)->kind == ICE__TERM_CONSTANT) return NULL;
    ICE__TRY(ice__term_list_intern(outer->arena, &link->values, *term, &position));
    if (position == link->placeholders.count) {
        ice_expr column = {.kind = ICE__EXPR_COLUMN};
        ICE__NEED(column.name = ice__arena_format(outer->arena, "outer value %zu",
                                                  outer->lowering->stand_ins++));
        ICE__TRY(ice__outer_value(&outer->lowering->scope, &column, (*term)->type, term));
        ICE__TRY(ice__term_list_add(outer->arena, &link->placeholders, *term));
    }
    *term = link->placeholders.items[position];
    return NULL;
}

/* A name such as t.address.city. Its parts are every other token. */
typedef struct path {
    const ice__sql_token *tokens;
    const cJSON *fields;
    size_t count;
    size_t used; /* by the column; the rest are fields */
} path;

/* Aliases have no token, and so are compared with the parser's names, which may be cut short. */
static const char *table_in(const path *name, size_t part) {
    return ice__sql_string(cJSON_GetArrayItem(name->fields, (int)part));
}

static bool is_group_key(const ice__sql_scope *scope, const char *name) {
    ICE__SQL_EACH(key, scope->select, "groupClause")
    if (ice__sql_same_name(ice__sql_last_name(ice__sql_get(key, "ColumnRef"), "fields"), name))
        return true;
    return false;
}

static ice_error *find_here(const ice__sql_scope *scope, path *name, const ice__term **out) {
    const char *first = name->tokens->text;
    name->used = 1;
    for (const ice__local *local = scope->parameters; local && !*out; local = local->next)
        if (ice__sql_same_name(local->name, first)) *out = local->term;
    size_t output = ice__sql_find_name(&scope->outputs, first);
    if (!*out && output != ICE__NONE && scope->prefers_outputs && name->count == 1 &&
        !is_group_key(scope, first))
        *out = scope->outputs.terms.items[output];
    if (*out) return NULL;
    /* schema.table.column, table.column, column */
    for (name->used = ICE__MIN(name->count, 3); name->used; name->used--) {
        ice__sql_column *column = NULL;
        const char *table = name->used > 1 ? table_in(name, name->used - 2) : NULL;
        ICE__TRY(ice__sql_find_column(scope->from, table, name->tokens[2 * (name->used - 1)].text,
                                      &column));
        if (!column) continue;
        *out = column->term;
        return NULL;
    }
    name->used = 1;
    if (output == ICE__NONE) return NULL;
    const ice__term *term = scope->outputs.terms.items[output];
    if (name->count == 1 || term->type->kind == ICE__STRUCT) *out = term;
    return NULL;
}

static ice_error *find_outside(ice__sql_link *link, path *name, const ice__term **out) {
    if (!link) return NULL;
    ICE__TRY(find_here(link->outer, name, out));
    /* A FROM item belongs to the same query as those before it, and shares its outer values. */
    if (!*out && link->is_lateral) return find_outside(link->outer->link, name, out);
    if (!*out) ICE__TRY(find_outside(link->outer->link, name, out));
    return *out ? ice__sql_pass_in(link, out) : NULL;
}

ice_error *ice__sql_bind_column(const ice__sql_scope *scope, const cJSON *reference,
                                const ice__term **out) {
    path name = {ice__sql_token_of(&scope->lowering->syntax, reference),
                 ice__sql_get(reference, "fields")};
    name.count = (size_t)cJSON_GetArraySize(name.fields);
    if (!table_in(&name, name.count - 1))
        return ice__fail(ICE_INVALID, "* stands where one value is needed");
    *out = NULL;
    ICE__TRY(find_here(scope, &name, out));
    if (!*out) ICE__TRY(find_outside(scope->link, &name, out));
    if (!*out)
        return missing_column(scope, scope->from, name.count > 1 ? name.tokens->text : NULL,
                              name.tokens[name.count > 1 ? 2 : 0].text);
    for (size_t i = name.used; i < name.count; i++)
        ICE__TRY(ice__sql_field(scope, name.tokens[2 * i].text, out));
    return NULL;
}
