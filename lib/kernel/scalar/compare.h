/* Comparisons, in the order of column/cell.h. */
#pragma once

#include "kernel/call.h"

/* Bit 0 accepts a left side that is below the right, bit 1 an equal one, and bit 2 one above. */
typedef enum ice__comparison {
    ICE__IS_BELOW = 1,
    ICE__IS_EQUAL,
    ICE__IS_AT_MOST,
    ICE__IS_ABOVE,
    ICE__IS_UNEQUAL,
    ICE__IS_AT_LEAST
} ice__comparison;

static inline ice__comparison ice__comparison_negated(ice__comparison comparison) {
    return (ice__comparison)(comparison ^ 7);
}
/* The same test with its sides exchanged. */
static inline ice__comparison ice__comparison_mirrored(ice__comparison comparison) {
    return (ice__comparison)((comparison & 1) << 2 | (comparison & 2) | comparison >> 2);
}
/* `order` is negative, zero or positive. */
static inline bool ice__comparison_holds(ice__comparison comparison, int order) {
    return comparison >> ((order >= 0) + (order > 0)) & 1;
}

/* Writes 1 or 0 for each row of two flat vectors of one type; either, where a side is NULL. If
 * `right` is constant and not nested, it needs only one row. */
void ice__compare(ice__isa isa, ice__comparison comparison, const ice__vector *left,
                  const ice__vector *right, size_t rows, uint8_t *out);

/* A kernel's options. */
typedef struct ice__compare_options {
    ice__comparison comparison;
    /* A third argument has the 64-bit integers that the doubles of this side were rounded from. */
    size_t rounded_side;
} ice__compare_options;

ICE__MUST_USE ice_error *ice__compare_kernel(const ice__call *call);
/* The same for ICE__IS_EQUAL, but it sees NULLs, which equal each other. */
ICE__MUST_USE ice_error *ice__identical_kernel(const ice__call *call);

/* Writes each row's answer, exclusive-ored with `flip`. */
typedef void (*ice__compare_loop)(const ice__vector *left, const ice__vector *right, size_t rows,
                                  uint8_t flip, uint8_t *out);

typedef struct ice__compare_loop_table {
    ice__compare_loop equal[ICE__STORAGE_COUNT], below[ICE__STORAGE_COUNT]; /* or NULL */
} ice__compare_loop_table;

ICE__DECLARE_FOR_ISAS(ice__compare_loop_table, ice__compare_loops);
