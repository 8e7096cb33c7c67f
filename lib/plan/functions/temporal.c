/* The functions of dates, times and intervals. Their operators are in operands.c. */
#include "column/time_format.h"
#include "column/zone.h"
#include "kernel/time/kernels.h"
#include "plan/functions/expect.h"
#include "plan/functions/operands.h"

/* ---- Units ----------------------------------------------------------------------------------- */

static const struct named_period {
    const char *name; /* in any case, and with or without an s */
    const char *symbols[3];
    ice__period period;
} periods[] = {
    {"year", {"Y", "y"}, {ICE__MONTHS, 12}},
    {"quarter", {"Q", "q"}, {ICE__MONTHS, 3}},
    {"month", {"M"}, {ICE__MONTHS, 1}},
    {"week", {"W", "w"}, {ICE__DAYS, 7}},
    {"day", {"D", "d"}, {ICE__DAYS, 1}},
    {"hour", {"h", "H"}, {ICE__SECONDS, 3600}},
    {"minute", {"m", "min", "T"}, {ICE__SECONDS, 60}},
    {"second", {"s", "S"}, {ICE__SECONDS, 1}},
    {"millisecond", {"ms", "L"}, {ICE__MILLISECONDS, 1}},
    {"microsecond", {"us", "U"}, {ICE__MICROSECONDS, 1}},
    {"nanosecond", {"ns", "N"}, {ICE__NANOSECONDS, 1}},
};

static bool is_called(const struct named_period *period, const char *name) {
    for (size_t i = 0; i < ICE__COUNT(period->symbols) && period->symbols[i]; i++)
        if (strcmp(name, period->symbols[i]) == 0) return true;
    size_t length = 0;
    while (period->name[length] && (name[length] | 0x20) == period->name[length]) length++;
    const char *rest = name + length;
    return !period->name[length] && (!*rest || ((*rest | 0x20) == 's' && !rest[1]));
}

const char *ice__unit_name(const char *spelling, const char **symbol) {
    for (size_t i = 0; i < ICE__COUNT(periods); i++) {
        *symbol = periods[i].symbols[0];
        if (is_called(&periods[i], spelling)) return periods[i].name;
    }
    return NULL;
}

static ice_error *read_period(const ice__signature *call, size_t arg, ice__period *out) {
    const char *name = "";
    ICE__TRY(ice__constant_text(call, arg, &name));
    for (size_t i = 0; i < ICE__COUNT(periods); i++) {
        *out = periods[i].period;
        if (is_called(&periods[i], name)) return NULL;
    }
    return ice__fail(ICE_INVALID,
                     "unknown unit \"%s\"; the units are Y, Q, M, W, D, h, m, s, ms, us and ns, or "
                     "their names in full",
                     name);
}

static bool is_coarser(const ice__type *type, ice__unit unit) {
    return unit <= ICE__NANOSECONDS && (type->kind == ICE__DATE || type->unit < unit);
}

/* Casts an argument, if need be, so that its ticks are no coarser than `unit`. */
static ice_error *refine(ice__signature *call, size_t arg, ice__unit unit) {
    const ice__type *type = call->args[arg]->type;
    if (!is_coarser(type, unit)) return NULL;
    ice__kind kind = type->kind == ICE__DATE ? ICE__TIMESTAMP : type->kind;
    return ice__cast_argument(call, arg,
                              ice__temporal_type(call->planner->arena, kind,
                                                 ICE__MAX(unit, ICE__MICROSECONDS), type->zone));
}

/* The type of the first argument, with another zone or none. */
static ice_error *give_in_zone(ice__signature *call, const char *zone) {
    const ice__type *type = call->type = call->args[0]->type;
    if (type->kind != ICE__TIMESTAMP) return NULL;
    ICE__NEED(call->type = ice__temporal_type(call->planner->arena, type->kind, type->unit, zone));
    return NULL;
}

/* ---- Parts and grids ------------------------------------------------------------------------- */

/* Only a timestamp in seconds or milliseconds can be beyond the days that a date holds. */
static ice_error *bind_calendar(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    const ice__type *type = call->args[0]->type;
    call->can_fail = type->kind == ICE__TIMESTAMP && type->unit < ICE__MICROSECONDS;
    return NULL;
}

static ice_error *bind_fraction(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    return refine(call, 0, ICE__MICROSECONDS);
}

static ice_error *bind_as_cast(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    return ice__term_cast(call->planner, call->args[0], call->type, false, &call->rewritten);
}

