/* The rows of the aggregate functions. */
#include "kernel/aggregate/aggregates.h"

#include "column/cell.h"
#include "plan/catalog.h"

static const ice__total_aggregators *totals(const ice__signature *call) {
    return ICE__FOR_ISA(ice__totals, call->planner->isa);
}

static bool is_named(const ice__signature *call, const char *name) {
    return strcmp(call->function->name, name) == 0;
}

static ice_error *set_options(ice__signature *call, const void *options, size_t size) {
    ICE__NEED(call->options = ice__arena_copy(call->planner->arena, options, 1, size));
    return NULL;
}

static ice_error *cast_argument(ice__signature *call, size_t arg, const ice__type *type) {
    return ice__term_cast(call->planner, call->args[arg], type, false, &call->args[arg]);
}

static bool counts_as_number(const ice__type *type) { return type->kind <= ICE__DECIMAL; }

static ice_error *need_float(ice__signature *call, size_t arg) {
    if (!counts_as_number(call->args[arg]->type)) return ice__wrong_type(call, arg, "a number");
    return cast_argument(call, arg, ICE__TYPE(FLOAT64));
}

static ice_error *bind_count(ice__signature *call) {
    call->type = ICE__TYPE(INT64);
    call->distinct = !is_named(call, "count");
    call->aggregator = call->arg_count && !is_named(call, "nunique_rows")
                           ? totals(call)->count
                           : totals(call)->count_rows;
    return NULL;
}

static ice_error *bind_sum(ice__signature *call) {
    const ice__type *type = call->args[0]->type;
    ice__sum_options options = {is_named(call, "mean"), type->scale};
    bool keeps_type = type->kind == ICE__DURATION ||
                      (options.mean && (type->kind == ICE__TIMESTAMP || type->kind == ICE__TIME));
    if (!counts_as_number(type) && !keeps_type) return ice__wrong_type(call, 0, "a number");
    call->type = keeps_type                            ? type
                 : options.mean || ice__is_float(type) ? ICE__TYPE(FLOAT64)
                 : type->kind == ICE__DECIMAL
                     ? ice__decimal_type(call->planner->arena, ICE__MAX_DECIMAL_DIGITS, type->scale)
                 : type->kind == ICE__UINT64 ? type
                                             : ICE__TYPE(INT64);
    ICE__NEED(call->type);
    if (ice__is_float(type)) ICE__TRY(cast_argument(call, 0, ICE__TYPE(FLOAT64)));
    if (type->kind == ICE__UINT64) {
        ICE__NEED(type = ice__decimal_type(call->planner->arena, ICE__MAX_DECIMAL_DIGITS, 0));
        ICE__TRY(cast_argument(call, 0, type));
    }
    call->aggregator = ice__is_float(type)          ? totals(call)->float_sum
                       : type->storage == ICE__I128 ? totals(call)->wide_sum
                                                    : totals(call)->integer_sum;
    return set_options(call, &options, sizeof options);
}

/* The aggregate reads its arguments and then its order keys. */
static ice_error *use_best_row(ice__signature *call, ice__best_row_options options,
                               bool by_position) {
    ice__arena *arena = call->planner->arena;
    size_t count = call->arg_count + call->order.count;
    if (count > ICE__MOST_BEST_ROW_ARGS)
        return ice__fail(ICE_UNSUPPORTED, "is ordered by over %d keys",
                         ICE__MOST_BEST_ROW_ARGS - 1);
    ice__field *fields = NULL;
    ICE__NEW(fields, arena, count);
    for (size_t i = 0; i < count; i++)
        fields[i] = (ice__field){
            "",
            (i < call->arg_count ? call->args[i] : call->order.items[i - call->arg_count])->type};
    options.args = (ice__schema){fields, count};
    ICE__NEED(options.keys =
                  ice__arena_copy(arena, options.keys, options.key_count, sizeof *options.keys));
    call->type = call->args[0]->type;
    call->aggregator = ice__best_row(&options, by_position);
    return set_options(call, &options, sizeof options);
}

