/* Cuts a chunk into pages, and chooses how each is encoded. */
#include "io/parquet/write/chunk.h"

#include "io/parquet/regrow.h"
#include "io/parquet/write/dictionary.h"
#include "io/parquet/write/encode.h"
#include "io/parquet/write/statistics.h"

/* A page should stay in the second-level cache of its writer and its reader. */
#define PAGE_ROWS 16384
#define PAGE_BYTES (1 << 20)
#define MAX_PAGE_BYTES (1 << 30)
/* Fewer values do not repay the padding of a block of deltas. */
#define MIN_DELTAS 512

typedef struct chunk_writer {
    ice__pq_encoder *encoder;
    ice__worker *worker;
    ice__isa isa;
    const ice__pq_encode_kernels *kernels;
    const ice__pq_leaf *leaf;
    ice__pq_encoded_chunk *out;
    ice__pq_numbering numbering;
    bool is_numbering;
    size_t entries_used; /* by the pages written */
    uint32_t encodings;  /* a bit for each */
    ice__pq_extremes extremes;
    ice__pq_column_index index;
    bool has_index;
    size_t page_capacity, rows, values_numbered;

    /* If the slab in hand holds codes: its entries, and the chunk's codes for those that are known.
     */
    const ice__string *slab_entries;
    uint32_t *renumbered;
    uint8_t *is_known;
    size_t unknown_count;
} chunk_writer;

static bool holds_strings(const chunk_writer *self) {
    return self->leaf->decoded_bytes == sizeof(ice__string);
}

static ice_error *too_large(void) { return ice__fail(ICE_UNSUPPORTED, "one row holds over 1 GiB"); }

/* ---- Values ---------------------------------------------------------------------------------- */

static size_t text_bytes(const ice__string *strings, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += strings[i].length;
    return total;
}

/* `prefix` is 4 if each string follows its length, and otherwise 0. */
static void write_strings(const ice__string *strings, size_t count, size_t prefix,
                          ice__buffer *out) {
    size_t total = text_bytes(strings, count) + count * prefix;
    char *next = ice__buffer_room(out, total);
    if (!next) return;
    for (size_t i = 0; i < count; i++) {
        size_t length = strings[i].length;
        memcpy(next, &strings[i].length, 4);
        next += prefix;
        if (length <= ICE__INLINE_BYTES)
            memcpy(next, (const char *)&strings[i] + 4, ICE__INLINE_BYTES);
        else
            ice__copy_long_text(next, strings[i].pointer, length);
        next += length;
    }
    out->length += total;
}

static void write_plain(const chunk_writer *self, const void *stored, size_t count) {
    ice__buffer *page = &self->encoder->page;
    if (holds_strings(self))
        write_strings(stored, count, self->leaf->stored_bytes ? 0 : 4, page);
    else if (self->leaf->physical == ICE__PQ_BOOLEAN)
        self->kernels->write_flags(stored, count, page);
    else
        ice__buffer_append(page, stored, count * self->leaf->stored_bytes);
}

static ice_error *number_values(chunk_writer *self, const char *stored, size_t count,
                                uint32_t *codes) {
    ice__pq_numbering *numbering = &self->numbering;
    for (size_t done = 0; done < count && self->is_numbering; done += ICE__PQ_TRIAL_VALUES) {
        size_t step = ICE__MIN(count - done, ICE__PQ_TRIAL_VALUES);
        ICE__TRY(ice__pq_number(numbering, stored + done * numbering->width, step, codes + done));
        self->is_numbering = ice__pq_numbering_pays(numbering, self->values_numbered += step);
    }
    return NULL;
}

