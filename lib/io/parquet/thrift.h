/* Thrift's compact protocol, driven by tables that describe C structs. */
#pragma once

#include "base/buffer.h"

typedef struct ice__thrift_bytes {
    const uint8_t *bytes;
    size_t length;
} ice__thrift_bytes;

#define ICE__THRIFT_LIST(item_type)                                                                \
    struct {                                                                                       \
        item_type *items;                                                                          \
        size_t count;                                                                              \
    }

/* The protocol's own type codes. Booleans and integers are all held as int64_t. */
typedef enum ice__thrift_type {
    ICE__THRIFT_BOOL = 1,
    ICE__THRIFT_I8 = 3,
    ICE__THRIFT_I16 = 4,
    ICE__THRIFT_I32 = 5,
    ICE__THRIFT_I64 = 6,
    ICE__THRIFT_BYTES = 8,
    ICE__THRIFT_STRUCT = 12
} ice__thrift_type;

typedef struct ice__thrift_layout ice__thrift_layout;

typedef struct ice__thrift_field {
    ice__thrift_type type; /* 0 for a field that is passed over */
    uint32_t offset;
    /* Of a struct. NULL for one without fields, which takes no room. */
    const ice__thrift_layout *layout;
    bool is_list;
    bool write_only;
} ice__thrift_field;

/* A described struct starts with `uint32_t present`, whose bit i says that it has field i. */
struct ice__thrift_layout {
    size_t size;
    uint32_t required; /* these bits are implied when writing */
    size_t field_count;
    const ice__thrift_field *fields; /* by id */
};

#define ICE__FIELD(id) (UINT32_C(1) << (id))

/* Reads a base-128 number and moves `next` past it. False if it is cut short or too long. */
static inline bool ice__varint_read(const uint8_t **next, const uint8_t *end, uint64_t *out) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && *next < end; shift += 7) {
        uint8_t byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

#define ICE__MAX_VARINT_BYTES 10

/* Returns the end of what it wrote. */
static inline uint8_t *ice__varint_write(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint64_t ice__zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t ice__unzigzag(uint64_t value) { return (int64_t)(value >> 1 ^ -(value & 1)); }

/* Decodes one struct from the start of `input`. Bytes point into the input, and lists lie in the
 * arena, which may be NULL if the layout has none. `used` is 0 if the input is damaged or ends
 * too soon; the only error is a lack of memory. */
ICE__MUST_USE ice_error *ice__thrift_decode(const ice__thrift_layout *layout,
                                            ice__thrift_bytes input, ice__arena *arena, void *out,
                                            size_t *used);

void ice__thrift_encode(const ice__thrift_layout *layout, const void *object, ice__buffer *out);
