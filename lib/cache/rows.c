/* A block is a morsel's batches, each as its size in a 16-byte header and then its encoding. */
#include "cache/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "column/arrow/build.h"
#include "column/encode.h"
#include "io/spill.h"

#define BATCH_HEADER 16

/* Making a file costs as much as writing this many bytes for each row of a batch. */
#define FEW_BYTES_A_ROW 16

static ice__digest checksum_of(ice__digest form, const char *bytes, size_t length) {
    ice__digest_bytes(&form, bytes ? bytes : "", length);
    return form;
}

int ice__stored_block_write(int descriptor, atomic_uint_fast64_t *file_size, ice__digest form,
                            ice__buffer *bytes, ice__stored_block *out) {
    *out = (ice__stored_block){atomic_fetch_add(file_size, bytes->length), bytes->length,
                               checksum_of(form, bytes->bytes, bytes->length)};
    bytes->length = 0;
    return ice__write_fully(descriptor, bytes->bytes, out->length, out->offset);
}

static ice_error *check_block(const ice__stored_block *block, ice__digest form, const char *bytes) {
    return ice__digest_equal(checksum_of(form, bytes, block->length), block->digest)
               ? NULL
               : ice__fail_damaged();
}

ice_error *ice__stored_block_read(int descriptor, const ice__stored_block *block, ice__digest form,
                                  ice__arena *arena, char **out) {
    ICE__NEW(*out, arena, block->length);
    if (ice__read_fully(descriptor, *out, block->length, block->offset) != 0)
        return ice__fail_damaged();
    return check_block(block, form, *out);
}

static ice__digest form_of(ice__schema schema) {
    ice__digest form = {0};
    for (size_t i = 0; i < schema.count; i++) ice__type_digest(&form, schema.fields[i].type);
    return form;
}

typedef struct block_writer {
    ice__sink sink;
    ice__digest form;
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
    int cause = ice__stored_block_write(self->descriptor, &self->size, self->form,
                                        &self->buffers[worker->index], &self->blocks[worker->task]);
    return cause ? ice__fail_system(cause, "cannot write to the cache") : NULL;
}

/* All the rows are one block. */
static ice_error *keep_in_entry(block_writer *self, ice__run *run, ice__stream *stream,
                                ice__stored_rows *out) {
    ice__arena_mark mark = ice__arena_here(&run->workers->scratch);
    for (size_t i = 0; i < stream->morsel_count; i++)
        ICE__TRY(stream->read(stream, run->workers, i, &self->sink.consumer));
    ice__arena_rewind(&run->workers->scratch, mark);
    const ice__buffer *all = self->buffers;
    *self->blocks =
        (ice__stored_block){0, all->length, checksum_of(self->form, all->bytes, all->length)};
    *out = (ice__stored_rows){.blocks = self->blocks, .block_count = 1};
    ICE__NEED(out->bytes = ice__arena_copy(&run->arena, all->bytes, all->length, 1));
    return NULL;
}

static ice_error *write_file(block_writer *self, const ice__cache *cache, ice__run *run,
                             ice__stream *stream, ice__stored_rows *out) {
    ice__cache_draft draft;
    ICE__TRY(ice__cache_draft_begin(cache, &run->arena, &draft));
    self->descriptor = draft.descriptor;
    ice_error *error = ice__drain(run, stream, &self->sink);
    /* Named by its contents, so that whoever else writes this name writes the same bytes. */
    *out = (ice__stored_rows){
        ice__digest_of(self->blocks, stream->morsel_count * sizeof *self->blocks), self->blocks,
        stream->morsel_count};
    return ice__cache_draft_end(&draft, ice__cache_path(cache, &run->arena, out->name, "rows"),
                                error);
}

ice_error *ice__rows_store(const ice__cache *cache, ice__run *run, const ice__memory_source *rows,
                           ice__stored_rows *out) {
    ice__stream *stream = NULL;
    block_writer writer = {{{encode_batch}, write_block}, form_of(rows->source.schema)};
    ICE__TRY(ice__chunks_stream(run, &rows->chunks, &rows->layout, NULL, rows->source.schema.count,
                                &stream));
    ICE__NEW_ZEROED(writer.blocks, &run->arena, stream->morsel_count + 1);
    ICE__NEW(writer.buffers, &run->arena, run->settings.threads);
    for (size_t i = 0; i < run->settings.threads; i++)
        writer.buffers[i] = (ice__buffer){run->settings.memory};
    bool is_few = ice__chunks_bytes(&rows->chunks) <= FEW_BYTES_A_ROW * run->settings.batch_rows;
    ice_error *error = is_few ? keep_in_entry(&writer, run, stream, out)
                              : write_file(&writer, cache, run, stream, out);
    for (size_t i = 0; i < run->settings.threads; i++) ice__buffer_free(&writer.buffers[i]);
    return error;
}

typedef struct block_reader {
    ice__stream stream;
    int descriptor;
    const ice__stored_rows *stored;
    ice__schema schema;
    ice__digest form;
} block_reader;

static ice_error *read_block(ice__stream *stream, ice__worker *worker, size_t morsel,
                             ice__consumer *out) {
    const block_reader *self = (block_reader *)stream;
    const ice__stored_block *block = &self->stored->blocks[morsel];
    char *bytes = NULL;
    if (self->stored->bytes)
        ICE__NEED(bytes = ice__arena_copy(&worker->scratch, self->stored->bytes, block->length, 1));
    ICE__TRY(bytes ? check_block(block, self->form, bytes)
                   : ice__stored_block_read(self->descriptor, block, self->form, &worker->scratch,
                                            &bytes));
    for (char *end = bytes + block->length; bytes < end; bytes += ice__load_u64(bytes)) {
        ice__batch batch;
        ICE__TRY(ice__batch_decode(&worker->scratch, self->schema, bytes + BATCH_HEADER, &batch));
        ICE__TRY(ice__push_all(out, worker, &batch));
    }
    return NULL;
}

ice_error *ice__rows_load(const ice__cache *cache, ice__run *run, const ice__stored_rows *stored,
                          ice__schema schema, ice__source **out) {
    block_reader reader = {{stored->block_count, read_block}, -1, stored, schema, form_of(schema)};
    if (!stored->bytes) {
        const char *path = ice__cache_path(cache, &run->arena, stored->name, "rows");
        ICE__NEED(path);
        reader.descriptor = open(path, O_RDONLY | O_CLOEXEC);
        if (reader.descriptor < 0) return ice__fail_system(errno, "cannot open %s", path);
    }
    ice__chunks chunks = {0};
    ice_error *error = ice__chunks_collect(run, schema, &reader.stream, &chunks);
    if (!stored->bytes) (void)close(reader.descriptor);
    if (!error) return ice__memory_source_from_chunks(run, schema, &chunks, out);
    ice__chunks_free(&chunks);
    return error;
}

bool ice__rows_present(const ice__cache *cache, ice__arena *arena, const ice__stored_rows *stored) {
    return stored->bytes || ice__cache_retain(cache, arena, stored->name, "rows");
}
