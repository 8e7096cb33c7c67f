/* A fold's steps as a program over registers. The states are the first registers. */
#pragma once

#include "exec/fold/folder.h"

/* A register's flags. An overflow is only an error if it reaches a state, so that a branch that is
 * not taken cannot fail. */
enum { ICE__IS_NULL = 1, ICE__OVERFLOWED = 2 };

typedef enum ice__opcode {
    ICE__ADD_FLOATS,
    ICE__SUBTRACT_FLOATS,
    ICE__MULTIPLY_FLOATS,
    ICE__DIVIDE_FLOATS,
    ICE__ADD_INTEGERS,
    ICE__SUBTRACT_INTEGERS,
    ICE__MULTIPLY_INTEGERS,
    ICE__ABS_OF_FLOAT,
    ICE__FLOAT_OF_INTEGER,
    ICE__COMPARE_FLOATS, /* `c` has a bit for each of less, equal and greater that gives true */
    ICE__COMPARE_INTEGERS,
    ICE__GREATEST_FLOAT,
    ICE__LEAST_FLOAT,
    ICE__GREATEST_INTEGER,
    ICE__LEAST_INTEGER,
    ICE__LOGICAL_AND,
    ICE__LOGICAL_OR,
    ICE__LOGICAL_NOT,
    ICE__TEST_NULL,
    ICE__CHOOSE, /* `a` if `c` is true, else `b` */
    ICE__COALESCE,
    ICE__COPY
} ice__opcode;

typedef struct ice__operation {
    ice__opcode code;
    uint16_t out, a, b, c;
} ice__operation;

#define ICE__MOST_REGISTERS 1024
#define ICE__NO_REGISTER UINT16_MAX

/* A step of the form `reset ? value : combine(state * factor, operand)`, with parts left out, in
 * which all but the state are inputs. These have loops of their own. */
typedef struct ice__simple_step {
    ice__opcode combine; /* an addition, a greatest or a least */
    uint16_t factor, operand, reset, value;
    bool resets_on; /* the value of `reset` that resets */
} ice__simple_step;

typedef struct ice__fold_input {
    const ice__term *term; /* mentions no state */
    uint16_t place;
} ice__fold_input;

struct ice__recurrence {
    const ice__node *fold;
    size_t state_count, register_count;
    ice__fold_input *inputs; /* the constant ones last */
    size_t input_count, varying_count;
    ice__operation *operations;
    size_t operation_count;
    uint16_t *results;        /* for each state */
    ice__simple_step *simple; /* for each state, if all are simple; else NULL */
    ice__program *input_values, *start_values;
};
