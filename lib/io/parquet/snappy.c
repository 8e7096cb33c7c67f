/* A Snappy stream is a row of elements, each a literal or a copy of earlier output. Columns of
 * numbers give elements of a few bytes, so the cost is in finding the next one and in guessing its
 * kind. Here every byte of a window is first decoded as if an element began there, which takes
 * vector instructions. The walk through the real elements then has no branch on their kind. */
#include "io/parquet/snappy.h"

#include "base/simd.h"
#include "io/parquet/thrift.h"

enum { LITERAL, NEAR_COPY, COPY, FAR_COPY };
/* Longer literals have their length in the bytes after the tag. */
#define LONGEST_SHORT_LITERAL 60
#define LONGEST_COPY 64

#define WINDOW 1024
/* The walk moves this many bytes for every element, and the next one overwrites the excess. */
#define MOVE 32
/* A pair of elements that begins in a window may end past it. */
#define GUESSED (WINDOW + 2 * MOVE)

typedef struct stream {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} stream;

ICE__INLINE void move(uint8_t *to, const uint8_t *from, size_t bytes) {
    uint8_t held[LONGEST_COPY];
    memcpy(held, from, bytes);
    memcpy(to, held, bytes);
}

/* A copy that overlaps its own output repeats a pattern. It may write 16 bytes too many. */
ICE__INLINE void copy_back(uint8_t *out, size_t offset, size_t length) {
    const uint8_t *from = out - offset;
#if defined(__AVX2__)
#define FOUR(i, n) (i) % (n), ((i) + 1) % (n), ((i) + 2) % (n), ((i) + 3) % (n)
#define CYCLE(n)                                                                                   \
    { FOUR(0, n), FOUR(4, n), FOUR(8, n), FOUR(12, n), 16 - 16 % (n) }
    /* Sixteen places in a pattern, and the length of the whole repeats among them. */
    static const uint8_t cycles[][17] = {
        CYCLE(1), CYCLE(2),  CYCLE(3),  CYCLE(4),  CYCLE(5),  CYCLE(6),  CYCLE(7),  CYCLE(8),
        CYCLE(9), CYCLE(10), CYCLE(11), CYCLE(12), CYCLE(13), CYCLE(14), CYCLE(15), CYCLE(16)};
    if (offset <= 16) {
        const uint8_t *cycle = cycles[offset - 1];
        __m128i pattern = _mm_shuffle_epi8(_mm_loadu_si128((const void *)from),
                                           _mm_loadu_si128((const void *)cycle));
        for (size_t i = 0, step = cycle[16]; i < LONGEST_COPY; i += step)
            _mm_storeu_si128((void *)(out + i), pattern);
        return;
    }
#endif
    for (; offset < 16 && offset < length; out += offset, length -= offset, offset *= 2)
        move(out, from, 16);
    for (size_t i = 0; i < length; i += 16) move(out + i, from + i, 16);
}

/* Expands one element of any kind, with every check. */
ICE__INLINE bool expand_one(stream *self) {
    unsigned tag = *self->in++, kind = tag & 3;
    size_t length = (tag >> 2) + 1, extra = kind == FAR_COPY ? 4 : kind, number = 0;
    if (kind == LITERAL && length > LONGEST_SHORT_LITERAL) extra = length - LONGEST_SHORT_LITERAL;
    if (extra > (size_t)(self->in_end - self->in)) return false;
    number = ice__load_u32(self->in) & ((UINT64_C(1) << 8 * extra) - 1);
    self->in += extra;
    size_t room = (size_t)(self->out_end - self->out);
    if (kind == LITERAL) {
        if (extra) length = number + 1;
        if (length > room || length > (size_t)(self->in_end - self->in)) return false;
        memcpy(self->out, self->in, length);
        self->in += length;
    } else {
        if (kind == NEAR_COPY) length = (tag >> 2 & 7) + 4, number |= tag >> 5 << 8;
        if (length > room || number - 1 >= (size_t)(self->out - self->start)) return false;
        if (room >= LONGEST_COPY + 16)
            copy_back(self->out, number, length);
        else
            for (uint8_t *to = self->out; to < self->out + length; to++) *to = *(to - number);
    }
    self->out += length;
    return true;
}

/* What an element would be that began at each byte. */
typedef struct guesses {
    uint8_t sizes[GUESSED];     /* in the input */
    uint8_t pair_sizes[WINDOW]; /* of it and the next, which halves the chain of loads */
    uint8_t lengths[GUESSED];   /* in the output; 0 if the walk cannot expand it */
    uint16_t offsets[GUESSED];  /* 0 for a literal */
} guesses;

