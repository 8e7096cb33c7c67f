/* Parsing types, declarations, and whole queries and modules. */
#include "lang/icicle/parser.h"

/* ---- Types ----------------------------------------------------------------------------------- */

typedef struct type_reader {
    icicle__parser *parser;
    bool is_signature; /* so it may have variables and modes */
    icicle__type *variables[ICICLE__MAX_VARIABLES];
    size_t variable_count;
} type_reader;

static ice_error *read_type(type_reader *self, bool is_argument, icicle__typing *out);

static ice_error *read_variable(type_reader *self, icicle__type **out) {
    icicle__parser *parser = self->parser;
    const icicle__token *name = NULL;
    ICE__TRY(icicle__take(parser, ICICLE__AT_VARIABLE, "a type", &name));
    for (size_t i = 0; i < self->variable_count; i++)
        if (strcmp((*out = self->variables[i])->name, name->text) == 0) return NULL;
    if (!self->is_signature || self->variable_count == ICICLE__MAX_VARIABLES)
        return icicle__fail(parser->work, ICICLE__PARSING, name->place, "%s",
                            self->is_signature ? "A signature has too many variables"
                                               : "An input's type cannot have variables");
    ICE__NEW(*out, parser->work->arena, 1);
    **out = (icicle__type){ICICLE__GENERIC, .name = name->text};
    self->variables[self->variable_count++] = *out;
    return NULL;
}

static ice_error *read_data_type(type_reader *self, bool is_argument, const icicle__type **out) {
    icicle__place place = self->parser->next->place;
    icicle__typing typing;
    ICE__TRY(read_type(self, is_argument, &typing));
    *out = typing.type;
    if (!typing.stage && !typing.possibly) return NULL;
    return icicle__fail(self->parser->work, ICICLE__PARSING, place, "This type cannot have a mode");
}

static ice_error *read_record_type(type_reader *self, const icicle__type **out) {
    icicle__parser *parser = self->parser;
    icicle__nodes fields = {0};
    do {
        const icicle__token *name = NULL;
        icicle__node *field = NULL;
        ICE__TRY(icicle__take(parser, ICICLE__AT_VARIABLE, "a field's name", &name));
        for (size_t i = 0; i < fields.count; i++)
            if (strcmp(fields.items[i]->label, name->text) == 0)
                return icicle__fail(parser->work, ICICLE__PARSING, name->place,
                                    "The field %s is given twice", name->text);
        ICE__NEW_ZEROED(field, parser->work->arena, 1);
        field->label = name->text;
        ICE__TRY(icicle__expect(parser, ":"));
        ICE__TRY(read_data_type(self, false, &field->typing.type));
        ICE__TRY(icicle__add_node(parser, &fields, field));
    } while (icicle__accept(parser, ","));
    ICE__NEED(*out = icicle__record_of(parser->work->arena, fields.items, fields.count));
    return NULL;
}

static ice_error *read_bracketed_type(type_reader *self, icicle__typing *out) {
    icicle__parser *parser = self->parser;
    bool is_record = icicle__sees(parser, "{");
    uint32_t margin = parser->margin;
    parser->margin = 0;
    parser->next++;
    if (is_record)
        ICE__TRY(read_record_type(self, &out->type));
    else if (icicle__sees(parser, ")"))
        out->type = ICICLE__TYPE(UNIT);
    else
        ICE__TRY(read_type(self, false, out));
    while (!is_record && icicle__accept(parser, ",")) {
        const icicle__type *second = NULL;
        ICE__TRY(icicle__enter(parser));
        ICE__TRY(read_data_type(self, false, &second));
        ICE__NEED(out->type =
                      icicle__compound(parser->work->arena, ICICLE__PAIR, out->type, second));
    }
    ICE__TRY(icicle__expect(parser, is_record ? "}" : ")"));
    parser->margin = margin;
    return NULL;
}

static size_t position_of(const char *name, const char *const *names, size_t count) {
    while (count && strcmp(names[count - 1], name) != 0) count--;
    return count - 1;
}

