#include "exec/group/grouping.h"

#include "exec/group/whole_groups.h"
#include "exec/partitions.h"
#include "kernel/keys.h"
#include "plan/function.h"

/* How often a worker asks whether its table still pays, in batches. */
#define REVIEW_BATCHES 16
/* Past this many batches' worth of groups, rows that nearly all open a group are not looked up. */
#define UNIQUE_AFTER_BATCHES 32
/* Past this size a table misses every cache, and is kept only if most rows find their group. */
#define LARGE_TABLE_BYTES ((size_t)48 << 20)
/* Up to this many batches' worth of groups, the workers' tables are merged on one thread. */
#define SERIAL_MERGE_BATCHES 8

typedef struct local {
    ice__group_table table;
    bool dividing;
    size_t rows_since_review, groups_at_review;
    /* Once all rows are in: its groups by part. */
    ice__arena index;
    uint64_t *hashes;
    uint32_t *starts, *arranged;
    ice__group_table part_table; /* for the part that this worker is finishing */
    char apart[64];
} local;

struct ice__grouping {
    ice__stream stream;
    ice__run *run;
    const ice__group_layout *layout;
    const ice__lane *lanes;
    size_t lane_count;
    bool whole_groups;
    unsigned bits;
    ice__partitions **divided; /* for each lane */
    local *locals;
    const ice__group_table *merged; /* if the rows were not divided */
};

static void free_grouping(void *grouping) {
    ice__grouping *self = grouping;
    for (size_t i = 0; i < self->run->settings.threads; i++) {
        ice__group_table_free(&self->locals[i].table);
        ice__group_table_free(&self->locals[i].part_table);
        ice__arena_free(&self->locals[i].index);
    }
    for (size_t i = 0; i < self->lane_count; i++) {
        ice__partitions_destroy(self->divided[i]);
        self->divided[i] = NULL;
    }
}

static void finish_stream(ice__stream *stream) { free_grouping(stream); }

ice_error *ice__grouping_create(ice__run *run, const ice__group_layout *layout, const ice__lane *lanes,
                                size_t lane_count, ice__grouping **out) {
    ice__grouping *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__grouping){{.finish = finish_stream}, run, layout, lanes, lane_count,
                            .bits = layout->keys.count ? ice__part_bits(run) : 0};
    ICE__NEW_ZEROED(self->locals, &run->arena, run->settings.threads);
    ICE__NEED(self->divided = ice__arena_zeroed(&run->arena, lane_count, sizeof(void *)));
    ICE__TRY(ice__arena_defer(&run->arena, free_grouping, self));
    bool keep_order = false;
    for (size_t i = 0; i < layout->aggregate_count; i++) {
        const ice__term *term = layout->aggregates[i].term;
        self->whole_groups |= term->aggregator->of_groups != NULL;
        keep_order |= term->aggregator->of_groups && term->function->flags & ICE__TAKES_ORDER;
    }
    for (size_t i = 0; i < lane_count; i++)
        ICE__TRY(ice__partitions_create(run, (ice__partitioning){lanes[i].schema, self->bits, 0, keep_order}, &self->divided[i]));
    for (size_t i = 0; i < run->settings.threads; i++) self->locals[i].dividing = self->whole_groups;
    *out = self;
    return NULL;
}

static bool table_still_pays(const ice__run *run, const local *own) {
    size_t bytes = ice__group_table_bytes(&own->table);
    double opening = (double)(own->table.count - own->groups_at_review) / (double)own->rows_since_review;
    if (own->table.count >= UNIQUE_AFTER_BATCHES * run->settings.batch_rows && opening > 0.95) return false;
    if (bytes > LARGE_TABLE_BYTES && opening > 0.4) return false;
    /* Growing doubles it, and the old copy lasts until the new one is filled. */
    return bytes < ice__memory_limit(run->settings.memory) / 24 / run->settings.threads;
}

ice_error *ice__grouping_add(ice__grouping *self, ice__worker *worker, size_t lane, const ice__batch *batch) {
    local *own = &self->locals[worker->index];
    if (own->dividing) return ice__partitions_add_keyed(self->divided[lane], worker, batch, self->layout->keys.count);
    if (!own->table.grouper) ICE__TRY(ice__group_table_start(&own->table, self->run, self->layout, 0));
    ICE__TRY(ice__group_table_add(&own->table, &worker->scratch, &self->lanes[lane], batch));
    own->rows_since_review += batch->rows;
    if (own->rows_since_review < REVIEW_BATCHES * self->run->settings.batch_rows) return NULL;
    own->dividing = self->bits && !table_still_pays(self->run, own);
    own->rows_since_review = 0;
    own->groups_at_review = own->table.count;
    return NULL;
}

ice_error *ice__grouping_end_morsel(ice__grouping *self, ice__worker *worker) {
    return ice__partitions_end_morsel(self->divided[0], worker);
}

