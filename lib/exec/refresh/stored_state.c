/* An entry's evidence is the form, that for the fixed nodes, and each feed's parity and stretches.
 */
#include "exec/refresh/stored_state.h"

#include "cache/recovery.h"

#define MOST_STORED_SEGMENTS ((uint64_t)1 << 20)

static ice__arena *arena_of(const ice__stored_state *self) {
    return &self->reuse->witness.run->arena;
}

static ice__feed *feeds_end(const ice__stored_state *self) {
    return self->feeds + self->plan.feed_count;
}

ice_error *ice__stored_state_find(ice__stored_state *self, ice__reuse *reuse,
                                  const ice__planner *planner) {
    const ice__resumable *plan = &self->plan;
    self->reuse = reuse;
    ICE__TRY(ice__resumable_key(planner, plan, &self->key));
    ICE__NEW(self->feeds, arena_of(self), plan->feed_count);
    ICE__NEED(self->old_parities =
                  ice__arena_zeroed(arena_of(self), plan->feed_count, sizeof(void *)));
    for (size_t i = 0; i < plan->feed_count; i++)
        ice__feed_init(&self->feeds[i], reuse, plan->feeds[i], plan->is_shared[i]);
    if (plan->cutoff.filter) {
        ICE__NEW_ZEROED(self->feeds->cutoff, arena_of(self), 1);
        self->feeds->cutoff->bound = plan->cutoff.bound;
    }
    ICE__TRY(ice__entry_read(reuse->cache, arena_of(self), self->key, &self->entry));
    if (self->entry && !ice__rows_present(reuse->cache, arena_of(self), &self->entry->rows))
        self->entry = NULL;
    return NULL;
}

/* Keeps the stretches of the segments that are `whole`, or for NULL none. */
static ice_error *keep_segments(ice__stored_state *self, const bool *whole) {
    self->held_count = 0;
    for (size_t i = 0; whole && i < self->form.segment_count; i++) self->held_count += whole[i];
    for (ice__feed *feed = self->feeds; feed < feeds_end(self); feed++) {
        ice__tagged_stretches all = whole ? feed->matched.all : (ice__tagged_stretches){0};
        feed->held.count = 0;
        ICE__NEW(feed->held.items, arena_of(self), all.count);
        for (size_t i = 0; i < all.count; i++) {
            if (whole[all.items[i].tag]) feed->held.items[feed->held.count++] = all.items[i];
        }
        ice__stretches_tidy(&feed->held);
        ICE__TRY(ice__stretches_missing(arena_of(self), feed->scanned.source, feed->held,
                                        &feed->missing));
    }
    return NULL;
}

ice_error *ice__stored_state_disown(ice__stored_state *self, const char *obstacle) {
    ICE__NEED(self->obstacle = obstacle);
    self->form = (ice__state_form){.wear = 1};
    self->has_lost_rows = self->is_interleaved = false;
    for (ice__feed *feed = self->feeds; feed < feeds_end(self); feed++) {
        feed->parity = NULL;
        feed->stream = NULL;
        feed->morsels_read = 0;
        if (feed->cutoff) feed->cutoff->is_repeated = NULL;
    }
    return keep_segments(self, NULL);
}

/* Where order matters, a segment is of no use once other rows lie among its own. A node with one
 * segment also needs that to come first, since all new rows will be a second. */
static void drop_interrupted(const ice__stored_state *self, bool *whole, size_t *last_seen) {
    size_t step = 1; /* counts stretches, held or missing */
    for (const ice__feed *feed = self->feeds; feed < feeds_end(self); feed++) {
        const ice__stretch *gap = feed->missing.items, *gaps_end = gap + feed->missing.count;
        for (const ice__tagged_stretch *next = feed->held.items;
             next < feed->held.items + feed->held.count; next++, step++) {
            for (; gap < gaps_end && ice__stretch_before(*gap, next->at); gap++) step++;
            size_t *last = &last_seen[next->tag];
            if (*last + 1 != step && (*last || self->form.segment_count == 1))
                whole[next->tag] = false;
            *last = step;
        }
        step += (size_t)(gaps_end - gap);
    }
}

/* A fold with an order of its own needs that of the source only to break ties. */
static ice_error *keep_order(ice__stored_state *self, bool *whole) {
    size_t *last_seen = NULL;
    ICE__NEW_ZEROED(last_seen, arena_of(self), self->form.segment_count);
    drop_interrupted(self, whole, last_seen);
    self->is_interleaved =
        self->plan.kind == ICE__STATE_OF_FOLD && self->plan.node->order.count && !*whole;
    if (!self->is_interleaved) ICE__TRY(keep_segments(self, whole));
    return self->held_count ? NULL
                            : ice__stored_state_disown(self, "new rows come before its old ones");
}

