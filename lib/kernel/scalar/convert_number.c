/* Casts among numbers, dates, times and intervals. Each tries vector loops on the whole batch, and
 * goes row by row if some value is very large or does not fit. */
#include <math.h>

#include "column/calendar.h"
#include "column/format.h"
#include "column/parse.h"
#include "kernel/masks.h"
#include "kernel/scalar/compare.h"
#include "kernel/scalar/conversion.h"
#include "kernel/scalar/lanes.h"

/* A stored value is multiplied or divided; the other number is 1. */
typedef struct scaling {
    ice__i128 factor, divisor;
    ice__rounding rounding;
} scaling;

/* The stored value of 1. Beside a number, a timestamp counts seconds and a duration its ticks. */
static ice__i128 stored_one(const ice__type *type, const ice__type *other) {
    if (type->kind == ICE__DECIMAL) return ice__power_of_ten(type->scale);
    if (type->kind < ICE__TIME || (type->kind == ICE__DURATION && other->kind != ICE__DURATION))
        return 1;
    return (ice__i128)ice__ticks_per_second(type->unit) *
           (other->kind == ICE__DATE ? ICE__SECONDS_PER_DAY : 1);
}

static ice__rounding usual_rounding(const ice__type *from, const ice__type *to) {
    if (to->kind == ICE__DURATION && from->kind == ICE__DURATION) return ICE__TOWARDS_ZERO;
    if (to->kind == ICE__DATE || to->kind == ICE__TIME) return ICE__DOWNWARDS;
    if (from->kind == ICE__TIMESTAMP && to->unit == ICE__MICROSECONDS) return ICE__DOWNWARDS;
    return ice__is_float(from) && to->kind != ICE__DECIMAL ? ICE__HALF_EVEN : ICE__HALF_AWAY;
}

static scaling scaling_of(const ice__type *from, const ice__type *to, const ice__rounding *given) {
    ice__i128 old_one = stored_one(from, to), new_one = stored_one(to, from);
    ice__rounding rounding = given ? *given : usual_rounding(from, to);
    if (old_one == new_one) return (scaling){1, 1, rounding};
    return old_one < new_one ? (scaling){new_one / old_one, 1, rounding}
                             : (scaling){1, old_one / new_one, rounding};
}

static bool rescale(scaling by, ice__limits limits, ice__i128 value, ice__i128 *out) {
    if (by.divisor != 1) value = ice__divide_exact(value, by.divisor, by.rounding);
    return !__builtin_mul_overflow(value, by.factor, out) && ice__within(limits, *out);
}

bool ice__exact_always_fits(const ice__type *from, const ice__type *to) {
    scaling by = scaling_of(from, to, NULL);
    ice__limits given = ice__limits_of(from), wanted = ice__limits_of(to);
    ice__i128 scaled;
    return rescale(by, wanted, given.low, &scaled) && rescale(by, wanted, given.high, &scaled);
}

static void store(ice__conversion *conversion, size_t row, bool fits, ice__i128 value) {
    if (fits)
        ice__store_exact(conversion->out->values, conversion->out->type->width, row, value);
    else
        ice__lose(conversion, row);
}

/* Stores value * factor for every row, if they all fit. */
static bool store_all(ice__conversion *conversion, const int64_t *values, int64_t factor) {
    const ice__convert_loop_table *loops = ICE__FOR_ISA(ice__convert_loops, conversion->isa);
    ice__vector *out = conversion->out;
    ice__limits given = {INT64_MIN, INT64_MAX}, limits = ice__limits_of(out->type);
    if (ice__is_integer(conversion->in->type)) given = ice__limits_of(conversion->in->type);
    limits = (ice__limits){limits.low / factor, limits.high / factor};
    bool always_fits = given.low >= limits.low && given.high <= ICE__MIN(limits.high, INT64_MAX);
    if (!always_fits &&
        !loops->within(values, conversion->rows, (int64_t)ICE__MAX(limits.low, given.low),
                       (int64_t)ICE__MIN(limits.high, INT64_MAX)))
        return false;
    if (factor == 1 && out->type->width == sizeof *values)
        out->values = (void *)values;
    else
        loops->narrow(values, conversion->rows, factor, out->type->width, out->values);
    return true;
}

/* Room for a row of 8-byte values, which is the result's own if that is as wide. */
static void *wide_room(const ice__conversion *conversion) {
    if (conversion->out->type->width == sizeof(int64_t)) return conversion->out->values;
    return ice__arena_alloc(conversion->arena, conversion->rows, sizeof(int64_t));
}

static void divide_all(const int64_t *values, size_t rows, int64_t divisor, ice__rounding rounding,
                       int64_t *out) {
#define DIVIDE(by, how)                                                                            \
    ICE__EACH_ROW(rows, out[row] = (int64_t)ice__divide_exact(values[row], by, how))
    if (rounding == ICE__HALF_AWAY) {
        DIVIDE(divisor, ICE__HALF_AWAY);
    } else if (rounding == ICE__DOWNWARDS) {
        ICE__EACH_ROW(rows, out[row] = ice__floor_div(values[row], divisor));
    } else {
        DIVIDE(divisor, rounding);
    }
}

