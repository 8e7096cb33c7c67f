/* The file is a header, the blocks of the rows, the evidence, and the schema as a struct type. */
#include "cache/entry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/spill.h"

/* Raised when this file, the evidence or the encoding of rows changes. */
#define FORMAT "2"

typedef struct header {
    ice__digest checksum; /* of the rest, the key and the versions */
    ice__digest rows_name;
    uint64_t has_rows, row_bytes, block_count, evidence_length;
} header;

static ice__digest checksum_of(ice__digest key, const char *file, size_t length) {
    ice__digest_text(&key, ICE__VERSION " " FORMAT);
    ice__digest_bytes(&key, file + sizeof(ice__digest), length - sizeof(ice__digest));
    return key;
}

static ice_error *parse(ice__arena *arena, const char *file, ice__entry_record **out) {
    const header *head = (const header *)file;
    const ice__stored_block *blocks = (const ice__stored_block *)(head + 1);
    const char *evidence = (const char *)(blocks + head->block_count);
    const ice__type *columns = NULL;
    ICE__TRY(ice__type_parse(arena, evidence + head->evidence_length, &columns));
    ICE__NEW(*out, arena, 1);
    **out = (ice__entry_record){columns->children, head->has_rows,
                                head->row_bytes,   {head->rows_name, blocks, head->block_count},
                                evidence,          head->evidence_length};
    return NULL;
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
    return whole ? parse(arena, file, out) : NULL;
}

ice_error *ice__entry_write(const ice__cache *cache, ice__arena *arena, ice__digest key,
                            const ice__entry_record *entry) {
    header head = {{0},
                   entry->rows.name,
                   entry->has_rows,
                   entry->row_bytes,
                   entry->rows.block_count,
                   entry->evidence_length};
    ice__buffer file = {0};
    ice__buffer_append(&file, &head, sizeof head);
    ice__buffer_append(&file, entry->rows.blocks, head.block_count * sizeof *entry->rows.blocks);
    ice__buffer_append(&file, entry->evidence, entry->evidence_length);
    ice__type_format(&file, &(ice__type){.kind = ICE__STRUCT, .children = entry->schema});
    ice__buffer_append(&file, "", 1);

    ice__cache_draft draft;
    ice_error *error = ice__buffer_check(&file);
    if (!error) error = ice__cache_draft_begin(cache, arena, &draft);
    if (!error) {
        ((header *)file.bytes)->checksum = checksum_of(key, file.bytes, file.length);
        int cause = ice__write_fully(draft.descriptor, file.bytes, file.length, 0);
        error = ice__cache_draft_end(&draft, ice__cache_path(cache, arena, key, "entry"),
                                     cause ? ice__fail_system(cause, "cannot write to the cache")
                                           : NULL);
    }
    ice__buffer_free(&file);
    return error;
}