static void guess(const uint8_t *restrict in, guesses *restrict out) {
    for (size_t i = 0; i < GUESSED; i++) {
        uint8_t tag = in[i], kind = tag & 3, upper = tag >> 2;
        uint8_t is_literal = -(kind == LITERAL), is_near = -(kind == NEAR_COPY);
        uint8_t length = (is_near & ((upper & 7) + 4)) | (~is_near & (upper + 1));
        uint8_t low = ~is_literal & in[i + 1];
        uint8_t high = (is_near & tag >> 5) | (-(kind == COPY) & in[i + 2]);
        uint8_t overlaps = ~is_literal & -(high == 0) & -(low < length);
        uint8_t is_long = is_literal & -(length >= MOVE);
        out->sizes[i] = (is_literal & ~is_long & length) + kind + 1;
        out->lengths[i] = length & ~(overlaps | is_long | -(kind == FAR_COPY));
        out->offsets[i] = (uint16_t)(low | high << 8);
    }
#if defined(__AVX2__)
    /* The next element is within three runs of 16 bytes. A negative place shuffles in a zero. */
    const __m256i own = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (size_t i = 0; i < WINDOW; i += 32) {
        __m256i sizes = _mm256_loadu_si256((const void *)(out->sizes + i));
        __m256i places = _mm256_add_epi8(sizes, own);
        for (size_t run = 0; run < 48; run += 16) {
            __m256i within = _mm256_adds_epu8(_mm256_sub_epi8(places, _mm256_set1_epi8((char)run)),
                                              _mm256_set1_epi8(0x70));
            __m256i others = _mm256_loadu_si256((const void *)(out->sizes + i + run));
            sizes = _mm256_add_epi8(sizes, _mm256_shuffle_epi8(others, within));
        }
        _mm256_storeu_si256((void *)(out->pair_sizes + i), sizes);
    }
#endif
}

ICE__INLINE size_t pair_size(const guesses *guessed, size_t at) {
#if defined(__AVX2__)
    return guessed->pair_sizes[at];
#else
    return (size_t)guessed->sizes[at] + guessed->sizes[at + guessed->sizes[at]];
#endif
}

/* Expands the element at a byte of the window, unless it is an unusual one. */
ICE__INLINE bool expand_guessed(const guesses *guessed, const uint8_t *in, size_t at,
                                const uint8_t *start, uint8_t **out) {
    size_t length = guessed->lengths[at], offset = guessed->offsets[at];
    const uint8_t *from = (const uint8_t *)((uintptr_t)*out - offset), *literal = in + at + 1;
    if (ICE__UNLIKELY((intptr_t)from < (intptr_t)start)) return false;
    ICE__OPAQUE(literal);
    from = offset ? from : literal;
    ICE__OPAQUE(from);
    move(*out, from, MOVE);
    if (ICE__UNLIKELY(length - 1 >= MOVE)) {
        if (!length) return false;
        move(*out + MOVE, from + MOVE, LONGEST_COPY - MOVE);
    }
    *out += length;
    return true;
}

/* Expands the elements that begin in the next window, while the output has room for a pair. */
static bool expand_window(stream *self) {
    guesses guessed;
    const uint8_t *in = self->in, *start = self->start;
    uint8_t *out = self->out, *last_out = self->out_end - 2 * LONGEST_COPY;
    guess(in, &guessed);
    size_t at = 0;
    while (at < WINDOW && out <= last_out) {
        if (ICE__LIKELY(expand_guessed(&guessed, in, at, start, &out))) {
            size_t next = at + pair_size(&guessed, at);
            at += guessed.sizes[at];
            if (ICE__LIKELY(expand_guessed(&guessed, in, at, start, &out))) {
                at = next;
                continue;
            }
        }
        stream rest = {in + at, self->in_end, self->start, out, self->out_end};
        if (!expand_one(&rest)) return false;
        at = (size_t)(rest.in - in), out = rest.out;
    }
    self->in = in + at, self->out = out;
    return true;
}

static bool expand(const uint8_t *input, size_t input_length, uint8_t *out, size_t length) {
    stream self = {input, input + input_length, out, out, out + length};
    uint64_t stated = 0;
    if (!ice__varint_read(&self.in, self.in_end, &stated) || stated != length) return false;
    while (self.in < self.in_end) {
        bool has_room =
            self.in_end - self.in > GUESSED + MOVE && self.out_end - self.out >= 2 * LONGEST_COPY;
        bool is_long_literal = (*self.in & 3) == LITERAL && *self.in >> 2 >= LONGEST_SHORT_LITERAL;
        if (!(has_room && !is_long_literal ? expand_window(&self) : expand_one(&self)))
            return false;
    }
    return self.out == self.out_end;
}

const ice__snappy_kernels ICE__FOR_THIS_ISA(ice__snappy) = {expand};
