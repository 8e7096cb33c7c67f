/* The part of a plan between a resumable node and its feeds. */
#include "io/stretches.h"
#include "optimize/resumable.h"
#include "plan/conditions.h"

/* The distinct values that a state holds grow with each column that they are taken over. */
#define MOST_DISTINCT_COLUMNS 2

/* About how many rows the scans below have, or -1 if any node is shared with the rest of the plan.
 */
static double rows_below(const ice__node *node, size_t *budget) {
    double rows = node->kind == ICE__SCAN ? node->source->estimated_rows : 0;
    if (node->shared || !*budget) return -1;
    --*budget;
    for (size_t i = 0; i < node->input_count && rows >= 0; i++) {
        double below = rows_below(node->inputs[i], budget);
        rows = below < 0 ? -1 : rows + below;
    }
    return rows;
}

/* The input of a join whose rows it treats one by one, the larger if both; or ICE__NONE. */
static size_t flowing_side(const ice__node *join) {
    size_t budget = 256;
    double left = rows_below(join->inputs[0], &budget),
           right = rows_below(join->inputs[1], &budget);
    if (left < 0 || right < 0 || join->join == ICE__JOIN_OUTER) return ICE__NONE;
    return join->join == ICE__JOIN_RIGHT || (join->join == ICE__JOIN_INNER && right > left);
}

static bool find_feeds(const ice__node *node, ice__resumable *out) {
    ice__file_set_traits traits;
    if (node->shared) return false;
    switch (node->kind) {
    case ICE__SCAN:
        if (out->feed_count == ICE__MOST_FEEDS) return false;
        out->feeds[out->feed_count++] = node;
        /* A single columnar file can only be the same or not, which a stored result covers. */
        return ice__file_set_traits_of(node->source, &traits) &&
               (traits.is_text || node->source->file_count > 1);
    case ICE__FILTER:
    case ICE__PROJECT:
    case ICE__UNNEST:
    case ICE__UNION:
        for (size_t i = 0; i < node->input_count; i++) {
            if (!find_feeds(node->inputs[i], out)) return false;
        }
        return true;
    case ICE__JOIN: {
        size_t side = flowing_side(node);
        if (side == ICE__NONE || out->fixed_count == ICE__MOST_FEEDS) return false;
        out->fixed[out->fixed_count++] = node->inputs[!side];
        return find_feeds(node->inputs[side], out);
    }
    default: return false;
    }
}

static bool has_small_states(const ice__node *group, ice__resumable *out) {
    size_t distinct_columns = 0;
    for (size_t i = 0; i < group->terms.count; i++) {
        const ice__term *term = group->terms.items[i];
        if (term->aggregator->of_groups) return false;
        out->depends_on_order |= term->aggregator->wants_position;
        distinct_columns += term->distinct ? term->args.count + (term->where != NULL) : 0;
    }
    /* Distinct values split a group's state within a segment, and the parts would have no order. */
    return distinct_columns <= (out->depends_on_order ? 0 : MOST_DISTINCT_COLUMNS);
}

bool ice__find_resumable(const ice__node *node, ice__resumable *out) {
    *out = (ice__resumable){node, .depends_on_order = node->kind != ICE__GROUP,
                            .keeps_segments = node->kind == ICE__GROUP};
    bool fits = node->kind == ICE__GROUP  ? has_small_states(node, out)
                : node->kind == ICE__SORT ? node->limit != ICE__NO_LIMIT
                                          : node->kind == ICE__FOLD && node->keys.count;
    /* A fold keeps its order keys as states, and only numbers leave it as fast as it was. */
    for (size_t i = 0; node->kind == ICE__FOLD && i < node->order.count; i++) {
        const ice__type *type = node->order.items[i]->type;
        fits &= type->storage == ICE__I64 || type->storage == ICE__F64 || type->kind == ICE__DATE;
    }
    return fits && node->cacheable && find_feeds(node->inputs[0], out);
}

typedef struct rebuilder {
    const ice__planner *planner;
    const ice__node *const *feeds, *const *fixed; /* those still to come */
    bool segmented;
} rebuilder;

ice_error *ice__move_column_to_end(const ice__planner *planner, size_t column,
                                   const ice__node **node) {
    size_t count = (*node)->schema.count, *positions = NULL;
    ICE__NEW(positions, planner->arena, count);
    for (size_t i = 0; i < count; i++) positions[i] = i + 1 == count ? column : i + (i >= column);
    return ice__node_pick(planner, *node, positions, count, node);
}

static ice_error *rebuild(rebuilder *self, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = self->planner;
    if (node->kind == ICE__SCAN) {
        *out = *self->feeds++;
        return NULL;
    }
    const ice__node **inputs = ice__arena_alloc(planner->arena, node->input_count, sizeof(void *));
    ICE__NEED(inputs);
    size_t side = node->kind == ICE__JOIN ? flowing_side(node) : 0;
    if (node->kind == ICE__JOIN) inputs[!side] = *self->fixed++;
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->kind != ICE__JOIN || i == side)
            ICE__TRY(rebuild(self, node->inputs[i], &inputs[i]));
    }
    if (!self->segmented) return ice__node_with_inputs(planner, node, inputs, out);

    ice__node draft = *node;
    ice__term_list terms = {0};
    size_t segment = node->inputs[0]->schema.count + (side ? node->inputs[1]->schema.count : 0);
    ICE__TRY(ice__term_list_add_all(planner->arena, &terms, node->terms));
    for (size_t i = 0; node->kind == ICE__JOIN && i < terms.count; i++)
        ICE__TRY(ice__term_shift(planner, terms.items[i], segment, 1, &terms.items[i]));
    if (node->kind == ICE__PROJECT) {
        const ice__term *column = NULL;
        ICE__TRY(ice__node_column(planner, inputs[0], segment, &column));
        segment = terms.count;
        ICE__TRY(ice__term_list_add(planner->arena, &terms, column));
    }
    draft.inputs = inputs;
    draft.terms = ice__terms_of(terms);
    draft.names = NULL;
    ICE__TRY(ice__node_make(planner, &draft, out));
    return ice__move_column_to_end(planner, segment, out);
}

ice_error *ice__resumable_input(const ice__planner *planner, const ice__resumable *self,
                                const ice__node *const *feeds, const ice__node *const *fixed,
                                bool segmented, const ice__node **out) {
    return rebuild(&(rebuilder){planner, feeds, fixed, segmented}, self->node->inputs[0], out);
}
