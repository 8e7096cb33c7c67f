#include "exec/recursion.h"

#include "base/poll.h"
#include "column/column.h"
#include "exec/kept.h"
#include "exec/operator.h"
#include "io/batch_source.h"
#include "kernel/nested/items.h"
#include "optimize/passes.h"
#include "plan/conditions.h"
#include "plan/functions/expect.h"

/* The step is optimised again when a round's size has changed by this factor. */
#define REPLANNING_FACTOR 8

/* The scans of a step: the last round, all rounds, and then one for each list but the first. */
enum { LAST_ROUND, ALL_ROUNDS, FIRST_INPUT };

/* The options of the call. */
typedef struct loop {
    const ice__node *step;
    const ice__node *const *scans;
    size_t scan_count;
    const ice__settings *settings;
} loop;

/* ---- Running --------------------------------------------------------------------------------- */

typedef struct runner {
    const loop *loop;
    const ice__call *call;
    ice__arena arena;
    ice__source **sources; /* for the scans */
    const ice__node *step, *optimized;
    size_t planned_rows;
    ice__rows result;
} runner;

static ice_error *use_own_source(void *context, const ice__node *node, const ice__node **out) {
    runner *self = context;
    for (size_t i = 0; i < self->loop->scan_count; i++) {
        if (node->source != self->loop->scans[i]->source) continue;
        ice__node draft = *node;
        draft.source = self->sources[i];
        return ice__node_make(&(ice__planner){&self->arena, self->call->isa}, &draft, out);
    }
    return NULL;
}

/* Threads share the loop, so each call has sources of its own. */
static ice_error *prepare(runner *self) {
    const loop *plan = self->loop;
    ICE__NEED(self->sources = ice__arena_alloc(&self->arena, plan->scan_count, sizeof(void *)));
    for (size_t i = 0; i < plan->scan_count; i++)
        ICE__TRY(ice__batch_source_create(&self->arena, plan->scans[i]->schema, &self->sources[i]));
    ICE__TRY(ice__rows_init(&self->result, self->arena.memory, plan->scans[LAST_ROUND]->schema));
    return ice__node_rewrite(&(ice__planner){&self->arena, self->call->isa}, plan->step,
                             use_own_source, self, &self->step);
}

static ice_error *rows_of_list(runner *self, size_t arg, size_t row, ice__batch *out) {
    const ice__vector *lists = &self->call->args[arg];
    ice__span span = ice__span_at(lists, row);
    *out = (ice__batch){0};
    if (!span.length) return NULL;
    ice__batch all = {lists->children->children, lists->children->type->children.count,
                      lists->item_count};
    return ice__batch_slice(&self->arena, &all, span.start, span.length, out);
}

static ice_error *show_result_from(runner *self, ice__run *run, size_t scan, size_t first) {
    ice__batch rows;
    ICE__TRY(ice__batch_slice(&run->arena, &self->result.batch, first,
                              self->result.batch.rows - first, &rows));
    ice__batch_source_show(self->sources[scan], rows);
    return NULL;
}

static ice_error *run_round(runner *self, ice__run *run, size_t first, size_t last_round) {
    ICE__TRY(show_result_from(self, run, ALL_ROUNDS, first));
    ICE__TRY(show_result_from(self, run, LAST_ROUND, last_round));
    size_t rows = self->result.batch.rows - last_round;
    if (rows > self->planned_rows * REPLANNING_FACTOR ||
        rows * REPLANNING_FACTOR < self->planned_rows) {
        ICE__TRY(ice__optimize(&(ice__planner){&self->arena, self->call->isa}, self->step,
                               &self->optimized));
        self->planned_rows = rows;
    }
    ice__executor executor = {run, {&run->arena, self->call->isa}, {.arena = &run->arena}};
    ice__stream *stream = NULL;
    ice__kept *kept = NULL;
    ICE__TRY(ice__open(&executor, self->optimized, NULL, &stream));
    ICE__TRY(ice__keep_rows(run, self->optimized->schema, stream, ICE__ALL_ROWS, &kept));
    for (size_t chunk = 0; chunk < kept->chunk_count; chunk++) {
        ice__batch batch;
        ICE__TRY(ice__kept_load_chunk(kept, &run->arena, chunk, &batch));
        ICE__TRY(ice__rows_append(&self->result, &batch));
    }
    return self->result.batch.rows > ICE__MAX_ITEMS ? ice__too_many_items() : NULL;
}

