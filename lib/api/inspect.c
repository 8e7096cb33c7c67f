/* Reading a table's error, schema and cells. */
#include "column/cell.h"
#include "io/memory_source.h"
#include "plan/table.h"

const ice_error *ice_table_error(const ice_table *table) {
    static const ice_error missing = {ICE_INVALID, .is_static = true, .text = "the table is NULL"};
    return table ? table->error : &missing;
}

bool ice_failed(const ice_table *table) { return ice_table_error(table) != NULL; }

const char *ice_error_message(const ice_table *table) {
    return ice_error_text(ice_table_error(table));
}

static void release_relation(void *relation) { ice__relation_release(relation); }

/* Makes the table keep a relation, and the names of its types, for as long as it lives. */
static ice_error *lend(ice_table *table, ice__relation *relation) {
    if (table->lent == relation) return NULL;
    ice__schema schema = relation->node->schema;
    const char **names = NULL;
    relation->references++;
    ICE__TRY(ice__arena_defer(&table->texts, release_relation, relation));
    ICE__NEW(names, &table->texts, schema.count);
    for (size_t i = 0; i < schema.count; i++)
        ICE__NEED(names[i] = ice__type_spelling(&table->texts, schema.fields[i].type));
    table->lent = relation;
    table->lent_type_names = names;
    return NULL;
}

/* The latest schema that the chain was right for. Empty for a failed table. */
static ice__schema lent_schema(const ice_table *table, const char ***type_names) {
    if (ice_failed(table)) return (ice__schema){0};
    ice_table *self = (ice_table *)table;
    ice__relation *relation = NULL;
    ice_error_free(ice__table_check(table, &relation));
    if (!relation) relation = ice__table_latest_relation(table);
    uv_mutex_lock(&self->lock);
    if (relation) ice_error_free(lend(self, relation));
    ice__schema schema = self->lent ? self->lent->node->schema : (ice__schema){0};
    *type_names = self->lent_type_names;
    uv_mutex_unlock(&self->lock);
    ice__relation_release(relation);
    return schema;
}

size_t ice_column_count(const ice_table *table) {
    return lent_schema(table, &(const char **){0}).count;
}

const char *ice_column_name(const ice_table *table, size_t column) {
    ice__schema schema = lent_schema(table, &(const char **){0});
    return column < schema.count ? schema.fields[column].name : NULL;
}

const char *ice_column_type_name(const ice_table *table, size_t column) {
    const char **names = NULL;
    return column < lent_schema(table, &names).count ? names[column] : NULL;
}

bool ice_is_collected(const ice_table *table) { return ice__held_rows(table) != NULL; }

uint64_t ice_row_count(const ice_table *table) {
    const ice__memory_source *held = ice__held_rows(table);
    return held ? held->chunks.rows : 0;
}

/* NULL unless the table holds this cell. */
static const ice__type *type_at(const ice_table *table, uint64_t row, size_t column) {
    const ice__memory_source *held = ice__held_rows(table);
    return held && row < held->chunks.rows && column < held->source.schema.count
               ? held->source.schema.fields[column].type
               : NULL;
}

/* A cell is read into the stack, since a getter cannot say that memory ran out. */
#define CELL_ROOM 1024

static bool get_number(const ice_table *table, uint64_t row, size_t column, ice__i128 *integer,
                       double *real) {
    char room[CELL_ROOM + ICE__PADDING];
    ice__arena arena = {.next = room, .end = room + CELL_ROOM};
    ice__vector cell;
    ice_error *error = ice__memory_source_cell(ice__held_rows(table), &arena, row, column, &cell);
    bool present = !error && ice__is_valid(&cell, 0);
    if (present && integer) *integer = ice__cell_integer(&cell, 0);
    if (present && real) *real = ice__cell_double(&cell, 0);
    ice_error_free(error);
    ice__arena_free(&arena);
    return present;
}

bool ice_get_bool(const ice_table *table, uint64_t row, size_t column, bool *out) {
    const ice__type *type = type_at(table, row, column);
    ice__i128 value = 0;
    if (!type || type->kind != ICE__BOOL || !get_number(table, row, column, &value, NULL))
        return false;
    *out = value;
    return true;
}

bool ice_get_i64(const ice_table *table, uint64_t row, size_t column, int64_t *out) {
    const ice__type *type = type_at(table, row, column);
    ice__i128 value = 0;
    if (!type || !ice__stored_as_integer(type) || type->kind == ICE__BOOL ||
        type->kind == ICE__DECIMAL || !get_number(table, row, column, &value, NULL) ||
        value > INT64_MAX)
        return false;
    *out = (int64_t)value;
    return true;
}

bool ice_get_f64(const ice_table *table, uint64_t row, size_t column, double *out) {
    const ice__type *type = type_at(table, row, column);
    return type && ice__is_numeric(type) && get_number(table, row, column, NULL, out);
}

bool ice_get_str(const ice_table *table, uint64_t row, size_t column, const char **out,
                 size_t *length) {
    const ice__type *type = type_at(table, row, column);
    if (!type || type->storage != ICE__TEXT) return false;
    const ice__memory_source *held = ice__held_rows(table);
    const struct ice__placed_chunk *placed =
        &held->chunks.items[ice__chunks_find(&held->chunks, row)];
    const struct ArrowArray *array = &placed->chunk->array;
    return ice__arrow_text(&held->layout.children[column], array->children[column],
                           (size_t)array->offset + row - placed->first_row, out, length);
}
