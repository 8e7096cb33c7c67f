/* Counts, sums and extremes of numbers. Without groups their loops vectorise. */
#include <math.h>

#include "column/cell.h"
#include "kernel/aggregate/aggregates.h"
#include "kernel/aggregate/sum_states.h"
#include "kernel/keys.h"
#include "kernel/masks.h"

#define MASKS (&ICE__FOR_THIS_ISA(ice__masks))

/* Runs BODY for each row, with `state` its group's and `present` 1 or 0. There is one loop for
 * values without NULLs and one, free of branches, for those with them. */
#define FOR_EACH_ROW(State, valid, BODY)                                                           \
    do {                                                                                           \
        const uint32_t *groups = input->groups;                                                    \
        size_t rows = input->rows;                                                                 \
        if (valid) {                                                                               \
            for (size_t row = 0; row < rows; row++) {                                              \
                State *state = ICE__STATE(State, states, groups[row]);                             \
                const uint64_t present = (valid)[row];                                             \
                BODY                                                                               \
            }                                                                                      \
        } else {                                                                                   \
            _Pragma("GCC unroll 4") for (size_t row = 0; row < rows; row++) {                      \
                State *state = ICE__STATE(State, states, groups[row]);                             \
                const uint64_t present = 1;                                                        \
                BODY                                                                               \
            }                                                                                      \
        }                                                                                          \
    } while (0)

#define DEFINE_MERGE(name, State, BODY)                                                            \
    static ice_error *name(const ice__aggregator *self, ice__states into, const uint32_t *groups,  \
                           ice__states from, size_t count) {                                       \
        (void)self;                                                                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            State *state = ICE__STATE(State, into, groups[i]);                                     \
            const State other = *ICE__STATE(State, from, i);                                       \
            BODY                                                                                   \
        }                                                                                          \
        return NULL;                                                                               \
    }

static size_t count_present(const uint8_t *valid, size_t rows) {
    return valid ? MASKS->count(valid, rows) : rows;
}

static void add_counts(ice__states states, const ice__aggregate_input *input,
                       const uint8_t *valid) {
    if (input->groups)
        FOR_EACH_ROW(uint64_t, valid, *state += present;);
    else
        *ICE__STATE(uint64_t, states, 0) += count_present(valid, input->rows);
}

static ice_error *step_count(const ice__aggregator *self, ice__states states,
                             const ice__aggregate_input *input) {
    (void)self;
    add_counts(states, input, input->args->valid);
    return NULL;
}

static ice_error *step_count_rows(const ice__aggregator *self, ice__states states,
                                  const ice__aggregate_input *input) {
    (void)self;
    add_counts(states, input, NULL);
    return NULL;
}

DEFINE_MERGE(merge_counts, uint64_t, *state += other;)

static double retract_count(const ice__aggregator *self, void *state,
                            const ice__exchange *exchange) {
    (void)self;
    *(uint64_t *)state -= *(const uint64_t *)exchange->gone;
    return 1;
}

static ice_error *finish_count(const ice__aggregator *self, ice__states states, size_t count,
                               ice__arena *arena, ice__vector *out) {
    (void)self, (void)arena;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)out->values)[i] = *ICE__STATE(uint64_t, states, i);
    return NULL;
}

/* The halves of a batch's values can be added up without overflow. */
static void add_integers(ice__integer_sum *state, const int64_t *values, const uint8_t *valid,
                         size_t rows) {
    uint64_t lows = 0, highs = 0, negatives = 0;
    for (size_t row = 0; row < rows; row++) {
        uint64_t value = (uint64_t)values[row] & (valid ? -(uint64_t)valid[row] : UINT64_MAX);
        lows += value & UINT32_MAX;
        highs += value >> 32;
        negatives += value >> 63;
    }
    ice__u128 total = lows + ((ice__u128)highs << 32) - ((ice__u128)negatives << 64);
    ice__add_integer(state, (int64_t)total);
    state->wraps += (int64_t)((total - (ice__u128)(ice__i128)(int64_t)total) >> 64);
    state->count += count_present(valid, rows);
}

/* A batch of values of up to 16 bits has a sum of 32, which fits twice the lanes. */
static bool add_narrow_integers(ice__integer_sum *state, const ice__vector *arg, size_t rows) {
    if (arg->valid || rows > INT16_MAX) return false;
    int32_t total = 0;
#define ADD_ALL(STORAGE, T)                                                                        \
    case ICE__##STORAGE:                                                                           \
        for (size_t row = 0; row < rows; row++) total += ((const T *)arg->values)[row];            \
        break;
    switch (arg->type->storage) {
        ADD_ALL(I8, int8_t)
        ADD_ALL(U8, uint8_t)
        ADD_ALL(I16, int16_t)
        ADD_ALL(U16, uint16_t)
    default: return false;
    }
    ice__add_integer(state, total);
    state->count += rows;
    return true;
}

