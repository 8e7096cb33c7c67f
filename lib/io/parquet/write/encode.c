/* Packs bits, runs and deltas. */
#include "io/parquet/write/encode.h"

#include "io/parquet/thrift.h"

/* A shorter stretch of one value costs a reader more as a run of its own than it saves. */
#define MIN_REPEATED 32
#define MINIBLOCK_VALUES 64
#define BLOCK_MINIBLOCKS 4
#define BLOCK_VALUES ((size_t)MINIBLOCK_VALUES * BLOCK_MINIBLOCKS)

/* Joins `step` values at a time, which together have at most 56 bits. */
ICE__INLINE uint8_t *pack_by(const uint32_t *values, size_t count, unsigned width, unsigned step,
                             uint8_t *out) {
    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t i = 0; i < count; i += step) {
        uint64_t joined = 0;
        for (unsigned j = 0; j < step; j++) joined |= (uint64_t)values[i + j] << j * width;
        pending |= joined << pending_bits;
        pending_bits += step * width;
        memcpy(out, &pending, sizeof pending);
        out += pending_bits / 8;
        pending >>= pending_bits & 56;
        pending_bits %= 8;
    }
    return out;
}

/* `count` is a multiple of eight. */
static uint8_t *pack(const uint32_t *values, size_t count, unsigned width, uint8_t *out) {
    if (width <= 7) return pack_by(values, count, width, 8, out);
    if (width <= 14) return pack_by(values, count, width, 4, out);
    return width <= 28 ? pack_by(values, count, width, 2, out)
                       : pack_by(values, count, width, 1, out);
}

static uint8_t *write_packed_run(const uint32_t *values, size_t count, unsigned width,
                                 uint8_t *out) {
    size_t groups = ice__ceil_div(count, 8);
    return groups ? pack(values, groups * 8, width, ice__varint_write(out, groups << 1 | 1)) : out;
}

static void write_runs(const uint32_t *values, size_t count, unsigned width, ice__buffer *out) {
    uint8_t *start = (uint8_t *)ice__buffer_room(out, (count + 8) * (width + 4) / 8 + 32),
            *next = start;
    if (!start) return;
    size_t written = 0;
    for (size_t at = 0; at + MIN_REPEATED <= count;) {
        uint32_t value = values[at], difference = 0;
        for (size_t i = 0; i < MIN_REPEATED; i++) difference |= values[at + i] ^ value;
        size_t end = at + MIN_REPEATED;
        if (!difference) {
            while (end < count && values[end] == value) end++;
            next = write_packed_run(values + written, at - written, width, next);
            /* Stopping at a multiple of eight keeps a last packed run within the padded input. */
            written = end = end == count ? end : end / 8 * 8;
            next = ice__varint_write(next, (end - at) << 1);
            memcpy(next, &value, sizeof value);
            next += (width + 7) / 8;
        }
        at = end;
    }
    next = write_packed_run(values + written, count - written, width, next);
    out->length += (size_t)(next - start);
}

static void write_flags(const uint8_t *flags, size_t count, ice__buffer *out) {
    size_t length = ice__ceil_div(count, 8);
    uint8_t *bytes = (uint8_t *)ice__buffer_room(out, length);
    if (!bytes) return;
    for (size_t i = 0; i < length; i++) {
        uint64_t eight = 0;
        if (i < count / 8)
            eight = ice__load_u64(flags + i * 8);
        else
            memcpy(&eight, flags + i * 8, count % 8);
        bytes[i] = (uint8_t)(eight * 0x0102040810204080 >> 56);
    }
    out->length += length;
}

ICE__INLINE int64_t integer_at(const void *values, size_t width, size_t i) {
    return width == 4 ? ((const int32_t *)values)[i] : ((const int64_t *)values)[i];
}

