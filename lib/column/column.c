#include "column/column.h"

static size_t child_count(const ice__column *column) {
    return column->children ? column->vector.type->children.count : 0;
}

static bool is_struct(const ice__column *column) {
    return column->vector.type->kind == ICE__STRUCT;
}

/* Brings the vector's view of the children up to date. */
static void show_children(ice__column *column) {
    for (size_t i = 0; i < child_count(column); i++)
        column->vector.children[i] = column->children[i].vector;
    if (column->vector.type->storage == ICE__SPAN)
        column->vector.item_count = column->children->rows;
}

ice_error *ice__column_init(ice__column *column, ice__memory *memory, const ice__type *type) {
    *column = (ice__column){.vector = {.type = type}, .text = {.memory = memory}};
    size_t count = type->children.count;
    if (!count) return NULL;
    ICE__NEED(column->vector.children = ice__alloc_zeroed(memory, count, sizeof(ice__vector)));
    ICE__NEED(column->children = ice__alloc_zeroed(memory, count, sizeof(ice__column)));
    for (size_t i = 0; i < count; i++)
        ICE__TRY(ice__column_init(&column->children[i], memory, type->children.fields[i].type));
    show_children(column);
    return NULL;
}

void ice__column_free(ice__column *column) {
    for (size_t i = 0; i < child_count(column); i++) ice__column_free(&column->children[i]);
    ice__free(column->children);
    ice__free(column->vector.children);
    ice__free(column->vector.values);
    ice__free(column->vector.valid);
    ice__arena_free(&column->text);
    *column = (ice__column){0};
}

void ice__column_clear(ice__column *column) {
    for (size_t i = 0; i < child_count(column); i++) ice__column_clear(&column->children[i]);
    ice__arena_reset(&column->text);
    ice__free(column->vector.valid);
    column->vector.valid = NULL;
    column->rows = 0;
    show_children(column);
}

ice_error *ice__column_reserve(ice__column *column, size_t rows) {
    ice__vector *vector = &column->vector;
    if (rows <= column->capacity && vector->values) return NULL;
    void *values = ice__resize(column->text.memory, vector->values, rows, vector->type->width);
    ICE__NEED(values);
    vector->values = values;
    if (vector->valid) {
        uint8_t *valid = ice__resize(column->text.memory, vector->valid, rows, 1);
        ICE__NEED(valid);
        vector->valid = valid;
    }
    column->capacity = rows;
    return NULL;
}

/* Makes room for more rows. Validity is only kept once a NULL has come. */
static ice_error *make_room(ice__column *column, size_t more, bool has_nulls) {
    size_t needed = column->rows + more;
    ICE__TRY(ice__column_reserve(
        column, needed > column->capacity ? ICE__MAX(needed, column->capacity * 2) : needed));
    if (has_nulls && !column->vector.valid) {
        ICE__NEED(column->vector.valid = ice__alloc(column->text.memory, column->capacity, 1));
        memset(column->vector.valid, 1, column->rows);
    }
    return NULL;
}

static bool has_nulls(const ice__vector *vector, size_t rows) {
    if (!vector->valid) return false;
    if (!vector->picks) return memchr(vector->valid, 0, rows) != NULL;
    uint8_t all = 1;
    for (size_t row = 0; row < rows; row++) all &= vector->valid[vector->picks[row]];
    return !all;
}

static ice_error *append_items(ice__column *column, const ice__vector *lists, size_t rows) {
    ice__arena scratch = {.memory = column->text.memory};
    ice__vector items;
    size_t count = 0;
    ice_error *error = ice__list_items(&scratch, lists, rows, &items, &count);
    if (!error && column->children->rows + count > UINT32_MAX)
        error = ice__fail(ICE_UNSUPPORTED, "a column of lists has over %u items", UINT32_MAX);
    if (!error) error = ice__column_append(column->children, &items, count);
    ice__arena_free(&scratch);
    return error;
}

static ice_error *append(ice__column *column, const ice__vector *vector, size_t rows) {
    const ice__type *type = column->vector.type;
    ICE__TRY(make_room(column, rows, has_nulls(vector, rows)));
    void *values = (char *)column->vector.values + column->rows * type->width;
    uint8_t *valid = column->vector.valid ? column->vector.valid + column->rows : NULL;
    ice__vector_read(vector, rows, values, valid);
    if (type->storage == ICE__TEXT) ICE__TRY(ice__strings_keep(&column->text, values, rows));
    if (type->storage == ICE__SPAN) {
        ice__spans_pack(values, valid, rows, column->children->rows);
        ICE__TRY(append_items(column, vector, rows));
    }
    for (size_t i = 0; is_struct(column) && i < child_count(column); i++) {
        ice__vector field = ice__vector_field(vector, i);
        ICE__TRY(ice__column_append(&column->children[i], &field, rows));
    }
    column->rows += rows;
    return NULL;
}

