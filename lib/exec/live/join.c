/* The live join. Each changed row meets the other side's rows of its key, and a pair is given the
 * product of the weights now less the product before, once. Rows that the join gives on their own,
 * for having a match or for having none, come afterwards, from counts of matches: a key's weight on
 * the other side if the keys decide alone, and otherwise a count that each row keeps. */
#include "exec/live/keyed.h"

/* It starts as an ice__keyed_live does. */
typedef struct live_join {
    ice__live live;
    ice__keyed rows;
    ice__join_kind kind;
    ice__predicate *beyond_keys; /* or NULL */
    bool is_kept[2];             /* whether a side's rows are ever given on their own */
    size_t side;                 /* whose journal is in hand */
    bool matched;                /* which of its lone rows are being given */
} live_join;

/* ---- Pairs ------------------------------------------------------------------------------------
 */

typedef struct pairs {
    uint32_t *slots[2];
    int64_t *weights;
    size_t count;
} pairs;

typedef struct weighing {
    int64_t before, now;
} weighing;

static weighing weigh(const ice__bag *bag, uint32_t slot) {
    return (weighing){ice__weight_before(bag, slot), ice__slot_at(bag, slot)->weight};
}

/* The weight that the side across from `side` has under a key. */
static weighing matches_of_key(const ice__bag *keys, size_t side, uint32_t key) {
    if (!key) return (weighing){0};
    weighing all = weigh(keys, key);
    weighing left = {*(const int64_t *)ice__journalled_before(keys, key),
                     *(const int64_t *)ice__journalled_at(keys, key)};
    return side ? left : (weighing){all.before - left.before, all.now - left.now};
}

static int64_t matches_gained(weighing row, weighing other) {
    return (row.now ? other.now : 0) - (row.before ? other.before : 0);
}

static ice_error *pair_columns(const live_join *self, const pairs *found, ice__batch *out) {
    ice__arena *scratch = &self->live.worker->scratch;
    ice__batch sides[2];
    for (size_t side = 0; side < 2; side++)
        ICE__TRY(ice__bag_pick(&self->rows.sides[side], scratch, found->slots[side], found->count,
                               &sides[side]));
    return ice__batch_beside(scratch, &sides[0], &sides[1], out);
}

static ice_error *count_matches(live_join *self, size_t side, const pairs *found) {
    ice__bag *rows = &self->rows.sides[side];
    for (size_t i = 0; i < found->count; i++) {
        uint32_t slot = found->slots[side][i];
        int64_t gained = matches_gained(weigh(rows, slot),
                                        weigh(&self->rows.sides[!side], found->slots[!side][i]));
        if (!gained) continue;
        ICE__TRY(ice__bag_touch(rows, self->live.worker, slot));
        *(int64_t *)ice__journalled_at(rows, slot) += gained;
    }
    return NULL;
}

static void move_pair(pairs *found, size_t from, size_t to) {
    found->slots[0][to] = found->slots[0][from];
    found->slots[1][to] = found->slots[1][from];
    found->weights[to] = found->weights[from];
}

static ice_error *test_pairs(live_join *self, pairs *found) {
    ice__batch columns;
    uint32_t *picks = NULL;
    ICE__TRY(pair_columns(self, found, &columns));
    ICE__NEW(picks, &self->live.worker->scratch, found->count + 64);
    ICE__TRY(ice__predicate_select(self->beyond_keys, self->live.worker, &columns, picks,
                                   &found->count));
    for (size_t i = 0; i < found->count; i++) move_pair(found, picks[i], i);
    for (size_t side = 0; side < 2; side++) {
        if (self->is_kept[side]) ICE__TRY(count_matches(self, side, found));
    }
    size_t changed = 0;
    for (size_t i = 0; i < found->count; i++) {
        move_pair(found, i, changed);
        changed += found->weights[changed] != 0;
    }
    found->count = changed;
    return NULL;
}

