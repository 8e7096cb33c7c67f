/* Icicle text, places in it, and the errors that point at them. */
#pragma once

#include "base/buffer.h"

#define ICICLE__MAX_TEXT_BYTES ((size_t)4 << 20)
#define ICICLE__MAX_NESTING 400
/* Functions are inlined, so a short text can stand for a vast one. This bounds the steps of
 * checking or lowering one query or definition. */
#define ICICLE__MAX_STEPS 1000000

typedef struct icicle__source {
    const char *path; /* NULL unless it is a file */
    const char *text;
} icicle__source;

typedef struct icicle__place {
    const icicle__source *source;
    uint32_t offset, line, column;
} icicle__place;

/* What every stage works with. */
typedef struct icicle__work {
    ice__arena *arena;
    size_t steps;
    icicle__place failed_at; /* of the latest error */
    size_t report_start;     /* where the text of that error goes on after its caret */
} icicle__work;

typedef enum icicle__phase { ICICLE__PARSING, ICICLE__CHECKING, ICICLE__DESUGARING } icicle__phase;

/* The error "MESSAGE at LINE:COLUMN", under the line and a caret. Whatever follows a newline in the
 * message comes after that, as details. */
ICE__MUST_USE ICE__PRINTF(4, 5) __attribute__((returns_nonnull)) ice_error *icicle__fail(
    icicle__work *work, icicle__phase phase, icicle__place place, const char *format, ...);

/* Counts a step, and fails past ICICLE__MAX_STEPS. */
ICE__MUST_USE ice_error *icicle__step(icicle__work *work);
/* Call this at each level of a recursion. Now and then it makes sure of room for more. */
ICE__MUST_USE ice_error *icicle__check_stack(unsigned depth);
/* Raises the depth of a walk that goes through inlined functions, and fails if it is too great. */
ICE__MUST_USE ice_error *icicle__descend(unsigned *depth);
