/* Comparisons of vectors of any type. */
#include "kernel/scalar/compare.h"

#include "kernel/scalar/convert.h"
#include "kernel/scalar/logic.h"

void ice__compare(ice__isa isa, ice__comparison comparison, const ice__vector *left,
                  const ice__vector *right, size_t rows, uint8_t *out) {
    const ice__compare_loop_table *loops = ICE__FOR_ISA(ice__compare_loops, isa);
    ice__storage storage = left->type->storage;
    if (!loops->equal[storage]) {
        for (size_t row = 0; row < rows; row++) {
            int order = ice__cell_compare(left, row, right, right->constant ? 0 : row);
            out[row] = ice__comparison_holds(comparison, order);
        }
        return;
    }

    ice__vector whole = *left; /* a loop may take only one side as constant */
    whole.constant = left->constant && !right->constant;
    uint8_t flip = (comparison & (comparison - 1)) != 0;
    switch (flip ? ice__comparison_negated(comparison) : comparison) {
    case ICE__IS_EQUAL: loops->equal[storage](&whole, right, rows, flip, out); break;
    case ICE__IS_BELOW: loops->below[storage](&whole, right, rows, flip, out); break;
    default: loops->below[storage](right, &whole, rows, flip, out);
    }
}

/* Where an integer was rounded to the very double that it is compared with, decides again. */
static void break_ties(const ice__call *call, const ice__compare_options *options) {
    const int64_t exact = (int64_t)1 << 53;
    const ice__vector *integers = &call->args[2];
    int64_t low = integers->type->storage == ICE__U64 ? 0 : -exact;
    if (ICE__FOR_ISA(ice__convert_loops, call->isa)
            ->within(integers->values, call->rows, low, exact))
        return;

    const double *lefts = call->args[0].values, *rights = call->args[1].values;
    uint8_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        if (lefts[row] != rights[row] || !ice__is_valid(&call->args[options->rounded_side], row))
            continue;
        int order = (int)(ice__cell_integer(integers, row) - (ice__i128)lefts[row]);
        out[row] =
            ice__comparison_holds(options->comparison, options->rounded_side ? -order : order);
    }
}

ice_error *ice__compare_kernel(const ice__call *call) {
    const ice__compare_options *options = call->options;
    ice__compare(call->isa, options->comparison, &call->args[0], &call->args[1], call->rows,
                 call->out->values);
    if (call->arg_count > 2) break_ties(call, options);
    return NULL;
}

ice_error *ice__identical_kernel(const ice__call *call) {
    ICE__TRY(ice__compare_kernel(call));
    if (!call->args[0].valid && !call->args[1].valid) return NULL;
    const uint8_t *left, *right;
    ICE__TRY(ice__validity_flags(call->arena, &call->args[0], call->rows, &left));
    ICE__TRY(ice__validity_flags(call->arena, &call->args[1], call->rows, &right));
    ICE__FOR_ISA(ice__logic_loops, call->isa)
        ->identical(left, right, call->rows, call->out->values);
    return NULL;
}
