/* A window's rows in its order, with the places where partitions and groups of peers begin.
 *
 * Functions are evaluated on one stretch of those rows at a time. A stretch knows how far its
 * partitions reach beyond it, so a partition of any size is shared among threads and may stay on
 * disk. */
#pragma once

#include "exec/kept.h"
#include "exec/sort/sorter.h"

/* The two kinds of run in sorted rows. Peers are the rows of a partition with equal order keys. */
typedef enum ice__run_kind { ICE__PARTITIONS, ICE__PEERS, ICE__RUN_KINDS } ice__run_kind;

/* The bit in a row's mark that says a run begins there. */
#define ICE__BEGINS(kind) (1U << (kind))

/* The note on each chunk. */
typedef struct ice__chunk_edges {
    ice__vector *keys; /* of its first row and its last */
    /* The rows before `head_end` belong to a run that began in an earlier chunk, at `start`. The
     * last run begins at `tail_first`, or before the chunk does, and goes on to `end`. */
    struct ice__run_edges {
        uint32_t start, head_end, tail_first, end;
    } runs[ICE__RUN_KINDS];
    uint32_t tail_peers; /* how many groups of peers begin after `tail_first` of the partitions */
    uint32_t dense_rank; /* of its first row */
} ice__chunk_edges;

typedef struct ice__arrangement {
    /* Set by the caller. The keys are those of the partition, then those of the order. */
    ice__schema schema;
    const ice__sort_column *keys;
    size_t key_count, partition_key_count;
    size_t sort_key_count; /* the input is in the order of the other keys already */
    size_t kept_count;     /* the first columns, which functions read */
    bool needs_peers;

    /* The kept columns, then marks if any key is marked, then places in the input if it was sorted.
     */
    ice__kept *rows;
} ice__arrangement;

/* Drains `input`, which has the columns of `schema`. */
ICE__MUST_USE ice_error *ice__arrange(ice__run *run, ice__stream *input, ice__arrangement *self);

static inline const ice__chunk_edges *ice__edges_of(const ice__arrangement *self, size_t chunk) {
    return self->rows->chunks[chunk].note;
}

/* Rows of one partition, or else whole partitions. */
typedef struct ice__window_stretch {
    const ice__arrangement *arrangement;
    ice__worker *worker; /* everything is made in its scratch */
    ice__row_range rows;
    size_t count;
    bool is_one_partition;
    ice__row_range outer[ICE__RUN_KINDS]; /* from the first row's run to the last row's */
    uint32_t dense_rank;                  /* of the first row */
    const uint8_t *marks;                 /* that of the first row means nothing */
    const uint32_t *starts[ICE__RUN_KINDS], *ends[ICE__RUN_KINDS];
} ice__window_stretch;

/* Cuts the chunks first..end-1 into one to three stretches. */
ICE__MUST_USE ice_error *ice__stretches_of(const ice__arrangement *self, ice__worker *worker,
                                           size_t first, size_t end, ice__window_stretch out[3],
                                           size_t *count);

/* For each row, the first row of its run, and the row after the last. */
ICE__MUST_USE ice_error *ice__run_starts(ice__window_stretch *stretch, ice__run_kind kind,
                                         const uint32_t **out);
ICE__MUST_USE ice_error *ice__run_ends(ice__window_stretch *stretch, ice__run_kind kind,
                                       const uint32_t **out);

static inline ice_error *ice__stretch_load(const ice__window_stretch *stretch, size_t column,
                                           ice__row_range rows, ice__vector *out) {
    return ice__kept_load(stretch->arrangement->rows, &stretch->worker->scratch, column, rows, out);
}
