#include "exec/group/table.h"

#include "kernel/masks.h"

#define CACHED_STATE_BYTES ((size_t)512 << 10)

ice_error *ice__group_table_start(ice__group_table *table, const ice__run *run,
                                  const ice__group_layout *layout, size_t expected) {
    table->layout = layout;
    table->count = 0;
    table->heap.memory = run->settings.memory;
    ice__arena_reset(&table->heap);
    if (!table->grouper) ICE__TRY(ice__grouper_create(run, layout->keys, &table->grouper));
    ice__grouper_clear(table->grouper, expected);
    return NULL;
}

void ice__group_table_free(ice__group_table *table) {
    ice__grouper_destroy(table->grouper);
    ice__free(table->states);
    ice__arena_free(&table->heap);
    *table = (ice__group_table){0};
}

size_t ice__group_table_bytes(const ice__group_table *table) {
    return ice__grouper_bytes(table->grouper) + table->capacity + table->heap.bytes;
}

static ice__states states_of(const ice__group_table *table, const ice__aggregate_use *use,
                             size_t first) {
    size_t stride = table->layout->stride;
    return (ice__states){table->states + first * stride + use->offset, stride,
                         (ice__arena *)&table->heap};
}

ice_error *ice__group_table_assign(ice__group_table *table, ice__arena *scratch,
                                   const ice__batch *batch, uint32_t **groups) {
    ICE__NEW(*groups, scratch, batch->rows);
    ICE__TRY(ice__grouper_assign(table->grouper, scratch, batch->columns, batch->rows, *groups));
    size_t count = ice__grouper_keys(table->grouper)->rows, stride = table->layout->stride;
    if (count == table->count) return NULL;
    ICE__TRY(ICE__RESERVE(table->heap.memory, table->states, table->capacity, count * stride + 1));
    memset(table->states + table->count * stride, 0, (count - table->count) * stride);
    table->count = count;
    return NULL;
}

/* Without `groups`, all rows are in the group `sole`. */
static ice_error *step(ice__group_table *table, ice__arena *scratch, const ice__aggregate_use *use,
                       const ice__batch *batch, const uint32_t *groups, size_t sole) {
    const ice__aggregator *aggregator = use->term->aggregator;
    ice__arena_mark mark = ice__arena_here(scratch);
    ice__vector *args = NULL;
    ICE__NEW(args, scratch, use->arg_count);
    ice__aggregate_input input = {args, batch->rows, groups, scratch};
    uint32_t *picks = NULL, *picked_groups = NULL;
    if (use->where != ICE__NONE) {
        const ice__vector *where = &batch->columns[use->where];
        ICE__NEW(picks, scratch, batch->rows + 64);
        input.rows = ICE__FOR_ISA(ice__masks, aggregator->isa)
                         ->select(where->values, where->valid, batch->rows, picks);
    }
    for (size_t i = 0; i < use->arg_count; i++) {
        args[i] = batch->columns[use->args[i]];
        if (picks) ICE__TRY(ice__vector_take(scratch, &args[i], picks, input.rows, &args[i]));
    }
    if (picks && input.groups) {
        ICE__NEW(picked_groups, scratch, input.rows);
        ice__gather(picked_groups, groups, sizeof *groups, picks, input.rows);
        input.groups = picked_groups;
    }
    if (input.rows) ICE__TRY(aggregator->step(aggregator, states_of(table, use, sole), &input));
    ice__arena_rewind(scratch, mark);
    return NULL;
}

ice_error *ice__group_table_step(ice__group_table *table, ice__arena *scratch,
                                 const ice__aggregate_use *use, const ice__batch *batch,
                                 const uint32_t *groups) {
    return step(table, scratch, use, batch, table->layout->keys.count ? groups : NULL, 0);
}

/* A step has too much to do for each row to have many misses under way at once. */
static void prefetch_states(const ice__group_table *table, const uint32_t *groups, size_t rows) {
    size_t stride = table->layout->stride;
    if (table->count * stride <= CACHED_STATE_BYTES) return;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        const char *state = table->states + groups[row] * stride;
        __builtin_prefetch(state, 0, 2);
        if (64 % stride) __builtin_prefetch(state + stride - 1, 0, 2);
    }
}

/* Leaves `*groups` NULL if the keys are constant, so that the steps can run without them. */
static ice_error *assign_rows(ice__group_table *table, ice__arena *scratch, const ice__batch *batch,
                              uint32_t **groups, size_t *sole) {
    bool is_constant = true;
    for (size_t i = 0; i < table->layout->keys.count; i++)
        is_constant &= batch->columns[i].constant;
    if (!is_constant || !batch->rows) return ice__group_table_assign(table, scratch, batch, groups);
    uint32_t *first = NULL;
    ICE__TRY(ice__group_table_assign(
        table, scratch, &(ice__batch){batch->columns, batch->column_count, 1}, &first));
    *sole = *first;
    return NULL;
}

