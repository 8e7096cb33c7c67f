/* A filter that keeps only the low ranks of a window makes that window a top-k of each partition.
 * The analyze node's `limit` lets it drop rows that rank at or past it. The filter stays. */
#include "column/cell.h"
#include "optimize/passes.h"
#include "plan/analytic.h"

/* Whether dropping a partition's last rows leaves the results of the others alone. */
static bool only_ranks_one_window(const ice__node *node) {
    for (size_t i = 0; i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        ice__analytic analytic = ice__analytic_of(term);
        bool ranks =
            analytic == ICE__ROW_NUMBER || analytic == ICE__RANK || analytic == ICE__DENSE_RANK;
        if (!ranks || !ice__same_window(term, node->terms.items[0])) return false;
    }
    return node->terms.count > 0;
}

/* The value of an integer constant, if it is small enough to add to. */
static bool small_constant(const ice__term *term, int64_t *out) {
    if (term->kind != ICE__TERM_CONSTANT || !ice__is_integer(term->type) || ice__term_is_null(term))
        return false;
    ice__i128 value = ice__cell_integer(&term->value, 0);
    *out = (int64_t)value;
    return value > -INT32_MAX && value < INT32_MAX;
}

/* The first rank that a predicate rejects along with all later ones, or 0. */
static uint64_t limit_of(const ice__term *predicate, size_t first_rank_column) {
    bool inclusive = ice__term_calls(predicate, "le") || ice__term_calls(predicate, "eq");
    int64_t bound = 0, added = 0;
    if (!inclusive && !ice__term_calls(predicate, "lt")) return 0;
    if (!small_constant(predicate->args.items[1], &bound)) return 0;
    const ice__term *rank = predicate->args.items[0];
    /* Those who count from 1 add it. */
    if (ice__term_calls(rank, "add") && small_constant(rank->args.items[1], &added))
        rank = rank->args.items[0];
    if (rank->kind != ICE__TERM_COLUMN || rank->index < first_rank_column) return 0;
    return (uint64_t)ICE__MAX(bound - added + inclusive, 1);
}

static ice_error *limit_below_filter(void *planner, const ice__node *node, const ice__node **out) {
    if (node->kind != ICE__FILTER) return NULL;
    const ice__node *window = node->inputs[0];
    if (window->kind != ICE__ANALYZE || window->shared || !only_ranks_one_window(window))
        return NULL;
    ice__node limited = *window;
    for (size_t i = 0; i < node->terms.count; i++) {
        uint64_t limit = limit_of(node->terms.items[i], window->inputs[0]->schema.count);
        if (limit && (!limited.limit || limit < limited.limit)) limited.limit = limit;
    }
    if (limited.limit == window->limit) return NULL;
    ICE__TRY(ice__node_make(planner, &limited, &window));
    return ice__node_over(planner, window, *node, out);
}

ice_error *ice__limit_ranks(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    return ice__node_rewrite(planner, root, limit_below_filter, (void *)planner, out);
}
