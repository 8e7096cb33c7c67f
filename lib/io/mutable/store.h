/* The inside of a mutable table: pages of rows, and an index that finds a row by its values. */
#pragma once

#include "column/column.h"
#include "io/mutable/table.h"

/* A page's number, and then a row of it. */
typedef uint32_t ice__row_place;

/* Rows with the same tag, which are nearly always equal, form a ring in order of arrival. */
typedef struct ice__row_link {
    ice__row_place earlier, later;
    uint32_t tag; /* a hash of the row; never 0 */
} ice__row_link;

/* Up to a morsel of rows. While a snapshot shares it, `rows` is left alone. */
typedef struct ice__row_page {
    atomic_size_t references;
    ice__rows rows;

    /* Snapshots do not look at the rest. */
    uint32_t number;
    bool is_closed; /* takes no more rows */
    uint64_t *dead; /* a bit for each row that a full page has; NULL until the first delete */
    size_t dead_count;
    int64_t first_arrival;
    int64_t *arrivals;    /* NULL while they follow one another */
    ice__row_link *links; /* for the first `linked` rows; the living ones are in the index */
    size_t linked, link_capacity;
} ice__row_page;

/* An open-addressed table with a slot for each ring: its tag, and the place of its first row. */
typedef struct ice__row_index {
    struct ice__row_slot {
        uint32_t tag; /* 0 if the slot is free */
        ice__row_place first;
    } * slots;
    size_t capacity;
} ice__row_index;

struct ice__mutable {
    ice__source source;
    uv_mutex_t *lock;
    ice__memory *memory;
    size_t page_rows;
    unsigned row_bits; /* of a place */

    ice__row_page **pages; /* in order of arrival */
    size_t page_count, page_capacity;
    ice__row_page **numbered; /* by number, with gaps */
    size_t number_count, number_capacity;
    uint64_t rows;
    int64_t next_arrival;
    ice__row_index index; /* without slots until the first delete */

    /* The transaction. */
    uint64_t inserted;
    ice__row_place *removed;
    size_t removed_count, removed_capacity;
    bool is_untidy; /* some page should be rewritten once it ends */
};

static inline ice__row_place ice__place_in(const ice__mutable *table, const ice__row_page *page,
                                           size_t row) {
    return (ice__row_place)(page->number << table->row_bits | row);
}
static inline ice__row_page *ice__page_at(const ice__mutable *table, ice__row_place place) {
    return table->numbered[place >> table->row_bits];
}
static inline size_t ice__row_at(const ice__mutable *table, ice__row_place place) {
    return place & ((1U << table->row_bits) - 1);
}
static inline ice__row_link *ice__link_at(const ice__mutable *table, ice__row_place place) {
    return &ice__page_at(table, place)->links[ice__row_at(table, place)];
}
static inline int64_t ice__arrival_in(const ice__row_page *page, size_t row) {
    return page->arrivals ? page->arrivals[row] : page->first_arrival + (int64_t)row;
}
static inline bool ice__is_dead(const uint64_t *dead, size_t row) {
    return dead && dead[row / 64] >> row % 64 & 1;
}

/* ---- Pages ----------------------------------------------------------------------------------- */

/* Makes an empty page, and puts it last. */
ICE__MUST_USE ice_error *ice__page_add(ice__mutable *table, ice__row_page **out);
void ice__page_release(ice__row_page *page);
ICE__MUST_USE ice_error *ice__page_append(ice__row_page *page, const ice__batch *rows);
/* Makes sure that rows of the page can be marked dead. */
ICE__MUST_USE ice_error *ice__page_allow_deaths(const ice__mutable *table, ice__row_page *page);
/* Gives the living among `count` of a page's rows. `*picks` says which they are, counting from
 * `start`, or is NULL if all are. */
ICE__MUST_USE ice_error *ice__living_rows(ice__arena *arena, const ice__batch *rows,
                                          const uint64_t *dead, size_t start, size_t count,
                                          ice__batch *out, const uint32_t **picks);
/* Whether the page is mostly dead rows, or too small to be worth a page. */
bool ice__page_is_sparse(const ice__mutable *table, const ice__row_page *page);
/* Rewrites sparse pages, together with small neighbours. A failure only leaves them sparse. */
ICE__MUST_USE ice_error *ice__pages_tidy(ice__mutable *table, ice__worker *worker);

/* ---- The index ------------------------------------------------------------------------------- */

/* Gives the tags of flat rows. */
ICE__MUST_USE ice_error *ice__row_tags(ice__arena *arena, const ice__batch *rows, uint32_t **out);
/* Has the cache fetch what deleting rows with these tags will touch. */
void ice__index_prefetch(const ice__mutable *table, const uint32_t *tags, size_t count);
/* Finds the earliest row that equals one of a flat batch. */
bool ice__mutable_index_find(const ice__mutable *table, const ice__batch *rows, size_t row,
                             uint32_t tag, ice__row_place *out);
void ice__index_remove(ice__mutable *table, ice__row_place place);
/* Undoes the latest removal that has not been undone. */
void ice__index_restore(ice__mutable *table, ice__row_place place);
void ice__index_move(ice__mutable *table, ice__row_place from, ice__row_place to);

/* ---- Snapshots ------------------------------------------------------------------------------- */

extern const ice__source_class ice__mutable_class;
