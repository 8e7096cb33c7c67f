/* Each thread sorts its morsels into runs while they are in cache. The runs go to disk once memory
 * is tight, and neighbours are merged there until few enough are left to read side by side. */
#include <stdlib.h>

#include "exec/sort/runs.h"

#define SMALLEST_BLOCK_BYTES ((size_t)2 << 10)
/* How many runs on disk are merged at once, unless their blocks have had to grow. */
#define MOST_MERGED_RUNS 512
/* About what planning a merge takes for each block, beside its row of the index. */
#define PLAN_BYTES_A_BLOCK 80

/* One thread's runs. */
typedef struct collector {
    ice__arena kept;
    ice__sorted_run *runs;
    size_t run_count, run_capacity;
    size_t spilled_count; /* of its first runs */
    char apart[64];
} collector;

typedef struct sorter {
    ice__stream stream;
    ice__run *run;
    ice__run_layout layout;
    collector *collectors;

    atomic_bool spilling;
    ice__spill *spill, *next_spill;
    size_t block_bytes;

    ice__arena arena; /* for the rest */
    ice__sorted_run *runs, *merged_runs;
    size_t run_count, group_size;
    ice__merge merge;
} sorter;

ice_error *ice__sort_column_of(ice__arena *arena, const ice__term *key, ice__term_list *columns,
                               ice__sort_column *out) {
    bool directed = key->kind == ICE__TERM_SORT_KEY;
    *out = (ice__sort_column){0, directed && key->descending, directed && key->nulls_first};
    return ice__term_list_intern(arena, columns, directed ? key->args.items[0] : key, &out->index);
}

ice_error *ice__sort_keys_of(ice__arena *arena, const ice__sort_column *keys, size_t key_count,
                             const ice__batch *batch, ice__sort_key **out) {
    ICE__NEW(*out, arena, key_count);
    for (size_t k = 0; k < key_count; k++) {
        ice__sort_key *key = &(*out)[k];
        *key =
            (ice__sort_key){.descending = keys[k].descending, .nulls_first = keys[k].nulls_first};
        ICE__TRY(
            ice__vector_flatten(arena, &batch->columns[keys[k].index], batch->rows, &key->values));
    }
    return NULL;
}

static bool is_identity(const uint32_t *picks, size_t count) {
    if (count && picks[count / 2] != count / 2) return false;
    uint32_t moved = 0;
    for (uint32_t i = 0, end = (uint32_t)count; i < end; i++) moved |= picks[i] ^ i;
    return !moved;
}

ice_error *ice__sort_batch(ice__worker *worker, const ice__sort_column *keys, size_t key_count,
                           uint64_t limit, const ice__batch *batch, const uint32_t **order,
                           ice__batch *out) {
    ice__sort_key *flat_keys = NULL;
    uint32_t *picks = NULL;
    ICE__TRY(ice__sort_keys_of(&worker->scratch, keys, key_count, batch, &flat_keys));
    ICE__NEW(picks, &worker->scratch, batch->rows);
    ICE__TRY(ice__sort_rows(worker, flat_keys, key_count, batch->rows, picks));
    if (order) *order = picks;
    size_t rows = ICE__MIN(batch->rows, limit);
    if (!is_identity(picks, rows))
        return ice__batch_pick(&worker->scratch, batch, picks, rows, out);
    *out = (ice__batch){batch->columns, batch->column_count, rows};
    return NULL;
}

ice_error *ice__check_row_count(uint64_t rows) {
    if (rows <= INT32_MAX) return NULL;
    return ice__fail(ICE_UNSUPPORTED, "window functions take at most %d rows", INT32_MAX);
}

/* Making runs */

static ice_error *write_run(sorter *self, ice__worker *worker, const ice__run_segment *segments,
                            size_t count, ice__sorted_run *run) {
    ice__sorted_run written = {run->place};
    ice__run_writer writer = {&self->layout, self->spill, self->block_bytes, &written};
    ice_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = ice__run_write(&writer, worker, &segments[i].rows);
    ICE__TRY(ice__run_close(&writer, worker, error));
    ice__run_free_segments(run);
    *run = written;
    return NULL;
}

