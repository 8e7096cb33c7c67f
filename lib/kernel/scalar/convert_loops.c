/* The inner loops of casts. */
#include <float.h>
#include <math.h>

#include "column/parse_quick.h"
#include "kernel/scalar/convert.h"
#include "kernel/scalar/lanes.h"

static bool within(const int64_t *values, size_t rows, int64_t low, int64_t high) {
    uint64_t outside = 0;
    ICE__EACH_ROW(rows, outside |= values[row] < low || values[row] > high ? UINT64_MAX : 0);
    return !outside;
}

static void narrow(const int64_t *values, size_t rows, int64_t factor, size_t width, void *out) {
#define NARROW(T)                                                                                  \
    ICE__EACH_ROW(rows, ((T *)out)[row] = (T)((uint32_t)values[row] * (uint32_t)factor))
    switch (width) {
    case 1: NARROW(uint8_t); break;
    case 2: NARROW(uint16_t); break;
    case 4: NARROW(uint32_t); break;
    case 8:
        ICE__EACH_ROW(rows, ((uint64_t *)out)[row] = (uint64_t)values[row] * (uint64_t)factor);
        break;
    default: ICE__EACH_ROW(rows, ((ice__i128 *)out)[row] = (ice__i128)values[row] * factor);
    }
}

static void to_double(const int64_t *values, size_t rows, double divisor, double *out) {
    /* Each half is exact as a double, so their sum is rounded just once. */
    const uint64_t low_bits = ice__bits_of_double(0x1p52);
    const uint64_t high_bits = ice__bits_of_double(0x1p84 + 0x1p63);
    ICE__EACH_ROW(rows, uint64_t value = (uint64_t)values[row];
                  double high = ice__double_of_bits(value >> 32 ^ high_bits);
                  double low = ice__double_of_bits((value & UINT32_MAX) | low_bits);
                  out[row] = high - (0x1p84 + 0x1p63 + 0x1p52) + low);
    if (divisor != 1) ICE__EACH_ROW(rows, out[row] /= divisor);
}

static bool from_double(const double *values, size_t rows, double factor, ice__rounding rounding,
                        int64_t *out) {
    uint64_t excess = 0;
#define ROUND_BY(function)                                                                         \
    ICE__EACH_ROW(rows, int64_t whole = ice__small_from_double(function(values[row] * factor));    \
                  excess |= ice__excess(whole, 51); out[row] = whole)
    switch (rounding) {
    case ICE__HALF_EVEN: ROUND_BY(+); break;
    case ICE__HALF_AWAY: ROUND_BY(ice__round_half_away); break;
    case ICE__DOWNWARDS: ROUND_BY(floor); break;
    case ICE__UPWARDS: ROUND_BY(ceil); break;
    default: return false;
    }
    return !excess;
}

static void from_float(const float *values, size_t rows, double *out) {
    ICE__EACH_ROW(rows, out[row] = values[row]);
}

static bool to_float(const double *values, size_t rows, float *out) {
    uint32_t infinite = 0;
    ICE__EACH_ROW(rows, out[row] = (float)values[row]; infinite |= fabsf(out[row]) > FLT_MAX);
    return !infinite;
}

/* Digits, perhaps after a minus sign, in a string that is inline. Reads into the string before. */
ICE__INLINE bool read_integer(const ice__string *string, int64_t *out) {
    typedef int8_t sixteen __attribute__((vector_size(16)));
    typedef uint64_t two_words __attribute__((vector_size(16)));
    const sixteen places = {-4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    const char *text = (const char *)string + 4;
    size_t length = string->length, sign = *text == '-';
    if (length - sign - 1 >= ICE__INLINE_BYTES - sign) return false;
    sixteen bytes;
    memcpy(&bytes, string, sizeof bytes);
    two_words others = (two_words)(((bytes < '0') | (bytes > '9')) & (places >= (int8_t)sign) &
                                   (places < (int8_t)length));
    *out = (int64_t)((ice__digits_before(text + length, length - sign) ^ -sign) + sign);
    return !(others[0] | others[1]);
}

static size_t read_integers(const ice__string *texts, size_t row, size_t rows, ice__limits limits,
                            size_t width, void *out) {
    const int64_t low = (int64_t)limits.low, high = (int64_t)ICE__MIN(limits.high, INT64_MAX);
    for (int64_t value;
         row < rows && read_integer(&texts[row], &value) && value >= low && value <= high; row++) {
        if (width == sizeof value)
            ((int64_t *)out)[row] = value;
        else
            ice__store_exact(out, width, row, value);
    }
    return row;
}

static size_t read_dates(const ice__string *texts, size_t row, size_t rows, int32_t *out) {
    while (row < rows && texts[row].length == strlen("YYYY-MM-DD") &&
           ice__quick_date(ice__string_bytes(&texts[row]), &out[row]))
        row++;
    return row;
}

const ice__convert_loop_table ICE__FOR_THIS_ISA(ice__convert_loops) = {
    within, narrow, to_double, from_double, from_float, to_float, read_integers, read_dates,
};
