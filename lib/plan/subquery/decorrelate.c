/* Pulls a subquery's outer values up to its root.
 *
 * Filters and projections that read them are put off, as terms. An operator that looks across rows,
 * such as a group, must then keep the rows of different outer values apart. If the conditions so
 * far are equalities, their inner halves do that as further keys. Otherwise the plan is first
 * joined with the *domain*, all distinct outer values, which then are such keys. */
#include "plan/conditions.h"
#include "plan/subquery/subquery.h"

typedef struct puller {
    const ice__planner *planner;
    const ice__subquery *subquery;
    const ice__node *outer;
    ice__terms values;
    ice__memo correlated;
} puller;

static ice_error *pull(const puller *self, const ice__node *node, bool at_root,
                       ice__decorrelated *out);

static bool is_correlated(const puller *self, const ice__node *node) {
    return ice__memo_get(&self->correlated, ice__memo_key(node)) != NULL;
}

static ice_error *note_correlated(void *context, const ice__node *node, const ice__node **out) {
    puller *self = context;
    bool correlated = ice__placeholder_column(node) != NULL;
    (void)out;
    for (size_t i = 0; i < node->input_count; i++)
        correlated |= is_correlated(self, node->inputs[i]);
    return correlated ? ice__memo_put(&self->correlated, ice__memo_key(node), node) : NULL;
}

/* ---- Terms over the outer values and a node -------------------------------------------------- */

static ice_error *add_column(const puller *self, const ice__node *node, size_t column,
                             ice__term_list *out) {
    const ice__term *term = NULL;
    ICE__TRY(ice__term_column(self->planner, self->values.count + column,
                              node->schema.fields[column].type, &term));
    return ice__term_list_add(self->planner->arena, out, term);
}

static ice_error *add_columns(const puller *self, const ice__node *node, size_t start, size_t end,
                              ice__term_list *out) {
    for (size_t i = start; i < end; i++) ICE__TRY(add_column(self, node, i, out));
    return NULL;
}

static ice_error *add_shifted(const puller *self, ice__terms terms, size_t first, ptrdiff_t by,
                              ice__term_list *out) {
    for (size_t i = 0; i < terms.count; i++) {
        const ice__term *term = NULL;
        ICE__TRY(ice__term_shift(self->planner, terms.items[i], first, by, &term));
        ICE__TRY(ice__term_list_add(self->planner->arena, out, term));
    }
    return NULL;
}

/* For terms that read no outer value: adds them as terms over the node alone. */
static ice_error *add_inner(const puller *self, ice__terms terms, ice__term_list *out) {
    return add_shifted(self, terms, 0, -(ptrdiff_t)self->values.count, out);
}

static ice_error *reads_outer(const puller *self, ice__terms terms, bool *out) {
    for (size_t i = 0; i < terms.count; i++) {
        unsigned sides = 0;
        ICE__TRY(ice__term_sides(self->planner, terms.items[i], self->values.count, &sides));
        *out |= sides & ICE__READS_LEFT;
    }
    return NULL;
}

static ice_error *over_pulled(const puller *self, const ice__decorrelated *input, ice__terms terms,
                              ice__terms *out) {
    return ice__terms_substitute(self->planner, terms, ice__terms_of(input->columns), out);
}

/* ---- Keeping outer values apart -------------------------------------------------------------- */

static ice_error *make_domain(const puller *self, const ice__node **out) {
    return ice__node_over(self->planner, self->outer, (ice__node){ICE__GROUP, .keys = self->values},
                          out);
}

/* Conditions that each outer value is the same as one of the node's first columns. */
static ice_error *match_domain(const puller *self, ice__term_list *out) {
    *out = (ice__term_list){0};
    for (size_t i = 0; i < self->values.count; i++) {
        const ice__term *pair[2], *same = NULL;
        for (size_t side = 0; side < 2; side++)
            ICE__TRY(ice__term_column(self->planner, side ? self->values.count + i : i,
                                      self->values.items[i]->type, &pair[side]));
        ICE__TRY(ice__term_call(self->planner, "identical_to", (ice__terms){pair, 2}, &same));
        ICE__TRY(ice__term_list_add(self->planner->arena, out, same));
    }
    return NULL;
}

