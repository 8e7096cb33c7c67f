#include "optimize/estimates.h"

#include <math.h>

#include "column/cell.h"
#include "plan/conditions.h"

/* Shares of rows, where statistics say nothing. */
#define EQUAL_SHARE 0.1
#define RANGE_SHARE 0.4
#define PATTERN_SHARE 0.1
#define OTHER_SHARE 0.5
#define ITEMS_PER_LIST 4
#define LOOSE_BYTES 16 /* of text or items, besides the value itself */
#define LARGEST_JUDGED_TERM 512
#define MOST_ROWS 1e30

typedef struct statistics {
    ice__column_statistics known;
    double most_distinct;
    bool is_bounded; /* by more than the number of rows */
} statistics;

static statistics statistics_of(ice__lineage column) {
    statistics out = {.most_distinct = column.rows};
    if (!column.source || !column.source->methods->statistics) return out;
    column.source->methods->statistics(column.source, column.column, &out.known);
    out.known.has_range &=
        isfinite(out.known.low) && isfinite(out.known.high) && out.known.low <= out.known.high;
    const ice__type *type = column.source->schema.fields[column.column].type;
    if (out.known.has_range && (ice__is_integer(type) || type->kind == ICE__DATE))
        out.most_distinct = ICE__MIN(out.most_distinct, out.known.high - out.known.low + 1);
    if (out.known.distinct >= column.source->estimated_rows)
        out.known.distinct = 0; /* says nothing */
    if (out.known.distinct > 0) out.most_distinct = ICE__MIN(out.most_distinct, out.known.distinct);
    out.is_bounded = out.most_distinct < column.rows;
    out.most_distinct = ICE__MAX(out.most_distinct, 1);
    return out;
}

double ice__most_distinct(ice__lineage column) { return statistics_of(column).most_distinct; }

double ice__shared_domain(ice__lineage a, ice__lineage b) {
    statistics x = statistics_of(a), y = statistics_of(b);
    statistics few = x.most_distinct <= y.most_distinct ? x : y,
               many = x.most_distinct <= y.most_distinct ? y : x;
    double domain = few.most_distinct;
    if (few.known.has_range && many.known.has_range)
        domain *= ICE__MAX(1, (many.known.high - many.known.low + 1) /
                                  (few.known.high - few.known.low + 1));
    return ICE__MIN(ICE__MAX(domain, many.known.distinct), many.most_distinct);
}

double ice__held_bytes(ice__schema columns) {
    double bytes = 0;
    for (size_t i = 0; i < columns.count; i++) {
        const ice__type *type = columns.fields[i].type;
        bytes +=
            type->width + (type->storage == ICE__TEXT || ice__is_nested(type) ? LOOSE_BYTES : 0);
    }
    return bytes;
}

/* ---- Predicates ------------------------------------------------------------------------------ */

/* A function of one column is taken to have as many values as that column. */
static const ice__term *column_behind(const ice__term *term) {
    while (term->kind == ICE__TERM_CALL) {
        const ice__term *only = NULL;
        for (size_t i = 0; i < term->args.count; i++) {
            if (!ice__term_has(term->args.items[i], ICE__TERM_COLUMN)) continue;
            if (only) return NULL;
            only = term->args.items[i];
        }
        if (!only) return NULL;
        term = only;
    }
    return term->kind == ICE__TERM_COLUMN ? term : NULL;
}

ice__lineage ice__lineage_of(const ice__term *term, const ice__lineage *columns, double rows) {
    const ice__term *column = column_behind(term);
    if (!column) return (ice__lineage){.rows = ice__term_has(term, ICE__TERM_COLUMN) ? rows : 1};
    if (column == term || (ice__term_calls(term, "cast") && ice__is_integer(term->type)))
        return columns[column->index];
    return (ice__lineage){.rows = statistics_of(columns[column->index]).most_distinct};
}

static double share_equal(const ice__term *value, const ice__lineage *columns) {
    if (value->kind != ICE__TERM_COLUMN) return EQUAL_SHARE;
    statistics column = statistics_of(columns[value->index]);
    bool is_informed = column.is_bounded || column.known.distinct > 0 ||
                       (column.known.has_range && ice__is_integer(value->type));
    return is_informed ? 1 / column.most_distinct : ICE__MAX(EQUAL_SHARE, 1 / column.most_distinct);
}

/* 1 for an upper bound, -1 for a lower one, and otherwise 0. */
static int bound_direction(const ice__term *term) {
    if (ice__term_calls(term, "lt") || ice__term_calls(term, "le")) return 1;
    return ice__term_calls(term, "gt") || ice__term_calls(term, "ge") ? -1 : 0;
}

