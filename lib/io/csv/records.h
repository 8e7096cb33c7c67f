/* Splitting text into records and fields, a byte at a time. This is the definition of the syntax:
 * the indexer (kernels.h) takes the regular part of it, and leaves the rest to this. */
#pragma once

#include "io/file.h"

/* Past this an unclosed quote is likelier than a record. */
#define ICE__CSV_MAX_RECORD_BYTES ((size_t)256 << 20)
#define ICE__CSV_NO_DELIMITER '\n'

typedef struct ice__csv_dialect {
    char delimiter;
    char quote;  /* 0 for none */
    bool spaced; /* unquoted fields lose their leading spaces */
} ice__csv_dialect;

/* A piece of a file, followed by a line end that is not part of it, and padded on both sides. */
typedef struct ice__csv_text {
    ice__file *file;
    uint64_t offset;
    const char *start, *end;
    bool is_last; /* no record follows it, so the added line end may end one */
} ice__csv_text;

/* Reads up to `length` bytes, stopping at the offset `limit`, where line ends are dropped. */
ICE__MUST_USE ice_error *ice__csv_read_text(ice__arena *arena, ice__file *file, uint64_t offset,
                                            size_t length, uint64_t limit, ice__csv_text *out);

static inline uint64_t ice__csv_offset(const ice__csv_text *text, const char *at) {
    return text->offset + (uint64_t)(at - text->start);
}

static inline bool ice__csv_is_line_end(char c) { return c == '\n' || c == '\r'; }

/* The start of the next physical line. It is past text->end if the added line end was used. */
const char *ice__csv_next_line(const char *at);

/* A field's bytes, with its quotes if it has any. */
typedef struct ice__csv_field {
    const char *start, *end;
} ice__csv_field;

typedef enum ice__csv_ending {
    ICE__CSV_WHOLE,
    ICE__CSV_CUT_OFF, /* the text ends before the record does */
    ICE__CSV_UNCLOSED_QUOTE,
    ICE__CSV_TEXT_AFTER_QUOTE
} ice__csv_ending;

typedef struct ice__csv_record {
    const char *start;
    const char *next; /* where the next one starts, if this is whole */
    ice__csv_ending ending;
    size_t count;  /* of fields, up to any fault */
    size_t filled; /* the same, less the empty ones at the end */
    bool is_blank; /* nothing but spaces */
    bool is_bare;  /* nothing but delimiters */
} ice__csv_record;

/* Splits the record at `start`, and keeps its first `room` fields. */
ice__csv_record ice__csv_split(const ice__csv_dialect *dialect, const ice__csv_text *text,
                               const char *start, ice__csv_field *fields, size_t room);

/* The error for a record that is not whole. `column` may be NULL. */
ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *
ice__csv_fail_record(const ice__csv_text *text, const ice__csv_record *record, const char *column);

ice__csv_field ice__csv_unquote(const ice__csv_dialect *dialect, ice__csv_field field);

static inline ice__csv_field ice__csv_trim(ice__csv_field field) {
    while (field.start < field.end && *field.start == ' ') field.start++;
    while (field.start < field.end && field.end[-1] == ' ') field.end--;
    return field;
}

static inline size_t ice__csv_length(ice__csv_field field) {
    return (size_t)(field.end - field.start);
}
