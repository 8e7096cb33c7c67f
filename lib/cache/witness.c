#include "cache/witness.h"

#include <stdlib.h>

#include "base/buffer.h"

/* Some processors copy several times slower to a place that is this little further into its page
 * than the source is. */
#define CLOSE_BYTES 64
#define PAGE_BYTES 4096

ice__digest ice__path_digest(const ice__file *file) {
    return ice__digest_of(ice__file_path(file), strlen(ice__file_path(file)));
}

typedef struct trial {
    ice__claim *claims;
    ice__digest *digests;
    bool *known;
} trial;

static ice__digest range_key(const ice__claim *claim) {
    ice__digest key = ice__memo_key(claim->file);
    ice__digest_add(&key, (ice__digest){claim->record.offset, claim->record.length});
    return key;
}

static ice_error *test_claim(void *context, ice__worker *worker, size_t index) {
    const trial *self = context;
    ice__claim *claim = &self->claims[index];
    const ice__read_record *record = &claim->record;
    uint64_t size = ice__file_size(claim->file);
    if (claim->refuted && *claim->refuted) return NULL;
    if (!self->known[index] && record->offset <= size && record->length <= size - record->offset) {
        char *bytes = NULL;
        ICE__NEW(bytes, &worker->scratch, record->length + CLOSE_BYTES);
        if (((uintptr_t)bytes - record->offset) % PAGE_BYTES < CLOSE_BYTES) bytes += CLOSE_BYTES;
        ICE__TRY(ice__file_digest(claim->file, record->offset, record->length, bytes,
                                  &self->digests[index]));
        worker->run->bytes_verified += record->length;
        self->known[index] = true;
    }
    claim->holds = self->known[index] && ice__digest_equal(self->digests[index], record->digest);
    if (!claim->holds && claim->refuted) *claim->refuted = true;
    return NULL;
}

ice_error *ice__witness_test(ice__witness *witness, ice__claim *claims, size_t count) {
    trial self = {claims};
    ICE__NEW(self.digests, &witness->run->arena, count);
    ICE__NEW(self.known, &witness->run->arena, count);
    for (size_t i = 0; i < count; i++) {
        const ice__digest *digest = ice__memo_get(&witness->hashed, range_key(&claims[i]));
        claims[i].holds = false;
        self.known[i] = digest != NULL;
        if (digest) self.digests[i] = *digest;
    }
    ICE__TRY(ice__parallel(witness->run, 0, count, test_claim, &self));
    for (size_t i = 0; i < count; i++) {
        if (self.known[i])
            ICE__TRY(ice__memo_put(&witness->hashed, range_key(&claims[i]), &self.digests[i]));
    }
    return NULL;
}

typedef struct voucher {
    const ice__read_record *records;
    size_t count;
    const struct voucher *next;
} voucher;

ice_error *ice__witness_vouch(ice__witness *witness, const ice__file *file,
                              const ice__read_record *records, size_t count) {
    voucher *more = NULL;
    ICE__NEW(more, &witness->run->arena, 1);
    *more = (voucher){records, count, ice__memo_get(&witness->vouched, ice__path_digest(file))};
    return ice__memo_put(&witness->vouched, ice__path_digest(file), more);
}

static int compare_records(const void *a, const void *b) {
    const ice__read_record *x = a, *y = b;
    if (x->offset != y->offset) return x->offset < y->offset ? -1 : 1;
    return (x->length < y->length) - (x->length > y->length);
}

static uint64_t end_of(const ice__read_record *record) { return record->offset + record->length; }

/* Whether much shorter records cover the one at `index`, given that the earlier of those reach so
 * far. They then tell better where an edit lies. */
static bool is_tiled(const ice__read_record *records, size_t count, size_t index,
                     uint64_t reached) {
    const ice__read_record *whole = &records[index];
    reached = ICE__MAX(reached, whole->offset);
    for (size_t i = index + 1; i < count && reached < end_of(whole) && records[i].offset <= reached;
         i++) {
        if (records[i].length <= whole->length / 2)
            reached = ICE__MAX(reached, end_of(&records[i]));
    }
    return reached >= end_of(whole);
}

/* Drops each record that others cover, so that the evidence for a growing file does not pile up. */
static size_t thin_out(ice__read_record *records, size_t count, bool *sound) {
    size_t kept = 0;
    if (count) qsort(records, count, sizeof *records, compare_records);
    for (size_t i = 1; i < count; i++)
        *sound &= compare_records(&records[i - 1], &records[i]) != 0 ||
                  ice__digest_equal(records[i - 1].digest, records[i].digest);
    for (size_t i = 0; i < count; i++) {
        uint64_t reached = kept ? end_of(&records[kept - 1]) : 0;
        if (is_tiled(records, count, i, reached)) continue;
        while (kept > 1 && records[i].offset <= end_of(&records[kept - 2])) kept--;
        records[kept++] = records[i];
    }
    return kept;
}

ice_error *ice__witness_records(ice__witness *witness, ice__file *const *files, size_t file_count,
                                ice__read_record **out, size_t *count, bool *sound) {
    ice__arena *arena = &witness->run->arena;
    ice__buffer all = {0};
    ice_error *error = NULL;
    for (size_t i = 0; !error && i < file_count; i++) {
        bool consistent = false;
        error = ice__file_ledger(files[i], arena, out, count, &consistent);
        if (!error) ice__buffer_append(&all, *out, *count * sizeof **out);
        *sound &=
            consistent && ice__same_stamp(ice__file_stamp(files[0]), ice__file_stamp(files[i]));
    }
    for (const voucher *more = ice__memo_get(&witness->vouched, ice__path_digest(files[0])); more;
         more = more->next)
        ice__buffer_append(&all, more->records, more->count * sizeof *more->records);
    *count = thin_out((ice__read_record *)all.bytes, all.length / sizeof **out, sound);
    *out = ice__arena_copy(arena, all.bytes, *count, sizeof **out);
    if (!error) error = *out ? ice__buffer_check(&all) : ice__out_of_memory();
    ice__buffer_free(&all);
    return error;
}
