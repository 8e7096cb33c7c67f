/* Reads a file once where a join's two sides both read it, for the same few keys.
 *
 * In `lines.join(few_parts, "part")`, filtered by an aggregate of `lines` for the same part, both
 * scans of `lines` matter only where the part is one of the few. One scan, semi-joined with those,
 * is small enough to keep for both, and decoding a compressed column is most of what a scan costs.
 */
#include "optimize/estimates.h"
#include "optimize/join_passes.h"
#include "plan/conditions.h"
#include "plan/function.h"

#define LARGEST_SHARE_KEPT 0.02
#define LONGEST_PATH 32

/* The way down from a column of a node to the scan that it comes from. */
typedef struct path {
    const ice__node *nodes[LONGEST_PATH];
    size_t columns[LONGEST_PATH];
    size_t turns[LONGEST_PATH]; /* the input that the way goes on in */
    size_t length;
} path;

/* Goes one step down, where dropping the input's rows with some value of the column drops just the
 * node's rows with that value. */
static bool step_down(const ice__node *node, size_t *column, size_t *input) {
    ice__terms passed = node->kind == ICE__GROUP ? node->keys : node->terms;
    *input = 0;
    switch (node->kind) {
    case ICE__FILTER: return true;
    case ICE__PROJECT:
    case ICE__GROUP:
        if (*column >= passed.count || passed.items[*column]->kind != ICE__TERM_COLUMN)
            return false;
        *column = passed.items[*column]->index;
        return true;
    case ICE__JOIN:
        *input = *column >= node->inputs[0]->schema.count;
        *column -= *input * node->inputs[0]->schema.count;
        return node->join == ICE__JOIN_INNER || (!*input && ice__join_keeps_order(node->join));
    default: return false;
    }
}

/* Extends a path to a scan that decodes files, and says whether it got there. */
static bool follow(path *way, const ice__node *node, size_t column) {
    while (way->length < LONGEST_PATH && !node->shared) {
        size_t at = way->length++;
        way->nodes[at] = node;
        way->columns[at] = column;
        if (node->kind == ICE__SCAN)
            return node->source->file_count && node->source->methods->cheap_to_rescan;
        if (!step_down(node, &column, &way->turns[at])) break;
        node = node->inputs[way->turns[at]];
    }
    return false;
}

static const ice__node *scan_of(const path *way) { return way->nodes[way->length - 1]; }
static size_t source_column(const path *way) {
    return scan_of(way)->columns[way->columns[way->length - 1]];
}

/* Puts `*node` in the place of the path's node at `depth`, and gives the one at `top` after that.
 */
static ice_error *replace(const ice__planner *planner, const path *way, size_t depth, size_t top,
                          const ice__node **node) {
    while (depth-- > top) {
        const ice__node *above = way->nodes[depth];
        const ice__node *inputs[] = {above->inputs[0], above->inputs[above->input_count - 1]};
        inputs[way->turns[depth]] = *node;
        ICE__TRY(ice__node_with_inputs(planner, above, inputs, node));
    }
    return NULL;
}

/* The columns that one of a join's conditions equates: the left's, then the right's own. */
static bool equated_columns(const ice__node *join, size_t condition, size_t columns[2]) {
    const ice__term *term = join->terms.items[condition];
    if (!ice__term_calls(term, "eq") || term->args.count != 2) return false;
    const ice__term *a = term->args.items[0], *b = term->args.items[1];
    if (a->kind != ICE__TERM_COLUMN || b->kind != ICE__TERM_COLUMN) return false;
    size_t left_count = join->inputs[0]->schema.count, high = ICE__MAX(a->index, b->index);
    columns[0] = ICE__MIN(a->index, b->index);
    columns[1] = high - left_count;
    return columns[0] < left_count && high >= left_count;
}

/* Two scans of one column, and the input of an inner join that has the only keys they matter for.
 */
typedef struct match {
    path left, right;
    size_t join_depth; /* on the left's path */
    size_t few_column;
} match;

static const ice__node *few_of(const match *found) {
    return found->left.nodes[found->join_depth]->inputs[!found->left.turns[found->join_depth]];
}

/* Tries an inner join on the left's path, with the scan on either side of each of its keys. */
static bool match_at(const path *left, size_t depth, size_t condition, size_t side, match *out) {
    const ice__node *join = left->nodes[depth];
    size_t columns[2];
    if (!equated_columns(join, condition, columns) ||
        columns[left->turns[depth]] != left->columns[depth + 1])
        return false;
    out->left = *left;
    out->left.length = depth + 1;
    out->left.turns[depth] = side;
    out->join_depth = depth;
    out->few_column = columns[!side];
    return follow(&out->left, join->inputs[side], columns[side]) &&
           scan_of(&out->left)->source == scan_of(&out->right)->source &&
           source_column(&out->left) == source_column(&out->right);
}

