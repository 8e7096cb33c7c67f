/* The top rows of each partition, without sorting the others. Each thread keeps the best few words
 * (ice__sort_words) of the first order key for every partition that it has met. A row that is worse
 * than all of those cannot rank within the limit. */
#include "exec/group/grouper.h"
#include "exec/window/arrangement.h"
#include "exec/window/window.h"
#include "plan/analytic.h"

/* Past this limit, keeping each partition's best words in order costs more than it saves. */
#define MOST_WORDS 256
/* A group that is not tracked, because memory is tight. */
#define UNTRACKED 0

typedef struct leaders {
    ice__grouper *grouper;
    /* For each group, counted from 1, `limit` words, the worst first. */
    uint64_t *words;
    size_t group_count, capacity;
    char apart[64];
} leaders;

typedef struct contest {
    ice__run *run;
    size_t limit;
    bool dense; /* equal words count once */
    ice__program *keys;
    ice__sort_column order;
    leaders *threads;
    size_t *thread_of_morsel;
    const ice__kept *first_round;
} contest;

static void release(void *object) {
    contest *self = object;
    for (size_t t = 0; t < self->run->settings.threads; t++) {
        ice__grouper_destroy(self->threads[t].grouper);
        ice__free(self->threads[t].words);
        self->threads[t] = (leaders){0};
    }
}

static ice_error *assign_groups(const contest *self, ice__worker *worker, const ice__batch *keys,
                                uint32_t *groups) {
    ice__memory *memory = self->run->settings.memory;
    leaders *own = &self->threads[worker->index];
    size_t bytes = ice__grouper_bytes(own->grouper) + own->capacity * sizeof *own->words;
    size_t group_count = 1;
    if (ice__memory_tight(memory, 3 * bytes + keys->rows * self->limit * sizeof *own->words)) {
        memset(groups, UNTRACKED, keys->rows * sizeof *groups);
    } else {
        ICE__TRY(
            ice__grouper_assign(own->grouper, &worker->scratch, keys->columns, keys->rows, groups));
        for (size_t i = 0; i < keys->rows; i++) groups[i]++;
        group_count += ice__grouper_keys(own->grouper)->rows;
    }
    if (group_count <= own->group_count) return NULL;
    ICE__TRY(ICE__RESERVE(memory, own->words, own->capacity, group_count * self->limit));
    memset(own->words + own->group_count * self->limit, 0xFF,
           (group_count - own->group_count) * self->limit * sizeof *own->words);
    own->group_count = group_count;
    return NULL;
}

static size_t select_contenders(const uint64_t *leading, size_t limit, const uint32_t *groups,
                                const uint64_t *words, size_t rows, uint32_t *picks) {
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        picks[count] = (uint32_t)i;
        count += words[i] <= leading[groups[i] * limit];
    }
    return count;
}

static void admit(const contest *self, uint64_t *best, uint64_t word) {
    for (size_t i = 0; self->dense && i < self->limit; i++)
        if (best[i] == word) return;
    /* The worst leaves. Without branches, since no predictor knows where the new word belongs. */
    for (size_t i = 0; i + 1 < self->limit; i++) {
        uint64_t kept = ICE__MIN(best[i], word);
        best[i] = ICE__MAX(kept, best[i + 1]);
    }
    best[self->limit - 1] = ICE__MIN(best[self->limit - 1], word);
}

/* Passes on the rows that may still rank, with their groups and words. */
static ice_error *first_round(void *context, ice__worker *worker, const ice__batch *batch,
                              ice__consumer *out) {
    const contest *self = context;
    ice__arena *scratch = &worker->scratch;
    ice__batch keys, rows;
    uint32_t *groups = NULL, *picks = NULL;
    uint64_t *words = NULL;
    ice__sort_key *order = NULL;
    ICE__NEW(groups, scratch, batch->rows);
    ICE__NEW(picks, scratch, batch->rows);
    ICE__NEW(words, scratch, batch->rows);
    ICE__TRY(ice__program_run(self->keys, worker, batch, &keys));
    ICE__TRY(assign_groups(self, worker, &keys, groups));
    ICE__TRY(ice__sort_keys_of(scratch, &self->order, 1, &keys, &order));
    ice__sort_words(self->run->settings.isa, order, batch->rows, words);

    uint64_t *leading = self->threads[worker->index].words;
    size_t count = select_contenders(leading, self->limit, groups, words, batch->rows, picks);
    for (size_t i = 0; groups[0] != UNTRACKED && i < count; i++)
        admit(self, leading + groups[picks[i]] * self->limit, words[picks[i]]);
    size_t offered = count;
    count = 0;
    for (size_t i = 0; i < offered; i++) { /* some have been beaten within the batch */
        picks[count] = picks[i];
        count += words[picks[i]] <= leading[groups[picks[i]] * self->limit];
    }
    if (!count) return NULL;
    self->thread_of_morsel[worker->task] = worker->index;
    ice__vector marks[] = {{ICE__TYPE(UINT32), groups}, {ICE__TYPE(UINT64), words}};
    ICE__TRY(ice__batch_widen(scratch, batch, &(ice__batch){marks, 2}, &rows));
    ICE__TRY(ice__batch_pick(scratch, &rows, picks, count, &rows));
    return out->push(out, worker, &rows);
}

