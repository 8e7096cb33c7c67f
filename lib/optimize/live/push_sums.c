/* Higher-order maintenance. An aggregate over inner joins becomes a tree of partial views: a sum of
 * one table's values is taken on that table, by the variables that the rest still needs, and again
 * after each join that uses some up. A change then meets partial sums, and not the rows behind
 * them. The table's minima and maxima go along, since they would otherwise need those rows.
 *
 * Tables that add no variable to a neighbour are joined first, so the joins run from the rim
 * inwards, towards the aggregate's keys. Where none is left, the optimiser's order stands. */
#include "optimize/live/factors.h"
#include "optimize/live/join_keys.h"
#include "optimize/live/passes.h"
#include "plan/coerce.h"
#include "plan/conditions.h"
#include "plan/expr.h"

/* Some of the tables, joined. */
typedef struct part {
    const ice__node *node;
    ice__factor_set factors;
    size_t *places; /* of each variable in the node, then of each partial; or ICE__NONE */
} part;

/* How one of the aggregates is computed. */
typedef struct route {
    const ice__term *term; /* over variables */
    ice__factor_set reads;
    ice__factor_set owner; /* the table that it is pushed to; or 0 */
    size_t sum, count; /* the partials that it is made of, or ICE__NONE; an extreme is a `sum` */
} route;

typedef struct pusher {
    const ice__planner *planner;
    ice__product product;
    size_t width; /* of all the tables */
    ice__terms keys;
    route *routes;
    size_t route_count;
    ice__term_list partials; /* aggregates over variables */
    ice__factor_set *partial_owners;
    part parts[ICE__MOST_FACTORS];
    size_t part_count;
} pusher;

static bool is_one_of(const ice__term *term, const char *functions) {
    return ice__keyword_position(functions, term->function->name) != ICE__NONE;
}

static bool is_extreme(const ice__term *term) { return is_one_of(term, "min,max"); }

/* ---- Which aggregates go down -----------------------------------------------------------------
 */

/* Below the joins a term also sees rows without a match. */
static ice_error *can_go_down(const pusher *self, const route *way, bool *out) {
    const ice__term *term = way->term;
    bool fails = false;
    ICE__TRY(ice__may_reject_values(self->planner, term, &fails));
    *out = !fails && !term->distinct && __builtin_popcount(way->reads) == 1 &&
           (is_one_of(term, "count") || is_extreme(term) ||
            (is_one_of(term, "sum,mean") && term->args.items[0]->type->kind <= ICE__DECIMAL));
    return NULL;
}

static ice_error *plan_route(pusher *self, const ice__term *term, route *out) {
    const ice__product *product = &self->product;
    ice__terms terms;
    bool *used = NULL, goes_down = false;
    *out = (route){.sum = ICE__NONE, .count = ICE__NONE};
    ICE__NEW_ZEROED(used, self->planner->arena, self->width);
    ICE__TRY(ice__terms_substitute(self->planner, ICE__TERMS(term), product->outputs, &terms));
    ICE__TRY(ice__terms_mark_columns(self->planner, terms, used));
    for (size_t i = 0; i < product->factor_count; i++) {
        if (memchr(used + product->first_columns[i], true, product->factors[i]->schema.count))
            out->reads |= (ice__factor_set)1 << i;
    }
    ICE__TRY(ice__terms_renumber(self->planner, terms, product->variable_of, &terms));
    out->term = terms.items[0];
    ICE__TRY(can_go_down(self, out, &goes_down));
    if (goes_down) out->owner = out->reads;
    return NULL;
}

static ice_error *add_partial(pusher *self, const route *way, const char *function, size_t *out) {
    const ice__term *term = NULL;
    ice__terms args = way->term->args;
    /* Only the whole sum has to fit its type. */
    if (strcmp(function, "sum") == 0 && args.items[0]->type->kind == ICE__INT64) {
        const ice__type *wide = ice__decimal_type(self->planner->arena, ICE__MAX_DECIMAL_DIGITS, 0);
        ICE__NEED(wide);
        ICE__TRY(ice__term_cast(self->planner, args.items[0], wide, false, &term));
        args.items = &term;
    }
    const ice__term *partial = NULL;
    ICE__TRY(ice__term_call(self->planner, function, args, &partial));
    ice__term draft = *partial;
    draft.where = way->term->where;
    ICE__TRY(ice__term_make(self->planner, &draft, &partial));
    ICE__TRY(ice__term_list_intern(self->planner->arena, &self->partials, partial, out));
    self->partial_owners[*out] = way->owner;
    return NULL;
}

