#include "image/table.h"

#include "image/names.h"

#define MOST_ROWS ((uint64_t)1 << 53)

ice_error *ice__table_set_schema(ice__arena *arena, ice__schema schema, ice__stored_table *out) {
    if (!schema.count) return ice__fail(ICE_UNSUPPORTED, "a table of an image needs a column");
    ICE__TRY(ice__schema_copy(arena, schema, &out->schema));
    ICE__NEW(out->type_names, arena, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        ice__buffer text = {0};
        const ice__type *parsed = NULL;
        ice__type_format(&text, schema.fields[i].type);
        ICE__NEED(out->type_names[i] = ice__buffer_finish(&text, arena));
        ICE__TRY(ice__check_utf8(schema.fields[i].name, "a column's name"));
        ICE__TRY(ice__check_utf8(out->type_names[i], "a column's type"));
        ICE__TRY(ice__type_parse(arena, out->type_names[i], &parsed));
        if (!ice__type_equal(parsed, schema.fields[i].type))
            return ice__fail(ICE_UNSUPPORTED, "column \"%s\": an image cannot hold this %s",
                             schema.fields[i].name, out->type_names[i]);
    }
    return NULL;
}

ice__hash ice__columns_hash(const ice__stored_table *table) {
    ice__hasher hasher = ice__hash_begin("columns");
    for (size_t i = 0; i < table->schema.count; i++) {
        ice__hash_text(&hasher, table->schema.fields[i].name);
        ice__hash_text(&hasher, table->type_names[i]);
    }
    return ice__hash_end(&hasher);
}

ice__hash ice__content_hash(const ice__stored_table *table) {
    ice__hash columns = ice__columns_hash(table), sum = ice__digest_digits(table->sum);
    ice__hasher hasher = ice__hash_begin(table->is_ordered ? "rows" : "bag");
    ice__hash_text(&hasher, columns.text);
    ice__hash_number(&hasher, table->rows);
    ice__hash_text(&hasher, sum.text);
    return ice__hash_end(&hasher);
}

ice__hasher ice__derivation_begin(const ice__hash *recipe) {
    ice__hasher hasher = ice__hash_begin("built");
    ice__hash_text(&hasher, recipe->text);
    return hasher;
}

