/* first, last, argmin, argmax, and min and max of wide values. A state is the best row so far: its
 * position plus 1, which is 0 until there is one, and then a cell for each argument. */
#include "column/cell.h"
#include "column/concat.h"
#include "kernel/aggregate/aggregates.h"
#include "kernel/keys.h"

/* A cell of at most 8 bytes ends after the first word of `value`. */
typedef struct cell {
    uint8_t valid;
    uint32_t capacity; /* of `text` */
    union {
        uint64_t words[2];
        const ice__vector *nested; /* one row */
    } value;
    char *text; /* kept for the next long string, so that replacing one seldom allocates */
} cell;

static size_t cell_size(const ice__type *type) { return type->width > 8 ? sizeof(cell) : 16; }

static cell *cell_of(const ice__best_row_options *options, char *state, size_t arg) {
    state += sizeof(uint64_t);
    for (size_t i = 0; i < arg; i++) state += cell_size(options->args.fields[i].type);
    return (cell *)state;
}

/* The cell as a vector of one row. Its value is copied to `room`, which is aligned for any type. */
static ice__vector view_of(cell *kept, const ice__type *type, ice__i128 *room) {
    if (ice__is_nested(type)) return *kept->value.nested;
    memcpy(room, kept->value.words, 8);
    if (type->width > 8) memcpy(room, kept->value.words, 16);
    return (ice__vector){type, room, &kept->valid};
}

static ice_error *keep_nested(cell *kept, ice__arena *heap, const ice__vector *vector, size_t row) {
    ice__vector *copy = NULL;
    ICE__NEW(copy, heap, 1);
    ICE__TRY(ice__vector_slice(heap, vector, row, copy));
    kept->value.nested = copy;
    return ice__vector_copy(heap, copy, 1, copy);
}

static ice_error *keep_text(cell *kept, ice__arena *heap, ice__string text) {
    if (text.length > ICE__INLINE_BYTES) {
        if (text.length > kept->capacity) {
            kept->capacity =
                (uint32_t)ICE__MAX(text.length, ICE__MIN(2 * (size_t)kept->capacity, UINT32_MAX));
            ICE__NEED(kept->text = ice__arena_bytes(heap, kept->capacity));
        }
        ice__copy_long_text(kept->text, text.pointer, text.length);
        text.pointer = kept->text;
    }
    memcpy(kept->value.words, &text, sizeof text);
    return NULL;
}

ICE__INLINE ice_error *keep_row(const ice__best_row_options *options, char *state, ice__arena *heap,
                                const ice__vector *args, size_t row, uint64_t position) {
    *(uint64_t *)state = position;
    state += sizeof position;
    for (const ice__vector *arg = args; arg < args + options->args.count;
         state += cell_size(arg->type), arg++) {
        cell *kept = (cell *)state;
        size_t width = arg->type->width;
        kept->valid = !arg->valid || arg->valid[row];
        if (ice__is_nested(arg->type))
            ICE__TRY(keep_nested(kept, heap, arg, row));
        else if (arg->type->storage == ICE__TEXT)
            ICE__TRY(keep_text(kept, heap, ((const ice__string *)arg->values)[row]));
        else if (width == 8)
            kept->value.words[0] = ((const uint64_t *)arg->values)[row];
        else
            memcpy(kept->value.words, (const char *)arg->values + row * width, width);
    }
    return NULL;
}

ICE__INLINE int compare_values(const ice__vector *arg, size_t row, cell *kept) {
    if (arg->type->storage == ICE__I64) {
        int64_t a = ((const int64_t *)arg->values)[row], b = (int64_t)kept->value.words[0];
        return (a > b) - (a < b);
    }
    if (arg->type->storage == ICE__F64) {
        double a = ((const double *)arg->values)[row], b = *(const double *)kept->value.words;
        if (a != b && !__builtin_isunordered(a, b)) return a < b ? -1 : 1;
    }
    if (arg->type->storage == ICE__TEXT)
        return ice__string_compare((const ice__string *)arg->values + row,
                                   (const ice__string *)kept->value.words);
    ice__i128 room = 0;
    ice__vector best = view_of(kept, arg->type, &room);
    return ice__cell_compare(arg, row, &best, 0);
}

