/* The least and greatest values of pages and chunks. */
#pragma once

#include "base/isa.h"
#include "io/parquet/write/layout.h"

/* Start with zeros. */
typedef struct ice__pq_extremes {
    const ice__type *type;                   /* NULL until there is a value */
    bool is_unordered;                       /* there was a NaN or an interval */
    _Alignas(ice__i128) ice__string ends[2]; /* room for two values of any type, side by side */
} ice__pq_extremes;

/* The values are not NULL, and their text outlasts the extremes. */
void ice__pq_extremes_add(ice__pq_extremes *self, ice__isa isa, const ice__type *type,
                          const void *values, size_t count);

/* Fills in the range, if one can be stated. Long strings are cut to shorter bounds. */
ICE__MUST_USE ice_error *ice__pq_extremes_state(const ice__pq_extremes *self,
                                                const ice__pq_leaf *leaf, ice__arena *arena,
                                                ice__pq_statistics *out);
