/* A slot holds only a group's number plus 1, or 0 if it is empty. A hash table keeps the keys
 * apart, by that number, so that it is small enough to be kept sparse and the commonest keys, which
 * come first, lie together. Each step is a pass of its own over the batch, so that cache misses
 * overlap. */
#include "exec/group/key_index.h"

/* Up to this size a table is kept nearly empty, because a collision costs more than the space. */
#define SPARSE_SLOTS ((size_t)1 << 15)

ICE__INLINE size_t home_of(const uint64_t *key, size_t words, unsigned shift) {
    if (words == 1) return (key[0] ^ key[0] >> 32) * 0x9E3779B97F4A7C15 >> shift;
    ice__u128 product = (ice__u128)(key[0] ^ 0xA0761D6478BD642F) * (key[1] ^ 0xE7037ED1A0B428DB);
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) >> shift;
}

/* An empty slot leads to the unused first key, and is no match even if that is equal. */
ICE__INLINE bool holds(const uint64_t *kept, size_t slot, const uint64_t *key, size_t words) {
    kept += slot * words;
    return (((kept[0] ^ key[0]) | (kept[words - 1] ^ key[words - 1])) == 0) & (slot != 0);
}

static unsigned shift_for(size_t capacity) { return 65 - ice__bit_width(capacity); }

static size_t capacity_for(size_t keys) {
    size_t roomy = ICE__MIN(keys * 64, SPARSE_SLOTS);
    return ice__next_power_of_two(ICE__MAX(ICE__MAX(roomy, keys * 3), 64));
}

static ice_error *make_slots(ice__key_index *index, size_t capacity) {
    if (capacity > index->allocated_slots) {
        ice__free(index->slots);
        index->allocated_slots = 0;
        ICE__NEED(index->slots = ice__alloc(index->memory, capacity, sizeof *index->slots));
        index->allocated_slots = capacity;
    }
    index->capacity = capacity;
    memset(index->slots, 0, capacity * sizeof *index->slots);
    return NULL;
}

ice_error *ice__key_index_reset(ice__key_index *index, size_t words, size_t size) {
    index->words = words;
    index->count = 0;
    index->mostly_found = index->mostly_new = false;
    ICE__TRY(ICE__RESERVE(index->memory, index->keys, index->allocated_words, (size + 2) * words));
    if (words) memset(index->keys, 0, words * sizeof *index->keys);
    return make_slots(index, words ? capacity_for(size) : size);
}

void ice__key_index_free(ice__key_index *index) {
    ice__free(index->slots);
    ice__free(index->keys);
}

size_t ice__key_index_bytes(const ice__key_index *index) {
    return index->allocated_slots * sizeof *index->slots +
           index->allocated_words * sizeof *index->keys;
}

ICE__INLINE ice_error *grow(ice__key_index *index, size_t words, size_t keys) {
    ICE__TRY(make_slots(index, capacity_for(keys)));
    unsigned shift = shift_for(index->capacity);
    uint32_t *slots = index->slots;
    const uint64_t *kept = index->keys;
    for (size_t slot = 1, count = index->count, mask = index->capacity - 1; slot <= count; slot++) {
        if (slot + 16 <= count)
            __builtin_prefetch(&slots[home_of(&kept[(slot + 16) * words], words, shift)]);
        size_t place = home_of(&kept[slot * words], words, shift);
        while (slots[place]) place = (place + 1) & mask;
        slots[place] = (uint32_t)slot;
    }
    return NULL;
}

/* Looks only in each key's home slot, and lists the rows that need more. Unless nearly all are
 * found there, it does so without a branch. */
