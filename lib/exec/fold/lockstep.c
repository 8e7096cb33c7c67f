#include "column/column.h"
#include "exec/fold/folder.h"
#include "exec/group/whole_groups.h"

/* About how many batches' worth of rows all the runs of a round have. */
#define ROUND_BATCHES 8
/* Long groups get shorter runs so that this many share a round, as loops over runs like. */
#define FEWEST_IN_A_SQUAD 16
/* Finished groups wait for others while they hold less than this part of a thread's memory. */
#define FINISHED_SHARE 32

struct ice__lockstep {
    const ice__node *fold;
    /* Each reads the input's columns, then the states, then a list for each of `items`. */
    ice__program *before, *first, *later;
    ice__program *items; /* the arguments of run(), or NULL if a step takes one row */
    ice__schema runs;
    /* For each worker. Squads are small when runs are long, and what follows likes whole batches.
     */
    ice__rows *finished;
    size_t threads;
};

static void free_finished(void *lockstep) {
    const ice__lockstep *self = lockstep;
    for (size_t i = 0; i < self->threads; i++) ice__rows_free(&self->finished[i]);
}

typedef struct step_reader {
    const ice__planner *planner;
    const ice__node *fold;
    bool takes_runs;
    ice__term_list runs;
} step_reader;

static ice_error *read_as_column(void *context, const ice__term *term, const ice__term **out) {
    step_reader *self = context;
    size_t first_state = self->fold->inputs[0]->schema.count, run = 0;
    if (term->kind == ICE__TERM_STATE)
        return ice__term_column(self->planner, first_state + term->index, term->type, out);
    if (!self->takes_runs || !ice__term_calls(term, "run")) return NULL;
    ICE__TRY(ice__term_list_intern(self->planner->arena, &self->runs, term, &run));
    return ice__term_column(self->planner, first_state + self->fold->terms.count + run, term->type,
                            out);
}

static ice_error *compile_runs(ice__run *run, ice__term_list runs, ice__lockstep *self) {
    ICE__TRY(ice__terms_schema(run, ice__terms_of(runs), &self->runs));
    for (size_t i = 0; i < runs.count; i++) runs.items[i] = runs.items[i]->args.items[0];
    return runs.count ? ice__program_compile(run, ice__terms_of(runs), &self->items) : NULL;
}

bool ice__lockstep_takes_runs(const ice__lockstep *lockstep) { return lockstep->items != NULL; }

ice_error *ice__lockstep_compile(ice__executor *executor, const ice__node *fold,
                                 ice__lockstep **out) {
    const ice__planner *planner = &executor->planner;
    ice__terms later;
    ice__term_list before = {0}, first = {0};
    step_reader reader = {planner, fold, .takes_runs = true};
    for (size_t i = 0; i < fold->starts.count; i++)
        reader.takes_runs &= !ice__starts_on_first_row(fold, i);
    ICE__TRY(ice__terms_rewrite(planner, fold->terms, read_as_column, &reader, &later));
    for (size_t i = 0; i < later.count; i++) {
        const ice__term *start = fold->starts.items[i], *null = NULL;
        bool on_first_row = ice__starts_on_first_row(fold, i);
        ICE__TRY(ice__term_literal(planner, start->type, NULL, &null));
        ICE__TRY(ice__term_list_add(planner->arena, &before, on_first_row ? null : start));
        ICE__TRY(ice__term_list_add(planner->arena, &first, on_first_row ? start : later.items[i]));
    }
    ICE__NEW_ZEROED(*out, planner->arena, 1);
    (*out)->fold = fold;
    (*out)->threads = executor->run->settings.threads;
    ICE__NEW_ZEROED((*out)->finished, planner->arena, (*out)->threads);
    ICE__TRY(ice__arena_defer(planner->arena, free_finished, *out));
    ICE__TRY(compile_runs(executor->run, reader.runs, *out));
    ICE__TRY(ice__program_compile(executor->run, ice__terms_of(before), &(*out)->before));
    ICE__TRY(ice__program_compile(executor->run, ice__terms_of(first), &(*out)->first));
    (*out)->later = (*out)->first;
    return reader.takes_runs ? NULL : ice__program_compile(executor->run, later, &(*out)->later);
}

/* Up to a batch of groups, longest first, so that those with rows left are always the first ones.
 */
typedef struct squad {
    const ice__lockstep *lockstep;
    ice__fold_groups all;
    const uint32_t *groups;
    size_t active, run_rows;
    const ice__vector *states;
    ice__arena arenas[2]; /* a round reads its states from one, and writes them to the other */
    ice__arena staged;
    ice__rows *finished;
    ice__consumer *out;
} squad;

static size_t length_of(const squad *self, size_t member) {
    return self->all.spans[self->groups[member]].length;
}