ice_error *ice__exact_to_exact(ice__conversion *conversion) {
    const ice__vector *in = conversion->in;
    const ice__type *type = conversion->out->type;
    scaling by = scaling_of(in->type, type, conversion->rounding);
    if (ice__stored_as_integer(in->type) && by.factor <= INT64_MAX && by.divisor <= INT64_MAX) {
        int64_t *room = wide_room(conversion);
        ICE__NEED(room);
        const int64_t *values =
            ICE__FOR_ISA(ice__masks, conversion->isa)->widen(in, conversion->rows, room);
        if (by.divisor != 1) {
            divide_all(values, conversion->rows, (int64_t)by.divisor, by.rounding, room);
            values = room;
        }
        if (store_all(conversion, values, (int64_t)by.factor)) return NULL;
    }

    ice__limits limits = ice__limits_of(type);
    for (size_t row = 0; row < conversion->rows; row++) {
        ice__i128 value;
        bool fits = rescale(by, limits, ice__cell_integer(in, row), &value);
        store(conversion, row, fits, value);
    }
    return NULL;
}

/* Makes doubles the result, as they are or as floats. */
static void store_doubles(ice__conversion *conversion, const double *values) {
    if (conversion->out->type->storage == ICE__F64) {
        conversion->out->values = (void *)values;
        return;
    }
    float *floats = conversion->out->values;
    if (ICE__FOR_ISA(ice__convert_loops, conversion->isa)
            ->to_float(values, conversion->rows, floats))
        return;
    for (size_t row = 0; row < conversion->rows; row++)
        if (isinf(floats[row]) && !isinf(values[row])) ice__lose(conversion, row);
}

static double exact_to_double(ice__i128 value, ice__i128 one) {
    const int64_t exact = (int64_t)1 << 53;
    if (one == 1) return (double)value;
    if (value >= -exact && value <= exact) return (double)(int64_t)value / (double)one;
    ice__i128 whole = value / one;
    return (double)whole + (double)(value - whole * one) / (double)one;
}

ice_error *ice__exact_to_float(ice__conversion *conversion) {
    const ice__convert_loop_table *loops = ICE__FOR_ISA(ice__convert_loops, conversion->isa);
    const int64_t exact = (int64_t)1 << 53;
    const ice__vector *in = conversion->in;
    size_t rows = conversion->rows;
    ice__i128 one = stored_one(in->type, conversion->out->type);
    double *doubles = wide_room(conversion);
    ICE__NEED(doubles);

    bool is_simple = in->type->storage != ICE__I128;
    if (in->type->storage == ICE__U64) is_simple = loops->within(in->values, rows, 0, INT64_MAX);
    if (is_simple && one != 1) is_simple = loops->within(in->values, rows, -exact, exact);
    if (is_simple) {
        const int64_t *values =
            ICE__FOR_ISA(ice__masks, conversion->isa)->widen(in, rows, (int64_t *)doubles);
        loops->to_double(values, rows, (double)one, doubles);
    } else {
        for (size_t row = 0; row < rows; row++)
            doubles[row] = exact_to_double(ice__cell_integer(in, row), one);
    }
    store_doubles(conversion, doubles);
    return NULL;
}

static ice_error *read_doubles(const ice__conversion *conversion, const double **out) {
    *out = conversion->in->values;
    if (conversion->in->type->storage == ICE__F64) return NULL;
    double *doubles;
    ICE__NEW(doubles, conversion->arena, conversion->rows);
    ICE__FOR_ISA(ice__convert_loops, conversion->isa)
        ->from_float(conversion->in->values, conversion->rows, doubles);
    *out = doubles;
    return NULL;
}

ice_error *ice__float_to_float(ice__conversion *conversion) {
    const double *values;
    ICE__TRY(read_doubles(conversion, &values));
    store_doubles(conversion, values);
    return NULL;
}

static double round_double(double value, ice__rounding rounding) {
    switch (rounding) {
    case ICE__HALF_EVEN: return nearbyint(value);
    case ICE__HALF_AWAY: return round(value);
    case ICE__DOWNWARDS: return floor(value);
    case ICE__UPWARDS: return ceil(value);
    default: return trunc(value);
    }
}

static bool double_to_exact(double value, scaling by, const ice__type *type, ice__i128 *out) {
    double scaled = round_double(value * (double)by.factor, by.rounding);
    if (!(fabs(scaled) < 0x1p127)) return false;
    if (type->kind == ICE__DECIMAL && fabs(scaled) > 0x1p53) {
        /* The product's last digits would be noise: 0.1 is to become 0.1000... */
        char text[ICE__FORMAT_ROOM];
        bool rounded;
        size_t length = (size_t)(ice__format_f64(text, value) - text);
        return ice__parse_decimal(text, length, type->precision, type->scale, out, &rounded);
    }
    *out = (ice__i128)scaled;
    return ice__within(ice__limits_of(type), *out);
}

