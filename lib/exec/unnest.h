/* An unnest node's work on one batch, apart from any stream. */
#pragma once

#include "exec/operator.h"

typedef struct ice__unnester ice__unnester;

/* It lives in the run's arena. */
ICE__MUST_USE ice_error *ice__unnester_create(ice__run *run, const ice__node *node,
                                              ice__unnester **out);
/* An ice__step. Columns after those of the node's input are passed on like them. */
ICE__MUST_USE ice_error *ice__unnest_batch(void *unnester, ice__worker *worker,
                                           const ice__batch *batch, ice__consumer *out);
