/* A value of fixed width is its bytes. A text is its first bytes and then, in the last byte, its
 * length, or one more than fits if it was cut. */
#include "kernel/aggregate/aggregates.h"

#define TEXT_BYTES (ICE__MOST_PACKED_WORDS * sizeof(uint64_t) - 1)
/* No UTF-8 has this byte, so a cut text that ends with it is above all that begin like it. */
#define ABOVE_ALL '\xFF'

size_t ice__packed_words(const ice__type *type) {
    return type->kind == ICE__STRING ? ICE__MOST_PACKED_WORDS
                                     : ice__ceil_div(type->width, sizeof(uint64_t));
}

static uint64_t load_part(const char *bytes, size_t length, size_t offset) {
    uint64_t word = 0;
    if (offset + sizeof word <= length) return ice__load_u64(bytes + offset);
    if (offset < length) memcpy(&word, bytes + offset, length - offset);
    return word;
}

ice_error *ice__pack_word(const ice__call *call) {
    const ice__type *type = call->args->type;
    size_t offset = *(const size_t *)call->options * sizeof(uint64_t);
    uint64_t *out = call->out->values;
    if (type->kind != ICE__STRING) {
        const char *values = call->args->values;
        for (size_t i = 0; i < call->rows; i++)
            out[i] = load_part(values + i * type->width, type->width, offset);
        return NULL;
    }
    const ice__string *texts = call->args->values;
    bool is_last = offset + sizeof(uint64_t) > TEXT_BYTES;
    for (size_t i = 0; i < call->rows; i++) {
        out[i] =
            load_part(ice__string_bytes(&texts[i]), ICE__MIN(texts[i].length, TEXT_BYTES), offset);
        if (is_last) out[i] |= (uint64_t)ICE__MIN(texts[i].length, TEXT_BYTES + 1) << 56;
    }
    return NULL;
}

ice_error *ice__unpack_words(const ice__call *call) {
    const ice__type *type = call->out->type;
    bool rounds_down = *(const bool *)call->options;
    uint64_t *words = NULL;
    ICE__NEW(words, call->arena, call->rows * call->arg_count);
    for (size_t i = 0; i < call->rows; i++, words += call->arg_count) {
        for (size_t j = 0; j < call->arg_count; j++)
            words[j] =
                ice__is_valid(call->out, i) ? ((const uint64_t *)call->args[j].values)[i] : 0;
        char *bytes = (char *)words;
        if (type->kind != ICE__STRING) {
            memcpy((char *)call->out->values + i * type->width, bytes, type->width);
            continue;
        }
        size_t length = ICE__MIN((uint8_t)bytes[TEXT_BYTES], TEXT_BYTES + !rounds_down);
        bytes[TEXT_BYTES] = ABOVE_ALL;
        ((ice__string *)call->out->values)[i] = ice__string_from(bytes, length);
    }
    return NULL;
}