static ice_error *read_named_type(type_reader *self, bool is_argument, icicle__typing *out) {
    static const char *const certainties[] = {"Definitely", "Possibly"};
    icicle__parser *parser = self->parser;
    const icicle__token *name = parser->next++;
    size_t kind = position_of(name->text, icicle__type_names, ICE__COUNT(icicle__type_names));
    size_t stage = position_of(name->text, icicle__stage_names, ICE__COUNT(icicle__stage_names));
    size_t possibly = position_of(name->text, certainties, ICE__COUNT(certainties));
    if (kind < ICICLE__OPTION) {
        out->type = &icicle__simple_types[kind];
        return NULL;
    }
    if (kind == ICE__NONE && stage == ICE__NONE && possibly == ICE__NONE)
        return icicle__fail(parser->work, ICICLE__PARSING, name->place, "Unknown type %s",
                            name->text);
    if (is_argument)
        return icicle__fail(parser->work, ICICLE__PARSING, name->place,
                            "%s and its argument need parentheses", name->text);
    if (kind == ICE__NONE) {
        ICE__TRY(read_type(self, false, out));
        if (stage != ICE__NONE) out->stage = (icicle__stage)stage;
        out->possibly |= possibly == 1;
        return NULL;
    }
    const icicle__type *first = NULL, *second = NULL;
    ICE__TRY(read_data_type(self, true, &first));
    if (kind > ICICLE__ARRAY) ICE__TRY(read_data_type(self, true, &second));
    ICE__NEED(out->type =
                  icicle__compound(parser->work->arena, (icicle__type_kind)kind, first, second));
    return NULL;
}

static ice_error *read_type(type_reader *self, bool is_argument, icicle__typing *out) {
    icicle__parser *parser = self->parser;
    icicle__type *variable = NULL;
    unsigned depth = parser->depth;
    *out = (icicle__typing){0};
    ICE__TRY(icicle__enter(parser));
    if (icicle__sees(parser, "(") || icicle__sees(parser, "{")) {
        ICE__TRY(read_bracketed_type(self, out));
    } else if (icicle__peek(parser) == ICICLE__AT_CONSTRUCTOR) {
        ICE__TRY(read_named_type(self, is_argument, out));
    } else {
        ICE__TRY(read_variable(self, &variable));
        out->type = variable;
    }
    parser->depth = depth;
    /* Finding the storage refuses a type that is too deep or large for later walks. */
    return icicle__storage(parser->work, out->type, false, &(const ice__type *){0});
}

static bool is_num(const icicle__token *token) {
    return token->kind == ICICLE__AT_CONSTRUCTOR && strcmp(token->text, "Num") == 0;
}

/* Any number of `Num a =>` and `(Num a, Num b) =>`. */
static ice_error *read_constraints(type_reader *self) {
    icicle__parser *parser = self->parser;
    while (is_num(parser->next + icicle__sees(parser, "("))) {
        bool is_listed = icicle__accept(parser, "(");
        do {
            icicle__type *variable = NULL;
            if (!is_num(parser->next)) return icicle__unexpected(parser, "`Num`");
            parser->next++;
            ICE__TRY(read_variable(self, &variable));
            variable->numeric = true;
        } while (icicle__accept(parser, ","));
        if (is_listed) ICE__TRY(icicle__expect(parser, ")"));
        ICE__TRY(icicle__expect(parser, "=>"));
    }
    return NULL;
}

static ice_error *read_signature(icicle__parser *parser, const icicle__signature **out) {
    ice__arena *arena = parser->work->arena;
    type_reader self = {parser, true};
    icicle__place start = parser->next->place;
    icicle__nodes parts = {0};
    ICE__TRY(read_constraints(&self));
    do {
        icicle__node *part = NULL;
        ICE__NEW(part, arena, 1);
        ICE__TRY(read_type(&self, false, &part->typing));
        ICE__TRY(icicle__add_node(parser, &parts, part));
    } while (icicle__accept(parser, "->"));
    icicle__typing *typings = NULL;
    ICE__NEW(typings, arena, parts.count);
    for (size_t i = 0; i < parts.count; i++) typings[i] = parts.items[i]->typing;
    icicle__signature signature = {ice__arena_text(arena, start.source->text + start.offset,
                                                   parser->next[-1].end - start.offset),
                                   typings, parts.count};
    ICE__NEED(signature.text);
    ICE__NEED(*out = ice__arena_copy(arena, &signature, 1, sizeof signature));
    return NULL;
}

/* ---- Declarations ---------------------------------------------------------------------------- */

static ice_error *read_name(icicle__parser *self, const char *what, const icicle__token **out) {
    bool is_quoted = icicle__peek(self) == ICICLE__AT_STRING;
    return icicle__take(self, is_quoted ? ICICLE__AT_STRING : ICICLE__AT_VARIABLE, what, out);
}

static ice_error *read_top(icicle__parser *self, icicle__query *out) {
    const icicle__token *input = NULL;
    if (!icicle__accept(self, "feature")) ICE__TRY(icicle__expect(self, "from"));
    ICE__TRY(read_name(self, "an input's name", &input));
    *out = (icicle__query){input->text, input->place};
    ICE__TRY(icicle__expect(self, "in"));
    return icicle__read_query(self, true, &out->body);
}

