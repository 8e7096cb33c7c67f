/* The names that ibis gives to columns without one. Most are the function's label and its operands.
 * ibis has an operation for each type where Icefold has one function, and keeps some operands in
 * tuples or in another order: those are the rows of `spellings`. */
#include <stdlib.h>

#include "column/format.h"
#include "plan/functions/expect.h"
#include "plan/scope.h"
#include "plan/user_function.h"

/* A shared expression can spell out to any length. */
#define LONGEST_NAME 2000
/* Finding an operand's type checks it again, so a larger one is spelled as if it had none. */
#define LARGEST_TYPED_OPERAND 40

/* The first row that fits a call spells it. `operands` has a letter for each leading operand:
 *
 *     s text    i integer    b boolean    D date    t time    T timestamp    v interval    l list
 *     m map     k a literal number     K a literal      - absent      . anything
 *
 * In a pattern, a mark and a digit stand for an operand:
 *
 *     $ itself     ? itself unless it is None     ^ as a unit's name     % as a unit's symbol
 *     * a tuple of those from it on       + a tuple of every other one from it on, but the last
 *
 * $z is the last operand, $w is where= and $o is order_by=. One that is absent takes its comma
 * along. */
static const struct spelling {
    const char *function, *operands, *pattern;
} spellings[] = {
    {"add", "s", "StringConcat(*0)"},
    {"add", "l", "ArrayConcat(*0)"},
    {"add", "m", "MapMerge($0, $1)"},
    {"add", "D", "DateAdd($0, $1)"},
    {"add", "t", "TimeAdd($0, $1)"},
    {"add", "T", "TimestampAdd($0, $1)"},
    {"add", "vv", "IntervalAdd($1, $0)"},
    {"add", "kk", "Add($0, $1)"},
    {"add", "k", "Add($1, $0)"},
    {"sub", "Dv", "DateSub($0, $1)"},
    {"sub", "tv", "TimeSub($0, $1)"},
    {"sub", "Tv", "TimestampSub($0, $1)"},
    {"sub", "D", "DateDiff($0, $1)"},
    {"sub", "t", "TimeDiff($0, $1)"},
    {"sub", "T", "TimestampDiff($0, $1)"},
    {"sub", "v", "IntervalSubtract($0, $1)"},
    {"mul", "s", "Repeat($0, $1)"},
    {"mul", ".s", "Repeat($1, $0)"},
    {"mul", "l", "ArrayRepeat($0, $1)"},
    {"mul", ".l", "ArrayRepeat($1, $0)"},
    {"mul", "v", "IntervalMultiply($0, $1)"},
    {"mul", ".v", "IntervalMultiply($1, $0)"},
    {"mul", "kk", "Multiply($0, $1)"},
    {"mul", "k", "Multiply($1, $0)"},
    {"and", "i", "BitwiseAnd($0, $1)"},
    {"or", "i", "BitwiseOr($0, $1)"},
    {"xor", "i", "BitwiseXor($0, $1)"},
    {"not", "i", "BitwiseNot($0)"},
    {"negate", "b", "Not($0)"},
    {"round", ".-", "Round($0, 0)"},
    {"clip", "", "Clip($0, ?1, ?2)"},
    {"try_cast", "", "TryCast($0)"},

    {"coalesce", "", "Coalesce(*0)"},
    {"fill_null", "", "Coalesce(*0)"},
    {"least", "", "Least(*0)"},
    {"greatest", "", "Greatest(*0)"},
    {"cases", "", "SearchedCase(+0, +1, $z)"},
    {"switch", "", "SimpleCase($0, +1, +2, $z)"},
    {"isin", ".l", "ArrayContains($1, $0)"},
    {"isin", ".K", "InValues($0, *1)"},
    {"isin", "..-", "InSubquery($0)"},
    {"isin", "", "InValues($0, *1)"},
    {"notin", ".l", "Not(ArrayContains($1, $0))"},
    {"notin", ".K", "Not(InValues($0, *1))"},
    {"notin", "..-", "Not(InSubquery($0))"},
    {"notin", "", "Not(InValues($0, *1))"},

    {"first", "", "First($0, $o, $w)"},
    {"last", "", "Last($0, $o, $w)"},
    {"collect", "", "ArrayCollect($0, $o, $w)"},
    {"group_concat", "", "GroupConcat($0, $1, $o, $w)"},
    {"quantile", ".l", "MultiQuantile($0, $1, $w)"},
    {"approx_quantile", ".l", "ApproxMultiQuantile($0, $1, $w)"},
    {"notany", "", "Not(Any($0, $w))"},
    {"notall", "", "Not(All($0, $w))"},
    {"cumsum", "", "Sum($0, $w)"},
    {"cummean", "", "Mean($0, $w)"},
    {"cummin", "", "Min($0, $w)"},
    {"cummax", "", "Max($0, $w)"},
    {"cumany", "", "Any($0, $w)"},
    {"cumall", "", "All($0, $w)"},

    {"length", "l", "ArrayLength($0)"},
    {"length", "m", "MapLength($0)"},
    {"contains", "l", "ArrayContains($0, $1)"},
    {"contains", "m", "MapContains($0, $1)"},
    {"getitem", "s", "Substring($0, $1, 1)"},
    {"getitem", "m", "MapGet($0, $1, None)"},
    {"get", "..-", "MapGet($0, $1, None)"},
    {"slice", "l-", "ArraySlice($0, 0, ?2)"},
    {"slice", "l", "ArraySlice($0, $1, ?2)"},
    {"slice", "", "StringSlice($0, ?1, ?2)"},
    {"concat", "l", "ArrayConcat(*0)"},
    {"concat", "", "StringConcat(*0)"},
    {"repeat", "l", "ArrayRepeat($0, $1)"},
    {"join", "l", "ArrayStringJoin($0, $1)"},
    {"join", ".l", "ArrayStringJoin($1, $0)"},
    {"join", "", "StringJoin(*1, $0)"},
    {"left", "", "Substring($0, 0, $1)"},
    {"like", "...-", "Or(StringSQLLike($0, $1), StringSQLLike($0, $2))"},
    {"ilike", "...-", "Or(StringSQLILike($0, $1), StringSQLILike($0, $2))"},
    {"find_in_set", "", "FindInSet($0, *1)"},
    {"hexdigest", "", "HexDigest($0)"},
    {"hashbytes", "", "HashBytes($0)"},
    {"zip", "", "ArrayZip(*0)"},
    {"array", "-", "*0"},
    {"array", "K", "*0"},
    {"array", "", "Array(*0)"},

    {"truncate", "D", "DateTruncate($0, ^1)"},
    {"truncate", "t", "TimeTruncate($0, ^1)"},
    {"truncate", "", "TimestampTruncate($0, ^1)"},
    {"delta", "D", "DateDelta($2, $0, $1)"},
    {"delta", "t", "TimeDelta($2, $0, $1)"},
    {"delta", "", "TimestampDelta($2, $0, $1)"},
    {"epoch_days", "", "DateDelta('day', $0, DateFromYMD(1970, 1, 1))"},
    {"bucket", ".v", "TimestampBucket($0, $1, ?2)"},
    {"bucket", "", "Bucket($0, ())"},
    {"as_interval", "k", "$0%1"},
    {"as_interval", "", "IntervalFromInteger($0, ^1)"},
    {"as_timestamp", "i", "TimestampFromUNIX($0, ^1)"},
};

