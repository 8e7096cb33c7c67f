/* The Arrow arrays that Icefold builds. Each column's buffers count their users, so an array can be
 * shared with the host, or with another table, without keeping its neighbours alive. */
#pragma once

#include <stdatomic.h>

#include "base/memory.h"

#define ICE__MOST_BUFFERS 3

/* What `buffers` points to. */
typedef struct ice__owned_buffers {
    const void *blocks[ICE__MOST_BUFFERS];
    atomic_size_t users;
    bool is_ascii; /* text whose bytes are all below 128 */
} ice__owned_buffers;

static inline ice__owned_buffers *ice__buffers_of(const struct ArrowArray *array) {
    return (ice__owned_buffers *)array->buffers;
}

/* Starts an array without buffers, whose children are zeros. Release it even if this fails. */
ICE__MUST_USE ice_error *ice__owned_array(size_t rows, size_t child_count, struct ArrowArray *out);
/* Makes `codes` an array of uint32 codes into `entries`, which it shares. A text column may be that
 * in some chunks of a table, whatever its layout says. */
ICE__MUST_USE ice_error *ice__owned_dictionary(const struct ArrowArray *entries,
                                               struct ArrowArray *codes);
/* Gives some of the rows of such an array, without copying. Release it even if this fails. */
ICE__MUST_USE ice_error *ice__owned_share(const struct ArrowArray *array, size_t start, size_t rows,
                                          struct ArrowArray *out);
