/* Time zones: the TZif format of RFC 8536, and the POSIX rule in its footer.
 *
 * The rule is unrolled into changes for 400 years, after which the calendar repeats. An index by
 * stretch of time then finds the change that applies without a search. */
#include "column/zone.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digest.h"
#include "column/calendar.h"
#include "column/parse.h"

#define MAX_NAME_BYTES 255
#define MAX_FILE_BYTES 65536
#define HEADER_BYTES 44
#define MAX_OFFSET (26 * 3600)
#define ERA_SECONDS ((int64_t)ICE__DAYS_PER_ERA * ICE__SECONDS_PER_DAY)
/* A little over an era, so that the last whole era is all the rule's. */
#define RULE_YEARS 404
/* Changes outside about the years 880 to 3060 are not indexed, or for the later ones not real. */
#define FARTHEST_CHANGE ((int64_t)1 << 35)
#define STRETCH_BITS 23

typedef struct change {
    int64_t instant;
    int32_t offset; /* from then on */
} change;

struct ice__zone {
    change *changes; /* the first is at the dawn of time, and one more is at its end */
    size_t count;
    int64_t repeats_from; /* later instants are like those of the era before */
    uint32_t *index;      /* for each stretch, the change that applies at its start */
    int64_t index_start;
    size_t stretch_count;
    uint64_t version;
};

static size_t change_at(const ice__zone *zone, int64_t instant) {
    size_t at = 0;
    if (instant >= zone->index_start) {
        size_t stretch = (size_t)((instant - zone->index_start) >> STRETCH_BITS);
        at = zone->index[ICE__MIN(stretch, zone->stretch_count - 1)];
    }
    at += zone->changes[at + 1].instant <= instant; /* usually enough, and cannot mispredict */
    while (zone->changes[at + 1].instant <= instant) at++;
    return at;
}

/* A time with the same offset that is well within the listed changes. */
static int64_t equivalent_time(const ice__zone *zone, int64_t time) {
    if (time < zone->repeats_from) return ICE__MAX(time, -2 * FARTHEST_CHANGE);
    return zone->repeats_from - ERA_SECONDS + (time - zone->repeats_from) % ERA_SECONDS;
}

int32_t ice__zone_offset_of_instant(const ice__zone *zone, int64_t instant) {
    return zone->changes[change_at(zone, equivalent_time(zone, instant))].offset;
}

int32_t ice__zone_offset_of_wall(const ice__zone *zone, int64_t wall) {
    wall = equivalent_time(zone, wall);
    const change *last = &zone->changes[change_at(zone, wall + MAX_OFFSET)];
    while (last->instant > wall - last->offset) last--;
    return last->offset;
}

static void add_change(ice__zone *zone, int64_t instant, int32_t offset) {
    change *last = &zone->changes[zone->count - 1];
    if (instant == last->instant) last->offset = offset;
    if (instant > last->instant) zone->changes[zone->count++] = (change){instant, offset};
}

static ice_error *begin_zone(ice__arena *arena, size_t most_changes, int32_t offset,
                             ice__zone *zone) {
    *zone = (ice__zone){.count = 1, .repeats_from = FARTHEST_CHANGE + ERA_SECONDS};
    ICE__NEW(zone->changes, arena, most_changes + 2);
    zone->changes[0] = (change){INT64_MIN, offset};
    return NULL;
}

static ice_error *finish_zone(ice__arena *arena, ice__zone *zone) {
    zone->changes[zone->count] = (change){INT64_MAX, 0};
    int64_t last = zone->count > 1 ? zone->changes[zone->count - 1].instant : 0;
    zone->index_start = ICE__MAX(ICE__MIN(zone->changes[1].instant, last), -FARTHEST_CHANGE);
    zone->stretch_count = (size_t)(ICE__MAX(last - zone->index_start, 0) >> STRETCH_BITS) + 1;
    ICE__NEW(zone->index, arena, zone->stretch_count);
    uint32_t at = 0;
    for (size_t i = 0; i < zone->stretch_count; i++) {
        int64_t start = zone->index_start + (int64_t)(i << STRETCH_BITS);
        while (zone->changes[at + 1].instant <= start) at++;
        zone->index[i] = at;
    }
    return NULL;
}

/* ---- The rule, such as "CET-1CEST,M3.5.0,M10.5.0/3" ------------------------------------------ */

/* The day and local time of one of a year's two changes. */
typedef struct rule_day {
    char form; /* 'M': a weekday of a month; 'J': a day from 1 without 29 February; else from 0 */
    int32_t month, week, day, time;
} rule_day;