typedef struct speller {
    const ice__scope *scope;
    const ice__local *parameters; /* of the lambdas around the expression */
    ice__buffer *out;
} speller;

static void spell(const speller *s, const ice_expr *expr);

/* ---- Operands -------------------------------------------------------------------------------- */

static const ice_expr *operand(const ice_expr *call, size_t nth) {
    const ice_expr *found = ice__expr_argument(call, nth);
    return found || nth != 1 ? found : ice__expr_option(call, "values");
}

static bool is_small(const ice_expr *expr, ptrdiff_t *budget) {
    *budget -= 1 + (expr->name ? (ptrdiff_t)strnlen(expr->name, LONGEST_NAME) / 64 : 0);
    for (size_t i = 0; i < expr->count; i++)
        if (*budget < 0 || !is_small(expr->items[i], budget)) return false;
    return *budget >= 0;
}

/* A name has a plainer form if a step fails, but it must not depend on the memory that is free. */
static void pass_over(const speller *s, ice_error *error) {
    s->out->failed |= ice_error_status(error) == ICE_MEMORY;
    ice_error_free(error);
}

/* NULL for an expression that is large, or has no meaning alone. */
static const ice__term *checked(const speller *s, const ice_expr *expr) {
    if (!expr || !is_small(expr, &(ptrdiff_t){LARGEST_TYPED_OPERAND})) return NULL;
    const ice_expr *blamed = s->scope->result->blamed;
    const ice__term *term = NULL;
    ice_error *error = ice__bind(s->scope, expr, &term);
    if (error) term = NULL;
    pass_over(s, error);
    s->scope->result->blamed = blamed;
    return term;
}

