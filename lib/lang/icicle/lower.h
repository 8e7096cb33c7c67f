/* From checked queries to terms. Every aggregate becomes states of one fold, and what is computed
 * from aggregates becomes expressions over that fold's columns. */
#pragma once

#include "kernel/text/icicle.h"
#include "lang/icicle/check.h"
#include "lang/icicle/states.h"

/* An Icicle value is NULL where it is an error. Which error is computed apart, and only by plans
 * that look at it. */
typedef struct icicle__value {
    icicle__term data;
    unsigned errors;   /* a bit for each that it may be */
    icicle__term code; /* if there are any: the error, wherever `data` is NULL */
} icicle__value;

#define ICICLE__ANY_ERROR ((1U << ICE__ICICLE_ERRORS) - 1)

typedef struct icicle__context icicle__context;

/* What the contexts around a part of a query have made of its stream. */
struct icicle__context {
    icicle__builder *builder;
    size_t id;
    const icicle__fact_names *facts;
    const icicle__store *store;
    const icicle__frame *stream;
    const icicle__frame *element; /* that, or the body of the fold whose step this is */
    const icicle__frame *pure;
    const struct icicle__latest *latest; /* the innermost */
};

/* The last facts of a stream. Outer Elements are kept for them as the body names them. */
typedef struct icicle__latest {
    const icicle__context *outer;
    const icicle__frame *frame;
    int64_t count;
} icicle__latest;

typedef struct icicle__binding {
    icicle__value value;
    size_t context; /* of a parameter: where its argument last had that value, or 0 */
} icicle__binding;

/* ---- values.c -------------------------------------------------------------------------------- */

/* A value that is this error wherever `data` is NULL. */
icicle__value icicle__or_error(icicle__builder *b, icicle__term data, ice__icicle_error error);
/* With a constant code, if just one error is possible. */
icicle__value icicle__with_errors(icicle__builder *b, icicle__term data, unsigned errors,
                                  icicle__term code);
icicle__term icicle__code_of(icicle__builder *b, icicle__value value); /* even if it has none */
/* `result`, unless one of `parts` is an error, of which the leftmost wins. With `propagated`, the
 * result's data is NULL there already. */
icicle__value icicle__unless_failed(icicle__builder *b, icicle__value result,
                                    const icicle__value *parts, size_t count, bool propagated);
/* An Option, Sum, Group's entry, pair or record of these parts. A part without an expression is
 * absent, and `tag` is only used by the first two. */
icicle__term icicle__compose(icicle__builder *b, const icicle__type *type, icicle__term tag,
                             const icicle__term *parts);
icicle__term icicle__part_of(icicle__builder *b, icicle__term whole, const icicle__type *type,
                             size_t index);
icicle__term icicle__unit(icicle__builder *b);
icicle__term icicle__midnight(icicle__builder *b, int64_t days);
/* Convert from and to the plain form of icicle__storage. What lacks a part comes in as NULL. */
icicle__term icicle__from_plain(icicle__builder *b, icicle__term plain, const icicle__type *type);
icicle__term icicle__to_plain(icicle__builder *b, icicle__term data, const icicle__type *type);

/* ---- lower.c --------------------------------------------------------------------------------- */

icicle__value icicle__lower(const icicle__context *context, const icicle__node *node);
void icicle__bind(icicle__builder *b, icicle__name *name, icicle__value value);
/* Binds a pattern's variables to parts of `subject`. Gives where it matches, or no expression if
 * that is everywhere. */
icicle__term icicle__match(icicle__builder *b, const icicle__node *pattern, icicle__value subject);

/* ---- lower_context.c ------------------------------------------------------------------------- */

icicle__value icicle__lower_context(const icicle__context *context, const icicle__node *node);
/* A name's value as this context sees it. */
icicle__value icicle__value_of(const icicle__context *context, const icicle__name *name);
/* An Aggregate that is an Element's first error, if it has one. Otherwise its data is a count. */
icicle__value icicle__count_or_error(const icicle__context *context, icicle__value element);
/* CannotCompute if a map has as many entries as this list, and that is too many. */
icicle__value icicle__check_size(icicle__builder *b, icicle__term entries);
