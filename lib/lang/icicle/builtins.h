/* The operators, constructors and functions that are not written in Icicle. */
#pragma once

#include "lang/icicle/lower.h"

typedef struct icicle__call {
    icicle__builder *builder;
    const icicle__context *context;
    const icicle__node *node;
    const icicle__builtin *builtin;
    const icicle__value *args;
} icicle__call;

enum {
    ICICLE__POSSIBLY_ON_DOUBLES = 1,
    ICICLE__TAKES_LATEST = 2, /* it is allowed only where latest is */
    ICICLE__TAKES_PATTERN = 4 /* its first argument is the text of a regular expression */
};

struct icicle__builtin {
    const char *name, *signature;
    icicle__value (*lower)(const icicle__call *call);
    const char *function; /* the engine's, for a lowering that serves several rows */
    int tag;              /* a constructor's number in its type, or another choice of that kind */
    unsigned flags;
};

/* builtins.c and aggregates.c. Each ends with a row without a name. */
extern const icicle__builtin icicle__builtin_functions[], icicle__builtin_aggregates[];
/* prelude.c: the rest of the prelude, as a module. */
extern const char icicle__prelude[];

ICE__MUST_USE ice_error *icicle__check_regex(icicle__work *work, const icicle__node *text);

static inline bool icicle__is_double(const icicle__node *node) {
    return icicle__kind_of(node->typing.type) == ICICLE__DOUBLE;
}
