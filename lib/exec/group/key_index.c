#include "exec/group/key_index.h"

#include "base/run.h"

/* Below this a table is kept nearly empty, because a collision costs more than the space does. */
#define SPARSE_SLOTS ((size_t)1 << 14)
/* Above this it no longer fits a core's own cache, and probes are prefetched. */
#define PREFETCHED_BYTES ((size_t)256 << 10)
#define PREFETCH_DISTANCE 24

/* A slot is the key's words, then one that holds its group plus 1, or 0 if it is empty. */

ICE__INLINE size_t home_of(const uint64_t *key, size_t words, unsigned shift) {
    uint64_t word = key[0];
    if (words == 2) word = word * 0xD6E8FEB86659FD93 + key[1];
    return (word ^ word >> 32) * 0x9E3779B97F4A7C15 >> shift;
}

ICE__INLINE bool holds(const uint64_t *slot, const uint64_t *key, size_t words) {
    return ((slot[0] ^ key[0]) | (slot[words - 1] ^ key[words - 1])) == 0;
}

static unsigned shift_for(size_t capacity) { return 65 - ice__bit_width(capacity); }

static size_t capacity_for(size_t keys) {
    size_t roomy = ICE__MIN(keys * 16, SPARSE_SLOTS);
    return ice__next_power_of_two(ICE__MAX(ICE__MAX(roomy, keys * 2), 64));
}

ice_error *ice__key_index_reset(ice__key_index *index, size_t words, size_t size) {
    index->capacity = words ? capacity_for(size) : size;
    index->words = words;
    index->count = 0;
    size_t bytes = index->capacity * (words ? (words + 1) * sizeof(uint64_t) : sizeof(uint32_t));
    if (bytes > index->bytes) {
        ice__free(index->slots);
        index->bytes = 0;
        ICE__NEED(index->slots = ice__alloc(index->memory, bytes, 1));
        index->bytes = bytes;
    }
    memset(index->slots, 0, bytes);
    return NULL;
}

/* Homes are a hash's top bits, so the old slots go into the new table almost in order. */
ICE__INLINE ice_error *grow(ice__key_index *index, size_t words, size_t keys) {
    ice__key_index grown = {index->memory};
    ICE__TRY(ice__key_index_reset(&grown, words, keys));
    unsigned shift = shift_for(grown.capacity);
    uint64_t *slots = grown.slots;
    const uint64_t *old = index->slots, *end = old + index->capacity * (words + 1);
    for (; old < end; old += words + 1) {
        if (!old[words]) continue;
        size_t place = home_of(old, words, shift);
        while (slots[place * (words + 1) + words]) place = (place + 1) & (grown.capacity - 1);
        memcpy(&slots[place * (words + 1)], old, (words + 1) * sizeof *old);
    }
    grown.count = index->count;
    ice__free(index->slots);
    *index = grown;
    return NULL;
}

/* Looks only in each key's home slot, without a branch, and lists the rows that need more. */
ICE__INLINE size_t find_at_home(const ice__key_index *index, const uint64_t *restrict keys, size_t words,
                                bool prefetch, size_t rows, uint32_t *restrict groups,
                                uint32_t *restrict missed) {
    const uint64_t *slots = index->slots;
    unsigned shift = shift_for(index->capacity);
    size_t miss_count = 0;
    for (size_t row = 0; row < rows; row++) {
        if (prefetch && row + PREFETCH_DISTANCE < rows)
            __builtin_prefetch(&slots[home_of(&keys[(row + PREFETCH_DISTANCE) * words], words, shift) * (words + 1)]);
        const uint64_t *key = &keys[row * words], *slot = &slots[home_of(key, words, shift) * (words + 1)];
        groups[row] = (uint32_t)slot[words] - 1;
        missed[miss_count] = (uint32_t)row;
        miss_count += (size_t)!holds(slot, key, words) | (size_t)!slot[words];
    }
    return miss_count;
}

ICE__INLINE ice_error *assign_in_table(ice__key_index *index, const uint64_t *keys, size_t words,
                                       size_t rows, uint32_t *groups, uint32_t *new_rows) {
    if (capacity_for(index->count) > index->capacity) ICE__TRY(grow(index, words, index->count * 3 / 2));
    size_t misses = index->capacity * (words + 1) * sizeof *keys > PREFETCHED_BYTES
                        ? find_at_home(index, keys, words, true, rows, groups, new_rows)
                        : find_at_home(index, keys, words, false, rows, groups, new_rows);
    if (index->count + misses > index->capacity / 4 * 3) ICE__TRY(grow(index, words, index->count + misses));

    uint64_t *slots = index->slots;
    unsigned shift = shift_for(index->capacity);
    size_t mask = index->capacity - 1, count = index->count, added = 0;
    for (size_t i = 0; i < misses; i++) {
        uint32_t row = new_rows[i];
        const uint64_t *key = &keys[row * words];
        size_t place = home_of(key, words, shift);
        uint64_t *slot = &slots[place * (words + 1)];
        while (slot[words] && !holds(slot, key, words)) slot = &slots[(++place & mask) * (words + 1)];
        if (!slot[words]) {
            memcpy(slot, key, words * sizeof *key);
            slot[words] = ++count;
            new_rows[added++] = row;
        }
        groups[row] = (uint32_t)slot[words] - 1;
    }
    index->count = count;
    return NULL;
}

static void assign_in_array(ice__key_index *index, const uint64_t *restrict keys, size_t rows,
                            uint32_t *restrict groups, uint32_t *restrict new_rows) {
    uint32_t *slots = index->slots, unseen = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) unseen |= groups[row] = slots[keys[row]] - 1;
    if (!(unseen >> 31)) return;
    uint32_t count = (uint32_t)index->count;
    for (size_t row = 0; row < rows; row++) {
        if (groups[row] != UINT32_MAX) continue;
        if (!slots[keys[row]]) {
            *new_rows++ = (uint32_t)row;
            slots[keys[row]] = ++count;
        }
        groups[row] = slots[keys[row]] - 1;
    }
    index->count = count;
}

ice_error *ice__key_index_assign(ice__key_index *index, const uint64_t *keys, size_t rows,
                                 uint32_t *groups, uint32_t *new_rows) {
    if (index->count + rows > INT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "one table of groups has over %d keys", INT32_MAX);
    if (index->words == 1) return assign_in_table(index, keys, 1, rows, groups, new_rows);
    if (index->words == 2) return assign_in_table(index, keys, 2, rows, groups, new_rows);
    assign_in_array(index, keys, rows, groups, new_rows);
    return NULL;
}
