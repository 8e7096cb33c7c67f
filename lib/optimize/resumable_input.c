/* The part of a plan between a resumable node and its feeds. */
#include "column/cell.h"
#include "io/stretches.h"
#include "optimize/resumable.h"
#include "plan/conditions.h"
#include "plan/function.h"

/* The distinct values that a state holds grow with each column that they are taken over. */
#define MOST_DISTINCT_COLUMNS 2
/* The sides of a join are looked at as trees, up to this many nodes. */
#define MOST_VISITS 256

static const char too_complex[] = "its input has too many steps to follow";

/* About how many rows the scans below have, or -1 if that takes too long to tell. */
static double rows_below(const ice__node *node, size_t *budget) {
    double rows = node->kind == ICE__SCAN ? node->source->estimated_rows : 0;
    if (!*budget) return -1;
    --*budget;
    for (size_t i = 0; i < node->input_count && rows >= 0; i++) {
        double below = rows_below(node->inputs[i], budget);
        rows = below < 0 ? -1 : rows + below;
    }
    return rows;
}

/* The input of a join whose rows it treats one by one, the larger if both; or ICE__NONE. */
static size_t flowing_side(const ice__node *join) {
    size_t budget = MOST_VISITS;
    double left = rows_below(join->inputs[0], &budget),
           right = rows_below(join->inputs[1], &budget);
    if (left < 0 || right < 0) return ICE__NONE;
    return join->join == ICE__JOIN_RIGHT || (join->join == ICE__JOIN_INNER && right > left);
}

static const char *find_feeds(const ice__node *node, bool is_shared, ice__resumable *out);

static const char *follow_join(const ice__node *join, bool is_shared, ice__resumable *out) {
    if (join->join == ICE__JOIN_OUTER) return "a new row can take back a row of an outer join";
    if (is_shared) return "other steps need all the rows of the join below it";
    size_t side = flowing_side(join);
    if (side == ICE__NONE || out->fixed_count == ICE__MOST_FEEDS) return too_complex;
    out->fixed[out->fixed_count++] = join->inputs[!side];
    return find_feeds(join->inputs[side], false, out);
}

static const char *find_feeds(const ice__node *node, bool is_shared, ice__resumable *out) {
    const char *obstacle = NULL;
    is_shared |= node->shared && node != out->node;
    switch (node->kind) {
    case ICE__SCAN:
        if (out->feed_count == ICE__MOST_FEEDS) return too_complex;
        out->is_shared[out->feed_count] = is_shared;
        out->feeds[out->feed_count++] = node;
        return ice__file_set_traits_of(node->source, &(ice__file_set_traits){0})
                   ? NULL
                   : "its rows come from a stored result or state";
    case ICE__FILTER:
    case ICE__PROJECT:
    case ICE__UNNEST:
    case ICE__UNION:
        for (size_t i = 0; i < node->input_count && !obstacle; i++)
            obstacle = find_feeds(node->inputs[i], is_shared, out);
        return obstacle;
    case ICE__JOIN: return follow_join(node, is_shared, out);
    default: return "a new row can change the other rows of its input";
    }
}

static bool reads(const ice__node *node, const ice__source *source) {
    bool found =
        node->kind == ICE__SCAN && ice__digest_equal(node->source->identity, source->identity);
    for (size_t i = 0; i < node->input_count && !found; i++) found = reads(node->inputs[i], source);
    return found;
}

static const char *check_joins(const ice__resumable *self) {
    for (size_t i = 0; i < self->fixed_count; i++) {
        for (size_t j = 0; j < self->feed_count; j++) {
            if (reads(self->fixed[i], self->feeds[j]->source))
                return "both sides of a join read the same files";
        }
    }
    return NULL;
}