static ice_error *give_pairs(live_join *self, pairs *found) {
    ice__arena *scratch = &self->live.worker->scratch;
    ice__arena_mark mark = ice__arena_here(scratch);
    if (found->count && self->beyond_keys) ICE__TRY(test_pairs(self, found));
    if (found->count && ice__join_gives_pairs(self->kind)) {
        ice__delta change = {.weights = found->weights};
        ICE__TRY(pair_columns(self, found, &change.batch));
        ICE__TRY(ice__live_emit(&self->live, &change));
    }
    found->count = 0;
    ice__arena_rewind(scratch, mark);
    return NULL;
}

/* A changed row on its way along the other side's chain. */
typedef struct walker {
    weighing row;
    uint32_t slot, at;
} walker;

ICE__INLINE ice_error *meet(const live_join *self, const walker *from, pairs *found) {
    size_t side = self->side;
    weighing other = weigh(&self->rows.sides[!side], from->at);
    /* A pair of two changed rows is the left one's. */
    if (side && other.before != other.now) return NULL;
    int64_t now = 0;
    if (__builtin_mul_overflow(from->row.now, other.now, &now)) return ice__weight_overflow();
    int64_t before = from->row.before * other.before;
    found->slots[side][found->count] = from->slot;
    found->slots[!side][found->count] = from->at;
    found->weights[found->count] = now - before;
    /* With equal products, the counts of matches may still differ. */
    found->count += now != before || (now && self->beyond_keys);
    return NULL;
}

static size_t start_walkers(const live_join *self, size_t first, size_t count, walker *walkers) {
    const ice__bag *rows = &self->rows.sides[self->side];
    size_t started = 0;
    for (size_t i = first; i < first + count; i++) {
        ice__keyed_look_ahead(&self->rows, self->side, i);
        const ice__touch *touch = ice__touch_at(rows, i);
        weighing row = {touch->weight, ice__slot_at(rows, touch->slot)->weight};
        uint32_t key = ice__chain_at(&self->rows, self->side, touch->slot)->key;
        if (!key || row.before == row.now) continue;
        uint32_t head = *ice__chain_head(&self->rows, !self->side, key);
        if (!head) continue;
        __builtin_prefetch(ice__slot_at(&self->rows.sides[!self->side], head));
        walkers[started++] = (walker){row, touch->slot, head};
    }
    return started;
}

static ice_error *give_pairs_if_full(live_join *self, pairs *found) {
    if (found->count < self->live.worker->run->settings.batch_rows) return NULL;
    ICE__TRY(give_pairs(self, found));
    return ice__poll(self->live.worker);
}

/* All chains advance in step, so that their cache misses overlap. */
static ice_error *walk_chains(live_join *self, walker *walkers, size_t count, pairs *found) {
    size_t other = !self->side;
    for (size_t left = 0; count; count = left, left = 0) {
        for (size_t i = 0; i < count; i++) {
            walker step = walkers[i];
            ICE__TRY(meet(self, &step, found));
            step.at = ice__chain_at(&self->rows, other, step.at)->next;
            __builtin_prefetch(ice__slot_at(&self->rows.sides[other], step.at));
            walkers[left] = step;
            left += step.at != 0;
            ICE__TRY(give_pairs_if_full(self, found));
        }
    }
    return NULL;
}

typedef struct range_walk {
    live_join *join;
    walker from;
    pairs *found;
} range_walk;

static ice_error *meet_in_range(void *context, uint32_t slot) {
    range_walk *walk = context;
    walk->from.at = slot;
    ICE__TRY(meet(walk->join, &walk->from, walk->found));
    return give_pairs_if_full(walk->join, walk->found);
}

/* When the right rows of a key have only moved, as a threshold does, a left row beyond them all
 * keeps its count of matches. So a semi join visits just the rows that the threshold crossed. */
static uint64_t furthest_affected(const live_join *self, uint32_t key) {
    const ice__keyed *rows = &self->rows;
    if (!self->side || ice__join_gives_pairs(self->kind) || rows->join.rest.count > 1)
        return UINT64_MAX;
    weighing right = matches_of_key(&rows->keys, 0, key);
    if (right.before != right.now) return UINT64_MAX;
    uint32_t strictest = ice__range_first_from(&rows->ranges[1], ice__keyed_tree(rows, 1, key), 0);
    return ~ice__range_at(&rows->ranges[1], strictest)->words[0];
}

