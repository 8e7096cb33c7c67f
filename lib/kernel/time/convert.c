/* Dates and times from their parts and from the clock, and the wall time of a zone. */
#include "column/zone.h"
#include "kernel/time/ticks.h"

ICE__INLINE int64_t integer_at(const ice__vector *args, size_t arg, size_t row) {
    return ((const int64_t *)args[arg].values)[row];
}

/* From a year, a month and a day. */
ICE__INLINE bool read_days(const ice__vector *args, size_t row, int64_t *out) {
    int64_t year = integer_at(args, 0, row), month = integer_at(args, 1, row);
    int64_t day = integer_at(args, 2, row);
    if (year != (int32_t)year || !ice__is_real_date(year, month, day)) return false;
    *out = ice__days_from_civil(year, (int32_t)month, (int32_t)day);
    return true;
}

/* From hours, minutes and seconds. As in DuckDB, second 60 runs on into the next minute. */
ICE__INLINE bool read_microseconds(const ice__vector *args, size_t row, int64_t *out) {
    uint64_t hour = (uint64_t)integer_at(args, 0, row), minute = (uint64_t)integer_at(args, 1, row);
    uint64_t second = (uint64_t)integer_at(args, 2, row);
    *out = (int64_t)((hour * 3600 + minute * 60 + second) * 1000000);
    return hour < 24 && minute < 60 && second <= 60;
}

ice_error *ice__date_from_parts(const ice__call *call) {
    int32_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        int64_t days = 0;
        if (!read_days(call->args, row, &days) || days != (int32_t)days)
            ICE__TRY(ice__time_out_of_range(call, row));
        out[row] = (int32_t)days;
    }
    return NULL;
}

ice_error *ice__time_from_parts(const ice__call *call) {
    int64_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        if (!read_microseconds(call->args, row, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
        out[row] %= ICE__NANOSECONDS_PER_DAY / 1000;
    }
    return NULL;
}

ice_error *ice__timestamp_from_parts(const ice__call *call) {
    int64_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        int64_t days = 0, of_day = 0;
        if (!read_days(call->args, row, &days) ||
            !read_microseconds(call->args + 3, row, &of_day) ||
            __builtin_mul_overflow(days, ICE__NANOSECONDS_PER_DAY / 1000, &out[row]) ||
            __builtin_add_overflow(out[row], of_day, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    }
    return NULL;
}

static ice_error *apply_offsets(const ice__call *call, int64_t sign,
                                int32_t (*offset_of)(const ice__zone *, int64_t)) {
    const int64_t *ticks = call->args[0].values;
    int64_t *out = call->out->values, per_second = ice__ticks_per_second(call->out->type->unit);
    ice__floor_divisor second = ice__floor_divisor_of(per_second);
    for (size_t row = 0; row < call->rows; row++) {
        int64_t offset = offset_of(call->options, ice__floor_by(ticks[row], second));
        if (__builtin_add_overflow(ticks[row], sign * offset * per_second, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    }
    return NULL;
}

ice_error *ice__to_wall_time(const ice__call *call) {
    return apply_offsets(call, 1, ice__zone_offset_of_instant);
}

ice_error *ice__from_wall_time(const ice__call *call) {
    return apply_offsets(call, -1, ice__zone_offset_of_wall);
}

ice_error *ice__current_time(const ice__call *call) {
    int64_t *out = NULL;
    ICE__TRY(ice__result_ticks(call, &out));
    int64_t now = ice__floor_div(call->now, ice__tick_nanoseconds(call->out->type) / 1000);
    for (size_t row = 0; row < call->rows; row++) out[row] = now;
    call->out->constant = true;
    return ice__store_ticks(call, out);
}

ice_error *ice__interval_field(const ice__call *call) {
    const ice__interval *intervals = call->args[0].values;
    ice__unit unit = *(const ice__unit *)call->options;
    int64_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++)
        out[row] = unit == ICE__MONTHS ? intervals[row].months
                   : unit == ICE__DAYS ? intervals[row].days
                                       : intervals[row].nanoseconds / 1000;
    return NULL;
}
