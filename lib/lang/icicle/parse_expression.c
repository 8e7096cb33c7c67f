/* Parsing queries, expressions and patterns. */
#include "lang/icicle/parser.h"
#include "plan/expr.h"

#define PARTS(...)                                                                                 \
    ((icicle__nodes){(const icicle__node *[]){__VA_ARGS__},                                        \
                     sizeof((const icicle__node *[]){__VA_ARGS__}) / sizeof(void *)})
#define NO_PARTS ((icicle__nodes){0})

typedef ice_error *reader(icicle__parser *self, const icicle__node **out);
static reader read_pattern, read_query, read_expression;

static ice_error *read_part(icicle__parser *self, reader *read, icicle__nodes *parts) {
    const icicle__node *part = NULL;
    ICE__TRY(read(self, &part));
    return icicle__add_node(self, parts, part);
}

/* Reads the symbol, and then the part. */
static ice_error *read_after(icicle__parser *self, const char *symbol, reader *read,
                             icicle__nodes *parts) {
    ICE__TRY(icicle__expect(self, symbol));
    return read_part(self, read, parts);
}

static bool sees_any(const icicle__parser *self, const char *symbols) {
    return icicle__peek(self) == ICICLE__AT_SYMBOL &&
           ice__keyword_position(symbols, self->next->text) != ICE__NONE;
}

/* ---- What patterns and expressions share ----------------------------------------------------- */

static ice_error *read_leaf(icicle__parser *self, int sign, const icicle__node **out) {
    static const icicle__node_kind kinds[] = {
        [ICICLE__AT_VARIABLE] = ICICLE__NAME, [ICICLE__AT_CONSTRUCTOR] = ICICLE__CONSTRUCT,
        [ICICLE__AT_SYMBOL] = ICICLE__NAME,   [ICICLE__AT_INTEGER] = ICICLE__INTEGER,
        [ICICLE__AT_REAL] = ICICLE__REAL,     [ICICLE__AT_DATE] = ICICLE__DATE,
        [ICICLE__AT_STRING] = ICICLE__TEXT};
    const icicle__token *token = self->next++;
    icicle__node draft = {kinds[token->kind], token->place, token->text,
                          .real = sign * token->real};
    draft.integer = draft.kind == ICICLE__TEXT ? (int64_t)token->length : sign * token->integer;
    return icicle__make_node(self, draft, NO_PARTS, out);
}

static bool sees_leaf(const icicle__parser *self) {
    icicle__token_kind kind = icicle__peek(self);
    return kind != ICICLE__AT_END && kind != ICICLE__AT_SYMBOL && kind != ICICLE__AT_FIELD;
}

static ice_error *read_tuple(icicle__parser *self, reader *read, const icicle__node **out) {
    ICE__TRY(read(self, out));
    while (icicle__sees(self, ",")) {
        const icicle__node *second = NULL;
        icicle__node draft = {ICICLE__TUPLE, self->next++->place};
        ICE__TRY(read(self, &second));
        ICE__TRY(icicle__make_node(self, draft, PARTS(*out, second), out));
    }
    return NULL;
}

static ice_error *read_fields(icicle__parser *self, reader *read, icicle__nodes *fields) {
    do {
        const icicle__token *label = NULL;
        ICE__TRY(icicle__take(self, ICICLE__AT_VARIABLE, "a field's name", &label));
        for (size_t i = 0; i < fields->count; i++)
            if (strcmp(fields->items[i]->label, label->text) == 0)
                return icicle__fail(self->work, ICICLE__PARSING, label->place,
                                    "The field %s is given twice", label->text);
        ICE__TRY(read_after(self, "=", read, fields));
        ((icicle__node *)fields->items[fields->count - 1])->label = label->text;
    } while (icicle__accept(self, ","));
    return NULL;
}

/* A unit, a tuple, a record, or one thing in parentheses. */
static ice_error *read_bracketed(icicle__parser *self, reader *read, const icicle__node **out) {
    uint32_t margin = self->margin;
    bool is_record = icicle__sees(self, "{");
    icicle__node draft = {is_record ? ICICLE__FIELDS : ICICLE__NOTHING, self->next++->place};
    icicle__nodes fields = {0};
    self->margin = 0;
    if (is_record) ICE__TRY(read_fields(self, read, &fields));
    ICE__TRY(is_record || icicle__sees(self, ")") ? icicle__make_node(self, draft, fields, out)
                                                  : read_tuple(self, read, out));
    ICE__TRY(icicle__expect(self, is_record ? "}" : ")"));
    self->margin = margin;
    return NULL;
}

