/* Rows as dense PSV, and the file of types beside it. */
#include <math.h>

#include "column/calendar.h"
#include "column/cell.h"
#include "column/format_plain.h"
#include "io/lines/json_text.h"
#include "io/psv/psv.h"

#define TYPES_ENDING ".schema.json"

ICE__INLINE ice__sixteen needs_quotes(ice__sixteen bytes, ice__sixteen pipe) {
    return (ice__sixteen)((bytes == pipe) | (bytes == '"') | (bytes == '\n') | (bytes == '\r'));
}

static char *put_word(char *out, const char *word) { return mempcpy(out, word, strlen(word)); }

/* Of a flat vector that is not text or nested. A time is just its date. */
static char *put_scalar(char *out, const ice__vector *vector, size_t row) {
    const ice__type *type = vector->type;
    if (type->kind == ICE__FLOAT64)
        return ice__format_f64_plainly(out, ice__cell_double(vector, row));
    if (type->kind != ICE__TIMESTAMP) return ice__format_entry(out, vector, row);
    int64_t ticks_per_day = ice__ticks_per_second(type->unit) * ICE__SECONDS_PER_DAY;
    return ice__format_date(out, ice__floor_div(((int64_t *)vector->values)[row], ticks_per_day));
}

static bool is_missing(const ice__vector *vector, size_t row) {
    return !ice__is_valid(vector, row) ||
           (ice__is_float(vector->type) && !isfinite(ice__cell_double(vector, row)));
}

static bool is_pair(const ice__type *type) {
    const ice__field *fields = type->children.fields;
    return type->kind == ICE__STRUCT && type->children.count == 2 &&
           strcmp(fields[0].name, "0") == 0 && strcmp(fields[1].name, "1") == 0;
}

static ice__string text_of(const ice__vector *vector, size_t row, ice__buffer *scratch) {
    return vector->type->kind == ICE__STRING ? ((const ice__string *)vector->values)[row]
                                             : ice__cell_text(scratch, vector, row);
}

static bool put_json(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                     size_t row, bool is_entry);

/* A pair and a map's entry are arrays, and other structs are objects. */
static bool put_compound(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                         size_t row, bool is_entry) {
    const ice__type *type = vector->type;
    const bool is_struct = type->kind == ICE__STRUCT;
    const bool has_keys = is_struct && !is_entry && !is_pair(type);
    const ice__span span = is_struct ? (ice__span){0, (uint32_t)type->children.count}
                                     : ((const ice__span *)vector->values)[row];
    *cursor->next++ = has_keys ? '{' : '[';
    for (size_t i = 0; i < span.length; i++) {
        if (i) *cursor->next++ = ',';
        if (has_keys) {
            const char *name = type->children.fields[i].name;
            ice__string key = ice__string_from(name, strlen(name));
            if (!ice__put_json_string(cursor, &key)) return false;
            *cursor->next++ = ':';
        }
        if (!put_json(cursor, scratch, vector->children + (is_struct ? i : 0),
                      is_struct ? row : span.start + i, type->kind == ICE__MAP))
            return false;
    }
    *cursor->next++ = has_keys ? '}' : ']';
    return ice__cursor_reserve(cursor, 0);
}

/* False if memory has run out. */
static bool put_json(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                     size_t row, bool is_entry) {
    const ice__type *type = vector->type;
    if (!ice__cursor_reserve(cursor, 0)) return false;
    if (is_missing(vector, row)) {
        cursor->next = put_word(cursor->next, "null");
    } else if (ice__is_nested(type)) {
        return put_compound(cursor, scratch, vector, row, is_entry);
    } else if (type->storage == ICE__TEXT) {
        ice__string text = text_of(vector, row, scratch);
        return ice__put_json_string(cursor, &text);
    } else if (type->kind <= ICE__DECIMAL) {
        cursor->next = put_scalar(cursor->next, vector, row);
        if (ice__is_float(type) && memcmp(cursor->next - 2, ".0", 2) == 0) cursor->next -= 2;
    } else {
        *cursor->next = '"';
        cursor->next = put_word(put_scalar(cursor->next + 1, vector, row), "\"");
    }
    return true;
}

static bool put_cell(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                     size_t row) {
    if (is_missing(vector, row)) {
        cursor->next = put_word(cursor->next, "NA");
    } else if (ice__is_nested(vector->type)) {
        return put_compound(cursor, scratch, vector, row, false);
    } else if (vector->type->storage == ICE__TEXT) {
        ice__string text = text_of(vector, row, scratch);
        if (!ice__cursor_reserve(cursor, text.length)) return false;
        if (ice__copy_and_test(cursor->next, &text, needs_quotes, (ice__sixteen){0} + '|'))
            return ice__put_json_string(cursor, &text);
        cursor->next += text.length;
    } else {
        cursor->next = put_scalar(cursor->next, vector, row);
    }
    return true;
}

