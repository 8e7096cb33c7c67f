#include "exec/group/grouping.h"

#include <math.h>
#include <uv.h>

#include "exec/group/seams.h"
#include "exec/group/whole_groups.h"
#include "exec/partitions.h"
#include "kernel/keys.h"
#include "plan/function.h"

/* How often a worker asks whether its table still pays, in batches. */
#define REVIEW_BATCHES 16
/* With more groups than this many batches' worth, a table misses the caches so often that dividing
 * the rows first is quicker. An array takes one miss less, and may hold four times as many. */
#define TABLE_BATCHES 64
/* A part should have about this many batches' worth of groups. */
#define PART_BATCHES 4
/* Divided rows are absorbed into their parts' tables once they take this many bytes for each row of
 * a batch, and more than those tables do, unless there seem to be too many groups for that to pay.
 */
#define ABSORBED_BYTES ((size_t)16 << 10)
#define MOST_ABSORBED_BATCHES 1024
/* Up to this many batches' worth of groups, the workers' tables are merged on one thread. */
#define SERIAL_MERGE_BATCHES 8

typedef struct local {
    ice__group_table table;
    bool dividing;
    size_t rows_since_review, groups_at_review;
    /* Once all rows are in: its groups by part. */
    ice__arena index;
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
    bool keep_order;
    uv_mutex_t lock;           /* guards the start of dividing */
    ice__partitions **divided; /* for each lane; NULL until a worker starts to divide */
    double expected_groups;
    ice__group_table *absorbed; /* for each part, or NULL */
    local *locals;
    const ice__group_table *merged; /* if the rows were not divided */
    ice__stream *seamed;            /* or if they came sorted */
};

static void drop_divided_rows(ice__grouping *self) {
    for (size_t i = 0; i < self->lane_count; i++) {
        ice__partitions_destroy(self->divided[i]);
        self->divided[i] = NULL;
    }
}

static void finish_stream(ice__stream *stream) {
    ice__grouping *self = (ice__grouping *)stream;
    for (size_t i = 0; i < self->run->settings.threads; i++) {
        ice__group_table_free(&self->locals[i].table);
        ice__group_table_free(&self->locals[i].part_table);
        ice__arena_free(&self->locals[i].index);
    }
    for (size_t i = 0; self->absorbed && i < (size_t)1 << self->bits; i++)
        ice__group_table_free(&self->absorbed[i]);
    drop_divided_rows(self);
}

static void free_grouping(void *grouping) {
    finish_stream(grouping);
    uv_mutex_destroy(&((ice__grouping *)grouping)->lock);
}

static ice_error *make_divisions(ice__grouping *self) {
    for (size_t i = 0; i < self->lane_count; i++) {
        ice__partitioning how = {self->lanes[i].schema, self->bits, 0, self->keep_order};
        if (!self->divided[i]) ICE__TRY(ice__partitions_create(self->run, how, &self->divided[i]));
    }
    return NULL;
}

static unsigned bits_for(const ice__run *run, double groups) {
    double parts = ICE__MIN(groups / (double)(PART_BATCHES * run->settings.batch_rows), 255);
    return ICE__MAX(ice__bit_width((uint64_t)parts),
                    ice__part_bits(run) - ICE__MIN(ice__part_bits(run) - 1, 2));
}

ice_error *ice__grouping_create(ice__run *run, const ice__group_layout *layout,
                                const ice__lane *lanes, size_t lane_count, ice__grouping **out) {
    ice__grouping *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__grouping){{.finish = finish_stream}, run, layout, lanes, lane_count};
    ICE__NEW_ZEROED(self->locals, &run->arena, run->settings.threads);
    ICE__NEED(self->divided = ice__arena_zeroed(&run->arena, lane_count, sizeof(void *)));
    if (uv_mutex_init(&self->lock) != 0) return ice__out_of_memory();
    ICE__TRY(ice__arena_defer(&run->arena, free_grouping, self));
    for (size_t i = 0; i < layout->aggregate_count; i++) {
        const ice__term *term = layout->aggregates[i].term;
        self->whole_groups |= term->aggregator->of_groups != NULL;
        self->keep_order |= term->aggregator->of_groups && term->function->flags & ICE__TAKES_ORDER;
    }
    *out = self;
    if (!self->whole_groups) return NULL;
    for (size_t i = 0; i < run->settings.threads; i++) self->locals[i].dividing = true;
    self->bits = layout->keys.count ? ice__part_bits(run) : 0;
    return make_divisions(self);
}

