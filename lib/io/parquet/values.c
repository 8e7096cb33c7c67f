/* The encodings of values. */
#include "io/parquet/values.h"

static ice_error *damaged(void) {
    return ice__fail(ICE_MALFORMED, "its values are damaged or cut short");
}
static ice_error *check(bool is_sound) { return is_sound ? NULL : damaged(); }

static size_t bytes_left(const ice__pq_values *self) { return (size_t)(self->end - self->next); }
static bool is_string(const ice__pq_leaf *leaf) {
    return leaf->decoded_bytes == sizeof(ice__string);
}

static bool suits(int64_t encoding, const ice__pq_leaf *leaf) {
    switch (encoding) {
    case ICE__PQ_PLAIN:
    case ICE__PQ_RLE_DICTIONARY: return true;
    case ICE__PQ_RLE: return leaf->physical == ICE__PQ_BOOLEAN;
    case ICE__PQ_DELTA_BINARY_PACKED:
        return leaf->physical == ICE__PQ_INT32 || leaf->physical == ICE__PQ_INT64;
    case ICE__PQ_DELTA_LENGTH_BYTE_ARRAY:
    case ICE__PQ_DELTA_BYTE_ARRAY: return leaf->physical >= ICE__PQ_BYTE_ARRAY;
    case ICE__PQ_BYTE_STREAM_SPLIT: return leaf->stored_bytes > 0;
    default: return false;
    }
}

/* Starts on a run of integers that other data follow. */
static bool start_lengths(ice__pq_values *self, ice__pq_deltas *deltas) {
    return self->kernels->start_deltas(deltas, self->next, self->end) &&
           (self->next = self->kernels->end_of_deltas(deltas)) != NULL;
}

static bool start_encoding(ice__pq_values *self) {
    const uint8_t *next = self->next;
    size_t length = bytes_left(self);
    switch (self->encoding) {
    case ICE__PQ_RLE_DICTIONARY:
        self->runs = (ice__pq_runs){next + 1, self->end, *next};
        return *next <= 32;
    case ICE__PQ_RLE:
        if (length < 4) return false;
        self->runs = (ice__pq_runs){next + 4, self->end, 1};
        return true;
    case ICE__PQ_DELTA_BINARY_PACKED:
        return self->kernels->start_deltas(&self->deltas, next, self->end);
    case ICE__PQ_DELTA_LENGTH_BYTE_ARRAY: return start_lengths(self, &self->deltas);
    case ICE__PQ_DELTA_BYTE_ARRAY:
        return start_lengths(self, &self->prefixes) && start_lengths(self, &self->deltas);
    case ICE__PQ_BYTE_STREAM_SPLIT: return length % self->leaf->stored_bytes == 0;
    default:
        /* Plain booleans are one long packed run. */
        self->runs = (ice__pq_runs){self->end, self->end, 1, length * 8, next};
        return true;
    }
}

ice_error *ice__pq_values_start(ice__pq_values *self, ice__isa isa, const ice__pq_leaf *leaf,
                                int64_t encoding, ice__thrift_bytes bytes, ice__arena *arena) {
    if (encoding == ICE__PQ_PLAIN_DICTIONARY) encoding = ICE__PQ_RLE_DICTIONARY;
    if (!suits(encoding, leaf))
        return ice__fail(ICE_UNSUPPORTED, "encoding %d is unknown, or not one for this type",
                         (int)encoding);
    *self = (ice__pq_values){ICE__FOR_ISA(ice__pq_decoders, isa), leaf, (ice__pq_encoding)encoding,
                             bytes.bytes, bytes.bytes + bytes.length};
    /* A page of NULLs may have no bytes at all. The decoders then start as exhausted. */
    if (!bytes.length) return NULL;
    ICE__TRY(check(start_encoding(self)));
    /* No string can be longer than all the suffixes together. */
    if (encoding == ICE__PQ_DELTA_BYTE_ARRAY) ICE__NEW(self->previous, arena, bytes_left(self));
    if (leaf->conversion == ICE__PQ_CHECK_TEXT && encoding != ICE__PQ_RLE_DICTIONARY)
        self->is_ascii = self->kernels->is_ascii(self->next, bytes_left(self));
    return NULL;
}

