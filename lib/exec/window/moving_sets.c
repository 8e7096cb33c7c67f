/* Quantiles, modes and distinct counts over moving frames. Each keeps a structure of the values in
 * the frame, and changes it by the rows that come and go. */
#include "exec/group/grouper.h"
#include "exec/window/function.h"
#include "exec/window/rank_set.h"
#include "kernel/aggregate/aggregates.h"

#define POLL_ROWS 65536
#define FEWEST_FRAMES 256

typedef void change(void *set, uint32_t row, bool comes);

/* Makes `held`, the rows in the set, those of frame `i`. */
ICE__INLINE void move_frame(void *set, change *apply, const uint8_t *counted,
                            const ice__slide_frames *frames, size_t i, ice__row_range *held) {
    uint32_t low = frames->lows[i] - frames->low_base, high = frames->highs[i] - frames->high_base;
#define APPLY(row, comes)                                                                          \
    if (!counted || counted[row]) apply(set, row, comes)
    for (; held->first < ICE__MIN(low, held->end); held->first++) APPLY(held->first, false);
    for (; held->end > ICE__MAX(high, held->first); held->end--) APPLY(held->end - 1, false);
    if (held->first == held->end) held->first = held->end = low;
    for (; held->first > low; held->first--) APPLY(held->first - 1, true);
    for (; held->end < high; held->end++) APPLY(held->end, true);
#undef APPLY
}

static ice_error *poll_at(ice__worker *worker, size_t row) {
    return row % POLL_ROWS ? NULL : ice__poll(worker);
}

static ice_error *sort_values(ice__worker *worker, const ice__vector *values, size_t count,
                              uint32_t **order) {
    ICE__NEW(*order, &worker->scratch, count);
    return ice__sort_rows(worker, &(ice__sort_key){*values}, 1, count, *order);
}

/* Gives the values of some rows, where `out` is valid. */
static ice_error *take_values(ice__arena *arena, const ice__operands *rows, const uint32_t *picks,
                              size_t count, ice__vector *out) {
    uint8_t *valid = out->valid;
    if (!rows->count) return ice__vector_nulls(arena, out->type, count, out);
    ICE__TRY(ice__vector_take(arena, rows->args, picks, count, out));
    out->valid = valid;
    out->constant = false;
    return NULL;
}

/* Quantiles */

typedef struct ranked_rows {
    ice__rank_set set;
    uint32_t *ranks;
} ranked_rows;

ICE__INLINE void change_ranks(void *context, uint32_t row, bool comes) {
    ranked_rows *self = context;
    if (comes)
        ice__rank_set_add(&self->set, self->ranks[row]);
    else
        ice__rank_set_remove(&self->set, self->ranks[row]);
}

/* Interpolated quantiles go to `out`, and for others it lists the rows that have them. */
static ice_error *find_quantiles(const ice__window_function *self, ice__worker *worker,
                                 const ice__vector *values, const uint8_t *counted, size_t count,
                                 const ice__slide_frames *frames, ice__vector *out,
                                 uint32_t *picks) {
    ranked_rows ranked;
    uint32_t *order = NULL;
    ICE__TRY(sort_values(worker, values, count, &order));
    ICE__TRY(ice__rank_set_init(&ranked.set, &worker->scratch, (uint32_t)count));
    ICE__NEW(ranked.ranks, &worker->scratch, count);
    for (size_t i = 0; i < count; i++) ranked.ranks[order[i]] = (uint32_t)i;

    const double *reals = values->values;
    ice__row_range held = {0};
    size_t size = 0, rank = 0;
    double weight = 0, *results = out->values;
    for (size_t i = 0; i < frames->count; i++) {
        ICE__TRY(poll_at(worker, i + 1));
        move_frame(&ranked, change_ranks, counted, frames, i, &held);
        if (!ranked.set.size) {
            out->valid[i] = 0;
            continue;
        }
        if (size != ranked.set.size)
            ice__quantile_place(&self->aggregator, size = ranked.set.size, &rank, &weight);
        uint32_t low = ice__rank_set_nth(&ranked.set, (uint32_t)rank);
        if (picks)
            picks[i] = order[low];
        else if (weight == 0)
            results[i] = reals[order[low]];
        else
            results[i] =
                ice__interpolate(reals[order[low]],
                                 reals[order[ice__rank_set_next(&ranked.set, low, true)]], weight);
    }
    return NULL;
}

