/* Scripts: what each statement reads and writes, and its effect on a set of named tables. */
#include "lang/sql/syntax.h"
#include "plan/shorthand.h"

typedef struct script_builder {
    ice__arena *arena;
    ice__buffer statements, reads;
} script_builder;

static ice_error *note_read(void *context, const cJSON *body, const ice__sql_token *at,
                            ice__sql_name name) {
    ice__buffer *reads = context;
    (void)body, (void)at;
    for (size_t i = 0; name.table && i < reads->length / sizeof name; i++) {
        ice__sql_name known = ((const ice__sql_name *)reads->bytes)[i];
        bool same_schema = known.schema && name.schema ? strcmp(known.schema, name.schema) == 0
                                                       : known.schema == name.schema;
        if (same_schema && strcmp(known.table, name.table) == 0) return NULL;
    }
    if (name.table) ice__buffer_append(reads, &name, sizeof name);
    return ice__buffer_check(reads);
}

static ice_error *refuse_statement(const ice__sql_syntax *syntax) {
    const ice__sql_token *first = syntax->tokens.first, *second = first + 1;
    if (ice__sql_is(second, "or")) second += 2;
    bool has_two = ice__sql_is(first, "create alter drop");
    return ice__sql_error_at(first,
                             ice__fail(ICE_UNSUPPORTED, "%s%s%s is not supported", first->text,
                                       has_two ? " " : "", has_two ? second->text : ""));
}

static ice_error *refuse_schema(const ice__sql_token *at) {
    return ice__sql_error_at(
        at, ice__fail(ICE_INVALID, "the tables of \"%s\" can only be read", at->text));
}

static ice_error *add_drops(script_builder *self, const ice__sql_syntax *syntax) {
    const ice__sql_token *name =
        syntax->tokens.first + (ice__sql_get(syntax->root->child, "missing_ok") ? 4 : 2);
    for (int left = cJSON_GetArraySize(ice__sql_get(syntax->root->child, "objects")); left;
         left--, name += 2) {
        if (ice__sql_is(name + 1, ".")) return refuse_schema(name);
        ice__sql_statement drop = {ICE__SQL_DROP, name->text, .syntax = syntax};
        ice__buffer_append(&self->statements, &drop, sizeof drop);
    }
    return NULL;
}

/* Gives the RangeVar of a statement's target, or NULL if it is not a statement on a table. */
static const cJSON *target_of(const cJSON *body, ice__sql_effect *effect) {
    *effect = strstr(body->string, "Create") ? ICE__SQL_CREATE : ICE__SQL_CHANGE;
    bool of_table = ice__sql_says(body, "objtype", "OBJECT_TABLE") ||
                    ice__sql_says(body, "renameType", "OBJECT_TABLE") ||
                    ice__sql_says(body, "relationType", "OBJECT_TABLE");
    if (of_table && strcmp(body->string, "CreateTableAsStmt") == 0)
        return ice__sql_get(ice__sql_get(body, "into"), "rel");
    const char *kinds =
        of_table ? "AlterTableStmt,RenameStmt" : "CreateStmt,InsertStmt,UpdateStmt,DeleteStmt";
    return ice__keyword_position(kinds, body->string) != ICE__NONE ? ice__sql_get(body, "relation")
                                                                   : NULL;
}

static ice_error *add_statement(script_builder *self, const ice__sql_syntax *syntax) {
    const cJSON *body = syntax->root->child;
    ice__sql_statement statement = {.syntax = syntax};
    if (ice__sql_says(body, "removeType", "OBJECT_TABLE")) return add_drops(self, syntax);
    if (!ice__sql_get(syntax->root, "SelectStmt")) {
        const cJSON *target = target_of(body, &statement.effect);
        if (!target) return refuse_statement(syntax);
        if (ice__sql_get(target, "schemaname"))
            return refuse_schema(ice__sql_token_of(syntax, target));
        statement.target = ice__sql_name_of(syntax, target).table;
    }
    if (ice__sql_says(body, "renameType", "OBJECT_TABLE"))
        statement.new_name = syntax->tokens.end[-1].text;
    self->reads.length = 0;
    ICE__TRY(ice__sql_visit_tables(syntax, note_read, &self->reads));
    statement.read_count = self->reads.length / sizeof(ice__sql_name);
    ICE__NEED(statement.reads = ice__arena_copy(self->arena, self->reads.bytes,
                                                statement.read_count, sizeof(ice__sql_name)));
    ice__buffer_append(&self->statements, &statement, sizeof statement);
    return NULL;
}