/* For ticks that are no coarser than the period. Weeks start on Monday, 5 January 1970. */
static ice_error *set_grid(ice__signature *call, ice__period period) {
    const ice__type *type = call->args[0]->type;
    if (type->kind == ICE__TIME && period.unit >= ICE__DAYS)
        return ice__fail(ICE_TYPE, "a time has no unit above the hour");
    ice__grid grid = {period.unit == ICE__MONTHS, period.count, 0};
    if (!grid.of_months)
        grid.width *= ice__nanoseconds_of(period.unit) / ice__tick_nanoseconds(type);
    if (period.unit == ICE__DAYS && period.count == 7) grid.origin = grid.width / 7 * 4;
    return ice__set_options(call, &grid, sizeof grid);
}

static ice_error *bind_truncate(ice__signature *call) {
    ice__period period;
    ICE__TRY(read_period(call, 1, &period));
    ICE__TRY(ice__bind_as(call, (ice__plain_function){"ws", NULL, ice__step_start}));
    ICE__TRY(give_in_zone(call, NULL));
    if (!is_coarser(call->type, period.unit)) return set_grid(call, period);
    return ice__term_cast(call->planner, call->args[0], call->type, false, &call->rewritten);
}

static ice_error *bind_epoch(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    const ice__period *period = call->options;
    ICE__TRY(refine(call, 0, period->unit));
    return set_grid(call, *period);
}

static ice_error *bind_delta(ice__signature *call) {
    ice__period period;
    ICE__TRY(read_period(call, 2, &period));
    ICE__TRY(ice__terms_unify(call->planner, call->args, 2));
    bool of_weeks = period.unit == ICE__DAYS && period.count == 7;
    if (of_weeks) period.count = 1;
    ICE__TRY(ice__bind_as(
        call, (ice__plain_function){"wws", ICE__TYPE(INT64),
                                    of_weeks ? ice__weeks_between : ice__steps_between}));
    ICE__TRY(refine(call, 0, period.unit));
    ICE__TRY(refine(call, 1, period.unit));
    call->can_fail = call->args[0]->type->kind == ICE__TIMESTAMP;
    return set_grid(call, period);
}

static ice_error *constant_interval(ice__signature *call, size_t arg, ice__interval *out) {
    if (arg >= call->arg_count) return NULL;
    ICE__TRY(ice__cast_argument(call, arg, ICE__TYPE(INTERVAL)));
    if (call->args[arg]->kind != ICE__TERM_CONSTANT || ice__term_is_null(call->args[arg]))
        return ice__fail(ICE_INVALID, "a bucket's width and offset must be constant intervals");
    *out = *(const ice__interval *)call->args[arg]->value.values;
    return NULL;
}

static ice__unit finest_unit(int64_t nanoseconds) {
    if (!nanoseconds) return ICE__DAYS;
    return nanoseconds % 1000         ? ICE__NANOSECONDS
           : nanoseconds % 1000000000 ? ICE__MICROSECONDS
                                      : ICE__SECONDS;
}

/* Buckets count from 1970 plus the offset, of which those of months heed only whole months. */
static ice_error *bucket_grid(const ice__type *type, ice__interval width, ice__interval offset,
                              ice__grid *out) {
    int64_t day = ice__ticks_per_day(type), tick = ice__tick_nanoseconds(type);
    int64_t origin_day = ice__add_months(0, offset.months) + offset.days;
    ice__i128 origin = (ice__i128)origin_day * day + offset.nanoseconds / tick;
    ice__i128 length = (ice__i128)width.days * day + width.nanoseconds / tick;
    if (width.months) {
        if (length)
            return ice__fail(ICE_INVALID, "a bucket's width cannot mix months with shorter units");
        ice__civil start = ice__civil_from_days(
            origin_day + ice__floor_div(offset.nanoseconds, ICE__NANOSECONDS_PER_DAY));
        origin = (start.year - 1970) * 12 + start.month - 1;
        length = width.months;
    }
    if (length <= 0 || length > INT64_MAX)
        return ice__fail(ICE_INVALID,
                         "a bucket's width must be positive and within the type's range");
    *out = (ice__grid){width.months != 0, (int64_t)length,
                       (int64_t)((origin % length + length) % length)};
    return NULL;
}

ice_error *ice__bind_time_bucket(ice__signature *call) {
    ice__drop_absent(call, 2);
    if (call->arg_count > 3) return ice__fail(ICE_INVALID, "takes a width and an offset");
    ICE__TRY(ice__bind_as(call, (ice__plain_function){"dv", NULL, ice__step_start}));
    ice__interval width = {0}, offset = {0};
    ICE__TRY(constant_interval(call, 1, &width));
    ICE__TRY(constant_interval(call, 2, &offset));
    ICE__TRY(refine(call, 0, finest_unit(width.nanoseconds)));
    ICE__TRY(refine(call, 0, finest_unit(offset.nanoseconds)));
    ICE__TRY(give_in_zone(call, NULL));
    call->can_fail = true;
    ice__grid grid;
    ICE__TRY(bucket_grid(call->type, width, offset, &grid));
    return ice__set_options(call, &grid, sizeof grid);
}

