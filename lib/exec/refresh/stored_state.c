/* An entry's evidence is the number of segments, that for the fixed nodes, and each feed's
 * stretches. */
#include "exec/refresh/stored_state.h"

static ice__arena *arena_of(const ice__stored_state *self) {
    return &self->reuse->witness.run->arena;
}

ice_error *ice__stored_state_find(ice__stored_state *self, ice__reuse *reuse,
                                  const ice__resumable *plan) {
    *self = (ice__stored_state){reuse, *plan, plan->node->shape};
    ICE__NEW(self->feeds, arena_of(self), plan->feed_count);
    for (size_t i = 0; i < plan->feed_count; i++) {
        ice__feed_init(&self->feeds[i], reuse, plan->feeds[i]);
        ice__digest_add(&self->key, plan->feeds[i]->shape);
    }
    ICE__TRY(ice__entry_read(reuse->cache, arena_of(self), self->key, &self->entry));
    if (self->entry && !ice__rows_present(reuse->cache, arena_of(self), &self->entry->rows))
        self->entry = NULL;
    return NULL;
}

/* Keeps the stretches of the segments that are `whole`, or for NULL none. */
static ice_error *keep_segments(ice__stored_state *self, const bool *whole) {
    self->held_count = 0;
    for (size_t i = 0; whole && i < self->segment_count; i++) self->held_count += whole[i];
    for (ice__feed *feed = self->feeds; feed < self->feeds + self->plan.feed_count; feed++) {
        for (size_t i = 0; i < feed->held.count; i++)
            feed->held.items[i].holds = whole && whole[feed->held.items[i].tag];
        ice__stretches_tidy(&feed->held);
        feed->missing_bytes = 0;
        ICE__TRY(ice__stretches_missing(arena_of(self), feed->scanned.source, feed->held,
                                        &feed->missing, &feed->missing_count,
                                        &feed->missing_bytes));
    }
    return NULL;
}

ice_error *ice__stored_state_disown(ice__stored_state *self) { return keep_segments(self, NULL); }

static bool comes_before(ice__stretch a, ice__stretch b) {
    return a.file != b.file ? a.file < b.file : a.start < b.start;
}

/* Where order matters, a segment is of no use once other rows lie among its own. A node with one
 * segment also needs that to come first, since all new rows will be a second. */
static void drop_interrupted(const ice__stored_state *self, bool *whole, size_t *last_seen) {
    size_t step = 1; /* counts stretches, held or missing */
    for (const ice__feed *feed = self->feeds; feed < self->feeds + self->plan.feed_count; feed++) {
        const ice__stretch *gap = feed->missing, *gaps_end = gap + feed->missing_count;
        for (const ice__tagged_stretch *next = feed->held.items;
             next < feed->held.items + feed->held.count; next++, step++) {
            for (; gap < gaps_end && comes_before(*gap, next->at); gap++) step++;
            size_t *last = &last_seen[next->tag];
            if (*last + 1 != step && (*last || self->segment_count == 1)) whole[next->tag] = false;
            *last = step;
        }
        step += (size_t)(gaps_end - gap);
    }
}

ice_error *ice__stored_state_match(ice__stored_state *self) {
    if (!self->entry) return ice__stored_state_disown(self);
    ice__witness *witness = &self->reuse->witness;
    const char *cursor = self->entry->evidence + sizeof(uint64_t);
    ice__verdict verdict = ICE__CHANGED;
    self->segment_count = ice__load_u64(self->entry->evidence);

    ICE__TRY(
        ice__evidence_check(witness, self->plan.fixed, self->plan.fixed_count, &cursor, &verdict));
    if (verdict == ICE__CHANGED) return ice__stored_state_disown(self);

    bool *whole = NULL;
    size_t *last_seen = NULL;
    ICE__NEW(whole, arena_of(self), self->segment_count);
    ICE__NEW_ZEROED(last_seen, arena_of(self), self->segment_count);
    memset(whole, true, self->segment_count);

    for (ice__feed *feed = self->feeds; feed < self->feeds + self->plan.feed_count; feed++) {
        ICE__TRY(ice__stretches_match(witness, feed->scanned, &cursor, &feed->held));
        for (size_t i = 0; i < feed->held.count; i++)
            whole[feed->held.items[i].tag] &= feed->held.items[i].holds;
    }
    ICE__TRY(keep_segments(self, whole));
    if (!self->plan.depends_on_order) return NULL;
    drop_interrupted(self, whole, last_seen);
    return keep_segments(self, whole);
}

