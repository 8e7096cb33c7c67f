/* "Equal" and "below" for each storage. The order is total, so the other four tests follow. */
#include <math.h>

#include "kernel/scalar/compare.h"
#include "kernel/scalar/lanes.h"

#define DEFINE_LOOP(name, T, test)                                                                 \
    static void name(const ice__vector *left, const ice__vector *right, size_t rows, uint8_t flip, \
                     uint8_t *out) {                                                               \
        ICE__EACH_PAIR(T, left, right, rows, out[row] = (uint8_t)((test) ? 1 : 0) ^ flip);         \
    }

#define DEFINE_EQUAL(STORAGE, T) DEFINE_LOOP(equal_##STORAGE, T, a == b)
#define DEFINE_BELOW(STORAGE, T) DEFINE_LOOP(below_##STORAGE, T, a < b)
ICE__SIGNED_STORAGES(DEFINE_EQUAL)
ICE__INTEGER_STORAGES(DEFINE_BELOW)
DEFINE_EQUAL(I128, ice__i128)
DEFINE_BELOW(I128, ice__i128)

/* NaN equals itself and is above all else. */
#define DEFINE_FLOAT_LOOPS(STORAGE, T)                                                             \
    DEFINE_LOOP(equal_##STORAGE, T, (a == b) | ((isnan(a) != 0) & (isnan(b) != 0)))                \
    DEFINE_LOOP(below_##STORAGE, T, !(a >= b) & !isnan(a))
ICE__FLOAT_STORAGES(DEFINE_FLOAT_LOOPS)

static void equal_TEXT(const ice__vector *left, const ice__vector *right, size_t rows, uint8_t flip,
                       uint8_t *out) {
    const ice__string *lefts = left->values, *rights = right->values;
    if (right->constant && rights->length <= ICE__INLINE_BYTES) {
        uint64_t first = rights->words[0], second = rights->words[1];
        ICE__EACH_ROW(rows, uint64_t difference =
                                (lefts[row].words[0] ^ first) | (lefts[row].words[1] ^ second);
                      out[row] = (uint8_t)(difference == 0) ^ flip);
        return;
    }
    size_t left_step = right->constant || !left->constant, right_step = !right->constant;
    for (size_t row = 0; row < rows; row++)
        out[row] = ice__string_equal(&lefts[row * left_step], &rights[row * right_step]) ^ flip;
}

/* An inline string as a number that has the same order. */
ICE__INLINE ice__u128 inline_rank(const ice__string *string) {
    uint64_t start = __builtin_bswap64(ice__load_u64((const char *)string + 4));
    uint64_t end = __builtin_bswap64(string->words[1]) << 32 | string->length;
    return (ice__u128)start << 64 | end;
}

static void below_TEXT(const ice__vector *left, const ice__vector *right, size_t rows, uint8_t flip,
                       uint8_t *out) {
    const ice__string *a = left->values, *b = right->values;
    size_t left_step = right->constant || !left->constant, right_step = !right->constant;
    for (size_t row = 0; row < rows; row++, a += left_step, b += right_step) {
        uint32_t a_start = __builtin_bswap32(ice__load_u32(a->prefix));
        uint32_t b_start = __builtin_bswap32(ice__load_u32(b->prefix));
        bool below = a_start < b_start;
        if (a_start == b_start) {
            below = ICE__MAX(a->length, b->length) <= ICE__INLINE_BYTES
                        ? inline_rank(a) < inline_rank(b)
                        : ice__string_compare(a, b) < 0;
        }
        out[row] = below ^ flip;
    }
}

#define EQUAL_SLOT(STORAGE, T) [ICE__##STORAGE] = equal_##STORAGE,
#define BELOW_SLOT(STORAGE, T) [ICE__##STORAGE] = below_##STORAGE,
#define OTHER_STORAGES(X) ICE__FLOAT_STORAGES(X) X(I128, ice__i128) X(TEXT, ice__string)

const ice__compare_loop_table ICE__FOR_THIS_ISA(ice__compare_loops) = {
    .equal = {[ICE__U8] = equal_I8,
              [ICE__U16] = equal_I16,
              [ICE__U32] = equal_I32,
              [ICE__U64] = equal_I64,
              ICE__SIGNED_STORAGES(EQUAL_SLOT) OTHER_STORAGES(EQUAL_SLOT)},
    .below = {ICE__INTEGER_STORAGES(BELOW_SLOT) OTHER_STORAGES(BELOW_SLOT)},
};