static ice_error *read_script(script_builder *self, const char *text, ice__sql_script *out) {
    ice__sql_place place;
    ICE__TRY(ice__sql_start(text, &place));
    ICE__NEED(place.at = ice__arena_text(self->arena, text, strlen(text)));
    for (;;) {
        ice__sql_syntax *syntax = NULL;
        ICE__NEW(syntax, self->arena, 1);
        ICE__TRY(ice__sql_parse_next(self->arena, &place, syntax));
        if (!syntax->root) break;
        ICE__TRY(add_statement(self, syntax));
    }
    ICE__TRY(ice__buffer_check(&self->statements));
    out->count = self->statements.length / sizeof *out->statements;
    ICE__NEED(out->statements = ice__arena_copy(self->arena, self->statements.bytes, out->count,
                                                sizeof *out->statements));
    return NULL;
}

ice_error *ice__sql_parse(ice__arena *arena, const char *text, ice__sql_script *out) {
    script_builder builder = {arena};
    ice_error *error = read_script(&builder, text, out);
    ice__buffer_free(&builder.statements);
    ice__buffer_free(&builder.reads);
    return ice__error_in(error, "sql");
}

static ice_error *check_one_query(ice__sql_script script) {
    if (!script.count) return ice__fail(ICE_INVALID, "there is no statement");
    const ice__sql_token *first = script.statements->syntax->tokens.first;
    if (script.statements->effect != ICE__SQL_QUERY)
        return ice__sql_error_at(
            first, ice__fail(ICE_UNSUPPORTED,
                             "%s is not supported in a query, only in a Splitfile's SQL step",
                             first->text));
    if (script.count == 1) return NULL;
    return ice__sql_error_at(script.statements[1].syntax->tokens.first,
                             ice__sql_unsupported("a second statement"));
}

ice_table *ice__sql_query(const ice__sql_catalog *catalog, const char *text, ice_expr *parameters) {
    ice__arena arena = {0};
    ice__sql_script script = {0};
    ice_error *error = ice__sql_parse(&arena, text, &script);
    if (!error) error = ice__error_in(check_one_query(script), "sql");
    if (error) ice_expr_release(parameters);
    ice_table *table = error ? ice__table_failed(error)
                             : ice__sql_table(catalog, script.statements->syntax, parameters);
    ice__arena_free(&arena);
    return table;
}

/* ---- The canonical form ---------------------------------------------------------------------- */

typedef struct pinning {
    ice__sql_pin *pin;
    void *data;
    ice__memo pinned; /* by token */
} pinning;

static ice_error *pin_schema(void *context, const cJSON *body, const ice__sql_token *at,
                             ice__sql_name name) {
    pinning *self = context;
    const char *pinned = NULL;
    (void)body;
    if (!name.schema) return NULL;
    ICE__TRY(ice__sql_error_at(at, self->pin(self->data, name.schema, &pinned)));
    ICE__NEED(pinned = ice__arena_text(self->pinned.arena, pinned, strlen(pinned)));
    return ice__memo_put(&self->pinned, ice__memo_key(at), pinned);
}

ice_error *ice__sql_canonical(const ice__sql_statement *statement, ice__sql_pin *pin, void *data,
                              ice__buffer *out) {
    const ice__sql_syntax *syntax = statement->syntax;
    if (statement->effect == ICE__SQL_DROP) {
        ice__buffer_put(out, ice__sql_get(syntax->root->child, "missing_ok")
                                 ? "drop table if exists "
                                 : "drop table ");
        ice__sql_put_quoted(out, statement->target);
        return ice__buffer_check(out);
    }
    ice__arena arena = {0};
    pinning schemas = {pin, data, {&arena}};
    ice_error *error = pin ? ice__sql_visit_tables(syntax, pin_schema, &schemas) : NULL;
    const ice__sql_token *printed = syntax->tokens.first;
    for (const ice__sql_token *at = printed; at < syntax->tokens.end; at++) {
        const char *pinned = ice__memo_get(&schemas.pinned, ice__memo_key(at));
        if (!pinned) continue;
        ice__sql_print(out, printed, at);
        ice__buffer_put(out, " ");
        ice__sql_put_quoted(out, pinned);
        printed = at + 1;
    }
    ice__sql_print(out, printed, syntax->tokens.end);
    ice__arena_free(&arena);
    return error ? ice__error_in(error, "sql") : ice__buffer_check(out);
}

/* ---- Named tables ---------------------------------------------------------------------------- */

