/* Variance and its kin. A state sums distances from a centre, which needs no division a row. Sums
 * of squares lose digits when the centre is far from the mean, so it moves there whenever the count
 * has doubled. */
#include <math.h>

#include "kernel/aggregate/aggregates.h"

typedef struct axis {
    double centre, sum, squares;
} axis;

/* With one column, a state ends after `x`. */
typedef struct moments {
    uint64_t count;
    axis x, y;
    double products;
} moments;

static void shift_axis(axis *self, double count, double centre) {
    double shift = centre - self->centre;
    self->squares += shift * (count * shift - 2 * self->sum);
    self->sum -= count * shift;
    self->centre = centre;
}

static void move_centre(moments *self, bool paired, double x, double y) {
    double count = (double)self->count;
    if (paired) {
        double dx = x - self->x.centre, dy = y - self->y.centre;
        self->products += count * dx * dy - dx * self->y.sum - dy * self->x.sum;
        shift_axis(&self->y, count, y);
    }
    shift_axis(&self->x, count, x);
}

static void centre_on_mean(moments *self, bool paired) {
    double count = (double)self->count;
    move_centre(self, paired, self->x.centre + self->x.sum / count,
                paired ? self->y.centre + self->y.sum / count : 0);
}

ICE__INLINE void add_row(moments *self, bool paired, double x, double y) {
    if (ICE__UNLIKELY(!(self->count & (self->count - 1)))) {
        if (self->count)
            centre_on_mean(self, paired);
        else
            self->x.centre = x;
        if (paired && !self->count) self->y.centre = y;
    }
    self->count++;
    x -= self->x.centre;
    self->x.sum += x;
    self->x.squares += x * x;
    if (!paired) return;
    y -= self->y.centre;
    self->y.sum += y;
    self->y.squares += y * y;
    self->products += x * y;
}

static void merge_one(moments *self, moments other, bool paired, size_t size) {
    if (!self->count)
        memcpy(self, &other, size);
    else if (other.count) {
        /* The larger keeps its centre, which is then near enough to the mean of both. */
        if (other.count > self->count)
            move_centre(self, paired, other.x.centre, other.y.centre);
        else
            move_centre(&other, paired, self->x.centre, paired ? self->y.centre : 0);
        self->count += other.count;
        self->x.sum += other.x.sum;
        self->x.squares += other.x.squares;
        if (paired) {
            self->y.sum += other.y.sum;
            self->y.squares += other.y.squares;
            self->products += other.products;
        }
        centre_on_mean(self, paired);
    }
}

/* Rows without groups or NULLs. Their first gives a rough centre, that the mean, and then the sums
 * are taken around the mean. The lanes are independent, so the additions overlap. */
ICE__INLINE moments moments_of_run(const double *x, const double *y, size_t rows, bool paired) {
    enum { LANES = 4 };
    moments all = {rows, {x[0]}, {paired ? y[0] : 0}};
    size_t whole = rows - rows % LANES;
    for (int pass = 0; pass < 2; pass++) {
        double sums[2][LANES] = {{0}}, squares[2][LANES] = {{0}}, products[LANES] = {0};
        double x_centre = all.x.centre, y_centre = all.y.centre;
#define ADD_TO_LANE(row, lane)                                                                     \
    double dx = x[row] - x_centre, dy = paired ? y[row] - y_centre : 0;                            \
    sums[0][lane] += dx, squares[0][lane] += dx * dx;                                              \
    if (paired) sums[1][lane] += dy, squares[1][lane] += dy * dy, products[lane] += dx * dy;
        for (size_t row = 0; row < whole; row += LANES) {
            for (size_t lane = 0; lane < LANES; lane++) {
                ADD_TO_LANE(row + lane, lane)
            }
        }
        for (size_t row = whole; row < rows; row++) {
            ADD_TO_LANE(row, 0)
        }
        all = (moments){rows, {x_centre}, {y_centre}};
        for (size_t lane = 0; lane < LANES; lane++) {
            all.x.sum += sums[0][lane], all.x.squares += squares[0][lane];
            all.y.sum += sums[1][lane], all.y.squares += squares[1][lane];
            all.products += products[lane];
        }
        if (!pass) centre_on_mean(&all, paired);
    }
    return all;
}

