/* Inferring types and stages. A defined function is checked anew at each call, with the types and
 * stages of that call's arguments, which is how it works at any stage. */
#pragma once

#include "lang/icicle/syntax.h"

typedef struct icicle__builtin icicle__builtin;
typedef struct icicle__barrier icicle__barrier;

typedef enum icicle__name_kind {
    ICICLE__NAMES_VALUE,
    ICICLE__NAMES_PARAMETER, /* it stands for its argument, which is evaluated where it is used */
    ICICLE__NAMES_FUNCTION,
    ICICLE__NAMES_BUILTIN
} icicle__name_kind;

/* A name in scope, and through `next` all that were in scope before it. */
struct icicle__name {
    const char *name;
    icicle__name_kind kind;
    const icicle__name *next;
    icicle__typing typing;              /* of a value or parameter */
    const icicle__node *syntax;         /* a function, or a parameter's argument, as written */
    const icicle__node *argument;       /* that argument, checked */
    const icicle__name *callers;        /* and the names that it sees */
    const icicle__signature *signature; /* or NULL */
    const icicle__builtin *builtin;
    const icicle__barrier *barrier; /* the innermost around it */
    bool is_global, is_used;
    struct icicle__binding *binding; /* its value, while a query is lowered */
};

/* The names that a query has for its facts. */
typedef struct icicle__fact_names {
    icicle__name now, time, tombstone;
    icicle__name whole;   /* `value` or `fields` */
    icicle__name *fields; /* of a record */
    size_t field_count;
} icicle__fact_names;

typedef struct icicle__checked {
    const icicle__node *body;
    icicle__fact_names *facts;
} icicle__checked;

/* With `tentative`, parts of the input's type are unknown, and so may be whatever rests on them.
 * `out->facts` is set even if that fails. */
ICE__MUST_USE ice_error *icicle__check_query(icicle__work *work, const icicle__name *functions,
                                             const icicle__type *input, bool tentative,
                                             const icicle__node *body, icicle__checked *out);
/* Checks a definition alone. `parts` has a typing for each parameter and room for the result's. A
 * parameter without a type gets the one that is inferred. */
ICE__MUST_USE ice_error *icicle__check_function(icicle__work *work, const icicle__name *function,
                                                icicle__typing *parts);
/* The same, by its signature if it has one. */
ICE__MUST_USE ice_error *icicle__check_definition(icicle__work *work, const icicle__name *function);

/* coverage.c. Fails unless the alternatives of a checked case cover all values, each some more. */
ICE__MUST_USE ice_error *icicle__check_coverage(icicle__work *work, const icicle__node *choice);

/* describe.c */
ICE__MUST_USE ice_error *icicle__describe_function(icicle__work *work, const icicle__name *function,
                                                   ice__buffer *out);
/* A checked query as an outline, with the type of each part. */
void icicle__annotate(const icicle__node *body, ice__buffer *out);
