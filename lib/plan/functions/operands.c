#include "plan/functions/operands.h"

#include "kernel/time/kernels.h"
#include "plan/functions/expect.h"

static const int64_t plus = 1, minus = -1;

static ice__kind kind_of(const ice__signature *call, size_t arg) {
    return call->args[arg]->type->kind;
}
static bool is_point(ice__kind kind) { return kind >= ICE__DATE && kind <= ICE__TIMESTAMP; }
static bool is_span(ice__kind kind) { return kind == ICE__DURATION || kind == ICE__INTERVAL; }
static bool is_sequence(ice__kind kind) {
    return kind == ICE__STRING || kind == ICE__BINARY || kind == ICE__LIST || kind == ICE__MAP;
}

bool ice__has_other_operand(const ice__signature *call) {
    for (size_t i = 0; i < call->arg_count; i++)
        if (kind_of(call, i) > ICE__DECIMAL) return true;
    return false;
}

static ice_error *does_not_apply(const ice__signature *call) {
    ice__arena *arena = call->planner->arena;
    if (call->arg_count == 1) return ice__wrong_type(call, 0, "a number or an interval");
    return ice__fail(ICE_TYPE, "does not apply to %s and %s",
                     ice__type_name(arena, call->args[0]->type),
                     ice__type_name(arena, call->args[1]->type));
}

static void swap_operands(ice__signature *call) {
    const ice__term *first = call->args[0];
    call->args[0] = call->args[1];
    call->args[1] = first;
}

/* Whether a date that is moved by this stays a date. */
static bool is_whole_days(const ice__term *span) {
    if (span->type->kind != ICE__INTERVAL) return false;
    if (span->type->unit >= ICE__DAYS) return true;
    return span->kind == ICE__TERM_CONSTANT &&
           !((const ice__interval *)span->value.values)->nanoseconds;
}

/* A constant number of days moves every value by the same ticks: a duration, or for a date days. */
static ice_error *shift_by_ticks(ice__signature *call) {
    const ice__term *span = call->args[1];
    if (span->kind != ICE__TERM_CONSTANT || ice__term_is_null(span)) return NULL;
    ice__interval interval = *(const ice__interval *)span->value.values;
    int64_t ticks = 0;
    if (interval.months ||
        __builtin_mul_overflow(interval.days, ice__ticks_per_day(call->type), &ticks))
        return NULL;
    const ice__type *type =
        call->type->kind == ICE__DATE
            ? ICE__TYPE(INT64)
            : ice__temporal_type(call->planner->arena, ICE__DURATION, call->type->unit, NULL);
    ICE__NEED(type);
    call->kernel = ice__sum_ticks;
    return ice__term_literal(call->planner, type, &ticks, &call->args[1]);
}

/* A date, time or timestamp, and an interval or duration. */
static ice_error *bind_shift(ice__signature *call) {
    ice__arena *arena = call->planner->arena;
    const ice__type *point = call->args[0]->type, *span = call->args[1]->type;
    call->type = point;
    if (point->kind == ICE__TIME && span->kind == ICE__INTERVAL) {
        if (span->unit >= ICE__DAYS) return does_not_apply(call);
        ICE__TRY(ice__cast_argument(call, 1, span = ICE__TYPE(DURATION)));
    }
    call->kernel = span->kind == ICE__DURATION ? ice__sum_ticks : ice__shift_calendar;
    if (is_whole_days(call->args[1])) return shift_by_ticks(call);

    if (point->kind == ICE__DATE) point = ICE__TYPE(TIMESTAMP);
    ice__unit unit =
        ICE__MAX(point->unit, span->kind == ICE__DURATION ? span->unit : ICE__MICROSECONDS);
    call->type = ice__temporal_type(arena, point->kind, unit, point->zone);
    ICE__TRY(ice__cast_argument(call, 0, call->type));
    if (span->kind == ICE__INTERVAL) return NULL;
    return ice__cast_argument(call, 1, ice__temporal_type(arena, ICE__DURATION, unit, NULL));
}

static ice_error *bind_difference(ice__signature *call) {
    ICE__TRY(ice__terms_unify(call->planner, call->args, 2));
    bool of_dates = kind_of(call, 0) == ICE__DATE;
    call->kernel = of_dates ? ice__subtract_dates : ice__sum_ticks;
    ICE__NEED(call->type =
                  ice__temporal_type(call->planner->arena, of_dates ? ICE__INTERVAL : ICE__DURATION,
                                     of_dates ? ICE__DAYS : call->args[0]->type->unit, NULL));
    return NULL;
}

static ice_error *bind_sum(ice__signature *call, const int64_t *sign) {
    if (sign == &plus && is_span(kind_of(call, 0)) && is_point(kind_of(call, 1)))
        swap_operands(call);
    ice__kind left = kind_of(call, 0), right = kind_of(call, 1);
    call->options = sign;
    if (is_point(left) && is_span(right)) return bind_shift(call);
    if (is_span(left) && is_span(right)) {
        ICE__TRY(ice__terms_unify(call->planner, call->args, 2));
        call->type = call->args[0]->type;
        call->kernel = call->type->kind == ICE__DURATION ? ice__sum_ticks : ice__sum_intervals;
        return NULL;
    }
    if ((left == ICE__NULL && (is_point(right) || is_span(right))) ||
        (right == ICE__NULL && (is_point(left) || is_span(left))))
        return ice__term_literal(call->planner, call->args[left == ICE__NULL]->type, NULL,
                                 &call->rewritten);
    if (sign == &minus) {
        bool has_text = ice__constant_string(call->args[0]) || ice__constant_string(call->args[1]);
        if (is_point(left) + is_point(right) + has_text == 2) return bind_difference(call);
    } else if (is_sequence(ICE__MAX(left, right)) &&
               (left == right || ICE__MIN(left, right) == ICE__NULL)) {
        return ice__rewrite_as(call, "concat", ICE__TERMS(call->args[0], call->args[1]));
    }
    return does_not_apply(call);
}

/* An interval, text or a list, and an integer. */
static ice_error *bind_scaled(ice__signature *call, ice__kernel kernel) {
    if (kind_of(call, 1) > ICE__UINT64) return does_not_apply(call);
    if (is_span(kind_of(call, 0)))
        return ice__bind_as(call, (ice__plain_function){"vi", NULL, kernel});
    if (kernel == ice__divide_span || !is_sequence(kind_of(call, 0))) return does_not_apply(call);
    return ice__rewrite_as(call, "repeat", ICE__TERMS(call->args[0], call->args[1]));
}

ice_error *ice__bind_other_operands(ice__signature *call) {
    const char *name = call->function->name;
    call->can_fail = true;
    if (strcmp(name, "add") == 0) return bind_sum(call, &plus);
    if (strcmp(name, "sub") == 0) return bind_sum(call, &minus);
    if (strcmp(name, "floordiv") == 0) return bind_scaled(call, ice__divide_span);
    if (strcmp(name, "mul") == 0) {
        if (kind_of(call, 0) <= ICE__UINT64) swap_operands(call);
        return bind_scaled(call, ice__multiply_span);
    }
    if (strcmp(name, "negate") != 0 || !is_span(kind_of(call, 0))) return does_not_apply(call);
    const ice__term *factor = NULL;
    ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(INT64), &minus, &factor));
    return ice__rewrite_as(call, "mul", ICE__TERMS(call->args[0], factor));
}
