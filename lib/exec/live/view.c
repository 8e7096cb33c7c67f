/* Makes a live view's operators from its plan, and runs its transactions. */
#include "exec/live/view.h"

#include <inttypes.h>

#include "base/stack.h"
#include "exec/live/result.h"
#include "optimize/live/passes.h"
#include "optimize/passes.h"
#include "plan/explain.h"

/* Where the rows of one of the plan's leaves come in. */
typedef struct inlet {
    const ice__live_leaf *leaf;
    ice__live *live; /* gives all of the leaf's columns, and the position */
    bool *columns;
} inlet;

struct ice__view {
    const ice__settings *settings;
    ice__run run; /* lasts as long as the view, as its programs do */
    ice__live_plan plan;
    inlet *inlets; /* the inputs' first */
    ice__live *first, **last, *result;
    ice__memo operators; /* of each node */
    bool is_open;        /* whether a transaction is */
};

/* ---- Making a view ----------------------------------------------------------------------------
 */

static ice__live_maker *maker_of(const ice__node *node) {
    switch (node->kind) {
    case ICE__UNION: return ice__live_pass;
    case ICE__FILTER: return ice__live_filter;
    case ICE__PROJECT: return ice__live_project;
    case ICE__UNNEST: return ice__live_unnest;
    case ICE__SCAN: return ice__live_scan;
    case ICE__SORT: return ice__live_top;
    case ICE__JOIN: return node->join == ICE__JOIN_ASOF ? ice__live_nearest : ice__live_join;
    case ICE__GROUP: return ice__live_group_fits(node) ? ice__live_group : ice__live_redo;
    case ICE__LIMIT: return node->offset ? ice__live_redo : ice__live_pass;
    default: return ice__live_redo;
    }
}

static ice__live *operator_of(const ice__view *self, const ice__node *node) {
    return ice__memo_get(&self->operators, ice__memo_key(node));
}

static void enlist(ice__view *self, ice__live *live) {
    *self->last = live;
    self->last = &live->next;
}

static ice_error *add_operator(void *context, const ice__node *node, const ice__node **out) {
    (void)out;
    ice__view *self = context;
    ice__live *live = NULL;
    ICE__TRY(maker_of(node)(&self->run, node, &live));
    enlist(self, live);
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(ice__live_connect(operator_of(self, node->inputs[i]), live, i));
    for (inlet *in = self->inlets; in < self->inlets + self->plan.leaf_count; in++) {
        if (node->kind != ICE__SCAN || node->source != in->leaf->stand_in) continue;
        for (size_t i = 0; i < node->column_count; i++) in->columns[node->columns[i]] = true;
        ICE__TRY(ice__live_connect(in->live, live, 0));
    }
    return ice__memo_put(&self->operators, ice__memo_key(node), live);
}

static ice_error *add_operators(ice__view *self, const ice__planner *planner, ice__schema schema) {
    ice__run *run = &self->run;
    const ice__node *root = NULL;
    ICE__NEW(self->inlets, &run->arena, self->plan.leaf_count);
    for (size_t i = 0; i < self->plan.leaf_count; i++) {
        inlet *in = &self->inlets[i];
        in->leaf = &self->plan.leaves[i];
        ICE__NEW_ZEROED(in->columns, &run->arena, in->leaf->stand_in->schema.count);
        ICE__TRY(ice__live_pass(run, NULL, &in->live));
    }
    ICE__TRY(ice__node_rewrite(planner, self->plan.root, add_operator, self, &root));
    ICE__TRY(ice__live_result(run, root, schema, self->plan.order, &self->result));
    enlist(self, self->result);
    return ice__live_connect(operator_of(self, root), self->result, 0);
}

static ice_error *load(ice__view *self, inlet *in, const ice__node *plan, int64_t weight,
                       int64_t *position);

static ice_error *build(ice__view *self, const ice__node *plan, ice__source *const *inputs,
                        size_t input_count, bool optimize) {
    ICE__TRY(ice__run_begin(&self->run, self->settings));
    const ice__planner planner = {&self->run.arena, self->settings->isa};
    self->last = &self->first;
    self->operators.arena = planner.arena;
    self->is_open = true;
    ICE__TRY(ice__plan_live(&planner, plan, inputs, input_count, optimize, &self->plan));
    ICE__TRY(add_operators(self, &planner, plan->schema));
    for (inlet *in = self->inlets + input_count; in < self->inlets + self->plan.leaf_count; in++) {
        if (in->live->readers) ICE__TRY(load(self, in, in->leaf->constant, 1, &(int64_t){0}));
    }
    return NULL;
}

