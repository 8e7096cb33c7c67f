/* From text to a tree, and from the tree's nodes back to their tokens. */
#include "lang/sql/syntax.h"

#include "base/stack.h"
#include "column/parse.h"
#include "lang/sql/parser.h"
#include "plan/shorthand.h"

/* The parser cuts names to this many bytes, less a character that would be cut in two. */
#define SURE_NAME_BYTES 60

/* Of the JSON: cJSON's own limit, which bounds every walk over the tree. */
#define MOST_LEVELS 1000
#define STACK_FOR_LEVEL ((size_t)1024)

ice_error *ice__sql_unsupported(const char *what) {
    return ice__fail(ICE_UNSUPPORTED, "%s is not supported", what);
}

ice_error *ice__sql_start(const char *text, ice__sql_place *out) {
    if (!text) return ice__fail(ICE_INVALID, "the text is NULL");
    if (strnlen(text, ICE__SQL_MAX_BYTES + 1) > ICE__SQL_MAX_BYTES)
        return ice__fail(ICE_UNSUPPORTED, "the text is over %d MiB long", ICE__SQL_MAX_BYTES >> 20);
    *out = (ice__sql_place){text, 1, 1};
    ice_expr *checked = ice_str(text);
    ice_error *error = ice__error_copy(checked->error);
    ice_expr_release(checked);
    return error;
}

static const ice__sql_token *token_at(ice__sql_tokens tokens, size_t offset) {
    const ice__sql_token *low = tokens.first, *high = tokens.end + 1;
    while (high - low > 1) {
        const ice__sql_token *middle = low + (high - low) / 2;
        *(middle->offset <= offset ? &low : &high) = middle;
    }
    return low;
}

static ice_error *too_deep(const ice__sql_token *at) {
    return ice__sql_error_at(at, ice__fail(ICE_UNSUPPORTED, "the statement nests too deeply"));
}

/* The syntax of DuckDB's that starts at a token and is not translated, or NULL. */
static const char *foreign_syntax(const ice__sql_token *at) {
    if (ice__sql_is(at, "pivot") && at[-1].kind == ICE__SQL_END && !at->is_extension)
        return "PIVOT without ON";
    if (at[-1].kind == ICE__SQL_END &&
        ice__sql_is(at, "desc pragma install attach detach export use"))
        return at->text;
    if (ice__sql_is(at, "using") && ice__sql_is(at + 1, "sample"))
        return "USING SAMPLE, other than of n ROWS or n PERCENT,";
    if (ice__sql_is(at, "top") && ice__sql_is(at - 1, "select distinct")) return "TOP, for LIMIT,";
    if (*at->place.at == '`') return "a backquote, for a double quote,";
    if (ice__sql_is(at, ":") && ice__sql_is(at - 2, "select , from"))
        return "an alias before a colon";
    if (ice__sql_is(at, ".") && ice__sql_is(at + 2, "(")) return "a call after a dot";
    if (ice__sql_is(at, "struct map union") && ice__sql_is(at - 1, ":: as") &&
        ice__sql_is(at + 1, "("))
        return "a cast to STRUCT, MAP or UNION";
    if (ice__sql_is(at, "map") && ice__sql_is(at + 1, "{"))
        return "MAP {...}, for map(keys, values),";
    if (ice__sql_is(at, "*") && ice__sql_is(at + 1, "like ilike similar glob"))
        return "a pattern after *, for COLUMNS('regex'),";
    if (ice__sql_is(at, "glob") && at[1].kind == ICE__SQL_STRING) return "GLOB";
    if (ice__sql_is(at, "limit") && ice__sql_is(at + 2, "% percent")) return "LIMIT in percent";
    if (ice__sql_is(at, "for") && ice__sql_is(at + 2, "in")) return "a list comprehension";
    return NULL;
}

/* The parser saw the translated text, so its message may quote what the user never wrote. */
static ice_error *syntax_error(ice__sql_tokens tokens, const char *text, ice__sql_parsed parsed) {
    size_t offset = 0;
    for (size_t seen = 1;
         text[offset] && (seen < parsed.character || (text[offset] & 0xC0) == 0x80); offset++)
        seen += (text[offset] & 0xC0) != 0x80;
    const ice__sql_token *at = token_at(tokens, offset);
    if (strstr(parsed.message, "memory exhausted") == parsed.message) return too_deep(at);
    if (strstr(parsed.message, "syntax error") != parsed.message)
        return ice__sql_error_at(at, ice__fail(ICE_INVALID, "%s", parsed.message));
    for (const ice__sql_token *before = at - ICE__MIN(at - tokens.first, 4); before <= at;
         before++) {
        const char *name = foreign_syntax(before);
        if (name) return ice__sql_error_at(before, ice__sql_unsupported(name));
    }
    if (at == tokens.end)
        return ice__sql_error_at(at, ice__fail(ICE_INVALID, "syntax error at the end"));
    return ice__sql_error_at(
        at, ice__fail(ICE_INVALID, "syntax error at \"%.*s\"", (int)at->length, at->place.at));
}

