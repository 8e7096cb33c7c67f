#include "kernel/time/civil.h"

#include "kernel/time/ticks.h"

/* ---- Division -------------------------------------------------------------------------------- */

/* Vectors cannot divide integers, but doubles can do it exactly for up to 50 bits. Most ticks have
 * no more, once the divisor's factors of two are shifted out. */
#define EXACT_BITS 50
/* Adding this rounds a double to a whole number, which is then in the low bits. */
#define ROUNDER 0x1.8p52

ICE__INLINE uint64_t bits_of(double value) { return ice__load_u64(&value); }

/* floor(value / divisor) + ROUNDER. The half keeps rounding errors away from whole numbers. */
ICE__INLINE double floor_quotient(double value, double reciprocal) {
    return ((value + 0.5) * reciprocal - 0.5) + ROUNDER;
}

/* False if some value has too many bits. */
ICE__INLINE bool divide_as_doubles(ice__division how, ice__division_result result,
                                   const int64_t *restrict values, size_t rows,
                                   void *restrict out) {
    unsigned shift = ICE__MIN((unsigned)__builtin_ctzll((uint64_t)how.divisor), 63 - EXACT_BITS);
    if (how.divisor >> shift >> (EXACT_BITS - 2)) return false;
    const uint64_t half = (uint64_t)1 << (EXACT_BITS - 1), zero = bits_of(ROUNDER);
    double divisor = (double)(how.divisor >> shift), reciprocal = 1 / divisor;
    double cycle = (double)how.cycle, per_cycle = result == ICE__PLACE_IN_CYCLE ? 1 / cycle : 0;
    uint64_t bias = (half << shift) - (uint64_t)how.origin, excess = 0;
    for (size_t i = 0; i < rows; i++) {
        uint64_t biased = ((uint64_t)values[i] + bias) >> shift, bits = biased + (zero - half);
        double value;
        memcpy(&value, &bits, sizeof value);
        double answer = floor_quotient(value - ROUNDER, reciprocal), quotient = answer - ROUNDER;
        if (result == ICE__MULTIPLE) answer = quotient * divisor + ROUNDER;
        if (result == ICE__PLACE_IN_CYCLE)
            answer -= (floor_quotient(quotient, per_cycle) - ROUNDER) * cycle;
        uint64_t whole = bits_of(answer) - zero;
        excess |= biased >> EXACT_BITS;
        if (result == ICE__NARROW_QUOTIENT) excess |= (whole - (uint64_t)INT32_MIN) >> 32;
        if (result == ICE__MULTIPLE) whole = (whole << shift) + (uint64_t)how.origin;
        if (result == ICE__MULTIPLE || result == ICE__QUOTIENT)
            ((uint64_t *)out)[i] = whole;
        else
            ((uint32_t *)out)[i] = (uint32_t)whole;
    }
    return !excess;
}

ICE__INLINE bool divide_for(ice__division how, ice__division_result result,
                            const int64_t *restrict values, size_t rows, void *restrict out) {
    if (divide_as_doubles(how, result, values, rows, out)) return true;
    ice__floor_divisor divisor = ice__floor_divisor_of(how.divisor);
    ice__floor_divisor cycle = ice__floor_divisor_of(ICE__MAX(how.cycle, 1));
    bool overflows = false;
    for (size_t i = 0; i < rows; i++) {
        int64_t answer = ice__floor_by(values[i], divisor);
        if (result == ICE__PLACE_IN_CYCLE) answer = ice__remainder_by(answer, cycle);
        if (result == ICE__NARROW_QUOTIENT) overflows |= answer != (int32_t)answer;
        if (result == ICE__MULTIPLE) {
            int64_t past = ice__remainder_by(values[i], divisor) - how.origin;
            overflows |=
                __builtin_sub_overflow(values[i], past + (past >> 63 & how.divisor), &answer);
        }
        if (result == ICE__MULTIPLE || result == ICE__QUOTIENT)
            ((int64_t *)out)[i] = answer;
        else
            ((int32_t *)out)[i] = (int32_t)answer;
    }
    return !overflows;
}

