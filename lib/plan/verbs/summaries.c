/* The verbs that sum a table up: value_counts, topk, describe and info. */
#include <math.h>
#include <stdlib.h>

#include "column/cell.h"
#include "plan/catalog.h"
#include "plan/shorthand.h"

/* ---- Counts -----------------------------------------------------------------------------------
 */

/* The name of the metric: as given, or that of `by`, or like "a_b_count". */
static ice_error *metric_name(const ice__scope *scope, const ice_expr *arguments,
                              const ice_expr *keys, const char **out) {
    const ice_expr *by = ice__expr_option(arguments, "by");
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "name"), "name=", out));
    if (*out) return NULL;
    if (by) return ice__default_name(scope, by, out);
    ice__named_terms columns = {0};
    ICE__TRY(ice__bind_columns(scope, keys, &columns));
    ice__buffer name = {0};
    for (size_t i = 0; i < columns.terms.count; i++)
        ice__buffer_format(&name, "%s_", columns.names[i]);
    ice__buffer_put(&name, "count");
    ICE__NEED(*out = ice__buffer_finish(&name, scope->planner.arena));
    return NULL;
}

/* value_counts and topk, of the given columns or of whole rows. */
static ice_error *bind_counts(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice_expr *by = ice__expr_option(arguments, "by"), *k = ice__expr_option(arguments, "k");
    ice_expr *keys =
        ice__expr_argument(arguments, 0) ? ice_expr_retain(arguments) : ice__all_columns();
    const char *name = NULL;
    ice_error *error = metric_name(scope, arguments, keys, &name);
    if (error) {
        ice_expr_release(keys);
        return error;
    }
    /* The inner list keeps this verb's options from being taken for group_by's. */
    ice_table *chain = ice__then(ice__scope_input(scope), "group_by", ICE_LIST(keys));
    chain = ice__then(chain, "agg", ice_as(name, by ? ice_expr_retain(by) : ice_count(NULL)));
    if (strcmp(out->table->verb->name, "topk") == 0)
        chain = ice__then(chain, "order_by", ice_desc(ice_col(name)));
    if (k) chain = ice__then(chain, "limit", ice_expr_retain(k));
    return ice__lower_chain(scope, chain, out);
}

/* ---- A row for each column --------------------------------------------------------------------
 */

typedef enum statistic {
    NAME,
    POSITION,
    TYPE,
    NULLABLE,
    ROWS,
    NULLS,
    VALUES,
    NULL_SHARE,
    UNIQUE,
    MODE,
    MEAN,
    STD,
    LEAST,
    QUANTILE,
    GREATEST
} statistic;

/* A column of a report. */
typedef struct heading {
    const char *name;
    statistic statistic;
    double fraction; /* of a quantile */
} heading;

static bool applies_to(statistic which, const ice__type *type) {
    if (which == MODE) return type->kind == ICE__STRING;
    return which < MEAN || ice__is_numeric(type) || (which == MEAN && type->kind == ICE__BOOL);
}

/* With a timestamp's digits even if they are the usual six, as ibis reports a file's columns. */
static ice_expr *spell_type(ice__arena *arena, const ice__type *type) {
    bool is_usual_timestamp = type->kind == ICE__TIMESTAMP && type->unit == ICE__MICROSECONDS;
    const char *text = !is_usual_timestamp ? ice__type_spelling(arena, type)
                       : type->zone ? ice__arena_format(arena, "timestamp('%s', 6)", type->zone)
                                    : "timestamp(6)";
    return text ? ice_str(text) : ice__expr_failed(ice__out_of_memory());
}

static ice_expr *compute(const ice__scope *scope, heading what, size_t index) {
    const ice__field *field = &scope->inputs[0]->node->schema.fields[index];
    const char *name = field->name;
    if (!applies_to(what.statistic, field->type)) return ice_null();
    switch (what.statistic) {
    case NAME: return ice_str(name);
    case POSITION: return ice_i64((int64_t)index);
    case TYPE: return spell_type(scope->planner.arena, field->type);
    case NULLABLE: return ice_bool(true);
    case ROWS: return ice_count(NULL);
    case NULLS: return ice_sub(ice_count(NULL), ice_count(ice_col(name)));
    case VALUES: return ice_count(ice_col(name));
    case NULL_SHARE: return ice_mean(ice_isnull(ice_col(name)));
    case UNIQUE: return ice_nunique(ice_col(name));
    case MODE: return ice_call("mode", ice_col(name));
    case MEAN: return ice_mean(ice_col(name));
    case STD: return ice_std(ice_col(name));
    case LEAST: return ice_min(ice_col(name));
    case QUANTILE: return ICE__CALL("quantile", ice_col(name), ice_f64(what.fraction));
    default: return ice_max(ice_col(name));
    }
}

/* One pass over the table gives each statistic as a list, with an item for each column that is
 * `included` (NULL for all). The lists are then unnested side by side. */
