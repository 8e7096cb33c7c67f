/* How columns are laid out as leaves, and their rows as levels and stored values. */
#pragma once

#include "io/parquet/schema.h"

typedef struct ice__pq_layout {
    ice__pq_footer footer; /* without row groups */
    ice__pq_schema schema; /* as a reader will see it */
    /* For each leaf, the details that all its chunks share: the physical type and the path. */
    ice__pq_chunk_details *blanks;
} ice__pq_layout;

ICE__MUST_USE ice_error *ice__pq_layout_plan(ice__arena *arena, ice__schema schema,
                                             ice__pq_layout *out);

/* One leaf's entries for some rows. */
typedef struct ice__pq_shreds {
    size_t count;
    /* NULL if every entry has a value, and outside lists. Zeros follow, to a multiple of eight. */
    uint32_t *definitions, *repetitions;
    const ice__type *type;
    const void *values; /* those that are not NULL */
    size_t value_count;
} ice__pq_shreds;

/* The index of the child that holds a leaf. */
size_t ice__pq_child_with(const ice__pq_node *node, size_t leaf);

/* `vector` is flat, and holds the column that `node` describes. */
ICE__MUST_USE ice_error *ice__pq_shred(ice__arena *arena, ice__isa isa, const ice__pq_node *node,
                                       size_t leaf, const ice__vector *vector, size_t start,
                                       size_t rows, ice__pq_shreds *out);

/* Gives values as a reader decodes them: the reverse of ice__pq_convert. */
ICE__MUST_USE ice_error *ice__pq_to_stored(ice__arena *arena, const ice__type *type,
                                           const void *values, size_t count, const void **out);
