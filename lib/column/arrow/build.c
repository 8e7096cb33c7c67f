#include "column/arrow/build.h"

#include "column/arrow/layout.h"
#include "column/arrow/loops.h"
#include "column/arrow/owned.h"

#define SEAL_AT_BYTES ((size_t)1 << 29)

/* A buffer that is handed to the array whole. The next chunk will be about as large, so its buffer
 * starts at that size, and rows are written once, to where they stay. */
typedef struct output {
    ice__buffer buffer;
    size_t expected;
} output;

/* Each reader of a chunk converts all of its dictionary. */
#define MOST_ENTRIES ((size_t)1 << 15)

/* The dictionary of a text column whose rows come as codes. */
typedef struct coding {
    size_t least_rows; /* that a chunk's first batch needs; 0 if the column may not be coded */
    bool is_on;        /* for the chunk in the making */
    uint64_t id;
    struct ArrowArray entries;
    /* Rows that were coded, less what changing dictionaries has cost. Coding stops at 0. */
    int64_t credit;
} coding;

struct ice__chunk_builder {
    const ice__type *type;
    ice__type columns; /* the root's type */
    const ice__arrow_loop_table *loops;
    size_t rows;
    /* Bytes until the chunk is sealed, and then packed into bits. Validity starts at a NULL. */
    ice__buffer valid, flags;
    output values, text;
    bool exceeds_ascii;
    coding coding;
    ice__chunk_builder *children;
};

typedef ice__chunk_builder builder;

static ice_error *init(builder *self, ice__memory *memory, ice__isa isa, const ice__type *type) {
    self->type = type;
    self->loops = ICE__FOR_ISA(ice__arrow_loops, isa);
    self->valid.memory = self->flags.memory = memory;
    self->values.buffer.memory = self->text.buffer.memory = memory;
    if (!type->children.count) return NULL;
    ICE__NEED(self->children = ice__alloc_zeroed(memory, type->children.count, sizeof *self));
    for (size_t i = 0; i < type->children.count; i++)
        ICE__TRY(init(&self->children[i], memory, isa, type->children.fields[i].type));
    return NULL;
}

static void free_contents(builder *self) {
    for (size_t i = 0; self->children && i < self->type->children.count; i++)
        free_contents(&self->children[i]);
    ice__free(self->children);
    if (self->coding.entries.release) self->coding.entries.release(&self->coding.entries);
    ice__buffer_free(&self->valid);
    ice__buffer_free(&self->flags);
    ice__buffer_free(&self->values.buffer);
    ice__buffer_free(&self->text.buffer);
}

ice_error *ice__chunk_builder_create(ice__memory *memory, ice__isa isa, ice__schema schema,
                                     ice__chunk_builder **out) {
    ICE__NEED(*out = ice__alloc_zeroed(memory, 1, sizeof **out));
    (*out)->columns = (ice__type){.kind = ICE__STRUCT, .storage = ICE__FIELDS, .children = schema};
    return init(*out, memory, isa, &(*out)->columns);
}

void ice__chunk_builder_destroy(ice__chunk_builder *self) {
    if (self) free_contents(self);
    ice__free(self);
}

static void *extend(ice__buffer *buffer, size_t bytes) {
    char *room = ice__buffer_room(buffer, bytes);
    if (room) buffer->length += bytes;
    return room;
}

static void *extend_output(output *out, size_t bytes) {
    if (!out->buffer.capacity &&
        !ice__buffer_room(&out->buffer, ICE__MAX(bytes, out->expected + out->expected / 32)))
        return NULL;
    return extend(&out->buffer, bytes);
}

/* Gives room for the offsets at which `rows` more values end. */
static int32_t *extend_offsets(builder *self, size_t rows) {
    bool first = !self->values.buffer.length;
    int32_t *offsets = extend_output(&self->values, (rows + first) * sizeof *offsets);
    if (offsets && first) *offsets++ = 0;
    return offsets;
}

static ice_error *too_long(void) {
    return ice__fail(ICE_UNSUPPORTED, "%d rows of one column hold over 1.5 GB",
                     ICE__MAX_BATCH_ROWS);
}

