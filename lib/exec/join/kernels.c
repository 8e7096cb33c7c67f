#include "exec/join/kernels.h"

#include "base/simd.h"

/* How many lookups ahead a bucket is fetched: about as many misses as a core keeps in flight. */
#define FETCH_AHEAD 24

static void find_dense(const ice__index *index, const uint64_t *restrict codes, size_t count,
                       uint32_t *restrict heads) {
    const uint32_t *table = index->heads;
    uint64_t first = index->first_code, absent = index->code_count;
    for (size_t i = 0; i < count; i++) heads[i] = table[ICE__MIN(codes[i] - first, absent)];
}

/* The first slot with this code, or ICE__BUCKET_SLOTS. An empty slot has code 0 and head 0. */
ICE__INLINE unsigned slot_of(const ice__bucket *bucket, uint64_t code) {
    unsigned equal = (unsigned)(bucket->codes[4] == code) << 4 | 1U << ICE__BUCKET_SLOTS;
#if defined(__AVX2__)
    __m256i four = _mm256_loadu_si256((const __m256i *)bucket->codes);
    __m256i same = _mm256_cmpeq_epi64(four, _mm256_set1_epi64x((int64_t)code));
    equal |= (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(same));
#else
    for (unsigned i = 0; i < 4; i++) equal |= (unsigned)(bucket->codes[i] == code) << i;
#endif
    return (unsigned)__builtin_ctz(equal);
}

ICE__INLINE uint32_t head_in(const ice__bucket *bucket, uint64_t code) {
    unsigned slot = slot_of(bucket, code);
    /* Reading past the heads gives `overflow`; masking it out costs less than a branch. */
    uint32_t head =
        ice__load_u32((const char *)bucket + offsetof(ice__bucket, heads) + (size_t)slot * 4);
    return head & -(uint32_t)(slot < ICE__BUCKET_SLOTS);
}

ICE__INLINE size_t home_of(ice__index_part part, unsigned part_bits, uint64_t hash) {
    return (hash << part_bits >> 32) * part.bucket_count >> 32;
}

ICE__INLINE unsigned overflow_bit(uint64_t hash) { return hash >> 16 & 31; }

static uint32_t find_past_home(const ice__index *index, uint64_t code) {
    uint64_t hash = ice__hash_code(code);
    ice__index_part part = index->parts[ice__top_bits(hash, index->part_bits)];
    for (size_t at = home_of(part, index->part_bits, hash);;) {
        at = at + 1 == part.bucket_count ? 0 : at + 1;
        uint32_t head = head_in(&part.buckets[at], code);
        if (head || !(part.buckets[at].overflow >> overflow_bit(hash) & 1)) return head;
    }
}

static void find_hashed(const ice__index *index, const uint64_t *restrict codes, size_t count,
                        uint32_t *restrict heads) {
    /* A bucket's address has room in its low bits for the overflow bit's number. */
    uintptr_t homes[ICE__MAX_BATCH_ROWS + FETCH_AHEAD];
    uint16_t unsettled[ICE__MAX_BATCH_ROWS];
    const ice__index_part *parts = index->parts;
    unsigned part_bits = index->part_bits;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = ice__hash_code(codes[i]);
        ice__index_part part = parts[ice__top_bits(hash, part_bits)];
        homes[i] = (uintptr_t)&part.buckets[home_of(part, part_bits, hash)] | overflow_bit(hash);
    }
    for (size_t i = 0; i < FETCH_AHEAD; i++) homes[count + i] = (uintptr_t)parts;

    size_t unsettled_count = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch((const void *)homes[i + FETCH_AHEAD]);
        const ice__bucket *home = (const ice__bucket *)(homes[i] & ~(uintptr_t)63);
        uint32_t head = heads[i] = head_in(home, codes[i]);
        unsettled[unsettled_count] = (uint16_t)i;
        unsettled_count += (head == 0) & home->overflow >> (homes[i] & 31);
    }
    for (size_t i = 0; i < unsettled_count; i++)
        __builtin_prefetch((const char *)homes[unsettled[i]] + sizeof(ice__bucket));
    for (size_t i = 0; i < unsettled_count; i++)
        heads[unsettled[i]] = find_past_home(index, codes[unsettled[i]]);
}