ice_error *ice__grouping_expect(ice__grouping *self, size_t morsel_count) {
    unsigned enough_bits = ice__bit_width(morsel_count * morsel_count | 1);
    if (!self->whole_groups || self->bits <= enough_bits) return NULL;
    self->bits = enough_bits;
    drop_divided_rows(self);
    return make_divisions(self);
}

/* Growing doubles a table, and the old copy lasts until the new one is filled. */
static bool is_too_large(const ice__run *run, const ice__group_table *table) {
    return ice__group_table_bytes(table) >
           ice__memory_limit(run->settings.memory) / 32 / run->settings.threads;
}

/* Decides whether a worker goes on with its table. If keys come at random, the share of recent rows
 * that opened a group tells how many groups there are in all. */
static ice_error *review(ice__grouping *self, local *own) {
    const ice__settings *settings = &self->run->settings;
    double opening =
        (double)(own->table.count - own->groups_at_review) / (double)own->rows_since_review;
    double expected =
        (double)(own->table.count + own->groups_at_review) / 2 / ICE__MAX(1 - opening, 0.001);
    bool direct = ice__grouper_is_direct(own->table.grouper);
    size_t most = TABLE_BATCHES * settings->batch_rows * (direct ? 4 : 1);
    bool too_large = is_too_large(self->run, &own->table);
    /* A group costs much more than a row, since it is also merged. If few rows open one, it is
     * because a few keys are common or the rows are sorted, and most look-ups stay in cache. */
    own->dividing = too_large || (!ice__grouper_is_rising(own->table.grouper) &&
                                  opening > (direct ? 0.4 : 0.12) && expected > (double)most);
    own->rows_since_review = 0;
    own->groups_at_review = own->table.count;
    if (!own->dividing) return NULL;

    uv_mutex_lock(&self->lock);
    if (!self->bits) {
        self->expected_groups = too_large ? INFINITY : expected;
        self->bits = too_large ? ice__part_bits(self->run) : bits_for(self->run, expected);
    }
    ice_error *error = make_divisions(self);
    uv_mutex_unlock(&self->lock);
    return error;
}

ice_error *ice__grouping_add(ice__grouping *self, ice__worker *worker, size_t lane,
                             const ice__batch *batch) {
    local *own = &self->locals[worker->index];
    if (own->dividing)
        return ice__partitions_add_keyed(self->divided[lane], worker, batch,
                                         self->layout->keys.count);
    if (!own->table.grouper)
        ICE__TRY(ice__group_table_start(&own->table, self->run, self->layout, 0));
    size_t groups = own->table.count;
    ICE__TRY(ice__group_table_add(&own->table, &worker->scratch, &self->lanes[lane], batch));
    own->rows_since_review += batch->rows;
    bool due = own->rows_since_review >= REVIEW_BATCHES * self->run->settings.batch_rows ||
               (own->table.count > groups && is_too_large(self->run, &own->table));
    return due && self->layout->keys.count ? review(self, own) : NULL;
}

ice_error *ice__grouping_end_morsel(ice__grouping *self, ice__worker *worker) {
    return self->keep_order ? ice__partitions_end_morsel(self->divided[0], worker) : NULL;
}

static ice_error *read_merged(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const ice__group_table *table = ((ice__grouping *)stream)->merged;
    size_t rows = ice__morsel_rows(worker->run), first = morsel * rows;
    return ice__group_table_push(table, worker, NULL, first, ICE__MIN(first + rows, table->count),
                                 out);
}

typedef struct lane_reader {
    ice__consumer consumer;
    ice__group_table *table;
    const ice__lane *lane;
} lane_reader;

static ice_error *add_to_table(ice__consumer *consumer, ice__worker *worker,
                               const ice__batch *batch) {
    const lane_reader *self = (lane_reader *)consumer;
    return ice__group_table_add(self->table, &worker->scratch, self->lane, batch);
}

