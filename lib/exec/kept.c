#include "exec/kept.h"

#include "io/spill.h"

typedef struct piece {
    struct piece *next;
    ice__batch batch;   /* only its row count, if it is on disk */
    ice__extent extent; /* empty if it is in memory */
} piece;

typedef struct morsel {
    piece *first, *last;
    uint64_t first_row, rows;
} morsel;

struct ice__kept {
    ice__sink sink;
    ice__run *run;
    ice__schema schema;
    ice__spill *spill;
    ice__arena *arenas; /* for each worker */
    morsel *morsels;
    size_t morsel_count;
    uint64_t rows, enough; /* `rows` counts the morsels before those being read */
};

/* Stops a morsel that alone has the rows still wanted, and with it the morsels after it. */
static const ice_error have_enough = {.status = ICE_CANCELLED, .is_static = true, .text = ""};

static ice_error *keep_batch(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    ice__kept *self = (ice__kept *)consumer;
    ice__arena *arena = &self->arenas[worker->index];
    morsel *own = &self->morsels[worker->task];
    uint64_t wanted = self->enough - self->rows - own->rows;
    ice__batch part = {batch->columns, batch->column_count, ICE__MIN(batch->rows, wanted)};
    piece *kept = NULL;
    ICE__NEW_ZEROED(kept, arena, 1);
    kept->batch = part;
    if (ice__memory_tight(self->run->settings.memory, 0)) {
        ICE__TRY(ice__spill_write(self->spill, worker, &part, &kept->extent));
    } else {
        ice__vector *columns = NULL;
        ICE__NEW(columns, arena, part.column_count);
        for (size_t i = 0; i < part.column_count; i++)
            ICE__TRY(ice__vector_copy(arena, &part.columns[i], part.rows, &columns[i]));
        kept->batch.columns = columns;
    }
    *(own->last ? &own->last->next : &own->first) = kept;
    own->last = kept;
    own->rows += part.rows;
    return part.rows == wanted ? (ice_error *)&have_enough : NULL;
}

static void free_kept(void *kept) {
    ice__kept *self = kept;
    for (size_t i = 0; i < self->run->settings.threads; i++) ice__arena_free(&self->arenas[i]);
    ice__spill_destroy(self->spill);
}

/* When only some rows are wanted, morsels are read in rounds that grow, the first alone. */
static ice_error *fill(ice__kept *self, ice__stream *input) {
    size_t round = self->enough == UINT64_MAX ? input->morsel_count : 1;
    while (self->morsel_count < input->morsel_count && self->rows < self->enough) {
        size_t end = ICE__MIN(self->morsel_count + round, input->morsel_count);
        ice_error *error = ice__drain_range(self->run, input, self->morsel_count, end, &self->sink);
        if (error && error != &have_enough) return error;
        for (; self->morsel_count < end && self->rows < self->enough; self->morsel_count++) {
            self->morsels[self->morsel_count].first_row = self->rows;
            self->rows += self->morsels[self->morsel_count].rows;
        }
        round = ICE__MIN(round * 2, 8 * self->run->settings.threads);
    }
    ice__stream_finish(input);
    return NULL;
}

ice_error *ice__keep_rows(ice__run *run, ice__schema schema, ice__stream *input, uint64_t enough,
                          ice__kept **out) {
    ice__kept *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__kept){{{keep_batch}}, run, schema, .enough = enough};
    ICE__NEW_ZEROED(self->morsels, &run->arena, input->morsel_count);
    ICE__NEW(self->arenas, &run->arena, run->settings.threads);
    for (size_t i = 0; i < run->settings.threads; i++)
        self->arenas[i] = (ice__arena){.memory = run->settings.memory};
    ICE__TRY(ice__arena_defer(&run->arena, free_kept, self));
    ICE__TRY(ice__spill_create(run, &self->spill));
    *out = self;
    return fill(self, input);
}

typedef struct kept_stream {
    ice__stream stream;
    ice__kept *kept;
    uint64_t first, end;
} kept_stream;

static ice_error *read_kept(ice__stream *stream, ice__worker *worker, size_t index,
                            ice__consumer *out) {
    const kept_stream *self = (kept_stream *)stream;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    uint64_t row = self->kept->morsels[index].first_row;
    for (const piece *next = self->kept->morsels[index].first; next; row += next->batch.rows, next = next->next) {
        uint64_t start = ICE__MAX(row, self->first), end = ICE__MIN(row + next->batch.rows, self->end);
        if (start >= end) continue;
        ice__batch batch = next->batch;
        if (next->extent.length)
            ICE__TRY(ice__spill_read(self->kept->spill, next->extent, self->kept->schema, &worker->scratch, &batch));
        ICE__TRY(ice__batch_slice(&worker->scratch, &batch, start - row, end - start, &batch));
        ICE__TRY(out->push(out, worker, &batch));
        ICE__TRY(ice__poll(worker));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

ice_error *ice__kept_stream(ice__kept *kept, uint64_t first, uint64_t end, ice__stream **out) {
    kept_stream *self = NULL;
    ICE__NEW(self, &kept->run->arena, 1);
    *self = (kept_stream){{kept->morsel_count, read_kept}, kept, first, end};
    *out = &self->stream;
    return NULL;
}
