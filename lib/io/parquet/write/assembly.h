/* Lays encoded chunks end to end as a file, and follows them with their indexes and the footer. */
#pragma once

#include "io/parquet/write/chunk.h"

/* Start with the first two fields. */
typedef struct ice__pq_assembly {
    ice_error *(*write)(void *destination, const void *bytes, size_t length);
    void *destination;

    int64_t size;
    ice__pq_footer footer;
    size_t leaf_count, group_capacity;
    ice__arena arena;
    ice__buffer column_indexes, offset_indexes;
} ice__pq_assembly;

ICE__MUST_USE ice_error *ice__pq_assembly_begin(ice__pq_assembly *self,
                                                const ice__pq_layout *layout, ice__memory *memory);
/* Writes a row group, from a chunk for each leaf. */
ICE__MUST_USE ice_error *ice__pq_assembly_add(ice__pq_assembly *self, ice__pq_encoded_chunk *chunks,
                                              size_t rows);
ICE__MUST_USE ice_error *ice__pq_assembly_finish(ice__pq_assembly *self);
void ice__pq_assembly_free(ice__pq_assembly *self);
