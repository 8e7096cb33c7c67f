/* Sums and products of dates, times, durations and intervals. Overflow is an error. */
#include "kernel/scalar/arithmetic.h"
#include "column/cell.h"
#include "kernel/nested/items.h"
#include "kernel/time/ticks.h"

static int64_t sign_of(const ice__call *call) { return *(const int64_t *)call->options; }

ice_error *ice__add_ticks(const ice__call *call, const ice__vector *left, const ice__vector *right,
                          int64_t sign, int64_t *out) {
    ice__operator operation = sign < 0 ? ICE__SUBTRACT : ICE__ADD;
    if (ICE__FOR_ISA(ice__arithmetic_loops, call->isa)
            ->i64(operation, left, right, call->rows, out))
        return NULL;
    const int64_t *lefts = left->values, *rights = right->values;
    for (size_t row = 0; row < call->rows; row++) {
        ice__i128 sum = lefts[row] + (ice__i128)sign * rights[row];
        out[row] = (int64_t)sum;
        if (out[row] != sum) ICE__TRY(ice__time_out_of_range(call, row));
    }
    return NULL;
}

ice_error *ice__sum_ticks(const ice__call *call) {
    const int64_t *left = call->args[0].values, *right = call->args[1].values;
    int64_t *out = call->out->values, sign = sign_of(call);
    if (call->out->type->kind != ICE__TIME) {
        ICE__TRY(ice__argument_ticks(call, 0, &left));
        ICE__TRY(ice__result_ticks(call, &out));
        ice__vector ticks = {ICE__TYPE(INT64), (void *)left};
        ICE__TRY(ice__add_ticks(call, &ticks, &call->args[1], sign, out));
        return ice__store_ticks(call, out);
    }
    ice__floor_divisor day = ice__floor_divisor_of(ice__ticks_per_day(call->out->type));
    for (size_t row = 0; row < call->rows; row++)
        out[row] = ice__remainder_by(
            ice__remainder_by(left[row], day) + sign * ice__remainder_by(right[row], day), day);
    return NULL;
}

/* The days that each row's months stand for, from its date. NULL if there are no months. */
static ice_error *days_of_months(const ice__call *call, int64_t **out) {
    const ice__interval *intervals = call->args[1].values;
    size_t rows = call->rows;
    int32_t any = 0, *months = NULL;
    for (size_t row = 0; row < rows; row++) any |= intervals[row].months;
    if (!any) return NULL;
    ICE__NEW(months, call->arena, rows);
    ICE__NEW(*out, call->arena, rows);
    int64_t sign = sign_of(call);
    /* The one number that cannot be negated is out of any date's range either way. */
    for (size_t row = 0; row < rows; row++) months[row] = (int32_t)(sign * intervals[row].months);
    const int32_t *days = NULL;
    ICE__TRY(ice__argument_days(call, 0, &days));
    ICE__FOR_ISA(ice__civils, call->isa)->days_of_months(days, months, rows, *out);
    return NULL;
}

ice_error *ice__shift_calendar(const ice__call *call) {
    const ice__interval *intervals = call->args[1].values;
    const int64_t *ticks = NULL;
    int64_t *out = NULL, *month_days = NULL, sign = sign_of(call);
    ICE__TRY(ice__argument_ticks(call, 0, &ticks));
    ICE__TRY(ice__result_ticks(call, &out));
    ICE__TRY(days_of_months(call, &month_days));
    int64_t day = ice__ticks_per_day(call->out->type);
    ice__floor_divisor tick = ice__floor_divisor_of(ice__tick_nanoseconds(call->out->type));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        int64_t days = sign * intervals[row].days + (month_days ? month_days[row] : 0);
        int64_t rest = intervals[row].nanoseconds;
        ice__i128 result = (ice__i128)days * day + ticks[row];
        if (rest) result += (ice__i128)sign * ice__floor_by(rest, tick);
        out[row] = (int64_t)result;
        if (result != (int64_t)result) ICE__TRY(ice__time_out_of_range(call, row));
    }
    return ice__store_ticks(call, out);
}