static const char *name_loss(const ice__stored_state *self) {
    for (const ice__feed *feed = self->feeds; feed < feeds_end(self); feed++) {
        for (size_t i = 0; i < feed->matched.all.count; i++) {
            const ice__tagged_stretch *next = &feed->matched.all.items[i];
            if (next->fate == ICE__HOLDS) continue;
            if (next->fate == ICE__GONE) return "a file whose rows are in its state is gone";
            return ice__arena_format(arena_of(self),
                                     next->fate == ICE__RETYPED
                                         ? "the columns of %s have changed"
                                         : "rows of %s that are in its state have changed",
                                     ice__file_name(feed->scanned.source->files[next->at.file]));
        }
    }
    return "its state is empty";
}

static bool can_retract(const ice__stored_state *self) {
    bool can = self->form.counts_rows && self->form.wear < ICE__MOST_WEAR / 16;
    for (const ice__feed *feed = self->feeds; feed < feeds_end(self); feed++)
        can = can && ice__can_recover(feed->parity, feed->matched.all);
    return can;
}

static ice_error *match_feeds(ice__stored_state *self, ice__cursor *cursor) {
    bool *whole = NULL;
    ICE__NEW(whole, arena_of(self), self->form.segment_count);
    memset(whole, true, self->form.segment_count);
    for (ice__feed *feed = self->feeds; feed < feeds_end(self); feed++) {
        ICE__TRY(ice__parity_read(self->reuse, self->key, cursor, &feed->parity));
        self->old_parities[feed - self->feeds] = feed->parity;
        ICE__TRY(ice__stretches_match(&self->reuse->witness, feed->scanned, cursor,
                                      self->form.segment_count, &feed->matched));
        for (size_t i = 0; i < feed->matched.all.count; i++)
            whole[feed->matched.all.items[i].tag] &= feed->matched.all.items[i].fate == ICE__HOLDS;
    }
    self->has_lost_rows = !*whole && can_retract(self);
    *whole |= self->has_lost_rows;
    ICE__TRY(keep_segments(self, whole));
    if (!self->held_count) return ice__stored_state_disown(self, name_loss(self));
    return self->plan.depends_on_order ? keep_order(self, whole) : NULL;
}

static bool fits_plan(const ice__state_form *form, const ice__resumable *plan) {
    bool is_single = form->counts_rows || plan->kind == ICE__STATE_OF_FOLD;
    return form->segment_count && form->segment_count <= (is_single ? 1 : MOST_STORED_SEGMENTS) &&
           (!form->counts_rows || ice__can_retract(plan)) && form->depth < ICE__NO_LIMIT / 2;
}

static ice_error *match_entry(ice__stored_state *self) {
    ice__cursor cursor = self->entry->evidence;
    const ice__state_form *form = NULL;
    ice__moving_cutoff *cutoff = self->feeds->cutoff;
    ice__finding finding;
    ICE__TAKE(form, &cursor, 1);
    if (!fits_plan(form, &self->plan)) return ice__fail_damaged();
    self->form = *form;
    if (cutoff && (cutoff->old_bound = form->bound) > cutoff->bound)
        return ice__stored_state_disown(self, "its state has rows that its filter now hides");
    ICE__TRY(ice__evidence_check(&self->reuse->witness, self->plan.fixed, self->plan.fixed_count,
                                 &cursor, &finding));
    if (!finding.holds) {
        const char *cause = ice__finding_text(arena_of(self), finding);
        ICE__NEED(cause);
        return ice__stored_state_disown(
            self, ice__arena_format(arena_of(self), "on the other side of a join, %s", cause));
    }
    ICE__TRY(match_feeds(self, &cursor));
    if (!cutoff || cutoff->old_bound == cutoff->bound) return NULL;
    ICE__TRY(ice__feed_repeat_hiding(self->feeds, arena_of(self)));
    self->is_interleaved |= cutoff->is_repeated != NULL;
    return NULL;
}

ice_error *ice__stored_state_match(ice__stored_state *self) {
    if (!self->entry) return ice__stored_state_disown(self, "no state of it is stored");
    ice_error *error = match_entry(self);
    if (!error && ice__stored_state_is_current(self))
        return ice__entry_renew(self->reuse, self->key, self->entry);
    self->reuse->witness.has_renewed = false;
    if (!error) return NULL;
    ICE__TRY(ice__unless_harmless(error));
    return ice__stored_state_disown(self, "its state could not be checked");
}

