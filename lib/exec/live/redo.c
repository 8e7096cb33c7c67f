/* The live operator for whatever needs whole groups: windows, folds, medians, unusual as-of joins
 * and offsets. It keeps its inputs and its output by group, runs the ordinary operator over the
 * groups that were touched, and gives the difference from the output that it kept. */
#include "exec/live/keyed.h"
#include "io/batch_source.h"
#include "optimize/live/passes.h"

/* It starts as an ice__keyed_live does. */
typedef struct live_redo {
    ice__live live;
    ice__keyed rows; /* the inputs, then the output */
    size_t output;
    ice__source *sources[2];
    const ice__node *plan; /* the node over those */
    bool has_run;
} live_redo;

/* The rows of one side in the touched groups, oldest first within each. */
static ice_error *list_touched(const live_redo *self, size_t side, ice__arena *arena,
                               uint32_t **slots, size_t *count) {
    const ice__bag *keys = &self->rows.keys, *rows = &self->rows.sides[side];
    if (keys->touch_count == keys->count) return ice__bag_list(rows, arena, slots, count);
    ice__buffer found = {arena->memory};
    for (size_t i = 0; i < keys->touch_count; i++) {
        for (uint32_t slot = *ice__chain_head(&self->rows, side, ice__touch_at(keys, i)->slot);
             slot; slot = ice__chain_at(&self->rows, side, slot)->next) {
            if (ice__slot_at(rows, slot)->weight) ice__buffer_append(&found, &slot, sizeof slot);
        }
    }
    *count = found.length / sizeof **slots;
    *slots = found.failed ? NULL : ice__arena_alloc(arena, *count, sizeof **slots);
    for (size_t i = 0; *slots && i < *count; i++)
        (*slots)[*count - 1 - i] = ice__load_u32(found.bytes + i * sizeof **slots);
    ice__buffer_free(&found);
    ICE__NEED(*slots);
    return NULL;
}

static ice_error *show_inputs(live_redo *self, ice__arena *arena) {
    for (size_t side = 0; side < self->output; side++) {
        const ice__bag *rows = &self->rows.sides[side];
        uint32_t *slots = NULL;
        size_t count = 0;
        ice__batch batch;
        ICE__TRY(list_touched(self, side, arena, &slots, &count));
        ICE__TRY(ice__bag_repeat(rows, arena, &slots, &count));
        ICE__TRY(ice__bag_pick(rows, arena, slots, count, &batch));
        ice__batch_source_show(self->sources[side], batch);
    }
    return NULL;
}

static ice_error *retract_output(live_redo *self, ice__arena *arena) {
    ice__bag *output = &self->rows.sides[self->output];
    uint32_t *slots = NULL;
    size_t count = 0;
    ICE__TRY(list_touched(self, self->output, arena, &slots, &count));
    for (size_t i = 0; i < count; i++) {
        ICE__TRY(ice__bag_touch(output, slots[i]));
        ice__slot_at(output, slots[i])->weight = 0;
    }
    return NULL;
}

typedef struct output_taker {
    ice__consumer consumer;
    ice__bag *output;
} output_taker;

static ice_error *take_output(ice__consumer *self, ice__worker *worker, const ice__batch *batch) {
    return ice__bag_add(((output_taker *)self)->output, &worker->scratch, &(ice__delta){*batch},
                        NULL);
}

static ice_error *recompute(live_redo *self, ice__run *run) {
    ice__executor executor = {run, {&run->arena, run->settings.isa}, {.arena = &run->arena}};
    ice__stream *stream = NULL;
    ICE__TRY(show_inputs(self, &run->arena));
    ICE__TRY(retract_output(self, &run->arena));
    ICE__TRY(ice__open(&executor, self->plan, NULL, &stream));
    output_taker taker = {{take_output}, &self->rows.sides[self->output]};
    return ice__read_in_order(run, stream, &taker.consumer);
}

static ice_error *flush(ice__live *live) {
    live_redo *self = (live_redo *)live;
    for (size_t side = 0; side < self->output; side++)
        ICE__TRY(ice__keyed_settle(&self->rows, side));
    /* An aggregate without keys has a row from the start. */
    if (self->has_run && !self->rows.keys.touch_count) return NULL;
    self->has_run = true;
    ice__run run;
    ice_error *error = ice__run_begin(&run, &live->worker->run->settings);
    if (!error) error = recompute(self, &run);
    ice__run_end(&run);
    ICE__TRY(error);
    ICE__TRY(ice__keyed_settle(&self->rows, self->output));
    return ice__bag_changes(&self->rows.sides[self->output], live->worker, ice__weight_gained,
                            ice__live_emit, live);
}

/* What says a row's group, on each input and then on the output. */
static ice_error *group_keys(ice__run *run, const ice__node *node, ice__terms *out) {
    if (node->kind == ICE__JOIN) {
        ice__join_keys keys;
        ICE__TRY(ice__join_keys_of(&(ice__planner){&run->arena, run->settings.isa}, node, &keys));
        out[0] = out[2] = (ice__terms){keys.sides[0].items, keys.key_count};
        out[1] = (ice__terms){keys.sides[1].items, keys.key_count};
    } else if (node->kind == ICE__ANALYZE) {
        out[0] = out[1] = node->terms.items[0]->partition;
    } else {
        ice__term_list columns = {0};
        ICE__TRY(ice__node_columns(&(ice__planner){&run->arena}, node, &columns));
        out[0] = node->keys;
        out[1] = (ice__terms){columns.items, node->keys.count};
    }
    return NULL;
}

/* The ordinary operators take their last input's order from the input, but for a fold. */
static ice_error *plan_over_sources(live_redo *self, ice__run *run) {
    const ice__planner planner = {&run->arena, run->settings.isa};
    const ice__node *node = self->live.node, *inputs[2];
    ice__node draft = *node;
    for (size_t side = 0; side < node->input_count; side++) {
        ICE__TRY(ice__batch_source_create(&run->arena, node->inputs[side]->schema,
                                          &self->sources[side]));
        ICE__TRY(ice__node_make(&planner, &(ice__node){ICE__SCAN, .source = self->sources[side]},
                                &inputs[side]));
    }
    if (node->order.count && node->kind != ICE__FOLD) {
        ice__terms order;
        ICE__TRY(ice__order_of_last_input(&planner, node, &order));
        const ice__node **last = &inputs[node->input_count - 1];
        ICE__TRY(ice__node_over(
            &planner, *last, (ice__node){ICE__SORT, .order = order, .limit = ICE__NO_LIMIT}, last));
        draft.order.count = 0;
    }
    draft.inputs = inputs;
    draft.shared = false;
    draft.any_order = true;
    return ice__node_make(&planner, &draft, &self->plan);
}

ice_error *ice__live_redo(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {
        ice__keyed_push,    flush,
        ice__keyed_end,     ice__keyed_destroy,
        ice__keyed_measure, "its input and output, to redo touched groups"};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(live_redo)));
    live_redo *self = (live_redo *)*out;
    ice__terms keys[ICE__MOST_SIDES] = {0};
    self->output = node->input_count;
    ICE__TRY(group_keys(run, node, keys));
    for (size_t side = 0; side <= self->output; side++)
        ICE__TRY(ice__keyed_add_side(
            &self->rows, run, side < self->output ? node->inputs[side]->schema : node->schema,
            keys[side], 0));
    return plan_over_sources(self, run);
}
