/* The table of functions. A function is a row here and a kernel: the checker and every front end
 * know it from the row alone. */
#pragma once

#include "plan/term.h"

typedef enum ice__stage {
    ICE__SCALAR,    /* a value for each row */
    ICE__AGGREGATE, /* a value for each group */
    ICE__ANALYTIC   /* a value for each row, from the rows of its window */
} ice__stage;

enum {
    ICE__SEES_NULLS = 1,  /* the kernel decides where the result is NULL */
    ICE__CAN_FAIL = 2,    /* on some value; a bind may set or clear this for its types */
    ICE__VOLATILE = 4,    /* never folded, shared or cached */
    ICE__TAKES_ORDER = 8, /* an aggregate whose result depends on the order of its rows */
    /* Later arguments matter only on some rows, and must not fail on the others. */
    ICE__GUARDS_IF = 16,      /* (condition, value, ..., otherwise): the first true condition */
    ICE__GUARDS_ON_NULL = 32, /* each argument matters where those before it are NULL */
    ICE__GUARDS_AND = 64,     /* the second matters where the first is not false */
    ICE__GUARDS_OR = 128      /* the second matters where the first is not true */
};

/* A call that is being checked. */
typedef struct ice__signature {
    const ice__planner *planner;
    const ice__function *function;
    const ice__term **args; /* a bind may replace these, as by casts, and change their count */
    size_t arg_count;
    ice__terms order; /* an aggregate's order_by=; a bind clears it if it has no use for it */

    /* A bind sets `type` and one of `kernel`, `aggregator` or, for a ranking, `options`... */
    const ice__type *type;
    ice__kernel kernel;
    ice__aggregator aggregator; /* its type, options and isa are filled in from here */
    const void *options;        /* in the planner's arena; must follow from the arguments */
    uint64_t
        variant; /* tells apart calls that differ in constant arguments that the bind dropped */
    bool can_fail;
    bool distinct; /* an aggregate sees each distinct value of its one argument once */
    /* ...or just this, for a function that is short for other ones. */
    const ice__term *rewritten;
} ice__signature;

#define ICE__ANY_COUNT UINT16_MAX

struct ice__function {
    const char *name;  /* ibis's method name; one row serves every type that has the method */
    const char *label; /* ibis's name for the operation, which names a column: "Sum(amount)" */
    ice__stage stage;
    uint16_t min_args, max_args;
    unsigned flags;
    /* Checks the types and picks a kernel. Its errors need not name the function or columns. */
    ice_error *(*bind)(ice__signature *call);
    const void *data; /* for a bind that serves several rows */
    /* Optional: the parameters' names, as "text,start,length", so that arguments can be given by
     * keyword. One that is skipped arrives as a NULL constant. */
    const char *parameters;
};

/* A family of rows, from one file of plan/functions/. It ends with a row without a name. */
typedef const ice__function ice__function_family[];

/* NULL if there is none. */
const ice__function *ice__function_find(const char *name);

/* Checks a call of any stage. A scalar call on constants is computed at once, unless that fails. */
ICE__MUST_USE ice_error *ice__term_call(const ice__planner *planner, const char *function,
                                        ice__terms args, const ice__term **out);
/* The same, with an aggregate's order_by=. */
ICE__MUST_USE ice_error *ice__term_apply(const ice__planner *planner, const ice__function *function,
                                         ice__terms args, ice__terms order, const ice__term **out);
/* Makes a scalar call from what a bind decided, and computes it if it is constant. */
ICE__MUST_USE ice_error *ice__term_from_signature(const ice__signature *call,
                                                  const ice__term **out);

/* Helpers for binds. */

/* The ICE_TYPE error "needs WANTED, not TYPE", about one argument. */
ICE__MUST_USE ice_error *ice__wrong_type(const ice__signature *call, size_t arg,
                                         const char *wanted);
/* Read an argument that must be a constant. If it is absent or NULL, `*out` stays as it is. */
ICE__MUST_USE ice_error *ice__constant_integer(const ice__signature *call, size_t arg,
                                               int64_t *out);
ICE__MUST_USE ice_error *ice__constant_double(const ice__signature *call, size_t arg, double *out);
ICE__MUST_USE ice_error *ice__constant_bool(const ice__signature *call, size_t arg, bool *out);
ICE__MUST_USE ice_error *ice__constant_text(const ice__signature *call, size_t arg,
                                            const char **out);
