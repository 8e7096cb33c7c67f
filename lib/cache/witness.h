/* What one query knows of its files' bytes: what it has read, and what it has proved or trusted. */
#pragma once

#include "base/memo.h"
#include "io/file.h"

/* Start with ice__witness_for(run). */
typedef struct ice__witness {
    ice__run *run;
    ice__memo hashed;  /* ranges that this query has hashed */
    ice__memo vouched; /* for each path, the records that stored work rests on */
    bool has_renewed;  /* some evidence, since its entry was read: see ice__entry_renew */
} ice__witness;

static inline ice__witness ice__witness_for(ice__run *run) {
    return (ice__witness){run, {&run->arena}, {&run->arena}};
}

ice__digest ice__path_digest(const ice__file *file);

static inline bool ice__same_stamp(ice__stamp a, ice__stamp b) {
    return a.size == b.size && ice__digest_equal(a.rest, b.rest);
}

/* That a range of a file has a digest. */
typedef struct ice__claim {
    ice__file *file;
    ice__read_record record;
    atomic_bool *refuted; /* optional: shared by claims of which none matters once one has failed */
    bool holds;
} ice__claim;

/* Hashes the ranges, on all threads and about in order, and sets `holds`. */
ICE__MUST_USE ice_error *ice__witness_test(ice__witness *witness, ice__claim *claims, size_t count);

/* Notes that stored work which rests on these records, which outlive the run, is being used. */
ICE__MUST_USE ice_error *ice__witness_vouch(ice__witness *witness, const ice__file *file,
                                            const ice__read_record *records, size_t count);

/* Gives as few records, by offset, as cover all that was read or vouched for. The files are views
 * of one path. Clears `*sound` if they do not all show one state of it. */
ICE__MUST_USE ice_error *ice__witness_records(ice__witness *witness, ice__file *const *files,
                                              size_t file_count, ice__read_record **out,
                                              size_t *count, bool *sound);