/* Negative unless the inequality is of a constant and a column whose range is known. */
static double share_in_range(const ice__term *inequality, const ice__lineage *columns) {
    const ice__term *column = inequality->args.items[0], *constant = inequality->args.items[1];
    if (column->kind != ICE__TERM_COLUMN || constant->kind != ICE__TERM_CONSTANT ||
        ice__term_is_null(constant) || constant->type->storage > ICE__F64)
        return -1;
    ice__column_statistics known = statistics_of(columns[column->index]).known;
    double value = ice__is_numeric(constant->type) ? ice__cell_double(&constant->value, 0)
                                                   : (double)ice__cell_integer(&constant->value, 0);
    if (!known.has_range || known.low == known.high || isnan(value)) return -1;
    double below = fmin(fmax((value - known.low) / (known.high - known.low), 0), 1);
    return bound_direction(inequality) > 0 ? below : 1 - below;
}

static double share_of(const ice__term *term, const ice__lineage *columns) {
    if (term->kind != ICE__TERM_CALL || term->size > LARGEST_JUDGED_TERM || !term->args.count)
        return OTHER_SHARE;
    const ice__term *const *args = term->args.items;
    if (ice__term_calls(term, "and")) return ice__selectivity(term->args, columns);
    if (ice__term_calls(term, "not")) return 1 - share_of(args[0], columns);
    if (ice__term_calls(term, "or")) {
        double none = 1;
        for (size_t i = 0; i < term->args.count; i++) none *= 1 - share_of(args[i], columns);
        return 1 - none;
    }
    if (ice__term_calls(term, "eq") || ice__term_calls(term, "identical_to"))
        return share_equal(args[0], columns);
    if (ice__term_calls(term, "ne")) return 1 - share_equal(args[0], columns);
    if (ice__term_calls(term, "isnull")) return EQUAL_SHARE;
    if (ice__term_calls(term, "notnull")) return 1 - EQUAL_SHARE;
    if (ice__term_calls(term, "isin") && term->args.count == 2 &&
        args[1]->kind == ICE__TERM_CONSTANT && args[1]->type->kind == ICE__LIST)
        return ICE__MIN(((const ice__span *)args[1]->value.values)->length *
                            share_equal(args[0], columns),
                        0.8);
    if (bound_direction(term)) {
        double share = share_in_range(term, columns);
        return share < 0 ? RANGE_SHARE : share;
    }
    return args[0]->type->kind == ICE__STRING ? PATTERN_SHARE : OTHER_SHARE;
}

/* The share of an earlier bound on the other end of the same column's range, or a negative number.
 */
static double share_of_opposite(ice__terms earlier, const ice__term *term,
                                const ice__lineage *columns) {
    if (!bound_direction(term) || share_in_range(term, columns) < 0) return -1;
    for (size_t i = earlier.count; i-- > 0 && i + 8 > earlier.count;) {
        const ice__term *other = earlier.items[i];
        if (bound_direction(other) == -bound_direction(term) &&
            ice__term_equal(other->args.items[0], term->args.items[0]))
            return share_in_range(other, columns);
    }
    return -1;
}

double ice__selectivity(ice__terms predicates, const ice__lineage *columns) {
    double share = 1;
    for (size_t i = 0; i < predicates.count; i++) {
        double own = share_of(predicates.items[i], columns);
        double opposite =
            share_of_opposite((ice__terms){predicates.items, i}, predicates.items[i], columns);
        if (opposite > 0) own = (own + opposite - 1) / opposite;
        share *= ICE__MAX(own, 1e-9);
    }
    return share;
}

/* ---- Nodes ----------------------------------------------------------------------------------- */

static ice_error *share_of_pairs(const ice__planner *planner, const ice__node *join,
                                 const ice__estimate *inputs, const ice__lineage *columns,
                                 double *out) {
    double share = 1, product = 1, greatest = 1;
    ice__lineage first[2] = {0};
    bool is_compound = true;
    for (size_t i = 0; i < join->terms.count; i++) {
        ice__condition condition;
        ICE__TRY(ice__condition_of(planner, join->terms.items[i], join->inputs[0]->schema.count,
                                   &condition));
        if (!ice__is_key(condition)) {
            share *= share_of(join->terms.items[i], columns);
            continue;
        }
        ice__lineage keys[] = {ice__lineage_of(condition.left, columns, inputs[0].rows),
                               ice__lineage_of(condition.right, columns, inputs[1].rows)};
        if (!first[0].rows) memcpy(first, keys, sizeof first);
        is_compound &= keys[0].source == first[0].source && keys[1].source == first[1].source;
        double domain = ice__shared_domain(keys[0], keys[1]);
        product *= domain;
        greatest = ICE__MAX(greatest, domain);
    }
    *out = share /
           (is_compound ? ice__compound_domain(product, greatest, first[0], first[1]) : product);
    return NULL;
}

