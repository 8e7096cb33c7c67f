/* The named verbs and functions, which are short for ice_verb and ice_call. */
#include "plan/table.h"

ice_table *ice_verb(const char *verb, ice_table *input, ice_table *other, ice_expr *arguments) {
    return ice__table_checked(ice__table_apply(verb, input, other, arguments));
}

#define DEFINE_VERB(name)                                                                          \
    ice_table *ice_##name(ice_table *input, ice_expr *arguments) {                                 \
        return ice_verb(#name, input, NULL, arguments);                                            \
    }
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
DEFINE_VERB(select)
DEFINE_VERB(mutate)
DEFINE_VERB(filter)
DEFINE_VERB(order_by)
DEFINE_VERB(group_by)
DEFINE_VERB(agg)
DEFINE_VERB(fold)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A list in which a NULL item is an error, not the end. */
#define OPERANDS(...)                                                                              \
    ice_list_of((ice_expr *[]){__VA_ARGS__}, sizeof((ice_expr *[]){__VA_ARGS__}) / sizeof(void *))

/* A list of one item, or the list itself. */
static ice_expr *as_list(ice_expr *items) {
    return items && items->kind == ICE__EXPR_LIST ? items : ice_list_of(&items, items != NULL);
}

static ice_expr *row_count(uint64_t rows) { return ice_i64((int64_t)ICE__MIN(rows, INT64_MAX)); }

ice_table *ice_distinct(ice_table *input, ice_expr *on) {
    return ice_verb("distinct", input, NULL, ice_option("on", on));
}

ice_table *ice_limit(ice_table *input, uint64_t rows, uint64_t offset) {
    return ice_verb("limit", input, NULL, OPERANDS(row_count(rows), row_count(offset)));
}

ice_table *ice_head(ice_table *input, uint64_t rows) { return ice_limit(input, rows, 0); }

ice_table *ice_window(ice_table *input, ice_expr *time, ice_expr *span, const char *snapshot) {
    return ice_verb("window", input, NULL, OPERANDS(time, span, ice_str(snapshot)));
}

ice_table *ice_join(ice_table *left, ice_table *right, ice_expr *predicates, const char *how) {
    return ice_verb("join", left, right,
                    ice__expr_extend(as_list(predicates), ice_option("how", ice_str(how))));
}

#define DEFINE_SET_VERB(name)                                                                      \
    ice_table *ice_##name(ice_table *left, ice_table *right, bool distinct) {                      \
        return ice_verb(#name, left, right, ice_option("distinct", ice_bool(distinct)));           \
    }
DEFINE_SET_VERB(union)
DEFINE_SET_VERB(intersect)
DEFINE_SET_VERB(difference)

#define DEFINE_UNARY(name)                                                                         \
    ice_expr *ice_##name(ice_expr *value) { return ice_call(#name, value); }
DEFINE_UNARY(not )
DEFINE_UNARY(isnull)
DEFINE_UNARY(notnull)
DEFINE_UNARY(count)
DEFINE_UNARY(sum)
DEFINE_UNARY(mean)
DEFINE_UNARY(min)
DEFINE_UNARY(max)
DEFINE_UNARY(var)
DEFINE_UNARY(std)
DEFINE_UNARY(nunique)
DEFINE_UNARY(median)
DEFINE_UNARY(first)
DEFINE_UNARY(last)

#define DEFINE_BINARY(name)                                                                        \
    ice_expr *ice_##name(ice_expr *left, ice_expr *right) {                                        \
        return ice_call(#name, OPERANDS(left, right));                                             \
    }
DEFINE_BINARY(add)
DEFINE_BINARY(sub)
DEFINE_BINARY(mul)
DEFINE_BINARY(div)
DEFINE_BINARY(eq)
DEFINE_BINARY(ne)
DEFINE_BINARY(lt)
DEFINE_BINARY(le)
DEFINE_BINARY(gt)
DEFINE_BINARY(ge)
DEFINE_BINARY(and)
DEFINE_BINARY(or)

ice_expr *ice_ifelse(ice_expr *condition, ice_expr *then, ice_expr *otherwise) {
    return ice_call("ifelse", OPERANDS(condition, then, otherwise));
}

ice_expr *ice_cast(ice_expr *value, const char *type) {
    return ice_call("cast", OPERANDS(value, ice_str(type)));
}

ice_expr *ice_try_cast(ice_expr *value, const char *type) {
    return ice_call("try_cast", OPERANDS(value, ice_str(type)));
}

ice_expr *ice_interval(int64_t count, const char *unit) {
    return ice_call("as_interval", OPERANDS(ice_i64(count), ice_str(unit)));
}

ice_expr *ice_where(ice_expr *aggregate, ice_expr *predicate) {
    return ice_call("where", OPERANDS(aggregate, predicate));
}

ice_expr *ice_over(ice_expr *value, ice_expr *window) {
    return ice_call("over", ice__expr_extend(as_list(window), value));
}

ice_expr *ice_desc(ice_expr *key) { return ice_call("desc", OPERANDS(key)); }

ice_expr *ice_step(const char *name, ice_expr *start, ice_expr *step) {
    return ice_call("step", OPERANDS(ice_str(name), start, step));
}

ice_expr *ice_state(const char *name) { return ice_call("state", ice_str(name)); }