/* ---- Patterns -------------------------------------------------------------------------------- */

static ice_error *read_simple_pattern(icicle__parser *self, const icicle__node **out) {
    if (sees_any(self, "(,{")) return read_bracketed(self, read_pattern, out);
    if (sees_leaf(self) || icicle__sees(self, "_")) return read_leaf(self, 1, out);
    if (icicle__accept(self, "-") &&
        (icicle__peek(self) == ICICLE__AT_INTEGER || icicle__peek(self) == ICICLE__AT_REAL))
        return read_leaf(self, -1, out);
    return icicle__unexpected(self, "a pattern");
}

static ice_error *read_pattern(icicle__parser *self, const icicle__node **out) {
    icicle__nodes arguments = {0};
    bool is_constructor = icicle__peek(self) == ICICLE__AT_CONSTRUCTOR;
    ICE__TRY(icicle__enter(self));
    ICE__TRY(read_simple_pattern(self, out));
    while (is_constructor && (sees_leaf(self) || sees_any(self, "(,{,_,-")))
        ICE__TRY(read_part(self, read_simple_pattern, &arguments));
    self->depth--;
    return arguments.count ? icicle__make_node(self, **out, arguments, out) : NULL;
}

/* ---- Expressions ----------------------------------------------------------------------------- */

static ice_error *read_if(icicle__parser *self, const icicle__node **out) {
    icicle__node draft = {ICICLE__CASE, self->next++->place, "if"};
    icicle__nodes parts = {0};
    ICE__TRY(read_part(self, read_expression, &parts));
    for (int branch = 0; branch < 2; branch++) {
        icicle__node pattern = {ICICLE__CONSTRUCT, draft.place, branch ? "False" : "True"};
        ICE__TRY(icicle__make_node(self, pattern, NO_PARTS, out));
        ICE__TRY(icicle__add_node(self, &parts, *out));
        ICE__TRY(read_after(self, branch ? "else" : "then", read_query, &parts));
    }
    return icicle__make_node(self, draft, parts, out);
}

static ice_error *read_alternative(icicle__parser *self, void *parts) {
    ICE__TRY(read_part(self, read_pattern, parts));
    return read_after(self, "then", read_query, parts);
}

static ice_error *read_case(icicle__parser *self, const icicle__node **out) {
    icicle__node draft = {ICICLE__CASE, self->next++->place, "case"};
    icicle__nodes parts = {0};
    ICE__TRY(read_part(self, read_expression, &parts));
    ICE__TRY(icicle__expect(self, "of"));
    ICE__TRY(icicle__read_block(self, ICICLE__OF_ALTERNATIVES, read_alternative, &parts));
    return icicle__make_node(self, draft, parts, out);
}

static ice_error *apply(icicle__parser *self, const icicle__node *argument,
                        const icicle__node **function) {
    icicle__nodes arguments = {0};
    if ((*function)->kind != ICICLE__NAME && (*function)->kind != ICICLE__CONSTRUCT)
        return icicle__fail(self->work, ICICLE__CHECKING, (*function)->place,
                            "Function applied to too many arguments\nThis is not a function.");
    ICE__TRY(icicle__step(self->work));
    for (size_t i = 0; i < (*function)->count; i++) {
        ICE__TRY(icicle__step(self->work));
        ICE__TRY(icicle__add_node(self, &arguments, (*function)->parts[i]));
    }
    ICE__TRY(icicle__add_node(self, &arguments, argument));
    return icicle__make_node(self, **function, arguments, function);
}

#define ATOM_SYMBOLS "(,{,if,case,days,seconds,grepl"

