/* Finds, decodes and checks a file's footer. */
#include "io/parquet/footer.h"

#include <inttypes.h>

#include "io/bytes/kinds.h"

#define ENCRYPTED_MAGIC "PARE"
/* The footer's length, then the magic. */
#define TRAILER_BYTES 8
#define MAX_FOOTER_BYTES (512U << 20)
#define MAX_GROUP_ROWS (INT64_C(1) << 40)
/* Read from a server at once, in the hope that the whole footer is there. */
#define REMOTE_TAIL_BYTES (256 << 10)

static ice_error *encrypted(void) {
    return ice__fail(ICE_UNSUPPORTED, "encrypted Parquet files cannot be read");
}

static ice_error *not_parquet(ice__file *file) {
    char head[ICE__PQ_MAGIC_BYTES] = {0};
    uint64_t size = ice__file_size(file);
    if (size >= sizeof head) ICE__TRY(ice__file_read(file, 0, sizeof head, head));
    bool begins_well = memcmp(head, ICE__PQ_MAGIC, sizeof head) == 0;
    return ice__fail(ICE_MALFORMED, "%s: there is no Parquet footer at its end, byte %" PRIu64,
                     begins_well ? "the file is cut short" : "this is not a Parquet file", size);
}

static ice_error *read_footer(ice__arena *arena, ice__pq_file *self) {
    uint64_t size = ice__file_size(self->file);
    if (size < ICE__PQ_MAGIC_BYTES + TRAILER_BYTES) return not_parquet(self->file);
    size_t tail_length = ICE__MIN(size, self->is_remote ? REMOTE_TAIL_BYTES : TRAILER_BYTES);
    uint8_t *tail;
    ICE__NEW(tail, arena, tail_length);
    ICE__TRY(ice__file_read(self->file, size - tail_length, tail_length, tail));
    size_t known = tail_length - TRAILER_BYTES, length = ice__load_u32(tail + known);
    if (memcmp(tail + known + 4, ENCRYPTED_MAGIC, ICE__PQ_MAGIC_BYTES) == 0) return encrypted();
    if (memcmp(tail + known + 4, ICE__PQ_MAGIC, ICE__PQ_MAGIC_BYTES) != 0)
        return not_parquet(self->file);
    if (length > size - TRAILER_BYTES - ICE__PQ_MAGIC_BYTES)
        return ice__fail(ICE_MALFORMED,
                         "the footer's length, at byte %" PRIu64 ", exceeds the file's",
                         size - TRAILER_BYTES);
    if (length > MAX_FOOTER_BYTES)
        return ice__fail(ICE_UNSUPPORTED, "the footer is over %u MiB", MAX_FOOTER_BYTES >> 20);

    self->data_end = size - TRAILER_BYTES - length;
    uint8_t *bytes = tail + known - ICE__MIN(known, length);
    if (length > known) {
        ICE__NEW(bytes, arena, length);
        ICE__TRY(ice__file_read(self->file, self->data_end, length - known, bytes));
        memcpy(bytes + length - known, tail, known);
    }
    size_t used;
    ICE__TRY(ice__thrift_decode(&ice__pq_footer_layout, (ice__thrift_bytes){bytes, length}, arena,
                                &self->footer, &used));
    return used ? NULL
                : ice__fail(ICE_MALFORMED, "the footer at byte %" PRIu64 " is damaged",
                            self->data_end);
}

/* Writers have used 0 for whichever of the two offsets they lacked. */
uint64_t ice__pq_chunk_start(const ice__pq_chunk_details *chunk) {
    bool dictionary_first = chunk->dictionary_offset > 0 &&
                            (chunk->dictionary_offset < chunk->data_offset || !chunk->data_offset);
    return (uint64_t)(dictionary_first ? chunk->dictionary_offset : chunk->data_offset);
}

static ice_error *check_chunk(const ice__pq_file *self, const ice__pq_chunk *chunk,
                              const ice__pq_leaf *leaf, int64_t rows) {
    const ice__pq_chunk_details *details = &chunk->details;
    if (chunk->present & ICE__PQ_HAS_CHUNK_ENCRYPTION) return encrypted();
    if (chunk->other_file.length)
        return ice__fail(ICE_UNSUPPORTED, "its pages lie in another file");
    if (!(chunk->present & ICE__PQ_HAS_DETAILS) || details->physical != leaf->physical)
        return ice__fail(ICE_MALFORMED, "it is not stored as the schema says");
    if (leaf->levels.depth ? details->value_count < rows : details->value_count != rows)
        return ice__fail(ICE_MALFORMED, "it has %" PRId64 " values for %" PRId64 " rows",
                         details->value_count, rows);
    uint64_t start = ice__pq_chunk_start(details);
    if (rows &&
        (start > self->data_end || (uint64_t)details->compressed_bytes > self->data_end - start))
        return ice__fail(ICE_MALFORMED, "its pages lie outside the file");
    return NULL;
}

/* The row groups' counts are used and not the file's, which some writers leave at 0. */
static ice_error *check_groups(ice__pq_file *self) {
    for (size_t i = 0; i < self->footer.groups.count; i++) {
        const ice__pq_row_group *group = &self->footer.groups.items[i];
        if (group->rows < 0 || group->rows > MAX_GROUP_ROWS ||
            group->chunks.count != self->schema.root.leaf_count)
            return ice__fail(ICE_MALFORMED, "row group %zu does not match the schema", i);
        for (size_t j = 0; j < group->chunks.count; j++) {
            const ice__pq_leaf *leaf = &self->schema.leaves[j];
            ice_error *error = check_chunk(self, &group->chunks.items[j], leaf, group->rows);
            if (error) return ice__error_in(error, "column \"%s\", row group %zu", leaf->path, i);
        }
        self->rows += (uint64_t)group->rows;
    }
    if (self->footer.rows && (uint64_t)self->footer.rows != self->rows)
        return ice__fail(ICE_MALFORMED, "the row groups hold %" PRIu64 " rows and not %" PRId64,
                         self->rows, self->footer.rows);
    return NULL;
}

ice_error *ice__pq_file_open(ice__arena *arena, ice__file *file, ice__pq_file *out) {
    *out = (ice__pq_file){file, ice__is_url(ice__file_path(file))};
    const char *name = ice__file_name(file);
    ice_error *error = read_footer(arena, out);
    if (error) return ice__pq_is_about_contents(error) ? ice__error_in(error, "%s", name) : error;
    error = ice__pq_schema_read(arena, &out->footer, &out->schema);
    if (!error) error = check_groups(out);
    return ice__error_in(error, "%s, footer at byte %" PRIu64, name, out->data_end);
}

ice_error *ice__pq_read_struct(const ice__pq_file *file, ice__arena *arena,
                               const ice__thrift_layout *layout, int64_t offset, int64_t length,
                               void *out, size_t *used) {
    *used = 0;
    if (offset <= 0 || length <= 0 || (uint64_t)offset >= file->data_end) return NULL;
    size_t size = ICE__MIN((uint64_t)length, file->data_end - (uint64_t)offset);
    uint8_t *bytes;
    ICE__NEW(bytes, arena, size);
    ICE__TRY(ice__file_read(file->file, (uint64_t)offset, size, bytes));
    return ice__thrift_decode(layout, (ice__thrift_bytes){bytes, size}, arena, out, used);
}