static bool divide(const ice__division *how, const int64_t *values, size_t rows, void *out) {
    switch (how->result) {
    case ICE__QUOTIENT: return divide_for(*how, ICE__QUOTIENT, values, rows, out);
    case ICE__NARROW_QUOTIENT: return divide_for(*how, ICE__NARROW_QUOTIENT, values, rows, out);
    case ICE__PLACE_IN_CYCLE: return divide_for(*how, ICE__PLACE_IN_CYCLE, values, rows, out);
    default: return divide_for(*how, ICE__MULTIPLE, values, rows, out);
    }
}

/* ---- The calendar. Taking whole eras out first keeps any day in 32-bit lanes. ---------------- */

ICE__INLINE int32_t part_of(ice__time_part part, int32_t days, bool is_near) {
    int32_t eras = is_near ? 0 : days / ICE__DAYS_PER_ERA, near = days - eras * ICE__DAYS_PER_ERA;
    int32_t weekday = (int32_t)(((uint32_t)near + ICE__ERAS_BEFORE * ICE__DAYS_PER_ERA + 3) % 7);
    if (part == ICE__PART_ISO_YEAR || part == ICE__PART_ISO_WEEK) near += 3 - weekday;
    ice__civil civil = ice__civil_from_near_days(near);
    int32_t year = (int32_t)civil.year + 400 * eras;
    switch (part) {
    case ICE__PART_QUARTER: return (civil.month + 2) * 11 >> 5;
    case ICE__PART_MONTH: return civil.month;
    case ICE__PART_ISO_WEEK: return (ice__near_day_of_year(near) + 6) / 7;
    case ICE__PART_DAY: return civil.day;
    case ICE__PART_DAY_OF_YEAR: return ice__near_day_of_year(near);
    case ICE__PART_WEEKDAY: return weekday;
    case ICE__PART_EPOCH_MONTH: return (year - 1970) * 12 + civil.month - 1;
    default: return year;
    }
}

static bool are_near(const int32_t *days, size_t rows) {
    const uint32_t reach = 1U << 28;
    uint32_t all_bits = 0;
    for (size_t i = 0; i < rows; i++) all_bits |= (uint32_t)days[i] + reach;
    return all_bits < 2 * reach;
}

static void parts(ice__time_part part, const int32_t *restrict days, size_t rows,
                  int32_t *restrict out) {
    if (!are_near(days, rows)) {
        for (size_t i = 0; i < rows; i++) out[i] = part_of(part, days[i], false);
        return;
    }
#define PART_CASE(PART)                                                                            \
    case ICE__PART_##PART:                                                                         \
        for (size_t i = 0; i < rows; i++) out[i] = part_of(ICE__PART_##PART, days[i], true);       \
        break;
    switch (part) {
        PART_CASE(YEAR)
        PART_CASE(ISO_YEAR)
        PART_CASE(QUARTER)
        PART_CASE(MONTH)
        PART_CASE(ISO_WEEK)
        PART_CASE(DAY)
        PART_CASE(DAY_OF_YEAR)
        PART_CASE(WEEKDAY)
        PART_CASE(EPOCH_MONTH)
    default: break;
    }
}

static void days_of_months(const int32_t *restrict days, const int32_t *restrict months,
                           size_t rows, int64_t *restrict out) {
    for (size_t i = 0; i < rows; i++)
        out[i] =
            (int64_t)(months[i] / ICE__MONTHS_PER_ERA) * ICE__DAYS_PER_ERA +
            ice__near_days_of_months(days[i] % ICE__DAYS_PER_ERA, months[i] % ICE__MONTHS_PER_ERA);
}

static void month_starts(const int32_t *restrict months, size_t rows, int64_t *restrict out) {
    for (size_t i = 0; i < rows; i++) {
        uint32_t since_1570 = (uint32_t)(months[i] % ICE__MONTHS_PER_ERA + ICE__MONTHS_PER_ERA);
        out[i] = (int64_t)(months[i] / ICE__MONTHS_PER_ERA) * ICE__DAYS_PER_ERA +
                 ice__near_days_from_civil((int32_t)(1570 + since_1570 / 12),
                                           (int32_t)(since_1570 % 12) + 1, 1);
    }
}

const ice__civil_kernels ICE__FOR_THIS_ISA(ice__civils) = {divide, parts, days_of_months,
                                                           month_starts};
