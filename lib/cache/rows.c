/* A block has some batches of one morsel, encoded as a column of structs. */
#include "cache/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "base/memo.h"
#include "cache/column_coding.h"
#include "column/arrow/build.h"
#include "io/spill.h"

/* For each row of a batch: the bytes that cost as much to write as a file does to make, and those
 * at which a block ends. */
#define FEW_BYTES_A_ROW 16
#define BLOCK_BYTES_A_ROW 128
#define EVEN_MORSELS 64

static ice__digest checksum_of(const ice__type *type, const char *bytes, size_t length) {
    ice__digest digest = ice__digest_of(bytes, length);
    ice__type_digest(&digest, type);
    return digest;
}

ice__stored_block ice__stored_block_place(atomic_uint_fast64_t *file_size, const ice__type *type,
                                          const ice__buffer *bytes) {
    return (ice__stored_block){atomic_fetch_add(file_size, bytes->length), bytes->length,
                               checksum_of(type, bytes->bytes, bytes->length)};
}

static ice_error *check_block(const ice__stored_block *block, const ice__type *type,
                              const char *bytes) {
    return ice__digest_equal(checksum_of(type, bytes, block->length), block->digest)
               ? NULL
               : ice__fail_damaged();
}

ice_error *ice__stored_block_read(int descriptor, const ice__stored_block *block,
                                  const ice__type *type, ice__arena *arena, char **out) {
    ICE__NEW(*out, arena, block->length);
    if (ice__read_fully(descriptor, *out, block->length, block->offset) != 0)
        return ice__fail_damaged();
    return check_block(block, type, *out);
}

static ice__type row_type(ice__schema schema) {
    return (ice__type){ICE__STRUCT, ICE__FIELDS, .children = schema};
}

/* ---- Writing --------------------------------------------------------------------------------- */

typedef struct placed_block {
    size_t morsel;
    ice__stored_block block;
} placed_block;

struct ice__rows_writer {
    ice__stream stream;
    ice__stream *input;
    const ice__cache *cache;
    ice__run *run;
    ice__type type;
    ice__rows_bound most;
    ice__column_encoder *encoders; /* for each worker */
    atomic_uint_fast64_t size, rows;
    atomic_size_t morsels_read;
    atomic_bool failed;

    uv_mutex_t lock;    /* of the rest */
    ice__buffer blocks; /* placed_block */
    ice__buffer head;   /* the first blocks, which wait to see whether a file is needed */
    ice__arena paths;
    ice__cache_draft draft;
    bool is_open;
};

/* Keeps a block in `head`, or makes sure that there is a file for it. */
static ice_error *enter_block(ice__rows_writer *self, size_t morsel, const ice__buffer *bytes,
                              ice__stored_block *block, bool *is_kept) {
    block->offset = atomic_fetch_add(&self->size, block->length);
    ice__buffer_append(&self->blocks, &(placed_block){morsel, *block}, sizeof(placed_block));
    *is_kept = self->size <= FEW_BYTES_A_ROW * self->run->settings.batch_rows;
    if (*is_kept) ice__buffer_append(&self->head, bytes->bytes, bytes->length);
    if (*is_kept || self->is_open) return NULL;
    ICE__TRY(ice__cache_draft_begin(self->cache, &self->paths, &self->draft));
    self->is_open = true;
    return NULL;
}

static ice_error *end_block(ice__rows_writer *self, ice__worker *worker, size_t morsel) {
    ice__column_encoder *encoder = &self->encoders[worker->index];
    ice__buffer *bytes = &encoder->bytes;
    bool is_kept = false;
    if (!bytes->length) return NULL;
    ICE__TRY(ice__column_encoder_end(encoder, worker));
    ice__stored_block block = {0, bytes->length,
                               checksum_of(&self->type, bytes->bytes, bytes->length)};
    uv_mutex_lock(&self->lock);
    ice_error *error = enter_block(self, morsel, bytes, &block, &is_kept);
    uv_mutex_unlock(&self->lock);
    bytes->length = 0;
    if (error || is_kept) return error;
    if (self->size > self->most.bytes) return ice__fail(ICE_IO, "the rows are too many to store");
    return ice__cache_draft_write(&self->draft, bytes->bytes, block.length, block.offset);
}

static void note_failure(ice__rows_writer *self, ice_error *error) {
    if (error) self->failed = true;
    ice_error_free(error);
}

typedef struct tap {
    ice__consumer consumer;
    ice__rows_writer *writer;
    size_t morsel;
    ice__consumer *out;
} tap;