/* Turns a slab's codes into the chunk's, numbering each of its entries when it is first used. */
static ice_error *renumber(chunk_writer *self, const uint32_t *slab_codes, size_t count,
                           uint32_t *codes) {
    uint32_t *fresh, *renumbered = self->renumbered;
    uint8_t *is_known = self->is_known;
    ice__string *strings;
    size_t fresh_count = 0;
    ICE__NEW(fresh, &self->worker->scratch, count);
    for (size_t i = 0; i < count && self->unknown_count; i++) {
        fresh[fresh_count] = slab_codes[i];
        fresh_count += 1 - is_known[slab_codes[i]];
        is_known[slab_codes[i]] = 1;
    }
    self->unknown_count -= fresh_count;
    ICE__NEW(strings, &self->worker->scratch, fresh_count);
    ice__gather(strings, self->slab_entries, sizeof *strings, fresh, fresh_count);
    ICE__TRY(ice__pq_number(&self->numbering, strings, fresh_count, codes));
    self->is_numbering = ice__pq_numbering_pays(&self->numbering, 0);
    self->values_numbered += count;
    ice__scatter(renumbered, codes, sizeof *codes, fresh, fresh_count);
    ice__gather(codes, renumbered, sizeof *codes, slab_codes, count);
    return NULL;
}

/* Writes the values as codes, or else gives up the dictionary for the rest of the chunk. */
static ice_error *try_codes(chunk_writer *self, const void *stored, size_t count) {
    uint32_t *codes;
    ICE__NEW(codes, &self->worker->scratch, count + 8);
    ICE__TRY(self->slab_entries ? renumber(self, stored, count, codes)
                                : number_values(self, stored, count, codes));
    if (!self->is_numbering) return NULL;
    self->entries_used = self->numbering.count;
    uint8_t width = (uint8_t)ICE__MAX(ice__bit_width(self->entries_used - 1), 1);
    memset(codes + count, 0, 8 * sizeof *codes);
    ice__buffer_append(&self->encoder->page, &width, 1);
    self->kernels->write_runs(codes, count, width, &self->encoder->page);
    return NULL;
}

/* Puts strings in place of a slab's codes, unless they can stay codes. */
static ice_error *look_up_codes(const chunk_writer *self, ice__pq_shreds *shreds) {
    if (!self->slab_entries || self->is_numbering) return NULL;
    ice__string *strings;
    ICE__NEW(strings, &self->worker->scratch, shreds->value_count);
    ice__gather(strings, self->slab_entries, sizeof *strings, shreds->values, shreds->value_count);
    shreds->values = strings;
    shreds->type = self->leaf->type;
    return NULL;
}

/* With the lengths apart, there is less to compress and nothing for a reader to walk. */
static ice_error *try_lengths_first(chunk_writer *self, const ice__string *strings, size_t count,
                                    int64_t *encoding) {
    uint32_t *lengths;
    ICE__NEW(lengths, &self->worker->scratch, count);
    for (size_t i = 0; i < count; i++) lengths[i] = strings[i].length;
    if (!self->kernels->write_deltas(lengths, sizeof *lengths, count, &self->encoder->page))
        return NULL;
    write_strings(strings, count, 0, &self->encoder->page);
    *encoding = ICE__PQ_DELTA_LENGTH_BYTE_ARRAY;
    return NULL;
}

static ice_error *write_values(chunk_writer *self, const ice__pq_shreds *shreds,
                               int64_t *encoding) {
    size_t count = shreds->value_count;
    *encoding = ICE__PQ_PLAIN;
    if (!count) return NULL;
    const void *stored;
    ICE__TRY(
        ice__pq_to_stored(&self->worker->scratch, shreds->type, shreds->values, count, &stored));
    if (self->is_numbering) {
        *encoding = ICE__PQ_RLE_DICTIONARY;
        return try_codes(self, stored, count);
    }
    ice__pq_physical physical = self->leaf->physical;
    if (count >= MIN_DELTAS && physical == ICE__PQ_BYTE_ARRAY)
        ICE__TRY(try_lengths_first(self, stored, count, encoding));
    if (count >= MIN_DELTAS && (physical == ICE__PQ_INT32 || physical == ICE__PQ_INT64) &&
        self->kernels->write_deltas(stored, self->leaf->stored_bytes, count, &self->encoder->page))
        *encoding = ICE__PQ_DELTA_BINARY_PACKED;
    if (*encoding == ICE__PQ_PLAIN) write_plain(self, stored, count);
    return NULL;
}

