/* Moves each conjunct as far towards the scans as it can go. One that can fail never overtakes a
 * conjunct or an operator that might have removed the row on which it would. */
#include "optimize/passes.h"

/* A conjunct goes through a projection only if that makes it at most this much larger, because
 * what it then computes is computed twice. */
#define MOST_GROWTH 12
/* Nor does it grow past this size, or a long chain of projections would take cubic time. */
#define MOST_GROWN_SIZE 64

typedef struct pusher {
    const ice__planner *planner;
    ice__memo shared;
} pusher;

/* Where one node sends the conjuncts that reach it. */
typedef struct routes {
    ice__term_list below[2];
    ice__term_list terms; /* a join's own */
    ice__term_list above;
} routes;

static ice_error *push(pusher *self, const ice__node *node, ice__terms conjuncts,
                       const ice__node **out);

typedef struct column_span {
    size_t low, high; /* without columns, low is above high */
} column_span;

static ice_error *widen_span(void *context, const ice__term *term, const ice__term **out) {
    column_span *span = context;
    (void)out;
    if (term->kind != ICE__TERM_COLUMN) return NULL;
    *span = (column_span){ICE__MIN(span->low, term->index), ICE__MAX(span->high, term->index)};
    return NULL;
}

static ice_error *span_of(const ice__planner *planner, const ice__term *term, column_span *span) {
    *span = (column_span){SIZE_MAX, 0};
    return ice__term_rewrite(planner, term, widen_span, span, &term);
}

/* Rewrites a conjunct over `outputs`, the first columns of a node, to one over its input. */
static ice_error *through_terms(const ice__planner *planner, const ice__term *conjunct,
                                ice__terms outputs, const ice__term **out) {
    column_span span;
    ICE__TRY(span_of(planner, conjunct, &span));
    if (span.high >= outputs.count) return NULL;
    ice__terms moved;
    ICE__TRY(ice__terms_substitute(planner, ICE__TERMS(conjunct), outputs, &moved));
    uint64_t size = conjunct->size;
    uint64_t most = size < MOST_GROWN_SIZE ? ICE__MIN(size + MOST_GROWTH, MOST_GROWN_SIZE) : size;
    if (!moved.items[0]->is_volatile && moved.items[0]->size <= most) *out = moved.items[0];
    return NULL;
}

/* Whether a conjunct only removes whole partitions of every window. */
static ice_error *keeps_windows_whole(const ice__planner *planner, const ice__node *node,
                                      const ice__term *conjunct, bool *whole) {
    bool *used = NULL;
    ICE__NEW_ZEROED(used, planner->arena, node->schema.count);
    ICE__TRY(ice__terms_mark_columns(planner, ICE__TERMS(conjunct), used));
    *whole = true;
    for (size_t column = 0; column < node->schema.count; column++) {
        for (size_t i = 0; used[column] && i < node->terms.count; i++) {
            ice__terms keys = node->terms.items[i]->partition;
            bool is_key = false;
            for (size_t k = 0; k < keys.count; k++)
                is_key |= keys.items[k]->kind == ICE__TERM_COLUMN && keys.items[k]->index == column;
            *whole &= is_key;
        }
    }
    return NULL;
}

/* Gives the conjunct as the node's one input would see it, or leaves `*out` NULL. */
static ice_error *through_node(const ice__planner *planner, const ice__node *node,
                               const ice__term *conjunct, const ice__term **out) {
    bool passes = false;
    column_span span;
    switch (node->kind) {
    case ICE__PROJECT: return through_terms(planner, conjunct, node->terms, out);
    case ICE__GROUP:
    case ICE__FOLD: return through_terms(planner, conjunct, node->keys, out);
    case ICE__SORT: passes = node->limit == ICE__NO_LIMIT; break;
    case ICE__UNION: passes = true; break;
    case ICE__ANALYZE: ICE__TRY(keeps_windows_whole(planner, node, conjunct, &passes)); break;
    case ICE__UNNEST:
        ICE__TRY(span_of(planner, conjunct, &span));
        passes = !conjunct->can_fail && span.high < node->inputs[0]->schema.count;
        break;
    default: break;
    }
    if (passes) *out = conjunct;
    return NULL;
}

static ice_error *route_through_node(const ice__planner *planner, const ice__node *node,
                                     ice__terms conjuncts, routes *out) {
    for (size_t i = 0; i < conjuncts.count; i++) {
        const ice__term *conjunct = conjuncts.items[i], *moved = NULL;
        if (!conjunct->is_volatile) ICE__TRY(through_node(planner, node, conjunct, &moved));
        if (moved && moved->can_fail && out->above.count) moved = NULL;
        ICE__TRY(ice__term_list_add(planner->arena, moved ? &out->below[0] : &out->above,
                                    moved ? moved : conjunct));
    }
    return NULL;
}

/* Sends a conjunct to the side whose columns it reads if that side allows it, else to `otherwise`.
 */