static ice_error *append_text(builder *self, const ice__vector *strings, size_t rows) {
    size_t start = self->text.buffer.length, bytes = self->loops->count_bytes(strings, rows);
    if (start + bytes > INT32_MAX) return too_long();
    int32_t *ends = extend_offsets(self, rows);
    ICE__NEED(ends);
    char *text = extend_output(&self->text, bytes);
    ICE__NEED(text);
    self->loops->pack_text(strings, rows, start, text - start, ends);
    if (!strings->ascii && !self->exceeds_ascii)
        self->exceeds_ascii = !self->loops->is_ascii(text, bytes);
    return NULL;
}

static ice_error *append(builder *self, ice__arena *scratch, const ice__vector *vector,
                         size_t rows);

static ice_error *append_lists(builder *self, ice__arena *scratch, const ice__vector *lists,
                               size_t rows) {
    int32_t *ends = extend_offsets(self, rows);
    ICE__NEED(ends);
    size_t end = self->children->rows, count = 0;
    const ice__span *spans = lists->values;
    const uint8_t *valid = lists->valid;
    for (size_t row = 0; row < rows; row++) {
        end += spans[row].length & (valid ? -(uint32_t)valid[row] : UINT32_MAX);
        ends[row] = (int32_t)end;
    }
    if (end > INT32_MAX) return too_long();
    ice__vector items;
    ICE__TRY(ice__list_items(scratch, lists, rows, &items, &count));
    return append(self->children, scratch, &items, count);
}

/* The values that Arrow lays out otherwise than a flat vector does. */
static ice_error *append_converted(builder *self, ice__arena *scratch, const ice__vector *flat,
                                   size_t rows) {

    if (self->type->storage == ICE__SPAN) return append_lists(self, scratch, flat, rows);
    if (self->type->kind == ICE__DECIMAL) {
        ice__i128 *wide = extend_output(&self->values, rows * sizeof *wide);
        ICE__NEED(wide);
        self->loops->widen(flat->values, rows, wide);
    }
    for (size_t i = 0; i < self->type->children.count; i++)
        ICE__TRY(append(&self->children[i], scratch, &flat->children[i], rows));
    return NULL;
}

static ice_error *append_codes(builder *self, const uint32_t *picks, size_t rows) {
    uint32_t *codes = extend_output(&self->values, rows * sizeof *codes);
    ICE__NEED(codes);
    memcpy(codes, picks, rows * sizeof *codes);
    self->rows += rows;
    self->coding.credit += (int64_t)rows;
    return NULL;
}

static ice_error *append(builder *self, ice__arena *scratch, const ice__vector *vector,
                         size_t rows) {
    if (self->coding.is_on) return append_codes(self, vector->picks, rows);
    const ice__type *type = self->type;
    uint8_t *valid = NULL;
    if (vector->valid || self->valid.length) {
        size_t missing = self->rows - self->valid.length;
        ICE__NEED(valid = extend(&self->valid, missing + rows));
        valid = (uint8_t *)memset(valid, 1, missing + rows) + missing;
    }
    ice__arena_mark mark = ice__arena_here(scratch);
    if (type->storage == ICE__TEXT) {
        ICE__TRY(append_text(self, vector, rows));
        ice__vector flags = {ICE__TYPE(BOOL), vector->valid, .picks = vector->picks};
        if (vector->valid) ice__vector_read(&flags, rows, valid, NULL);
    } else if (ice__is_nested(type) || (type->kind == ICE__DECIMAL && type->storage == ICE__I64)) {
        ice__vector flat;
        ICE__TRY(ice__vector_flatten(scratch, vector, rows, &flat));
        if (valid && flat.valid) memcpy(valid, flat.valid, rows);
        ICE__TRY(append_converted(self, scratch, &flat, rows));
    } else {
        void *values = type->kind <= ICE__BOOL ? extend(&self->flags, rows)
                                               : extend_output(&self->values, rows * type->width);
        ICE__NEED(values);
        ice__vector_read(vector, rows, values, valid);
    }
    ice__arena_rewind(scratch, mark);
    self->rows += rows;
    return NULL;
}

size_t ice__chunk_builder_bytes(const ice__chunk_builder *self) {
    size_t bytes = self->valid.length + self->flags.length + self->values.buffer.length +
                   self->text.buffer.length;
    for (size_t i = 0; i < self->type->children.count; i++)
        bytes += ice__chunk_builder_bytes(&self->children[i]);
    return bytes;
}