/* NULL stands for levels that are all the highest. */
static void write_levels(const chunk_writer *self, const uint32_t *levels, size_t count,
                         uint8_t highest) {
    ice__buffer *page = &self->encoder->page;
    size_t start = page->length;
    ice__buffer_append(page, &(uint32_t){0}, 4);
    if (levels) {
        self->kernels->write_runs(levels, count, ice__bit_width(highest), page);
    } else {
        uint8_t run[ICE__MAX_VARINT_BYTES + 1], *end = ice__varint_write(run, count << 1);
        *end++ = highest;
        ice__buffer_append(page, run, (size_t)(end - run));
    }
    if (!page->failed)
        memcpy(page->bytes + start, &(uint32_t){(uint32_t)(page->length - start - 4)}, 4);
}

/* ---- Pages ----------------------------------------------------------------------------------- */

/* Compresses the encoder's page, and appends it with its header. */
static ice_error *seal_page(chunk_writer *self, ice__pq_page_header header, ice__buffer *out) {
    ice__pq_encoder *encoder = self->encoder;
    ICE__TRY(ice__buffer_check(&encoder->page));
    ice__thrift_bytes body = {(uint8_t *)encoder->page.bytes, encoder->page.length};
    if (body.length > MAX_PAGE_BYTES || header.details.value_count > MAX_PAGE_BYTES)
        return too_large();
    header.uncompressed_bytes = (int64_t)body.length;
    if (encoder->codec != ICE__PQ_UNCOMPRESSED) {
        encoder->compressed.length = 0;
        ICE__TRY(ice__pq_compress(&encoder->codecs, encoder->codec, body, &encoder->compressed));
        body =
            (ice__thrift_bytes){(uint8_t *)encoder->compressed.bytes, encoder->compressed.length};
    }
    header.present |= ICE__PQ_HAS_CHECKSUM;
    header.checksum = (int32_t)ice__pq_checksum(body);
    header.compressed_bytes = (int64_t)body.length;
    size_t start = out->length;
    ice__thrift_encode(&ice__pq_page_header_layout, &header, out);
    self->out->details.uncompressed_bytes +=
        (int64_t)(out->length - start) + header.uncompressed_bytes;
    ice__buffer_append(out, body.bytes, body.length);
    self->encodings |= ICE__FIELD(header.details.encoding);
    encoder->page.length = 0;
    return ice__buffer_check(out);
}

/* Comparing strings is slow, so a page of their codes takes the range of the dictionary so far. */
static ice_error *note_statistics(chunk_writer *self, const ice__pq_shreds *shreds,
                                  size_t entries_before) {
    ice__pq_extremes own = {0};
    if (self->is_numbering && holds_strings(self)) {
        own = self->extremes;
        ice__pq_extremes_add(&own, self->isa, self->leaf->type,
                             (ice__string *)self->numbering.entries + entries_before,
                             self->entries_used - entries_before);
    } else {
        ice__pq_extremes_add(&own, self->isa, shreds->type, shreds->values, shreds->value_count);
    }
    if (own.type) ice__pq_extremes_add(&self->extremes, self->isa, own.type, own.ends, 2);
    int64_t nulls = (int64_t)(shreds->count - shreds->value_count);
    self->out->details.statistics.null_count += nulls;

    ice__pq_statistics stated = {0};
    if (shreds->value_count)
        ICE__TRY(ice__pq_extremes_state(&own, self->leaf, &self->out->arena, &stated));
    self->has_index &= !shreds->value_count || stated.present & ICE__PQ_HAS_RANGE;
    ice__pq_column_index *index = &self->index;
    index->all_null.items[index->all_null.count++] = !shreds->value_count;
    index->mins.items[index->mins.count++] = stated.min;
    index->maxes.items[index->maxes.count++] = stated.max;
    index->null_counts.items[index->null_counts.count++] = nulls;
    return NULL;
}

