/* The types of leaf columns, and the conversion of their stored values. */
#include "column/arrow/read.h"
#include "column/cell.h"
#include "column/utf8.h"
#include "io/parquet/schema.h"

#define JULIAN_DAY_OF_1970 2440588
#define SECONDS_A_DAY 86400
#define UUID_TEXT_LENGTH 36

static ice__pq_logical old_clock(uint32_t kind, bool is_microseconds) {
    ice__unit unit = is_microseconds ? ICE__MICROSECONDS : ICE__MILLISECONDS;
    return (ice__pq_logical){kind, .clock = {.is_utc = true, .unit = {ICE__FIELD(unit)}}};
}

ice__pq_logical ice__pq_logical_of(const ice__pq_element *element) {
    if (element->logical.present || !(element->present & ICE__PQ_HAS_OLD_TYPE))
        return element->logical;
    int64_t old = element->old_type;
    if (old >= ICE__PQ_OLD_UINT_8 && old < ICE__PQ_OLD_JSON)
        return (ice__pq_logical){
            ICE__PQ_IS_INTEGER,
            .integer = {0, 8 << (old - ICE__PQ_OLD_UINT_8) % 4, old >= ICE__PQ_OLD_INT_8}};
    switch (old) {
    case ICE__PQ_OLD_UTF8:
    case ICE__PQ_OLD_ENUM:
    case ICE__PQ_OLD_JSON: return (ice__pq_logical){ICE__PQ_IS_STRING};
    case ICE__PQ_OLD_MAP:
    case ICE__PQ_OLD_MAP_KEY_VALUE: return (ice__pq_logical){ICE__PQ_IS_MAP};
    case ICE__PQ_OLD_LIST: return (ice__pq_logical){ICE__PQ_IS_LIST};
    case ICE__PQ_OLD_DATE: return (ice__pq_logical){ICE__PQ_IS_DATE};
    case ICE__PQ_OLD_INTERVAL: return (ice__pq_logical){ICE__PQ_IS_INTERVAL};
    case ICE__PQ_OLD_DECIMAL:
        return (ice__pq_logical){ICE__PQ_IS_DECIMAL, {0, element->scale, element->precision}};
    case ICE__PQ_OLD_TIME_MILLIS:
    case ICE__PQ_OLD_TIME_MICROS: return old_clock(ICE__PQ_IS_TIME, old == ICE__PQ_OLD_TIME_MICROS);
    case ICE__PQ_OLD_TIMESTAMP_MILLIS:
    case ICE__PQ_OLD_TIMESTAMP_MICROS:
        return old_clock(ICE__PQ_IS_TIMESTAMP, old == ICE__PQ_OLD_TIMESTAMP_MICROS);
    default: return (ice__pq_logical){0};
    }
}

static ice_error *choose(ice__pq_leaf *leaf, const ice__type *type, ice__pq_conversion conversion) {
    ICE__NEED(leaf->type = type);
    bool same_size = conversion == ICE__PQ_RESIZE_INTEGER && type->width == leaf->decoded_bytes;
    leaf->conversion = same_size ? ICE__PQ_AS_STORED : conversion;
    return NULL;
}

static ice_error *mismatch(void) {
    return ice__fail(ICE_MALFORMED, "its logical type does not suit the way that it is stored");
}

static bool is_integer(const ice__pq_leaf *leaf) {
    return leaf->physical == ICE__PQ_INT32 || leaf->physical == ICE__PQ_INT64;
}

static bool is_bytes(const ice__pq_leaf *leaf) { return leaf->physical >= ICE__PQ_BYTE_ARRAY; }

static ice_error *choose_fixed(ice__pq_leaf *leaf, size_t bytes, const ice__type *type,
                               ice__pq_conversion conversion) {
    if (leaf->physical != ICE__PQ_FIXED_BYTES || leaf->stored_bytes != bytes) return mismatch();
    return choose(leaf, type, conversion);
}

static ice_error *choose_integer(ice__pq_leaf *leaf, ice__pq_integer integer) {
    unsigned size = ice__bit_width((uint64_t)integer.bits / 16);
    if (!is_integer(leaf) || integer.bits != 8 << size || size > 3 ||
        (size == 3) != (leaf->physical == ICE__PQ_INT64))
        return mismatch();
    return choose(leaf, &ice__simple_types[(integer.is_signed ? ICE__INT8 : ICE__UINT8) + size],
                  ICE__PQ_RESIZE_INTEGER);
}

