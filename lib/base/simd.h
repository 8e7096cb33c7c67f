/* The few vector primitives that compilers do not find by themselves, for files that are built per
 * instruction set (isa.h). The portable versions are the reference. */
#pragma once

#include "base/common.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

/* Hides a value's origin from the compiler, which then chooses between such values without a
 * branch. */
#define ICE__OPAQUE(value) __asm__("" : "+r"(value))

/* A table in memory is read and written in bursts, with a batch's other work between them. The
 * processor loses the pattern meanwhile, so what the next burst needs is asked for. */
ICE__INLINE void ice__ask_ahead(const void *place) {
    enum { AHEAD = 8192 };
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    __builtin_prefetch((const void *)((uintptr_t)place + AHEAD), 0, 2);
}

/* Bit i is set where bytes[i] == wanted, for 64 bytes. */
ICE__INLINE uint64_t ice__mask_equal(const void *bytes, uint8_t wanted) {
#if defined(__AVX512BW__)
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8((char)wanted));
#elif defined(__AVX2__)
    const __m256i *halves = bytes, pattern = _mm256_set1_epi8((char)wanted);
    uint32_t low =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves), pattern));
    uint32_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves + 1), pattern));
    return low | (uint64_t)high << 32;
#else
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7F;
    uint64_t mask = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t difference = ice__load_u64((const char *)bytes + i) ^ 0x0101010101010101U * wanted;
        uint64_t zero_bytes = ~(((difference & low_bits) + low_bits) | difference | low_bits);
        mask |= ((zero_bytes >> 7) * 0x0102040810204080 >> 56) << i;
    }
    return mask;
#endif
}

/* Writes 64 bytes, each the bit of that number. */
ICE__INLINE void ice__mask_to_flags(uint64_t mask, uint8_t *out) {
    const uint64_t every_byte = 0x0101010101010101U, own_bits = 0x8040201008040201U;
#if defined(__AVX512BW__)
    (void)own_bits;
    _mm512_storeu_si512(out, _mm512_maskz_mov_epi8(mask, _mm512_set1_epi64((int64_t)every_byte)));
#elif defined(__AVX2__)
    const __m256i owners = _mm256_setr_epi64x(0, 1, 2, 3) * (int64_t)every_byte;
    for (size_t i = 0; i < 64; i += 32) {
        __m256i copies = _mm256_shuffle_epi8(_mm256_set1_epi32((int)(mask >> i)), owners);
        _mm256_storeu_si256((void *)(out + i),
                            _mm256_min_epu8(copies & (int64_t)own_bits, _mm256_set1_epi8(1)));
    }
#else
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t flags =
            (((mask >> i & 0xFF) * every_byte & own_bits) + 0x7F * every_byte) >> 7 & every_byte;
        memcpy(out + i, &flags, sizeof flags);
    }
#endif
}

/* Bit i of the result is the parity of bits 0 to i: from quote marks, the bytes inside quotes. */
ICE__INLINE uint64_t ice__prefix_xor(uint64_t mask) {
#if defined(__AVX2__)
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)mask), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
#else
    for (unsigned shift = 1; shift < 64; shift *= 2) mask ^= mask << shift;
    return mask;
#endif
}

/* Writes base + i for each set bit i, and returns how many. `out` needs room for 64. */
ICE__INLINE size_t ice__mask_positions(uint64_t mask, uint32_t base, uint32_t *out) {
    size_t count = (size_t)__builtin_popcountll(mask);
#if defined(__AVX512F__)
    __m512i positions =
        _mm512_add_epi32(_mm512_set1_epi32((int)base),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (int quarter = 0; quarter < 4; quarter++, mask >>= 16) {
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi32((__mmask16)mask, positions));
        out += __builtin_popcount((uint16_t)mask);
        positions = _mm512_add_epi32(positions, _mm512_set1_epi32(16));
    }
#else
    /* Eight at a time, wanted or not, since a loop over single bits mispredicts at its end. */
    for (size_t done = 0; done < count; done += 8) {
        for (size_t i = 0; i < 8; i++, mask &= mask - 1)
            out[done + i] = base + (uint32_t)(mask ? __builtin_ctzll(mask) : 64);
    }
#endif
    return count;
}
