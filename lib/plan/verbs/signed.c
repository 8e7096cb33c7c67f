/* The verbs over signed rows: those of a table whose column `multiplicity` says how often each is
 * there. A table without that column has each of its rows once. */
#include "plan/verbs/signed.h"

#include "plan/catalog.h"
#include "plan/shorthand.h"

/* Sets `*column` to the multiplicities' place, or ICE__NONE. */
static ice_error *find_weights(const ice__scope *scope, size_t *column) {
    ice__schema schema = scope->inputs[0]->node->schema;
    *column = ice__schema_find(schema, ICE__MULTIPLICITY);
    if (*column == ICE__NONE || ice__is_integer(schema.fields[*column].type)) return NULL;
    return ice__fail(ICE_TYPE, "column \"" ICE__MULTIPLICITY "\" must hold integers, not %s",
                     ice__type_name(scope->planner.arena, schema.fields[*column].type));
}

static ice_expr *weights_at(size_t column) {
    if (column == ICE__NONE) return ice_cast(ice_i64(1), "int64");
    return ice_cast(ICE__CALL("fill_null", ice_col(ICE__MULTIPLICITY), ice_i64(0)), "int64");
}

static ice_expr *columns_but(const ice__scope *scope, size_t column) {
    ice__schema schema = scope->inputs[0]->node->schema;
    ice__expr_list columns = {0};
    for (size_t i = 0; i < schema.count; i++)
        if (i != column) ice__expr_list_add(&columns, ice_col(schema.fields[i].name));
    return ice__expr_list_finish(&columns);
}

static ice_table *with_last(const ice__scope *scope, size_t column, ice_expr *last) {
    return ice__then(ice__scope_input(scope), "select",
                     ICE_LIST(columns_but(scope, column), ice_as(ICE__MULTIPLICITY, last)));
}

static ice_error *bind_signed(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    (void)arguments;
    size_t column = 0;
    ICE__TRY(find_weights(scope, &column));
    return ice__lower_chain(scope, with_last(scope, column, weights_at(column)), out);
}

static ice_error *bind_negate(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    (void)arguments;
    size_t column = 0;
    ICE__TRY(find_weights(scope, &column));
    return ice__lower_chain(scope,
                            with_last(scope, column, ice_sub(ice_i64(0), weights_at(column))), out);
}

static ice_error *bind_multiplicities(ice__scope *scope, const ice_expr *arguments,
                                      ice__relation *out) {
    (void)arguments;
    size_t column = 0;
    ICE__TRY(find_weights(scope, &column));
    ice_table *chain = ice__scope_input(scope);
    if (scope->inputs[0]->node->schema.count > (column != ICE__NONE))
        chain = ice__then(chain, "group_by", columns_but(scope, column));
    ice_expr *total = column == ICE__NONE ? ice_count(NULL) : ice_sum(weights_at(column));
    chain = ice__then(chain, "agg", ice_as(ICE__MULTIPLICITY, total));
    if (column != ICE__NONE)
        chain = ice__then(chain, "filter", ice_ne(ice_col(ICE__MULTIPLICITY), ice_i64(0)));
    return ice__lower_chain(scope, chain, out);
}

static ice_error *bind_expand(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    (void)arguments;
    size_t column = 0;
    ICE__TRY(find_weights(scope, &column));
    ice_expr *copies = ICE__CALL("range", ice_i64(0), ice_call("copies", weights_at(column)));
    ice_table *chain =
        ice__then(with_last(scope, column, copies), "unnest", ice_col(ICE__MULTIPLICITY));
    return ice__lower_chain(scope, ice__then(chain, "drop", ice_col(ICE__MULTIPLICITY)), out);
}

ice__verb_family ice__signed_verbs = {
    {"signed", 1, NULL, false, bind_signed},
    {"negate", 1, NULL, false, bind_negate},
    {"multiplicities", 1, NULL, false, bind_multiplicities},
    {"expand", 1, NULL, false, bind_expand},
    {0},
};

/* Passes multiplicities on, unless one is negative. */
static ice_error *copies_kernel(const ice__call *call) {
    const int64_t *weights = call->args->values;
    for (size_t row = 0; row < call->rows; row++) {
        if (weights[row] < 0 && ice__is_valid(call->args, row))
            return ice__fail(ICE_VALUE, "a row with the multiplicity %lld cannot be written out",
                             (long long)weights[row]);
    }
    memcpy(call->out->values, weights, call->rows * sizeof *weights);
    return NULL;
}

static ice_error *bind_copies(ice__signature *call) {
    call->type = ICE__TYPE(INT64);
    call->kernel = copies_kernel;
    return call->args[0]->type->kind == ICE__INT64 ? NULL : ice__wrong_type(call, 0, "int64");
}

ice__function_family ice__signed_functions = {
    {"copies", "Copies", ICE__SCALAR, 1, 1, ICE__CAN_FAIL, bind_copies},
    {0},
};