static ice_error *make_room_for_page(chunk_writer *self) {
    size_t count = self->out->places.pages.count;
    if (count < self->page_capacity) return NULL;
    self->page_capacity = 2 * count + 16;
#define REGROW(list)                                                                               \
    ICE__TRY(ice__pq_regrow(&self->out->arena, &(list).items, count, self->page_capacity,          \
                            sizeof *(list).items))
    REGROW(self->out->places.pages);
    REGROW(self->index.all_null);
    REGROW(self->index.mins);
    REGROW(self->index.maxes);
    REGROW(self->index.null_counts);
    return NULL;
}

static ice_error *write_page(chunk_writer *self, const ice__pq_shreds *shreds, size_t rows) {
    ice__pq_encoded_chunk *out = self->out;
    ice__pq_levels levels = self->leaf->levels;
    ice__pq_page_header header = {
        ICE__PQ_HAS_DATA_DETAILS, ICE__PQ_DATA_PAGE,
        .details = {0, (int64_t)shreds->count, 0, ICE__PQ_RLE, ICE__PQ_RLE}};
    size_t entries_before = self->entries_used, start = out->pages.length;
    if (levels.depth) write_levels(self, shreds->repetitions, shreds->count, levels.depth);
    write_levels(self, shreds->definitions, shreds->count, levels.defined);
    ICE__TRY(write_values(self, shreds, &header.details.encoding));
    if (header.details.encoding == ICE__PQ_RLE_DICTIONARY && !self->is_numbering) {
        self->encoder->page.length = 0;
        return NULL;
    }
    ICE__TRY(make_room_for_page(self));
    ICE__TRY(note_statistics(self, shreds, entries_before));
    ICE__TRY(seal_page(self, header, &out->pages));
    out->places.pages.items[out->places.pages.count++] = (ice__pq_page_place){
        0, (int64_t)start, (int64_t)(out->pages.length - start), (int64_t)self->rows};
    out->details.value_count += header.details.value_count;
    self->rows += rows;
    return NULL;
}

/* Roughly what the entries take before compression. */
static size_t weigh(const chunk_writer *self, const ice__pq_shreds *shreds) {
    bool is_text = shreds->type->storage == ICE__TEXT && !self->is_numbering;
    return shreds->count * 4 + (is_text ? text_bytes(shreds->values, shreds->value_count) : 0);
}

static ice_error *enter_stash(chunk_writer *self, const ice__pq_stash *stash) {
    self->slab_entries = (const ice__string *)stash->numbering.entries;
    self->unknown_count = stash->numbering.count;
    ICE__NEW(self->renumbered, &self->worker->scratch, self->unknown_count);
    ICE__NEW_ZEROED(self->is_known, &self->worker->scratch, self->unknown_count);
    return NULL;
}

/* A page that is too heavy, or at which the dictionary is given up, is begun again. */
static ice_error *write_pages(chunk_writer *self, const ice__pq_node *column, size_t leaf,
                              const ice__vector *vector, size_t start, size_t end) {
    ice__arena *scratch = &self->worker->scratch;
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t most = PAGE_ROWS; start < end; ice__arena_rewind(scratch, mark)) {
        size_t rows = ice__ceil_div(end - start, ice__ceil_div(end - start, most));
        ice__pq_shreds shreds;
        ICE__TRY(ice__poll(self->worker));
        ICE__TRY(ice__pq_shred(scratch, self->isa, column, leaf, vector, start, rows, &shreds));
        ICE__TRY(look_up_codes(self, &shreds));
        size_t weight = weigh(self, &shreds), rows_before = self->rows;
        most = ICE__MAX(ICE__MIN(rows * (PAGE_BYTES / 2) / weight, PAGE_ROWS), 1);
        if (weight <= PAGE_BYTES || rows == 1) ICE__TRY(write_page(self, &shreds, rows));
        start += self->rows - rows_before;
    }
    return NULL;
}

