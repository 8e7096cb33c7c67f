/* The proleptic Gregorian calendar, without branches so that loops over it vectorise. Days count
 * from 1970-01-01, and the year before 1 is 0. Formats such as "%Y-%m" are in time_format.h. */
#pragma once

#include "base/common.h"

#define ICE__SECONDS_PER_DAY 86400
#define ICE__NANOSECONDS_PER_SECOND 1000000000
#define ICE__NANOSECONDS_PER_DAY INT64_C(86400000000000)
/* The calendar, weekdays too, repeats every 400 years. */
#define ICE__DAYS_PER_ERA 146097
/* The `near` functions work in 32 bits, and so only within this many days of 1970: over a million
 * years, and any timestamp in microseconds. Beyond that their results are arbitrary. */
#define ICE__NEAR_DAYS 500000000

typedef struct ice__civil {
    int64_t year;
    int32_t month, day; /* from 1 */
} ice__civil;

/* Round down, not towards zero. The divisor is positive. */
ICE__INLINE int64_t ice__floor_div(int64_t value, int64_t divisor) {
    uint64_t sign = (uint64_t)(value >> 63);
    return (int64_t)(sign ^ (sign ^ (uint64_t)value) / (uint64_t)divisor);
}
ICE__INLINE int64_t ice__floor_mod(int64_t value, int64_t divisor) {
    return (int64_t)((uint64_t)value -
                     (uint64_t)ice__floor_div(value, divisor) * (uint64_t)divisor);
}

ICE__INLINE bool ice__is_leap_year(int64_t year) { return (year & (year % 25 == 0 ? 15 : 3)) == 0; }

ICE__INLINE int32_t ice__days_in_month(int64_t year, int32_t month) {
    return month == 2 ? 28 + ice__is_leap_year(year) : 30 + ((month ^ month >> 3) & 1);
}

ICE__INLINE bool ice__is_real_date(int64_t year, int64_t month, int64_t day) {
    return month >= 1 && month <= 12 && day >= 1 && day <= ice__days_in_month(year, (int32_t)month);
}

/* Both conversions count years from March, which puts the leap day last, and from an era so long
 * ago that nothing is negative. The method is Neri and Schneider's. */
#define ICE__ERAS_BEFORE 3600U
#define ICE__DAYS_BEFORE (719468U + ICE__ERAS_BEFORE * ICE__DAYS_PER_ERA)

ICE__INLINE ice__civil ice__civil_from_near_days(int32_t days) {
    uint32_t quarter_days = 4 * ((uint32_t)days + ICE__DAYS_BEFORE) + 3;
    uint32_t century = quarter_days / ICE__DAYS_PER_ERA;
    uint32_t of_century = quarter_days % ICE__DAYS_PER_ERA | 3;
    uint32_t of_year = of_century % 1461 / 4;
    uint32_t month_and_day = 2141 * of_year + 197913;
    uint32_t is_next_year = of_year >= 306;
    return (ice__civil){
        (int32_t)(100 * century + of_century / 1461 + is_next_year - 400 * ICE__ERAS_BEFORE),
        (int32_t)((month_and_day >> 16) - 12 * is_next_year),
        (int32_t)((month_and_day & 0xFFFF) * 31345 >> 26) + 1,
    };
}

/* Month 13 is the next January, and a day past the month's end runs on into the next. */
ICE__INLINE int32_t ice__near_days_from_civil(int32_t year, int32_t month, int32_t day) {
    uint32_t is_early = month <= 2;
    uint32_t years = (uint32_t)year + 400 * ICE__ERAS_BEFORE - is_early;
    uint32_t centuries = years / 100;
    uint32_t before_month = (979 * ((uint32_t)month + 12 * is_early) - 2919) / 32;
    return (int32_t)(1461 * years / 4 - centuries + centuries / 4 + before_month + (uint32_t)day -
                     1 - ICE__DAYS_BEFORE);
}

/* For any day of any date or timestamp. */
ICE__INLINE ice__civil ice__civil_from_days(int64_t days) {
    int64_t eras = days / ICE__DAYS_PER_ERA;
    ice__civil civil = ice__civil_from_near_days((int32_t)(days - eras * ICE__DAYS_PER_ERA));
    civil.year += eras * 400;
    return civil;
}

/* For a real date with a year of at most 15 digits. */
ICE__INLINE int64_t ice__days_from_civil(int64_t year, int32_t month, int32_t day) {
    int64_t eras = year / 400;
    return ice__near_days_from_civil((int32_t)(year - eras * 400), month, day) +
           eras * ICE__DAYS_PER_ERA;
}

/* Monday is 0. */
ICE__INLINE int32_t ice__weekday(int64_t days) { return (int32_t)ice__floor_mod(days + 3, 7); }

/* The days that `months` months add to a date, which stops at the month's end: a month after 31
 * January is the last of February. `months` is less than an era either way. */
#define ICE__MONTHS_PER_ERA 4800
ICE__INLINE int32_t ice__near_days_of_months(int32_t days, int32_t months) {
    ice__civil from = ice__civil_from_near_days(days);
    uint32_t from_january = (uint32_t)(from.month - 1 + months + ICE__MONTHS_PER_ERA);
    int32_t year = (int32_t)from.year + (int32_t)(from_january / 12) - 400;
    int32_t month = (int32_t)(from_january % 12) + 1;
    int32_t next_month = ice__near_days_from_civil(year, month + 1, 1);
    return ICE__MIN(ice__near_days_from_civil(year, month, from.day), next_month - 1) - days;
}

ICE__INLINE int64_t ice__add_months(int64_t days, int64_t months) {
    return days + months / ICE__MONTHS_PER_ERA * ICE__DAYS_PER_ERA +
           ice__near_days_of_months((int32_t)(days % ICE__DAYS_PER_ERA),
                                    (int32_t)(months % ICE__MONTHS_PER_ERA));
}

/* The first of January is 1. */
ICE__INLINE int32_t ice__near_day_of_year(int32_t days) {
    return days + 1 -
           ice__near_days_from_civil((int32_t)ice__civil_from_near_days(days).year, 1, 1);
}

/* An ISO week belongs to the year that its Thursday is in. */
ICE__INLINE int64_t ice__iso_year(int64_t days) {
    return ice__civil_from_days(days - ice__weekday(days) + 3).year;
}

/* In English, from January and from Monday, padded with zeros. Three letters abbreviate each. */
#define ICE__NAME_BYTES 12
extern const char ice__month_names[12][ICE__NAME_BYTES];
extern const char ice__weekday_names[7][ICE__NAME_BYTES];