static ice_error *bind_extreme(ice__signature *call) {
    bool is_max = is_named(call, "max") || is_named(call, "any");
    if (is_named(call, "any") || is_named(call, "all")) {
        if (call->args[0]->type->kind > ICE__BOOL) return ice__wrong_type(call, 0, "a boolean");
        ICE__TRY(cast_argument(call, 0, ICE__TYPE(BOOL)));
    }
    call->type = call->args[0]->type;
    if (!ice__stored_as_integer(call->type) && !ice__is_float(call->type))
        return use_best_row(
            call, (ice__best_row_options){.keys = &(ice__best_row_key){0, is_max}, .key_count = 1},
            false);
    call->aggregator = is_max ? totals(call)->max : totals(call)->min;
    return NULL;
}

static ice_error *bind_negated(ice__signature *call) {
    const ice__term *positive = NULL;
    ICE__TRY(
        ice__term_call(call->planner, call->function->data, ICE__TERMS(call->args[0]), &positive));
    return ice__term_call(call->planner, "not", ICE__TERMS(positive), &call->rewritten);
}

static ice_error *bind_synonym(ice__signature *call) {
    return ice__term_call(call->planner, call->function->data,
                          (ice__terms){call->args, call->arg_count}, &call->rewritten);
}

static ice_error *bind_bits(ice__signature *call) {
    call->type = call->args[0]->type;
    if (!ice__is_integer(call->type)) return ice__wrong_type(call, 0, "an integer");
    call->aggregator = is_named(call, "bit_and")  ? totals(call)->bit_and
                       : is_named(call, "bit_or") ? totals(call)->bit_or
                                                  : totals(call)->bit_xor;
    return NULL;
}

static ice_error *bind_moments(ice__signature *call) {
    const char *how = "sample";
    size_t columns = call->function->min_args;
    ICE__TRY(ice__constant_text(call, columns, &how));
    ice__moment_options options = {*(const ice__statistic *)call->function->data,
                                   strcmp(how, "sample") == 0};
    if (!options.of_sample && strcmp(how, "pop") != 0)
        return ice__fail(ICE_INVALID, "how= must be \"sample\" or \"pop\", not \"%s\"", how);
    for (size_t i = 0; i < columns; i++) ICE__TRY(need_float(call, i));
    call->type = ICE__TYPE(FLOAT64);
    call->aggregator = is_named(call, "kurtosis") ? ice__kurtosis
                       : columns == 2             ? ice__two_column_moments
                                                  : ice__one_column_moments;
    call->arg_count = columns;
    call->variant = options.of_sample ? 0 : 1;
    return set_options(call, &options, sizeof options);
}

static ice_error *bind_of_floats(ice__signature *call) {
    call->type = ICE__TYPE(FLOAT64);
    call->aggregator = *(const ice__aggregator *)call->function->data;
    return need_float(call, 0);
}

static ice_error *bind_first(ice__signature *call) {
    bool include_null = false;
    ICE__TRY(ice__constant_bool(call, 1, &include_null));
    call->arg_count = 1;
    call->variant = include_null;
    ice__best_row_key *keys = NULL;
    ICE__NEW(keys, call->planner->arena, call->order.count);
    for (size_t i = 0; i < call->order.count; i++)
        keys[i] = (ice__best_row_key){i + 1, call->order.items[i]->descending,
                                      call->order.items[i]->nulls_first};
    ice__best_row_options options = {.keys = keys,
                                     .key_count = call->order.count,
                                     .last = is_named(call, "last"),
                                     .required_arg = include_null ? ICE__NONE : 0};
    return use_best_row(call, options, true);
}

static ice_error *bind_arg_extreme(ice__signature *call) {
    call->order.count = 0;
    ice__best_row_key key = {1, is_named(call, "argmax")};
    return use_best_row(
        call, (ice__best_row_options){.keys = &key, .key_count = 1, .required_arg = ICE__NONE},
        true);
}

