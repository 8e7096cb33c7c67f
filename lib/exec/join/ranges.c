#include "exec/join/ranges.h"

#include "base/poll.h"
#include "column/cell.h"
#include "exec/join/codes.h"
#include "kernel/keys.h"
#include "kernel/sort.h"

#define FAN_BITS 4
#define FAN ((size_t)1 << FAN_BITS)
#define MOST_LEVELS 9
#define SHORT_LIST 24
/* Searches that advance in step, so that their cache misses overlap. */
#define SEARCH_BLOCK 32

/* Maps values to int64 so that a bound always reads "the build side's is above". */
typedef struct scale {
    size_t bound;
    bool is_flipped;
    /* Values that fit no int64 are replaced by their rank among the build side's. */
    ice__column sample;
    uint32_t *order;
    int64_t *by_row; /* while building */
} scale;

struct ice__ranges {
    const ice__join_shape *shape;
    const ice__store *store;
    const ice__index *index;
    ice__memory *memory;
    scale scales[2];
    size_t scale_count;
    uint8_t *has_values; /* by row, while building */

    /* These run parallel to the index's lists. */
    int64_t *keys;
    int64_t *reach;               /* the greatest second value from here to the list's end */
    int64_t *levels[MOST_LEVELS]; /* the second values, then the maxima of each FAN below */
    size_t level_count;
};

static bool needs_ranks(const ice__type *type) {
    return !ice__stored_as_integer(type) && !ice__is_float(type);
}

/* Odd for a value that the build side has, and even for one between those. */
static int64_t rank_of(const scale *self, const ice__vector *values, size_t row) {
    size_t low = 0, high = self->sample.rows;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ice__cell_compare(&self->sample.vector, self->order[middle], values, row) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_there = low < self->sample.rows &&
                    ice__cell_compare(&self->sample.vector, self->order[low], values, row) == 0;
    return (int64_t)low * 2 + is_there;
}

ICE__INLINE int64_t ordered_bits(double value) {
    return (int64_t)ice__float_rank(value) ^ INT64_MIN;
}

static ice_error *apply_scale(const scale *self, ice__worker *worker, const ice__vector *values,
                              size_t rows, int64_t *out) {
    ice__storage storage = values->type->storage;
    int64_t flip = self->is_flipped ? -1 : 0;
    if (needs_ranks(values->type)) {
        for (size_t i = 0; i < rows; i++) out[i] = rank_of(self, values, i) ^ flip;
    } else if (storage == ICE__F64) {
        for (size_t i = 0; i < rows; i++)
            out[i] = ordered_bits(((double *)values->values)[i]) ^ flip;
    } else if (storage == ICE__F32) {
        for (size_t i = 0; i < rows; i++)
            out[i] = ordered_bits(((float *)values->values)[i]) ^ flip;
    } else {
        const int64_t *wide =
            ice__widen_keys(worker->run->settings.isa, &worker->scratch, values, rows);
        ICE__NEED(wide);
        if (storage == ICE__U64) flip ^= INT64_MIN;
        for (size_t i = 0; i < rows; i++) out[i] = wide[i] ^ flip;
    }
    return NULL;
}

/* ---- Building -------------------------------------------------------------------------------- */

static ice_error *sample_piece(void *context, ice__worker *worker, const ice__store_piece *piece) {
    ice__ranges *self = context;
    ice__batch values;
    ICE__TRY(ice__program_run(self->shape->build.bounds, worker, &piece->batch, &values));
    for (scale *each = self->scales; each < self->scales + self->scale_count; each++) {
        const ice__vector *column = &values.columns[each->bound];
        if (!needs_ranks(column->type)) continue;
        if (!each->sample.vector.type)
            ICE__TRY(ice__column_init(&each->sample, self->memory, column->type));
        ICE__TRY(ice__column_append(&each->sample, column, values.rows));
    }
    return NULL;
}

