/* Sources: where rows come from. A source is an immutable, shared view of some files or memory as
 * they were when it was opened. When the files change, or a guessed type proves wrong, another
 * source takes its place and the plans above it are checked again. */
#pragma once

#include "column/stream.h"
#include "io/file.h"

typedef struct ice__source ice__source;

/* Every row that is wanted has low <= column <= high, in the order of ice__cell_compare. */
typedef struct ice__bound {
    size_t column;                 /* among the scan's columns */
    const ice__vector *low, *high; /* one row of the column's type, or NULL for no bound */
    /* NULL, or for integers with both bounds a bit for each from `low` on: whether it is wanted. */
    const uint64_t *members;
} ice__bound;

/* A test that wanted rows pass. */
typedef struct ice__row_test {
    const size_t *columns; /* among the scan's columns */
    size_t column_count;
    /* `batch` has just those columns, which may be dictionary codes. Lists the rows that pass in
     * `picks`, which has room for batch->rows + 64. */
    ice_error *(*select)(const struct ice__row_test *self, ice__worker *worker,
                         const ice__batch *batch, uint32_t *picks, size_t *count);
    void *context;
} ice__row_test;

typedef struct ice__scan {
    const size_t *columns; /* of the source's schema, rising; there may be none */
    size_t column_count;
    const ice__bound *bounds; /* hints, for skipping files, row groups and pages */
    size_t bound_count;
    /* Only given to a source with `applies_tests`, which must then apply them all, in order: a
     * test sees no row that an earlier one rejected. */
    const ice__row_test *tests;
    size_t test_count;
} ice__scan;

/* Estimates for the optimiser. */
typedef struct ice__column_statistics {
    double distinct; /* 0 if unknown */
    bool has_range;
    double low, high; /* as ice__cell_double gives them; dates in days and times in ticks */
} ice__column_statistics;

typedef struct ice__source_class {
    bool applies_tests;
    /* Scanning twice beats keeping the rows of one scan, and morsels may be passed over. */
    bool cheap_to_rescan;
    /* Gives a stream in the run's arena, and adds to run->bytes_parsed as it is read. A value that
     * does not fit a guessed type makes the read fail with ice__wrong_guess(). The source and the
     * scan outlive the run. */
    ice_error *(*scan)(ice__source *self, ice__run *run, const ice__scan *scan, ice__stream **out);
    /* Optional: looks at the files again. Gives NULL in `out` if this source still stands. */
    ice_error *(*refresh)(ice__source *self, ice__run *run, ice__source **out);
    /* Optional: reads every row to settle the types of the columns marked in `wanted` (NULL for
     * all). Gives a source in which they are no longer guesses, or NULL if none was one. After a
     * wrong guess the new source must differ, or this must fail. */
    ice_error *(*confirm)(ice__source *self, ice__run *run, const bool *wanted, ice__source **out);
    /* Optional: for a text column, says which value on which line made it so. */
    void (*explain_type)(ice__source *self, ice__run *run, size_t column, ice__buffer *out);
    /* Optional; `out` starts as zeros. */
    void (*statistics)(ice__source *self, size_t column, ice__column_statistics *out);
} ice__source_class;

/* A source lives in its own arena, and frees what else it holds through ice__arena_defer. */
struct ice__source {
    const ice__source_class *methods;
    atomic_size_t references;
    ice__arena arena;

    ice__schema schema;
    const char *description; /* for plans, such as `csv "trips.csv"`; never has credentials */
    ice__digest identity;    /* of the format, the absolute paths as given, and every option */
    double estimated_rows;
    bool may_gain_columns; /* `confirm` may find columns that the sample lacked */

    /* The rows are a function of `identity`, these files' paths, and the bytes read from them. */
    ice__file *const *files;
    size_t file_count;
    bool cacheable; /* false for pipes, memory, and URLs without a stamp */
};

/* Gives a zeroed struct of `size` bytes that starts with a source, or NULL. */
ice__source *ice__source_new(const ice__source_class *methods, size_t size);
ice__source *ice__source_retain(ice__source *source);
void ice__source_release(ice__source *source); /* NULL is fine */
/* Hands a reference to the arena, which releases it when freed, or at once if this fails. */
ICE__MUST_USE ice_error *ice__source_release_with(ice__arena *arena, ice__source *source);
