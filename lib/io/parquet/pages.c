/* Reads page headers and bodies in few calls, and without holding a whole chunk. */
#include "io/parquet/pages.h"

/* After a large page only the next header is read, since its body may be skipped. Small pages, and
 * all from a server, are read many at a time. */
#define HEADER_BYTES 256
#define SMALL_PAGE_BYTES 4096
#define SMALL_PAGES_READ_AHEAD (64 << 10)
#define REMOTE_READ_AHEAD (4 << 20)
#define MAX_HEADER_BYTES (16 << 20)

static void choose_read_ahead(ice__pq_pages *self, bool expect_small) {
    self->read_ahead = self->file->is_remote ? REMOTE_READ_AHEAD
                       : expect_small        ? SMALL_PAGES_READ_AHEAD
                                             : HEADER_BYTES;
}

void ice__pq_pages_start(ice__pq_pages *self, const ice__pq_file *file,
                         const ice__pq_chunk_details *chunk) {
    self->file = file;
    self->codec = chunk->codec;
    self->next = ice__pq_chunk_start(chunk);
    self->end = self->next + (uint64_t)chunk->compressed_bytes;
    self->window.length = 0;
    choose_read_ahead(self, chunk->compressed_bytes <= SMALL_PAGES_READ_AHEAD);
}

/* The bytes from `offset` on that are in the window. */
static ice__thrift_bytes held_from(const ice__pq_pages *self, uint64_t offset) {
    uint64_t skipped = offset - self->window_offset;
    if (skipped >= self->window.length) return (ice__thrift_bytes){0};
    return (ice__thrift_bytes){(uint8_t *)self->window.bytes + skipped,
                               self->window.length - skipped};
}

/* Makes the window hold `length` bytes from `offset`, and more of the chunk if that pays. */
static ice_error *fill_window(ice__pq_pages *self, uint64_t offset, size_t length) {
    if (offset < self->end)
        length = ICE__MAX(length, ICE__MIN(self->read_ahead, self->end - offset));
    ice__thrift_bytes held = held_from(self, offset);
    if (held.length) memmove(self->window.bytes, held.bytes, held.length);
    self->window_offset = offset;
    self->window.length = held.length;
    if (length <= held.length) return NULL;
    char *room = ice__buffer_room(&self->window, length - held.length);
    ICE__NEED(room);
    ICE__TRY(ice__file_read(self->file->file, offset + held.length, length - held.length, room));
    self->window.length = length;
    return NULL;
}

static bool is_sound(const ice__pq_page_header *header) {
    static const uint32_t details[] = {ICE__PQ_HAS_DATA_DETAILS, 0, ICE__PQ_HAS_DICTIONARY_DETAILS,
                                       ICE__PQ_HAS_DATA_V2_DETAILS};
    int64_t definitions = header->details.definition_bytes,
            repetitions = header->details.repetition_bytes;
    return (uint64_t)header->type < ICE__COUNT(details) &&
           ice__pq_has(header->present, details[header->type]) &&
           header->details.value_count >= 0 && definitions >= 0 && repetitions >= 0 &&
           definitions + repetitions <=
               ICE__MIN(header->compressed_bytes, header->uncompressed_bytes);
}

/* A chunk's stated end only limits reading ahead, since old writers understated it. */
ice_error *ice__pq_pages_next(ice__pq_pages *self, ice__pq_page *out) {
    out->offset = self->next;
    uint64_t room = self->file->data_end - self->next;
    size_t used = 0;
    while (!used) {
        ice__thrift_bytes held = held_from(self, self->next);
        if (held.length)
            ICE__TRY(
                ice__thrift_decode(&ice__pq_page_header_layout, held, NULL, &out->header, &used));
        if (used || held.length >= ICE__MIN(room, MAX_HEADER_BYTES)) break;
        ICE__TRY(fill_window(self, self->next, ICE__MIN(room, held.length * 8 + HEADER_BYTES)));
    }
    if (!used || !is_sound(&out->header) || (uint64_t)out->header.compressed_bytes > room - used)
        return ice__fail(ICE_MALFORMED, "its header is damaged");
    out->body_offset = self->next + used;
    self->next = out->body_offset + (uint64_t)out->header.compressed_bytes;
    self->bytes_read += used;
    choose_read_ahead(self, out->header.type != ICE__PQ_DICTIONARY_PAGE &&
                                out->header.compressed_bytes < SMALL_PAGE_BYTES);
    return NULL;
}

/* Gives the stored body: from the window, or read into `room`, or else into the arena. In that
 * last case the next page's header comes along, which halves the number of reads. */
static ice_error *read_body(ice__pq_pages *self, const ice__pq_page *page, uint8_t *room,
                            ice__arena *arena, ice__thrift_bytes *out) {
    size_t length = (size_t)page->header.compressed_bytes;
    *out = held_from(self, page->body_offset);
    size_t held = out->length;
    out->length = length;
    self->bytes_read += length;
    if (held && held >= length) return NULL;
    bool leads_on = !room && page->body_offset + length == self->next && self->next < self->end;
    size_t ahead = leads_on ? ICE__MIN(self->read_ahead, self->end - self->next) : 0;
    if (!room) ICE__NEW(room, arena, length + ahead);
    if (held) memcpy(room, out->bytes, held);
    out->bytes = room;
    if (length + ahead)
        ICE__TRY(ice__file_read(self->file->file, page->body_offset + held, length + ahead - held,
                                room + held));
    if (!ahead) return NULL;
    self->window_offset = self->next;
    self->window.length = 0;
    ice__buffer_append(&self->window, room + length, ahead);
    return ice__buffer_check(&self->window);
}

ice_error *ice__pq_pages_load(ice__pq_pages *self, const ice__pq_page *page, ice__pq_codecs *codecs,
                              ice__arena *scratch, uint8_t *out) {
    const ice__pq_page_header *header = &page->header;
    const ice__pq_page_details *details = &header->details;
    bool is_v2 = header->type == ICE__PQ_DATA_PAGE_V2;
    bool opts_out =
        is_v2 && details->present & ICE__PQ_HAS_IS_COMPRESSED && !details->is_compressed;
    int64_t codec = opts_out ? ICE__PQ_UNCOMPRESSED : self->codec;
    bool in_place =
        codec == ICE__PQ_UNCOMPRESSED && header->compressed_bytes == header->uncompressed_bytes;

    ice__arena_mark mark = ice__arena_here(scratch);
    ice__thrift_bytes body;
    ICE__TRY(read_body(self, page, in_place ? out : NULL, scratch, &body));
    if (header->present & ICE__PQ_HAS_CHECKSUM &&
        ice__pq_checksum(body) != (uint32_t)header->checksum)
        return ice__fail(ICE_MALFORMED, "its checksum does not match");
    if (body.bytes == out) return NULL;
    /* Version 2 leaves the levels uncompressed. */
    size_t levels = is_v2 ? (size_t)(details->definition_bytes + details->repetition_bytes) : 0;
    memcpy(out, body.bytes, levels);
    ICE__TRY(ice__pq_decompress(codecs, codec,
                                (ice__thrift_bytes){body.bytes + levels, body.length - levels},
                                out + levels, (size_t)header->uncompressed_bytes - levels));
    ice__arena_rewind(scratch, mark);
    return NULL;
}