static ice_error *read_atom(icicle__parser *self, const icicle__node **out) {
    if (icicle__sees(self, "if")) return read_if(self, out);
    if (icicle__sees(self, "case")) return read_case(self, out);
    if (!sees_leaf(self) && !sees_any(self, ATOM_SYMBOLS))
        return icicle__unexpected(self, "an expression");
    bool is_grepl = icicle__sees(self, "grepl");
    ICE__TRY(sees_any(self, "(,{") ? read_bracketed(self, read_query, out)
                                   : read_leaf(self, 1, out));
    if (is_grepl) {
        const icicle__node *pattern = NULL;
        if (icicle__peek(self) != ICICLE__AT_STRING) return icicle__unexpected(self, "a string");
        ICE__TRY(read_leaf(self, 1, &pattern));
        ICE__TRY(apply(self, pattern, out));
    }
    for (; icicle__peek(self) == ICICLE__AT_FIELD; self->next++)
        ICE__TRY(icicle__make_node(
            self, (icicle__node){ICICLE__ACCESS, self->next->place, self->next->text}, PARTS(*out),
            out));
    return NULL;
}

static ice_error *read_unary(icicle__parser *self, const icicle__node **out) {
    ICE__TRY(icicle__enter(self));
    if (sees_any(self, "-,!")) {
        icicle__node draft = {ICICLE__NAME, self->next->place,
                              icicle__sees(self, "-") ? "prefix -" : "!"};
        self->next++;
        ICE__TRY(read_unary(self, out));
        ICE__TRY(icicle__make_node(self, draft, PARTS(*out), out));
    } else {
        ICE__TRY(read_atom(self, out));
        while (sees_leaf(self) || sees_any(self, ATOM_SYMBOLS)) {
            const icicle__node *argument = NULL;
            ICE__TRY(read_atom(self, &argument));
            ICE__TRY(apply(self, argument, out));
        }
    }
    self->depth--;
    return NULL;
}

/* From 1 for the loosest; 0 if no operator comes next. */
static size_t next_precedence(const icicle__parser *self) {
    static const char *const levels[] = {"$", "||", "&&", "==,/=,<,<=,>,>=", "+,-", "*,/", "^"};
    size_t level = ICE__COUNT(levels);
    while (level && !sees_any(self, levels[level - 1])) level--;
    return level;
}

static ice_error *read_operators(icicle__parser *self, size_t loosest, const icicle__node **out) {
    ICE__TRY(read_unary(self, out));
    for (size_t level = 0; (level = next_precedence(self)) >= loosest;) {
        bool applies = icicle__sees(self, "$"), groups_left = !sees_any(self, "$,^");
        icicle__node draft = {ICICLE__NAME, self->next->place, self->next->text};
        const icicle__node *right = NULL;
        self->next++;
        ICE__TRY(icicle__enter(self));
        ICE__TRY(read_operators(self, level + groups_left, &right));
        self->depth--;
        ICE__TRY(applies ? apply(self, right, out)
                         : icicle__make_node(self, draft, PARTS(*out, right), out));
    }
    return NULL;
}

static ice_error *read_expression(icicle__parser *self, const icicle__node **out) {
    return read_operators(self, 1, out);
}

/* ---- Contexts -------------------------------------------------------------------------------- */

static ice_error *read_variable(icicle__parser *self, const icicle__node **out) {
    return read_leaf(self, 1, out);
}

ice_error *icicle__read_function(icicle__parser *self, const icicle__node **out) {
    const icicle__token *name = NULL;
    icicle__nodes parts = {0};
    ICE__TRY(icicle__take(self, ICICLE__AT_VARIABLE, "a declaration", &name));
    while (icicle__peek(self) == ICICLE__AT_VARIABLE || icicle__sees(self, "_"))
        ICE__TRY(read_part(self, read_variable, &parts));
    ICE__TRY(read_after(self, "=", read_query, &parts));
    return icicle__make_node(self, (icicle__node){ICICLE__FUNCTION, name->place, name->text}, parts,
                             out);
}

static ice_error *read_binding(icicle__parser *self, reader *read_value, icicle__nodes *parts) {
    ICE__TRY(read_part(self, read_pattern, parts));
    return read_after(self, "=", read_value, parts);
}