static bool skip(const char **text, char byte) {
    bool found = **text == byte;
    *text += found;
    return found;
}

static bool read_number(const char **text, int32_t least, int32_t most, int32_t *out) {
    if (!ice__is_digit(**text)) return false;
    for (*out = 0; ice__is_digit(**text) && *out <= most; ++*text) *out = *out * 10 + **text - '0';
    return *out >= least && *out <= most;
}

/* [+-]h[:mm[:ss]] */
static bool read_clock(const char **text, int32_t most_hours, int32_t *out) {
    int32_t sign = skip(text, '-') ? -1 : 1, hours, minutes = 0, seconds = 0;
    if (sign > 0) skip(text, '+');
    if (!read_number(text, 0, most_hours, &hours)) return false;
    if (skip(text, ':') && !read_number(text, 0, 59, &minutes)) return false;
    if (skip(text, ':') && !read_number(text, 0, 59, &seconds)) return false;
    *out = sign * (hours * 3600 + minutes * 60 + seconds);
    return true;
}

static void skip_abbreviation(const char **text) {
    bool is_quoted = skip(text, '<');
    *text += strcspn(*text, is_quoted ? ">" : "+-,0123456789\n");
    skip(text, '>');
}

static bool read_rule_day(const char **text, rule_day *out) {
    if (!skip(text, ',')) return false;
    *out = (rule_day){.form = **text, .time = 2 * 3600};
    if (skip(text, 'M')) {
        if (!read_number(text, 1, 12, &out->month) || !skip(text, '.') ||
            !read_number(text, 1, 5, &out->week) || !skip(text, '.') ||
            !read_number(text, 0, 6, &out->day))
            return false;
    } else {
        skip(text, 'J');
        if (!read_number(text, 0, 365, &out->day)) return false;
    }
    return !skip(text, '/') || read_clock(text, 167, &out->time);
}

static int64_t rule_wall_time(const rule_day *rule, int64_t year) {
    int64_t days = ice__days_from_civil(year, rule->form == 'M' ? rule->month : 1, 1);
    if (rule->form == 'M') {
        int32_t from_first = (rule->day + 7 - ice__weekday(days + 1)) % 7 + 7 * (rule->week - 1);
        days += from_first < ice__days_in_month(year, rule->month) ? from_first : from_first - 7;
    } else if (rule->form == 'J') {
        days += rule->day - 1 + (rule->day >= 60 && ice__is_leap_year(year));
    } else {
        days += rule->day;
    }
    return days * ICE__SECONDS_PER_DAY + rule->time;
}

/* POSIX counts offsets westwards. */
static bool unroll_rule(ice__zone *zone, const char *text) {
    int32_t winter, summer;
    if (!skip(&text, '\n') || *text == '\n') return true;
    skip_abbreviation(&text);
    if (!read_clock(&text, 24, &winter)) return false;
    if (*text == '\n') return true;
    skip_abbreviation(&text);
    summer = winter - 3600;
    rule_day start, end;
    if (*text != ',' && !read_clock(&text, 24, &summer)) return false;
    if (!read_rule_day(&text, &start) || !read_rule_day(&text, &end)) return false;

    int64_t from = ICE__MAX(zone->changes[zone->count - 1].instant, 0);
    int64_t first_year = ice__civil_from_days(from / ICE__SECONDS_PER_DAY).year;
    for (int64_t year = first_year; year < first_year + RULE_YEARS; year++) {
        int64_t begins = rule_wall_time(&start, year) + winter;
        int64_t ends = rule_wall_time(&end, year) + summer;
        add_change(zone, ICE__MIN(begins, ends), begins < ends ? -summer : -winter);
        add_change(zone, ICE__MAX(begins, ends), begins < ends ? -winter : -summer);
    }
    zone->repeats_from =
        ice__days_from_civil(first_year + RULE_YEARS - 2, 1, 1) * ICE__SECONDS_PER_DAY;
    return true;
}

/* ---- The file -------------------------------------------------------------------------------- */

typedef struct block {
    const char *instants, *type_numbers, *types, *end;
    size_t change_count, type_count;
} block;

static uint32_t big_endian_32(const char *bytes) { return __builtin_bswap32(ice__load_u32(bytes)); }