static ice_error *add_divided_rows(const ice__grouping *self, ice__worker *worker,
                                   ice__partitions *const *divided, size_t part,
                                   ice__group_table *table) {
    for (size_t i = 0; i < self->lane_count; i++)
        ICE__TRY(
            ice__partitions_read(divided[i], worker, part,
                                 &(lane_reader){{add_to_table}, table, &self->lanes[i]}.consumer));
    return NULL;
}

static ice_error *seal_divisions(ice__grouping *self) {
    ICE__TRY(make_divisions(self));
    for (size_t i = 0; i < self->lane_count; i++)
        ICE__TRY(ice__partitions_seal(self->divided[i], self->run->workers));
    return NULL;
}

static ice_error *absorb_part(void *grouping, ice__worker *worker, size_t part) {
    ice__grouping *self = grouping;
    ice__group_table *table = &self->absorbed[part];
    if (!table->grouper)
        ICE__TRY(ice__group_table_start(table, self->run, self->layout,
                                        ((size_t)self->expected_groups >> self->bits) + 1));
    return add_divided_rows(self, worker, self->divided, part, table);
}

ice_error *ice__grouping_pause(ice__grouping *self) {
    const ice__settings *settings = &self->run->settings;
    if (self->whole_groups || !self->divided[0] ||
        self->expected_groups > (double)(MOST_ABSORBED_BATCHES * settings->batch_rows))
        return NULL;
    size_t parts = (size_t)1 << self->bits, waiting = 0, held = 0;
    for (size_t i = 0; i < self->lane_count; i++)
        waiting += ice__partitions_total_bytes(self->divided[i]);
    for (size_t i = 0; self->absorbed && i < parts; i++)
        held += ice__group_table_bytes(&self->absorbed[i]);
    /* Tables cannot spill, and may take several times the bytes of the rows that go into them. */
    if (waiting < ICE__MAX(held, ABSORBED_BYTES * settings->batch_rows) ||
        ice__memory_tight(settings->memory, 8 * waiting))
        return NULL;
    if (!self->absorbed) ICE__NEW_ZEROED(self->absorbed, &self->run->arena, parts);
    ICE__TRY(seal_divisions(self));
    ICE__TRY(ice__parallel(self->run, 0, parts, absorb_part, self));
    drop_divided_rows(self);
    return make_divisions(self);
}

/* Merges those of a table's groups, or for NULL of its first `count`, that belong to the part. */
static ice_error *merge_share(const ice__grouping *self, ice__worker *worker,
                              const ice__group_table *from, const uint32_t *groups, size_t count,
                              const ice__hash_part *part, ice__group_table *into) {
    if (part->prefix_bits == self->bits)
        return ice__group_table_merge(into, &worker->scratch, from, groups, count);
    ice__batch keys = *ice__grouper_keys(from->grouper);
    uint64_t *hashes = NULL;
    uint32_t *share = NULL;
    size_t share_count = 0;
    ICE__NEW(hashes, &worker->scratch, count);
    ICE__NEW(share, &worker->scratch, count);
    if (groups) ICE__TRY(ice__batch_pick(&worker->scratch, &keys, groups, count, &keys));
    ICE__TRY(ice__batch_flatten(&worker->scratch, &keys, &keys));
    ice__hash_rows(keys.columns, keys.column_count, count, hashes);
    for (size_t i = 0; i < count; i++) {
        share[share_count] = groups ? groups[i] : (uint32_t)i;
        share_count += ice__part_of(hashes[i], part->prefix_bits, 0) == part->prefix;
    }
    return ice__group_table_merge(into, &worker->scratch, from, share, share_count);
}

static ice_error *finish_whole_part(const ice__grouping *self, ice__worker *worker,
                                    const ice__hash_part *part, ice__group_table *table,
                                    ice__consumer *out) {
    ice__batch rows;
    ice__vector *whole = NULL;
    ICE__NEW(whole, &worker->scratch, self->layout->aggregate_count);
    ICE__TRY(ice__partitions_load(part->divided[0], worker, part->index, &rows));
    if (rows.rows || !self->bits)
        ICE__TRY(ice__aggregate_whole_groups(table, worker, self->lanes, &rows, whole));
    return ice__group_table_push(table, worker, whole, 0, table->count, out);
}

