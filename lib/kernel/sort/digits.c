/* The loops that turn sort keys into digits, and digits into words. */
#include "kernel/sort/digits.h"

#include "base/simd.h"
#include "column/cell.h"
#include "kernel/keys.h"
#include "kernel/sort/radix.h"

ICE__INLINE uint64_t wide_digit(ice__i128 value, size_t part) {
    return part ? (uint64_t)value : (uint64_t)(value >> 64) ^ ICE__SIGN_BIT;
}

ICE__INLINE uint64_t text_digit(const ice__string *string, size_t offset) {
    size_t length = string->length;
    if (length <= ICE__INLINE_BYTES) {
        ice__u128 bytes = (ice__u128)string->words[1] << 32 | string->words[0] >> 32;
        return offset < ICE__INLINE_BYTES ? __builtin_bswap64((uint64_t)(bytes >> offset * 8)) : 0;
    }
    if (offset >= length) return 0;
    size_t start = ICE__MIN(offset, length - 8);
    return __builtin_bswap64(ice__load_u64(string->pointer + start)) << (offset - start) * 8;
}

ICE__INLINE uint64_t measured_digit(const ice__string *string, size_t offset,
                                    ice__text_lengths *lengths) {
    lengths->shortest = ICE__MIN(lengths->shortest, string->length);
    lengths->longest = ICE__MAX(lengths->longest, string->length);
    return text_digit(string, offset);
}

#define SIGNED_DIGIT(value) ((uint64_t)(int64_t)(value) ^ ICE__SIGN_BIT)

/* Expands to the cases of a switch on a key's storage, each of which runs LOOP(type, digit), where
 * `digit` is an expression in `value`, a pointer to one value. */
#define SIGNED_CASE(STORAGE, T)                                                                    \
    case ICE__##STORAGE:                                                                           \
        LOOP(T, SIGNED_DIGIT(*value));                                                             \
        break;
#define UNSIGNED_CASE(STORAGE, T)                                                                  \
    case ICE__##STORAGE:                                                                           \
        LOOP(T, (uint64_t)(*value));                                                               \
        break;
#define FLOAT_CASE(STORAGE, T)                                                                     \
    case ICE__##STORAGE:                                                                           \
        LOOP(T, ice__float_rank(*value));                                                          \
        break;
#define NUMBER_CASES                                                                               \
    ICE__SIGNED_STORAGES(SIGNED_CASE)                                                              \
    ICE__UNSIGNED_STORAGES(UNSIGNED_CASE) ICE__FLOAT_STORAGES(FLOAT_CASE)
#define WIDE_CASES(part)                                                                           \
    case ICE__I128: LOOP(ice__i128, wide_digit(*value, part)); break;                              \
    case ICE__CALENDAR: LOOP(ice__interval, wide_digit(ice__interval_length(*value), part)); break;

ICE__INLINE ice__text_lengths load_rows(const ice__sort_key *key, size_t part, const uint32_t *rows,
                                        size_t count, uint64_t *restrict digits) {
    const void *values = key->values.values;
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    ice__text_lengths lengths = {UINT32_MAX, 0};
#define LOOP(T, digit)                                                                             \
    for (size_t i = 0; i < count; i++) {                                                           \
        const T *value = (const T *)values + (rows ? rows[i] : i);                                 \
        digits[i] = (digit) ^ flip;                                                                \
    }
    switch (key->values.type->storage) {
        NUMBER_CASES
        WIDE_CASES(part)
    case ICE__TEXT:
        if (part == ICE__LENGTH_PART) {
            LOOP(ice__string, value->length)
        } else if (part == 0) {
            LOOP(ice__string, measured_digit(value, 0, &lengths))
        } else if (part == 8) {
            LOOP(ice__string, measured_digit(value, 8, &lengths))
        } else {
            LOOP(ice__string, measured_digit(value, part, &lengths))
        }
        break;
    default: memset(digits, 0, count * sizeof *digits);
    }
#undef LOOP
    return lengths;
}

static ice__text_lengths load(const ice__sort_key *key, size_t part, const uint32_t *rows,
                              size_t count, uint64_t *digits) {
    return rows ? load_rows(key, part, rows, count, digits)
                : load_rows(key, part, NULL, count, digits);
}

static bool compare(const ice__sort_key *key, size_t count, uint64_t bound,
                    uint8_t *restrict before, uint8_t *restrict tied) {
    const void *values = key->values.values;
    /* Processors compare signed lanes more readily than unsigned ones. */
    uint64_t flip = (key->descending ? UINT64_MAX : 0) ^ ICE__SIGN_BIT;
    int64_t limit = (int64_t)(bound ^ ICE__SIGN_BIT), any = 0;
#define LOOP(T, digit)                                                                             \
    for (size_t i = 0; i < count; i++) {                                                           \
        const T *value = (const T *)values + i;                                                    \
        any |= (int64_t)((digit) ^ flip) <= limit;                                                 \
    }                                                                                              \
    for (size_t i = 0; i < (any ? count : 0); i++) {                                               \
        const T *value = (const T *)values + i;                                                    \
        int64_t word = (int64_t)((digit) ^ flip);                                                  \
        before[i] = word < limit;                                                                  \
        tied[i] = word == limit;                                                                   \
    }
    switch (key->values.type->storage) {
        NUMBER_CASES
        WIDE_CASES(0)
    case ICE__TEXT: LOOP(ice__string, text_digit(value, 0)) break;
    default: memset(before, 0, count), memset(tied, 1, count); return true;
    }
#undef LOOP
    if (!any) memset(before, 0, count), memset(tied, 0, count);
    return any;
}

