/* The live operator for whatever needs whole groups: windows, folds, medians, offsets and unusual
 * as-of joins. It keeps its inputs and its output by group, runs the ordinary operator over the
 * groups that were touched, and gives the difference from the output that it kept. A fold that has
 * only gained rows, after its others, goes on from its states as a refresh does. */
#include "exec/live/keyed.h"
#include "io/batch_source.h"
#include "optimize/live/passes.h"
#include "optimize/resumable.h"

/* A row costs more in a resumed fold, so a group resumes only if it has grown by less than this. */
#define MOST_RESUMED_SHARE 8

/* It starts as an ice__keyed_live does. */
typedef struct live_redo {
    ice__live live;
    ice__keyed rows; /* the inputs, then the output, which for a fold has the order's values too */
    size_t output;
    ice__source *sources[2];         /* for the inputs; a fold's second is for its states */
    const ice__node *plan, *resumed; /* over those; `resumed` only for a fold */
    bool has_run;
} live_redo;

typedef struct slot_list {
    uint32_t *slots;
    size_t count, capacity;
} slot_list;

/* One flush. */
typedef struct attempt {
    ice__consumer consumer;
    live_redo *redo;
    ice__run run;
    bool *resumes; /* for each touched key */
    slot_list found;
} attempt;

static bool *resumes_at(const attempt *self, uint32_t key) {
    return &self->resumes[ice__touch_number(&self->redo->rows.keys, key) - 1];
}

static ice_error *add_found(attempt *self, uint32_t slot) {
    slot_list *list = &self->found;
    ICE__TRY(ICE__RESERVE(self->run.settings.memory, list->slots, list->capacity, list->count + 1));
    list->slots[list->count++] = slot;
    return ice__poll_in_round(self->run.workers, list->count);
}

/* The rows of one side in the touched groups that resume, or that do not; oldest first in each. */
static ice_error *list_rows(attempt *self, size_t side, bool resuming, slot_list *out) {
    const ice__keyed *keyed = &self->redo->rows;
    const ice__bag *keys = &keyed->keys, *rows = &keyed->sides[side];
    if (!resuming && keys->touch_count == keys->count &&
        !memchr(self->resumes, true, keys->touch_count))
        return ice__bag_list(rows, &self->run, &out->slots, &out->count);
    self->found.count = 0;
    for (size_t i = 0; i < keys->touch_count; i++) {
        if (self->resumes[i] != resuming) continue;
        for (uint32_t slot = *ice__chain_head(keyed, side, ice__touch_at(keys, i)->slot); slot;
             slot = ice__chain_at(keyed, side, slot)->next) {
            /* New rows are at the head of their chain. */
            if (resuming && side != self->redo->output && ice__weight_before(rows, slot)) break;
            if (ice__slot_at(rows, slot)->weight) ICE__TRY(add_found(self, slot));
        }
    }
    ICE__NEW(out->slots, &self->run.arena, out->count = self->found.count);
    for (size_t i = 0; i < out->count; i++) out->slots[i] = self->found.slots[out->count - 1 - i];
    return NULL;
}

static ice_error *show_input(attempt *self, size_t side, bool resuming) {
    const ice__bag *rows = &self->redo->rows.sides[side];
    slot_list list;
    ice__batch batch;
    ICE__TRY(list_rows(self, side, resuming, &list));
    ICE__TRY(ice__bag_repeat(rows, &self->run.arena, &list.slots, &list.count));
    ICE__TRY(ice__bag_pick(rows, &self->run.arena, list.slots, list.count, &batch));
    ice__batch_source_show(self->redo->sources[side], batch);
    return NULL;
}

static ice_error *retract_output(attempt *self, bool resuming, slot_list *list) {
    ice__bag *output = &self->redo->rows.sides[self->redo->output];
    ICE__TRY(list_rows(self, self->redo->output, resuming, list));
    for (size_t i = 0; i < list->count; i++) {
        uint32_t slot = list->slots[i];
        ICE__TRY(ice__bag_touch(output, self->run.workers, slot));
        (void)ice__bag_gain(output, slot, -ice__slot_at(output, slot)->weight);
    }
    return NULL;
}

