#include "image/order.h"

#include "exec/recursion.h"
#include "image/objects/reader.h"
#include "plan/analytic.h"
#include "plan/scope.h"

typedef struct survey {
    const ice__planner *planner;
    ice__memo marked, spoilt; /* nodes, by shape */
    bool breaks_ties;
    const ice__source *source;
} survey;

static survey new_survey(const ice__planner *planner) {
    return (survey){planner, {planner->arena}, {planner->arena}};
}

static bool has(const ice__memo *set, const ice__node *node) {
    return ice__memo_get(set, node->shape) != NULL;
}

/* ---- Order ----------------------------------------------------------------------------------- */

/* Sorts by the keys of `sort`, and then by the columns that are `used`, or for NULL by all. */
static ice_error *sort_by_values(const ice__planner *planner, const ice__node *input,
                                 ice__node sort, const bool *used, const ice__node **out) {
    ice__term_list columns = {0}, keys = {0};
    ICE__TRY(ice__node_columns(planner, input, &columns));
    ICE__TRY(ice__term_list_add_all(planner->arena, &keys, sort.order));
    for (size_t i = 0; i < columns.count; i++) {
        const ice__term *key = NULL, *column = columns.items[i];
        if (used && !used[i]) continue;
        ICE__TRY(ice__term_make(
            planner, &(ice__term){ICE__TERM_SORT_KEY, column->type, .args = ICE__TERMS(column)},
            &key));
        ICE__TRY(ice__term_list_intern(planner->arena, &keys, key, &(size_t){0}));
    }
    sort.order = ice__terms_of(keys);
    *out = input;
    return keys.count ? ice__node_over(planner, input, sort, out) : NULL;
}

/* Whether an aggregate or an analytic term can tell in which order its peers came. */
static bool sees_order(const ice__term *term) {
    if (term->function->flags & ICE__TAKES_ORDER) return true;
    if (term->kind != ICE__TERM_ANALYTIC) return false;
    ice__analytic analytic = ice__analytic_of(term);
    if (analytic != ICE__AGGREGATE_OF_FRAME)
        return analytic < ICE__RANK || analytic > ICE__CUME_DIST;
    return !term->frame.by_range && (term->frame.start || term->frame.end);
}

/* The input on whose order the node's rows depend, or NULL. */
static const ice__node *input_seen_in_order(const ice__node *node) {
    bool sees = node->kind == ICE__SORT || node->kind == ICE__LIMIT || node->kind == ICE__FOLD;
    if (node->kind == ICE__JOIN) return node->join == ICE__JOIN_ASOF ? node->inputs[1] : NULL;
    if (node->kind == ICE__GROUP || node->kind == ICE__ANALYZE)
        for (size_t i = 0; i < node->terms.count; i++) sees |= sees_order(node->terms.items[i]);
    return sees ? node->inputs[0] : NULL;
}

static ice_error *break_ties(survey *self, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = self->planner;
    const ice__node *input = input_seen_in_order(node);
    if (!input || has(&self->marked, input)) return NULL;
    if (node->kind == ICE__SORT) return sort_by_values(planner, input, *node, NULL, out);
    bool *used = NULL;
    if (node->kind == ICE__GROUP) ICE__NEW_ZEROED(used, planner->arena, input->schema.count);
    for (size_t i = 0; used && i < node->terms.count; i++)
        if (sees_order(node->terms.items[i]))
            ICE__TRY(ice__terms_mark_columns(planner, node->terms.items[i]->args, used));
    const ice__node *inputs[] = {node->inputs[0], input}, **sorted = &inputs[node->input_count - 1];
    ICE__TRY(sort_by_values(planner, input, (ice__node){ICE__SORT, .limit = ICE__NO_LIMIT}, used,
                            sorted));
    if (!used) ICE__TRY(ice__memo_put(&self->marked, (*sorted)->shape, *sorted));
    return ice__node_with_inputs(planner, node, inputs, out);
}

static ice_error *mark_ordered(void *context, const ice__node *node, const ice__node **out) {
    survey *self = context;
    *out = node;
    if (self->breaks_ties) ICE__TRY(break_ties(self, node, out));
    node = *out;
    const ice__node *step = NULL;
    bool is_ordered = true;
    for (size_t i = 0; i < node->input_count; i++)
        is_ordered &= has(&self->marked, node->inputs[i]);
    switch (node->kind) {
    case ICE__SCAN: is_ordered = !ice__source_is_unordered(node->source); break;
    case ICE__GROUP:
    case ICE__FOLD: is_ordered = !node->keys.count; break;
    case ICE__JOIN: is_ordered = false; break;
    case ICE__SORT: is_ordered = true; break;
    case ICE__UNNEST:
        if (is_ordered && (step = ice__repeated_step(*node->terms.items)))
            ICE__TRY(ice__is_ordered(self->planner, step, &is_ordered));
        break;
    default: break;
    }
    return is_ordered ? ice__memo_put(&self->marked, node->shape, node) : NULL;
}

ice_error *ice__is_ordered(const ice__planner *planner, const ice__node *node, bool *out) {
    survey self = new_survey(planner);
    ICE__TRY(ice__node_rewrite(planner, node, mark_ordered, &self, &node));
    *out = has(&self.marked, node);
    return NULL;
}

static ice_error *bind_without_ties(ice__scope *scope, const ice_expr *arguments,
                                    ice__relation *out) {
    (void)arguments;
    survey self = new_survey(&scope->planner);
    const ice__node *node = NULL;
    self.breaks_ties = true;
    ICE__TRY(
        ice__node_rewrite(&scope->planner, scope->inputs[0]->node, mark_ordered, &self, &node));
    return ice__pass_columns(scope, node, out);
}

ice_table *ice__without_ties(ice_table *table) {
    static const ice__verb verb = {"commit", 1, NULL, false, bind_without_ties};
    return ice__table_checked(ice__table_apply_row(&verb, table, NULL, NULL));
}

/* ---- Growth ---------------------------------------------------------------------------------- */

/* Whether each row of this input gives its rows of the node, whatever the input's other rows. */
static bool goes_row_by_row(const ice__node *node, size_t input) {
    if (node->kind != ICE__JOIN)
        return node->kind == ICE__FILTER || node->kind == ICE__PROJECT || node->kind == ICE__UNNEST;
    if (node->join == ICE__JOIN_INNER || node->join == ICE__JOIN_OUTER)
        return node->join == ICE__JOIN_INNER;
    return input == (node->join == ICE__JOIN_RIGHT);
}

static ice_error *mark_growing(void *context, const ice__node *node, const ice__node **out) {
    (void)out;
    survey *self = context;
    size_t growing = node->kind == ICE__SCAN && node->source == self->source;
    bool is_spoilt = false;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!has(&self->marked, node->inputs[i])) continue;
        is_spoilt |= growing++ || !goes_row_by_row(node, i) || has(&self->spoilt, node->inputs[i]);
    }
    if (is_spoilt) ICE__TRY(ice__memo_put(&self->spoilt, node->shape, node));
    return growing ? ice__memo_put(&self->marked, node->shape, node) : NULL;
}

ice_error *ice__only_grows_with(const ice__planner *planner, const ice__node *node,
                                const ice__source *source, bool *out) {
    survey self = new_survey(planner);
    self.source = source;
    ICE__TRY(ice__node_rewrite(planner, node, mark_growing, &self, &node));
    *out = has(&self.marked, node) && !has(&self.spoilt, node);
    return NULL;
}
