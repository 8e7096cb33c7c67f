/* The group operator: evaluates keys and arguments, and sends them down the lanes of a grouping. */
#include "exec/group/grouping.h"
#include "exec/group/ranks.h"
#include "exec/operator.h"
#include "kernel/aggregate/aggregates.h"
#include "kernel/masks.h"
#include "plan/expr.h"
#include "plan/function.h"

/* A row's position is its morsel, then its place among that morsel's rows. */
#define POSITION_BITS 36
/* Workers pause after about this many morsels each. */
#define ROUND_MORSELS 32

/* The distinct values of an aggregate's arguments within each group, found by a grouping of their
 * own. */
typedef struct distinct_values {
    const ice__aggregate_use *use; /* over the evaluated columns */
    ice__group_layout layout;
    ice__lane lane;
    ice__grouping *grouping;
} distinct_values;

/* A quantile of all the rows, which is found apart. Its lane then brings the answer to a `max`. */
typedef struct lone_quantile {
    const ice__aggregate_use *use;
    ice__ranks *ranks;
    bool fills_ranks; /* else an earlier one has the same values */
} lone_quantile;

typedef struct row_counter {
    uint64_t rows;
    char apart[56];
} row_counter;

typedef struct group_operator {
    ice__sink sink;
    ice__run *run;
    const ice__planner *planner;
    const ice__node *node;
    ice__term_list evaluated; /* the keys, then what the aggregates read */
    ice__program *program;
    bool wants_position; /* a last column, after the evaluated ones */
    row_counter *counters;
    ice__group_layout layout;
    ice__lane *lanes; /* the shared one, then one for each of `distincts` and of `quantiles` */
    distinct_values *distincts;
    lone_quantile *quantiles;
    size_t distinct_count, quantile_count;
    bool skips_shared_lane; /* the others bring every group anyway */
    ice__grouping *grouping;
} group_operator;

static ice_error *column_for(group_operator *self, const ice__term *term, size_t *column) {
    if (term->kind == ICE__TERM_SORT_KEY) term = term->args.items[0];
    return ice__term_list_intern(&self->run->arena, &self->evaluated, term, column);
}

/* A sum and a mean of one column, or a variance and a deviation, differ only in how they finish. */
static bool same_state(const ice__aggregate_use *a, const ice__aggregate_use *b) {
    const ice__aggregator *x = a->term->aggregator, *y = b->term->aggregator;
    return x->step &&
           ice__keyword_position("sum,mean,var,std,cov,corr", a->term->function->name) !=
               ICE__NONE &&
           x->step == y->step && x->state_size == y->state_size &&
           a->term->distinct == b->term->distinct && a->where == b->where &&
           a->arg_count == b->arg_count &&
           memcmp(a->args, b->args, a->arg_count * sizeof *a->args) == 0;
}

/* Whether, without keys, only plain quantiles need all their values at once. */
static bool has_lone_quantiles(const ice__node *node) {
    for (size_t i = 0; i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        if (term->aggregator->of_groups &&
            (term->distinct || term->aggregator->of_groups != ice__interpolated_quantile.of_groups))
            return false;
    }
    return !node->keys.count;
}

static ice_error *plan_quantile(group_operator *self, ice__aggregate_use *use) {
    lone_quantile *own = &self->quantiles[self->quantile_count++], *earlier = self->quantiles;
    *own = (lone_quantile){use};
    while (earlier->use->args[0] != use->args[0] || earlier->use->where != use->where) earlier++;
    if ((own->fills_ranks = earlier == own)) ICE__TRY(ice__ranks_create(self->run, &own->ranks));
    own->ranks = earlier->ranks;
    return ice__term_call(self->planner, "max", ICE__TERMS(use->term->args.items[0]), &use->term);
}