static ice_error *finish_part(void *grouping, ice__worker *worker, const ice__hash_part *part,
                              ice__consumer *out) {
    ice__grouping *self = grouping;
    size_t outer = part->prefix >> (part->prefix_bits - self->bits);
    ice__group_table *absorbed = self->absorbed ? &self->absorbed[outer] : NULL,
                     *table = &self->locals[worker->index].part_table;
    if (absorbed && part->prefix_bits == self->bits) {
        table = absorbed;
    } else {
        /* Parts are alike, so the last one tells how many groups to expect. */
        ICE__TRY(ice__group_table_start(table, self->run, self->layout,
                                        table->count + table->count / 16 + 1));
        if (absorbed)
            ICE__TRY(merge_share(self, worker, absorbed, NULL, absorbed->count, part, table));
    }
    if (self->whole_groups) return finish_whole_part(self, worker, part, table, out);
    ICE__TRY(add_divided_rows(self, worker, part->divided, part->index, table));
    for (const local *from = self->locals; from < self->locals + self->run->settings.threads;
         from++) {
        if (from->starts)
            ICE__TRY(merge_share(self, worker, &from->table, from->arranged + from->starts[outer],
                                 from->starts[outer + 1] - from->starts[outer], part, table));
    }
    ICE__TRY(ice__group_table_push(table, worker, NULL, 0, table->count, out));
    if (table == absorbed) ice__group_table_free(table);
    return NULL;
}

static ice_error *read_part(ice__stream *stream, ice__worker *worker, size_t morsel,
                            ice__consumer *out) {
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
    uint64_t *hashes = NULL;
    ICE__NEW(hashes, &worker->scratch, count);
    ICE__NEW(parts, &worker->scratch, count);
    ice__hash_rows(keys->columns, keys->column_count, count, hashes);
    for (size_t i = 0; i < count; i++) parts[i] = (uint32_t)ice__part_of(hashes[i], self->bits, 0);
    return ice__arrange_by_group(&own->index, parts, (size_t)1 << self->bits, NULL, count,
                                 &own->starts, &own->arranged);
}

static ice_error *merge_into_largest(ice__grouping *self, ice__group_table *largest) {
    ice__arena *scratch = &self->run->workers->scratch;
    uint32_t *groups = NULL;
    if (!largest->grouper) ICE__TRY(ice__group_table_start(largest, self->run, self->layout, 0));
    /* Without keys there is a group even if there is no row. */
    if (!self->layout->keys.count)
        ICE__TRY(ice__group_table_assign(largest, scratch, &(ice__batch){.rows = 1}, &groups));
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

static ice_error *read_seamed(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    ice__stream *seamed = ((ice__grouping *)stream)->seamed;
    return seamed->read(seamed, worker, morsel, out);
}

static ice_error *try_seams(ice__grouping *self) {
    ice__run *run = self->run;
    const ice__group_table **tables =
        ice__arena_alloc(&run->arena, run->settings.threads, sizeof(void *));
    ICE__NEED(tables);
    for (size_t i = 0; i < run->settings.threads; i++) {
        tables[i] = &self->locals[i].table;
        if (tables[i]->count && !ice__grouper_is_rising(tables[i]->grouper)) return NULL;
    }
    ice__group_table *spare = &self->locals->part_table;
    ICE__TRY(ice__group_table_start(spare, run, self->layout, 0));
    ICE__TRY(ice__join_seams(run, tables, run->settings.threads, spare, &self->seamed));
    if (self->seamed)
        self->stream = (ice__stream){self->seamed->morsel_count, read_seamed, finish_stream};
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
    if (!divided && (!self->layout->keys.count || groups - largest->count <= serial))
        return merge_into_largest(self, largest);

    if (!divided) ICE__TRY(try_seams(self));
    if (self->seamed) return NULL;

    if (!divided) self->bits = bits_for(run, (double)groups);
    ICE__TRY(seal_divisions(self));
    self->stream.read = read_part;
    self->stream.morsel_count = (size_t)1 << self->bits;
    return ice__parallel(run, 0, run->settings.threads, divide_table, self);
}
