/* A batch is a header with its row count, then its vectors. A vector is a header, its validity if
 * it has NULLs, its values, the bytes of its long strings, and then its children. Every part is
 * padded to 16 bytes. */
#include "column/encode.h"

typedef struct part_header {
    uint64_t count; /* a batch's rows, a list's items, or the bytes of a vector's long strings */
    uint64_t has_nulls;
} part_header;

static size_t padded(size_t bytes) { return ice__round_up(bytes, 16); }

/* Appends room for a part, and gives its offset, because the buffer may move. */
static ice_error *add_part(ice__buffer *out, size_t bytes, size_t *offset) {
    char *room = ice__buffer_room(out, padded(bytes));
    ICE__NEED(room);
    memset(room + bytes, 0, padded(bytes) - bytes);
    *offset = out->length;
    out->length += padded(bytes);
    return NULL;
}

static ice_error *encode_text(size_t strings_at, size_t rows, ice__buffer *out, uint64_t *bytes) {
    ice__string *strings = (ice__string *)(out->bytes + strings_at);
    *bytes += ice__long_text_bytes(strings, NULL, rows);
    size_t text_at = 0;
    ICE__TRY(add_part(out, *bytes, &text_at));
    strings = (ice__string *)(out->bytes + strings_at);
    for (size_t row = 0; *bytes && row < rows; row++) {
        if (strings[row].length <= ICE__INLINE_BYTES) continue;
        ice__copy_long_text(out->bytes + text_at, strings[row].pointer, strings[row].length);
        text_at += strings[row].length;
        strings[row].pointer = NULL;
    }
    return NULL;
}

static ice_error *encode_vector(ice__arena *scratch, const ice__vector *vector, size_t rows,
                                ice__buffer *out) {
    const ice__type *type = vector->type;
    part_header header = {.has_nulls = vector->valid != NULL};
    size_t header_at = 0, valid_at = 0, values_at = 0;
    ICE__TRY(add_part(out, sizeof header, &header_at));
    ICE__TRY(add_part(out, header.has_nulls ? rows : 0, &valid_at));
    ICE__TRY(add_part(out, rows * type->width, &values_at));
    uint8_t *valid = header.has_nulls ? (uint8_t *)out->bytes + valid_at : NULL;
    ice__vector_read(vector, rows, out->bytes + values_at, valid);

    if (type->storage == ICE__TEXT) ICE__TRY(encode_text(values_at, rows, out, &header.count));
    if (type->storage == ICE__SPAN) {
        ice__vector items;
        size_t count = 0;
        ice__spans_pack((ice__span *)(out->bytes + values_at), valid, rows, 0);
        ICE__TRY(ice__list_items(scratch, vector, rows, &items, &count));
        ICE__TRY(encode_vector(scratch, &items, count, out));
        header.count = count;
    }
    for (size_t i = 0; type->kind == ICE__STRUCT && i < type->children.count; i++) {
        ice__vector field = ice__vector_field(vector, i);
        ICE__TRY(encode_vector(scratch, &field, rows, out));
    }
    memcpy(out->bytes + header_at, &header, sizeof header);
    return NULL;
}

ice_error *ice__batch_encode(ice__arena *scratch, const ice__batch *batch, ice__buffer *out) {
    ice__buffer_append(out, &(part_header){.count = batch->rows}, sizeof(part_header));
    for (size_t i = 0; i < batch->column_count; i++)
        ICE__TRY(encode_vector(scratch, &batch->columns[i], batch->rows, out));
    return ice__buffer_check(out);
}

static void *next_part(char **cursor, size_t bytes) {
    char *part = *cursor;
    *cursor += padded(bytes);
    return part;
}

static ice_error *decode_vectors(ice__arena *arena, ice__schema schema, size_t rows, char **cursor,
                                 ice__vector **out) {
    ICE__NEW(*out, arena, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        const ice__type *type = schema.fields[i].type;
        const part_header *header = next_part(cursor, sizeof *header);
        ice__vector *vector = &(*out)[i];
        *vector = (ice__vector){.type = type};
        if (header->has_nulls) vector->valid = next_part(cursor, rows);
        vector->values = next_part(cursor, rows * type->width);
        if (type->storage == ICE__TEXT && header->count) {
            const char *text = next_part(cursor, header->count);
            for (ice__string *string = vector->values, *end = string + rows; string < end;
                 string++) {
                if (string->length <= ICE__INLINE_BYTES) continue;
                string->pointer = text;
                text += string->length;
            }
        }
        if (type->storage == ICE__SPAN) vector->item_count = header->count;
        if (ice__is_nested(type))
            ICE__TRY(decode_vectors(arena, type->children,
                                    type->kind == ICE__STRUCT ? rows : header->count, cursor,
                                    &vector->children));
    }
    return NULL;
}

ice_error *ice__batch_decode(ice__arena *arena, ice__schema schema, char *bytes, ice__batch *out) {
    const part_header *header = next_part(&bytes, sizeof *header);
    ice__vector *columns = NULL;
    ICE__TRY(decode_vectors(arena, schema, header->count, &bytes, &columns));
    *out = (ice__batch){columns, schema.count, header->count};
    return NULL;
}
