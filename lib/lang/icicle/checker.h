/* What the checks of expressions (check.c) and of contexts (check_context.c) share. */
#pragma once

#include "lang/icicle/check.h"

/* The body of a collection fold, or the aggregate of a scan. They change what outer names mean. */
struct icicle__barrier {
    const icicle__barrier *outer;
    bool is_scan;
    icicle__stage stage; /* of the collection */
};

typedef struct icicle__checker {
    icicle__work *work;
    bool tentative;
    const icicle__barrier *barrier;
    const icicle__node *call; /* of the global function that is being inlined, to take the blame */
    struct icicle__access *accesses; /* of fields of types that were not known yet */
    const icicle__fact_names *facts;
    unsigned depth;
} icicle__checker;

ICE__MUST_USE ice_error *icicle__check(icicle__checker *self, const icicle__name *scope,
                                       const icicle__node *syntax, const icicle__node **out);
/* Adds the pattern's variables to the scope. */
ICE__MUST_USE ice_error *icicle__check_pattern(icicle__checker *self, const icicle__name **scope,
                                               const icicle__node *syntax, icicle__typing typing,
                                               const icicle__node **out);
/* Fills in a copy of a context. */
ICE__MUST_USE ice_error *icicle__check_context(icicle__checker *self, const icicle__name *scope,
                                               const icicle__node *syntax, icicle__node *node);
/* Checks a function's body for parameters of these typings, and gives the result's after them. */
ICE__MUST_USE ice_error *icicle__check_body(icicle__checker *self, const icicle__name *function,
                                            icicle__typing *parts);
/* A copy of a node with room for its checked parts, and for one more. */
ICE__MUST_USE ice_error *icicle__copy_node(icicle__checker *self, const icicle__node *syntax,
                                           icicle__node **out);

/* Where an error at this node is reported. */
static inline icicle__place icicle__blame(const icicle__checker *self, const icicle__node *node) {
    return (self->call ? self->call : node)->place;
}

/* "Cannot discharge constraints", with these lines under it. */
ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *
icicle__undischarged(icicle__checker *self, const icicle__node *at, const char *first,
                     const char *second, const char *third);
/* `wanted` may be NULL, if memory ran out. */
ICE__MUST_USE ice_error *icicle__want_type(icicle__checker *self, const icicle__node *at,
                                           const icicle__type *given, const icicle__type *wanted);
/* Pure will do for any stage. */
ICE__MUST_USE ice_error *icicle__want_stage(icicle__checker *self, const icicle__node *at,
                                            icicle__stage given, icicle__stage wanted);
/* Fails inside the body of a collection fold, which has no times and is not in order of time. */
ICE__MUST_USE ice_error *icicle__check_allowed(icicle__checker *self, const icicle__node *context);