/* A column that may have more digits than Icefold's decimals is read as long as its values fit. */
static ice_error *choose_decimal(ice__arena *arena, ice__pq_leaf *leaf, ice__pq_decimal decimal) {
    if (decimal.precision < 1 || decimal.scale < 0 || decimal.scale > decimal.precision ||
        !(is_integer(leaf) || is_bytes(leaf)))
        return mismatch();
    if (decimal.scale > ICE__MAX_DECIMAL_DIGITS)
        return ice__fail(ICE_UNSUPPORTED, "it has over %d decimal places", ICE__MAX_DECIMAL_DIGITS);
    unsigned precision = (unsigned)ICE__MIN(decimal.precision, ICE__MAX_DECIMAL_DIGITS);
    return choose(leaf, ice__decimal_type(arena, precision, (unsigned)decimal.scale),
                  is_bytes(leaf) ? ICE__PQ_FROM_BIG_ENDIAN : ICE__PQ_RESIZE_INTEGER);
}

static ice_error *choose_clock(ice__arena *arena, ice__pq_leaf *leaf, ice__kind kind,
                               ice__pq_clock clock) {
    if (!clock.unit.present) return ice__fail(ICE_UNSUPPORTED, "its unit of time is unknown");
    ice__unit unit = (ice__unit)__builtin_ctz(clock.unit.present);
    bool is_short = kind == ICE__TIME && unit == ICE__MILLISECONDS;
    if (leaf->physical != (is_short ? ICE__PQ_INT32 : ICE__PQ_INT64)) return mismatch();
    if (is_short) return choose(leaf, ICE__TYPE(TIME), ICE__PQ_FROM_MILLISECONDS);
    const char *zone = kind == ICE__TIMESTAMP && clock.is_utc ? "UTC" : NULL;
    return choose(leaf, ice__temporal_type(arena, kind, unit, zone), ICE__PQ_AS_STORED);
}

ice_error *ice__pq_leaf_type(ice__arena *arena, const ice__pq_element *element,
                             ice__unit int96_unit, ice__pq_leaf *out) {
    static const struct {
        ice__kind kind;
        uint8_t stored_bytes, decoded_bytes;
    } physicals[] = {{ICE__BOOL, 0, 1},        {ICE__INT32, 4, 4},   {ICE__INT64, 8, 8},
                     {ICE__TIMESTAMP, 12, 16}, {ICE__FLOAT32, 4, 4}, {ICE__FLOAT64, 8, 8},
                     {ICE__BINARY, 0, 16},     {ICE__BINARY, 0, 16}};
    bool is_fixed = element->physical == ICE__PQ_FIXED_BYTES;
    if ((uint64_t)element->physical >= ICE__COUNT(physicals) || (is_fixed && element->length < 1))
        return ice__fail(ICE_MALFORMED, "its physical type is not valid");
    out->physical = (ice__pq_physical)element->physical;
    out->stored_bytes = is_fixed ? (size_t)element->length : physicals[out->physical].stored_bytes;
    out->decoded_bytes = physicals[out->physical].decoded_bytes;

    ice__pq_logical logical = ice__pq_logical_of(element);
    switch (logical.present) {
    case ICE__PQ_IS_STRING:
    case ICE__PQ_IS_ENUM:
    case ICE__PQ_IS_JSON:
        return is_bytes(out) ? choose(out, ICE__TYPE(STRING), ICE__PQ_CHECK_TEXT) : mismatch();
    case ICE__PQ_IS_DATE:
        return out->physical == ICE__PQ_INT32 ? choose(out, ICE__TYPE(DATE), ICE__PQ_AS_STORED)
                                              : mismatch();
    case ICE__PQ_IS_INTEGER: return choose_integer(out, logical.integer);
    case ICE__PQ_IS_DECIMAL: return choose_decimal(arena, out, logical.decimal);
    case ICE__PQ_IS_TIME: return choose_clock(arena, out, ICE__TIME, logical.clock);
    case ICE__PQ_IS_TIMESTAMP: return choose_clock(arena, out, ICE__TIMESTAMP, logical.clock);
    case ICE__PQ_IS_INTERVAL:
        return choose_fixed(out, 12, ICE__TYPE(INTERVAL), ICE__PQ_FROM_INTERVAL);
    case ICE__PQ_IS_UUID: return choose_fixed(out, 16, ICE__TYPE(STRING), ICE__PQ_FROM_UUID);
    case ICE__PQ_IS_FLOAT16: return choose_fixed(out, 2, ICE__TYPE(FLOAT32), ICE__PQ_FROM_FLOAT16);
    case ICE__PQ_IS_NULL: return choose(out, ICE__TYPE(NULL), ICE__PQ_TO_NULL);
    default:
        if (out->physical == ICE__PQ_INT96)
            return choose(out, ice__temporal_type(arena, ICE__TIMESTAMP, int96_unit, NULL),
                          ICE__PQ_FROM_JULIAN);
        return choose(out, &ice__simple_types[physicals[out->physical].kind], ICE__PQ_AS_STORED);
    }
}

