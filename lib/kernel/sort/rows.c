/* Sorts rows by packing the digits of their keys, each into just the bits that its observed range
 * needs, above the row number in one word. Rows whose words tie are sorted again by the digits that
 * did not fit, whose ranges are narrower among so few rows. */
#include "base/bulk.h"
#include "kernel/sort/digits.h"

enum {
    INSERTION_ROWS = 8,
    FEW_ROWS = 12,
    /* After this many ties, one pass checks whether they are all just repeated values. */
    MANY_TIES = 64,
    /* Words with this many bits more than a row count has will seldom tie. */
    AMPLE_EXTRA_BITS = 14,
    /* Keys that still tie after this many rounds are compared instead, which bounds the stack. */
    MAX_ROUNDS = 24,
    POLL_ROWS = 1 << 20
};

/* The parts of a key that are not digits of its values. */
#define NULL_FLAG_PART SIZE_MAX

typedef struct sorting {
    ice__worker *worker;
    const ice__digit_kernels *kernels;
    const ice__sort_key *keys;
    size_t key_count;
    unsigned row_bits;
    uint64_t *spare;
    uint32_t *counters;
} sorting;

/* The next digit to look at. */
typedef struct cursor {
    size_t key, part;
} cursor;

/* Rows that tie so far, and their words in the making. */
typedef struct tie {
    const uint32_t *rows; /* NULL for all */
    size_t count;
    uint64_t *words;
    unsigned free_bits;        /* between the fields packed so far and the row number */
    ice__text_lengths lengths; /* as of the last digit */
} tie;

static size_t row_at(const tie *tied, size_t i) { return tied->rows ? tied->rows[i] : i; }

/* Sorting by comparison */

static bool precedes(const sorting *sort, size_t key, uint32_t a, uint32_t b) {
    return ice__sort_compare(sort->keys + key, a, sort->keys + key, b, sort->key_count - key) < 0;
}

static ice_error *merge_sort(const sorting *sort, size_t key, uint32_t *order, size_t count) {
    if (count <= INSERTION_ROWS) {
        for (size_t i = 1; i < count; i++) {
            uint32_t row = order[i];
            size_t place = i;
            for (; place && precedes(sort, key, row, order[place - 1]); place--)
                order[place] = order[place - 1];
            order[place] = row;
        }
        return NULL;
    }
    size_t half = count / 2;
    ICE__TRY(merge_sort(sort, key, order, half));
    ICE__TRY(merge_sort(sort, key, order + half, count - half));
    if (!precedes(sort, key, order[half], order[half - 1])) return NULL;
    uint32_t *left = memcpy(sort->spare, order, half * sizeof *order);
    for (size_t from_left = 0, from_right = half, to = 0; from_left < half; to++) {
        bool right = from_right < count && precedes(sort, key, order[from_right], left[from_left]);
        order[to] = right ? order[from_right++] : left[from_left++];
    }
    return count > POLL_ROWS / 64 ? ice__poll(sort->worker) : NULL;
}

/* Packing digits into words */

/* Packs the digits in sort->spare. Returns false if their low bits did not fit. */
static bool pack_digits(const sorting *sort, tie *tied, ice__digit_range range) {
    if (!range.varying) return true;
    unsigned fixed_bits = (unsigned)__builtin_ctzll(range.varying);
    unsigned bits = ice__bit_width((range.high - range.low) >> fixed_bits);
    ice__digit_packing how = {.low = range.low, .dropped_bits = fixed_bits};
    unsigned varying_bits = (unsigned)__builtin_popcountll(range.varying);
    if (varying_bits < bits) { /* as in text, where only some bits of each byte differ */
        how = (ice__digit_packing){.mask = range.varying};
        bits = varying_bits;
    }
    unsigned taken = ICE__MIN(bits, tied->free_bits);
    tied->free_bits -= taken;
    how.dropped_bits += bits - taken;
    how.position = sort->row_bits + tied->free_bits;
    sort->kernels->pack(sort->spare, tied->count, how, tied->words);
    return taken == bits;
}

