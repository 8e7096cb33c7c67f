/* How a store holds its rows. Private to store.c and gather.c. */
#pragma once

#include "exec/join/store.h"

/* Where a column lies in each page. Nested columns have no fixed size, and lie outside. */
typedef struct place {
    size_t start, stride;
    size_t nested; /* its position among the nested columns, or ICE__NONE */
    bool has_nulls;
    atomic_bool has_long_text, may_be_unicode;
    uint64_t dictionary_id;
} place;

typedef struct page {
    char *bytes;
    uint8_t **valid; /* for each column; NULL until it has a NULL here */
    const ice__rows *nested;
    size_t first_nested;
    uint32_t number, rows;
} page;

/* Rows of one morsel that follow each other in a page. */
typedef struct extent {
    size_t morsel;
    const page *page;
    uint32_t first_row, count;
} extent;

/* What one worker has appended. */
typedef struct shelf {
    ice__arena arena;
    ice__rows nested;
    page *open_page;
    extent *extents;
    size_t extent_count, extent_capacity;
    char apart[64];
} shelf;

typedef struct stretch_start {
    size_t extent, rows_before;
} stretch_start;

struct ice__store {
    ice__run *run;
    ice__arena arena;
    ice__store_layout layout;
    ice__schema nested_schema;
    place *places;
    unsigned page_bits;
    size_t page_bytes, rows_start, row_width;
    shelf *shelves;
    atomic_size_t rows, bytes, page_count;

    extent *extents;
    size_t extent_count;
    stretch_start *stretches; /* with one more at the end */
    size_t stretch_count;
    const page **pages;
    char **page_starts;
    ice__rows nested;
    bool is_small;
    ice__rows columns; /* of a small store */
};

static inline size_t page_rows(const ice__store *store) { return (size_t)1 << store->page_bits; }
static inline size_t column_count(const ice__store *store) { return store->layout.schema.count; }
static inline const ice__type *type_of(const ice__store *store, size_t column) {
    return store->layout.schema.fields[column].type;
}

static inline ice__vector small_column(const ice__store *store, size_t column) {
    ice__vector vector = store->columns.vectors[column];
    vector.ascii = !store->places[column].may_be_unicode;
    if (!store->places[column].has_nulls && !store->layout.pads) vector.valid = NULL;
    return vector;
}

#define FOR_WIDTH(width, LOOP)                                                                     \
    switch (width) {                                                                               \
    case 1: LOOP(1) break;                                                                         \
    case 2: LOOP(2) break;                                                                         \
    case 4: LOOP(4) break;                                                                         \
    case 8: LOOP(8) break;                                                                         \
    case 16: LOOP(16) break;                                                                       \
    default: break;                                                                                \
    }
