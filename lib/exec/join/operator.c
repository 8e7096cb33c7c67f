/* The join operator: builds a table of one input, and streams the other past it. */
#include "exec/join/grace.h"
#include "exec/join/hints.h"
#include "exec/join/probe.h"

/* Spilling a table below this share of the memory limit would free next to nothing. */
#define LEAST_SPILLED_SHARE 32

/* Past this many rows for a key, testing them all costs more than starting again. */
#define LONGEST_MARKED_LIST 128

typedef struct join {
    ice__stream stream; /* the probe side's morsels, then the stretches of a table with marks */
    ice__executor *executor;
    ice__run *run;
    const ice__node *node;
    const ice__hint *hints;
    ice__join_shape shape;
    ice__join_table table;
    ice__right_facts facts;
    atomic_bool spills;
    ice__grace *grace;
    ice__stream *probe;
    atomic_size_t morsels_probed;
} join;

/* Takes one side's batches. */
typedef struct intake {
    ice__sink sink;
    join *join;
    ice__consumer *out;
} intake;

static ice_error *lay_out(join *self, bool is_build, ice__worker *worker, const ice__batch *batch,
                          ice__batch *out) {
    const ice__join_shape *shape = &self->shape;
    ICE__TRY(
        ice__program_run((is_build ? &shape->build : &shape->probe)->lay_out, worker, batch, out));
    if (is_build != shape->build_left) ice__right_facts_note(&self->facts, shape, out);
    return NULL;
}

static bool is_too_large(const join *self) {
    const ice__memory *memory = self->run->settings.memory;
    size_t rows = ice__store_rows(self->table.store);
    if (rows > ICE__MOST_INDEXED_ROWS) return true;
    return ice__join_table_bytes(&self->table) > ice__memory_limit(memory) / LEAST_SPILLED_SHARE &&
           ice__memory_tight(memory, ice__join_table_overhead(&self->shape, rows));
}

static ice_error *spill_piece(void *grace, ice__worker *worker, const ice__store_piece *piece) {
    return ice__grace_add(grace, true, worker, piece->morsel, &piece->batch);
}

static ice_error *spill_stored_rows(void *context, ice__worker *worker, size_t owner) {
    const join *self = context;
    return ice__store_evict(self->table.store, worker, owner, spill_piece, self->grace);
}

static ice_error *take_build_batch(ice__consumer *consumer, ice__worker *worker,
                                   const ice__batch *batch) {
    join *self = ((intake *)consumer)->join;
    ice__batch rows;
    ICE__TRY(lay_out(self, true, worker, batch, &rows));
    if (!self->spills && is_too_large(self)) self->spills = true;
    if (!self->spills) return ice__store_append(self->table.store, worker, worker->task, &rows);
    ICE__TRY(spill_stored_rows(self, worker, worker->index));
    return ice__grace_add(self->grace, true, worker, worker->task, &rows);
}

static ice_error *take_probe_batch(ice__consumer *consumer, ice__worker *worker,
                                   const ice__batch *batch) {
    const intake *from = (intake *)consumer;
    join *self = from->join;
    ice__batch rows;
    ICE__TRY(lay_out(self, false, worker, batch, &rows));
    if (self->spills) return ice__grace_add(self->grace, false, worker, worker->task, &rows);
    return ice__probe(&(ice__join_output){&self->table, &self->facts, worker, from->out}, &rows);
}

static ice_error *read_joined(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    join *self = (join *)stream;
    size_t probe_morsels = self->probe->morsel_count;
    if (morsel >= probe_morsels) {
        ICE__TRY(ice__await(worker, &self->morsels_probed, probe_morsels));
        return ice__emit_settled_build(&(ice__join_output){&self->table, &self->facts, worker, out},
                                       morsel - probe_morsels);
    }
    intake through = {{{take_probe_batch}}, self, out};
    ICE__TRY(self->probe->read(self->probe, worker, morsel, &through.sink.consumer));
    self->morsels_probed++;
    return NULL;
}

