/* The calendar over arrays of days, built for each instruction set. Every int32 is a day. */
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
    ICE__PART_MICROSECOND
} ice__time_part;

typedef struct ice__civil_kernels {
    void (*part)(ice__time_part part, const int32_t *days, size_t rows, int32_t *out);
    /* The days that months[i] months add to days[i]. */
    void (*days_of_months)(const int32_t *days, const int32_t *months, size_t rows, int64_t *out);
    /* The first day of each month, which is counted from January 1970. */
    void (*month_starts)(const int32_t *months, size_t rows, int64_t *out);
} ice__civil_kernels;

ICE__DECLARE_FOR_ISAS(ice__civil_kernels, ice__civils);
