/* The steps of writing a value: find its numbers, turn those into digits, lay the digits out.
 * format.c takes them for one value, and format_block.c takes each for many values at a time.
 * "Digits" are as ice__eight_digits gives them. */
#pragma once

#include "column/calendar.h"
#include "column/format.h"
#include "column/parse.h"

/* Eight digits of a whole part, a point, and the last `places` digits of a fraction. */
ICE__INLINE char *ice__put_fixed(char *out, uint64_t whole, uint64_t fraction, unsigned places) {
    out = ice__put_significant(out, whole);
    *out = '.';
    return ice__put_digits(out + 1, fraction, places);
}

/* How many digits are left without the zeros that end them. At least one. */
ICE__INLINE unsigned ice__trimmed_count(uint64_t digits) {
    return 8 - (unsigned)__builtin_clzll(digits | 1) / 8;
}

/* ---- Floats ---------------------------------------------------------------------------------- */

/* The shortest digits that read back the same are found by Giulietti's Schubfach method: scale the
 * float and the ends of the interval that rounds to it by one power of ten, chosen so that the
 * interval holds at least one integer and at most one multiple of ten. */

/* A value of digits * 10^exponent. */
typedef struct ice__scaled {
    uint64_t digits;
    int exponent;
} ice__scaled;

/* The top word of a product. Its lowest bit is set if a fraction was dropped, which keeps
 * comparisons with even numbers exact. */
ICE__INLINE uint64_t ice__multiply_to_odd(ice__u128 power, uint64_t factor) {
    ice__u128 low = (ice__u128)(uint64_t)power * factor;
    ice__u128 high = (power >> 64) * factor + (low >> 64);
    return (uint64_t)(high >> 64) | ((uint64_t)high > 1);
}

/* The decimal for mantissa * 2^exponent. At a power of two the float below is half as far away. */
ICE__INLINE ice__scaled ice__shortest(uint64_t mantissa, int exponent, bool at_power_of_two) {
    /* floor(log10(the interval's width)) */
    int k = (exponent * 1262611 - (at_power_of_two ? 524031 : 0)) >> 22;
    int shift = exponent + ((-k * 1741647) >> 19) + 1; /* by floor(log2(10^-k)) */
    const uint64_t *words = ice__power_of_ten_bits[-k - ICE__LEAST_POWER_OF_TEN];
    ice__u128 power = ((ice__u128)words[0] << 64 | words[1]) + 1;

    /* In quarters. The ends belong to the interval only for an even mantissa. */
    uint64_t odd = mantissa & 1, center = mantissa * 4;
    uint64_t low = ice__multiply_to_odd(power, (center - 2 + at_power_of_two) << shift) + odd;
    uint64_t value = ice__multiply_to_odd(power, center << shift);
    uint64_t high = ice__multiply_to_odd(power, (center + 2) << shift) - odd;

    uint64_t below = value / 4, ten_below = below / 10 * 10;
    bool ten_below_fits = low <= ten_below * 4, ten_above_fits = ten_below * 4 + 40 <= high;
    bool below_fits = low <= below * 4, above_fits = below * 4 + 4 <= high;
    bool above_is_nearer = (value & 3) + (below & 1) > 2;
    uint64_t nearest = below + (above_fits & (above_is_nearer | !below_fits));
    uint64_t rounder = ten_below + 10 * (uint64_t)ten_above_fits;
    uint64_t is_rounder = -(uint64_t)(ten_below_fits != ten_above_fits); /* unpredictable */
    return (ice__scaled){nearest ^ ((nearest ^ rounder) & is_rounder), k};
}

/* Seventeen digits as eight, eight and one, of which `point` come before the point. */
typedef struct ice__float_numbers {
    uint32_t front, back, last;
    int point;
} ice__float_numbers;

/* For the bits of a float that is finite and above zero. */
ICE__INLINE ice__float_numbers ice__numbers_of_float(uint64_t bits, int fraction_bits, int bias) {
    uint64_t fraction = bits & (((uint64_t)1 << fraction_bits) - 1);
    int exponent = (int)(bits >> fraction_bits);
    ice__scaled value =
        ice__shortest(fraction | (uint64_t)(exponent != 0) << fraction_bits,
                      ICE__MAX(exponent, 1) - bias - fraction_bits, !fraction && exponent > 1);
    if (fraction_bits < 32) value.digits *= 100000000, value.exponent -= 8;
    while (ICE__UNLIKELY(value.digits < 1000000000000000)) value.digits *= 10, value.exponent--;
    uint64_t is_short = value.digits < 10000000000000000;
    uint64_t digits = value.digits + (value.digits * 9 & -is_short);
    uint32_t rest = (uint32_t)(digits % 1000000000);
    return (ice__float_numbers){(uint32_t)(digits / 1000000000), rest / 10, rest % 10,
                                value.exponent + 17 - (int)is_short};
}