static ice_error *spill_kept_runs(void *context, ice__worker *worker, size_t thread) {
    sorter *self = context;
    collector *own = &self->collectors[thread];
    for (; own->spilled_count < own->run_count; own->spilled_count++) {
        ice__sorted_run *run = &own->runs[own->spilled_count];
        ICE__TRY(write_run(self, worker, run->segments, run->segment_count, run));
        ICE__TRY(ice__poll(worker));
    }
    ice__arena_free(&own->kept);
    return NULL;
}

static ice_error *sort_chunk(const sorter *self, ice__worker *worker, const ice__batch *chunk,
                             ice__batch *out) {
    const ice__ordering *how = &self->layout.how;
    const uint32_t *order = NULL;
    ICE__TRY(ice__sort_batch(worker, how->keys, how->key_count, how->limit, chunk, &order, out));
    if (!how->number_rows) return NULL;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, out->column_count + 1);
    for (size_t i = 0; i < out->column_count; i++) columns[i] = out->columns[i];
    columns[out->column_count++] = (ice__vector){ICE__TYPE(UINT32), (void *)order};
    out->columns = columns;
    return NULL;
}

static ice_error *add_run(void *context, ice__worker *worker, const ice__row_chunk *chunk) {
    sorter *self = context;
    ice__memory *memory = self->run->settings.memory;
    collector *own = &self->collectors[worker->index];
    if (ice__memory_tight(memory, chunk->bytes)) self->spilling = true;
    bool spilling = self->spilling;
    if (spilling) ICE__TRY(spill_kept_runs(self, worker, worker->index));

    ice__batch sorted;
    ICE__TRY(sort_chunk(self, worker, &chunk->rows, &sorted));
    ICE__TRY(ICE__RESERVE(memory, own->runs, own->run_capacity, own->run_count + 1));
    ice__sorted_run *run = &own->runs[own->run_count++];
    *run = (ice__sorted_run){chunk->place, .bytes = chunk->bytes};
    ICE__TRY(spilling ? write_run(self, worker, &(ice__run_segment){.rows = sorted}, 1, run)
                      : ice__run_keep(&self->layout, worker, &sorted, &own->kept, run));
    own->spilled_count += spilling;
    return NULL;
}

static ice_error *list_runs(sorter *self) {
    size_t threads = self->run->settings.threads, count = 0;
    for (size_t t = 0; t < threads; t++) count += self->collectors[t].run_count;
    ICE__NEW(self->runs, &self->arena, count);
    for (size_t t = 0; t < threads; t++) {
        collector *own = &self->collectors[t];
        for (size_t i = 0; i < own->run_count; i++) self->runs[self->run_count++] = own->runs[i];
    }
    qsort(self->runs, count, sizeof *self->runs, ice__compare_places);
    if (!self->layout.how.number_rows) return NULL;
    uint64_t rows = 0;
    for (size_t r = 0; r < count; rows += self->runs[r++].row_count)
        self->runs[r].first_number = (uint32_t)rows;
    return ice__check_row_count(rows);
}

/* Merging runs on disk */