static ice_error *join_domain(const puller *self, ice__join_kind kind, ice__decorrelated *plan) {
    const ice__node *domain = NULL;
    ice__term_list columns = {0};
    ICE__TRY(make_domain(self, &domain));
    ICE__TRY(ice__node_join(self->planner, kind, domain, plan->node,
                            ice__terms_of(plan->conditions), &plan->node));
    ICE__TRY(add_shifted(self, ice__terms_of(plan->columns), 0, (ptrdiff_t)self->values.count,
                         &columns));
    plan->columns = columns;
    return match_domain(self, &plan->conditions);
}

/* Makes the plan's node give its columns and then a key for each condition, which `keys` lists. */
static ice_error *make_keys(const puller *self, ice__decorrelated *plan, ice__condition **keys) {
    bool needs_domain = false;
    const ice__planner *planner = self->planner;
    ICE__TRY(reads_outer(self, ice__terms_of(plan->columns), &needs_domain));
    ICE__NEW(*keys, planner->arena, plan->conditions.count + self->values.count);
    for (size_t i = 0; !needs_domain && i < plan->conditions.count; i++) {
        ICE__TRY(
            ice__condition_of(planner, plan->conditions.items[i], self->values.count, &(*keys)[i]));
        needs_domain = !ice__is_key((*keys)[i]) || (*keys)[i].is_loose;
    }
    if (needs_domain) ICE__TRY(join_domain(self, ICE__JOIN_INNER, plan));
    ice__term_list columns = {0};
    ICE__TRY(add_inner(self, ice__terms_of(plan->columns), &columns));
    for (size_t i = 0; i < plan->conditions.count; i++) {
        ICE__TRY(
            ice__condition_of(planner, plan->conditions.items[i], self->values.count, &(*keys)[i]));
        ICE__TRY(add_inner(
            self,
            ICE__TERMS(ice__is_key((*keys)[i]) ? (*keys)[i].right : plan->conditions.items[i]),
            &columns));
    }
    return ice__node_over(planner, plan->node,
                          (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns)}, &plan->node);
}

/* Starts a plan of `node`, whose columns from `first_key` on are the keys that make_keys gave. */
static ice_error *restart(const puller *self, const ice__node *node, const ice__condition *keys,
                          size_t first_key, ice__decorrelated *plan) {
    size_t count = plan->conditions.count;
    *plan = (ice__decorrelated){node};
    ICE__TRY(add_columns(self, node, 0, first_key, &plan->columns));
    ICE__TRY(add_columns(self, node, first_key + count, node->schema.count, &plan->columns));
    ICE__TRY(add_columns(self, node, first_key, first_key + count, &plan->conditions));
    for (size_t i = 0; i < count; i++) {
        const ice__term **condition = &plan->conditions.items[i];
        if (ice__is_key(keys[i]))
            ICE__TRY(ice__term_call(self->planner,
                                    keys[i].sign == ICE__SIDES_EQUAL ? "eq" : "identical_to",
                                    ICE__TERMS(keys[i].left, *condition), condition));
    }
    return NULL;
}

static ice_error *add_key_columns(const puller *self, const ice__decorrelated *plan,
                                  ice__term_list *out) {
    ice__term_list keys = {0};
    ICE__TRY(add_columns(self, plan->node, plan->columns.count, plan->node->schema.count, &keys));
    return add_inner(self, ice__terms_of(keys), out);
}

/* ---- The operators --------------------------------------------------------------------------- */

static ice_error *pull_filter(const puller *self, const ice__node *node, ice__decorrelated *plan) {
    ice__terms terms;
    ice__term_list inner = {0};
    ICE__TRY(over_pulled(self, plan, node->terms, &terms));
    for (size_t i = 0; i < terms.count; i++) {
        bool waits = terms.items[i]->can_fail && plan->conditions.count;
        ice__terms term = {&terms.items[i], 1};
        ICE__TRY(reads_outer(self, term, &waits));
        ICE__TRY(waits ? ice__term_list_add_all(self->planner->arena, &plan->conditions, term)
                       : add_inner(self, term, &inner));
    }
    if (!inner.count) return NULL;
    return ice__node_over(self->planner, plan->node,
                          (ice__node){ICE__FILTER, .terms = ice__terms_of(inner)}, &plan->node);
}

