#include "exec/live/result.h"

#include "column/cell.h"
#include "io/batch_source.h"
#include "plan/verbs/signed.h"

typedef struct live_result {
    ice__live live;
    ice__schema schema;
    size_t weight_column; /* if the rows are signed already; or ICE__NONE */
    ice__terms order;
    ice__bag rows;
    ice__bag untaken; /* without that column, and those that only give the order */
    bool was_taken;   /* until then every row is a change, and `untaken` is empty */
} live_result;

static ice_error *push(ice__live *live, size_t side, const ice__delta *change) {
    (void)side;
    return ice__bag_add(&((live_result *)live)->rows, live->worker, change, NULL);
}

typedef struct tally {
    ice__bag *changes;
    ice__worker *worker;
    size_t weight_column;
} tally;

/* Multiplies one column into the weights, and takes it out. */
static ice_error *weigh_by(ice__arena *arena, size_t column, ice__delta *change) {
    ice__batch *batch = &change->batch;
    ice__vector own, *columns = NULL;
    int64_t *weights = NULL;
    ICE__TRY(ice__vector_flatten(arena, &batch->columns[column], batch->rows, &own));
    ICE__NEW(weights, arena, batch->rows);
    for (size_t row = 0; row < batch->rows; row++) {
        ice__i128 copies = ice__is_valid(&own, row) ? ice__cell_integer(&own, row) : 0;
        if (__builtin_mul_overflow(copies, ice__weight_of(change->weights, row), &weights[row]))
            return ice__weight_overflow();
    }
    ICE__NEW(columns, arena, batch->column_count - 1);
    for (size_t i = 0; i + 1 < batch->column_count; i++)
        columns[i] = batch->columns[i + (i >= column)];
    *change = (ice__delta){{columns, batch->column_count - 1, batch->rows}, weights};
    return NULL;
}

static ice_error *add_change(void *context, const ice__delta *change) {
    const tally *self = context;
    ice__delta shown = *change;
    if (self->weight_column != ICE__NONE)
        ICE__TRY(weigh_by(&self->worker->scratch, self->weight_column, &shown));
    shown.batch.column_count = self->changes->schema.count;
    return ice__bag_add(self->changes, self->worker, &shown, NULL);
}

static ice_error *tally_transaction(live_result *self, ice__worker *worker, ice__bag *changes) {
    return ice__bag_changes(&self->rows, worker, ice__weight_gained, add_change,
                            &(tally){changes, worker, self->weight_column});
}

static ice_error *flush(ice__live *live) {
    live_result *self = (live_result *)live;
    for (size_t i = 0; i < self->rows.touch_count; i++) {
        ICE__TRY(ice__poll_in_round(live->worker, i));
        if (ice__slot_at(&self->rows, ice__touch_at(&self->rows, i)->slot)->weight < 0)
            return ice__fail(ICE_INVALID, "a row left a live view that was not in it");
    }
    return self->was_taken ? tally_transaction(self, live->worker, &self->untaken) : NULL;
}

static void end(ice__live *live, bool commit) {
    ice__bag_end(&((live_result *)live)->rows, commit);
    ice__bag_end(&((live_result *)live)->untaken, commit);
}

static void destroy(ice__live *live) {
    ice__bag_free(&((live_result *)live)->rows);
    ice__bag_free(&((live_result *)live)->untaken);
}

static void measure(const ice__live *live, ice__live_size *size) {
    ice__measure_bag(&((const live_result *)live)->rows, size);
    size->bytes += ice__bag_bytes(&((const live_result *)live)->untaken);
}

ice_error *ice__live_result(ice__run *run, const ice__node *root, ice__schema schema,
                            ice__terms order, ice__live **out) {
    static const ice__live_class methods = {push, flush, end, destroy, measure, "the result"};
    ICE__NEED(*out = ice__live_new(run, &methods, NULL, sizeof(live_result)));
    live_result *self = (live_result *)*out;
    self->schema = schema;
    self->weight_column = ice__schema_find(schema, ICE__MULTIPLICITY);
    if (self->weight_column != ICE__NONE &&
        !ice__is_integer(schema.fields[self->weight_column].type))
        return ice__fail(ICE_TYPE, "column \"" ICE__MULTIPLICITY "\" must hold integers, since the "
                                   "changes use that name: rename it");
    self->order = order;
    self->rows = (ice__bag){run->settings.memory, root->schema, true};
    ice__field *fields = NULL;
    size_t count = 0;
    ICE__NEW(fields, &run->arena, schema.count);
    for (size_t i = 0; i < schema.count; i++)
        if (i != self->weight_column) fields[count++] = schema.fields[i];
    self->untaken = (ice__bag){run->settings.memory, {fields, count}};
    return NULL;
}