static ice_error *rank_values(void *context, ice__worker *worker, size_t task) {
    (void)task;
    ice__ranges *self = context;
    for (size_t i = 0; i < ice__store_stretch_count(self->store); i++) {
        ICE__TRY(ice__poll(worker));
        ICE__TRY(ice__store_scan(self->store, worker, i, self->shape->bounds.build_wanted,
                                 sample_piece, self));
    }
    for (scale *each = self->scales; each < self->scales + self->scale_count; each++) {
        if (!each->sample.rows) continue;
        ICE__NEED(each->order = ice__alloc(self->memory, each->sample.rows, sizeof *each->order));
        ICE__TRY(ice__sort_rows(worker, &(ice__sort_key){each->sample.vector}, 1, each->sample.rows,
                                each->order));
    }
    return NULL;
}

static ice_error *scale_piece(void *context, ice__worker *worker, const ice__store_piece *piece) {
    const ice__ranges *self = context;
    ice__batch values;
    ICE__TRY(ice__program_run_flat(self->shape->build.bounds, worker, &piece->batch, &values));
    uint8_t *has_values = memset(self->has_values + piece->first_row, 1, values.rows);
    for (const scale *each = self->scales; each < self->scales + self->scale_count; each++) {
        const ice__vector *column = &values.columns[each->bound];
        ICE__TRY(apply_scale(each, worker, column, values.rows, each->by_row + piece->first_row));
        for (size_t i = 0; column->valid && i < values.rows; i++) has_values[i] &= column->valid[i];
    }
    return NULL;
}

static ice_error *scale_stretch(void *context, ice__worker *worker, size_t stretch) {
    const ice__ranges *self = context;
    return ice__store_scan(self->store, worker, stretch, self->shape->bounds.build_wanted,
                           scale_piece, context);
}

static ice_error *sort_list(ice__worker *worker, int64_t *keys, uint32_t *rows, size_t count) {
    size_t sorted = 1;
    while (sorted < count && keys[sorted - 1] <= keys[sorted]) sorted++;
    for (; count <= SHORT_LIST && sorted < count; sorted++) {
        int64_t key = keys[sorted];
        uint32_t row = rows[sorted];
        size_t at = sorted;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            rows[at] = rows[at - 1];
        }
        keys[at] = key;
        rows[at] = row;
    }
    if (sorted >= count) return NULL;

    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    uint32_t *order = NULL;
    ICE__NEW(order, &worker->scratch, count);
    ice__sort_key key = {{.type = ICE__TYPE(INT64), .values = keys}};
    ICE__TRY(ice__sort_rows(worker, &key, 1, count, order));
    ice__vector moved, numbers = {ICE__TYPE(UINT32), rows};
    ICE__TRY(ice__vector_take(&worker->scratch, &key.values, order, count, &moved));
    memcpy(keys, moved.values, count * sizeof *keys);
    ICE__TRY(ice__vector_take(&worker->scratch, &numbers, order, count, &moved));
    memcpy(rows, moved.values, count * sizeof *rows);
    ice__arena_rewind(&worker->scratch, mark);
    return NULL;
}

static void reverse(uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t row = rows[i];
        rows[i] = rows[count - 1 - i];
        rows[count - 1 - i] = row;
    }
}

static ice_error *arrange_list(const ice__ranges *self, ice__worker *worker, size_t position) {
    uint32_t *list = self->index->lists + position, *rows = list + 1, count = 0;
    for (size_t i = 0; i < list[0]; i++) {
        rows[count] = rows[i];
        count += self->has_values[rows[i]];
    }
    size_t words = list[0] + 1;
    list[0] = count;
    /* Looking back in time, the last of several equal rows is the nearest. */
    if (self->scales[0].is_flipped) reverse(rows, count);
    int64_t *keys = self->keys + position;
    keys[0] = 0;
    for (size_t done = 0; done < count; done += ICE__STEPS_A_POLL) {
        if (done) ICE__TRY(ice__poll(worker));
        ice__gather(keys + 1 + done, self->scales[0].by_row, sizeof *keys, rows + done,
                    ICE__MIN(count - done, ICE__STEPS_A_POLL));
    }
    ICE__TRY(sort_list(worker, keys + 1, rows, count));
    if (!self->reach) return NULL;

    int64_t *seconds = self->levels[0] + position, greatest = INT64_MIN;
    for (size_t i = words; i-- > 0;) {
        seconds[i] = i && i <= count ? self->scales[1].by_row[list[i]] : INT64_MIN;
        self->reach[position + i] = greatest = ICE__MAX(greatest, seconds[i]);
    }
    return NULL;
}

