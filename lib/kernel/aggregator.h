/* How an aggregate is computed. One definition serves threads, partitions and windows. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

/* Where a run of groups keep one aggregate's states: group g's is at base + g * stride. A state
 * that is all zeros is the empty one. States are 8-byte aligned. */
typedef struct ice__states {
    char *base;
    size_t stride;
    ice__arena *heap; /* for what states point to, such as text; lives as long as they do */
} ice__states;

typedef struct ice__aggregator ice__aggregator;

/* What a step reads. Rows that `where=` rejects are already gone. */
typedef struct ice__aggregate_input {
    const ice__vector *args; /* flat; then the keys of order_by=, then the position if wanted */
    size_t rows;
    const uint32_t *groups; /* each row's group; NULL if all belong to group 0 */
    ice__arena *scratch;
} ice__aggregate_input;

/* The states of the rows that leave a group, and of those that are about to join it. */
typedef struct ice__exchange {
    const void *gone, *come;
    double gone_mass, come_mass; /* of a float64 argument: the sums of its absolute values */
} ice__exchange;

struct ice__aggregator {
    const ice__type *type; /* of the result */
    const void *options;   /* what the function's bind prepared */
    ice__isa isa;

    /* An aggregate with a small state has these. */
    size_t state_size;   /* a multiple of 8 */
    bool wants_position; /* a last argument, int64, that rises with the order of the input */
    ice_error *(*step)(const ice__aggregator *self, ice__states states,
                       const ice__aggregate_input *input);
    /* Merges state i of `from` into state groups[i] of `into`. Text is copied to into.heap. */
    ice_error *(*merge)(const ice__aggregator *self, ice__states into, const uint32_t *groups,
                        ice__states from, size_t count);
    /* `out` has the result's type, room for `count` values, and `valid` set to ones. */
    ice_error *(*finish)(const ice__aggregator *self, ice__states states, size_t count,
                         ice__arena *arena, ice__vector *out);

    /* One that needs all of a group's values, such as a median, has this instead. Group g is rows
     * starts[g] to starts[g + 1] - 1 of the flat `args`, in order; the function may reorder them.
     * `out` is prepared as for `finish`. */
    ice_error *(*of_groups)(const ice__aggregator *self, ice__vector *args, const uint32_t *starts,
                            size_t count, ice__arena *arena, ice__vector *out);

    /* Optional: takes `gone` out of a state, which is right again once `come` is merged into it.
     * Gives the factor by which its relative rounding error may have grown: 1 if it is exact, and
     * infinity if only the group's other rows could tell. */
    double (*retract)(const ice__aggregator *self, void *state, const ice__exchange *exchange);
};
