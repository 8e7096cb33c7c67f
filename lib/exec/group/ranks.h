/* All the values of a float column, kept so that every thread shares in finding its quantiles. */
#pragma once

#include "base/run.h"
#include "kernel/aggregator.h"

typedef struct ice__ranks ice__ranks;

/* It lives in the run's arena. */
ICE__MUST_USE ice_error *ice__ranks_create(ice__run *run, ice__ranks **out);
/* Workers add at once. `where` may be NULL. */
ICE__MUST_USE ice_error *ice__ranks_add(ice__ranks *self, ice__worker *worker,
                                        const ice__vector *values, const ice__vector *where,
                                        size_t rows);
/* For the calling thread, once all are added. `*exists` is false if there were no values. */
ICE__MUST_USE ice_error *ice__ranks_quantile(ice__ranks *self, const ice__aggregator *quantile,
                                             double *out, bool *exists);
/* Frees the values early. */
void ice__ranks_clear(ice__ranks *self);
