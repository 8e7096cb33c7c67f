/* A sample gives two bounds that almost surely have the wanted places between them. All threads
 * count the ranks outside the bounds and keep the few inside, and so on until one thread can
 * select from what is left. */
#include "exec/group/ranks.h"

#include <math.h>

#include "kernel/aggregate/aggregates.h"
#include "kernel/aggregate/rank_loops.h"
#include "kernel/keys.h"
#include "kernel/masks.h"

#define SAMPLE_BATCHES 2
/* The bounds lie this many standard deviations of a sample's median from the wanted place. */
#define DEVIATIONS 3

typedef struct block {
    uint64_t *ranks;
    size_t count, capacity;
} block;

/* One worker's blocks, and what it has counted. */
typedef struct pile {
    block *blocks;
    size_t count, capacity;
    uint64_t values, at_high;
    ice__rank_tally of_low;
    char apart[64];
} pile;

struct ice__ranks {
    ice__run *run;
    pile *piles;
};

void ice__ranks_clear(ice__ranks *self) {
    for (pile *own = self->piles; own < self->piles + self->run->settings.threads; own++) {
        for (size_t i = 0; i < own->count; i++) ice__free(own->blocks[i].ranks);
        ice__free(own->blocks);
        *own = (pile){0};
    }
}

static void free_ranks(void *ranks) { ice__ranks_clear(ranks); }

ice_error *ice__ranks_create(ice__run *run, ice__ranks **out) {
    ICE__NEW(*out, &run->arena, 1);
    (*out)->run = run;
    ICE__NEW_ZEROED((*out)->piles, &run->arena, run->settings.threads);
    return ice__arena_defer(&run->arena, free_ranks, *out);
}

/* Gives room for `count` more ranks. Blocks double up to a morsel, so that few rows cost little. */
static ice_error *extend(const ice__run *run, pile *own, size_t count, uint64_t **out) {
    block *last = own->count ? &own->blocks[own->count - 1] : NULL;
    if (!last || last->count + count > last->capacity) {
        size_t capacity =
            ICE__MAX(count, ICE__MIN(last ? 2 * last->capacity : 0, ice__morsel_rows(run)));
        ICE__TRY(ICE__RESERVE(run->settings.memory, own->blocks, own->capacity, own->count + 1));
        last = &own->blocks[own->count];
        *last = (block){ice__alloc(run->settings.memory, capacity, sizeof **out), 0, capacity};
        ICE__NEED(last->ranks);
        own->count++;
    }
    *out = last->ranks + last->count;
    last->count += count;
    return NULL;
}

ice_error *ice__ranks_add(ice__ranks *self, ice__worker *worker, const ice__vector *values,
                          const ice__vector *where, size_t rows) {
    const ice__mask_kernels *masks = ICE__FOR_ISA(ice__masks, self->run->settings.isa);
    ice__arena *scratch = &worker->scratch;
    ice__vector flat;
    if (where) {
        uint32_t *picks = NULL;
        ICE__NEW(picks, scratch, rows + 64);
        ICE__TRY(ice__vector_flatten(scratch, where, rows, &flat));
        rows = masks->select(flat.values, flat.valid, rows, picks);
        ICE__TRY(ice__vector_take(scratch, values, picks, rows, &flat));
    } else {
        ICE__TRY(ice__vector_flatten(scratch, values, rows, &flat));
    }
    size_t present = flat.valid ? masks->count(flat.valid, rows) : rows;
    if (!present) return NULL;
    pile *own = &self->piles[worker->index];
    uint64_t *ranks = NULL;
    ICE__TRY(extend(self->run, own, rows, &ranks));
    ICE__FOR_ISA(ice__rank_loops, self->run->settings.isa)
        ->rank(flat.values, flat.valid, rows, ranks);
    own->values += present;
    return NULL;
}

/* The search for the ranks at two places, which are the same or neighbours. */
typedef struct search {
    ice__run *run;
    block *blocks; /* of the ranks that are still in question */
    size_t block_count;
    uint64_t total;
    uint64_t places[2], found[2];
    bool is_found[2];
    uint64_t low, high;
    ice__ranks *between;
} search;

static ice_error *look_among(search *self, const ice__ranks *ranks) {
    const pile *end = ranks->piles + self->run->settings.threads;
    size_t count = 0;
    for (const pile *own = ranks->piles; own < end; own++) count += own->count;
    ICE__NEW(self->blocks, &self->run->arena, count);
    self->block_count = self->total = 0;
    for (const pile *own = ranks->piles; own < end; own++) {
        for (size_t i = 0; i < own->count; i++)
            self->total += (self->blocks[self->block_count++] = own->blocks[i]).count;
    }
    return NULL;
}

/* One rank at random from each of `size` equal stretches. */
static void draw_sample(const search *self, uint64_t salt, size_t size, uint64_t *sample) {
    const block *from = self->blocks;
    uint64_t passed = 0, stretch = self->total / size;
    for (size_t i = 0; i < size; i++) {
        uint64_t place = i * self->total / size + ice__hash_word(salt, i) % stretch;
        for (; place - passed >= from->count; from++) passed += from->count;
        sample[i] = from->ranks[place - passed];
    }
}

