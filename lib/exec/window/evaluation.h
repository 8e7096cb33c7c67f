/* The functions of one window, evaluated on its arranged rows. */
#pragma once

#include "exec/window/function.h"

typedef struct ice__evaluation {
    /* As a stream: the results in the window's order, then their places if the rows were sorted. */
    ice__stream stream;
    ice__arrangement arrangement;
    ice__window_function *functions;
    size_t function_count;
    size_t *blocks; /* the first chunk of each morsel, and the end of the last */
} ice__evaluation;

/* Gives the scalar terms that the evaluation needs of each row. `is_in_order` says that the input
 * is sorted by the window's order keys. */
ICE__MUST_USE ice_error *ice__evaluation_plan(ice__executor *executor, ice__terms terms,
                                              bool is_in_order, ice__evaluation *out,
                                              ice__terms *columns);
/* Drains a stream of those columns. */
ICE__MUST_USE ice_error *ice__evaluation_prepare(ice__evaluation *self, ice__run *run,
                                                 ice__stream *input);
/* Gives the results for a stretch, as the stream does, in the scratch of its worker. */
ICE__MUST_USE ice_error *ice__evaluate_stretch(const ice__evaluation *self,
                                               ice__window_stretch *stretch, ice__batch *out);
