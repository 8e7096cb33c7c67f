/* Nested aggregates, as in `x > x.mean()`. Left as they are, every row would be given again
 * whenever the aggregate moved. As a semi join to it, only the rows that it crosses are. */
#include "optimize/live/join_keys.h"
#include "optimize/live/passes.h"
#include "plan/analytic.h"

/* ---- Windows that are groups ------------------------------------------------------------------
 */

/* Joins `*node` to the aggregates that share the partition of terms[first], and sets their columns.
 */
static ice_error *join_aggregates(const ice__planner *planner, const ice__node *window,
                                  size_t first, const ice__term **columns, const ice__node **node) {
    ice__terms terms = window->terms, keys = terms.items[first]->partition;
    ice__term_list aggregates = {0};
    size_t width = (*node)->schema.count;
    const ice__term *term = NULL;
    const ice__node *group = NULL;
    for (size_t i = first; i < terms.count; i++) {
        if (!ice__is_group_aggregate(terms.items[i]) ||
            !ice__same_partition(terms.items[i], terms.items[first]))
            continue;
        ICE__TRY(ice__as_group_aggregate(planner, terms.items[i], &term));
        ICE__TRY(ice__term_column(planner, width + keys.count + aggregates.count, term->type,
                                  &columns[i]));
        ICE__TRY(ice__term_list_add(planner->arena, &aggregates, term));
    }
    ICE__TRY(ice__node_over(
        planner, window->inputs[0],
        (ice__node){ICE__GROUP, .keys = keys, .terms = ice__terms_of(aggregates)}, &group));
    return ice__join_identical(planner, ICE__JOIN_SINGLE, *node, keys, group, node);
}

static ice_error *join_window(void *context, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = context;
    if (node->kind != ICE__ANALYZE) return NULL;
    size_t width = node->inputs[0]->schema.count;
    ice__term_list columns = {0}, others = {0};
    ICE__TRY(ice__node_columns(planner, node, &columns));
    const ice__term **results = columns.items + width;
    for (size_t i = 0; i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        results[i] = NULL;
        if (ice__is_group_aggregate(term)) continue;
        ICE__TRY(ice__term_column(planner, width + others.count, term->type, &results[i]));
        ICE__TRY(ice__term_list_add(planner->arena, &others, term));
    }
    if (others.count == node->terms.count) return NULL;
    *out = node->inputs[0];
    if (others.count)
        ICE__TRY(ice__node_over(planner, *out,
                                (ice__node){ICE__ANALYZE, .terms = ice__terms_of(others)}, out));
    for (size_t i = 0; i < node->terms.count; i++) {
        if (!results[i]) ICE__TRY(join_aggregates(planner, node, i, results, out));
    }
    return ice__project_as(planner, *out, ice__terms_of(columns), node->schema, out);
}

ice_error *ice__join_group_windows(const ice__planner *planner, const ice__node *root,
                                   const ice__node **out) {
    return ice__node_rewrite(planner, root, join_window, (void *)planner, out);
}

/* ---- Comparisons ------------------------------------------------------------------------------
 */

/* Whether no left row can match two right rows: those are groups, and the join has all their keys.
 */
static ice_error *matches_once(const ice__planner *planner, const ice__node *join, bool *out) {
    const ice__node *right = join->inputs[1];
    ice__join_keys keys;
    ICE__TRY(ice__join_keys_of(planner, join, &keys));
    ice__terms joined = {keys.sides[1].items, keys.key_count};
    for (; right->kind == ICE__PROJECT || right->kind == ICE__FILTER; right = right->inputs[0]) {
        if (right->kind == ICE__PROJECT)
            ICE__TRY(ice__terms_substitute(planner, joined, right->terms, &joined));
    }
    *out = right->kind == ICE__GROUP && !ice__keeps_row_count(right);
    for (size_t key = 0; *out && key < right->keys.count; key++) {
        *out = false;
        for (size_t i = 0; i < joined.count; i++)
            *out |= joined.items[i]->kind == ICE__TERM_COLUMN && joined.items[i]->index == key;
    }
    return NULL;
}

static ice_error *note_null_test(void *found, const ice__term *term, const ice__term **out) {
    (void)out;
    *(bool *)found |= term->function && term->function->flags & ICE__SEES_NULLS;
    return NULL;
}

/* Whether a predicate compares the two sides, and rejects a left row that has no match. */
static ice_error *compares_sides(const ice__planner *planner, const ice__term *predicate,
                                 size_t left_count, bool *out) {
    ice__condition condition;
    bool sees_nulls = false;
    ICE__TRY(ice__condition_of(planner, predicate, left_count, &condition));
    *out = condition.sign == ICE__SIDES_EQUAL || ice__is_inequality(condition);
    if (*out)
        ICE__TRY(
            ice__term_rewrite(planner, condition.right, note_null_test, &sees_nulls, &predicate));
    *out &= !sees_nulls;
    return NULL;
}

static ice_error *filtered(const ice__planner *planner, ice__term_list predicates,
                           const ice__node **node) {
    if (!predicates.count) return NULL;
    return ice__node_over(planner, *node,
                          (ice__node){ICE__FILTER, .terms = ice__terms_of(predicates)}, node);
}

