/* Each loop takes whole eras out first, and so stays in 32-bit lanes for any day. */
#include "kernel/time/civil.h"

ICE__INLINE int32_t part_of(ice__time_part part, int32_t days) {
    int32_t eras = days / ICE__DAYS_PER_ERA, near = days - eras * ICE__DAYS_PER_ERA;
    int32_t weekday = (int32_t)((uint32_t)(near + ICE__DAYS_PER_ERA + 3) % 7);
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

static void parts(ice__time_part part, const int32_t *restrict days, size_t rows,
                  int32_t *restrict out) {
#define PART_CASE(PART)                                                                            \
    case ICE__PART_##PART:                                                                         \
        for (size_t i = 0; i < rows; i++) out[i] = part_of(ICE__PART_##PART, days[i]);             \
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

const ice__civil_kernels ICE__FOR_THIS_ISA(ice__civils) = {parts, days_of_months, month_starts};
