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

/* A bucket's address has room in its low bits for the number of the code's overflow bit. */
ICE__INLINE const char *fetch_home(const ice__index_part *parts, unsigned part_bits,
                                   uint64_t code) {
    uint64_t hash = ice__hash_code(code);
    ice__index_part part = parts[ice__top_bits(hash, part_bits)];
    const char *home = (const char *)&part.buckets[home_of(part, part_bits, hash)];
    __builtin_prefetch(home);
    return home + overflow_bit(hash);
}

ICE__INLINE void look_at_home(const char *tagged, uint64_t code, uint32_t *head,
                              uint8_t *unsettled) {
    size_t bit = (uintptr_t)tagged % sizeof(ice__bucket);
    const ice__bucket *home = (const ice__bucket *)(tagged - bit);
    uint32_t found = head_in(home, code), overflow = home->overflow;
    *head = found;
    *unsettled = (found == 0) & overflow >> bit;
}

ICE__INLINE size_t look_at_homes(const ice__index *index, unsigned part_bits,
                                 const uint64_t *restrict codes, size_t count,
                                 uint32_t *restrict heads, const char **restrict homes,
                                 uint32_t *unsettled) {
    uint8_t flags[ICE__MAX_BATCH_ROWS + 64];
    const ice__index_part only = index->parts[0], *parts = part_bits ? index->parts : &only;
    size_t ahead = ICE__MIN(count, FETCH_AHEAD), i = 0;
    for (size_t j = 0; j < ahead; j++) homes[j] = fetch_home(parts, part_bits, codes[j]);
    for (; i + ahead < count; i++) {
        homes[i + ahead] = fetch_home(parts, part_bits, codes[i + ahead]);
        look_at_home(homes[i], codes[i], &heads[i], &flags[i]);
    }
    for (; i < count; i++) look_at_home(homes[i], codes[i], &heads[i], &flags[i]);
    return ICE__FOR_THIS_ISA(ice__masks).select(flags, NULL, count, unsettled);
}

static void find_hashed(const ice__index *index, const uint64_t *codes, size_t count,
                        uint32_t *heads) {
    const char *homes[ICE__MAX_BATCH_ROWS];
    uint32_t unsettled[ICE__MAX_BATCH_ROWS + 64];
    size_t left = index->part_bits ? look_at_homes(index, index->part_bits, codes, count, heads,
                                                   homes, unsettled)
                                   : look_at_homes(index, 0, codes, count, heads, homes, unsettled);
    for (size_t i = 0; i < left; i++) __builtin_prefetch(homes[unsettled[i]] + sizeof(ice__bucket));
    for (size_t i = 0; i < left; i++)
        heads[unsettled[i]] = find_past_home(index, codes[unsettled[i]]);
}

ICE__INLINE unsigned filled_slots(const ice__bucket *bucket) {
#if defined(__AVX2__)
    __m128i empty =
        _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)bucket->heads), _mm_setzero_si128());
    unsigned mask = (unsigned)_mm_movemask_ps(_mm_castsi128_ps(empty));
    return (unsigned)__builtin_ctz(mask | 1U << 4) + (bucket->heads[4] != 0);
#else
    unsigned filled = 0;
    for (unsigned i = 0; i < ICE__BUCKET_SLOTS; i++) filled += bucket->heads[i] != 0;
    return filled;
#endif
}

static size_t place(ice__index_part part, unsigned part_bits, const ice__coded_row *rows,
                    size_t count, uint32_t **heads) {
    /* Some bucket must never overflow, so that every search ends. */
    size_t room = (part.bucket_count - 1) * (ICE__BUCKET_SLOTS - 1), distinct = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = rows[i].code, hash = ice__hash_code(code);
        for (size_t at = home_of(part, part_bits, hash);;) {
            ice__bucket *bucket = &part.buckets[at];
            unsigned filled = filled_slots(bucket), found = slot_of(bucket, code);
            unsigned slot = ICE__MIN(found, filled);
            if (ICE__LIKELY(slot < ICE__BUCKET_SLOTS)) {
                bucket->codes[slot] = code;
                *(heads[i] = &bucket->heads[slot]) = rows[i].row;
                distinct += slot == filled;
                break;
            }
            bucket->overflow |= 1U << overflow_bit(hash);
            at = at + 1 == part.bucket_count ? 0 : at + 1;
        }
        if (distinct == room) return ICE__NONE;
    }
    return distinct;
}

static void number_text(const ice__string *restrict strings, size_t count,
                        int64_t *restrict numbers) {
    for (size_t i = 0; i < count; i++) {
        uint64_t length = (uint32_t)strings[i].words[0];
        uint64_t bytes = strings[i].words[0] >> 32 | strings[i].words[1] << 32;
        numbers[i] = (int64_t)(bytes << 3 | length | -(uint64_t)((int64_t)length > 7));
    }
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
    find_dense,   find_hashed,      place,           number_text, pack, keep_flagged,
    select_found, select_in_bitmap, select_in_bloom,
};
