/* The inside of a recurrence (folder.h), which compile.c makes and recurrence.c runs. */
#pragma once

#include "exec/fold/folder.h"
#include "exec/fold/registers.h"

/* A step of the form `reset ? value : combine(state * factor, operand)`, with parts left out, in
 * which all but the state are inputs. These have loops of their own. */
typedef struct ice__simple_step {
    ice__opcode combine; /* an addition, a greatest or a least */
    uint16_t factor, operand, reset, value;
    bool resets_on; /* the value of `reset` that resets */
} ice__simple_step;

struct ice__recurrence {
    const ice__node *fold;
    ice__register_program steps;
    ice__simple_step *simple; /* for each state, if all are simple; else NULL */
    ice__program *input_values, *start_values;
};
