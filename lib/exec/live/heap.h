/* Heaps of a bag's rows, from which any row can be removed. They are pairing heaps, linked through
 * the rows' slots, so a group needs only a root, and nothing is allocated or can fail. */
#pragma once

#include "exec/live/bag.h"
#include "kernel/sort.h"
#include "plan/term.h"

/* The plain bytes of a bag whose rows are ranked. A row is in at most one heap. */
typedef struct ice__heap_links {
    uint64_t word; /* of the first key, which settles most comparisons */
    uint32_t child, next;
    uint32_t previous; /* the sibling before it, or for the first child the parent */
    uint32_t group;    /* the owner's */
    uint8_t rank;
    uint8_t heap; /* the owner's number for the heap that holds the row, or 0 */
} ice__heap_links;

/* The order of a bag's rows: by some of its columns, and then by slot. */
typedef struct ice__ranking {
    ice__bag rows;
    ice__sort_key *keys;
    size_t *key_columns, key_count;
} ice__ranking;

static inline ice__heap_links *ice__links_at(const ice__ranking *ranking, uint32_t slot) {
    return ice__plain_at(&ranking->rows, slot);
}

/* Sets the order to these sort keys, or its reverse, and the bag's schema to `columns`, to which
 * the keys' values are added unless they are there. */
ICE__MUST_USE ice_error *ice__ranking_by(ice__ranking *ranking, ice__run *run,
                                         ice__term_list *columns, ice__terms order, bool reversed);
/* Adds to the bag, noting each row's group. */
ICE__MUST_USE ice_error *ice__ranking_add(ice__ranking *ranking, ice__worker *worker,
                                          const ice__delta *change, const uint32_t *groups);
bool ice__ranks_before(const ice__ranking *ranking, uint32_t a, uint32_t b);

typedef struct ice__heap {
    const ice__ranking *ranking;
    uint32_t *root; /* the first row in the order, or if `reversed` the last; 0 if there is none */
    bool reversed;
} ice__heap;

void ice__heap_insert(ice__heap heap, uint32_t slot);
void ice__heap_remove(ice__heap heap, uint32_t slot);