/* ---- Conversions ----------------------------------------------------------------------------- */

static const uint8_t *bytes_of(const ice__string *string) {
    return (const uint8_t *)ice__string_bytes(string);
}

static ice_error *check_bytes(ice__isa isa, const char *bytes, size_t length) {
    if (ice__utf8_valid_length(isa, bytes, length) == length) return NULL;
    return ice__fail(ICE_MALFORMED, "a string is not UTF-8");
}

/* The check is quick only on long runs, so short strings are lined up, with a zero after each. */
static ice_error *check_text(ice__isa isa, const ice__string *strings, size_t count) {
    enum { LINE_BYTES = 8192, LONGEST_LINED_UP = 512 };
    char line[LINE_BYTES + LONGEST_LINED_UP];
    size_t used = 0;
    for (const ice__string *string = strings; string < strings + count; string++) {
        size_t length = string->length;
        if (length > LONGEST_LINED_UP) {
            ICE__TRY(check_bytes(isa, string->pointer, length));
            continue;
        }
        if (length <= ICE__INLINE_BYTES)
            memcpy(line + used, (const char *)string + 4, ICE__INLINE_BYTES);
        else
            ice__copy_long_text(line + used, string->pointer, length);
        line[used + length] = 0;
        if ((used += length + 1) < LINE_BYTES) continue;
        ICE__TRY(check_bytes(isa, line, used));
        used = 0;
    }
    return used ? check_bytes(isa, line, used) : NULL;
}

static void resize_integers(const ice__pq_leaf *leaf, const void *decoded, size_t count,
                            void *out) {
#define RESIZE(FROM, TO)                                                                           \
    if (leaf->decoded_bytes == sizeof(FROM) && leaf->type->width == sizeof(TO))                    \
        for (size_t i = 0; i < count; i++) ((TO *)out)[i] = (TO)((const FROM *)decoded)[i];
    RESIZE(int32_t, int8_t)
    RESIZE(int32_t, int16_t)
    RESIZE(int32_t, int64_t)
    RESIZE(int32_t, ice__i128)
    RESIZE(int64_t, ice__i128)
}

static ice_error *from_julian(ice__unit unit, const ice__string *stored, size_t count,
                              int64_t *out) {
    for (size_t i = 0; i < count; i++) {
        int64_t nanoseconds = (int64_t)ice__load_u64(bytes_of(&stored[i]));
        int64_t days =
            (int64_t)(int32_t)ice__load_u32(bytes_of(&stored[i]) + 8) - JULIAN_DAY_OF_1970;
        if (unit == ICE__MICROSECONDS) {
            /* Spark's own sum wraps around in its last years, and this undoes that. */
            out[i] = (int64_t)((uint64_t)days * SECONDS_A_DAY * 1000000 +
                               (uint64_t)(nanoseconds / 1000));
            continue;
        }
        ice__i128 ticks = (ice__i128)days * SECONDS_A_DAY * 1000000000 + nanoseconds;
        out[i] = (int64_t)ticks;
        if (out[i] != ticks)
            return ice__fail(ICE_UNSUPPORTED, "an INT96 timestamp lies outside the years 1677 to "
                                              "2262, which nanoseconds can hold");
    }
    return NULL;
}

