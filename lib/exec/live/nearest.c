/* The live as-of join. Both sides are in order, and each left row remembers its match. A right row
 * that comes or goes can only concern the left rows between it and its neighbour. */
#include "exec/live/keyed.h"
#include "optimize/live/passes.h"

enum { LEFT, RIGHT };

/* A left row's journalled bytes are the slot of its match, or 0. */
static uint32_t *match_of(const ice__keyed *rows, uint32_t left) {
    return ice__journalled_at(&rows->sides[LEFT], left);
}

static const uint64_t *words_of(const ice__keyed *rows, size_t side, uint32_t slot) {
    return ice__range_at(&rows->ranges[side], slot)->words;
}

static ice_error *touch_left(void *context, uint32_t slot) {
    ice__keyed *rows = context;
    return ice__bag_touch(&rows->sides[LEFT], rows->worker, slot);
}

/* Touches the left rows that are nearest to the right rows that have just come, or will now go. */
static ice_error *touch_neighbours(ice__keyed *rows, bool coming) {
    const ice__bag *right = &rows->sides[RIGHT];
    for (size_t i = 0; rows->sides[LEFT].kept_count && i < right->touch_count; i++) {
        ICE__TRY(ice__poll_in_round(rows->worker, i));
        const ice__touch *touch = ice__touch_at(right, i);
        uint32_t key = ice__chain_at(rows, RIGHT, touch->slot)->key;
        if (!key || ice__presence_gained(right, touch, NULL) != (coming ? 1 : -1)) continue;
        uint32_t nearer = ice__range_previous(&rows->ranges[RIGHT],
                                              ice__keyed_tree(rows, RIGHT, key), touch->slot);
        uint64_t own = words_of(rows, RIGHT, touch->slot)[0];
        if (nearer && words_of(rows, RIGHT, nearer)[0] == own) continue;
        ice__range_search search = {&rows->ranges[LEFT], ~own,
                                    nearer ? ~words_of(rows, RIGHT, nearer)[0] : UINT64_MAX,
                                    .visit = touch_left, .context = rows};
        ICE__TRY(ice__range_visit(&search, ice__keyed_tree(rows, LEFT, key)));
    }
    return NULL;
}

static uint32_t find_match(const ice__keyed *rows, uint32_t left) {
    uint32_t key = ice__chain_at(rows, LEFT, left)->key;
    const ice__condition *bounds = rows->join.bounds;
    const uint64_t *words = words_of(rows, LEFT, left);
    if (!key || (bounds[0].is_strict && !words[0])) return 0;
    uint32_t match = ice__range_first_from(&rows->ranges[RIGHT], ice__keyed_tree(rows, RIGHT, key),
                                           ~words[0] + bounds[0].is_strict);
    if (!match || rows->join.bound_count == 1) return match;
    uint64_t far = words_of(rows, RIGHT, match)[1];
    return far > ~words[1] || (far == ~words[1] && !bounds[1].is_strict) ? match : 0;
}

static ice_error *give(ice__keyed_live *self, const uint32_t *left, const uint32_t *right,
                       const int64_t *weights, size_t count) {
    ice__arena *scratch = &self->live.worker->scratch;
    const ice__bag *others = &self->rows.sides[RIGHT];
    ice__vector *matches = NULL;
    ice__delta change = {.weights = weights};
    if (!count) return NULL;
    ICE__NEW(matches, scratch, others->schema.count);
    for (size_t i = 0; i < others->schema.count; i++)
        ICE__TRY(ice__bag_values(others, scratch, i, right, count, &matches[i]));
    ICE__TRY(ice__bag_pick(&self->rows.sides[LEFT], scratch, left, count, &change.batch));
    ICE__TRY(ice__batch_beside(scratch, &change.batch, &(ice__batch){matches, others->schema.count},
                               &change.batch));
    return ice__live_emit(self, &change);
}

