/* The bytes are the batches, each a header and an encoded vector, which for a struct is its
 * validity and is followed by its fields; then the encoded dictionary; then a trailer that says
 * where that starts. */
#include "cache/column_coding.h"

#include "cache/cursor.h"
#include "column/column.h"
#include "column/encode.h"
#include "kernel/keys.h"
#include "kernel/masks.h"

/* A column with more distinct texts in a block is not tried again. */
#define MOST_ENTRIES 4096
#define SLOT_BITS 14

typedef struct batch_header {
    uint32_t bytes; /* with this header */
    uint32_t kind;  /* of the distances or codes; 0 if the values are as they came */
    uint64_t base;  /* of distances; or a struct's rows */
} batch_header;

typedef struct trailer {
    uint64_t dictionary_at, unused;
} trailer;

typedef struct ice__text_numbering {
    ice__column entries;
    uint16_t null_slot, slots[1 << SLOT_BITS]; /* each an entry's number plus 1, or 0 */
    bool is_full;
} numbering;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define NARROW_KINDS(X) X(UINT8, uint8_t) X(UINT16, uint16_t) X(UINT32, uint32_t)

/* Replaces integers by their distances from the least, if those take fewer bytes. */
static ice_error *narrow(ice__worker *worker, size_t rows, ice__vector *vector, uint64_t *base) {
    ICE__TRY(ice__vector_flatten(&worker->scratch, vector, rows, vector));
    const int64_t *values = vector->values;
    ice__range range =
        ICE__FOR_ISA(ice__masks, worker->run->settings.isa)->range(values, vector->valid, rows);
    const uint64_t low = *base = (uint64_t)range.low;
    uint64_t span = range.low > range.high ? 0 : (uint64_t)range.high - low;
#define NARROW_TO(KIND, T)                                                                         \
    if (span <= KIND##_MAX) {                                                                      \
        T *restrict narrowed = ice__arena_alloc(&worker->scratch, rows, sizeof(T));                \
        ICE__NEED(narrowed);                                                                       \
        for (size_t i = 0; i < rows; i++) narrowed[i] = (T)((uint64_t)values[i] - low);            \
        *vector = (ice__vector){ICE__TYPE(KIND), narrowed, vector->valid};                         \
        return NULL;                                                                               \
    }
    NARROW_KINDS(NARROW_TO)
    return NULL;
}

static void widen(const ice__vector *narrowed, uint64_t base, size_t rows, uint64_t *restrict out) {
#define WIDEN_FROM(KIND, T)                                                                        \
    if (narrowed->type->kind == ICE__##KIND) {                                                     \
        const T *values = narrowed->values;                                                        \
        for (size_t i = 0; i < rows; i++) out[i] = base + values[i];                               \
    }
    NARROW_KINDS(WIDEN_FROM)
}

static void widen_codes(const ice__vector *codes, size_t rows, uint32_t *restrict out) {
#define PICKS_FROM(KIND, T)                                                                        \
    if (codes->type->kind == ICE__##KIND) {                                                        \
        const T *values = codes->values;                                                           \
        for (size_t i = 0; i < rows; i++) out[i] = values[i];                                      \
    }
    NARROW_KINDS(PICKS_FROM)
}
/* NOLINTEND(bugprone-macro-parentheses) */

static uint16_t *slot_of(numbering *self, const ice__string *text) {
    const ice__string *entries = self->entries.vector.values;
    for (size_t at = ice__hash_string(text) >> (64 - SLOT_BITS);;
         at = (at + 1) % (1 << SLOT_BITS)) {
        uint16_t *slot = &self->slots[at];
        if (!*slot || ice__string_equal(&entries[*slot - 1], text)) return slot;
    }
}

/* Replaces texts by their codes, unless there are too many. */
static ice_error *number_texts(numbering *self, ice__arena *scratch, size_t rows,
                               ice__vector *vector) {
    ice__vector flat, one;
    uint16_t *codes = NULL;
    uint8_t *bytes = NULL;
    ICE__TRY(ice__vector_flatten(scratch, vector, rows, &flat));
    ICE__NEW(codes, scratch, rows);
    for (size_t i = 0; i < rows; i++) {
        uint16_t *slot = flat.valid && !flat.valid[i]
                             ? &self->null_slot
                             : slot_of(self, (ice__string *)flat.values + i);
        if (ICE__UNLIKELY(!*slot)) {
            if ((self->is_full = self->entries.rows == MOST_ENTRIES)) return NULL;
            ICE__TRY(ice__vector_slice(scratch, &flat, i, &one));
            ICE__TRY(ice__column_append(&self->entries, &one, 1));
            *slot = (uint16_t)self->entries.rows;
        }
        codes[i] = *slot - 1;
    }
    *vector = (ice__vector){ICE__TYPE(UINT16), codes};
    if (self->entries.rows > UINT8_MAX) return NULL;
    ICE__NEW(bytes, scratch, rows);
    for (size_t i = 0; i < rows; i++) bytes[i] = (uint8_t)codes[i];
    *vector = (ice__vector){ICE__TYPE(UINT8), bytes};
    return NULL;
}

static ice_error *encode_texts(ice__column_encoder *self, ice__arena *scratch, size_t rows,
                               ice__vector *vector) {
    if (!self->dictionary) {
        ICE__NEED(self->dictionary = ice__alloc_zeroed(self->bytes.memory, 1, sizeof(numbering)));
        ICE__TRY(ice__column_init(&self->dictionary->entries, self->bytes.memory, vector->type));
    }
    return self->dictionary->is_full ? NULL : number_texts(self->dictionary, scratch, rows, vector);
}