uint64_t ice__stored_state_missing(const ice__stored_state *self) {
    uint64_t bytes = 0;
    for (const ice__feed *feed = self->feeds; feed < feeds_end(self); feed++)
        bytes += feed->missing.bytes;
    return bytes;
}

bool ice__stored_state_is_current(const ice__stored_state *self) {
    return self->held_count && self->held_count == self->form.segment_count &&
           !self->has_lost_rows && !ice__stored_state_missing(self);
}

ice_error *ice__stored_state_renumber(ice__stored_state *self, size_t count, int64_t **numbers) {
    ICE__NEW(*numbers, arena_of(self), count);
    memset(*numbers, 0xFF, count * sizeof **numbers);
    self->form.segment_count = 0;
    for (const ice__feed *feed = self->feeds; feed < feeds_end(self); feed++) {
        for (ice__tagged_stretch *next = feed->held.items;
             next < feed->held.items + feed->held.count; next++) {
            if ((*numbers)[next->tag] < 0)
                (*numbers)[next->tag] = (int64_t)self->form.segment_count++;
            next->tag = (uint64_t)(*numbers)[next->tag];
        }
    }
    return NULL;
}

/* A state that can retract rows keeps its stretches short, and a file's last one, whose last line
 * may yet grow, apart. */
static bool may_join(const ice__stored_state *self, const ice__feed *feed,
                     const ice__tagged_stretch *last, const ice__tagged_stretch *next) {
    if (last->tag != next->tag || last->at.file != next->at.file || last->at.end != next->at.start)
        return false;
    if (self->form.counts_rows &&
        next->at.end == ice__file_size(feed->scanned.source->files[next->at.file]))
        return false;
    if (!feed->parity) return !feed->cutoff || last->mark == next->mark;
    return last->mark + (last->at.end - last->at.start) == next->mark &&
           next->at.end - last->at.start <= ice__parity_grain(feed->parity);
}

/* Joins neighbours of one segment, and if there is only one segment puts all in that. */
static void coalesce(const ice__stored_state *self, ice__feed *feed) {
    ice__tagged_stretch *items = feed->held.items;
    size_t kept = 0;
    for (size_t i = 0; i < feed->held.count; i++) {
        if (self->form.segment_count == 1) items[i].tag = 0;
        if (kept && may_join(self, feed, &items[kept - 1], &items[i]))
            items[kept - 1].at.end = items[i].at.end;
        else
            items[kept++] = items[i];
    }
    feed->held.count = kept;
}

static void remove_superseded(const ice__stored_state *self, const ice__entry_record *entry) {
    for (size_t i = 0; i < self->plan.feed_count; i++)
        ice__parity_remove(self->old_parities[i], self->feeds[i].parity);
    ice__entry_supersede(self->reuse, self->entry, entry);
}

static ice_error *write_entry(ice__stored_state *self, ice__entry_record entry,
                              ice__rows_writer *states, ice__buffer *evidence) {
    ice__reuse *reuse = self->reuse;
    bool sound = self->form.segment_count;
    if (!sound) return NULL;
    ICE__TRY(ice__rows_publish(states, self->key, &entry.rows));
    self->form.bound = self->plan.cutoff.bound;
    ice__buffer_append(evidence, &self->form, sizeof self->form);
    ICE__TRY(ice__evidence_write(&reuse->witness, self->plan.fixed, self->plan.fixed_count,
                                 evidence, &sound));
    for (ice__feed *feed = self->feeds; sound && feed < feeds_end(self); feed++) {
        coalesce(self, feed);
        ICE__TRY(ice__parity_write(feed->parity, evidence));
        ICE__TRY(
            ice__stretches_write(&reuse->witness, feed->scanned, feed->held, evidence, &sound));
    }
    if (!sound) return NULL;
    entry.evidence = ice__cursor_over(evidence);
    entry.row_bytes = entry.rows.length;
    ICE__TRY(ice__entry_write(reuse->cache, arena_of(self), self->key, &entry));
    reuse->stored_much |= entry.row_bytes > ICE__SMALL_RESULT_BYTES / 4;
    remove_superseded(self, &entry);
    return ice__cache_grew(reuse->cache, entry.row_bytes);
}

ice_error *ice__stored_state_write(ice__stored_state *self, ice__schema schema,
                                   ice__rows_writer *states) {
    ice__buffer evidence = {0};
    ice_error *error = write_entry(self, (ice__entry_record){schema, true}, states, &evidence);
    ice__buffer_free(&evidence);
    return error;
}