static ice_error *integers_of(const ice__aggregate_input *input, const int64_t **out) {
    int64_t *room = NULL;
    if (input->args->type->width != sizeof *room) ICE__NEW(room, input->scratch, input->rows);
    *out = MASKS->widen(input->args, input->rows, room);
    return NULL;
}

#define FEW_GROUPS 16
#define COPIES 4
/* A value of this many bits leaves room in its word for a batch's sum and, above that, its count.
 */
#define SMALL_BITS 38
#define COUNT_SHIFT 52

/* With few groups, each addition would wait for the one before it. So consecutive rows go to
 * different copies of the sums. Returns false if the batch is not of that kind. */
static bool add_to_few_groups(ice__states states, const uint32_t *restrict groups,
                              const int64_t *restrict values, size_t rows) {
    if (rows < 8 * FEW_GROUPS || rows >> (64 - COUNT_SHIFT) ||
        (groups[0] | groups[1] | groups[2]) >= FEW_GROUPS)
        return false;
    const uint64_t bias = (uint64_t)1 << (SMALL_BITS - 1),
                   one_row = ((uint64_t)1 << COUNT_SHIFT) + bias;
    uint64_t value_bits = 0, sums[COPIES][FEW_GROUPS] = {{0}};
    uint32_t group_bits = 0;
    for (size_t row = 0; row < rows; row++) value_bits |= (uint64_t)values[row] + bias;
    for (size_t row = 0; row < rows; row++) group_bits |= groups[row];
    if (value_bits >> SMALL_BITS || group_bits >= FEW_GROUPS) return false;
    size_t row = 0;
    for (; row + COPIES <= rows; row += COPIES) {
        for (size_t copy = 0; copy < COPIES; copy++)
            sums[copy][groups[row + copy]] += (uint64_t)values[row + copy] + one_row;
    }
    for (; row < rows; row++) sums[0][groups[row]] += (uint64_t)values[row] + one_row;
    for (size_t group = 0; group < FEW_GROUPS; group++) {
        uint64_t both = 0;
        for (size_t copy = 0; copy < COPIES; copy++) both += sums[copy][group];
        uint64_t count = both >> COUNT_SHIFT;
        if (!count) continue;
        ice__add_integer(ICE__STATE(ice__integer_sum, states, group),
                         (int64_t)(both - count * one_row));
        ICE__STATE(ice__integer_sum, states, group)->count += count;
    }
    return true;
}

static ice_error *step_integer_sum(const ice__aggregator *self, ice__states states,
                                   const ice__aggregate_input *input) {
    (void)self;
    const uint8_t *valid = input->args->valid;
    const int64_t *values = NULL;
    if (!input->groups &&
        add_narrow_integers(ICE__STATE(ice__integer_sum, states, 0), input->args, input->rows))
        return NULL;
    ICE__TRY(integers_of(input, &values));
    if (input->groups && !valid && add_to_few_groups(states, input->groups, values, input->rows))
        return NULL;
    if (input->groups)
        FOR_EACH_ROW(ice__integer_sum, valid,
                     ice__add_integer(state, values[row] & -(int64_t)present);
                     state->count += present;);
    else
        add_integers(ICE__STATE(ice__integer_sum, states, 0), values, valid, input->rows);
    return NULL;
}

DEFINE_MERGE(merge_integer_sums, ice__integer_sum, ice__add_integer(state, other.low);
             state->count += other.count; state->wraps += other.wraps;)

static ice_error *sum_overflow(const ice__aggregator *self, ice__arena *arena, long double total) {
    const ice__sum_options *options = self->options;
    return ice__fail(ICE_VALUE, "overflow: a sum of about %.0Lf does not fit %s",
                     total / (long double)ice__power_of_ten(options->scale),
                     ice__type_name(arena, self->type));
}

