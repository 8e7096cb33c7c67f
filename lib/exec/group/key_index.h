/* Keys of one or two words to group numbers: an array if the keys are small, else a hash table. */
#pragma once

#include "base/memory.h"

typedef struct ice__key_index {
    ice__memory *memory;
    uint32_t *slots;
    uint64_t *keys;
    size_t allocated_slots, allocated_words; /* kept when the index is reset */
    size_t capacity;                         /* in slots, a power of two */
    size_t words; /* a key; 0 when the key is itself the position in an array */
    size_t count;
    bool mostly_found, mostly_new; /* of the last batch's keys, and of those not found at once */
} ice__key_index;

/* Empties the index. An array holds the keys below `size`; a table expects about `size` keys. */
ICE__MUST_USE ice_error *ice__key_index_reset(ice__key_index *index, size_t words, size_t size);

void ice__key_index_free(ice__key_index *index);
size_t ice__key_index_bytes(const ice__key_index *index);

/* Gives each key's group, numbering new keys from index->count, and lists the rows that have those.
 */
ICE__MUST_USE ice_error *ice__key_index_assign(ice__key_index *index, const uint64_t *keys,
                                               size_t rows, uint32_t *groups, uint32_t *new_rows);