static const char *check_aggregates(const ice__node *group, ice__resumable *out) {
    size_t distinct_columns = 0;
    for (size_t i = 0; i < group->terms.count; i++) {
        const ice__term *term = group->terms.items[i];
        if (term->aggregator->of_groups) return "an aggregate needs all of a group's values";
        out->depends_on_order |= term->aggregator->wants_position;
        distinct_columns += term->distinct ? term->args.count + (term->where != NULL) : 0;
    }
    /* Distinct values split a group's state within a segment, and the parts would have no order. */
    return distinct_columns <= (out->depends_on_order ? 0 : MOST_DISTINCT_COLUMNS)
               ? NULL
               : "its distinct values would make the state too large";
}

static bool bounds_from_above(const ice__term *term, int64_t *bound) {
    bool is_strict = ice__term_calls(term, "lt");
    if (!is_strict && !ice__term_calls(term, "le")) return false;
    const ice__term *value = term->args.items[0], *limit = term->args.items[1];
    if (limit->kind != ICE__TERM_CONSTANT || ice__term_is_null(limit) ||
        !ice__type_equal(value->type, limit->type) ||
        (value->type->storage != ICE__I64 && value->type->storage != ICE__I32))
        return false;
    return !__builtin_add_overflow(ice__cell_integer(&limit->value, 0), !is_strict, bound);
}

/* Prefers a bound on a time to one on a number. */
static void find_cutoff(ice__resumable *self) {
    ice__file_set_traits traits = {0};
    (void)ice__file_set_traits_of(self->feeds[0]->source, &traits);
    if (self->feed_count > 1 || !traits.is_text || traits.has_path_columns) return;
    for (const ice__node *node = self->node->inputs[0]; node->kind != ICE__SCAN;
         node = node->inputs[node->kind == ICE__JOIN ? flowing_side(node) : 0]) {
        for (size_t i = 0; node->kind == ICE__FILTER && i < node->terms.count; i++) {
            const ice__term *term = node->terms.items[i];
            int64_t bound = 0;
            if (bounds_from_above(term, &bound) &&
                (!self->cutoff.filter || !ice__is_numeric(term->args.items[0]->type)))
                self->cutoff = (ice__cutoff){node, i, bound};
        }
    }
}

static const char *check_order_keys(const ice__node *fold) {
    for (size_t i = 0; i < fold->order.count; i++) {
        if (!ice__fold_can_keep(fold->order.items[i]->type))
            return "it is ordered by binary or nested values";
    }
    return NULL;
}

static const char *check_node(const ice__node *node, ice__resumable *out) {
    out->depends_on_order = node->kind != ICE__GROUP;
    switch (node->kind) {
    case ICE__GROUP: out->kind = ICE__STATE_OF_GROUPS; return check_aggregates(node, out);
    case ICE__FOLD: out->kind = ICE__STATE_OF_FOLD; return check_order_keys(node);
    case ICE__SORT:
        out->kind = ICE__STATE_OF_TOP;
        return node->limit <= UINT32_MAX ? NULL : "a sort needs all its rows";
    case ICE__FILTER:
    case ICE__PROJECT: out->kind = ICE__STATE_OF_ROWS; return NULL;
    default: return "it keeps no state of its own";
    }
}

static const ice__node *input_of(const ice__resumable *self) {
    return self->kind == ICE__STATE_OF_ROWS ? self->node : self->node->inputs[0];
}

const char *ice__find_resumable(const ice__node *node, ice__resumable *out) {
    *out = (ice__resumable){node};
    if (!node->cacheable) return "it cannot be stored";
    const char *obstacle = check_node(node, out);
    if (!obstacle) obstacle = find_feeds(input_of(out), false, out);
    if (!obstacle) obstacle = check_joins(out);
    if (!obstacle && node->kind == ICE__FOLD && node->order.count) find_cutoff(out);
    return obstacle;
}

typedef struct rebuilder {
    const ice__planner *planner;
    ice__cutoff cutoff;
    ice__substitutes with; /* its feeds and fixed nodes are those still to come */
} rebuilder;

