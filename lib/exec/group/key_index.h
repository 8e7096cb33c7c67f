/* Keys of one or two words to group numbers: an array if the keys are small, else a hash table. */
#pragma once

#include "base/memory.h"

typedef struct ice__key_index {
    ice__memory *memory;
    void *slots;
    size_t bytes;    /* of the block, which is kept when the index is reset */
    size_t capacity; /* in slots, a power of two */
    size_t words;    /* a key; 0 when the key is itself the position in an array */
    size_t count;
} ice__key_index;

/* Empties the index. An array holds the keys below `size`; a table expects about `size` keys. */
ICE__MUST_USE ice_error *ice__key_index_reset(ice__key_index *index, size_t words, size_t size);

/* Gives each key's group, numbering new keys from index->count, and lists the rows that have those.
 * There are at most ICE__MAX_BATCH_ROWS rows. */
ICE__MUST_USE ice_error *ice__key_index_assign(ice__key_index *index, const uint64_t *keys,
                                               size_t rows, uint32_t *groups, uint32_t *new_rows);
