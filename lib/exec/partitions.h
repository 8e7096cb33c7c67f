/* Rows divided by hash, so that each part can be finished alone: in cache, on its own thread, and
 * from disk when memory is tight. Grouping, folds, windows and large joins all stand on this. */
#pragma once

#include "column/column.h"
#include "column/stream.h"

typedef struct ice__partitions ice__partitions;

typedef struct ice__partitioning {
    ice__schema schema;
    unsigned bits;      /* there are 1 << bits parts; at most 10, and 0 just keeps the rows */
    unsigned used_bits; /* how many top bits of the hash an earlier division has used up */
    bool keep_order;    /* each part gives its rows in the order of the stream that was added */
} ice__partitioning;

static inline size_t ice__part_of(uint64_t hash, unsigned bits, unsigned used_bits) {
    return bits ? hash << used_bits >> (64 - bits) : 0;
}

/* Any thread may create and destroy one. `how.schema` must outlive it. */
ICE__MUST_USE ice_error *ice__partitions_create(ice__run *run, ice__partitioning how,
                                                ice__partitions **out);
void ice__partitions_destroy(ice__partitions *self); /* NULL is fine */

/* Workers add at once. `hashes` may be NULL if there is one part. */
ICE__MUST_USE ice_error *ice__partitions_add(ice__partitions *self, ice__worker *worker,
                                             const ice__batch *batch, const uint64_t *hashes);
/* The same, by the hash of the first `key_count` columns (ice__hash_rows). */
ICE__MUST_USE ice_error *ice__partitions_add_keyed(ice__partitions *self, ice__worker *worker,
                                                   const ice__batch *batch, size_t key_count);
/* With keep_order, call this at the end of each morsel. */
ICE__MUST_USE ice_error *ice__partitions_end_morsel(ice__partitions *self, ice__worker *worker);
/* Call this once, on one thread, between the last add and the first read. */
ICE__MUST_USE ice_error *ice__partitions_seal(ice__partitions *self, ice__worker *worker);

/* Of all parts, in memory or not. Before sealing too, but not while workers add. */
size_t ice__partitions_total_bytes(const ice__partitions *self);

size_t ice__partitions_rows(const ice__partitions *self, size_t part);
size_t ice__partitions_bytes(const ice__partitions *self, size_t part); /* once loaded */

/* Pushes a part's rows as flat batches. Any thread may read any part, any number of times. */
ICE__MUST_USE ice_error *ice__partitions_read(ice__partitions *self, ice__worker *worker,
                                              size_t part, ice__consumer *out);
/* Gives a whole part as one flat batch in the worker's scratch. Text may stay where it is. */
ICE__MUST_USE ice_error *ice__partitions_load(ice__partitions *self, ice__worker *worker,
                                              size_t part, ice__batch *out);
/* Divides a part that is too large again, by the next `bits` bits of the hash of its first
 * `key_count` columns (ice__hash_rows). The result is sealed. */
ICE__MUST_USE ice_error *ice__partitions_split(ice__partitions *self, ice__worker *worker,
                                               size_t part, size_t key_count, unsigned bits,
                                               ice__partitions **out);

/* The bits that give parts of a size that suits the caches, for inputs of up to tens of millions of
 * rows. */
static inline unsigned ice__part_bits(const ice__run *run) {
    return ICE__MIN(ice__bit_width(run->settings.batch_rows), 7);
}

/* The same part of several divisions by one key: the rows whose hashes begin with `prefix`. */
typedef struct ice__hash_part {
    ice__partitions *const *divided;
    size_t count;
    size_t index;
    uint64_t prefix;
    unsigned prefix_bits;
} ice__hash_part;

typedef ice_error *(*ice__part_visitor)(void *context, ice__worker *worker,
                                        const ice__hash_part *part, ice__consumer *out);
/* Visits a part or, if it is too large for one worker's share of memory, its subdivisions. */
ICE__MUST_USE ice_error *ice__visit_part(ice__worker *worker, const ice__hash_part *part,
                                         size_t key_count, ice__part_visitor visit, void *context,
                                         ice__consumer *out);
