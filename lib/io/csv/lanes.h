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

#if defined(__AVX2__)
ICE__INLINE __m256i ice__load_halves(const void *low, const void *high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(low)),
                                   _mm_loadu_si128(high), 1);
}
#endif

/* Takes the four 32-bit words at `offset` in each of eight rows. Word w of row r goes to
 * out[w * stride + r], for w below `count`. */
ICE__INLINE void ice__transpose_words(const char *const rows[ICE__CSV_GROUP], ptrdiff_t offset,
                                      size_t count, uint32_t *out, size_t stride) {
#if defined(__AVX2__)
    __m256i pairs[4];
    for (size_t i = 0; i < 4; i++)
        pairs[i] = ice__load_halves(rows[i] + offset, rows[i + 4] + offset);
    __m256i a = _mm256_unpacklo_epi32(pairs[0], pairs[1]);
    __m256i b = _mm256_unpacklo_epi32(pairs[2], pairs[3]);
    __m256i c = _mm256_unpackhi_epi32(pairs[0], pairs[1]);
    __m256i d = _mm256_unpackhi_epi32(pairs[2], pairs[3]);
    const __m256i words[4] = {_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b),
                              _mm256_unpacklo_epi64(c, d), _mm256_unpackhi_epi64(c, d)};
    for (size_t word = 0; word < 4; word++)
        if (word < count) _mm256_storeu_si256((__m256i *)(out + word * stride), words[word]);
#else
    for (size_t word = 0; word < count; word++)
        for (size_t row = 0; row < ICE__CSV_GROUP; row++)
            out[word * stride + row] = ice__load_u32(rows[row] + offset + 4 * word);
#endif
}