ICE__INLINE char *ice__put_float(char *out, uint64_t front, uint64_t back, uint64_t last,
                                 int point) {
    int count = (int)(back ? 8 + ice__trimmed_count(back) : ice__trimmed_count(front));
    count = ICE__MAX(count, 17 & -(int)(last != 0));
    if (point <= 0 && point > -4) {
        ice__put_digits(out, 0, 8);
        out[1] = '.';
        out += 2 - point;
        *ice__put_digits(ice__put_digits(out, front, 8), back, 8) = (char)('0' + last);
        return out + count;
    }

    /* Digits after the point lie one place on, so each group is written there and then again as
     * far as it comes before the point. */
    bool plain = point > 0 && point <= 16;
    unsigned before = plain ? (unsigned)point : 1;
    *ice__put_digits(ice__put_digits(out + 1, front, 8), back, 8) = (char)('0' + last);
    char *group = before > 8 ? ice__put_digits(out, front, 8) : out;
    uint64_t digits = before > 8 ? back : front, later = UINT64_MAX << 8 << 8 * ((before - 1) % 8);
    ice__put_digits(group, (digits & ~later) | (digits << 8 & later), 8);
    out[before] = '.';
    if (ICE__LIKELY(plain)) return out + ICE__MAX(count, point + 1) + 1;

    unsigned size = (unsigned)(point > 0 ? point - 1 : 1 - point);
    out += count + (count > 1);
    out[0] = 'e';
    out[1] = point > 0 ? '+' : '-';
    return ice__put_digits(out + 2, ice__eight_digits(size), size < 100 ? 2 : 3);
}

/* ---- Dates and times ------------------------------------------------------------------------- */

/* Whole seconds, rounded down, and the rest. Each unit has its own division, by a constant. */
ICE__INLINE int64_t ice__split_ticks(int64_t ticks, ice__unit unit, uint32_t *nanoseconds) {
#define ICE__SPLIT(per_second)                                                                     \
    *nanoseconds = (uint32_t)ice__floor_mod(ticks, per_second) * (1000000000 / (per_second));      \
    return ice__floor_div(ticks, per_second)
    switch (unit) {
    case ICE__SECONDS: ICE__SPLIT(1);
    case ICE__MILLISECONDS: ICE__SPLIT(1000);
    case ICE__MICROSECONDS: ICE__SPLIT(1000000);
    default: ICE__SPLIT(1000000000);
    }
#undef ICE__SPLIT
}

/* YYYYMMDD, for a year of four digits, and HH0MM0SS, for under 100 hours. */
ICE__INLINE uint32_t ice__date_number(ice__civil civil) {
    return (uint32_t)civil.year * 10000 + (uint32_t)(civil.month * 100 + civil.day);
}
ICE__INLINE uint32_t ice__clock_number(uint32_t seconds) {
    return seconds / 3600 * 1000000 + seconds % 3600 / 60 * 1000 + seconds % 60;
}

ICE__INLINE char *ice__put_date(char *out, uint64_t digits) {
    uint64_t text =
        (digits & 0xFFFFFFFF) | (digits >> 32 & 0xFFFF) << 40 | ice__load_u64("0000-00-");
    memcpy(out, &text, sizeof text);
    return ice__put_digits(out + 8, digits, 2);
}

/* The fraction of a second is eight digits and one. */
ICE__INLINE char *ice__put_clock(char *out, uint64_t digits, uint64_t fraction, uint32_t last) {
    uint64_t text = digits | ice__load_u64("00:00:00");
    memcpy(out, &text, sizeof text);
    if (!fraction && !last) return out + 8;
    out[8] = '.';
    *ice__put_digits(out + 9, fraction, 8) = (char)('0' + last);
    return out + 9 + (last ? 9 : ice__trimmed_count(fraction));
}

ICE__INLINE char *ice__put_zone(char *out, bool is_instant) {
    memcpy(out, "+00", 4);
    return is_instant ? out + 3 : out;
}
