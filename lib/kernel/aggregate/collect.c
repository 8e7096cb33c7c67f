/* Aggregates that keep every value: as a list, or as one text. */
#include "kernel/aggregate/aggregates.h"

static ice_error *collect(const ice__aggregator *self, ice__vector *args, const uint32_t *starts,
                          size_t count, ice__arena *arena, ice__vector *out) {
    bool drops_nulls = args->valid && !*(const bool *)self->options;
    uint32_t *picks = NULL, next = starts[0];
    if (drops_nulls) ICE__NEW_ZEROED(picks, arena, starts[count]);
    for (size_t group = 0; group < count; group++) {
        uint32_t start = next;
        for (uint32_t row = starts[group]; drops_nulls && row < starts[group + 1]; row++) {
            picks[next] = row;
            next += args->valid[row];
        }
        if (!drops_nulls) next = starts[group + 1];
        ((ice__span *)out->values)[group] = (ice__span){start, next - start};
        out->valid[group] = next > start;
    }
    out->item_count = next;
    *out->children = *args;
    return drops_nulls ? ice__vector_take(arena, args, picks, next, out->children) : NULL;
}

const ice__aggregator ice__collect = {.of_groups = collect};

static char *put(char *out, const ice__string *text) {
    memcpy(out, ice__string_bytes(text), text->length);
    return out + text->length;
}

static ice_error *concatenate(const ice__aggregator *self, ice__vector *args,
                              const uint32_t *starts, size_t count, ice__arena *arena,
                              ice__vector *out) {
    const ice__string *separator = self->options, *parts = args->values;
    for (size_t group = 0; group < count; group++) {
        size_t room = 0;
        for (size_t row = starts[group]; row < starts[group + 1]; row++)
            room += ice__is_valid(args, row) ? (size_t)parts[row].length + separator->length : 0;
        if (room > INT32_MAX)
            return ice__fail(ICE_UNSUPPORTED, "group_concat gives a text of over 2 GB");
        char *text = ice__arena_bytes(arena, room), *end = text;
        ICE__NEED(text);
        out->valid[group] = false;
        for (size_t row = starts[group]; row < starts[group + 1]; row++) {
            if (!ice__is_valid(args, row)) continue;
            end = put(out->valid[group] ? put(end, separator) : end, &parts[row]);
            out->valid[group] = true;
        }
        ((ice__string *)out->values)[group] = ice__string_from_padded(text, (size_t)(end - text));
    }
    return NULL;
}

const ice__aggregator ice__group_concat = {.of_groups = concatenate};
