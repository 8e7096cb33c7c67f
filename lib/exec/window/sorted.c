/* Evaluates a window on sorted rows, and brings the results back to the order of the input. Only
 * the columns that the window reads are ever moved: the others come from reading the input again.
 */
#include "base/bulk.h"
#include "exec/window/evaluation.h"
#include "exec/window/window.h"

typedef struct sorted_window {
    ice__window window;
    ice__run *run;
    ice__evaluation evaluation;
    ice__schema results;
    ice__stream *input;
    size_t
        *morsel_starts; /* the first row of each of the input's morsels, and the last one's end */

    /* The results are in one of these, or else are evaluated as they are read. */
    ice__vector *scattered;
    ice__kept *kept;

    ice__worker *aides; /* for each worker, one whose scratch outlasts the input's batches */
    ice__arena arena;
} sorted_window;

static ice_error *count_rows(void *context, ice__worker *worker, const ice__batch *batch,
                             ice__consumer *out) {
    const sorted_window *self = context;
    self->morsel_starts[worker->task + 1] += batch->rows;
    return out->push(out, worker, batch);
}

static bool only_partitions(const ice__arrangement *how, size_t key) {
    size_t column = how->keys[key].index, uses = column < how->kept_count;
    for (size_t k = 0; k < how->key_count; k++) uses += how->keys[k].index == column;
    return uses == 1;
}

/* Partitions may come in any order, and numbers sort several times as fast as text does. */
static ice_error *number_text_partitions(const ice__window_input *input, ice__terms columns,
                                         ice__arrangement *how, ice__stream **rows) {
    for (size_t k = 0; !input->kept && k < how->partition_key_count; k++) {
        size_t column = how->keys[k].index;
        const ice__term *term = columns.items[column];
        const ice__stream *unnumbered = *rows;
        if (term->type->storage != ICE__TEXT || term->is_volatile || !only_partitions(how, k))
            continue;
        ICE__TRY(ice__number_column(input, term, column, rows));
        if (*rows != unnumbered)
            ((ice__field *)how->schema.fields)[column].type = ICE__TYPE(UINT32);
    }
    return NULL;
}

/* Restoring the order */

typedef struct scatterer {
    ice__sink sink;
    const sorted_window *window;
    atomic_bool *has_nulls;
} scatterer;

static ice_error *scatter(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const scatterer *self = (const scatterer *)consumer;
    const uint32_t *places = batch->columns[batch->column_count - 1].values;
    for (size_t i = 0; i + 1 < batch->column_count; i++) {
        const ice__vector *to = &self->window->scattered[i];
        ice__vector from;
        if (to->type->storage == ICE__TEXT) {
            ICE__TRY(ice__vector_new(&worker->scratch, to->type, batch->rows, &from));
            ICE__NEW(from.valid, &worker->scratch, batch->rows);
            ice__vector_read(&batch->columns[i], batch->rows, from.values, from.valid);
            ICE__TRY(ice__strings_keep(&self->window->aides[worker->index].scratch, from.values,
                                       batch->rows));
        } else {
            ICE__TRY(ice__vector_flatten(&worker->scratch, &batch->columns[i], batch->rows, &from));
        }
        ice__scatter(to->values, from.values, to->type->width, places, batch->rows);
        if (!from.valid || !memchr(from.valid, 0, batch->rows)) continue;
        self->has_nulls[i] = true;
        for (size_t row = 0; row < batch->rows; row++)
            if (!from.valid[row]) to->valid[places[row]] = 0;
    }
    return NULL;
}

static bool can_scatter(const sorted_window *self) {
    ice__memory *memory = self->run->settings.memory;
    const ice__kept *rows = self->evaluation.arrangement.rows;
    size_t row_bytes = 0, text_count = 0;
    for (size_t i = 0; i < self->results.count; i++) {
        const ice__type *type = self->results.fields[i].type;
        if (ice__is_nested(type)) return false;
        text_count += type->storage == ICE__TEXT;
        row_bytes += type->width + 1U;
    }
    return !ice__memory_tight(memory, row_bytes * rows->rows + text_count * rows->bytes);
}

