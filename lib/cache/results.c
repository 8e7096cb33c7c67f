#include "cache/results.h"

/* Rough speeds of the page cache, with encoding and checksums. */
#define WRITTEN_BYTES_A_SECOND 1.5e9
#define READ_BYTES_A_SECOND 4e9
/* The share of a first run's time that may go on storing a result that may never be wanted. */
#define SPARE_TIME 0.1

typedef struct ice__commitment {
    ice_error *(*commit)(void *context);
    void *context;
    struct ice__commitment *next;
} commitment;

ice_error *ice__commit_later(ice__reuse *reuse, ice_error *(*commit)(void *context),
                             void *context) {
    commitment *added = NULL;
    ICE__NEW(added, &reuse->witness.run->arena, 1);
    *added = (commitment){commit, context, reuse->commitments};
    reuse->commitments = added;
    return NULL;
}

ice_error *ice__commit_all(ice__reuse *reuse) {
    for (; reuse->commitments; reuse->commitments = reuse->commitments->next)
        ICE__TRY(ice__unless_harmless(reuse->commitments->commit(reuse->commitments->context)));
    return NULL;
}

ice_error *ice__note_down(ice__reuse *reuse, ice__digest subject, ice__note note) {
    if (!reuse->only_looks) return NULL;
    const ice__note *kept = ice__arena_copy(reuse->notes.arena, &note, 1, sizeof note);
    ICE__NEED(kept);
    ICE__NEED(note.reason);
    return ice__memo_put(&reuse->notes, subject, kept);
}

ice_error *ice__entry_renew(ice__reuse *reuse, ice__digest key, const ice__entry_record *entry) {
    bool is_due = reuse->witness.has_renewed && !reuse->only_looks;
    reuse->witness.has_renewed = false;
    return is_due ? ice__unless_harmless(
                        ice__entry_write(reuse->cache, &reuse->witness.run->arena, key, entry))
                  : NULL;
}

static ice_error *note_summary(void *summarises, const ice__node *node, const ice__node **out) {
    (void)out;
    *(bool *)summarises |= node->kind == ICE__GROUP || node->kind == ICE__FOLD;
    return NULL;
}

static ice_error *is_summary(ice__run *run, const ice__node *node, bool *out) {
    *out = false;
    return ice__node_rewrite(&(ice__planner){&run->arena}, node, note_summary, out, &node);
}

void ice__entry_supersede(const ice__reuse *reuse, const ice__entry_record *old,
                          const ice__entry_record *now) {
    if (old && old->has_rows && !old->rows.bytes &&
        !ice__digest_equal(old->rows.name, now->rows.name))
        ice__cache_remove(reuse->cache, &reuse->witness.run->arena, old->rows.name, "rows");
}

/* Without a writer, the entry only notes that the plan has been run. */
static ice_error *write_entries(ice__reuse *self, const ice__digest *keys, size_t key_count,
                                const ice__node *node, ice__entry_record entry,
                                ice__rows_writer *writer) {
    ice__arena *arena = &self->witness.run->arena;
    ice__entry_record *earlier = NULL;
    ice__buffer evidence = {0};
    bool sound = true;
    if (writer) ICE__TRY(ice__rows_publish(writer, *keys, &entry.rows));
    entry.has_rows = writer != NULL;
    entry.row_bytes = ICE__MAX(entry.row_bytes, entry.rows.length);
    if (!entry.rows.bytes) ICE__TRY(ice__entry_read(self->cache, arena, *keys, &earlier));
    ice__entry_supersede(self, earlier, &entry);
    ice_error *error =
        writer ? ice__evidence_write(&self->witness, &node, 1, &evidence, &sound) : NULL;
    entry.evidence = ice__cursor_over(&evidence);
    for (size_t i = 0; !error && sound && i < key_count; i++)
        error = ice__entry_write(self->cache, arena, keys[i], &entry);
    ice__buffer_free(&evidence);
    return error ? error : ice__cache_grew(self->cache, entry.rows.length);
}

ice_error *ice__result_publish(ice__reuse *reuse, const ice__node *node, ice__rows_writer *rows) {
    return write_entries(reuse, &node->shape, 1, node, (ice__entry_record){node->schema}, rows);
}

