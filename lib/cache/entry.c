/* The file is a header, the blocks of the rows, the evidence, the rows if they are few, and the
 * schema as a struct type. */
#include "cache/entry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

#include "io/spill.h"

typedef struct header {
    ice__digest checksum; /* of the rest and the key */
    ice__digest version;  /* of the library */
    ice__digest rows_name;
    uint64_t has_rows, holds_rows, row_bytes, block_count, row_count, rows_length, evidence_length;
} header;

/* Any change to the library's source may change a format, a state or the meaning of a function. */
static ice__digest this_version(void) {
    ice__digest version = {0};
    ice__digest_text(&version, ice__source_digest);
    ice__digest_text(&version, utf8proc_unicode_version());
    return version;
}

static ice__digest checksum_of(ice__digest key, const char *file, size_t length) {
    ice__digest_bytes(&key, file + sizeof(ice__digest), length - sizeof(ice__digest));
    return key;
}

void ice__entry_seal(ice__digest key, char *file, size_t length) {
    ice__digest checksum = checksum_of(key, file, length);
    memcpy(file, &checksum, sizeof checksum);
}

static ice_error *parse(ice__arena *arena, ice__cursor file, ice__entry_record *out) {
    const header *head = NULL;
    const ice__type *columns = NULL;
    ICE__TAKE(head, &file, 1);
    if (!ice__digest_equal(head->version, this_version()) || file.end[-1])
        return ice__fail_damaged();
    *out = (ice__entry_record){
        .has_rows = head->has_rows,
        .row_bytes = head->row_bytes,
        .rows = {head->rows_name, NULL, head->block_count, head->row_count, head->rows_length}};
    ICE__TAKE(out->rows.blocks, &file, head->block_count);
    ICE__TAKE(out->evidence.at, &file, head->evidence_length);
    out->evidence.end = file.at;
    if (head->holds_rows) ICE__TAKE(out->rows.bytes, &file, head->rows_length);
    if (file.at == file.end) return ice__fail_damaged();
    ICE__TRY(ice__type_parse(arena, file.at, &columns));
    out->schema = columns->children;
    return columns->kind == ICE__STRUCT ? NULL : ice__fail_damaged();
}

ice_error *ice__entry_read(const ice__cache *cache, ice__arena *arena, ice__digest key,
                           ice__entry_record **out) {
    *out = NULL;
    const char *path = ice__cache_path(cache, arena, key, "entry");
    ICE__NEED(path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return NULL;
    /* Whoever can write an entry can make it say anything, so only this user's own are believed. */
    struct stat status;
    size_t length =
        fstat(descriptor, &status) == 0 && status.st_uid == geteuid() ? (size_t)status.st_size : 0;
    char *file = length > sizeof(header) ? ice__arena_alloc(arena, length, 1) : NULL;
    bool whole =
        file && ice__read_fully(descriptor, file, length, 0) == 0 &&
        ice__digest_equal(((const header *)file)->checksum, checksum_of(key, file, length));
    if (whole) ice__cache_touch(descriptor);
    (void)close(descriptor);
    if (!whole) return NULL;
    ice__entry_record *entry = NULL;
    ICE__NEW(entry, arena, 1);
    ice_error *error = parse(arena, (ice__cursor){file, file + length}, entry);
    if (!error) *out = entry;
    return ice__unless_harmless(error);
}

ice_error *ice__entry_write(const ice__cache *cache, ice__arena *arena, ice__digest key,
                            const ice__entry_record *entry) {
    header head = {.version = this_version(),
                   .rows_name = entry->rows.name,
                   .has_rows = entry->has_rows,
                   .holds_rows = entry->rows.bytes != NULL,
                   .row_bytes = entry->row_bytes,
                   .block_count = entry->rows.block_count,
                   .row_count = entry->rows.count,
                   .rows_length = entry->rows.length,
                   .evidence_length = (uint64_t)(entry->evidence.end - entry->evidence.at)};
    ice__buffer file = {0};
    ice__buffer_append(&file, &head, sizeof head);
    ice__buffer_append(&file, entry->rows.blocks, head.block_count * sizeof *entry->rows.blocks);
    ice__buffer_append(&file, entry->evidence.at, head.evidence_length);
    if (head.holds_rows) ice__buffer_append(&file, entry->rows.bytes, head.rows_length);
    ice__type_format(&file, &(ice__type){.kind = ICE__STRUCT, .children = entry->schema});
    ice__buffer_append(&file, "", 1);

    ice_error *error = ice__buffer_check(&file);
    if (!error) ice__entry_seal(key, file.bytes, file.length);
    if (!error) error = ice__cache_put(cache, arena, key, "entry", file.bytes, file.length);
    ice__buffer_free(&file);
    return error;
}
