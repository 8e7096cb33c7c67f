/* Gives each node, after its own columns, those that put its rows in the order of an ordinary run:
 * a scan's positions, a sort's keys, an unnest's index. Rows that come in no promised order get one
 * too, so that what a limit or `first` picks from them does not depend on the view's history. */
#include "optimize/live/passes.h"
#include "plan/analytic.h"
#include "plan/conditions.h"

/* Each self join doubles the keys of an order that nothing promises, so that is cut short. */
#define MOST_KEYS_OF_A_JOIN 32

typedef struct ordered {
    const ice__node *node;
    ice__terms order; /* sort keys of columns */
    bool is_promised;
} ordered;

typedef struct speller {
    const ice__planner *planner;
    ice__memo done;
} speller;

static const ice__term *value_of(const ice__term *key) { return key->args.items[0]; }

/* Adds a sort key on a column, in the direction of `like`, or for NULL rising. */
static ice_error *add_key(const ice__planner *planner, size_t column, const ice__type *type,
                          const ice__term *like, ice__term_list *order) {
    const ice__term *key = NULL;
    ICE__TRY(ice__term_column(planner, column, type, &key));
    ice__term draft = {ICE__TERM_SORT_KEY, type, .args = ICE__TERMS(key),
                       .descending = like && like->descending,
                       .nulls_first = like && like->nulls_first};
    ICE__TRY(ice__term_make(planner, &draft, &key));
    return ice__term_list_intern(planner->arena, order, key, &column);
}

ice_error *ice__order_of_last_input(const ice__planner *planner, const ice__node *node,
                                    ice__terms *out) {
    size_t first = node->kind == ICE__JOIN ? node->inputs[0]->schema.count : 0;
    ice__term_list order = {0};
    for (size_t i = 0; i < node->order.count; i++) {
        const ice__term *key = node->order.items[i];
        ICE__TRY(add_key(planner, value_of(key)->index - first, key->type, key, &order));
    }
    *out = ice__terms_of(order);
    return NULL;
}

static ice_error *concatenate(const ice__planner *planner, ice__terms first, ice__terms second,
                              ice__terms *out) {
    ice__term_list both = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &both, first));
    ICE__TRY(ice__term_list_add_all(planner->arena, &both, second));
    *out = ice__terms_of(both);
    return NULL;
}

/* Projects `columns`, and after them the values of the order that are not among them. */
static ice_error *project(const ice__planner *planner, ice__terms columns, ice__schema named,
                          ordered *self) {
    ice__term_list terms = {0}, order = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &terms, columns));
    for (size_t i = 0, column = 0; i < self->order.count; i++) {
        const ice__term *key = self->order.items[i];
        ICE__TRY(ice__term_list_intern(planner->arena, &terms, value_of(key), &column));
        ICE__TRY(add_key(planner, column, key->type, key, &order));
    }
    self->order = ice__terms_of(order);
    return ice__project_as(planner, self->node, ice__terms_of(terms), named, &self->node);
}

/* Brings a node's own columns to the front: the first `leading`, and the rest from `rest` on. */
static ice_error *gather(const ice__planner *planner, ice__schema own, size_t leading, size_t rest,
                         ordered *self) {
    ice__term_list columns = {0};
    ICE__TRY(ice__node_columns(planner, self->node, &columns));
    for (size_t i = leading; i < own.count; i++)
        columns.items[i] = columns.items[rest + i - leading];
    return project(planner, (ice__terms){columns.items, own.count}, own, self);
}

static ice_error *spell_scan(const ice__planner *planner, const ice__node *node, ordered *out) {
    ice__node draft = *node;
    ice__term_list order = {0};
    size_t *columns = NULL;
    ICE__NEW(columns, planner->arena, ++draft.column_count);
    memcpy(columns, node->columns, node->column_count * sizeof *columns);
    columns[node->column_count] = node->source->schema.count - 1;
    draft.columns = columns;
    ICE__TRY(add_key(planner, node->column_count, ICE__TYPE(INT64), NULL, &order));
    *out = (ordered){NULL, ice__terms_of(order), true};
    return ice__node_make(planner, &draft, &out->node);
}

/* In the functions of one input, `self` starts as that input. */