ice_error *ice__group_table_add(ice__group_table *table, ice__arena *scratch, const ice__lane *lane,
                                const ice__batch *batch) {
    uint32_t *groups = NULL;
    size_t sole = 0;
    if (table->layout->keys.count || !table->count)
        ICE__TRY(assign_rows(table, scratch, batch, &groups, &sole));
    if (groups) prefetch_states(table, groups, batch->rows);
    ice__vector *columns =
        ice__arena_copy(scratch, batch->columns, batch->column_count, sizeof *columns);
    ICE__NEED(columns);
    for (const ice__aggregate_use *use = lane->uses; use < lane->uses + lane->use_count; use++) {
        for (size_t i = 0; i <= use->arg_count; i++) {
            size_t column = i < use->arg_count ? use->args[i] : use->where;
            if (column != ICE__NONE)
                ICE__TRY(
                    ice__vector_flatten(scratch, &columns[column], batch->rows, &columns[column]));
        }
        ICE__TRY(step(table, scratch, use, &(ice__batch){columns, batch->column_count, batch->rows},
                      groups, sole));
    }
    return NULL;
}

static ice_error *merge_some(ice__group_table *table, ice__arena *scratch,
                             const ice__group_table *from, const uint32_t *picks, size_t first,
                             size_t count) {
    const ice__group_layout *layout = table->layout;
    const ice__batch *all_keys = ice__grouper_keys(from->grouper);
    char *states = from->states + first * layout->stride;
    ice__batch keys;
    if (picks) {
        ICE__TRY(ice__batch_pick(scratch, all_keys, picks + first, count, &keys));
        ICE__NEED(states = ice__arena_alloc(scratch, count, layout->stride));
        for (size_t i = 0; i < count; i++)
            memcpy(states + i * layout->stride, from->states + picks[first + i] * layout->stride,
                   layout->stride);
    } else {
        ICE__TRY(ice__batch_slice(scratch, all_keys, first, count, &keys));
    }
    uint32_t *groups = NULL;
    ICE__TRY(ice__group_table_assign(table, scratch, &keys, &groups));
    for (size_t i = 0; i < layout->aggregate_count; i++) {
        const ice__aggregate_use *use = &layout->aggregates[i];
        const ice__aggregator *aggregator = use->term->aggregator;
        if (use->borrows_state) continue;
        ICE__TRY(aggregator->merge(aggregator, states_of(table, use, 0), groups,
                                   (ice__states){states + use->offset, layout->stride}, count));
    }
    return NULL;
}

ice_error *ice__group_table_merge(ice__group_table *table, ice__arena *scratch,
                                  const ice__group_table *from, const uint32_t *groups,
                                  size_t count) {
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t first = 0; first < count; first += ICE__MAX_BATCH_ROWS) {
        ICE__TRY(merge_some(table, scratch, from, groups, first,
                            ICE__MIN(count - first, ICE__MAX_BATCH_ROWS)));
        ice__arena_rewind(scratch, mark);
    }
    return NULL;
}

ice_error *ice__aggregate_output(ice__arena *arena, const ice__type *type, size_t count,
                                 ice__vector *out) {
    ICE__TRY(ice__vector_new(arena, type, count, out));
    return ice__vector_own_validity(arena, out, count);
}

ice_error *ice__group_table_results(const ice__group_table *table, ice__arena *scratch,
                                    const ice__vector *whole, size_t first, size_t count,
                                    ice__batch *out) {
    const ice__group_layout *layout = table->layout;
    size_t key_count = layout->keys.count;
    ice__vector *columns = NULL;
    ICE__NEW(columns, scratch, key_count + layout->aggregate_count);
    for (size_t i = 0; i < key_count; i++)
        ICE__TRY(ice__vector_slice(scratch, &ice__grouper_keys(table->grouper)->columns[i], first,
                                   &columns[i]));
    for (size_t i = 0; i < layout->aggregate_count; i++) {
        const ice__aggregate_use *use = &layout->aggregates[i];
        const ice__aggregator *aggregator = use->term->aggregator;
        ice__vector *result = &columns[key_count + i];
        if (aggregator->of_groups) {
            ICE__TRY(ice__vector_slice(scratch, &whole[i], first, result));
            continue;
        }
        ICE__TRY(ice__aggregate_output(scratch, aggregator->type, count, result));
        ICE__TRY(
            aggregator->finish(aggregator, states_of(table, use, first), count, scratch, result));
        if (!result->picks && result->valid && !memchr(result->valid, 0, count))
            result->valid = NULL;
    }
    *out = (ice__batch){columns, key_count + layout->aggregate_count, count};
    return NULL;
}

ice_error *ice__group_table_push(const ice__group_table *table, ice__worker *worker,
                                 const ice__vector *whole, size_t first, size_t end,
                                 ice__consumer *out) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t step = worker->run->settings.batch_rows; first < end; first += step) {
        ice__batch results;
        ICE__TRY(ice__group_table_results(table, &worker->scratch, whole, first,
                                          ICE__MIN(step, end - first), &results));
        ICE__TRY(out->push(out, worker, &results));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}
