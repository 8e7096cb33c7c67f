/* Digests of whole rows, as the format of images defines them (docs/images.md). Stored hashes rest
 * on these, so unlike the hashes of keys they may never change. */
#pragma once

#include "column/vector.h"

/* Gives a digest for each row, of any number. It covers the exact bits of the values, but not the
 * columns' names or types. */
ICE__MUST_USE ice_error *ice__row_digests(ice__arena *scratch, const ice__batch *batch,
                                          ice__digest *out);

/* Sums are taken modulo 2^128. */
static inline ice__digest ice__digest_plus(ice__digest a, ice__digest b) {
    uint64_t low = a.low + b.low;
    return (ice__digest){low, a.high + b.high + (low < a.low)};
}

/* The sum of some rows' digests, which ignores their order. */
ice__digest ice__sum_of_rows(const ice__digest *rows, size_t count);
/* A sum that depends on each row's position, of which the first is given. */
ice__digest ice__sum_of_placed_rows(const ice__digest *rows, size_t count, uint64_t position);
