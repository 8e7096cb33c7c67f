#include "lang/icicle/parser.h"

static bool starts_line(const icicle__token *token) { return token->place.column == token->indent; }

static bool is_symbol(const icicle__token *token, const char *symbol) {
    return token->kind == ICICLE__AT_SYMBOL && strcmp(token->text, symbol) == 0;
}

icicle__token_kind icicle__peek(const icicle__parser *self) {
    const icicle__token *next = self->next;
    bool is_outside = next != self->item_start && starts_line(next) && next->indent <= self->margin;
    return is_outside ? ICICLE__AT_END : next->kind;
}

bool icicle__sees(const icicle__parser *self, const char *symbol) {
    return icicle__peek(self) && is_symbol(self->next, symbol);
}

bool icicle__accept(icicle__parser *self, const char *symbol) {
    bool seen = icicle__sees(self, symbol);
    self->next += seen;
    return seen;
}

ice_error *icicle__unexpected(const icicle__parser *self, const char *wanted) {
    const icicle__token *next = self->next;
    if (next->kind == ICICLE__AT_END)
        return icicle__fail(self->work, ICICLE__PARSING, next->place,
                            "Unexpected end of input\nExpecting %s.", wanted);
    const char *text = next->place.source->text + next->place.offset;
    size_t length = ICE__MIN(next->end - next->place.offset, strcspn(text, "\n"));
    return icicle__fail(self->work, ICICLE__PARSING, next->place,
                        "Unexpected `%.*s`\nExpecting %s.%s", (int)length, text, wanted,
                        !icicle__peek(self)     ? "\nIndent the line to continue the one before it."
                        : is_symbol(next, "!=") ? "\nInequality is written /=."
                                                : "");
}

ice_error *icicle__expect(icicle__parser *self, const char *symbol) {
    /* A word that is waited for may stand at the margin, since no item could start with it. */
    if (is_symbol(self->next, symbol) &&
        (icicle__peek(self) || self->next->indent == self->margin)) {
        self->next++;
        return NULL;
    }
    const char *wanted = ice__arena_format(self->work->arena, "`%s`", symbol);
    ICE__NEED(wanted);
    return icicle__unexpected(self, wanted);
}

ice_error *icicle__take(icicle__parser *self, icicle__token_kind kind, const char *what,
                        const icicle__token **out) {
    if (icicle__peek(self) != kind) return icicle__unexpected(self, what);
    *out = self->next++;
    return NULL;
}

static ice_error *too_deep(void) {
    return ice__fail(ICE_UNSUPPORTED, "Icicle text nests over %d deep", ICICLE__MAX_NESTING);
}

ice_error *icicle__enter(icicle__parser *self) {
    return ++self->depth > ICICLE__MAX_NESTING ? too_deep() : icicle__check_stack(self->depth);
}

ice_error *icicle__add_node(icicle__parser *self, icicle__nodes *list, const icicle__node *node) {
    if (list->count == ICICLE__MAX_PARTS)
        return ice__fail(ICE_UNSUPPORTED, "an Icicle expression has over %d parts",
                         ICICLE__MAX_PARTS);
    if (!(list->count & (list->count - 1))) {
        const icicle__node **items =
            ice__arena_alloc(self->work->arena, ICE__MAX(2 * list->count, 1), sizeof(void *));
        ICE__NEED(items);
        for (size_t i = 0; i < list->count; i++) items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = node;
    return NULL;
}

ice_error *icicle__make_node(icicle__parser *self, icicle__node draft, icicle__nodes parts,
                             const icicle__node **out) {
    ICE__NEED(draft.parts =
                  ice__arena_copy(self->work->arena, parts.items, parts.count, sizeof(void *)));
    draft.count = parts.count;
    for (size_t i = 0; i < parts.count; i++)
        draft.depth = ICE__MAX(draft.depth, parts.items[i]->depth + 1);
    if (draft.depth > ICICLE__MAX_NESTING) return too_deep();
    ICE__NEED(*out = ice__arena_copy(self->work->arena, &draft, 1, sizeof draft));
    return NULL;
}

/* Whether a pattern and `then` come next, and not a definition of some block further out. */
static bool is_alternative(const icicle__token *token) {
    for (size_t open = 0; token->kind != ICICLE__AT_END; token++) {
        if (is_symbol(token, "(") || is_symbol(token, "{"))
            open++;
        else if (open && (is_symbol(token, ")") || is_symbol(token, "}")))
            open--;
        else if (!open && token->kind == ICICLE__AT_SYMBOL && !is_symbol(token, "_") &&
                 !is_symbol(token, "-"))
            return is_symbol(token, "then");
    }
    return false;
}

static bool ends_blocks(const icicle__token *token) {
    return token->kind == ICICLE__AT_END || is_symbol(token, "in") || is_symbol(token, ")") ||
           is_symbol(token, "}") || is_symbol(token, ",") || is_symbol(token, "then") ||
           is_symbol(token, "else");
}

/* Moves to the next item of a block without braces, if there is one. */
static bool next_item(icicle__parser *self, icicle__block_kind kind) {
    const icicle__token *next = self->next;
    bool at_margin = starts_line(next) && next->indent == self->margin;
    if (is_symbol(next, ";") && (icicle__peek(self) || at_margin))
        next++;
    else if (!at_margin)
        return false;
    bool has_item = kind == ICICLE__OF_ALTERNATIVES ? is_alternative(next) : !ends_blocks(next);
    if (has_item || ends_blocks(next)) self->next = next;
    return has_item;
}

ice_error *icicle__read_block(icicle__parser *self, icicle__block_kind kind,
                              icicle__item_reader *read_item, void *context) {
    const icicle__token *first = self->next;
    uint32_t outer = self->margin;
    bool is_record = first->kind && first[1].kind && is_symbol(first + 2, "=") &&
                     kind == ICICLE__OF_ALTERNATIVES;
    if (icicle__sees(self, "{") && !is_record) {
        self->margin = 0;
        self->next++;
        do ICE__TRY(read_item(self, context));
        while (icicle__accept(self, ";") && !icicle__sees(self, "}"));
        ICE__TRY(icicle__expect(self, "}"));
    } else {
        self->margin =
            kind == ICICLE__OF_ALTERNATIVES ? ICE__MAX(first->indent, outer) : first->place.column;
        do {
            self->item_start = self->next;
            ICE__TRY(read_item(self, context));
        } while (next_item(self, kind));
    }
    self->margin = outer;
    return NULL;
}

const icicle__type *icicle__record_of(ice__arena *arena, const icicle__node *const *fields,
                                      size_t count) {
    const char **names = ice__arena_alloc(arena, count, sizeof(void *));
    const icicle__type **types = ice__arena_alloc(arena, count, sizeof(void *));
    if (!names || !types) return NULL;
    for (size_t i = 0; i < count; i++) {
        names[i] = fields[i]->label;
        types[i] = fields[i]->typing.type;
    }
    return icicle__record(arena, names, types, count);
}
