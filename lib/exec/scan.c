/* Scans, and what a filter above one can tell the source about the rows it wants. */
#include <math.h>

#include "column/cell.h"
#include "exec/operator.h"
#include "exec/progress.h"
#include "io/memory_source.h"
#include "optimize/estimates.h"

/* What a test costs for a row, where comparing one column of numbers is 1. */
#define SET_COST 1.5
#define TEXT_COST 4
/* Text with so few values is tested once for each. */
#define FEW_TEXTS 1000

/* The least and greatest items of the constant list of an `isin`. */
static ice_error *bound_by_list(ice__arena *arena, const ice__vector *list, ice__bound *bound) {
    ice__span items = *(const ice__span *)list->values;
    if (!items.length) return NULL;
    size_t low = items.start, high = items.start;
    for (size_t i = items.start; i < items.start + items.length; i++) {
        if (ice__cell_compare(list->children, i, list->children, low) < 0) low = i;
        if (ice__cell_compare(list->children, i, list->children, high) > 0) high = i;
    }
    ice__vector *ends = NULL;
    ICE__NEW(ends, arena, 2);
    ICE__TRY(ice__vector_slice(arena, list->children, low, &ends[0]));
    ICE__TRY(ice__vector_slice(arena, list->children, high, &ends[1]));
    bound->low = &ends[0];
    bound->high = &ends[1];
    return NULL;
}

/* Leaves the bound open unless the conjunct compares a column with constants. */
static ice_error *bound_of(ice__arena *arena, const ice__term *conjunct, ice__bound *bound) {
    *bound = (ice__bound){0};
    if (conjunct->kind != ICE__TERM_CALL || conjunct->args.count != 2) return NULL;
    const ice__term *column = conjunct->args.items[0], *constant = conjunct->args.items[1];
    if (column->kind != ICE__TERM_COLUMN || constant->kind != ICE__TERM_CONSTANT ||
        ice__term_is_null(constant))
        return NULL;
    bound->column = column->index;
    if (ice__term_calls(conjunct, "isin") && constant->type->kind == ICE__LIST)
        return bound_by_list(arena, &constant->value, bound);
    if (!ice__type_equal(column->type, constant->type)) return NULL;
    bool equal = ice__term_calls(conjunct, "eq");
    if (equal || ice__term_calls(conjunct, "gt") || ice__term_calls(conjunct, "ge"))
        bound->low = &constant->value;
    if (equal || ice__term_calls(conjunct, "lt") || ice__term_calls(conjunct, "le"))
        bound->high = &constant->value;
    return NULL;
}

static size_t count_hints(const ice__hint *hints) {
    size_t count = 0;
    for (; hints; hints = hints->next) count++;
    return count;
}

static ice_error *add_bounds(ice__arena *arena, ice__terms conjuncts, const ice__hint *hints,
                             ice__scan *scan) {
    ice__bound *bounds = NULL;
    ICE__NEW(bounds, arena, conjuncts.count + count_hints(hints));
    scan->bounds = bounds;
    for (size_t i = 0; i < conjuncts.count; i++) {
        ICE__TRY(bound_of(arena, conjuncts.items[i], bounds));
        bounds += bounds->low || bounds->high;
    }
    for (; hints; hints = hints->next) {
        if (hints->low || hints->high)
            *bounds++ = (ice__bound){hints->column, hints->low, hints->high, hints->members};
    }
    scan->bound_count = (size_t)(bounds - scan->bounds);
    return NULL;
}

static ice_error *select_by_predicate(const ice__row_test *test, ice__worker *worker,
                                      const ice__batch *batch, uint32_t *picks, size_t *count) {
    return ice__predicate_select(test->context, worker, batch, picks, count);
}

/* Whether reading the columns in `more` as well as those in `used` costs nothing. Numbers in memory
 * are used where they lie. */
static bool adds_no_cost(const ice__node *scan, const bool *used, const bool *more) {
    for (size_t i = 0; i < scan->column_count; i++) {
        if (more[i] && !used[i] &&
            (!ice__as_memory_source(scan->source) ||
             scan->schema.fields[i].type->storage > ICE__F64))
            return false;
    }
    return true;
}

/* Makes one test of the leading conjuncts that need no more columns read, and drops them. */
static ice_error *make_test(ice__executor *executor, const ice__node *scan, ice__terms *conjuncts,
                            ice__row_test *out) {
    size_t width = scan->column_count;
    ice__arena *arena = &executor->run->arena;
    bool *used = NULL, *used_next = NULL;
    size_t *columns = NULL, *positions = NULL, count = 0;
    ICE__NEW_ZEROED(used, arena, width);
    ICE__NEW(used_next, arena, width);
    ice__terms group = {conjuncts->items, 1};
    ICE__TRY(ice__terms_mark_columns(&executor->planner, group, used));
    for (; group.count < conjuncts->count; group.count++) {
        memcpy(used_next, used, width);
        ICE__TRY(ice__terms_mark_columns(&executor->planner,
                                         (ice__terms){group.items + group.count, 1}, used_next));
        if (!adds_no_cost(scan, used, used_next)) break;
        memcpy(used, used_next, width);
    }
    *conjuncts = (ice__terms){conjuncts->items + group.count, conjuncts->count - group.count};

    ICE__NEW(columns, arena, width);
    ICE__NEW(positions, arena, width);
    for (size_t i = 0; i < width; i++) {
        positions[i] = count;
        if (used[i]) columns[count++] = i;
    }
    ice__predicate *predicate = NULL;
    ICE__TRY(ice__terms_renumber(&executor->planner, group, positions, &group));
    ICE__TRY(ice__predicate_compile(executor->run, group, &predicate));
    *out = (ice__row_test){columns, count, select_by_predicate, predicate};
    return NULL;
}

