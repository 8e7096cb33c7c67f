/* The kernels of dates, times and intervals. Integer arguments are int64, and temporal ones that
 * meet have one unit. A date's ticks are days. All work in UTC, whatever a type's zone. */
#pragma once

#include "kernel/call.h"
#include "kernel/time/civil.h"

/* A whole number of months, days or ticks, such as a week, which is 7 days. */
typedef struct ice__period {
    ice__unit unit;
    int64_t count;
} ice__period;

/* For units up to days. */
static inline int64_t ice__nanoseconds_of(ice__unit unit) {
    return unit == ICE__DAYS ? ICE__NANOSECONDS_PER_DAY
                             : ICE__NANOSECONDS_PER_SECOND / ice__ticks_per_second(unit);
}
static inline int64_t ice__tick_nanoseconds(const ice__type *type) {
    return ice__nanoseconds_of(type->kind == ICE__DATE ? ICE__DAYS : type->unit);
}
static inline int64_t ice__ticks_per_day(const ice__type *type) {
    return ICE__NANOSECONDS_PER_DAY / ice__tick_nanoseconds(type);
}

/* Steps of `width` months or ticks, of which one starts at `origin`, in 0..width-1. */
typedef struct ice__grid {
    bool of_months;
    int64_t width, origin;
} ice__grid;

typedef ice_error *ice__time_kernel(const ice__call *call);

/* parts.c */
ice__time_kernel ice__extract_part; /* options: an ice__time_part */
ice__time_kernel ice__weekday_name, ice__date_of;
/* Options: an ice__grid. The start of a value's step, its number, and a difference of numbers. */
ice__time_kernel ice__step_start, ice__step_number, ice__steps_between;
ice__time_kernel ice__weeks_between; /* the last, for a grid of days, in whole weeks */

/* arithmetic.c. Options: for sums the sign of the second argument, as an int64_t. */
ice__time_kernel ice__sum_ticks;      /* anything and its ticks; a time wraps around */
ice__time_kernel ice__shift_calendar; /* a date or timestamp, and an interval */
ice__time_kernel ice__sum_intervals;
ice__time_kernel ice__subtract_dates;
ice__time_kernel ice__multiply_span, ice__divide_span; /* a duration or interval, and an integer */
ice__time_kernel ice__span_of_count;                   /* options: an ice__period */
ice__time_kernel ice__span_in_periods;                 /* rounds an interval down to those */
ice__time_kernel ice__time_range;                      /* start, stop, interval */

/* format.c. Options: an ice__time_format, or NULL for formats from a column. */
ice__time_kernel ice__print_time, ice__read_time, ice__try_read_time;

/* convert.c */
ice__time_kernel ice__date_from_parts, ice__time_from_parts, ice__timestamp_from_parts;
ice__time_kernel ice__to_wall_time, ice__from_wall_time; /* options: an ice__zone */
ice__time_kernel ice__current_time;
ice__time_kernel ice__interval_field; /* options: an ice__unit, of months, days or microseconds */
