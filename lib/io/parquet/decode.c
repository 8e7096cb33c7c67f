/* Unpacks bits, runs and deltas. */
#include "io/parquet/decode.h"

#include "base/simd.h"

#define EVERY_BYTE 0x0101010101010101U

/* ---- Bits ------------------------------------------------------------------------------------ */

/* For widths up to 56. */
ICE__INLINE uint64_t bits_at(const uint8_t *bytes, size_t bit, unsigned width) {
    return ice__load_u64(bytes + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1);
}

ICE__INLINE uint64_t wide_bits_at(const uint8_t *bytes, size_t bit, unsigned width) {
    return bits_at(bytes, bit, 32) | bits_at(bytes, bit + 32, width - 32) << 32;
}

ICE__INLINE void unpack(const uint8_t *bytes, unsigned width, size_t first, size_t count,
                        uint32_t *out) {
    size_t bit = first * width;
#if defined(__AVX2__)
    /* Eight values take `width` bytes, so one shuffle and one shift serve every group of eight,
     * as long as a value lies within four bytes. */
    if (width <= 25) {
        unsigned low = bit % 8, high = low + 4 * width;
        __m256i starts = _mm256_add_epi32(
            _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                               _mm256_set1_epi32((int)width)),
            _mm256_setr_m128i(_mm_set1_epi32((int)low), _mm_set1_epi32((int)(high % 8))));
        __m256i lowest_bytes = _mm256_set1_epi64x(0x0404040400000000);
        lowest_bytes = _mm256_add_epi8(
            lowest_bytes, _mm256_setr_epi64x(0, 0x0808080808080808, 0, 0x0808080808080808));
        __m256i shuffle =
            _mm256_add_epi32(_mm256_shuffle_epi8(_mm256_srli_epi32(starts, 3), lowest_bytes),
                             _mm256_set1_epi32(0x03020100));
        __m256i shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
        __m256i mask = _mm256_set1_epi32((1 << width) - 1);
        bytes += bit / 8;
        for (size_t i = 0; i < count; i += 8, bytes += width) {
            __m256i group =
                _mm256_loadu2_m128i((const void *)(bytes + high / 8), (const void *)bytes);
            group = _mm256_srlv_epi32(_mm256_shuffle_epi8(group, shuffle), shifts);
            _mm256_storeu_si256((void *)(out + i), _mm256_and_si256(group, mask));
        }
        return;
    }
#endif
    for (size_t i = 0; i < count; i++, bit += width) out[i] = (uint32_t)bits_at(bytes, bit, width);
}

/* Makes a byte of each bit. */
ICE__INLINE void unpack_flags(const uint8_t *bytes, size_t first, size_t count, uint8_t *out) {
    for (size_t i = 0; i < count; i += 64)
        ice__mask_to_flags(wide_bits_at(bytes, first + i, 64), out + i);
}

/* out[i] = values[picks[i] - first], for rising picks. */
ICE__INLINE void compact(const uint32_t *values, const ice__pq_selection *wanted, uint32_t *out) {
    const uint32_t *picks = wanted->picks;
    size_t i = 0, count = wanted->count, first = wanted->first;
#if defined(__AVX2__)
    /* Where most rows are wanted, eight picks lie within sixteen values: two permutes. */
    for (; count * 3 >= wanted->span * 2 && i + 8 <= count; i += 8) {
        if (picks[i + 7] - picks[i] >= 16) {
            for (size_t j = i; j < i + 8; j++) out[j] = values[picks[j] - first];
            continue;
        }
        const float *near = (const float *)values + (picks[i] - first);
        __m256i steps = _mm256_sub_epi32(_mm256_loadu_si256((const void *)(picks + i)),
                                         _mm256_set1_epi32((int)picks[i]));
        _mm256_storeu_ps(
            (float *)out + i,
            _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(near), steps),
                             _mm256_permutevar8x32_ps(_mm256_loadu_ps(near + 8), steps),
                             _mm256_castsi256_ps(_mm256_slli_epi32(steps, 28))));
    }
