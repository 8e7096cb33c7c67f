/* Decodes and encodes Thrift's compact protocol. */
#include "io/parquet/thrift.h"

/* The type codes that no described field has. */
enum { STOP = 0, FALSE = 2, DOUBLE = 7, LIST = 9, SET = 10, MAP = 11, UUID = 13 };

#define MAX_DEPTH 32
/* Real footers grow about five times when decoded. One that claims far more is lying. */
#define MAX_GROWTH 64

typedef ICE__THRIFT_LIST(char) any_list;

/* Failure sticks: it empties the input, so every loop ends. */
typedef struct decoder {
    const uint8_t *next, *end;
    ice__arena *arena;
    size_t allowance; /* bytes that lists may still take */
    bool failed, out_of_memory;
} decoder;

static size_t item_size(const ice__thrift_field *field) {
    if (field->type == ICE__THRIFT_STRUCT) return field->layout->size;
    return field->type == ICE__THRIFT_BYTES ? sizeof(ice__thrift_bytes) : sizeof(int64_t);
}

static uint8_t fail(decoder *in) {
    in->failed = true;
    in->next = in->end;
    return 0;
}

static uint8_t read_byte(decoder *in) { return in->next < in->end ? *in->next++ : fail(in); }

static uint64_t read_varint(decoder *in) {
    uint64_t value;
    return ice__varint_read(&in->next, in->end, &value) ? value : fail(in);
}

/* A number of things that each take at least a byte. */
static size_t read_count(decoder *in) {
    uint64_t count = read_varint(in);
    return count <= (size_t)(in->end - in->next) ? count : fail(in);
}

static size_t read_list_header(decoder *in, unsigned *item_type) {
    uint8_t header = read_byte(in);
    *item_type = header & 15;
    return header >> 4 == 15 ? read_count(in) : (size_t)header >> 4;
}

/* Gives the field's type, or STOP. `id` holds the previous field's. */
static unsigned read_field_header(decoder *in, uint64_t *id) {
    uint8_t header = read_byte(in);
    if (header >> 4)
        *id += header >> 4;
    else if (header)
        *id = (uint64_t)ice__unzigzag(read_varint(in));
    return header & 15;
}

static bool is_bool(unsigned type) { return type == ICE__THRIFT_BOOL || type == FALSE; }
static bool is_varint(unsigned type) { return type >= ICE__THRIFT_I16 && type <= ICE__THRIFT_I64; }

static bool types_agree(unsigned found, unsigned wanted) {
    return found == wanted || (is_bool(found) && is_bool(wanted)) ||
           (is_varint(found) && is_varint(wanted));
}

static void skip_bytes(decoder *in, size_t count) {
    if (count <= (size_t)(in->end - in->next))
        in->next += count;
    else
        fail(in);
}

static void skip_value(decoder *in, unsigned type, unsigned depth) {
    if (depth > MAX_DEPTH) type = STOP;
    if (is_bool(type) || type == ICE__THRIFT_I8) {
        skip_bytes(in, 1);
    } else if (is_varint(type)) {
        read_varint(in);
    } else if (type == DOUBLE || type == UUID) {
        skip_bytes(in, type == DOUBLE ? 8 : 16);
    } else if (type == ICE__THRIFT_BYTES) {
        skip_bytes(in, read_count(in));
    } else if (type == LIST || type == SET) {
        for (size_t left = read_list_header(in, &type); left && !in->failed; left--)
            skip_value(in, type, depth + 1);
    } else if (type == MAP) {
        size_t left = read_count(in);
        for (unsigned types = left ? read_byte(in) : 0; left && !in->failed; left--) {
            skip_value(in, types >> 4, depth + 1);
            skip_value(in, types & 15, depth + 1);
        }
    } else if (type == ICE__THRIFT_STRUCT) {
        for (uint64_t id = 0; (type = read_field_header(in, &id)) != STOP;)
            if (!is_bool(type)) skip_value(in, type, depth + 1);
    } else {
        fail(in);
    }
}

static void read_struct(decoder *in, const ice__thrift_layout *layout, char *out);

static void read_value(decoder *in, const ice__thrift_field *field, void *out) {
    if (is_varint(field->type)) {
        int64_t value = *(int64_t *)out = ice__unzigzag(read_varint(in));
        if (field->type != ICE__THRIFT_I64 && value != (int32_t)value) fail(in);
    } else if (field->type == ICE__THRIFT_BYTES) {
        size_t length = read_count(in);
        *(ice__thrift_bytes *)out = (ice__thrift_bytes){in->next, length};
        in->next += length;
    } else if (field->type != ICE__THRIFT_STRUCT) {
        uint8_t byte = read_byte(in);
        *(int64_t *)out = field->type == ICE__THRIFT_BOOL ? byte == ICE__THRIFT_BOOL : byte;
    } else if (field->layout) {
        read_struct(in, field->layout, out);
    } else {
        skip_value(in, ICE__THRIFT_STRUCT, 0);
    }
}

