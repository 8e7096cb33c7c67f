/* The fold operator. While rows come in order for each key, as a log's do, and the groups are not
 * too many, workers take turns to step their morsels, and no rows are held. Otherwise rows are
 * divided by key, so that each part is sorted and folded by one thread with its states in cache. */
#include "exec/fold/folder.h"
#include "exec/group/whole_groups.h"
#include "exec/partitions.h"
#include "kernel/masks.h"

/* With more groups than this many batches' worth, one table is too slow. That comes sooner where
 * threads take turns, since each turn moves the table to another core's cache. */
#define STREAMED_BATCHES(threads) ((size_t)((threads) > 1 ? 8 : 128))

typedef struct local {
    ice__grouper *grouper;
    ice__fold_states states;
    ice__rows waiting; /* for this worker's turn */
    char apart[64];
} local;

typedef struct fold_operator {
    ice__stream stream;
    ice__run *run;
    const ice__node *node;
    ice__term_list divided; /* the columns of the parts: the keys, then what the rest read */
    ice__program *program;
    ice__schema schema;
    size_t *order_columns, *input_columns; /* among those; ICE__NONE for an input that is unused */
    ice__partitions *parts;
    ice__recurrence *recurrence;
    ice__lockstep *lockstep;
    local *locals;

    /* While streaming, the first worker's grouper and states serve all. */
    atomic_size_t turn; /* the morsel that may step */
    int64_t *latest;    /* each group's last order key */
    size_t latest_capacity;
} fold_operator;

typedef struct fold_sink {
    ice__sink sink;
    fold_operator *fold;
} fold_sink;

static ice_error *divide_batch(ice__consumer *consumer, ice__worker *worker,
                               const ice__batch *input) {
    const fold_operator *self = ((fold_sink *)consumer)->fold;
    ice__batch batch;
    ICE__TRY(ice__program_run(self->program, worker, input, &batch));
    return ice__partitions_add_keyed(self->parts, worker, &batch, self->node->keys.count);
}

static ice_error *end_morsel(ice__sink *sink, ice__worker *worker) {
    return ice__partitions_end_morsel(((fold_sink *)sink)->fold->parts, worker);
}

/* Some of a part's columns. One that nothing reads is left as a constant, which is never touched.
 */
static ice_error *pick_columns(ice__arena *arena, const ice__batch *part, const size_t *columns,
                               size_t count, ice__batch *out) {
    ice__vector *vectors = NULL;
    ICE__NEW(vectors, arena, count);
    for (size_t i = 0; i < count; i++)
        vectors[i] = columns[i] == ICE__NONE ? (ice__vector){ICE__TYPE(NULL), .constant = true}
                                             : part->columns[columns[i]];
    *out = (ice__batch){vectors, count, part->rows};
    return NULL;
}

static ice_error *input_of(const fold_operator *self, ice__arena *arena, const ice__batch *part,
                           ice__batch *out) {
    return pick_columns(arena, part, self->input_columns, self->node->inputs[0]->schema.count, out);
}

static bool has_plain_order(const ice__node *fold) {
    return fold->order.count == 1 && fold->order.items[0]->type->storage <= ICE__U32;
}

/* Whether no row's order key is below the `latest` of its group, which it then becomes. */
static ice_error *check_order(const fold_operator *self, ice__arena *scratch,
                              const ice__vector *key, size_t rows, const uint32_t *restrict groups,
                              int64_t *restrict latest, bool *in_order) {
    int64_t *room = NULL, flip = self->node->order.items[0]->descending ? -1 : 0;
    ice__vector flat;
    ICE__TRY(ice__vector_flatten(scratch, key, rows, &flat));
    if (flat.type->width != sizeof *room) ICE__NEW(room, scratch, rows);
    const int64_t *values =
        ICE__FOR_ISA(ice__masks, self->run->settings.isa)->widen(&flat, rows, room);
    size_t row = 0;
    for (; row < rows && (values[row] ^ flip) >= latest[groups[row]]; row++)
        latest[groups[row]] = values[row] ^ flip;
    *in_order = row == rows && !(flat.valid && memchr(flat.valid, 0, rows));
    return NULL;
}