static size_t largest_offset(const builder *self) {
    size_t largest = ICE__MAX(self->rows, self->text.buffer.length);
    for (size_t i = 0; i < self->type->children.count; i++) {
        size_t below = largest_offset(&self->children[i]);
        largest = ICE__MAX(largest, below);
    }
    return largest;
}

ice_error *ice__chunk_builder_append(ice__chunk_builder *self, ice__arena *scratch,
                                     const ice__batch *batch, ice__chunks *out) {
    ice__vector columns = {.type = self->type, .children = (ice__vector *)batch->columns};
    ICE__TRY(append(self, scratch, &columns, batch->rows));
    return largest_offset(self) > SEAL_AT_BYTES ? ice__chunk_builder_seal(self, out) : NULL;
}

/* Packs bytes of 0 and 1 into new bits, counts the ones, and empties the buffer. */
static ice_error *pack_bits(const builder *self, ice__buffer *flags, const void **out,
                            size_t *ones) {
    uint8_t *bits = ice__alloc(flags->memory, ice__ceil_div(flags->length, 8), 1);
    ICE__NEED(*out = bits);
    if (flags->length) memset(flags->bytes + flags->length, 0, ICE__PADDING);
    *ones = self->loops->pack_bits((const uint8_t *)flags->bytes, flags->length, bits);
    flags->length = 0;
    return NULL;
}

static ice_error *hand_over(output *from, const void **out) {
    ice__buffer *buffer = &from->buffer;
    ICE__NEED(*out = ice__resize(buffer->memory, buffer->bytes, buffer->length, 1));
    from->expected = buffer->length;
    *buffer = (ice__buffer){.memory = buffer->memory};
    return NULL;
}

static ice_error *seal(builder *self, struct ArrowArray *out) {
    const ice__type *type = self->type;
    size_t rows = self->rows, ones = rows;
    ICE__TRY(ice__owned_array(rows, type->children.count, out));
    self->rows = 0;
    if (self->coding.is_on) {
        self->coding.is_on = false;
        out->n_buffers = 2;
        ICE__TRY(hand_over(&self->values, &out->buffers[1]));
        return ice__owned_dictionary(&self->coding.entries, out);
    }
    if (type->kind == ICE__NULL) {
        out->null_count = out->length;
        self->valid.length = self->flags.length = 0;
        return NULL;
    }
    if (self->valid.length) ICE__TRY(pack_bits(self, &self->valid, &out->buffers[0], &ones));
    out->null_count = (int64_t)(rows - ones);
    out->n_buffers = type->kind == ICE__STRUCT ? 1 : type->storage == ICE__TEXT ? 3 : 2;

    if (type->storage == ICE__TEXT || type->storage == ICE__SPAN)
        ICE__NEED(extend_offsets(self, 0));
    if (type->kind == ICE__BOOL)
        ICE__TRY(pack_bits(self, &self->flags, &out->buffers[1], &ones));
    else if (out->n_buffers > 1)
        ICE__TRY(hand_over(&self->values, &out->buffers[1]));
    if (out->n_buffers > 2) ICE__TRY(hand_over(&self->text, &out->buffers[2]));

    ice__buffers_of(out)->is_ascii = !self->exceeds_ascii;
    self->exceeds_ascii = false;

    for (size_t i = 0; i < type->children.count; i++)
        ICE__TRY(seal(&self->children[i], out->children[i]));
    return NULL;
}

ice_error *ice__chunk_builder_seal(ice__chunk_builder *self, ice__chunks *out) {
    if (!self->rows) return NULL;
    struct ArrowArray array;
    ice_error *error = seal(self, &array);
    if (!error) return ice__chunks_add(out, &array);
    array.release(&array);
    return error;
}

