/* Joining flat vectors end to end, and weighing them. */
#pragma once

#include "column/vector.h"

/* Some rows of a flat vector. */
typedef struct ice__piece {
    const ice__vector *vector;
    size_t start, rows;
} ice__piece;

/* Gives the pieces, of which there is at least one, as one flat vector. Text stays where it is. */
ICE__MUST_USE ice_error *ice__vector_concat(ice__arena *arena, const ice__piece *pieces,
                                            size_t count, ice__vector *out);

/* About how many bytes a copy of these rows would take. */
size_t ice__vector_weight(const ice__vector *vector, size_t start, size_t rows);
size_t ice__batch_weight(const ice__batch *batch);