/* Stores an exact total, or its mean, as the aggregate's type. */
ICE__INLINE ice_error *store_total(const ice__aggregator *self, ice__i128 total, uint64_t count,
                                   ice__arena *arena, ice__vector *out, size_t row) {
    const ice__sum_options *options = self->options;
    ice__storage storage = self->type->storage;
    out->valid[row] = count != 0;
    if (storage == ICE__F64) {
        double sum = total == (int64_t)total ? (double)(int64_t)total : (double)total;
        double scale = options->scale ? (double)ice__power_of_ten(options->scale) : 1;
        ((double *)out->values)[row] = sum / ((double)(int64_t)count * scale);
        return NULL;
    }
    if (options->mean && count) total /= count;
    bool fits = storage == ICE__I64   ? total == (int64_t)total
                : storage == ICE__U64 ? total == (uint64_t)total
                                      : total == (int64_t)total ||
                                            (total < ice__power_of_ten(ICE__MAX_DECIMAL_DIGITS) &&
                                             total > -ice__power_of_ten(ICE__MAX_DECIMAL_DIGITS));
    if (!fits) return sum_overflow(self, arena, (long double)total);
    if (storage == ICE__I128)
        ((ice__i128 *)out->values)[row] = total;
    else
        ((int64_t *)out->values)[row] = (int64_t)total;
    return NULL;
}

static double retract_integer_sum(const ice__aggregator *self, void *state,
                                  const ice__exchange *exchange) {
    (void)self;
    ice__integer_sum *total = state;
    const ice__integer_sum *gone = exchange->gone;
    if (__builtin_sub_overflow(total->low, gone->low, &total->low))
        total->wraps += gone->low < 0 ? 1 : -1;
    total->wraps -= gone->wraps;
    total->count -= gone->count;
    return 1;
}

static ice_error *finish_integer_sum(const ice__aggregator *self, ice__states states, size_t count,
                                     ice__arena *arena, ice__vector *out) {
    for (size_t i = 0; i < count; i++) {
        const ice__integer_sum *state = ICE__STATE(ice__integer_sum, states, i);
        ICE__TRY(store_total(self, state->low + state->wraps * ((ice__i128)1 << 64), state->count,
                             arena, out, i));
    }
    return NULL;
}

static ice_error *step_wide_sum(const ice__aggregator *self, ice__states states,
                                const ice__aggregate_input *input) {
    (void)self;
    const uint8_t *valid = input->args->valid;
    const ice__i128 *values = input->args->values;
    if (input->groups) {
        FOR_EACH_ROW(ice__wide_sum, valid, ice__add_wide(state, values[row] & -(ice__i128)present);
                     state->count += present;);
        return NULL;
    }
    ice__wide_sum total = *ICE__STATE(ice__wide_sum, states, 0);
    for (size_t row = 0; row < input->rows; row++)
        ice__add_wide(&total, !valid || valid[row] ? values[row] : 0);
    total.count += count_present(valid, input->rows);
    *ICE__STATE(ice__wide_sum, states, 0) = total;
    return NULL;
}

DEFINE_MERGE(merge_wide_sums, ice__wide_sum, ice__add_wide(state, other.low);
             state->count += other.count; state->wraps += other.wraps;)

static double retract_wide_sum(const ice__aggregator *self, void *state,
                               const ice__exchange *exchange) {
    (void)self;
    ice__wide_sum *total = state;
    const ice__wide_sum *gone = exchange->gone;
    ice__i128 rest = 0;
    if (__builtin_sub_overflow(total->low, gone->low, &rest))
        total->wraps += gone->low < 0 ? 1 : -1;
    *total = (ice__wide_sum){rest, total->count - gone->count, total->wraps - gone->wraps};
    return 1;
}

static ice_error *finish_wide_sum(const ice__aggregator *self, ice__states states, size_t count,
                                  ice__arena *arena, ice__vector *out) {
    for (size_t i = 0; i < count; i++) {
        const ice__wide_sum *state = ICE__STATE(ice__wide_sum, states, i);
        if (state->wraps)
            return sum_overflow(self, arena,
                                (long double)state->low + (long double)state->wraps * 0x1p128L);
        ICE__TRY(store_total(self, state->low, state->count, arena, out, i));
    }
    return NULL;
}

/* The sum and the count, which one vector addition updates. */
typedef double float_sum __attribute__((vector_size(16), aligned(8)));

