/* The verbs that are short for a filter: drop_null and sample. */
#include "column/cell.h"
#include "plan/catalog.h"
#include "plan/shorthand.h"

static ice_error *lower_filter(const ice__scope *scope, ice_expr *predicate, ice__relation *out) {
    return ice__lower_chain(scope, ice__then(ice__scope_input(scope), "filter", predicate), out);
}

static ice_error *bind_drop_null(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const char *how = "any";
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "how"), "how=", &how));
    if (strcmp(how, "any") != 0 && strcmp(how, "all") != 0)
        return ice__fail(ICE_INVALID, "how= must be \"any\" or \"all\", not \"%s\"", how);
    ice_expr *columns =
        ice__expr_argument(arguments, 0) ? ice_expr_retain(arguments) : ice__all_columns();
    ice_expr *present = ICE__CALL("select_across", columns, ice_notnull(ice__each_column()));
    return lower_filter(
        scope, ice_call(strcmp(how, "any") == 0 ? "select_if_all" : "select_if_any", present), out);
}

/* A number from 0 up to 1 that depends only on the seed and the row's position, so that threads
 * and batches play no part. */
static ice_expr *seeded_draw(int64_t seed) {
    ice_expr *position =
        ICE__CALL("xor", ice_call("row_number", NULL), ice_call("hash", ice_i64(seed)));
    ice_expr *bits = ICE__CALL("and", ice_call("hash", position), ice_i64((INT64_C(1) << 53) - 1));
    return ice_mul(bits, ice_f64(0x1p-53));
}

static ice_error *bind_sample(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice_expr *seed = ice__expr_option(arguments, "seed");
    const ice__vector *value = NULL;
    const char *method = "row";
    int64_t number = 0;
    ICE__TRY(ice__expr_integer(seed, "seed=", &number));
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "method"), "method=", &method));
    if (strcmp(method, "row") != 0 && strcmp(method, "block") != 0)
        return ice__fail(ICE_INVALID, "method= must be \"row\" or \"block\", not \"%s\"", method);
    ICE__TRY(ice__precompute(
        scope, ice_cast(ice_expr_retain(ice__expr_argument(arguments, 0)), "float64"), &value));
    double fraction = ice__is_valid(value, 0) ? ice__cell_double(value, 0) : -1;
    if (!(fraction >= 0 && fraction <= 1))
        return ice__fail(ICE_INVALID, "the fraction must be from 0 to 1");
    ice_expr *draw = ice__expr_is_absent(seed) ? ice_call("random", NULL) : seeded_draw(number);
    return lower_filter(scope, ice_lt(draw, ice_f64(fraction)), out);
}

ice__verb_family ice__thinning_verbs = {
    {"drop_null", 1, "how", false, bind_drop_null},
    {"sample", 1, "method,seed", false, bind_sample},
    {0},
};
