/* A change to a relation: rows with signed multiplicities. */
#pragma once

#include "column/vector.h"

typedef struct ice__delta {
    ice__batch batch;
    const int64_t *weights; /* NULL if every row comes once */
} ice__delta;

static inline int64_t ice__weight_of(const int64_t *weights, size_t row) {
    return weights ? weights[row] : 1;
}