static ice_error *spell_groups(const ice__planner *planner, const ice__node *node, ordered *self) {
    ice__node draft = *node;
    ice__term_list order = {0};
    bool takes_order = node->kind == ICE__FOLD;
    for (size_t i = 0; !takes_order && i < node->terms.count; i++)
        takes_order = node->terms.items[i]->function->flags & ICE__TAKES_ORDER;
    if (takes_order) ICE__TRY(concatenate(planner, node->order, self->order, &draft.order));
    for (size_t i = 0; i < node->keys.count; i++)
        ICE__TRY(add_key(planner, i, node->keys.items[i]->type, NULL, &order));
    *self = (ordered){self->node, ice__terms_of(order), false};
    return ice__node_over(planner, self->node, draft, &self->node);
}

static ice_error *keep_first(const ice__planner *planner, ice__terms groups, ice__terms order,
                             uint64_t count, const ice__node **node) {
    if (count == ICE__NO_LIMIT) return NULL;
    return ice__node_over(planner, *node,
                          (ice__node){ICE__SORT, .keys = groups, .order = order, .limit = count},
                          node);
}

static ice_error *spell_sort(const ice__planner *planner, const ice__node *node, ordered *self) {
    ICE__TRY(concatenate(planner, node->order, self->order, &self->order));
    ICE__TRY(gather(planner, node->schema, node->schema.count, 0, self));
    self->is_promised = true;
    return keep_first(planner, (ice__terms){0}, self->order, node->limit, &self->node);
}

static ice_error *spell_limit(const ice__planner *planner, const ice__node *node, ordered *self) {
    uint64_t end = node->limit + ICE__MIN(node->offset, ICE__NO_LIMIT - node->limit);
    if (self->node->kind != ICE__SORT || self->node->limit > end)
        ICE__TRY(keep_first(planner, (ice__terms){0}, self->order, end, &self->node));
    if (!node->offset) return NULL;
    ice__node skip = {ICE__LIMIT, .order = self->order, .limit = ICE__NO_LIMIT,
                      .offset = node->offset};
    return ice__node_over(planner, self->node, skip, &self->node);
}

/* Keeps the rows that tie with one of the first `limit` rows of their partition, or if `dense` with
 * one of its first `limit` distinct values. */
static ice_error *keep_leading_ties(const ice__planner *planner, const ice__term *window,
                                    uint64_t limit, bool dense, const ice__node **node) {
    ice__term_list values = {0}, columns = {0}, order = {0};
    const ice__node *leaders = NULL;
    size_t groups = window->partition.count;
    ICE__TRY(ice__term_list_add_all(planner->arena, &values, window->partition));
    for (size_t i = 0; i < window->order.count; i++) {
        const ice__term *key = window->order.items[i];
        ICE__TRY(add_key(planner, values.count, key->type, key, &order));
        ICE__TRY(ice__term_list_add(planner->arena, &values, value_of(key)));
    }
    ICE__TRY(ice__node_over(planner, *node,
                            dense ? (ice__node){ICE__GROUP, .keys = ice__terms_of(values)}
                                  : (ice__node){ICE__PROJECT, .terms = ice__terms_of(values)},
                            &leaders));
    ICE__TRY(ice__node_columns(planner, leaders, &columns));
    ICE__TRY(keep_first(planner, (ice__terms){columns.items, groups}, ice__terms_of(order), limit,
                        &leaders));
    return ice__join_identical(planner, ICE__JOIN_SEMI, *node, ice__terms_of(values), leaders,
                               node);
}

/* Where only low ranks are wanted, the window needs to see only the first rows. */
static ice_error *keep_contenders(const ice__planner *planner, const ice__node *node,
                                  ordered *self) {
    const ice__term *window = node->terms.items[0];
    ice__terms order;
    bool has_ties = false, dense = false;
    for (size_t i = 0; i < node->terms.count; i++) {
        has_ties |= ice__analytic_of(node->terms.items[i]) != ICE__ROW_NUMBER;
        dense |= ice__analytic_of(node->terms.items[i]) == ICE__DENSE_RANK;
    }
    if (has_ties && !window->order.count) return NULL;
    if (has_ties) return keep_leading_ties(planner, window, node->limit, dense, &self->node);
    ICE__TRY(concatenate(planner, window->order, self->order, &order));
    return keep_first(planner, window->partition, order, node->limit, &self->node);
}

