#include "exec/live/aggregate.h"

#include "exec/group/table.h"
#include "kernel/masks.h"
#include "plan/analytic.h"

/* ---- Planning ---------------------------------------------------------------------------------
 */

static bool is_extreme(const ice__aggregator *aggregator, bool *is_max) {
    const ice__total_aggregators *totals = ICE__FOR_ISA(ice__totals, aggregator->isa);
    *is_max = aggregator->step == totals->max.step;
    return *is_max || aggregator->step == totals->min.step;
}

ice__upkeep ice__upkeep_of(const ice__term *aggregate) {
    bool is_max = false;
    if (is_extreme(aggregate->aggregator, &is_max) || ice__is_best_row(aggregate->aggregator))
        return ICE__BY_HEAP;
    if (!ice__signed_aggregator_of(aggregate->aggregator).step) return ICE__NO_UPKEEP;
    return aggregate->distinct ? ICE__BY_DISTINCT : ICE__BY_STATE;
}

static ice_error *column_for(ice__aggregate_planner *planner, const ice__term *term,
                             size_t *column) {
    return ice__term_list_intern(&planner->run->arena, &planner->evaluated, term, column);
}

static ice_error *plan_order(ice__aggregate_planner *planner, ice__live_aggregate *self) {
    const ice__term *term = self->term;
    ice__arena *arena = &planner->run->arena;
    ice__best_row_key by_value = {0};
    ice__best_row_options best = {.keys = &by_value, .key_count = 1};
    ice__term_list order = {0};
    if (!is_extreme(term->aggregator, &by_value.descending))
        best = *(const ice__best_row_options *)term->aggregator->options;
    for (const ice__best_row_key *key = best.keys; key < best.keys + best.key_count; key++) {
        const ice__term *value =
            key->arg < term->args.count
                ? term->args.items[key->arg]
                : term->order.items[key->arg - term->args.count]->args.items[0];
        ice__term draft = {ICE__TERM_SORT_KEY, value->type, .args = ICE__TERMS(value),
                           .descending = key->descending, .nulls_first = key->nulls_first};
        ICE__TRY(ice__term_make(&(ice__planner){arena}, &draft, &value));
        ICE__TRY(ice__term_list_add(arena, &order, value));
    }
    if (term->aggregator->wants_position)
        ICE__TRY(ice__term_list_add_all(arena, &order, planner->arrival));
    if (best.required_arg != ICE__NONE)
        ICE__TRY(column_for(planner, term->args.items[best.required_arg], &self->required));
    self->order = ice__terms_of(order);
    self->takes_last = best.last;
    return NULL;
}

/* A sum and a mean of one column differ only in how they finish, and so do values of one best row.
 */
static bool same_state(const ice__live_aggregate *a, const ice__live_aggregate *b) {
    if (a->upkeep != b->upkeep || a->where != b->where || a->required != b->required) return false;
    if (a->upkeep == ICE__BY_HEAP)
        return a->takes_last == b->takes_last && ice__terms_equal(a->order, b->order);
    return a->term->aggregator->step == b->term->aggregator->step &&
           ice__terms_equal(a->term->args, b->term->args);
}

static ice_error *plan_state(ice__aggregate_planner *planner, ice__live_aggregate *all,
                             ice__live_aggregate *self) {
    ice__bag *groups = planner->groups;
    ice__arena *arena = &planner->run->arena;
    bool by_heap = self->upkeep == ICE__BY_HEAP;
    if (self->term->where) ICE__TRY(column_for(planner, self->term->where, &self->where));
    if (by_heap) ICE__TRY(plan_order(planner, self));
    self->twin = ice__signed_aggregator_of(self->term->aggregator);
    for (self->keeper = all; !same_state(self->keeper, self);) self->keeper++;
    if (self->keeper == self) {
        self->state_offset = groups->journalled_bytes;
        self->root_offset = groups->plain_bytes;
        /* A heap's state is a copy of its root, so that the journal has the old best row. */
        groups->journalled_bytes += by_heap ? sizeof(uint64_t) : self->twin.state_size;
        groups->plain_bytes += by_heap ? sizeof(uint64_t) : 0;
    }
    if (!by_heap) return ice__term_list_add_all(arena, &self->reads, self->term->args);
    return ice__term_list_intern(arena, &self->keeper->reads, self->term->args.items[0],
                                 &self->value_column);
}

static ice_error *plan_columns(ice__aggregate_planner *planner, ice__live_aggregate *self) {
    ice__run *run = planner->run;
    bool by_heap = self->upkeep == ICE__BY_HEAP;
    ice__field *fields = NULL;
    if (by_heap)
        ICE__TRY(ice__ranking_by(&self->values, run, &self->reads, self->order, self->takes_last));
    size_t count = self->reads.count;
    ICE__NEW(self->columns, &run->arena, count);
    ICE__NEW(fields, &run->arena, count + 1);
    for (size_t i = 0; i < count; i++) {
        fields[i] = (ice__field){"", self->reads.items[i]->type};
        ICE__TRY(column_for(planner, self->reads.items[i], &self->columns[i]));
    }
    fields[count] = (ice__field){"", ICE__TYPE(UINT32)};
    self->values.rows = (ice__bag){
        run->settings.memory, {fields, count + 1}, by_heap, by_heap ? sizeof(ice__heap_links) : 0};
    return NULL;
}