static ice_error *encode_batch(const tap *self, ice__worker *worker, const ice__batch *batch) {
    ice__rows_writer *writer = self->writer;
    ice__column_encoder *encoder = &writer->encoders[worker->index];
    ice__vector rows = {&writer->type, .children = (ice__vector *)batch->columns};
    ICE__TRY(ice__column_encode(encoder, worker, &rows, batch->rows));
    writer->rows += batch->rows;
    bool is_full = encoder->bytes.length >= BLOCK_BYTES_A_ROW * writer->run->settings.batch_rows;
    return is_full ? end_block(writer, worker, self->morsel) : NULL;
}

static ice_error *store_and_pass(ice__consumer *consumer, ice__worker *worker,
                                 const ice__batch *batch) {
    const tap *self = (tap *)consumer;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    if (!self->writer->failed) note_failure(self->writer, encode_batch(self, worker, batch));
    ice__arena_rewind(&worker->scratch, mark);
    return self->out->push(self->out, worker, batch);
}

static ice_error *read_tapped(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    ice__rows_writer *self = (ice__rows_writer *)stream;
    ICE__TRY(self->input->read(self->input, worker, morsel,
                               &(tap){{store_and_pass}, self, morsel, out}.consumer));
    if (!self->failed) note_failure(self, end_block(self, worker, morsel));
    /* Many morsels are the parts of a hash table, and so of about one size. */
    size_t read = ++self->morsels_read, count = stream->morsel_count,
           begun = read + self->run->settings.threads;
    if (self->rows > self->most.rows || (count >= EVEN_MORSELS && read >= count / 16 &&
                                         self->rows / begun * count / 2 > self->most.rows))
        self->failed = true;
    return NULL;
}

static void finish_tapped(ice__stream *stream) {
    ice__stream_finish(((ice__rows_writer *)stream)->input);
}

static void close_writer(void *writer) {
    ice__rows_writer *self = writer;
    for (size_t i = 0; i < self->run->settings.threads; i++)
        ice__column_encoder_free(&self->encoders[i]);
    if (self->is_open) ice_error_free(ice__cache_draft_end(&self->draft, NULL, NULL));
    ice__buffer_free(&self->blocks);
    ice__buffer_free(&self->head);
    ice__arena_free(&self->paths);
    uv_mutex_destroy(&self->lock);
}

ice_error *ice__rows_tap(const ice__cache *cache, ice__run *run, ice__schema schema,
                         ice__rows_bound most, ice__stream **stream, ice__rows_writer **out) {
    ice__rows_writer *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__rows_writer){{(*stream)->morsel_count, read_tapped, finish_tapped},
                               *stream,
                               cache,
                               run,
                               row_type(schema),
                               most};
    ICE__NEW(self->encoders, &run->arena, run->settings.threads);
    for (size_t i = 0; i < run->settings.threads; i++)
        self->encoders[i] = (ice__column_encoder){{run->settings.memory}};
    if (uv_mutex_init(&self->lock) != 0) return ice__out_of_memory();
    ICE__TRY(ice__arena_defer(&run->arena, close_writer, self));
    *stream = &self->stream;
    *out = self;
    return NULL;
}

static ice_error *ignore_batch(ice__consumer *consumer, ice__worker *worker,
                               const ice__batch *batch) {
    (void)consumer, (void)worker, (void)batch;
    return NULL;
}

ice_error *ice__rows_store(const ice__cache *cache, ice__run *run, const ice__memory_source *rows,
                           ice__rows_bound most, ice__rows_writer **out) {
    ice__stream *stream = NULL;
    ice__schema schema = rows->source.schema;
    ICE__TRY(ice__chunks_stream(run, &rows->chunks, &rows->layout, NULL, schema.count, &stream));
    ICE__TRY(ice__rows_tap(cache, run, schema, most, &stream, out));
    return ice__drain(run, stream, &(ice__sink){{ignore_batch}});
}

static int compare_blocks(const void *a, const void *b) {
    const placed_block *x = a, *y = b;
    if (x->morsel != y->morsel) return x->morsel < y->morsel ? -1 : 1;
    return (x->block.offset > y->block.offset) - (x->block.offset < y->block.offset);
}