static ice_error *run_rounds(runner *self, size_t row) {
    ice__batch rows;
    for (size_t arg = 1; arg < self->call->arg_count; arg++) {
        ICE__TRY(rows_of_list(self, arg, row, &rows));
        ice__batch_source_show(self->sources[FIRST_INPUT + arg - 1], rows);
    }
    size_t first = self->result.batch.rows;
    ICE__TRY(rows_of_list(self, 0, row, &rows));
    if (rows.rows) ICE__TRY(ice__rows_append(&self->result, &rows));
    /* The host's hooks are for the thread that began the query, and the outer run calls them. */
    ice__settings settings = *self->loop->settings;
    settings.interrupted = NULL;
    settings.progress = NULL;
    for (size_t round = 0, start = first, end; start < (end = self->result.batch.rows); round++) {
        if (round == ICE__MOST_ROUNDS)
            return ice__fail(ICE_UNSUPPORTED, "a recursive CTE has not ended after %d rounds",
                             ICE__MOST_ROUNDS);
        ICE__TRY(ice__poll_here());
        ice__run run;
        ice_error *error = ice__run_begin(&run, &settings);
        run.now = self->call->now;
        if (!error) error = run_round(self, &run, first, start);
        ice__run_end(&run);
        ICE__TRY(error);
        start = end;
    }
    ((ice__span *)self->call->out->values)[row] =
        (ice__span){(uint32_t)first, (uint32_t)(self->result.batch.rows - first)};
    return NULL;
}

static ice_error *run_all_rows(runner *self) {
    const ice__call *call = self->call;
    ICE__TRY(prepare(self));
    for (size_t row = 0; row < call->rows; row++) ICE__TRY(run_rounds(self, row));
    ice__vector records = {ice__item_type(call->out->type), .children = self->result.vectors};
    ICE__NEW(call->out->children, call->arena, 1);
    call->out->item_count = self->result.batch.rows;
    return ice__vector_copy(call->arena, &records, call->out->item_count, call->out->children);
}

static ice_error *run_loop(const ice__call *call) {
    runner self = {call->options, call, {.memory = call->arena->memory}};
    ice_error *error = run_all_rows(&self);
    ice__rows_free(&self.result);
    ice__arena_free(&self.arena);
    return error;
}

const ice__node *ice__repeated_step(const ice__term *term) {
    return term->kernel == run_loop ? ((const loop *)term->detail)->step : NULL;
}

/* ---- Planning -------------------------------------------------------------------------------- */

static ice_error *stand_in(const ice__planner *planner, ice__schema schema, ice__digest identity,
                           const ice__node **out) {
    ice__source *source = NULL;
    ICE__TRY(ice__batch_source_create(planner->arena, schema, &source));
    source->identity = identity;
    return ice__node_make(planner, &(ice__node){ICE__SCAN, .source = source}, out);
}

ice_error *ice__last_round(const ice__planner *planner, ice__schema schema, size_t number,
                           const ice__node **out) {
    ice__digest identity = {number};
    ice__digest_text(&identity, "the last round");
    return stand_in(planner, schema, identity, out);
}

typedef struct builder {
    const ice__planner *planner;
    const ice__node **scans;
    size_t scan_count;
    ice__memo repeated, cut;
    const ice__node *lists; /* one row, with a list for each input */
} builder;

/* Adds a node's rows to the lists, as structs. */
static ice_error *add_list(builder *self, const ice__node *node) {
    const ice__planner *planner = self->planner;
    ice__term_list fields = {0};
    const ice__term *term = NULL;
    /* A struct needs a field, so without columns its name is also its value. */
    for (size_t i = 0; i < ICE__MAX(node->schema.count, 1); i++) {
        const char *name = ice__arena_format(planner->arena, "f%zu", i + 1);
        ICE__NEED(name);
        ICE__TRY(ice__text_term(planner, ice__string_from(name, strlen(name)), &term));
        ICE__TRY(ice__term_list_add(planner->arena, &fields, term));
        if (node->schema.count) ICE__TRY(ice__node_column(planner, node, i, &term));
        ICE__TRY(ice__term_list_add(planner->arena, &fields, term));
    }
    ICE__TRY(ice__term_call(planner, "struct", ice__terms_of(fields), &term));
    ICE__TRY(ice__term_call(planner, "collect", ICE__TERMS(term), &term));
    ICE__TRY(
        ice__node_over(planner, node, (ice__node){ICE__GROUP, .terms = ICE__TERMS(term)}, &node));
    if (self->lists)
        ICE__TRY(
            ice__node_join(planner, ICE__JOIN_SINGLE, self->lists, node, (ice__terms){0}, &node));
    self->lists = node;
    return NULL;
}

static bool is_repeated(const builder *self, const ice__node *node) {
    return ice__memo_get(&self->repeated, ice__memo_key(node)) != NULL;
}

/* A join without conditions is repeated, since its sides may only meet through the last round. */
static ice_error *note_repeated(void *context, const ice__node *node, const ice__node **out) {
    builder *self = context;
    (void)out;
    bool repeats = node->is_volatile || node->source == self->scans[LAST_ROUND]->source ||
                   node->source == self->scans[ALL_ROUNDS]->source ||
                   (node->kind == ICE__JOIN && node->join == ICE__JOIN_INNER && !node->terms.count);
    for (size_t i = 0; i < node->input_count; i++) repeats |= is_repeated(self, node->inputs[i]);
    return repeats ? ice__memo_put(&self->repeated, ice__memo_key(node), node) : NULL;
}