/* Each partitioning gets a node of its own, whose groups are then as small as they can be. */
static ice_error *spell_windows(const ice__planner *planner, const ice__node *node, ordered *self) {
    size_t first = node->inputs[0]->schema.count, count = node->terms.count;
    const ice__term **columns = NULL;
    ICE__NEED(columns = ice__arena_zeroed(planner->arena, first + count, sizeof(void *)));
    if (count && node->limit) ICE__TRY(keep_contenders(planner, node, self));
    for (size_t i = 0; i < first; i++) ICE__TRY(ice__node_column(planner, node, i, &columns[i]));
    for (size_t i = 0; i < count; i++) {
        if (columns[first + i]) continue;
        ice__term_list terms = {0};
        for (size_t j = i; j < count; j++) {
            const ice__term *term = node->terms.items[j];
            if (!ice__same_partition(term, node->terms.items[i])) continue;
            ICE__TRY(ice__term_column(planner, self->node->schema.count + terms.count, term->type,
                                      &columns[first + j]));
            ICE__TRY(ice__term_list_add(planner->arena, &terms, term));
        }
        ice__node window = {ICE__ANALYZE, .terms = ice__terms_of(terms), .order = self->order};
        ICE__TRY(ice__node_over(planner, self->node, window, &self->node));
    }
    return project(planner, (ice__terms){columns, first + count}, node->schema, self);
}

static ice_error *spell_unnest(const ice__planner *planner, const ice__node *node, ordered *self) {
    size_t items = self->node->schema.count;
    ice__term_list order = {0};
    ICE__TRY(ice__node_over(planner, self->node, *node, &self->node));
    ICE__TRY(ice__term_list_add_all(planner->arena, &order, self->order));
    ICE__TRY(add_key(planner, self->node->schema.count - 1, ICE__TYPE(INT64), NULL, &order));
    self->order = ice__terms_of(order);
    return gather(planner, node->schema, node->inputs[0]->schema.count, items, self);
}

static ice_error *spell_join(const ice__planner *planner, const ice__node *node,
                             const ordered *inputs, ordered *out) {
    size_t own = node->inputs[0]->schema.count, left = inputs[0].node->schema.count;
    ice__term_list conditions = {0}, right = {0};
    for (size_t i = 0; i < node->terms.count; i++) {
        const ice__term *term = NULL;
        ICE__TRY(
            ice__term_shift(planner, node->terms.items[i], own, (ptrdiff_t)(left - own), &term));
        ICE__TRY(ice__term_list_add(planner->arena, &conditions, term));
    }
    for (size_t i = 0; i < inputs[1].order.count; i++) {
        const ice__term *key = inputs[1].order.items[i];
        ICE__TRY(add_key(planner, left + value_of(key)->index, key->type, key, &right));
    }
    ice__node draft = {ICE__JOIN, (const ice__node *[]){inputs[0].node, inputs[1].node}, 2,
                       ice__terms_of(conditions), .join = node->join};
    *out = inputs[0];
    out->is_promised &= ice__join_keeps_order(node->join);
    if (node->join == ICE__JOIN_ASOF) draft.order = ice__terms_of(right);
    if (node->join <= ICE__JOIN_OUTER) {
        ICE__TRY(concatenate(planner, out->order, ice__terms_of(right), &out->order));
        out->order.count = ICE__MIN(out->order.count, MOST_KEYS_OF_A_JOIN);
    }
    ICE__TRY(ice__node_make(planner, &draft, &out->node));
    return gather(planner, node->schema, own, left, out);
}

static bool same_kind_of_key(const ice__term *a, const ice__term *b) {
    return ice__type_equal(a->type, b->type) && a->descending == b->descending &&
           a->nulls_first == b->nulls_first;
}

/* A union's order is the input's number, and then `shared`: keys in which each input finds its own
 * in turn. This projects an input's, with NULLs between them. */