static void read_list(decoder *in, const ice__thrift_field *field, any_list *out) {
    unsigned type;
    size_t count = read_list_header(in, &type), size = item_size(field);
    *out = (any_list){0};
    if (!count) return;
    if (types_agree(type, field->type) && count <= in->allowance / size) {
        in->allowance -= count * size;
        out->items = ice__arena_zeroed(in->arena, count, size);
        in->out_of_memory |= !out->items;
    }
    if (!out->items) fail(in);
    for (; out->count < count && !in->failed; out->count++)
        read_value(in, field, out->items + out->count * size);
}

static void read_struct(decoder *in, const ice__thrift_layout *layout, char *out) {
    uint32_t present = 0, required = layout->required;
    unsigned type;
    for (uint64_t id = 0; (type = read_field_header(in, &id)) != STOP;) {
        const ice__thrift_field *field = id < layout->field_count ? &layout->fields[id] : NULL;
        if (!field || !types_agree(type, field->is_list ? LIST : field->type)) {
            if (!is_bool(type)) skip_value(in, type, 0);
            continue;
        }
        present |= ICE__FIELD(id);
        if (field->write_only)
            skip_value(in, type, 0);
        else if (field->is_list)
            read_list(in, field, (any_list *)(out + field->offset));
        else if (is_bool(type))
            *(int64_t *)(out + field->offset) = type == ICE__THRIFT_BOOL;
        else
            read_value(in, field, out + field->offset);
    }
    if ((present & required) != required) fail(in);
    *(uint32_t *)out = present;
}

ice_error *ice__thrift_decode(const ice__thrift_layout *layout, ice__thrift_bytes input,
                              ice__arena *arena, void *out, size_t *used) {
    decoder in = {input.bytes, input.bytes + input.length, arena, input.length * MAX_GROWTH};
    memset(out, 0, layout->size);
    read_struct(&in, layout, out);
    *used = in.failed ? 0 : (size_t)(in.next - input.bytes);
    return in.out_of_memory ? ice__out_of_memory() : NULL;
}

static void write_byte(ice__buffer *out, unsigned value) {
    ice__buffer_append(out, &(uint8_t){(uint8_t)value}, 1);
}

static void write_varint(ice__buffer *out, uint64_t value) {
    uint8_t bytes[ICE__MAX_VARINT_BYTES];
    ice__buffer_append(out, bytes, (size_t)(ice__varint_write(bytes, value) - bytes));
}

static unsigned bool_code(const void *value) {
    return *(const int64_t *)value ? ICE__THRIFT_BOOL : FALSE;
}

static void write_value(ice__buffer *out, const ice__thrift_field *field, const void *value) {
    const ice__thrift_bytes *bytes = value;
    switch (field->type) {
    case ICE__THRIFT_BOOL: write_byte(out, bool_code(value)); break;
    case ICE__THRIFT_I8: write_byte(out, (unsigned)*(const int64_t *)value); break;
    case ICE__THRIFT_BYTES:
        write_varint(out, bytes->length);
        ice__buffer_append(out, bytes->bytes, bytes->length);
        break;
    case ICE__THRIFT_STRUCT:
        if (field->layout)
            ice__thrift_encode(field->layout, value, out);
        else
            write_byte(out, STOP);
        break;
    default: write_varint(out, ice__zigzag(*(const int64_t *)value));
    }
}

static void write_list(ice__buffer *out, const ice__thrift_field *field, const any_list *list) {
    write_byte(out, (unsigned)ICE__MIN(list->count, 15) << 4 | field->type);
    if (list->count >= 15) write_varint(out, list->count);
    for (size_t i = 0; i < list->count; i++)
        write_value(out, field, list->items + i * item_size(field));
}

void ice__thrift_encode(const ice__thrift_layout *layout, const void *object, ice__buffer *out) {
    uint32_t present = *(const uint32_t *)object | layout->required;
    for (unsigned id = 1, previous = 0; id < layout->field_count; id++) {
        if (!(present & ICE__FIELD(id))) continue;
        const ice__thrift_field *field = &layout->fields[id];
        const void *value = (const char *)object + field->offset;
        unsigned type = field->is_list ? LIST : field->type, step = id - previous;
        if (type == ICE__THRIFT_BOOL) type = bool_code(value);
        write_byte(out, step <= 15 ? step << 4 | type : type);
        if (step > 15) write_varint(out, ice__zigzag(id));
        if (field->is_list)
            write_list(out, field, value);
        else if (!is_bool(type))
            write_value(out, field, value);
        previous = id;
    }
    write_byte(out, STOP);
}