static ice_error *take_output(ice__consumer *self, ice__worker *worker, const ice__batch *batch) {
    live_redo *redo = ((attempt *)self)->redo;
    return ice__bag_add(&redo->rows.sides[redo->output], worker, &(ice__delta){*batch}, NULL);
}

/* The last column is 1 for a group with a new row among its old ones, which is redone after all. */
static ice_error *take_resumed(ice__consumer *consumer, ice__worker *worker,
                               const ice__batch *batch) {
    attempt *self = (attempt *)consumer;
    ice__bag *keys = &self->redo->rows.keys;
    ice__delta rows = {0};
    uint32_t *groups = NULL, *picks = NULL;
    size_t count = 0;
    ICE__TRY(ice__batch_flatten(&worker->scratch, batch, &rows.batch));
    const int64_t *is_misplaced = rows.batch.columns[--rows.batch.column_count].values;
    ICE__TRY(ice__bag_place(
        keys, worker, &(ice__batch){rows.batch.columns, keys->schema.count, batch->rows}, &groups));
    ICE__NEW(picks, &worker->scratch, batch->rows);
    for (uint32_t row = 0; row < batch->rows; row++) {
        if ((*resumes_at(self, groups[row]) = !is_misplaced[row])) picks[count++] = row;
    }
    ICE__TRY(ice__batch_pick(&worker->scratch, &rows.batch, picks, count, &rows.batch));
    return count ? take_output(consumer, worker, &rows.batch) : NULL;
}

static ice_error *run_plan(attempt *self, const ice__node *plan) {
    ice__run *run = &self->run;
    ice__executor executor = {run, {&run->arena, run->settings.isa}, {.arena = &run->arena}};
    ice__stream *stream = NULL;
    ICE__TRY(ice__open(&executor, plan, NULL, &stream));
    return ice__read_in_order(run, stream, &self->consumer);
}

static void choose_resumed_groups(const attempt *self) {
    const ice__keyed *keyed = &self->redo->rows;
    for (size_t i = 0; i < keyed->keys.touch_count; i++) {
        const ice__touch *key = ice__touch_at(&keyed->keys, i);
        self->resumes[i] = key->weight && ice__weight_gained(&keyed->keys, key, NULL) <=
                                              key->weight / MOST_RESUMED_SHARE;
    }
    for (size_t i = 0; i < keyed->sides->touch_count; i++) {
        const ice__touch *row = ice__touch_at(keyed->sides, i);
        if (row->weight && ice__weight_gained(keyed->sides, row, NULL))
            *resumes_at(self, ice__chain_at(keyed, 0, row->slot)->key) = false;
    }
}

static ice_error *resume(attempt *self) {
    live_redo *redo = self->redo;
    slot_list saved;
    ice__batch states;
    choose_resumed_groups(self);
    ICE__TRY(retract_output(self, true, &saved));
    if (!saved.count) return NULL;
    ICE__TRY(show_input(self, 0, true));
    ICE__TRY(
        ice__bag_pick(&redo->rows.sides[1], &self->run.arena, saved.slots, saved.count, &states));
    ice__batch_source_show(redo->sources[1], states);
    self->consumer.push = take_resumed;
    ice_error *error = run_plan(self, redo->resumed);
    if (!error || error->status != ICE_VALUE) return error;
    /* A step may have failed only because a late row was out of its place. */
    ice_error_free(error);
    memset(self->resumes, false, redo->rows.keys.touch_count);
    return NULL;
}

static ice_error *recompute(attempt *self) {
    live_redo *redo = self->redo;
    size_t touched = redo->rows.keys.touch_count;
    ICE__NEW_ZEROED(self->resumes, &self->run.arena, touched);
    if (redo->resumed) ICE__TRY(resume(self));
    if (touched && !memchr(self->resumes, false, touched)) return NULL;
    for (size_t side = 0; side < redo->output; side++) ICE__TRY(show_input(self, side, false));
    ICE__TRY(retract_output(self, false, &(slot_list){0}));
    self->consumer.push = take_output;
    return run_plan(self, redo->plan);
}

