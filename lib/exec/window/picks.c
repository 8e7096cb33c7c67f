/* The functions that give the value of another row: lag, lead, first, last and nth. */
#include "column/concat.h"
#include "exec/window/function.h"

/* In a list of rows: there is no such row, or the number that would name it is NULL. */
#define NO_ROW UINT32_MAX
#define UNKNOWN_ROW (UINT32_MAX - 1)

/* An argument on a stretch's rows: value `i & mask` is row i's, so a constant takes no room. */
typedef struct row_argument {
    ice__vector values;
    size_t mask;
} row_argument;

static ice_error *load_argument(const ice__window_function *self,
                                const ice__window_stretch *stretch, size_t arg, row_argument *out) {
    *out = (row_argument){self->term->args.items[arg]->value, 0};
    if (self->args[arg] == ICE__NONE) return NULL;
    out->mask = SIZE_MAX;
    return ice__stretch_load(stretch, self->args[arg], stretch->rows, &out->values);
}

/* Gives the first argument's values at `rows`, which it overwrites. */
static ice_error *take_rows(const ice__window_function *self, const ice__window_stretch *stretch,
                            uint32_t *rows, const row_argument *otherwise, ice__vector *out) {
    ice__arena *arena = &stretch->worker->scratch;
    size_t count = stretch->count;
    uint32_t first = UNKNOWN_ROW;
    int32_t last = -1;
    bool needs_null = false;
    for (size_t i = 0; i < count; i++) {
        first = ICE__MIN(first, rows[i]);
        last = ICE__MAX(last, (int32_t)rows[i]);
        needs_null |= rows[i] == UNKNOWN_ROW;
    }
    uint32_t reached = last < 0 ? 0 : (uint32_t)last + 1 - first;
    if (last < 0) first = 0;

    /* The choices are the rows reached, then the default or NULL, and then perhaps NULL. */
    ice__vector values, null, choices;
    ICE__TRY(ice__stretch_load(stretch, self->args[0], (ice__row_range){first, first + reached},
                               &values));
    ICE__TRY(ice__vector_nulls(arena, values.type, 1, &null));
    uint32_t mask = otherwise ? (uint32_t)otherwise->mask : 0,
             defaults = mask ? (uint32_t)count : 1;
    ice__piece pieces[] = {{&values, 0, reached},
                           {otherwise ? &otherwise->values : &null, 0, defaults},
                           {&null, 0, 1}};
    ICE__TRY(ice__vector_concat(arena, pieces, 2 + (size_t)needs_null, &choices));
    for (size_t i = 0; i < count; i++) {
        uint32_t absent = reached + (rows[i] == NO_ROW ? (uint32_t)i & mask : defaults);
        rows[i] = rows[i] >= UNKNOWN_ROW ? absent : rows[i] - first;
    }
    return ice__vector_take(arena, &choices, rows, count, out);
}

/* Moves each of `rows` by its number, if it stays within lows[i]..highs[i]-1. */
static void move_rows(uint32_t *restrict rows, size_t count, const row_argument *numbers,
                      int32_t direction, const uint32_t *lows, const uint32_t *highs) {
    const int64_t *values = numbers->values.values;
    const uint8_t *valid = numbers->values.valid;
    size_t mask = numbers->mask;
#define MOVE_ROWS(number)                                                                          \
    for (size_t i = 0; i < count; i++) {                                                           \
        int64_t far = ICE__MAX(ICE__MIN(number, INT32_MAX), -INT32_MAX);                           \
        uint32_t row = rows[i] + (uint32_t)((int32_t)far * direction);                             \
        rows[i] = row - lows[i] < highs[i] - lows[i] ? row : NO_ROW;                               \
    }
    if (mask) {
        MOVE_ROWS(values[i])
    } else {
        int64_t number = values[0];
        MOVE_ROWS(number)
    }
    for (size_t i = 0; valid && i < count; i++) rows[i] = valid[i & mask] ? rows[i] : UNKNOWN_ROW;
}

ice_error *ice__shift_rows(const ice__window_function *self, ice__window_stretch *stretch,
                           ice__vector *out) {
    const uint32_t *starts = NULL, *ends = NULL;
    uint32_t *rows = NULL, first = stretch->rows.first;
    size_t count = stretch->count;
    row_argument offsets, otherwise;
    ICE__TRY(ice__run_starts(stretch, ICE__PARTITIONS, &starts));
    ICE__TRY(ice__run_ends(stretch, ICE__PARTITIONS, &ends));
    ICE__TRY(load_argument(self, stretch, 1, &offsets));
    ICE__TRY(load_argument(self, stretch, 2, &otherwise));
    ICE__NEW(rows, &stretch->worker->scratch, count);
    for (size_t i = 0; i < count; i++) rows[i] = first + (uint32_t)i;
    move_rows(rows, count, &offsets, self->analytic == ICE__LAG ? -1 : 1, starts, ends);
    return take_rows(self, stretch, rows, &otherwise, out);
}

ice_error *ice__pick_in_frames(const ice__window_function *self, ice__window_stretch *stretch,
                               const ice__frames *frames, ice__vector *out) {
    bool from_end = self->analytic == ICE__LAST_VALUE;
    int64_t steps = from_end;
    row_argument numbers = {{ICE__TYPE(INT64), &steps}};
    if (self->analytic == ICE__NTH_VALUE) ICE__TRY(load_argument(self, stretch, 1, &numbers));
    uint32_t *rows =
        ice__arena_copy(&stretch->worker->scratch, from_end ? frames->highs : frames->lows,
                        stretch->count, sizeof *rows);
    ICE__NEED(rows);
    move_rows(rows, stretch->count, &numbers, from_end ? -1 : 1, frames->lows, frames->highs);
    return take_rows(self, stretch, rows, NULL, out);
}
