#include "exec/group/whole_groups.h"

#include "base/poll.h"
#include "kernel/sort.h"

ice_error *ice__order_by_terms(ice__worker *worker, ice__terms keys, const ice__vector *values,
                               size_t rows, uint32_t **order) {
    ice__sort_key *sort_keys = NULL;
    ICE__NEW(sort_keys, &worker->scratch, keys.count);
    ICE__NEW(*order, &worker->scratch, rows);
    for (size_t i = 0; i < keys.count; i++)
        sort_keys[i] =
            (ice__sort_key){values[i], keys.items[i]->descending, keys.items[i]->nulls_first};
    return ice__sort_rows(worker, sort_keys, keys.count, rows, *order);
}

ice_error *ice__arrange_by_group(ice__arena *arena, const uint32_t *groups, size_t group_count,
                                 const uint32_t *rows, size_t count, uint32_t **starts,
                                 uint32_t **arranged) {
    uint32_t *edges = NULL, *order = NULL;
    ICE__NEW_ZEROED(edges, arena, group_count + 2);
    ICE__NEW(order, arena, count);
    for (size_t i = 0; i < count; i++) edges[groups[rows ? rows[i] : i] + 2]++;
    for (size_t group = 2; group < group_count + 2; group++) edges[group] += edges[group - 1];
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows ? rows[i] : (uint32_t)i;
        order[edges[groups[row] + 1]++] = row;
    }
    *starts = edges;
    *arranged = order;
    return NULL;
}

/* The rows that one aggregate sees, in its order. */
typedef struct choice {
    uint32_t *rows; /* NULL for all, as they come */
    size_t count;
} choice;

static ice_error *keep_flagged(ice__arena *arena, const ice__vector *flags, choice *chosen) {
    uint32_t *kept = NULL;
    size_t count = 0;
    ICE__NEW(kept, arena, chosen->count);
    for (size_t i = 0; i < chosen->count; i++) {
        uint32_t row = kept[count] = chosen->rows ? chosen->rows[i] : (uint32_t)i;
        count += ((const uint8_t *)flags->values)[row] & ice__is_valid(flags, row);
    }
    *chosen = (choice){kept, count};
    return NULL;
}

/* Keeps the first row with each distinct value in each group. `keys` are the group, then the value.
 */
static ice_error *keep_distinct(ice__worker *worker, ice__batch keys, choice *chosen) {
    ice__arena *scratch = &worker->scratch;
    ice__field *fields = NULL;
    uint32_t *values = NULL;
    bool *seen = NULL;
    ICE__NEW(fields, scratch, keys.column_count);
    ICE__NEW(values, scratch, chosen->count);
    ICE__NEW_ZEROED(seen, scratch, chosen->count);
    for (size_t i = 0; i < keys.column_count; i++)
        fields[i] = (ice__field){"", keys.columns[i].type};
    if (chosen->rows) ICE__TRY(ice__batch_pick(scratch, &keys, chosen->rows, chosen->count, &keys));
    ice__grouper *grouper = NULL;
    ICE__TRY(ice__grouper_create(worker->run, (ice__schema){fields, keys.column_count}, &grouper));
    ice_error *error = ice__grouper_assign(grouper, scratch, keys.columns, chosen->count, values);
    ice__grouper_destroy(grouper);
    ICE__TRY(error);
    size_t count = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        bool repeated = seen[values[i]];
        seen[values[i]] = true;
        values[count] = chosen->rows ? chosen->rows[i] : (uint32_t)i;
        count += !repeated;
    }
    *chosen = (choice){values, count};
    return NULL;
}

/* `columns` are the rows' groups, then the aggregate's inputs. */
static ice_error *choose_rows(ice__worker *worker, const ice__aggregate_use *use,
                              const ice__batch *rows, const ice__vector *columns, choice *out) {
    const ice__term *term = use->term;
    *out = (choice){NULL, rows->rows};
    if (term->order.count && term->aggregator->of_groups)
        ICE__TRY(ice__order_by_terms(worker, term->order, columns + 1 + term->args.count,
                                     rows->rows, &out->rows));
    if (use->where != ICE__NONE)
        ICE__TRY(keep_flagged(&worker->scratch, &rows->columns[use->where], out));
    return term->distinct
               ? keep_distinct(worker, (ice__batch){columns, 1 + term->args.count, rows->rows}, out)
               : NULL;
}