static ice_error *plan_use(group_operator *self, size_t index, ice__aggregate_use *out) {
    const ice__term *term = self->node->terms.items[index];
    size_t *args = NULL;
    ICE__NEW(args, &self->run->arena, term->args.count + term->order.count + 1);
    *out = (ice__aggregate_use){term, index, self->layout.stride, args, .where = ICE__NONE};

    for (size_t i = 0; i < term->args.count; i++)
        ICE__TRY(column_for(self, term->args.items[i], &args[out->arg_count++]));
    for (size_t i = 0; i < term->order.count; i++)
        ICE__TRY(column_for(self, term->order.items[i], &args[out->arg_count++]));
    self->wants_position |= term->aggregator->wants_position;
    if (term->where) ICE__TRY(column_for(self, term->where, &out->where));
    if (term->aggregator->of_groups && self->quantiles) ICE__TRY(plan_quantile(self, out));
    for (const ice__aggregate_use *earlier = self->layout.aggregates;
         earlier < out && !out->borrows_state; earlier++) {
        out->borrows_state = same_state(earlier, out);
        if (out->borrows_state) out->offset = earlier->offset;
    }
    if (!out->borrows_state) self->layout.stride += out->term->aggregator->state_size;
    return NULL;
}

static ice_error *plan_columns(group_operator *self, ice__schema *out) {
    ice__arena *arena = &self->run->arena;
    const ice__node *node = self->node;
    ice__aggregate_use *uses = NULL;
    ICE__NEW(uses, arena, node->terms.count);
    if (has_lone_quantiles(node)) ICE__NEW(self->quantiles, arena, node->terms.count);
    self->layout =
        (ice__group_layout){{node->schema.fields, node->keys.count}, uses, node->terms.count};
    ICE__TRY(ice__term_list_add_all(arena, &self->evaluated, node->keys));
    for (size_t i = 0; i < node->terms.count; i++) ICE__TRY(plan_use(self, i, &uses[i]));
    if (self->layout.stride == 24 || self->layout.stride == 56) self->layout.stride += 8;
    ICE__TRY(ice__program_compile(self->run, ice__terms_of(self->evaluated), &self->program));

    ice__field *fields = NULL;
    size_t count = self->evaluated.count;
    ICE__NEW(fields, arena, count + 1);
    for (size_t i = 0; i < count; i++) fields[i] = (ice__field){"", self->evaluated.items[i]->type};
    fields[count] = (ice__field){"", ICE__TYPE(INT64)};
    for (size_t i = 0; i < node->terms.count; i++) {
        if (uses[i].term->aggregator->wants_position)
            ((size_t *)uses[i].args)[uses[i].arg_count++] = count;
    }
    *out = (ice__schema){fields, count + self->wants_position};
    return NULL;
}

static ice_error *plan_distinct(group_operator *self, const ice__aggregate_use *use,
                                ice__schema columns) {
    ice__arena *arena = &self->run->arena;
    size_t key_count = self->layout.keys.count, *args = NULL;
    ice__field *fields = NULL;
    ice__aggregate_use *own = ice__arena_copy(arena, use, 1, sizeof *own);
    ICE__NEED(own);
    ICE__NEW(args, arena, use->arg_count);
    ICE__NEW(fields, arena, key_count + use->arg_count);
    for (size_t i = 0; i < key_count; i++) fields[i] = columns.fields[i];
    for (size_t i = 0; i < use->arg_count; i++)
        fields[args[i] = key_count + i] = columns.fields[use->args[i]];
    own->args = args;
    own->where = ICE__NONE;
    ice__schema schema = {fields, key_count + use->arg_count};
    distinct_values *values = &self->distincts[self->distinct_count++];
    *values = (distinct_values){use, {schema}, {schema}};
    self->lanes[self->distinct_count] = (ice__lane){schema, own, 1};
    self->skips_shared_lane |= use->where == ICE__NONE;
    return ice__grouping_create(self->run, &values->layout, &values->lane, 1, &values->grouping);
}

