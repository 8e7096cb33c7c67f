#include "cache/column_blocks.h"

static void close_writer(void *writer) {
    ice__block_writer *self = writer;
    for (size_t i = 0; i < self->encoder_count; i++) ice__column_encoder_free(&self->encoders[i]);
    if (self->is_open) ice_error_free(ice__cache_draft_end(&self->draft, NULL, NULL));
}

ice_error *ice__block_writer_open(const ice__cache *cache, ice__run *run, ice__schema schema,
                                  ice__block_writer **out) {
    ice__block_writer *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__block_writer){.schema = schema,
                                .encoder_count = schema.count * run->settings.threads};
    ICE__NEW(self->encoders, &run->arena, self->encoder_count);
    for (size_t i = 0; i < self->encoder_count; i++)
        self->encoders[i] = (ice__column_encoder){{run->settings.memory}};
    ICE__TRY(ice__arena_defer(&run->arena, close_writer, self));
    ICE__TRY(ice__cache_draft_begin(cache, &run->arena, &self->draft));
    self->is_open = true;
    *out = self;
    return NULL;
}

static ice__column_encoder *encoder_of(ice__block_writer *self, const ice__worker *worker,
                                       size_t column) {
    return &self->encoders[worker->index * self->schema.count + column];
}

void ice__block_writer_add(ice__block_writer *self, ice__worker *worker, const ice__batch *batch) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t i = 0; !self->failed && i < self->schema.count; i++) {
        ice_error *error = ice__column_encode(encoder_of(self, worker, i), worker,
                                              &batch->columns[i], batch->rows);
        if (error) self->failed = true;
        ice_error_free(error);
        ice__arena_rewind(&worker->scratch, mark);
    }
}

static ice_error *write_column(ice__block_writer *self, ice__worker *worker, size_t column,
                               ice__stored_block *out) {
    ice__column_encoder *encoder = encoder_of(self, worker, column);
    ICE__TRY(ice__column_encoder_end(encoder, worker));
    *out = ice__stored_block_place(&self->size, self->schema.fields[column].type, &encoder->bytes);
    encoder->bytes.length = 0;
    return ice__cache_draft_write(&self->draft, encoder->bytes.bytes, out->length, out->offset);
}

void ice__block_writer_flush(ice__block_writer *self, ice__worker *worker,
                             ice__stored_block *columns) {
    for (size_t i = 0; !self->failed && i < self->schema.count; i++) {
        ice_error *error = write_column(self, worker, i, &columns[i]);
        if (error) self->failed = true;
        ice_error_free(error);
    }
}

ice_error *ice__block_writer_publish(ice__block_writer *self, const char *path) {
    self->is_open = false;
    return ice__cache_draft_end(
        &self->draft, path, self->failed ? ice__fail(ICE_IO, "cannot write to the cache") : NULL);
}

ice_error *ice__block_read(ice__worker *worker, int descriptor, const ice__stored_block *block,
                           ice__schema schema, const size_t *columns, size_t count,
                           ice__consumer *out) {
    /* A scan of no columns still needs one, to count the rows. */
    size_t read_count = ICE__MAX(count, 1);
    columns = count ? columns : &(size_t){0};
    ice__column_decoder *decoders = NULL;
    ice__vector *vectors = NULL;
    ICE__NEW(decoders, &worker->scratch, read_count);
    ICE__NEW(vectors, &worker->scratch, read_count);
    for (size_t i = 0; i < read_count; i++) {
        const ice__field *field = &schema.fields[columns[i]];
        char *bytes = NULL;
        ICE__TRY(ice__stored_block_read(descriptor, &block[columns[i]], field->type,
                                        &worker->scratch, &bytes));
        ICE__TRY(ice__column_decoder_start(&decoders[i], &worker->scratch, field->type, bytes,
                                           block[columns[i]].length));
    }
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    while (decoders->next < decoders->end) {
        ice__batch batch = {vectors, count};
        for (size_t i = 0; i < read_count; i++) {
            size_t rows = 0;
            ICE__TRY(ice__column_decode(&decoders[i], worker, &vectors[i], &rows));
            if (i && rows != batch.rows) return ice__fail_damaged();
            batch.rows = rows;
        }
        ICE__TRY(ice__push_all(out, worker, &batch));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}