static ice_error *read_definition(icicle__parser *self, void *definitions) {
    const icicle__token *first = self->next;
    if (first->kind == ICICLE__AT_VARIABLE &&
        (first[1].kind == ICICLE__AT_VARIABLE || strcmp(first[1].text, "_") == 0))
        return read_part(self, icicle__read_function, definitions);
    icicle__nodes parts = {0};
    const icicle__node *definition = NULL;
    ICE__TRY(read_binding(self, read_query, &parts));
    ICE__TRY(
        icicle__make_node(self, (icicle__node){ICICLE__DEFINE, first->place}, parts, &definition));
    return icicle__add_node(self, definitions, definition);
}

static ice_error *read_span(icicle__parser *self, const icicle__node **out) {
    const icicle__token *count = NULL;
    ICE__TRY(icicle__take(self, ICICLE__AT_INTEGER, "a number of days, weeks or months", &count));
    if (!sees_any(self, "days,weeks,months"))
        return icicle__unexpected(self, "`days`, `weeks` or `months`");
    icicle__node draft = {ICICLE__INTEGER, count->place, self->next++->text,
                          .integer = count->integer};
    return icicle__make_node(self, draft, NO_PARTS, out);
}

static ice_error *read_window(icicle__parser *self, icicle__nodes *parts) {
    const icicle__node *shorter = NULL;
    if (!icicle__accept(self, "between")) return read_part(self, read_span, parts);
    ICE__TRY(read_span(self, &shorter));
    ICE__TRY(read_after(self, "and", read_span, parts));
    return icicle__add_node(self, parts, shorter);
}

/* Reads what follows a context's keyword, up to its `in`. */
static ice_error *read_context(icicle__parser *self, icicle__node *draft, icicle__nodes *parts) {
    if (draft->kind == ICICLE__FILTER && icicle__accept(self, "let"))
        draft->kind = ICICLE__FILTER_LET;
    if (draft->kind == ICICLE__GROUP_BY && icicle__accept(self, "fold"))
        draft->kind = ICICLE__GROUP_FOLD;
    if (draft->kind == ICICLE__ARRAY_FOLD) ICE__TRY(icicle__expect(self, "fold"));
    const icicle__token *count = NULL;
    switch (draft->kind) {
    case ICICLE__LET:
        return icicle__read_block(self, ICICLE__OF_DEFINITIONS, read_definition, parts);
    case ICICLE__WINDOWED: return read_window(self, parts);
    case ICICLE__LATEST:
        ICE__TRY(icicle__take(self, ICICLE__AT_INTEGER, "a number of facts", &count));
        draft->integer = count->integer;
        return NULL;
    case ICICLE__FILTER_LET:
    case ICICLE__GROUP_FOLD:
    case ICICLE__ARRAY_FOLD: return read_binding(self, read_expression, parts);
    case ICICLE__SCAN: return read_binding(self, read_query, parts);
    case ICICLE__FOLD:
    case ICICLE__FOLD1:
        ICE__TRY(read_binding(self, read_query, parts));
        return read_after(self, "then", read_query, parts);
    default: return read_part(self, read_expression, parts);
    }
}

ice_error *icicle__read_query(icicle__parser *self, bool bare_commas, const icicle__node **out) {
    static const char keywords[] =
        "let,filter,windowed,latest,distinct,group,array,fold,fold1,scan";
    static const icicle__node_kind kinds[] = {
        ICICLE__LET,      ICICLE__FILTER,     ICICLE__WINDOWED, ICICLE__LATEST, ICICLE__DISTINCT,
        ICICLE__GROUP_BY, ICICLE__ARRAY_FOLD, ICICLE__FOLD,     ICICLE__FOLD1,  ICICLE__SCAN};
    if (!sees_any(self, keywords))
        return bare_commas ? read_tuple(self, read_expression, out) : read_expression(self, out);
    const icicle__token *keyword = self->next++;
    icicle__node draft = {kinds[ice__keyword_position(keywords, keyword->text)], keyword->place,
                          keyword->text};
    icicle__nodes parts = {0};
    ICE__TRY(icicle__enter(self));
    ICE__TRY(read_context(self, &draft, &parts));
    ICE__TRY(icicle__expect(self, "in"));
    ICE__TRY(icicle__read_query(self, bare_commas, out));
    ICE__TRY(icicle__add_node(self, &parts, *out));
    self->depth--;
    return icicle__make_node(self, draft, parts, out);
}

static ice_error *read_query(icicle__parser *self, const icicle__node **out) {
    return icicle__read_query(self, false, out);
}
