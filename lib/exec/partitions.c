/* Each worker stages rows until it has a cache's worth, then writes them out once, sorted by part,
 * as a block. A part is a slice of every block. */
#include "exec/partitions.h"

#include <stdlib.h>

#include "column/encode.h"
#include "io/spill.h"
#include "kernel/keys.h"

#define MOST_STAGED_BYTES ((size_t)3 << 20)

typedef struct block {
    uint64_t place;   /* its morsel, then its number: the order of the input */
    uint32_t *starts; /* the first row of each part, and the end */
    size_t bytes;
    char *encoded; /* in memory: what `batch` points into */
    ice__batch batch;
    uint64_t *offsets; /* on disk: where each part starts, and the end */
} block;

typedef struct stage {
    ice__rows rows;
    uint16_t *parts;
    size_t parts_capacity;
    block *blocks;
    size_t block_count, block_capacity;
    ice__arena index; /* the blocks' small arrays */
    char apart[64];
} stage;

struct ice__partitions {
    ice__run *run;
    ice__partitioning how;
    size_t part_count, most_staged_rows, most_staged_bytes;
    ice__spill *spill;
    block *blocks; /* all of them, once sealed */
    size_t block_count;
    stage stages[];
};

ice_error *ice__partitions_create(ice__run *run, ice__partitioning how, ice__partitions **out) {
    const ice__settings *settings = &run->settings;
    ice__partitions *self =
        ice__alloc_zeroed(settings->memory, 1, sizeof *self + settings->threads * sizeof(stage));
    ICE__NEED(self);
    self->run = run;
    self->how = how;
    self->part_count = (size_t)1 << how.bits;
    /* As few as give slices of a useful length, so that they are sorted within a core's own cache.
     */
    self->most_staged_rows = settings->batch_rows * ICE__MIN(ICE__MAX(self->part_count / 8, 8), 32);
    self->most_staged_bytes =
        ICE__MIN(MOST_STAGED_BYTES, ice__memory_limit(settings->memory) / 64 / settings->threads);
    for (size_t i = 0; i < settings->threads; i++) self->stages[i].index.memory = settings->memory;
    ice_error *error = ice__spill_create(run, &self->spill);
    if (error) ice__free(self);
    *out = error ? NULL : self;
    return error;
}

static void free_staged_rows(stage *own) {
    ice__rows_free(&own->rows);
    ice__free(own->parts);
    own->parts = NULL;
    own->parts_capacity = 0;
}

void ice__partitions_destroy(ice__partitions *self) {
    if (!self) return;
    for (stage *own = self->stages; own < self->stages + self->run->settings.threads; own++) {
        for (size_t i = 0; i < own->block_count; i++) ice__free(own->blocks[i].encoded);
        ice__free(own->blocks);
        free_staged_rows(own);
        ice__arena_free(&own->index);
    }
    ice__spill_destroy(self->spill);
    ice__free(self->blocks);
    ice__free(self);
}

/* A counting sort, which is stable. */
static ice_error *sort_by_part(const ice__partitions *self, const stage *own, ice__arena *scratch,
                               uint32_t *starts, ice__batch *sorted) {
    size_t rows = own->rows.batch.rows;
    *sorted = own->rows.batch;
    if (!self->how.bits) {
        starts[1] = (uint32_t)rows;
        return NULL;
    }
    uint32_t *order = NULL, *next = NULL;
    const uint16_t *parts = own->parts;
    ICE__NEW(order, scratch, rows);
    for (size_t row = 0; row < rows; row++) starts[parts[row] + 1]++;
    for (size_t part = 0; part < self->part_count; part++) starts[part + 1] += starts[part];
    ICE__NEED(next = ice__arena_copy(scratch, starts, self->part_count, sizeof *next));
    for (size_t row = 0; row < rows; row++) order[next[parts[row]]++] = (uint32_t)row;
    return ice__batch_pick(scratch, sorted, order, rows, sorted);
}

static ice_error *hold_block(const ice__partitions *self, stage *own, ice__arena *scratch,
                             const ice__batch *sorted, ice__buffer *bytes, block *made) {
    ICE__TRY(ice__batch_encode(scratch, sorted, bytes));
    ICE__NEED(made->encoded = ice__resize(bytes->memory, bytes->bytes, bytes->length, 1));
    bytes->bytes = NULL;
    return ice__batch_decode(&own->index, self->how.schema, made->encoded, &made->batch);
}

