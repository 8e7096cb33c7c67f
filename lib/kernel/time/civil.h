/* Arrays of ticks and days, taken apart by loops that are built for each instruction set. */
#pragma once

#include "base/isa.h"
#include "column/calendar.h"

typedef enum ice__time_part {
    ICE__PART_YEAR,
    ICE__PART_ISO_YEAR,
    ICE__PART_QUARTER,
    ICE__PART_MONTH,
    ICE__PART_ISO_WEEK,
    ICE__PART_DAY,
    ICE__PART_DAY_OF_YEAR,
    ICE__PART_WEEKDAY,
    ICE__PART_EPOCH_MONTH, /* January 1970 is 0 */
    ICE__PART_HOUR,        /* the first part of a clock, which a day does not have */
    ICE__PART_MINUTE,
    ICE__PART_SECOND,
    ICE__PART_MILLISECOND,
    ICE__PART_MICROSECOND,
    ICE__PART_NANOSECOND
} ice__time_part;

/* What a division gives, all rounded down. */
typedef enum ice__division_result {
    ICE__QUOTIENT,
    ICE__NARROW_QUOTIENT, /* as int32 */
    ICE__PLACE_IN_CYCLE,  /* the quotient modulo `cycle`, as int32 */
    ICE__MULTIPLE         /* `origin` plus a multiple of the divisor */
} ice__division_result;

typedef struct ice__division {
    ice__division_result result;
    int64_t divisor, cycle; /* positive */
    int64_t origin;         /* from 0 to below the divisor */
} ice__division;

typedef struct ice__civil_kernels {
    /* False if some result does not fit. `out` is not `values`. */
    bool (*divide)(const ice__division *how, const int64_t *values, size_t rows, void *out);
    /* Every int32 is a day. */
    void (*part)(ice__time_part part, const int32_t *days, size_t rows, int32_t *out);
    /* The days that months[i] months add to days[i]. */
    void (*days_of_months)(const int32_t *days, const int32_t *months, size_t rows, int64_t *out);
    /* The first day of each month, which is counted from January 1970. */
    void (*month_starts)(const int32_t *months, size_t rows, int64_t *out);
} ice__civil_kernels;

ICE__DECLARE_FOR_ISAS(ice__civil_kernels, ice__civils);