static void fill(const ice__line_writer *lines, const ice__block *block, size_t column) {
    (void)lines;
    const ice__vector *vector = &block->columns[column];
    ice__slots *slots = &block->slots[column];
    if (vector->type->kind == ICE__STRING)
        ice__fill_with_strings((const ice__string *)vector->values + block->first, block->rows, 0,
                               needs_quotes, (ice__sixteen){0} + '|', slots);
    else if (vector->type->kind == ICE__TIMESTAMP || vector->type->kind == ICE__FLOAT32)
        memset(slots->lengths, ICE__NOT_IN_SLOT, block->rows);
    else
        ICE__FOR_ISA(ice__block_writers, block->isa)
            ->format(vector, block->first, block->rows, 0, slots);

    /* The two spellings of a float agree where neither has an exponent. */
    for (size_t i = 0; vector->type->kind == ICE__FLOAT64 && i < block->rows; i++) {
        double value = ((const double *)vector->values)[block->first + i];
        bool agrees = (fabs(value) >= 1e-4 && fabs(value) < 1e15) || !ice__load_u64(&value);
        if (!agrees) slots->lengths[i] = ICE__NOT_IN_SLOT;
    }
    for (size_t i = 0; vector->valid && i < block->rows; i++)
        if (!vector->valid[block->first + i])
            slots->lengths[i] = (uint8_t)(put_word(slots->text[i], "NA") - slots->text[i]);
}

static bool join(const ice__line_writer *lines, ice__block *block, ice__buffer *out) {
    (void)lines;
    const size_t line_room = block->column_count * (ICE__SLOT_BYTES + 1);
    ice__cursor cursor = ice__cursor_open(out, 0);
    if (!cursor.next) return false;
    for (size_t i = 0; i < block->rows; i++) {
        if (!ice__cursor_reserve(&cursor, line_room)) return false;
        for (size_t column = 0; column < block->column_count; column++) {
            const ice__slots *slots = &block->slots[column];
            if (!ice__put_slot(&cursor, slots->text[i], slots->lengths[i])) {
                ice__cursor copy = cursor; /* so that the original can stay in registers */
                if (!put_cell(&copy, &block->scratch, &block->columns[column], block->first + i) ||
                    !ice__cursor_reserve(&copy, line_room))
                    return false;
                cursor = copy;
            }
            *cursor.next++ = '|';
        }
        cursor.next[-1] = '\n';
    }
    ice__cursor_close(cursor);
    return true;
}

static void append_string(ice__buffer *out, const char *before, const char *text) {
    ice__buffer_put(out, before);
    ice__string string = ice__string_from(text, strlen(text));
    ice__cursor cursor = ice__cursor_open(out, 0);
    if (cursor.next && ice__put_json_string(&cursor, &string)) ice__cursor_close(cursor);
}

static ice_error *write_types(ice__run *run, ice__schema schema, ice__output *output) {
    ice__buffer text = {0};
    ice__buffer_put(&text, "{\n  \"missing_value\": \"NA\",\n  \"columns\": [");
    for (size_t i = 0; i < schema.count; i++) {
        append_string(&text,
                      i ? "},\n    {\"name\": " : "\n    {\"name\": ", schema.fields[i].name);
        append_string(&text, ", \"type\": ", ice__type_name(&run->arena, schema.fields[i].type));
    }
    ice__buffer_put(&text, "}\n  ]\n}\n");
    ice_error *error = ice__buffer_check(&text);
    if (!error) error = ice__output_write(output, text.bytes, text.length);
    ice__buffer_free(&text);
    return error;
}

ice_error *ice__psv_write(ice__run *run, ice__schema schema, ice__stream *rows, const char *path,
                          const ice_write_options *options) {
    (void)options;
    if (!schema.count) return ice__fail(ICE_INVALID, "a PSV file needs at least one column");
    const ice__line_writer lines = {{.encode = ice__encode_blocks}, fill, join};
    if (!*path || ice__output_is_direct(path))
        return ice__write_text(run, rows, path, &lines.encoder);

    /* The types are published last, so a failed query leaves both old files. */
    const char *types_path = ice__arena_format(&run->arena, "%s" TYPES_ENDING, path);
    ice__output *types;
    ICE__NEED(types_path);
    ICE__TRY(ice__output_open(run, types_path, &types));
    ice_error *error = write_types(run, schema, types);
    return ice__output_close(types,
                             error ? error : ice__write_text(run, rows, path, &lines.encoder));
}
