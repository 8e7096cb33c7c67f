/* Moves through a chunk's pages, and reads the columns that are not nested. */
#include "io/parquet/cursor.h"

#include <inttypes.h>

void ice__pq_cursor_start(ice__pq_cursor *self, ice__pq_workspace *workspace,
                          const ice__pq_file *file, size_t group, size_t leaf) {
    const ice__pq_chunk_details *chunk =
        &file->footer.groups.items[group].chunks.items[leaf].details;
    ice__arena_reset(&self->dictionary.arena);
    *self = (ice__pq_cursor){workspace,
                             &file->schema.leaves[leaf],
                             chunk,
                             group,
                             self->pages,
                             {.arena = self->dictionary.arena},
                             .entries_later = (uint64_t)chunk->value_count,
                             .page_arena = self->page_arena};
    self->pages.window.memory = self->dictionary.arena.memory = self->page_arena.memory =
        workspace->worker->run->settings.memory;
    ice__pq_pages_start(&self->pages, file, chunk);
}

void ice__pq_cursor_free(ice__pq_cursor *self) {
    ice__buffer_free(&self->pages.window);
    ice__arena_free(&self->dictionary.arena);
    ice__arena_free(&self->page_arena);
}

ice_error *ice__pq_cursor_locate(const ice__pq_cursor *self, ice_error *error) {
    if (!error || error->status == ICE_IO || error->status == ICE_CANCELLED) return error;
    return ice__error_in(error, "%s, column \"%s\", row group %zu, page at byte %" PRIu64,
                         ice__file_name(self->pages.file->file), self->leaf->path, self->group,
                         self->page.offset);
}

ice_error *ice__pq_damaged_levels(void) {
    return ice__fail(ICE_MALFORMED, "its levels are damaged or cut short");
}

/* ---- Pages ----------------------------------------------------------------------------------- */

static ice_error *next_data_page(ice__pq_cursor *self) {
    const ice__pq_page_header *header = &self->page.header;
    self->is_loaded = false;
    while (!self->entries_left) {
        if (!self->entries_later) return ice__fail(ICE_MALFORMED, "the column has too few rows");
        ICE__TRY(ice__pq_pages_next(&self->pages, &self->page));
        if (header->type == ICE__PQ_DICTIONARY_PAGE) {
            if (self->dictionary.page.offset || self->dictionary.entries)
                return ice__fail(ICE_MALFORMED, "it is a second dictionary");
            self->dictionary.page = self->page;
        } else if (header->type != ICE__PQ_INDEX_PAGE) {
            self->entries_left = (size_t)header->details.value_count;
            if (self->entries_left > self->entries_later)
                return ice__fail(ICE_MALFORMED, "it has more values than its column");
            self->entries_later -= self->entries_left;
        }
    }
    return NULL;
}

/* The first writers packed levels from the high bit down. They become one run of bytes. */
static ice_error *unpack_old_levels(ice__pq_cursor *self, const uint8_t *bytes,
                                    ice__pq_runs *runs) {
    uint8_t *levels;
    ICE__NEW(levels, &self->page_arena, self->entries_left);
    for (size_t i = 0, bit = 0; i < self->entries_left; i++, bit += runs->width)
        levels[i] = (uint8_t)(__builtin_bswap32(ice__load_u32(bytes + bit / 8)) << bit % 8 >>
                              (32 - runs->width));
    *runs = (ice__pq_runs){.width = 8, .left = self->entries_left, .packed = levels};
    return NULL;
}

/* Takes one kind of level off the front of `body`. `length` is a version 2 header's. */
static ice_error *start_levels(ice__pq_cursor *self, unsigned highest, int64_t encoding,
                               size_t length, ice__thrift_bytes *body, ice__pq_runs *out) {
    unsigned width = ice__bit_width(highest);
    bool is_v1 = self->page.header.type == ICE__PQ_DATA_PAGE;
    bool is_old = is_v1 && highest && encoding == ICE__PQ_BIT_PACKED;
    size_t prefix = is_v1 && highest && !is_old ? 4 : 0;
    if (is_v1)
        length = prefix ? ice__load_u32(body->bytes) : ice__ceil_div(self->entries_left * width, 8);
    if (prefix + length > body->length || (prefix && encoding != ICE__PQ_RLE))
        return ice__pq_damaged_levels();
    const uint8_t *start = body->bytes + prefix;
    *body = (ice__thrift_bytes){start + length, body->length - prefix - length};
    *out = (ice__pq_runs){start, start + length, width, .left = highest ? 0 : self->entries_left};
    return is_old ? unpack_old_levels(self, start, out) : NULL;
}

static ice_error *load_page(ice__pq_cursor *self) {
    ice__pq_workspace *workspace = self->workspace;
    const ice__pq_page_details *details = &self->page.header.details;
    ice__pq_levels levels = self->leaf->levels;
    ICE__TRY(ice__poll(workspace->worker));
    ice__arena_reset(&self->page_arena);
    uint8_t *bytes;
    size_t length = (size_t)self->page.header.uncompressed_bytes;
    ICE__NEW(bytes, &self->page_arena, length);
    if (levels.depth) ICE__NEW(self->ahead_room, &self->page_arena, ICE__PQ_PIECE + ICE__PQ_SLACK);
    ICE__TRY(ice__pq_pages_load(&self->pages, &self->page, &workspace->codecs,
                                &workspace->worker->scratch, bytes));
    ice__thrift_bytes body = {bytes, length};
    ICE__TRY(start_levels(self, levels.depth, details->repetition_encoding,
                          (size_t)details->repetition_bytes, &body, &self->repetitions));
    ICE__TRY(start_levels(self, levels.defined, details->definition_encoding,
                          (size_t)details->definition_bytes, &body, &self->definitions));
    self->is_loaded = true;
    return ice__pq_values_start(&self->values, workspace->isa, self->leaf, details->encoding, body,
                                &self->page_arena);
}

