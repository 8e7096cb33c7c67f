/* An entry says where the rows of a plan are stored, and on what evidence they still hold. */
#pragma once

#include "cache/rows.h"

/* Of all of lib/: see source_digest.py. */
extern const char ice__source_digest[];

typedef struct ice__entry_record {
    ice__schema schema;
    bool has_rows; /* if not, the entry only notes that the plan has been run before */
    uint64_t row_bytes;
    ice__stored_rows rows;
    ice__cursor evidence;
} ice__entry_record;

static inline ice__cursor ice__cursor_over(const ice__buffer *buffer) {
    return (ice__cursor){buffer->bytes,
                         buffer->length ? buffer->bytes + buffer->length : buffer->bytes};
}

/* Gives an entry's file the checksum that it has when it is whole. */
void ice__entry_seal(ice__digest key, char *file, size_t length);

/* Gives NULL in `*out` if there is none, or it is damaged or of another version. */
ICE__MUST_USE ice_error *ice__entry_read(const ice__cache *cache, ice__arena *arena,
                                         ice__digest key, ice__entry_record **out);
ICE__MUST_USE ice_error *ice__entry_write(const ice__cache *cache, ice__arena *arena,
                                          ice__digest key, const ice__entry_record *entry);
