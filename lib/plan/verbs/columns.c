/* The verbs that are short for a select: they drop, rename, move, convert or fill columns. */
#include "plan/catalog.h"
#include "plan/shorthand.h"

static size_t column_count(const ice__scope *scope) { return scope->inputs[0]->node->schema.count; }

static ice_error *bind_drop(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    bool *dropped = NULL;
    ice__named_terms columns = {0};
    ICE__TRY(ice__bind_choice(scope, arguments, &dropped, NULL));
    ICE__TRY(ice__add_columns(scope, dropped, false, 0, ICE__NONE, &columns));
    if (!columns.terms.count) return ice__fail(ICE_INVALID, "would leave no column");
    return ice__lower_projection(scope, columns, out);
}

static ice_expr *replaced(ice_expr *text, const char *pattern, const char *replacement) {
    return ICE__CALL("re_replace", text, ice_str(pattern), ice_str(replacement));
}

/* A name's words, joined by underscores. Spaces part them if there are any, and otherwise case. */
static ice_error *join_words(const ice__scope *scope, const char *case_function,
                             const char **name) {
    ICE__TRY(ice__precompute_text(scope, ice_call("strip", ice_str(*name)), name));
    ice_expr *words = ice_str(*name);
    if (strchr(*name, ' ')) {
        words = replaced(words, "\\s+", "_");
    } else {
        words = replaced(words, "([A-Z]+)([A-Z][a-z])", "\\1_\\2");
        words = replaced(words, "([a-z0-9])([A-Z])", "\\1_\\2");
    }
    return ice__precompute_text(scope, ice_call(case_function, replaced(words, "-", "_")), name);
}

static ice_error *apply_method(const ice__scope *scope, const char *method, const char **name) {
    if (strcmp(method, "snake_case") == 0) return join_words(scope, "lower", name);
    if (strcmp(method, "ALL_CAPS") == 0) return join_words(scope, "upper", name);
    if (!strstr(method, "{name}"))
        return ice__fail(
            ICE_INVALID,
            "the method must be \"snake_case\", \"ALL_CAPS\" or a format with {name}, not \"%s\"",
            method);
    return ice__format_name(scope->planner.arena, method, "name", (const char *[]){*name}, name);
}

static ice_error *bind_rename(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ice__named_terms renamed = {0}, columns = {0};
    bool *pending = NULL;
    const char *method = NULL;
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "method"), "the method", &method));
    ICE__TRY(ice__bind_choice(scope, arguments, &pending, &renamed));
    ICE__TRY(ice__add_columns(scope, NULL, true, 0, ICE__NONE, &columns));
    for (size_t i = 0; method && i < columns.terms.count; i++) {
        if (!pending[i]) ICE__TRY(apply_method(scope, method, &columns.names[i]));
    }
    for (size_t i = 0; i < renamed.terms.count; i++) {
        size_t index = renamed.terms.items[i]->index;
        if (!pending[index])
            return ice__fail(ICE_INVALID, "one column is renamed both \"%s\" and \"%s\"",
                             columns.names[index], renamed.names[i]);
        pending[index] = false;
        columns.names[index] = renamed.names[i];
    }
    return ice__lower_projection(scope, columns, out);
}

/* The position among the input's columns to which others move. */
static ice_error *destination(const ice__scope *scope, const ice_expr *arguments, size_t *place) {
    const ice_expr *before = ice__expr_option(arguments, "before");
    const ice_expr *after = ice__expr_option(arguments, "after");
    if (before && after) return ice__fail(ICE_INVALID, "takes before= or after=, not both");
    bool *anchors = NULL;
    ICE__TRY(ice__bind_choice(scope, before ? before : after, &anchors, NULL));
    size_t count = column_count(scope);
    *place = after ? count : 0;
    for (size_t i = 0; i < count; i++) {
        if (anchors[i]) *place = after ? i + 1 : i;
        if (anchors[i] && before) break;
    }
    return NULL;
}

static ice_error *bind_relocate(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    if (!arguments->count) return ice__fail(ICE_INVALID, "needs columns to move");
    ice__named_terms moved = {0}, columns = {0};
    bool *is_moved = NULL, *placed = NULL;
    size_t place = 0;
    ICE__TRY(ice__bind_choice(scope, arguments, &is_moved, &moved));
    ICE__TRY(destination(scope, arguments, &place));
    ICE__NEW_ZEROED(placed, scope->planner.arena, column_count(scope));
    ICE__TRY(ice__add_columns(scope, is_moved, false, 0, place, &columns));
    for (size_t i = 0; i < moved.terms.count; i++) {
        const ice__term *column = moved.terms.items[i];
        if (!placed[column->index])
            ICE__TRY(ice__named_add(scope->planner.arena, &columns, moved.names[i], column));
        placed[column->index] = true;
    }
    ICE__TRY(ice__add_columns(scope, is_moved, false, place, ICE__NONE, &columns));
    return ice__lower_projection(scope, columns, out);
}

/* Replaces the column that each alias names by a call on it and on what is aliased. The call has
 * the verb's name: cast, try_cast or fill_null. */
static ice_error *bind_each_named(ice__scope *scope, const ice_expr *arguments,
                                  ice__relation *out) {
    const char *function = out->table->verb->name;
    for (size_t i = 0; i < arguments->count; i++) {
        if (arguments->items[i]->kind != ICE__EXPR_ALIAS)
            return ice__fail(ICE_INVALID, "each argument needs the name of its column");
    }
    ice__expr_list changes = {0};
    for (size_t i = 0; i < arguments->count; i++) {
        const ice_expr *item = arguments->items[i];
        ice_expr *call = ICE__CALL(function, ice_col(item->name), ice_expr_retain(item->items[0]));
        ice__expr_list_add(&changes, ice_as(item->name, call));
    }
    return ice__lower_chain(
        scope, ice__then(ice__scope_input(scope), "mutate", ice__expr_list_finish(&changes)), out);
}

static ice_error *bind_fill_null(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    if (arguments->count != 1 || arguments->items[0]->kind == ICE__EXPR_ALIAS)
        return bind_each_named(scope, arguments, out);
    ice_expr *filled =
        ICE__CALL("fill_null", ice__each_column(), ice_expr_retain(arguments->items[0]));
    ice_expr *all = ICE__CALL("select_across", ice__all_columns(), filled);
    return ice__lower_chain(scope, ice__then(ice__scope_input(scope), "select", all), out);
}

ice__verb_family ice__column_verbs = {
    {"drop", 1, NULL, false, bind_drop},
    {"rename", 1, "method", false, bind_rename},
    {"relocate", 1, "before,after", false, bind_relocate},
    {"cast", 1, NULL, false, bind_each_named},
    {"try_cast", 1, NULL, false, bind_each_named},
    {"fill_null", 1, NULL, false, bind_fill_null},
    {0},
};