static ice_error *spill_block(const ice__partitions *self, stage *own, ice__arena *scratch,
                              const ice__batch *sorted, ice__buffer *bytes, block *made) {
    ICE__NEW(made->offsets, &own->index, self->part_count + 1);
    for (size_t part = 0; part < self->part_count; part++) {
        ice__batch slice;
        size_t start = made->starts[part], rows = made->starts[part + 1] - start;
        made->offsets[part] = bytes->length;
        if (!rows) continue;
        ICE__TRY(ice__batch_slice(scratch, sorted, start, rows, &slice));
        ICE__TRY(ice__batch_encode(scratch, &slice, bytes));
    }
    made->offsets[self->part_count] = bytes->length;
    ice__extent extent;
    ICE__TRY(ice__spill_write_encoded(self->spill, bytes, &extent));
    for (size_t part = 0; part <= self->part_count; part++) made->offsets[part] += extent.offset;
    return NULL;
}

/* About the size of the staged rows' encoding, and seldom less. */
static size_t staged_bytes(const stage *own) {
    size_t bytes = 64;
    for (size_t i = 0; i < own->rows.batch.column_count; i++)
        bytes += 64 + ice__column_used_bytes(&own->rows.columns[i]);
    return bytes;
}

static ice_error *flush(ice__partitions *self, stage *own, ice__worker *worker) {
    if (!own->rows.batch.rows) return NULL;
    ice__memory *memory = self->run->settings.memory;
    ICE__TRY(ICE__RESERVE(memory, own->blocks, own->block_capacity, own->block_count + 1));
    block *made = &own->blocks[own->block_count];
    *made = (block){.place = (uint64_t)worker->task << 32 | own->block_count};
    own->block_count++;
    ICE__NEW_ZEROED(made->starts, &own->index, self->part_count + 1);

    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__batch sorted;
    ICE__TRY(sort_by_part(self, own, &worker->scratch, made->starts, &sorted));
    bool spills = ice__memory_tight(memory, staged_bytes(own));
    ice__buffer bytes = {.memory = memory};
    ICE__NEED(ice__buffer_room(
        &bytes, staged_bytes(own) + (spills ? 48 * self->part_count * sorted.column_count : 0)));
    ice_error *error =
        (spills ? spill_block : hold_block)(self, own, &worker->scratch, &sorted, &bytes, made);
    made->bytes = bytes.length;
    ice__buffer_free(&bytes);
    ice__arena_rewind(&worker->scratch, mark);
    ice__rows_clear(&own->rows);
    return error;
}

ice_error *ice__partitions_add(ice__partitions *self, ice__worker *worker, const ice__batch *batch,
                               const uint64_t *hashes) {
    ice__memory *memory = self->run->settings.memory;
    stage *own = &self->stages[worker->index];
    if (!own->rows.columns) ICE__TRY(ice__rows_init(&own->rows, memory, self->how.schema));
    size_t staged = own->rows.batch.rows, rows = batch->rows;
    unsigned bits = self->how.bits, used_bits = self->how.used_bits;
    if (bits) {
        ICE__TRY(ICE__RESERVE(memory, own->parts, own->parts_capacity, staged + rows));
        uint16_t *parts = own->parts + staged;
        for (size_t row = 0; row < rows; row++)
            parts[row] = (uint16_t)ice__part_of(hashes[row], bits, used_bits);
    }
    ICE__TRY(ice__rows_append(&own->rows, batch));
    bool full =
        staged + rows >= self->most_staged_rows || staged_bytes(own) >= self->most_staged_bytes;
    return full ? flush(self, own, worker) : NULL;
}

ice_error *ice__partitions_end_morsel(ice__partitions *self, ice__worker *worker) {
    return self->how.keep_order ? flush(self, &self->stages[worker->index], worker) : NULL;
}

static int compare_places(const void *a, const void *b) {
    uint64_t x = ((const block *)a)->place, y = ((const block *)b)->place;
    return (x > y) - (x < y);
}

ice_error *ice__partitions_seal(ice__partitions *self, ice__worker *worker) {
    stage *end = self->stages + self->run->settings.threads;
    size_t count = 0;
    for (stage *own = self->stages; own < end; own++) {
        ICE__TRY(flush(self, own, worker));
        free_staged_rows(own);
        count += own->block_count;
    }
    ICE__NEED(self->blocks = ice__alloc(self->run->settings.memory, count, sizeof(block)));
    for (const stage *own = self->stages; own < end; own++) {
        for (size_t i = 0; i < own->block_count; i++)
            self->blocks[self->block_count++] = own->blocks[i];
    }
    if (self->how.keep_order) qsort(self->blocks, count, sizeof(block), compare_places);
    return NULL;
}

static size_t rows_in(const block *from, size_t part) {
    return from->starts[part + 1] - from->starts[part];
}

