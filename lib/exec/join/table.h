/* A join's table: the build side's rows, and the means to find those with a probe row's keys. */
#pragma once

#include "exec/join/codes.h"
#include "exec/join/entries.h"
#include "exec/join/ranges.h"

typedef struct ice__join_table {
    ice__run *run;
    const ice__join_shape *shape;
    ice__store *store; /* the caller appends to this */

    /* Set by ice__join_table_build. */
    ice__range *key_ranges; /* for each key; see ice__widen_keys */
    ice__key_coder coder;
    ice__index index;
    ice__ranges *ranges;        /* NULL unless the lists are sorted */
    const ice__join_test *test; /* what a candidate pair has yet to pass */
    _Atomic uint8_t *marks;     /* by row, where it matters which build rows have a match */
    ice__entry_answers *known;  /* for each worker */
} ice__join_table;

/* A table that is all zeros, or whose init failed, may be freed. */
ICE__MUST_USE ice_error *ice__join_table_init(ice__join_table *table, ice__run *run,
                                              const ice__join_shape *shape);
void ice__join_table_free(ice__join_table *table);

/* The memory that building takes beyond the rows themselves. */
size_t ice__join_table_overhead(const ice__join_shape *shape, size_t rows);
/* That and the rows so far. */
size_t ice__join_table_bytes(const ice__join_table *table);

ICE__MUST_USE ice_error *ice__join_table_build(ice__join_table *table, ice__crew crew);

/* Gives the head (index.h) of each row of a laid out probe batch. */
ICE__MUST_USE ice_error *ice__join_table_find(const ice__join_table *table, ice__worker *worker,
                                              const ice__batch *probe, uint32_t **heads);
