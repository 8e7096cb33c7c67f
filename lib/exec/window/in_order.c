/* Finds out whether a window's input is in its order already. Those keys then need no sorting. */
#include "exec/sort/sorter.h"
#include "exec/window/window.h"

/* The keys of a morsel's first row, and of its last so far. */
typedef struct morsel_ends {
    ice__sort_key *first, *last;
} morsel_ends;

typedef struct order_check {
    ice__sink sink;
    const ice__sort_column *keys;
    size_t key_count;
    morsel_ends *morsels;
    struct thread_arenas {
        ice__arena lasting, passing;
        char apart[64];
    } * threads;
    atomic_bool broken;
} order_check;

static ice_error *copy_row(ice__arena *arena, const ice__sort_key *keys, size_t key_count,
                           size_t row, ice__sort_key **out) {
    ice__sort_key *copy = ice__arena_copy(arena, keys, key_count, sizeof *keys);
    ICE__NEED(copy);
    for (size_t k = 0; k < key_count; k++) {
        ICE__TRY(ice__vector_slice(arena, &keys[k].values, row, &copy[k].values));
        ICE__TRY(ice__vector_copy(arena, &copy[k].values, 1, &copy[k].values));
    }
    *out = copy;
    return NULL;
}

static ice_error *check_batch(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *batch) {
    order_check *self = (order_check *)consumer;
    morsel_ends *ends = &self->morsels[worker->task];
    struct thread_arenas *own = &self->threads[worker->index];
    if (self->broken) return NULL;
    ice__sort_key *keys = NULL;
    bool sorted = false;
    ICE__TRY(ice__sort_keys_of(&worker->scratch, self->keys, self->key_count, batch, &keys));
    ICE__TRY(ice__rows_are_sorted(worker, keys, self->key_count, batch->rows, &sorted));
    if (!sorted || (ends->last && ice__sort_compare(ends->last, 0, keys, 0, self->key_count) > 0))
        self->broken = true;
    if (!ends->first) ICE__TRY(copy_row(&own->lasting, keys, self->key_count, 0, &ends->first));
    ice__arena_reset(&own->passing);
    return copy_row(&own->passing, keys, self->key_count, batch->rows - 1, &ends->last);
}

static ice_error *end_morsel(ice__sink *sink, ice__worker *worker) {
    const order_check *self = (const order_check *)sink;
    morsel_ends *ends = &self->morsels[worker->task];
    if (!ends->last) return NULL;
    return copy_row(&self->threads[worker->index].lasting, ends->last, self->key_count, 0,
                    &ends->last);
}

/* Reads ever more morsels at a time, so that disorder ends the reading soon. */
static ice_error *check_stream(order_check *self, ice__run *run, ice__stream *input) {
    const ice__sort_key *last = NULL;
    for (size_t morsel = 0; morsel < input->morsel_count && !self->broken;) {
        size_t end = ICE__MIN(4 * morsel + 1, input->morsel_count);
        ICE__TRY(ice__drain_range(run, input, morsel, end, &self->sink));
        for (; morsel < end; morsel++) {
            morsel_ends ends = self->morsels[morsel];
            if (!ends.first) continue;
            if (last && ice__sort_compare(last, 0, ends.first, 0, self->key_count) > 0)
                self->broken = true;
            last = ends.last;
        }
    }
    ice__stream_finish(input);
    return NULL;
}

ice_error *ice__input_is_in_order(const ice__window_input *input, ice__terms order, bool *out) {
    ice__run *run = input->executor->run;
    *out = !order.count;
    if (*out) return NULL;
    ice__term_list columns = {0};
    ice__sort_column *keys = NULL;
    ICE__NEW(keys, &run->arena, order.count);
    for (size_t k = 0; k < order.count; k++) {
        if (order.items[k]->is_volatile) return NULL;
        ICE__TRY(ice__sort_column_of(&run->arena, order.items[k], &columns, &keys[k]));
    }
    ice__stream *rows = NULL;
    order_check check = {{{check_batch}, end_morsel}, keys, order.count};
    ICE__TRY(ice__window_input_open(input, ice__terms_of(columns), &rows));
    ICE__NEW_ZEROED(check.morsels, &run->arena, rows->morsel_count);
    ICE__NEW_ZEROED(check.threads, &run->arena, run->settings.threads);
    for (size_t t = 0; t < run->settings.threads; t++)
        check.threads[t].lasting.memory = check.threads[t].passing.memory = run->settings.memory;
    ice_error *error = check_stream(&check, run, rows);
    for (size_t t = 0; t < run->settings.threads; t++) {
        ice__arena_free(&check.threads[t].lasting);
        ice__arena_free(&check.threads[t].passing);
    }
    *out = !check.broken;
    return error;
}