/* Replaces each part of the step that is the same in all rounds by a scan of its list. */
static ice_error *cut_inputs(builder *self, const ice__node *node, const ice__node **out) {
    if ((*out = ice__memo_get(&self->cut, ice__memo_key(node)))) return NULL;
    if (is_repeated(self, node)) {
        const ice__node **inputs =
            ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *));
        ICE__NEED(inputs);
        for (size_t i = 0; i < node->input_count; i++)
            ICE__TRY(cut_inputs(self, node->inputs[i], &inputs[i]));
        ICE__TRY(ice__node_with_inputs(self->planner, node, inputs, out));
    } else {
        ICE__TRY(add_list(self, node));
        ICE__TRY(stand_in(self->planner, node->schema, (ice__digest){self->scan_count}, out));
        self->scans[self->scan_count++] = *out;
    }
    return ice__memo_put(&self->cut, ice__memo_key(node), *out);
}

static ice_error *drop_repeats(const ice__planner *planner, const ice__node **node) {
    ice__term_list keys = {0};
    ICE__TRY(ice__node_columns(planner, *node, &keys));
    return ice__node_over(planner, *node, (ice__node){ICE__GROUP, .keys = ice__terms_of(keys)},
                          node);
}

static ice_error *keep_new_rows(const ice__planner *planner, const ice__node *known,
                                const ice__node **node) {
    ice__term_list tests = {0};
    ICE__TRY(drop_repeats(planner, node));
    ICE__TRY(ice__node_columns(planner, *node, &tests));
    for (size_t i = 0; i < tests.count; i++) {
        const ice__term **test = &tests.items[i], *old = NULL;
        ICE__TRY(ice__term_column(planner, tests.count + i, (*test)->type, &old));
        ICE__TRY(ice__term_call(planner, "identical_to", ICE__TERMS(*test, old), test));
    }
    return ice__node_join(planner, ICE__JOIN_ANTI, *node, known, ice__terms_of(tests), node);
}

static ice_error *call_loop(const builder *self, loop options, const ice__term **out) {
    enum { FLAGS = ICE__SEES_NULLS | ICE__CAN_FAIL };
    static const ice__function rows[] = {{"recurse", "Recurse", .flags = FLAGS},
                                         {"recurse", "Recurse", .flags = FLAGS | ICE__VOLATILE}};
    ice__term_list lists = {0};
    ICE__TRY(ice__node_columns(self->planner, self->lists, &lists));
    ice__signature call = {self->planner,
                           &rows[options.step->is_volatile],
                           lists.items,
                           lists.count,
                           .type = lists.items[0]->type,
                           .kernel = run_loop,
                           .variant = options.step->shape.low,
                           .can_fail = true};
    ICE__TRY(ice__set_options(&call, &options, sizeof options));
    return ice__term_from_signature(&call, out);
}

static ice_error *unpack(const ice__planner *planner, ice__schema schema, const ice__node **node) {
    ice__term_list columns = {0};
    const char **names = NULL;
    const ice__term *record = NULL, *field = NULL;
    ICE__NEW(names, planner->arena, schema.count);
    ICE__TRY(ice__node_column(planner, *node, (*node)->schema.count - 2, &record));
    for (size_t i = 0; i < schema.count; i++) {
        const char *name = record->type->children.fields[i].name;
        ICE__TRY(ice__text_term(planner, ice__string_from(name, strlen(name)), &field));
        ICE__TRY(ice__term_call(planner, "getitem", ICE__TERMS(record, field), &field));
        ICE__TRY(ice__term_list_add(planner->arena, &columns, field));
        names[i] = schema.fields[i].name;
    }
    return ice__node_over(
        planner, *node, (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns), .names = names},
        node);
}

ice_error *ice__recurse(const ice__planner *planner, const ice__recursion *recursion,
                        const ice__node **out) {
    const ice__node *first = recursion->first, *step = recursion->step, *all_rounds = NULL;
    ICE__TRY(stand_in(planner, first->schema, (ice__digest){ALL_ROUNDS}, &all_rounds));
    if (recursion->distinct) ICE__TRY(drop_repeats(planner, &first));
    if (recursion->distinct) ICE__TRY(keep_new_rows(planner, all_rounds, &step));
    /* So that the lists hold only the rows and columns that the step needs. */
    ICE__TRY(ice__normalize(planner, step, &step));

    builder self = {planner, .repeated = {planner->arena}, .cut = {planner->arena}};
    uint64_t most = 0;
    ICE__TRY(ice__node_count(planner, step, &most));
    ICE__NEED(self.scans = ice__arena_alloc(planner->arena, FIRST_INPUT + most, sizeof(void *)));
    self.scans[self.scan_count++] = recursion->last_round;
    self.scans[self.scan_count++] = all_rounds;
    ICE__TRY(add_list(&self, first));
    ICE__TRY(ice__node_rewrite(planner, step, note_repeated, &self, &step));
    ICE__TRY(cut_inputs(&self, step, &step));

    const ice__term *rounds = NULL;
    ICE__TRY(
        call_loop(&self, (loop){step, self.scans, self.scan_count, recursion->settings}, &rounds));
    ICE__TRY(ice__node_over(planner, self.lists,
                            (ice__node){ICE__UNNEST, .terms = ICE__TERMS(rounds)}, out));
    return unpack(planner, recursion->first->schema, out);
}
