/* Accounted memory. Every block is counted against the limit of the account that it came from. */
#pragma once

#include "base/common.h"
#include "base/error.h"

/* Every block, from an account or an arena, is followed by this many bytes that may be read, so a
 * vector load may run past the last value. A block from an account may be written there too. */
#define ICE__PADDING 64

typedef struct ice__memory ice__memory;

ice__memory *ice__memory_create(uint64_t limit);
/* The account lives on until its last block is freed, because exported results outlive it. */
void ice__memory_release(ice__memory *memory);
uint64_t ice__memory_limit(const ice__memory *memory);
uint64_t ice__memory_used(const ice__memory *memory);
/* Whether the limit, rather than the system, has ever refused a block. */
bool ice__memory_reached_limit(const ice__memory *memory);
/* Whether an operator that can spill should do so rather than hold `more` bytes. It turns true
 * well before the limit, which leaves room for what cannot spill. */
bool ice__memory_tight(const ice__memory *memory, size_t more);
/* Lets the system take back the pages that are kept for reuse. Called after each query. */
void ice__memory_rest(ice__memory *memory);

/* These give NULL when the system or the limit refuses. Blocks are 16-byte aligned, and large ones
 * sit on huge pages. A NULL account means uncounted memory, for plans and other small things. */
ICE__MUST_USE void *ice__alloc(ice__memory *memory, size_t count, size_t size);
ICE__MUST_USE void *ice__alloc_zeroed(ice__memory *memory, size_t count, size_t size);
/* Like realloc: on failure the old block stays. */
ICE__MUST_USE void *ice__resize(ice__memory *memory, void *block, size_t count, size_t size);
ICE__MUST_USE char *ice__copy_text(const char *text);
void ice__free(void *block);
/* What a block is counted as; 0 for NULL. */
size_t ice__block_size(const void *block);

/* Makes room for `needed` items in a growing array: ICE__TRY(ICE__RESERVE(m, items, cap, n + 1)).
 */
#define ICE__RESERVE(memory, items, capacity, needed)                                              \
    (ICE__LIKELY((needed) <= (capacity))                                                           \
         ? NULL                                                                                    \
         : ice__grow((memory), &(items), &(capacity), (needed), sizeof *(items)))
ICE__MUST_USE ice_error *ice__grow(ice__memory *memory, void *items_pointer, size_t *capacity,
                                   size_t needed, size_t item_size);
