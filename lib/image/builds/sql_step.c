/* A step of SQL: statements that each turn the image's tables into others. A table stays lazy for
 * as long as later statements only change it, so a thousand INSERTs do not write it a thousand
 * times. */
#include "image/builds/statement.h"
#include "io/file.h"

/* Well within the depth that a plan may have. */
#define MOST_LAZY_CHANGES 48

typedef struct pending {
    ice__statement *statement;
    size_t changes; /* that it is away from a stored table */
    bool is_stored;
} pending;

typedef struct sql_step {
    ice__step step;
    ice__builder *builder;
    ice__sql_script script;
    ice__statement *statements;
    ice__image *image;
    ice__memo pending; /* tables, by hash */
} sql_step;

static pending *pending_of(const sql_step *self, const ice__image_entry *entry) {
    pending *table = entry ? ice__memo_get(&self->pending, ice__name_key(entry->table.text)) : NULL;
    return table && !table->is_stored ? table : NULL;
}

static ice_error *store_if_pending(const sql_step *self, const ice__image_entry *entry) {
    pending *table = pending_of(self, entry);
    if (!table) return NULL;
    table->is_stored = true;
    return ice__formula_store(self->builder, &table->statement->formula, entry->name);
}

static bool reads(const ice__sql_statement *sql, const char *name) {
    for (size_t i = 0; i < sql->read_count; i++)
        if (!sql->reads[i].schema && strcmp(sql->reads[i].table, name) == 0) return true;
    return false;
}

/* Whether the table is dropped before another statement reads it, and so need never be written. */
static bool is_scratch(const sql_step *self, size_t reader, const char *name) {
    for (size_t i = reader + 1; i < self->script.count; i++) {
        const ice__sql_statement *sql = &self->script.statements[i];
        if (sql->effect == ICE__SQL_DROP && strcmp(sql->target, name) == 0) return true;
        if (reads(sql, name)) return false;
    }
    return false;
}

static ice_error *entry_named(const sql_step *self, const char *name,
                              const ice__image_entry **out) {
    *out = NULL;
    return name ? ice__image_entry_for_sql(self->builder->arena, self->image, name, out) : NULL;
}

/* Raises `*changes` to the operand's. A name that the image lacks is left for SQL to report. */
static ice_error *add_operand(const sql_step *self, size_t index, const char *name,
                              const ice__image_entry *target, size_t *changes) {
    const ice__image_entry *entry = NULL;
    ICE__TRY(entry_named(self, name, &entry));
    if (!entry) return NULL;
    const pending *table = pending_of(self, entry);
    if (table && (table->changes >= MOST_LAZY_CHANGES ||
                  (entry != target && !is_scratch(self, index, name))))
        ICE__TRY(store_if_pending(self, entry));
    table = pending_of(self, entry);
    if (table) *changes = ICE__MAX(*changes, table->changes);
    return ice__statement_add(
        &self->statements[index],
        (ice__operand){entry->name, entry->table, table ? table->statement->formula.result : NULL});
}

/* The result's hash. A statement that leaves a table as it is, or renames it, leaves its hash. */
static ice_error *note_result(sql_step *self, ice__statement *statement, size_t changes,
                              ice__hash *out) {
    const ice__formula *formula = &statement->formula;
    for (size_t i = statement->foreign_count; i < formula->operand_count; i++) {
        *out = formula->operands[i].hash;
        if (formula->result == formula->tables[i]) return NULL;
    }
    *out = ice__formula_hash(formula);
    pending *table =
        ice__arena_copy(self->builder->arena, &(pending){statement, changes + 1}, 1, sizeof *table);
    ICE__NEED(table);
    return ice__memo_put(&self->pending, ice__name_key(out->text), table);
}