size_t ice__partitions_total_bytes(const ice__partitions *self) {
    size_t bytes = 0;
    for (const stage *own = self->stages; own < self->stages + self->run->settings.threads; own++) {
        for (size_t i = 0; i < own->block_count; i++) bytes += own->blocks[i].bytes;
    }
    return bytes;
}

size_t ice__partitions_rows(const ice__partitions *self, size_t part) {
    size_t rows = 0;
    for (size_t i = 0; i < self->block_count; i++) rows += rows_in(&self->blocks[i], part);
    return rows;
}

size_t ice__partitions_bytes(const ice__partitions *self, size_t part) {
    size_t bytes = 0;
    for (const block *from = self->blocks; from < self->blocks + self->block_count; from++)
        bytes += from->offsets ? from->offsets[part + 1] - from->offsets[part]
                               : from->bytes * rows_in(from, part) / from->starts[self->part_count];
    return bytes;
}

static ice_error *slice_of(const ice__partitions *self, const block *from, size_t part,
                           ice__arena *arena, ice__batch *out) {
    if (!from->offsets)
        return ice__batch_slice(arena, &from->batch, from->starts[part], rows_in(from, part), out);
    ice__extent extent = {from->offsets[part], from->offsets[part + 1] - from->offsets[part]};
    return ice__spill_read(self->spill, extent, self->how.schema, arena, out);
}

/* A slice is too short for the processor to notice the pattern, so the next one is asked for. */
static void prefetch_slice(const block *from, size_t part) {
    for (size_t i = 0; i < from->batch.column_count; i++) {
        const ice__vector *column = &from->batch.columns[i];
        const char *start =
            (const char *)column->values + (size_t)from->starts[part] * column->type->width;
        size_t bytes = ICE__MIN(rows_in(from, part) * column->type->width, 1024);
        for (size_t done = 0; done < bytes; done += 64) __builtin_prefetch(start + done, 0, 2);
    }
}

ice_error *ice__partitions_read(ice__partitions *self, ice__worker *worker, size_t part,
                                ice__consumer *out) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t i = 0; i < self->block_count; i++) {
        if (i + 1 < self->block_count) prefetch_slice(&self->blocks[i + 1], part);
        if (!rows_in(&self->blocks[i], part)) continue;
        ice__batch slice;
        ICE__TRY(slice_of(self, &self->blocks[i], part, &worker->scratch, &slice));
        ICE__TRY(ice__push_all(out, worker, &slice));
        ice__arena_rewind(&worker->scratch, mark);
        if (i % 16 == 15) ICE__TRY(ice__poll(worker));
    }
    return NULL;
}

/* Adds a slice to a loaded column that is not nested. Text from disk is copied, the rest is not. */
static ice_error *load_slice(ice__arena *kept, const ice__vector *slice, size_t rows,
                             bool from_disk, size_t start, size_t total, ice__vector *out) {
    if (slice->valid && !out->valid) ICE__TRY(ice__vector_own_validity(kept, out, total));
    char *values = (char *)out->values + start * out->type->width;
    ice__vector_read(slice, rows, values, out->valid ? out->valid + start : NULL);
    return from_disk && out->type->storage == ICE__TEXT
               ? ice__strings_keep(kept, (ice__string *)values, rows)
               : NULL;
}

typedef struct loader {
    ice__vector *columns;
    ice__rows nested; /* has rows only in the columns that are nested */
    ice__arena slices;
    size_t total;
} loader;

static ice_error *load_blocks(const ice__partitions *self, ice__worker *worker, size_t part,
                              loader *into) {
    ice__schema schema = self->how.schema;
    for (size_t i = 0, start = 0; i < self->block_count; i++) {
        const block *from = &self->blocks[i];
        if (i + 1 < self->block_count) prefetch_slice(from + 1, part);
        if (!rows_in(from, part)) continue;
        ice__batch slice;
        ICE__TRY(slice_of(self, from, part, &into->slices, &slice));
        for (size_t c = 0; c < schema.count; c++)
            ICE__TRY(
                ice__is_nested(schema.fields[c].type)
                    ? ice__column_append(&into->nested.columns[c], &slice.columns[c], slice.rows)
                    : load_slice(&worker->scratch, &slice.columns[c], slice.rows,
                                 from->offsets != NULL, start, into->total, &into->columns[c]));
        start += slice.rows;
        ice__arena_reset(&into->slices);
        if (i % 16 == 15) ICE__TRY(ice__poll(worker));
    }
    for (size_t c = 0; c < schema.count; c++) {
        if (ice__is_nested(schema.fields[c].type))
            ICE__TRY(ice__vector_copy(&worker->scratch, &into->nested.columns[c].vector,
                                      into->total, &into->columns[c]));
    }
    return NULL;
}

