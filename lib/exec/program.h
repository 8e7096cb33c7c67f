/* Terms compiled for evaluation over batches. Equal terms are computed once, and a function of one
 * dictionary column is computed on the dictionary. Programs live in the run's arena, are made by
 * the calling thread, and may then be run by all workers at once. */
#pragma once

#include "base/run.h"
#include "plan/term.h"

typedef struct ice__program ice__program;

/* The terms are scalar. A sort key gives its value. */
ICE__MUST_USE ice_error *ice__program_compile(ice__run *run, ice__terms terms, ice__program **out);
/* Gives a column for each term, in the worker's scratch. They may have picks. */
ICE__MUST_USE ice_error *ice__program_run(ice__program *program, ice__worker *worker,
                                          const ice__batch *input, ice__batch *out);
/* The same, flattened. */
ICE__MUST_USE ice_error *ice__program_run_flat(ice__program *program, ice__worker *worker,
                                               const ice__batch *input, ice__batch *out);
/* For many terms with small results and large parts, as aggregates of lists are: uses the same
 * scratch again and again. Some results are in `kept`. */
ICE__MUST_USE ice_error *ice__program_run_in_stages(ice__program *program, ice__worker *worker,
                                                    const ice__batch *input, ice__arena *kept,
                                                    ice__batch *out);

/* Boolean terms, of which each sees only the rows that the earlier ones kept. */
typedef struct ice__predicate ice__predicate;

ICE__MUST_USE ice_error *ice__predicate_compile(ice__run *run, ice__terms conjuncts,
                                                ice__predicate **out);
/* Lists the rows where all are true in `picks`, which has room for input->rows + 64. */
ICE__MUST_USE ice_error *ice__predicate_select(ice__predicate *predicate, ice__worker *worker,
                                               const ice__batch *input, uint32_t *picks,
                                               size_t *count);

/* A schema without names for the results of terms, in the run's arena. */
ICE__MUST_USE ice_error *ice__terms_schema(ice__run *run, ice__terms terms, ice__schema *out);
