#include "kernel/aggregate/signed.h"

#include <math.h>

#include "kernel/aggregate/sum_states.h"
#include "kernel/masks.h"

static const ice__total_aggregators *totals_of(const ice__aggregator *self) {
    return ICE__FOR_ISA(ice__totals, self->isa);
}

ICE__INLINE int64_t weight_at(const int64_t *weights, const uint8_t *valid, size_t row) {
    return (weights ? weights[row] : 1) & (valid ? -(int64_t)valid[row] : -1);
}

static ice_error *step_count(const ice__aggregator *self, ice__states states,
                             const ice__aggregate_input *input, const int64_t *weights) {
    if (!weights) return self->step(self, states, input);
    const uint8_t *valid = self->step == totals_of(self)->count.step ? input->args->valid : NULL;
    for (size_t row = 0; row < input->rows; row++)
        *ICE__STATE(uint64_t, states, input->groups[row]) +=
            (uint64_t)weight_at(weights, valid, row);
    return NULL;
}

static ice_error *step_integer_sum(const ice__aggregator *self, ice__states states,
                                   const ice__aggregate_input *input, const int64_t *weights) {
    if (!weights) return self->step(self, states, input);
    int64_t *room = NULL;
    ICE__NEW(room, input->scratch, input->rows);
    const int64_t *values =
        ICE__FOR_ISA(ice__masks, self->isa)->widen(input->args, input->rows, room);
    for (size_t row = 0; row < input->rows; row++) {
        ice__integer_sum *state = ICE__STATE(ice__integer_sum, states, input->groups[row]);
        int64_t weight = weight_at(weights, input->args->valid, row);
        ice__i128 product = (ice__i128)values[row] * weight;
        ice__add_integer(state, (int64_t)product);
        state->wraps += (int64_t)((product - (int64_t)product) >> 64);
        state->count += (uint64_t)weight;
    }
    return NULL;
}

static ice_error *step_wide_sum(const ice__aggregator *self, ice__states states,
                                const ice__aggregate_input *input, const int64_t *weights) {
    if (!weights) return self->step(self, states, input);
    const ice__i128 *values = input->args->values;
    for (size_t row = 0; row < input->rows; row++) {
        ice__wide_sum *state = ICE__STATE(ice__wide_sum, states, input->groups[row]);
        int64_t weight = weight_at(weights, input->args->valid, row);
        ice__i128 product = 0;
        if (__builtin_mul_overflow(values[row], weight, &product))
            return ice__fail(ICE_VALUE, "overflow: a sum does not fit %s",
                             ice__type_name(input->scratch, self->type));
        ice__add_wide(state, product);
        state->count += (uint64_t)weight;
    }
    return NULL;
}

typedef struct float_sum {
    ice__exact_sum sum;
    int64_t count;
} float_sum;

static ice_error *step_float_sum(const ice__aggregator *self, ice__states states,
                                 const ice__aggregate_input *input, const int64_t *weights) {
    (void)self;
    const double *values = input->args->values;
    const uint8_t *valid = input->args->valid;
    for (size_t row = 0, rows = input->rows; row < rows; row++) {
        float_sum *state = ICE__STATE(float_sum, states, input->groups[row]);
        int64_t weight = weight_at(weights, valid, row);
        if (!weight) continue;
        state->count += weight;
        ICE__TRY(ice__exact_sum_add(&state->sum, states.heap->memory, values[row], weight));
    }
    return NULL;
}

static ice_error *finish_float_sum(const ice__aggregator *self, ice__states states, size_t count,
                                   ice__arena *arena, ice__vector *out) {
    (void)arena;
    bool mean = ((const ice__sum_options *)self->options)->mean;
    for (size_t i = 0; i < count; i++) {
        const float_sum *state = ICE__STATE(float_sum, states, i);
        double sum = ice__exact_sum_value(&state->sum);
        out->valid[i] = state->count != 0;
        ((double *)out->values)[i] = mean ? sum / (double)state->count : sum;
    }
    return NULL;
}

/* A state of moments is the first two of these sums, or for two columns all, and then a count. */
enum { X, XX, Y, YY, XY, PAIRED_SUMS };