/* Copies the rows of a batch of `from`, sorted, with its first columns as those of `to`. */
static ice_error *collect(ice__run *run, ice__batch batch, ice__schema from, ice__terms order,
                          ice__schema to, ice__source **out) {
    ice__executor executor = {run, {&run->arena, run->settings.isa}, {.arena = &run->arena}};
    ice__source *source = NULL;
    const ice__node *plan = NULL;
    ICE__TRY(ice__batch_source_create(&run->arena, from, &source));
    ice__batch_source_show(source, batch);
    ICE__TRY(ice__node_make(&executor.planner, &(ice__node){ICE__SCAN, .source = source}, &plan));
    if (order.count)
        ICE__TRY(ice__node_over(&executor.planner, plan,
                                (ice__node){ICE__SORT, .order = order, .limit = ICE__NO_LIMIT},
                                &plan));
    ICE__TRY(ice__node_pick(&executor.planner, plan, NULL, to.count, &plan));
    return ice__execute(&executor, plan, to, out);
}

ice_error *ice__live_result_rows(ice__live *result, ice__run *run, ice__source **out) {
    const live_result *self = (live_result *)result;
    uint32_t *slots = NULL;
    size_t count = 0;
    ice__batch batch;
    ICE__TRY(ice__bag_list(&self->rows, run, &slots, &count));
    ICE__TRY(ice__bag_repeat(&self->rows, &run->arena, &slots, &count));
    ICE__TRY(ice__bag_pick(&self->rows, &run->arena, slots, count, &batch));
    return collect(run, batch, self->rows.schema, self->order, self->schema, out);
}

/* All the rows of a bag, with their weights. */
static ice_error *contents_of(const ice__bag *bag, ice__run *run, ice__delta *out) {
    ice__arena *arena = &run->arena;
    uint32_t *slots = NULL;
    int64_t *weights = NULL;
    size_t count = 0;
    ICE__TRY(ice__bag_list(bag, run, &slots, &count));
    ICE__NEW(weights, arena, count);
    for (size_t i = 0; i < count; i++) weights[i] = ice__slot_at(bag, slots[i])->weight;
    out->weights = weights;
    return ice__bag_pick(bag, arena, slots, count, &out->batch);
}

static ice_error *collect_changes(const ice__bag *changes, ice__run *run, ice__source **out) {
    ice__schema shown = changes->schema;
    ice__field *fields = NULL;
    ice__delta all;
    ICE__NEW(fields, &run->arena, shown.count + 1);
    for (size_t i = 0; i < shown.count; i++) fields[i] = shown.fields[i];
    fields[shown.count] = (ice__field){ICE__MULTIPLICITY, ICE__TYPE(INT64)};
    ice__schema schema = {fields, shown.count + 1};
    ICE__TRY(contents_of(changes, run, &all));
    ICE__TRY(ice__delta_as_batch(&run->arena, &all, &all.batch));
    return collect(run, all.batch, schema, (ice__terms){0}, schema, out);
}

ice_error *ice__live_result_take_changes(ice__live *result, ice__run *run, ice__source **out) {
    live_result *self = (live_result *)result;
    ice_error *error = NULL;
    if (!self->was_taken) {
        ice__delta all;
        ICE__TRY(contents_of(&self->rows, run, &all));
        error = ice__delta_in_batches(run->workers, &all, add_change,
                                      &(tally){&self->untaken, run->workers, self->weight_column});
    }
    if (!error) error = collect_changes(&self->untaken, run, out);
    if (!error || !self->was_taken) ice__bag_free(&self->untaken);
    self->was_taken |= !error;
    return error;
}

ice_error *ice__live_result_prepared_changes(ice__live *result, ice__run *run, ice__source **out) {
    live_result *self = (live_result *)result;
    ice__bag changes = {run->settings.memory, self->untaken.schema};
    ice_error *error = tally_transaction(self, run->workers, &changes);
    ice__bag_end(&changes, true);
    *out = NULL;
    if (!error && changes.count) error = collect_changes(&changes, run, out);
    ice__bag_free(&changes);
    return error;
}
