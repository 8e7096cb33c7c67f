/* Work on very many items that sees a cancellation. Filling a gigabyte of new memory takes most of
 * a second, so even growing an array has to. */
#pragma once

#include "base/run.h"

/* For a loop whose rounds cost a few cache misses each: polls once in some thousands. */
ICE__MUST_USE static inline ice_error *ice__poll_in_round(ice__worker *worker, size_t round) {
    return ICE__UNLIKELY(round % 4096 == 4095) ? ice__poll(worker) : NULL;
}

/* Has the system supply a new block's pages now, which spoils its contents. A loop that writes all
 * over it could otherwise stall on many of them between two polls. */
ICE__MUST_USE ice_error *ice__bulk_claim(ice__worker *worker, void *block, size_t bytes);

/* As ice__alloc_zeroed and ice__grow, in the run's memory. A failure changes nothing. */
ICE__MUST_USE ice_error *ice__bulk_zeroed(ice__worker *worker, size_t count, size_t size,
                                          void *block_pointer);
ICE__MUST_USE ice_error *ice__bulk_grow(ice__worker *worker, void *items_pointer, size_t *capacity,
                                        size_t needed, size_t item_size);
