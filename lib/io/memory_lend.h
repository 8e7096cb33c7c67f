/* Arrow data from outside, handed out again without a copy. */
#pragma once

#include "io/memory_source.h"

/* Whether the arrays came from outside, and already have the layout that Icefold writes. */
bool ice__memory_can_lend(const ice__memory_source *source);

/* Gives an array that shares the buffers of one of its chunks, and keeps the source alive. */
ICE__MUST_USE ice_error *ice__memory_lend(const ice__memory_source *source, size_t chunk,
                                          struct ArrowArray *out);