static ice_error *walk_ranges(live_join *self, const walker *walkers, size_t count, pairs *found) {
    const ice__keyed *rows = &self->rows;
    for (size_t i = 0; i < count; i++) {
        uint32_t key = ice__chain_at(rows, self->side, walkers[i].slot)->key;
        const uint64_t *words = ice__range_at(&rows->ranges[self->side], walkers[i].slot)->words;
        ice__range_search search = {&rows->ranges[!self->side],
                                    ~words[0],
                                    furthest_affected(self, key),
                                    rows->join.bound_count > 1 ? ~words[1] : 0,
                                    meet_in_range,
                                    &(range_walk){self, walkers[i], found}};
        ICE__TRY(ice__range_visit(&search, ice__keyed_tree(rows, !self->side, key)));
    }
    return NULL;
}

static ice_error *pair_batch(void *context, size_t first, size_t count) {
    live_join *self = context;
    ice__worker *worker = self->live.worker;
    size_t most = worker->run->settings.batch_rows;
    walker *walkers = NULL;
    pairs found = {0};
    ICE__NEW(walkers, &worker->scratch, count);
    if (!(count = start_walkers(self, first, count, walkers))) return NULL;
    ICE__NEW(found.slots[0], &worker->scratch, most);
    ICE__NEW(found.slots[1], &worker->scratch, most);
    ICE__NEW(found.weights, &worker->scratch, most);
    ICE__TRY(self->rows.join.bound_count ? walk_ranges(self, walkers, count, &found)
                                         : walk_chains(self, walkers, count, &found));
    return give_pairs(self, &found);
}

/* ---- Rows on their own ------------------------------------------------------------------------
 */

static weighing matches_of(const live_join *self, uint32_t slot) {
    const ice__bag *rows = &self->rows.sides[self->side];
    if (!self->beyond_keys)
        return matches_of_key(&self->rows.keys, self->side,
                              ice__chain_at(&self->rows, self->side, slot)->key);
    return (weighing){*(const int64_t *)ice__journalled_before(rows, slot),
                      *(const int64_t *)ice__journalled_at(rows, slot)};
}

/* Touches the rows whose key has gained its first match or lost its last, or has one too many. */
static ice_error *touch_turned_rows(live_join *self) {
    const ice__bag *keys = &self->rows.keys;
    if (!self->rows.sides[self->side].kept_count) return NULL; /* all are touched */
    for (size_t i = 0; i < keys->touch_count; i++) {
        ICE__TRY(ice__poll_in_round(self->live.worker, i));
        uint32_t key = ice__touch_at(keys, i)->slot;
        weighing matches = matches_of_key(keys, self->side, key);
        if (!matches.before == !matches.now && (self->kind != ICE__JOIN_SINGLE || matches.now < 2))
            continue;
        for (uint32_t slot = *ice__chain_head(&self->rows, self->side, key); slot;
             slot = ice__chain_at(&self->rows, self->side, slot)->next)
            ICE__TRY(ice__bag_touch(&self->rows.sides[self->side], self->live.worker, slot));
    }
    return NULL;
}

static ice_error *check_single_matches(const live_join *self) {
    const ice__bag *rows = &self->rows.sides[0];
    for (size_t i = 0; i < rows->touch_count; i++) {
        ICE__TRY(ice__poll_in_round(self->live.worker, i));
        uint32_t slot = ice__touch_at(rows, i)->slot;
        if (ice__slot_at(rows, slot)->weight && matches_of(self, slot).now > 1)
            return ice__fail(ICE_VALUE, "a scalar subquery gave more than one row");
    }
    return NULL;
}

static int64_t weigh_lone_row(const ice__bag *rows, const ice__touch *touch, void *context) {
    const live_join *self = context;
    ice__keyed_look_ahead(&self->rows, self->side, ice__touch_number(rows, touch->slot));
    weighing matches = matches_of(self, touch->slot);
    return ((matches.now != 0) == self->matched ? ice__slot_at(rows, touch->slot)->weight : 0) -
           ((matches.before != 0) == self->matched ? touch->weight : 0);
}

