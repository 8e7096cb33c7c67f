/* A set of small numbers that finds its nth member quickly if n, and the set, change little. */
#pragma once

#include "base/arena.h"

/* Each level has a bit for every word of the level below that is not 0. */
#define ICE__RANK_SET_LEVELS 6

typedef struct ice__rank_set {
    uint64_t *levels[ICE__RANK_SET_LEVELS];
    size_t level_count;
    uint32_t size;
    uint32_t cursor, below; /* how many members are smaller than `cursor` */
} ice__rank_set;

ICE__INLINE void ice__rank_set_put(ice__rank_set *set, uint32_t number) {
    for (size_t level = 0; level < set->level_count; level++, number /= 64)
        set->levels[level][number / 64] |= (uint64_t)1 << number % 64;
}

/* For members below `end`. That is itself a member, but not counted, so every search ends. */
ICE__MUST_USE static inline ice_error *ice__rank_set_init(ice__rank_set *set, ice__arena *arena,
                                                          uint32_t end) {
    *set = (ice__rank_set){0};
    size_t words = (size_t)end + 1;
    do {
        words = ice__ceil_div(words, 64);
        ICE__NEW_ZEROED(set->levels[set->level_count], arena, words);
        set->level_count++;
    } while (words > 1);
    ice__rank_set_put(set, end);
    return NULL;
}

ICE__INLINE void ice__rank_set_add(ice__rank_set *set, uint32_t number) {
    set->size++;
    set->below += number < set->cursor;
    ice__rank_set_put(set, number);
}

ICE__INLINE void ice__rank_set_remove(ice__rank_set *set, uint32_t number) {
    set->size--;
    set->below -= number < set->cursor;
    uint64_t emptied = 1;
    for (size_t level = 0; level < set->level_count; level++, number /= 64)
        emptied &= !(set->levels[level][number / 64] &= ~(emptied << number % 64));
}

/* The nearest member above or below a number. There must be one. */
ICE__INLINE uint32_t ice__rank_set_next(const ice__rank_set *set, uint32_t number, bool above) {
    size_t level = 0;
    uint64_t word = 0;
    for (;; level++, number /= 64) {
        uint64_t bit = (uint64_t)1 << number % 64;
        word = set->levels[level][number / 64] & (above ? ~(bit | (bit - 1)) : bit - 1);
        if (word) break;
    }
    for (number /= 64;; word = set->levels[--level][number]) {
        number =
            number * 64 + (uint32_t)(above ? __builtin_ctzll(word) : 63 - __builtin_clzll(word));
        if (!level) return number;
    }
}

/* The member that has `n` smaller ones. */
ICE__INLINE uint32_t ice__rank_set_nth(ice__rank_set *set, uint32_t n) {
    for (; set->below > n; set->below--) set->cursor = ice__rank_set_next(set, set->cursor, false);
    if (!(set->levels[0][set->cursor / 64] >> set->cursor % 64 & 1))
        set->cursor = ice__rank_set_next(set, set->cursor, true);
    for (; set->below < n; set->below++) set->cursor = ice__rank_set_next(set, set->cursor, true);
    return set->cursor;
}
