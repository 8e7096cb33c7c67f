#include "exec/group/pack.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/simd.h"
#include "kernel/keys.h"

#define PREFETCH_DISTANCE 16

ICE__INLINE uint64_t pack_loop(uint64_t *restrict keys, size_t words, unsigned shift, bool first,
                               const int64_t *restrict values, const uint8_t *restrict valid,
                               int64_t low, size_t rows) {
    uint64_t all = 0;
    for (size_t row = 0; row < rows; row++) {
        uint64_t code = (uint64_t)values[row] - (uint64_t)low;
        if (valid) code &= -(uint64_t)valid[row];
        all |= code;
        keys[row * words] = first ? code : keys[row * words] | code << shift;
    }
    return all;
}

static bool pack_integers(uint64_t *keys, ice__key_field field, const int64_t *values,
                          const uint8_t *valid, int64_t low, size_t rows) {
    unsigned shift = field.shift;
    uint64_t all = 0;
    if (field.words == 2)
        all = pack_loop(keys + field.word, 2, shift, !shift, values, valid, low, rows);
    else if (valid)
        all = pack_loop(keys, 1, shift, !shift, values, valid, low, rows);
    else
        all = pack_loop(keys, 1, shift, !shift, values, NULL, low, rows);
    return ice__bit_width(all) <= field.bits;
}

static void pack_nulls(uint64_t *restrict keys, ice__key_field field, const uint8_t *restrict valid,
                       size_t rows) {
    keys += field.word;
    for (size_t row = 0; !field.shift && row < rows; row++) keys[row * field.words] = 0;
    for (size_t row = 0; valid && row < rows; row++)
        keys[row * field.words] |= (uint64_t)(valid[row] ^ 1) << field.shift;
}

static void float_words(const ice__vector *floats, size_t rows, int64_t *restrict out) {
    const double *doubles = floats->values;
    const float *singles = floats->values;
    bool wide = floats->type->storage == ICE__F64;
    for (size_t row = 0; row < rows; row++)
        out[row] = (int64_t)ice__float_word(wide ? doubles[row] : singles[row]);
}

static bool all_inline(const ice__string *strings, size_t rows) {
    uint64_t all = 0;
    for (size_t row = 0; row < rows; row++) all |= strings[row].words[0] + (15 - ICE__INLINE_BYTES);
    return (uint32_t)all < 16;
}

static void string_words(const ice__string *restrict strings, const uint8_t *restrict valid,
                         size_t rows, bool inline_only, uint64_t *restrict out) {
    memcpy(out, strings, rows * sizeof *strings);
    for (size_t row = 0; !inline_only && row < rows; row++) {
        if (row + PREFETCH_DISTANCE < rows) {
            /* A prefetch cannot fault, so it does no harm if that string is inline. */
            __builtin_prefetch(strings[row + PREFETCH_DISTANCE].pointer);
            __builtin_prefetch((const void *)(strings[row + PREFETCH_DISTANCE].words[1] +
                                              64)); /* NOLINT(performance-no-int-to-ptr) */
        }
        if (strings[row].length > ICE__INLINE_BYTES)
            out[2 * row + 1] = XXH3_64bits(strings[row].pointer, strings[row].length);
    }
    if (!valid) return;
    size_t row = 0;
    for (; row + 64 <= rows; row += 64) {
        for (uint64_t nulls = ice__mask_equal(valid + row, 0); nulls; nulls &= nulls - 1)
            memset(&out[2 * (row + (size_t)__builtin_ctzll(nulls))], 0xFF, sizeof *strings);
    }
    for (; row < rows; row++) {
        if (!valid[row]) memset(&out[2 * row], 0xFF, sizeof *strings);
    }
}

const ice__pack_kernels ICE__FOR_THIS_ISA(ice__packs) = {pack_integers, pack_nulls, float_words,
                                                         all_inline, string_words};