/* How many frames from `first` on to rank together. The fewer values there are beside those of one
 * frame, the denser the set is, and the quicker its steps. */
static size_t batch_of_frames(const ice__slide_frames *frames, size_t first) {
    size_t count = FEWEST_FRAMES, left = frames->count - first;
    while (count < left &&
           count < 4 * (size_t)(frames->highs[first + count] - frames->lows[first + count]))
        count *= 2;
    size_t wanted = 4 * (size_t)(frames->highs[first] - frames->lows[first]);
    return ICE__MIN(ICE__MAX(count, wanted), left);
}

static ice_error *slide_quantile(const ice__window_function *self, ice__worker *worker,
                                 const ice__operands *rows, const ice__slide_frames *frames,
                                 void *seed, ice__vector *out) {
    (void)seed;
    ice__arena *arena = &worker->scratch;
    const ice__slide_kernels *kernels = ICE__FOR_ISA(ice__slides, self->aggregator.isa);
    const uint8_t *counted = NULL;
    uint32_t *picks = NULL;
    ICE__TRY(ice__counted_rows(worker, rows, &counted));
    if (self->aggregator.of_groups != ice__interpolated_quantile.of_groups)
        ICE__NEW_ZEROED(picks, arena, frames->count);
    ice__slide_frames some = {0};
    for (size_t done = 0; done < frames->count; done += some.count) {
        ice__arena_mark mark = ice__arena_here(arena);
        some = (ice__slide_frames){frames->lows + done, frames->highs + done,
                                   .count = batch_of_frames(frames, done)};
        uint32_t end = 0, unused = 0;
        kernels->extremes(some.lows, some.count, &some.low_base, &unused);
        kernels->extremes(some.highs, some.count, &unused, &end);
        some.high_base = some.low_base;
        uint32_t start = some.low_base - frames->low_base;
        ice__vector values, results = *out;
        ICE__TRY(ice__vector_slice(arena, rows->args, start, &values));
        results.valid += done;
        results.values = picks ? NULL : (double *)out->values + done;
        ICE__TRY(find_quantiles(self, worker, &values, counted ? counted + start : NULL,
                                end - some.low_base, &some, &results, picks ? picks + done : NULL));
        for (size_t i = done; picks && i < done + some.count; i++)
            picks[i] += out->valid[i] ? start : 0;
        ice__arena_rewind(arena, mark);
    }
    return picks ? take_values(arena, rows, picks, frames->count, out) : NULL;
}

/* Modes */

/* A tournament among the distinct values, numbered in order. An entry is a count, and below it the
 * complement of the number, so the largest is the smallest of the commonest values. */
typedef struct tournament {
    uint64_t *entries; /* the winner is entry 1, and entry i's players are 2i and 2i + 1 */
    size_t first_leaf;
    uint32_t *numbers; /* of each row's value */
} tournament;

ICE__INLINE void change_counts(void *context, uint32_t row, bool comes) {
    const tournament *self = context;
    size_t at = self->first_leaf + self->numbers[row];
    uint64_t count = (self->entries[at] >> 32) + (comes ? 1 : -(uint64_t)1);
    uint64_t winner = self->entries[at] = count << 32 | ~self->numbers[row];
    for (; at > 1; at /= 2)
        self->entries[at / 2] = winner = ICE__MAX(winner, self->entries[at ^ 1]);
}

