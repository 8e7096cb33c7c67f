#include "column/arrow/loops.h"

#include "base/simd.h"

static bool unpack_bits(const uint8_t *bits, size_t start, size_t count, uint8_t *out) {
    uint64_t zeros = 0;
    size_t i = 0;
    for (; i + 64 <= count; i += 64) {
        const uint8_t *bytes = bits + (start + i) / 8;
        uint64_t word = ice__load_u64(bytes);
        if (start % 8) word = word >> start % 8 | (uint64_t)bytes[8] << (64 - start % 8);
        ice__mask_to_flags(word, out + i);
        zeros |= ~word;
    }
    for (; i < count; i++) zeros |= !(out[i] = bits[(start + i) / 8] >> (start + i) % 8 & 1);
    return !zeros;
}

static size_t pack_bits(const uint8_t *flags, size_t count, uint8_t *bits) {
    size_t ones = 0;
    for (size_t i = 0; i < count; i += 64) {
        uint64_t word = ice__mask_equal(flags + i, 1);
        memcpy(bits + i / 8, &word, sizeof word);
        ones += (size_t)__builtin_popcountll(word);
    }
    return ones;
}

static void narrow(const void *restrict wide, size_t count, int64_t *restrict out) {
    typedef struct halves {
        int64_t low, high;
    } __attribute__((packed)) halves;
    enum { STEP = 16 };
    const halves *values = wide;
    size_t done = 0;
    for (; done + STEP < count; done += STEP) {
        for (size_t i = 0; i < STEP; i += 4) ice__ask_ahead(&values[done + i]);
#pragma GCC unroll 1
        for (size_t i = 0; i < STEP; i++) out[done + i] = values[done + i].low;
    }
    for (; done < count; done++) out[done] = values[done].low;
}

static void widen(const int64_t *restrict values, size_t count, void *restrict out) {
    int64_t *halves = out;
    for (size_t i = 0; i < count; i++) {
        halves[2 * i] = values[i];
        halves[2 * i + 1] = values[i] >> 63;
    }
}

#if defined(__AVX2__)
/* Sixteen bytes must be readable at each start. A shift of 64 bits or more gives zeros. */
ICE__INLINE void make_four_strings(const char *text, const uint32_t *starts, const uint32_t *ends,
                                   ice__string *out) {
#define LOAD(low, high)                                                                            \
    _mm256_bslli_epi128(_mm256_loadu2_m128i((const void *)(text + starts[high]),                   \
                                            (const void *)(text + starts[low])),                   \
                        4)
    __m256i even = LOAD(0, 2), odd = LOAD(1, 3), ones = _mm256_set1_epi8(-1);
    __m256i firsts = _mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)starts));
    __m256i lengths = _mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)ends)) - firsts;
    __m256i heads = _mm256_unpacklo_epi64(even, odd), tails = _mm256_unpackhi_epi64(even, odd);
    heads = (heads & ~_mm256_sllv_epi64(ones, 32 + (lengths << 3))) | lengths;
    tails &= _mm256_srlv_epi64(ones, 96 - (lengths << 3));
    tails = _mm256_blendv_epi8(tails, firsts + (intptr_t)text, lengths > ICE__INLINE_BYTES);
    _mm256_storeu2_m128i((void *)(out + 2), (void *)out, _mm256_unpacklo_epi64(heads, tails));
    _mm256_storeu2_m128i((void *)(out + 3), (void *)(out + 1), _mm256_unpackhi_epi64(heads, tails));
}
#endif

