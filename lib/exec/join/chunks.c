#include "exec/join/chunks.h"

#include "column/cell.h"
#include "exec/join/probe.h"

typedef struct chunker {
    ice__consumer loader;
    ice__spilled_part part;
    ice__join_table table;
    ice__join_output output;
    size_t rows_to_load, chunks_done;

    uint8_t *matched; /* a bit for each probe row */
    size_t rows_probed;

    /* An as-of join carries each probe row's nearest match so far from chunk to chunk: the probe's
     * columns, then the build's, then the value that nearness is measured by. */
    ice__schema carried_schema;
    ice__partitions *carried, *carried_on;
    bool *all_columns;
} chunker;

typedef struct prober {
    ice__consumer consumer;
    chunker *chunker;
} prober;

static bool is_last_chunk(const chunker *self) { return !self->rows_to_load; }

static ice_error *probe_whole(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *batch) {
    (void)worker;
    return ice__probe(&((prober *)consumer)->chunker->output, batch);
}

static ice_error *probe_chunk(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *batch) {
    chunker *self = ((prober *)consumer)->chunker;
    uint8_t *matched = NULL;
    ICE__NEW(matched, &worker->scratch, batch->rows);
    for (size_t i = 0, row = self->rows_probed; i < batch->rows; i++, row++)
        matched[i] = self->matched[row / 8] >> row % 8 & 1;
    ICE__TRY(ice__probe_partly(&self->output, batch, matched));
    for (size_t i = 0; i < batch->rows; i++, self->rows_probed++)
        self->matched[self->rows_probed / 8] |= (uint8_t)(matched[i] << self->rows_probed % 8);
    return is_last_chunk(self) ? ice__probe_settle(&self->output, batch, matched) : NULL;
}

/* ---- As-of joins ----------------------------------------------------------------------------- */

static ice_error *carry_on(const chunker *self, const ice__vector *columns, size_t rows,
                           const uint32_t *picks, size_t count) {
    ice__worker *worker = self->output.worker;
    ice__batch picked = {columns, self->carried_schema.count, rows};
    if (!count) return NULL;
    ICE__TRY(ice__batch_pick(&worker->scratch, &picked, picks, count, &picked));
    if (!is_last_chunk(self)) return ice__partitions_add(self->carried_on, worker, &picked, NULL);
    return ice__emit_lined_up(&self->output, picked.columns,
                              picked.columns + self->table.shape->probe.schema.count, count);
}

/* Gives the batch as carried rows, twice: with the matches it had, and with this chunk's. */
static ice_error *line_up_matches(const chunker *self, const ice__batch *batch,
                                  const uint32_t *matches, ice__vector **old, ice__vector **fresh) {
    ice__worker *worker = self->output.worker;
    const ice__join_shape *shape = self->table.shape;
    size_t count = self->carried_schema.count;
    ICE__NEW(*old, &worker->scratch, count);
    for (size_t i = 0; i < count; i++) {
        if (i < batch->column_count)
            (*old)[i] = batch->columns[i];
        else
            ICE__TRY(ice__vector_nulls(&worker->scratch, self->carried_schema.fields[i].type,
                                       batch->rows, &(*old)[i]));
    }
    ICE__NEED(*fresh = ice__arena_copy(&worker->scratch, *old, count, sizeof **old));
    ice__vector *build = *fresh + shape->probe.schema.count;
    ICE__TRY(ice__store_gather(self->table.store, &worker->scratch, matches, batch->rows,
                               self->all_columns, build));
    ice__batch values = {build, shape->build.schema.count, batch->rows};
    ICE__TRY(ice__program_run_flat(shape->build.bounds, worker, &values, &values));
    (*fresh)[count - 1] = values.columns[0];
    return NULL;
}

static ice_error *probe_for_nearer(ice__consumer *consumer, ice__worker *worker,
                                   const ice__batch *batch) {
    const chunker *self = ((prober *)consumer)->chunker;
    uint32_t *matches = NULL, *staying = NULL, *changing = NULL;
    ice__vector *old = NULL, *fresh = NULL;
    ICE__TRY(ice__probe_first_matches(&self->table, worker, batch, &matches));
    ICE__TRY(line_up_matches(self, batch, matches, &old, &fresh));
    ICE__NEW(staying, &worker->scratch, batch->rows);
    ICE__NEW(changing, &worker->scratch, batch->rows);
    size_t value = self->carried_schema.count - 1, changes = 0;
    bool looks_forward = self->table.shape->bounds.items[0].build_above;
    for (uint32_t row = 0; row < batch->rows; row++) {
        bool is_nearer =
            matches[row] &&
            (!ice__is_valid(&old[value], row) ||
             (ice__cell_compare(&fresh[value], row, &old[value], row) < 0) == looks_forward);
        *(is_nearer ? &changing[changes] : &staying[row - changes]) = row;
        changes += is_nearer;
    }
    ICE__TRY(carry_on(self, old, batch->rows, staying, batch->rows - changes));
    return carry_on(self, fresh, batch->rows, changing, changes);
}

