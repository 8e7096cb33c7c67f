#include "kernel/masks.h"

#include "base/simd.h"

static size_t select_rows(const uint8_t *flags, const uint8_t *valid, size_t rows,
                          uint32_t *picks) {
    size_t count = 0, row = 0;
    for (; row + 64 <= rows; row += 64) {
        uint64_t mask = ice__mask_equal(flags + row, 1);
        if (valid) mask &= ice__mask_equal(valid + row, 1);
        if (mask == UINT64_MAX) {
            for (uint32_t i = 0; i < 64; i++) picks[count + i] = (uint32_t)row + i;
            count += 64;
        } else {
            count += ice__mask_positions(mask, (uint32_t)row, picks + count);
        }
    }
    for (; row < rows; row++) {
        picks[count] = (uint32_t)row;
        count += flags[row] == 1 && (!valid || valid[row]);
    }
    return count;
}

static void both(uint8_t *out, const uint8_t *a, const uint8_t *b, size_t rows) {
#pragma GCC ivdep
    for (size_t i = 0; i < rows; i++) out[i] = a[i] & b[i];
}

static size_t count_flags(const uint8_t *flags, size_t rows) {
    size_t count = 0, row = 0;
    for (; row + 64 <= rows; row += 64)
        count += (size_t)__builtin_popcountll(ice__mask_equal(flags + row, 1));
    for (; row < rows; row++) count += flags[row];
    return count;
}

static const int64_t *widen(const ice__vector *vector, size_t rows, int64_t *restrict room) {
    if (vector->type->width == sizeof(int64_t)) return vector->values;
    switch (vector->type->storage) {
#define WIDEN(STORAGE, T)                                                                          \
    case ICE__##STORAGE: {                                                                         \
        const T *restrict values = vector->values;                                                 \
        for (size_t i = 0; i < rows; i++) room[i] = (int64_t)values[i];                            \
        break;                                                                                     \
    }
        ICE__INTEGER_STORAGES(WIDEN)
    default: break;
    }
    return room;
}

static ice__range range(const int64_t *values, const uint8_t *valid, size_t rows) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    if (valid) {
        for (size_t i = 0; i < rows; i++) {
            int64_t keep = -(int64_t)valid[i], value = values[i] & keep;
            low = ICE__MIN(low, value | (INT64_MAX & ~keep));
            high = ICE__MAX(high, value | (INT64_MIN & ~keep));
        }
    } else {
        for (size_t i = 0; i < rows; i++) {
            low = ICE__MIN(low, values[i]);
            high = ICE__MAX(high, values[i]);
        }
    }
    return (ice__range){low, high};
}

const ice__mask_kernels ICE__FOR_THIS_ISA(ice__masks) = {select_rows, both, count_flags, widen,
                                                         range};