/* `vector` may be NULL. */
static ice_error *add_part(ice__buffer *out, ice__arena *scratch, batch_header header,
                           const ice__vector *vector, size_t rows) {
    size_t start = out->length;
    ice__buffer_append(out, &header, sizeof header);
    ICE__TRY(vector ? ice__batch_encode(scratch, &(ice__batch){vector, 1, rows}, out)
                    : ice__buffer_check(out));
    if (out->length - start > UINT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a batch is too large to store");
    ((batch_header *)(out->bytes + start))->bytes = (uint32_t)(out->length - start);
    return NULL;
}

/* A struct's fields must come back flat, so they get no codes. */
static ice_error *encode(ice__column_encoder *self, ice__worker *worker, const ice__vector *column,
                         size_t rows, bool is_field) {
    const ice__type *type = column->type;
    ice__vector written = *column;
    batch_header header = {0};
    if (type->kind == ICE__STRUCT) {
        written = (ice__vector){ICE__TYPE(BOOL), column->valid, .picks = column->picks,
                                .entry_count = column->entry_count};
        ICE__TRY(add_part(&self->bytes, &worker->scratch,
                          (batch_header){0, column->valid ? ICE__BOOL : 0, rows},
                          column->valid ? &written : NULL, rows));
        for (size_t i = 0; i < type->children.count; i++) {
            written = column->picks ? ice__vector_field(column, i) : column->children[i];
            ICE__TRY(encode(self, worker, &written, rows, true));
        }
        return NULL;
    }
    if (type->storage == ICE__I64) ICE__TRY(narrow(worker, rows, &written, &header.base));
    if (type->storage == ICE__TEXT && !is_field)
        ICE__TRY(encode_texts(self, &worker->scratch, rows, &written));
    header.kind = written.type->storage == type->storage ? 0 : written.type->kind;
    return add_part(&self->bytes, &worker->scratch, header, &written, rows);
}

ice_error *ice__column_encode(ice__column_encoder *self, ice__worker *worker,
                              const ice__vector *column, size_t rows) {
    return encode(self, worker, column, rows, false);
}

ice_error *ice__column_encoder_end(ice__column_encoder *self, ice__worker *worker) {
    trailer end = {self->bytes.length};
    numbering *texts = self->dictionary;
    if (texts && texts->entries.rows) {
        ICE__TRY(ice__batch_encode(&worker->scratch,
                                   &(ice__batch){&texts->entries.vector, 1, texts->entries.rows},
                                   &self->bytes));
        ice__column_clear(&texts->entries);
        memset(texts->slots, 0, sizeof texts->slots);
        texts->null_slot = 0;
    }
    ice__buffer_append(&self->bytes, &end, sizeof end);
    return ice__buffer_check(&self->bytes);
}

void ice__column_encoder_free(ice__column_encoder *self) {
    if (self->dictionary) ice__column_free(&self->dictionary->entries);
    ice__free(self->dictionary);
    ice__buffer_free(&self->bytes);
}

static ice_error *decode_vector(ice__arena *arena, const ice__type *type, char *bytes,
                                ice__vector *out, size_t *rows) {
    ice__batch batch;
    ICE__TRY(ice__batch_decode(arena, (ice__schema){&(ice__field){"", type}, 1}, bytes, &batch));
    *out = batch.columns[0];
    *rows = batch.rows;
    return NULL;
}

ice_error *ice__column_decoder_start(ice__column_decoder *self, ice__arena *arena,
                                     const ice__type *type, char *bytes, size_t length) {
    if (length < sizeof(trailer)) return ice__fail_damaged();
    const trailer *end = (trailer *)(bytes + length) - 1;
    *self = (ice__column_decoder){type, bytes, bytes + end->dictionary_at};
    if (self->end == (const char *)end) return NULL;
    size_t entries = 0;
    ICE__TRY(decode_vector(arena, type, self->end, &self->dictionary, &entries));
    self->dictionary.entry_count = entries;
    self->dictionary.dictionary_id = ice__new_dictionary_id(self->end);
    return NULL;
}

static ice_error *decode(ice__column_decoder *self, ice__arena *arena, const ice__type *type,
                         ice__vector *out, size_t *rows) {
    if (self->next == self->end) return ice__fail_damaged();
    batch_header *header = (batch_header *)self->next;
    ice__vector stored = {0};
    self->next += header->bytes;
    if (header->bytes > sizeof *header)
        ICE__TRY(decode_vector(arena, header->kind ? &ice__simple_types[header->kind] : type,
                               (char *)(header + 1), &stored, rows));
    if (type->kind == ICE__STRUCT) {
        *out = (ice__vector){type, .valid = stored.values};
        *rows = header->base;
        ICE__NEW(out->children, arena, type->children.count);
        for (size_t i = 0; i < type->children.count; i++)
            ICE__TRY(decode(self, arena, type->children.fields[i].type, &out->children[i], rows));
    } else if (!header->kind) {
        *out = stored;
    } else if (type->storage == ICE__TEXT) {
        uint32_t *picks = NULL;
        ICE__NEW(picks, arena, *rows);
        widen_codes(&stored, *rows, picks);
        *out = self->dictionary;
        out->picks = picks;
    } else {
        ICE__TRY(ice__vector_new(arena, type, *rows, out));
        out->valid = stored.valid;
        widen(&stored, header->base, *rows, out->values);
    }
    return NULL;
}

ice_error *ice__column_decode(ice__column_decoder *self, ice__worker *worker, ice__vector *out,
                              size_t *rows) {
    return decode(self, &worker->scratch, self->type, out, rows);
}