/* False if a part does not fit. */
ICE__INLINE bool make_interval(ice__i128 months, ice__i128 days, ice__i128 nanoseconds,
                               ice__interval *out) {
    *out = (ice__interval){(int32_t)months, (int32_t)days, (int64_t)nanoseconds};
    return months == (int32_t)months && days == (int32_t)days &&
           nanoseconds == (int64_t)nanoseconds;
}

ice_error *ice__sum_intervals(const ice__call *call) {
    const ice__interval *left = call->args[0].values, *right = call->args[1].values;
    ice__interval *out = call->out->values;
    ice__i128 sign = sign_of(call);
    for (size_t row = 0; row < call->rows; row++)
        if (!make_interval(left[row].months + sign * right[row].months,
                           left[row].days + sign * right[row].days,
                           left[row].nanoseconds + sign * right[row].nanoseconds, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__subtract_dates(const ice__call *call) {
    const int32_t *left = call->args[0].values, *right = call->args[1].values;
    ice__interval *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        if (!make_interval(0, (int64_t)left[row] - right[row], 0, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__multiply_span(const ice__call *call) {
    const int64_t *ticks = call->args[0].values, *factors = call->args[1].values;
    const ice__interval *intervals = call->args[0].values;
    bool is_duration = call->out->type->kind == ICE__DURATION;
    for (size_t row = 0; row < call->rows; row++) {
        ice__i128 factor = factors[row];
        if (is_duration
                ? __builtin_mul_overflow(ticks[row], factors[row],
                                         (int64_t *)call->out->values + row)
                : !make_interval(intervals[row].months * factor, intervals[row].days * factor,
                                 intervals[row].nanoseconds * factor,
                                 (ice__interval *)call->out->values + row))
            ICE__TRY(ice__time_out_of_range(call, row));
    }
    return NULL;
}

static ice__i128 wide_floor_div(ice__i128 value, ice__i128 divisor) {
    return value / divisor - (value % divisor != 0 && (value < 0) != (divisor < 0));
}

/* What is left of each part goes to the next, down to the finest that the type has. */
static bool divide_interval(ice__interval value, int64_t divisor, ice__unit unit,
                            ice__interval *out) {
    if (unit == ICE__MONTHS) return make_interval(wide_floor_div(value.months, divisor), 0, 0, out);
    int64_t months = value.months / divisor, days = value.days + value.months % divisor * 30;
    if (unit == ICE__DAYS) return make_interval(months, wide_floor_div(days, divisor), 0, out);
    ice__i128 rest = (ice__i128)(days % divisor) * ICE__NANOSECONDS_PER_DAY + value.nanoseconds;
    return make_interval(months, days / divisor, wide_floor_div(rest, divisor), out);
}

static bool divide_ticks(int64_t value, int64_t divisor, int64_t *out) {
    ice__i128 quotient = wide_floor_div(value, divisor);
    *out = (int64_t)quotient;
    return *out == quotient;
}

ice_error *ice__divide_span(const ice__call *call) {
    const int64_t *ticks = call->args[0].values, *divisors = call->args[1].values;
    const ice__interval *intervals = call->args[0].values;
    const ice__type *type = call->out->type;
    for (size_t row = 0; row < call->rows; row++) {
        if (!ice__is_valid(call->out, row)) continue;
        if (!divisors[row]) return ice__fail(ICE_VALUE, "division of an interval by zero");
        if (!(type->kind == ICE__DURATION
                  ? divide_ticks(ticks[row], divisors[row], (int64_t *)call->out->values + row)
                  : divide_interval(intervals[row], divisors[row], type->unit,
                                    (ice__interval *)call->out->values + row)))
            return ice__time_out_of_range(call, row);
    }
    return NULL;
}

/* Stores a number of periods as the row's result. */
ICE__INLINE bool store_periods(void *out, size_t row, ice__period period, ice__i128 count) {
    ice__i128 total = count * period.count;
    if (period.unit < ICE__DAYS) {
        ((int64_t *)out)[row] = (int64_t)total;
        return total == (int64_t)total;
    }
    bool of_months = period.unit == ICE__MONTHS;
    return make_interval(of_months ? total : 0, of_months ? 0 : total, 0,
                         (ice__interval *)out + row);
}

ice_error *ice__span_of_count(const ice__call *call) {
    const int64_t *counts = call->args[0].values;
    ice__period period = *(const ice__period *)call->options;
    void *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        if (!store_periods(out, row, period, counts[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__span_in_periods(const ice__call *call) {
    const ice__vector *spans = &call->args[0];
    ice__period period = *(const ice__period *)call->options;
    ice__i128 length =
        (ice__i128)period.count * (period.unit == ICE__MONTHS ? 30 * ICE__NANOSECONDS_PER_DAY
                                                              : ice__nanoseconds_of(period.unit));
    int64_t tick = spans->type->kind == ICE__DURATION ? ice__tick_nanoseconds(spans->type) : 0;
    for (size_t row = 0; row < call->rows; row++) {
        ice__i128 nanoseconds =
            tick ? (ice__i128)((const int64_t *)spans->values)[row] * tick
                 : ice__interval_length(((const ice__interval *)spans->values)[row]);
        if (!store_periods(call->out->values, row, period, wide_floor_div(nanoseconds, length)))
            ICE__TRY(ice__time_out_of_range(call, row));
    }
    return NULL;
}

/* Lists start, start + step, ... up to before `stop` in `out`, unless that is NULL. Returns how
 * many there are, or a number above ICE__MAX_ITEMS. */
static size_t step_through(const ice__type *type, ice__i128 start, int64_t stop, ice__interval step,
                           int64_t *out) {
    int64_t day = ice__ticks_per_day(type);
    ice__i128 stride = (ice__i128)step.days * day + step.nanoseconds / ice__tick_nanoseconds(type);
    if (!step.months && !stride) return 0;
    bool rises = step.months > 0 || stride > 0;
    if (!step.months && !out) return (size_t)ICE__MAX(-wide_floor_div(start - stop, stride), 0);
    size_t count = 0;
    for (; rises ? start < stop : start > stop; count++, start += stride) {
        if (out) out[count] = (int64_t)start;
        if (!step.months) continue;
        int64_t days = ice__floor_div((int64_t)start, day);
        start += (ice__i128)(ice__add_months(days, step.months) - days) * day;
    }
    return count;
}

ice_error *ice__time_range(const ice__call *call) {
    const int64_t *starts = call->args[0].values, *stops = call->args[1].values;
    const ice__interval *steps = call->args[2].values;
    const ice__type *type = call->args[0].type;
    ice__span *spans = call->out->values;
    size_t total = 0;
    for (size_t row = 0; row < call->rows; row++) {
        ice__interval step = steps[row];
        size_t count = 0;
        if (ice__is_valid(call->out, row)) {
            if ((step.months > 0 || step.days > 0 || step.nanoseconds > 0) &&
                (step.months < 0 || step.days < 0 || step.nanoseconds < 0))
                return ice__fail(ICE_VALUE, "the parts of a range's step must have one sign");
            count = step_through(type, starts[row], stops[row], step, NULL);
        }
        ICE__TRY(ice__span_next(&total, count, &spans[row]));
    }
    call->out->item_count = total;
    ICE__TRY(ice__vector_new(call->arena, type, total, call->out->children));
    int64_t *items = call->out->children->values;
    for (size_t row = 0; row < call->rows; row++)
        if (spans[row].length)
            step_through(type, starts[row], stops[row], steps[row], items + spans[row].start);
    return NULL;
}