static size_t sum_count(const ice__aggregator *self) {
    return self->state_size == ice__two_column_moments.state_size ? PAIRED_SUMS : Y;
}

static ice_error *add_product(ice__exact_sum *sum, ice__memory *memory, double a, double b,
                              int64_t weight) {
    double product = a * b;
    ICE__TRY(ice__exact_sum_add(sum, memory, product, weight));
    return isfinite(product) ? ice__exact_sum_add(sum, memory, fma(a, b, -product), weight) : NULL;
}

static ice_error *step_moments(const ice__aggregator *self, ice__states states,
                               const ice__aggregate_input *input, const int64_t *weights) {
    ice__memory *memory = states.heap->memory;
    size_t count = sum_count(self);
    const ice__vector *first = input->args, *second = &input->args[count == PAIRED_SUMS];
    for (size_t row = 0; row < input->rows; row++) {
        ice__exact_sum *sums = ICE__STATE(ice__exact_sum, states, input->groups[row]);
        int64_t weight = weight_at(weights, first->valid, row);
        if (!weight || !ice__is_valid(second, row)) continue;
        double x = ((const double *)first->values)[row], y = ((const double *)second->values)[row];
        *(int64_t *)(sums + count) += weight;
        ICE__TRY(ice__exact_sum_add(&sums[X], memory, x, weight));
        ICE__TRY(add_product(&sums[XX], memory, x, x, weight));
        if (count != PAIRED_SUMS) continue;
        ICE__TRY(ice__exact_sum_add(&sums[Y], memory, y, weight));
        ICE__TRY(add_product(&sums[YY], memory, y, y, weight));
        ICE__TRY(add_product(&sums[XY], memory, x, y, weight));
    }
    return NULL;
}

/* The variance, times the square of the count. Only squares that underflow can make it negative. */
static double spread(const ice__exact_sum *sum, int64_t count) {
    double squares = ice__exact_comoment(sum + 1, sum, sum, count);
    return squares < 0 ? 0 : squares;
}

static double statistic_of(const ice__moment_options *options, const ice__exact_sum *sums,
                           int64_t count) {
    double divisor = (double)count * (double)(count - options->of_sample);
    if (options->statistic == ICE__VARIANCE) return spread(&sums[X], count) / divisor;
    if (options->statistic == ICE__DEVIATION) return sqrt(spread(&sums[X], count) / divisor);
    double products = ice__exact_comoment(&sums[XY], &sums[X], &sums[Y], count);
    if (options->statistic == ICE__COVARIANCE) return products / divisor;
    double scale = sqrt(spread(&sums[X], count)) * sqrt(spread(&sums[Y], count));
    return scale == 0 ? NAN : products / scale;
}

static ice_error *finish_moments(const ice__aggregator *self, ice__states states, size_t count,
                                 ice__arena *arena, ice__vector *out) {
    (void)arena;
    const ice__moment_options *options = self->options;
    for (size_t i = 0; i < count; i++) {
        const ice__exact_sum *sums = ICE__STATE(ice__exact_sum, states, i);
        int64_t rows = *(const int64_t *)(sums + sum_count(self));
        ((double *)out->values)[i] = statistic_of(options, sums, rows);
        out->valid[i] = rows > (options->of_sample && options->statistic != ICE__CORRELATION);
    }
    return NULL;
}

ice__signed_aggregator ice__signed_aggregator_of(const ice__aggregator *original) {
    const ice__total_aggregators *totals = totals_of(original);
    ice__signed_aggregator twin = {original->state_size, .finish = original->finish};
    if (original->step == totals->count.step || original->step == totals->count_rows.step)
        twin.step = step_count;
    if (original->step == totals->integer_sum.step) twin.step = step_integer_sum;
    if (original->step == totals->wide_sum.step) twin.step = step_wide_sum;
    if (original->step == totals->float_sum.step)
        return (ice__signed_aggregator){sizeof(float_sum), 1, step_float_sum, finish_float_sum};
    if (original->step != ice__one_column_moments.step) return twin;
    size_t sums = sum_count(original);
    return (ice__signed_aggregator){sums * sizeof(ice__exact_sum) + sizeof(int64_t), sums,
                                    step_moments, finish_moments};
}
