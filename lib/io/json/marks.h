/* Bitmaps with a bit for each byte of a window, by which the parser finds where a string or a
 * number ends. Each value's place depends on the end of the one before, and looking that up takes
 * half the time of classifying the bytes on the spot. For files built per instruction set. */
#pragma once

#include "base/simd.h"

/* Of 64 bytes. */
typedef struct marks {
    uint64_t stops; /* quotes, backslashes and control characters */
    uint64_t non_digits;
    uint64_t non_ascii; /* not 0 if any byte is */
} marks;

/* Flipping one bit takes the quote to 0x20, next to the control characters. */
enum { QUOTE_FLIP = 2, PAST_STOPS = 0x21 };

#if defined(__AVX512BW__)

ICE__INLINE uint64_t flipped_below(const char *at, uint8_t flip, uint8_t bound) {
    __m512i bytes = _mm512_xor_si512(_mm512_loadu_si512(at), _mm512_set1_epi8((char)flip));
    return _mm512_cmplt_epu8_mask(bytes, _mm512_set1_epi8((char)bound));
}

ICE__INLINE marks mark_64(const char *at) {
    return (marks){flipped_below(at, QUOTE_FLIP, PAST_STOPS) | ice__mask_equal(at, '\\'),
                   ~flipped_below(at, '0', 10), ~flipped_below(at, 0, 0x80)};
}

#endif
#if defined(__AVX2__)

ICE__INLINE __m256i load_32(const char *at) { return _mm256_loadu_si256((const __m256i *)at); }
ICE__INLINE uint64_t mask_of(__m256i bytes) { return (uint32_t)_mm256_movemask_epi8(bytes); }

ICE__INLINE uint32_t equal_32(const char *a, const char *b) {
    return (uint32_t)mask_of(_mm256_cmpeq_epi8(load_32(a), load_32(b)));
}

#endif
#if defined(__AVX2__) && !defined(__AVX512BW__)

/* Comparisons are signed, so the top bit is flipped too. */
ICE__INLINE __m256i flipped_below(__m256i bytes, uint8_t flip, uint8_t bound) {
    return _mm256_cmpgt_epi8(_mm256_set1_epi8((char)(bound ^ 0x80)),
                             _mm256_xor_si256(bytes, _mm256_set1_epi8((char)(flip ^ 0x80))));
}

ICE__INLINE uint64_t stops_32(__m256i bytes) {
    return mask_of(_mm256_or_si256(flipped_below(bytes, QUOTE_FLIP, PAST_STOPS),
                                   _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'))));
}

ICE__INLINE marks mark_64(const char *at) {
    __m256i low = load_32(at), high = load_32(at + 32);
    return (marks){
        stops_32(low) | stops_32(high) << 32,
        ~(mask_of(flipped_below(low, '0', 10)) | mask_of(flipped_below(high, '0', 10)) << 32),
        mask_of(_mm256_or_si256(low, high))};
}

#elif !defined(__AVX2__)

#define EACH_BYTE(value) (0x0101010101010101U * (uint8_t)(value))

/* A bit for each of eight bytes that is below `bound`, which is at most 0x80. */
ICE__INLINE uint64_t below(uint64_t word, uint8_t bound) {
    uint64_t lower = ~(word | ((word | EACH_BYTE(0x80)) - EACH_BYTE(bound))) & EACH_BYTE(0x80);
    return (lower >> 7) * 0x0102040810204080 >> 56;
}

ICE__INLINE uint32_t equal_32(const char *a, const char *b) {
    uint64_t mask = 0;
    for (unsigned i = 0; i < 32; i += 8)
        mask |= below(ice__load_u64(a + i) ^ ice__load_u64(b + i), 1) << i;
    return (uint32_t)mask;
}

ICE__INLINE marks mark_64(const char *at) {
    marks found = {.stops = ice__mask_equal(at, '\\')};
    for (unsigned i = 0; i < 64; i += 8) {
        uint64_t word = ice__load_u64(at + i);
        found.stops |= below(word ^ EACH_BYTE(QUOTE_FLIP), PAST_STOPS) << i;
        found.non_digits |= (below(word ^ EACH_BYTE('0'), 10) ^ 0xFF) << i;
        found.non_ascii |= word & EACH_BYTE(0x80);
    }
    return found;
}

#endif

/* At least this many bits come from one look. */
enum { BITS_AHEAD = 56 };

/* The bits from the byte `at` on. The text is aligned, and `origin` is the address of its bitmap
 * less an eighth of its own. */
ICE__INLINE uint64_t bits_from(uintptr_t origin, const char *at) {
    uintptr_t place = (uintptr_t)at;
    return ice__load_u64((const void *)(origin + place / 8)) >> place % 8;
}

/* 64 if there is none. */
ICE__INLINE size_t first_bit(uint64_t mask) { return mask ? (size_t)__builtin_ctzll(mask) : 64; }
