/* A block is a morsel's batches, each as its size in a 16-byte header and then its encoding. */
#include "cache/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "column/arrow/build.h"
#include "column/encode.h"
#include "io/spill.h"

#define BATCH_HEADER 16

int ice__stored_block_write(int descriptor, atomic_uint_fast64_t *file_size, ice__buffer *bytes,
                            ice__stored_block *out) {
    *out = (ice__stored_block){atomic_fetch_add(file_size, bytes->length), bytes->length,
                               ice__digest_of(bytes->bytes, bytes->length)};
    bytes->length = 0;
    return ice__write_fully(descriptor, bytes->bytes, out->length, out->offset);
}

ice_error *ice__stored_block_read(int descriptor, const ice__stored_block *block, ice__arena *arena,
                                  char **out) {
    ICE__NEW(*out, arena, block->length);
    bool whole = ice__read_fully(descriptor, *out, block->length, block->offset) == 0 &&
                 ice__digest_equal(ice__digest_of(*out, block->length), block->digest);
    return whole ? NULL : ice__fail(ICE_IO, "a file in the cache is damaged");
}

typedef struct block_writer {
    ice__sink sink;
    int descriptor;
    atomic_uint_fast64_t size;
    ice__buffer *buffers; /* for each worker */
    ice__stored_block *blocks;
} block_writer;

static ice_error *encode_batch(ice__consumer *consumer, ice__worker *worker,
                               const ice__batch *batch) {
    ice__buffer *block = &((block_writer *)consumer)->buffers[worker->index];
    size_t start = block->length;
    ice__buffer_append(block, (char[BATCH_HEADER]){0}, BATCH_HEADER);
    ICE__TRY(ice__batch_encode(&worker->scratch, batch, block));
    *(uint64_t *)(block->bytes + start) = block->length - start;
    return NULL;
}

static ice_error *write_block(ice__sink *sink, ice__worker *worker) {
    block_writer *self = (block_writer *)sink;
    int cause = ice__stored_block_write(self->descriptor, &self->size,
                                        &self->buffers[worker->index], &self->blocks[worker->task]);
    return cause ? ice__fail_system(cause, "cannot write to the cache") : NULL;
}

ice_error *ice__rows_store(const ice__cache *cache, ice__run *run, const ice__memory_source *rows,
                           ice__stored_rows *out) {
    ice__stream *stream = NULL;
    block_writer writer = {{{encode_batch}, write_block}};
    ICE__TRY(ice__chunks_stream(run, &rows->chunks, &rows->layout, NULL, rows->source.schema.count,
                                &stream));
    ICE__NEW_ZEROED(writer.blocks, &run->arena, stream->morsel_count);
    ICE__NEW(writer.buffers, &run->arena, run->settings.threads);
    for (size_t i = 0; i < run->settings.threads; i++)
        writer.buffers[i] = (ice__buffer){run->settings.memory};

    ice__cache_draft draft;
    ICE__TRY(ice__cache_draft_begin(cache, &run->arena, &draft));
    writer.descriptor = draft.descriptor;
    ice_error *error = ice__drain(run, stream, &writer.sink);
    for (size_t i = 0; i < run->settings.threads; i++) ice__buffer_free(&writer.buffers[i]);
    /* Named by its contents, so that whoever else writes this name writes the same bytes. */
    *out = (ice__stored_rows){
        ice__digest_of(writer.blocks, stream->morsel_count * sizeof *writer.blocks), writer.blocks,
        stream->morsel_count};
    return ice__cache_draft_end(&draft, ice__cache_path(cache, &run->arena, out->name, "rows"),
                                error);
}

typedef struct block_reader {
    ice__stream stream;
    int descriptor;
    const ice__stored_block *blocks;
    ice__schema schema;
} block_reader;

static ice_error *read_block(ice__stream *stream, ice__worker *worker, size_t morsel,
                             ice__consumer *out) {
    const block_reader *self = (block_reader *)stream;
    const ice__stored_block *block = &self->blocks[morsel];
    char *bytes = NULL;
    ICE__TRY(ice__stored_block_read(self->descriptor, block, &worker->scratch, &bytes));
    for (char *end = bytes + block->length; bytes < end; bytes += ice__load_u64(bytes)) {
        ice__batch batch;
        ICE__TRY(ice__batch_decode(&worker->scratch, self->schema, bytes + BATCH_HEADER, &batch));
        ICE__TRY(ice__push_all(out, worker, &batch));
    }
    return NULL;
}

ice_error *ice__rows_load(const ice__cache *cache, ice__run *run, const ice__stored_rows *stored,
                          ice__schema schema, ice__source **out) {
    const char *path = ice__cache_path(cache, &run->arena, stored->name, "rows");
    ICE__NEED(path);
    block_reader reader = {{stored->block_count, read_block},
                           open(path, O_RDONLY | O_CLOEXEC),
                           stored->blocks,
                           schema};
    if (reader.descriptor < 0) return ice__fail_system(errno, "cannot open %s", path);
    ice__chunks chunks = {0};
    ice__cache_touch(reader.descriptor);
    ice_error *error = ice__chunks_collect(run, schema, &reader.stream, &chunks);
    (void)close(reader.descriptor);
    if (!error) return ice__memory_source_from_chunks(run, schema, &chunks, out);
    ice__chunks_free(&chunks);
    return error;
}

bool ice__rows_present(const ice__cache *cache, ice__arena *arena, const ice__stored_rows *stored) {
    const char *path = ice__cache_path(cache, arena, stored->name, "rows");
    return path && access(path, R_OK) == 0;
}
