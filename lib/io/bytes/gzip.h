/* Decompressing gzip streams. The build takes ISA-L where it has it, for its speed, or else zlib.
 */
#pragma once

#include "io/bytes/compression.h"

/* One call of the library, which stops at the end of a member. */
ICE__MUST_USE ice_error *ice__gzip_step(ice__decompressor *self, ice__flow *in, ice__flow *out);
void ice__gzip_free(void *library); /* NULL is fine */
