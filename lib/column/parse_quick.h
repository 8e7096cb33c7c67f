/* The commonest spellings of numbers and times, for the inner loops of readers. These read beyond
 * a value, so its text must lie in a padded buffer; what they decline is for column/parse.h. */
#pragma once

#include "base/simd.h"
#include "column/calendar.h"
#include "column/infer.h"

/* The value of the 0 to 8 digits that end at `end`. Reads the 8 bytes before it. */
ICE__INLINE uint64_t ice__few_digits_before(const char *end, size_t count) {
    static const char low_nibbles[16] = {[8] = 15, 15, 15, 15, 15, 15, 15, 15};
    uint64_t word = ice__load_u64(end - 8) & ice__load_u64(low_nibbles + count);
    word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return word * (1 + (10000ULL << 32)) >> 32;
}

/* The value of the 0 to 16 digits that end at `end`. Reads the 16 bytes before it. */
ICE__INLINE uint64_t ice__digits_before(const char *end, size_t count) {
#if defined(__AVX2__)
    static const char low_nibbles[32] = {[16] = 15, 15, 15, 15, 15, 15, 15, 15,
                                         15,        15, 15, 15, 15, 15, 15, 15};
    __m128i digits = _mm_and_si128(_mm_loadu_si128((const __m128i *)(end - 16)),
                                   _mm_loadu_si128((const __m128i *)(low_nibbles + count)));
    __m128i twos = _mm_maddubs_epi16(digits, _mm_set1_epi16(0x010A));
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(0x00010064));
    __m128i eights = _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(0x00012710));
    uint64_t halves = (uint64_t)_mm_cvtsi128_si64(eights);
    return (uint64_t)(uint32_t)halves * 100000000 + (halves >> 32);
#else
    size_t low = ICE__MIN(count, 8);
    return ice__few_digits_before(end - 8, count - low) * 100000000 +
           ice__few_digits_before(end, low);
#endif
}

/* Matches 8 bytes against a pattern in which '0' is any digit and '?' is any byte. Byte i of
 * `pairs` becomes the number that the digits at i and i + 1 spell. */
ICE__INLINE bool ice__match_digits(const char *text, const char *pattern, uint64_t *pairs) {
    uint64_t headroom = 0, checked = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; i++) {
        headroom |= (uint64_t)(pattern[i] == '0' ? 0x76 : 0x7F) << 8 * i;
        checked |= (uint64_t)(pattern[i] == '?' ? 0 : 0xFF) << 8 * i;
    }
    uint64_t word = (ice__load_u64(text) ^ ice__load_u64(pattern)) & checked;
    *pairs = word * 10 + (word >> 8);
    return !((word | (word + headroom)) & 0x8080808080808080);
}

/* YYYY-MM-DD at the start of the text, as days since 1970. */
ICE__INLINE bool ice__quick_date(const char *text, int32_t *days) {
    uint64_t front, back;
    if (!ice__match_digits(text, "0000-00-", &front) ||
        !ice__match_digits(text + 2, "00-00-00", &back))
        return false;
    int32_t year = (uint8_t)front * 100 + (uint8_t)back;
    int32_t month = (uint8_t)(back >> 24), day = (uint8_t)(back >> 48);
    if (!year || !ice__is_real_date(year, month, day)) return false;
    *days = ice__near_days_from_civil(year, month, day);
    return true;
}

/* A date, T or a space, HH:MM:SS, up to six places, and perhaps Z or +HH:MM. Gives its readings
 * and microseconds since 1970, or 0 to decline. */
ICE__INLINE unsigned ice__quick_timestamp(const char *text, size_t length, int64_t *out) {
    static const int32_t place_values[] = {0, 100000, 10000, 1000, 100, 10, 1};
    int32_t days;
    uint64_t time, offset;
    if (length < 19 || !ice__quick_date(text, &days) || (text[10] != 'T' && text[10] != ' ') ||
        !ice__match_digits(text + 11, "00:00:00", &time))
        return 0;
    int64_t hour = (uint8_t)time, minute = (uint8_t)(time >> 24), second = (uint8_t)(time >> 48);
    if (hour > 23 || minute > 59 || second > 59) return 0;
    *out = ((((int64_t)days * 24 + hour) * 60 + minute) * 60 + second) * 1000000;

    const char *at = text + 19, *end = text + length;
    if (at < end && *at == '.') {
        uint64_t word = ice__load_u64(at + 1) ^ 0x3030303030303030;
        uint64_t others = (word | (word + 0x7676767676767676)) & 0x8080808080808080;
        size_t places = (size_t)__builtin_ctzll(others | (uint64_t)1 << 63) / 8;
        if (places < 1 || places > 6) return 0;
        at += 1 + places;
        *out += (int64_t)ice__few_digits_before(at, places) * place_values[places];
    }
    if (at == end) return ICE__READS_AS_TIMESTAMP;
    if (at + 1 == end) return *at == 'Z' ? ICE__READS_AS_INSTANT : 0;
    if (at + 6 != end || (*at != '+' && *at != '-') ||
        !ice__match_digits(at + 1, "00:00???", &offset))
        return 0;
    hour = (uint8_t)offset;
    minute = (uint8_t)(offset >> 24);
    *out += (hour * 60 + minute) * (*at == '+' ? -60000000 : 60000000);
    return hour < 24 && minute < 60 ? ICE__READS_AS_INSTANT : 0;
}