static ice_error *slide_mode(const ice__window_function *self, ice__worker *worker,
                             const ice__operands *rows, const ice__slide_frames *frames, void *seed,
                             ice__vector *out) {
    (void)self, (void)seed;
    ice__arena *arena = &worker->scratch;
    tournament counts = {0};
    uint32_t *order = NULL, *picks = NULL;
    const uint8_t *counted = NULL;
    ICE__TRY(ice__counted_rows(worker, rows, &counted));
    ICE__TRY(sort_values(worker, rows->args, rows->count, &order));
    ICE__NEW(counts.numbers, arena, rows->count);
    ice__sort_key key = {rows->args[0]};
    size_t distinct = 0; /* `order` becomes a row for each distinct value */
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t row = order[i];
        if (!i || ice__sort_compare(&key, row, &key, order[distinct - 1], 1))
            order[distinct++] = row;
        counts.numbers[row] = (uint32_t)distinct - 1;
    }
    counts.first_leaf = ice__next_power_of_two(distinct);
    ICE__NEW_ZEROED(counts.entries, arena, 2 * counts.first_leaf);
    ICE__NEW(picks, arena, frames->count);
    ice__row_range held = {0};
    for (size_t i = 0; i < frames->count; i++) {
        ICE__TRY(poll_at(worker, i));
        move_frame(&counts, change_counts, counted, frames, i, &held);
        out->valid[i] = counts.entries[1] >> 32 != 0;
        picks[i] = out->valid[i] ? order[(uint32_t)~counts.entries[1]] : 0;
    }
    return take_values(arena, rows, picks, frames->count, out);
}

/* Distinct counts */

typedef struct tally {
    uint32_t *groups, *counts;
    int64_t distinct;
} tally;

ICE__INLINE void change_tally(void *context, uint32_t row, bool comes) {
    tally *self = context;
    uint32_t *count = &self->counts[self->groups[row]];
    self->distinct += comes ? (*count)++ == 0 : -(--*count == 0);
}

static ice_error *group_values(const ice__window_function *self, ice__worker *worker,
                               const ice__operands *rows, tally *out) {
    ice__field *fields = NULL;
    ice__grouper *grouper = NULL;
    ICE__NEW(fields, &worker->scratch, self->term->args.count);
    ICE__NEW(out->groups, &worker->scratch, rows->count);
    for (size_t i = 0; i < self->term->args.count; i++)
        fields[i] = (ice__field){"", rows->args[i].type};
    ICE__TRY(
        ice__grouper_create(worker->run, (ice__schema){fields, self->term->args.count}, &grouper));
    ice_error *error =
        ice__grouper_assign(grouper, &worker->scratch, rows->args, rows->count, out->groups);
    size_t count = ice__grouper_keys(grouper)->rows;
    ice__grouper_destroy(grouper);
    ICE__TRY(error);
    ICE__NEW_ZEROED(out->counts, &worker->scratch, count);
    return NULL;
}

static ice_error *slide_distinct_count(const ice__window_function *self, ice__worker *worker,
                                       const ice__operands *rows, const ice__slide_frames *frames,
                                       void *seed, ice__vector *out) {
    (void)seed;
    tally values = {0};
    const uint8_t *counted = rows->kept;
    if (!ice__analytic_calls(self->term, "nunique_rows"))
        ICE__TRY(ice__counted_rows(worker, rows, &counted));
    ICE__TRY(group_values(self, worker, rows, &values));
    ice__row_range held = {0};
    for (size_t i = 0; i < frames->count; i++) {
        move_frame(&values, change_tally, counted, frames, i, &held);
        ((int64_t *)out->values)[i] = values.distinct;
    }
    return NULL;
}

void ice__choose_moving_set(ice__window_function *self) {
    static const ice__window_method quantile = {slide_quantile}, mode = {slide_mode},
                                    distinct_count = {slide_distinct_count};
    const ice__term *term = self->term;
    if (term->distinct) {
        bool counts = ice__analytic_calls(term, "count") || ice__analytic_calls(term, "nunique") ||
                      ice__analytic_calls(term, "nunique_rows");
        if (counts && term->args.count) self->method = &distinct_count;
    } else if (ice__analytic_calls(term, "median") || ice__analytic_calls(term, "quantile")) {
        self->method = &quantile;
    } else if (ice__analytic_calls(term, "mode")) {
        self->method = &mode;
    }
}