/* Writes the steps up to values first..first+count-1, or gives NULL if they are too uneven. */
ICE__INLINE uint8_t *write_block(const void *values, size_t width, size_t first, size_t count,
                                 uint8_t *out) {
    int64_t steps[BLOCK_VALUES], least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        steps[i] = (int64_t)((uint64_t)integer_at(values, width, first + i) -
                             (uint64_t)integer_at(values, width, first + i - 1));
        least = ICE__MIN(least, steps[i]);
        most = ICE__MAX(most, steps[i]);
    }
    int64_t reach = width == 4 ? INT64_C(1) << 27 : INT64_C(1) << 62;
    if (least < -reach || most >= reach || most - least > UINT32_MAX) return NULL;
    uint32_t rises[BLOCK_VALUES];
    for (size_t i = 0; i < count; i++) rises[i] = (uint32_t)(steps[i] - least);
    memset(rises + count, 0, (BLOCK_VALUES - count) * sizeof *rises);
    uint8_t *widths = ice__varint_write(out, ice__zigzag(least));
    out = widths + BLOCK_MINIBLOCKS;
    for (const uint32_t *next = rises; next < rises + BLOCK_VALUES; next += MINIBLOCK_VALUES) {
        uint32_t bits = 0;
        for (size_t i = 0; i < MINIBLOCK_VALUES; i++) bits |= next[i];
        *widths = (uint8_t)ice__bit_width(bits);
        out = pack(next, MINIBLOCK_VALUES, *widths++, out);
    }
    return out;
}

static bool write_deltas(const void *values, size_t width, size_t count, ice__buffer *out) {
    uint8_t *start = (uint8_t *)ice__buffer_room(out, (count + BLOCK_VALUES) * 5);
    if (!start) return true;
    uint8_t *next = ice__varint_write(ice__varint_write(start, BLOCK_VALUES), BLOCK_MINIBLOCKS);
    next = ice__varint_write(ice__varint_write(next, count),
                             ice__zigzag(integer_at(values, width, 0)));
    for (size_t first = 1; next && first < count; first += BLOCK_VALUES) {
        size_t steps = ICE__MIN(count - first, BLOCK_VALUES);
        next = width == 4 ? write_block(values, 4, first, steps, next)
                          : write_block(values, 8, first, steps, next);
    }
    if (next) out->length += (size_t)(next - start);
    return next != NULL;
}

static size_t drop_nulls(const void *values, size_t width, const uint8_t *valid, size_t count,
                         void *out) {
    size_t kept = 0;
#define DROP(WIDTH)                                                                                \
    for (size_t i = 0; width == (WIDTH) && i < count; kept += valid[i++])                          \
        memcpy((char *)out + kept * (WIDTH), (const char *)values + i * (WIDTH), WIDTH);
    DROP(1)
    DROP(2)
    DROP(4)
    DROP(8)
    DROP(16)
    return kept;
}

/* Flipping a negative float's other bits gives an integer in the same order, with NaNs beyond the
 * infinities, so floats share the loop that compilers vectorise. Flipping again undoes it. */
#define AS_IS(value) (value)
#define FLIP32(bits) ((bits) ^ ((bits) >> 31 & INT32_MAX))
#define FLIP64(bits) ((bits) ^ ((bits) >> 63 & INT64_MAX))

#define FIND_BY(T, KEY)                                                                            \
    {                                                                                              \
        const T *numbers = values;                                                                 \
        T least = KEY(*numbers), most = least;                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            least = ICE__MIN(least, KEY(numbers[i]));                                              \
            most = ICE__MAX(most, KEY(numbers[i]));                                                \
        }                                                                                          \
        ((T *)out)[0] = KEY(least);                                                                \
        ((T *)out)[1] = KEY(most);                                                                 \
    }
#define FIND_INTEGERS(STORAGE, T)                                                                  \
    case ICE__##STORAGE: FIND_BY(T, AS_IS) return true;

static bool find_extremes(const void *values, ice__storage storage, size_t count, void *out) {
    switch (storage) {
        ICE__INTEGER_STORAGES(FIND_INTEGERS)
        FIND_INTEGERS(I128, ice__i128)
    case ICE__F32: FIND_BY(int32_t, FLIP32) return ((float *)out)[0] <= ((float *)out)[1];
    default: FIND_BY(int64_t, FLIP64) return ((double *)out)[0] <= ((double *)out)[1];
    }
}

const ice__pq_encode_kernels ICE__FOR_THIS_ISA(ice__pq_encoders) = {
    write_runs, write_flags, write_deltas, drop_nulls, find_extremes,
};
