/* Computes a stream a few morsels at a time, for a reader that asks for one Arrow array after
 * another. A morsel cannot pause, and a join's may be of any size, so what does not fit in memory
 * waits on disk. */
#pragma once

#include "column/arrow/build.h"

typedef struct ice__rounds ice__rounds;

/* Lives in the run's arena. */
ICE__MUST_USE ice_error *ice__rounds_create(ice__run *run, ice__schema schema, ice__stream *input,
                                            ice__rounds **out);
/* Leaves `out` alone after the last array. */
ICE__MUST_USE ice_error *ice__rounds_next(ice__rounds *rounds, struct ArrowArray *out);