static void make_strings(const char *text, size_t text_bytes, const uint32_t *starts,
                         const uint32_t *ends, size_t count, ice__string *out) {
    for (size_t i = 0; i < count;) {
#if defined(__AVX2__)
        for (; i + 4 <= count; i += 4) {
            size_t last = ICE__MAX(ICE__MAX(starts[i], starts[i + 1]),
                                   ICE__MAX(starts[i + 2], starts[i + 3]));
            if (ICE__UNLIKELY(last + sizeof *out > text_bytes)) break;
            ice__ask_ahead(text + starts[i]);
            ice__ask_ahead(text + starts[i + 2]);
            ice__ask_ahead(starts + i);
            make_four_strings(text, starts + i, ends + i, out + i);
        }
        if (i == count) break;
#endif
        bool is_padded = (size_t)starts[i] + ICE__INLINE_BYTES <= text_bytes;
        out[i] = is_padded ? ice__string_from_padded(text + starts[i], ends[i] - starts[i])
                           : ice__string_from(text + starts[i], ends[i] - starts[i]);
        i++;
    }
}

static size_t count_bytes(const ice__vector *vector, size_t rows) {
    const ice__string *strings = vector->values;
    const uint32_t *picks = vector->picks;
    size_t bytes = 0;
    for (size_t row = 0; !picks && row < rows; row++) bytes += strings[row].words[0] & UINT32_MAX;
    if (!picks) return bytes;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) bytes += strings[picks[row]].length;
    return bytes;
}

#if defined(__AVX512BW__)
/* A masked load reads no byte past a string, so all of the usual lengths are moved alike. */
ICE__INLINE void pack_rows(const ice__string *strings, const uint32_t *picks, size_t rows,
                           size_t end, char *restrict text, int32_t *restrict ends) {
#pragma GCC unroll 2
    for (size_t row = 0; row < rows; row++) {
        const ice__string *string = &strings[picks ? picks[row] : row];
        size_t length = string->length;
        const char *bytes = (const char *)string + 4, *elsewhere = string->pointer;
        ICE__OPAQUE(elsewhere);
        bytes = length > ICE__INLINE_BYTES ? elsewhere : bytes;
        ICE__OPAQUE(bytes);
        ice__ask_ahead(text + end);
        if (ICE__LIKELY(length <= 64))
            _mm512_storeu_si512(text + end,
                                _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, length), bytes));
        else
            memcpy(text + end, bytes, length);
        ends[row] = (int32_t)(end += length);
    }
}
#else
/* Every string's inline bytes are stored first, and the next string takes the excess. Then the long
 * ones are put right. */
ICE__INLINE void pack_rows(const ice__string *strings, const uint32_t *picks, size_t rows,
                           size_t end, char *restrict text, int32_t *restrict ends) {
    enum { BLOCK = 256 };
    for (size_t first = 0; first < rows; first += BLOCK) {
        uint32_t long_rows[BLOCK];
        size_t long_count = 0, block_end = ICE__MIN(first + BLOCK, rows);
#pragma GCC unroll 2
        for (size_t row = first; row < block_end; row++) {
            const ice__string *string = &strings[picks ? picks[row] : row];
            size_t length = string->length;
            memcpy(text + end, (const char *)string + 4, ICE__INLINE_BYTES);
            ends[row] = (int32_t)(end += length);
            long_rows[long_count] = (uint32_t)row;
            long_count += length > ICE__INLINE_BYTES;
        }
        for (size_t i = 0; i < long_count; i++) {
            const ice__string *string = &strings[picks ? picks[long_rows[i]] : long_rows[i]];
            ice__copy_long_text(text + ends[long_rows[i]] - string->length, string->pointer,
                                string->length);
        }
    }
}
#endif

static void pack_text(const ice__vector *strings, size_t rows, size_t start, char *text,
                      int32_t *ends) {
    if (strings->picks)
        pack_rows(strings->values, strings->picks, rows, start, text, ends);
    else
        pack_rows(strings->values, NULL, rows, start, text, ends);
}

static bool is_ascii(const char *text, size_t bytes) {
    uint8_t all = 0;
    for (size_t i = 0; i < bytes; i++) all |= (uint8_t)text[i];
    return all < 0x80;
}

const ice__arrow_loop_table ICE__FOR_THIS_ISA(ice__arrow_loops) = {
    unpack_bits, pack_bits, narrow, widen, make_strings, count_bytes, pack_text, is_ascii,
};