/* Lists `count` of a member's rows, after the first `done`. */
static void list_rows(const squad *self, size_t member, size_t done, size_t count, uint32_t *out) {
    uint32_t first = self->all.spans[self->groups[member]].start + (uint32_t)done;
    const uint32_t *arranged = self->all.arranged;
    for (uint32_t i = 0; i < count; i++) out[i] = arranged ? arranged[first + i] : first + i;
}

static ice_error *join_columns(ice__arena *arena, const ice__batch *left, const ice__vector *right,
                               size_t count, ice__batch *out) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, left->column_count + count);
    for (size_t i = 0; i < left->column_count + count; i++)
        columns[i] = i < left->column_count ? left->columns[i] : right[i - left->column_count];
    *out = (ice__batch){columns, left->column_count + count, left->rows};
    return NULL;
}

static ice_error *keep_states(squad *self, size_t round) {
    ice__arena *arena = &self->arenas[round % 2];
    ice__vector *kept = NULL;
    size_t count = self->active ? self->lockstep->fold->terms.count : 0;
    ice__arena_reset(arena);
    ICE__NEW(kept, arena, count);
    for (size_t i = 0; i < count; i++)
        ICE__TRY(ice__vector_copy(arena, &self->states[i], self->active, &kept[i]));
    self->states = kept;
    return NULL;
}

/* Appends to the batch a list for each run(), over each active group's next rows. */
static ice_error *add_runs(const squad *self, ice__worker *worker, size_t done, ice__batch *batch) {
    const ice__lockstep *lockstep = self->lockstep;
    ice__arena *scratch = &worker->scratch;
    ice__span *spans = NULL;
    ice__vector *lists = NULL;
    uint32_t *picks = NULL, count = 0;
    ICE__NEW(spans, scratch, self->active);
    for (size_t i = 0; i < self->active; i++) {
        spans[i] =
            (ice__span){count, (uint32_t)ICE__MIN(length_of(self, i) - done, self->run_rows)};
        count += spans[i].length;
    }
    ICE__NEW(picks, scratch, count);
    for (size_t i = 0; i < self->active; i++)
        list_rows(self, i, done, spans[i].length, picks + spans[i].start);
    ice__batch items;
    ICE__TRY(ice__batch_pick(scratch, self->all.rows, picks, count, &items));
    ICE__TRY(ice__program_run_flat(lockstep->items, worker, &items, &items));
    ICE__NEW(lists, scratch, lockstep->runs.count);
    for (size_t i = 0; i < lockstep->runs.count; i++)
        lists[i] = (ice__vector){lockstep->runs.fields[i].type, spans,
                                 .children = (ice__vector *)&items.columns[i], .item_count = count};
    return join_columns(scratch, batch, lists, lockstep->runs.count, batch);
}

static ice_error *step_round(squad *self, ice__worker *worker, size_t round) {
    const ice__lockstep *lockstep = self->lockstep;
    uint32_t *picks = NULL;
    ice__batch batch;
    size_t done = round * self->run_rows;
    ICE__NEW(picks, &worker->scratch, self->active);
    for (size_t i = 0; i < self->active; i++) list_rows(self, i, done, 1, picks + i);
    ICE__TRY(ice__batch_pick(&worker->scratch, self->all.rows, picks, self->active, &batch));
    ICE__TRY(
        join_columns(&worker->scratch, &batch, self->states, lockstep->fold->terms.count, &batch));
    if (lockstep->items) ICE__TRY(add_runs(self, worker, done, &batch));
    ice__program *steps = round ? lockstep->later : lockstep->first;
    ice__arena_reset(&self->staged);
    ICE__TRY(lockstep->items
                 ? ice__program_run_in_stages(steps, worker, &batch, &self->staged, &batch)
                 : ice__program_run(steps, worker, &batch, &batch));
    self->states = batch.columns;
    return NULL;
}

static ice_error *push_finished(const squad *self, ice__worker *worker) {
    ice_error *error = ice__push_all(self->out, worker, &self->finished->batch);
    ice__rows_clear(self->finished);
    return error;
}

/* Finishes the groups that have no row for this round. */
static ice_error *retire(squad *self, ice__worker *worker, size_t round) {
    const ice__settings *settings = &worker->run->settings;
    size_t before = self->active, count = self->lockstep->fold->terms.count;
    size_t done = round * self->run_rows;
    while (self->active && length_of(self, self->active - 1) <= done) self->active--;
    if (self->active == before) return NULL;
    ice__batch keys, states = {self->states, count, before};
    ICE__TRY(ice__batch_pick(&worker->scratch, self->all.keys, self->groups + self->active,
                             before - self->active, &keys));
    ICE__TRY(ice__batch_slice(&worker->scratch, &states, self->active, keys.rows, &states));
    ICE__TRY(join_columns(&worker->scratch, &keys, states.columns, count, &keys));
    size_t bytes = ice__rows_bytes(self->finished), waiting = self->finished->batch.rows;
    if (waiting + keys.rows > settings->batch_rows ||
        bytes > ice__memory_limit(settings->memory) / settings->threads / FINISHED_SHARE)
        ICE__TRY(push_finished(self, worker));
    return ice__rows_append(self->finished, &keys);
}

