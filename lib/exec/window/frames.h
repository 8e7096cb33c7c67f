/* Which rows each row's frame has. */
#pragma once

#include "exec/operator.h"
#include "exec/window/arrangement.h"

typedef struct ice__frame_bound {
    enum { ICE__UNBOUNDED, ICE__AT_ROWS, ICE__AT_PEERS, ICE__AT_VALUE } kind;
    int64_t offset;        /* in rows, or in the values of an integer key */
    ice__program *program; /* for other keys: from the key, it and the bound in one type */
    ice__i128 *last_keys;  /* of each chunk */
} ice__frame_bound;

typedef struct ice__framing {
    ice__frame_bound bounds[2];
    ice__sort_column key; /* the order key, among the kept columns, if a bound is at a value */
} ice__framing;

/* Row i's frame is the rows lows[i] to highs[i] - 1. Frames nearly always move forward, but not
 * quite: a month before the 31st may be earlier in the day than a month before the 30th. */
typedef struct ice__frames {
    const uint32_t *lows, *highs;
    ice__row_range reach; /* the rows in any frame */
    ice__row_range core;  /* the rows in every frame; it may be empty */
} ice__frames;

/* Adds what the frame of an analytic term reads to the kept `columns`. */
ICE__MUST_USE ice_error *ice__framing_plan(ice__executor *executor, const ice__term *term,
                                           ice__term_list *columns, ice__framing *out);
/* No frame has more rows than this. */
uint64_t ice__framing_most_rows(const ice__framing *framing);
/* Once the rows are arranged, on the calling thread. */
ICE__MUST_USE ice_error *ice__framing_prepare(ice__framing *framing,
                                              const ice__arrangement *arrangement);

ICE__MUST_USE ice_error *ice__frames_of(const ice__framing *framing, ice__window_stretch *stretch,
                                        ice__frames *out);
