/* Aggregates of whole partitions: one reading of the input groups it, and a second looks up each
 * row's group. Nothing is sorted, and only the groups are held. */
#include "exec/group/grouper.h"
#include "exec/kept.h"
#include "exec/window/window.h"
#include "plan/analytic.h"

/* About what a grouper takes for each group, beside its keys. */
#define INDEX_BYTES_A_GROUP 40
/* With more values than this many batches' worth, numbering them costs more than it saves. */
#define MOST_NUMBERED_BATCHES 256

typedef struct grouped_window {
    ice__window window;
    ice__run *run;
    ice__program *keys;
    ice__schema key_schema;
    ice__kept *groups;    /* the keys, then the results */
    ice__vector *columns; /* those, whole */
    ice__grouper **groupers;
    size_t numbered_column;
    ice__arena arena;
} grouped_window;

static void release(void *object) {
    grouped_window *self = object;
    for (size_t t = 0; t < self->run->settings.threads; t++)
        ice__grouper_destroy(self->groupers[t]);
    ice__arena_free(&self->arena);
}

/* A grouper that is given all the keys in order numbers them as the results are numbered. */
static ice_error *index_groups(const grouped_window *self, ice__worker *worker,
                               ice__grouper **out) {
    ice__batch keys = {self->columns, self->key_schema.count, self->groups->rows};
    ICE__TRY(ice__grouper_create(self->run, self->key_schema, out));
    ice__grouper_clear(*out, keys.rows);
    for (size_t done = 0, step = ice__morsel_rows(self->run); done < keys.rows; done += step) {
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ice__batch some;
        uint32_t *numbers = NULL;
        ICE__TRY(ice__batch_slice(&worker->scratch, &keys, done, ICE__MIN(step, keys.rows - done),
                                  &some));
        ICE__NEW(numbers, &worker->scratch, some.rows);
        ICE__TRY(ice__grouper_assign(*out, &worker->scratch, some.columns, some.rows, numbers));
        ICE__TRY(ice__poll(worker));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *find_groups(const grouped_window *self, ice__worker *worker,
                              const ice__vector *keys, size_t rows, uint32_t **groups) {
    ice__grouper **grouper = &self->groupers[worker->index];
    if (!*grouper) ICE__TRY(index_groups(self, worker, grouper));
    ICE__NEW(*groups, &worker->scratch, rows);
    ICE__TRY(ice__grouper_assign(*grouper, &worker->scratch, keys, rows, *groups));
    return ice__grouper_keys(*grouper)->rows == self->groups->rows ? NULL
                                                                   : ice__window_input_changed();
}

static ice_error *look_up(const grouped_window *self, ice__worker *worker, const ice__batch *batch,
                          ice__batch *results) {
    ice__batch keys;
    uint32_t *groups = NULL;
    ICE__TRY(ice__program_run(self->keys, worker, batch, &keys));
    ICE__TRY(find_groups(self, worker, keys.columns, batch->rows, &groups));
    return ice__batch_pick(&worker->scratch, results, groups, batch->rows, results);
}

static ice_error *repeat(ice__arena *arena, size_t rows, ice__batch *results) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, results->column_count);
    for (size_t i = 0; i < results->column_count; i++)
        ICE__TRY(ice__vector_repeat(arena, &results->columns[i], 0, rows, &columns[i]));
    results->columns = columns;
    return NULL;
}

static ice_error *append_results(void *context, ice__worker *worker, const ice__batch *batch,
                                 ice__consumer *out) {
    const grouped_window *self = context;
    size_t key_count = self->key_schema.count;
    ice__batch results = {self->columns + key_count, self->groups->schema.count - key_count,
                          self->groups->rows};
    ICE__TRY(key_count ? look_up(self, worker, batch, &results)
                       : repeat(&worker->scratch, batch->rows, &results));
    ICE__TRY(ice__batch_widen(&worker->scratch, batch, &results, &results));
    return out->push(out, worker, &results);
}

static ice_error *attach(ice__window *window, ice__stream *rows, ice__stream **out) {
    return ice__stream_through(((grouped_window *)window)->run, rows, append_results, window, out);
}