/* Values may have moved even if it fails, and the earlier rows must stay readable. */
ice_error *ice__column_append(ice__column *column, const ice__vector *vector, size_t rows) {
    ice_error *error = append(column, vector, rows);
    show_children(column);
    return error;
}

ice_error *ice__column_append_nulls(ice__column *column, size_t rows) {
    size_t width = column->vector.type->width;
    ICE__TRY(make_room(column, rows, true));
    memset((char *)column->vector.values + column->rows * width, 0, rows * width);
    memset(column->vector.valid + column->rows, 0, rows);
    for (size_t i = 0; is_struct(column) && i < child_count(column); i++)
        ICE__TRY(ice__column_append_nulls(&column->children[i], rows));
    column->rows += rows;
    show_children(column);
    return NULL;
}

size_t ice__column_bytes(const ice__column *column) {
    size_t row_bytes = column->vector.type->width + (size_t)(column->vector.valid != NULL);
    size_t bytes = column->capacity * row_bytes + column->text.bytes;
    for (size_t i = 0; i < child_count(column); i++)
        bytes += ice__column_bytes(&column->children[i]);
    return bytes;
}

size_t ice__column_used_bytes(const ice__column *column) {
    size_t row_bytes = column->vector.type->width + (size_t)(column->vector.valid != NULL);
    size_t bytes = column->rows * row_bytes + ice__arena_used(&column->text);
    for (size_t i = 0; i < child_count(column); i++)
        bytes += ice__column_used_bytes(&column->children[i]);
    return bytes;
}

static void show_columns(ice__rows *rows) {
    for (size_t i = 0; i < rows->batch.column_count; i++)
        rows->vectors[i] = rows->columns[i].vector;
}

ice_error *ice__rows_init(ice__rows *rows, ice__memory *memory, ice__schema schema) {
    *rows = (ice__rows){0};
    ICE__NEED(rows->vectors = ice__alloc_zeroed(memory, schema.count, sizeof(ice__vector)));
    ICE__NEED(rows->columns = ice__alloc_zeroed(memory, schema.count, sizeof(ice__column)));
    rows->batch = (ice__batch){rows->vectors, schema.count, 0};
    for (size_t i = 0; i < schema.count; i++)
        ICE__TRY(ice__column_init(&rows->columns[i], memory, schema.fields[i].type));
    show_columns(rows);
    return NULL;
}

void ice__rows_free(ice__rows *rows) {
    for (size_t i = 0; i < rows->batch.column_count; i++) ice__column_free(&rows->columns[i]);
    ice__free(rows->columns);
    ice__free(rows->vectors);
    *rows = (ice__rows){0};
}

void ice__rows_clear(ice__rows *rows) {
    for (size_t i = 0; i < rows->batch.column_count; i++) ice__column_clear(&rows->columns[i]);
    rows->batch.rows = 0;
    show_columns(rows);
}

ice_error *ice__rows_reserve(ice__rows *rows, size_t count) {
    ice_error *error = NULL;
    for (size_t i = 0; !error && i < rows->batch.column_count; i++)
        error = ice__column_reserve(&rows->columns[i], count);
    show_columns(rows);
    return error;
}

ice_error *ice__rows_append(ice__rows *rows, const ice__batch *batch) {
    ice_error *error = NULL;
    for (size_t i = 0; !error && i < rows->batch.column_count; i++)
        error = ice__column_append(&rows->columns[i], &batch->columns[i], batch->rows);
    if (!error) rows->batch.rows += batch->rows;
    show_columns(rows);
    return error;
}

ice_error *ice__rows_append_nulls(ice__rows *rows, size_t count) {
    for (size_t i = 0; i < rows->batch.column_count; i++)
        ICE__TRY(ice__column_append_nulls(&rows->columns[i], count));
    rows->batch.rows += count;
    show_columns(rows);
    return NULL;
}

size_t ice__rows_bytes(const ice__rows *rows) {
    size_t bytes = 0;
    for (size_t i = 0; i < rows->batch.column_count; i++)
        bytes += ice__column_bytes(&rows->columns[i]);
    return bytes;
}
