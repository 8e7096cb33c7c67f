#include "exec/fold/folder.h"
#include "exec/group/whole_groups.h"

struct ice__lockstep {
    const ice__node *fold;
    /* Each reads the input's columns and then the states. */
    ice__program *before, *first, *later;
};

typedef struct state_reader {
    const ice__planner *planner;
    size_t first_state;
} state_reader;

static ice_error *state_to_column(void *context, const ice__term *term, const ice__term **out) {
    const state_reader *self = context;
    return term->kind == ICE__TERM_STATE
               ? ice__term_column(self->planner, self->first_state + term->index, term->type, out)
               : NULL;
}

ice_error *ice__lockstep_compile(ice__executor *executor, const ice__node *fold,
                                 ice__lockstep **out) {
    const ice__planner *planner = &executor->planner;
    ice__terms later;
    ice__term_list before = {0}, first = {0};
    ICE__TRY(ice__terms_rewrite(planner, fold->terms, state_to_column,
                                &(state_reader){planner, fold->inputs[0]->schema.count}, &later));
    for (size_t i = 0; i < later.count; i++) {
        const ice__term *start = fold->starts.items[i], *null = NULL;
        bool on_first_row = ice__starts_on_first_row(fold, i);
        ICE__TRY(ice__term_literal(planner, start->type, NULL, &null));
        ICE__TRY(ice__term_list_add(planner->arena, &before, on_first_row ? null : start));
        ICE__TRY(ice__term_list_add(planner->arena, &first, on_first_row ? start : later.items[i]));
    }
    ICE__NEW(*out, planner->arena, 1);
    (*out)->fold = fold;
    ICE__TRY(ice__program_compile(executor->run, ice__terms_of(before), &(*out)->before));
    ICE__TRY(ice__program_compile(executor->run, ice__terms_of(first), &(*out)->first));
    return ice__program_compile(executor->run, later, &(*out)->later);
}

/* Up to a batch of groups, longest first, so that those with rows left are always the first ones.
 */
typedef struct squad {
    const ice__lockstep *lockstep;
    const ice__batch *rows, *keys;
    const uint32_t *starts, *arranged; /* each group's rows, in order */
    const uint32_t *groups;
    size_t active;
    const ice__vector *states;
    ice__arena arenas[2]; /* a round reads its states from one, and writes them to the other */
} squad;

static size_t length_of(const squad *self, size_t member) {
    return self->starts[self->groups[member] + 1] - self->starts[self->groups[member]];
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

static ice_error *keep_states(squad *self, size_t round, const ice__batch *states) {
    ice__arena *arena = &self->arenas[round % 2];
    ice__vector *kept = NULL;
    ice__arena_reset(arena);
    ICE__NEW(kept, arena, states->column_count);
    for (size_t i = 0; i < states->column_count; i++)
        ICE__TRY(ice__vector_copy(arena, &states->columns[i], states->rows, &kept[i]));
    self->states = kept;
    return NULL;
}

static ice_error *step_round(squad *self, ice__worker *worker, size_t round) {
    const ice__lockstep *lockstep = self->lockstep;
    uint32_t *picks = NULL;
    ice__batch batch;
    ICE__NEW(picks, &worker->scratch, self->active);
    for (size_t i = 0; i < self->active; i++)
        picks[i] = self->arranged[self->starts[self->groups[i]] + round];
    ICE__TRY(ice__batch_pick(&worker->scratch, self->rows, picks, self->active, &batch));
    ICE__TRY(
        join_columns(&worker->scratch, &batch, self->states, lockstep->fold->terms.count, &batch));
    ICE__TRY(ice__program_run(round ? lockstep->later : lockstep->first, worker, &batch, &batch));
    return keep_states(self, round + 1, &batch);
}

/* Pushes the groups that have no row for this round. */
static ice_error *retire(squad *self, ice__worker *worker, size_t round, ice__consumer *out) {
    size_t before = self->active, count = self->lockstep->fold->terms.count;
    while (self->active && length_of(self, self->active - 1) <= round) self->active--;
    if (self->active == before) return NULL;
    ice__batch keys, states = {self->states, count, before};
    ICE__TRY(ice__batch_pick(&worker->scratch, self->keys, self->groups + self->active,
                             before - self->active, &keys));
    ICE__TRY(ice__batch_slice(&worker->scratch, &states, self->active, keys.rows, &states));
    ICE__TRY(join_columns(&worker->scratch, &keys, states.columns, count, &keys));
    return out->push(out, worker, &keys);
}

static ice_error *run_squad(squad *self, ice__worker *worker, ice__consumer *out) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__batch starts = {.rows = self->active};
    ICE__TRY(ice__program_run(self->lockstep->before, worker, &starts, &starts));
    ICE__TRY(keep_states(self, 0, &starts));
    for (size_t round = 0; self->active; round++) {
        ICE__TRY(retire(self, worker, round, out));
        if (self->active) ICE__TRY(step_round(self, worker, round));
        ice__arena_rewind(&worker->scratch, mark);
        if (round % 64 == 0) ICE__TRY(ice__poll(worker));
    }
    return NULL;
}

ice_error *ice__lockstep_run(const ice__lockstep *lockstep, ice__worker *worker,
                             const ice__batch *rows, const uint32_t *order, const uint32_t *groups,
                             const ice__batch *keys, ice__consumer *out) {
    ice__arena *scratch = &worker->scratch;
    const ice__settings *settings = &worker->run->settings;
    uint32_t *starts = NULL, *arranged = NULL, *longest_first = NULL;
    ice__vector lengths;
    ICE__TRY(
        ice__arrange_by_group(scratch, groups, keys->rows, order, rows->rows, &starts, &arranged));
    ICE__TRY(ice__vector_new(scratch, ICE__TYPE(UINT32), keys->rows, &lengths));
    for (size_t i = 0; i < keys->rows; i++)
        ((uint32_t *)lengths.values)[i] = starts[i + 1] - starts[i];
    ICE__TRY(ice__order_by_terms(worker, ICE__TERMS(&(ice__term){.descending = true}), &lengths,
                                 keys->rows, &longest_first));

    squad self = {lockstep, rows,     keys,
                  starts,   arranged, .arenas = {{settings->memory}, {settings->memory}}};
    ice_error *error = NULL;
    for (size_t first = 0; !error && first < keys->rows; first += settings->batch_rows) {
        self.groups = longest_first + first;
        self.active = ICE__MIN(settings->batch_rows, keys->rows - first);
        error = run_squad(&self, worker, out);
    }
    ice__arena_free(&self.arenas[0]);
    ice__arena_free(&self.arenas[1]);
    return error;
}
