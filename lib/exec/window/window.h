/* The ways in which an analyze node's terms are computed. Each appends columns to a stream. */
#pragma once

#include "exec/kept.h"
#include "exec/operator.h"

/* Rows that can be read more than once, with the same morsels each time: those of a node, or else
 * kept ones. */
typedef struct ice__window_input {
    ice__executor *executor;
    const ice__node *node;
    bool is_rescanned; /* each reading of the node scans its source, and so can skip columns */
    const ice__kept *kept;
} ice__window_input;

ICE__MUST_USE ice_error *ice__window_input_changed(void);
/* A node over the input's. */
ICE__MUST_USE ice_error *ice__window_input_node(const ice__window_input *input, ice__node draft,
                                                const ice__node **out);
/* Reads some scalar terms of the input. */
ICE__MUST_USE ice_error *ice__window_input_open(const ice__window_input *input, ice__terms terms,
                                                ice__stream **out);

/* Whether the input is sorted by these keys, as logs are by time. Finding that it is not is quick.
 */
ICE__MUST_USE ice_error *ice__input_is_in_order(const ice__window_input *input, ice__terms order,
                                                bool *out);

/* A window's results, and how to append them to another reading of the input. */
typedef struct ice__window ice__window;
struct ice__window {
    ice_error *(*attach)(ice__window *self, ice__stream *rows, ice__stream **out);
};

/* For terms with one partition and order: sorts the rows by those. */
ICE__MUST_USE ice_error *ice__window_by_sorting(const ice__window_input *input, ice__terms terms,
                                                ice__window **out);

/* For aggregates of whole groups, with the same keys: groups the rows, and later looks up each
 * one's group. Gives NULL if the groups do not fit in memory. */
ICE__MUST_USE ice_error *ice__window_by_grouping(const ice__window_input *input, ice__terms terms,
                                                 ice__window **out);

/* Numbers a term's distinct values, and puts those numbers, as uint32, in a column of `rows` that
 * holds the term. Leaves `rows` alone if the values do not fit in memory. */
ICE__MUST_USE ice_error *ice__number_column(const ice__window_input *input, const ice__term *term,
                                            size_t column, ice__stream **rows);

/* Keeps the rows of an analyze node's input, but for most that rank past its limit. Gives NULL if
 * it has no limit that is worth using. */
ICE__MUST_USE ice_error *ice__keep_contenders(ice__executor *executor, const ice__node *node,
                                              const ice__kept **out);

/* Appends columns to a batch. */
ICE__MUST_USE ice_error *ice__batch_widen(ice__arena *arena, const ice__batch *batch,
                                          const ice__batch *more, ice__batch *out);