static ice_error *lower_report(const ice__scope *scope, const heading *headings, size_t count,
                               const bool *included, ice__relation *out) {
    ice__expr_list lists = {0}, items = {0};
    for (size_t h = 0; h < count; h++) {
        for (size_t i = 0; i < scope->inputs[0]->node->schema.count; i++) {
            if (included && !included[i]) continue;
            ice_expr *item = compute(scope, headings[h], i);
            ice__expr_list_add(&items,
                               headings[h].statistic >= MEAN ? ice_cast(item, "float64") : item);
        }
        ice__expr_list_add(
            &lists, ice_as(headings[h].name, ice_call("array", ice__expr_list_finish(&items))));
    }
    out->chosen_by_type = true;
    ice_table *chain = ice__then(ice__scope_input(scope), "agg", ice__expr_list_finish(&lists));
    ice_expr *rows =
        ICE__CALL("select_across", ice__all_columns(), ice_call("unnest", ice__each_column()));
    return ice__lower_chain(scope, ice__then(chain, "select", rows), out);
}

static ice_error *bind_info(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    static const heading headings[] = {{"name", NAME},         {"type", TYPE},
                                       {"nullable", NULLABLE}, {"nulls", NULLS},
                                       {"non_nulls", VALUES},  {"null_frac", NULL_SHARE},
                                       {"pos", POSITION}};
    (void)arguments;
    return lower_report(scope, headings, ICE__COUNT(headings), NULL, out);
}

/* Such as "p25" and "p99.9", in any locale. */
static const char *percentile_name(ice__arena *arena, double fraction) {
    long millionths = lround(fraction * 1e8), rest = millionths % 1000000;
    int digits = 6;
    for (; digits && rest % 10 == 0; digits--) rest /= 10;
    return ice__arena_format(arena, "p%ld%s%.*ld", millionths / 1000000, rest ? "." : "", digits,
                             rest);
}

static int by_fraction(const void *a, const void *b) {
    double left = ((const heading *)a)->fraction, right = ((const heading *)b)->fraction;
    return (left > right) - (left < right);
}

/* Appends a heading for each quantile, in rising order. */
static ice_error *add_quantiles(const ice__scope *scope, ice__terms fractions, heading *headings,
                                size_t *count) {
    for (size_t i = 0; i < fractions.count; i++) {
        const ice__term *term = fractions.items[i];
        bool is_number = term->kind == ICE__TERM_CONSTANT && !ice__term_is_null(term) &&
                         ice__is_numeric(term->type);
        double fraction = is_number ? ice__cell_double(&term->value, 0) : -1;
        if (!(fraction >= 0 && fraction <= 1))
            return ice__fail(ICE_INVALID, "each quantile must be a number from 0 to 1");
        headings[*count + i] =
            (heading){percentile_name(scope->planner.arena, fraction), QUANTILE, fraction};
        ICE__NEED(headings[*count + i].name);
    }
    qsort(headings + *count, fractions.count, sizeof *headings, by_fraction);
    *count += fractions.count;
    return NULL;
}

static ice_error *bind_fractions(const ice__scope *scope, const ice_expr *given,
                                 ice__named_terms *out) {
    ice_expr *fractions =
        given ? ice_expr_retain(given) : ICE_LIST(ice_f64(0.25), ice_f64(0.5), ice_f64(0.75));
    ice_error *error = ice__bind_columns(scope, fractions, out);
    ice_expr_release(fractions);
    return error;
}

static ice_error *bind_describe(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    static const heading common[] = {{"name", NAME},  {"pos", POSITION}, {"type", TYPE},
                                     {"count", ROWS}, {"nulls", NULLS},  {"unique", UNIQUE}};
    static const heading numeric[] = {{"mean", MEAN}, {"std", STD}, {"min", LEAST}};
    ice__schema schema = scope->inputs[0]->node->schema;
    bool *included = NULL, has_text = false, has_numbers = false;
    ICE__NEW(included, scope->planner.arena, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        const ice__type *type = schema.fields[i].type;
        has_text |= applies_to(MODE, type);
        has_numbers |= applies_to(MEAN, type);
        included[i] = applies_to(MODE, type) || applies_to(MEAN, type);
    }
    if (!has_text && !has_numbers)
        return ice__fail(ICE_TYPE, "needs a column of numbers, text or booleans");

    ice__named_terms fractions = {0};
    heading *headings = NULL;
    size_t count = 0;
    ICE__TRY(bind_fractions(scope, ice__expr_option(arguments, "quantile"), &fractions));
    ICE__NEW(headings, scope->planner.arena, GREATEST + fractions.terms.count);
    for (size_t i = 0; i < ICE__COUNT(common); i++) headings[count++] = common[i];
    if (has_text) headings[count++] = (heading){"mode", MODE};
    if (has_numbers) {
        for (size_t i = 0; i < ICE__COUNT(numeric); i++) headings[count++] = numeric[i];
        ICE__TRY(add_quantiles(scope, ice__terms_of(fractions.terms), headings, &count));
        headings[count++] = (heading){"max", GREATEST};
    }
    return lower_report(scope, headings, count, included, out);
}

ice__verb_family ice__summary_verbs = {
    {"value_counts", 1, "name", false, bind_counts},
    {"topk", 1, "k,by,name", false, bind_counts},
    {"describe", 1, "quantile", false, bind_describe},
    {"info", 1, NULL, false, bind_info},
    {0},
};