/* Gives the order of a part's rows, or NULL if each group's are in order already. */
static ice_error *order_rows(const fold_operator *self, ice__worker *worker, const ice__batch *part,
                             const uint32_t *groups, size_t group_count, uint32_t **order) {
    ice__batch keys;
    bool in_order = !self->node->order.count;
    ICE__TRY(
        pick_columns(&worker->scratch, part, self->order_columns, self->node->order.count, &keys));
    if (has_plain_order(self->node)) {
        int64_t *latest = NULL;
        ICE__NEW(latest, &worker->scratch, group_count);
        for (size_t group = 0; group < group_count; group++) latest[group] = INT64_MIN;
        ICE__TRY(check_order(self, &worker->scratch, keys.columns, part->rows, groups, latest,
                             &in_order));
    }
    return in_order
               ? NULL
               : ice__order_by_terms(worker, self->node->order, keys.columns, part->rows, order);
}

static const ice_error cannot_stream = {.status = ICE_VALUE, .is_static = true, .text = ""};

typedef struct stepper {
    ice__consumer consumer;
    fold_operator *fold;
    local *own;
} stepper;

/* Fails unless streaming can go on with these rows. */
static ice_error *check_streaming(fold_operator *self, ice__worker *worker, const ice__batch *batch,
                                  const uint32_t *groups, size_t group_count) {
    const ice__settings *settings = &self->run->settings;
    size_t known = self->locals->states.groups;
    if (group_count > STREAMED_BATCHES(settings->threads) * settings->batch_rows ||
        (known && group_count > known &&
         ice__grouper_bytes(self->locals->grouper) > ice__memory_limit(settings->memory) / 16))
        return (ice_error *)&cannot_stream;
    bool in_order = true;
    if (self->node->order.count) {
        ICE__TRY(ICE__RESERVE(settings->memory, self->latest, self->latest_capacity, group_count));
        for (size_t group = known; group < group_count; group++) self->latest[group] = INT64_MIN;
        ICE__TRY(check_order(self, &worker->scratch, &batch->columns[*self->order_columns],
                             batch->rows, groups, self->latest, &in_order));
    }
    return in_order ? NULL : (ice_error *)&cannot_stream;
}

static ice_error *step_batch(ice__consumer *consumer, ice__worker *worker,
                             const ice__batch *batch) {
    fold_operator *self = ((stepper *)consumer)->fold;
    local *own = ((stepper *)consumer)->own;
    uint32_t *groups = NULL;
    ice__batch input;
    ICE__NEW(groups, &worker->scratch, batch->rows);
    ICE__TRY(
        ice__grouper_assign(own->grouper, &worker->scratch, batch->columns, batch->rows, groups));
    size_t group_count = ice__grouper_keys(own->grouper)->rows;
    if (!self->parts) ICE__TRY(check_streaming(self, worker, batch, groups, group_count));
    ICE__TRY(input_of(self, &worker->scratch, batch, &input));
    return ice__recurrence_step(self->recurrence, worker, &input, groups, group_count,
                                &own->states);
}

/* Waits for the morsel's turn, and steps the rows that came before it. */
static ice_error *catch_up(fold_operator *self, ice__worker *worker) {
    ice__rows *waiting = &self->locals[worker->index].waiting;
    ICE__TRY(ice__await(worker, &self->turn, worker->task));
    if (!waiting->batch.rows) return NULL;
    ICE__TRY(ice__push_all(&(stepper){{step_batch}, self, self->locals}.consumer, worker,
                           &waiting->batch));
    ice__rows_clear(waiting);
    return NULL;
}