/* Of no rows, counts are 0 and all other aggregates NULL. */
static ice_error *fill_counts(const puller *self, const ice__node *group, ice__decorrelated *plan) {
    for (size_t i = 0; i < group->terms.count; i++) {
        const char *name = group->terms.items[i]->function->name;
        const ice__term *zero = NULL, **column = &plan->columns.items[i];
        if (strcmp(name, "count") != 0 && !strstr(name, "nunique")) continue;
        ICE__TRY(ice__term_literal(self->planner, (*column)->type, &(int64_t){0}, &zero));
        ICE__TRY(ice__term_call(self->planner, "coalesce", ICE__TERMS(*column, zero), column));
    }
    return NULL;
}

static ice_error *pull_group(const puller *self, const ice__node *node, bool at_root,
                             ice__decorrelated *plan) {
    ice__condition *keys = NULL;
    ice__term_list all_keys = {0};
    const ice__node *group = NULL;
    ICE__TRY(make_keys(self, plan, &keys));
    ICE__TRY(ice__term_list_add_all(self->planner->arena, &all_keys, node->keys));
    ICE__TRY(add_key_columns(self, plan, &all_keys));
    ICE__TRY(ice__node_over(
        self->planner, plan->node,
        (ice__node){ICE__GROUP, .terms = node->terms, .keys = ice__terms_of(all_keys)}, &group));
    ICE__TRY(restart(self, group, keys, node->keys.count, plan));
    if (node->keys.count) return NULL;
    /* Each outer value has a row, even one without a group. */
    if (!at_root) ICE__TRY(join_domain(self, ICE__JOIN_LEFT, plan));
    plan->allows_no_row = at_root;
    return fill_counts(self, node, plan);
}

static ice_error *analyze_apart(const puller *self, ice__terms analytics, ice__decorrelated *plan) {
    ice__condition *keys = NULL;
    ice__term_list apart = {0};
    ICE__TRY(make_keys(self, plan, &keys));
    for (size_t i = 0; i < analytics.count; i++) {
        ice__term draft = *analytics.items[i];
        ice__term_list partition = {0};
        const ice__term *term = NULL;
        ICE__TRY(ice__term_list_add_all(self->planner->arena, &partition, draft.partition));
        ICE__TRY(add_key_columns(self, plan, &partition));
        draft.partition = ice__terms_of(partition);
        ICE__TRY(ice__term_make(self->planner, &draft, &term));
        ICE__TRY(ice__term_list_add(self->planner->arena, &apart, term));
    }
    const ice__node *node = NULL;
    ICE__TRY(ice__node_over(self->planner, plan->node,
                            (ice__node){ICE__ANALYZE, .terms = ice__terms_of(apart)}, &node));
    return restart(self, node, keys, plan->columns.count, plan);
}

/* For a node that adds columns, or none, to those of its one input, and needs no keys itself. */
static ice_error *pull_as_it_is(const puller *self, const ice__node *node,
                                ice__decorrelated *plan) {
    ice__condition *keys = NULL;
    ICE__TRY(make_keys(self, plan, &keys));
    ICE__TRY(ice__node_over(self->planner, plan->node, *node, &node));
    return restart(self, node, keys, plan->columns.count, plan);
}

static ice_error *pull_sort(const puller *self, const ice__node *node, ice__decorrelated *plan) {
    ice__terms order;
    ice__term_list inner = {0};
    bool needs_domain = false;
    ICE__TRY(over_pulled(self, plan, node->order, &order));
    ICE__TRY(reads_outer(self, order, &needs_domain));
    if (needs_domain) return pull_as_it_is(self, node, plan);
    ICE__TRY(add_inner(self, order, &inner));
    ice__node sort = {ICE__SORT, .order = ice__terms_of(inner), .limit = ICE__NO_LIMIT};
    return ice__node_over(self->planner, plan->node, sort, &plan->node);
}