static ice_error *plan_quantile_lane(group_operator *self, size_t index) {
    static const size_t first_column = 0;
    const ice__aggregate_use *use = self->quantiles[index].use;
    ice__aggregate_use *own = NULL;
    ice__field *answer = NULL;
    ICE__NEW(own, &self->run->arena, 1);
    ICE__NEW(answer, &self->run->arena, 1);
    *answer = (ice__field){"", use->term->type};
    *own = (ice__aggregate_use){use->term, use->index, use->offset, &first_column, 1, ICE__NONE};
    self->lanes[1 + self->distinct_count + index] = (ice__lane){{answer, 1}, own, 1};
    self->skips_shared_lane = true;
    return NULL;
}

static ice_error *plan_lanes(group_operator *self, ice__schema columns) {
    ice__arena *arena = &self->run->arena;
    size_t count = self->layout.aggregate_count, shared_count = 0;
    const ice__aggregate_use *uses = self->layout.aggregates;
    ice__aggregate_use *shared = NULL;
    ICE__NEW(shared, arena, count);
    ICE__NEW(self->lanes, arena, count + 1);
    ICE__NEW(self->distincts, arena, count);
    bool whole_groups = false;
    for (size_t i = 0; i < count; i++) whole_groups |= uses[i].term->aggregator->of_groups != NULL;
    for (size_t i = 0; i < count; i++) {
        bool is_lone_quantile = uses[i].term != self->node->terms.items[i];
        if (uses[i].borrows_state || is_lone_quantile) continue;
        /* Which row comes first does not depend on whether repeats are dropped. */
        if (uses[i].term->distinct && !whole_groups && !uses[i].term->aggregator->wants_position)
            ICE__TRY(plan_distinct(self, &uses[i], columns));
        else
            shared[shared_count++] = uses[i];
    }
    for (size_t i = 0; i < self->quantile_count; i++) ICE__TRY(plan_quantile_lane(self, i));
    self->lanes[0] = (ice__lane){columns, shared, shared_count};
    self->skips_shared_lane &= !shared_count;
    return ice__grouping_create(self->run, &self->layout, self->lanes,
                                1 + self->distinct_count + self->quantile_count, &self->grouping);
}

static ice_error *add_positions(group_operator *self, ice__worker *worker, ice__batch *batch) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, batch->column_count + 1);
    memcpy(columns, batch->columns, batch->column_count * sizeof *columns);
    ICE__TRY(ice__vector_new(&worker->scratch, ICE__TYPE(INT64), batch->rows,
                             &columns[batch->column_count]));
    uint64_t *positions = columns[batch->column_count++].values;
    uint64_t first = ((uint64_t)worker->task << POSITION_BITS) + self->counters[worker->index].rows;
    for (size_t row = 0, rows = batch->rows; row < rows; row++) positions[row] = first + row;
    self->counters[worker->index].rows += batch->rows;
    batch->columns = columns;
    return NULL;
}

static ice_error *add_distinct(const group_operator *self, const distinct_values *values,
                               ice__worker *worker, const ice__batch *batch) {
    const ice__aggregate_use *use = values->use;
    size_t key_count = self->layout.keys.count;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, key_count + use->arg_count);
    for (size_t i = 0; i < key_count + use->arg_count; i++)
        columns[i] = batch->columns[i < key_count ? i : use->args[i - key_count]];
    ice__batch rows = {columns, key_count + use->arg_count, batch->rows};
    if (use->where != ICE__NONE) {
        ice__vector where;
        uint32_t *picks = NULL;
        ICE__NEW(picks, &worker->scratch, batch->rows + 64);
        ICE__TRY(ice__vector_flatten(&worker->scratch, &batch->columns[use->where], batch->rows,
                                     &where));
        size_t count = ICE__FOR_ISA(ice__masks, self->run->settings.isa)
                           ->select(where.values, where.valid, batch->rows, picks);
        ICE__TRY(ice__batch_pick(&worker->scratch, &rows, picks, count, &rows));
    }
    return rows.rows ? ice__grouping_add(values->grouping, worker, 0, &rows) : NULL;
}

