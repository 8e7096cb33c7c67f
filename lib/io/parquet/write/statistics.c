/* Finds extremes, and states them as the format asks. */
#include "io/parquet/write/statistics.h"

#include "io/parquet/write/encode.h"

#define MAX_BOUND_BYTES 64

static void add_strings(ice__string ends[2], const ice__string *strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (ice__string_compare(&strings[i], &ends[1]) > 0)
            ends[1] = strings[i];
        else if (ice__string_compare(&strings[i], &ends[0]) < 0)
            ends[0] = strings[i];
    }
}

void ice__pq_extremes_add(ice__pq_extremes *self, ice__isa isa, const ice__type *type,
                          const void *values, size_t count) {
    if (!count) return;
    size_t width = type->width;
    for (size_t i = 0; !self->type && i < 2; i++)
        memcpy((char *)self->ends + i * width, values, width);
    self->type = type;
    if (type->storage == ICE__TEXT) {
        add_strings(self->ends, values, count);
    } else if (type->kind == ICE__INTERVAL) {
        self->is_unordered = true;
    } else {
        const ice__pq_encode_kernels *kernels = ICE__FOR_ISA(ice__pq_encoders, isa);
        ice__i128 both[4], merged[2];
        memcpy(both, self->ends, 2 * width);
        kernels->find_extremes(values, type->storage, count, (char *)both + 2 * width);
        self->is_unordered |= !kernels->find_extremes(both, type->storage, 4, merged);
        memcpy(self->ends, merged, 2 * width);
    }
}

static bool continues_character(uint8_t byte) { return (byte & 0xC0) == 0x80; }

/* Both keep text valid, by cutting between characters and raising only a character's last byte. */
static size_t cut_lower_bound(const uint8_t *bytes) {
    size_t length = MAX_BOUND_BYTES;
    while (length && continues_character(bytes[length])) length--;
    return length;
}

/* Gives 0 if no prefix can be raised. */
static size_t cut_upper_bound(uint8_t *bytes) {
    size_t length = MAX_BOUND_BYTES;
    while (length && (continues_character(bytes[length]) || (bytes[length - 1] & 0x3F) == 0x3F))
        length--;
    if (length) bytes[length - 1]++;
    return length;
}

static ice_error *state_end(const ice__pq_leaf *leaf, const void *stored, bool is_max,
                            ice__arena *arena, ice__thrift_bytes *out, int64_t *is_exact) {
    bool is_string = leaf->decoded_bytes == sizeof(ice__string);
    size_t length = is_string ? ((const ice__string *)stored)->length : leaf->decoded_bytes;
    uint8_t *bytes = ice__arena_copy(arena, is_string ? ice__string_bytes(stored) : stored,
                                     ICE__MIN(length, MAX_BOUND_BYTES + 1), 1);
    ICE__NEED(bytes);
    *is_exact = length <= MAX_BOUND_BYTES;
    if (!*is_exact) length = is_max ? cut_upper_bound(bytes) : cut_lower_bound(bytes);
    /* A range that reaches zero must take in both zeros. */
    if (ice__is_float(leaf->type) && (length == 4 ? *(float *)bytes : *(double *)bytes) == 0)
        bytes[length - 1] = is_max ? 0 : 0x80;
    *out = (ice__thrift_bytes){bytes, length};
    return NULL;
}

ice_error *ice__pq_extremes_state(const ice__pq_extremes *self, const ice__pq_leaf *leaf,
                                  ice__arena *arena, ice__pq_statistics *out) {
    if (!self->type || self->is_unordered) return NULL;
    ice__i128 ends[2];
    const void *stored;
    memcpy(ends, self->ends, sizeof ends);
    ICE__TRY(ice__pq_to_stored(arena, self->type, ends, 2, &stored));
    ICE__TRY(state_end(leaf, stored, false, arena, &out->min, &out->min_is_exact));
    ICE__TRY(state_end(leaf, (const char *)stored + leaf->decoded_bytes, true, arena, &out->max,
                       &out->max_is_exact));
    if (out->max_is_exact || out->max.length)
        out->present |= ICE__PQ_HAS_RANGE | ICE__PQ_HAS_EXACTNESS;
    if (ice__is_float(self->type)) out->present |= ICE__PQ_HAS_NAN_COUNT;
    return NULL;
}