static ice_error *write_parts(const ice__merge *merge, ice__worker *worker,
                              ice__run_writer *writer) {
    for (size_t part = 0; part < merge->part_count; part++) {
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ice__batch sorted;
        ICE__TRY(ice__merge_part(merge, worker, part, &sorted));
        ICE__TRY(ice__run_write(writer, worker, &sorted));
        ICE__TRY(ice__poll(worker));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *merge_group(void *context, ice__worker *worker, size_t group) {
    sorter *self = context;
    size_t first = group * self->group_size;
    ice__merge merge = {&self->layout, self->spill, self->runs + first,
                        ICE__MIN(self->group_size, self->run_count - first)};
    ICE__TRY(ice__merge_plan(&merge, worker, &worker->scratch));
    ice__run_writer writer = {&self->layout, self->next_spill, self->block_bytes,
                              &self->merged_runs[group]};
    return ice__run_close(&writer, worker, write_parts(&merge, worker, &writer));
}

/* What merging the runs on disk would hold in memory. */
typedef struct merge_load {
    uint64_t bytes, blocks, index_bytes; /* of all runs */
    uint64_t largest_block, largest_index;
} merge_load;

static merge_load weigh_runs(const sorter *self) {
    merge_load load = {0};
    for (const ice__sorted_run *run = self->runs; run < self->runs + self->run_count; run++) {
        uint64_t index_bytes = run->index_extent.length + run->block_count * PLAN_BYTES_A_BLOCK;
        load.bytes += run->bytes;
        load.blocks += run->block_count;
        load.index_bytes += index_bytes;
        load.largest_block = ICE__MAX(load.largest_block, run->bytes / run->block_count);
        load.largest_index = ICE__MAX(load.largest_index, index_bytes);
    }
    return load;
}

static size_t runs_that_fit(const sorter *self, uint64_t bytes_a_run) {
    return ICE__MAX(self->layout.part_bytes / bytes_a_run, 2);
}

/* Merges neighbours, which keeps the sort stable, until a block of every run fits in a part and
 * the indexes of all fit in memory. Larger blocks make smaller indexes. */
static ice_error *reduce_runs(sorter *self) {
    uint64_t index_room = ice__memory_limit(self->run->settings.memory) / 8;
    for (;;) {
        merge_load load = weigh_runs(self);
        size_t needed_block_bytes =
            load.bytes / (index_room / (load.index_bytes / load.blocks) + 1);
        bool indexes_fit =
            load.index_bytes <= 2 * index_room || 2 * self->block_bytes >= needed_block_bytes;
        if (indexes_fit && self->run_count <= runs_that_fit(self, load.largest_block)) return NULL;
        self->block_bytes = ICE__MAX(self->block_bytes, needed_block_bytes);
        size_t wanted_runs = runs_that_fit(self, ICE__MAX(self->block_bytes, load.largest_block));
        /* Half as many runs as would do, for fewer blocks to be read twice. */
        self->group_size = ICE__MIN(runs_that_fit(self, load.largest_block + load.largest_index),
                                    2 * ice__ceil_div(self->run_count, wanted_runs));
        size_t groups = ice__ceil_div(self->run_count, self->group_size);
        ICE__NEW_ZEROED(self->merged_runs, &self->arena, groups);
        ICE__TRY(ice__spill_create(self->run, &self->next_spill));
        ICE__TRY(ice__parallel(self->run, 0, groups, merge_group, self));
        ice__spill_destroy(self->spill);
        self->spill = self->next_spill;
        self->next_spill = NULL;
        self->runs = self->merged_runs;
        self->run_count = groups;
    }
}

/* The sorted stream */

static ice_error *push_part(const sorter *self, ice__worker *worker, size_t part,
                            ice__consumer *out) {
    const ice__ordering *how = &self->layout.how;
    ice__batch sorted;
    ICE__TRY(ice__merge_part(&self->merge, worker, part, &sorted));
    if (!sorted.rows) return NULL;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, how->output_count + 1);
    for (size_t i = 0; i < how->output_count; i++) columns[i] = sorted.columns[i];
    if (how->number_rows) columns[how->output_count] = sorted.columns[sorted.column_count - 1];
    return ice__push_all(out, worker,
                         &(ice__batch){columns, how->output_count + how->number_rows, sorted.rows});
}

static ice_error *read_part(ice__stream *stream, ice__worker *worker, size_t part,
                            ice__consumer *out) {
    const sorter *self = (const sorter *)stream;
    ice_error *error = push_part(self, worker, part, out);
    ice__merge_leave_part(&self->merge, part);
    return error;
}

static void release(void *object) {
    sorter *self = object;
    for (size_t t = 0; t < self->run->settings.threads; t++) {
        collector *own = &self->collectors[t];
        while (own->run_count) ice__run_free_segments(&own->runs[--own->run_count]);
        ice__arena_free(&own->kept);
        ice__free(own->runs);
        own->runs = NULL;
    }
    ice__spill_destroy(self->spill);
    ice__spill_destroy(self->next_spill);
    self->spill = self->next_spill = NULL;
    ice__arena_free(&self->arena);
}

static void finish(ice__stream *stream) { release(stream); }

static ice_error *lay_out(ice__run *run, const ice__ordering *how, ice__run_layout *out) {
    ice__field *fields = NULL, *index_fields = NULL;
    ICE__NEW_ZEROED(fields, &run->arena, how->schema.count + 1);
    ICE__NEW_ZEROED(index_fields, &run->arena, how->key_count + ICE__BLOCK_COLUMNS);
    ICE__NEW(out->index_keys, &run->arena, how->key_count);
    for (size_t i = 0; i < how->schema.count; i++) fields[i] = how->schema.fields[i];
    fields[how->schema.count].type = ICE__TYPE(UINT32);
    for (size_t k = 0; k < how->key_count; k++) {
        index_fields[k] = fields[how->keys[k].index];
        out->index_keys[k] = how->keys[k];
        out->index_keys[k].index = k;
    }
    for (size_t i = 0; i < ICE__BLOCK_COLUMNS; i++)
        index_fields[how->key_count + i].type = ICE__TYPE(UINT64);
    out->how = *how;
    out->how.schema = (ice__schema){fields, how->schema.count + how->number_rows};
    out->index_schema = (ice__schema){index_fields, how->key_count + ICE__BLOCK_COLUMNS};
    out->part_bytes = ice__chunk_bytes(run);
    return NULL;
}

static ice_error *create(ice__run *run, const ice__ordering *how, sorter **out) {
    sorter *self = NULL;
    ICE__NEW_ZEROED(self, &run->arena, 1);
    ICE__NEW_ZEROED(self->collectors, &run->arena, run->settings.threads);
    self->stream = (ice__stream){.read = read_part, .finish = finish};
    self->run = run;
    self->arena.memory = run->settings.memory;
    for (size_t t = 0; t < run->settings.threads; t++)
        self->collectors[t].kept.memory = run->settings.memory;
    ICE__TRY(ice__arena_defer(&run->arena, release, self));
    ICE__TRY(lay_out(run, how, &self->layout));
    self->block_bytes = ICE__MAX(self->layout.part_bytes / MOST_MERGED_RUNS, SMALLEST_BLOCK_BYTES);
    *out = self;
    return ice__spill_create(run, &self->spill);
}

ice_error *ice__sort_stream(ice__run *run, ice__stream *input, const ice__ordering *how,
                            ice__stream **out) {
    sorter *self = NULL;
    ICE__TRY(create(run, how, &self));
    *out = &self->stream;
    ICE__TRY(ice__drain_in_chunks(run, input, how->schema, ICE__ALL_ROWS, add_run, self));
    if (self->spilling)
        ICE__TRY(ice__parallel(run, 0, run->settings.threads, spill_kept_runs, self));
    ICE__TRY(list_runs(self));
    if (!self->run_count) return NULL;
    if (self->spilling) ICE__TRY(reduce_runs(self));

    self->merge = (ice__merge){&self->layout, self->spilling ? self->spill : NULL, self->runs,
                               self->run_count};
    ice__arena_mark mark = ice__arena_here(&run->workers->scratch);
    ICE__TRY(ice__merge_plan(&self->merge, run->workers, &self->arena));
    ice__arena_rewind(&run->workers->scratch, mark);
    self->stream.morsel_count = self->merge.part_count;
    return NULL;
}
