/* Finds the rows that may satisfy one or two inequalities, among rows that come and go.
 *
 * Each row has a word for each inequality, spelled so that two rows of opposite sides can match
 * only if word >= ~other word, and do if word > ~other word. A key's rows form a treap, ordered by
 * the first word, in which each subtree knows its greatest second word. */
#pragma once

#include "exec/live/bag.h"
#include "plan/term.h"

typedef struct ice__range_links {
    uint64_t words[2], greatest;
    uint32_t below, above;
} ice__range_links;

typedef struct ice__ranges {
    const ice__bag *rows; /* whose plain bytes end with the links */
    bool has_second;
    ice__terms ties; /* sort keys of columns, for rows with equal first words */
    bool ties_reversed;
} ice__ranges;

static inline ice__range_links *ice__range_at(const ice__ranges *ranges, uint32_t slot) {
    return (ice__range_links *)ice__journalled_at(ranges->rows, slot) - 1;
}

/* Words that rise with the values of a flat vector. Unequal values may share one, unless the type
 * has exact words. */
void ice__range_words(ice__isa isa, const ice__vector *values, size_t rows, uint64_t *words);
static inline bool ice__has_exact_words(const ice__type *type) {
    return ice__stored_as_integer(type) || ice__is_float(type);
}

/* These give the new root. The row's words are set. */
uint32_t ice__range_insert(const ice__ranges *ranges, uint32_t root, uint32_t slot);
uint32_t ice__range_remove(const ice__ranges *ranges, uint32_t root, uint32_t slot);

/* The first row whose first word is at least `word`, and the last row before `slot`; or 0. */
uint32_t ice__range_first_from(const ice__ranges *ranges, uint32_t root, uint64_t word);
uint32_t ice__range_previous(const ice__ranges *ranges, uint32_t root, uint32_t slot);

/* The rows whose first word is in low..high, and whose second is at least `second`. */
typedef struct ice__range_search {
    const ice__ranges *ranges;
    uint64_t low, high, second;
    ice_error *(*visit)(void *context, uint32_t slot);
    void *context;
} ice__range_search;

ICE__MUST_USE ice_error *ice__range_visit(const ice__range_search *search, uint32_t root);