static ice__hash derived_hash(const ice__derivation *derivation) {
    ice__hasher hasher = ice__derivation_begin(&derivation->recipe);
    for (size_t i = 0; i < derivation->input_count; i++)
        ice__hash_text(&hasher, derivation->inputs[i].text);
    return ice__hash_end(&hasher);
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct reader {
    ice__store *store;
    const char *name;
    ice__stored_table *table;
} reader;

static ice_error *expect(const reader *self, bool holds, const char *fault) {
    return holds ? NULL : ice__manifest_fault(self->store, ICE__TABLES, self->name, fault);
}

static ice_error *read_columns(const reader *self, const cJSON *columns) {
    ice__arena *arena = &self->store->arena;
    ice__stored_table *table = self->table;
    ice__field *fields = NULL;
    size_t count = 0;
    for (const cJSON *column = columns ? columns->child : NULL; column; column = column->next) {
        ice__field field = {ice__text_of(column, "name")};
        const char *type = ice__text_of(column, "type");
        ICE__TRY(expect(self,
                        field.name && type && ice__passes(ice__check_utf8(field.name, "")) &&
                            ice__passes(ice__check_utf8(type, "")),
                        "a column lacks a name or a type"));
        ICE__TRY(ice__error_in(ice__type_parse(arena, type, &field.type), "table " ICE__SHORT_HASH,
                               self->name));
        ICE__APPEND(arena, fields, table->schema.count, field);
        ICE__APPEND(arena, table->type_names, count, type);
    }
    table->schema.fields = fields;
    const char *repeated = NULL;
    ICE__TRY(ice__schema_repeated_name(table->schema, &repeated));
    return expect(self, count && !repeated, "it needs columns with distinct names");
}

static ice_error *read_objects(const reader *self, const cJSON *objects) {
    ice__stored_table *table = self->table;
    for (const cJSON *item = objects ? objects->child : NULL; item; item = item->next) {
        ice__digest name = {0};
        size_t rows = 0;
        ICE__TRY(expect(
            self,
            ice__digest_parse(ice__text_of(item, "name"), &name) &&
                ice__read_count(ice__member_of(item, "rows"), MOST_ROWS - table->rows, &rows),
            "an object lacks a name or a count of rows"));
        ICE__APPEND(&self->store->arena, table->objects.items, table->objects.count,
                    (ice__object){name, rows});
        table->rows += rows;
    }
    return expect(self, table->objects.count > 0, "it has no objects");
}

static ice_error *read_table(const reader *self, const cJSON *json) {
    ice__stored_table *table = self->table;
    ice__derivation *derivation = &table->derivation;
    ICE__TRY(read_columns(self, ice__member_of(json, "columns")));
    ICE__TRY(read_objects(self, ice__member_of(json, "objects")));
    table->is_ordered = cJSON_IsTrue(ice__member_of(json, "ordered"));
    bool is_sound = ice__digest_parse(ice__text_of(json, "sum"), &table->sum) &&
                    ice__optional_hash_of(json, "recipe", &derivation->recipe);
    const cJSON *input, *inputs = ice__member_of(json, "inputs");
    cJSON_ArrayForEach(input, inputs) {
        ice__hash hash = {0};
        is_sound &= ice__hash_parse(cJSON_GetStringValue(input), &hash);
        ICE__APPEND(&self->store->arena, derivation->inputs, derivation->input_count, hash);
    }
    table->hash = *derivation->recipe.text ? derived_hash(derivation) : ice__content_hash(table);
    return expect(self, is_sound && strcmp(table->hash.text, self->name) == 0,
                  "it describes another table");
}

ice_error *ice__table_find(ice__store *store, const ice__hash *hash,
                           const ice__stored_table **out) {
    const cJSON *json = NULL;
    reader self = {store, hash->text};
    *out = NULL;
    ICE__TRY(ice__store_pin(store, store->run.workers, ICE__TABLES, hash->text));
    ICE__TRY(ice__manifest_read(store, ICE__TABLES, hash->text, &json));
    if (!json) return NULL;
    ICE__NEW_ZEROED(self.table, &store->arena, 1);
    ICE__TRY(read_table(&self, json));
    *out = self.table;
    return NULL;
}

ice_error *ice__table_load(ice__store *store, const ice__hash *hash,
                           const ice__stored_table **out) {
    ICE__TRY(ice__table_find(store, hash, out));
    return *out ? NULL : ice__manifest_fault(store, ICE__TABLES, hash->text, "it is missing");
}

ice_error *ice__table_find_sound(ice__store *store, const ice__hash *hash, bool reads_all,
                                 const ice__stored_table **out) {
    bool is_damaged = false;
    ICE__TRY(ice__note_damage(ice__table_find(store, hash, out), &is_damaged));
    if (*out && reads_all)
        ICE__TRY(ice__note_damage(ice__objects_check(store, (*out)->objects, &(uint64_t){0}),
                                  &is_damaged));
    if (is_damaged) *out = NULL;
    return NULL;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static ice__document describe(const ice__stored_table *table) {
    ice__document document = ice__document_start(), *json = &document;
    ice__hash sum = ice__digest_digits(table->sum);
    cJSON *columns = ice__put_array(json, json->root, "columns");
    for (size_t i = 0; i < table->schema.count; i++) {
        cJSON *column = ice__put_object(json, columns, NULL);
        ice__put_text(json, column, "name", table->schema.fields[i].name);
        ice__put_text(json, column, "type", table->type_names[i]);
    }
    ice__put(json, json->root, "ordered", cJSON_CreateBool(table->is_ordered));
    ice__put_text(json, json->root, "sum", sum.text);
    const ice__derivation *derivation = &table->derivation;
    ice__put_optional(json, json->root, "recipe", derivation->recipe.text);
    cJSON *inputs = derivation->input_count ? ice__put_array(json, json->root, "inputs") : NULL;
    for (size_t i = 0; i < derivation->input_count; i++)
        ice__put_text(json, inputs, NULL, derivation->inputs[i].text);
    cJSON *objects = ice__put_array(json, json->root, "objects");
    for (size_t i = 0; i < table->objects.count; i++) {
        ice__hash name = ice__digest_digits(table->objects.items[i].name);
        cJSON *object = ice__put_object(json, objects, NULL);
        ice__put_text(json, object, "name", name.text);
        ice__put_count(json, object, "rows", table->objects.items[i].rows);
    }
    return document;
}

ice_error *ice__table_publish(ice__store *store, const ice__stored_table *table,
                              const size_t *drafts, const ice__stored_table **out) {
    bool is_damaged = false;
    ICE__TRY(ice__note_damage(ice__table_find(store, &table->hash, out), &is_damaged));
    if (*out)
        ICE__TRY(ice__note_damage(ice__objects_check(store, (*out)->objects, &(uint64_t){0}),
                                  &is_damaged));
    if (*out && !is_damaged) return NULL;
    if (drafts) ICE__TRY(ice__objects_publish(store, table->objects, drafts));
    ice__document document = describe(table);
    ICE__TRY(ice__manifest_write(store, ICE__TABLES, table->hash.text, &document, is_damaged));
    return ice__table_load(store, &table->hash, out);
}
