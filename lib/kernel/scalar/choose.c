/* Conditionals without branches: every argument is there for every row, and masks select. */
#include "kernel/scalar/choose.h"

#include "column/concat.h"
#include "kernel/scalar/compare.h"
#include "kernel/scalar/logic.h"

static bool is_null_constant(const ice__vector *vector) {
    return vector->constant && !ice__is_valid(vector, 0);
}

/* Spans can point into only one child, so the items of both sides go into a new one. */
static ice_error *blend_lists(ice__arena *arena, const uint8_t *flags, const ice__vector *chosen,
                              const ice__vector *others, size_t rows, ice__vector *out) {
    ICE__TRY(
        ice__vector_concat(arena, (ice__piece[]){{others, 0, rows}, {chosen, 0, rows}}, 2, out));
    uint32_t *picks;
    ICE__NEW(picks, arena, rows);
    for (size_t row = 0; row < rows; row++) picks[row] = (uint32_t)(row + flags[row] * rows);
    return ice__vector_take(arena, out, picks, rows, out);
}

static ice_error *blend_validity(ice__arena *arena, ice__isa isa, const uint8_t *flags,
                                 const ice__vector *chosen, const ice__vector *others, size_t rows,
                                 uint8_t **out) {
    *out = NULL;
    if (!others->valid && (!chosen->valid || chosen->valid == flags)) return NULL;
    const uint8_t *chosen_valid, *others_valid;
    ICE__TRY(ice__validity_flags(arena, chosen, rows, &chosen_valid));
    ICE__TRY(ice__validity_flags(arena, others, rows, &others_valid));
    ICE__NEW(*out, arena, rows);
    ICE__FOR_ISA(ice__logic_loops, isa)->blend(flags, chosen_valid, others_valid, 1, rows, *out);
    return NULL;
}

static ice_error *blend_values(ice__arena *arena, ice__isa isa, const uint8_t *flags,
                               const ice__vector *chosen, const ice__vector *others, size_t rows,
                               ice__vector *out) {
    const ice__type *type = chosen->type;
    if (is_null_constant(chosen) || is_null_constant(others)) {
        *out = is_null_constant(chosen) ? *others : *chosen;
        out->constant = false;
        out->dictionary_id = 0;
        return NULL;
    }
    if (type->storage == ICE__SPAN) return blend_lists(arena, flags, chosen, others, rows, out);
    ICE__TRY(ice__vector_new(arena, type, rows, out));
    out->ascii = chosen->ascii && others->ascii;
    ICE__FOR_ISA(ice__logic_loops, isa)
        ->blend(flags, chosen->values, others->values, type->width, rows, out->values);
    for (size_t i = 0; i < type->children.count; i++)
        ICE__TRY(ice__blend(arena, isa, flags, &chosen->children[i], &others->children[i], rows,
                            &out->children[i]));
    return NULL;
}

ice_error *ice__blend(ice__arena *arena, ice__isa isa, const uint8_t *flags,
                      const ice__vector *chosen, const ice__vector *others, size_t rows,
                      ice__vector *out) {
    ice__vector result;
    ICE__TRY(blend_values(arena, isa, flags, chosen, others, rows, &result));
    ICE__TRY(blend_validity(arena, isa, flags, chosen, others, rows, &result.valid));
    *out = result;
    return NULL;
}

/* Where a condition is true. `room` holds the answer if it has NULLs. */
static const uint8_t *truth(const ice__call *call, const ice__vector *condition, uint8_t *room) {
    if (!condition->valid) return condition->values;
    ICE__FOR_ISA(ice__logic_loops, call->isa)
        ->combine(ICE__AND, condition->values, condition->valid, call->rows, room);
    return room;
}

/* Labels are moved as 4-byte codes, and what reads them can work on the labels and not the rows. */
static ice_error *pick_cases(const ice__call *call, uint8_t *room) {
    size_t rows = call->rows;
    uint32_t *picks, otherwise = (uint32_t)(call->arg_count / 2);
    ICE__NEW(picks, call->arena, rows);
    for (size_t row = 0; row < rows; row++) picks[row] = otherwise;
    for (uint32_t i = otherwise; i-- > 0;)
        ICE__FOR_ISA(ice__logic_loops, call->isa)
            ->mark(truth(call, &call->args[(size_t)2 * i], room), i, rows, picks);
    *call->out = *(const ice__vector *)call->options;
    call->out->picks = picks;
    return NULL;
}

ice_error *ice__cases_kernel(const ice__call *call) {
    uint8_t *room;
    ICE__NEW(room, call->arena, call->rows);
    if (call->options) return pick_cases(call, room);
    *call->out = call->args[call->arg_count - 1];
    for (size_t i = call->arg_count - 1; i >= 2; i -= 2)
        ICE__TRY(ice__blend(call->arena, call->isa, truth(call, &call->args[i - 2], room),
                            &call->args[i - 1], call->out, call->rows, call->out));
    return NULL;
}

ice_error *ice__coalesce_kernel(const ice__call *call) {
    ice__vector *out = call->out;
    *out = call->args[0];
    for (size_t i = 1; i < call->arg_count && out->valid; i++)
        ICE__TRY(
            ice__blend(call->arena, call->isa, out->valid, out, &call->args[i], call->rows, out));
    return NULL;
}

ice_error *ice__extreme_kernel(const ice__call *call) {
    const ice__logic_loop_table *loops = ICE__FOR_ISA(ice__logic_loops, call->isa);
    ice__comparison displaces = *(const ice__comparison *)call->options;
    ice__vector *best = call->out;
    uint8_t *stays;
    ICE__NEW(stays, call->arena, call->rows);
    *best = call->args[0];
    for (size_t i = 1; i < call->arg_count; i++) {
        const ice__vector *next = &call->args[i];
        ice__compare(call->isa, displaces, next, best, call->rows, stays);
        if (next->valid) loops->combine(ICE__AND, stays, next->valid, call->rows, stays);
        if (best->valid)
            loops->combine(ICE__AND_NOT, best->valid, stays, call->rows, stays);
        else
            loops->flip(stays, 1, call->rows, stays);
        ICE__TRY(ice__blend(call->arena, call->isa, stays, best, next, call->rows, best));
    }
    return NULL;
}
