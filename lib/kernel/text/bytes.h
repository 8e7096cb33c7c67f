/* Counting and searching in views, 64 bytes at a step. Most strings take one step, and so no
 * branch depends on their length. */
#pragma once

#include "base/simd.h"
#include "kernel/text/views.h"

/* The lowest `count` bits, or all. */
ICE__INLINE uint64_t ice__low_bits(size_t count) {
#if defined(__BMI2__)
    return _bzhi_u64(UINT64_MAX, (unsigned)ICE__MIN(count, 64));
#else
    return (((uint64_t)1 << (count & 63)) - 1) | -(uint64_t)(count >= 64);
#endif
}

/* The position of the set bit that has `nth` below it, or 64. `nth` is below 64. */
ICE__INLINE size_t ice__nth_bit(uint64_t mask, size_t nth) {
#if defined(__BMI2__)
    return _tzcnt_u64(_pdep_u64((uint64_t)1 << nth, mask));
#else
    if (ice__low_bits(nth + 1) == (mask & ice__low_bits(nth + 1))) return nth;
    for (; nth; nth--) mask &= mask - 1;
    return mask ? (size_t)__builtin_ctzll(mask) : 64;
#endif
}

/* Bit i is set where bytes[i] starts a character. */
ICE__INLINE uint64_t ice__mask_characters(const char *bytes) {
#if defined(__AVX2__)
    const __m256i *halves = (const __m256i *)bytes, bound = _mm256_set1_epi8(-65);
    uint32_t low =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_loadu_si256(halves), bound));
    uint32_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_loadu_si256(halves + 1), bound));
    return low | (uint64_t)high << 32;
#else
    uint64_t mask = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t word = ice__load_u64(bytes + i), starts = (~word >> 7 | word >> 6);
        mask |= ((starts & 0x0101010101010101) * 0x0102040810204080 >> 56) << i;
    }
    return mask;
#endif
}

/* The same for the bytes of a view from `at` on, which is not beyond its end. */
ICE__INLINE uint64_t ice__characters_at(ice__view text, size_t at) {
    return ice__mask_characters(text.bytes + at) & ice__low_bits(text.length - at);
}

ICE__INLINE size_t ice__count_characters(ice__view text) {
    size_t count = 0, at = 0;
    do count += (size_t)__builtin_popcountll(ice__characters_at(text, at));
    while ((at += 64) < text.length);
    return count;
}

/* The bytes of the first `count` characters, or of all if there are fewer. */
ICE__INLINE size_t ice__skip_characters(ice__view text, size_t count) {
    for (size_t at = 0;; at += 64) {
        uint64_t starts = ice__characters_at(text, at);
        size_t found = (size_t)__builtin_popcountll(starts);
        size_t is_here = (count < found) | (at + 64 >= text.length);
        ICE__OPAQUE(is_here);
        if (ICE__LIKELY(is_here)) {
            size_t end = at + ice__nth_bit(starts, count & 63);
            return ICE__MIN(end | -(size_t)(count >= found), text.length);
        }
        count -= found;
    }
}

/* Whether the bytes of `part` are at `text`, from where at least as many may be read. */
ICE__INLINE bool ice__is_at(const char *text, ice__view part) {
    size_t at = 0;
    for (; at + 8 < part.length; at += 8)
        if (ice__load_u64(text + at) != ice__load_u64(part.bytes + at)) return false;
    return !((ice__load_u64(text + at) ^ ice__load_u64(part.bytes + at)) &
             ice__low_bits(8 * (part.length - at)));
}

ICE__INLINE bool ice__starts_with(ice__view text, ice__view part) {
    if (part.length <= 8) return (part.length <= text.length) & ice__is_at(text.bytes, part);
    return part.length <= text.length && ice__is_at(text.bytes, part);
}

ICE__INLINE bool ice__ends_with(ice__view text, ice__view part) {
    return ice__starts_with(ice__view_from(text, text.length - ICE__MIN(part.length, text.length)),
                            part);
}

/* Longer needles are left to memmem, which takes linear time whatever they are. */
#define ICE__SHORT_NEEDLE (ICE__VIEW_PADDING - 64)

/* Bit i is set where the first, middle and last bytes of a short needle agree with text + i. */
ICE__INLINE uint64_t ice__mask_candidates(const char *text, ice__view needle) {
    size_t last = needle.length - 1, middle = last / 2;
#if defined(__AVX2__)
    uint64_t mask = 0;
    for (size_t half = 0; half < 64; half += 32) {
#define ICE__AGREES(at)                                                                            \
    _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(text + half + (at))),                   \
                      _mm256_set1_epi8(needle.bytes[at]))
        __m256i all = ICE__AGREES(0) & ICE__AGREES(middle) & ICE__AGREES(last);
#undef ICE__AGREES
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(all) << half;
    }
    return mask;
#else
    uint64_t mask = ice__mask_equal(text, (uint8_t)needle.bytes[0]);
    if (!mask) return 0;
    return mask & ice__mask_equal(text + middle, (uint8_t)needle.bytes[middle]) &
           ice__mask_equal(text + last, (uint8_t)needle.bytes[last]);
#endif
}

/* At how many places a needle, which is not empty, would fit in the text. */
ICE__INLINE size_t ice__places_for(ice__view text, ice__view needle) {
    return text.length - ICE__MIN(text.length, needle.length - 1);
}

/* Where the needle first is, or ICE__NONE. */
ICE__INLINE size_t ice__find_bytes(ice__view text, ice__view needle) {
    if (ICE__UNLIKELY(needle.length - 1 >= ICE__SHORT_NEEDLE)) {
        const char *found = memmem(text.bytes, text.length, needle.bytes, needle.length);
        return found ? (size_t)(found - text.bytes) : ICE__NONE;
    }
    size_t places = ice__places_for(text, needle), at = 0;
    do {
        uint64_t mask = ice__mask_candidates(text.bytes + at, needle) & ice__low_bits(places - at);
        for (; mask; mask &= mask - 1) {
            size_t place = at + (size_t)__builtin_ctzll(mask);
            if (needle.length <= 3 || ice__is_at(text.bytes + place, needle)) return place;
        }
    } while ((at += 64) < places);
    return ICE__NONE;
}