/* False if the number needs over 128 bits. */
static inline bool read_big_endian(const ice__string *stored, ice__i128 *out) {
    const uint8_t *bytes = bytes_of(stored);
    size_t length = stored->length;
    if (length - 1 < 8) {
        *out = (int64_t)__builtin_bswap64(ice__load_u64(bytes)) >> (64 - 8 * length);
        return true;
    }
    if (!length) return false;
    size_t extra = length > 16 ? length - 16 : 0;
    int64_t high =
        (int64_t)__builtin_bswap64(ice__load_u64(bytes + extra)) >> 8 * (16 + extra - length);
    *out =
        (ice__i128)((ice__u128)high << 64 | __builtin_bswap64(ice__load_u64(bytes + length - 8)));
    for (size_t i = 0; i < extra; i++)
        if (bytes[i] != (uint8_t)(high >> 63)) return false;
    return true;
}

static ice_error *from_big_endian(const ice__type *type, const ice__string *stored, size_t count,
                                  void *out) {
    bool is_wide = type->storage == ICE__I128;
    ice__i128 limit = is_wide ? ice__power_of_ten(ICE__MAX_DECIMAL_DIGITS) - 1 : INT64_MAX, value;
    for (size_t i = 0; i < count; i++) {
        if (!read_big_endian(&stored[i], &value) || value > limit || value < -limit)
            return ice__fail(ICE_UNSUPPORTED, "a value does not fit decimal(%u, %u)",
                             type->precision, type->scale);
        if (is_wide)
            ((ice__i128 *)out)[i] = value;
        else
            ((int64_t *)out)[i] = (int64_t)value;
    }
    return NULL;
}

static ice_error *from_uuids(ice__arena *arena, const ice__string *stored, size_t count,
                             ice__string *out) {
    char *text = ice__arena_bytes(arena, count * UUID_TEXT_LENGTH);
    ICE__NEED(text);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < 16; j++) {
            if (j >= 4 && j <= 10 && j % 2 == 0) *text++ = '-';
            *text++ = "0123456789abcdef"[bytes_of(&stored[i])[j] >> 4];
            *text++ = "0123456789abcdef"[bytes_of(&stored[i])[j] & 15];
        }
        out[i] = ice__string_from(text - UUID_TEXT_LENGTH, UUID_TEXT_LENGTH);
    }
    return NULL;
}

/* The format calls all three parts unsigned, but writers put negative months and days in them. */
static ice__interval from_interval(const uint8_t *bytes) {
    return (ice__interval){(int32_t)ice__load_u32(bytes), (int32_t)ice__load_u32(bytes + 4),
                           (int64_t)ice__load_u32(bytes + 8) * 1000000};
}

ice_error *ice__pq_convert(const ice__pq_leaf *leaf, ice__arena *arena, ice__isa isa,
                           const void *decoded, size_t count, void *out) {
    const ice__string *strings = decoded;
    switch (leaf->conversion) {
    case ICE__PQ_AS_STORED:
    case ICE__PQ_CHECK_TEXT:
        if (out != decoded) memcpy(out, decoded, count * leaf->decoded_bytes);
        return leaf->conversion == ICE__PQ_CHECK_TEXT ? check_text(isa, strings, count) : NULL;
    case ICE__PQ_FROM_JULIAN: return from_julian(leaf->type->unit, strings, count, out);
    case ICE__PQ_FROM_BIG_ENDIAN: return from_big_endian(leaf->type, strings, count, out);
    case ICE__PQ_FROM_UUID: return from_uuids(arena, strings, count, out);
    case ICE__PQ_RESIZE_INTEGER: resize_integers(leaf, decoded, count, out); break;
    case ICE__PQ_TO_NULL: memset(out, 0, count * leaf->type->width); break;
    case ICE__PQ_FROM_MILLISECONDS:
        for (size_t i = 0; i < count; i++)
            ((int64_t *)out)[i] = ((const int32_t *)decoded)[i] * INT64_C(1000);
        break;
    case ICE__PQ_FROM_FLOAT16:
        for (size_t i = 0; i < count; i++)
            ((float *)out)[i] =
                ice__float_from_half((uint16_t)ice__load_u32(bytes_of(&strings[i])));
        break;
    case ICE__PQ_FROM_INTERVAL:
        for (size_t i = 0; i < count; i++)
            ((ice__interval *)out)[i] = from_interval(bytes_of(&strings[i]));
        break;
    }
    return NULL;
}