static ice_error *write_stretch(chunk_writer *self, size_t leaf, ice__pq_stretch left) {
    const ice__pq_node *root = &self->encoder->layout->schema.root;
    size_t column = ice__pq_child_with(root, leaf);
    ice__arena_mark mark = ice__arena_here(&self->worker->scratch);
    while (left.rows) {
        const ice__pq_stash *stash = &left.slab->stashes[column];
        size_t rows = ICE__MIN(left.rows, left.slab->rows - left.start);
        ICE__TRY(enter_stash(self, stash));
        ICE__TRY(write_pages(self, &root->children[column], leaf, &stash->column.vector, left.start,
                             left.start + rows));
        ice__arena_rewind(&self->worker->scratch, mark);
        if (rows == left.rows) break; /* another thread may be linking a slab to the last one */
        left = (ice__pq_stretch){left.slab->next, 0, left.rows - rows};
    }
    return NULL;
}

static ice_error *finish_chunk(chunk_writer *self) {
    ice__pq_encoded_chunk *out = self->out;
    ice__pq_chunk_details *details = &out->details;
    if (self->entries_used) {
        write_plain(self, self->numbering.entries, self->entries_used);
        ICE__TRY(seal_page(
            self,
            (ice__pq_page_header){ICE__PQ_HAS_DICTIONARY_DETAILS, ICE__PQ_DICTIONARY_PAGE,
                                  .details = {0, (int64_t)self->entries_used, ICE__PQ_PLAIN}},
            &out->dictionary));
        details->present |= ICE__PQ_HAS_DICTIONARY;
    }
    details->compressed_bytes = (int64_t)(out->dictionary.length + out->pages.length);
    ICE__NEW(details->encodings.items, &out->arena, (size_t)__builtin_popcount(self->encodings));
    for (uint32_t left = self->encodings; left; left &= left - 1)
        details->encodings.items[details->encodings.count++] = __builtin_ctz(left);
    details->present |= ICE__PQ_HAS_STATISTICS;
    details->statistics.present |= ICE__PQ_HAS_NULL_COUNT;
    ICE__TRY(
        ice__pq_extremes_state(&self->extremes, self->leaf, &out->arena, &details->statistics));
    if (self->has_index)
        ice__thrift_encode(&ice__pq_column_index_layout, &self->index, &out->column_index);
    return ice__buffer_check(&out->column_index);
}

ice_error *ice__pq_encode_chunk(ice__pq_encoder *encoder, ice__worker *worker, size_t leaf,
                                ice__pq_stretch rows, ice__pq_encoded_chunk *out) {
    const ice__settings *settings = &worker->run->settings;
    const ice__pq_leaf *stored = &encoder->layout->schema.leaves[leaf];
    out->arena.memory = out->dictionary.memory = out->pages.memory = out->column_index.memory =
        settings->memory;
    out->details = encoder->layout->blanks[leaf];
    out->details.codec = encoder->codec;
    chunk_writer self = {encoder,
                         worker,
                         settings->isa,
                         ICE__FOR_ISA(ice__pq_encoders, settings->isa),
                         stored,
                         out,
                         {settings->memory, stored->decoded_bytes},
                         .is_numbering = stored->physical != ICE__PQ_BOOLEAN &&
                                         stored->physical != ICE__PQ_FIXED_BYTES,
                         .encodings = ICE__FIELD(ICE__PQ_RLE),
                         .index = {ICE__PQ_HAS_NULL_COUNTS},
                         .has_index = true};
    ice_error *error = write_stretch(&self, leaf, rows);
    if (!error) error = finish_chunk(&self);
    ice__pq_numbering_free(&self.numbering);
    return error && error->status != ICE_CANCELLED
               ? ice__error_in(error, "writing column \"%s\"", stored->path)
               : error;
}

void ice__pq_encoded_chunk_free(ice__pq_encoded_chunk *self) {
    ice__arena_free(&self->arena);
    ice__buffer_free(&self->dictionary);
    ice__buffer_free(&self->pages);
    ice__buffer_free(&self->column_index);
}

void ice__pq_encoder_free(ice__pq_encoder *self) {
    ice__pq_codecs_free(&self->codecs);
    ice__buffer_free(&self->page);
    ice__buffer_free(&self->compressed);
}
