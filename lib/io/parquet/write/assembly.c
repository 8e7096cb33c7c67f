#include "io/parquet/write/assembly.h"

ice_error *ice__pq_assembly_begin(ice__pq_assembly *self, const ice__pq_layout *layout,
                                  ice__memory *memory) {
    self->footer = layout->footer;
    self->leaf_count = layout->schema.root.leaf_count;
    self->arena.memory = self->column_indexes.memory = self->offset_indexes.memory = memory;
    self->size = ICE__PQ_MAGIC_BYTES;
    return self->write(self->destination, ICE__PQ_MAGIC, ICE__PQ_MAGIC_BYTES);
}

static ice_error *write_buffer(ice__pq_assembly *self, const ice__buffer *buffer) {
    ICE__TRY(ice__buffer_check(buffer));
    self->size += (int64_t)buffer->length;
    return self->write(self->destination, buffer->bytes, buffer->length);
}

static ice_error *keep_details(ice__arena *arena, ice__pq_chunk_details *details) {
    ice__thrift_bytes *min = &details->statistics.min, *max = &details->statistics.max;
    ICE__NEED(min->bytes = ice__arena_copy(arena, min->bytes, min->length, 1));
    ICE__NEED(max->bytes = ice__arena_copy(arena, max->bytes, max->length, 1));
    ICE__NEED(details->encodings.items = ice__arena_copy(
                  arena, details->encodings.items, details->encodings.count, sizeof(int64_t)));
    return NULL;
}

/* The indexes' offsets are counted from the start of their buffers, until those are written. */
static ice_error *write_chunk(ice__pq_assembly *self, ice__pq_encoded_chunk *encoded,
                              ice__pq_chunk *out) {
    *out = (ice__pq_chunk){ICE__PQ_HAS_DETAILS | ICE__PQ_HAS_OFFSET_INDEX,
                           .details = encoded->details};
    ICE__TRY(keep_details(&self->arena, &out->details));
    out->details.dictionary_offset = self->size;
    ICE__TRY(write_buffer(self, &encoded->dictionary));
    out->details.data_offset = self->size;
    ICE__TRY(write_buffer(self, &encoded->pages));

    for (size_t i = 0; i < encoded->places.pages.count; i++)
        encoded->places.pages.items[i].offset += out->details.data_offset;
    out->offset_index_offset = (int64_t)self->offset_indexes.length;
    ice__thrift_encode(&ice__pq_offset_index_layout, &encoded->places, &self->offset_indexes);
    out->offset_index_length = (int64_t)self->offset_indexes.length - out->offset_index_offset;
    if (encoded->column_index.length) out->present |= ICE__PQ_HAS_COLUMN_INDEX;
    out->column_index_offset = (int64_t)self->column_indexes.length;
    out->column_index_length = (int64_t)encoded->column_index.length;
    ice__buffer_append(&self->column_indexes, encoded->column_index.bytes,
                       encoded->column_index.length);
    return NULL;
}

ice_error *ice__pq_assembly_add(ice__pq_assembly *self, ice__pq_encoded_chunk *chunks,
                                size_t rows) {
    ice__pq_footer *footer = &self->footer;
    ICE__TRY(ICE__RESERVE(self->arena.memory, footer->groups.items, self->group_capacity,
                          footer->groups.count + 1));
    ice__pq_row_group *group = &footer->groups.items[footer->groups.count++];
    *group = (ice__pq_row_group){ICE__PQ_HAS_EXTENT, .chunks.count = self->leaf_count,
                                 .rows = (int64_t)rows, .offset = self->size};
    footer->rows += group->rows;
    ICE__NEW(group->chunks.items, &self->arena, group->chunks.count);
    for (size_t i = 0; i < group->chunks.count; i++) {
        ICE__TRY(write_chunk(self, &chunks[i], &group->chunks.items[i]));
        group->uncompressed_bytes += chunks[i].details.uncompressed_bytes;
        group->compressed_bytes += chunks[i].details.compressed_bytes;
    }
    return NULL;
}

ice_error *ice__pq_assembly_finish(ice__pq_assembly *self) {
    ice__pq_footer *footer = &self->footer;
    int64_t start = self->size;
    for (size_t i = 0; i < footer->groups.count; i++) {
        for (size_t j = 0; j < self->leaf_count; j++) {
            ice__pq_chunk *chunk = &footer->groups.items[i].chunks.items[j];
            chunk->column_index_offset += start;
            chunk->offset_index_offset += start + (int64_t)self->column_indexes.length;
        }
    }
    ICE__TRY(write_buffer(self, &self->column_indexes));
    ice__buffer *tail = &self->offset_indexes;
    size_t before = tail->length;
    ice__thrift_encode(&ice__pq_footer_layout, footer, tail);
    if (tail->length - before > INT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "the footer is too large: raise row_group_rows=");
    ice__buffer_append(tail, &(uint32_t){(uint32_t)(tail->length - before)}, 4);
    ice__buffer_put(tail, ICE__PQ_MAGIC);
    return write_buffer(self, tail);
}

void ice__pq_assembly_free(ice__pq_assembly *self) {
    ice__free(self->footer.groups.items);
    ice__buffer_free(&self->column_indexes);
    ice__buffer_free(&self->offset_indexes);
    ice__arena_free(&self->arena);
}
