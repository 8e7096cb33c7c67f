/* Sorting and comparing rows that are in memory, on one thread. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

typedef struct ice__sort_key {
    ice__vector values; /* flat */
    bool descending, nulls_first;
} ice__sort_key;

/* Fills `order` with the rows 0..rows-1, sorted stably in the order of ice__cell_compare. Input
 * that is in order already costs one pass. Temporaries come from the worker's scratch. */
ICE__MUST_USE ice_error *ice__sort_rows(ice__worker *worker, const ice__sort_key *keys,
                                        size_t key_count, size_t rows, uint32_t *order);

/* Negative, zero or positive as row `a_row` of `a` sorts before, with or after `b_row` of `b`. The
 * two sets of keys have the same types and directions. */
int ice__sort_compare(const ice__sort_key *a, size_t a_row, const ice__sort_key *b, size_t b_row,
                      size_t key_count);

ICE__MUST_USE ice_error *ice__rows_are_sorted(ice__worker *worker, const ice__sort_key *keys,
                                              size_t key_count, size_t rows, bool *out);

/* Gives each row a word, so that a row with a smaller word sorts first. Equal words say nothing. */
void ice__sort_words(ice__isa isa, const ice__sort_key *key, size_t rows, uint64_t *words);

/* Turns the words of numbers back into the values of `out`, which may lie where the words do. */
void ice__values_of_words(const uint64_t *words, size_t rows, bool descending, ice__vector *out);

/* Lists the rows that sort before row `bound_row` of `bound`, and with `keep_ties` those that tie
 * with it. `picks` needs room for rows + 64. */
ICE__MUST_USE ice_error *ice__select_before(ice__worker *worker, const ice__sort_key *keys,
                                            const ice__sort_key *bound, size_t bound_row,
                                            size_t key_count, size_t rows, bool keep_ties,
                                            uint32_t *picks, size_t *count);

/* Sets the bits of `mark` in marks[i] for each row i > 0 of a flat vector that differs from the row
 * before it. */
void ice__mark_changes(ice__isa isa, const ice__vector *vector, size_t rows, uint8_t mark,
                       uint8_t *marks);