ice_error *ice__move_column_to_end(const ice__planner *planner, size_t column,
                                   const ice__node **node) {
    size_t count = (*node)->schema.count, *positions = NULL;
    ICE__NEW(positions, planner->arena, count);
    for (size_t i = 0; i < count; i++) positions[i] = i + 1 == count ? column : i + (i >= column);
    return ice__node_pick(planner, *node, positions, count, node);
}

static ice_error *replace_cutoff(const rebuilder *self, const ice__node *input,
                                 const ice__term **conjunct) {
    const ice__term *args[] = {(*conjunct)->args.items[0], NULL};
    ice__term draft = *self->with.cutoff;
    if (self->with.segmented)
        ICE__TRY(ice__node_column(self->planner, input, input->schema.count - 1, &args[1]));
    draft.args = (ice__terms){args, 1 + self->with.segmented};
    return ice__term_make(self->planner, &draft, conjunct);
}

/* Makes the terms pass on or skip the segment, and says where it is among the node's columns. */
static ice_error *carry_segment(const ice__planner *planner, const ice__node *node, size_t side,
                                const ice__node *input, ice__term_list *terms, size_t *segment) {
    *segment = node->inputs[0]->schema.count + (side ? node->inputs[1]->schema.count : 0);
    for (size_t i = 0; node->kind == ICE__JOIN && i < terms->count; i++)
        ICE__TRY(ice__term_shift(planner, terms->items[i], *segment, 1, &terms->items[i]));
    if (node->kind != ICE__PROJECT) return NULL;
    const ice__term *column = NULL;
    ICE__TRY(ice__node_column(planner, input, *segment, &column));
    *segment = terms->count;
    return ice__term_list_add(planner->arena, terms, column);
}

static ice_error *rebuild(rebuilder *self, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = self->planner;
    if (node->kind == ICE__SCAN) {
        *out = *self->with.feeds++;
        return NULL;
    }
    const ice__node **inputs = ice__arena_alloc(planner->arena, node->input_count, sizeof(void *));
    ICE__NEED(inputs);
    size_t side = node->kind == ICE__JOIN ? flowing_side(node) : 0, segment = 0;
    if (node->kind == ICE__JOIN) inputs[!side] = *self->with.fixed++;
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->kind != ICE__JOIN || i == side)
            ICE__TRY(rebuild(self, node->inputs[i], &inputs[i]));
    }
    ice__node draft = *node;
    ice__term_list terms = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &terms, node->terms));
    if (node == self->cutoff.filter && self->with.cutoff)
        ICE__TRY(replace_cutoff(self, inputs[0], &terms.items[self->cutoff.conjunct]));
    if (self->with.segmented) {
        ICE__TRY(carry_segment(planner, node, side, inputs[0], &terms, &segment));
        draft.names = NULL;
    }
    draft.inputs = inputs;
    draft.terms = ice__terms_of(terms);
    ICE__TRY(ice__node_make(planner, &draft, out));
    return self->with.segmented ? ice__move_column_to_end(planner, segment, out) : NULL;
}

ice_error *ice__resumable_input(const ice__planner *planner, const ice__resumable *self,
                                ice__substitutes with, const ice__node **out) {
    return rebuild(&(rebuilder){planner, self->cutoff, with}, input_of(self), out);
}

ice_error *ice__resumable_key(const ice__planner *planner, const ice__resumable *self,
                              ice__digest *out) {
    static const ice__function any_bound = {"cutoff"};
    const ice__node *node = self->node, *input = NULL;
    if (self->cutoff.filter) {
        ice__term call = {ICE__TERM_CALL, ICE__TYPE(BOOL), .function = &any_bound};
        ICE__TRY(ice__resumable_input(
            planner, self, (ice__substitutes){self->feeds, self->fixed, false, &call}, &input));
        ICE__TRY(ice__node_with_inputs(planner, node, &input, &node));
    }
    *out = node->shape;
    for (size_t i = 0; i < self->feed_count; i++) ice__digest_add(out, self->feeds[i]->shape);
    return NULL;
}