ICE__INLINE ice_error *step_rows(ice__states states, const ice__aggregate_input *input, bool paired,
                                 size_t size) {
    const double *x = input->args[0].values, *y = input->args[paired].values;
    const uint8_t *x_valid = input->args[0].valid, *y_valid = input->args[paired].valid;
    const uint32_t *groups = input->groups;
    size_t rows = input->rows;
    if (x_valid || y_valid) {
        /* Leaves out the NULLs, without a branch. */
        double *xs = NULL, *ys = NULL;
        uint32_t *owners = NULL;
        ICE__NEW(xs, input->scratch, rows);
        ICE__NEW(ys, input->scratch, rows);
        ICE__NEW(owners, input->scratch, rows);
        if (!x_valid) x_valid = y_valid;
        if (!y_valid) y_valid = x_valid;
        rows = 0;
        for (size_t row = 0, end = input->rows; row < end; row++) {
            xs[rows] = x[row];
            if (paired) ys[rows] = y[row];
            if (groups) owners[rows] = groups[row];
            rows += x_valid[row] & y_valid[row];
        }
        x = xs, y = paired ? ys : xs, groups = groups ? owners : NULL;
    }
    for (size_t row = 0; groups && row < rows; row++)
        add_row(ICE__STATE(moments, states, groups[row]), paired, x[row], y[row]);
    if (!groups && rows)
        merge_one(ICE__STATE(moments, states, 0), moments_of_run(x, y, rows, paired), paired, size);
    return NULL;
}

static bool is_paired(const ice__aggregator *self) { return self->state_size == sizeof(moments); }

static double growth_of_error(double squares_before, double squares_after) {
    if (!isfinite(squares_before) || squares_after < 0) return INFINITY;
    return squares_before <= squares_after ? 1 : squares_before / squares_after;
}

static double retract(const ice__aggregator *self, void *state, const ice__exchange *exchange) {
    bool paired = is_paired(self);
    moments before = {0}, gone = {0}, come = {0};
    memcpy(&before, state, self->state_size);
    memcpy(&gone, exchange->gone, self->state_size);
    memcpy(&come, exchange->come, self->state_size);
    if (!gone.count) return 1;
    if (gone.count >= before.count) {
        memset(state, 0, self->state_size);
        return 1;
    }
    centre_on_mean(&before, paired);
    move_centre(&gone, paired, before.x.centre, before.y.centre);
    moments rest = {before.count - gone.count,
                    {before.x.centre, before.x.sum - gone.x.sum, before.x.squares - gone.x.squares},
                    {before.y.centre, before.y.sum - gone.y.sum, before.y.squares - gone.y.squares},
                    before.products - gone.products};
    centre_on_mean(&rest, paired);
    memcpy(state, &rest, self->state_size);
    merge_one(&rest, come, paired, self->state_size);
    return ICE__MAX(growth_of_error(before.x.squares, rest.x.squares),
                    growth_of_error(before.y.squares, rest.y.squares));
}

static ice_error *step(const ice__aggregator *self, ice__states states,
                       const ice__aggregate_input *input) {
    return is_paired(self) ? step_rows(states, input, true, self->state_size)
                           : step_rows(states, input, false, self->state_size);
}

static moments load(const ice__aggregator *self, ice__states states, size_t group) {
    moments state = {0};
    memcpy(&state, ICE__STATE(moments, states, group), self->state_size);
    return state;
}

static ice_error *merge(const ice__aggregator *self, ice__states into, const uint32_t *groups,
                        ice__states from, size_t count) {
    for (size_t i = 0; i < count; i++)
        merge_one(ICE__STATE(moments, into, groups[i]), load(self, from, i), is_paired(self),
                  self->state_size);
    return NULL;
}

static double spread(axis of, double count) {
    double squares = of.squares - of.sum * of.sum / count;
    return squares < 0 ? 0 : squares;
}

static ice_error *finish(const ice__aggregator *self, ice__states states, size_t count,
                         ice__arena *arena, ice__vector *out) {
    (void)arena;
    const ice__moment_options *options = self->options;
    bool of_sample = options->of_sample && options->statistic != ICE__CORRELATION;
    for (size_t i = 0; i < count; i++) {
        moments state = load(self, states, i);
        double n = (double)state.count, x = spread(state.x, n);
        double products = state.products - state.x.sum * state.y.sum / n;
        double result = (is_paired(self) ? products : x) / (n - of_sample);
        if (options->statistic == ICE__DEVIATION) result = sqrt(result);
        if (options->statistic == ICE__CORRELATION) {
            double scale = sqrt(x) * sqrt(spread(state.y, n));
            result = scale == 0 ? NAN : products / scale;
        }
        ((double *)out->values)[i] = result;
        out->valid[i] = state.count > of_sample;
    }
    return NULL;
}

const ice__aggregator ice__one_column_moments = {.state_size = offsetof(moments, y),
                                                 .step = step,
                                                 .merge = merge,
                                                 .finish = finish,
                                                 .retract = retract};
const ice__aggregator ice__two_column_moments = {.state_size = sizeof(moments),
                                                 .step = step,
                                                 .merge = merge,
                                                 .finish = finish,
                                                 .retract = retract};

