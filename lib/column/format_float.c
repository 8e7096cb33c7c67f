/* Floats as the shortest text that reads back the same, by Giulietti's Schubfach method: scale the
 * float and the ends of the interval that rounds to it by one power of ten, chosen so that the
 * interval holds at least one integer and at most one multiple of ten. */
#include "column/format.h"
#include "column/parse.h"

/* A value of digits * 10^exponent. */
typedef struct scaled {
    uint64_t digits;
    int exponent;
} scaled;

/* The top word of a product. Its lowest bit is set if a fraction was dropped, which keeps
 * comparisons with even numbers exact. */
ICE__INLINE uint64_t multiply_to_odd(ice__u128 power, uint64_t factor) {
    ice__u128 low = (ice__u128)(uint64_t)power * factor;
    ice__u128 high = (power >> 64) * factor + (low >> 64);
    return (uint64_t)(high >> 64) | ((uint64_t)high > 1);
}

/* The decimal for mantissa * 2^exponent. At a power of two the float below is half as far away. */
ICE__INLINE scaled shortest(uint64_t mantissa, int exponent, bool at_power_of_two) {
    /* floor(log10(the interval's width)) */
    int k = (exponent * 1262611 - (at_power_of_two ? 524031 : 0)) >> 22;
    int shift = exponent + ((-k * 1741647) >> 19) + 1; /* by floor(log2(10^-k)) */
    const uint64_t *words = ice__power_of_ten_bits[-k - ICE__LEAST_POWER_OF_TEN];
    ice__u128 power = ((ice__u128)words[0] << 64 | words[1]) + 1;

    /* In quarters. The ends belong to the interval only for an even mantissa. */
    uint64_t odd = mantissa & 1, center = mantissa * 4;
    uint64_t low = multiply_to_odd(power, (center - 2 + at_power_of_two) << shift) + odd;
    uint64_t value = multiply_to_odd(power, center << shift);
    uint64_t high = multiply_to_odd(power, (center + 2) << shift) - odd;

    uint64_t below = value / 4, ten_below = below / 10 * 10;
    bool ten_below_fits = low <= ten_below * 4, ten_above_fits = ten_below * 4 + 40 <= high;
    bool below_fits = low <= below * 4, above_fits = below * 4 + 4 <= high;
    bool above_is_nearer = (value & 3) + (below & 1) > 2;
    uint64_t nearest = below + (above_fits & (above_is_nearer | !below_fits));
    uint64_t rounder = ten_below + 10 * (uint64_t)ten_above_fits;
    return (scaled){ten_below_fits != ten_above_fits ? rounder : nearest, k};
}

static char *put_exponent(char *out, int exponent) {
    unsigned size = (unsigned)(exponent < 0 ? -exponent : exponent);
    out[0] = 'e';
    out[1] = exponent < 0 ? '-' : '+';
    return ice__put_digits(out + 2, ice__eight_digits(size), size < 100 ? 2 : 3);
}

/* Writes a value whose digits are not 0 and are at most 17. */
ICE__INLINE char *put_scaled(char *out, scaled value) {
    while (value.digits < 1000000000000000) value.digits *= 10, value.exponent--;
    bool is_short = value.digits < 10000000000000000;
    uint64_t digits = is_short ? value.digits * 10 : value.digits;
    int point = value.exponent + 17 - is_short; /* how many digits come before it */

    uint64_t front = ice__eight_digits(digits / 1000000000);
    uint64_t back = ice__eight_digits(digits % 1000000000 / 10), last = digits % 10;
    int count = 8 - __builtin_clzll(front) / 8;
    count = back ? 16 - __builtin_clzll(back | 1) / 8 : count;
    count = last ? 17 : count;

    if (point <= 0 && point > -4) {
        ice__put_digits(out, 0, 8);
        out[1] = '.';
        out += 2 - point;
        *ice__put_digits(ice__put_digits(out, front, 8), back, 8) = (char)('0' + last);
        return out + count;
    }

    /* All the digits, and then, one place on, those that follow the point. */
    bool plain = point > 0 && point <= 16;
    int before = plain ? point : 1;
    ice__put_digits(ice__put_digits(out, front, 8), back, 8);
    ice__u128 after =
        ((ice__u128)last << 120 | (ice__u128)back << 56 | front >> 8) >> (before - 1) * 8;
    out[before] = '.';
    ice__put_digits(ice__put_digits(out + before + 1, (uint64_t)after, 8), (uint64_t)(after >> 64),
                    8);
    if (ICE__LIKELY(plain)) return out + ICE__MAX(count, point + 1) + 1;
    return put_exponent(out + count + (count > 1), point - 1);
}

ICE__INLINE char *put_float(char *out, uint64_t bits, int fraction_bits, int exponent_bits) {
    uint64_t fraction = bits & (((uint64_t)1 << fraction_bits) - 1);
    int all_ones = (1 << exponent_bits) - 1, exponent = (int)(bits >> fraction_bits) & all_ones;
    bool is_nan = exponent == all_ones && fraction;
    *out = '-';
    out += is_nan ? 0 : bits >> (fraction_bits + exponent_bits);
    if (ICE__UNLIKELY(exponent == all_ones || (!exponent && !fraction))) {
        memcpy(out, is_nan ? "nan" : exponent ? "inf" : "0.0", 4);
        return out + 3;
    }
    uint64_t mantissa = fraction | (uint64_t)(exponent != 0) << fraction_bits;
    int binary_exponent = ICE__MAX(exponent, 1) - all_ones / 2 - fraction_bits;
    scaled value = shortest(mantissa, binary_exponent, !fraction && exponent > 1);
    if (fraction_bits < 32) value.digits *= 100000000, value.exponent -= 8;
    return put_scaled(out, value);
}

char *ice__format_f64(char *out, double value) {
    return put_float(out, ice__load_u64(&value), 52, 11);
}

char *ice__format_f32(char *out, float value) {
    return put_float(out, ice__load_u32(&value), 23, 8);
}
