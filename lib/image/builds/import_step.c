/* A step that imports from an image or from files. It is known by the tables that it adds, so
 * neither the source's name nor its other tables count. */
#include "image/builds/mount.h"
#include "image/builds/statement.h"

typedef struct item {
    const char *alias;
    ice__hash hash;
    ice__formula *formula; /* NULL for a link to a table of the store */
} item;

typedef struct import_step {
    ice__step step;
    ice__builder *builder;
    ice__pinned source;
    ice__mount *mount; /* in its place */
    item *items;
    size_t count;
} import_step;

static ice_error *run(ice__step *step, ice__image *image) {
    const import_step *self = (import_step *)step;
    for (const item *next = self->items; next < self->items + self->count; next++) {
        ICE__TRY(ice__check_table_name(next->alias));
        if (ice__image_table(image, next->alias))
            return ice__fail(ICE_INVALID, "table \"%s\" already exists; import it AS another name",
                             next->alias);
        ICE__TRY(ice__image_put(self->builder->arena, image, next->alias, &next->hash));
    }
    for (const item *next = self->items; next < self->items + self->count; next++) {
        if (self->mount) ICE__TRY(ice__mount_hold_still(self->mount));
        if (next->formula) ICE__TRY(ice__formula_store(self->builder, next->formula, next->alias));
    }
    return NULL;
}

static ice_error *no_such_table(const import_step *self, const char *name) {
    return ice__no_such_table(self->source.found.repository->name, self->source.image, name);
}

static ice_error *find_operand(const import_step *self, ice__sql_name name, ice__operand *out) {
    if (self->mount) {
        ice__formula *mounted = NULL;
        ICE__TRY(ice__mount_table(self->mount, name.table, &mounted));
        *out = (ice__operand){name.table, ice__formula_hash(mounted), mounted->operands->lazy};
        return NULL;
    }
    const ice__image_entry *entry = NULL;
    ICE__TRY(
        ice__image_entry_for_sql(self->builder->arena, self->source.image, name.table, &entry));
    if (!entry) return no_such_table(self, name.table);
    *out = (ice__operand){entry->name, entry->table};
    return NULL;
}

static ice_error *plan_query(const import_step *self, ice__import *import, ice__formula **out) {
    ice__sql_script script;
    ice__statement *statement;
    ICE__TRY(ice__sql_parse(self->builder->arena, import->table, &script));
    const ice__sql_statement *sql = script.statements;
    if (script.count != 1 || sql->effect != ICE__SQL_QUERY)
        return ice__fail(ICE_INVALID, "the query of an import must be one SELECT");
    for (size_t i = 0; i < sql->read_count; i++)
        if (sql->reads[i].schema)
            return ice__fail(ICE_INVALID,
                             "the query of an import reads only its source, not \"%s\"",
                             sql->reads[i].schema);
    ICE__NEW(statement, self->builder->arena, 1);
    ICE__TRY(ice__statement_begin(self->builder, sql, statement));
    for (size_t i = 0; i < sql->read_count; i++) {
        ice__operand operand;
        ICE__TRY(find_operand(self, sql->reads[i], &operand));
        ICE__TRY(ice__statement_add(statement, operand));
    }
    statement->query = import->table;
    import->table = statement->pinned;
    *out = &statement->formula;
    return NULL;
}

/* Rewrites a query as its provenance is to have it. */
static ice_error *add_item(import_step *self, ice__import *import) {
    item added = {import->alias};
    if (import->is_query)
        ICE__TRY(plan_query(self, import, &added.formula));
    else if (self->mount)
        ICE__TRY(ice__mount_table(self->mount, import->table, &added.formula));
    const ice__hash *linked =
        added.formula ? NULL : ice__image_table(self->source.image, import->table);
    if (!added.formula && !linked) return no_such_table(self, import->table);
    added.hash = linked ? *linked : ice__formula_hash(added.formula);
    ICE__APPEND(self->builder->arena, self->items, self->count, added);
    return NULL;
}

static ice_error *add_all(import_step *self) {
    ice__listing names = {.count = self->mount ? 0 : self->source.image->table_count};
    if (self->mount) ICE__TRY(ice__mount_names(self->mount, &names));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = self->mount ? names.items[i] : self->source.image->tables[i].name;
        ICE__TRY(add_item(self, &(ice__import){name, false, name}));
    }
    return NULL;
}

ice_error *ice__import_step(ice__builder *builder, const ice__command *command, ice__step **out) {
    import_step *self;
    ICE__NEW(self, builder->arena, 1);
    *self = (import_step){{.pinned = *command, .run = run}, builder};
    ice__command *pinned = &self->step.pinned;
    if (command->kind == ICE__MOUNT) {
        ICE__TRY(ice__mount_open(builder, pinned, &self->mount));
    } else {
        ICE__TRY(ice__builder_pin(builder, command->source, &self->source));
        pinned->source = self->source.spec;
    }
    if (!pinned->import_count) ICE__TRY(add_all(self));
    for (size_t i = 0; i < pinned->import_count; i++) ICE__TRY(add_item(self, &pinned->imports[i]));

    ice__hasher hasher = ice__hash_begin("import");
    for (size_t i = 0; i < self->count; i++) {
        ice__hash_text(&hasher, self->items[i].alias);
        ice__hash_text(&hasher, self->items[i].hash.text);
    }
    self->step.hash = ice__hash_end(&hasher);
    ICE__NEED(self->step.comment = ice__arena_format(
                  builder->arena, "Importing %zu table%s from %s%s", self->count,
                  self->count == 1 ? "" : "s",
                  self->mount ? command->source : self->source.found.repository->name,
                  self->mount ? " files" : ""));
    *out = &self->step;
    return NULL;
}