static ice_error *align_order(const ice__planner *planner, const ice__node *node, size_t index,
                              ordered input, ice__terms shared, const ice__node **out) {
    ice__term_list columns = {0};
    const ice__term *term = NULL;
    ICE__TRY(ice__node_columns(planner, node, &columns));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){(int64_t)index}, &term));
    ICE__TRY(ice__term_list_add(planner->arena, &columns, term));
    for (size_t i = 0, next = 0; i < shared.count; i++) {
        if (next < input.order.count && same_kind_of_key(shared.items[i], input.order.items[next]))
            term = value_of(input.order.items[next++]);
        else
            ICE__TRY(ice__term_literal(planner, shared.items[i]->type, NULL, &term));
        ICE__TRY(ice__term_list_add(planner->arena, &columns, term));
    }
    return ice__project_as(planner, input.node, ice__terms_of(columns), node->schema, out);
}

static ice_error *spell_union(const ice__planner *planner, const ice__node *node,
                              const ordered *inputs, ordered *out) {
    ice__term_list shared = {0}, order = {0};
    const ice__node **aligned = NULL;
    *out = (ordered){0};
    for (const ordered *input = inputs; input < inputs + node->input_count; input++) {
        for (size_t i = 0, at = 0; i < input->order.count; i++, at++) {
            const ice__term *key = input->order.items[i];
            while (at < shared.count && !same_kind_of_key(shared.items[at], key)) at++;
            if (at == shared.count) ICE__TRY(ice__term_list_add(planner->arena, &shared, key));
        }
        out->is_promised |= input->is_promised;
    }
    ICE__NEED(aligned = ice__arena_alloc(planner->arena, node->input_count, sizeof(void *)));
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(align_order(planner, node, i, inputs[i], ice__terms_of(shared), &aligned[i]));
    ICE__TRY(add_key(planner, node->schema.count, ICE__TYPE(INT64), NULL, &order));
    for (size_t i = 0; i < shared.count; i++)
        ICE__TRY(add_key(planner, node->schema.count + 1 + i, shared.items[i]->type,
                         shared.items[i], &order));
    out->order = ice__terms_of(order);
    return ice__node_make(planner, &(ice__node){ICE__UNION, aligned, node->input_count},
                          &out->node);
}

static ice_error *spell_node(const ice__planner *planner, const ice__node *node,
                             const ordered *inputs, ordered *out) {
    if (node->input_count) *out = inputs[0];
    switch (node->kind) {
    case ICE__SCAN: return spell_scan(planner, node, out);
    case ICE__FILTER: return ice__node_over(planner, out->node, *node, &out->node);
    case ICE__PROJECT: return project(planner, node->terms, node->schema, out);
    case ICE__GROUP:
    case ICE__FOLD: return spell_groups(planner, node, out);
    case ICE__SORT: return spell_sort(planner, node, out);
    case ICE__LIMIT: return spell_limit(planner, node, out);
    case ICE__JOIN: return spell_join(planner, node, inputs, out);
    case ICE__UNION: return spell_union(planner, node, inputs, out);
    case ICE__ANALYZE: return spell_windows(planner, node, out);
    default: return spell_unnest(planner, node, out);
    }
}

/* It changes no node, so that each is found again by its address. */
static ice_error *spell(void *context, const ice__node *node, const ice__node **out) {
    (void)out;
    speller *self = context;
    ordered *inputs = NULL, *result = NULL;
    ICE__NEW(inputs, self->planner->arena, node->input_count);
    ICE__NEW(result, self->planner->arena, 1);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = *(ordered *)ice__memo_get(&self->done, ice__memo_key(node->inputs[i]));
    ICE__TRY(spell_node(self->planner, node, inputs, result));
    if (node->shared && result->node->kind == ICE__PROJECT) {
        ice__node draft = *result->node;
        draft.shared = true;
        ICE__TRY(ice__node_make(self->planner, &draft, &result->node));
    }
    return ice__memo_put(&self->done, ice__memo_key(node), result);
}

ice_error *ice__spell_out_order(const ice__planner *planner, ice__live_plan *plan) {
    speller self = {planner, {planner->arena}};
    ice__schema schema = plan->root->schema;
    ICE__TRY(ice__node_rewrite(planner, plan->root, spell, &self, &plan->root));
    ordered root = *(ordered *)ice__memo_get(&self.done, ice__memo_key(plan->root));
    if (!root.is_promised) root.order.count = 0;
    ICE__TRY(gather(planner, schema, schema.count, 0, &root));
    plan->root = root.node;
    plan->order = root.order;
    return NULL;
}