static char letter_of(const ice__term *term) {
    static const char letters[ICE__STRUCT + 1] = {
        [ICE__BOOL] = 'b',     [ICE__STRING] = 's',    [ICE__DATE] = 'D',
        [ICE__TIME] = 't',     [ICE__TIMESTAMP] = 'T', [ICE__DURATION] = 'v',
        [ICE__INTERVAL] = 'v', [ICE__LIST] = 'l',      [ICE__MAP] = 'm'};
    if (!term) return '.';
    if (ice__is_integer(term->type)) return 'i';
    if (!letters[term->type->kind]) return '.';
    return letters[term->type->kind];
}

/* Dates and the like are written as casts of text. */
static bool is_literal(const ice_expr *expr) {
    if (ice__expr_calls(expr, "cast") && expr->count) expr = expr->items[0];
    return expr->kind == ICE__EXPR_LITERAL;
}

/* `types` remembers the letters of the first two operands. */
static bool fits(const speller *s, const ice_expr *call, const char *letters, char types[2]) {
    for (size_t i = 0; letters[i]; i++) {
        const ice_expr *item = operand(call, i);
        if (letters[i] == '-') {
            if (item && !ice__expr_is_absent(item)) return false;
        } else if (!item) {
            return false;
        } else if (letters[i] == 'k') {
            if (item->kind != ICE__EXPR_LITERAL || item->value.type->kind >= ICE__STRING)
                return false;
        } else if (letters[i] == 'K') {
            if (!is_literal(item)) return false;
        } else if (letters[i] != '.') {
            if (!types[i]) types[i] = letter_of(checked(s, item));
            if (types[i] != letters[i]) return false;
        }
    }
    return true;
}

/* ---- Literals, as Python writes them --------------------------------------------------------- */

static void spell_text(ice__buffer *out, const char *text) {
    static const char controls[] = "\n\r\t";
    char quote = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
    ice__buffer_append(out, &quote, 1);
    for (; *text; text++) {
        const char *control = strchr(controls, *text);
        if (control || *text == quote || *text == '\\') ice__buffer_put(out, "\\");
        ice__buffer_append(out, control ? &"nrt"[control - controls] : text, 1);
    }
    ice__buffer_append(out, &quote, 1);
}

static void spell_literal(ice__buffer *out, const ice_expr *literal) {
    const ice__vector *value = &literal->value;
    if (value->valid)
        ice__buffer_put(out, "None");
    else if (value->type->kind == ICE__BOOL)
        ice__buffer_put(out, *(const uint8_t *)value->values ? "True" : "False");
    else if (value->type->kind == ICE__STRING)
        spell_text(out, literal->name);
    else
        ice__cell_format(out, value, 0);
}

/* The numbers in the value's text, without seconds that are 0: "datetime.time(9, 30)". */
static void spell_moment(ice__buffer *out, const char *class_name, const ice__vector *value) {
    ice__buffer text = {0};
    ice__cell_format(&text, value, 0);
    const char *rest = ice__buffer_text(&text);
    out->failed |= text.failed;
    ice__buffer_format(out, "datetime.%s(", class_name);
    for (const char *separator = ""; *rest && strcmp(rest, ":00") != 0; separator = ", ") {
        char *end = NULL;
        long number = strtol(rest + (*separator != '\0'), &end, 10);
        for (ptrdiff_t digits = end - rest - 1; *rest == '.' && digits < 6; digits++) number *= 10;
        ice__buffer_format(out, "%s%ld", separator, number);
        if (end == rest) break;
        rest = end;
    }
    ice__buffer_put(out, ")");
    ice__buffer_free(&text);
}

/* ---- Calls ----------------------------------------------------------------------------------- */

static void spell_tuple(const speller *s, ice_expr *const *items, size_t count, size_t step) {
    size_t spelled = 0;
    ice__buffer_put(s->out, "(");
    for (size_t i = 0; i < count && s->out->length < LONGEST_NAME; i += step) {
        ice__buffer_put(s->out, spelled++ ? ", " : "");
        spell(s, items[i]);
    }
    ice__buffer_put(s->out, spelled == 1 ? ",)" : ")");
}