/* A limit applies to each outer value's rows, and so goes by their numbers. */
static ice_error *pull_limit(const puller *self, const ice__node *node, ice__decorrelated *plan) {
    const ice__planner *planner = self->planner;
    const ice__term *number = NULL, *bounds[2];
    ICE__TRY(ice__term_call(planner, "row_number", (ice__terms){0}, &number));
    ICE__TRY(analyze_apart(self, ICE__TERMS(number), plan));
    ICE__TRY(ice__node_column(planner, plan->node, plan->node->schema.count - 1, &number));
    int64_t end = (int64_t)ICE__MIN((ice__u128)node->offset + node->limit, INT64_MAX);
    for (size_t i = 0; i < 2; i++) {
        ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64),
                                   i ? &end : &(int64_t){(int64_t)node->offset}, &bounds[i]));
        ICE__TRY(
            ice__term_call(planner, i ? "lt" : "ge", ICE__TERMS(number, bounds[i]), &bounds[i]));
    }
    plan->columns.count--;
    return ice__node_over(planner, plan->node, (ice__node){ICE__FILTER, .terms = {bounds, 2}},
                          &plan->node);
}

static ice_error *pull_inner_join(const puller *self, const ice__node *node,
                                  ice__decorrelated *plan) {
    ice__decorrelated right;
    ptrdiff_t left_count = (ptrdiff_t)plan->node->schema.count;
    ICE__TRY(pull(self, node->inputs[1], false, &right));
    ICE__TRY(add_shifted(self, ice__terms_of(right.columns), self->values.count, left_count,
                         &plan->columns));
    ICE__TRY(add_shifted(self, ice__terms_of(right.conditions), self->values.count, left_count,
                         &plan->conditions));
    ICE__TRY(ice__node_join(self->planner, ICE__JOIN_INNER, plan->node, right.node, (ice__terms){0},
                            &plan->node));
    return pull_filter(self, node, plan);
}

/* Gives a plan's rows for each of the outer values: its columns, and then those values. */
static ice_error *for_each_outer_value(const puller *self, ice__decorrelated *plan,
                                       ice__condition **keys) {
    ICE__TRY(join_domain(self, ICE__JOIN_INNER, plan));
    return make_keys(self, plan, keys);
}

static ice_error *pull_union(const puller *self, const ice__node *node, ice__decorrelated *plan) {
    const ice__node **inputs =
        ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *));
    ice__condition *keys = NULL;
    ICE__NEED(inputs);
    for (size_t i = 0; i < node->input_count; i++) {
        if (i) ICE__TRY(pull(self, node->inputs[i], false, plan));
        ICE__TRY(for_each_outer_value(self, plan, &keys));
        inputs[i] = plan->node;
    }
    ICE__TRY(
        ice__node_make(self->planner, &(ice__node){ICE__UNION, inputs, node->input_count}, &node));
    return restart(self, node, keys, plan->columns.count, plan);
}

/* Rows are padded, or tested, among those of the same outer values. */
static ice_error *pull_both_sides(const puller *self, const ice__node *node,
                                  ice__decorrelated *plan) {
    const ice__planner *planner = self->planner;
    if (node->join == ICE__JOIN_MARK ||
        (node->join == ICE__JOIN_SINGLE && ice__placeholder_column(node->inputs[1])))
        return ice__fail(ICE_UNSUPPORTED,
                         "an inner subquery reads a table that depends on an outer one");
    ice__decorrelated right;
    ice__condition *keys = NULL;
    ICE__TRY(pull(self, node->inputs[1], false, &right));
    ICE__TRY(for_each_outer_value(self, &right, &keys));
    ICE__TRY(for_each_outer_value(self, plan, &keys));
    size_t width = plan->columns.count, count = self->values.count,
           right_keys = width + count + right.columns.count;
    ice__term_list terms = {0}, columns = {0};
    const ice__term *pair[2], *same = NULL;
    for (size_t i = 0; i < count; i++) {
        for (size_t side = 0; side < 2; side++)
            ICE__TRY(ice__term_column(planner, (side ? right_keys : width) + i,
                                      self->values.items[i]->type, &pair[side]));
        ICE__TRY(ice__term_call(planner, "identical_to", (ice__terms){pair, 2}, &same));
        ICE__TRY(ice__term_list_add(planner->arena, &terms, same));
    }
    ICE__TRY(add_shifted(self, node->terms, width, (ptrdiff_t)count, &terms));
    ice__join_kind kind = node->join;
    ICE__TRY(ice__node_join(planner, kind, plan->node, right.node, ice__terms_of(terms), &node));
    if (kind >= ICE__JOIN_SEMI) return restart(self, node, keys, width, plan);
    ICE__TRY(ice__node_columns(planner, node, &columns));
    for (size_t i = 0; (kind == ICE__JOIN_RIGHT || kind == ICE__JOIN_OUTER) && i < count; i++)
        ICE__TRY(ice__term_call(planner, "coalesce",
                                ICE__TERMS(columns.items[width + i], columns.items[right_keys + i]),
                                &columns.items[width + i]));
    ICE__TRY(ice__node_over(
        planner, node, (ice__node){ICE__PROJECT, .terms = {columns.items, right_keys}}, &node));
    return restart(self, node, keys, width, plan);
}