static void replace_nulls(uint64_t *restrict digits, const uint8_t *valid, const uint32_t *rows,
                          size_t count, uint64_t digit) {
    if (rows)
        for (size_t i = 0; i < count; i++)
            digits[i] ^= (digits[i] ^ digit) & ((uint64_t)valid[rows[i]] - 1);
    else
        for (size_t i = 0; i < count; i++)
            digits[i] ^= (digits[i] ^ digit) & ((uint64_t)valid[i] - 1);
}

static ice__digit_range survey(const uint64_t *digits, size_t count) {
    /* Independent lanes, since each comparison waits for the one before it. */
    enum { LANES = 16 };
    int64_t low[LANES], high[LANES];
    uint64_t first = digits[0], varying = 0;
    for (size_t i = 0; i < count; i++) varying |= digits[i] ^ first;
    if (!varying) return (ice__digit_range){first, first, 0};
    for (size_t lane = 0; lane < LANES; lane++)
        low[lane] = high[lane] = (int64_t)(first ^ ICE__SIGN_BIT);
    for (size_t start = 0; start + LANES <= count; start += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            int64_t digit = (int64_t)(digits[start + lane] ^ ICE__SIGN_BIT);
            low[lane] = ICE__MIN(low[lane], digit);
            high[lane] = ICE__MAX(high[lane], digit);
        }
    }
    ice__digit_range range = {first, first, varying};
    for (size_t lane = 0; lane < LANES; lane++) {
        range.low = ICE__MIN(range.low, (uint64_t)low[lane] ^ ICE__SIGN_BIT);
        range.high = ICE__MAX(range.high, (uint64_t)high[lane] ^ ICE__SIGN_BIT);
    }
    for (size_t i = count - count % LANES; i < count; i++) {
        range.low = ICE__MIN(range.low, digits[i]);
        range.high = ICE__MAX(range.high, digits[i]);
    }
    return range;
}

static void pack_masked(const uint64_t *restrict digits, size_t count, uint64_t mask,
                        unsigned position, uint64_t *restrict words) {
#if defined(__BMI2__)
    for (size_t i = 0; i < count; i++) words[i] |= _pext_u64(digits[i], mask) << position;
#else
    while (mask) {
        unsigned shift = (unsigned)__builtin_ctzll(mask);
        uint64_t field = mask & ~(mask + ((uint64_t)1 << shift)); /* the lowest run of ones */
        for (size_t i = 0; i < count; i++) words[i] |= (digits[i] & field) >> shift << position;
        position += (unsigned)__builtin_popcountll(field);
        mask ^= field;
    }
#endif
}

static void pack(const uint64_t *restrict digits, size_t count, ice__digit_packing how,
                 uint64_t *restrict words) {
    if (how.mask) {
        for (unsigned i = 0; i < how.dropped_bits; i++) how.mask &= how.mask - 1;
        pack_masked(digits, count, how.mask, how.position, words);
        return;
    }
    for (size_t i = 0; i < count; i++)
        words[i] |= (digits[i] - how.low) >> how.dropped_bits << how.position;
}

static void mark_changes(const ice__vector *vector, size_t rows, uint8_t mark,
                         uint8_t *restrict marks) {
    const void *values = vector->values;
    const uint8_t *valid = vector->valid;
#define MARK(T, differs)                                                                           \
    for (size_t i = 1; i < (valid ? 0 : rows); i++) {                                              \
        const T *value = (const T *)values + i;                                                    \
        marks[i] |= (differs) ? mark : 0;                                                          \
    }                                                                                              \
    for (size_t i = 1; i < (valid ? rows : 0); i++) {                                              \
        const T *value = (const T *)values + i;                                                    \
        marks[i] |= (valid[i] ^ valid[i - 1]) | (valid[i] & (differs)) ? mark : 0;                 \
    }
#define INTEGER_CHANGES(STORAGE, T)                                                                \
    case ICE__##STORAGE:                                                                           \
        MARK(T, value[0] != value[-1]);                                                            \
        break;
#define FLOAT_CHANGES(STORAGE, T)                                                                  \
    case ICE__##STORAGE: MARK(T, ice__float_rank(value[0]) != ice__float_rank(value[-1])); break;
    switch (vector->type->storage) {
        ICE__INTEGER_STORAGES(INTEGER_CHANGES)
        INTEGER_CHANGES(I128, ice__i128)
        ICE__FLOAT_STORAGES(FLOAT_CHANGES)
    case ICE__TEXT: MARK(ice__string, !ice__string_equal(value, value - 1)) break;
    default:
        for (size_t i = 1; i < rows; i++)
            marks[i] |= ice__cell_compare(vector, i, vector, i - 1) ? mark : 0;
    }
}

const ice__digit_kernels ICE__FOR_THIS_ISA(ice__digits) = {
    load, replace_nulls, survey, pack, sort_words, never_fall, compare, mark_changes};