static ice_error *plan_partials(pusher *self) {
    /* Rows that an aggregate above has to see one by one are not worth summing below. */
    ice__factor_set seen_above = 0, summed = 0, first_owner = 0;
    route *end = self->routes + self->route_count;
    for (route *way = self->routes; way < end; way++) {
        seen_above |= way->owner ? 0 : way->reads;
        summed |= is_extreme(way->term) ? 0 : way->owner;
    }
    for (route *way = self->routes; way < end; way++) {
        way->owner &= summed & ~seen_above;
        if (!first_owner) first_owner = way->owner;
    }
    ICE__NEW(self->partial_owners, self->planner->arena, 2 * self->route_count);
    for (route *way = self->routes; way < end; way++) {
        if (!way->reads && is_one_of(way->term, "count") && !way->term->distinct)
            way->owner = first_owner;
        if (way->owner && is_extreme(way->term))
            ICE__TRY(add_partial(self, way, way->term->function->name, &way->sum));
        if (way->owner && is_one_of(way->term, "sum,mean"))
            ICE__TRY(add_partial(self, way, "sum", &way->sum));
        if (way->owner && is_one_of(way->term, "count,mean"))
            ICE__TRY(add_partial(self, way, "count", &way->count));
    }
    return NULL;
}

/* ---- Parts ------------------------------------------------------------------------------------
 */

static bool has_partials(const pusher *self, const part *of) {
    for (size_t i = 0; i < self->partials.count; i++) {
        if (self->partial_owners[i] & of->factors) return true;
    }
    return false;
}

/* Marks the variables of a part that something outside it reads. */
static ice_error *find_needed(const pusher *self, const part *of, bool **out) {
    bool *needed = NULL;
    ICE__NEW_ZEROED(needed, self->planner->arena, self->width);
    ICE__TRY(ice__terms_mark_columns(self->planner, self->keys, needed));
    ICE__TRY(
        ice__terms_mark_columns(self->planner, ice__terms_of(self->product.conditions), needed));
    for (const route *way = self->routes; way < self->routes + self->route_count; way++) {
        if (!way->owner)
            ICE__TRY(ice__terms_mark_columns(self->planner, ICE__TERMS(way->term), needed));
    }
    for (size_t factor = 0; factor < self->product.factor_count; factor++) {
        const size_t *first = &self->product.first_columns[factor];
        for (size_t i = first[0]; !(of->factors >> factor & 1) && i < first[1]; i++)
            needed[self->product.variable_of[i]] = true;
    }
    for (size_t i = 0; i < self->width; i++) needed[i] &= of->places[i] != ICE__NONE;
    *out = needed;
    return NULL;
}

/* Whether some aggregate that is not summed within a part depends on how many rows that has. */
static bool count_matters(const pusher *self, const part *of) {
    for (const route *way = self->routes; way < self->routes + self->route_count; way++) {
        if (!(way->owner & of->factors) && !way->term->distinct &&
            !is_one_of(way->term, "min,max,any,all,bit_and,bit_or"))
            return true;
    }
    return false;
}

/* A partial over the rows of a part: from its table's values, or else from a smaller partial. */
static ice_error *partial_over(const pusher *self, const part *of, size_t index,
                               const ice__term **out) {
    size_t place = of->places[self->width + index];
    if (place != ICE__NONE) {
        const ice__term *smaller = NULL, *first = self->partials.items[index];
        ICE__TRY(ice__node_column(self->planner, of->node, place, &smaller));
        return ice__term_call(self->planner, is_extreme(first) ? first->function->name : "sum",
                              ICE__TERMS(smaller), out);
    }
    ice__terms terms;
    ICE__TRY(ice__terms_renumber(self->planner, ICE__TERMS(self->partials.items[index]), of->places,
                                 &terms));
    *out = terms.items[0];
    return NULL;
}