ice_error *ice__partitions_load(ice__partitions *self, ice__worker *worker, size_t part,
                                ice__batch *out) {
    ice__schema schema = self->how.schema;
    loader into = {.slices = {.memory = self->run->settings.memory},
                   .total = ice__partitions_rows(self, part)};
    if (into.total > UINT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "one group has over %u rows", UINT32_MAX);
    ICE__NEW(into.columns, &worker->scratch, schema.count);
    for (size_t c = 0; c < schema.count; c++)
        ICE__TRY(
            ice__vector_new(&worker->scratch, schema.fields[c].type, into.total, &into.columns[c]));
    ice_error *error = ice__rows_init(&into.nested, self->run->settings.memory, schema);
    if (!error) error = load_blocks(self, worker, part, &into);
    ice__rows_free(&into.nested);
    ice__arena_free(&into.slices);
    *out = (ice__batch){into.columns, schema.count, into.total};
    return error;
}

ice_error *ice__partitions_add_keyed(ice__partitions *self, ice__worker *worker,
                                     const ice__batch *batch, size_t key_count) {
    if (!self->how.bits) return ice__partitions_add(self, worker, batch, NULL);
    uint64_t *hashes = NULL;
    ice__batch flat;
    ICE__NEW(hashes, &worker->scratch, batch->rows);
    ICE__TRY(ice__batch_flatten(&worker->scratch, batch, &flat));
    ice__hash_rows(flat.columns, key_count, flat.rows, hashes);
    return ice__partitions_add(self, worker, &flat, hashes);
}

typedef struct splitter {
    ice__consumer consumer;
    ice__partitions *finer;
    size_t key_count;
} splitter;

static ice_error *split_batch(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *batch) {
    const splitter *self = (splitter *)consumer;
    return ice__partitions_add_keyed(self->finer, worker, batch, self->key_count);
}

ice_error *ice__partitions_split(ice__partitions *self, ice__worker *worker, size_t part,
                                 size_t key_count, unsigned bits, ice__partitions **out) {
    ice__partitioning how = self->how;
    how.used_bits += how.bits;
    how.bits = bits;
    splitter into = {{split_batch}, .key_count = key_count};
    ICE__TRY(ice__partitions_create(self->run, how, &into.finer));
    ice_error *error = ice__partitions_read(self, worker, part, &into.consumer);
    if (!error) error = ice__partitions_seal(into.finer, worker);
    if (error) ice__partitions_destroy(into.finer);
    *out = error ? NULL : into.finer;
    return error;
}

#define SPLIT_BITS 4
/* Working on a part takes a few times its size, and other operators need their share too. */
#define SHARE_OF_LIMIT 16

static size_t bytes_in(const ice__hash_part *part) {
    size_t bytes = 0;
    for (size_t i = 0; i < part->count; i++)
        bytes += ice__partitions_bytes(part->divided[i], part->index);
    return bytes;
}

ice_error *ice__visit_part(ice__worker *worker, const ice__hash_part *part, size_t key_count,
                           ice__part_visitor visit, void *context, ice__consumer *out) {
    const ice__settings *settings = &worker->run->settings;
    size_t bytes = bytes_in(part),
           share = ice__memory_limit(settings->memory) / SHARE_OF_LIMIT / settings->threads;
    if (bytes <= share || !key_count || part->prefix_bits > 32)
        return visit(context, worker, part, out);

    ice__partitions **finer = ice__arena_zeroed(&worker->scratch, part->count, sizeof(void *));
    ICE__NEED(finer);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = NULL;
    for (size_t i = 0; !error && i < part->count; i++)
        error = ice__partitions_split(part->divided[i], worker, part->index, key_count, SPLIT_BITS,
                                      &finer[i]);
    for (size_t index = 0; !error && index < 1U << SPLIT_BITS; index++) {
        ice__hash_part smaller = {finer, part->count, index, part->prefix << SPLIT_BITS | index,
                                  part->prefix_bits + SPLIT_BITS};
        /* One that is hardly smaller is mostly one key, which no hash divides. */
        error =
            ice__visit_part(worker, &smaller, bytes_in(&smaller) > bytes / 4 * 3 ? 0 : key_count,
                            visit, context, out);
        ice__arena_rewind(&worker->scratch, mark);
    }
    for (size_t i = 0; i < part->count; i++) ice__partitions_destroy(finer[i]);
    return error;
}
