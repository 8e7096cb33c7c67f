#include "optimize/live/factors.h"

#include "optimize/join_graph.h"

/* Projections among the joins move up, into the terms that read them, if they are this shallow. */
#define DEEPEST_MOVED_TERM 32
#define MOST_MOVED_PROJECTIONS 4

typedef struct flattener {
    const ice__planner *planner;
    ice__product *product;
    size_t factors_promised;
    ice__term_list conditions;
} flattener;

static bool is_shallow(const ice__node *node) {
    bool shallow = node->kind == ICE__PROJECT && !node->shared;
    for (size_t i = 0; shallow && i < node->terms.count; i++)
        shallow = node->terms.items[i]->depth <= DEEPEST_MOVED_TERM;
    return shallow;
}

static bool has_join_on_top(const ice__node *node) {
    for (size_t i = 0; i < MOST_MOVED_PROJECTIONS && is_shallow(node); i++) node = node->inputs[0];
    return !node->shared && ice__join_can_move(node) && node->join == ICE__JOIN_INNER;
}

static ice_error *add_factor(flattener *self, const ice__node *node, ice__term_list *out) {
    ice__product *product = self->product;
    size_t first = ice__product_width(product);
    product->factors[product->factor_count++] = node;
    product->first_columns[product->factor_count] = first + node->schema.count;
    for (size_t i = 0; i < node->schema.count; i++) {
        const ice__term *column = NULL;
        ICE__TRY(ice__term_column(self->planner, first + i, node->schema.fields[i].type, &column));
        ICE__TRY(ice__term_list_add(self->planner->arena, out, column));
    }
    return NULL;
}

/* Adds a term for each of the node's columns. */
static ice_error *flatten(flattener *self, const ice__node *node, ice__term_list *out) {
    ice__product *product = self->product;
    if (!has_join_on_top(node) || self->factors_promised == ICE__MOST_FACTORS)
        return add_factor(self, node, out);
    ice__term_list inputs = {0};
    ice__factor_set sides[2] = {0};
    ice__terms terms;
    self->factors_promised += node->kind == ICE__JOIN;
    for (size_t i = 0; i < node->input_count; i++) {
        size_t first = product->factor_count;
        ICE__TRY(flatten(self, node->inputs[i], &inputs));
        for (; first < product->factor_count; first++) sides[i] |= (ice__factor_set)1 << first;
    }
    ICE__TRY(ice__terms_substitute(self->planner, node->terms, ice__terms_of(inputs), &terms));
    if (node->kind == ICE__PROJECT) return ice__term_list_add_all(self->planner->arena, out, terms);
    memcpy(product->joins[product->join_count++], sides, sizeof sides);
    ICE__TRY(ice__term_list_add_all(self->planner->arena, &self->conditions, terms));
    return ice__term_list_add_all(self->planner->arena, out, ice__terms_of(inputs));
}

/* Whether either column can stand for the other wherever the condition holds. */
static bool makes_the_same(const ice__term *condition) {
    if (!ice__term_calls(condition, "eq") || condition->args.count != 2) return false;
    const ice__term *a = condition->args.items[0], *b = condition->args.items[1];
    return a->kind == ICE__TERM_COLUMN && b->kind == ICE__TERM_COLUMN &&
           ice__type_equal(a->type, b->type) &&
           (a->type->storage <= ICE__I128 || a->type->storage == ICE__TEXT);
}

static bool share_a_factor(const ice__product *product, size_t a, size_t b) {
    for (size_t factor = 0; factor < product->factor_count; factor++) {
        bool has_a = false, has_b = false;
        for (size_t i = product->first_columns[factor]; i < product->first_columns[factor + 1];
             i++) {
            has_a |= product->variable_of[i] == a;
            has_b |= product->variable_of[i] == b;
        }
        if (has_a && has_b) return true;
    }
    return false;
}

/* No table gets two columns of one variable: such an equality stays a condition. */
static ice_error *find_variables(const flattener *self) {
    ice__product *product = self->product;
    size_t width = ice__product_width(product);
    ice__term_list others = {0};
    ice__terms renumbered;
    ICE__NEW(product->variable_of, self->planner->arena, width);
    for (size_t i = 0; i < width; i++) product->variable_of[i] = i;
    for (size_t i = 0; i < self->conditions.count; i++) {
        const ice__term *condition = self->conditions.items[i];
        size_t a = 0, b = 0;
        if (makes_the_same(condition)) {
            a = product->variable_of[condition->args.items[0]->index];
            b = product->variable_of[condition->args.items[1]->index];
        }
        if (a == b || share_a_factor(product, a, b)) {
            ICE__TRY(ice__term_list_add(self->planner->arena, &others, condition));
            continue;
        }
        for (size_t column = 0; column < width; column++) {
            if (product->variable_of[column] == b) product->variable_of[column] = a;
        }
    }
    ICE__TRY(ice__terms_renumber(self->planner, ice__terms_of(others), product->variable_of,
                                 &renumbered));
    return ice__term_list_add_all(self->planner->arena, &product->conditions, renumbered);
}

ice_error *ice__product_of(const ice__planner *planner, const ice__node *root, ice__product *out) {
    flattener self = {planner, out, 1};
    ice__term_list outputs = {0};
    *out = (ice__product){0};
    ICE__TRY(flatten(&self, root, &outputs));
    out->outputs = ice__terms_of(outputs);
    /* In another place such a condition would see other rows. */
    for (size_t i = 0; i < self.conditions.count; i++) {
        if (self.conditions.items[i]->can_fail) out->factor_count = 1;
    }
    return out->factor_count > 1 ? find_variables(&self) : NULL;
}
