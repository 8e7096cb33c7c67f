/* Reading a file in blocks, on many threads, as batches of fields.
 *
 * Blocks are equal ranges of bytes, and each has the records that follow a line end within it. A
 * block cannot know whether it starts inside quotes, so it guesses, finds where its records end,
 * and then waits to hear where its predecessor's ended. No row or error leaves it before that. */
#pragma once

#include "io/csv/kernels.h"
#include "io/csv/layout.h"

typedef struct ice__csv_reader {
    const ice__csv_layout *layout;
    const size_t *fields; /* those that are used: distinct, in any order */
    size_t field_count;

    ice__csv_pattern pattern;
    const uint32_t *ranks; /* of each separator of a record among the wanted ones */
    size_t wanted_count;   /* in a record */

    uint64_t start;                /* of the stretch that is read */
    uint64_t origin, end;          /* of the first block and the last */
    uint64_t share_end;            /* of the stretch; `end` may stop short of blank lines */
    const ice__part_scan *request; /* NULL unless this is a scan */
    size_t block_bytes, block_count;
    /* Optional, for a format with no quotes and a syntax of its own. It is given the visitor's
     * context, and the records from `start` up to `stop` of each block that is not regular. */
    ice_error *(*visit_irregular)(void *context, ice__worker *worker, const ice__csv_text *text,
                                  const char *start, const char *stop);

    atomic_size_t settled_blocks; /* those whose ends are known */
    uint64_t next_start;          /* the last of those ends, which only the next block touches */
    atomic_bool has_quotes, has_guessed_wrong;
} ice__csv_reader;

/* The reader lives in `arena`. A `block_bytes` of 0 chooses a size for scanning. */
ICE__MUST_USE ice_error *ice__csv_reader_new(ice__arena *arena, const ice__settings *settings,
                                             const ice__csv_layout *layout, const size_t *fields,
                                             size_t field_count, size_t block_bytes,
                                             ice__csv_reader **out);

/* Makes a new reader read the request's stretch, and note where its blocks end. */
void ice__csv_reader_aim(ice__csv_reader *reader, const ice__part_scan *request);

/* A block's share of the stretch's size. */
uint64_t ice__csv_block_share(const ice__csv_reader *reader, size_t block);

typedef struct ice__csv_batch {
    const ice__csv_reader *reader;
    const ice__csv_spans *columns; /* for each of the reader's fields */
    size_t rows;

    const ice__csv_text *text; /* these three locate the rows */
    const char *block_start;
    size_t first_row;
} ice__csv_batch;

/* worker->scratch is rewound after each call. */
typedef ice_error *ice__csv_visitor(void *context, ice__worker *worker,
                                    const ice__csv_batch *batch);

/* Blocks are read once, and start in rising order with none left out. */
ICE__MUST_USE ice_error *ice__csv_read_block(ice__csv_reader *reader, ice__worker *worker,
                                             size_t block, ice__csv_visitor *visit, void *context);

/* Where a row's record starts in the file. Slow: for messages. */
uint64_t ice__csv_row_offset(const ice__csv_batch *batch, size_t row);

static inline ice__csv_field ice__csv_field_at(const ice__csv_spans *spans, size_t row) {
    return (ice__csv_field){spans->base + spans->before[row] + 1, spans->base + spans->after[row]};
}