static ice__row_test test_of_hint(const ice__hint *hint) {
    return (ice__row_test){&hint->column, 1, hint->select, hint->context};
}

/* ---- The order of tests: by what each pays for a row that it drops. Those that can fail stay
 * last. */

static double price_of(double cost, double share_kept) {
    return cost / ICE__MAX(1 - share_kept, 1e-3);
}

static double price_of_conjuncts(const ice__node *scan, const ice__lineage *columns,
                                 ice__terms conjuncts, const ice__row_test *test) {
    double cost = 0;
    for (size_t i = 0; i < conjuncts.count; i++)
        if (conjuncts.items[i]->can_fail || conjuncts.items[i]->is_volatile) return INFINITY;
    for (const size_t *column = test->columns; column < test->columns + test->column_count;
         column++)
        cost += scan->schema.fields[*column].type->storage > ICE__F64 &&
                        ice__most_distinct(columns[*column]) > FEW_TEXTS
                    ? TEXT_COST
                    : 1;
    return price_of(cost, ice__selectivity(conjuncts, columns));
}

static double price_of_hint(const ice__lineage *columns, const ice__hint *hint) {
    return hint->key_count ? price_of(SET_COST, (double)hint->key_count /
                                                    ice__most_distinct(columns[hint->column]))
                           : INFINITY;
}

static void insert_test(ice__row_test *tests, double *prices, size_t count, ice__row_test test,
                        double price) {
    for (; count && prices[count - 1] > price; count--) {
        tests[count] = tests[count - 1];
        prices[count] = prices[count - 1];
    }
    tests[count] = test;
    prices[count] = price;
}

static ice_error *add_tests(ice__executor *executor, const ice__node *node, ice__terms conjuncts,
                            const ice__hint *hints, ice__scan *scan) {
    ice__arena *arena = &executor->run->arena;
    size_t most = conjuncts.count + count_hints(hints);
    ice__row_test *tests = NULL, test;
    double *prices = NULL;
    ice__estimate estimate = {0};
    ICE__NEW(tests, arena, most);
    ICE__NEW(prices, arena, most);
    scan->tests = tests;
    if (most > 1 && node->source->estimated_rows > (double)ice__morsel_rows(executor->run))
        ICE__TRY(ice__estimate_of(&(ice__estimator){&executor->planner, {arena}}, node, &estimate));
    while (conjuncts.count) {
        ice__terms taken = conjuncts;
        ICE__TRY(make_test(executor, node, &conjuncts, &test));
        taken.count -= conjuncts.count;
        insert_test(tests, prices, scan->test_count++, test,
                    estimate.columns ? price_of_conjuncts(node, estimate.columns, taken, &test)
                                     : 0);
    }
    for (; hints; hints = hints->next) {
        if (hints->select)
            insert_test(tests, prices, scan->test_count++, test_of_hint(hints),
                        estimate.columns ? price_of_hint(estimate.columns, hints) : 0);
    }
    return NULL;
}

static ice_error *hint_batch(void *hint, ice__worker *worker, const ice__batch *batch,
                             ice__consumer *out) {
    ice__row_test test = test_of_hint(hint);
    ice__batch column = {&batch->columns[*test.columns], 1, batch->rows}, kept = *batch;
    uint32_t *picks = NULL;
    size_t count = 0;
    ICE__NEW(picks, &worker->scratch, batch->rows + 64);
    ICE__TRY(test.select(&test, worker, &column, picks, &count));
    if (!count) return NULL;
    /* A hint may be ignored, and is when gathering would cost more than the few rows it saves. */
    if (count < batch->rows - batch->rows / 4)
        ICE__TRY(ice__batch_pick(&worker->scratch, batch, picks, count, &kept));
    return out->push(out, worker, &kept);
}

ice_error *ice__apply_hints(ice__run *run, const ice__hint *hints, ice__stream **stream) {
    for (; hints; hints = hints->next) {
        if (hints->select)
            ICE__TRY(ice__stream_through(run, *stream, hint_batch, (void *)hints, stream));
    }
    return NULL;
}

ice_error *ice__open_filtered_scan(ice__executor *executor, const ice__node *node,
                                   ice__terms conjuncts, const ice__hint *hints,
                                   ice__stream **out) {
    ice__run *run = executor->run;
    const ice__source_class *methods = node->source->methods;
    ice__scan *scan = NULL;
    ICE__NEW(scan, &run->arena, 1);
    *scan = (ice__scan){node->columns, node->column_count};
    ICE__TRY(add_bounds(&run->arena, conjuncts, hints, scan));
    if (methods->applies_tests) ICE__TRY(add_tests(executor, node, conjuncts, hints, scan));
    ICE__TRY(methods->scan(node->source, run, scan, out));
    ICE__TRY(ice__count_progress(run, node->source, out));
    if (methods->applies_tests) return NULL;
    ICE__TRY(ice__stream_filtered(run, conjuncts, out));
    return ice__apply_hints(run, hints, out);
}

ice_error *ice__open_scan(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                          ice__stream **out) {
    return ice__open_filtered_scan(executor, node, (ice__terms){0}, hints, out);
}