static ice__digest name_key(const char *name) {
    char lowered[SURE_NAME_BYTES];
    size_t length = strnlen(name, sizeof lowered);
    for (size_t i = 0; i < length; i++) lowered[i] = ice__ascii_lower(name[i]);
    return ice__digest_of(lowered, length);
}

static ice_error *list_names(const cJSON *tree, ice__memo *names) {
    const char *others =
        cJSON_IsArray(tree) ? "funcname,name,method" : "typeName,A_Const,relpersistence";
    if (tree->string && ice__keyword_position(others, tree->string) != ICE__NONE) return NULL;
    if (tree->valuestring) return ice__memo_put(names, name_key(tree->valuestring), tree);
    for (const cJSON *child = tree->child; child; child = child->next)
        ICE__TRY(list_names(child, names));
    return NULL;
}

static ice_error *mark_names(ice__arena *arena, const ice__sql_syntax *syntax) {
    ice__memo names = {arena};
    ICE__TRY(list_names(syntax->root, &names));
    for (ice__sql_token *at = syntax->tokens.first; at < syntax->tokens.end; at++)
        at->is_name = at->kind == ICE__SQL_WORD && !at->is_extension &&
                      ice__memo_get(&names, name_key(at->text));
    return NULL;
}

static size_t depth_of(const char *json) {
    size_t depth = 0, most = 0;
    for (bool in_text = false; *json; json += 1 + (*json == '\\')) {
        in_text ^= *json == '"';
        if (!in_text)
            depth = depth + (*json == '{' || *json == '[') - (*json == '}' || *json == ']');
        most = ICE__MAX(most, depth);
    }
    return most;
}

static void delete_json(void *json) { cJSON_Delete(json); }

static ice_error *parse_tokens(ice__arena *scratch, ice__sql_tokens tokens, cJSON **out) {
    const char *text = NULL;
    ice__sql_parsed parsed;
    ICE__TRY(ice__sql_translate(scratch, tokens, &text));
    ICE__TRY(ice__sql_run_parser(scratch, text, (size_t)(tokens.end - tokens.first), &parsed));
    if (!parsed.json) return syntax_error(tokens, text, parsed);
    size_t depth = depth_of(parsed.json);
    if (depth >= MOST_LEVELS) return too_deep(tokens.first);
    ICE__TRY(ice__stack_check(depth * STACK_FOR_LEVEL));
    ICE__NEED(*out = cJSON_Parse(parsed.json));
    return NULL;
}

ice_error *ice__sql_parse_next(ice__arena *arena, ice__sql_place *place, ice__sql_syntax *out) {
    *out = (ice__sql_syntax){0};
    ICE__TRY(ice__sql_read_tokens(arena, place, &out->tokens));
    if (out->tokens.first == out->tokens.end) return NULL;
    ice__arena scratch = {0};
    cJSON *json = NULL;
    ice_error *error = parse_tokens(&scratch, out->tokens, &json);
    ice__arena_free(&scratch);
    ICE__TRY(error);
    ICE__TRY(ice__arena_defer(arena, delete_json, json));
    out->root = ice__sql_get(ice__sql_first(json, "stmts"), "stmt");
    return out->root ? mark_names(arena, out)
                     : ice__sql_error_at(out->tokens.first, ice__fail(ICE_INVALID, "syntax error"));
}

/* ---- Nodes and their tokens ------------------------------------------------------------------ */

const char *ice__sql_last_name(const cJSON *body, const char *key) {
    const cJSON *first = ice__sql_first(body, key);
    const char *name = first ? ice__sql_string(first->prev) : NULL;
    return name ? name : "";
}

const cJSON *ice__sql_table_call(const cJSON *range_function) {
    const cJSON *first = ice__sql_first(range_function, "functions");
    return first && !first->next ? ice__sql_get(ice__sql_first(first->child, "items"), "FuncCall")
                                 : NULL;
}

static int location_of(const cJSON *tree) {
    int location = ice__sql_number(tree, "location");
    for (const cJSON *child = tree ? tree->child : NULL; location <= 0 && child;
         child = child->next)
        location = location_of(child);
    return location;
}

const ice__sql_token *ice__sql_token_of(const ice__sql_syntax *syntax, const cJSON *tree) {
    int location = location_of(tree);
    return token_at(syntax->tokens, location > 0 ? (size_t)location : 0);
}

