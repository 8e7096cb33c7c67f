/* Picks the row of a function for some arguments, and turns its formula into a term. */
#include <stdio.h>

#include "lang/sql/functions.h"
#include "plan/functions/expect.h"
#include "plan/resolve.h"

typedef struct reader {
    ice__sql_call *call;
    ice__terms args;
    const char *at;
} reader;

static ice_error *apply_aggregate(const ice__sql_call *call, const ice__function *function,
                                  ice__terms args, const ice__term **out) {
    const ice__sql_scope *scope = call->scope;
    ice__scope slots = scope->lowering->scope;
    ice_expr *values = ice__sql_slots(&slots, args), *keys = ice__sql_slots(&slots, call->order);
    ice_expr *where = call->where ? ice__sql_slot(&slots, call->where) : NULL;
    values = ice__expr_extend(values, ice_option("order_by", keys));
    values = ice__expr_extend(values, ice_option("where", where));
    values = ice__expr_extend(values, ice_option("distinct", ice_bool(call->distinct)));
    return ice__sql_check(&slots, ice_call(function->name, values), out);
}

static ice_error *apply_own(ice__sql_call *call, const char *name, ice__terms args,
                            const ice__term **out) {
    const ice__function *function = ice__function_find(name);
    if (!function) return ice__fail(ICE_UNSUPPORTED, "Icefold has no function \"%s\"", name);
    if (function->flags & ICE__VOLATILE && call->scope->lowering->repeatable)
        return ice__fail(ICE_UNSUPPORTED,
                         "is volatile, and a build must give the same rows each time");
    call->stage = ICE__MAX(call->stage, function->stage);
    if (function->stage == ICE__AGGREGATE) return apply_aggregate(call, function, args, out);
    return ice__term_apply(call->scope->planner, function, args, (ice__terms){0}, out);
}

static ice_error *apply_name(reader *self, const char *name, ice__terms args,
                             const ice__term **out) {
    const ice__sql_scope *scope = self->call->scope;
    if (*name == '@') return ice__sql_apply_function(self->call, name + 1, args, out);
    if (strcmp(name, "unnest") == 0) {
        *out = args.items[0];
        return ice__sql_unnest(scope, out);
    }
    if (!ice__sql_among(name, "cast try_cast same where") || args.count != 2)
        return apply_own(self->call, name, args, out);
    if (*name == 'w') {
        *out = args.items[0];
        return ice__sql_restrict(scope, args.items[1], out);
    }
    const ice__type *type = args.items[1]->type;
    const char *spelled = NULL;
    if (*name != 's') {
        ICE__TRY(ice__first_text(scope->arena, &args.items[1]->value, &spelled));
        ICE__TRY(ice__type_parse(scope->arena, spelled, &type));
    }
    return ice__term_cast(scope->planner, args.items[0], type, *name == 't', out);
}

static ice_error *read_atom(reader *self, const char *word, const ice__term **out) {
    const ice__sql_scope *scope = self->call->scope;
    if (*word == '$') {
        *out = self->args.items[word[1] - '1'];
        return NULL;
    }
    if (*word == 'n') return ice__sql_null(scope, ICE__TYPE(NULL), out);
    if (*word == 't') return ice__term_literal(scope->planner, ICE__TYPE(BOOL), &(uint8_t){1}, out);
    int64_t value = 0;
    for (const char *digit = word + (*word == '-'); *digit; digit++)
        value = value * 10 + (*digit - '0');
    return ice__sql_integer(scope, *word == '-' ? -value : value, out);
}

/* Appends the terms of one operand. Formulas are the table's own, and so well formed. */
static ice_error *read_operand(reader *self, ice__term_list *out) {
    const ice__sql_scope *scope = self->call->scope;
    const ice__term *term = NULL;
    if (*self->at == '\'') {
        const char *text = self->at + 1;
        self->at = strchr(text, '\'') + 1;
        ICE__TRY(ice__text_term(scope->planner,
                                ice__string_from(text, (size_t)(self->at - text - 1)), &term));
        return ice__term_list_add(scope->arena, out, term);
    }
    size_t length = strcspn(self->at, "(,)");
    const char *word = ice__arena_text(scope->arena, self->at, length);
    ICE__NEED(word);
    self->at += length;
    if (ice__sql_among(word, "$* $+")) {
        size_t first = word[1] == '+';
        return ice__term_list_add_all(
            scope->arena, out, (ice__terms){self->args.items + first, self->args.count - first});
    }
    if (*self->at != '(') {
        ICE__TRY(read_atom(self, word, &term));
        return ice__term_list_add(scope->arena, out, term);
    }
    ice__term_list operands = {0};
    for (self->at++; *self->at != ')'; self->at += *self->at == ',')
        ICE__TRY(read_operand(self, &operands));
    self->at++;
    ICE__TRY(apply_name(self, word, ice__terms_of(operands), &term));
    return ice__term_list_add(scope->arena, out, term);
}

static bool fits(char letter, const ice__term *arg) {
    const ice__type *type = arg->type;
    if (letter == 'x' || arg->kind == ICE__TERM_LAMBDA)
        return letter == 'x' && arg->kind == ICE__TERM_LAMBDA;
    switch (letter) {
    case 'i': return ice__is_integer(type);
    case 'n': return ice__is_numeric(type);
    case 'f': return ice__is_float(type);
    case 's': return type->kind == ICE__STRING;
    case 'b': return type->kind == ICE__BINARY;
    case 'l': return type->kind == ICE__LIST;
    case 'm': return type->kind == ICE__MAP;
    case 'D': return type->kind == ICE__DATE;
    case 'T': return type->kind == ICE__TIME;
    case 'V': return type->kind == ICE__INTERVAL;
    case 'v': return type->kind == ICE__DURATION || type->kind == ICE__INTERVAL;
    case 't':
        return (type->kind >= ICE__DATE && type->kind <= ICE__TIMESTAMP) ||
               type->kind == ICE__NULL || ice__constant_string(arg);
    case 'z': return type->kind == ICE__TIMESTAMP && type->zone;
    default: return true;
    }
}

