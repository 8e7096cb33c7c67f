#include "base/segments.h"

#include <stdlib.h>
#include <sys/mman.h>

#define UNIT ((size_t)8 << 10)
#define HUGE_PAGE ((size_t)2 << 20)

struct ice__segment {
    ice__segment *next;
    char *start;
    size_t units, used_units;
    size_t no_room_for; /* a search for this many units has failed since the last one was freed */
    bool reclaimable;   /* unused, and the system has been told so */
    uint64_t used[];    /* a bit for each unit */
};

/* The first unit from `unit` on whose bit is `value`, or the number of units. */
static size_t find_bit(const ice__segment *segment, size_t unit, bool value) {
    for (; unit < segment->units; unit = unit / 64 * 64 + 64) {
        uint64_t word = segment->used[unit / 64];
        uint64_t ahead = (value ? word : ~word) >> unit % 64;
        if (ahead) return unit + (size_t)__builtin_ctzll(ahead);
    }
    return segment->units;
}

static void mark(ice__segment *segment, size_t first, size_t count, bool used) {
    for (size_t unit = first, end = first + count; unit < end;) {
        size_t bits = ICE__MIN(64 - unit % 64, end - unit);
        uint64_t mask = UINT64_MAX >> (64 - bits) << unit % 64;
        uint64_t *word = &segment->used[unit / 64];
        *word = used ? *word | mask : *word & ~mask;
        unit += bits;
    }
    segment->used_units += used ? count : -count;
    segment->reclaimable = false;
    if (!used) segment->no_room_for = SIZE_MAX;
}

/* The lowest gap that fits, which keeps the touched part of a segment small. */
static void *take_from(ice__segment *segment, size_t units) {
    if (units > segment->units - segment->used_units || units >= segment->no_room_for) return NULL;
    for (size_t gap = find_bit(segment, 0, false); gap + units <= segment->units;) {
        size_t gap_end = find_bit(segment, gap, true);
        if (gap_end - gap >= units) {
            mark(segment, gap, units, true);
            return segment->start + gap * UNIT;
        }
        gap = find_bit(segment, gap_end, false);
    }
    segment->no_room_for = units;
    return NULL;
}

static ice__segment *map_segment(size_t bytes) {
    bytes = ice__round_up(bytes, HUGE_PAGE);
    ice__segment *segment = calloc(1, sizeof *segment + bytes / UNIT / 8);
    if (!segment) return NULL;
    char *mapping =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        free(segment);
        return NULL;
    }
    size_t lead = -(uintptr_t)mapping % HUGE_PAGE;
    if (lead) munmap(mapping, lead);
    munmap(mapping + lead + bytes, HUGE_PAGE - lead);
    segment->start = mapping + lead;
    segment->units = bytes / UNIT;
    segment->no_room_for = SIZE_MAX;
#ifdef MADV_HUGEPAGE
    madvise(segment->start, bytes, MADV_HUGEPAGE);
#endif
    return segment;
}

void *ice__segments_take(ice__segments *segments, size_t bytes, ice__segment **owner) {
    size_t units = ice__ceil_div(bytes, UNIT);
    for (*owner = segments->first; *owner; *owner = (*owner)->next) {
        void *block = take_from(*owner, units);
        if (block) return block;
    }
    /* The unused segments are too small, and keeping them would raise the peak. */
    ice__segments_trim(segments, 0);
    *owner = map_segment(ICE__MAX(bytes, segments->segment_bytes));
    if (!*owner) return NULL;
    ice__segment **last = &segments->first;
    while (*last) last = &(*last)->next;
    *last = *owner;
    return take_from(*owner, units);
}

bool ice__segment_resize(ice__segment *owner, void *block, size_t bytes, size_t new_bytes) {
    size_t first = (size_t)((char *)block - owner->start) / UNIT;
    size_t end = first + ice__ceil_div(bytes, UNIT);
    size_t new_end = first + ice__ceil_div(new_bytes, UNIT);
    if (new_end > end && find_bit(owner, end, true) < new_end) return false;
    if (new_end != end)
        mark(owner, ICE__MIN(end, new_end), new_end > end ? new_end - end : end - new_end,
             new_end > end);
    return true;
}

void ice__segment_give_back(ice__segment *owner, void *block, size_t bytes) {
    ice__segment_resize(owner, block, bytes, 0);
}

void ice__segments_trim(ice__segments *segments, size_t kept_bytes) {
    for (ice__segment **link = &segments->first; *link;) {
        ice__segment *segment = *link;
        size_t bytes = segment->units * UNIT;
        if (!segment->used_units && bytes > kept_bytes) {
            *link = segment->next;
            munmap(segment->start, bytes);
            free(segment);
            continue;
        }
        if (!segment->used_units) {
            kept_bytes -= bytes;
            /* The first segment serves every small query, which should make no system call. */
            if (!segment->reclaimable && segment != segments->first)
                madvise(segment->start, bytes, MADV_FREE);
            segment->reclaimable = true;
        }
        link = &segment->next;
    }
}
