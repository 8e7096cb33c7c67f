/* A window function that is ready to be evaluated on stretches of arranged rows. */
#pragma once

#include "exec/window/frames.h"
#include "kernel/window/slide.h"
#include "plan/analytic.h"

typedef struct ice__window_function ice__window_function;

/* An aggregate's arguments on some rows: those of `first`, and then those of `second`. */
typedef struct ice__operands {
    ice__row_range first, second;
    size_t count;
    ice__vector *args;   /* flat and read-only; then the aggregate's own sort keys */
    const uint8_t *kept; /* the rows that `where=` accepts; NULL for all */
} ice__operands;

/* A way to take an aggregate over frames. */
typedef struct ice__window_method {
    /* Gives a result for each frame, and for the rows in the state `seed`. `out` has the result's
     * type, room for the values, and `valid` set to ones. */
    ice_error *(*slide)(const ice__window_function *self, ice__worker *worker,
                        const ice__operands *rows, const ice__slide_frames *frames, void *seed,
                        ice__vector *out);
    /* A method with states has these, and rows that are in all of a stretch's frames are then only
     * in its seed. All zeros is the empty state, and what a state points to lies in `heap`. */
    ice_error *(*absorb)(const ice__window_function *self, ice__worker *worker,
                         const ice__operands *rows, void *state, ice__arena *heap);
    ice_error *(*merge)(const ice__window_function *self, void *state, void *other,
                        ice__arena *heap);
} ice__window_method;

struct ice__window_function {
    const ice__term *term;
    ice__analytic analytic;
    size_t *args; /* for each of the term's, its kept column */
    size_t where; /* a kept column, or ICE__NONE */
    ice__framing framing;

    /* Of an aggregate. */
    ice__aggregator aggregator;
    const ice__window_method *method;
    const void *detail; /* the method's */
    size_t state_size;
    /* If frames are long, two states for each chunk: of its first partition and its last. */
    char *summaries;
};

/* Rankings, and the functions that give another row's value. */
ICE__MUST_USE ice_error *ice__rank_rows(const ice__window_function *self,
                                        ice__window_stretch *stretch, ice__vector *out);
ICE__MUST_USE ice_error *ice__shift_rows(const ice__window_function *self,
                                         ice__window_stretch *stretch, ice__vector *out);
ICE__MUST_USE ice_error *ice__pick_in_frames(const ice__window_function *self,
                                             ice__window_stretch *stretch,
                                             const ice__frames *frames, ice__vector *out);

/* Each sets `method`, and `detail` and `state_size` as need be, or leaves them if it has no method
 * for the aggregate. The last two always have one, for aggregates with and without states. */
void ice__choose_slider(ice__window_function *self);
void ice__choose_moving_set(ice__window_function *self);
void ice__choose_states(ice__window_function *self);
void ice__choose_whole_frames(ice__window_function *self);

/* Fills in one chunk's summaries. */
ICE__MUST_USE ice_error *ice__summarize_chunk(const ice__window_function *self,
                                              const ice__arrangement *arrangement,
                                              ice__worker *worker, size_t chunk);
ICE__MUST_USE ice_error *ice__aggregate_frames(const ice__window_function *self,
                                               ice__window_stretch *stretch,
                                               const ice__frames *frames, ice__vector *out);

/* Which rows count for an aggregate that skips the NULLs of its first argument; NULL if all do. */
ICE__MUST_USE ice_error *ice__counted_rows(ice__worker *worker, const ice__operands *rows,
                                           const uint8_t **out);

/* An aggregator's step, for any number of rows. `groups` is as in ice__aggregate_input. */
ICE__MUST_USE ice_error *ice__step_in_batches(const ice__aggregator *aggregator,
                                              ice__worker *worker, ice__states states,
                                              const ice__batch *args, const uint32_t *groups);
