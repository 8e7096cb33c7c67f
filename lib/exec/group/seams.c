#include "exec/group/seams.h"

#include <stdlib.h>

#include "column/cell.h"

/* The search for seams may look at one key in this many. */
#define GROUPS_FOR_A_STEP 8

typedef struct share {
    const ice__group_table *table;
    uint32_t *seams; /* rising, once they are all found */
    size_t seam_count, seam_capacity;
} share;

typedef struct seamed {
    ice__stream stream;
    ice__run *run;
    share *shares; /* the last is that of the merged seams */
    size_t count;
    int64_t steps_left;
} seamed;

static void free_seams(void *object) {
    const seamed *self = object;
    for (size_t i = 0; i < self->count; i++) ice__free(self->shares[i].seams);
}

static ice__i128 key_at(const share *own, size_t group) {
    return ice__cell_integer(ice__grouper_keys(own->table->grouper)->columns, group);
}

/* The first group after `low`, whose own key is less, with at least this key. */
static size_t gallop(seamed *self, const share *own, size_t low, ice__i128 key) {
    size_t high = low + 1, count = own->table->count;
    for (size_t step = 2; high < count && key_at(own, high) < key;
         step *= 2, self->steps_left -= 2) {
        low = high;
        high = ICE__MIN(high + step, count);
    }
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(key_at(own, middle) < key ? &low : &high) = middle;
    }
    return high;
}

static ice_error *add_seam(const seamed *self, share *own, size_t group) {
    ICE__TRY(ICE__RESERVE(self->run->settings.memory, own->seams, own->seam_capacity,
                          own->seam_count + 1));
    own->seams[own->seam_count++] = (uint32_t)group;
    return NULL;
}

static ice_error *find_seams(seamed *self, share *a, share *b) {
    for (size_t i = 0, k = 0;
         i < a->table->count && k < b->table->count && self->steps_left-- > 0;) {
        ice__i128 ours = key_at(a, i), theirs = key_at(b, k);
        if (ours < theirs) i = gallop(self, a, i, theirs);
        if (theirs < ours) k = gallop(self, b, k, ours);
        if (ours != theirs) continue;
        ICE__TRY(add_seam(self, a, i++));
        ICE__TRY(add_seam(self, b, k++));
    }
    return NULL;
}

static int by_number(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* A group that three tables have was found twice. */
static void settle_seams(share *own) {
    size_t kept = 0;
    if (own->seam_count) qsort(own->seams, own->seam_count, sizeof *own->seams, by_number);
    for (size_t i = 0; i < own->seam_count; i++)
        if (!kept || own->seams[kept - 1] != own->seams[i]) own->seams[kept++] = own->seams[i];
    own->seam_count = kept;
}

static size_t morsels_of(const seamed *self, const share *own) {
    return ice__ceil_div(own->table->count, ice__morsel_rows(self->run));
}

static ice_error *read_between_seams(ice__stream *stream, ice__worker *worker, size_t morsel,
                                     ice__consumer *out) {
    const seamed *self = (seamed *)stream;
    const share *own = self->shares;
    for (; morsel >= morsels_of(self, own); own++) morsel -= morsels_of(self, own);
    size_t first = morsel * ice__morsel_rows(self->run);
    size_t end = ICE__MIN(first + ice__morsel_rows(self->run), own->table->count);
    for (size_t i = 0; i < own->seam_count && own->seams[i] < end; i++) {
        if (own->seams[i] < first) continue;
        ICE__TRY(ice__group_table_push(own->table, worker, NULL, first, own->seams[i], out));
        first = own->seams[i] + 1;
    }
    return ice__group_table_push(own->table, worker, NULL, first, end, out);
}

ice_error *ice__join_seams(ice__run *run, const ice__group_table *const *tables, size_t count,
                           ice__group_table *spare, ice__stream **out) {
    seamed *self = NULL;
    *out = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (seamed){{0, read_between_seams}, run};
    ICE__NEW_ZEROED(self->shares, &run->arena, count + 1);
    self->count = count + 1;
    ICE__TRY(ice__arena_defer(&run->arena, free_seams, self));
    for (size_t i = 0; i <= count; i++) {
        self->shares[i].table = i < count ? tables[i] : spare;
        self->steps_left += i < count ? (int64_t)tables[i]->count / GROUPS_FOR_A_STEP : 0;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < i; k++)
            ICE__TRY(find_seams(self, &self->shares[i], &self->shares[k]));
    if (self->steps_left <= 0) return NULL;
    for (share *own = self->shares; own < self->shares + self->count; own++) {
        settle_seams(own);
        ICE__TRY(ice__group_table_merge(spare, &run->workers->scratch, own->table, own->seams,
                                        own->seam_count));
        self->stream.morsel_count += morsels_of(self, own);
    }
    *out = &self->stream;
    return NULL;
}
