/* Taking dates and times apart, and placing them on a grid. */
#include "column/format.h"
#include "kernel/masks.h"
#include "kernel/time/ticks.h"

ice_error *ice__time_out_of_range(const ice__call *call, size_t row) {
    if (!ice__is_valid(call->out, row)) return NULL;
    ice__buffer values = {0};
    for (size_t i = 0; i < call->arg_count; i++) {
        ice__buffer_put(&values, !i ? "" : i + 1 < call->arg_count ? ", " : " and ");
        ice__buffer_put(&values, ice__cell_describe(call->arena, &call->args[i], row));
    }
    ice_error *error =
        ice__fail(ICE_VALUE, "the result for %s is out of range for %s", ice__buffer_text(&values),
                  ice__type_name(call->arena, call->out->type));
    ice__buffer_free(&values);
    return error;
}

ice_error *ice__argument_ticks(const ice__call *call, size_t arg, size_t rows,
                               const int64_t **out) {
    int64_t *room = NULL;
    if (call->args[arg].type->storage != ICE__I64) ICE__NEW(room, call->arena, rows);
    *out = ICE__FOR_ISA(ice__masks, call->isa)->widen(&call->args[arg], rows, room);
    return NULL;
}

ice_error *ice__argument_days(const ice__call *call, size_t arg, size_t rows, const int32_t **out) {
    const ice__vector *vector = &call->args[arg];
    *out = vector->values;
    if (vector->type->kind == ICE__DATE) return NULL;
    const int64_t *ticks = vector->values;
    ice__floor_divisor day = ice__floor_divisor_of(ice__ticks_per_day(vector->type));
    int32_t *days = NULL;
    ICE__NEW(days, call->arena, rows);
    *out = days;
    for (size_t row = 0; row < rows; row++) days[row] = (int32_t)ice__floor_by(ticks[row], day);
    if (vector->type->unit >= ICE__MICROSECONDS) return NULL; /* which cannot reach so far */
    for (size_t row = 0; row < rows; row++)
        if (days[row] != ice__floor_by(ticks[row], day))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__result_ticks(const ice__call *call, int64_t **out) {
    *out = call->out->values;
    if (call->out->type->kind == ICE__DATE) ICE__NEW(*out, call->arena, call->rows);
    return NULL;
}

ice_error *ice__store_ticks(const ice__call *call, const int64_t *restrict ticks) {
    if (call->out->type->kind != ICE__DATE) return NULL;
    int32_t *restrict days = call->out->values;
    size_t rows = call->rows;
    uint64_t excess = 0;
    for (size_t row = 0; row < rows; row++) {
        days[row] = (int32_t)ticks[row];
        excess |= (uint64_t)ticks[row] - (uint64_t)INT32_MIN;
    }
    for (size_t row = 0; excess >> 32 && row < rows; row++)
        if (days[row] != ticks[row]) ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

void ice__clock_part(ice__time_part part, const ice__vector *vector, size_t rows,
                     int32_t *restrict out) {
    static const struct {
        int64_t nanoseconds, cycle;
    } hands[] = {
        {3600000000000, 24}, {60000000000, 60}, {1000000000, 60}, {1000000, 1000}, {1000, 1000000}};
    const int64_t *ticks = vector->values;
    size_t hand = part - ICE__PART_HOUR;
    ice__floor_divisor cycle = ice__floor_divisor_of(hands[hand].cycle);
    ice__floor_divisor step =
        ice__floor_divisor_of(hands[hand].nanoseconds / ice__tick_nanoseconds(vector->type));
    for (size_t row = 0; row < rows; row++)
        out[row] = (int32_t)ice__remainder_by(ice__floor_by(ticks[row], step), cycle);
}

static ice_error *part_of_argument(const ice__call *call, size_t arg, size_t rows,
                                   ice__time_part part, int32_t *out) {
    if (part >= ICE__PART_HOUR) {
        ice__clock_part(part, &call->args[arg], rows, out);
        return NULL;
    }
    const int32_t *days = NULL;
    ICE__TRY(ice__argument_days(call, arg, rows, &days));
    ICE__FOR_ISA(ice__civils, call->isa)->part(part, days, rows, out);
    return NULL;
}

ice_error *ice__extract_part(const ice__call *call) {
    const ice__time_part *part = call->options;
    return part_of_argument(call, 0, call->rows, *part, call->out->values);
}

ice_error *ice__weekday_name(const ice__call *call) {
    ice__string names[8] = {0}, *out = call->out->values;
    for (size_t i = 0; i < 7; i++)
        names[i] = ice__string_from(ice__weekday_names[i], strlen(ice__weekday_names[i]));
    int32_t *weekdays = NULL;
    ICE__NEW(weekdays, call->arena, call->rows);
    ICE__TRY(part_of_argument(call, 0, call->rows, ICE__PART_WEEKDAY, weekdays));
    ice__gather(out, names, sizeof *names, (const uint32_t *)weekdays, call->rows);
    return NULL;
}

/* For grids without an origin. */
static ice_error *step_numbers(const ice__call *call, size_t arg, size_t rows,
                               int64_t *restrict out) {
    const ice__grid *grid = call->options;
    ice__floor_divisor width = ice__floor_divisor_of(grid->width);
    if (grid->of_months) {
        int32_t *months = NULL;
        ICE__NEW(months, call->arena, rows);
        ICE__TRY(part_of_argument(call, arg, rows, ICE__PART_EPOCH_MONTH, months));
        for (size_t row = 0; row < rows; row++) out[row] = ice__floor_by(months[row], width);
        return NULL;
    }
    const int64_t *ticks = NULL;
    ICE__TRY(ice__argument_ticks(call, arg, rows, &ticks));
    for (size_t row = 0; row < rows; row++) out[row] = ice__floor_by(ticks[row], width);
    return NULL;
}

ice_error *ice__step_number(const ice__call *call) {
    return step_numbers(call, 0, call->rows, call->out->values);
}

ice_error *ice__steps_between(const ice__call *call) {
    size_t rows = call->rows, mask = call->args[1].constant ? 0 : SIZE_MAX;
    int64_t *out = call->out->values, *earlier = NULL;
    ICE__NEW(earlier, call->arena, rows);
    ICE__TRY(step_numbers(call, 0, rows, out));
    ICE__TRY(step_numbers(call, 1, mask ? rows : 1, earlier));
    for (size_t row = 0; row < rows; row++)
        if (__builtin_sub_overflow(out[row], earlier[row & mask], &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__weeks_between(const ice__call *call) {
    ICE__TRY(ice__steps_between(call));
    int64_t *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) out[row] /= 7;
    return NULL;
}

/* How far a value is past the start of its step. */
ICE__INLINE int64_t past_start(int64_t value, ice__floor_divisor width, int64_t origin) {
    int64_t past = ice__remainder_by(value, width) - origin;
    return past + (past >> 63 & (int64_t)width.value);
}

static ice_error *month_step_starts(const ice__call *call, ice__grid grid, int64_t *out) {
    size_t rows = call->rows;
    int32_t *months = NULL;
    ICE__NEW(months, call->arena, rows);
    ICE__TRY(part_of_argument(call, 0, rows, ICE__PART_EPOCH_MONTH, months));
    ice__floor_divisor width = ice__floor_divisor_of(grid.width);
    for (size_t row = 0; grid.width > 1 && row < rows; row++)
        months[row] =
            (int32_t)ICE__MAX(months[row] - past_start(months[row], width, grid.origin), INT32_MIN);
    ICE__FOR_ISA(ice__civils, call->isa)->month_starts(months, rows, out);
    int64_t day = ice__ticks_per_day(call->out->type);
    for (size_t row = 0; day > 1 && row < rows; row++)
        if (__builtin_mul_overflow(out[row], day, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

static ice_error *tick_step_starts(const ice__call *call, ice__grid grid, int64_t *out) {
    const int64_t *ticks = NULL;
    ICE__TRY(ice__argument_ticks(call, 0, call->rows, &ticks));
    ice__floor_divisor width = ice__floor_divisor_of(grid.width);
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        if (__builtin_sub_overflow(ticks[row], past_start(ticks[row], width, grid.origin),
                                   &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__step_start(const ice__call *call) {
    const ice__grid *grid = call->options;
    int64_t *out = NULL;
    ICE__TRY(ice__result_ticks(call, &out));
    ICE__TRY((grid->of_months ? month_step_starts : tick_step_starts)(call, *grid, out));
    return ice__store_ticks(call, out);
}
