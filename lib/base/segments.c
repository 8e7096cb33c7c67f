#include "base/segments.h"

#include <stdlib.h>
#include <sys/mman.h>

#define UNIT ((size_t)1 << 10)
#define SIZE_CLASSES 40
#define HUGE_PAGE ((size_t)2 << 20)

struct ice__segment {
    ice__segment *next;
    char *start;
    size_t units, used_units;
    /* For sizes of each bit width: where the last search ended, or a gap of that size has opened.
     */
    size_t search_from[SIZE_CLASSES];
    bool reclaimable; /* unused, and the system has been told so */
    uint64_t used[];  /* a bit for each unit */
};

/* The first unit in unit..end-1 whose bit is `value`, or else `end`. */
static size_t find_bit(const ice__segment *segment, size_t unit, size_t end, bool value) {
    for (; unit < end; unit = unit / 64 * 64 + 64) {
        uint64_t word = segment->used[unit / 64];
        uint64_t ahead = (value ? word : ~word) >> unit % 64;
        if (ahead) return ICE__MIN(unit + (size_t)__builtin_ctzll(ahead), end);
    }
    return end;
}

/* Lets searches find the gap that a free unit lies in. */
static void note_gap(ice__segment *segment, size_t unit) {
    size_t end = find_bit(segment, unit, segment->units, true);
    uint64_t before = segment->used[unit / 64] & ~(UINT64_MAX << unit % 64);
    for (unit /= 64; !before && unit;) before = segment->used[--unit];
    size_t start = unit * 64 + ice__bit_width(before);
    for (size_t width = ice__bit_width(end - start); width; width--)
        segment->search_from[width] = ICE__MIN(segment->search_from[width], start);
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
    if (!used) note_gap(segment, first);
}

/* A low gap that fits, which keeps the touched part of a segment small. */
static void *take_from(ice__segment *segment, size_t units) {
    if (units > segment->units - segment->used_units) return NULL;
    size_t *gap = &segment->search_from[ice__bit_width(units)];
    if (!segment->used_units) *gap = 0;
    while ((*gap = find_bit(segment, *gap, segment->units, false)) + units <= segment->units) {
        size_t end = find_bit(segment, *gap, *gap + units, true);
        if (end == *gap + units) {
            mark(segment, *gap, units, true);
            return segment->start + *gap * UNIT;
        }
        *gap = end;
    }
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
    if (new_end > owner->units || (new_end > end && find_bit(owner, end, new_end, true) < new_end))
        return false;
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