static ice_error *stream_batch(ice__consumer *consumer, ice__worker *worker,
                               const ice__batch *input) {
    fold_operator *self = ((fold_sink *)consumer)->fold;
    ice__rows *waiting = &self->locals[worker->index].waiting;
    ice__batch batch;
    ICE__TRY(ice__program_run(self->program, worker, input, &batch));
    if (self->turn < worker->task && waiting->batch.rows < 2 * ice__morsel_rows(self->run)) {
        if (!waiting->columns)
            ICE__TRY(ice__rows_init(waiting, self->run->settings.memory, self->schema));
        return ice__rows_append(waiting, &batch);
    }
    ICE__TRY(catch_up(self, worker));
    return step_batch(&(stepper){{step_batch}, self, self->locals}.consumer, worker, &batch);
}

static ice_error *pass_turn(ice__sink *sink, ice__worker *worker) {
    fold_operator *self = ((fold_sink *)sink)->fold;
    ICE__TRY(catch_up(self, worker));
    self->turn++;
    return NULL;
}

/* Steps a loaded part. The recurrence wants groups numbered as they appear, which `keys` follows.
 */
static ice_error *step_loaded(const fold_operator *self, ice__worker *worker,
                              const ice__batch *input, const uint32_t *order, uint32_t *groups,
                              ice__batch *keys) {
    ice__arena *scratch = &worker->scratch;
    ice__fold_states *states = &self->locals[worker->index].states;
    uint32_t *numbers = NULL, *originals = NULL, *renumbered = NULL, seen = 0;
    ICE__NEW_ZEROED(numbers, scratch, keys->rows);
    ICE__NEW(originals, scratch, keys->rows);
    ICE__NEW(renumbered, scratch, ICE__MAX_BATCH_ROWS);
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t start = 0, step = self->run->settings.batch_rows; start < input->rows;
         start += step) {
        size_t rows = ICE__MIN(step, input->rows - start);
        for (size_t i = 0; i < rows; i++) {
            uint32_t group = groups[order ? order[start + i] : start + i];
            if (!numbers[group]) {
                originals[seen] = group;
                numbers[group] = ++seen;
            }
            renumbered[i] = numbers[group] - 1;
        }
        ice__batch batch;
        ICE__TRY(order ? ice__batch_pick(scratch, input, order + start, rows, &batch)
                       : ice__batch_slice(scratch, input, start, rows, &batch));
        ICE__TRY(ice__recurrence_step(self->recurrence, worker, &batch, renumbered, seen, states));
        ICE__TRY(ice__poll(worker));
        ice__arena_rewind(scratch, mark);
    }
    return ice__batch_pick(scratch, keys, originals, seen, keys);
}

static ice_error *push_states(const fold_operator *self, const local *own, ice__worker *worker,
                              const ice__batch *keys, ice__consumer *out) {
    size_t count = self->node->schema.count;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, count);
    for (size_t i = 0; i < keys->column_count; i++) columns[i] = keys->columns[i];
    ICE__TRY(ice__recurrence_results(self->recurrence, &worker->scratch, &own->states,
                                     columns + keys->column_count));
    return ice__push_all(out, worker, &(ice__batch){columns, count, keys->rows});
}

static ice_error *fold_loaded(const fold_operator *self, ice__worker *worker,
                              const ice__hash_part *part, ice__consumer *out) {
    ice__grouper *grouper = self->locals[worker->index].grouper;
    ice__batch rows, input;
    uint32_t *groups = NULL, *order = NULL;
    ICE__TRY(ice__partitions_load(part->divided[0], worker, part->index, &rows));
    ICE__NEW(groups, &worker->scratch, rows.rows);
    ICE__TRY(ice__grouper_assign(grouper, &worker->scratch, rows.columns, rows.rows, groups));
    ice__batch keys = *ice__grouper_keys(grouper);
    if (rows.rows)
        ICE__TRY(order_rows(self, worker, &rows, groups, keys.rows, &order));
    else
        keys.rows = 1;
    ICE__TRY(input_of(self, &worker->scratch, &rows, &input));
    if (!self->recurrence || !rows.rows)
        return ice__lockstep_run(self->lockstep, worker, &input, order, groups, &keys, out);
    ICE__TRY(step_loaded(self, worker, &input, order, groups, &keys));
    return push_states(self, &self->locals[worker->index], worker, &keys, out);
}

