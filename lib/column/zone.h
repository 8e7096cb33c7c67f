/* Time zones, from the system's TZif files. Instants are seconds since 1970 in UTC, and wall times
 * are seconds since 1970 on the zone's clocks. */
#pragma once

#include "base/arena.h"

typedef struct ice__zone ice__zone;

/* Loads "Europe/Paris" from $TZDIR or /usr/share/zoneinfo. "UTC" and fixed offsets, such as
 * "+05:30", need no file. The zone lives in the arena, is immutable, and may be shared. */
ICE__MUST_USE ice_error *ice__zone_load(ice__arena *arena, const char *name, const ice__zone **out);

/* Whether the zone has one offset for all time, and which. */
bool ice__zone_is_fixed(const ice__zone *zone, int32_t *offset);

/* A stretch of time with one offset: start..end-1. */
typedef struct ice__zone_period {
    int64_t start, end;
    int32_t offset;           /* seconds east of UTC */
    const char *abbreviation; /* at most 15 bytes */
} ice__zone_period;

/* The period of an instant. */
ice__zone_period ice__zone_period_of_instant(const ice__zone *zone, int64_t instant);
/* The period of a wall time, with its ends as wall times. A time that the clocks showed twice is
 * the later one, and one that they skipped goes by the offset before the skip. */
ice__zone_period ice__zone_period_of_wall(const ice__zone *zone, int64_t wall);

/* For loops: these look up only on leaving the period `*last`, which starts as {0}. A wall time is
 * its instant plus the offset. */
static inline int32_t ice__zone_offset_of_instant(const ice__zone *zone, ice__zone_period *last,
                                                  int64_t instant) {
    if (instant < last->start || instant >= last->end)
        *last = ice__zone_period_of_instant(zone, instant);
    return last->offset;
}

static inline int32_t ice__zone_offset_of_wall(const ice__zone *zone, ice__zone_period *last,
                                               int64_t wall) {
    if (wall < last->start || wall >= last->end) *last = ice__zone_period_of_wall(zone, wall);
    return last->offset;
}