static ice_error *keeps_few(ice__estimator *estimator, const match *found, bool *out) {
    ice__estimate few, scan;
    ICE__TRY(ice__estimate_of(estimator, few_of(found), &few));
    ICE__TRY(ice__estimate_of(estimator, scan_of(&found->right), &scan));
    ice__lineage key = scan.columns[found->right.columns[found->right.length - 1]];
    *out = few.rows <= LARGEST_SHARE_KEPT * ice__shared_domain(few.columns[found->few_column], key);
    return NULL;
}

static ice_error *mark_shared(const ice__planner *planner, const ice__node **node) {
    return ice__stand_in_for(planner, &(ice__node){.shared = true}, *node, node);
}

static ice_error *share(const ice__planner *planner, const ice__node *top, const match *found,
                        const ice__node **out) {
    const ice__node *few = few_of(found), *whole = NULL, *kept = NULL, *inputs[2];
    const ice__term *keys[2], *equal = NULL;
    ICE__TRY(few->shared ? NULL : mark_shared(planner, &few));
    /* Pruning narrows this to what the two readers need. */
    ICE__TRY(ice__node_make(
        planner, &(ice__node){ICE__SCAN, .source = scan_of(&found->left)->source}, &whole));
    ICE__TRY(ice__node_column(planner, whole, source_column(&found->left), &keys[0]));
    ICE__TRY(ice__term_column(planner, whole->schema.count + found->few_column, keys[0]->type,
                              &keys[1]));
    ICE__TRY(ice__term_call(planner, "eq", (ice__terms){keys, 2}, &equal));
    ICE__TRY(ice__node_join(planner, ICE__JOIN_SEMI, whole, few, ICE__TERMS(equal), &kept));
    ICE__TRY(mark_shared(planner, &kept));

    for (size_t side = 0; side < 2; side++) {
        const path *way = side ? &found->right : &found->left;
        ICE__TRY(ice__node_pick(planner, kept, scan_of(way)->columns, scan_of(way)->column_count,
                                &inputs[side]));
        ICE__TRY(replace(planner, way, way->length - 1, side ? 0 : found->join_depth + 1,
                         &inputs[side]));
    }
    const ice__node *joined[] = {few, few};
    joined[found->left.turns[found->join_depth]] = inputs[0];
    ICE__TRY(
        ice__node_with_inputs(planner, found->left.nodes[found->join_depth], joined, &inputs[0]));
    ICE__TRY(replace(planner, &found->left, found->join_depth, 0, &inputs[0]));
    return ice__node_with_inputs(planner, top, inputs, out);
}

static ice_error *find_match(ice__estimator *estimator, const path *left, match *found,
                             bool *done) {
    for (size_t depth = 0; depth + 1 < left->length; depth++) {
        const ice__node *join = left->nodes[depth];
        size_t tries =
            join->kind == ICE__JOIN && join->join == ICE__JOIN_INNER ? join->terms.count * 2 : 0;
        for (size_t i = 0; i < tries; i++) {
            if (match_at(left, depth, i / 2, i % 2, found))
                ICE__TRY(keeps_few(estimator, found, done));
            if (*done) return NULL;
        }
    }
    return NULL;
}

static ice_error *share_below(void *context, const ice__node *node, const ice__node **out) {
    ice__estimator *estimator = context;
    /* The right side's rows must matter only through their matches. */
    if (node->kind != ICE__JOIN || node->join == ICE__JOIN_RIGHT || node->join == ICE__JOIN_OUTER ||
        node->join == ICE__JOIN_MARK)
        return NULL;
    for (size_t i = 0, columns[2]; i < node->terms.count; i++) {
        match found = {0};
        path left = {0};
        bool done = false;
        if (!equated_columns(node, i, columns) ||
            !follow(&found.right, node->inputs[1], columns[1]))
            continue;
        follow(&left, node->inputs[0], columns[0]);
        ICE__TRY(find_match(estimator, &left, &found, &done));
        if (done) return share(estimator->planner, node, &found, out);
    }
    return NULL;
}

ice_error *ice__share_scans(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    return ice__node_rewrite(planner, root, share_below,
                             &(ice__estimator){planner, {planner->arena}}, out);
}