static ice_error *find(ice__reuse *self, ice__digest key, const ice__node *node,
                       ice__result_use use, ice__source **out) {
    ice__run *run = self->witness.run;
    ice__entry_record *entry = NULL;
    ICE__TRY(ice__entry_read(self->cache, &run->arena, key, &entry));
    if (!entry || !entry->has_rows || !ice__rows_present(self->cache, &run->arena, &entry->rows))
        return NULL;
    bool fits = use == ICE__AS_ANSWER || entry->row_bytes <= ICE__SMALL_RESULT_BYTES;
    if (!fits) ICE__TRY(is_summary(run, node, &fits));
    if (!fits || (use == ICE__AS_INPUT && !ice__schema_equal(entry->schema, node->schema)))
        return NULL;
    /* Stored rows are loaded whole, which a query that streams may have no room for. */
    if (use == ICE__AS_INPUT && ice__memory_tight(run->settings.memory, 2 * entry->row_bytes))
        return NULL;

    ice__finding finding;
    ice__cursor evidence = entry->evidence;
    ICE__TRY(ice__evidence_check(&self->witness, &node, 1, &evidence, &finding));
    if (!finding.holds)
        return ice__note_down(self, key,
                              (ice__note){ICE_COMPUTED, ice__finding_text(&run->arena, finding)});
    ICE__TRY(ice__entry_renew(self, key, entry));

    ice__source *rows = NULL;
    ICE__TRY(self->only_looks
                 ? ice__memory_source_from_chunks(run, entry->schema, &(ice__chunks){0}, &rows)
                 : ice__rows_load(self->cache, run, &entry->rows, entry->schema, &rows));
    ICE__TRY(ice__source_release_with(&run->arena, rows));
    /* So that an aggregate over a join with these rows can still be resumed. */
    if (use == ICE__AS_INPUT) ICE__TRY(ice__inherit_files(run, node, rows));
    *out = rows;
    return NULL;
}

ice_error *ice__result_find(ice__reuse *reuse, ice__digest key, const ice__node *node,
                            ice__result_use use, ice__source **out) {
    *out = NULL;
    return node->cacheable ? ice__unless_harmless(find(reuse, key, node, use, out)) : NULL;
}

static ice_error *keep(ice__reuse *self, const ice__digest *keys, size_t key_count,
                       const ice__node *node, const ice__memory_source *rows, double seconds) {
    ice__run *run = self->witness.run;
    ice__entry_record entry = {rows->source.schema, .row_bytes = ice__chunks_bytes(&rows->chunks)},
                      *earlier = NULL;
    double bytes = (double)entry.row_bytes;
    bool small = entry.row_bytes <= ICE__SMALL_RESULT_BYTES, summary = false;
    if (entry.row_bytes > self->cache->limit / 4 ||
        (!small && bytes / READ_BYTES_A_SECOND > seconds / 2))
        return NULL;
    ICE__TRY(is_summary(run, node, &summary));
    bool is_kept = small || (!self->stored_much &&
                             (summary || bytes / WRITTEN_BYTES_A_SECOND <= seconds * SPARE_TIME));
    if (!is_kept && !self->stored_much) {
        /* It is kept when it has been asked for twice. */
        ICE__TRY(ice__entry_read(self->cache, &run->arena, keys[0], &earlier));
        is_kept = earlier && !earlier->has_rows;
    }
    ice__rows_writer *writer = NULL;
    if (is_kept)
        ICE__TRY(ice__rows_store(self->cache, run, rows, (ice__rows_bound){UINT64_MAX, UINT64_MAX},
                                 &writer));
    return write_entries(self, keys, key_count, node, entry, writer);
}

ice_error *ice__result_keep(ice__reuse *reuse, const ice__digest *keys, size_t key_count,
                            const ice__node *node, const ice__memory_source *rows,
                            double seconds_to_compute) {
    return node->cacheable
               ? ice__unless_harmless(keep(reuse, keys, key_count, node, rows, seconds_to_compute))
               : NULL;
}