/* Loads a digit into sort->spare. NULLs borrow another row's, so as not to widen the range. */
static ice__digit_range load_digits(const sorting *sort, tie *tied, cursor at) {
    const ice__sort_key *key = &sort->keys[at.key];
    const uint8_t *valid = key->values.valid;
    uint64_t *digits = sort->spare;
    size_t count = tied->count;
    if (at.part == NULL_FLAG_PART) {
        if (!valid) return (ice__digit_range){0};
        ice__sort_key flags = {{.type = ICE__TYPE(UINT8), .values = key->values.valid},
                               .descending = !key->nulls_first};
        sort->kernels->load(&flags, 0, tied->rows, count, digits);
        return sort->kernels->survey(digits, count);
    }
    tied->lengths = sort->kernels->load(key, at.part, tied->rows, count, digits);
    if (valid) {
        size_t lender = 0;
        while (lender + 1 < count && !valid[row_at(tied, lender)]) lender++;
        sort->kernels->replace_nulls(digits, valid, tied->rows, count, digits[lender]);
    }
    return sort->kernels->survey(digits, count);
}

/* The first part from `offset` on in which the rows' strings may differ. After a digit that was the
 * same in all, it is worth looking for the end of a long common prefix. */
static size_t next_text_part(const ice__vector *text, const tie *tied, size_t offset,
                             bool skip_prefix) {
    const ice__string *strings = text->values, *model = NULL;
    if (tied->lengths.longest <= offset) return ICE__LENGTH_PART;
    if (!skip_prefix || tied->lengths.longest < offset + 8) return offset;
    size_t common_end = 0;
    for (size_t i = 0; i < tied->count; i++) {
        size_t row = row_at(tied, i);
        if (strings[row].length <= offset || (text->valid && !text->valid[row])) continue;
        model = &strings[row];
        common_end = model->length;
        break;
    }
    if (!model) return ICE__LENGTH_PART;
    if (common_end < offset + 8) return offset;
    for (size_t i = 0; i < tied->count && common_end > offset; i++) {
        size_t row = row_at(tied, i), at = offset;
        if (text->valid && !text->valid[row]) continue;
        const char *bytes = ice__string_bytes(&strings[row]), *wanted = ice__string_bytes(model);
        size_t end = ICE__MIN(common_end, strings[row].length);
        while (at + 8 <= end && ice__load_u64(bytes + at) == ice__load_u64(wanted + at)) at += 8;
        if (at + 8 > end && end >= 8 &&
            ice__load_u64(bytes + end - 8) == ice__load_u64(wanted + end - 8))
            at = ICE__MAX(at, end);
        while (at < end && bytes[at] == wanted[at]) at++;
        common_end = at;
    }
    return common_end;
}

static cursor advance(const sorting *sort, const tie *tied, cursor at, bool was_constant) {
    const ice__vector *values = &sort->keys[at.key].values;
    if (at.part == NULL_FLAG_PART) return (cursor){at.key, 0};
    if (values->type->storage == ICE__TEXT && at.part != ICE__LENGTH_PART) {
        size_t part = next_text_part(values, tied, at.part + 8, was_constant);
        if (part != ICE__LENGTH_PART || tied->lengths.shortest != tied->lengths.longest)
            return (cursor){at.key, part};
    } else if (at.part == 0 && !ice__is_one_digit(values->type)) {
        return (cursor){at.key, 1};
    }
    return (cursor){at.key + 1, NULL_FLAG_PART};
}

static bool has_digits(const sorting *sort, cursor at) {
    return at.key < sort->key_count && !ice__is_nested(sort->keys[at.key].values.type);
}

/* Fills the words, and moves `at` to the first digit that they do not hold in full. */
static ice_error *pack_words(const sorting *sort, tie *tied, cursor *at) {
    const uint32_t *restrict rows = tied->rows;
    uint64_t *restrict words = tied->words;
    for (size_t i = 0, count = tied->count; i < count; i++) words[i] = rows ? rows[i] : i;
    unsigned all_bits = tied->free_bits, ample = ice__bit_width(tied->count) + AMPLE_EXTRA_BITS;
    while (has_digits(sort, *at) && tied->free_bits && all_bits - tied->free_bits < ample) {
        if (tied->count > POLL_ROWS) ICE__TRY(ice__poll(sort->worker));
        ice__digit_range range = load_digits(sort, tied, *at);
        if (!pack_digits(sort, tied, range)) break;
        if (tied->count > POLL_ROWS) ICE__TRY(ice__poll(sort->worker));
        *at = advance(sort, tied, *at, !range.varying);
    }
    return NULL;
}