/* Drops the rows that later ones have beaten. */
static ice_error *second_round(void *context, ice__worker *worker, const ice__batch *batch,
                               ice__consumer *out) {
    const contest *self = context;
    size_t thread = self->thread_of_morsel[self->first_round->chunks[worker->task].place.morsel];
    ice__batch rows = {batch->columns, batch->column_count - 2, batch->rows};
    const ice__vector *marks = batch->columns + rows.column_count;
    uint32_t *picks = NULL;
    ICE__NEW(picks, &worker->scratch, batch->rows);
    size_t count = select_contenders(self->threads[thread].words, self->limit, marks[0].values,
                                     marks[1].values, batch->rows, picks);
    ICE__TRY(ice__batch_pick(&worker->scratch, &rows, picks, count, &rows));
    return count ? out->push(out, worker, &rows) : NULL;
}

static ice_error *create(ice__executor *executor, const ice__node *node, contest **out) {
    ice__run *run = executor->run;
    const ice__term *window = node->terms.items[0];
    contest *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (contest){run, node->limit};
    ICE__NEW_ZEROED(self->threads, &run->arena, run->settings.threads);
    ICE__TRY(ice__arena_defer(&run->arena, release, self));
    for (size_t i = 0; i < node->terms.count; i++)
        self->dense |= ice__analytic_of(node->terms.items[i]) == ICE__DENSE_RANK;

    ice__term_list keys = {0};
    ice__schema partition;
    ICE__TRY(ice__term_list_add_all(&run->arena, &keys, window->partition));
    ICE__TRY(ice__sort_column_of(&run->arena, window->order.items[0], &keys, &self->order));
    ICE__TRY(ice__program_compile(run, ice__terms_of(keys), &self->keys));
    ICE__TRY(ice__terms_schema(run, window->partition, &partition));
    for (size_t t = 0; t < run->settings.threads; t++)
        ICE__TRY(ice__grouper_create(run, partition, &self->threads[t].grouper));
    *out = self;
    return NULL;
}

ice_error *ice__keep_contenders(ice__executor *executor, const ice__node *node,
                                const ice__kept **out) {
    const ice__term *window = node->terms.items[0];
    *out = NULL;
    if (!node->limit || node->limit > MOST_WORDS || !window->order.count || window->is_volatile)
        return NULL;
    ice__run *run = executor->run;
    ice__schema schema = node->inputs[0]->schema;
    ice__field *fields = NULL;
    ICE__NEW_ZEROED(fields, &run->arena, schema.count + 2);
    for (size_t i = 0; i < schema.count; i++) fields[i] = schema.fields[i];
    fields[schema.count].type = ICE__TYPE(UINT32);
    fields[schema.count + 1].type = ICE__TYPE(UINT64);

    contest *self = NULL;
    ice__stream *rows = NULL;
    ice__kept *first = NULL, *second = NULL;
    ICE__TRY(create(executor, node, &self));
    ICE__TRY(ice__open(executor, node->inputs[0], NULL, &rows));
    ICE__NEW(self->thread_of_morsel, &run->arena, rows->morsel_count);
    ICE__TRY(ice__stream_through(run, rows, first_round, self, &rows));
    ICE__TRY(
        ice__keep_rows(run, (ice__schema){fields, schema.count + 2}, rows, ICE__ALL_ROWS, &first));
    self->first_round = first;
    ICE__TRY(ice__kept_stream(first, 0, ICE__ALL_ROWS, &rows));
    ICE__TRY(ice__stream_through(run, rows, second_round, self, &rows));
    ICE__TRY(ice__keep_rows(run, schema, rows, ICE__ALL_ROWS, &second));
    ice__kept_release(first);
    release(self);
    *out = second;
    return NULL;
}