size_t ice__sql_tables_find(const ice__sql_tables *tables, const char *name) {
    size_t found = ICE__NONE, alike = 0;
    for (size_t i = 0; i < tables->count; i++) {
        if (strcmp(tables->entries[i].name, name) == 0) return i;
        if (ice__sql_same_name(tables->entries[i].name, name)) found = alike++ ? ICE__NONE : i;
    }
    return found;
}

static void remove_entry(ice__sql_tables *tables, size_t index) {
    struct ice__sql_entry *entry = &tables->entries[index];
    ice__free(entry->name);
    ice_release(entry->table);
    memmove(entry, entry + 1, (--tables->count - index) * sizeof *entry);
}

ice_error *ice__sql_tables_put(ice__sql_tables *tables, const char *name, ice_table *table) {
    size_t index = ice__sql_tables_find(tables, name);
    if (index != ICE__NONE && strcmp(tables->entries[index].name, name) == 0) {
        ice_release(tables->entries[index].table);
        tables->entries[index].table = table;
        return NULL;
    }
    ice_error *error = ICE__RESERVE(NULL, tables->entries, tables->capacity, tables->count + 1);
    char *copy = error ? NULL : ice__copy_text(name);
    if (!copy) {
        ice_release(table);
        return error ? error : ice__out_of_memory();
    }
    tables->entries[tables->count++] = (struct ice__sql_entry){copy, table};
    return NULL;
}

void ice__sql_tables_free(ice__sql_tables *tables) {
    while (tables->count) remove_entry(tables, tables->count - 1);
    ice__free(tables->entries);
    *tables = (ice__sql_tables){0};
}

/* A catalog with some tables in front of it. */
typedef struct overlay {
    const ice__sql_catalog *catalog;
    const ice__sql_tables *tables;
} overlay;

static ice_error *find_in_overlay(void *data, ice__sql_name name, ice_table **out) {
    const overlay *self = data;
    size_t index = name.schema ? ICE__NONE : ice__sql_tables_find(self->tables, name.table);
    if (index == ICE__NONE)
        return self->catalog->find ? self->catalog->find(self->catalog->data, name, out) : NULL;
    *out = ice_retain(self->tables->entries[index].table);
    return NULL;
}

static ice_table *read_in_overlay(void *data, const char *function, const ice_expr *arguments) {
    const ice__sql_catalog *catalog = ((const overlay *)data)->catalog;
    return catalog->read(catalog->data, function, arguments);
}

static ice_error *check_target(const ice__sql_statement *statement, const ice__sql_tables *tables,
                               size_t target) {
    const char *taken = statement->new_name;
    if (statement->effect == ICE__SQL_CREATE &&
        !ice__sql_is(statement->syntax->tokens.first + 1, "or"))
        taken = statement->target;
    size_t other = taken ? ice__sql_tables_find(tables, taken) : ICE__NONE;
    if (other != ICE__NONE && (other != target || !statement->new_name))
        return ice__fail(ICE_INVALID, "there is already a table \"%s\"", taken);
    if (target != ICE__NONE || statement->effect <= ICE__SQL_CREATE) return NULL;
    return ice__fail(ICE_INVALID, "there is no table \"%s\"", statement->target);
}

ice_error *ice__sql_apply(const ice__sql_catalog *catalog, const ice__sql_statement *statement,
                          ice__sql_tables *tables) {
    const ice__sql_syntax *syntax = statement->syntax;
    size_t target = statement->target ? ice__sql_tables_find(tables, statement->target) : ICE__NONE;
    if (ice__sql_get(syntax->root->child, target == ICE__NONE ? "missing_ok" : "if_not_exists"))
        return NULL;
    ICE__TRY(ice__error_in(
        ice__sql_error_at(syntax->tokens.first, check_target(statement, tables, target)), "sql"));
    if (statement->new_name) {
        char *name = ice__copy_text(statement->new_name);
        ICE__NEED(name);
        ice__free(tables->entries[target].name);
        tables->entries[target].name = name;
        return NULL;
    }
    if (statement->effect == ICE__SQL_DROP) {
        remove_entry(tables, target);
        return NULL;
    }
    ice__sql_catalog both = {catalog->context, find_in_overlay,
                             catalog->read ? read_in_overlay : NULL, &(overlay){catalog, tables},
                             catalog->repeatable};
    ice_table *table = ice__sql_table(&both, syntax, NULL);
    if (!table->error && statement->target)
        return ice__sql_tables_put(
            tables, target == ICE__NONE ? statement->target : tables->entries[target].name, table);
    ice_error *error = ice__error_copy(table->error);
    ice_release(table);
    return error;
}