ICE__INLINE double masked(double value, uint64_t present) {
    uint64_t bits = ice__load_u64(&value) & -present;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The lanes are spelled out so that every instruction set adds in the same order. */
#define LANES 16

ICE__INLINE double add_floats(const double *values, const uint8_t *valid, size_t rows) {
    double lanes[LANES] = {0}, total = 0;
    size_t row = 0;
    for (; row + LANES <= rows; row += LANES) {
        for (size_t i = 0; i < LANES; i++)
            lanes[i] += valid ? masked(values[row + i], valid[row + i]) : values[row + i];
    }
    for (size_t i = 0; i < LANES; i++) total += lanes[i];
    for (; row < rows; row++) total += masked(values[row], !valid || valid[row]);
    return total;
}

static ice_error *step_float_sum(const ice__aggregator *self, ice__states states,
                                 const ice__aggregate_input *input) {
    (void)self;
    const uint8_t *valid = input->args->valid;
    const double *values = input->args->values;
    if (input->groups)
        FOR_EACH_ROW(float_sum, valid,
                     *state += ((float_sum){masked(values[row], present), masked(1, present)}););
    else
        *ICE__STATE(float_sum, states, 0) += (float_sum){
            valid ? add_floats(values, valid, input->rows) : add_floats(values, NULL, input->rows),
            (double)count_present(valid, input->rows)};
    return NULL;
}

DEFINE_MERGE(merge_float_sums, float_sum, *state += other;)

/* A sum's error is in proportion to the mass of its values, of which those that stay have at least
 * their own sum's worth. */
static double retract_float_sum(const ice__aggregator *self, void *state,
                                const ice__exchange *exchange) {
    (void)self;
    float_sum *total = state;
    *total -= *(const float_sum *)exchange->gone;
    if ((*total)[1] == 0) {
        (*total)[0] = 0;
        return 1;
    }
    double rest = fabs((*total)[0]);
    if (!isfinite(rest + exchange->gone_mass)) return INFINITY;
    if (exchange->gone_mass <= exchange->come_mass || exchange->gone_mass == 0) return 1;
    return (rest + exchange->gone_mass) / (rest + exchange->come_mass);
}

static ice_error *finish_float_sum(const ice__aggregator *self, ice__states states, size_t count,
                                   ice__arena *arena, ice__vector *out) {
    (void)arena;
    bool mean = ((const ice__sum_options *)self->options)->mean;
    for (size_t i = 0; i < count; i++) {
        float_sum state = *ICE__STATE(float_sum, states, i);
        out->valid[i] = state[1] != 0;
        ((double *)out->values)[i] = mean ? state[0] / state[1] : state[0];
    }
    return NULL;
}

/* Extremes and bit operations work on words, spelled so that 0 changes nothing: a value's rank as
 * an unsigned number for max, and the complement of that for min; likewise for "or" and "and". */
typedef struct word_state {
    uint64_t word, seen;
} word_state;

typedef enum word_operation { GREATER, EITHER, DIFFERING } word_operation;

#define SIGN_BIT ((uint64_t)1 << 63)

ICE__INLINE uint64_t combine(word_operation operation, uint64_t a, uint64_t b) {
    return operation == GREATER ? ICE__MAX(a, b) : operation == EITHER ? a | b : a ^ b;
}

static uint64_t flipped_bits(const ice__type *type, word_operation operation, bool complement) {
    bool is_signed = operation == GREATER && type->storage <= ICE__I64;
    return (is_signed ? SIGN_BIT : 0) ^ (complement ? UINT64_MAX : 0);
}

static ice_error *words_of(const ice__aggregate_input *input, const uint64_t **out) {
    const ice__vector *arg = input->args;
    if (!ice__is_float(arg->type)) return integers_of(input, (const int64_t **)out);
    uint64_t *restrict ranks = NULL;
    const double *doubles = arg->values;
    const float *singles = arg->values;
    bool wide = arg->type->storage == ICE__F64;
    ICE__NEW(ranks, input->scratch, input->rows);
    for (size_t row = 0, rows = input->rows; row < rows; row++)
        ranks[row] = ice__float_rank(wide ? doubles[row] : singles[row]);
    *out = ranks;
    return NULL;
}

ICE__INLINE ice_error *step_words(ice__states states, const ice__aggregate_input *input,
                                  word_operation operation, bool complement) {
    const uint8_t *valid = input->args->valid;
    const uint64_t *words = NULL, flip = flipped_bits(input->args->type, operation, complement);
    ICE__TRY(words_of(input, &words));
    if (input->groups) {
        FOR_EACH_ROW(word_state, valid,
                     state->word = combine(operation, state->word, (words[row] ^ flip) & -present);
                     state->seen = valid ? state->seen | present : 1;);
        return NULL;
    }
    word_state *state = ICE__STATE(word_state, states, 0);
    uint64_t word = state->word;
    for (size_t row = 0, rows = input->rows; row < rows; row++)
        word = combine(operation, word,
                       (words[row] ^ flip) & (valid ? -(uint64_t)valid[row] : UINT64_MAX));
    *state = (word_state){word, state->seen || count_present(valid, input->rows)};
    return NULL;
}

/* The word can stay if other rows than those that go gave it, or those that come give it again. */
static double retract_words(word_state *state, const ice__exchange *exchange,
                            word_operation operation) {
    const word_state *gone = exchange->gone, *come = exchange->come;
    if (!gone->seen || (operation == GREATER && gone->word < state->word)) return 1;
    if (operation == DIFFERING) state->word ^= gone->word;
    bool is_restored =
        operation == DIFFERING || combine(operation, gone->word, come->word) == come->word;
    return come->seen && is_restored ? 1 : INFINITY;
}

static void finish_words(ice__states states, size_t count, uint64_t flip, ice__vector *out) {
    for (size_t i = 0; i < count; i++) {
        const word_state *state = ICE__STATE(word_state, states, i);
        uint64_t word = state->seen ? state->word ^ flip : 0;
        out->valid[i] = state->seen != 0;
        switch (out->type->storage) {
#define STORE_INTEGER(STORAGE, T)                                                                  \
    case ICE__##STORAGE:                                                                           \
        ((T *)out->values)[i] = (T)word;                                                           \
        break;
#define STORE_FLOAT(STORAGE, T)                                                                    \
    case ICE__##STORAGE: ((T *)out->values)[i] = (T)ice__float_of_rank(word); break;
            ICE__INTEGER_STORAGES(STORE_INTEGER)
            ICE__FLOAT_STORAGES(STORE_FLOAT)
        default: break;
        }
    }
}

#define DEFINE_WORD_AGGREGATE(name, operation, complement)                                         \
    static ice_error *step_##name(const ice__aggregator *self, ice__states states,                 \
                                  const ice__aggregate_input *input) {                             \
        (void)self;                                                                                \
        return step_words(states, input, operation, complement);                                   \
    }                                                                                              \
    DEFINE_MERGE(merge_##name, word_state,                                                         \
                 state->word = combine(operation, state->word, other.word);                        \
                 state->seen |= other.seen;)                                                       \
    static double retract_##name(const ice__aggregator *self, void *state,                         \
                                 const ice__exchange *exchange) {                                  \
        (void)self;                                                                                \
        return retract_words(state, exchange, operation);                                          \
    }                                                                                              \
    static ice_error *finish_##name(const ice__aggregator *self, ice__states states, size_t count, \
                                    ice__arena *arena, ice__vector *out) {                         \
        (void)arena;                                                                               \
        finish_words(states, count, flipped_bits(self->type, operation, complement), out);         \
        return NULL;                                                                               \
    }

