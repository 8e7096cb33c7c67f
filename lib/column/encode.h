/* Batches as bytes without pointers, for spill files and the cache. The layout is private to one
 * build of the library, and decoding trusts it: check a checksum first if others could write. */
#pragma once

#include "column/vector.h"

/* Appends a batch of any length. The encoding's size is a multiple of 16 bytes. */
ICE__MUST_USE ice_error *ice__batch_encode(ice__arena *scratch, const ice__batch *batch,
                                           ice__buffer *out);
/* Decodes in place: `out` points into `bytes`, which are 16-byte aligned and are changed. */
ICE__MUST_USE ice_error *ice__batch_decode(ice__arena *arena, ice__schema schema, char *bytes,
                                           ice__batch *out);