/* Each attempt that has missed doubles the margin. */
static ice_error *choose_bounds(search *self, unsigned attempt) {
    size_t size = SAMPLE_BATCHES * self->run->settings.batch_rows;
    uint64_t *sample = NULL;
    ICE__NEW(sample, &self->run->workers->scratch, size);
    draw_sample(self, self->total + attempt, size, sample);
    double margin = ldexp(DEVIATIONS * sqrt((double)size) / 2, (int)attempt);
    double middle = (double)self->places[self->is_found[0]] / (double)self->total * (double)size;
    /* Even a small sample gives one bound at first, so that something is left out. */
    if (!attempt) margin = fmin(margin, (double)size / 4);
    self->low = middle < margin ? 0 : ice__select_word(sample, size, (size_t)(middle - margin));
    self->high = middle + margin >= (double)size
                     ? ICE__RANK_OF_NULL
                     : ice__select_word(sample, size, (size_t)(middle + margin));
    return NULL;
}

static ice_error *sift_block(void *context, ice__worker *worker, size_t index) {
    const search *self = context;
    ice__isa isa = self->run->settings.isa;
    const block *from = &self->blocks[index];
    pile *own = &self->between->piles[worker->index];
    uint8_t flags[ICE__MAX_BATCH_ROWS];
    uint32_t picks[ICE__MAX_BATCH_ROWS + 64];
    for (size_t done = 0; done < from->count; done += ICE__MAX_BATCH_ROWS) {
        size_t count = ICE__MIN(from->count - done, ICE__MAX_BATCH_ROWS);
        own->at_high +=
            ICE__FOR_ISA(ice__rank_loops, isa)
                ->sift(from->ranks + done, count, self->low, self->high, &own->of_low, flags);
        if (!(count = ICE__FOR_ISA(ice__masks, isa)->select(flags, NULL, count, picks))) continue;
        uint64_t *kept = NULL;
        ICE__TRY(extend(self->run, own, count, &kept));
        ice__gather(kept, from->ranks + done, sizeof *kept, picks, count);
        own->values += count;
    }
    return NULL;
}

/* Settles the places that hold a bound, and counts the others from the lower one. Changes nothing
 * and gives false if a place lies outside the bounds. */
static bool narrow(search *self) {
    pile sum = {0};
    for (size_t i = 0; i < self->run->settings.threads; i++) {
        const pile *own = &self->between->piles[i];
        sum.of_low.below += own->of_low.below;
        sum.of_low.up_to += own->of_low.up_to;
        sum.values += own->values;
        sum.at_high += self->high > self->low ? own->at_high : 0;
    }
    uint64_t first = sum.of_low.up_to, end = first + sum.values;
    for (size_t i = 0; i < 2; i++) {
        if (!self->is_found[i] &&
            (self->places[i] < sum.of_low.below || self->places[i] >= end + sum.at_high))
            return false;
    }
    for (size_t i = 0; i < 2; i++) {
        if (self->is_found[i]) continue;
        self->is_found[i] = self->places[i] < first || self->places[i] >= end;
        self->found[i] = self->places[i] < first ? self->low : self->high;
        self->places[i] -= first;
    }
    return true;
}

static ice_error *select_alone(search *self) {
    uint64_t *all = NULL;
    ICE__NEW(all, &self->run->workers->scratch, self->total);
    for (size_t i = 0, done = 0; i < self->block_count; done += self->blocks[i++].count)
        memcpy(all + done, self->blocks[i].ranks, self->blocks[i].count * sizeof *all);
    for (size_t i = 0; i < 2; i++) {
        if (!self->is_found[i])
            self->found[i] = ice__select_word(all, self->total, self->places[i]);
    }
    return NULL;
}

static ice_error *find_places(search *self) {
    ice__ranks *earlier = NULL;
    for (unsigned attempt = 0; !(self->is_found[0] && self->is_found[1]);) {
        if (self->total <= ice__morsel_rows(self->run)) return select_alone(self);
        ICE__TRY(choose_bounds(self, attempt));
        if (!self->low && self->high == ICE__RANK_OF_NULL && attempt) return select_alone(self);
        ICE__TRY(ice__ranks_create(self->run, &self->between));
        ICE__TRY(ice__parallel(self->run, 0, self->block_count, sift_block, self));
        if (!narrow(self)) {
            ice__ranks_clear(self->between);
            attempt++;
            continue;
        }
        uint64_t before = self->total;
        if (earlier) ice__ranks_clear(earlier);
        ICE__TRY(look_among(self, earlier = self->between));
        attempt = self->total < before ? 0 : attempt + 1;
    }
    return NULL;
}

ice_error *ice__ranks_quantile(ice__ranks *self, const ice__aggregator *quantile, double *out,
                               bool *exists) {
    size_t values = 0, place = 0;
    double weight = 0;
    for (size_t i = 0; i < self->run->settings.threads; i++) values += self->piles[i].values;
    if (!(*exists = values != 0)) return NULL;
    ice__quantile_place(quantile, values, &place, &weight);
    search wanted = {self->run, .places = {place, place + (weight != 0)}};
    ice__arena_mark mark = ice__arena_here(&self->run->workers->scratch);
    ICE__TRY(look_among(&wanted, self));
    ICE__TRY(find_places(&wanted));
    if (wanted.between) ice__ranks_clear(wanted.between);
    ice__arena_rewind(&self->run->workers->scratch, mark);
    *out = ice__interpolate(ice__float_of_rank(wanted.found[0]),
                            ice__float_of_rank(wanted.found[1]), weight);
    return NULL;
}