#endif
#pragma GCC unroll 4
    for (; i < count; i++) out[i] = values[picks[i] - first];
}

/* ---- Runs ------------------------------------------------------------------------------------ */

ICE__INLINE bool next_run(ice__pq_runs *runs) {
    uint64_t header;
    if (!ice__varint_read(&runs->next, runs->end, &header) || header > UINT32_MAX) return false;
    size_t room = (size_t)(runs->end - runs->next), count = header >> 1;
    if (header & 1) {
        /* Some writers leave out the padding of the last run. */
        size_t bytes = count * runs->width;
        runs->left = bytes <= room ? count * 8 : room * 8 / runs->width;
        runs->packed = runs->next;
        runs->position = 0;
        runs->next += ICE__MIN(bytes, room);
        return true;
    }
    unsigned bytes = (runs->width + 7) / 8;
    if (bytes > room) return false;
    runs->value = (uint32_t)bits_at(runs->next, 0, bytes * 8);
    runs->left = count;
    runs->packed = NULL;
    runs->next += bytes;
    return (uint64_t)runs->value >> runs->width == 0;
}

/* Takes up to `most` values from one run: `count` of them, from `position` if it is packed. */
ICE__INLINE bool take(ice__pq_runs *runs, size_t most, size_t *position, size_t *count) {
    if (!runs->left && !next_run(runs)) return false;
    *position = runs->position;
    *count = ICE__MIN(runs->left, most);
    runs->position += *count;
    runs->left -= *count;
    return true;
}

static bool read_all_codes(ice__pq_runs *state, size_t total, uint32_t *out) {
    ice__pq_runs runs = *state; /* a copy cannot alias the output */
    for (size_t done = 0, position, count; done < total; done += count) {
        if (!take(&runs, total - done, &position, &count)) return false;
        if (runs.packed) {
            unpack(runs.packed, runs.width, position, count, out + done);
            continue;
        }
        typedef uint32_t eight __attribute__((vector_size(32), aligned(4)));
        for (size_t i = 0; i < count; i += 8) *(eight *)(out + done + i) = (eight){0} + runs.value;
    }
    *state = runs;
    return true;
}

static bool read_few_codes(ice__pq_runs *state, ice__pq_selection wanted, uint32_t *out) {
    ice__pq_runs runs = *state;
    size_t end = wanted.first + wanted.span, i = 0;
    for (size_t at = wanted.first, position, count; at < end; at += count) {
        if (!take(&runs, end - at, &position, &count)) return false;
        for (; i < wanted.count && wanted.picks[i] < at + count; i++) {
            size_t bit = (position + wanted.picks[i] - at) * runs.width;
            out[i] = runs.packed ? (uint32_t)bits_at(runs.packed, bit, runs.width) : runs.value;
        }
    }
    *state = runs;
    return true;
}

static bool read_codes(ice__pq_runs *runs, const ice__pq_selection *wanted, uint32_t *out) {
    if (wanted->count == wanted->span) return read_all_codes(runs, wanted->span, out);
    if (wanted->count * 8 < wanted->span) return read_few_codes(runs, *wanted, out);
    uint32_t all[ICE__PQ_PIECE + ICE__PQ_SLACK];
    if (!read_all_codes(runs, wanted->span, all)) return false;
    compact(all, wanted, out);
    return true;
}

static bool read_levels(ice__pq_runs *runs, size_t total, uint8_t *out) {
    if (runs->width != 1) {
        uint32_t wide[ICE__PQ_PIECE + ICE__PQ_SLACK];
        if (!read_all_codes(runs, total, wide)) return false;
        for (size_t i = 0; i < total; i++) out[i] = (uint8_t)wide[i];
        return true;
    }
    for (size_t done = 0, position, count; done < total; done += count) {
        if (!take(runs, total - done, &position, &count)) return false;
        if (runs->packed)
            unpack_flags(runs->packed, position, count, out + done);
        else if (ICE__LIKELY(count <= ICE__PQ_SLACK))
            memset(out + done, (int)runs->value, ICE__PQ_SLACK);
        else
            memset(out + done, (int)runs->value, count);
    }
    return true;
}