static ice_error *pull_join(const puller *self, const ice__node *node, ice__decorrelated *plan) {
    const ice__node *right = node->inputs[1], *join = NULL;
    for (size_t i = 0; ice__placeholder_column(right) && i < self->values.count; i++) {
        if (!ice__digest_equal(right->shape, self->subquery->placeholders[i]->shape)) continue;
        const ice__term *value = NULL;
        ICE__TRY(ice__term_column(self->planner, i, right->schema.fields->type, &value));
        return ice__term_list_add(self->planner->arena, &plan->columns, value);
    }
    if (node->join == ICE__JOIN_INNER) return pull_inner_join(self, node, plan);
    if (is_correlated(self, right) || node->join == ICE__JOIN_RIGHT ||
        node->join == ICE__JOIN_OUTER)
        return pull_both_sides(self, node, plan);
    ice__condition *keys = NULL;
    ice__term_list terms = {0};
    size_t width = plan->columns.count;
    ICE__TRY(make_keys(self, plan, &keys));
    ICE__TRY(add_shifted(self, node->terms, width, (ptrdiff_t)plan->conditions.count, &terms));
    ICE__TRY(
        ice__node_join(self->planner, node->join, plan->node, right, ice__terms_of(terms), &join));
    return restart(self, join, keys, width, plan);
}

/* `at_root` says that only projections lie between the node and a scalar subquery's result. */
static ice_error *pull(const puller *self, const ice__node *node, bool at_root,
                       ice__decorrelated *out) {
    if (!is_correlated(self, node)) {
        *out = (ice__decorrelated){node};
        return add_columns(self, node, 0, node->schema.count, &out->columns);
    }
    ICE__TRY(pull(self, node->inputs[0], at_root && node->kind == ICE__PROJECT, out));
    ice__terms columns;
    switch (node->kind) {
    case ICE__PROJECT:
        ICE__TRY(over_pulled(self, out, node->terms, &columns));
        out->columns = (ice__term_list){0};
        return ice__term_list_add_all(self->planner->arena, &out->columns, columns);
    case ICE__FILTER: return pull_filter(self, node, out);
    case ICE__GROUP: return pull_group(self, node, at_root, out);
    case ICE__ANALYZE: return analyze_apart(self, node->terms, out);
    case ICE__SORT: return pull_sort(self, node, out);
    case ICE__LIMIT: return pull_limit(self, node, out);
    case ICE__JOIN: return pull_join(self, node, out);
    case ICE__FOLD:
        return ice__fail(ICE_UNSUPPORTED,
                         "a subquery has a fold after a filter that reads the outer table");
    case ICE__UNNEST: return pull_as_it_is(self, node, out);
    default: return pull_union(self, node, out);
    }
}

ice_error *ice__decorrelate(const ice__planner *planner, const ice__subquery *subquery,
                            const ice__node *outer, ice__terms values, ice__decorrelated *out) {
    puller self = {planner, subquery, outer, values, {planner->arena}};
    const ice__node *root = NULL;
    ICE__TRY(ice__node_rewrite(planner, subquery->node, note_correlated, &self, &root));
    return pull(&self, root, subquery->kind == ICE__SCALAR_SUBQUERY, out);
}