static ice_error *fold_part(void *context, ice__worker *worker, const ice__hash_part *part,
                            ice__consumer *out) {
    fold_operator *self = context;
    local *own = &self->locals[worker->index];
    size_t key_count = self->node->keys.count,
           rows = ice__partitions_rows(part->divided[0], part->index);
    /* Without keys there is a group even if there is no row. */
    if (!rows && key_count) return NULL;
    if (!own->grouper)
        ICE__TRY(ice__grouper_create(self->run, (ice__schema){self->schema.fields, key_count},
                                     &own->grouper));
    ice__grouper_clear(own->grouper, ice__grouper_keys(own->grouper)->rows + 1);
    own->states.groups = 0;
    own->states.any_flag = false;
    if (!rows || !self->recurrence || self->node->order.count)
        return fold_loaded(self, worker, part, out);
    ICE__TRY(ice__partitions_read(part->divided[0], worker, part->index,
                                  &(stepper){{step_batch}, self, own}.consumer));
    return push_states(self, own, worker, ice__grouper_keys(own->grouper), out);
}

static ice_error *read_part(ice__stream *stream, ice__worker *worker, size_t morsel,
                            ice__consumer *out) {
    fold_operator *self = (fold_operator *)stream;
    ice__hash_part part = {&self->parts, 1, morsel, morsel,
                           ice__bit_width(stream->morsel_count - 1)};
    return ice__visit_part(worker, &part, self->node->keys.count, fold_part, self, out);
}

static ice_error *read_streamed(ice__stream *stream, ice__worker *worker, size_t morsel,
                                ice__consumer *out) {
    const fold_operator *self = (fold_operator *)stream;
    (void)morsel;
    if (self->locals->states.groups || self->node->keys.count)
        return push_states(self, self->locals, worker, ice__grouper_keys(self->locals->grouper),
                           out);
    return ice__lockstep_run(self->lockstep, worker, &(ice__batch){0}, NULL, NULL,
                             &(ice__batch){.rows = 1}, out);
}

static void free_fold(void *fold) {
    fold_operator *self = fold;
    for (local *own = self->locals; own < self->locals + self->run->settings.threads; own++) {
        ice__grouper_destroy(own->grouper);
        ice__free(own->states.values);
        ice__free(own->states.flags);
        ice__rows_free(&own->waiting);
        *own = (local){0};
    }
    ice__free(self->latest);
    self->latest = NULL;
    ice__partitions_destroy(self->parts);
    self->parts = NULL;
}

static void finish_stream(ice__stream *stream) { free_fold(stream); }

static ice_error *plan_columns(fold_operator *self, const ice__planner *planner) {
    const ice__node *node = self->node;
    ice__schema input = node->inputs[0]->schema;
    bool *used = NULL;
    ICE__NEW_ZEROED(used, planner->arena, input.count);
    ICE__NEW(self->input_columns, planner->arena, input.count);
    ICE__NEW(self->order_columns, planner->arena, node->order.count);
    ICE__TRY(ice__terms_mark_columns(planner, node->terms, used));
    ICE__TRY(ice__terms_mark_columns(planner, node->starts, used));
    ICE__TRY(ice__term_list_add_all(planner->arena, &self->divided, node->keys));
    for (size_t i = 0; i < node->order.count; i++)
        ICE__TRY(ice__term_list_intern(planner->arena, &self->divided,
                                       node->order.items[i]->args.items[0],
                                       &self->order_columns[i]));
    for (size_t i = 0; i < input.count; i++) {
        const ice__term *column = NULL;
        self->input_columns[i] = ICE__NONE;
        ICE__TRY(ice__term_column(planner, i, input.fields[i].type, &column));
        if (used[i])
            ICE__TRY(ice__term_list_intern(planner->arena, &self->divided, column,
                                           &self->input_columns[i]));
    }
    ICE__TRY(ice__terms_schema(self->run, ice__terms_of(self->divided), &self->schema));
    return ice__program_compile(self->run, ice__terms_of(self->divided), &self->program);
}

