#include "exec/window/frames.h"

#include "kernel/window/slide.h"
#include "plan/analytic.h"

enum { START, END };

/* Beyond every key, whatever offset is added to either. */
#define NULL_ORDINAL ((ice__i128)3 << 125)

static ice_error *plan_value_bound(ice__executor *executor, const ice__term *sort_key,
                                   const ice__term *offset, ice__frame_bound *out) {
    const ice__term *key = NULL, *bound = NULL;
    out->kind = ICE__AT_VALUE;
    if (ice__is_integer(sort_key->args.items[0]->type) && offset->type->kind == ICE__INT64) {
        out->offset = *(const int64_t *)offset->value.values;
        return NULL;
    }
    ICE__TRY(ice__range_bound_terms(&executor->planner, sort_key, offset, &key, &bound));
    return ice__program_compile(executor->run, ICE__TERMS(key, bound), &out->program);
}

ice_error *ice__framing_plan(ice__executor *executor, const ice__term *term,
                             ice__term_list *columns, ice__framing *out) {
    *out = (ice__framing){0};
    const ice__term *offsets[] = {term->frame.start, term->frame.end};
    for (size_t side = START; side <= END; side++) {
        ice__frame_bound *bound = &out->bounds[side];
        if (!offsets[side]) continue;
        if (!term->frame.by_range) {
            int64_t rows = *(const int64_t *)offsets[side]->value.values;
            bound->kind = ICE__AT_ROWS;
            bound->offset = ICE__MAX(ICE__MIN(rows, INT32_MAX - 1), -INT32_MAX) + (side == END);
        } else if (ice__offset_sign(offsets[side]) == 0) {
            bound->kind = ICE__AT_PEERS;
        } else {
            const ice__term *key = term->order.items[0];
            ICE__TRY(ice__sort_column_of(&executor->run->arena, key, columns, &out->key));
            ICE__TRY(plan_value_bound(executor, key, offsets[side], bound));
        }
    }
    return NULL;
}

uint64_t ice__framing_most_rows(const ice__framing *framing) {
    const ice__frame_bound *bounds = framing->bounds;
    if (bounds[START].kind != ICE__AT_ROWS || bounds[END].kind != ICE__AT_ROWS) return UINT64_MAX;
    return (uint64_t)ICE__MAX(bounds[END].offset - bounds[START].offset, 0);
}

/* Bounds at values */

/* Gives keys as numbers that rise with the window's order, each moved by `offset`. */
static ice_error *to_ordinals(const ice__framing *framing, ice__worker *worker,
                              const ice__vector *keys, size_t count, int64_t offset,
                              ice__i128 *out) {
    ice__sort_key key = {*keys, framing->key.descending};
    if (keys->type->storage == ICE__I128) {
        const ice__i128 *values = keys->values;
        for (size_t i = 0; i < count; i++) out[i] = key.descending ? ~values[i] : values[i];
    } else {
        uint64_t *words = NULL;
        ICE__NEW(words, &worker->scratch, count);
        key.values.valid = NULL;
        ice__sort_words(worker->run->settings.isa, &key, count, words);
        for (size_t i = 0; i < count; i++) out[i] = (ice__i128)words[i] + offset;
    }
    for (size_t i = 0; keys->valid && i < count; i++)
        if (!keys->valid[i]) out[i] = framing->key.nulls_first ? -NULL_ORDINAL : NULL_ORDINAL;
    return NULL;
}