/* Has the executor hand each group's values over in order. */
static ice_error *use_sorted_values(ice__signature *call, ice__aggregator aggregator) {
    const ice__term **key = ice__arena_alloc(call->planner->arena, 1, sizeof(void *));
    ICE__NEED(key);
    call->type = call->args[0]->type;
    call->aggregator = aggregator;
    call->order = (ice__terms){key, 1};
    return ice__term_make(
        call->planner, &(ice__term){ICE__TERM_SORT_KEY, call->type, .args = {call->args, 1}}, key);
}

static ice_error *bind_mode(ice__signature *call) { return use_sorted_values(call, ice__mode); }

/* A list of fractions gives a list of quantiles. */
static ice_error *bind_quantiles(ice__signature *call, const ice__vector *list) {
    ice__span fractions = *(const ice__span *)list->values;
    ice__term_list quantiles = {0};
    for (size_t i = 0; i < fractions.length; i++) {
        ice__vector fraction;
        const ice__term *term = NULL;
        ICE__TRY(ice__vector_slice(call->planner->arena, list->children, fractions.start + i,
                                   &fraction));
        ICE__TRY(ice__term_constant(call->planner, &fraction, &term));
        ICE__TRY(ice__term_call(call->planner, "quantile", ICE__TERMS(call->args[0], term), &term));
        ICE__TRY(ice__term_list_add(call->planner->arena, &quantiles, term));
    }
    const ice__term *all = NULL, *any = NULL, *null = NULL;
    ICE__TRY(ice__term_call(call->planner, "array", ice__terms_of(quantiles), &all));
    call->rewritten = all;
    if (!quantiles.count) return NULL;
    ICE__TRY(ice__term_call(call->planner, "notnull", ICE__TERMS(quantiles.items[0]), &any));
    ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(NULL), NULL, &null));
    return ice__term_call(call->planner, "cases", ICE__TERMS(any, all, null), &call->rewritten);
}

static ice_error *bind_quantile(ice__signature *call) {
    const ice__term *last = call->args[call->arg_count - 1];
    if (call->arg_count == 2 && last->kind == ICE__TERM_CONSTANT && last->type->kind == ICE__LIST)
        return bind_quantiles(call, &last->value);
    double fraction = call->arg_count == 1 ? 0.5 : -1;
    ICE__TRY(ice__constant_double(call, 1, &fraction));
    if (!(fraction >= 0 && fraction <= 1))
        return ice__fail(ICE_INVALID, "the quantile must be from 0 to 1");
    call->arg_count = 1;
    call->variant = ice__load_u64(&fraction);
    ICE__TRY(set_options(call, &fraction, sizeof fraction));
    if (!ice__is_numeric(call->args[0]->type))
        return use_sorted_values(call, ice__discrete_quantile);
    call->type = ICE__TYPE(FLOAT64);
    call->aggregator = ice__interpolated_quantile;
    return need_float(call, 0);
}

static ice_error *bind_collect(ice__signature *call) {
    bool include_null = false;
    ICE__TRY(ice__constant_bool(call, 1, &include_null));
    call->arg_count = 1;
    call->variant = include_null;
    call->aggregator = ice__collect;
    ICE__NEED(call->type = ice__list_type(call->planner->arena, call->args[0]->type));
    return set_options(call, &include_null, sizeof include_null);
}

static ice_error *bind_group_concat(ice__signature *call) {
    const char *text = ",";
    ICE__TRY(ice__constant_text(call, 1, &text));
    ice__string separator = ice__string_from(text, strlen(text));
    call->arg_count = 1;
    call->variant = ice__digest_of(text, strlen(text)).low;
    call->type = ICE__TYPE(STRING);
    call->aggregator = ice__group_concat;
    ICE__TRY(cast_argument(call, 0, call->type));
    return set_options(call, &separator, sizeof separator);
}

static const ice__statistic variance = ICE__VARIANCE, deviation = ICE__DEVIATION,
                            covariance = ICE__COVARIANCE, correlation = ICE__CORRELATION;

#define ORDERED ICE__TAKES_ORDER