static void pick(const void *all, size_t width, const ice__pq_selection *wanted, void *out) {
#define PICK(WIDTH)                                                                                \
    for (size_t i = 0; width == (WIDTH) && i < count; i++)                                         \
        memcpy((char *)out + i * (WIDTH), (const char *)all + (picks[i] - first) * (WIDTH), WIDTH);
    const uint32_t *picks = wanted->picks;
    size_t count = wanted->count, first = wanted->first;
    PICK(1)
    PICK(4)
    PICK(8)
    PICK(16)
}

/* Decodes values that lie one after another, each of the leaf's stored size. */
static void read_fixed(const ice__pq_leaf *leaf, const uint8_t *bytes, ice__pq_selection wanted,
                       void *out) {
    size_t width = leaf->stored_bytes;
    bool is_all = wanted.count == wanted.span;
    if (is_string(leaf)) {
        for (size_t i = 0; i < wanted.count; i++) {
            size_t index = is_all ? i : wanted.picks[i] - wanted.first;
            ((ice__string *)out)[i] =
                ice__string_from_padded((const char *)bytes + index * width, width);
        }
    } else if (is_all) {
        memcpy(out, bytes, wanted.count * width);
    } else {
        pick(bytes, width, &wanted, out);
    }
}

static bool read_plain_strings(ice__pq_values *self, ice__pq_selection wanted, ice__string *out) {
    const char *bytes = (const char *)self->next;
    size_t at = 0, size = bytes_left(self);
    /* The padding lets a length be loaded before it is known to be there. */
    if (wanted.count == wanted.span) {
        for (size_t i = 0; i < wanted.span; i++) {
            size_t length = ice__load_u32(bytes + at), start = at + 4;
            if ((at = start + length) > size) return false;
            out[i] = ice__string_from_padded(bytes + start, length);
        }
    } else {
        uint32_t starts[ICE__PQ_PIECE + 1];
        for (size_t i = 0; i < wanted.span; i++) {
            starts[i] = (uint32_t)at + 4;
            if ((at += 4 + (size_t)ice__load_u32(bytes + at)) > size) return false;
        }
        for (size_t i = 0; i < wanted.count; i++) {
            const char *start = bytes + starts[wanted.picks[i] - wanted.first];
            out[i] = ice__string_from_padded(start, ice__load_u32(start - 4));
        }
    }
    self->next += at;
    return true;
}

static bool has_length(const ice__pq_leaf *leaf, size_t length) {
    return !leaf->stored_bytes || length == leaf->stored_bytes;
}

static bool read_by_lengths(ice__pq_values *self, size_t count, ice__string *out) {
    uint32_t lengths[ICE__PQ_PIECE];
    if (!self->kernels->read_deltas(&self->deltas, count, 4, lengths)) return false;
    const uint8_t *next = self->next, *end = self->end;
    for (size_t i = 0; i < count; next += lengths[i++]) {
        if (lengths[i] > (size_t)(end - next) || !has_length(self->leaf, lengths[i])) return false;
        out[i] = ice__string_from_padded((const char *)next, lengths[i]);
    }
    self->next = next;
    return true;
}

/* Copies 32 bytes even for fewer, which padding allows. */
ICE__INLINE void copy_padded(uint8_t *to, const uint8_t *from, size_t length) {
    if (length <= 32)
        memmove(to, from, 32);
    else
        memcpy(to, from, length);
}