/* Gives the old rows of some touched left rows, and then their new ones. */
static ice_error *rematch(void *context, size_t first, size_t count) {
    ice__keyed_live *self = context;
    const ice__bag *rows = &self->rows.sides[LEFT];
    uint32_t *left = NULL, *right = NULL;
    int64_t *weights = NULL;
    ICE__NEW(left, &self->live.worker->scratch, 2 * count);
    ICE__NEW(right, &self->live.worker->scratch, 2 * count);
    ICE__NEW(weights, &self->live.worker->scratch, 2 * count);
    size_t ends[] = {0, count};
    for (size_t i = first; i < first + count; i++) {
        const ice__touch *touch = ice__touch_at(rows, i);
        int64_t weight = ice__slot_at(rows, touch->slot)->weight;
        uint32_t *match = match_of(&self->rows, touch->slot), old_match = *match;
        if (weight) *match = find_match(&self->rows, touch->slot);
        if (weight == touch->weight && *match == old_match) continue;
        for (size_t is_new = 0; is_new < 2; is_new++) {
            size_t at = ends[is_new];
            left[at] = touch->slot;
            right[at] = is_new ? *match : old_match;
            weights[at] = is_new ? weight : -touch->weight;
            ends[is_new] += weights[at] != 0;
        }
    }
    ICE__TRY(give(self, left, right, weights, ends[0]));
    return give(self, left + count, right + count, weights + count, ends[1] - count);
}

static ice_error *flush(ice__live *live) {
    ice__keyed *rows = &((ice__keyed_live *)live)->rows;
    const ice__bag *right = &rows->sides[RIGHT];
    ICE__TRY(touch_neighbours(rows, false));
    for (size_t i = 0; i < right->touch_count; i++) {
        ICE__TRY(ice__poll_in_round(rows->worker, i));
        uint32_t slot = ice__touch_at(right, i)->slot;
        if (!ice__slot_at(right, slot)->weight) ice__keyed_unlink(rows, RIGHT, slot);
    }
    ICE__TRY(ice__keyed_settle(rows, RIGHT));
    ICE__TRY(touch_neighbours(rows, true));
    ICE__TRY(ice__keyed_settle(rows, LEFT));
    return ice__in_batches(live->worker, 0, rows->sides[LEFT].touch_count, rematch, live);
}

/* Whether words alone find the match: beside keys there is at most a limit on its distance. */
static bool words_suffice(const ice__join_keys *keys) {
    const ice__condition *bounds = keys->bounds;
    for (size_t i = 0; i < keys->bound_count; i++) {
        if (bounds[i].is_loose || !ice__has_exact_words(bounds[i].left->type)) return false;
    }
    return keys->rest.count == keys->bound_count &&
           (keys->bound_count == 1 || (bounds[0].sign != bounds[1].sign &&
                                       ice__term_equal(bounds[0].right, bounds[1].right)));
}

ice_error *ice__live_nearest(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {ice__keyed_push,    flush,
                                            ice__keyed_end,     ice__keyed_destroy,
                                            ice__keyed_measure, "both sides in order"};
    const ice__planner planner = {&run->arena, run->settings.isa};
    ice__join_keys keys;
    ICE__TRY(ice__join_keys_of(&planner, node, &keys));
    if (!words_suffice(&keys)) return ice__live_redo(run, node, out);
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(ice__keyed_live)));
    ice__keyed *rows = &((ice__keyed_live *)*out)->rows;
    rows->join = keys;
    for (size_t side = LEFT; side <= RIGHT; side++)
        ICE__TRY(ice__keyed_add_side(rows, run, node->inputs[side]->schema,
                                     ice__terms_of(keys.sides[side]),
                                     side == LEFT ? sizeof(uint64_t) : 0));
    /* Looking back in time, the last of several equal rows is the nearest. */
    rows->ranges[RIGHT].ties_reversed = keys.bounds[0].sign == ICE__LEFT_ABOVE;
    return ice__order_of_last_input(&planner, node, &rows->ranges[RIGHT].ties);
}
