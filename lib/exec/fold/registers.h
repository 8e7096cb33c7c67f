/* A fold's steps as a program over registers. The states are the first registers.
 *
 * A register holds a word and flags. A number or a boolean is its own word, and text is the address
 * of its ice__string. A struct takes a register whose flags say whether it is NULL, followed by
 * those of its fields; these are the value's *parts*. */
#pragma once

#include "plan/term.h"

/* A register's flags. A failure is only an error if it reaches a state, so that a branch that is
 * not taken cannot fail. */
enum { ICE__IS_NULL = 1, ICE__HAS_FAILED = 2 };

/* In arithmetic on integers, `c` is the flag that an overflow gives. In a comparison it has a bit
 * for each of less, equal and greater that gives true. */
#define ICE__OPCODES(X)                                                                            \
    X(ADD_FLOATS)                                                                                  \
    X(SUBTRACT_FLOATS)                                                                             \
    X(MULTIPLY_FLOATS)                                                                             \
    X(DIVIDE_FLOATS)                                                                               \
    X(ADD_INTEGERS)                                                                                \
    X(SUBTRACT_INTEGERS)                                                                           \
    X(MULTIPLY_INTEGERS)                                                                           \
    X(REMAINDER_OF_INTEGERS)                                                                       \
    X(AND_BITS)                                                                                    \
    X(OR_BITS)                                                                                     \
    X(XOR_BITS)                                                                                    \
    X(NEGATE_FLOAT)                                                                                \
    X(ABS_OF_FLOAT)                                                                                \
    X(KEEP_FINITE)                                                                                 \
    X(FLOAT_OF_INTEGER)                                                                            \
    X(COMPARE_FLOATS)                                                                              \
    X(COMPARE_INTEGERS)                                                                            \
    X(COMPARE_TEXTS)                                                                               \
    X(GREATEST_FLOAT)                                                                              \
    X(LEAST_FLOAT)                                                                                 \
    X(GREATEST_INTEGER)                                                                            \
    X(LEAST_INTEGER)                                                                               \
    X(LOGICAL_AND)                                                                                 \
    X(LOGICAL_OR)                                                                                  \
    X(LOGICAL_NOT)                                                                                 \
    X(TEST_NULL)                                                                                   \
    X(CHOOSE) /* `a` if register `c` is true, else `b` */                                          \
    X(COALESCE)                                                                                    \
    X(UNLESS_NULL) /* `a`, with the flags of both */

typedef enum ice__opcode {
#define ICE__OPCODE_NAME(name) ICE__##name,
    ICE__OPCODES(ICE__OPCODE_NAME)
#undef ICE__OPCODE_NAME
        ICE__CALL_KERNEL, /* for any other function: call site `c` */
    ICE__NO_OPCODE
} ice__opcode;

typedef struct ice__operation {
    ice__opcode code;
    uint16_t out, a, b, c;
} ice__operation;

#define ICE__MOST_REGISTERS 1024
#define ICE__NO_REGISTER UINT16_MAX
#define ICE__MOST_CALL_ARGS 4

typedef struct ice__call_site {
    const ice__term *term;
    uint16_t args[ICE__MOST_CALL_ARGS]; /* ICE__NO_REGISTER for a constant */
} ice__call_site;

typedef struct ice__register_input {
    const ice__term *term; /* mentions no state */
    uint16_t part, place;
} ice__register_input;

typedef struct ice__register_program {
    size_t state_count, register_count;
    ice__register_input *inputs; /* the constant ones last */
    size_t input_count, varying_count;
    ice__operation *operations;
    size_t operation_count;
    ice__call_site *calls;
    uint16_t *results; /* for each state; never the register of another state */
} ice__register_program;

/* translate.c. These leave `*out` NULL if the steps need more than registers can hold. */

/* The steps of a fold. `always_needed` says of each whether it is evaluated on every row. */
ICE__MUST_USE ice_error *ice__translate_steps(ice__arena *arena, ice__terms steps,
                                              const bool *always_needed,
                                              const ice__register_program **out);
/* The body of a closed lambda whose first parameter is the state. The inputs are constants and the
 * other parameters, and no operation fails. */
ICE__MUST_USE ice_error *ice__translate_lambda(ice__arena *arena, const ice__term *body,
                                               const ice__register_program **out);

/* words.c */

/* A register's values over many rows. */
typedef struct ice__words {
    uint64_t *values;
    uint8_t *valid; /* as in a vector */
} ice__words;

size_t ice__part_count(const ice__type *type);
/* One part of a flat vector. It is NULL where a struct around it is. */
ICE__MUST_USE ice_error *ice__words_of(ice__arena *arena, ice__isa isa, const ice__vector *flat,
                                       size_t part, size_t rows, ice__words *out);
/* The other way round, from all the parts of a type. */
ICE__MUST_USE ice_error *ice__vector_of_words(ice__arena *arena, const ice__type *type,
                                              const ice__words *parts, size_t rows,
                                              ice__vector *out);

/* Register r has lane l at values[r * stride + l], and likewise its flags, which come
 * later in the same array. */
typedef struct ice__register_file {
    uint64_t *values, *flags;
    size_t stride;
} ice__register_file;

#define ICE__MOST_LANES 32

/* Runs an ICE__CALL_KERNEL on the first lanes. `model` has the call's arena, isa and clock. */
ICE__MUST_USE ice_error *ice__call_on_registers(const ice__call *model, const ice__call_site *site,
                                                ice__register_file registers, size_t lanes,
                                                size_t out);