static ice_error *move_comparisons(void *context, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = context;
    if (node->kind != ICE__FILTER) return NULL;
    const ice__node *join = node->inputs[0];
    ice__terms predicates = node->terms;
    ice__term_list columns = {0}, conditions = {0}, before = {0}, after = {0};
    bool is_unique = false;
    if (join->kind == ICE__PROJECT) join = join->inputs[0];
    if (join->kind != ICE__JOIN || join->join != ICE__JOIN_SINGLE) return NULL;
    ICE__TRY(matches_once(planner, join, &is_unique));
    if (!is_unique) return NULL;
    ICE__TRY(ice__node_columns(planner, join, &columns));
    ice__terms outputs = join == node->inputs[0] ? ice__terms_of(columns) : node->inputs[0]->terms;
    ICE__TRY(ice__terms_substitute(planner, predicates, outputs, &predicates));
    ICE__TRY(ice__term_list_add_all(planner->arena, &conditions, join->terms));
    const ice__node *left = join->inputs[0];
    for (size_t i = 0; i < predicates.count; i++) {
        const ice__term *predicate = predicates.items[i];
        unsigned sides = 0;
        bool compares = false, rejects = false;
        ICE__TRY(ice__may_reject_values(planner, predicate, &rejects));
        ICE__TRY(compares_sides(planner, predicate, left->schema.count, &compares));
        ICE__TRY(ice__term_sides(planner, predicate, left->schema.count, &sides));
        ice__term_list *place = compares && !rejects                               ? &conditions
                                : sides == ICE__READS_LEFT && !predicate->can_fail ? &before
                                                                                   : &after;
        ICE__TRY(ice__term_list_add(planner->arena, place, predicate));
    }
    if (conditions.count == join->terms.count) return NULL;
    ICE__TRY(filtered(planner, before, &left));
    ICE__TRY(ice__node_join(planner, ICE__JOIN_INNER, left, join->inputs[1],
                            ice__terms_of(conditions), out));
    ICE__TRY(filtered(planner, after, out));
    return ice__project_as(planner, *out, outputs, node->schema, out);
}

ice_error *ice__join_on_comparisons(const ice__planner *planner, const ice__node *root,
                                    const ice__node **out) {
    return ice__node_rewrite(planner, root, move_comparisons, (void *)planner, out);
}

/* ---- Thresholds -------------------------------------------------------------------------------
 */

/* An inner join that adds no rows, and whose right columns its reader ignores, only filters. */
static ice_error *weaken_input(const ice__planner *planner, const ice__node *reader,
                               const ice__node **out) {
    const ice__node *join = reader->inputs[0];
    if (join->kind != ICE__JOIN || join->join != ICE__JOIN_INNER) return NULL;
    bool *used = NULL, is_unique = false;
    ICE__NEW_ZEROED(used, planner->arena, join->schema.count);
    const ice__terms lists[] = {reader->terms, reader->keys, reader->order};
    for (size_t i = 0; i < ICE__COUNT(lists); i++)
        ICE__TRY(ice__terms_mark_columns(planner, lists[i], used));
    ICE__TRY(matches_once(planner, join, &is_unique));
    if (!is_unique ||
        memchr(used + join->inputs[0]->schema.count, true, join->inputs[1]->schema.count))
        return NULL;
    ICE__TRY(ice__node_join(planner, ICE__JOIN_SEMI, join->inputs[0], join->inputs[1], join->terms,
                            &join));
    return ice__node_with_inputs(planner, reader, &join, out);
}

/* Some right row satisfies one inequality exactly if the most extreme one does. */
static ice_error *compare_with_extreme(const ice__planner *planner, const ice__node *join,
                                       const ice__node **out) {
    ice__join_keys keys;
    bool is_unique = false;
    ICE__TRY(ice__join_keys_of(planner, join, &keys));
    ICE__TRY(matches_once(planner, join, &is_unique));
    if (is_unique || keys.rest.count != 1 || !keys.bound_count || keys.bounds->is_loose)
        return NULL;
    bool is_below = keys.bounds->sign == ICE__LEFT_BELOW;
    const char *comparison =
        keys.bounds->is_strict ? (is_below ? "lt" : "gt") : (is_below ? "le" : "ge");
    const ice__term *term = NULL;
    const ice__node *extremes = NULL;
    ice__term_list conditions = {0};
    ICE__TRY(ice__term_call(planner, is_below ? "max" : "min",
                            ICE__TERMS(keys.sides[1].items[keys.key_count]), &term));
    ice__node group = {ICE__GROUP, .keys = {keys.sides[1].items, keys.key_count},
                       .terms = ICE__TERMS(term)};
    ICE__TRY(ice__node_over(planner, join->inputs[1], group, &extremes));
    for (size_t i = 0; i <= keys.key_count; i++) {
        const ice__term *left = keys.sides[0].items[i];
        const char *function = i == keys.key_count    ? comparison
                               : keys.rejects_null[i] ? "eq"
                                                      : "identical_to";
        ICE__TRY(ice__term_column(planner, join->inputs[0]->schema.count + i, left->type, &term));
        ICE__TRY(ice__term_call(planner, function, ICE__TERMS(left, term), &term));
        ICE__TRY(ice__term_list_add(planner->arena, &conditions, term));
    }
    return ice__node_join(planner, join->join, join->inputs[0], extremes, ice__terms_of(conditions),
                          out);
}

static ice_error *find_threshold(void *planner, const ice__node *node, const ice__node **out) {
    if (node->kind == ICE__PROJECT || node->kind == ICE__GROUP)
        return weaken_input(planner, node, out);
    if (node->kind != ICE__JOIN || ice__join_gives_pairs(node->join)) return NULL;
    return compare_with_extreme(planner, node, out);
}

ice_error *ice__find_thresholds(const ice__planner *planner, const ice__node *root,
                                const ice__node **out) {
    return ice__node_rewrite(planner, root, find_threshold, (void *)planner, out);
}
