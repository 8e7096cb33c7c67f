/* Numbers the distinct values of a chunk, in order of first appearance. */
#pragma once

#include "column/vector.h"

/* Start with the first two fields. Values are told apart by their bits. */
typedef struct ice__pq_numbering {
    ice__memory *memory;
    size_t width; /* 4, 8, or that of an ice__string, whose bytes must outlast this */

    char *entries;
    uint32_t *hashes;
    size_t count, capacity;
    size_t text_bytes;
    uint32_t *slots; /* an entry's number plus one, or 0 */
    unsigned slot_bits;
    bool is_clogged; /* the values collide so much that numbering stopped, and the codes are void */
} ice__pq_numbering;

ICE__MUST_USE ice_error *ice__pq_number(ice__pq_numbering *self, const void *values, size_t count,
                                        uint32_t *codes);

/* Fewer values than this say too little about how often they repeat. */
#define ICE__PQ_TRIAL_VALUES 4096

/* Whether the codes are sound and worth having, after `values` values. */
bool ice__pq_numbering_pays(const ice__pq_numbering *self, size_t values);
void ice__pq_numbering_free(ice__pq_numbering *self);