ice_error *ice__stored_state_renumber(ice__stored_state *self, size_t count, int64_t **numbers,
                                      size_t *used) {
    ICE__NEW(*numbers, arena_of(self), count);
    memset(*numbers, 0xFF, count * sizeof **numbers);
    *used = 0;
    for (const ice__feed *feed = self->feeds; feed < self->feeds + self->plan.feed_count; feed++) {
        for (ice__tagged_stretch *next = feed->held.items;
             next < feed->held.items + feed->held.count; next++) {
            if ((*numbers)[next->tag] < 0) (*numbers)[next->tag] = (int64_t)(*used)++;
            next->tag = (uint64_t)(*numbers)[next->tag];
        }
    }
    return NULL;
}

/* Joins neighbours of one segment, and if there is only one segment puts all in that. */
static void coalesce(ice__tagged_stretches *stretches, size_t segment_count) {
    size_t kept = 0;
    for (size_t i = 0; i < stretches->count; i++) {
        ice__tagged_stretch next = stretches->items[i],
                            *last = kept ? &stretches->items[kept - 1] : NULL;
        if (segment_count == 1) next.tag = 0;
        if (last && last->tag == next.tag && last->at.file == next.at.file &&
            next.at.start <= last->at.end)
            last->at.end = next.at.end;
        else
            stretches->items[kept++] = next;
    }
    stretches->count = kept;
}

static ice_error *write_entry(ice__stored_state *self, const ice__memory_source *states,
                              size_t segment_count, ice__buffer *evidence) {
    ice__reuse *reuse = self->reuse;
    ice__entry_record entry = {states->source.schema, true, ice__chunks_bytes(&states->chunks)};
    bool sound = entry.row_bytes <= reuse->cache->limit / 4 && segment_count;
    ice__buffer_append(evidence, &(uint64_t){segment_count}, sizeof(uint64_t));
    ICE__TRY(ice__evidence_write(&reuse->witness, self->plan.fixed, self->plan.fixed_count,
                                 evidence, &sound));
    for (ice__feed *feed = self->feeds; feed < self->feeds + self->plan.feed_count; feed++) {
        coalesce(&feed->held, segment_count);
        ICE__TRY(
            ice__stretches_write(&reuse->witness, feed->scanned, feed->held, evidence, &sound));
    }
    if (!sound) return NULL;
    entry.evidence = evidence->bytes;
    entry.evidence_length = evidence->length;
    ICE__TRY(ice__rows_store(reuse->cache, reuse->witness.run, states, &entry.rows));
    ICE__TRY(ice__entry_write(reuse->cache, arena_of(self), self->key, &entry));
    reuse->stored_much |= entry.row_bytes > ICE__SMALL_RESULT_BYTES;
    if (self->entry && self->entry->row_bytes > ICE__SMALL_RESULT_BYTES &&
        !ice__digest_equal(self->entry->rows.name, entry.rows.name))
        ice__cache_remove(reuse->cache, arena_of(self), self->entry->rows.name, "rows");
    return ice__cache_grew(reuse->cache, entry.row_bytes);
}

ice_error *ice__stored_state_write(ice__stored_state *self, const ice__memory_source *states,
                                   size_t segment_count) {
    ice__buffer evidence = {0};
    ice_error *error = write_entry(self, states, segment_count, &evidence);
    ice__buffer_free(&evidence);
    return ice__unless_harmless(error);
}