ice_error *ice__float_to_exact(ice__conversion *conversion) {
    const ice__type *type = conversion->out->type;
    scaling by = scaling_of(conversion->in->type, type, conversion->rounding);
    const double *values;
    ICE__TRY(read_doubles(conversion, &values));
    int64_t *wholes = wide_room(conversion);
    ICE__NEED(wholes);
    if (ICE__FOR_ISA(ice__convert_loops, conversion->isa)
            ->from_double(values, conversion->rows, (double)by.factor, by.rounding, wholes) &&
        store_all(conversion, wholes, 1))
        return NULL;

    for (size_t row = 0; row < conversion->rows; row++) {
        ice__i128 value = 0;
        bool fits = double_to_exact(values[row], by, type, &value);
        store(conversion, row, fits, value);
    }
    return NULL;
}

ice_error *ice__number_to_bool(ice__conversion *conversion) {
    ice__i128 zero_bits = 0;
    ice__vector zero = {.type = conversion->in->type, .values = &zero_bits, .constant = true};
    ice__compare(conversion->isa, ICE__IS_UNEQUAL, conversion->in, &zero, conversion->rows,
                 conversion->out->values);
    return NULL;
}

ice_error *ice__timestamp_to_time(ice__conversion *conversion) {
    const int64_t *ticks = conversion->in->values;
    int64_t *times = conversion->out->values;
    int64_t per_day = ice__ticks_per_second(conversion->in->type->unit) * ICE__SECONDS_PER_DAY;
    scaling by = scaling_of(conversion->in->type, conversion->out->type, NULL);
    for (size_t row = 0; row < conversion->rows; row++)
        times[row] = ice__floor_mod(ticks[row], per_day) * (int64_t)by.factor;
    if (by.divisor != 1)
        divide_all(times, conversion->rows, (int64_t)by.divisor, by.rounding, times);
    return NULL;
}

/* ---- Intervals. A day is 24 hours here, but no number of days is a month. ---------------------
 */

static ice__i128 nanoseconds_in(ice__unit unit) {
    if (unit == ICE__DAYS) return ICE__NANOSECONDS_PER_DAY;
    return ICE__NANOSECONDS_PER_SECOND / ice__ticks_per_second(unit);
}

/* An interval's parts, with room to spare. */
typedef struct span {
    ice__i128 months, nanoseconds;
} span;

/* An integer counts `unit`. */
static span span_at(const ice__vector *vector, size_t row, ice__unit unit) {
    if (vector->type->kind == ICE__INTERVAL) {
        ice__interval value = ((const ice__interval *)vector->values)[row];
        return (span){value.months, value.days * nanoseconds_in(ICE__DAYS) + value.nanoseconds};
    }
    ice__i128 count = ice__cell_integer(vector, row);
    if (vector->type->kind == ICE__DURATION) unit = vector->type->unit;
    return unit == ICE__MONTHS ? (span){count, 0} : (span){0, count * nanoseconds_in(unit)};
}

ice_error *ice__to_interval(ice__conversion *conversion) {
    ice__unit unit = conversion->out->type->unit;
    ice__interval *intervals = conversion->out->values;
    for (size_t row = 0; row < conversion->rows; row++) {
        span value = span_at(conversion->in, row, unit);
        /* Whole days leave the nanoseconds only if they must. */
        bool keeps = unit == ICE__NANOSECONDS && value.nanoseconds == (int64_t)value.nanoseconds;
        ice__i128 days = keeps ? 0 : value.nanoseconds / ICE__NANOSECONDS_PER_DAY;
        int64_t rest = (int64_t)(value.nanoseconds - days * ICE__NANOSECONDS_PER_DAY);
        intervals[row] = (ice__interval){(int32_t)value.months, (int32_t)days, rest};
        if (value.months != intervals[row].months || days != intervals[row].days ||
            (unit == ICE__DAYS && rest) || (unit == ICE__MONTHS && value.nanoseconds))
            ice__lose(conversion, row);
    }
    return NULL;
}

/* To a duration, or to a number that counts the interval's own unit. */
ice_error *ice__from_interval(ice__conversion *conversion) {
    const ice__type *type = conversion->out->type;
    ice__unit unit = type->kind == ICE__DURATION ? type->unit : conversion->in->type->unit;
    ice__i128 one = stored_one(type, conversion->in->type);
    for (size_t row = 0; row < conversion->rows; row++) {
        span value = span_at(conversion->in, row, unit);
        ice__i128 count =
            unit == ICE__MONTHS
                ? value.months
                : ice__divide_exact(value.nanoseconds, nanoseconds_in(unit), ICE__TOWARDS_ZERO);
        if (unit != ICE__MONTHS && value.months) {
            ice__lose(conversion, row);
        } else if (type->storage == ICE__F64) {
            ((double *)conversion->out->values)[row] = (double)count;
        } else if (type->storage == ICE__F32) {
            ((float *)conversion->out->values)[row] = (float)count;
        } else {
            bool fits = rescale((scaling){one, 1}, ice__limits_of(type), count, &count);
            store(conversion, row, fits, count);
        }
    }
    return NULL;
}
