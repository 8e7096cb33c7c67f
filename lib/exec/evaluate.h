/* The inside of a program: its instructions, and their values over some rows. */
#pragma once

#include "exec/program.h"

/* What one worker knows of a term's values on a dictionary. */
typedef struct ice__dictionary_memo {
    uint64_t id;
    size_t rows_seen;
    bool computed, fails;
    ice__vector entries;
    ice__arena arena;
} ice__dictionary_memo;

typedef struct ice__instruction {
    const ice__term *term;
    size_t slot;
    ice__kernel kernel; /* of a call, with its options: the term's, or faster ones */
    const void *options;
    struct ice__instruction **args; /* without the lambda */
    size_t arg_count;
    const struct ice__instruction *lambda;
    /* Of a lambda that sees only its parameters: its body, so that a call sets up only that. */
    ice__program *body;
    ice__vector repeated; /* of a constant: a batch of it, if it was worth making */
    /* The column instruction, if the term is a pure function of one column. */
    const struct ice__instruction *sole_column;
    bool varies;                  /* with anything other than such a column */
    ice__dictionary_memo **memos; /* for each worker, made on demand */
    size_t last_use;              /* the last of the program's results that reads a call */
    bool is_shared;               /* an earlier one does too */
    const struct ice__instruction *next_shared;
} ice__instruction;

struct ice__program {
    ice__run *run;
    ice__instruction **results;
    size_t result_count, slot_count, constant_count;
    const ice__instruction *shared; /* the first of a list */
};

/* Values are computed when they are first asked for. The rows are a batch's, or some of its
 * parent's, in which case it takes from the parent whatever that has already. */
typedef struct ice__batch_values {
    const ice__program *program;
    ice__worker *worker;
    size_t rows;
    const ice__vector *columns;
    struct ice__batch_values *parent;
    const uint32_t *parent_rows;
    const ice__vector *parameters; /* of a lambda, numbered from `first_parameter` */
    size_t first_parameter;
    bool guarded; /* evaluate each branch only on the rows that take it */
    ice__vector *values;
    bool *ready;
} ice__batch_values;

ICE__MUST_USE ice_error *ice__batch_values_begin(const ice__program *program, ice__worker *worker,
                                                 const ice__batch *input, ice__batch_values *out);
ICE__MUST_USE ice_error *ice__batch_values_narrow(ice__batch_values *parent, const uint32_t *rows,
                                                  size_t count, ice__batch_values *out);
ICE__MUST_USE ice_error *ice__evaluate_instruction(ice__batch_values *self,
                                                   const ice__instruction *instruction,
                                                   ice__vector *out);
ICE__MUST_USE ice_error *ice__evaluate_flat(ice__batch_values *self,
                                            const ice__instruction *instruction, ice__vector *out);