DEFINE_WORD_AGGREGATE(min, GREATER, true)
DEFINE_WORD_AGGREGATE(max, GREATER, false)
DEFINE_WORD_AGGREGATE(bit_and, EITHER, true)
DEFINE_WORD_AGGREGATE(bit_or, EITHER, false)
DEFINE_WORD_AGGREGATE(bit_xor, DIFFERING, false)

#define WITH_STATE(State, stepper, merger, finisher, retracter)                                    \
    {                                                                                              \
        .state_size = sizeof(State), .step = (stepper), .merge = (merger), .finish = (finisher),   \
        .retract = (retracter)                                                                     \
    }
#define ON_WORDS(name)                                                                             \
    WITH_STATE(word_state, step_##name, merge_##name, finish_##name, retract_##name)

const ice__total_aggregators ICE__FOR_THIS_ISA(ice__totals) = {
    .count = WITH_STATE(uint64_t, step_count, merge_counts, finish_count, retract_count),
    .count_rows = WITH_STATE(uint64_t, step_count_rows, merge_counts, finish_count, retract_count),
    .integer_sum = WITH_STATE(ice__integer_sum, step_integer_sum, merge_integer_sums,
                              finish_integer_sum, retract_integer_sum),
    .wide_sum = WITH_STATE(ice__wide_sum, step_wide_sum, merge_wide_sums, finish_wide_sum,
                           retract_wide_sum),
    .float_sum = WITH_STATE(float_sum, step_float_sum, merge_float_sums, finish_float_sum,
                            retract_float_sum),
    .min = ON_WORDS(min),
    .max = ON_WORDS(max),
    .bit_and = ON_WORDS(bit_and),
    .bit_or = ON_WORDS(bit_or),
    .bit_xor = ON_WORDS(bit_xor),
};
