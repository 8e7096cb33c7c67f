/* An entry says where the rows of a plan are stored, and on what evidence they still hold. */
#pragma once

#include "cache/rows.h"

typedef struct ice__entry_record {
    ice__schema schema;
    bool has_rows; /* if not, the entry only notes that the plan has been run before */
    uint64_t row_bytes;
    ice__stored_rows rows;
    const char *evidence;
    size_t evidence_length;
} ice__entry_record;

/* Gives NULL in `*out` if there is none, or it is damaged or of another version. */
ICE__MUST_USE ice_error *ice__entry_read(const ice__cache *cache, ice__arena *arena,
                                         ice__digest key, ice__entry_record **out);
ICE__MUST_USE ice_error *ice__entry_write(const ice__cache *cache, ice__arena *arena,
                                          ice__digest key, const ice__entry_record *entry);