const ice__sql_token *ice__sql_item_end(const ice__sql_token *start) {
    const ice__sql_token *at = start;
    do {
        at = (at->partner > at ? at->partner : at) + 1;
    } while (at->kind != ICE__SQL_END && !at->starts_clause && !ice__sql_is(at, ", )"));
    return at;
}

ice__sql_name ice__sql_name_of(const ice__sql_syntax *syntax, const cJSON *range) {
    const ice__sql_token *at = ice__sql_token_of(syntax, range);
    if (ice__sql_get(range, "catalogname")) at += 2;
    return ice__sql_get(range, "schemaname") ? (ice__sql_name){at->text, at[2].text}
                                             : (ice__sql_name){NULL, at->text};
}

static bool has_space_before(const ice__sql_token *at) {
    if (ice__sql_is(at, ".") || ice__sql_is(at - 1, "."))
        return at->kind == ICE__SQL_NUMBER || at[-1].kind == ICE__SQL_NUMBER;
    if (ice__sql_is(at, "( ["))
        return ice__sql_is_reserved(at - 1) || (at[-1].kind == ICE__SQL_SYMBOL && !at[-1].partner);
    if (ice__sql_is(at - 1, "-") && at->kind != ICE__SQL_SYMBOL)
        return ice__sql_ends_operand(at - 2);
    return !ice__sql_is(at, ", ) ] } ::") && !ice__sql_is(at - 1, "( [ { ::");
}

void ice__sql_print(ice__buffer *out, const ice__sql_token *first, const ice__sql_token *end) {
    for (const ice__sql_token *at = first; at < end; at++) {
        if (at > first && has_space_before(at)) ice__buffer_put(out, " ");
        size_t start = out->length;
        ice__buffer_append(out, at->place.at, at->length);
        for (size_t i = start; at->kind == ICE__SQL_WORD && !at->is_name && i < out->length; i++)
            out->bytes[i] = ice__ascii_lower(out->bytes[i]);
    }
}

/* ---- Literals and parameters ----------------------------------------------------------------- */

/* An integer if it fits, a decimal with the digits that it has, or else a float. */
static ice_expr *number_of(const char *text) {
    const char *digits = text + (*text == '-'), *point = strchr(text, '.');
    size_t length = strlen(text), places = point ? strlen(point + 1) : 0;
    size_t count = ICE__MAX(strlen(digits) - (point != NULL), 1);
    if (strpbrk(text, "eE") || count > ICE__MAX_DECIMAL_DIGITS)
        return ice_cast(ice_str(text), "float64");
    ice__i128 value = 0;
    bool rounded = false;
    if (!point && ice__parse_decimal(text, length, ICE__MAX_DECIMAL_DIGITS, 0, &value, &rounded) &&
        value == (int64_t)value)
        return ice_i64((int64_t)value);
    ice__buffer type = {0};
    ice__buffer_format(&type, "decimal(%zu, %zu)", count, places);
    ice_expr *number = type.failed ? ice__expr_failed(ice__out_of_memory())
                                   : ice_cast(ice_str(text), ice__buffer_text(&type));
    ice__buffer_free(&type);
    return number;
}

/* The JSON form omits an integer that is not above zero, so that is read from the text. */
static ice_expr *small_integer(const ice__sql_token *at, int value) {
    while (!value && ice__sql_is(at, "- (")) at++;
    if (value || at->kind != ICE__SQL_NUMBER) return ice_i64(value);
    int64_t negative = 0;
    for (const char *digit = at->text; *digit >= '0' && *digit <= '9' && negative >= INT32_MIN;
         digit++)
        negative = negative * 10 - (*digit - '0');
    return ice_i64(negative);
}

/* From 1, or 0 for $name. */
static size_t parameter_number(const ice__sql_token *at) {
    size_t number = at->number, length = strspn(at->text + 1, "0123456789");
    for (size_t i = 1; i <= length && !at->text[length + 1] && number < ICE__SQL_MAX_BYTES; i++)
        number = number * 10 + (size_t)(at->text[i] - '0');
    return number;
}

static ice_expr *parameter_of(const ice__sql_token *at, const ice_expr *parameters) {
    size_t number = parameter_number(at);
    const ice_expr *value = !number ? ice__expr_option(parameters, at->text + 1)
                            : number <= parameters->count ? parameters->items[number - 1]
                                                          : NULL;
    if (value && value->kind != ICE__EXPR_OPTION) return ice_expr_retain(value);
    return ice__expr_failed(at->number
                                ? ice__fail(ICE_INVALID, "parameter %zu has no value", number)
                                : ice__fail(ICE_INVALID, "parameter %s has no value", at->text));
}