/* For excess kurtosis: the mean, and the sums of powers of the distances from it. */
typedef struct powers {
    double count, mean, second, third, fourth;
} powers;

static void join_powers(powers *a, powers b) {
    if (b.count == 0) return;
    double n = a->count + b.count, gap = b.mean - a->mean, p = a->count / n, q = b.count / n;
    double weight = n * p * q * gap * gap;
    a->fourth += b.fourth + weight * gap * gap * (p * p - p * q + q * q) +
                 6 * gap * gap * (p * p * b.second + q * q * a->second) +
                 4 * gap * (p * b.third - q * a->third);
    a->third += b.third + weight * gap * (p - q) + 3 * gap * (p * b.second - q * a->second);
    a->second += b.second + weight;
    a->mean += q * gap;
    a->count = n;
}

static ice_error *step_powers(const ice__aggregator *self, ice__states states,
                              const ice__aggregate_input *input) {
    (void)self;
    const double *values = input->args->values;
    for (size_t i = 0; i < input->rows; i++)
        join_powers(ICE__STATE(powers, states, input->groups ? input->groups[i] : 0),
                    (powers){ice__is_valid(input->args, i), values[i]});
    return NULL;
}

static ice_error *merge_powers(const ice__aggregator *self, ice__states into,
                               const uint32_t *groups, ice__states from, size_t count) {
    (void)self;
    for (size_t i = 0; i < count; i++)
        join_powers(ICE__STATE(powers, into, groups[i]), *ICE__STATE(powers, from, i));
    return NULL;
}

static ice_error *finish_kurtosis(const ice__aggregator *self, ice__states states, size_t count,
                                  ice__arena *arena, ice__vector *out) {
    (void)arena;
    bool of_sample = ((const ice__moment_options *)self->options)->of_sample;
    for (size_t i = 0; i < count; i++) {
        powers state = *ICE__STATE(powers, states, i);
        double n = state.count, ratio = n * state.fourth / (state.second * state.second);
        ((double *)out->values)[i] =
            of_sample ? (n - 1) * ((n + 1) * ratio - 3 * (n - 1)) / ((n - 2) * (n - 3)) : ratio - 3;
        out->valid[i] = n > (of_sample ? 3 : 1) && state.second != 0;
    }
    return NULL;
}

const ice__aggregator ice__kurtosis = {.state_size = sizeof(powers),
                                       .step = step_powers,
                                       .merge = merge_powers,
                                       .finish = finish_kurtosis};

static ice_error *finish_skewness(const ice__aggregator *self, ice__states states, size_t count,
                                  ice__arena *arena, ice__vector *out) {
    (void)self, (void)arena;
    for (size_t i = 0; i < count; i++) {
        powers state = *ICE__STATE(powers, states, i);
        double n = state.count;
        ((double *)out->values)[i] =
            n * sqrt(n - 1) / (n - 2) * state.third / pow(state.second, 1.5);
        out->valid[i] = n > 2;
    }
    return NULL;
}

const ice__aggregator ice__skewness = {.state_size = sizeof(powers),
                                       .step = step_powers,
                                       .merge = merge_powers,
                                       .finish = finish_skewness};

typedef struct product {
    double value;
    uint64_t has_value;
} product;

static void multiply(product *into, product by) {
    if (by.has_value) *into = (product){into->has_value ? into->value * by.value : by.value, true};
}

static ice_error *step_product(const ice__aggregator *self, ice__states states,
                               const ice__aggregate_input *input) {
    (void)self;
    const double *values = input->args->values;
    for (size_t i = 0; i < input->rows; i++)
        multiply(ICE__STATE(product, states, input->groups ? input->groups[i] : 0),
                 (product){values[i], ice__is_valid(input->args, i)});
    return NULL;
}

static ice_error *merge_products(const ice__aggregator *self, ice__states into,
                                 const uint32_t *groups, ice__states from, size_t count) {
    (void)self;
    for (size_t i = 0; i < count; i++)
        multiply(ICE__STATE(product, into, groups[i]), *ICE__STATE(product, from, i));
    return NULL;
}

static ice_error *finish_products(const ice__aggregator *self, ice__states states, size_t count,
                                  ice__arena *arena, ice__vector *out) {
    (void)self, (void)arena;
    for (size_t i = 0; i < count; i++) {
        ((double *)out->values)[i] = ICE__STATE(product, states, i)->value;
        out->valid[i] = ICE__STATE(product, states, i)->has_value != 0;
    }
    return NULL;
}

const ice__aggregator ice__product = {.state_size = sizeof(product),
                                      .step = step_product,
                                      .merge = merge_products,
                                      .finish = finish_products};