/* ---- Deltas ---------------------------------------------------------------------------------- */

static bool start_deltas(ice__pq_deltas *deltas, const uint8_t *bytes, const uint8_t *end) {
    uint64_t block_values, miniblocks, total, first;
    if (!ice__varint_read(&bytes, end, &block_values) ||
        !ice__varint_read(&bytes, end, &miniblocks) || !ice__varint_read(&bytes, end, &total) ||
        !ice__varint_read(&bytes, end, &first))
        return false;
    if (!miniblocks || miniblocks > block_values || block_values > INT32_MAX ||
        block_values % (miniblocks * 8) != 0)
        return false;
    size_t size = block_values / miniblocks;
    *deltas = (ice__pq_deltas){
        bytes, end, size, miniblocks, total, (uint64_t)ice__unzigzag(first), .position = size};
    return true;
}

ICE__INLINE bool next_miniblock(ice__pq_deltas *deltas) {
    if (deltas->widths == deltas->widths_end) {
        uint64_t least;
        if (!ice__varint_read(&deltas->next, deltas->end, &least) ||
            deltas->block_miniblocks > (size_t)(deltas->end - deltas->next))
            return false;
        deltas->least_delta = (uint64_t)ice__unzigzag(least);
        deltas->widths = deltas->next;
        deltas->widths_end = deltas->next += deltas->block_miniblocks;
    }
    size_t width = deltas->width = *deltas->widths++, room = (size_t)(deltas->end - deltas->next);
    if (width > 64 || ICE__MIN(deltas->miniblock_values, deltas->left) * width > room * 8)
        return false;
    deltas->packed = deltas->next;
    deltas->position = 0;
    deltas->next += ICE__MIN(deltas->miniblock_values / 8 * width, room);
    return true;
}

static const uint8_t *end_of_deltas(const ice__pq_deltas *start) {
    ice__pq_deltas deltas = *start;
    deltas.left -= deltas.left > 0; /* the first value is in the header */
    for (; deltas.left; deltas.left -= ICE__MIN(deltas.left, deltas.miniblock_values))
        if (!next_miniblock(&deltas)) return NULL;
    return deltas.next;
}

ICE__INLINE void store(void *out, size_t width, size_t i, uint64_t value) {
    if (width == 4)
        ((uint32_t *)out)[i] = (uint32_t)value;
    else
        ((uint64_t *)out)[i] = value;
}

ICE__INLINE bool read_deltas_as(ice__pq_deltas *state, size_t total, size_t width, void *out) {
    ice__pq_deltas deltas = *state;
    uint32_t steps[ICE__PQ_PIECE + ICE__PQ_SLACK];
    size_t done = 0;
    if (total > deltas.left) return false;
    if (total && !deltas.started) {
        store(out, width, done++, deltas.last);
        deltas.started = true;
        deltas.left--;
    }
    for (size_t count; done < total; done += count) {
        if (deltas.position == deltas.miniblock_values && !next_miniblock(&deltas)) return false;
        count = ICE__MIN(deltas.miniblock_values - deltas.position, total - done);
        if (deltas.width <= 32) {
            unpack(deltas.packed, deltas.width, deltas.position, count, steps);
#pragma GCC unroll 4
            for (size_t i = 0; i < count; i++)
                store(out, width, done + i, deltas.last += deltas.least_delta + steps[i]);
        } else {
            for (size_t i = 0, bit = deltas.position * deltas.width; i < count; i++) {
                uint64_t step = wide_bits_at(deltas.packed, bit + i * deltas.width, deltas.width);
                store(out, width, done + i, deltas.last += deltas.least_delta + step);
            }
        }
        deltas.position += count;
        deltas.left -= count;
    }
    *state = deltas;
    return true;
}