ICE__INLINE bool is_better(const ice__best_row_options *options, char *state,
                           const ice__vector *args, size_t row, uint64_t position) {
    uint64_t kept_position = *(const uint64_t *)state;
    if (!kept_position) return true;
    for (const ice__best_row_key *key = options->keys; key < options->keys + options->key_count;
         key++) {
        cell *kept = cell_of(options, state, key->arg);
        const ice__vector *arg = &args[key->arg];
        bool valid = !arg->valid || arg->valid[row];
        int order = valid && kept->valid ? compare_values(arg, row, kept) : kept->valid - valid;
        if (order)
            return (order < 0) ^ (valid && kept->valid ? key->descending : key->nulls_first) ^
                   options->last;
    }
    return options->last ? position > kept_position : position < kept_position;
}

/* A word that rises with the value, though not always strictly. */
ICE__INLINE uint64_t rough_rank(ice__storage storage, const void *values, size_t row) {
    if (storage == ICE__I64) return ((const uint64_t *)values)[row] ^ (uint64_t)1 << 63;
    if (storage == ICE__I32) return ((const uint32_t *)values)[row] ^ (uint32_t)1 << 31;
    if (storage == ICE__F64) return ice__float_rank(((const double *)values)[row]);
    return __builtin_bswap32(ice__load_u32(((const ice__string *)values)[row].prefix));
}

ICE__INLINE size_t find_contenders_as(ice__storage storage, const ice__best_row_options *options,
                                      ice__states states, const ice__aggregate_input *input,
                                      uint32_t *restrict rows) {
    const ice__best_row_key *key = options->keys;
    const void *values = input->args[key->arg].values;
    const uint8_t *valid = input->args[key->arg].valid;
    const uint32_t *groups = input->groups;
    states.base = (char *)cell_of(options, states.base, key->arg);
    uint64_t flip = key->descending != options->last ? UINT64_MAX : 0;
    size_t count = 0;
    if (!groups && !valid && ICE__STATE(cell, states, 0)->valid) {
        uint64_t best = rough_rank(storage, ICE__STATE(cell, states, 0)->value.words, 0) ^ flip;
#pragma GCC unroll 4
        for (size_t row = 0, end = input->rows; row < end; row++) {
            if (ICE__UNLIKELY((rough_rank(storage, values, row) ^ flip) <= best))
                rows[count++] = (uint32_t)row;
        }
        return count;
    }
    for (size_t row = 0, end = input->rows; row < end; row++) {
        const cell *kept = ICE__STATE(cell, states, groups ? groups[row] : 0);
        bool is_behind = (rough_rank(storage, values, row) ^ flip) >
                         (rough_rank(storage, kept->value.words, 0) ^ flip);
        rows[count] = (uint32_t)row;
        count += !(is_behind & kept->valid & (valid ? valid[row] : 1));
    }
    return count;
}

/* Lists the rows that may beat their group's best. Most lose on a glance at the first key, which
 * takes no branch and so also overlaps the states' cache misses. */
static size_t find_contenders(const ice__best_row_options *options, ice__states states,
                              const ice__aggregate_input *input, uint32_t *rows) {
    switch (options->key_count ? input->args[options->keys->arg].type->storage : ICE__FIELDS) {
    case ICE__I32: return find_contenders_as(ICE__I32, options, states, input, rows);
    case ICE__I64: return find_contenders_as(ICE__I64, options, states, input, rows);
    case ICE__F64: return find_contenders_as(ICE__F64, options, states, input, rows);
    case ICE__TEXT: return find_contenders_as(ICE__TEXT, options, states, input, rows);
    default:
        for (size_t row = 0; row < input->rows; row++) rows[row] = (uint32_t)row;
        return input->rows;
    }
}