ice__function_family ice__aggregate_functions = {
    {"count", "Count", ICE__AGGREGATE, 0, 1, 0, bind_count},
    {"nunique", "CountDistinct", ICE__AGGREGATE, 1, 1, 0, bind_count},
    {"nunique_rows", "CountDistinctStar", ICE__AGGREGATE, 1, ICE__ANY_COUNT, 0, bind_count},
    {"approx_nunique", "ApproxCountDistinct", ICE__AGGREGATE, 1, 1, 0, bind_synonym, "nunique"},
    {"sum", "Sum", ICE__AGGREGATE, 1, 1, 0, bind_sum},
    {"mean", "Mean", ICE__AGGREGATE, 1, 1, 0, bind_sum},
    {"min", "Min", ICE__AGGREGATE, 1, 1, 0, bind_extreme},
    {"max", "Max", ICE__AGGREGATE, 1, 1, 0, bind_extreme},
    {"any", "Any", ICE__AGGREGATE, 1, 1, 0, bind_extreme},
    {"all", "All", ICE__AGGREGATE, 1, 1, 0, bind_extreme},
    {"notany", "NotAny", ICE__AGGREGATE, 1, 1, 0, bind_negated, "any"},
    {"notall", "NotAll", ICE__AGGREGATE, 1, 1, 0, bind_negated, "all"},
    {"bit_and", "BitAnd", ICE__AGGREGATE, 1, 1, 0, bind_bits},
    {"bit_or", "BitOr", ICE__AGGREGATE, 1, 1, 0, bind_bits},
    {"bit_xor", "BitXor", ICE__AGGREGATE, 1, 1, 0, bind_bits},
    {"var", "Variance", ICE__AGGREGATE, 1, 2, 0, bind_moments, &variance, "value,how"},
    {"std", "StandardDev", ICE__AGGREGATE, 1, 2, 0, bind_moments, &deviation, "value,how"},
    {"kurtosis", "Kurtosis", ICE__AGGREGATE, 1, 2, 0, bind_moments, &variance, "value,how"},
    {"skewness", "Skewness", ICE__AGGREGATE, 1, 1, 0, bind_of_floats, &ice__skewness},
    {"product", "Product", ICE__AGGREGATE, 1, 1, 0, bind_of_floats, &ice__product},
    {"cov", "Covariance", ICE__AGGREGATE, 2, 3, 0, bind_moments, &covariance, "value,right,how"},
    {"corr", "Correlation", ICE__AGGREGATE, 2, 3, 0, bind_moments, &correlation, "value,right,how"},
    {"first", "First", ICE__AGGREGATE, 1, 2, ORDERED, bind_first, NULL, "value,include_null"},
    {"last", "Last", ICE__AGGREGATE, 1, 2, ORDERED, bind_first, NULL, "value,include_null"},
    {"arbitrary", "Arbitrary", ICE__AGGREGATE, 1, 1, ORDERED, bind_first},
    {"argmin", "ArgMin", ICE__AGGREGATE, 2, 2, ORDERED, bind_arg_extreme, NULL, "value,key"},
    {"argmax", "ArgMax", ICE__AGGREGATE, 2, 2, ORDERED, bind_arg_extreme, NULL, "value,key"},
    {"median", "Median", ICE__AGGREGATE, 1, 1, 0, bind_quantile},
    {"approx_median", "ApproxMedian", ICE__AGGREGATE, 1, 1, 0, bind_synonym, "median"},
    {"quantile", "Quantile", ICE__AGGREGATE, 2, 2, 0, bind_quantile, NULL, "value,quantile"},
    {"approx_quantile", "ApproxQuantile", ICE__AGGREGATE, 2, 2, 0, bind_synonym, "quantile",
     "value,quantile"},
    {"mode", "Mode", ICE__AGGREGATE, 1, 1, 0, bind_mode},
    {"collect", "ArrayCollect", ICE__AGGREGATE, 1, 2, ORDERED, bind_collect, NULL,
     "value,include_null"},
    {"group_concat", "GroupConcat", ICE__AGGREGATE, 1, 2, ORDERED, bind_group_concat, NULL,
     "value,sep"},
    {0},
};