/* All rows are one part, so ordering them is left to a sort, which is parallel and can spill. */
static ice_error *sort_below(const ice__planner *planner, const ice__node **fold) {
    ice__node draft = **fold;
    const ice__node *sorted = NULL;
    ICE__TRY(ice__node_over(planner, draft.inputs[0],
                            (ice__node){ICE__SORT, .order = draft.order, .limit = ICE__NO_LIMIT},
                            &sorted));
    draft.order = (ice__terms){0};
    return ice__node_over(planner, sorted, draft, fold);
}

/* Streaming may have to give up and read the input again, which is only cheap for a scan. */
static bool reads_a_scan(const ice__node *fold) {
    const ice__node *node = fold->inputs[0];
    while (!node->shared && (node->kind == ICE__FILTER || node->kind == ICE__PROJECT))
        node = node->inputs[0];
    return !fold->is_volatile && (node->shared || node->kind == ICE__SCAN);
}

/* Hints are not passed on, because a step could fail on a group that has lost only some rows. */
static ice_error *drain_input(fold_operator *self, ice__executor *executor, ice__sink sink) {
    ice__stream *rows = NULL;
    ICE__TRY(ice__open(executor, self->node->inputs[0], NULL, &rows));
    ice_error *error =
        ice__drain_range(self->run, rows, 0, rows->morsel_count, &(fold_sink){sink, self}.sink);
    ice__stream_finish(rows);
    return error;
}

/* Leaves the stream without a `read` if the rows must be divided after all. */
static ice_error *try_streaming(fold_operator *self, ice__executor *executor) {
    const ice__node *node = self->node;
    bool certain = !node->keys.count && !node->order.count;
    if (!self->recurrence ||
        !(certain || (reads_a_scan(node) && (!node->order.count || has_plain_order(node)))))
        return NULL;
    ICE__TRY(ice__grouper_create(self->run, (ice__schema){self->schema.fields, node->keys.count},
                                 &self->locals->grouper));
    ice_error *error = drain_input(self, executor, (ice__sink){{stream_batch}, pass_turn});
    if (!error) self->stream = (ice__stream){1, read_streamed, finish_stream};
    /* Even an overflow may be due to rows that turn out to be out of order. */
    if (!error || certain || error->status != ICE_VALUE) return error;
    ice_error_free(error);
    free_fold(self);
    return NULL;
}

ice_error *ice__open_fold(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                          ice__stream **out) {
    ice__run *run = executor->run;
    fold_operator *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (fold_operator){.run = run, .node = node};
    ICE__NEW_ZEROED(self->locals, &run->arena, run->settings.threads);
    ICE__TRY(ice__arena_defer(&run->arena, free_fold, self));
    ICE__TRY(plan_columns(self, &executor->planner));
    ICE__TRY(ice__lockstep_compile(executor, node, &self->lockstep));
    if (!ice__lockstep_takes_runs(self->lockstep))
        ICE__TRY(ice__recurrence_compile(executor, node, &self->recurrence));
    *out = &self->stream;
    ICE__TRY(try_streaming(self, executor));
    if (self->stream.read) return NULL;
    if (!node->keys.count && node->order.count) {
        ICE__TRY(sort_below(&executor->planner, &node));
        return ice__open_fold(executor, node, hints, out);
    }
    unsigned bits = node->keys.count ? ice__part_bits(run) : 0;
    self->stream = (ice__stream){(size_t)1 << bits, read_part, finish_stream};
    ICE__TRY(ice__partitions_create(
        run, (ice__partitioning){self->schema, bits, .keep_order = true}, &self->parts));
    ICE__TRY(drain_input(self, executor, (ice__sink){{divide_batch}, end_morsel}));
    return ice__partitions_seal(self->parts, run->workers);
}