static ice_error *step(const ice__aggregator *self, ice__states states,
                       const ice__aggregate_input *input) {
    const ice__best_row_options options = *(const ice__best_row_options *)self->options;
    const ice__vector *args = input->args;
    const uint8_t *required =
        options.required_arg == ICE__NONE ? NULL : args[options.required_arg].valid;
    const uint64_t *positions = self->wants_position ? args[options.args.count].values : NULL;
    uint32_t *contenders = NULL;
    ICE__NEW(contenders, input->scratch, input->rows);
    size_t count = find_contenders(&options, states, input, contenders);
    for (size_t i = 0; i < count; i++) {
        /* From the end that wins when rows are in order, so that most are not kept on the way. */
        size_t row = contenders[options.last ? count - 1 - i : i];
        if (required && !required[row]) continue;
        char *state = ICE__STATE(char, states, input->groups ? input->groups[row] : 0);
        uint64_t position = positions ? positions[row] + 1 : 1;
        if (is_better(&options, state, args, row, position))
            ICE__TRY(keep_row(&options, state, states.heap, args, row, position));
    }
    return NULL;
}

static ice_error *merge(const ice__aggregator *self, ice__states into, const uint32_t *groups,
                        ice__states from, size_t count) {
    const ice__best_row_options *options = self->options;
    ice__vector args[ICE__MOST_BEST_ROW_ARGS];
    ice__i128 room[ICE__MOST_BEST_ROW_ARGS];
    for (size_t i = 0; i < count; i++) {
        char *other = ICE__STATE(char, from, i), *state = ICE__STATE(char, into, groups[i]);
        uint64_t position = *(const uint64_t *)other;
        if (!position) continue;
        for (size_t arg = 0; arg < options->args.count; arg++)
            args[arg] =
                view_of(cell_of(options, other, arg), options->args.fields[arg].type, &room[arg]);
        if (is_better(options, state, args, 0, position))
            ICE__TRY(keep_row(options, state, into.heap, args, 0, position));
    }
    return NULL;
}

static ice_error *nested_cells(const ice__aggregator *self, ice__states states, size_t count,
                               size_t arg, ice__arena *arena, ice__vector *out) {
    ice__vector null;
    ice__piece *rows = NULL;
    ICE__NEW(rows, arena, count);
    ICE__TRY(ice__vector_nulls(arena, out->type, 1, &null));
    for (size_t i = 0; i < count; i++) {
        const cell *kept = cell_of(self->options, ICE__STATE(char, states, i), arg);
        rows[i] = (ice__piece){kept->valid ? kept->value.nested : &null, 0, 1};
    }
    return count ? ice__vector_concat(arena, rows, count, out) : NULL;
}

/* One argument of each state's row. `out` has room for them, and for their validity. */
static ice_error *cells(const ice__aggregator *self, ice__states states, size_t count, size_t arg,
                        ice__arena *arena, ice__vector *out) {
    if (ice__is_nested(out->type)) return nested_cells(self, states, count, arg, arena, out);
    size_t width = out->type->width;
    for (size_t i = 0; i < count; i++) {
        const cell *kept = cell_of(self->options, ICE__STATE(char, states, i), arg);
        out->valid[i] = kept->valid;
        if (width == 8)
            ((uint64_t *)out->values)[i] = kept->value.words[0];
        else
            memcpy((char *)out->values + i * width, kept->value.words, width);
    }
    return NULL;
}

static ice_error *finish(const ice__aggregator *self, ice__states states, size_t count,
                         ice__arena *arena, ice__vector *out) {
    return cells(self, states, count, 0, arena, out);
}

ice_error *ice__best_row_save(const ice__aggregator *self, ice__states states, size_t count,
                              ice__arena *arena, ice__vector *out) {
    for (size_t i = 0; i < count; i++) out->valid[i] = *ICE__STATE(uint64_t, states, i) != 0;
    for (size_t arg = 0; arg < out->type->children.count; arg++) {
        ice__vector *field = &out->children[arg];
        ICE__TRY(ice__vector_nulls(arena, out->type->children.fields[arg].type, count, field));
        ICE__TRY(cells(self, states, count, arg, arena, field));
    }
    return NULL;
}

bool ice__is_best_row(const ice__aggregator *aggregator) { return aggregator->step == step; }

ice__aggregator ice__best_row(const ice__best_row_options *options, bool by_position) {
    ice__aggregator aggregator = {.state_size = sizeof(uint64_t),
                                  .wants_position = by_position,
                                  .step = step,
                                  .merge = merge,
                                  .finish = finish};
    for (size_t i = 0; i < options->args.count; i++)
        aggregator.state_size += cell_size(options->args.fields[i].type);
    return aggregator;
}