static void spell_order(const speller *s, const ice_expr *call) {
    ice_expr *keys = (ice_expr *)ice__expr_option(call, "order_by");
    if (keys && keys->kind == ICE__EXPR_LIST)
        spell_tuple(s, keys->items, keys->count, 1);
    else
        spell_tuple(s, &keys, !ice__expr_is_absent(keys), 1);
}

static void spell_unit(const speller *s, const ice_expr *unit, bool as_symbol) {
    const char *symbol = NULL, *name = unit->name ? ice__unit_name(unit->name, &symbol) : NULL;
    if (!name)
        spell(s, unit);
    else if (as_symbol)
        ice__buffer_put(s->out, symbol);
    else
        for (; *name; name++) ice__buffer_format(s->out, "%c", *name - 'a' + 'A');
}

static void spell_placeholder(const speller *s, const ice_expr *call, char mark, char which) {
    size_t nth = which == 'z' ? call->count - 1 : (size_t)(which - '0');
    size_t rest = nth < call->count ? call->count - nth : 0;
    const ice_expr *item = which == 'w' ? ice__expr_option(call, "where") : operand(call, nth);
    if (which == 'o') {
        spell_order(s, call);
    } else if (mark == '*' || mark == '+') {
        size_t count = mark == '+' && rest ? rest - 1 : rest;
        spell_tuple(s, count ? call->items + nth : NULL, count, mark == '+' ? 2 : 1);
    } else if (!item || (mark == '?' && ice__expr_is_absent(item))) {
        if (s->out->length >= 2 && memcmp(s->out->bytes + s->out->length - 2, ", ", 2) == 0)
            s->out->length -= 2;
    } else if (mark == '^' || mark == '%') {
        spell_unit(s, item, mark == '%');
    } else {
        spell(s, item);
    }
}

static bool spell_by_pattern(const speller *s, const ice_expr *call) {
    char types[2] = {0};
    for (const struct spelling *row = spellings; row < spellings + ICE__COUNT(spellings); row++) {
        if (strcmp(row->function, call->name) != 0 || !fits(s, call, row->operands, types))
            continue;
        for (const char *c = row->pattern; *c; c++) {
            if (strchr("$?^%*+", *c)) {
                spell_placeholder(s, call, c[0], c[1]);
                c++;
            } else {
                ice__buffer_append(s->out, c, 1);
            }
        }
        return true;
    }
    return false;
}

/* Settings, and the table of a count, are not operands. */
static bool is_operand(const ice_expr *item) {
    if (item->kind != ICE__EXPR_OPTION) return item->kind != ICE__EXPR_ROWS;
    const ice_expr *value = item->items[0];
    if (ice__expr_is_absent(value) || strcmp(item->name, "how") == 0) return false;
    return value->kind != ICE__EXPR_LITERAL || value->value.type->kind != ICE__BOOL;
}

/* A form has no label, so "percent_rank" gives "PercentRank". */
static void spell_by_label(const speller *s, const ice_expr *call) {
    const ice__function *function =
        call->function ? &call->function->row : ice__function_find(call->name);
    const ice_expr *first = operand(call, 0);
    if (function && function->label) {
        ice__buffer_put(s->out, function->label);
    } else {
        for (const char *c = call->name; *c; c++) {
            bool starts_word = (c == call->name || c[-1] == '_') && *c >= 'a' && *c <= 'z';
            if (*c != '_') ice__buffer_format(s->out, "%c", starts_word ? *c - 'a' + 'A' : *c);
        }
    }
    if (ice__expr_calls(call, "count") && (!first || first->kind == ICE__EXPR_ROWS))
        ice__buffer_put(s->out, "Star");
    const char *separator = "";
    ice__buffer_put(s->out, "(");
    for (size_t i = 0; i < call->count && s->out->length < LONGEST_NAME; i++) {
        if (!is_operand(call->items[i])) continue;
        ice__buffer_put(s->out, separator);
        spell(s, call->items[i]);
        separator = ", ";
    }
    ice__buffer_put(s->out, ")");
}

static void spell_type(const speller *s, const char *text) {
    const ice__type *type = NULL;
    ice_error *error = ice__type_parse(s->scope->planner.arena, text, &type);
    if (error)
        ice__buffer_put(s->out, text);
    else
        ice__type_format(s->out, type);
    pass_over(s, error);
}

