#include "cache/results.h"

/* Rough speeds of the page cache, with encoding and checksums. */
#define WRITTEN_BYTES_A_SECOND 1.5e9
#define READ_BYTES_A_SECOND 4e9
/* The share of a first run's time that may go on storing a result that may never be wanted. */
#define SPARE_TIME 0.1

static ice_error *note_summary(void *summarises, const ice__node *node, const ice__node **out) {
    (void)out;
    *(bool *)summarises |= node->kind == ICE__GROUP || node->kind == ICE__FOLD;
    return NULL;
}

static ice_error *is_summary(ice__run *run, const ice__node *node, bool *out) {
    *out = false;
    return ice__node_rewrite(&(ice__planner){&run->arena}, node, note_summary, out, &node);
}

static ice_error *write_entries(ice__reuse *self, const ice__digest *keys, size_t key_count,
                                const ice__node *node, ice__entry_record entry) {
    ice__buffer evidence = {0};
    bool sound = true;
    ice_error *error =
        entry.has_rows ? ice__evidence_write(&self->witness, &node, 1, &evidence, &sound) : NULL;
    entry.evidence = evidence.bytes;
    entry.evidence_length = evidence.length;
    for (size_t i = 0; !error && sound && i < key_count; i++)
        error = ice__entry_write(self->cache, &self->witness.run->arena, keys[i], &entry);
    ice__buffer_free(&evidence);
    return error;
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

    ice__verdict verdict = ICE__CHANGED;
    ICE__TRY(
        ice__evidence_check(&self->witness, &node, 1, &(const char *){entry->evidence}, &verdict));
    if (verdict == ICE__CHANGED) return NULL;
    if (verdict == ICE__NEWLY_SETTLED)
        ICE__TRY(ice__unless_harmless(write_entries(self, &key, 1, node, *entry)));

    ice__source *rows = NULL;
    ICE__TRY(self->only_looks
                 ? ice__memory_source_from_chunks(run, entry->schema, &(ice__chunks){0}, &rows)
                 : ice__rows_load(self->cache, run, &entry->rows, entry->schema, &rows));
    ICE__TRY(ice__source_release_with(&run->arena, rows));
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
    entry.has_rows = small || (!self->stored_much &&
                               (summary || bytes / WRITTEN_BYTES_A_SECOND <= seconds * SPARE_TIME));
    if (!entry.has_rows) {
        /* It is kept when it has been asked for twice. */
        ICE__TRY(ice__entry_read(self->cache, &run->arena, keys[0], &earlier));
        entry.has_rows = earlier && !earlier->has_rows;
    }
    if (entry.has_rows) ICE__TRY(ice__rows_store(self->cache, run, rows, &entry.rows));
    ICE__TRY(write_entries(self, keys, key_count, node, entry));
    return ice__cache_grew(self->cache, entry.has_rows ? entry.row_bytes : 0);
}

ice_error *ice__result_keep(ice__reuse *reuse, const ice__digest *keys, size_t key_count,
                            const ice__node *node, const ice__memory_source *rows,
                            double seconds_to_compute) {
    return node->cacheable
               ? ice__unless_harmless(keep(reuse, keys, key_count, node, rows, seconds_to_compute))
               : NULL;
}
