/* Large blocks, cut from mappings that ask for huge pages and are kept for reuse. Faulting in
 * fresh small pages is slower than parsing, and malloc does just that for blocks of this size.
 * Private to memory.c, which holds the lock. */
#pragma once

#include "base/common.h"

typedef struct ice__segment ice__segment;

typedef struct ice__segments {
    ice__segment *first;
    size_t segment_bytes; /* the size of a mapping, unless one block needs more */
} ice__segments;

/* Gives `bytes` bytes and the segment that they lie in, or NULL. */
void *ice__segments_take(ice__segments *segments, size_t bytes, ice__segment **owner);
/* Grows or shrinks a block where it lies, if there is room. */
bool ice__segment_resize(ice__segment *owner, void *block, size_t bytes, size_t new_bytes);
void ice__segment_give_back(ice__segment *owner, void *block, size_t bytes);
/* Unmaps unused segments beyond `kept_bytes`, and marks the other unused ones reclaimable. */
void ice__segments_trim(ice__segments *segments, size_t kept_bytes);
