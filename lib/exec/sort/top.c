#include "exec/sort/top.h"

#include "column/column.h"

#define MOST_ROWS ((uint64_t)1 << 18)
/* Room is left for rows of this size, since their real size is not known in advance. */
#define ASSUMED_ROW_BYTES 8192
#define FEWEST_SEEDED_MORSELS 10

/* One thread's best rows, each followed by its morsel. Once there is a threshold the first `limit`
 * are in order, and the last of those is it. */
typedef struct candidates {
    ice__rows rows, spare;
    bool has_threshold;
    char apart[64];
} candidates;

struct ice__top {
    ice__stream stream;
    ice__sink sink;
    ice__run *run;
    ice__ordering how;      /* its schema has the morsel too */
    ice__sort_column *keys; /* those of `how`, and then the morsel */
    candidates *threads;
    /* Optional: a value of the first key that enough rows are known to reach. */
    const ice__sort_key *seed;
};

bool ice__top_suits(const ice__run *run, uint64_t limit) {
    uint64_t share = ice__memory_limit(run->settings.memory) / run->settings.threads;
    return limit <= run->settings.batch_rows / 8 ||
           limit <= ICE__MIN(MOST_ROWS, share / ASSUMED_ROW_BYTES);
}

static bool can_reject(const ice__top *self, const ice__worker *worker) {
    return self->seed || self->threads[worker->index].has_threshold;
}

/* Lists the rows whose keys come before the threshold's. */
static ice_error *select_rows(const ice__top *self, ice__worker *worker, const ice__sort_key *keys,
                              size_t key_count, size_t rows, bool keep_ties, uint32_t *picks,
                              size_t *count) {
    if (!self->threads[worker->index].has_threshold)
        return ice__select_before(worker, keys, self->seed, 0, 1, rows, true, picks, count);
    ice__sort_key *threshold = NULL;
    ICE__TRY(ice__sort_keys_of(&worker->scratch, self->keys, key_count,
                               &self->threads[worker->index].rows.batch, &threshold));
    return ice__select_before(worker, keys, threshold, self->how.limit - 1, key_count, rows,
                              keep_ties, picks, count);
}

static ice_error *select_by_first_key(const ice__row_test *test, ice__worker *worker,
                                      const ice__batch *batch, uint32_t *picks, size_t *count) {
    const ice__top *self = test->context;
    if (!can_reject(self, worker)) {
        for (*count = 0; *count < batch->rows; ++*count) picks[*count] = (uint32_t)*count;
        return NULL;
    }
    ice__sort_column first = {0, self->keys->descending, self->keys->nulls_first};
    ice__sort_key *key = NULL;
    ICE__TRY(ice__sort_keys_of(&worker->scratch, &first, 1, batch, &key));
    return select_rows(self, worker, key, 1, batch->rows, true, picks, count);
}

ice__hint ice__top_hint(ice__top *top) {
    ice__hint hint = {.select = select_by_first_key, .context = top};
    const ice__sort_key *seed = top->seed;
    if (seed && !seed->nulls_first && ice__is_valid(&seed->values, 0))
        *(seed->descending ? &hint.low : &hint.high) = &seed->values;
    return hint;
}

/* A thread meets rows in the order of the input, so one that ties with the threshold loses. */
static ice_error *drop_losers(const ice__top *self, ice__worker *worker, ice__batch *batch) {
    ice__sort_key *keys = NULL;
    uint32_t *picks = NULL;
    size_t key_count = self->how.key_count, count = 0;
    ICE__TRY(ice__sort_keys_of(&worker->scratch, self->keys, key_count, batch, &keys));
    ICE__NEW(picks, &worker->scratch, batch->rows + 64);
    ICE__TRY(select_rows(self, worker, keys, key_count, batch->rows, false, picks, &count));
    if (count == batch->rows) return NULL;
    return ice__batch_pick(&worker->scratch, batch, picks, count, batch);
}

static ice_error *keep_best(const ice__top *self, ice__worker *worker, candidates *own) {
    ice__batch best;
    ICE__TRY(ice__sort_batch(worker, self->keys, self->how.key_count, self->how.limit,
                             &own->rows.batch, NULL, &best));
    ice__rows_clear(&own->spare);
    ICE__TRY(ice__rows_append(&own->spare, &best));
    ice__rows kept = own->spare;
    own->spare = own->rows;
    own->rows = kept;
    own->has_threshold = true;
    return NULL;
}

static ice_error *add_candidates(ice__worker *worker, const ice__batch *batch, candidates *own) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, batch->column_count + 1);
    for (size_t i = 0; i < batch->column_count; i++) columns[i] = batch->columns[i];
    uint64_t morsel = worker->task;
    ICE__TRY(ice__vector_repeat(&worker->scratch, &(ice__vector){ICE__TYPE(UINT64), &morsel}, 0,
                                batch->rows, &columns[batch->column_count]));
    return ice__rows_append(&own->rows,
                            &(ice__batch){columns, batch->column_count + 1, batch->rows});
}