/* ---- Conversions ----------------------------------------------------------------------------- */

/* A count of periods, or an interval in whole periods. */
static ice_error *bind_span(ice__signature *call) {
    ice__period period;
    ICE__TRY(read_period(call, 1, &period));
    ICE__TRY(ice__bind_plain(call));
    ice__kind kind = period.unit >= ICE__DAYS ? ICE__INTERVAL : ICE__DURATION;
    ICE__NEED(call->type = ice__temporal_type(call->planner->arena, kind, period.unit, NULL));
    return ice__set_options(call, &period, sizeof period);
}

static ice_error *bind_interval_field(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    return ice__cast_argument(call, 0, ICE__TYPE(INTERVAL));
}

static ice_error *bind_format(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    const ice__string *text = ice__constant_string(call->args[1]);
    if (!text) return NULL;
    ice__time_format format;
    ICE__TRY(ice__time_format_compile(call->planner->arena, ice__string_bytes(text), text->length,
                                      &format));
    if (call->type->kind == ICE__TIME && format.has_nanoseconds)
        ICE__NEED(call->type =
                      ice__temporal_type(call->planner->arena, ICE__TIME, ICE__NANOSECONDS, NULL));
    return ice__set_options(call, &format, sizeof format);
}

/* Text by a format, or a count of units since 1970. */
static ice_error *bind_as_timestamp(ice__signature *call) {
    const char *zone = NULL;
    bool has_nanoseconds = false;
    if (ice__is_integer(call->args[0]->type)) {
        ice__period period;
        ICE__TRY(read_period(call, 1, &period));
        if (period.unit == ICE__MONTHS) return ice__fail(ICE_INVALID, "cannot count in months");
        has_nanoseconds = period.unit == ICE__NANOSECONDS;
        period.count *= ice__nanoseconds_of(period.unit) / (has_nanoseconds ? 1 : 1000);
        period.unit = ICE__MICROSECONDS;
        ICE__TRY(ice__bind_as(call, (ice__plain_function){"is", NULL, ice__span_of_count}));
        ICE__TRY(ice__set_options(call, &period, sizeof period));
    } else {
        ICE__TRY(bind_format(call));
        has_nanoseconds =
            call->options && ((const ice__time_format *)call->options)->has_nanoseconds;
        zone = "UTC";
    }
    ice__unit unit = has_nanoseconds ? ICE__NANOSECONDS : ICE__MICROSECONDS;
    ICE__NEED(call->type = ice__temporal_type(call->planner->arena, ICE__TIMESTAMP, unit, zone));
    return NULL;
}

static ice_error *bind_zone(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    const char *name = "";
    if (call->args[0]->type->zone && call->kernel == ice__from_wall_time)
        return ice__wrong_type(call, 0, "a timestamp without a zone");
    ICE__TRY(ice__constant_text(call, 1, &name));
    const ice__zone *zone = NULL;
    ICE__TRY(ice__zone_load(call->planner->arena, name, &zone));
    call->options = zone;
    call->variant = ice__zone_version(zone);
    return give_in_zone(call, call->kernel == ice__from_wall_time ? name : NULL);
}

