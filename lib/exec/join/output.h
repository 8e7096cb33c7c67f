/* Puts a join's result together, from pairs of rows and from rows whose matches are all known. */
#pragma once

#include "exec/join/table.h"

/* What `isin` needs to know of its subquery besides the matches. */
typedef struct ice__right_facts {
    atomic_bool has_rows, has_null;
} ice__right_facts;

/* Call this on each laid out batch of the right side. */
void ice__right_facts_note(ice__right_facts *facts, const ice__join_shape *shape,
                           const ice__batch *right);

/* Where one worker's results go. */
typedef struct ice__join_output {
    const ice__join_table *table;
    const ice__right_facts *facts;
    ice__worker *worker;
    ice__consumer *consumer;
} ice__join_output;

typedef struct ice__pairs {
    const uint32_t *probe_rows; /* NULL for each row in turn */
    const uint32_t *build_rows;
    size_t count;
    bool is_padded; /* some build rows are 0 */
} ice__pairs;

/* Gives these columns of each pair, in the worker's scratch. */
ICE__MUST_USE ice_error *ice__pairs_assemble(const ice__join_table *table, ice__worker *worker,
                                             const ice__batch *probe, ice__pairs pairs,
                                             const ice__join_columns *columns, ice__batch *out);

ICE__MUST_USE ice_error *ice__emit_pairs(const ice__join_output *output, const ice__batch *probe,
                                         ice__pairs pairs);
/* The same, for rows of the two sides that are already lined up. */
ICE__MUST_USE ice_error *ice__emit_lined_up(const ice__join_output *output,
                                            const ice__vector *probe, const ice__vector *build,
                                            size_t rows);

/* Gives what the kind of join makes of probe rows that have met all their matches. */
ICE__MUST_USE ice_error *ice__emit_settled_probe(const ice__join_output *output,
                                                 const ice__batch *probe, const uint8_t *matched);
/* The same for a stretch of a table that has marks, after the last probe. */
ICE__MUST_USE ice_error *ice__emit_settled_build(const ice__join_output *output, size_t stretch);
