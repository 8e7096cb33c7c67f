/* Time zones, from the system's TZif files. Instants are seconds since 1970 in UTC, and wall times
 * are seconds since 1970 on the zone's clocks. */
#pragma once

#include "base/arena.h"

typedef struct ice__zone ice__zone;

/* Loads "Europe/Paris" from $TZDIR or /usr/share/zoneinfo. "UTC" and fixed offsets, such as
 * "+05:30", need no file. The zone lives in the arena, is immutable, and may be shared. */
ICE__MUST_USE ice_error *ice__zone_load(ice__arena *arena, const char *name, const ice__zone **out);

/* A hash of the zone's rules, which an update of tzdata may change. */
uint64_t ice__zone_version(const ice__zone *zone);

/* Seconds east of UTC: a wall time is its instant plus the offset. A wall time that the clocks
 * showed twice is the later one, and one that they skipped goes by the offset before the skip. */
int32_t ice__zone_offset_of_instant(const ice__zone *zone, int64_t instant);
int32_t ice__zone_offset_of_wall(const ice__zone *zone, int64_t wall);
