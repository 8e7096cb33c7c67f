/* The names that ibis gives to columns without one. */
#include "column/format.h"
#include "plan/scope.h"

/* A shared expression can spell out to any length. */
#define LONGEST_NAME 2000

static void spell(const ice__scope *scope, const ice_expr *expr, ice__buffer *out);

static void spell_literal(const ice__vector *value, ice__buffer *out) {
    bool quoted = value->type->storage == ICE__TEXT;
    if (value->valid) {
        ice__buffer_put(out, "None");
    } else if (value->type->kind == ICE__BOOL) {
        ice__buffer_put(out, *(const uint8_t *)value->values ? "True" : "False");
    } else {
        ice__buffer_put(out, quoted ? "'" : "");
        ice__cell_format(out, value, 0);
        ice__buffer_put(out, quoted ? "'" : "");
    }
}

/* Settings, and the table of a count, are not operands. */
static bool is_operand(const ice_expr *item) {
    if (item->kind != ICE__EXPR_OPTION) return item->kind != ICE__EXPR_ROWS;
    const ice_expr *value = item->items[0];
    if (ice__expr_is_absent(value) || strcmp(item->name, "how") == 0) return false;
    return value->kind != ICE__EXPR_LITERAL || value->value.type->kind != ICE__BOOL;
}

static void spell_items(const ice__scope *scope, const ice_expr *expr, ice__buffer *out) {
    const char *separator = "";
    ice__buffer_put(out, "(");
    for (size_t i = 0; i < expr->count && out->length < LONGEST_NAME; i++) {
        if (!is_operand(expr->items[i])) continue;
        ice__buffer_put(out, separator);
        spell(scope, expr->items[i], out);
        separator = ", ";
    }
    ice__buffer_put(out, ")");
}

/* For a form, which has no label: "try_cast" gives "TryCast". */
static void spell_in_camel_case(const char *name, ice__buffer *out) {
    for (const char *c = name; *c; c++) {
        bool starts_word = (c == name || c[-1] == '_') && *c >= 'a' && *c <= 'z';
        if (*c != '_') ice__buffer_append(out, &(char){(char)(starts_word ? *c - 32 : *c)}, 1);
    }
}

static void spell_call(const ice__scope *scope, const ice_expr *call, ice__buffer *out) {
    const ice_expr *first = ice__expr_argument(call, 0), *second = ice__expr_argument(call, 1);
    if (first && ice__keyword_position("asc,desc,over,where,as_scalar,unnest", call->name) != ICE__NONE) {
        spell(scope, first, out);
        return;
    }
    if (first && (ice__expr_calls(call, "parameter") || ice__expr_calls(call, "state"))) {
        const ice__local *local = ice__local_find(scope->parameters, first->name);
        ice__buffer_put(out, local && local->label ? local->label : first->name);
        return;
    }
    if (second && ice__expr_calls(call, "getitem") && second->value.type == ICE__TYPE(STRING)) {
        ice__buffer_put(out, second->name);
        return;
    }
    /* A running total is named as its aggregate is. */
    const ice__function *function = ice__function_find(call->name);
    if (!function && strncmp(call->name, "cum", 3) == 0) function = ice__function_find(call->name + 3);
    if (function && function->label) ice__buffer_put(out, function->label);
    else spell_in_camel_case(call->name, out);
    if (ice__expr_calls(call, "count") && (!first || first->kind == ICE__EXPR_ROWS))
        ice__buffer_put(out, "Star");
    if (second && (ice__expr_calls(call, "cast") || ice__expr_calls(call, "try_cast"))) {
        ice__buffer_put(out, "(");
        spell(scope, first, out);
        ice__buffer_format(out, ", %s)", second->name);
    } else {
        spell_items(scope, call, out);
    }
}

static void spell(const ice__scope *scope, const ice_expr *expr, ice__buffer *out) {
    switch (expr->kind) {
    case ICE__EXPR_LITERAL: spell_literal(&expr->value, out); break;
    case ICE__EXPR_CALL: spell_call(scope, expr, out); break;
    case ICE__EXPR_LIST: spell_items(scope, expr, out); break;
    case ICE__EXPR_OPTION: spell(scope, expr->items[0], out); break;
    default: ice__buffer_put(out, expr->name);
    }
}

ice_error *ice__default_name(const ice__scope *scope, const ice_expr *expr, const char **out) {
    ice__buffer name = {0};
    spell(scope, expr, &name);
    ICE__NEED(*out = ice__buffer_finish(&name, scope->planner.arena));
    return NULL;
}
