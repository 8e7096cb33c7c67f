/* Numbers from text: lengths, codes, distances, and numerals in other bases. */
#include "base/poll.h"
#include "column/format.h"
#include "kernel/text/kernels.h"

/* The product of two lengths whose edit distance takes about a second. */
#define MAX_EDIT_CELLS ((uint64_t)1 << 34)

ice_error *ice__byte_length(const ice__call *call) {
    const ice__string *texts = call->args[0].values;
    int32_t *restrict out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        out[row] = (int32_t)texts[row].length;
    return NULL;
}

ice_error *ice__first_code_point(const ice__call *call) {
    const ice__string *texts = call->args[0].values;
    int32_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        const char *first = texts[row].prefix; /* zeros, for the empty string */
        out[row] = ice__next_character(&first);
    }
    return NULL;
}

/* Myers's method, on a band of up to 64 rows of the table of distances: the bytes of `band`
 * against all of `text`. steps[i] is how the distance changes from column i to the next, along the
 * edge above the band, and afterwards along the one below. `places` is all zeros in between. */
static void sweep_band(ice__view band, ice__view text, int8_t *steps, uint64_t *places) {
    for (size_t i = 0; i < band.length; i++) places[(uint8_t)band.bytes[i]] |= (uint64_t)1 << i;
    uint64_t rises = UINT64_MAX, falls = 0;
    size_t last = band.length - 1;
    for (size_t i = 0; i < text.length; i++) {
        uint64_t equal = places[(uint8_t)text.bytes[i]], down = equal | falls;
        uint64_t rise_in = steps[i] > 0, fall_in = steps[i] < 0;
        equal |= fall_in;
        uint64_t across = (((equal & rises) + rises) ^ rises) | equal;
        uint64_t rises_across = falls | ~(across | rises), falls_across = rises & across;
        steps[i] = (int8_t)((rises_across >> last & 1) - (falls_across >> last & 1));
        rises_across = rises_across << 1 | rise_in;
        rises = (falls_across << 1 | fall_in) | ~(down | rises_across);
        falls = rises_across & down;
    }
    for (size_t i = 0; i < band.length; i++) places[(uint8_t)band.bytes[i]] = 0;
}

/* In bytes, as DuckDB counts it. */
ice_error *ice__edit_distance(const ice__call *call) {
    ice__views lefts, rights;
    ICE__TRY(ice__argument_views(call, 0, &lefts));
    ICE__TRY(ice__argument_views(call, 1, &rights));
    int64_t *out = call->out->values;
    uint64_t places[256] = {0}, unpolled = 0;
    for (size_t row = 0; row < call->rows; row++) {
        ice__view left = ice__view_at(lefts, row), right = ice__view_at(rights, row);
        if ((uint64_t)left.length * right.length > MAX_EDIT_CELLS)
            return ice__fail(ICE_UNSUPPORTED,
                             "strings of %zu and %zu bytes are too long to compare", left.length,
                             right.length);
        ice__arena_mark mark = ice__arena_here(call->arena);
        int8_t *steps = (int8_t *)ice__arena_bytes(call->arena, right.length);
        ICE__NEED(steps);
        memset(steps, 1, right.length);
        for (size_t at = 0; at < left.length; at += 64) {
            sweep_band(ice__view_part(left, at, ICE__MIN(at + 64, left.length)), right, steps,
                       places);
            if ((unpolled += right.length) < ICE__STEPS_A_POLL) continue;
            unpolled = 0;
            ICE__TRY(ice__poll_here());
        }
        int64_t distance = (int64_t)left.length;
        for (size_t i = 0; i < right.length; i++) distance += steps[i];
        out[row] = distance;
        ice__arena_rewind(call->arena, mark);
    }
    return NULL;
}

static bool read_numeral(ice__view digits, uint64_t base, uint64_t *out) {
    *out = 0;
    for (size_t i = 0; i < digits.length; i++) {
        uint64_t decimal = (uint8_t)(digits.bytes[i] - '0');
        uint64_t digit = decimal < 10 ? decimal : (uint8_t)((digits.bytes[i] | 0x20) - 'a') + 10U;
        if (digit >= base || __builtin_mul_overflow(*out, base, out) ||
            __builtin_add_overflow(*out, digit, out))
            return false;
    }
    return digits.length > 0;
}

static char *put_numeral(char *out, uint64_t value, uint64_t base) {
    if (value >= base) out = put_numeral(out, value / base, base);
    *out = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[value % base];
    return out + 1;
}

ice_error *ice__convert_base(const ice__call *call) {
    const int64_t *froms = call->args[1].values, *tos = call->args[2].values;
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, 65 * call->rows));
    for (size_t row = 0; row < call->rows; ice__writer_end_row(&writer, row++)) {
        if (!ice__is_valid(call->out, row)) continue;
        if (ICE__MIN(froms[row], tos[row]) < 2 || ICE__MAX(froms[row], tos[row]) > 36)
            return ice__fail(ICE_VALUE, "a base must be from 2 to 36");
        ice__view text = ice__view_at(texts, row);
        bool negative = text.length && *text.bytes == '-';
        uint64_t value;
        if (!read_numeral(ice__view_from(text, negative), (uint64_t)froms[row], &value))
            return ice__fail(ICE_VALUE, "%s is not a number of at most 64 bits in base %d",
                             ice__cell_describe(call->arena, call->args, row), (int)froms[row]);
        *writer.next = '-';
        writer.next = put_numeral(writer.next + (negative && value), value, (uint64_t)tos[row]);
    }
    return ice__writer_finish(writer, call);
}