ice_error *ice__sql_check_parameters(const ice__sql_syntax *syntax, const ice_expr *parameters) {
    size_t taken = 0, given = 0;
    for (const ice__sql_token *at = syntax->tokens.first; at < syntax->tokens.end; at++)
        if (at->kind == ICE__SQL_PARAMETER) taken = ICE__MAX(taken, parameter_number(at));
    while (given < parameters->count && parameters->items[given]->kind != ICE__EXPR_OPTION) given++;
    if (given <= taken) return NULL;
    return ice__fail(ICE_INVALID, "takes %zu parameter%s, not %zu", taken, taken == 1 ? "" : "s",
                     given);
}

ice_expr *ice__sql_literal(const ice__sql_syntax *syntax, const cJSON *node,
                           const ice_expr *parameters) {
    if (ice__sql_get(node, "ParamRef"))
        return parameter_of(ice__sql_token_of(syntax, node), parameters);
    const cJSON *body = ice__sql_get(node, "A_Const"), *value = NULL;
    if (!body) return NULL;
    if ((value = ice__sql_get(body, "ival")))
        return small_integer(ice__sql_token_of(syntax, body), ice__sql_number(value, "ival"));
    if ((value = ice__sql_get(body, "fval"))) return number_of(ice__sql_text(value, "fval"));
    if ((value = ice__sql_get(body, "sval"))) return ice_str(ice__sql_text(value, "sval"));
    if ((value = ice__sql_get(body, "boolval")))
        return ice_bool(ice__sql_get(value, "boolval") != NULL);
    return ice__sql_get(body, "isnull") ? ice_null()
                                        : ice__expr_failed(ice__sql_unsupported("a bit string"));
}

/* ---- The tables that a statement reads ------------------------------------------------------- */

typedef struct table_walk {
    const ice__sql_syntax *syntax;
    ice__sql_table_visitor *visit;
    void *context;
    /* The CTEs in sight: those of one WITH up to `end`, and those of the walks outside it. */
    const cJSON *first, *end;
    const struct table_walk *outer;
} table_walk;

static const char *cte_name(const cJSON *node) { return ice__sql_text(node->child, "ctename"); }

static bool names_cte(const table_walk *self, const char *name) {
    for (; self; self = self->outer) {
        for (const cJSON *cte = self->first; cte != self->end; cte = cte->next)
            if (ice__sql_same_name(cte_name(cte), name)) return true;
    }
    return false;
}

static ice_error *visit_range(const table_walk *self, const cJSON *range) {
    const ice__sql_token *at = ice__sql_token_of(self->syntax, range);
    ice__sql_name name = ice__sql_name_of(self->syntax, range);
    if (at->is_extension || (!name.schema && names_cte(self, ice__sql_text(range, "relname"))))
        return NULL;
    if (ice__sql_get(range, "catalogname"))
        return ice__sql_error_at(at, ice__sql_unsupported("a name of three parts"));
    return self->visit(self->context, range, at, name);
}

static ice_error *walk_tables(const table_walk *self, const cJSON *tree) {
    if (tree->string && strcmp(tree->string, "RangeVar") == 0) return visit_range(self, tree);
    const cJSON *call = ice__sql_table_call(ice__sql_get(tree, "RangeFunction"));
    if (call && strncmp(ice__sql_last_name(call, "funcname"), "read", strlen("read")) == 0)
        return self->visit(self->context, call, ice__sql_token_of(self->syntax, call),
                           (ice__sql_name){0});

    const cJSON *with = ice__sql_get(tree, "withClause"), *first = ice__sql_first(with, "ctes");
    table_walk inner = {self->syntax, self->visit, self->context, first, first, self};
    for (const cJSON *cte = first; cte; inner.end = cte = cte->next) {
        if (ice__sql_get(with, "recursive")) inner.end = cte->next;
        ICE__TRY(walk_tables(&inner, cte));
    }
    for (const cJSON *child = tree->child; child; child = child->next)
        if (child != with && child->child) ICE__TRY(walk_tables(with ? &inner : self, child));
    return NULL;
}

ice_error *ice__sql_visit_tables(const ice__sql_syntax *syntax, ice__sql_table_visitor *visit,
                                 void *context) {
    table_walk walk = {syntax, visit, context};
    const cJSON *body = syntax->root->child;
    if (ice__keyword_position("InsertStmt,UpdateStmt,DeleteStmt,AlterTableStmt,RenameStmt",
                              body->string) != ICE__NONE &&
        ice__sql_get(body, "relation"))
        ICE__TRY(visit_range(&walk, ice__sql_get(body, "relation")));
    return walk_tables(&walk, syntax->root);
}