static bool read_deltas(ice__pq_deltas *deltas, size_t count, size_t width, void *out) {
    return width == 4 ? read_deltas_as(deltas, count, 4, out)
                      : read_deltas_as(deltas, count, 8, out);
}

/* ---- Whole values ---------------------------------------------------------------------------- */

ICE__INLINE void join_streams_as(const uint8_t *restrict streams, size_t stride, size_t width,
                                 size_t count, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < width; j++) out[i * width + j] = streams[j * stride + i];
}

static void join_streams(const uint8_t *streams, size_t stride, size_t width, size_t count,
                         uint8_t *out) {
    if (width == 4)
        join_streams_as(streams, stride, 4, count, out);
    else if (width == 8)
        join_streams_as(streams, stride, 8, count, out);
    else
        join_streams_as(streams, stride, width, count, out);
}

#if defined(__AVX2__)
/* `flags` has a byte for each 4 bytes of output. Returns how many of the eight were set. */
ICE__INLINE size_t spread_eight(const char *dense, uint64_t flags, uint32_t fill, char *out) {
    uint64_t sums = flags * EVERY_BYTE;
    __m256i ranks = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)(sums << 8)));
    __m256i kept = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128((int64_t)(flags * 0xFF)));
    __m256i values = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)dense), ranks);
    _mm256_storeu_si256((void *)out,
                        _mm256_blendv_epi8(_mm256_set1_epi32((int)fill), values, kept));
    return sums >> 56;
}
#endif

ICE__INLINE void spread_as(const char *dense, size_t width, const uint8_t *valid, size_t count,
                           uint32_t fill, char *out) {
    size_t i = 0;
#if defined(__AVX2__)
    for (; width == 4 && i + 8 <= count; i += 8)
        dense += 4 * spread_eight(dense, ice__load_u64(valid + i), fill, out + i * 4);
    for (; width == 8 && i + 4 <= count; i += 4) {
        uint64_t flags = _pdep_u64(ice__load_u32(valid + i), 0x00FF00FF00FF00FF) * 0x0101;
        dense += 4 * spread_eight(dense, flags, 0, out + i * 8);
    }
#endif
    const uint32_t filler[4] = {fill};
    for (; i < count; i++) {
        const char *sources[] = {(const char *)filler, dense};
        memcpy(out + i * width, sources[valid[i]], width);
        dense += valid[i] * width;
    }
}

static void spread(const void *dense, size_t width, const uint8_t *valid, size_t count,
                   uint32_t fill, void *out) {
    if (width == 4)
        spread_as(dense, 4, valid, count, fill, out);
    else if (width == 8)
        spread_as(dense, 8, valid, count, 0, out);
    else if (width == 16)
        spread_as(dense, 16, valid, count, 0, out);
    else if (width == 2)
        spread_as(dense, 2, valid, count, 0, out);
    else
        spread_as(dense, 1, valid, count, 0, out);
}

static uint32_t largest(const uint32_t *values, size_t count) {
    uint32_t most = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) most = ICE__MAX(most, values[i]);
    return most;
}

static size_t mark(const uint8_t *levels, uint8_t wanted, size_t count, uint8_t *out) {
    uint16_t marked = 0;
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++) marked += out[i] = levels[i] == wanted;
    return marked;
}

static bool is_ascii(const uint8_t *bytes, size_t length) {
    for (size_t start = 0; start < length; start += 4096) {
        uint8_t all = 0;
        for (size_t i = start, end = ICE__MIN(start + 4096, length); i < end; i++) all |= bytes[i];
        if (all >= 0x80) return false;
    }
    return true;
}

const ice__pq_decode_kernels ICE__FOR_THIS_ISA(ice__pq_decoders) = {
    read_codes,   read_levels, start_deltas, end_of_deltas, read_deltas,
    join_streams, spread,      largest,      mark,          is_ascii,
};