ice_error *ice__view_create(const ice__settings *settings, const ice__node *plan,
                            ice__source *const *inputs, size_t input_count, bool optimize,
                            ice__view **out) {
    *out = NULL;
    if (plan->is_volatile)
        return ice__fail(ICE_UNSUPPORTED, "a live view cannot read the clock, draw random numbers, "
                                          "or call a user's function that has no version");
    ice__view *self = ice__alloc_zeroed(settings->memory, 1, sizeof *self);
    ICE__NEED(self);
    self->settings = settings;
    ice_error *error = build(self, plan, inputs, input_count, optimize);
    if (error)
        ice__view_destroy(self);
    else
        *out = self;
    return error;
}

void ice__view_destroy(ice__view *view) {
    if (view) ice__run_end(&view->run);
    ice__free(view);
}

/* ---- Transactions -----------------------------------------------------------------------------
 */

static size_t position_column(const inlet *in) { return in->leaf->stand_in->schema.count - 1; }

ice__view_needs ice__view_needs_of(const ice__view *view, size_t input) {
    const inlet *in = &view->inlets[input];
    return (ice__view_needs){in->columns, in->columns[position_column(in)]};
}

/* What cancelled an earlier transaction, or came between two, does not cancel this one. */
static ice_error *open_transaction(ice__view *self) {
    if (self->is_open) return NULL;
    ice__run *run = &self->run;
    self->is_open = true;
    run->settings = *self->settings;
    run->cancelled = false;
    if (run->settings.cancellations) run->cancellations_at_start = *run->settings.cancellations;
    /* This may be another thread than the one that made the plan. */
    return ice__stack_check(self->plan.root->depth * ICE__STACK_FOR_NODE);
}

/* `places` says where each of the input's columns is in the change; NULL if it has them all. */
static ice_error *admit(const inlet *in, const ice__delta *change, const size_t *places,
                        const int64_t *positions) {
    ice__worker *worker = in->live->worker;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__schema schema = in->leaf->stand_in->schema;
    size_t last = position_column(in);
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, schema.count);
    for (size_t i = 0; i < last; i++)
        columns[i] = in->columns[i] ? change->batch.columns[places ? places[i] : i]
                                    : (ice__vector){ICE__TYPE(NULL)};
    columns[last] = (ice__vector){ICE__TYPE(INT64), (void *)positions};
    ice__delta all = {{columns, schema.count, change->batch.rows}, change->weights};
    ice_error *error = all.batch.rows <= worker->run->settings.batch_rows
                           ? ice__live_emit(in->live, &all)
                           : ice__delta_in_batches(worker, &all, ice__live_emit, in->live);
    ice__arena_rewind(&worker->scratch, mark);
    return error;
}

ice_error *ice__view_push(ice__view *view, size_t input, const ice__delta *change,
                          const int64_t *positions) {
    ICE__TRY(open_transaction(view));
    return admit(&view->inlets[input], change, NULL, positions);
}

typedef struct loader {
    ice__consumer consumer;
    const inlet *in;
    size_t *places;
    int64_t weight, *position;
} loader;

static ice_error *load_batch(ice__consumer *consumer, ice__worker *worker,
                             const ice__batch *batch) {
    const loader *self = (loader *)consumer;
    int64_t *weights = NULL, *positions = NULL;
    if (self->weight != 1) ICE__NEW(weights, &worker->scratch, batch->rows);
    if (self->in->columns[position_column(self->in)])
        ICE__NEW(positions, &worker->scratch, batch->rows);
    for (size_t i = 0; weights && i < batch->rows; i++) weights[i] = self->weight;
    for (size_t i = 0; positions && i < batch->rows; i++)
        positions[i] = *self->position + (int64_t)i;
    *self->position += (int64_t)batch->rows;
    return admit(self->in, &(ice__delta){*batch, weights}, self->places, positions);
}

static ice_error *load_in_run(loader *self, ice__run *run, const ice__node *plan) {
    ice__executor executor = {run, {&run->arena, run->settings.isa}, {.arena = &run->arena}};
    size_t *columns = NULL, count = 0, width = position_column(self->in);
    ICE__NEW(self->places, &run->arena, width);
    ICE__NEW(columns, &run->arena, width);
    for (size_t i = 0; i < width; i++) {
        self->places[i] = count;
        if (self->in->columns[i]) columns[count++] = i;
    }
    ice__stream *stream = NULL;
    ICE__TRY(ice__node_pick(&executor.planner, plan, columns, count, &plan));
    ICE__TRY(ice__prune_columns(&executor.planner, plan, &plan));
    ICE__TRY(ice__open(&executor, plan, NULL, &stream));
    return ice__read_in_order(run, stream, &self->consumer);
}

