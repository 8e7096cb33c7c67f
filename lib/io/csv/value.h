/* What one field could mean.
 *
 * A field gives evidence: a set of statements that are true of it. A column's evidence is what is
 * true of all its fields, so it is their bitwise AND, taken in any order.
 *
 * Some text can be read in two ways. The first has a decimal point and puts the day before the
 * month; the second has a decimal comma and puts the month first. Where there is no such choice,
 * both ways are the same. */
#pragma once

#include "column/infer.h"
#include "io/csv/options.h"
#include "io/csv/records.h"

typedef uint32_t ice__csv_evidence;

/* The low bits are the readings (column/infer.h) of the first way, and then of the second. */
#define ICE__CSV_WAY_BITS 6
#define ICE__CSV_BOTH_WAYS(readings) ((readings) | (readings) << ICE__CSV_WAY_BITS)
#define ICE__CSV_NUMBERS (ICE__READS_AS_INT64 | ICE__READS_AS_FLOAT64)
#define ICE__CSV_MOMENTS (ICE__READS_AS_DATE | ICE__READS_AS_TIMESTAMP | ICE__READS_AS_INSTANT)

enum {
    ICE__CSV_ANY_READING = ICE__CSV_BOTH_WAYS(ICE__READS_AS_ANYTHING),
    ICE__CSV_WAYS_AGREE = 1 << 12, /* it does not have different values in the two ways */
    /* These two can only be false under ICE__CSV_POINT_IF_CLEAR. */
    ICE__CSV_COMMA_WORKS = 1 << 13, /* it would be a number with a decimal comma */
    ICE__CSV_COMMA_HARMLESS =
        1 << 14,                   /* it is not one that has a comma and works with both marks */
    ICE__CSV_NO_WITNESS = 1 << 15, /* it is NULL, nan or inf, which alone give no type */
    ICE__CSV_BLANK = 1 << 16,      /* it is empty, spaces or a `nullstr` */
    ICE__CSV_NO_EVIDENCE = (1 << 17) - 1
};

static inline unsigned ice__csv_readings(ice__csv_evidence evidence, unsigned way) {
    return evidence >> way * ICE__CSV_WAY_BITS & ICE__READS_AS_ANYTHING;
}

/* Whether no further value can make the column anything but text. */
static inline bool ice__csv_is_surely_text(ice__csv_evidence evidence) {
    return !(evidence & ICE__CSV_ANY_READING);
}

typedef enum ice__csv_marks {
    ICE__CSV_POINT,
    ICE__CSV_COMMA,
    ICE__CSV_EITHER_MARK,   /* after semicolons */
    ICE__CSV_POINT_IF_CLEAR /* after tabs and others, where a comma might have been the mark */
} ice__csv_marks;

/* How to read one column of one file. */
typedef struct ice__csv_rules {
    const ice__csv_settings *settings;
    ice__csv_marks marks;
    const ice__type *declared; /* may be NULL */
} ice__csv_rules;

/* A field's value in one way. Only the members that its readings call for are set. */
typedef struct ice__csv_value {
    bool is_null, truth;
    int64_t integer, microseconds;
    double real;
    ice__i128 decimal; /* a declared decimal is read in place of a float */
} ice__csv_value;

/* The readings that a column may have. */
unsigned ice__csv_allowed_readings(const ice__type *declared);

/* Whether a field is a `nullstr`, or a marker such as NA that is NULL outside text columns. */
bool ice__csv_is_null(const ice__csv_settings *settings, ice__csv_field field);

/* Reads a field, given without its quotes. Readings that `known` lacks may be left out, and so may
 * the second value if it has any for the first. */
ice__csv_evidence ice__csv_read_value(const ice__csv_rules *rules, ice__csv_field field,
                                      ice__csv_evidence known, ice__csv_value ways[2]);

/* The part of that which reads dates and timestamps, from trimmed text. */
ice__csv_evidence ice__csv_read_moment(const ice__time_format *dateformat, ice__csv_field field,
                                       ice__csv_value ways[2]);