static ice_error *flush(ice__live *live) {
    live_redo *self = (live_redo *)live;
    for (size_t side = 0; side < self->output; side++)
        ICE__TRY(ice__keyed_settle(&self->rows, side));
    /* An aggregate without keys has a row from the start. */
    if (self->has_run && !self->rows.keys.touch_count) return NULL;
    self->has_run = true;
    attempt work = {.redo = self};
    ice_error *error = ice__run_begin(&work.run, &live->worker->run->settings);
    if (!error) error = recompute(&work);
    ice__run_end(&work.run);
    ice__free(work.found.slots);
    ICE__TRY(error);
    ICE__TRY(ice__keyed_settle(&self->rows, self->output));
    return ice__bag_changes(&self->rows.sides[self->output], live->worker, ice__weight_gained,
                            ice__live_emit_own, live);
}

/* What says a row's group, on each input and then on the output. */
static ice_error *group_keys(const ice__planner *planner, const ice__node *node, ice__terms *out) {
    if (node->kind == ICE__JOIN) {
        ice__join_keys keys;
        ICE__TRY(ice__join_keys_of(planner, node, &keys));
        out[0] = out[2] = (ice__terms){keys.sides[0].items, keys.key_count};
        out[1] = (ice__terms){keys.sides[1].items, keys.key_count};
    } else if (node->kind == ICE__ANALYZE) {
        out[0] = out[1] = node->terms.items[0]->partition;
    } else {
        ice__term_list columns = {0};
        ICE__TRY(ice__node_columns(planner, node, &columns));
        out[0] = node->keys;
        out[1] = (ice__terms){columns.items, node->keys.count};
    }
    return NULL;
}

static ice_error *add_source(live_redo *self, const ice__planner *planner, size_t index,
                             ice__schema schema, const ice__node **scan) {
    ICE__TRY(ice__batch_source_create(planner->arena, schema, &self->sources[index]));
    return ice__node_make(planner, &(ice__node){ICE__SCAN, .source = self->sources[index]}, scan);
}

static ice_error *plan_fold(live_redo *self, const ice__planner *planner, const ice__node *input) {
    const ice__node *states = NULL;
    const ice__term *segment = NULL;
    ice__terms order = self->live.node->order;
    for (size_t i = 0; i < order.count; i++) {
        if (!ice__fold_can_keep(order.items[i]->type))
            return ice__node_with_inputs(planner, self->live.node, &input, &self->plan);
    }
    ICE__TRY(ice__fold_with_order(planner, self->live.node, input, &self->plan));
    ICE__TRY(add_source(self, planner, 1, self->plan->schema, &states));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &segment));
    ICE__TRY(ice__node_extend(planner, states, ICE__TERMS(segment), &states));
    return ice__fold_resumed(planner, self->live.node, states, input, true, &self->resumed);
}

static ice_error *plan_over_sources(live_redo *self, const ice__planner *planner) {
    const ice__node *node = self->live.node, *inputs[2] = {0},
                    **last = &inputs[node->input_count - 1];
    for (size_t side = 0; side < node->input_count; side++)
        ICE__TRY(add_source(self, planner, side, node->inputs[side]->schema, &inputs[side]));
    if (node->kind == ICE__FOLD) return plan_fold(self, planner, inputs[0]);
    ice__node draft = *node, sort = {ICE__SORT, .limit = ICE__NO_LIMIT};
    ICE__TRY(ice__order_of_last_input(planner, node, &sort.order));
    if (sort.order.count) ICE__TRY(ice__node_over(planner, *last, sort, last));
    draft.inputs = inputs;
    draft.order.count = 0;
    draft.shared = false;
    return ice__node_make(planner, &draft, &self->plan);
}

ice_error *ice__live_redo(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {
        ice__keyed_push,    flush,
        ice__keyed_end,     ice__keyed_destroy,
        ice__keyed_measure, "its input and output, to redo touched groups"};
    const ice__planner planner = {&run->arena, run->settings.isa};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(live_redo)));
    live_redo *self = (live_redo *)*out;
    ice__terms keys[ICE__MOST_SIDES] = {0};
    self->output = node->input_count;
    ICE__TRY(group_keys(&planner, node, keys));
    ICE__TRY(plan_over_sources(self, &planner));
    for (size_t side = 0; side <= self->output; side++) {
        const ice__node *from = side < self->output ? node->inputs[side] : self->plan;
        ICE__TRY(ice__keyed_add_side(&self->rows, run, from->schema, keys[side], 0));
    }
    return NULL;
}