/* Groups a part by the variables that are still needed. */
static ice_error *condense(const pusher *self, part *whole, const bool *needed) {
    const ice__planner *planner = self->planner;
    ice__term_list keys = {0}, sums = {0};
    const ice__term *term = NULL;
    size_t *places = NULL;
    ICE__NEW(places, planner->arena, self->width + self->partials.count);
    for (size_t i = 0; i < self->width; i++) {
        places[i] = needed[i] ? keys.count : ICE__NONE;
        if (!needed[i]) continue;
        ICE__TRY(ice__node_column(planner, whole->node, whole->places[i], &term));
        ICE__TRY(ice__term_list_add(planner->arena, &keys, term));
    }
    if (!keys.count) { /* with no key there would be a row even over none */
        ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &term));
        ICE__TRY(ice__term_list_add(planner->arena, &keys, term));
    }
    for (size_t i = 0; i < self->partials.count; i++) {
        bool is_here = self->partial_owners[i] & whole->factors;
        places[self->width + i] = is_here ? keys.count + sums.count : ICE__NONE;
        if (!is_here) continue;
        ICE__TRY(partial_over(self, whole, i, &term));
        ICE__TRY(ice__term_list_add(planner->arena, &sums, term));
    }
    const char **names = NULL;
    ICE__NEW_ZEROED(names, planner->arena, keys.count + sums.count);
    for (size_t i = 0; i < sums.count; i++)
        ICE__NEED(names[keys.count + i] = ice__arena_format(planner->arena, "partial%zu", i + 1));
    whole->places = places;
    ice__node group = {ICE__GROUP, .keys = ice__terms_of(keys), .terms = ice__terms_of(sums),
                       .keep_empty = count_matters(self, whole), .names = names};
    return ice__node_over(planner, whole->node, group, &whole->node);
}

static ice_error *start_part(pusher *self, size_t factor) {
    part *made = &self->parts[self->part_count++];
    size_t first = self->product.first_columns[factor];
    bool *needed = NULL;
    *made = (part){self->product.factors[factor], (ice__factor_set)1 << factor};
    ICE__NEW(made->places, self->planner->arena, self->width + self->partials.count);
    for (size_t i = 0; i < self->width + self->partials.count; i++) made->places[i] = ICE__NONE;
    for (size_t i = 0; i < made->node->schema.count; i++)
        made->places[self->product.variable_of[first + i]] = i;
    if (!has_partials(self, made)) return NULL;
    ICE__TRY(find_needed(self, made, &needed));
    return condense(self, made, needed);
}

/* ---- Joining them -----------------------------------------------------------------------------
 */

/* Whether two parts have all the variables of a condition between them. */
static ice_error *can_test(const pusher *self, const part *a, const part *b,
                           const ice__term *condition, bool *out) {
    bool *used = NULL;
    ICE__NEW_ZEROED(used, self->planner->arena, self->width);
    ICE__TRY(ice__terms_mark_columns(self->planner, ICE__TERMS(condition), used));
    *out = true;
    for (size_t i = 0; i < self->width; i++)
        *out &= !used[i] || a->places[i] != ICE__NONE || b->places[i] != ICE__NONE;
    return NULL;
}

/* Gives the conditions of a join of two parts, and takes them off the product's list. */
static ice_error *take_conditions(pusher *self, const part *a, const part *b, const size_t *places,
                                  ice__term_list *out) {
    const ice__planner *planner = self->planner;
    ice__term_list *waiting = &self->product.conditions;
    size_t count = waiting->count;
    for (size_t i = 0; i < self->width; i++) {
        if (a->places[i] == ICE__NONE || b->places[i] == ICE__NONE) continue;
        const ice__term *left = NULL, *right = NULL, *equal = NULL;
        ICE__TRY(ice__node_column(planner, a->node, a->places[i], &left));
        ICE__TRY(
            ice__term_column(planner, a->node->schema.count + b->places[i], left->type, &right));
        ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(left, right), &equal));
        ICE__TRY(ice__term_list_add(planner->arena, out, equal));
    }
    waiting->count = 0;
    for (size_t i = 0; i < count; i++) {
        ice__terms condition = {&waiting->items[i], 1};
        bool is_ready = false;
        ICE__TRY(can_test(self, a, b, condition.items[0], &is_ready));
        if (is_ready) ICE__TRY(ice__terms_renumber(planner, condition, places, &condition));
        ICE__TRY(ice__term_list_add(planner->arena, is_ready ? out : waiting, condition.items[0]));
    }
    return NULL;
}

