#include "image/builds/file_hash.h"

#include "image/manifest.h"
#include "io/stretches.h"

/* A file's digest is that of the digests of its blocks, so this is part of the format. */
#define BLOCK_BYTES ((uint64_t)256 << 10)

typedef struct known_file {
    ice__digest key, digest;
} known_file;

typedef struct block {
    ice__file *file;
    uint64_t offset;
} block;

typedef struct hashing {
    block *blocks;
    size_t block_count;
    ice__digest *digests;
} hashing;

static ice__digest key_of(const ice__file *file) {
    ice__stamp stamp = ice__file_stamp(file);
    ice__digest_number(&stamp.rest, stamp.size);
    ice__digest_text(&stamp.rest, ice__file_path(file));
    return stamp.rest;
}

static ice_error *hash_block(void *context, ice__worker *worker, size_t index) {
    const hashing *self = context;
    block next = self->blocks[index];
    size_t length = ICE__MIN(ice__file_size(next.file) - next.offset, BLOCK_BYTES);
    char *room;
    ICE__NEW(room, &worker->scratch, length);
    return ice__file_digest(next.file, next.offset, length, room, &self->digests[index]);
}

static ice_error *recall(ice__store *store, ice__digest hint, ice__memo *out) {
    const void *bytes = NULL;
    size_t length = 0;
    if (store->run.settings.hash_reads) ICE__TRY(ice__hint_read(store, hint, &bytes, &length));
    const known_file *files = bytes;
    for (size_t i = 0; i < length / sizeof *files; i++)
        ICE__TRY(ice__memo_put(out, files[i].key, &files[i].digest));
    return NULL;
}

static ice_error *digest_files(ice__store *store, const ice__source *source, ice__digest *out) {
    ice__arena *arena = &store->arena;
    ice__memo known = {arena};
    hashing work = {0};
    ICE__TRY(recall(store, source->identity, &known));
    for (size_t i = 0; i < source->file_count; i++) {
        ice__file *file = source->files[i];
        if (ice__memo_get(&known, key_of(file))) continue;
        for (uint64_t offset = 0; offset < ice__file_size(file); offset += BLOCK_BYTES)
            ICE__APPEND(arena, work.blocks, work.block_count, (block){file, offset});
    }
    ICE__NEW(work.digests, arena, work.block_count);
    ICE__TRY(ice__parallel(&store->run, 0, work.block_count, hash_block, &work));

    known_file *settled = NULL;
    size_t settled_count = 0;
    bool has_news = false;
    for (size_t i = 0; i < source->file_count; i++) {
        ice__file *file = source->files[i];
        const ice__digest *digest = ice__memo_get(&known, key_of(file));
        size_t blocks = digest ? 0 : ice__ceil_div(ice__file_size(file), BLOCK_BYTES);
        out[i] = digest ? *digest : ice__digest_of(work.digests, blocks * sizeof *work.digests);
        work.digests += blocks;
        if (digest) ice__file_trust(file);
        if (!ice__file_settled(file)) continue;
        has_news |= !digest;
        ICE__APPEND(arena, settled, settled_count, (known_file){key_of(file), out[i]});
    }
    if (has_news)
        ice__hint_write(store, source->identity, settled, settled_count * sizeof *settled);
    return NULL;
}

static ice_error *hash_partitions(ice__arena *arena, ice__hasher *hasher, const char *path) {
    for (const char *end; (end = strchr(path, '/')); path = end + 1) {
        const char *folder = ice__arena_text(arena, path, (size_t)(end - path));
        ICE__NEED(folder);
        if (strchr(folder, '=')) ice__hash_text(hasher, folder);
    }
    return NULL;
}

ice_error *ice__files_hash(ice__store *store, const ice__source *source, ice__hash *out) {
    ice__file_set_traits traits = {0};
    ice__digest *digests;
    ICE__NEW(digests, &store->arena, source->file_count);
    ICE__TRY(digest_files(store, source, digests));
    ice__hasher hasher = ice__hash_begin("files");
    bool has_partitions = ice__file_set_traits_of(source, &traits) && traits.has_path_columns;
    for (size_t i = 0; i < source->file_count; i++) {
        ice__hash digits = ice__digest_digits(digests[i]);
        if (has_partitions)
            ICE__TRY(hash_partitions(&store->arena, &hasher, ice__file_path(source->files[i])));
        ice__hash_text(&hasher, digits.text);
    }
    *out = ice__hash_end(&hasher);
    return NULL;
}