ice_error *ice__live_aggregates_plan(ice__aggregate_planner *planner, ice__terms terms,
                                     ice__live_aggregate *out) {
    for (size_t i = 0; i < terms.count; i++) {
        out[i] = (ice__live_aggregate){terms.items[i],
                                       ice__upkeep_of(terms.items[i]),
                                       .worker = planner->run->workers,
                                       .groups = planner->groups,
                                       .where = ICE__NONE,
                                       .required = ICE__NONE};
        ICE__TRY(plan_state(planner, out, &out[i]));
    }
    for (size_t i = 0; i < terms.count; i++) {
        if (out[i].keeper == &out[i]) ICE__TRY(plan_columns(planner, &out[i]));
    }
    return NULL;
}

/* ---- Changes ----------------------------------------------------------------------------------
 */

static void *state_of(const ice__live_aggregate *self, uint32_t group) {
    return (char *)ice__journalled_at(self->groups, group) + self->state_offset;
}

/* Takes rows whose last column is their group. */
static ice_error *step(void *context, const ice__delta *change) {
    const ice__live_aggregate *self = context;
    ice__arena *scratch = &self->worker->scratch;
    ice__batch flat;
    ICE__TRY(ice__batch_flatten(scratch, &change->batch, &flat));
    return self->twin.step(self->term->aggregator,
                           (ice__states){state_of(self, 0), ice__slot_size(self->groups), scratch},
                           &(ice__aggregate_input){flat.columns, flat.rows,
                                                   flat.columns[self->reads.count].values, scratch},
                           change->weights);
}

static ice_error *keep_counted_rows(const ice__live_aggregate *self, const ice__batch *evaluated,
                                    ice__delta *rows) {
    ice__arena *scratch = &self->worker->scratch;
    const ice__mask_kernels *masks = ICE__FOR_ISA(ice__masks, self->worker->run->settings.isa);
    const uint8_t *present =
        self->required == ICE__NONE ? NULL : evaluated->columns[self->required].valid;
    const uint8_t *flags = present, *valid = NULL;
    if (self->where != ICE__NONE) {
        flags = evaluated->columns[self->where].values;
        valid = evaluated->columns[self->where].valid;
    }
    if (self->where != ICE__NONE && present) {
        uint8_t *both = NULL;
        ICE__NEW(both, scratch, evaluated->rows);
        masks->both(both, flags, present, evaluated->rows);
        flags = both;
    }
    if (!flags) return NULL;
    uint32_t *picks = NULL;
    ICE__NEW(picks, scratch, evaluated->rows + 64);
    ice__delta all = *rows;
    ICE__TRY(ice__delta_pick(scratch, &all, picks,
                             masks->select(flags, valid, evaluated->rows, picks), rows));
    return ice__batch_flatten(scratch, &rows->batch, &rows->batch);
}

ice_error *ice__live_aggregate_push(ice__live_aggregate *self, const ice__delta *change,
                                    const uint32_t *groups) {
    if (self->keeper != self) return NULL;
    size_t count = self->reads.count;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &self->worker->scratch, count + 1);
    for (size_t i = 0; i < count; i++) columns[i] = change->batch.columns[self->columns[i]];
    columns[count] = (ice__vector){ICE__TYPE(UINT32), (void *)groups};
    ice__delta rows = {{columns, count + 1, change->batch.rows}, change->weights};
    ICE__TRY(keep_counted_rows(self, &change->batch, &rows));
    if (!rows.batch.rows) return NULL;
    if (self->upkeep == ICE__BY_STATE) return step(self, &rows);
    if (self->upkeep == ICE__BY_DISTINCT)
        return ice__bag_add(&self->values.rows, self->worker, &rows, NULL);
    return ice__ranking_add(&self->values, self->worker, &rows, rows.batch.columns[count].values);
}

static uint32_t *root_of(const ice__live_aggregate *self, uint32_t group) {
    return (uint32_t *)((char *)ice__plain_at(self->groups, group) + self->root_offset);
}

static uint32_t *root_above(const ice__live_aggregate *self, size_t touch) {
    uint32_t slot = ice__touch_at(&self->values.rows, touch)->slot;
    return root_of(self, ice__links_at(&self->values, slot)->group);
}

/* Puts the touched rows that are there, now or before the transaction, in their groups' heaps, and
 * takes the others out. */