static ice_error *join_parts(pusher *self, part *a, part *b) {
    part both = {.factors = a->factors | b->factors};
    ice__term_list conditions = {0};
    bool *needed = NULL, uses_up = false;
    ICE__NEW(both.places, self->planner->arena, self->width + self->partials.count);
    for (size_t i = 0; i < self->width + self->partials.count; i++)
        both.places[i] = a->places[i] != ICE__NONE || b->places[i] == ICE__NONE
                             ? a->places[i]
                             : a->node->schema.count + b->places[i];
    ICE__TRY(take_conditions(self, a, b, both.places, &conditions));
    ICE__TRY(ice__node_join(self->planner, ICE__JOIN_INNER, a->node, b->node,
                            ice__terms_of(conditions), &both.node));
    if (self->part_count > 2 && has_partials(self, &both)) {
        ICE__TRY(find_needed(self, &both, &needed));
        for (size_t i = 0; i < self->width; i++)
            uses_up |= both.places[i] != ICE__NONE && !needed[i];
        if (uses_up) ICE__TRY(condense(self, &both, needed));
    }
    *a = both;
    *b = self->parts[--self->part_count];
    return NULL;
}

/* Finds a part that needs to pass on nothing but variables that one other part has. Best is a pair
 * without partials, whose join the frequent changes to those then need not cross. */
static ice_error *find_rim(pusher *self, part **pair) {
    size_t fewest = SIZE_MAX;
    for (part *rim = self->parts; rim < self->parts + self->part_count; rim++) {
        bool *needed = NULL;
        ICE__TRY(find_needed(self, rim, &needed));
        if (!memchr(needed, true, self->width)) continue;
        for (part *hub = self->parts; hub < self->parts + self->part_count; hub++) {
            size_t partials = (size_t)has_partials(self, rim) + has_partials(self, hub), i = 0;
            while (i < self->width && (!needed[i] || hub->places[i] != ICE__NONE)) i++;
            if (hub == rim || i < self->width || partials >= fewest) continue;
            fewest = partials;
            pair[0] = hub;
            pair[1] = rim;
        }
    }
    return NULL;
}

static ice_error *are_related(const pusher *self, const part *a, const part *b, bool *out) {
    *out = false;
    for (size_t i = 0; i < self->width; i++)
        *out |= a->places[i] != ICE__NONE && b->places[i] != ICE__NONE;
    for (size_t i = 0; !*out && i < self->product.conditions.count; i++)
        ICE__TRY(can_test(self, a, b, self->product.conditions.items[i], out));
    return NULL;
}

/* Finds the related parts that the original tree joins first. */
static ice_error *find_next_join(pusher *self, part **pair) {
    part *end = self->parts + self->part_count;
    for (size_t i = 0; i < self->product.join_count; i++) {
        const ice__factor_set *sides = self->product.joins[i];
        for (pair[0] = self->parts; pair[0] < end; pair[0]++) {
            for (pair[1] = self->parts; pair[0]->factors & sides[0] && pair[1] < end; pair[1]++) {
                bool related = false;
                if (pair[1] != pair[0] && pair[1]->factors & sides[1])
                    ICE__TRY(are_related(self, pair[0], pair[1], &related));
                if (related) return NULL;
            }
        }
    }
    pair[0] = self->parts;
    pair[1] = self->parts + 1;
    return NULL;
}

/* ---- The aggregate on top ---------------------------------------------------------------------
 */

