/* The live top-k, of each group if the node has keys. Every row is kept, since a deletion promotes
 * the next: those that are shown in a heap with the last on top, and the others in one with the
 * first on top. So a change costs a logarithm, whatever k is. */
#include "exec/live/heap.h"
#include "exec/live/operator.h"

enum { NOWHERE, SHOWN, WAITING };

/* A group's plain bytes. Its journalled ones are the weight of the rows in its shown heap. A row's
 * are how many of its copies are shown: all, but for the last shown row. */
typedef struct roots {
    uint32_t shown, waiting;
} roots;

typedef struct live_top {
    ice__live live;
    ice__program *program; /* the input's columns, the order's and the group's keys */
    ice__ranking ranking;
    ice__bag groups;
    int64_t limit;
    size_t moves; /* between the heaps, counted for polling */
} live_top;

static ice_error *push(ice__live *live, size_t side, const ice__delta *change) {
    (void)side;
    live_top *self = (live_top *)live;
    ice__delta rows = {.weights = change->weights}, keys = rows;
    uint32_t *groups = NULL;
    ICE__TRY(ice__program_run_flat(self->program, live->worker, &change->batch, &rows.batch));
    rows.batch.column_count = self->ranking.rows.schema.count;
    keys.batch = (ice__batch){rows.batch.columns + rows.batch.column_count,
                              self->groups.schema.count, rows.batch.rows};
    ICE__TRY(ice__bag_add(&self->groups, live->worker, &keys, &groups));
    return ice__ranking_add(&self->ranking, live->worker, &rows, groups);
}

static ice__heap heap_of(const live_top *self, uint32_t group, uint8_t which) {
    roots *of = ice__plain_at(&self->groups, group);
    return (ice__heap){&self->ranking, which == SHOWN ? &of->shown : &of->waiting, which == SHOWN};
}

static void move_row(const live_top *self, uint32_t slot, uint8_t to) {
    ice__heap_links *links = ice__links_at(&self->ranking, slot);
    if (links->heap == to) return;
    if (links->heap) ice__heap_remove(heap_of(self, links->group, links->heap), slot);
    if (to) ice__heap_insert(heap_of(self, links->group, to), slot);
    links->heap = to;
}

static int64_t weight_of(const live_top *self, uint32_t slot) {
    return ice__slot_at(&self->ranking.rows, slot)->weight;
}

static ice_error *show(live_top *self, uint32_t slot, int64_t copies) {
    int64_t *shown = ice__journalled_at(&self->ranking.rows, slot);
    if (*shown != copies) ICE__TRY(ice__bag_touch(&self->ranking.rows, self->live.worker, slot));
    *shown = copies;
    move_row(self, slot, copies ? SHOWN : weight_of(self, slot) ? WAITING : NOWHERE);
    return ice__poll_in_round(self->live.worker, self->moves++);
}

static ice_error *take_in_changes(live_top *self) {
    const ice__bag *rows = &self->ranking.rows;
    for (size_t i = 0, count = rows->touch_count; i < count; i++) {
        ice__bag_look_ahead(rows, i);
        ice__touch touch = *ice__touch_at(rows, i);
        const ice__heap_links *links = ice__links_at(&self->ranking, touch.slot);
        int64_t weight = weight_of(self, touch.slot);
        if (links->heap == SHOWN)
            *(int64_t *)ice__journalled_at(&self->groups, links->group) += weight - touch.weight;
        ICE__TRY(show(self, touch.slot, links->heap == SHOWN ? weight : 0));
    }
    return NULL;
}

static ice_error *balance(live_top *self, uint32_t group) {
    const roots *top = ice__plain_at(&self->groups, group);
    int64_t *count = ice__journalled_at(&self->groups, group);
    if (top->shown) ICE__TRY(show(self, top->shown, weight_of(self, top->shown)));
    for (;;) {
        while (top->shown && *count - weight_of(self, top->shown) >= self->limit) {
            *count -= weight_of(self, top->shown);
            ICE__TRY(show(self, top->shown, 0));
        }
        if (!top->waiting || !self->limit ||
            (*count >= self->limit && !ice__ranks_before(&self->ranking, top->waiting, top->shown)))
            break;
        *count += weight_of(self, top->waiting);
        ICE__TRY(show(self, top->waiting, weight_of(self, top->waiting)));
    }
    if (*count <= self->limit) return NULL;
    return show(self, top->shown, weight_of(self, top->shown) - (*count - self->limit));
}

static int64_t copies_gained(const ice__bag *rows, const ice__touch *touch, void *context) {
    (void)context;
    return *(const int64_t *)ice__journalled_at(rows, touch->slot) - *(const int64_t *)(touch + 1);
}

static ice_error *flush(ice__live *live) {
    live_top *self = (live_top *)live;
    ICE__TRY(take_in_changes(self));
    for (size_t i = 0; i < self->groups.touch_count; i++)
        ICE__TRY(balance(self, ice__touch_at(&self->groups, i)->slot));
    return ice__bag_changes(&self->ranking.rows, live->worker, copies_gained, ice__live_emit_own,
                            live);
}

static void end(ice__live *live, bool commit) {
    live_top *self = (live_top *)live;
    ice__bag *rows = &self->ranking.rows;
    bool restores = !commit && !ice__bag_ends_freed(&self->groups, commit);
    for (size_t i = 0; restores && i < rows->touch_count; i++) {
        const ice__touch *touch = ice__touch_at(rows, i);
        bool was_shown = *(const int64_t *)(touch + 1);
        move_row(self, touch->slot, was_shown ? SHOWN : touch->weight ? WAITING : NOWHERE);
    }
    ice__bag_end(rows, commit);
    ice__bag_end(&self->groups, commit);
}

static void destroy(ice__live *live) {
    ice__bag_free(&((live_top *)live)->ranking.rows);
    ice__bag_free(&((live_top *)live)->groups);
}

static void measure(const ice__live *live, ice__live_size *size) {
    ice__measure_bag(&((const live_top *)live)->ranking.rows, size);
    size->bytes += ice__bag_bytes(&((const live_top *)live)->groups);
}

ice_error *ice__live_top(ice__run *run, const ice__node *node, ice__live **out) {
    static const ice__live_class methods = {push,    flush,   end,
                                            destroy, measure, "its input, ranked"};
    ICE__NEED(*out = ice__live_new(run, &methods, node, sizeof(live_top)));
    live_top *self = (live_top *)*out;
    ice__memory *memory = run->settings.memory;
    ice__term_list terms = {0};
    self->limit = (int64_t)ICE__MIN(node->limit, INT64_MAX);
    self->groups =
        (ice__bag){memory, .plain_bytes = sizeof(roots), .journalled_bytes = sizeof(int64_t)};
    self->ranking.rows = (ice__bag){memory, {0}, true, sizeof(ice__heap_links), sizeof(int64_t)};
    ICE__TRY(ice__node_columns(&(ice__planner){&run->arena}, node, &terms));
    ICE__TRY(ice__ranking_by(&self->ranking, run, &terms, node->order, false));
    ICE__TRY(ice__terms_schema(run, node->keys, &self->groups.schema));
    ICE__TRY(ice__term_list_add_all(&run->arena, &terms, node->keys));
    return ice__program_compile(run, ice__terms_of(terms), &self->program);
}
