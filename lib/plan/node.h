/* The checked plan: an immutable DAG over a small algebra, to which every verb is lowered. A node's
 * terms read the columns of its input, or for a join those of the left and then the right. */
#pragma once

#include "io/source.h"
#include "plan/term.h"

typedef enum ice__node_kind {
    ICE__SCAN,    /* the source's `columns` */
    ICE__FILTER,  /* the rows where all `terms` are true; each sees what the earlier ones kept */
    ICE__PROJECT, /* `terms` */
    ICE__GROUP,   /* `keys`, then the aggregates `terms`; without aggregates, distinct keys */
    ICE__FOLD,    /* `keys`, then the states that `starts` and the steps `terms` give in `order` */
    ICE__SORT,    /* stably, by `order`; only the first `limit` rows */
    ICE__LIMIT,   /* `limit` rows after `offset` */
    ICE__JOIN,    /* by `join`, where all `terms` are true */
    ICE__UNION,   /* the rows of each input in turn; their types are the same */
    ICE__ANALYZE, /* the input's columns, then the analytic `terms`; rows keep their order */
    ICE__UNNEST   /* the input's columns, then an item of each list in `terms`, then its index */
} ice__node_kind;

typedef enum ice__join_kind {
    ICE__JOIN_INNER, /* these give the left's columns, then the right's */
    ICE__JOIN_LEFT,
    ICE__JOIN_RIGHT,
    ICE__JOIN_OUTER,
    ICE__JOIN_SINGLE, /* a left join in which a second match is an error: a scalar subquery */
    ICE__JOIN_ASOF,   /* a left join to the nearest match by the last term, an inequality */
    ICE__JOIN_SEMI,   /* these two give the left's columns */
    ICE__JOIN_ANTI,
    /* These two give the left's columns, then a boolean. */
    ICE__JOIN_MARK,  /* the three-valued result of `isin`; its one term is eq(left, right) */
    ICE__JOIN_EXISTS /* whether the row has a match */
} ice__join_kind;

#define ICE__NO_LIMIT UINT64_MAX
#define ICE__MAX_PLAN_DEPTH 4096

typedef struct ice__node ice__node;

struct ice__node {
    ice__node_kind kind;
    const ice__node *const *inputs;
    size_t input_count;
    ice__terms terms, keys, order, starts;

    ice__source *source;
    const size_t *columns; /* rising; NULL in a draft means all */
    size_t column_count;
    uint64_t limit, offset; /* a sort's draft says ICE__NO_LIMIT if it has none */
    ice__join_kind join;
    bool keep_empty; /* unnest: an empty or NULL list gives a row of NULLs */

    /* Set by the optimiser. */
    bool build_left; /* join: hold the left input in memory, not the right */
    bool any_order;  /* nothing above depends on the order of this node's rows */
    bool shared;     /* several nodes read this one: run it once and keep its rows */

    /* In a draft of a project, group or fold: the names of the columns, or NULL if none matter. */
    const char *const *names;

    /* Derived by ice__node_make. */
    ice__schema schema;
    ice__digest
        shape; /* covers all of the above but the optimiser's flags, and the inputs' shapes */
    unsigned depth;
    bool is_volatile;
    bool cacheable; /* nothing here or below is volatile or reads a source that is not cacheable */
};

/* Copies a draft, and its arrays, into the arena, and derives the rest. A copy of a node is a
 * draft too: it keeps the node's `names`, which must still fit. */
ICE__MUST_USE ice_error *ice__node_make(const ice__planner *planner, const ice__node *draft,
                                        const ice__node **out);
/* The same, for a node with one input. `out` may point to the variable that held `input`. */
ICE__MUST_USE ice_error *ice__node_over(const ice__planner *planner, const ice__node *input,
                                        ice__node draft, const ice__node **out);
/* The node over other inputs, or itself if they are the same. */
ICE__MUST_USE ice_error *ice__node_with_inputs(const ice__planner *planner, const ice__node *node,
                                               const ice__node *const *inputs,
                                               const ice__node **out);
/* Adds a term for each of the node's columns. */
ICE__MUST_USE ice_error *ice__node_columns(const ice__planner *planner, const ice__node *node,
                                           ice__term_list *out);
/* Just the columns at these positions, or for NULL the first `count`, with their names. */
ICE__MUST_USE ice_error *ice__node_pick(const ice__planner *planner, const ice__node *input,
                                        const size_t *positions, size_t count,
                                        const ice__node **out);

/* Calls `visit` once for each distinct node of a DAG, after its inputs, with a node that already
 * has the inputs that `visit` gave. Leaving `*out` as it is keeps that node. */
typedef ice_error *(*ice__node_visitor)(void *context, const ice__node *node,
                                        const ice__node **out);
ICE__MUST_USE ice_error *ice__node_rewrite(const ice__planner *planner, const ice__node *root,
                                           ice__node_visitor visit, void *context,
                                           const ice__node **out);

/* The distinct nodes of a DAG. */
ICE__MUST_USE ice_error *ice__node_count(const ice__planner *planner, const ice__node *root,
                                         uint64_t *out);