static bool place(ice__index_part part, unsigned part_bits, const ice__coded_row *rows,
                  size_t count, uint32_t **heads) {
    /* Some bucket must never overflow, so that every search ends. */
    size_t room = (part.bucket_count - 1) * (ICE__BUCKET_SLOTS - 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t code = rows[i].code, hash = ice__hash_code(code);
        for (size_t at = home_of(part, part_bits, hash);;) {
            ice__bucket *bucket = &part.buckets[at];
            unsigned filled = 0, found = slot_of(bucket, code);
            for (unsigned j = 0; j < ICE__BUCKET_SLOTS; j++) filled += bucket->heads[j];
            unsigned slot = ICE__MIN(found, filled);
            if (ICE__LIKELY(slot < ICE__BUCKET_SLOTS)) {
                bucket->codes[slot] = code;
                *(heads[i] = &bucket->heads[slot]) = 1;
                room -= slot == filled;
                break;
            }
            bucket->overflow |= 1U << overflow_bit(hash);
            at = at + 1 == part.bucket_count ? 0 : at + 1;
        }
        if (!room) return false;
    }
    return true;
}

static void pack(const int64_t *restrict keys, ice__range range, uint64_t radix, size_t count,
                 uint64_t *restrict codes, uint8_t *restrict usable) {
    uint64_t low = (uint64_t)range.low, span = (uint64_t)range.high - low;
    for (size_t i = 0; i < count; i++) {
        uint64_t digit = (uint64_t)keys[i] - low;
        usable[i] &= digit <= span;
        codes[i] = codes[i] * radix + digit;
    }
}

static void keep_flagged(uint32_t *restrict heads, const uint8_t *restrict flags, size_t count) {
    for (size_t i = 0; i < count; i++) heads[i] &= -(uint32_t)flags[i];
}

static size_t select_found(const uint32_t *heads, size_t count, uint32_t *positions,
                           uint32_t *found) {
    size_t kept = 0, i = 0;
#if defined(__AVX2__)
    for (; i + 8 <= count; i += 8) {
        __m256i eight = _mm256_loadu_si256((const __m256i *)(heads + i));
        __m256i zeros = _mm256_cmpeq_epi32(eight, _mm256_setzero_si256());
        unsigned mask = (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(zeros)) ^ 0xFF;
        uint64_t lanes = _pext_u64(0x0706050403020100, _pdep_u64(mask, 0x0101010101010101) * 0xFF);
        __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)lanes));
        _mm256_storeu_si256((__m256i *)(found + kept), _mm256_permutevar8x32_epi32(eight, order));
        _mm256_storeu_si256((__m256i *)(positions + kept),
                            _mm256_add_epi32(order, _mm256_set1_epi32((int)i)));
        kept += (size_t)__builtin_popcount(mask);
    }
#endif
    for (; i < count; i++) {
        uint32_t head = heads[i];
        positions[kept] = (uint32_t)i;
        found[kept] = head;
        kept += head != 0;
    }
    return kept;
}

static size_t select_in_bitmap(const uint64_t *restrict bitmap, ice__range range,
                               const int64_t *restrict keys, size_t count,
                               uint32_t *restrict picks) {
    uint64_t low = (uint64_t)range.low, absent = (uint64_t)range.high - low + 1;
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = ICE__MIN((uint64_t)keys[i] - low, absent);
        picks[kept] = (uint32_t)i;
        kept += bitmap[bit / 64] >> bit % 64 & 1;
    }
    return kept;
}

static size_t select_in_bloom(const uint64_t *restrict words, unsigned word_bits,
                              const uint64_t *restrict codes, size_t count,
                              uint32_t *restrict picks) {
    uint8_t present[ICE__MAX_BATCH_ROWS];
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = ice__hash_code(codes[i]);
        present[i] = !(ice__bloom_bits(hash) & ~words[ice__top_bits(hash, word_bits)]);
    }
    return ICE__FOR_THIS_ISA(ice__masks).select(present, NULL, count, picks);
}

const ice__join_kernels ICE__FOR_THIS_ISA(ice__join_loops) = {
    find_dense,   find_hashed,      place,           pack, keep_flagged,
    select_found, select_in_bitmap, select_in_bloom,
};
