/* A radix sort of 64-bit words, for digits.c to build per instruction set. It sorts by just enough
 * of the leading bits to tell most words apart, and then mends the few runs that are left. */
#pragma once

#include "kernel/sort/digits.h"

enum { INSERTION_WORDS = 20, ORDER_CHECK_WORDS = 64 };

static void insertion_sort(uint64_t *words, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t word = words[i];
        size_t place = i;
        for (; place && words[place - 1] > word; place--) words[place] = words[place - 1];
        words[place] = word;
    }
}

ICE__INLINE bool is_monotonic(const uint64_t *words, size_t count, bool falling) {
    for (size_t start = 1; start < count; start += ORDER_CHECK_WORDS) {
        size_t end = ICE__MIN(count, start + ORDER_CHECK_WORDS);
        uint64_t broken = 0;
        for (size_t i = start; i < end; i++) broken |= (words[i] < words[i - 1]) != falling;
        if (broken) return false;
    }
    return true;
}

static bool never_fall(const uint64_t *words, size_t count) {
    return is_monotonic(words, count, false);
}

static void reverse(uint64_t *words, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        uint64_t word = words[i];
        words[i] = words[count - 1 - i];
        words[count - 1 - i] = word;
    }
}

static void counts_to_starts(uint32_t *counters, size_t count) {
    uint32_t start = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = counters[i];
        counters[i] = start;
        start += size;
    }
}

static void distribute(const uint64_t *restrict from, uint64_t *restrict to, size_t count,
                       unsigned shift, uint64_t mask, uint32_t *restrict starts) {
    /* In pairs, so that where neighbours share a bucket, only one waits for the last store. */
    size_t i = 0;
    for (; i + 2 <= count; i += 2) {
        uint64_t a = from[i], b = from[i + 1];
        size_t a_bucket = a >> shift & mask, b_bucket = b >> shift & mask;
        uint32_t a_place = starts[a_bucket], b_place = starts[b_bucket] + (a_bucket == b_bucket);
        starts[a_bucket] = a_place + 1;
        starts[b_bucket] = b_place + 1;
        to[a_place] = a;
        to[b_place] = b;
    }
    if (i < count) to[starts[from[i] >> shift & mask]] = from[i];
}

static void sort_by_one_digit(uint64_t *words, uint64_t *spare, size_t count, unsigned shift,
                              unsigned bits, uint32_t *restrict counters) {
    size_t buckets = (size_t)1 << bits, mask = buckets - 1;
    memset(counters, 0, buckets * sizeof *counters);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) counters[(spare[i] = words[i]) >> shift & mask]++;
    counts_to_starts(counters, buckets);
    distribute(spare, words, count, shift, mask, counters);
}

/* About how many words each shares a bucket with. */
static size_t crowding(const uint32_t *counters, size_t buckets, size_t count) {
    uint64_t pairs = 0;
    for (size_t i = 0; i < buckets; i++) pairs += (uint64_t)counters[i] * counters[i];
    return pairs / count;
}

/* Sorts by `bits` bits from `shift` up. If those will leave much to mend, and one more pass can
 * take the `rest` of the bits below them, it does, and this returns true. */
static bool sort_by_two_digits(uint64_t *words, uint64_t *spare, size_t count, unsigned shift,
                               unsigned bits, unsigned rest, uint32_t *restrict counters) {
    unsigned low_bits = bits / 2;
    size_t low_mask = ((size_t)1 << low_bits) - 1, high_mask = ((size_t)1 << (bits - low_bits)) - 1;
    uint32_t *high_counters = counters + low_mask + 1;
    memset(counters, 0, (low_mask + high_mask + 2) * sizeof *counters);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t digits = words[i] >> shift;
        counters[digits & low_mask]++;
        high_counters[digits >> low_bits & high_mask]++;
    }
    bool takes_rest = rest && rest <= ICE__RADIX_BITS && ((size_t)1 << rest) < count &&
                      crowding(high_counters, high_mask + 1, count) > low_mask;
    if (takes_rest)
        sort_by_one_digit(words, spare, count, shift - rest, rest, high_counters + high_mask + 1);
    counts_to_starts(counters, low_mask + 1);
    counts_to_starts(high_counters, high_mask + 1);
    distribute(words, spare, count, shift, low_mask, counters);
    distribute(spare, words, count, shift + low_bits, high_mask, high_counters);
    return takes_rest;
}

static void sort_words(uint64_t *words, uint64_t *spare, size_t count, unsigned low_bit,
                       uint32_t *counters);

/* Finishes words that are in order by their bits from `shift` up. */
static void mend(uint64_t *words, uint64_t *spare, size_t count, unsigned shift, unsigned low_bit,
                 uint32_t *counters) {
    for (size_t i = 1; i < count; i++) {
        uint64_t word = words[i];
        if (ICE__LIKELY(word > words[i - 1])) continue;
        if (i < INSERTION_WORDS || (words[i - INSERTION_WORDS] ^ word) >> shift) {
            size_t place = i;
            do words[place] = words[place - 1];
            while (--place && words[place - 1] > word);
            words[place] = word;
            continue;
        }
        size_t start = i - INSERTION_WORDS, end = i + 1;
        while (start && !((words[start - 1] ^ word) >> shift)) start--;
        while (end < count && !((words[end] ^ word) >> shift)) end++;
        sort_words(words + start, spare, end - start, low_bit, counters);
        i = end - 1;
    }
}

static void sort_words(uint64_t *words, uint64_t *spare, size_t count, unsigned low_bit,
                       uint32_t *counters) {
    if (count <= INSERTION_WORDS) {
        insertion_sort(words, count);
        return;
    }
    if (never_fall(words, count)) return;
    if (is_monotonic(words, count, true)) {
        reverse(words, count);
        return;
    }
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) varying |= words[i] ^ words[0];
    varying >>= low_bit;
    low_bit += (unsigned)__builtin_ctzll(varying);
    unsigned open_bits = ice__bit_width(varying >> __builtin_ctzll(varying));

    /* A pass should not have many more buckets than words. */
    unsigned digit_bits = ICE__MIN(ice__bit_width(count) + 1, ICE__RADIX_BITS);
    bool one_pass = open_bits <= digit_bits || count < 64;
    unsigned bits = one_pass ? digit_bits : ice__bit_width(count) + 6;
    bits = ICE__MIN(ICE__MIN(bits, open_bits), 2 * ICE__RADIX_BITS);
    unsigned shift = low_bit + open_bits - bits;
    if (one_pass)
        sort_by_one_digit(words, spare, count, shift, bits, counters);
    else if (sort_by_two_digits(words, spare, count, shift, bits, open_bits - bits, counters))
        return;
    if (bits < open_bits) mend(words, spare, count, shift, low_bit, counters);
}