/* Whether rows that are all NULL or all not have the same bits, for the keys that are often too
 * wide for a word. Repeated values are why most rows tie, and this is the quickest way past them.
 */
static bool are_identical(const ice__vector *vector, const uint32_t *rows, size_t count) {
    if (vector->valid && !vector->valid[rows[0]]) return true;
    if (vector->type->storage == ICE__TEXT) {
        const ice__string *strings = vector->values;
        for (size_t i = 1; i < count; i++)
            if (!ice__string_equal(&strings[rows[0]], &strings[rows[i]])) return false;
        return true;
    }
    if (vector->type->width != sizeof(uint64_t) || ice__is_nested(vector->type)) return false;
    const uint64_t *values = vector->values;
    uint64_t differences = 0;
    for (size_t i = 1; i < count; i++) differences |= values[rows[i]] ^ values[rows[0]];
    return !differences;
}

static bool is_last_digit(const sorting *sort, cursor at) {
    const ice__vector *values = &sort->keys[at.key].values;
    return at.key + 1 == sort->key_count && ice__is_one_digit(values->type) && !values->valid;
}

static void place_by_last_digit(const sorting *sort, uint32_t *order, size_t count) {
    uint64_t digits[FEW_ROWS];
    uint32_t rows[FEW_ROWS];
    sort->kernels->load(&sort->keys[sort->key_count - 1], 0, order, count, digits);
    for (size_t i = 0; i < count; i++) rows[i] = order[i];
    for (size_t i = 0; i < count; i++) { /* counting takes no branch that could be mispredicted */
        size_t place = 0;
        for (size_t j = 0; j < count; j++)
            place += (digits[j] < digits[i]) | ((digits[j] == digits[i]) & (j < i));
        order[place] = rows[i];
    }
}

/* Whether a last key that did not quite fit in the words has come out in order anyway. */
static bool is_in_order(const sorting *sort, cursor at, const uint32_t *order, size_t count) {
    if (at.key || !is_last_digit(sort, at)) return false;
    sort->kernels->load(sort->keys, 0, order, count, sort->spare);
    return sort->kernels->never_fall(sort->spare, count);
}

/* Very many words are first dealt out by their leading bits, so that each piece is sorted in cache
 * and a cancellation is seen between pieces. */
static ice_error *sort_words(const sorting *sort, uint64_t *words, size_t count) {
    enum { PIECE_BITS = 6, PIECES = 1 << PIECE_BITS };
    if (count <= POLL_ROWS) {
        sort->kernels->sort(words, sort->spare, count, sort->row_bits, sort->counters);
        return NULL;
    }
    if (sort->kernels->never_fall(words, count)) return NULL;
    uint64_t varying = sort->kernels->survey(words, count).varying;
    unsigned shift = ICE__MAX(ice__bit_width(varying), sort->row_bits + PIECE_BITS) - PIECE_BITS;
    size_t ends[PIECES + 1] = {0};
    for (size_t i = 0; i < count; i++) ends[((sort->spare[i] = words[i]) >> shift) % PIECES + 1]++;
    for (size_t piece = 1; piece < PIECES; piece++) ends[piece] += ends[piece - 1];
    for (size_t i = 0; i < count; i++) {
        if (i % POLL_ROWS == 0) ICE__TRY(ice__poll(sort->worker));
        words[ends[(sort->spare[i] >> shift) % PIECES]++] = sort->spare[i];
    }
    for (size_t piece = 0, start = 0; piece < PIECES; start = ends[piece++]) {
        ICE__TRY(ice__poll(sort->worker));
        ICE__TRY(sort_words(sort, words + start, ends[piece] - start));
    }
    return NULL;
}