static ice_error *describe_carried(chunker *self, ice__arena *arena) {
    const ice__join_shape *shape = self->table.shape;
    ice__schema probe = shape->probe.schema, build = shape->build.schema;
    ice__field *fields = NULL;
    ICE__NEW(fields, arena, probe.count + build.count + 1);
    ICE__NEW(self->all_columns, arena, build.count);
    memset(self->all_columns, true, build.count);
    memcpy(fields, probe.fields, probe.count * sizeof *fields);
    memcpy(fields + probe.count, build.fields, build.count * sizeof *fields);
    fields[probe.count + build.count] = (ice__field){"", shape->bounds.items[0].type};
    self->carried_schema = (ice__schema){fields, probe.count + build.count + 1};
    return NULL;
}

static ice_error *pass_for_nearer(chunker *self, ice__worker *worker) {
    prober through = {{probe_for_nearer}, self};
    ICE__TRY(ice__partitions_create(worker->run, (ice__partitioning){self->carried_schema},
                                    &self->carried_on));
    ICE__TRY(ice__partitions_read(self->carried ? self->carried : self->part.probe, worker,
                                  self->carried ? 0 : self->part.index, &through.consumer));
    ice__partitions_destroy(self->carried);
    self->carried = self->carried_on;
    self->carried_on = NULL;
    return ice__partitions_seal(self->carried, worker);
}

/* ---- Chunks ---------------------------------------------------------------------------------- */

static ice_error *pass_probe_rows(chunker *self, ice__worker *worker) {
    ice__spilled_part part = self->part;
    prober through = {{probe_whole}, self};
    if (self->chunks_done || !is_last_chunk(self)) {
        if (self->table.shape->kind == ICE__JOIN_ASOF) return pass_for_nearer(self, worker);
        size_t bytes = ice__partitions_rows(part.probe, part.index) / 8 + 1;
        if (!self->matched)
            ICE__NEED(self->matched = ice__alloc_zeroed(worker->run->settings.memory, bytes, 1));
        self->rows_probed = 0;
        through.consumer.push = probe_chunk;
    }
    return ice__partitions_read(part.probe, worker, part.index, &through.consumer);
}

static ice_error *join_chunk(chunker *self, ice__worker *worker) {
    ice__join_table *table = &self->table;
    const ice__join_shape *shape = table->shape;
    ICE__TRY(ice__join_table_build(table, (ice__crew){worker, true}));
    ICE__TRY(pass_probe_rows(self, worker));
    for (size_t i = 0; table->marks && i < ice__store_stretch_count(table->store); i++)
        ICE__TRY(ice__emit_settled_build(&self->output, i));
    self->chunks_done++;
    ice__join_table_free(table);
    return is_last_chunk(self) ? NULL : ice__join_table_init(table, worker->run, shape);
}

static ice_error *load_batch(ice__consumer *consumer, ice__worker *worker,
                             const ice__batch *batch) {
    chunker *self = (chunker *)consumer;
    ICE__TRY(ice__store_append(self->table.store, worker, 0, batch));
    self->rows_to_load -= batch->rows;
    bool is_full = ice__join_table_bytes(&self->table) > self->part.budget ||
                   ice__store_rows(self->table.store) > ICE__MOST_INDEXED_ROWS;
    return is_full && !is_last_chunk(self) ? join_chunk(self, worker) : NULL;
}

ice_error *ice__join_in_chunks(const ice__join_shape *shape, const ice__right_facts *facts,
                               ice__worker *worker, ice__spilled_part part, ice__consumer *out) {
    chunker self = {
        {load_batch}, part, .rows_to_load = ice__partitions_rows(part.build, part.index)};
    self.output = (ice__join_output){&self.table, facts, worker, out};
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = ice__join_table_init(&self.table, worker->run, shape);
    if (!error && shape->kind == ICE__JOIN_ASOF) error = describe_carried(&self, &worker->scratch);
    if (!error) error = ice__partitions_read(part.build, worker, part.index, &self.loader);
    if (!error) error = join_chunk(&self, worker);
    ice__join_table_free(&self.table);
    ice__free(self.matched);
    ice__partitions_destroy(self.carried);
    ice__partitions_destroy(self.carried_on);
    ice__arena_rewind(&worker->scratch, mark);
    return error;
}
