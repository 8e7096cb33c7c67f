/* Terms: checked expressions. A term has a type, refers to columns by position, and is immutable.
 * Terms form a DAG, so a walk over them must not visit a shared one twice. */
#pragma once

#include "base/memo.h"
#include "kernel/aggregator.h"
#include "kernel/call.h"

typedef struct ice__term ice__term;
typedef struct ice__function ice__function;

typedef struct ice__terms {
    const ice__term *const *items;
    size_t count;
} ice__terms;

/* What building terms and nodes needs. */
typedef struct ice__planner {
    ice__arena *arena;
    ice__isa isa;
} ice__planner;

typedef enum ice__term_kind {
    ICE__TERM_COLUMN,    /* input column `index` */
    ICE__TERM_CONSTANT,  /* `value` */
    ICE__TERM_CALL,      /* a scalar `function` of `args` */
    ICE__TERM_AGGREGATE, /* `function` of `args`, with `where`, `order` and `distinct` */
    ICE__TERM_ANALYTIC,  /* an aggregate or a ranking, over `partition`, `order` and `frame` */
    ICE__TERM_SORT_KEY,  /* args[0], with `descending` and `nulls_first` */
    ICE__TERM_STATE,     /* in a fold's step: state `index` after the previous row */
    ICE__TERM_LAMBDA,    /* the body args[0], whose parameters are numbered from `index` */
    ICE__TERM_PARAMETER, /* a lambda's parameter `index`; inner lambdas go on from outer ones */
    /* These exist only while a verb is checked, which replaces them by columns of new nodes. */
    ICE__TERM_SUBQUERY, /* `detail` is the subquery, `index` its digest, `args` its outer terms */
    ICE__TERM_UNNEST    /* an item of the list args[0] */
} ice__term_kind;

/* The rows of a window, relative to the current one. Both ends are included. */
typedef struct ice__frame {
    bool by_range;                /* offsets are in the order key's values, not in rows */
    const ice__term *start, *end; /* constants, negative before the row; NULL for no bound */
} ice__frame;

struct ice__term {
    ice__term_kind kind;
    const ice__type *type;
    size_t index;
    ice__vector value; /* one row */

    const ice__function *function;
    ice__terms args;
    ice__kernel kernel;
    const ice__aggregator *aggregator;
    const void *detail; /* the kernel's options, which follow from the function and `args` */
    bool kernel_can_fail;

    const ice__term *where;
    ice__terms order; /* sort keys */
    ice__terms partition;
    ice__frame frame;
    bool distinct, descending, nulls_first;

    /* Derived by ice__term_make, over the term and all below it. */
    ice__digest digest; /* equal for equal terms, in any process */
    unsigned kinds;     /* a bit for each kind of term */
    unsigned depth;
    uint32_t size;    /* as a tree, saturating */
    bool can_fail;    /* on some value, so it must not see rows that a filter would have removed */
    bool is_volatile; /* draws random numbers or reads the clock */
};

static inline bool ice__term_has(const ice__term *term, ice__term_kind kind) {
    return term->kinds >> kind & 1;
}
static inline bool ice__term_equal(const ice__term *a, const ice__term *b) {
    return ice__digest_equal(a->digest, b->digest);
}
static inline bool ice__term_is_null(const ice__term *term) {
    return term->kind == ICE__TERM_CONSTANT && !ice__is_valid(&term->value, 0);
}

/* Copies a draft, and its arrays, into the arena, and derives the rest. */
ICE__MUST_USE ice_error *ice__term_make(const ice__planner *planner, const ice__term *draft,
                                        const ice__term **out);
ICE__MUST_USE ice_error *ice__term_column(const ice__planner *planner, size_t index,
                                          const ice__type *type, const ice__term **out);
/* From the first row of a vector, which is copied. */
ICE__MUST_USE ice_error *ice__term_constant(const ice__planner *planner, const ice__vector *value,
                                            const ice__term **out);
/* From one value in the type's storage, such as an int64_t or an ice__string; NULL for NULL. */
ICE__MUST_USE ice_error *ice__term_literal(const ice__planner *planner, const ice__type *type,
                                           const void *value, const ice__term **out);

/* A growing list in an arena. Start with {0}. */
typedef struct ice__term_list {
    const ice__term **items;
    size_t count, capacity;
} ice__term_list;

ICE__MUST_USE ice_error *ice__term_list_add(ice__arena *arena, ice__term_list *list,
                                            const ice__term *term);
ICE__MUST_USE ice_error *ice__term_list_add_all(ice__arena *arena, ice__term_list *list,
                                                ice__terms terms);
/* Adds the term unless an equal one is there, and gives its position. */
ICE__MUST_USE ice_error *ice__term_list_intern(ice__arena *arena, ice__term_list *list,
                                               const ice__term *term, size_t *position);
static inline ice__terms ice__terms_of(ice__term_list list) {
    return (ice__terms){list.items, list.count};
}
/* ICE__TERMS(a, b) lists terms in place. */
#define ICE__TERMS(...)                                                                            \
    ((ice__terms){(const ice__term *const[]){__VA_ARGS__},                                         \
                  sizeof((const ice__term *const[]){__VA_ARGS__}) / sizeof(const ice__term *)})

/* Called on a term before those below it. Setting `*out` replaces the term, by one of the same
 * type, and ends the descent there; leaving it NULL goes on down. */
typedef ice_error *(*ice__term_visitor)(void *context, const ice__term *term,
                                        const ice__term **out);
ICE__MUST_USE ice_error *ice__term_rewrite(const ice__planner *planner, const ice__term *term,
                                           ice__term_visitor visit, void *context,
                                           const ice__term **out);
ICE__MUST_USE ice_error *ice__terms_rewrite(const ice__planner *planner, ice__terms terms,
                                            ice__term_visitor visit, void *context,
                                            ice__terms *out);

/* Replace each column i by column positions[i], or by the term replacements.items[i]. */
ICE__MUST_USE ice_error *ice__terms_renumber(const ice__planner *planner, ice__terms terms,
                                             const size_t *positions, ice__terms *out);
ICE__MUST_USE ice_error *ice__terms_substitute(const ice__planner *planner, ice__terms terms,
                                               ice__terms replacements, ice__terms *out);
/* Sets used[i] for each column i that the terms read. */
ICE__MUST_USE ice_error *ice__terms_mark_columns(const ice__planner *planner, ice__terms terms,
                                                 bool *used);
/* Adds the parts of a chain of "and", in order. */
ICE__MUST_USE ice_error *ice__term_conjuncts(ice__arena *arena, const ice__term *predicate,
                                             ice__term_list *out);
/* Whether this is a call of the scalar function with this name. */
bool ice__term_calls(const ice__term *term, const char *function);
