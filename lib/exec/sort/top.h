/* The first few rows of an order. Each thread keeps its best rows so far, and the worst of those
 * is a threshold that rejects nearly all later rows on their first key. */
#pragma once

#include "exec/operator.h"
#include "exec/sort/sorter.h"

typedef struct ice__top ice__top;

/* Whether so few rows are wanted that every thread can hold them. */
bool ice__top_suits(const ice__run *run, uint64_t limit);

/* `how` may not number rows. */
ICE__MUST_USE ice_error *ice__top_create(ice__run *run, const ice__ordering *how, ice__top **out);
/* Takes a first threshold from both ends of the input, where the best rows are if it is sorted
 * either way. The stream has just the first key, and its morsels may be read in any order. */
ICE__MUST_USE ice_error *ice__top_seed(ice__top *top, ice__stream *first_keys);
/* A hint that drops the rows whose first key is past the threshold. Its column is left to set. */
ice__hint ice__top_hint(ice__top *top);
/* Drains `input`, and gives the first rows in order. */
ICE__MUST_USE ice_error *ice__top_run(ice__top *top, ice__stream *input, ice__stream **out);