static ice_error *add_batch(ice__consumer *consumer, ice__worker *worker, const ice__batch *input) {
    group_operator *self = (group_operator *)consumer;
    ice__batch batch;
    ICE__TRY(ice__program_run(self->program, worker, input, &batch));
    if (self->wants_position) ICE__TRY(add_positions(self, worker, &batch));
    for (size_t i = 0; i < self->distinct_count; i++)
        ICE__TRY(add_distinct(self, &self->distincts[i], worker, &batch));
    for (size_t i = 0; i < self->quantile_count; i++) {
        const ice__aggregate_use *use = self->quantiles[i].use;
        if (self->quantiles[i].fills_ranks)
            ICE__TRY(ice__ranks_add(self->quantiles[i].ranks, worker, &batch.columns[use->args[0]],
                                    use->where == ICE__NONE ? NULL : &batch.columns[use->where],
                                    batch.rows));
    }
    return self->skips_shared_lane ? NULL : ice__grouping_add(self->grouping, worker, 0, &batch);
}

static ice_error *end_morsel(ice__sink *sink, ice__worker *worker) {
    group_operator *self = (group_operator *)sink;
    self->counters[worker->index].rows = 0;
    return ice__grouping_end_morsel(self->grouping, worker);
}

static ice_error *drain_in_rounds(group_operator *self, ice__stream *rows) {
    size_t round = ROUND_MORSELS * self->run->settings.threads;
    for (size_t first = 0; first < rows->morsel_count; first += round) {
        if (first) ICE__TRY(ice__grouping_pause(self->grouping));
        for (size_t i = 0; first && i < self->distinct_count; i++)
            ICE__TRY(ice__grouping_pause(self->distincts[i].grouping));
        ICE__TRY(ice__drain_range(self->run, rows, first,
                                  ICE__MIN(first + round, rows->morsel_count), &self->sink));
    }
    ice__stream_finish(rows);
    return NULL;
}

typedef struct lane_feeder {
    ice__sink sink;
    ice__grouping *grouping;
    size_t lane;
} lane_feeder;

static ice_error *feed_lane(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const lane_feeder *self = (lane_feeder *)consumer;
    return ice__grouping_add(self->grouping, worker, self->lane, batch);
}

static ice_error *feed_quantiles(const group_operator *self) {
    for (size_t i = 0; i < self->quantile_count; i++) {
        const lone_quantile *own = &self->quantiles[i];
        double value = 0;
        bool exists = false;
        ICE__TRY(ice__ranks_quantile(
            own->ranks, self->node->terms.items[own->use->index]->aggregator, &value, &exists));
        ice__batch answer = {&(ice__vector){ICE__TYPE(FLOAT64), &value}, 1, 1};
        if (exists)
            ICE__TRY(ice__grouping_add(self->grouping, self->run->workers,
                                       1 + self->distinct_count + i, &answer));
    }
    for (size_t i = 0; i < self->quantile_count; i++) ice__ranks_clear(self->quantiles[i].ranks);
    return NULL;
}

ice_error *ice__open_group(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                           ice__stream **out) {
    ice__run *run = executor->run;
    group_operator *self = NULL;
    ice__schema columns;
    ICE__NEW(self, &run->arena, 1);
    *self = (group_operator){{{add_batch}, end_morsel}, run, &executor->planner, node};
    ICE__NEW_ZEROED(self->counters, &run->arena, run->settings.threads);
    ICE__TRY(plan_columns(self, &columns));
    ICE__TRY(plan_lanes(self, columns));

    ice__stream *rows = NULL;
    ICE__TRY(ice__hints_through(run, hints, node->keys, &hints));
    ICE__TRY(ice__open(executor, node->inputs[0], hints, &rows));
    ICE__TRY(ice__grouping_expect(self->grouping, rows->morsel_count));
    ICE__TRY(drain_in_rounds(self, rows));
    for (size_t i = 0; i < self->distinct_count; i++) {
        ICE__TRY(ice__grouping_finish(self->distincts[i].grouping, &rows));
        ICE__TRY(ice__drain(run, rows, &(lane_feeder){{{feed_lane}}, self->grouping, i + 1}.sink));
    }
    ICE__TRY(feed_quantiles(self));
    return ice__grouping_finish(self->grouping, out);
}