/* Decides whether a chunk that starts with this vector holds codes. */
static ice_error *choose_coding(builder *self, ice__arena *scratch, const ice__vector *vector,
                                size_t rows) {
    coding *coded = &self->coding;
    if (!coded->least_rows || rows < coded->least_rows || !vector->picks ||
        !vector->dictionary_id || vector->entry_count > MOST_ENTRIES || coded->credit <= 0)
        return NULL;
    if (vector->dictionary_id != coded->id) {
        ice__vector entries = *vector;
        entries.picks = NULL;
        if (coded->entries.release) coded->entries.release(&coded->entries);
        ICE__TRY(append(self, scratch, &entries, entries.entry_count));
        ICE__TRY(seal(self, &coded->entries));
        coded->id = vector->dictionary_id;
        coded->credit -= 2 * (int64_t)entries.entry_count;
    }
    coded->is_on = true;
    return NULL;
}

/* A chunk has one dictionary for a column, so another one ends it. */
static ice_error *follow_dictionaries(builder *self, ice__arena *scratch, const ice__batch *batch,
                                      ice__chunks *out) {
    for (size_t i = 0; i < batch->column_count; i++) {
        coding *coded = &self->children[i].coding;
        if (!coded->is_on ||
            (batch->columns[i].picks && batch->columns[i].dictionary_id == coded->id))
            continue;
        coded->credit -= (int64_t)MOST_ENTRIES;
        ICE__TRY(ice__chunk_builder_seal(self, out));
    }
    for (size_t i = 0; !self->rows && i < batch->column_count; i++)
        ICE__TRY(choose_coding(&self->children[i], scratch, &batch->columns[i], batch->rows));
    return NULL;
}

typedef struct collector {
    ice__sink sink;
    ice__schema schema;
    builder **builders;   /* for each worker */
    ice__chunks *morsels; /* for each morsel */
    bool keeps_codes;
} collector;

static ice_error *start_builder(const collector *self, const ice__settings *settings,
                                builder **out) {
    ICE__TRY(ice__chunk_builder_create(settings->memory, settings->isa, self->schema, out));
    for (size_t i = 0; self->keeps_codes && i < self->schema.count; i++) {
        if (self->schema.fields[i].type->storage != ICE__TEXT) continue;
        (*out)->children[i].coding =
            (coding){ice__ceil_div(settings->batch_rows, 4), .credit = 4 * MOST_ENTRIES};
    }
    return NULL;
}

static ice_error *collect_batch(ice__consumer *consumer, ice__worker *worker,
                                const ice__batch *batch) {
    collector *self = (collector *)consumer;
    builder **own = &self->builders[worker->index];
    if (!*own) ICE__TRY(start_builder(self, &worker->run->settings, own));
    ICE__TRY(follow_dictionaries(*own, &worker->scratch, batch, &self->morsels[worker->task]));
    return ice__chunk_builder_append(*own, &worker->scratch, batch, &self->morsels[worker->task]);
}

static ice_error *collect_morsel(ice__sink *sink, ice__worker *worker) {
    collector *self = (collector *)sink;
    builder *own = self->builders[worker->index];
    return own ? ice__chunk_builder_seal(own, &self->morsels[worker->task]) : NULL;
}

static ice_error *collect(ice__run *run, ice__schema schema, ice__stream *stream, bool keeps_codes,
                          ice__chunks *out) {
    size_t count = stream->morsel_count;
    collector self = {{{collect_batch}, collect_morsel},
                      schema,
                      ice__alloc_zeroed(NULL, run->settings.threads, sizeof(builder *)),
                      ice__alloc_zeroed(NULL, count, sizeof(ice__chunks)),
                      keeps_codes};
    ice_error *error = self.builders && self.morsels
                           ? ice__drain_range(run, stream, 0, count, &self.sink)
                           : ice__out_of_memory();
    for (size_t i = 0; self.morsels && i < count; i++) {
        if (!error) error = ice__chunks_move(out, &self.morsels[i]);
        ice__chunks_free(&self.morsels[i]);
    }
    for (size_t i = 0; self.builders && i < run->settings.threads; i++)
        ice__chunk_builder_destroy(self.builders[i]);
    ice__free(self.morsels);
    ice__free(self.builders);
    return error;
}

ice_error *ice__chunks_collect(ice__run *run, ice__schema schema, ice__stream *stream,
                               ice__chunks *out) {
    return collect(run, schema, stream, false, out);
}

ice_error *ice__chunks_collect_coded(ice__run *run, ice__schema schema, ice__stream *stream,
                                     ice__chunks *out) {
    return collect(run, schema, stream, true, out);
}