static ice_error *push(ice__consumer *consumer, ice__worker *worker, const ice__batch *input) {
    const ice__top *self = (const ice__top *)((char *)consumer - offsetof(ice__top, sink));
    candidates *own = &self->threads[worker->index];
    uint64_t limit = self->how.limit;
    ice__batch batch = *input;
    if (can_reject(self, worker)) ICE__TRY(drop_losers(self, worker, &batch));
    if (!batch.rows) return NULL;
    /* Where the input runs against the order, every row is a candidate, and few are worth a copy.
     */
    if (batch.rows > 2 * limit)
        ICE__TRY(
            ice__sort_batch(worker, self->keys, self->how.key_count, limit, &batch, NULL, &batch));
    ICE__TRY(add_candidates(worker, &batch, own));
    size_t enough = own->has_threshold ? 2 * limit : limit;
    return own->rows.batch.rows >= enough ? keep_best(self, worker, own) : NULL;
}

static ice_error *best_of_all(const ice__top *self, ice__worker *worker, ice__batch *out) {
    ice__rows *all = &self->threads->rows;
    for (size_t t = 1; t < self->run->settings.threads; t++)
        ICE__TRY(ice__rows_append(all, &self->threads[t].rows.batch));
    return ice__sort_batch(worker, self->keys, self->how.key_count + 1, self->how.limit,
                           &all->batch, NULL, out);
}

static ice_error *read_best(ice__stream *stream, ice__worker *worker, size_t morsel,
                            ice__consumer *out) {
    (void)morsel;
    const ice__top *self = (const ice__top *)stream;
    ice__batch best;
    ICE__TRY(best_of_all(self, worker, &best));
    best.column_count = self->how.output_count;
    return ice__push_all(out, worker, &best);
}

static void release(void *object) {
    ice__top *self = object;
    for (size_t t = 0; t < self->run->settings.threads; t++) {
        ice__rows_free(&self->threads[t].rows);
        ice__rows_free(&self->threads[t].spare);
    }
}

static void finish(ice__stream *stream) { release(stream); }

ice_error *ice__top_create(ice__run *run, const ice__ordering *how, ice__top **out) {
    ice__top *self = NULL;
    ice__field *fields = NULL;
    size_t column_count = how->schema.count;
    ICE__NEW_ZEROED(self, &run->arena, 1);
    ICE__NEW_ZEROED(self->threads, &run->arena, run->settings.threads);
    ICE__NEW_ZEROED(fields, &run->arena, column_count + 1);
    ICE__NEW(self->keys, &run->arena, how->key_count + 1);
    for (size_t i = 0; i < column_count; i++) fields[i] = how->schema.fields[i];
    fields[column_count].type = ICE__TYPE(UINT64);
    for (size_t k = 0; k < how->key_count; k++) self->keys[k] = how->keys[k];
    self->keys[how->key_count] = (ice__sort_column){.index = column_count};
    self->stream = (ice__stream){.read = read_best, .finish = finish};
    self->sink = (ice__sink){{push}};
    self->run = run;
    self->how = *how;
    self->how.schema = (ice__schema){fields, column_count + 1};
    ICE__TRY(ice__arena_defer(&run->arena, release, self));
    for (size_t t = 0; t < run->settings.threads; t++) {
        ICE__TRY(ice__rows_init(&self->threads[t].rows, run->settings.memory, self->how.schema));
        ICE__TRY(ice__rows_init(&self->threads[t].spare, run->settings.memory, self->how.schema));
    }
    *out = self;
    return NULL;
}

/* The first morsel of a stream, and its last two, since the very last may be short. */
typedef struct stream_ends {
    ice__stream stream;
    ice__stream *whole;
} stream_ends;

static ice_error *read_end(ice__stream *stream, ice__worker *worker, size_t morsel,
                           ice__consumer *out) {
    ice__stream *whole = ((stream_ends *)stream)->whole;
    return whole->read(whole, worker, morsel ? whole->morsel_count - 3 + morsel : 0, out);
}

ice_error *ice__top_seed(ice__top *top, ice__stream *first_keys) {
    ice__run *run = top->run;
    uint64_t limit = top->how.limit;
    if (!limit || limit > ice__morsel_rows(run) / 4 ||
        first_keys->morsel_count < FEWEST_SEEDED_MORSELS)
        return NULL;
    ice__sort_column key = {0, top->keys->descending, top->keys->nulls_first};
    ice__ordering by_first_key = {
        {&top->how.schema.fields[top->keys->index], 1}, &key, 1, 1, limit};
    ice__top *trial = NULL;
    ice__batch best;
    ICE__TRY(ice__top_create(run, &by_first_key, &trial));
    ICE__TRY(ice__drain(run, &(stream_ends){{3, read_end}, first_keys}.stream, &trial->sink));
    ICE__TRY(best_of_all(trial, run->workers, &best));
    if (best.rows == limit) {
        ice__sort_key *seed = NULL;
        ICE__TRY(ice__batch_slice(&run->arena, &best, limit - 1, 1, &best));
        ICE__TRY(ice__sort_keys_of(&run->arena, &key, 1, &best, &seed));
        ICE__TRY(ice__vector_copy(&run->arena, &seed->values, 1, &seed->values));
        top->seed = seed;
    }
    release(trial);
    return NULL;
}

ice_error *ice__top_run(ice__top *top, ice__stream *input, ice__stream **out) {
    *out = &top->stream;
    if (!top->how.limit) return NULL;
    top->stream.morsel_count = 1;
    return ice__drain(top->run, input, &top->sink);
}
