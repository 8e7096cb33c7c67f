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

ice_error *ice__argument_ticks(const ice__call *call, size_t arg, const int64_t **out) {
    int64_t *room = NULL;
    if (call->args[arg].type->storage != ICE__I64) ICE__NEW(room, call->arena, call->rows);
    *out = ICE__FOR_ISA(ice__masks, call->isa)->widen(&call->args[arg], call->rows, room);
    return NULL;
}

static ice_error *divide(const ice__call *call, ice__division how, const int64_t *values,
                         void *out) {
    const ice__civil_kernels *kernels = ICE__FOR_ISA(ice__civils, call->isa);
    if (kernels->divide(&how, values, call->rows, out)) return NULL;
    for (size_t row = 0; row < call->rows; row++)
        if (!kernels->divide(&how, values + row, 1, &(int64_t){0}))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__argument_days(const ice__call *call, size_t arg, const int32_t **out) {
    const ice__vector *vector = &call->args[arg];
    *out = vector->values;
    if (vector->type->kind == ICE__DATE) return NULL;
    int32_t *days = NULL;
    ICE__NEW(days, call->arena, call->rows);
    *out = days;
    ice__division how = {ICE__NARROW_QUOTIENT, ice__ticks_per_day(vector->type)};
    return divide(call, how, vector->values, days);
}

ice_error *ice__date_of(const ice__call *call) {
    return ice__argument_days(call, 0, (const int32_t **)&call->out->values);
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

static ice_error *calendar_part(const ice__call *call, size_t arg, ice__time_part part,
                                int32_t *out) {
    const int32_t *days = NULL;
    ICE__TRY(ice__argument_days(call, arg, &days));
    ICE__FOR_ISA(ice__civils, call->isa)->part(part, days, call->rows, out);
    return NULL;
}

ice_error *ice__argument_part(const ice__call *call, ice__time_part part, int32_t *out) {
    if (part < ICE__PART_HOUR) return calendar_part(call, 0, part, out);
    static const struct {
        int64_t nanoseconds, cycle;
    } hands[] = {
        {3600000000000, 24}, {60000000000, 60}, {1000000000, 60},
        {1000000, 1000},     {1000, 1000000},   {1, 1000000000},
    };
    size_t hand = part - ICE__PART_HOUR;
    int64_t step = hands[hand].nanoseconds / ice__tick_nanoseconds(call->args->type);
    return divide(call, (ice__division){ICE__PLACE_IN_CYCLE, step, hands[hand].cycle},
                  call->args->values, out);
}

ice_error *ice__extract_part(const ice__call *call) {
    return ice__argument_part(call, *(const ice__time_part *)call->options, call->out->values);
}

ice_error *ice__weekday_name(const ice__call *call) {
    ice__string names[7];
    for (size_t i = 0; i < ICE__COUNT(names); i++)
        names[i] = ice__string_from(ice__weekday_names[i], strlen(ice__weekday_names[i]));
    int32_t *weekdays = NULL;
    ICE__NEW(weekdays, call->arena, call->rows);
    ICE__TRY(ice__argument_part(call, ICE__PART_WEEKDAY, weekdays));
    ice__gather(call->out->values, names, sizeof *names, (const uint32_t *)weekdays, call->rows);
    call->out->ascii = true;
    return NULL;
}

/* An argument in what its grid counts: months or ticks. */
static ice_error *grid_places(const ice__call *call, size_t arg, const int64_t **out) {
    if (!((const ice__grid *)call->options)->of_months) return ice__argument_ticks(call, arg, out);
    ice__vector months;
    int64_t *room = NULL;
    ICE__TRY(ice__vector_new(call->arena, ICE__TYPE(INT32), call->rows, &months));
    ICE__TRY(calendar_part(call, arg, ICE__PART_EPOCH_MONTH, months.values));
    ICE__NEW(room, call->arena, call->rows);
    *out = ICE__FOR_ISA(ice__masks, call->isa)->widen(&months, call->rows, room);
    return NULL;
}

/* For a grid without an origin. */
static ice_error *step_numbers(const ice__call *call, size_t arg, ice__vector *out) {
    const int64_t *places = NULL;
    int64_t width = ((const ice__grid *)call->options)->width;
    ICE__TRY(grid_places(call, arg, &places));
    out->values = (void *)places;
    if (width == 1) return NULL;
    ICE__NEED(out->values = ice__arena_alloc(call->arena, call->rows, sizeof *places));
    return divide(call, (ice__division){ICE__QUOTIENT, width}, places, out->values);
}

ice_error *ice__step_number(const ice__call *call) { return step_numbers(call, 0, call->out); }

ice_error *ice__steps_between(const ice__call *call) {
    ice__vector later = {ICE__TYPE(INT64)}, earlier = later;
    ICE__TRY(step_numbers(call, 0, &later));
    ICE__TRY(step_numbers(call, 1, &earlier));
    return ice__add_ticks(call, &later, &earlier, -1, call->out->values);
}

ice_error *ice__weeks_between(const ice__call *call) {
    ICE__TRY(ice__steps_between(call));
    int64_t *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) out[row] /= 7;
    return NULL;
}

static ice_error *month_step_starts(const ice__call *call, ice__division how, int64_t *out) {
    size_t rows = call->rows;
    int32_t *months = NULL;
    ICE__NEW(months, call->arena, rows);
    if (how.divisor == 1) {
        ICE__TRY(ice__argument_part(call, ICE__PART_EPOCH_MONTH, months));
    } else {
        const int64_t *places = NULL;
        ICE__TRY(grid_places(call, 0, &places));
        ICE__TRY(divide(call, how, places, out));
        for (size_t row = 0; row < rows; row++)
            months[row] = (int32_t)ICE__MAX(out[row], INT32_MIN);
    }
    ICE__FOR_ISA(ice__civils, call->isa)->month_starts(months, rows, out);
    int64_t day = ice__ticks_per_day(call->out->type);
    for (size_t row = 0; day > 1 && row < rows; row++)
        if (__builtin_mul_overflow(out[row], day, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    return NULL;
}

ice_error *ice__step_start(const ice__call *call) {
    const ice__grid *grid = call->options;
    ice__division how = {ICE__MULTIPLE, grid->width, .origin = grid->origin};
    int64_t *out = NULL;
    ICE__TRY(ice__result_ticks(call, &out));
    if (grid->of_months) {
        ICE__TRY(month_step_starts(call, how, out));
    } else {
        const int64_t *ticks = NULL;
        ICE__TRY(ice__argument_ticks(call, 0, &ticks));
        ICE__TRY(divide(call, how, ticks, out));
    }
    return ice__store_ticks(call, out);
}
