/* Answers a join's inequalities by searching. Each of the index's lists is sorted by the first
 * bound, nearest match first, so that a probe row's candidates are a slice of its list. A tree of
 * maxima then skips the candidates that fail the second bound, as in a band or overlap join. */
#pragma once

#include "exec/join/index.h"
#include "exec/join/shape.h"
#include "exec/join/store.h"

typedef struct ice__ranges ice__ranges;

/* The build rows that some probe rows have yet to be paired with. */
typedef struct ice__candidates {
    size_t count;
    uint32_t *probe_rows;
    const uint32_t **next;
    uint32_t *remaining;
    const int64_t *floors; /* by probe row: what the second bound asks for; NULL without one */
} ice__candidates;

/* The most memory that a row takes. */
#define ICE__RANGES_ROW_BYTES 56

/* Sorts the lists of an index in which every head is a list. `out` is set even on failure. */
ICE__MUST_USE ice_error *ice__ranges_build(ice__crew crew, const ice__join_shape *shape,
                                           const ice__store *store, const ice__index *index,
                                           ice__ranges **out);
void ice__ranges_destroy(ice__ranges *ranges); /* NULL is fine */

/* Narrows candidates that are whole lists, possibly to nothing. */
ICE__MUST_USE ice_error *ice__ranges_narrow(const ice__ranges *ranges, ice__worker *worker,
                                            const ice__batch *probe, ice__candidates *candidates);

/* Moves up to `most` rows that reach `floor` out of a slice of a list, and returns how many. */
size_t ice__ranges_take(const ice__ranges *ranges, int64_t floor, const uint32_t **next,
                        uint32_t *remaining, size_t most, uint32_t *out);