static ice_error *claim_share(void *context, ice__worker *worker, size_t share) {
    const sorted_window *self = context;
    size_t rows = self->evaluation.arrangement.rows->rows / self->run->settings.threads;
    for (const ice__vector *to = self->scattered; to < self->scattered + self->results.count;
         to++) {
        size_t bytes = rows * to->type->width;
        ICE__TRY(ice__bulk_claim(worker, (char *)to->values + share * bytes, bytes));
    }
    return NULL;
}

static ice_error *scatter_results(sorted_window *self) {
    size_t rows = self->evaluation.arrangement.rows->rows;
    scatterer sink = {{{scatter}}, self};
    ICE__NEW(self->scattered, &self->arena, self->results.count);
    ICE__NEW_ZEROED(sink.has_nulls, &self->arena, self->results.count);
    for (size_t i = 0; i < self->results.count; i++) {
        ICE__TRY(
            ice__vector_new(&self->arena, self->results.fields[i].type, rows, &self->scattered[i]));
        if (self->evaluation.functions[i].analytic >= ICE__LAG)
            ICE__TRY(ice__vector_own_validity(&self->arena, &self->scattered[i], rows));
    }
    if (rows > ice__morsel_rows(self->run))
        ICE__TRY(ice__parallel(self->run, 0, self->run->settings.threads, claim_share, self));
    ICE__TRY(ice__drain(self->run, &self->evaluation.stream, &sink.sink));
    for (size_t i = 0; i < self->results.count; i++)
        if (!sink.has_nulls[i]) self->scattered[i].valid = NULL;
    return NULL;
}

static ice_error *sort_results(sorted_window *self, ice__stream **out) {
    size_t count = self->results.count;
    ice__field *fields = NULL;
    ice__sort_column *place = NULL;
    ICE__NEW_ZEROED(fields, &self->run->arena, count + 1);
    ICE__NEW_ZEROED(place, &self->run->arena, 1);
    for (size_t i = 0; i < count; i++) fields[i] = self->results.fields[i];
    fields[count].type = ICE__TYPE(UINT32);
    place->index = count;
    ice__ordering by_place = {{fields, count + 1}, place, 1, count, ICE__NO_LIMIT};
    return ice__sort_stream(self->run, &self->evaluation.stream, &by_place, out);
}

static ice_error *restore_order(sorted_window *self) {
    ice__kept *arranged = self->evaluation.arrangement.rows;
    ice__stream *results = &self->evaluation.stream;
    bool was_sorted = self->evaluation.arrangement.sort_key_count;
    if (!was_sorted && results->morsel_count == arranged->chunk_count) return NULL;
    if (was_sorted && can_scatter(self)) {
        ICE__TRY(scatter_results(self));
    } else {
        if (was_sorted) ICE__TRY(sort_results(self, &results));
        if (was_sorted) ice__kept_release(arranged);
        ICE__TRY(ice__keep_rows(self->run, self->results, results, ICE__ALL_ROWS, &self->kept));
    }
    ice__kept_release(arranged);
    return NULL;
}

/* Appending the results */

typedef struct replay_stream {
    ice__stream stream;
    sorted_window *window;
} replay_stream;

/* The reading of one morsel. */
typedef struct replay {
    ice__consumer consumer;
    const sorted_window *window;
    ice__consumer *out;
    size_t row, end;
    ice__batch results; /* those at hand */
    size_t first_result;
} replay;

static ice_error *fetch_results(replay *self, const ice__worker *worker) {
    const sorted_window *window = self->window;
    const ice__evaluation *evaluation = &window->evaluation;
    if (window->scattered) {
        self->results = (ice__batch){window->scattered, window->results.count, self->end};
        return NULL;
    }
    ice__worker *aide = &window->aides[worker->index];
    const ice__kept *rows = window->kept ? window->kept : evaluation->arrangement.rows;
    size_t chunk = ice__kept_find(rows, (uint32_t)self->row), count = 0;
    aide->task = worker->task;
    ice__arena_reset(&aide->scratch);
    self->first_result = rows->chunks[chunk].first;
    if (window->kept) return ice__kept_load_chunk(rows, &aide->scratch, chunk, &self->results);
    ice__window_stretch stretches[3];
    ICE__TRY(
        ice__stretches_of(&evaluation->arrangement, aide, chunk, chunk + 1, stretches, &count));
    return ice__evaluate_stretch(evaluation, stretches, &self->results);
}

