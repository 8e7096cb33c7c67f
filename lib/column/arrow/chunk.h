/* Rows at rest. A chunk is an Arrow struct array, so tables go in and out without a copy. */
#pragma once

#include "base/memory.h"

typedef struct ice__chunk {

    struct ArrowArray array;
} ice__chunk;

/* A table's chunks in order, none of them empty. Start with {0}. */
typedef struct ice__chunks {
    struct ice__placed_chunk {
        ice__chunk *chunk;
        uint64_t first_row;
    } * items;
    size_t count, capacity;
    uint64_t rows;
} ice__chunks;

/* Moves an array to the end of the list, or on failure releases it. */
ICE__MUST_USE ice_error *ice__chunks_add(ice__chunks *chunks, struct ArrowArray *array);
/* Moves all of `more` to the end. */
ICE__MUST_USE ice_error *ice__chunks_move(ice__chunks *chunks, ice__chunks *more);
void ice__chunks_free(ice__chunks *chunks);
/* Whether any chunk has codes into a dictionary for this column, or with ICE__NONE for any. */
bool ice__chunks_have_codes(const ice__chunks *chunks, size_t column);
/* About the memory of chunks that Icefold built, were their codes spelled out. */
uint64_t ice__chunks_bytes(const ice__chunks *chunks);
/* The index of the chunk that holds a row. */
size_t ice__chunks_find(const ice__chunks *chunks, uint64_t row);

/* Gives an array that shares the buffers of a chunk that Icefold built, and keeps them alive. */
ICE__MUST_USE ice_error *ice__chunk_export(const ice__chunk *chunk, struct ArrowArray *out);