static bool read_block(const char *start, const char *end, size_t time_bytes, block *out) {
    if (end - start < HEADER_BYTES || memcmp(start, "TZif", 4) != 0) return false;
    uint64_t counts[6]; /* two kinds of flags, leap seconds, changes, types, bytes of names */
    for (size_t i = 0; i < 6; i++) counts[i] = big_endian_32(start + 20 + 4 * i);
    uint64_t size = HEADER_BYTES + counts[0] + counts[1] + counts[2] * (time_bytes + 4) +
                    counts[3] * (time_bytes + 1) + counts[4] * 6 + counts[5];
    if (size > (uint64_t)(end - start) || !counts[4]) return false;
    out->change_count = counts[3];
    out->type_count = counts[4];
    out->instants = start + HEADER_BYTES;
    out->type_numbers = out->instants + out->change_count * time_bytes;
    out->types = out->type_numbers + out->change_count;
    out->end = start + size;
    return true;
}

static bool read_offset(const block *data, size_t type, int32_t *out) {
    if (type >= data->type_count) return false;
    *out = (int32_t)big_endian_32(data->types + 6 * type);
    return *out > -MAX_OFFSET && *out < MAX_OFFSET;
}

static bool read_changes(const block *data, ice__zone *zone) {
    for (size_t i = 0; i < data->change_count; i++) {
        int64_t instant = (int64_t)__builtin_bswap64(ice__load_u64(data->instants + 8 * i));
        int32_t offset;
        if (instant > FARTHEST_CHANGE ||
            !read_offset(data, (uint8_t)data->type_numbers[i], &offset))
            return false;
        add_change(zone, instant, offset);
    }
    return true;
}

static ice_error *unknown_zone(const char *name) {
    return ice__fail(ICE_INVALID,
                     "unknown time zone '%.*s'; a zone is 'UTC', an offset such as '+05:30', or "
                     "a name from the tzdata package such as 'Europe/Paris'",
                     MAX_NAME_BYTES, name);
}

/* `bytes` ends with a NUL, which stops the reading of the rule. */
static ice_error *parse_file(ice__arena *arena, const char *name, const char *bytes, size_t size,
                             ice__zone *zone) {
    block narrow, wide;
    int32_t first_offset;
    if (size < 4 || memcmp(bytes, "TZif", 4) != 0) return unknown_zone(name);
    if (read_block(bytes, bytes + size, 4, &narrow) &&
        read_block(narrow.end, bytes + size, 8, &wide) && read_offset(&wide, 0, &first_offset)) {
        ICE__TRY(begin_zone(arena, wide.change_count + (size_t)2 * RULE_YEARS, first_offset, zone));
        zone->version = ice__digest_of(bytes, size).low;
        if (read_changes(&wide, zone) && unroll_rule(zone, wide.end)) return NULL;
    }
    return ice__fail(ICE_MALFORMED, "the file of the time zone '%s' is damaged", name);
}

/* Without dots, and not starting at the root, a name stays within the folder of zones. */
static bool is_zone_name(const char *name) {
    size_t length =
        strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/");
    return length && length <= MAX_NAME_BYTES && !name[length] && name[0] != '/';
}

static ice_error *load_file(ice__arena *arena, const char *name, ice__zone *zone) {
    if (!is_zone_name(name)) return unknown_zone(name);
    const char *folder = getenv("TZDIR"), *path;
    ICE__NEED(path = ice__arena_format(arena, "%s/%s",
                                       folder && *folder ? folder : "/usr/share/zoneinfo", name));
    FILE *file = fopen(path, "rbe");
    if (!file && (errno == ENOENT || errno == ENOTDIR)) return unknown_zone(name);
    if (!file) return ice__fail_system(errno, "cannot open %s", path);
    char *bytes = ice__alloc_zeroed(NULL, MAX_FILE_BYTES + 1, 1);
    ice_error *error =
        bytes ? parse_file(arena, name, bytes, fread(bytes, 1, MAX_FILE_BYTES, file), zone)
              : ice__out_of_memory();
    ice__free(bytes);
    (void)fclose(file);
    return error;
}

/* "UTC", "+05:30", "-08" or "UTC+01:00", all counted eastwards. */
static bool read_fixed_offset(const char *name, int32_t *out) {
    *out = 0;
    if (strcmp(name, "UTC") == 0) return true;
    if (strncmp(name, "UTC", 3) == 0) name += 3;
    return (*name == '+' || *name == '-') && read_clock(&name, 23, out) && !*name;
}

ice_error *ice__zone_load(ice__arena *arena, const char *name, const ice__zone **out) {
    ice__zone *zone;
    int32_t offset;
    ICE__NEW_ZEROED(zone, arena, 1);
    ICE__TRY(read_fixed_offset(name, &offset) ? begin_zone(arena, 0, offset, zone)
                                              : load_file(arena, name, zone));
    *out = zone;
    return finish_zone(arena, zone);
}

uint64_t ice__zone_version(const ice__zone *zone) { return zone->version; }