/* Gives an inlet the rows of a plan, which the ordinary operators run. */
static ice_error *load(ice__view *self, inlet *in, const ice__node *plan, int64_t weight,
                       int64_t *position) {
    ice__run run;
    ice_error *error = ice__run_begin(&run, self->settings);
    if (!error)
        error = load_in_run(&(loader){{load_batch}, in, NULL, weight, position}, &run, plan);
    ice__run_end(&run);
    return error;
}

ice_error *ice__view_load(ice__view *view, size_t input, ice__source *source, int64_t weight,
                          int64_t *position) {
    ice__arena arena = {0};
    const ice__node *scan = NULL;
    ICE__TRY(open_transaction(view));
    ice_error *error = ice__node_make(&(ice__planner){&arena, view->settings->isa},
                                      &(ice__node){ICE__SCAN, .source = source}, &scan);
    if (!error) error = load(view, &view->inlets[input], scan, weight, position);
    ice__arena_free(&arena);
    return error;
}

ice_error *ice__view_prepare(ice__view *view) {
    ICE__TRY(open_transaction(view));
    for (ice__live *live = view->first; live; live = live->next) {
        if (live->dirty && live->methods->flush) ICE__TRY(live->methods->flush(live));
    }
    return NULL;
}

static void end_transaction(ice__view *self, bool commit) {
    for (ice__live *live = self->first; live; live = live->next) {
        if (live->dirty && live->methods->end) live->methods->end(live, commit);
        if (commit) live->rows_given_last = live->rows_given;
        live->rows_given = 0;
        live->dirty = false;
    }
    ice__arena_reset(&self->run.workers->scratch);
    self->is_open = false;
}

void ice__view_commit(ice__view *view) { end_transaction(view, true); }

void ice__view_abandon(ice__view *view) { end_transaction(view, false); }

/* ---- Reading ----------------------------------------------------------------------------------
 */

static ice_error *read_result(ice__view *self, ice__result_reader *read, ice__source **out) {
    ice__run run;
    ice_error *error = ice__run_begin(&run, self->settings);
    if (!error) error = read(self->result, &run, out);
    ice__run_end(&run);
    return error;
}

ice_error *ice__view_rows(ice__view *view, ice__source **out) {
    return read_result(view, ice__live_result_rows, out);
}

ice_error *ice__view_take_changes(ice__view *view, ice__source **out) {
    return read_result(view, ice__live_result_take_changes, out);
}

ice_error *ice__view_prepared_changes(ice__view *view, ice__source **out) {
    *out = NULL;
    if (!view->result->dirty) return NULL;
    return read_result(view, ice__live_result_prepared_changes, out);
}

static ice__live_size size_of(const ice__live *live) {
    ice__live_size size = {0};
    if (live->methods->measure) live->methods->measure(live, &size);
    return size;
}

size_t ice__view_bytes(const ice__view *view) {
    size_t bytes = view->run.arena.bytes + view->run.workers->scratch.bytes;
    for (const ice__live *live = view->first; live; live = live->next) bytes += size_of(live).bytes;
    return bytes;
}

static void put_bytes(ice__buffer *out, size_t bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB"};
    size_t unit = 0;
    for (; bytes >= 10000 && unit + 1 < ICE__COUNT(units); unit++) bytes = (bytes + 500) / 1000;
    ice__buffer_format(out, "%zu %s", bytes, units[unit]);
}

static void put_rows(ice__buffer *out, uint64_t rows) {
    ice__buffer_format(out, "%" PRIu64 " row%s", rows, rows == 1 ? "" : "s");
}

static void put_size(const ice__live *live, ice__buffer *out) {
    ice__live_size size = size_of(live);
    ice__buffer_format(out, "keeps %s: ", live->methods->method);
    put_rows(out, size.rows);
    ice__buffer_put(out, ", ");
    put_bytes(out, size.bytes);
}

static void put_note(const void *view, const ice__node *node, ice__buffer *out) {
    const ice__live *live = operator_of(view, node);
    if (!live->methods->measure) return;
    ice__buffer_put(out, "  [");
    put_size(live, out);
    ice__buffer_put(out, "; last gave ");
    put_rows(out, live->rows_given_last);
    ice__buffer_put(out, "]");
}

ice_error *ice__view_explain(const ice__view *view, ice__buffer *out) {
    ice__buffer_put(out, "live view, ");
    put_bytes(out, ice__view_bytes(view));
    ice__buffer_put(out, " of memory in all  [");
    put_size(view->result, out);
    ice__buffer_put(out, "]\n");
    ICE__TRY(ice__explain_with_notes(view->plan.root, put_note, view, out));
    return ice__buffer_check(out);
}
