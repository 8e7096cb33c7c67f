/* A position in one column chunk. It only moves forward, and holds one page and the dictionary. */
#pragma once

#include "io/parquet/pages.h"
#include "io/parquet/values.h"

/* What one thread's cursors share. */
typedef struct ice__pq_workspace {
    ice__worker *worker;
    ice__isa isa;
    const ice__pq_decode_kernels *kernels;
    ice__pq_codecs codecs;
    /* Room for a piece at each stage. Strings are the widest values. */
    _Alignas(ice__i128) ice__string decoded[ICE__PQ_PIECE + ICE__PQ_SLACK];
    _Alignas(ice__i128) ice__string dense[ICE__PQ_PIECE + ICE__PQ_SLACK];
    uint32_t ranks[ICE__PQ_PIECE];
    uint8_t levels[ICE__PQ_PIECE + ICE__PQ_SLACK], valid[ICE__PQ_PIECE + ICE__PQ_SLACK];
} ice__pq_workspace;

typedef struct ice__pq_dictionary {
    ice__pq_page page; /* its offset is 0 if there is none */
    ice__arena arena;
    void *entries; /* NULL until first used; followed by one that stands for NULL */
    size_t count;
    uint8_t *valid; /* NULL until a NULL is met */
    uint64_t id;
    bool is_ascii;
} ice__pq_dictionary;

typedef struct ice__pq_cursor {
    ice__pq_workspace *workspace;
    const ice__pq_leaf *leaf;
    const ice__pq_chunk_details *chunk;
    size_t group;
    ice__pq_pages pages;
    ice__pq_dictionary dictionary;

    uint64_t row;           /* in the row group */
    uint64_t entries_later; /* in the pages after this one */
    size_t entries_left;    /* in this one */
    ice__pq_page page;
    bool is_loaded;
    ice__arena page_arena;
    ice__pq_runs definitions, repetitions;
    ice__pq_values values;
    /* In lists a row ends where the next begins, so repetition levels are read ahead. */
    const uint8_t *ahead, *ahead_end;
    uint8_t *ahead_room;
} ice__pq_cursor;

/* Values as they are gathered from pages, in the worker's scratch. Start with zeros. */
typedef struct ice__pq_harvest {
    size_t count, capacity;
    bool may_keep_codes;
    bool may_exceed_ascii;
    uint32_t *codes; /* instead of values, for as long as all come from the dictionary */
    char *values;
    uint8_t *valid;
    size_t secured; /* this many values do not point into the current page */
} ice__pq_harvest;

/* A cursor starts as zeros, and may serve one chunk after another. */
void ice__pq_cursor_start(ice__pq_cursor *self, ice__pq_workspace *workspace,
                          const ice__pq_file *file, size_t group, size_t leaf);
void ice__pq_cursor_free(ice__pq_cursor *self);

/* Reads the wanted rows of a column that is not nested, counting them from the row `origin`. Pages
 * without a wanted row are not loaded. */
ICE__MUST_USE ice_error *ice__pq_read_flat(ice__pq_cursor *self, uint64_t origin,
                                           const ice__pq_selection *wanted, ice__vector *out);

/* Reads the rows start..start+rows-1 of a nested column. `cursors` are those of its leaves. */
ICE__MUST_USE ice_error *ice__pq_read_nested(const ice__pq_node *column, ice__pq_cursor *cursors,
                                             uint64_t start, size_t rows, ice__vector *out);

/* ---- The steps that those two share ---------------------------------------------------------- */

/* Says in which file, column, row group and page an error arose. NULL stays NULL. */
ICE__MUST_USE ice_error *ice__pq_cursor_locate(const ice__pq_cursor *self, ice_error *error);
ICE__MUST_USE ice_error *ice__pq_damaged_levels(void);

/* Moves to a row of a leaf outside lists, or for any leaf to `self->row`, and loads the page
 * that has the next entry. Strings in `harvest` survive that. */
ICE__MUST_USE ice_error *ice__pq_cursor_seek(ice__pq_cursor *self, uint64_t row,
                                             ice__pq_harvest *harvest);
/* Passes over up to ICE__PQ_PIECE entries of the page, but not over their repetition levels. */
ICE__MUST_USE ice_error *ice__pq_cursor_skip(ice__pq_cursor *self, size_t entries);

/* Adds `count` slots: NULL where `valid` is 0, and otherwise the page's wanted values. */
ICE__MUST_USE ice_error *ice__pq_harvest_add(ice__pq_harvest *self, ice__pq_cursor *cursor,
                                             const ice__pq_selection *wanted, const uint8_t *valid,
                                             size_t count);
/* Copies the strings that point into the cursor's page. */
ICE__MUST_USE ice_error *ice__pq_harvest_secure(ice__pq_harvest *self,
                                                const ice__pq_cursor *cursor);
ICE__MUST_USE ice_error *ice__pq_harvest_finish(ice__pq_harvest *self, ice__pq_cursor *cursor,
                                                ice__vector *out);