/* ---- Entries --------------------------------------------------------------------------------- */

/* Takes `count` entries off the page, and says how many have a value. Unless all do, the
 * workspace's `levels` marks those. */
static ice_error *take_entries(ice__pq_cursor *self, size_t count, size_t *value_count) {
    ice__pq_workspace *workspace = self->workspace;
    ice__pq_runs *runs = &self->definitions;
    uint8_t defined = self->leaf->levels.defined;
    self->entries_left -= count;
    if (!runs->packed && runs->left >= count && runs->value == defined) {
        runs->left -= count;
        *value_count = count;
        return NULL;
    }
    if (!workspace->kernels->read_levels(runs, count, workspace->levels))
        return ice__pq_damaged_levels();
    *value_count = workspace->kernels->mark(workspace->levels, defined, count, workspace->levels);
    return NULL;
}

ice_error *ice__pq_cursor_skip(ice__pq_cursor *self, size_t entries) {
    size_t value_count = 0;
    ICE__TRY(take_entries(self, entries, &value_count));
    return ice__pq_values_skip(&self->values, &self->workspace->worker->scratch, value_count);
}

ice_error *ice__pq_cursor_seek(ice__pq_cursor *self, uint64_t row, ice__pq_harvest *harvest) {
    while (row - self->row >= self->entries_left) {
        ICE__TRY(ice__pq_harvest_secure(harvest, self));
        self->row += self->entries_left;
        self->entries_left = 0;
        ICE__TRY(next_data_page(self));
    }
    if (!self->is_loaded) ICE__TRY(load_page(self));
    for (size_t count; self->row < row; self->row += count) {
        count = ICE__MIN(row - self->row, ICE__PQ_PIECE);
        ICE__TRY(ice__pq_cursor_skip(self, count));
    }
    return NULL;
}

/* Turns a selection of rows into one of their values, and marks which wanted rows have one. */
static ice__pq_selection select_values(ice__pq_workspace *workspace, ice__pq_selection rows,
                                       size_t value_count) {
    const uint8_t *has_value = workspace->levels;
    uint16_t before[ICE__PQ_PIECE + 4];
    for (uint64_t i = 0, total = 0; i < rows.span; i += 4) {
        /* One multiplication sums four flags, each in 16 bits. */
        const uint64_t every_lane = 0x0001000100010001;
        uint64_t flags = ice__load_u32(has_value + i);
        flags = (flags | flags << 16) & 0x0000FFFF0000FFFF;
        flags = (flags | flags << 8) & every_lane;
        uint64_t sums = flags * every_lane, ranks = (sums << 16) + total * every_lane;
        memcpy(before + i, &ranks, sizeof ranks);
        total += sums >> 48;
    }
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.picks[i] - rows.first;
        workspace->ranks[count] = before[row];
        count += workspace->valid[i] = has_value[row];
    }
    return (ice__pq_selection){value_count, count, workspace->ranks};
}

/* Reads rows that all lie in the current page, from its position on. */
static ice_error *read_piece(ice__pq_cursor *self, const ice__pq_selection *rows,
                             ice__pq_harvest *harvest) {
    ice__pq_workspace *workspace = self->workspace;
    size_t value_count = 0;
    ICE__TRY(take_entries(self, rows->span, &value_count));
    self->row += rows->span;
    if (value_count == rows->span)
        return ice__pq_harvest_add(harvest, self, rows, NULL, rows->count);
    bool is_all = rows->count == rows->span;
    ice__pq_selection values =
        is_all ? ice__pq_all(value_count) : select_values(workspace, *rows, value_count);
    return ice__pq_harvest_add(harvest, self, &values,
                               is_all ? workspace->levels : workspace->valid, rows->count);
}

static ice_error *read_flat(ice__pq_cursor *self, uint64_t origin, const ice__pq_selection *wanted,
                            ice__vector *out) {
    ice__pq_harvest harvest = {.capacity = wanted->count, .may_keep_codes = true};
    bool is_all = wanted->count == wanted->span;
    while (harvest.count < wanted->count) {
        ice__pq_selection piece = {.count = wanted->count - harvest.count};
        piece.picks = is_all ? NULL : wanted->picks + harvest.count;
        piece.first = is_all ? wanted->first + (uint32_t)harvest.count : piece.picks[0];
        ICE__TRY(ice__pq_cursor_seek(self, origin + piece.first, &harvest));
        size_t reach = ICE__MIN(self->entries_left, ICE__PQ_PIECE);
        piece.span = piece.count = ICE__MIN(piece.count, reach);
        if (!is_all) {
            while (piece.picks[piece.count - 1] - piece.first >= reach) piece.count--;
            piece.span = piece.picks[piece.count - 1] - piece.first + 1;
        }
        ICE__TRY(read_piece(self, &piece, &harvest));
    }
    return ice__pq_harvest_finish(&harvest, self, out);
}

ice_error *ice__pq_read_flat(ice__pq_cursor *self, uint64_t origin, const ice__pq_selection *wanted,
                             ice__vector *out) {
    return ice__pq_cursor_locate(self, read_flat(self, origin, wanted, out));
}
