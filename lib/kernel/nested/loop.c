/* Folding lists by any lambda. Each round takes the next item of every list that has one, and
 * evaluates the lambda on those as a batch. */
#include <stdlib.h>

#include "column/column.h"
#include "kernel/nested/aligned.h"

typedef struct loop {
    const ice__call *call;
    ice__items items;
    ice__vector *inputs;
    uint32_t *rows; /* longest first, so that those with items left are always the first ones */
    size_t active;
    ice__vector states;
    ice__arena arenas[2]; /* a round reads its states from one, and writes them to the other */
    bool keeps_all;
    ice__column kept;
    uint32_t *places; /* in `kept`, of each row's last state or of each item's */
} loop;

static int longest_first(const void *left, const void *right, void *context) {
    const ice__span *spans = context;
    uint32_t a = spans[*(const uint32_t *)left].length, b = spans[*(const uint32_t *)right].length;
    return (a < b) - (a > b);
}

/* Keeps the states of the active rows from `first` on. */
static ice_error *keep(loop *self, size_t first, size_t round) {
    ice__vector states;
    if (first == self->active) return NULL;
    for (size_t i = first; i < self->active; i++) {
        uint32_t row = self->rows[i];
        self->places[self->keeps_all ? self->items.spans[row].start + round : row] =
            (uint32_t)(self->kept.rows + i - first);
    }
    ICE__TRY(ice__vector_slice(self->call->arena, &self->states, first, &states));
    return ice__column_append(&self->kept, &states, self->active - first);
}

static ice_error *step(loop *self, size_t round) {
    const ice__call *call = self->call;
    ice__vector *parameters = NULL, next;
    uint32_t *picks = NULL;
    ICE__NEW(parameters, call->arena, call->arg_count);
    ICE__NEW(picks, call->arena, self->active);
    for (size_t i = 0; i < self->active; i++)
        picks[i] = self->items.spans[self->rows[i]].start + (uint32_t)round;
    parameters[0] = self->states;
    for (size_t i = 1; i < call->arg_count; i++) {
        parameters[i] = self->inputs[i - 1];
        parameters[i].picks = picks;
        parameters[i].entry_count = self->items.count;
        parameters[i].dictionary_id = 0;
    }
    ICE__TRY(call->apply(call, parameters, NULL, self->active, &next));
    ice__arena_reset(&self->arenas[round % 2]);
    ICE__TRY(ice__vector_copy(&self->arenas[round % 2], &next, self->active, &self->states));
    return self->keeps_all ? keep(self, 0, round) : NULL;
}

static ice_error *run_rounds(loop *self) {
    const ice__call *call = self->call;
    ICE__TRY(ice__column_init(&self->kept, call->arena->memory, call->args->type));
    ICE__TRY(ice__vector_take(call->arena, call->args, self->rows, call->rows, &self->states));
    ice__arena_mark mark = ice__arena_here(call->arena);
    for (size_t round = 0; self->active; round++) {
        size_t left = self->active;
        while (left && self->items.spans[self->rows[left - 1]].length <= round) left--;
        if (!self->keeps_all) ICE__TRY(keep(self, left, round));
        self->active = left;
        if (left) ICE__TRY(step(self, round));
        ice__arena_rewind(call->arena, mark);
    }
    size_t count = self->keeps_all ? self->items.count : call->rows;
    if (!count) return ice__vector_nulls(call->arena, call->args->type, 0, &self->items.values);
    ice__vector results = self->kept.vector;
    results.picks = self->places;
    results.entry_count = self->kept.rows;
    return ice__vector_copy(call->arena, &results, count, &self->items.values);
}

/* Gives the lists' layout, with the last state of each row or the state after each item. */
static ice_error *fold_lists(const ice__call *call, bool keeps_all, ice__items *out) {
    ice__memory *memory = call->arena->memory;
    loop self = {call, .active = call->rows, .arenas = {{memory}, {memory}},
                 .keeps_all = keeps_all};
    ICE__TRY(ice__need_lists(call, 1));
    ICE__NEW(self.inputs, call->arena, call->arg_count);
    ICE__TRY(ice__aligned_items(call, 1, call->out->valid, self.inputs, &self.items));
    ICE__NEW(self.places, call->arena, keeps_all ? self.items.count : call->rows);
    ICE__NEW(self.rows, call->arena, call->rows);
    for (uint32_t row = 0; row < call->rows; row++) self.rows[row] = row;
    qsort_r(self.rows, call->rows, sizeof *self.rows, longest_first, self.items.spans);
    ice_error *error = run_rounds(&self);
    ice__arena_free(&self.arenas[0]);
    ice__arena_free(&self.arenas[1]);
    ice__column_free(&self.kept);
    *out = self.items;
    return error;
}

ice_error *ice__reduce_lists(const ice__call *call) {
    ice__items results;
    ICE__TRY(fold_lists(call, false, &results));
    *call->out = results.values;
    call->out->constant = false;
    return ice__need_lists(call, 1);
}

ice_error *ice__accumulate_lists(const ice__call *call) {
    ice__items results;
    ICE__TRY(fold_lists(call, true, &results));
    ice__return_items(call, &results);
    return NULL;
}
