/* Growing, owned copies of vectors: what an operator keeps while it works. */
#pragma once

#include "column/vector.h"

typedef struct ice__column {
    ice__vector vector; /* flat; appending may move its values, but never its text */
    size_t rows, capacity;
    struct ice__column *children;
    ice__arena text; /* also names the memory account */
} ice__column;

/* A column that is all zeros, or whose init failed, may be freed. */
ICE__MUST_USE ice_error *ice__column_init(ice__column *column, ice__memory *memory,
                                          const ice__type *type);
void ice__column_free(ice__column *column);
/* Forgets the rows and keeps the memory. */
void ice__column_clear(ice__column *column);
ICE__MUST_USE ice_error *ice__column_reserve(ice__column *column, size_t rows);
/* Appends the first `rows` rows of any vector of the column's type. */
ICE__MUST_USE ice_error *ice__column_append(ice__column *column, const ice__vector *vector,
                                            size_t rows);
ICE__MUST_USE ice_error *ice__column_append_nulls(ice__column *column, size_t rows);
/* The memory that it holds, and the part of that which its rows fill. */
size_t ice__column_bytes(const ice__column *column);
size_t ice__column_used_bytes(const ice__column *column);

/* Columns of equal length. `batch` shows them all, and may have any number of rows. */
typedef struct ice__rows {
    ice__batch batch;
    ice__column *columns;
    ice__vector *vectors;
} ice__rows;

ICE__MUST_USE ice_error *ice__rows_init(ice__rows *rows, ice__memory *memory, ice__schema schema);
void ice__rows_free(ice__rows *rows);
void ice__rows_clear(ice__rows *rows);
ICE__MUST_USE ice_error *ice__rows_reserve(ice__rows *rows, size_t count);
ICE__MUST_USE ice_error *ice__rows_append(ice__rows *rows, const ice__batch *batch);
ICE__MUST_USE ice_error *ice__rows_append_nulls(ice__rows *rows, size_t count);
size_t ice__rows_bytes(const ice__rows *rows);