ice_error *ice__rows_publish(ice__rows_writer *self, ice__digest owner, ice__stored_rows *out) {
    ice__arena *arena = &self->run->arena;
    if (self->failed || self->head.failed || self->blocks.failed ||
        self->morsels_read < self->stream.morsel_count)
        return ice__fail(ICE_IO, "the rows could not be stored");
    placed_block *placed = (placed_block *)self->blocks.bytes;
    size_t count = self->blocks.length / sizeof *placed;
    ice__stored_block *blocks = NULL;
    ICE__NEW(blocks, arena, count);
    if (count) qsort(placed, count, sizeof *placed, compare_blocks);
    for (size_t i = 0; i < count; i++) blocks[i] = placed[i].block;
    /* Named by its contents, so that whoever else writes this name writes the same bytes. */
    ice__digest_bytes(&owner, blocks, count * sizeof *blocks);
    *out = (ice__stored_rows){owner, blocks, count, self->rows, self->size};
    if (!self->is_open) {
        out->bytes = count ? self->head.bytes : "";
        return NULL;
    }
    self->is_open = false;
    return ice__cache_draft_end(
        &self->draft, ice__cache_path(self->cache, arena, out->name, "rows"),
        ice__cache_draft_write(&self->draft, self->head.bytes, self->head.length, 0));
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct rows_source {
    ice__source source;
    const ice__cache *cache;
    const ice__stored_rows *stored;
    ice__type type;
    int descriptor;
} rows_source;

typedef struct rows_stream {
    ice__stream stream;
    const rows_source *rows;
    const ice__scan *scan; /* NULL for all columns */
} rows_stream;

static ice_error *fetch_block(const rows_source *self, const ice__stored_block *block,
                              ice__arena *arena, char **out) {
    const ice__stored_rows *stored = self->stored;
    if (block->length > stored->length || block->offset > stored->length - block->length)
        return ice__fail_damaged();
    if (stored->bytes) {
        ICE__NEED(*out = ice__arena_copy(arena, stored->bytes + block->offset, block->length, 1));
        return check_block(block, &self->type, *out);
    }
    ice_error *error = ice__stored_block_read(self->descriptor, block, &self->type, arena, out);
    /* It would fail every query from now on. */
    if (ice_error_status(error) == ICE_IO)
        ice__cache_remove(self->cache, arena, stored->name, "rows");
    return error;
}

static ice_error *read_block(ice__stream *stream, ice__worker *worker, size_t morsel,
                             ice__consumer *out) {
    const rows_stream *self = (rows_stream *)stream;
    const ice__stored_block *block = &self->rows->stored->blocks[morsel];
    size_t count = self->scan ? self->scan->column_count : self->rows->source.schema.count;
    ice__column_decoder decoder;
    char *bytes = NULL;
    ICE__TRY(fetch_block(self->rows, block, &worker->scratch, &bytes));
    ICE__TRY(ice__column_decoder_start(&decoder, &worker->scratch, &self->rows->type, bytes,
                                       block->length));
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    while (decoder.next < decoder.end) {
        ice__vector all;
        size_t rows = 0;
        ICE__TRY(ice__column_decode(&decoder, worker, &all, &rows));
        for (size_t i = 0; self->scan && i < count; i++)
            all.children[i] = all.children[self->scan->columns[i]];
        ICE__TRY(ice__push_all(out, worker, &(ice__batch){all.children, count, rows}));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *scan_rows(ice__source *source, ice__run *run, const ice__scan *scan,
                            ice__stream **out) {
    const rows_source *rows = (rows_source *)source;
    rows_stream *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (rows_stream){{rows->stored->block_count, read_block}, rows, scan};
    *out = &self->stream;
    return NULL;
}

static void close_rows(void *source) { (void)close(((rows_source *)source)->descriptor); }

ice_error *ice__rows_open(const ice__cache *cache, ice__run *run, const ice__stored_rows *stored,
                          ice__schema schema, ice__source **out) {
    static const ice__source_class methods = {.cheap_to_rescan = true, .scan = scan_rows};
    rows_source *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self =
        (rows_source){{&methods, .schema = schema, .description = "stored rows",
                       .identity = ice__memo_key(self), .estimated_rows = (double)stored->count},
                      cache,
                      stored,
                      row_type(schema)};
    *out = &self->source;
    if (stored->bytes) return NULL;
    const char *path = ice__cache_path(cache, &run->arena, stored->name, "rows");
    ICE__NEED(path);
    self->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (self->descriptor < 0) return ice__fail_system(errno, "cannot open %s", path);
    return ice__arena_defer(&run->arena, close_rows, self);
}

ice_error *ice__rows_load(const ice__cache *cache, ice__run *run, const ice__stored_rows *stored,
                          ice__schema schema, ice__source **out) {
    ice__source *file = NULL;
    ice__stream *stream = NULL;
    ice__chunks chunks = {0};
    ICE__TRY(ice__rows_open(cache, run, stored, schema, &file));
    ICE__TRY(scan_rows(file, run, NULL, &stream));
    ice_error *error = ice__chunks_collect(run, schema, stream, &chunks);
    if (!error) return ice__memory_source_from_chunks(run, schema, &chunks, out);
    ice__chunks_free(&chunks);
    return error;
}

bool ice__rows_present(const ice__cache *cache, ice__arena *arena, const ice__stored_rows *stored) {
    return stored->bytes || ice__cache_retain(cache, arena, stored->name, "rows");
}
