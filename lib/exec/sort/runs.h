/* Sorted runs, in memory or on disk, and their merging.
 *
 * A run is cut into blocks, and its index has the keys of each block's first row. Sorting the
 * indexes of all runs shows where to cut the whole order into parts of even size, without looking
 * at other rows. Each part is then finished alone, by sorting its slice of every run together. */
#pragma once

#include "column/column.h"
#include "exec/chunks.h"
#include "exec/sort/sorter.h"
#include "io/spill.h"

/* An index has the keys, and then these columns of uint64. */
enum { ICE__BLOCK_FIRST_ROW, ICE__BLOCK_OFFSET, ICE__BLOCK_BYTES, ICE__BLOCK_COLUMNS };

/* What the runs of one sort share. */
typedef struct ice__run_layout {
    ice__ordering how; /* its schema includes the row numbers, if there are any */
    ice__schema index_schema;
    ice__sort_column *index_keys;
    size_t part_bytes; /* how much a thread may sort at once */
} ice__run_layout;

/* A run in memory lies in up to this many segments, each of which is freed once it is merged. */
#define ICE__RUN_SEGMENTS 4

typedef struct ice__run_segment {
    ice__arena arena;
    ice__batch rows;
    atomic_size_t readers; /* the parts that have yet to finish with it */
} ice__run_segment;

typedef struct ice__sorted_run {
    ice__place place;
    uint64_t row_count, bytes;
    uint32_t first_number; /* what its row numbers count from */

    /* In memory. */
    ice__batch index;
    ice__run_segment *segments;
    size_t segment_count, block_rows, segment_blocks;
    /* On disk. */
    ice__extent index_extent;
    size_t block_count;
} ice__sorted_run;

/* Copies sorted rows into a run whose `bytes` are set. Its index lies in `arena`. */
ICE__MUST_USE ice_error *ice__run_keep(const ice__run_layout *layout, ice__worker *worker,
                                       const ice__batch *sorted, ice__arena *arena,
                                       ice__sorted_run *run);
/* Also after ice__run_keep has failed. */
void ice__run_free_segments(ice__sorted_run *run);

/* Writes a run to disk, some sorted rows at a time. Start with the first four fields. */
typedef struct ice__run_writer {
    const ice__run_layout *layout;
    ice__spill *spill;
    size_t block_bytes;
    ice__sorted_run *run; /* its counts start at 0 */
    ice__rows index;
} ice__run_writer;

ICE__MUST_USE ice_error *ice__run_write(ice__run_writer *writer, ice__worker *worker,
                                        const ice__batch *sorted);
/* Writes the index unless there is an `error`, which it returns, and frees the writer. */
ICE__MUST_USE ice_error *ice__run_close(ice__run_writer *writer, ice__worker *worker,
                                        ice_error *error);

/* A plan to merge runs, which are in the order of the input. */
typedef struct ice__merge {
    const ice__run_layout *layout;
    ice__spill *spill; /* NULL if the runs are in memory */
    const ice__sorted_run *runs;
    size_t run_count, part_count;

    const ice__sort_key *fences; /* the first row of every block of every run */
    const uint64_t *blocks[ICE__BLOCK_COLUMNS];
    size_t *first_block; /* of each run */
    /* For the start of each part and the end of the last: the fence there, or ICE__NONE at the ends
     * of the whole order, and how many fences of each run come before it. */
    size_t *splitters;
    uint32_t *passed;
} ice__merge;

/* Completes a plan that has its first four fields, and at least one run. */
ICE__MUST_USE ice_error *ice__merge_plan(ice__merge *merge, ice__worker *worker, ice__arena *arena);
/* Gives a part, with all the layout's columns, in the worker's scratch. */
ICE__MUST_USE ice_error *ice__merge_part(const ice__merge *merge, ice__worker *worker, size_t part,
                                         ice__batch *out);
/* Says that nothing reads a part's rows any more. */
void ice__merge_leave_part(const ice__merge *merge, size_t part);