static void arrange_heaps(const ice__live_aggregate *self, size_t first, size_t end,
                          bool as_before) {
    const ice__bag *rows = &self->values.rows;
    for (size_t i = first; i < end; i++) {
        /* Each of these fetches finds in cache what the one before it asked for. */
        ice__bag_look_ahead(rows, i + ICE__LOOK_AHEAD);
        if (i + ICE__LOOK_AHEAD < end) {
            __builtin_prefetch(root_above(self, i + ICE__LOOK_AHEAD));
            __builtin_prefetch(
                ice__links_at(&self->values, *root_above(self, i + ICE__LOOK_AHEAD / 2)));
        }
        const ice__touch *touch = ice__touch_at(rows, i);
        ice__heap_links *links = ice__links_at(&self->values, touch->slot);
        bool is_there = as_before ? touch->weight : ice__slot_at(rows, touch->slot)->weight;
        if (is_there == links->heap) continue;
        uint32_t *root = root_of(self, links->group);
        (is_there ? ice__heap_insert : ice__heap_remove)((ice__heap){&self->values, root},
                                                         touch->slot);
        links->heap = is_there;
        *(uint32_t *)state_of(self, links->group) = *root;
    }
}

static ice_error *arrange_batch(void *self, size_t first, size_t count) {
    arrange_heaps(self, first, first + count, false);
    return NULL;
}

ice_error *ice__live_aggregate_settle(ice__live_aggregate *self) {
    if (self->upkeep == ICE__BY_HEAP)
        return ice__in_batches(self->worker, 0, self->values.rows.touch_count, arrange_batch, self);
    if (self->upkeep != ICE__BY_DISTINCT) return NULL;
    return ice__bag_changes(&self->values.rows, self->worker, ice__presence_gained, step, self);
}

static ice_error *best_values(const ice__live_aggregate *self, ice__states states, size_t count,
                              ice__vector *out) {
    ice__arena *scratch = &self->worker->scratch;
    uint32_t *slots = NULL;
    ICE__NEW(slots, scratch, count);
    for (size_t i = 0; i < count; i++) slots[i] = *ICE__STATE(uint32_t, states, i);
    return ice__bag_values(&self->keeper->values.rows, scratch, self->value_column, slots, count,
                           out);
}

ice_error *ice__live_aggregate_results(const ice__live_aggregate *self, char *groups, size_t count,
                                       ice__vector *out) {
    ice__arena *scratch = &self->worker->scratch;
    ice__states states = {groups + self->keeper->state_offset, self->groups->journalled_bytes,
                          scratch};
    if (self->upkeep == ICE__BY_HEAP) {
        ICE__TRY(best_values(self, states, count, out));
    } else {
        ICE__TRY(ice__aggregate_output(scratch, self->term->type, count, out));
        ICE__TRY(self->twin.finish(self->term->aggregator, states, count, scratch, out));
    }
    if (!memchr(out->valid, 0, count)) out->valid = NULL;
    return NULL;
}

/* ---- Endings ----------------------------------------------------------------------------------
 */

static size_t own_exact_sums(const ice__live_aggregate *self) {
    return self->keeper != self ? 0 : self->twin.exact_sums;
}

static void end_exact_sums(const ice__live_aggregate *self, bool commit) {
    for (size_t i = 0; i < self->groups->touch_count; i++) {
        ice__touch *touch = ice__touch_at(self->groups, i);
        ice__exact_sum *now = state_of(self, touch->slot);
        ice__exact_sum *before = (ice__exact_sum *)((char *)(touch + 1) + self->state_offset);
        for (size_t k = 0; k < self->twin.exact_sums; k++) {
            if (now[k].rest != before[k].rest)
                ice__exact_sum_keep(commit ? &now[k] : &before[k], commit ? &before[k] : &now[k]);
            if (commit && now[k].rest && !ice__slot_at(self->groups, touch->slot)->weight)
                ice__exact_sum_free(&now[k]);
        }
    }
}

void ice__live_aggregate_end(ice__live_aggregate *self, bool commit) {
    if (own_exact_sums(self)) end_exact_sums(self, commit);
    if (self->upkeep == ICE__BY_HEAP && !commit && !ice__bag_ends_freed(self->groups, commit))
        arrange_heaps(self, 0, self->values.rows.touch_count, true);
    ice__bag_end(&self->values.rows, commit);
}

static ice__exact_sum *sums_in_use(const ice__live_aggregate *self, uint32_t group) {
    return ice__slot_at(self->groups, group)->weight ? state_of(self, group) : NULL;
}

void ice__live_aggregate_free(ice__live_aggregate *self) {
    if (own_exact_sums(self)) end_exact_sums(self, true);
    for (uint32_t group = 1; own_exact_sums(self) && group < self->groups->slot_count; group++) {
        ice__exact_sum *sums = sums_in_use(self, group);
        for (size_t k = 0; sums && k < self->twin.exact_sums; k++) ice__exact_sum_free(&sums[k]);
    }
    ice__bag_free(&self->values.rows);
}

void ice__live_aggregate_measure(const ice__live_aggregate *self, ice__live_size *size) {
    for (uint32_t group = 1; own_exact_sums(self) && group < self->groups->slot_count; group++) {
        const ice__exact_sum *sums = sums_in_use(self, group);
        for (size_t k = 0; sums && k < self->twin.exact_sums; k++)
            size->bytes += ice__exact_sum_bytes(&sums[k]);
    }
    ice__measure_bag(&self->values.rows, size);
}