typedef struct module_reader {
    const icicle__declaration **last;
    const icicle__token *announced; /* the name on a signature, until its definition */
    const icicle__signature *signature;
} module_reader;

static ice_error *check_announced(icicle__parser *self, const module_reader *module) {
    const icicle__token *name = module->announced;
    if (!name ||
        (self->next->kind == ICICLE__AT_VARIABLE && strcmp(self->next->text, name->text) == 0))
        return NULL;
    return icicle__fail(self->work, ICICLE__PARSING, name->place,
                        "The signature of %s is not followed by its definition", name->text);
}

static ice_error *read_declared(icicle__parser *self, icicle__declaration *out) {
    const icicle__token *name = self->next;
    if (icicle__accept(self, "import")) {
        out->kind = ICICLE__DECLARES_IMPORT;
        ICE__TRY(icicle__take(self, ICICLE__AT_CONSTRUCTOR, "a module's name", &name));
    } else if (icicle__accept(self, "input")) {
        out->kind = ICICLE__DECLARES_INPUT;
        ICE__TRY(read_name(self, "an input's name", &name));
        ICE__TRY(icicle__expect(self, ":"));
        ICE__TRY(read_data_type(&(type_reader){self}, false, &out->type));
    } else if (icicle__accept(self, "feature")) {
        out->kind = ICICLE__DECLARES_FEATURE;
        ICE__TRY(read_name(self, "a feature's name", &name));
        ICE__TRY(icicle__expect(self, "="));
        ICE__TRY(read_top(self, &out->query));
    } else {
        out->kind = ICICLE__DECLARES_FUNCTION;
        ICE__TRY(icicle__read_function(self, &out->function));
    }
    out->name = name->text;
    out->place = name->place;
    return NULL;
}

static ice_error *read_declaration(icicle__parser *self, void *context) {
    module_reader *module = context;
    ICE__TRY(check_announced(self, module));
    if (self->next->kind == ICICLE__AT_VARIABLE && self->next[1].kind == ICICLE__AT_SYMBOL &&
        strcmp(self->next[1].text, ":") == 0) {
        module->announced = self->next;
        self->next += 2;
        return read_signature(self, &module->signature);
    }
    icicle__declaration *declaration = NULL;
    ICE__NEW_ZEROED(declaration, self->work->arena, 1);
    declaration->signature = module->signature;
    *module->last = declaration;
    *module = (module_reader){&declaration->next};
    self->work->steps = 0;
    return read_declared(self, declaration);
}

static ice_error *begin(icicle__work *work, const icicle__source *source, icicle__parser *out) {
    *out = (icicle__parser){work};
    return icicle__tokenize(work, source, SIZE_MAX, &out->next);
}

static ice_error *end(const icicle__parser *self) {
    return self->next->kind == ICICLE__AT_END ? NULL
                                              : icicle__unexpected(self, "an operator or the end");
}

ice_error *icicle__parse_query(icicle__work *work, const icicle__source *source,
                               icicle__query *out) {
    icicle__parser self;
    ICE__TRY(begin(work, source, &self));
    ICE__TRY(read_top(&self, out));
    return end(&self);
}

ice_error *icicle__parse_signature(icicle__work *work, const icicle__source *source,
                                   const icicle__signature **out) {
    icicle__parser self;
    ICE__TRY(begin(work, source, &self));
    return read_signature(&self, out);
}

ice_error *icicle__parse_module(icicle__work *work, const icicle__source *source,
                                icicle__module *out) {
    icicle__parser self;
    module_reader module = {&out->declarations};
    *out = (icicle__module){"Default"};
    ICE__TRY(begin(work, source, &self));
    if (icicle__accept(&self, "module")) {
        const icicle__token *name = NULL;
        ICE__TRY(icicle__take(&self, ICICLE__AT_CONSTRUCTOR, "a module's name", &name));
        ICE__TRY(icicle__expect(&self, "where"));
        out->name = name->text;
    }
    if (icicle__peek(&self))
        ICE__TRY(icicle__read_block(&self, ICICLE__OF_DEFINITIONS, read_declaration, &module));
    ICE__TRY(end(&self));
    return check_announced(&self, &module);
}

bool icicle__is_query(const char *text) {
    ice__arena arena = {0};
    icicle__parser self = {&(icicle__work){&arena}};
    ice_error *error = icicle__tokenize(self.work, &(icicle__source){NULL, text}, 3, &self.next);
    bool is_query = !error && (icicle__sees(&self, "from") ||
                               (icicle__accept(&self, "feature") && self.next->kind &&
                                strcmp(self.next[1].text, "in") == 0));
    ice_error_free(error);
    ice__arena_free(&arena);
    return is_query;
}