static ice_error *arrange_part(void *context, ice__worker *worker, size_t part) {
    const ice__ranges *self = context;
    ice__list_span span = self->index->list_spans[part];
    for (size_t position = span.start, next = 0; position < span.end; position = next) {
        next = position + 1 + self->index->lists[position];
        ICE__TRY(arrange_list(self, worker, position));
    }
    return NULL;
}

static ice_error *grow_tree(ice__ranges *self) {
    for (size_t below = self->index->list_words; below > FAN; below = ice__ceil_div(below, FAN)) {
        const int64_t *values = self->levels[self->level_count - 1];
        int64_t *maxima = ice__alloc(self->memory, ice__ceil_div(below, FAN), sizeof *maxima);
        ICE__NEED(self->levels[self->level_count++] = maxima);
        for (size_t i = 0; i < below; i++)
            maxima[i / FAN] = i % FAN ? ICE__MAX(maxima[i / FAN], values[i]) : values[i];
    }
    return NULL;
}

static void free_building_space(ice__ranges *self) {
    for (size_t i = 0; i < self->scale_count; i++) {
        ice__free(self->scales[i].by_row);
        self->scales[i].by_row = NULL;
    }
    ice__free(self->has_values);
    self->has_values = NULL;
}

ice_error *ice__ranges_build(ice__crew crew, const ice__join_shape *shape, const ice__store *store,
                             const ice__index *index, ice__ranges **out) {
    ice__memory *memory = crew.worker->run->settings.memory;
    ice__ranges *self = *out = ice__alloc(memory, 1, sizeof *self);
    ICE__NEED(self);
    *self = (ice__ranges){shape, store, index, memory, .scale_count = shape->bounds.second ? 2 : 1};
    size_t rows = ice__store_row_limit(store), words = index->list_words;
    for (size_t i = 0; i < self->scale_count; i++) {
        scale *each = &self->scales[i];
        each->bound = i ? shape->bounds.second : 0;
        each->is_flipped = !shape->bounds.items[each->bound].build_above;
        ICE__NEED(each->by_row = ice__alloc(memory, rows, sizeof *each->by_row));
    }
    ICE__NEED(self->has_values = ice__alloc(memory, rows, 1));
    ICE__NEED(self->keys = ice__alloc(memory, words, sizeof *self->keys));
    if (shape->bounds.second) {
        ICE__NEED(self->reach = ice__alloc(memory, words, sizeof *self->reach));
        ICE__NEED(self->levels[self->level_count++] = ice__alloc(memory, words, sizeof(int64_t)));
    }
    const ice__join_bound *bounds = shape->bounds.items;
    if (needs_ranks(bounds[0].type) || needs_ranks(bounds[shape->bounds.second].type))
        ICE__TRY(ice__crew_run(crew, 1, rank_values, self));
    ICE__TRY(ice__crew_run(crew, ice__store_stretch_count(store), scale_stretch, self));
    ICE__TRY(ice__crew_run(crew, (size_t)1 << index->part_bits, arrange_part, self));
    free_building_space(self);
    return self->reach ? grow_tree(self) : NULL;
}

void ice__ranges_destroy(ice__ranges *ranges) {
    if (!ranges) return;
    free_building_space(ranges);
    for (size_t i = 0; i < ranges->scale_count; i++) {
        ice__column_free(&ranges->scales[i].sample);
        ice__free(ranges->scales[i].order);
    }
    for (size_t i = 0; i < ranges->level_count; i++) ice__free(ranges->levels[i]);
    ice__free(ranges->keys);
    ice__free(ranges->reach);
    ice__free(ranges);
}

/* ---- Searching ------------------------------------------------------------------------------- */

