/* The live group operator: states that follow the rows, and for each touched group its old row
 * retracted and its new one given. The old row is finished again from the journal's copy of the
 * states, so it has the very bits that were given before. */
#include "exec/live/aggregate.h"
#include "optimize/live/passes.h"

typedef struct live_group {
    ice__live live;
    ice__program *program; /* the keys, then what the aggregates read */
    ice__bag groups;       /* a group's weight is its rows; without keys, always 1 */
    ice__live_aggregate *aggregates;
    size_t aggregate_count;
} live_group;

/* Without keys there is one group, even over no rows. */
static ice_error *touch_only_group(live_group *self, size_t rows, uint32_t **groups) {
    ice__arena *scratch = &self->live.worker->scratch;
    if (!self->groups.count)
        ICE__TRY(ice__bag_add(&self->groups, self->live.worker, &(ice__delta){{.rows = 1}}, NULL));
    ICE__NEW(*groups, scratch, rows);
    for (size_t i = 0; i < rows; i++) (*groups)[i] = 1;
    return ice__bag_touch(&self->groups, self->live.worker, 1);
}

static ice_error *push(ice__live *live, size_t side, const ice__delta *change) {
    (void)side;
    live_group *self = (live_group *)live;
    ice__delta evaluated = {.weights = change->weights};
    uint32_t *groups = NULL;
    ICE__TRY(ice__program_run_flat(self->program, live->worker, &change->batch, &evaluated.batch));
    ice__delta keys = evaluated;
    keys.batch.column_count = live->node->keys.count;
    ICE__TRY(keys.batch.column_count ? ice__bag_add(&self->groups, live->worker, &keys, &groups)
                                     : touch_only_group(self, keys.batch.rows, &groups));
    for (size_t i = 0; i < self->aggregate_count; i++)
        ICE__TRY(ice__live_aggregate_push(&self->aggregates[i], &evaluated, groups));
    return NULL;
}

static ice_error *emit_beside(live_group *self, const ice__delta *keys,
                              const ice__vector *results) {
    ice__delta rows = *keys;
    ICE__TRY(ice__batch_beside(&self->live.worker->scratch, &keys->batch,
                               &(ice__batch){results, self->aggregate_count}, &rows.batch));
    return ice__live_emit(&self->live, &rows);
}

/* Gives the old or the new rows of some touched groups, but not of those whose states are as they
 * were. */
static ice_error *give_rows(live_group *self, size_t first, size_t count, bool old) {
    ice__arena *scratch = &self->live.worker->scratch;
    const ice__bag *groups = &self->groups;
    size_t bytes = groups->journalled_bytes, given = 0;
    uint32_t *slots = NULL;
    int64_t *weights = NULL;
    ice__vector *results = NULL;
    char *states = ice__arena_alloc(scratch, count, bytes);
    ICE__NEED(states);
    ICE__NEW(slots, scratch, count);
    for (size_t i = first; i < first + count; i++) {
        const ice__touch *touch = ice__touch_at(groups, i);
        const void *now = ice__journalled_at(groups, touch->slot);
        bool was_there = touch->weight, is_there = ice__slot_at(groups, touch->slot)->weight;
        if (!(old ? was_there : is_there) ||
            (was_there && is_there && !memcmp(touch + 1, now, bytes)))
            continue;
        memcpy(states + given * bytes, old ? touch + 1 : now, bytes);
        slots[given++] = touch->slot;
    }
    if (!given) return NULL;
    if (old) ICE__NEW(weights, scratch, given);
    for (size_t i = 0; old && i < given; i++) weights[i] = -1;
    ICE__NEW(results, scratch, self->aggregate_count);
    for (size_t i = 0; i < self->aggregate_count; i++)
        ICE__TRY(ice__live_aggregate_results(&self->aggregates[i], states, given, &results[i]));
    ice__delta keys = {.weights = weights};
    ICE__TRY(ice__bag_pick(groups, scratch, slots, given, &keys.batch));
    return emit_beside(self, &keys, results);
}

static ice_error *give_batch(void *self, size_t first, size_t count) {
    ICE__TRY(give_rows(self, first, count, true));
    return give_rows(self, first, count, false);
}

static int64_t fillers_gained(const ice__bag *groups, const ice__touch *touch, void *context) {
    return ice__weight_gained(groups, touch, context) -
           ice__presence_gained(groups, touch, context);
}

static ice_error *give_fillers(void *context, const ice__delta *keys) {
    live_group *self = context;
    ice__vector *nulls = NULL;
    ICE__NEW(nulls, &self->live.worker->scratch, self->aggregate_count);
    for (size_t i = 0; i < self->aggregate_count; i++)
        ICE__TRY(ice__vector_nulls(&self->live.worker->scratch, self->aggregates[i].term->type,
                                   keys->batch.rows, &nulls[i]));
    return emit_beside(self, keys, nulls);
}

static ice_error *flush(ice__live *live) {
    live_group *self = (live_group *)live;
    uint32_t *none = NULL;
    if (!live->node->keys.count) ICE__TRY(touch_only_group(self, 0, &none));
    for (size_t i = 0; i < self->aggregate_count; i++)
        ICE__TRY(ice__live_aggregate_settle(&self->aggregates[i]));
    ICE__TRY(ice__in_batches(live->worker, 0, self->groups.touch_count, give_batch, self));
    if (!ice__keeps_row_count(live->node)) return NULL;
    return ice__bag_changes(&self->groups, live->worker, fillers_gained, give_fillers, self);
}

static void end(ice__live *live, bool commit) {
    live_group *self = (live_group *)live;
    for (size_t i = 0; i < self->aggregate_count; i++)
        ice__live_aggregate_end(&self->aggregates[i], commit);
    ice__bag_end(&self->groups, commit);
}

static void destroy(ice__live *live) {
    live_group *self = (live_group *)live;
    for (size_t i = 0; i < self->aggregate_count; i++)
        ice__live_aggregate_free(&self->aggregates[i]);
    ice__bag_free(&self->groups);
}

static void measure(const ice__live *live, ice__live_size *size) {
    const live_group *self = (const live_group *)live;
    ice__measure_bag(&self->groups, size);
    for (size_t i = 0; i < self->aggregate_count; i++)
        ice__live_aggregate_measure(&self->aggregates[i], size);
}

bool ice__live_group_fits(const ice__node *node) {
    for (size_t i = 0; i < node->terms.count; i++) {
        if (ice__upkeep_of(node->terms.items[i]) == ICE__NO_UPKEEP) return false;
    }
    return true;
}

ice_error *ice__live_group(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {push, flush, end, destroy, measure, "its groups"};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(live_group)));
    live_group *self = (live_group *)*out;
    ice__aggregate_planner planner = {run, node->order, .groups = &self->groups};
    self->groups = (ice__bag){run->settings.memory, {node->schema.fields, node->keys.count}};
    ICE__TRY(ice__term_list_add_all(&run->arena, &planner.evaluated, node->keys));
    ICE__NEW_ZEROED(self->aggregates, &run->arena, node->terms.count);
    ICE__TRY(ice__live_aggregates_plan(&planner, node->terms, self->aggregates));
    self->aggregate_count = node->terms.count;
    return ice__program_compile(run, ice__terms_of(planner.evaluated), &self->program);
}