/* The ordinals of some keys, or with `moved` those of their bounds. */
static ice_error *ordinals_of(const ice__framing *framing, const ice__frame_bound *bound,
                              ice__worker *worker, const ice__vector *keys, size_t count,
                              bool moved, ice__i128 *out) {
    size_t step = worker->run->settings.batch_rows;
    for (size_t done = 0; done < count; done += step) {
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ice__batch some = {keys, 1, count};
        ICE__TRY(
            ice__batch_slice(&worker->scratch, &some, done, ICE__MIN(step, count - done), &some));
        if (bound->program) ICE__TRY(ice__program_run_flat(bound->program, worker, &some, &some));
        ICE__TRY(to_ordinals(framing, worker, &some.columns[bound->program && moved], some.rows,
                             moved ? bound->offset : 0, out + done));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *load_ordinals(const ice__framing *framing, const ice__frame_bound *bound,
                                const ice__window_stretch *stretch, ice__row_range rows, bool moved,
                                ice__i128 **out) {
    ice__vector keys;
    ICE__NEW(*out, &stretch->worker->scratch, rows.end - rows.first);
    ICE__TRY(ice__stretch_load(stretch, framing->key.index, rows, &keys));
    return ordinals_of(framing, bound, stretch->worker, &keys, rows.end - rows.first, moved, *out);
}

ice_error *ice__framing_prepare(ice__framing *framing, const ice__arrangement *arrangement) {
    const ice__kept *rows = arrangement->rows;
    ice__worker *worker = rows->run->workers;
    for (size_t side = START; side <= END; side++) {
        ice__frame_bound *bound = &framing->bounds[side];
        if (bound->kind != ICE__AT_VALUE) continue;
        ICE__NEW(bound->last_keys, &rows->run->arena, rows->chunk_count);
        for (size_t c = 0; c < rows->chunk_count; c++) {
            ice__vector key = ice__edges_of(arrangement, c)->keys[arrangement->partition_key_count];
            ICE__TRY(ice__vector_slice(&worker->scratch, &key, 1, &key));
            ICE__TRY(ordinals_of(framing, bound, worker, &key, 1, false, &bound->last_keys[c]));
        }
    }
    return NULL;
}

/* The chunk where a partition's keys reach `target`. */
static const ice__kept_chunk *chunk_reaching(const ice__frame_bound *bound, const ice__kept *rows,
                                             ice__row_range partition, ice__i128 target) {
    size_t low = ice__kept_find(rows, partition.first);
    size_t high = ice__kept_find(rows, partition.end - 1);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (bound->last_keys[middle] < target)
            low = middle + 1;
        else
            high = middle;
    }
    return &rows->chunks[low];
}

/* The rows among which all the targets lie. */
static ice__row_range rows_to_search(const ice__frame_bound *bound,
                                     const ice__window_stretch *stretch, const ice__i128 *targets) {
    if (!stretch->is_one_partition) return stretch->rows;
    ice__i128 low = targets[0], high = targets[0];
    for (size_t i = 1; i < stretch->count; i++) {
        low = ICE__MIN(low, targets[i]);
        high = ICE__MAX(high, targets[i]);
    }
    ice__row_range partition = stretch->outer[ICE__PARTITIONS];
    uint32_t first = chunk_reaching(bound, stretch->arrangement->rows, partition, low)->first;
    uint32_t end = chunk_reaching(bound, stretch->arrangement->rows, partition, high)->end;
    return (ice__row_range){ICE__MAX(first, partition.first), ICE__MIN(end, partition.end)};
}

/* For each row, the first row of its partition whose key is at its start or past its end. */
static ice_error *search_values(const ice__framing *framing, size_t side,
                                ice__window_stretch *stretch, const uint32_t *starts,
                                const uint32_t *ends, uint32_t *out) {
    const ice__frame_bound *bound = &framing->bounds[side];
    ice__arena_mark mark = ice__arena_here(&stretch->worker->scratch);
    ice__i128 *targets = NULL, *keys = NULL;
    size_t count = stretch->count;
    ICE__TRY(load_ordinals(framing, bound, stretch, stretch->rows, true, &targets));
    for (size_t i = 0; side == END && i < count; i++) targets[i]++;
    ice__row_range span = rows_to_search(bound, stretch, targets);
    ICE__TRY(load_ordinals(framing, bound, stretch, span, false, &keys));
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = ICE__MAX(starts[i], span.first) - span.first;
        size_t end = ICE__MIN(ends[i], span.end) - span.first;
        at = ICE__MAX(at, first);
        /* Most steps are short, and of a length that no branch predictor knows. */
        size_t steps = 0;
        for (size_t next = at; next < at + 4; next++)
            steps += (next < end) & (keys[next] < targets[i]);
        at += steps;
        while (steps == 4 && at < end && keys[at] < targets[i]) at++;
        while (bound->program && at > first && keys[at - 1] >= targets[i]) at--;
        out[i] = span.first + (uint32_t)at;
    }
    ice__arena_rewind(&stretch->worker->scratch, mark);
    return NULL;
}

static ice_error *find_bounds(const ice__framing *framing, size_t side,
                              ice__window_stretch *stretch, const uint32_t **out) {
    const ice__frame_bound *bound = &framing->bounds[side];
    if (bound->kind == ICE__UNBOUNDED || bound->kind == ICE__AT_PEERS) {
        ice__run_kind kind = bound->kind == ICE__AT_PEERS ? ICE__PEERS : ICE__PARTITIONS;
        return (side == START ? ice__run_starts : ice__run_ends)(stretch, kind, out);
    }
    const uint32_t *starts = NULL, *ends = NULL;
    uint32_t *rows = NULL;
    ICE__TRY(ice__run_starts(stretch, ICE__PARTITIONS, &starts));
    ICE__TRY(ice__run_ends(stretch, ICE__PARTITIONS, &ends));
    ICE__NEW(rows, &stretch->worker->scratch, stretch->count);
    *out = rows;
    if (bound->kind == ICE__AT_VALUE)
        return search_values(framing, side, stretch, starts, ends, rows);
    ICE__FOR_ISA(ice__slides, stretch->worker->run->settings.isa)
        ->offset_rows(stretch->rows.first, (int32_t)bound->offset, starts, ends, stretch->count,
                      rows);
    return NULL;
}

ice_error *ice__frames_of(const ice__framing *framing, ice__window_stretch *stretch,
                          ice__frames *out) {
    size_t count = stretch->count;
    ICE__TRY(find_bounds(framing, START, stretch, &out->lows));
    ICE__TRY(find_bounds(framing, END, stretch, &out->highs));
    if (!framing->bounds[START].program && !framing->bounds[END].program) {
        out->reach = (ice__row_range){out->lows[0], out->highs[count - 1]};
        out->core = (ice__row_range){out->lows[count - 1], out->highs[0]};
        return NULL;
    }
    /* Months and days have no fixed order, so a frame may even end before it starts. */
    uint32_t *highs = NULL;
    ICE__NEW(highs, &stretch->worker->scratch, count);
    for (size_t i = 0; i < count; i++) highs[i] = ICE__MAX(out->lows[i], out->highs[i]);
    out->highs = highs;
    const ice__slide_kernels *kernels =
        ICE__FOR_ISA(ice__slides, stretch->worker->run->settings.isa);
    kernels->extremes(out->lows, count, &out->reach.first, &out->core.first);
    kernels->extremes(out->highs, count, &out->core.end, &out->reach.end);
    return NULL;
}