static ice_error *estimate_join(const ice__planner *planner, const ice__node *node,
                                const ice__estimate *inputs, ice__lineage *columns, double *rows) {
    size_t left_count = node->inputs[0]->schema.count;
    memcpy(columns, inputs[0].columns, left_count * sizeof *columns);
    memcpy(columns + left_count, inputs[1].columns,
           node->inputs[1]->schema.count * sizeof *columns);
    ice__join_kind kind = node->join;
    *rows = inputs[0].rows;
    if (kind == ICE__JOIN_MARK || kind == ICE__JOIN_EXISTS)
        columns[left_count] = (ice__lineage){.rows = 2};
    if (kind > ICE__JOIN_OUTER && kind != ICE__JOIN_SEMI && kind != ICE__JOIN_ANTI) return NULL;
    double share = 1;
    ICE__TRY(share_of_pairs(planner, node, inputs, columns, &share));
    *rows *= kind > ICE__JOIN_OUTER ? ice__share_kept(kind, share * inputs[1].rows)
                                    : share * inputs[1].rows;
    if (kind == ICE__JOIN_LEFT || kind == ICE__JOIN_OUTER) *rows = ICE__MAX(*rows, inputs[0].rows);
    if (kind == ICE__JOIN_RIGHT || kind == ICE__JOIN_OUTER) *rows = ICE__MAX(*rows, inputs[1].rows);
    return NULL;
}

static double count_groups(const ice__node *node, ice__estimate input, ice__lineage *columns) {
    double groups = 1;
    for (size_t i = 0; i < node->keys.count; i++) {
        columns[i] = ice__lineage_of(node->keys.items[i], input.columns, input.rows);
        groups = ICE__MIN(groups * statistics_of(columns[i]).most_distinct, input.rows);
    }
    return groups;
}

/* Fills the leading columns; the others are computed, and have as many values as there are rows. */
static double estimate_other(const ice__node *node, const ice__estimate *inputs,
                             ice__lineage *columns) {
    if (node->kind == ICE__SCAN) {
        double rows = ICE__MAX(node->source->estimated_rows, 1);
        for (size_t i = 0; i < node->column_count; i++)
            columns[i] = (ice__lineage){node->source, node->columns[i], rows};
        return rows;
    }
    double rows = inputs->rows;
    if (node->kind == ICE__GROUP || node->kind == ICE__FOLD)
        return count_groups(node, *inputs, columns);
    for (size_t i = 0; node->kind == ICE__PROJECT && i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        if (term->kind == ICE__TERM_COLUMN) columns[i] = inputs->columns[term->index];
    }
    for (size_t i = 1; i < node->input_count; i++) rows += inputs[i].rows;
    if (node->kind == ICE__PROJECT || node->kind == ICE__UNION) return rows;
    memcpy(columns, inputs->columns, node->inputs[0]->schema.count * sizeof *columns);
    if (node->kind == ICE__FILTER) return rows * ice__selectivity(node->terms, columns);
    if (node->kind == ICE__UNNEST) return rows * ITEMS_PER_LIST;
    return node->kind == ICE__ANALYZE ? rows : ICE__MIN(rows, (double)node->limit);
}

ice_error *ice__estimate_of(ice__estimator *estimator, const ice__node *node, ice__estimate *out) {
    const ice__estimate *known = ice__memo_get(&estimator->known, node->shape);
    if (known) {
        *out = *known;
        return NULL;
    }
    ice__arena *arena = estimator->planner->arena;
    ice__estimate *inputs = NULL;
    ice__lineage *columns = NULL;
    ICE__NEW(inputs, arena, node->input_count);
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(ice__estimate_of(estimator, node->inputs[i], &inputs[i]));
    ICE__NEW_ZEROED(columns, arena,
                    node->schema.count +
                        (node->kind == ICE__JOIN ? node->inputs[1]->schema.count : 0));
    double rows = 0;
    if (node->kind == ICE__JOIN)
        ICE__TRY(estimate_join(estimator->planner, node, inputs, columns, &rows));
    else
        rows = estimate_other(node, inputs, columns);
    *out = (ice__estimate){fmin(fmax(rows, 1), MOST_ROWS), columns};
    for (size_t i = 0; i < node->schema.count; i++) {
        if (!columns[i].rows) columns[i].rows = out->rows;
    }
    ICE__NEED(known = ice__arena_copy(arena, out, 1, sizeof *out));
    return ice__memo_put(&estimator->known, node->shape, known);
}
