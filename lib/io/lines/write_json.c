/* Rows as JSON Lines. What JSON has no type for is a string, spelled as it is cast to text. */
#include <math.h>

#include "column/cell.h"
#include "io/formats.h"
#include "io/lines/json_text.h"

enum { KEY_BYTES = 32 };

/* What comes before a column's value: `{"name":` or `,"name":`, of which KEY_BYTES can be read. */
typedef struct key {
    const char *text;
    size_t length;
} key;

typedef struct json_writer {
    ice__line_writer lines;
    const key *keys;
    size_t line_room; /* for the keys, and values that are in slots */
} json_writer;

/* Like all that follow, gives false if memory has run out, and leaves room for some punctuation. */
static bool put_spelled(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                        size_t row) {
    ice__string text = ice__cell_text(scratch, vector, row);
    return !scratch->failed && ice__put_json_string(cursor, &text);
}

static bool put_nested(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                       size_t row);

/* JSON has no spelling for these, but its common readers take JavaScript's. */
static char *put_special_float(char *out, double value) {
    return stpcpy(out, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

/* There is room for a cell. */
ICE__INLINE bool put_value(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                           size_t row) {
    ice__kind kind = vector->type->kind;
    if (vector->valid && !vector->valid[row]) {
        cursor->next = mempcpy(cursor->next, "null", 4);
    } else if (kind == ICE__STRING) {
        return ice__put_json_string(cursor, (const ice__string *)vector->values + row);
    } else if (kind <= ICE__DECIMAL) {
        char *start = cursor->next;
        cursor->next = ice__format_entry(start, vector, row);
        if (ice__is_float(vector->type) && cursor->next[-1] > '9')
            cursor->next = put_special_float(start, ice__cell_double(vector, row));
    } else if (kind != ICE__BINARY && kind < ICE__LIST) {
        *cursor->next = '"';
        cursor->next = ice__format_entry(cursor->next + 1, vector, row);
        *cursor->next++ = '"';
    } else {
        ice__cursor copy = *cursor; /* so that the caller's can stay in registers */
        if (!(kind == ICE__BINARY ? put_spelled : put_nested)(&copy, scratch, vector, row))
            return false;
        *cursor = copy;
    }
    return true;
}

/* Part `i` of a nested value: a field with its name, an entry with its key, or an item. */
static bool put_part(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                     size_t row, size_t i) {
    const ice__vector *part = vector->children;
    if (vector->type->kind == ICE__STRUCT) {
        const char *name = vector->type->children.fields[i].name;
        ice__string text = ice__string_from(name, strlen(name));
        if (!ice__put_json_string(cursor, &text)) return false;
        part += i;
    } else {
        row = ((const ice__span *)vector->values)[row].start + i;
    }
    if (vector->type->kind == ICE__MAP) {
        if (!put_spelled(cursor, scratch, &part->children[0], row)) return false;
        part = &part->children[1];
    }
    if (vector->type->kind != ICE__LIST) *cursor->next++ = ':';
    return ice__cursor_reserve(cursor, 0) && put_value(cursor, scratch, part, row);
}

static bool put_nested(ice__cursor *cursor, ice__buffer *scratch, const ice__vector *vector,
                       size_t row) {
    const char *brackets = vector->type->kind == ICE__LIST ? "[]" : "{}";
    size_t count = vector->type->kind == ICE__STRUCT
                       ? vector->type->children.count
                       : ((const ice__span *)vector->values)[row].length;
    *cursor->next++ = brackets[0];
    for (size_t i = 0; i < count; i++) {
        if (i) *cursor->next++ = ',';
        if (!put_part(cursor, scratch, vector, row, i)) return false;
    }
    *cursor->next++ = brackets[1];
    return ice__cursor_reserve(cursor, 0);
}

static void fill(const ice__line_writer *lines, const ice__block *block, size_t column) {
    (void)lines;
    const ice__vector *vector = &block->columns[column];
    ice__slots *slots = &block->slots[column];
    size_t rows = block->rows, quoted = vector->type->kind > ICE__DECIMAL;
    if (vector->type->kind == ICE__STRING)
        ice__fill_with_strings((const ice__string *)vector->values + block->first, rows, 1,
                               ice__needs_escape, (ice__sixteen){0} + '"', slots);
    else
        ICE__FOR_ISA(ice__block_writers, block->isa)
            ->format(vector, block->first, rows, quoted, slots);

    for (size_t i = 0; quoted && i < rows; i++) {
        size_t length = slots->lengths[i];
        bool fits = length + 2 <= ICE__SLOT_BYTES;
        slots->text[i][0] = slots->text[i][fits ? length + 1 : 0] = '"';
        slots->lengths[i] = fits ? (uint8_t)(length + 2) : ICE__NOT_IN_SLOT;
    }
    for (size_t i = 0, count = ice__is_float(vector->type) ? rows : 0; i < count; i++)
        if (slots->text[i][slots->lengths[i] - 1] > '9') slots->lengths[i] = ICE__NOT_IN_SLOT;
    const uint8_t *valid = vector->valid;
    for (size_t i = 0; valid && i < rows; i++)
        if (!valid[block->first + i])
            slots->lengths[i] = (uint8_t)(stpcpy(slots->text[i], "null") - slots->text[i]);
}

static bool join(const ice__line_writer *lines, ice__block *block, ice__buffer *out) {
    const key *keys = ((const json_writer *)lines)->keys;
    const size_t line_room = ((const json_writer *)lines)->line_room;
    const ice__slots *slots = block->slots;
    ice__cursor cursor = ice__cursor_open(out, 0);
    if (!cursor.next) return false;
    for (size_t i = 0, rows = block->rows, columns = block->column_count; i < rows; i++) {
        if (!ice__cursor_reserve(&cursor, line_room)) return false;
        for (size_t column = 0; column < columns; column++) {
            key before = keys[column];
            memcpy(cursor.next, before.text, KEY_BYTES);
            if (ICE__UNLIKELY(before.length > KEY_BYTES))
                memcpy(cursor.next, before.text, before.length);
            cursor.next += before.length;
            size_t length = slots[column].lengths[i];
            if (!ice__put_slot(&cursor, slots[column].text[i], length) &&
                (!put_value(&cursor, &block->scratch, &block->columns[column], block->first + i) ||
                 !ice__cursor_reserve(&cursor, line_room)))
                return false;
        }
        cursor.next = mempcpy(cursor.next, "}\n", 2);
    }
    ice__cursor_close(cursor);
    return true;
}

ice_error *ice__json_write(ice__run *run, ice__schema schema, ice__stream *rows, const char *path,
                           const ice_write_options *options) {
    (void)options;
    if (!schema.count) return ice__fail(ICE_INVALID, "a JSON file needs at least one column");
    key *keys;
    size_t line_room = 0;
    ICE__NEW(keys, &run->arena, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        size_t length = strlen(schema.fields[i].name);
        char *text;
        ICE__NEW_ZEROED(text, &run->arena, length * ICE__LONGEST_ESCAPE + 2 * (size_t)KEY_BYTES);
        char *end =
            ice__put_escaped(stpcpy(text, i ? ",\"" : "{\""), schema.fields[i].name, length);
        keys[i] = (key){text, (size_t)(stpcpy(end, "\":") - text)};
        line_room += keys[i].length + ICE__SLOT_BYTES;
    }
    json_writer self = {{{.encode = ice__encode_blocks}, fill, join}, keys, line_room};
    return ice__write_text(run, rows, path, &self.lines.encoder);
}