/* For each of a block of slices, counts the keys below its limit, or with `ties` not above it. */
ICE__INLINE void count_below(const ice__ranges *self, const ice__candidates *slices, size_t first,
                             size_t count, const int64_t *limits_by_row, bool ties, uint32_t *out) {
    const int64_t *keys = self->keys;
    int64_t limits[SEARCH_BLOCK];
    uint32_t starts[SEARCH_BLOCK], lengths[SEARCH_BLOCK], longest = 0;
    for (size_t i = 0; i < count; i++) {
        /* A search rests on the last key known to be below: at first, on the one before the slice.
         */
        out[i] = starts[i] = (uint32_t)(slices->next[first + i] - self->index->lists) - 1;
        lengths[i] = slices->remaining[first + i] + 1;
        limits[i] = limits_by_row[slices->probe_rows[first + i]];
        longest = ICE__MAX(longest, lengths[i]);
    }
    for (; longest > 1; longest -= longest / 2) {
        for (size_t i = 0; i < count; i++) {
            uint32_t half = lengths[i] / 2;
            int64_t key = keys[out[i] + half];
            out[i] += half & -(uint32_t)(ties ? key <= limits[i] : key < limits[i]);
            lengths[i] -= half;
        }
    }
    for (size_t i = 0; i < count; i++) out[i] -= starts[i];
}

static void cut_slices(const ice__ranges *self, ice__candidates *slices, const int64_t *limits,
                       bool is_far, bool is_strict) {
    for (size_t first = 0; first < slices->count; first += SEARCH_BLOCK) {
        size_t count = ICE__MIN(SEARCH_BLOCK, slices->count - first);
        uint32_t below[SEARCH_BLOCK];
        if (is_strict != is_far)
            count_below(self, slices, first, count, limits, true, below);
        else
            count_below(self, slices, first, count, limits, false, below);
        for (size_t i = 0; i < count; i++) {
            uint32_t *remaining = &slices->remaining[first + i];
            *remaining = is_far ? below[i] : *remaining - below[i];
            slices->next[first + i] += is_far ? 0 : below[i];
        }
    }
}

static void set_floors(ice__candidates *candidates, int64_t *floors, bool is_strict) {
    candidates->floors = floors;
    for (size_t i = 0; is_strict && i < candidates->count; i++) {
        int64_t *floor = &floors[candidates->probe_rows[i]];
        if (__builtin_add_overflow(*floor, 1, floor)) candidates->remaining[i] = 0;
    }
}

ice_error *ice__ranges_narrow(const ice__ranges *ranges, ice__worker *worker,
                              const ice__batch *probe, ice__candidates *candidates) {
    const ice__join_bounds *bounds = &ranges->shape->bounds;
    ice__batch values;
    ICE__TRY(ice__program_run_flat(ranges->shape->probe.bounds, worker, probe, &values));
    for (size_t bound = 0; bound < bounds->count; bound++) {
        const ice__vector *column = &values.columns[bound];
        bool is_second = bound && bound == bounds->second;
        int64_t *limits = NULL;
        ICE__NEW(limits, &worker->scratch, probe->rows);
        ICE__TRY(apply_scale(&ranges->scales[is_second], worker, column, probe->rows, limits));
        for (size_t i = 0; column->valid && i < candidates->count; i++)
            candidates->remaining[i] *= column->valid[candidates->probe_rows[i]];
        if (is_second)
            set_floors(candidates, limits, bounds->items[bound].is_strict);
        else
            cut_slices(ranges, candidates, limits, bound != 0, bounds->items[bound].is_strict);
    }
    return NULL;
}

/* The first position from `at` on whose second value reaches `floor`. There is one. */
static size_t next_reaching(const ice__ranges *self, size_t at, int64_t floor) {
    size_t level = 0;
    while (self->levels[level][at] < floor) {
        at++;
        for (; at % FAN == 0 && level + 1 < self->level_count; level++) at /= FAN;
    }
    while (level-- > 0) {
        for (at *= FAN; self->levels[level][at] < floor;) at++;
    }
    return at;
}

size_t ice__ranges_take(const ice__ranges *ranges, int64_t floor, const uint32_t **next,
                        uint32_t *remaining, size_t most, uint32_t *out) {
    const uint32_t *lists = ranges->index->lists;
    size_t at = (size_t)(*next - lists), end = at + *remaining, taken = 0;
    while (taken < most && at < end) {
        at = ranges->reach[at] < floor ? end : next_reaching(ranges, at, floor);
        if (at < end) out[taken++] = lists[at++];
    }
    at = ICE__MIN(at, end);
    *next = lists + at;
    *remaining = (uint32_t)(end - at);
    return taken;
}