/* What stands beside lone rows: NULLs for the other side, or whether they have a match. */
static ice_error *padding(const live_join *self, size_t rows, ice__batch *out) {
    ice__arena *scratch = &self->live.worker->scratch;
    ice__schema other = self->rows.sides[!self->side].schema;
    size_t count = ice__join_gives_pairs(self->kind) ? other.count : 0;
    ice__vector *columns = NULL;
    ICE__NEW(columns, scratch, count + 1);
    for (size_t i = 0; i < count; i++)
        ICE__TRY(ice__vector_nulls(scratch, other.fields[i].type, rows, &columns[i]));
    if (self->kind == ICE__JOIN_EXISTS) {
        ICE__TRY(ice__vector_new(scratch, ICE__TYPE(BOOL), rows, &columns[count++]));
        memset(columns->values, self->matched, rows);
    }
    *out = (ice__batch){columns, count, rows};
    return NULL;
}

static ice_error *give_lone_rows(void *context, const ice__delta *change) {
    live_join *self = context;
    ice__batch sides[2];
    ice__delta padded = *change;
    sides[self->side] = change->batch;
    ICE__TRY(padding(self, change->batch.rows, &sides[!self->side]));
    ICE__TRY(ice__batch_beside(&self->live.worker->scratch, &sides[0], &sides[1], &padded.batch));
    return ice__live_emit(&self->live, &padded);
}

static ice_error *flush_lone_rows(live_join *self) {
    if (!self->beyond_keys) ICE__TRY(touch_turned_rows(self));
    if (self->kind == ICE__JOIN_SINGLE) ICE__TRY(check_single_matches(self));
    for (size_t matched = 0; matched < 2; matched++) {
        self->matched = matched;
        if (self->kind == ICE__JOIN_EXISTS || self->matched == (self->kind == ICE__JOIN_SEMI))
            ICE__TRY(ice__bag_changes(&self->rows.sides[self->side], self->live.worker,
                                      weigh_lone_row, give_lone_rows, self));
    }
    return NULL;
}

/* ---- The operator -----------------------------------------------------------------------------
 */

static ice_error *flush(ice__live *live) {
    live_join *self = (live_join *)live;
    for (size_t side = 0; side < 2; side++) ICE__TRY(ice__keyed_settle(&self->rows, side));
    bool needs_pairs = self->beyond_keys || ice__join_gives_pairs(self->kind);
    for (self->side = 0; needs_pairs && self->side < 2; self->side++) {
        const ice__bag *rows = &self->rows.sides[self->side], *left = &self->rows.sides[0];
        /* With nothing kept from before, the left's walk has found every pair. */
        if (self->side && !left->kept_count) break;
        ICE__TRY(ice__in_batches(live->worker, 0, rows->touch_count, pair_batch, self));
    }
    for (self->side = 0; self->side < 2; self->side++) {
        if (self->is_kept[self->side]) ICE__TRY(flush_lone_rows(self));
    }
    return NULL;
}

ice_error *ice__live_join(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {ice__keyed_push,    flush,
                                            ice__keyed_end,     ice__keyed_destroy,
                                            ice__keyed_measure, "both sides by key"};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(live_join)));
    live_join *self = (live_join *)*out;
    ice__join_keys *keys = &self->rows.join;
    ICE__TRY(ice__join_keys_of(&(ice__planner){&run->arena, run->settings.isa}, node, keys));
    self->kind = node->join;
    self->is_kept[0] = node->join != ICE__JOIN_INNER && node->join != ICE__JOIN_RIGHT;
    self->is_kept[1] = node->join == ICE__JOIN_RIGHT || node->join == ICE__JOIN_OUTER;
    if (keys->rest.count)
        ICE__TRY(ice__predicate_compile(run, ice__terms_of(keys->rest), &self->beyond_keys));
    for (size_t side = 0; side < 2; side++)
        ICE__TRY(ice__keyed_add_side(
            &self->rows, run, node->inputs[side]->schema, ice__terms_of(keys->sides[side]),
            self->is_kept[side] && self->beyond_keys ? sizeof(int64_t) : 0));
    return NULL;
}
