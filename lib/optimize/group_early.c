/* Aggregates before a join, where one side has many rows for each key and all the values. In
 * "orders for each customer", the join then meets a count for each customer, and not every order.
 */
#include "optimize/estimates.h"
#include "optimize/join_passes.h"
#include "plan/coerce.h"
#include "plan/conditions.h"
#include "plan/expr.h"
#include "plan/function.h"

/* The early groups must be this much fewer than the rows, and few enough to stay in cache. */
#define LEAST_ROWS_A_GROUP 6
#define MOST_GROUPS (1 << 18)
/* A join that drops more of the rows saves their aggregation. */
#define LEAST_SHARE_JOINED 0.5

/* A group over a join, with its terms over the join's own columns. */
typedef struct split {
    const ice__planner *planner;
    const ice__node *group, *join;
    ice__terms keys, aggregates;
    size_t side, first, width; /* the input that is aggregated early, and its columns */
} split;

static bool pads_side(const split *self) {
    return self->join->join == (self->side ? ICE__JOIN_LEFT : ICE__JOIN_RIGHT);
}

static bool is_named(const ice__term *aggregate, const char *names) {
    return ice__keyword_position(names, aggregate->function->name) != ICE__NONE;
}

/* An early aggregate also sees rows without a match, so neither it nor its argument may fail. One
 * that gives its saved state, which is a struct, cannot be aggregated again by name. */
static bool can_be_early(const split *self, const ice__term *aggregate) {
    const ice__term *value = aggregate->args.count ? aggregate->args.items[0] : NULL;
    if (aggregate->distinct || aggregate->where || aggregate->order.count ||
        aggregate->args.count > 1 || ice__is_nested(aggregate->type) ||
        (value && (value->can_fail || (pads_side(self) && value->kind != ICE__TERM_COLUMN))))
        return false;
    if (!is_named(aggregate, "sum")) return is_named(aggregate, "count,min,max");
    const ice__type *type = value->type;
    return ice__is_float(type) || (ice__is_integer(type) && type->width < sizeof(int64_t)) ||
           (type->kind == ICE__DECIMAL && type->width <= sizeof(int64_t));
}

/* The early group, or NULL. Its keys are the side's columns that the join and the late keys read.
 */
static ice_error *make_early_group(const split *self, size_t *positions, const ice__node **out) {
    const ice__planner *planner = self->planner;
    const ice__node *input = self->join->inputs[self->side];
    size_t total = self->join->schema.count;
    bool *is_value = NULL, *is_key = NULL;
    ICE__NEW_ZEROED(is_value, planner->arena, total);
    ICE__NEW_ZEROED(is_key, planner->arena, total);
    ICE__TRY(ice__terms_mark_columns(planner, self->aggregates, is_value));
    ICE__TRY(ice__terms_mark_columns(planner, self->keys, is_key));
    ICE__TRY(ice__terms_mark_columns(planner, self->join->terms, is_key));
    ice__term_list keys = {0}, partials = {0};
    for (size_t i = 0; i < total; i++) {
        const ice__term *key = NULL;
        bool is_own = i - self->first < self->width;
        /* Floats that group together, as 0 and -0 do, may differ to the terms above. */
        if (is_own ? is_key[i] && (ice__is_float(self->join->schema.fields[i].type) ||
                                   ice__is_nested(self->join->schema.fields[i].type))
                   : is_value[i])
            return NULL;
        if (!is_own || !is_key[i]) continue;
        positions[i] = self->first + keys.count;
        ICE__TRY(ice__node_column(planner, input, i - self->first, &key));
        ICE__TRY(ice__term_list_add(planner->arena, &keys, key));
    }
    for (size_t i = 0; i < self->aggregates.count; i++) {
        const ice__term *partial = self->aggregates.items[i];
        if (!can_be_early(self, partial)) return NULL;
        ICE__TRY(ice__term_shift(planner, partial, 0, -(ptrdiff_t)self->first, &partial));
        ICE__TRY(ice__term_list_add(planner->arena, &partials, partial));
    }
    if (!keys.count) return NULL;
    return ice__node_over(
        planner, input,
        (ice__node){ICE__GROUP, .keys = ice__terms_of(keys), .terms = ice__terms_of(partials)},
        out);
}

static ice_error *or_else(const ice__planner *planner, int64_t otherwise, const ice__term **term) {
    const ice__term *constant = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &otherwise, &constant));
    return ice__term_call(planner, "coalesce", ICE__TERMS(*term, constant), term);
}