static ice_error *collect_groups(const ice__window_input *input, ice__terms keys, ice__terms terms,
                                 ice__kept **out) {
    const ice__planner *planner = &input->executor->planner;
    const ice__term **aggregates = NULL;
    ICE__NEED(aggregates =
                  ice__arena_alloc(planner->arena, terms.count, sizeof(const ice__term *)));
    for (size_t i = 0; i < terms.count; i++)
        ICE__TRY(ice__as_group_aggregate(planner, terms.items[i], &aggregates[i]));
    const ice__node *node = NULL;
    ice__stream *groups = NULL;
    ICE__TRY(ice__window_input_node(
        input, (ice__node){ICE__GROUP, .terms = {aggregates, terms.count}, .keys = keys}, &node));
    ICE__TRY(ice__open(input->executor, node, NULL, &groups));
    return ice__keep_rows(input->executor->run, node->schema, groups, ICE__ALL_ROWS, out);
}

static bool fits_in_memory(const ice__kept *groups) {
    const ice__settings *settings = &groups->run->settings;
    if (groups->rows <= 1 || groups->rows > INT32_MAX) return groups->rows <= 1;
    size_t index_bytes = groups->bytes + (size_t)groups->rows * INDEX_BYTES_A_GROUP;
    return !ice__memory_tight(settings->memory, groups->bytes + settings->threads * index_bytes);
}

/* Gives NULL if the groups are more than `most`, or do not fit in memory. */
static ice_error *hold_groups(const ice__window_input *input, ice__terms keys, ice__terms terms,
                              uint64_t most, grouped_window **out) {
    ice__run *run = input->executor->run;
    grouped_window *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (grouped_window){{attach}, run, .arena = {.memory = run->settings.memory}};
    ICE__NEED(self->groupers =
                  ice__arena_zeroed(&run->arena, run->settings.threads, sizeof(ice__grouper *)));
    ICE__TRY(ice__arena_defer(&run->arena, release, self));
    ICE__TRY(ice__program_compile(run, keys, &self->keys));
    ICE__TRY(ice__terms_schema(run, keys, &self->key_schema));
    ICE__TRY(collect_groups(input, keys, terms, &self->groups));
    *out = NULL;
    if (self->groups->rows > most || !fits_in_memory(self->groups)) {
        ice__kept_release(self->groups);
        return NULL;
    }
    ICE__NEW(self->columns, &self->arena, self->groups->schema.count);
    for (size_t i = 0; i < self->groups->schema.count; i++)
        ICE__TRY(ice__kept_load(self->groups, &self->arena, i,
                                (ice__row_range){0, self->groups->rows}, &self->columns[i]));
    *out = self;
    return NULL;
}

ice_error *ice__window_by_grouping(const ice__window_input *input, ice__terms terms,
                                   ice__window **out) {
    grouped_window *self = NULL;
    ICE__TRY(hold_groups(input, terms.items[0]->partition, terms, ICE__ALL_ROWS, &self));
    *out = self ? &self->window : NULL;
    return NULL;
}

static ice_error *replace_by_numbers(void *context, ice__worker *worker, const ice__batch *batch,
                                     ice__consumer *out) {
    const grouped_window *self = context;
    uint32_t *groups = NULL;
    ice__vector *columns =
        ice__arena_copy(&worker->scratch, batch->columns, batch->column_count, sizeof *columns);
    ICE__NEED(columns);
    ICE__TRY(find_groups(self, worker, &columns[self->numbered_column], batch->rows, &groups));
    columns[self->numbered_column] = (ice__vector){ICE__TYPE(UINT32), groups};
    return out->push(out, worker, &(ice__batch){columns, batch->column_count, batch->rows});
}

ice_error *ice__number_column(const ice__window_input *input, const ice__term *term, size_t column,
                              ice__stream **rows) {
    grouped_window *self = NULL;
    const ice__term **key =
        ice__arena_copy(&input->executor->run->arena, &term, 1, sizeof(const ice__term *));
    ICE__NEED(key);
    uint64_t most = MOST_NUMBERED_BATCHES * input->executor->run->settings.batch_rows;
    ICE__TRY(hold_groups(input, (ice__terms){key, 1}, (ice__terms){0}, most, &self));
    if (!self) return NULL;
    self->numbered_column = column;
    return ice__stream_through(self->run, *rows, replace_by_numbers, self, rows);
}
