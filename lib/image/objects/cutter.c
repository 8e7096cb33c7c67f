#include "image/objects/cutter.h"

/* No hash of a table depends on these. */
#define LEAST_ROWS ((uint64_t)1 << 16)
#define MOST_ROWS ((uint64_t)1 << 18)
#define CUT_MASK (((uint64_t)1 << 16) - 1)
#define CRUMB_ROWS (LEAST_ROWS / 4)
#define MOST_CRUMBS 48

static size_t crumbs_at_end(ice__objects objects) {
    size_t count = 0;
    while (count < objects.count && objects.items[objects.count - 1 - count].rows < CRUMB_ROWS)
        count++;
    return count;
}

bool ice__ends_in_crumbs(ice__objects objects) { return crumbs_at_end(objects) >= MOST_CRUMBS; }

static void start_object(ice__cutter *self, const ice__object *expected) {
    self->expected = expected;
    self->rows = 0;
    XXH3_128bits_reset(&self->state);
    XXH3_128bits_update(&self->state, &self->columns, sizeof self->columns);
}

ice_error *ice__cutter_begin(ice__cutter *self, ice__arena *arena, ice__digest columns,
                             ice__objects earlier) {
    if (ice__ends_in_crumbs(earlier)) earlier.count -= crumbs_at_end(earlier);
    *self = (ice__cutter){.columns = columns, .earlier = earlier, .places = {arena}};
    for (size_t i = 0; i < earlier.count; i++)
        ICE__TRY(ice__memo_put(&self->places, earlier.items[i].name, &earlier.items[i]));
    start_object(self, earlier.count ? earlier.items : NULL);
    return NULL;
}

static ice__digest name_so_far(const ice__cutter *self) {
    XXH128_hash_t hash = XXH3_128bits_digest(&self->state);
    return (ice__digest){hash.low64, hash.high64};
}

static bool is_as_expected(const ice__cutter *self) {
    return self->expected && self->rows == self->expected->rows &&
           ice__digest_equal(name_so_far(self), self->expected->name);
}

size_t ice__cutter_take(ice__cutter *self, const ice__digest *rows, size_t count,
                        bool *is_complete) {
    uint64_t stop = MOST_ROWS;
    if (self->expected && self->expected->rows > self->rows)
        stop = ICE__MIN(stop, self->expected->rows);
    size_t most = ICE__MIN(count, stop - self->rows);
    size_t taken = self->rows < LEAST_ROWS ? ICE__MIN(most, LEAST_ROWS - self->rows) : 0;
    bool at_cut = false;
    while (taken < most && !at_cut) at_cut = !(rows[taken++].low & CUT_MASK);
    XXH3_128bits_update(&self->state, rows, taken * sizeof *rows);
    self->rows += taken;
    *is_complete = at_cut || self->rows == MOST_ROWS || is_as_expected(self);
    return taken;
}

ice__object ice__cutter_cut(ice__cutter *self) {
    ice__object object = {name_so_far(self), self->rows};
    const ice__object *twin =
        is_as_expected(self) ? self->expected : ice__memo_get(&self->places, object.name);
    bool has_next = twin && twin + 1 < self->earlier.items + self->earlier.count;
    start_object(self, has_next ? twin + 1 : NULL);
    return object;
}