static ice_error *push_results(const ice__group_table *table, ice__worker *worker, const ice__vector *whole,
                               size_t first, size_t end, ice__consumer *out) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t step = worker->run->settings.batch_rows; first < end; first += step) {
        ice__batch results;
        ICE__TRY(ice__group_table_results(table, &worker->scratch, whole, first, ICE__MIN(step, end - first), &results));
        ICE__TRY(out->push(out, worker, &results));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *read_merged(ice__stream *stream, ice__worker *worker, size_t morsel, ice__consumer *out) {
    const ice__group_table *table = ((ice__grouping *)stream)->merged;
    size_t rows = ice__morsel_rows(worker->run), first = morsel * rows;
    return push_results(table, worker, NULL, first, ICE__MIN(first + rows, table->count), out);
}

typedef struct lane_reader {
    ice__consumer consumer;
    ice__group_table *table;
    const ice__lane *lane;
} lane_reader;

static ice_error *add_to_table(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const lane_reader *self = (lane_reader *)consumer;
    return ice__group_table_add(self->table, &worker->scratch, self->lane, batch);
}

/* Merges the groups of a worker's table whose hashes begin with the part's prefix. */
static ice_error *merge_share(const ice__grouping *self, const local *from, ice__worker *worker,
                              const ice__hash_part *part, ice__group_table *into) {
    size_t outer = part->prefix >> (part->prefix_bits - self->bits);
    uint32_t *groups = from->arranged + from->starts[outer];
    size_t count = from->starts[outer + 1] - from->starts[outer];
    if (part->prefix_bits > self->bits) {
        const uint32_t *wider = groups, *end = groups + count;
        ICE__NEW(groups, &worker->scratch, count);
        for (count = 0; wider < end; wider++) {
            groups[count] = *wider;
            count += ice__part_of(from->hashes[*wider], part->prefix_bits, 0) == part->prefix;
        }
    }
    return ice__group_table_merge(into, &worker->scratch, &from->table, groups, count);
}

static ice_error *finish_part(void *grouping, ice__worker *worker, const ice__hash_part *part, ice__consumer *out) {
    ice__grouping *self = grouping;
    ice__group_table *table = &self->locals[worker->index].part_table;
    /* Parts are alike, so the last one tells how many groups to expect. */
    ICE__TRY(ice__group_table_start(table, self->run, self->layout, table->count + table->count / 16 + 1));
    ice__vector *whole = NULL;
    if (self->whole_groups) {
        ice__batch rows;
        ICE__NEW(whole, &worker->scratch, self->layout->aggregate_count);
        ICE__TRY(ice__partitions_load(part->divided[0], worker, part->index, &rows));
        if (rows.rows || !self->bits) ICE__TRY(ice__aggregate_whole_groups(table, worker, self->lanes, &rows, whole));
    }
    for (size_t i = 0; !self->whole_groups && i < self->lane_count; i++) {
        lane_reader reader = {{add_to_table}, table, &self->lanes[i]};
        ICE__TRY(ice__partitions_read(part->divided[i], worker, part->index, &reader.consumer));
    }
    for (size_t i = 0; i < self->run->settings.threads; i++) {
        if (self->locals[i].starts) ICE__TRY(merge_share(self, &self->locals[i], worker, part, table));
    }
    return push_results(table, worker, whole, 0, table->count, out);
}

static ice_error *read_part(ice__stream *stream, ice__worker *worker, size_t morsel, ice__consumer *out) {
    ice__grouping *self = (ice__grouping *)stream;
    ice__hash_part part = {self->divided, self->lane_count, morsel, morsel, self->bits};
    return ice__visit_part(worker, &part, self->layout->keys.count, finish_part, self, out);
}

static ice_error *divide_table(void *grouping, ice__worker *worker, size_t index) {
    const ice__grouping *self = grouping;
    local *own = &self->locals[index];
    size_t count = own->table.count;
    if (!count) return NULL;
    const ice__batch *keys = ice__grouper_keys(own->table.grouper);
    uint32_t *parts = NULL;
    own->index.memory = self->run->settings.memory;
    ICE__NEW(own->hashes, &own->index, count);
    ICE__NEW(parts, &worker->scratch, count);
    ice__hash_rows(keys->columns, keys->column_count, count, own->hashes);
    for (size_t i = 0; i < count; i++) parts[i] = (uint32_t)ice__part_of(own->hashes[i], self->bits, 0);
    return ice__arrange_by_group(&own->index, parts, (size_t)1 << self->bits, NULL, count, &own->starts, &own->arranged);
}

static ice_error *merge_into_largest(ice__grouping *self, ice__group_table *largest) {
    ice__arena *scratch = &self->run->workers->scratch;
    uint32_t *groups = NULL;
    if (!largest->grouper) ICE__TRY(ice__group_table_start(largest, self->run, self->layout, 0));
    /* Without keys there is a group even if there is no row. */
    if (!self->layout->keys.count) ICE__TRY(ice__group_table_assign(largest, scratch, &(ice__batch){.rows = 1}, &groups));
    for (size_t i = 0; i < self->run->settings.threads; i++) {
        ice__group_table *other = &self->locals[i].table;
        if (other == largest) continue;
        ICE__TRY(ice__group_table_merge(largest, scratch, other, NULL, other->count));
        ice__group_table_free(other);
    }
    self->merged = largest;
    self->stream.read = read_merged;
    self->stream.morsel_count = ice__ceil_div(largest->count, ice__morsel_rows(self->run));
    return NULL;
}

ice_error *ice__grouping_finish(ice__grouping *self, ice__stream **out) {
    ice__run *run = self->run;
    ice__group_table *largest = &self->locals->table;
    size_t groups = 0;
    bool divided = false;
    for (local *own = self->locals; own < self->locals + run->settings.threads; own++) {
        if (own->table.count > largest->count) largest = &own->table;
        groups += own->table.count;
        divided |= own->dividing;
    }
    *out = &self->stream;
    size_t serial = SERIAL_MERGE_BATCHES * run->settings.batch_rows;
    if (!divided && (!self->bits || groups - largest->count <= serial)) return merge_into_largest(self, largest);

    if (!divided) self->bits = ICE__MIN(self->bits, ice__bit_width(groups / serial) + 1);
    for (size_t i = 0; i < self->lane_count; i++) ICE__TRY(ice__partitions_seal(self->divided[i], run->workers));
    self->stream.read = read_part;
    self->stream.morsel_count = (size_t)1 << self->bits;
    return ice__parallel(run, 0, run->settings.threads, divide_table, self);
}
