/* Icicle's syntax trees. Checking one gives a copy that has types, and in which each name is tied
 * to what it stands for. */
#pragma once

#include "lang/icicle/types.h"

#define ICICLE__MAX_PARTS 4096 /* of one record, block or application */

/* With the parts of each, in order. Patterns are made of the kinds up to ICICLE__CONSTRUCT. */
typedef enum icicle__node_kind {
    ICICLE__INTEGER,
    ICICLE__REAL,
    ICICLE__TEXT,
    ICICLE__DATE,
    ICICLE__NOTHING,   /* () */
    ICICLE__TUPLE,     /* two values */
    ICICLE__FIELDS,    /* values, which have labels */
    ICICLE__NAME,      /* its arguments; operators too. In a pattern "_" binds nothing */
    ICICLE__CONSTRUCT, /* its arguments */
    ICICLE__ACCESS,    /* the record whose field this names */
    ICICLE__CASE,      /* a value, then patterns and results in turn */
    ICICLE__DEFINE,    /* in a let: a pattern and its value */
    ICICLE__FUNCTION,  /* in a let or a module: the parameters' names, then the body */
    /* The last part of a context is its body. */
    ICICLE__LET,        /* definitions */
    ICICLE__FILTER,     /* a condition */
    ICICLE__FILTER_LET, /* a pattern and a value */
    ICICLE__WINDOWED,   /* the longer span, and perhaps the shorter: integers named by their unit */
    ICICLE__LATEST,
    ICICLE__DISTINCT,   /* a key */
    ICICLE__GROUP_BY,   /* a key */
    ICICLE__GROUP_FOLD, /* a pattern for pairs, and a map */
    ICICLE__ARRAY_FOLD, /* a pattern and an array */
    ICICLE__FOLD,       /* a pattern, a start and a step */
    ICICLE__FOLD1,
    ICICLE__SCAN /* a pattern and an aggregate */
} icicle__node_kind;

typedef struct icicle__node icicle__node;
typedef struct icicle__name icicle__name;

struct icicle__node {
    icicle__node_kind kind;
    icicle__place place;
    const char *name; /* or the bytes of a text */
    const char *label;
    int64_t integer; /* also a text's length, a date's days since 1970, and latest's count */
    double real;
    const icicle__node **parts;
    size_t count;
    unsigned depth;

    /* Once checked. A call of a defined function has the function's parts in place of its
     * arguments, and a fold has its pattern again before its body. */
    icicle__typing typing;
    icicle__name *meaning; /* of a name, in a pattern too */
};

static inline const icicle__node *icicle__body(const icicle__node *node) {
    return node->parts[node->count - 1];
}

typedef struct icicle__signature {
    const char *text;
    const icicle__typing *parts; /* the parameters, then the result */
    size_t count;
} icicle__signature;

typedef struct icicle__query {
    const char *input;
    icicle__place place; /* of the input's name */
    const icicle__node *body;
} icicle__query;

typedef enum icicle__declaration_kind {
    ICICLE__DECLARES_IMPORT,
    ICICLE__DECLARES_INPUT,
    ICICLE__DECLARES_FUNCTION,
    ICICLE__DECLARES_FEATURE
} icicle__declaration_kind;

typedef struct icicle__declaration {
    icicle__declaration_kind kind;
    icicle__place place;
    const char *name;
    const icicle__type *type;     /* of an input */
    const icicle__node *function; /* with `signature`, or NULL for that */
    const icicle__signature *signature;
    icicle__query query; /* of a feature */
    const struct icicle__declaration *next;
} icicle__declaration;

typedef struct icicle__module {
    const char *name;
    const icicle__declaration *declarations;
} icicle__module;

/* The source must outlive the results. */
ICE__MUST_USE ice_error *icicle__parse_query(icicle__work *work, const icicle__source *source,
                                             icicle__query *out);
ICE__MUST_USE ice_error *icicle__parse_module(icicle__work *work, const icicle__source *source,
                                              icicle__module *out);
ICE__MUST_USE ice_error *icicle__parse_signature(icicle__work *work, const icicle__source *source,
                                                 const icicle__signature **out);
/* Whether text starts as a query does. */
bool icicle__is_query(const char *text);

/* The type of a record whose fields have these labels and typings. NULL when memory runs out. */
const icicle__type *icicle__record_of(ice__arena *arena, const icicle__node *const *fields,
                                      size_t count);

static inline bool icicle__is_constructor(const char *name) { return *name >= 'A' && *name <= 'Z'; }
/* Not an operator, a constructor or the wildcard. */
static inline bool icicle__is_variable(const char *name) {
    return (*name >= 'a' && *name <= 'z' && !strchr(name, ' ')) || (*name == '_' && name[1]);
}