/* Adds an aggregate to those of the top node, and gives its column there. */
static ice_error *top_column(const pusher *self, const ice__term *aggregate, ice__term_list *top,
                             const ice__term **out) {
    size_t index = 0;
    ICE__TRY(ice__term_list_intern(self->planner->arena, top, aggregate, &index));
    return ice__term_column(self->planner, self->keys.count + index, aggregate->type, out);
}

static ice_error *total_of(const pusher *self, size_t partial, const ice__type *type,
                           ice__term_list *top, const ice__term **out) {
    ICE__TRY(partial_over(self, self->parts, partial, out));
    ICE__TRY(top_column(self, *out, top, out));
    return ice__term_cast(self->planner, *out, type, false, out);
}

static ice_error *result_of(const pusher *self, const route *way, ice__term_list *top,
                            const ice__term **out) {
    const ice__term *sum = NULL, *count = NULL, *zero = NULL;
    if (!way->owner) {
        ice__terms terms;
        ICE__TRY(
            ice__terms_renumber(self->planner, ICE__TERMS(way->term), self->parts->places, &terms));
        return top_column(self, terms.items[0], top, out);
    }
    if (way->sum != ICE__NONE) ICE__TRY(total_of(self, way->sum, way->term->type, top, &sum));
    if (way->count != ICE__NONE) ICE__TRY(total_of(self, way->count, way->term->type, top, &count));
    *out = sum;
    if (!count) return NULL;
    if (sum) return ice__term_call(self->planner, "div", ICE__TERMS(sum, count), out);
    ICE__TRY(ice__term_literal(self->planner, count->type, &(int64_t){0}, &zero));
    return ice__term_call(self->planner, "coalesce", ICE__TERMS(count, zero), out);
}

static ice_error *finish(const pusher *self, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = self->planner;
    ice__term_list columns = {0}, top = {0};
    ice__node group = {ICE__GROUP};
    ICE__TRY(ice__node_columns(planner, node, &columns));
    for (size_t i = 0; i < self->route_count; i++)
        ICE__TRY(result_of(self, &self->routes[i], &top, &columns.items[self->keys.count + i]));
    ICE__TRY(ice__terms_renumber(planner, self->keys, self->parts->places, &group.keys));
    group.terms = ice__terms_of(top);
    group.shared = node->shared;
    ICE__TRY(ice__node_over(planner, self->parts->node, group, out));
    return ice__project_as(planner, *out, ice__terms_of(columns), node->schema, out);
}

static bool sums_without_order(const ice__node *node) {
    bool sums = false;
    for (size_t i = 0; node->kind == ICE__GROUP && i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        if (term->function->flags & ICE__TAKES_ORDER) return false;
        sums |= is_one_of(term, "sum,mean,count");
    }
    return sums;
}

static ice_error *push(void *planner, const ice__node *node, const ice__node **out) {
    if (!sums_without_order(node)) return NULL;
    pusher self = {planner, .route_count = node->terms.count};
    ICE__TRY(ice__product_of(planner, node->inputs[0], &self.product));
    if (self.product.factor_count < 2) return NULL;
    self.width = ice__product_width(&self.product);
    ICE__TRY(ice__terms_substitute(planner, node->keys, self.product.outputs, &self.keys));
    ICE__TRY(ice__terms_renumber(planner, self.keys, self.product.variable_of, &self.keys));
    ICE__NEW(self.routes, self.planner->arena, self.route_count);
    for (size_t i = 0; i < self.route_count; i++)
        ICE__TRY(plan_route(&self, node->terms.items[i], &self.routes[i]));
    ICE__TRY(plan_partials(&self));
    for (size_t i = 0; i < self.product.factor_count; i++) ICE__TRY(start_part(&self, i));
    while (self.part_count > 1) {
        part *pair[2] = {0};
        ICE__TRY(find_rim(&self, pair));
        if (!pair[0]) ICE__TRY(find_next_join(&self, pair));
        ICE__TRY(join_parts(&self, pair[0], pair[1]));
    }
    return finish(&self, node, out);
}

ice_error *ice__push_sums(const ice__planner *planner, const ice__node *root,
                          const ice__node **out) {
    return ice__node_rewrite(planner, root, push, (void *)planner, out);
}
