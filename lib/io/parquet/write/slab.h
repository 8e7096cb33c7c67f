/* Rows that wait to be written. Text that repeats is numbered as it arrives, while it is in cache,
 * so that it is never copied. */
#pragma once

#include "column/column.h"
#include "io/parquet/write/dictionary.h"

typedef struct ice__pq_stash {
    ice__column column;          /* of uint32 codes, while the numbering is kept */
    ice__pq_numbering numbering; /* its width is 0 if it is not kept */
} ice__pq_stash;

typedef struct ice__pq_slab {
    ice__schema schema;
    size_t rows;
    struct ice__pq_slab *next;
    ice__pq_stash stashes[];
} ice__pq_slab;

/* Makes room for `rows` rows. `out` is to be freed even if this fails. */
ICE__MUST_USE ice_error *ice__pq_slab_new(ice__memory *memory, ice__schema schema, size_t rows,
                                          ice__pq_slab **out);
/* Also frees those after it. NULL is fine. */
void ice__pq_slabs_free(ice__pq_slab *slab);
size_t ice__pq_slab_bytes(const ice__pq_slab *slab);

ICE__MUST_USE ice_error *ice__pq_slab_append(ice__pq_slab *slab, ice__arena *scratch,
                                             const ice__batch *batch);
/* Appends the last `rows` rows of another slab. */
ICE__MUST_USE ice_error *ice__pq_slab_append_tail(ice__pq_slab *slab, ice__arena *scratch,
                                                  const ice__pq_slab *other, size_t rows);