static ice_error *read_by_prefixes(ice__pq_values *self, ice__arena *scratch, size_t count,
                                   ice__string *out) {
    uint32_t prefixes[ICE__PQ_PIECE], suffixes[ICE__PQ_PIECE];
    ICE__TRY(check(self->kernels->read_deltas(&self->prefixes, count, 4, prefixes) &&
                   self->kernels->read_deltas(&self->deltas, count, 4, suffixes)));
    size_t total = 0, stored = 0, length = self->previous_length;
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i] > length) return damaged();
        total += length = (size_t)prefixes[i] + suffixes[i];
        stored += suffixes[i];
        if (stored > bytes_left(self) || !has_length(self->leaf, length)) return damaged();
    }
    uint8_t *text;
    ICE__NEW(text, scratch, total + ICE__PQ_SLACK);
    const uint8_t *previous = self->previous, *next = self->next, *start = text;
    for (size_t i = 0; i < count; next += suffixes[i++]) {
        copy_padded(text, previous, prefixes[i]);
        copy_padded(text + prefixes[i], next, suffixes[i]);
        previous = text;
        text += prefixes[i] + suffixes[i];
    }
    for (size_t i = 0; i < count; start += out[i++].length)
        out[i] = ice__string_from_padded((const char *)start, prefixes[i] + suffixes[i]);
    memcpy(self->previous, previous, self->previous_length = length);
    self->next = next;
    return NULL;
}

static ice_error *read_split(ice__pq_values *self, ice__arena *scratch, size_t count, void *out) {
    size_t width = self->leaf->stored_bytes, total = bytes_left(self) / width;
    if (count > total - self->position) return damaged();
    uint8_t *joined = out;
    if (is_string(self->leaf)) ICE__NEW(joined, scratch, count * width);
    self->kernels->join_streams(self->next + self->position, total, width, count, joined);
    self->position += count;
    if (joined != out) read_fixed(self->leaf, joined, ice__pq_all(count), out);
    return NULL;
}

/* For the encodings that cannot pass over a value more cheaply than they decode it. */
static ice_error *read_all(ice__pq_values *self, ice__arena *scratch, size_t count, void *out) {
    switch (self->encoding) {
    case ICE__PQ_DELTA_BINARY_PACKED:
        return check(
            self->kernels->read_deltas(&self->deltas, count, self->leaf->decoded_bytes, out));
    case ICE__PQ_DELTA_LENGTH_BYTE_ARRAY: return check(read_by_lengths(self, count, out));
    case ICE__PQ_DELTA_BYTE_ARRAY: return read_by_prefixes(self, scratch, count, out);
    case ICE__PQ_BYTE_STREAM_SPLIT: return read_split(self, scratch, count, out);
    default: return check(self->kernels->read_levels(&self->runs, count, out));
    }
}

ice_error *ice__pq_values_read(ice__pq_values *self, ice__arena *scratch,
                               const ice__pq_selection *wanted, void *out) {
    const ice__pq_leaf *leaf = self->leaf;
    if (!wanted->span) return NULL;
    if (self->encoding == ICE__PQ_RLE_DICTIONARY)
        return check(self->kernels->read_codes(&self->runs, wanted, out));
    if (self->encoding == ICE__PQ_PLAIN && leaf->physical == ICE__PQ_BYTE_ARRAY)
        return check(read_plain_strings(self, *wanted, out));
    if (self->encoding == ICE__PQ_PLAIN && leaf->stored_bytes) {
        if (wanted->span * leaf->stored_bytes > bytes_left(self)) return damaged();
        read_fixed(leaf, self->next, *wanted, out);
        self->next += wanted->span * leaf->stored_bytes;
        return NULL;
    }
    if (wanted->count == wanted->span) return read_all(self, scratch, wanted->span, out);
    ice__string all[ICE__PQ_PIECE + ICE__PQ_SLACK];
    ICE__TRY(read_all(self, scratch, wanted->span, all));
    pick(all, leaf->decoded_bytes, wanted, out);
    return NULL;
}

ice_error *ice__pq_values_skip(ice__pq_values *self, ice__arena *scratch, size_t count) {
    ice__arena_mark mark = ice__arena_here(scratch);
    for (ice__pq_selection none; count; count -= none.span) {
        none = ice__pq_none(ICE__MIN(count, ICE__PQ_PIECE));
        ICE__TRY(ice__pq_values_read(self, scratch, &none, NULL));
        ice__arena_rewind(scratch, mark);
    }
    return NULL;
}