static ice_error *run_statement(sql_step *self, size_t index) {
    ice__arena *arena = self->builder->arena;
    ice__statement *statement = &self->statements[index];
    const ice__sql_statement *sql = statement->sql;
    const ice__image_entry *target = NULL;
    size_t changes = 0;
    ICE__TRY(ice__poll(self->builder->store->run.workers));
    ICE__TRY(entry_named(self, sql->target, &target));
    if (target && sql->effect == ICE__SQL_DROP)
        return ice__image_put(arena, self->image, target->name, NULL);
    for (size_t i = 0; i < sql->read_count; i++)
        if (!sql->reads[i].schema)
            ICE__TRY(add_operand(self, index, sql->reads[i].table, target, &changes));
    ICE__TRY(add_operand(self, index, sql->target, target, &changes));
    ICE__TRY(add_operand(self, index, sql->new_name, target, &changes));
    ICE__TRY(ice__formula_lower(self->builder, &statement->formula));
    if (!statement->formula.result || (sql->new_name && !target)) return NULL;

    ice__hash hash;
    const char *name = sql->new_name ? sql->new_name : target ? target->name : sql->target;
    ICE__TRY(ice__check_table_name(name));
    ICE__TRY(note_result(self, statement, changes, &hash));
    if (sql->new_name) ICE__TRY(ice__image_put(arena, self->image, target->name, NULL));
    return ice__image_put(arena, self->image, name, &hash);
}

static ice_error *run(ice__step *step, ice__image *image) {
    sql_step *self = (sql_step *)step;
    self->image = image;
    for (size_t i = 0; i < self->script.count; i++) ICE__TRY(run_statement(self, i));
    for (size_t i = 0; i < image->table_count; i++)
        ICE__TRY(store_if_pending(self, &image->tables[i]));
    return NULL;
}

static ice_error *read_text(ice__arena *arena, ice__file *file, const char **out) {
    uint64_t size = ice__file_size(file);
    char *text;
    if (size > ICE__SQL_MAX_BYTES)
        return ice__fail(ICE_UNSUPPORTED, "%s is over %d MiB", ice__file_name(file),
                         ICE__SQL_MAX_BYTES >> 20);
    ICE__NEW_ZEROED(text, arena, size + 1);
    ICE__TRY(ice__file_read(file, 0, size, text));
    *out = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    if (strlen(text) < size)
        return ice__fail(ICE_MALFORMED, "%s is not text", ice__file_name(file));
    char *end = text; /* a string of several lines is the same however the file was saved */
    for (const char *c = text; *c; c++)
        if (c[0] != '\r' || c[1] != '\n') *end++ = *c;
    *end = '\0';
    return ice__check_utf8(text, ice__file_name(file));
}

static ice_error *sql_of(ice__builder *builder, const ice__command *command, const char **out) {
    ice__file *file = NULL;
    *out = command->body;
    if (command->kind == ICE__SQL) return NULL;
    ICE__TRY(ice__file_open(&builder->store->run, command->body, &file));
    ice_error *error = read_text(builder->arena, file, out);
    ice__file_release(file);
    return error;
}

static ice_error *begin_statements(sql_step *self, ice__buffer *pinned) {
    ice__hasher hasher = ice__hash_begin("script");
    ICE__NEW(self->statements, self->builder->arena, self->script.count);
    for (size_t i = 0; i < self->script.count; i++) {
        ice__statement *statement = &self->statements[i];
        ICE__TRY(ice__statement_begin(self->builder, &self->script.statements[i], statement));
        ice__hash hash = ice__formula_hash(&statement->formula);
        ice__hash_text(&hasher, hash.text);
        ice__buffer_format(pinned, "%s%s", i ? ";\n" : "", statement->pinned);
    }
    self->step.hash = ice__hash_end(&hasher);
    return NULL;
}

ice_error *ice__sql_step(ice__builder *builder, const ice__command *command, ice__step **out) {
    sql_step *self;
    const char *text = NULL;
    ice__buffer pinned = {0};
    ICE__NEW(self, builder->arena, 1);
    *self = (sql_step){{.run = run}, builder, .pending = {builder->arena}};
    ICE__TRY(sql_of(builder, command, &text));
    ICE__TRY(ice__sql_parse(builder->arena, text, &self->script));
    if (!self->script.count) return ice__fail(ICE_INVALID, "there is no statement");
    ice_error *error = begin_statements(self, &pinned);
    self->step.comment = ice__buffer_finish(&pinned, builder->arena);
    self->step.pinned = (ice__command){ICE__SQL, .body = self->step.comment};
    *out = &self->step;
    return error || self->step.comment ? error : ice__out_of_memory();
}