/* Sorts rows that tie before `at`. In the first round `order` is not filled in yet. */
static ice_error *sort_round(const sorting *sort, uint32_t *order, uint64_t *words, size_t count,
                             cursor at, unsigned round) {
    if (round && at.part != NULL_FLAG_PART &&
        are_identical(&sort->keys[at.key].values, order, count))
        at = (cursor){at.key + 1, NULL_FLAG_PART};
    if (round && at.key == sort->key_count) return NULL;
    if (round && count <= FEW_ROWS && is_last_digit(sort, at)) {
        place_by_last_digit(sort, order, count);
        return NULL;
    }
    if (round && (count <= INSERTION_ROWS || round == MAX_ROUNDS || !has_digits(sort, at)))
        return merge_sort(sort, at.key, order, count);
    unsigned row_bits = sort->row_bits;
    tie tied = {round ? order : NULL, count, words, 64 - row_bits};
    ICE__TRY(pack_words(sort, &tied, &at));
    ICE__TRY(sort_words(sort, words, count));
    uint64_t row_mask = ((uint64_t)1 << row_bits) - 1;
    for (size_t i = 0; i < count; i++) order[i] = (uint32_t)(words[i] & row_mask);
    if (at.key == sort->key_count) return NULL;

    for (size_t end = 1, ties = 0; end < count; end++) {
        if (ICE__LIKELY((words[end] ^ words[end - 1]) > row_mask)) continue;
        if (++ties == MANY_TIES && is_in_order(sort, at, order + end - 1, count - end + 1)) break;
        size_t start = end - 1;
        while (end < count && (words[end] ^ words[start]) <= row_mask) end++;
        ICE__TRY(sort_round(sort, order + start, words + start, end - start, at, round + 1));
        if (start / POLL_ROWS != end / POLL_ROWS) ICE__TRY(ice__poll(sort->worker));
    }
    return NULL;
}

/* For one key that is one digit, which is checked sooner than it is packed. */
static bool is_sorted_already(const sorting *sort, size_t rows) {
    if (!sort->key_count || !is_last_digit(sort, (cursor){0})) return false;
    ice__sort_key key = *sort->keys;
    for (size_t done = 0, step = 32; done + 1 < rows;
         done += step - 1, step = ICE__MIN(2 * step, 2048)) {
        size_t count = ICE__MIN(step, rows - done);
        key.values.values = (char *)sort->keys->values.values + done * key.values.type->width;
        sort->kernels->load(&key, 0, NULL, count, sort->spare);
        if (!sort->kernels->never_fall(sort->spare, count)) return false;
    }
    return true;
}

static void number_rows(uint32_t *order, size_t rows) {
    for (uint32_t i = 0, end = (uint32_t)rows; i < end; i++) order[i] = i;
}

static ice_error *sort_all(const sorting *sort, uint32_t *order, uint64_t *words, size_t rows) {
    ICE__TRY(ice__bulk_claim(sort->worker, order, rows * sizeof *order));
    if (is_sorted_already(sort, rows)) {
        number_rows(order, rows);
        return NULL;
    }
    ICE__TRY(ice__bulk_claim(sort->worker, words, rows * sizeof *words));
    ICE__TRY(ice__bulk_claim(sort->worker, sort->spare, rows * sizeof *words));
    return sort_round(sort, order, words, rows, (cursor){0, NULL_FLAG_PART}, 0);
}

ice_error *ice__sort_rows(ice__worker *worker, const ice__sort_key *keys, size_t key_count,
                          size_t rows, uint32_t *order) {
    sorting sort = {.worker = worker,
                    .kernels = ICE__FOR_ISA(ice__digits, worker->run->settings.isa),
                    .keys = keys,
                    .key_count = key_count,
                    .row_bits = ice__bit_width(rows)};
    if (rows <= INSERTION_ROWS) {
        number_rows(order, rows);
        return merge_sort(&sort, 0, order, rows);
    }
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__sort_key *own_keys = ice__arena_copy(&worker->scratch, keys, key_count, sizeof *keys);
    ICE__NEED(sort.keys = own_keys);
    for (ice__sort_key *key = own_keys; key < own_keys + key_count; key++)
        if (key->values.valid && !memchr(key->values.valid, 0, rows)) key->values.valid = NULL;
    uint64_t *words = NULL;
    ICE__NEW(words, &worker->scratch, rows);
    ICE__NEW(sort.spare, &worker->scratch, rows);
    ICE__NEW(sort.counters, &worker->scratch, ICE__RADIX_COUNTERS);
    ice_error *error = sort_all(&sort, order, words, rows);
    ice__arena_rewind(&worker->scratch, mark);
    return error;
}