static ice_error *find_starts(squad *self, ice__worker *worker) {
    ice__batch starts = {.rows = self->active};
    ice__batch given = {self->all.states, self->lockstep->fold->terms.count, self->all.keys->rows};
    ICE__TRY(given.columns
                 ? ice__batch_pick(&worker->scratch, &given, self->groups, self->active, &starts)
                 : ice__program_run(self->lockstep->before, worker, &starts, &starts));
    self->states = starts.columns;
    return NULL;
}

static ice_error *run_squad(squad *self, ice__worker *worker) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ICE__TRY(find_starts(self, worker));
    ICE__TRY(retire(self, worker, 0));
    for (size_t round = 0; self->active; round++) {
        ICE__TRY(step_round(self, worker, round));
        ICE__TRY(retire(self, worker, round + 1));
        ICE__TRY(keep_states(self, round));
        ice__arena_rewind(&worker->scratch, mark);
        if (round % 64 == 0 || self->lockstep->items) ICE__TRY(ice__poll(worker));
    }
    ice__arena_rewind(&worker->scratch, mark);
    return NULL;
}

/* Chooses how many of the groups that are left go together, and how many rows each takes a round.
 */
static size_t enlist(squad *self, size_t batch_rows, size_t left) {
    /* Tiny batches give tiny runs, so that tests cut every group into several. */
    size_t round_rows = ICE__MIN(ROUND_BATCHES, batch_rows) * batch_rows,
           longest = length_of(self, 0);
    size_t size = ICE__MIN(batch_rows, left);
    if (self->lockstep->items)
        size = ICE__MIN(size, ICE__MAX(round_rows / ICE__MAX(longest, 1), FEWEST_IN_A_SQUAD));
    /* Those that would soon be done do not make the others' runs short. */
    while (self->lockstep->items && size * longest > 2 * round_rows &&
           length_of(self, size - 1) < longest / 4)
        size--;
    self->run_rows = self->lockstep->items ? 2 * round_rows / size : 1;
    return self->active = size;
}

ice_error *ice__lockstep_advance(const ice__lockstep *lockstep, ice__worker *worker,
                                 const ice__fold_groups *groups, ice__consumer *out) {
    const ice__settings *settings = &worker->run->settings;
    size_t count = groups->keys->rows;
    uint32_t *longest_first = NULL;
    ice__vector lengths;
    ICE__TRY(ice__vector_new(&worker->scratch, ICE__TYPE(UINT32), count, &lengths));
    for (size_t i = 0; i < count; i++) ((uint32_t *)lengths.values)[i] = groups->spans[i].length;
    ICE__TRY(ice__order_by_terms(worker, ICE__TERMS(&(ice__term){.descending = true}), &lengths,
                                 count, &longest_first));

    squad self = {lockstep,
                  *groups,
                  .arenas = {{settings->memory}, {settings->memory}},
                  .staged = {settings->memory},
                  .finished = &lockstep->finished[worker->index],
                  .out = out};
    if (!self.finished->columns)
        ICE__TRY(ice__rows_init(self.finished, settings->memory, lockstep->fold->schema));
    ice_error *error = NULL;
    for (size_t first = 0, size = 0; !error && first < count; first += size) {
        self.groups = longest_first + first;
        size = enlist(&self, settings->batch_rows, count - first);
        error = run_squad(&self, worker);
    }
    ice__arena_free(&self.arenas[0]);
    ice__arena_free(&self.arenas[1]);
    ice__arena_free(&self.staged);
    return error ? error : push_finished(&self, worker);
}

ice_error *ice__lockstep_run(const ice__lockstep *lockstep, ice__worker *worker,
                             const ice__batch *rows, const uint32_t *order, const uint32_t *groups,
                             const ice__batch *keys, ice__consumer *out) {
    uint32_t *starts = NULL, *arranged = NULL;
    ice__span *spans = NULL;
    ICE__TRY(ice__arrange_by_group(&worker->scratch, groups, keys->rows, order, rows->rows, &starts,
                                   &arranged));
    ICE__NEW(spans, &worker->scratch, keys->rows);
    for (size_t i = 0; i < keys->rows; i++)
        spans[i] = (ice__span){starts[i], starts[i + 1] - starts[i]};
    return ice__lockstep_advance(lockstep, worker, &(ice__fold_groups){rows, keys, spans, arranged},
                                 out);
}