/* `*node` is the new join, whose partial results start at column `first`. */
static ice_error *group_late(const split *self, ice__terms keys, size_t first,
                             const ice__node **node) {
    const ice__planner *planner = self->planner;
    ice__term_list totals = {0}, results = {0};
    for (size_t i = 0; i < self->aggregates.count; i++) {
        const ice__term *whole = self->aggregates.items[i], *total = NULL;
        ICE__TRY(ice__node_column(planner, *node, first + i, &total));
        if (!whole->args.count && pads_side(self)) ICE__TRY(or_else(planner, 1, &total));
        ICE__TRY(ice__term_call(planner, is_named(whole, "count") ? "sum" : whole->function->name,
                                ICE__TERMS(total), &total));
        ICE__TRY(ice__term_list_add(planner->arena, &totals, total));
    }
    ICE__TRY(ice__node_over(planner, *node,
                            (ice__node){ICE__GROUP, .keys = keys, .terms = ice__terms_of(totals)},
                            node));
    ICE__TRY(ice__node_columns(planner, *node, &results));
    const char **names = NULL;
    ICE__NEW(names, planner->arena, results.count);
    for (size_t i = 0; i < results.count; i++) {
        names[i] = self->group->schema.fields[i].name;
        if (i >= keys.count && is_named(self->aggregates.items[i - keys.count], "count"))
            ICE__TRY(or_else(planner, 0, &results.items[i]));
        ICE__TRY(ice__term_cast(planner, results.items[i], self->group->schema.fields[i].type,
                                false, &results.items[i]));
    }
    return ice__node_over(
        planner, *node, (ice__node){ICE__PROJECT, .terms = ice__terms_of(results), .names = names},
        node);
}

static ice_error *try_side(ice__estimator *estimator, const split *self, const ice__node **out) {
    const ice__planner *planner = self->planner;
    const ice__node *inputs[] = {self->join->inputs[0], self->join->inputs[1]}, *early = NULL;
    size_t *positions = NULL;
    ICE__NEW_ZEROED(positions, planner->arena, self->join->schema.count);
    ICE__TRY(make_early_group(self, positions, &early));
    if (!early) return NULL;
    ice__estimate rows, groups, joined;
    ICE__TRY(ice__estimate_of(estimator, inputs[self->side], &rows));
    ICE__TRY(ice__estimate_of(estimator, early, &groups));
    ICE__TRY(ice__estimate_of(estimator, self->join, &joined));
    if (groups.rows > MOST_GROUPS || groups.rows * LEAST_ROWS_A_GROUP > rows.rows ||
        joined.rows < rows.rows * LEAST_SHARE_JOINED)
        return NULL;

    size_t other_first = self->side ? 0 : self->width,
           other_start = self->side ? 0 : early->schema.count;
    for (size_t i = 0; i < inputs[!self->side]->schema.count; i++)
        positions[other_first + i] = other_start + i;
    inputs[self->side] = early;
    ice__terms conditions, keys;
    ICE__TRY(ice__terms_renumber(planner, self->join->terms, positions, &conditions));
    ICE__TRY(ice__terms_renumber(planner, self->keys, positions, &keys));
    ICE__TRY(ice__node_join(planner, self->join->join, inputs[0], inputs[1], conditions, out));
    ICE__TRY(group_late(self, keys, self->first + early->keys.count, out));
    return ice__stand_in_for(planner, self->group, *out, out);
}

static ice_error *split_group(void *context, const ice__node *node, const ice__node **out) {
    ice__estimator *estimator = context;
    if (node->kind != ICE__GROUP || node->is_volatile || !node->terms.count) return NULL;
    split self = {estimator->planner, node, node->inputs[0], node->keys, node->terms};
    for (; self.join->kind == ICE__PROJECT && !self.join->shared;
         self.join = self.join->inputs[0]) {
        ICE__TRY(ice__terms_substitute(self.planner, self.keys, self.join->terms, &self.keys));
        ICE__TRY(ice__terms_substitute(self.planner, self.aggregates, self.join->terms,
                                       &self.aggregates));
    }
    if (self.join->kind != ICE__JOIN || self.join->shared || self.join->join > ICE__JOIN_RIGHT)
        return NULL;
    const ice__node *replacement = NULL;
    for (; self.side < 2 && !replacement; self.first += self.width, self.side++) {
        self.width = self.join->inputs[self.side]->schema.count;
        ICE__TRY(try_side(estimator, &self, &replacement));
    }
    if (replacement) *out = replacement;
    return NULL;
}

ice_error *ice__group_early(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    return ice__node_rewrite(planner, root, split_group,
                             &(ice__estimator){planner, {planner->arena}}, out);
}