#define PART(name, label, letters, bind, WHICH)                                                    \
    ICE__ROW(name, label, 1, 1, 0, NULL, bind, letters, ICE__TYPE(INT32), ice__extract_part,       \
             &(const ice__time_part){ICE__PART_##WHICH})
#define FIELD(name, label, UNIT)                                                                   \
    ICE__ROW(name, label, 1, 1, 0, NULL, bind_interval_field, "v", ICE__TYPE(INT64),               \
             ice__interval_field, &(const ice__unit){ICE__##UNIT})
#define FORMAT(name, label, bind, ...)                                                             \
    ICE__ROW(name, label, 2, 2, ICE__CAN_FAIL, "value,format_str", bind, __VA_ARGS__)

ice__function_family ice__temporal_functions = {
    PART("year", "ExtractYear", "d", bind_calendar, YEAR),
    PART("iso_year", "ExtractIsoYear", "d", bind_calendar, ISO_YEAR),
    PART("quarter", "ExtractQuarter", "d", bind_calendar, QUARTER),
    PART("month", "ExtractMonth", "d", bind_calendar, MONTH),
    PART("week_of_year", "ExtractWeekOfYear", "d", bind_calendar, ISO_WEEK),
    PART("day", "ExtractDay", "d", bind_calendar, DAY),
    PART("day_of_year", "ExtractDayOfYear", "d", bind_calendar, DAY_OF_YEAR),
    PART("day_of_week_index", "DayOfWeekIndex", "d", bind_calendar, WEEKDAY),
    PART("hour", "ExtractHour", "c", ice__bind_plain, HOUR),
    PART("minute", "ExtractMinute", "c", ice__bind_plain, MINUTE),
    PART("second", "ExtractSecond", "c", ice__bind_plain, SECOND),
    PART("millisecond", "ExtractMillisecond", "c", bind_fraction, MILLISECOND),
    PART("microsecond", "ExtractMicrosecond", "c", bind_fraction, MICROSECOND),
    ICE__ROW("day_of_week_name", "DayOfWeekName", 1, 1, 0, NULL, bind_calendar, "d",
             ICE__TYPE(STRING), ice__weekday_name),
    ICE__ROW("date", "Date", 1, 1, 0, NULL, bind_calendar, "d", ICE__TYPE(DATE), ice__date_of),
    ICE__ROW("time", "Time", 1, 1, 0, NULL, bind_as_cast, "c", ICE__TYPE(TIME)),
    ICE__ROW("epoch_seconds", "ExtractEpochSeconds", 1, 1, 0, NULL, bind_epoch, "d",
             ICE__TYPE(INT64), ice__step_number, &(const ice__period){ICE__SECONDS, 1}),
    ICE__ROW("epoch_days", "EpochDays", 1, 1, 0, NULL, bind_epoch, "d", ICE__TYPE(INT64),
             ice__step_number, &(const ice__period){ICE__DAYS, 1}),
    {"truncate", "TimestampTruncate", ICE__SCALAR, 2, 2, ICE__CAN_FAIL, bind_truncate, NULL,
     "value,unit"},
    {"delta", "TimestampDelta", ICE__SCALAR, 3, 3, 0, bind_delta, NULL, "value,other,unit"},

    ICE__ROW("as_interval", "IntervalFromInteger", 2, 2, ICE__CAN_FAIL, "count,unit", bind_span,
             "is", NULL, ice__span_of_count),
    ICE__ROW("as_unit", "AsUnit", 2, 2, ICE__CAN_FAIL, "interval,target_unit", bind_span, "vs",
             NULL, ice__span_in_periods),
    FIELD("interval_months", "IntervalMonths", MONTHS),
    FIELD("interval_days", "IntervalDays", DAYS),
    FIELD("interval_microseconds", "IntervalMicroseconds", MICROSECONDS),
    FORMAT("try_strptime", "TryStringToTimestamp", bind_format, "s", ICE__TYPE(TIMESTAMP),
           ice__try_read_time),
    FORMAT("strftime", "Strftime", bind_format, "ws", ICE__TYPE(STRING), ice__print_time),
    FORMAT("as_date", "StringToDate", bind_format, "s", ICE__TYPE(DATE), ice__read_time),
    FORMAT("as_time", "StringToTime", bind_format, "s", ICE__TYPE(TIME), ice__read_time),
    FORMAT("as_timestamp", "StringToTimestamp", bind_as_timestamp, "s", NULL, ice__read_time),
    ICE__PLAIN_ROW("date_from", "DateFromYMD", 3, 3, ICE__CAN_FAIL, "year,month,day", "i",
                   ICE__TYPE(DATE), ice__date_from_parts),
    ICE__PLAIN_ROW("time_from", "TimeFromHMS", 3, 3, ICE__CAN_FAIL, "hour,minute,second", "i",
                   ICE__TYPE(TIME), ice__time_from_parts),
    ICE__PLAIN_ROW("timestamp_from", "TimestampFromYMDHMS", 6, 6, ICE__CAN_FAIL,
                   "year,month,day,hour,minute,second", "i", ICE__TYPE(TIMESTAMP),
                   ice__timestamp_from_parts),
    ICE__ROW("to_local", "ToLocal", 2, 2, ICE__CAN_FAIL, "value,zone", bind_zone, "Ts", NULL,
             ice__to_wall_time),
    ICE__ROW("from_local", "FromLocal", 2, 2, ICE__CAN_FAIL, "value,zone", bind_zone, "Ts", NULL,
             ice__from_wall_time),
    ICE__PLAIN_ROW("now", "TimestampNow", 0, 0, ICE__VOLATILE, NULL, ".", ICE__TYPE(TIMESTAMP),
                   ice__current_time),
    ICE__PLAIN_ROW("today", "DateNow", 0, 0, ICE__VOLATILE, NULL, ".", ICE__TYPE(DATE),
                   ice__current_time),
    {0},
};
