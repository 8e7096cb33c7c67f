/* A step loads a window of values that starts at its first pick, and permutes that. No value past
 * the last pick is read, since there may be none. */
#include "column/near_gather.h"

#include "base/simd.h"

#if defined(__AVX512BW__)
#define STEP 16
#define WINDOW 64

ICE__INLINE __m512i load(const char *window, size_t part) {
    return _mm512_loadu_si512(window + 64 * part);
}

ICE__INLINE __m256i permute_halves(__m512i low, __m512i high, __m512i places) {
    __m512i narrow = _mm512_castsi256_si512(_mm512_cvtepi32_epi16(places));
    return _mm512_castsi512_si256(_mm512_permutex2var_epi16(low, narrow, high));
}

/* Eight values of eight bytes, from a window of half the usual length. */
ICE__INLINE bool gather_wide(char *out, const char *values, const uint32_t *picks) {
    const char *window = values + (size_t)*picks * 8;
    __m512i places = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const void *)picks)) - *picks;
    if (_mm512_test_epi64_mask(places, _mm512_set1_epi64(-WINDOW / 2))) return false;
    _mm512_storeu_si512(out,
                        _mm512_mask_blend_epi64(
                            _mm512_test_epi64_mask(places, _mm512_set1_epi64(WINDOW / 4)),
                            _mm512_permutex2var_epi64(load(window, 0), places, load(window, 1)),
                            _mm512_permutex2var_epi64(load(window, 2), places, load(window, 3))));
    return true;
}

/* False if a pick lies outside the window. */
ICE__INLINE bool gather_step(char *out, const char *values, size_t width, const uint32_t *picks) {
    if (width == 8)
        return gather_wide(out, values, picks) && picks[8] <= picks[0] + WINDOW / 2 &&
               gather_wide(out + 64, values, picks + 8);
    const char *window = values + (size_t)*picks * width;
    __m512i places = _mm512_sub_epi32(_mm512_loadu_si512(picks), _mm512_set1_epi32((int)*picks));
    if (_mm512_test_epi32_mask(places, _mm512_set1_epi32(-WINDOW))) return false;
    if (width == 1) {
        const __m256i *halves = (const void *)window;
        __m256i picked =
            permute_halves(_mm512_cvtepu8_epi16(_mm256_loadu_si256(halves)),
                           _mm512_cvtepu8_epi16(_mm256_loadu_si256(halves + 1)), places);
        _mm_storeu_si128((void *)out, _mm256_cvtepi16_epi8(picked));
    } else if (width == 2) {
        _mm256_storeu_si256((void *)out, permute_halves(load(window, 0), load(window, 1), places));
    } else {
        _mm512_storeu_si512(
            out, _mm512_mask_blend_epi32(
                     _mm512_test_epi32_mask(places, _mm512_set1_epi32(WINDOW / 2)),
                     _mm512_permutex2var_epi32(load(window, 0), places, load(window, 1)),
                     _mm512_permutex2var_epi32(load(window, 2), places, load(window, 3))));
    }
    return true;
}

ICE__INLINE size_t gather_as(char *out, const char *values, size_t width, const uint32_t *picks,
                             size_t count) {
    size_t done = 0, misses = 0, last = picks[count - 1];
    for (; done + STEP <= count && (size_t)picks[done] + WINDOW <= last; done += STEP) {
        for (size_t i = 0; i < 2 * STEP * width; i += 64)
            ice__ask_ahead(values + (size_t)picks[done] * width + i);
        for (size_t i = 0; i < STEP * width; i += 64) ice__ask_ahead(out + done * width + i);
        if (ICE__LIKELY(gather_step(out + done * width, values, width, picks + done))) continue;
        if (++misses * STEP * 8 > done + WINDOW) break;
        for (size_t i = done; i < done + STEP; i++)
            memcpy(out + i * width, values + (size_t)picks[i] * width, width);
    }
    return done;
}
#endif

static size_t gather(void *out, const void *values, size_t width, const uint32_t *picks,
                     size_t count) {
#if defined(__AVX512BW__)
    if (width == 1) return gather_as(out, values, 1, picks, count);
    if (width == 2) return gather_as(out, values, 2, picks, count);
    if (width == 4) return gather_as(out, values, 4, picks, count);
    if (width == 8) return gather_as(out, values, 8, picks, count);
#else
    /* Narrower permutes reach too few values to beat single loads. */
    (void)out, (void)values, (void)width, (void)picks, (void)count;
#endif
    return 0;
}

const ice__near_gather_table ICE__FOR_THIS_ISA(ice__near_gathers) = {gather};