static ice_error *step_chosen(ice__group_table *table, ice__arena *scratch,
                              const ice__aggregate_use *use, const ice__batch *rows,
                              const uint32_t *groups, choice chosen) {
    ice__arena_mark mark = ice__arena_here(scratch);
    ice__aggregate_use unfiltered = *use;
    unfiltered.where = ICE__NONE;
    uint32_t picked_groups[ICE__MAX_BATCH_ROWS];
    for (size_t start = 0; start < chosen.count; start += ICE__MAX_BATCH_ROWS) {
        ICE__TRY(ice__poll_here());
        size_t count = ICE__MIN(chosen.count - start, ICE__MAX_BATCH_ROWS);
        ice__batch part;
        if (chosen.rows) {
            ICE__TRY(ice__batch_pick(scratch, rows, chosen.rows + start, count, &part));
            ICE__TRY(ice__batch_flatten(scratch, &part, &part));
            ice__gather(picked_groups, groups, sizeof *groups, chosen.rows + start, count);
        } else {
            ICE__TRY(ice__batch_slice(scratch, rows, start, count, &part));
        }
        ICE__TRY(ice__group_table_step(table, scratch, &unfiltered, &part,
                                       chosen.rows ? picked_groups : groups + start));
        ice__arena_rewind(scratch, mark);
    }
    return NULL;
}

static ice_error *compute_whole(const ice__group_table *table, ice__arena *scratch,
                                const ice__term *term, ice__vector *columns, choice chosen,
                                bool last_use, ice__vector *out) {
    uint32_t *starts = (uint32_t[]){0, (uint32_t)chosen.count};
    if (table->count > 1)
        ICE__TRY(ice__arrange_by_group(scratch, columns->values, table->count, chosen.rows,
                                       chosen.count, &starts, &chosen.rows));
    for (size_t i = 1; i <= term->args.count; i++) {
        if (chosen.rows)
            ICE__TRY(
                ice__vector_take(scratch, &columns[i], chosen.rows, chosen.count, &columns[i]));
        else if (!last_use)
            ICE__TRY(ice__vector_copy(scratch, &columns[i], chosen.count, &columns[i]));
    }
    ICE__TRY(ice__aggregate_output(scratch, term->type, table->count, out));
    return term->aggregator->of_groups(term->aggregator, columns + 1, starts, table->count, scratch,
                                       out);
}

ice_error *ice__aggregate_whole_groups(ice__group_table *table, ice__worker *worker,
                                       const ice__lane *lane, const ice__batch *rows,
                                       ice__vector *whole) {
    ice__arena *scratch = &worker->scratch;
    uint32_t *groups = NULL;
    /* Without keys there is a group even if there is no row. */
    bool keyless = !table->layout->keys.count;
    bool needs_groups = !keyless;
    for (size_t i = 0; i < lane->use_count; i++)
        needs_groups |= lane->uses[i].term->distinct || !lane->uses[i].term->aggregator->of_groups;
    if (keyless)
        ICE__TRY(ice__group_table_assign(table, scratch, &(ice__batch){.rows = 1}, &groups));
    if (needs_groups) ICE__TRY(ice__group_table_assign(table, scratch, rows, &groups));

    for (const ice__aggregate_use *use = lane->uses, *end = use + lane->use_count; use < end;
         use++) {
        ice__vector *columns = NULL;
        ICE__NEW(columns, scratch, use->arg_count + 1);
        columns[0] = (ice__vector){ICE__TYPE(UINT32), groups};
        for (size_t i = 0; i < use->arg_count; i++) columns[i + 1] = rows->columns[use->args[i]];
        choice chosen;
        ICE__TRY(ice__poll(worker));
        ICE__TRY(choose_rows(worker, use, rows, columns, &chosen));
        if (use->term->aggregator->of_groups)
            ICE__TRY(compute_whole(table, scratch, use->term, columns, chosen, use + 1 == end,
                                   &whole[use->index]));
        else
            ICE__TRY(step_chosen(table, scratch, use, rows, groups, chosen));
    }
    return NULL;
}