/* The letter of an argument; 0 if there are too many. */
static char letter_of(const char *takes, size_t arg) {
    size_t length = strlen(takes);
    if (length && takes[length - 1] == '*') return takes[ICE__MIN(arg, length - 2)];
    return takes[ICE__MIN(arg, length)];
}

static bool takes_all(const char *takes, ice__terms args) {
    for (size_t i = 0; i < args.count; i++)
        if (!letter_of(takes, i) || !fits(letter_of(takes, i), args.items[i])) return false;
    return args.count >= strcspn(takes, "*");
}

static ice_error *apply_row(ice__sql_call *call, const ice__sql_function *row, ice__terms args,
                            const ice__term **out) {
    const ice__sql_scope *scope = call->scope;
    ice__term_list converted = {0}, result = {0};
    for (size_t i = 0; i < args.count; i++) {
        const ice__term *arg = args.items[i];
        char letter = letter_of(row->takes, i);
        if (letter == 'B') ICE__TRY(ice__sql_need_truth(scope, &arg));
        if (letter == 'S') ICE__TRY(ice__sql_cast(scope, ICE__TYPE(STRING), false, &arg));
        if (letter == 't' && arg->type->kind <= ICE__STRING)
            ICE__TRY(ice__term_cast(scope->planner, arg, ICE__TYPE(TIMESTAMP), false, &arg));
        ICE__TRY(ice__term_list_add(scope->arena, &converted, arg));
    }
    ICE__TRY(read_operand(&(reader){call, ice__terms_of(converted), row->formula}, &result));
    *out = result.items[0];
    return NULL;
}

/* Puts the call, as in "upper(int64)", before an error. */
static ice_error *blame(const ice__sql_scope *scope, const char *name, ice__terms args,
                        ice_error *error) {
    if (!error || *name == '_') return error;
    ice__buffer types = {0};
    for (size_t i = 0; i < args.count && i < 4; i++)
        ice__buffer_format(&types, "%s%s", i ? ", " : "",
                           ice__type_name(scope->arena, args.items[i]->type));
    const char *listed = ice__buffer_text(&types);
    bool is_named =
        strncmp(error->text, name, strlen(name)) == 0 && error->text[strlen(name)] == '(';
    if (!is_named)
        error = ice__error_in(error, *name >= 'a' && *name <= 'z' ? "%s(%s)" : "%s on %s", name,
                              listed);
    ice__buffer_free(&types);
    return error;
}

static bool has_row(const ice__sql_function *row, const char *name) {
    while (row->names && !ice__sql_among(name, row->names)) row++;
    return row->names != NULL;
}

bool ice__sql_is_aggregate(const char *name) {
    const ice__function *function = ice__function_find(name);
    return (function && function->stage == ICE__AGGREGATE) || has_row(ice__sql_aggregates, name);
}

/* Among the first names of the rows. */
static void find_nearest(const ice__sql_function *row, const char *name, char *nearest,
                         size_t size) {
    for (; row->names; row++) {
        char other[32];
        snprintf(other, sizeof other, "%.*s", (int)strcspn(row->names, " "), row->names);
        if (ice__ascii_letter(*other) &&
            (!*nearest || ice__name_distance(name, other) < ice__name_distance(name, nearest)))
            snprintf(nearest, size, "%s", other);
    }
}

ice_error *ice__sql_check_function(const char *name) {
    /* The engine's histogram is ibis's, which numbers bins. */
    if (has_row(ice__sql_functions, name) || has_row(ice__sql_aggregates, name) ||
        (ice__function_find(name) && !ice__sql_among(name, "cast try_cast histogram")))
        return NULL;
    if (*name < 'A' || *name == '~')
        return ice__fail(ICE_UNSUPPORTED, "Icefold has no operator \"%s\"", name);
    char nearest[32] = "";
    find_nearest(ice__sql_functions, name, nearest, sizeof nearest);
    find_nearest(ice__sql_aggregates, name, nearest, sizeof nearest);
    bool is_near = ice__name_distance(name, nearest) <= 2 && strlen(name) > 4;
    return ice__fail(ICE_UNSUPPORTED, "Icefold has no function \"%s\"%s%s%s", name,
                     is_near ? "; the nearest name is \"" : "", is_near ? nearest : "",
                     is_near ? "\"" : "");
}

ice_error *ice__sql_apply_function(ice__sql_call *call, const char *name, ice__terms args,
                                   const ice__term **out) {
    ICE__NEED(name = ice__sql_lowered(call->scope->arena, name));
    bool is_known = false;
    const ice__sql_function *row =
        has_row(ice__sql_aggregates, name) ? ice__sql_aggregates : ice__sql_functions;
    for (; row->names; row++) {
        if (!ice__sql_among(name, row->names)) continue;
        if (takes_all(row->takes, args))
            return blame(call->scope, name, args, apply_row(call, row, args, out));
        is_known = true;
    }
    if (is_known || (args.count && !takes_all(".*", args)))
        return blame(call->scope, name, args, ice__fail(ICE_TYPE, "does not take these arguments"));
    ICE__TRY(ice__sql_check_function(name));
    return blame(call->scope, name, args, apply_own(call, name, args, out));
}
