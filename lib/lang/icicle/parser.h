/* The parser's cursor, which applies the layout rule: a line that starts at or left of the margin
 * of the innermost block looks like the end of the text, until the block goes on to its next item.
 */
#pragma once

#include "lang/icicle/lexer.h"
#include "lang/icicle/syntax.h"

typedef struct icicle__parser {
    icicle__work *work;
    const icicle__token *next;
    const icicle__token *item_start;
    uint32_t margin; /* 0 where layout does not count */
    unsigned depth;
} icicle__parser;

/* A growing list of nodes. Start with {0}. */
typedef struct icicle__nodes {
    const icicle__node **items;
    size_t count;
} icicle__nodes;

icicle__token_kind icicle__peek(const icicle__parser *self);
bool icicle__sees(const icicle__parser *self, const char *symbol);
bool icicle__accept(icicle__parser *self, const char *symbol);
ICE__MUST_USE ice_error *icicle__expect(icicle__parser *self, const char *symbol);
/* Takes a token of this kind. `what` names it in the error for any other. */
ICE__MUST_USE ice_error *icicle__take(icicle__parser *self, icicle__token_kind kind,
                                      const char *what, const icicle__token **out);
ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *
icicle__unexpected(const icicle__parser *self, const char *wanted);
/* Goes one level deeper. The caller lowers `depth` again. */
ICE__MUST_USE ice_error *icicle__enter(icicle__parser *self);

ICE__MUST_USE ice_error *icicle__add_node(icicle__parser *self, icicle__nodes *list,
                                          const icicle__node *node);
/* Copies the draft and the parts into the arena. */
ICE__MUST_USE ice_error *icicle__make_node(icicle__parser *self, icicle__node draft,
                                           icicle__nodes parts, const icicle__node **out);

/* Reads the items of a block, in braces or by layout. */
typedef enum icicle__block_kind {
    ICICLE__OF_DEFINITIONS,
    ICICLE__OF_ALTERNATIVES
} icicle__block_kind;
typedef ice_error *icicle__item_reader(icicle__parser *self, void *context);
ICE__MUST_USE ice_error *icicle__read_block(icicle__parser *self, icicle__block_kind kind,
                                            icicle__item_reader *read_item, void *context);

/* parse_expression.c. With `bare_commas`, the query may end in a tuple without parentheses. */
ICE__MUST_USE ice_error *icicle__read_query(icicle__parser *self, bool bare_commas,
                                            const icicle__node **out);
/* `name parameters = query` */
ICE__MUST_USE ice_error *icicle__read_function(icicle__parser *self, const icicle__node **out);
