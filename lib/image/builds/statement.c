#include "image/builds/statement.h"

ice_error *ice__image_entry_for_sql(ice__arena *arena, const ice__image *image, const char *name,
                                    const ice__image_entry **out) {
    ice__arena_mark mark = ice__arena_here(arena);
    ice__sql_tables names = {.count = image->table_count};
    ICE__NEW_ZEROED(names.entries, arena, names.count);
    for (size_t i = 0; i < names.count; i++) names.entries[i].name = (char *)image->tables[i].name;
    size_t index = ice__sql_tables_find(&names, name);
    *out = index == ICE__NONE ? NULL : &image->tables[index];
    ice__arena_rewind(arena, mark);
    return NULL;
}

/* ---- Applying -------------------------------------------------------------------------------- */

typedef struct application {
    const ice__statement *statement;
    ice_table *const *operands;
    ice__sql_tables bare;
} application;

static ice__digest key_of(const char *schema, const char *table) {
    ice__digest key = ice__name_key(table);
    ice__digest_text(&key, schema);
    return key;
}

static ice_error *find(void *data, ice__sql_name name, ice_table **out) {
    const application *self = data;
    const ice__statement *statement = self->statement;
    size_t index = name.schema ? ICE__NONE : ice__sql_tables_find(&self->bare, name.table);
    if (index != ICE__NONE) *out = ice_retain(self->bare.entries[index].table);
    const size_t *place = ice__memo_get(&statement->foreign, key_of(name.schema, name.table));
    if (place) *out = ice_retain(self->operands[*place]);
    return NULL;
}

static ice_error *apply_to(application *self, ice_table **out) {
    const ice__statement *statement = self->statement;
    const ice__sql_statement *sql = statement->sql;
    ice__sql_catalog catalog = {statement->builder->engine->context, find, .data = self,
                                .repeatable = true};
    for (size_t i = statement->foreign_count; i < statement->formula.operand_count; i++)
        ICE__TRY(ice__sql_tables_put(&self->bare, statement->formula.operands[i].name,
                                     ice_retain(self->operands[i])));
    if (statement->query) {
        *out = ice__sql_query(&catalog, statement->query, NULL);
        return NULL;
    }
    ICE__TRY(ice__sql_apply(&catalog, sql, &self->bare));
    const char *name = sql->new_name ? sql->new_name : sql->target;
    return name ? find(self, (ice__sql_name){NULL, name}, out) : NULL;
}

static ice_error *apply(const ice__formula *formula, ice_table *const *operands, ice_table **out) {
    application self = {(const ice__statement *)formula, operands};
    *out = NULL;
    ice_error *error = apply_to(&self, out);
    ice__sql_tables_free(&self.bare);
    return error;
}

/* ---- Recipes --------------------------------------------------------------------------------- */

typedef struct pinner {
    ice__builder *builder;
    ice__memo sources; /* of ice__pinned, by spelling */
    ice__memo numbers;
} pinner;

static ice_error *source_named(pinner *self, const char *schema, const ice__pinned **out) {
    ice__pinned *source = ice__memo_get(&self->sources, ice__name_key(schema));
    if (!source) {
        ICE__NEW(source, self->builder->arena, 1);
        ICE__TRY(ice__builder_pin(self->builder, schema, source));
    }
    *out = source;
    return ice__memo_put(&self->sources, ice__name_key(schema), source);
}

static ice_error *pin_to_hash(void *data, const char *schema, const char **out) {
    const ice__pinned *source = NULL;
    ICE__TRY(source_named(data, schema, &source));
    *out = source->spec;
    return NULL;
}

/* An image is known to the recipe only by its place among those that the statement names. */
static ice_error *pin_to_number(void *data, const char *schema, const char **out) {
    pinner *self = data;
    const char *spec = NULL;
    ICE__TRY(pin_to_hash(self, schema, &spec));
    *out = ice__memo_get(&self->numbers, ice__name_key(spec));
    if (!*out)
        ICE__NEED(*out = ice__arena_format(self->builder->arena, "%zu", self->numbers.count + 1));
    return ice__memo_put(&self->numbers, ice__name_key(spec), *out);
}

static ice_error *spell(const ice__sql_statement *sql, ice__sql_pin *pin, pinner *names,
                        const char **out) {
    ice__buffer text = {0};
    ice_error *error = ice__sql_canonical(sql, pin, names, &text);
    *out = ice__buffer_finish(&text, names->builder->arena);
    return error || *out ? error : ice__out_of_memory();
}

ice_error *ice__statement_add(ice__statement *self, ice__operand operand) {
    ice__formula *formula = &self->formula;
    for (size_t i = self->foreign_count; i < formula->operand_count; i++)
        if (strcmp(formula->operands[i].name, operand.name) == 0) return NULL;
    ICE__APPEND(self->builder->arena, formula->operands, formula->operand_count, operand);
    return NULL;
}

static ice_error *add_foreign(ice__statement *self, pinner *names, ice__sql_name name) {
    const ice__pinned *source = NULL;
    const ice__image_entry *entry = NULL;
    ICE__TRY(source_named(names, name.schema, &source));
    ICE__TRY(ice__image_entry_for_sql(self->builder->arena, source->image, name.table, &entry));
    if (!entry)
        return ice__no_such_table(source->found.repository->name, source->image, name.table);
    /* Two spellings of one table are one operand, as they will be in the provenance. */
    size_t *place = ice__memo_get(&self->foreign, key_of(source->spec, entry->name));
    if (!place) {
        ICE__NEW(place, self->builder->arena, 1);
        *place = self->foreign_count;
        ICE__TRY(ice__statement_add(self, (ice__operand){entry->name, entry->table}));
        self->foreign_count++;
    }
    ICE__TRY(ice__memo_put(&self->foreign, key_of(source->spec, entry->name), place));
    return ice__memo_put(&self->foreign, key_of(name.schema, name.table), place);
}

ice_error *ice__statement_begin(ice__builder *builder, const ice__sql_statement *sql,
                                ice__statement *out) {
    pinner names = {builder, {builder->arena}, {builder->arena}};
    const char *text = NULL;
    *out = (ice__statement){{.apply = apply}, builder, sql, .foreign = {builder->arena}};
    ICE__TRY(spell(sql, pin_to_number, &names, &text));
    ICE__TRY(spell(sql, pin_to_hash, &names, &out->pinned));
    ice__hasher hasher = ice__hash_begin("sql");
    ice__hash_number(&hasher, ICE__RECIPE_EDITION);
    ice__hash_text(&hasher, text);
    out->formula.recipe = ice__hash_end(&hasher);
    for (size_t i = 0; i < sql->read_count; i++)
        if (sql->reads[i].schema) ICE__TRY(add_foreign(out, &names, sql->reads[i]));
    return NULL;
}
