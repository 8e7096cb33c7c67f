#include "api/rounds.h"

#include "io/spill.h"

#define MORSELS_PER_THREAD 4
/* With less than this to spare, a round has one morsel for each thread. */
#define ROOMY_BYTES ((size_t)256 << 20)
/* The share of the memory limit that a round may hold even when memory is tight. */
#define HELD_SHARE 8

/* A morsel's rows: first those in memory, then those on disk. */
typedef struct slot {
    ice__chunk_builder *builder;
    ice__chunks chunks;
    ice__extent *extents;
    size_t extent_count, extent_capacity;
} slot;

struct ice__rounds {
    ice__sink sink;
    ice__run *run;
    ice__schema schema;
    ice__stream *input;
    ice__spill *spill; /* one for each round, so that the file does not grow */
    slot *slots;
    size_t first_morsel, end_morsel;
    size_t next_slot, next_chunk, next_extent;
};

static size_t slot_count(const ice__run *run) { return run->settings.threads * MORSELS_PER_THREAD; }

static bool holds_enough(const ice__rounds *self, const slot *own) {
    const ice__settings *settings = &self->run->settings;
    return ice__chunk_builder_bytes(own->builder) >
           ice__memory_limit(settings->memory) / HELD_SHARE / settings->threads;
}

static ice_error *take_batch(ice__consumer *consumer, ice__worker *worker,
                             const ice__batch *batch) {
    const ice__rounds *self = (ice__rounds *)consumer;
    ice__memory *memory = self->run->settings.memory;
    slot *own = &self->slots[worker->task - self->first_morsel];
    if (!own->builder)
        ICE__TRY(ice__chunk_builder_create(memory, worker->run->settings.isa, self->schema,
                                           &own->builder));
    /* Every thread's buffers may be about to double. */
    size_t growth = 2 * self->run->settings.threads * ice__chunk_builder_bytes(own->builder);
    bool fits =
        !ice__memory_tight(memory, growth) || (!own->chunks.count && !holds_enough(self, own));
    if (fits && !own->extent_count)
        return ice__chunk_builder_append(own->builder, &worker->scratch, batch, &own->chunks);
    ICE__TRY(ICE__RESERVE(memory, own->extents, own->extent_capacity, own->extent_count + 1));
    return ice__spill_write(self->spill, worker, batch, &own->extents[own->extent_count++]);
}

static ice_error *seal_morsel(ice__sink *sink, ice__worker *worker) {
    const ice__rounds *self = (ice__rounds *)sink;
    slot *own = &self->slots[worker->task - self->first_morsel];
    return own->builder ? ice__chunk_builder_seal(own->builder, &own->chunks) : NULL;
}

static ice_error *run_round(ice__rounds *self) {
    ice__run *run = self->run;
    size_t morsels = ice__memory_tight(run->settings.memory, ROOMY_BYTES) ? run->settings.threads
                                                                          : slot_count(run);
    self->first_morsel = self->end_morsel;
    self->end_morsel = ICE__MIN(self->first_morsel + morsels, self->input->morsel_count);
    self->next_slot = 0;
    ice__spill_destroy(self->spill);
    self->spill = NULL;
    ICE__TRY(ice__spill_create(run, &self->spill));
    return ice__drain_range(run, self->input, self->first_morsel, self->end_morsel, &self->sink);
}

static ice_error *read_back(ice__rounds *self, slot *own) {
    ice__arena *scratch = &self->run->workers[0].scratch;
    ice__arena_mark mark = ice__arena_here(scratch);
    size_t end =
        ICE__MIN(own->extent_count,
                 self->next_extent + ice__morsel_rows(self->run) / self->run->settings.batch_rows);
    do {
        ice__batch batch;
        ICE__TRY(ice__spill_read(self->spill, own->extents[self->next_extent++], self->schema,
                                 scratch, &batch));
        ICE__TRY(ice__chunk_builder_append(own->builder, scratch, &batch, &own->chunks));
        ice__arena_rewind(scratch, mark);
    } while (self->next_extent < end && !holds_enough(self, own));
    return ice__chunk_builder_seal(own->builder, &own->chunks);
}

ice_error *ice__rounds_next(ice__rounds *rounds, struct ArrowArray *out) {
    for (;;) {
        if (rounds->first_morsel + rounds->next_slot == rounds->end_morsel) {
            if (rounds->end_morsel == rounds->input->morsel_count) return NULL;
            ICE__TRY(run_round(rounds));
        }
        slot *own = &rounds->slots[rounds->next_slot];
        if (rounds->next_chunk < own->chunks.count)
            return ice__chunk_export(own->chunks.items[rounds->next_chunk++].chunk, out);
        ice__chunks_free(&own->chunks);
        rounds->next_chunk = 0;
        if (rounds->next_extent < own->extent_count) {
            ICE__TRY(read_back(rounds, own));
        } else {
            rounds->next_extent = own->extent_count = 0;
            rounds->next_slot++;
        }
    }
}

static void free_rounds(void *rounds) {
    ice__rounds *self = rounds;
    for (slot *own = self->slots; own < self->slots + slot_count(self->run); own++) {
        ice__chunk_builder_destroy(own->builder);
        ice__chunks_free(&own->chunks);
        ice__free(own->extents);
    }
    ice__spill_destroy(self->spill);
}

ice_error *ice__rounds_create(ice__run *run, ice__schema schema, ice__stream *input,
                              ice__rounds **out) {
    ICE__NEW(*out, &run->arena, 1);
    **out = (ice__rounds){{{take_batch}, seal_morsel}, run, schema, input};
    ICE__NEW_ZEROED((*out)->slots, &run->arena, slot_count(run));
    return ice__arena_defer(&run->arena, free_rounds, *out);
}