static void free_table(void *self) { ice__join_table_free(&((join *)self)->table); }

static void finish_joined(ice__stream *stream) {
    ice__stream_finish(((join *)stream)->probe);
    free_table(stream);
}

static ice_error *open_join(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                            const ice__hint *build_hints, ice__stream **out);

/* A join that only marks the left rows it holds tests every pair with equal keys, where the other
 * way round each left row would stop at its first match. */
static bool tests_needless_pairs(const ice__join_shape *shape) {
    return shape->build_left && !ice__join_gives_pairs(shape->kind) && shape->beyond_keys.predicate;
}

static ice_error *open_holding_right(join *self, const ice__hint *right_hints, ice__stream **out) {
    free_table(self);
    ice__grace_discard(self->grace);
    ice__node *turned = ice__arena_copy(&self->run->arena, self->node, 1, sizeof *turned);
    ICE__NEED(turned);
    turned->build_left = false;
    return open_join(self->executor, turned, self->hints, right_hints, out);
}

static ice_error *open_spilled(join *self, const ice__hint *probe_hints, ice__stream **out) {
    if (tests_needless_pairs(&self->shape)) return open_holding_right(self, probe_hints, out);
    ICE__TRY(ice__parallel(self->run, 0, self->run->settings.threads, spill_stored_rows, self));
    free_table(self);
    ICE__TRY(ice__grace_seal(self->grace, true));
    ICE__TRY(ice__open(self->executor, self->shape.probe.input, probe_hints, &self->probe));
    ICE__TRY(ice__drain(self->run, self->probe, &(intake){{{take_probe_batch}}, self}.sink));
    ICE__TRY(ice__grace_seal(self->grace, false));
    return ice__grace_open(self->grace, out);
}

static ice_error *open_in_memory(join *self, const ice__hint *probe_hints, ice__stream **out) {
    ice__join_table *table = &self->table;
    if (!ice__store_rows(table->store) && !self->shape.probe.is_kept)
        return ice__stream_concat(self->run, NULL, 0, out);
    ICE__TRY(ice__join_table_build(table, (ice__crew){&self->run->workers[0]}));
    ICE__TRY(ice__join_add_key_hints(table, &probe_hints));
    if (tests_needless_pairs(&self->shape) && table->index.longest_list > LONGEST_MARKED_LIST)
        return open_holding_right(self, probe_hints, out);
    ICE__TRY(ice__open(self->executor, self->shape.probe.input, probe_hints, &self->probe));
    size_t stretches = table->marks ? ice__store_stretch_count(table->store) : 0;
    self->stream = (ice__stream){self->probe->morsel_count + stretches, read_joined, finish_joined};
    *out = &self->stream;
    return NULL;
}

/* `build_hints` may be NULL, and then follow from `hints`. */
static ice_error *open_join(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                            const ice__hint *build_hints, ice__stream **out) {
    ice__run *run = executor->run;
    join *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (join){.executor = executor, .run = run, .node = node, .hints = hints};
    ice__join_shape *shape = &self->shape;
    ICE__TRY(ice__join_shape_of(executor, node, shape));
    ICE__TRY(ice__arena_defer(&run->arena, free_table, self));
    ICE__TRY(ice__join_table_init(&self->table, run, shape));
    ICE__TRY(ice__grace_create(run, node, shape, &self->facts, &self->grace));

    const ice__hint *probe_hints = NULL;
    if (!build_hints)
        ICE__TRY(ice__join_pass_hints(run, shape, &shape->build, hints, &build_hints));
    ICE__TRY(ice__join_pass_hints(run, shape, &shape->probe, hints, &probe_hints));
    ice__stream *build = NULL;
    ICE__TRY(ice__open(executor, shape->build.input, build_hints, &build));
    ICE__TRY(ice__drain(run, build, &(intake){{{take_build_batch}}, self}.sink));
    return (self->spills ? open_spilled : open_in_memory)(self, probe_hints, out);
}

ice_error *ice__open_join(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                          ice__stream **out) {
    return open_join(executor, node, hints, NULL, out);
}
