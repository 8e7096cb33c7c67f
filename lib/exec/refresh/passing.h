/* Storing a plan's rows on their way to the steps above it, so that they are never held whole. */
#pragma once

#include "cache/results.h"
#include "exec/operator.h"

/* A source whose one scan runs a plan. */
typedef struct ice__passing {
    ice__source source;
    ice__executor *executor;
    const ice__cache *cache;
    const ice__node *plan; /* optimised */
    ice__rows_bound most;
    ice__rows_writer *writer; /* once it is scanned */
} ice__passing;

/* Fills in `self`, which lasts as long as the run, and gives a scan of it. */
ICE__MUST_USE ice_error *ice__pass_through_cache(ice__passing *self, ice__executor *executor,
                                                 const ice__cache *cache, const ice__node *plan,
                                                 ice__rows_bound most, const ice__node **out);

/* A step that passes on the columns that the ice__scan in `context` wants. */
ICE__MUST_USE ice_error *ice__push_scanned(void *context, ice__worker *worker,
                                           const ice__batch *batch, ice__consumer *out);

/* For an aggregate or fold that cannot be resumed. Its rows are stored under the shape of `node` if
 * they are few, so that it runs again only when its own files change. `plan` computes them. */
ICE__MUST_USE ice_error *ice__keep_inner_result(ice__executor *executor, ice__reuse *reuse,
                                                const ice__node *node, const ice__node *plan,
                                                const ice__node **out);
