/* A statement as tokens, which keep what the parser drops: the case of names, and positions. */
#pragma once

#include "base/ascii.h"
#include "base/buffer.h"

#define ICE__SQL_MAX_TOKENS 500000
#define ICE__SQL_MAX_BRACKETS 100

typedef enum ice__sql_token_kind {
    ICE__SQL_END, /* a few of these lie before and after a statement, so rules may look around */
    ICE__SQL_WORD,
    ICE__SQL_QUOTED,
    ICE__SQL_STRING,
    ICE__SQL_NUMBER,
    ICE__SQL_PARAMETER,
    ICE__SQL_SYMBOL
} ice__sql_token_kind;

/* A place in a text. Lines and columns count from 1, and columns are characters. */
typedef struct ice__sql_place {
    const char *at;
    uint32_t line, column;
} ice__sql_place;

typedef struct ice__sql_token {
    ice__sql_token_kind kind;
    ice__sql_place place;
    size_t length;
    const char *text;               /* without quotes, or a number's underscores */
    struct ice__sql_token *partner; /* of a bracket */
    size_t number;                  /* of a `?`: which one it is, from 1 */

    /* What the parser is given in its stead, and from which byte on. NULL changes nothing.
     * These texts last only as long as the translation. */
    const char *before, *instead, *after;
    size_t offset;
    bool is_extension; /* a node that starts here stands for syntax that the parser lacks */
    bool starts_clause;
    bool is_name; /* its case may show in a result */
} ice__sql_token;

typedef struct ice__sql_tokens {
    ice__sql_token *first, *end;
    ice__sql_place start; /* that of the first token, until rules move some */
} ice__sql_tokens;

/* Reads the next statement that is not empty, and moves on past its semicolon. At the text's end
 * it gives no tokens. */
ICE__MUST_USE ice_error *ice__sql_read_tokens(ice__arena *arena, ice__sql_place *place,
                                              ice__sql_tokens *out);

/* Spells DuckDB's additions to the grammar in PostgreSQL's, and gives the text for the parser. */
ICE__MUST_USE ice_error *ice__sql_translate(ice__arena *arena, ice__sql_tokens tokens,
                                            const char **out);

/* Whether two names differ in nothing but the case of ASCII letters. */
static inline bool ice__sql_same_name(const char *a, const char *b) {
    return ice__casecmp(a, b) == 0;
}
/* Whether a name, in any case, is in a list such as "union except". */
bool ice__sql_among(const char *name, const char *list);
/* The same for a word or a symbol. */
bool ice__sql_is(const ice__sql_token *token, const char *list);
bool ice__sql_is_reserved(const ice__sql_token *token);
/* Whether an operator may follow. */
bool ice__sql_ends_operand(const ice__sql_token *token);

/* A copy in lower case; NULL when memory runs out. */
const char *ice__sql_lowered(ice__arena *arena, const char *name);
/* Appends a name in double quotes. */
void ice__sql_put_quoted(ice__buffer *out, const char *name);

/* Puts the token's line and column before an error, which it takes over. NULL stays NULL. */
ICE__MUST_USE ice_error *ice__sql_error_at(const ice__sql_token *token, ice_error *error);