static ice_error *route_to_side(const ice__planner *planner, const ice__node *join,
                                const ice__term *conjunct, const bool allowed[2],
                                ice__term_list *otherwise, routes *out) {
    size_t left_count = join->inputs[0]->schema.count,
           total = left_count + join->inputs[1]->schema.count;
    column_span span;
    ICE__TRY(span_of(planner, conjunct, &span));
    bool movable = !conjunct->can_fail && !conjunct->is_volatile && span.low <= span.high;
    if (movable && allowed[0] && span.high < left_count)
        return ice__term_list_add(planner->arena, &out->below[0], conjunct);
    if (!movable || !allowed[1] || span.low < left_count)
        return ice__term_list_add(planner->arena, otherwise, conjunct);
    size_t *positions = NULL;
    ICE__NEW(positions, planner->arena, total);
    for (size_t i = left_count; i < total; i++) positions[i] = i - left_count;
    ice__terms moved;
    ICE__TRY(ice__terms_renumber(planner, ICE__TERMS(conjunct), positions, &moved));
    return ice__term_list_add(planner->arena, &out->below[1], moved.items[0]);
}

static ice_error *route_through_join(const ice__planner *planner, const ice__node *node,
                                     ice__terms conjuncts, routes *out) {
    ice__join_kind kind = node->join;
    /* A filter may go to a side that is never padded with NULLs; a join's own condition, to a side
     * whose rows without a match are dropped. */
    bool from_above[] = {kind != ICE__JOIN_RIGHT && kind != ICE__JOIN_OUTER,
                         kind == ICE__JOIN_INNER || kind == ICE__JOIN_RIGHT};
    bool from_terms[] = {kind == ICE__JOIN_INNER || kind == ICE__JOIN_RIGHT ||
                             kind == ICE__JOIN_SEMI,
                         kind != ICE__JOIN_RIGHT && kind != ICE__JOIN_OUTER &&
                             kind != ICE__JOIN_ASOF && kind != ICE__JOIN_MARK};
    for (size_t i = 0; i < node->terms.count; i++)
        ICE__TRY(route_to_side(planner, node, node->terms.items[i], from_terms, &out->terms, out));
    for (size_t i = 0; i < conjuncts.count; i++) {
        const ice__term *conjunct = conjuncts.items[i];
        bool joins = kind == ICE__JOIN_INNER && !conjunct->can_fail && !conjunct->is_volatile;
        ICE__TRY(route_to_side(planner, node, conjunct, from_above,
                               joins ? &out->terms : &out->above, out));
    }
    return NULL;
}

static ice_error *filter_over(const ice__planner *planner, const ice__node *node,
                              ice__terms conjuncts, const ice__node **out) {
    ice__term_list kept = {0};
    for (size_t i = 0, place = 0; i < conjuncts.count; i++) {
        const ice__term *term = conjuncts.items[i];
        bool always = term->kind == ICE__TERM_CONSTANT && !ice__term_is_null(term) &&
                      *(const uint8_t *)term->value.values;
        if (term->is_volatile)
            ICE__TRY(ice__term_list_add(planner->arena, &kept, term));
        else if (!always)
            ICE__TRY(ice__term_list_intern(planner->arena, &kept, term, &place));
    }
    *out = node;
    return kept.count ? ice__node_over(planner, node,
                                       (ice__node){ICE__FILTER, .terms = ice__terms_of(kept)}, out)
                      : NULL;
}

/* Always makes a new node, so that each reader of one that is cheap to repeat has its own. */
static ice_error *push_into(pusher *self, const ice__node *node, ice__terms conjuncts,
                            const ice__node **out) {
    const ice__planner *planner = self->planner;
    routes routed = {0};
    if (node->kind == ICE__FILTER) {
        ICE__TRY(ice__term_list_add_all(planner->arena, &routed.terms, node->terms));
        ICE__TRY(ice__term_list_add_all(planner->arena, &routed.terms, conjuncts));
        return push(self, node->inputs[0], ice__terms_of(routed.terms), out);
    }
    bool is_join = node->kind == ICE__JOIN;
    ICE__TRY(
        (is_join ? route_through_join : route_through_node)(planner, node, conjuncts, &routed));
    ice__node draft = *node;
    const ice__node **inputs = ice__arena_alloc(planner->arena, node->input_count, sizeof(void *));
    ICE__NEED(draft.inputs = inputs);
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(
            push(self, node->inputs[i], ice__terms_of(routed.below[is_join ? i : 0]), &inputs[i]));
    if (is_join) draft.terms = ice__terms_of(routed.terms);
    ICE__TRY(ice__node_make(planner, &draft, &node));
    return filter_over(planner, node, ice__terms_of(routed.above), out);
}

static ice_error *push(pusher *self, const ice__node *node, ice__terms conjuncts,
                       const ice__node **out) {
    if (!node->shared) return push_into(self, node, conjuncts, out);
    ice__node *done = ice__memo_get(&self->shared, ice__memo_key(node));
    if (!done) {
        ICE__TRY(push_into(self, node, (ice__terms){0}, out));
        done = (ice__node *)*out; /* made by this pass, or shared already */
        done->shared = true;
        ICE__TRY(ice__memo_put(&self->shared, ice__memo_key(node), done));
    }
    return filter_over(self->planner, done, conjuncts, out);
}

ice_error *ice__push_filters(const ice__planner *planner, const ice__node *root,
                             const ice__node **out) {
    return push(&(pusher){planner, {.arena = planner->arena}}, root, (ice__terms){0}, out);
}