static void spell_cast(const speller *s, const ice_expr *call) {
    const ice_expr *value = operand(call, 0);
    const ice__term *before = checked(s, value), *after = checked(s, call);
    char letter = letter_of(after);
    if (after && value->kind == ICE__EXPR_LITERAL && after->kind == ICE__TERM_CONSTANT &&
        !ice__term_is_null(after) && !after->type->zone && strchr("DtT", letter)) {
        spell_moment(s->out,
                     letter == 'D'   ? "date"
                     : letter == 't' ? "time"
                                     : "datetime",
                     &after->value);
    } else if (before && after &&
               (ice__type_equal(before->type, after->type) || ice__expr_is_absent(value))) {
        spell(s, value);
    } else {
        ice__buffer_put(s->out, "Cast(");
        spell(s, value);
        ice__buffer_put(s->out, ", ");
        spell_type(s, operand(call, 1)->name);
        ice__buffer_put(s->out, ")");
    }
}

/* The item is x and its index i, whatever a front end called them. */
static void spell_lambda(const speller *s, const ice_expr *call) {
    speller inner = *s;
    ice__local locals[] = {{.label = "x"}, {.label = "i"}};
    size_t count = 0;
    for (; count < ICE__COUNT(locals) && count + 1 < call->count && call->items[count + 1]->name;
         count++) {
        locals[count].name = call->items[count + 1]->name;
        locals[count].next = inner.parameters;
        inner.parameters = &locals[count];
    }
    spell(&inner, call->items[0]);
    for (size_t i = 0; i < count; i++) ice__buffer_format(s->out, ", %s", locals[i].label);
}

static void spell_struct(const speller *s, const ice_expr *call) {
    ice__buffer_put(s->out, "StructColumn({");
    for (size_t i = 0; i < call->count && s->out->length < LONGEST_NAME; i++) {
        const ice_expr *field = call->items[i];
        ice__buffer_put(s->out, i ? ", " : "");
        if (field->kind == ICE__EXPR_ALIAS) {
            spell_text(s->out, field->name);
            ice__buffer_put(s->out, ": ");
            field = field->items[0];
        }
        spell(s, field);
    }
    ice__buffer_put(s->out, "})");
}

static bool is_text(const ice_expr *expr) {
    return expr && expr->kind == ICE__EXPR_LITERAL && expr->value.type->kind == ICE__STRING &&
           !expr->value.valid;
}

static void spell_call(const speller *s, const ice_expr *call) {
    const ice_expr *first = operand(call, 0), *second = operand(call, 1);
    if (first &&
        ice__keyword_position("asc,desc,over,where,as_scalar,unnest", call->name) != ICE__NONE) {
        spell(s, first);
    } else if (is_text(first) &&
               ice__keyword_position("parameter,state", call->name) != ICE__NONE) {
        const ice__local *local = ice__local_find(s->parameters, first->name);
        ice__buffer_put(s->out, local && local->label ? local->label : first->name);
    } else if (first && ice__expr_calls(call, "lambda")) {
        spell_lambda(s, call);
    } else if (ice__expr_calls(call, "struct")) {
        spell_struct(s, call);
    } else if (is_text(second) && ice__expr_calls(call, "cast")) {
        spell_cast(s, call);
    } else if (is_text(second) && ice__expr_calls(call, "getitem") &&
               letter_of(checked(s, first)) != 'm') {
        ice__buffer_put(s->out, second->name);
    } else if (!spell_by_pattern(s, call)) {
        spell_by_label(s, call);
    }
}

static void spell(const speller *s, const ice_expr *expr) {
    if (s->out->length >= LONGEST_NAME) return;
    switch (expr->kind) {
    case ICE__EXPR_LITERAL: spell_literal(s->out, expr); break;
    case ICE__EXPR_CALL: spell_call(s, expr); break;
    case ICE__EXPR_LIST: spell_tuple(s, expr->items, expr->count, 1); break;
    case ICE__EXPR_OPTION: spell(s, expr->items[0]); break;
    default: ice__buffer_put(s->out, expr->name ? expr->name : "?");
    }
}

ice_error *ice__default_name(const ice__scope *scope, const ice_expr *expr, const char **out) {
    ice__buffer name = {0};
    spell(&(speller){scope, scope->parameters, &name}, expr);
    ICE__NEED(*out = ice__buffer_finish(&name, scope->planner.arena));
    return NULL;
}