static ice_error *append_results(ice__consumer *consumer, ice__worker *worker,
                                 const ice__batch *batch) {
    replay *self = (replay *)consumer;
    if (batch->rows > self->end - self->row) return ice__window_input_changed();
    for (size_t done = 0; done < batch->rows;) {
        if (self->row >= self->first_result + self->results.rows)
            ICE__TRY(fetch_results(self, worker));
        size_t at = self->row - self->first_result;
        size_t count = ICE__MIN(batch->rows - done, self->results.rows - at);
        ice__batch rows, results;
        ICE__TRY(ice__batch_slice(&worker->scratch, batch, done, count, &rows));
        ICE__TRY(ice__batch_slice(&worker->scratch, &self->results, at, count, &results));
        ICE__TRY(ice__batch_widen(&worker->scratch, &rows, &results, &rows));
        ICE__TRY(self->out->push(self->out, worker, &rows));
        done += count;
        self->row += count;
    }
    return NULL;
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const sorted_window *window = ((replay_stream *)stream)->window;
    replay reading = {{append_results},
                      window,
                      out,
                      window->morsel_starts[morsel],
                      window->morsel_starts[morsel + 1]};
    ICE__TRY(window->input->read(window->input, worker, morsel, &reading.consumer));
    return reading.row == reading.end ? NULL : ice__window_input_changed();
}

static void release(void *object) {
    sorted_window *self = object;
    for (size_t t = 0; t < self->run->settings.threads; t++)
        ice__arena_free(&self->aides[t].scratch);
    ice__arena_free(&self->arena);
}

static void finish(ice__stream *stream) {
    sorted_window *window = ((replay_stream *)stream)->window;
    ice__stream_finish(window->input);
    ice__kept_release(window->kept ? window->kept : window->evaluation.arrangement.rows);
    release(window);
}

static ice_error *attach(ice__window *window, ice__stream *rows, ice__stream **out) {
    sorted_window *self = (sorted_window *)window;
    replay_stream *stream = NULL;
    if (rows->morsel_count != self->input->morsel_count) return ice__window_input_changed();
    self->input = rows;
    ICE__NEW(stream, &self->run->arena, 1);
    *stream = (replay_stream){{rows->morsel_count, read_morsel, finish}, self};
    *out = &stream->stream;
    return NULL;
}

ice_error *ice__window_by_sorting(const ice__window_input *input, ice__terms terms,
                                  ice__window **out) {
    ice__run *run = input->executor->run;
    sorted_window *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (sorted_window){{attach}, run, .arena = {.memory = run->settings.memory}};
    ICE__NEW(self->aides, &run->arena, run->settings.threads);
    for (size_t t = 0; t < run->settings.threads; t++)
        self->aides[t] = (ice__worker){run, t, .scratch = {.memory = run->settings.memory}};
    ICE__TRY(ice__arena_defer(&run->arena, release, self));
    ICE__TRY(ice__terms_schema(run, terms, &self->results));

    ice__terms columns;
    ice__stream *counted = NULL;
    bool is_in_order = false;
    ICE__TRY(ice__input_is_in_order(input, terms.items[0]->order, &is_in_order));
    ICE__TRY(
        ice__evaluation_plan(input->executor, terms, is_in_order, &self->evaluation, &columns));
    ICE__TRY(ice__window_input_open(input, columns, &self->input));
    size_t morsel_count = self->input->morsel_count;
    ICE__NEW_ZEROED(self->morsel_starts, &self->arena, morsel_count + 1);
    ICE__TRY(ice__stream_through(run, self->input, count_rows, self, &counted));
    ICE__TRY(number_text_partitions(input, columns, &self->evaluation.arrangement, &counted));
    ICE__TRY(ice__evaluation_prepare(&self->evaluation, run, counted));
    for (size_t m = 0; m < morsel_count; m++) self->morsel_starts[m + 1] += self->morsel_starts[m];
    *out = &self->window;
    return restore_order(self);
}
