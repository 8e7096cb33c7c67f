/* The vector primitives of the CSV kernels, each with a portable twin. */
#pragma once

#include "base/simd.h"
#include "io/csv/kernels.h"

/* Spreads the low bits of `bits` over the set bits of `mask`. */
ICE__INLINE uint64_t ice__deposit_bits(uint64_t bits, uint64_t mask) {
#if defined(__BMI2__)
    return _pdep_u64(bits, mask);
#else
    uint64_t spread = 0;
    for (; mask; mask &= mask - 1, bits >>= 1) spread |= mask & -mask & -(bits & 1);
    return spread;
#endif
}

/* Packs the bits of `bits` that are under `mask`. */
ICE__INLINE uint64_t ice__extract_bits(uint64_t bits, uint64_t mask) {
#if defined(__BMI2__)
    return _pext_u64(bits, mask);
#else
    uint64_t packed = 0;
    for (bits &= mask; bits; bits &= bits - 1)
        packed |= (uint64_t)1 << __builtin_popcountll(mask & ((bits & -bits) - 1));
    return packed;
#endif
}

/* 64 for 0. */
ICE__INLINE uint32_t ice__lowest_bit(uint64_t mask) {
#if defined(__BMI__)
    return (uint32_t)_tzcnt_u64(mask);
#else
    return mask ? (uint32_t)__builtin_ctzll(mask) : 64;
#endif
}

/* Two masks that tell four kinds of byte apart: delimiters, line ends, quotes and the rest. */
typedef struct ice__csv_syntax {
    uint64_t separators, ends_or_quotes;
} ice__csv_syntax;

#if defined(__AVX2__)

/* The bitwise OR of many bytes. */
typedef __m256i ice__byte_union;

ICE__INLINE bool ice__is_ascii_union(ice__byte_union all) { return !_mm256_movemask_epi8(all); }

/* For 64 bytes, which it adds to `all`. */
ICE__INLINE ice__csv_syntax ice__find_syntax(const char *text, char delimiter, char quote,
                                             ice__byte_union *all) {
    /* Looked up by its low four bits, only a line end finds itself. */
    const __m256i line_ends = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\n', 0, 0, '\r', 0, 0));
    ice__csv_syntax out = {0, 0};
    for (size_t i = 0; i < 64; i += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + i));
        __m256i ends = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(line_ends, bytes), bytes);
        __m256i delimiters = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(delimiter));
        __m256i quotes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(quote));
        out.separators |= (uint64_t)(uint32_t)_mm256_movemask_epi8(ends | delimiters) << i;
        out.ends_or_quotes |= (uint64_t)(uint32_t)_mm256_movemask_epi8(ends | quotes) << i;
        *all |= bytes;
    }
    return out;
}

ICE__INLINE __m256i ice__load_halves(const void *low, const void *high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(low)),
                                   _mm_loadu_si128(high), 1);
}

/* The four bytes at each of eight positions. The gather instruction is slower on many processors.
 */
ICE__INLINE __m256i ice__gather_words(const char *base, const uint32_t *positions) {
    __m256i pairs[4];
    for (size_t i = 0; i < 4; i++)
        pairs[i] = _mm256_blend_epi32(
            _mm256_set1_epi32((int)ice__load_u32(base + positions[2 * i])),
            _mm256_set1_epi32((int)ice__load_u32(base + positions[2 * i + 1])), 0xAA);
    return _mm256_blend_epi32(_mm256_blend_epi32(pairs[0], pairs[1], 0xCC),
                              _mm256_blend_epi32(pairs[2], pairs[3], 0xCC), 0xF0);
}

/* Transposes the 32-bit words of the low halves, and those of the high halves. */
ICE__INLINE void ice__transpose_halves(__m256i rows[4]) {
    __m256i a = _mm256_unpacklo_epi32(rows[0], rows[1]),
            b = _mm256_unpacklo_epi32(rows[2], rows[3]);
    __m256i c = _mm256_unpackhi_epi32(rows[0], rows[1]),
            d = _mm256_unpackhi_epi32(rows[2], rows[3]);
    rows[0] = _mm256_unpacklo_epi64(a, b);
    rows[1] = _mm256_unpackhi_epi64(a, b);
    rows[2] = _mm256_unpacklo_epi64(c, d);
    rows[3] = _mm256_unpackhi_epi64(c, d);
}

#else

typedef uint64_t ice__byte_union;

ICE__INLINE bool ice__is_ascii_union(ice__byte_union all) { return !(all & 0x8080808080808080); }

ICE__INLINE ice__csv_syntax ice__find_syntax(const char *text, char delimiter, char quote,
                                             ice__byte_union *all) {
    for (size_t i = 0; i < 64; i += 8) *all |= ice__load_u64(text + i);
    uint64_t ends = ice__mask_equal(text, '\n') | ice__mask_equal(text, '\r');
    return (ice__csv_syntax){ends | ice__mask_equal(text, (uint8_t)delimiter),
                             ends | ice__mask_equal(text, (uint8_t)quote)};
}

#endif

/* Takes the four 32-bit words at `offset` in each of eight rows. Word w of row r goes to
 * out[w * stride + r], for w below `count`. */
ICE__INLINE void ice__transpose_words(const char *const rows[ICE__CSV_GROUP], ptrdiff_t offset,
                                      size_t count, uint32_t *out, size_t stride) {
#if defined(__AVX2__)
    __m256i words[4];
    for (size_t i = 0; i < 4; i++)
        words[i] = ice__load_halves(rows[i] + offset, rows[i + 4] + offset);
    ice__transpose_halves(words);
    for (size_t word = 0; word < 4; word++)
        if (word < count) _mm256_storeu_si256((__m256i *)(out + word * stride), words[word]);
#else
    for (size_t word = 0; word < count; word++)
        for (size_t row = 0; row < ICE__CSV_GROUP; row++)
            out[word * stride + row] = ice__load_u32(rows[row] + offset + 4 * word);
#endif
}

typedef struct ice__csv_lengths {
    uint32_t least, most;
} ice__csv_lengths;

ICE__INLINE ice__csv_lengths ice__measure_fields(const ice__csv_spans *spans) {
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t row = 0; row < spans->rows; row++) {
        uint32_t gap = spans->after[row] - spans->before[row];
        least = ICE__MIN(least, gap);
        most = ICE__MAX(most, gap);
    }
    return (ice__csv_lengths){least - 1, most - 1};
}