ICE__INLINE size_t find_at_home(const ice__key_index *index, const uint64_t *restrict keys,
                                size_t words, size_t rows, uint32_t *restrict groups,
                                uint32_t *restrict missed) {
    const uint32_t *slots = index->slots;
    const uint64_t *kept = index->keys;
    unsigned shift = shift_for(index->capacity);
    size_t misses = 0;
    if (index->mostly_found) {
#pragma GCC unroll 2
        for (size_t row = 0; row < rows; row++) {
            const uint64_t *key = &keys[row * words];
            size_t slot = slots[home_of(key, words, shift)];
            groups[row] = (uint32_t)slot - 1;
            if (ICE__UNLIKELY(!slot || kept[slot * words] != key[0] ||
                              kept[slot * words + words - 1] != key[words - 1]))
                missed[misses++] = (uint32_t)row;
        }
        return misses;
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        groups[row] = (uint32_t)home_of(&keys[row * words], words, shift);
        __builtin_prefetch(&slots[groups[row]], 0, 2);
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        uint32_t slot = slots[groups[row]];
        __builtin_prefetch(&kept[slot * words]);
        groups[row] = slot - 1;
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        missed[misses] = (uint32_t)row;
        misses += !holds(kept, (uint32_t)(groups[row] + 1), &keys[row * words], words);
    }
    return misses;
}

/* Takes the rows whose keys are in the slot after their home off the list. */
ICE__INLINE size_t find_next_door(const ice__key_index *index, const uint64_t *restrict keys,
                                  size_t words, uint32_t *restrict groups,
                                  uint32_t *restrict missed, size_t misses) {
    unsigned shift = shift_for(index->capacity);
    size_t left = 0, mask = index->capacity - 1;
    for (size_t i = 0; i < misses; i++) {
        uint32_t row = missed[left] = missed[i];
        uint32_t slot = index->slots[(home_of(&keys[row * words], words, shift) + 1) & mask];
        groups[row] = slot - 1;
        left += !holds(index->keys, slot, &keys[row * words], words);
    }
    return left;
}

/* Replaces the list of missed rows by that of the rows with new keys. */
ICE__INLINE ice_error *find_or_add(ice__key_index *index, const uint64_t *keys, size_t words,
                                   uint32_t *groups, uint32_t *missed, size_t misses) {
    ICE__TRY(ICE__RESERVE(index->memory, index->keys, index->allocated_words,
                          (index->count + misses + 1) * words));
    uint64_t *kept = index->keys;
    for (size_t i = 0, added = 0; i < misses;) {
        if (index->count >= index->capacity / 2)
            ICE__TRY(grow(index, words, index->count + misses - i));
        uint32_t *slots = index->slots;
        unsigned shift = shift_for(index->capacity);
        size_t mask = index->capacity - 1, count = index->count;
        for (size_t full = index->capacity / 2; i < misses && count < full; i++) {
            uint32_t row = missed[i];
            const uint64_t *key = &keys[row * words];
            size_t place = home_of(key, words, shift);
            while (slots[place] && !holds(kept, slots[place], key, words))
                place = (place + 1) & mask;
            if (!slots[place]) {
                slots[place] = (uint32_t)++count;
                memcpy(&kept[count * words], key, words * sizeof *key);
                missed[added++] = row;
            }
            groups[row] = slots[place] - 1;
        }
        index->count = count;
    }
    return NULL;
}

ICE__INLINE ice_error *assign_in_table(ice__key_index *index, const uint64_t *keys, size_t words,
                                       size_t rows, uint32_t *groups, uint32_t *new_rows) {
    size_t before = index->count;
    if (capacity_for(before) > index->capacity) ICE__TRY(grow(index, words, before * 2));
    size_t misses = find_at_home(index, keys, words, rows, groups, new_rows), left = misses;
    if (!index->mostly_new) left = find_next_door(index, keys, words, groups, new_rows, misses);
    ICE__TRY(find_or_add(index, keys, words, groups, new_rows, left));
    index->mostly_found = misses * 24 < rows && index->count <= SPARSE_SLOTS / 8;
    index->mostly_new = (index->count - before) * 3 > misses * 2;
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
