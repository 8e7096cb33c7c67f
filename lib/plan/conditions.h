/* What a join's conditions say about its two sides. They read the left's columns, then the right's.
 */
#pragma once

#include "plan/node.h"

enum { ICE__READS_LEFT = 1, ICE__READS_RIGHT = 2, ICE__READS_BOTH = 3 };

ICE__MUST_USE ice_error *ice__term_sides(const ice__planner *planner, const ice__term *term,
                                         size_t left_count, unsigned *out);

typedef enum ice__relation_sign {
    ICE__UNRELATED,
    ICE__SIDES_EQUAL,
    ICE__SIDES_IDENTICAL, /* equal, or both NULL */
    ICE__LEFT_BELOW,
    ICE__LEFT_ABOVE
} ice__relation_sign;

/* A condition that compares a value of the left with one of the right. */
typedef struct ice__condition {
    ice__relation_sign sign;
    const ice__term *left, *right; /* of one type */
    bool is_strict;
    bool is_loose; /* the condition implies this comparison, but says more */
} ice__condition;

ICE__MUST_USE ice_error *ice__condition_of(const ice__planner *planner, const ice__term *term,
                                           size_t left_count, ice__condition *out);

static inline bool ice__is_key(ice__condition condition) {
    return condition.sign == ICE__SIDES_EQUAL || condition.sign == ICE__SIDES_IDENTICAL;
}
static inline bool ice__is_inequality(ice__condition condition) {
    return condition.sign == ICE__LEFT_BELOW || condition.sign == ICE__LEFT_ABOVE;
}

/* Adds `by` to the position of each column from `first` on. */
ICE__MUST_USE ice_error *ice__term_shift(const ice__planner *planner, const ice__term *term,
                                         size_t first, ptrdiff_t by, const ice__term **out);

ICE__MUST_USE ice_error *ice__node_join(const ice__planner *planner, ice__join_kind kind,
                                        const ice__node *left, const ice__node *right,
                                        ice__terms conditions, const ice__node **out);
/* The node's columns, and then `terms`. */
ICE__MUST_USE ice_error *ice__node_extend(const ice__planner *planner, const ice__node *node,
                                          ice__terms terms, const ice__node **out);
/* A term for one of a node's columns. */
ICE__MUST_USE ice_error *ice__node_column(const ice__planner *planner, const ice__node *node,
                                          size_t column, const ice__term **out);

/* These kinds stand for subqueries in row-wise verbs, and so keep the order of their left input. */
static inline bool ice__join_keeps_order(ice__join_kind kind) {
    return kind == ICE__JOIN_SINGLE || kind >= ICE__JOIN_SEMI;
}
static inline bool ice__join_gives_pairs(ice__join_kind kind) { return kind <= ICE__JOIN_ASOF; }
