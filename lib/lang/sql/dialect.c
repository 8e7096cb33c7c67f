/* DuckDB's additions to SQL, spelled in PostgreSQL's grammar.
 *
 * Each rule changes tokens, which keep their positions. Where the grammar has no node for an
 * addition, the rule borrows one, and marks the token at which that node starts. */
#include "lang/sql/tokens.h"

typedef ice__sql_token token;

typedef enum clause {
    IN_EXPRESSION, /* brackets in which FROM or ORDER BY start no clause of a query */
    IN_QUERY,
    IN_SELECT,
    IN_FROM
} clause;

/* The tokens between two brackets, without those of inner ones. */
typedef struct level {
    ice__arena *arena;
    bool *failed;
    clause clause;
    const token *callee; /* the token before the brackets */
    bool has_verb;       /* SELECT, DELETE or UPDATE has been seen */
    bool has_windows, in_qualify;
    const token *star_end; /* the last token of a `*` and its modifiers so far */
} level;

static void join_texts(const level *self, const char **out, const char *first, const char *second) {
    const char *both =
        ice__arena_format(self->arena, "%s %s", first ? first : "", second ? second : "");
    *self->failed |= !both;
    *out = both;
}

static void wrap(const level *self, token *first, const char *open, token *last,
                 const char *close) {
    join_texts(self, &first->before, open, first->before);
    join_texts(self, &last->after, last->after, close);
}

static void drop(token *first, const token *last) {
    for (; first <= last; first++) first->instead = "";
}

static void mark(token *at, const char *instead) {
    at->is_extension = true;
    at->instead = instead;
}

static void quote(const level *self, token *name) {
    ice__buffer quoted = {0};
    ice__sql_put_quoted(&quoted, name->text);
    *self->failed |= !(name->instead = ice__buffer_finish(&quoted, self->arena));
}

static bool is_name(const token *at) {
    return at->kind == ICE__SQL_QUOTED || (at->kind == ICE__SQL_WORD && !ice__sql_is_reserved(at));
}

static token *end_of(token *at) { return at->partner > at ? at->partner : at; }

/* These words are names too, as in (pivot + 1). */
static bool starts_reshaping(const token *at) {
    return ice__sql_is(at, "pivot unpivot describe summarize") &&
           (is_name(at + 1) || at[1].kind == ICE__SQL_STRING ||
            ice__sql_is(at + 1, "( select from with table"));
}

static bool opens_query(const token *at) {
    if (!ice__sql_is(at, "(") || ice__sql_is(at - 1, "trim")) return false;
    if (ice__sql_is(at + 1, "select with from table") ||
        (starts_reshaping(at + 1) && !is_name(at - 1)))
        return true;
    if (ice__sql_is(at + 1, "values")) return ice__sql_is(at + 2, "(");
    return opens_query(at + 1) &&
           ice__sql_is(at[1].partner + 1, "union intersect except order limit offset )");
}

/* ---- Clauses --------------------------------------------------------------------------------- */

static bool starts_clause(const token *at) {
    if (ice__sql_is(at - 1, "as"))
        return ice__sql_is(at, "select from") && at[1].kind != ICE__SQL_END &&
               !ice__sql_is(at + 1, ", ) from");
    if (ice__sql_is(at, "from"))
        return !ice__sql_is(at - 1, "distinct") || !ice__sql_is(at - 2, "is not");
    if (ice__sql_is(at, "using"))
        return ice__sql_is(at + 1, "sample") &&
               (at[2].kind == ICE__SQL_NUMBER || at[2].kind == ICE__SQL_PARAMETER);
    if (ice__sql_is(at, "group order")) return ice__sql_is(at + 1, "by");
    return ice__sql_is(at, "select where having window qualify limit offset fetch for into union "
                           "intersect except returning");
}

static token *end_of_clause(token *at, const token *end) {
    do {
        at = end_of(at) + 1;
    } while (at < end && !starts_clause(at));
    return at;
}

static void reverse(token *first, token *end) {
    for (token *at = first; at < end; at++)
        if (at->partner) at->partner = first + (end - 1 - at->partner);
    for (; first < --end; first++) {
        token kept = *first;
        *first = *end;
        *end = kept;
    }
}

/* In FROM t SELECT a the two clauses change places. Without SELECT it is SELECT *. A SELECT of
 * nothing stays behind, for the parser to refuse. */
static void put_select_first(token *from, const token *end) {
    token *select = end_of_clause(from, end);
    if (!ice__sql_is(select, "select") || end_of_clause(select, end) == select + 1 ||
        ice__sql_is(select + 1, ",")) {
        from->before = "SELECT *";
        return;
    }
    token *rest = end_of_clause(select, end);
    reverse(from, select);
    reverse(select, rest);
    reverse(from, rest);
}

/* QUALIFY p is WINDOW qualify AS (PARTITION BY p). */
static void end_qualify(level *self, token *next) {
    if (self->in_qualify) join_texts(self, &next->before, ")", next->before);
    self->in_qualify = false;
}

static void begin_clause(level *self, token *at) {
    at->starts_clause = true;
    self->clause = ice__sql_is(at, "select") ? IN_SELECT
                   : ice__sql_is(at, "from") ? IN_FROM
                                             : IN_QUERY;

    end_qualify(self, at);
    if (ice__sql_is(at, "using")) {
        /* USING SAMPLE n is a window too. */
        mark(at,
             self->has_windows ? ", sample AS (PARTITION BY" : "WINDOW sample AS (PARTITION BY");
        self->has_windows = true;
        at[1].instead = "";
        at[2].after = ")";
        if (ice__sql_is(at + 3, "% percent rows")) at[3].instead = "";
    }
    if (ice__sql_is(at, "window qualify")) {
        at->instead = self->has_windows ? "," : "WINDOW";
        self->has_windows = true;
        self->in_qualify = at->is_extension = ice__sql_is(at, "qualify");
        if (self->in_qualify) at->after = "qualify AS (PARTITION BY";
    }
    if (ice__sql_is(at, "group order") && ice__sql_is(at + 2, "all") &&
        (at[3].kind == ICE__SQL_END || ice__sql_is(at + 3, ") asc desc nulls") ||
         starts_clause(at + 3)))
        mark(at + 2, "NULL");
    if (!ice__sql_is(at, "union intersect except")) return;
    self->has_verb = self->has_windows = false;
    /* a UNION BY NAME b is a UNION SELECT marker UNION b. */
    token *by = at + 1 + ice__sql_is(at + 1, "all distinct");
    if (!ice__sql_is(at, "union") || !ice__sql_is(by, "by") || !ice__sql_is(by + 1, "name")) return;
    mark(by, "SELECT NULL");
    by[1].instead = ice__sql_is(at + 1, "all") ? "UNION ALL" : "UNION";
}

/* `* EXCLUDE (a, b)` is `*, (SELECT a, b)`, and so are REPLACE and RENAME. */
static void modify_star(level *self, token *at) {
    bool after_on = ice__sql_is(at - 1, ")") && ice__sql_is(at[-1].partner - 1, "on");
    if (ice__sql_is(at, "*") && (after_on || ice__sql_is(at - 1, "select distinct all , . (")))
        self->star_end = at;
    if (at - 1 != self->star_end || !ice__sql_is(at, "exclude replace rename")) return;
    if (!ice__sql_is(at + 1, "(") && !is_name(at + 1)) return;
    mark(at, ", (SELECT");
    self->star_end = end_of(at + 1);
    if (at[1].partner)
        at[1].instead = "";
    else
        at[1].after = ")";
}

/* ---- Pivots: t PIVOT (a FOR b IN (c)) is t CROSS JOIN marker CROSS JOIN (SELECT a, b IN (SELECT
 * c)) */

static token *find_word(token *at, const token *end, const char *words) {
    while (at < end && !ice__sql_is(at, words)) at = end_of(at) + 1;
    return at;
}

static void begin_part(token *at, const char *instead) {
    mark(at, instead);
    at->starts_clause = true;
}

static void select_lists(const level *self, token *first, const token *end) {
    for (token *in = first; (in = find_word(in, end, "in")) < end; in++) {
        token *open = in + 1;
        if (!ice__sql_is(open, "(") || opens_query(open)) continue;
        mark(open, "(SELECT");
        for (token *at = open + 1; at < open->partner; at++)
            if (at->kind == ICE__SQL_STRING && ice__sql_is(at - 1, "as")) quote(self, at);
        if (is_name(open->partner + 1)) open->partner->after = ",";
    }
}

/* The bracket of PIVOT (... FOR ...) or UNPIVOT [INCLUDE NULLS] (... FOR ...), or NULL. */
static token *pivot_bracket(token *at) {
    token *open = at + 1;
    if (!ice__sql_is(at, "pivot unpivot")) return NULL;
    if (ice__sql_is(open, "include exclude") && ice__sql_is(open + 1, "nulls")) open += 2;
    return ice__sql_is(open, "(") && find_word(open + 1, open->partner, "for") < open->partner
               ? open
               : NULL;
}

static void need_alias(token *close) {
    if (pivot_bracket(close + 1) || (!is_name(close + 1) && !ice__sql_is(close + 1, "as")))
        close->after = "AS unnamed_subquery";
}

static void rewrite_pivot(const level *self, token *at, token *open) {
    token *keys = find_word(open + 1, open->partner, "for");
    drop(at, open - 1);
    mark(at, "CROSS JOIN marker CROSS JOIN");
    open->instead = "(SELECT";
    begin_part(keys, ",");
    select_lists(self, keys, open->partner);
    need_alias(open->partner);
}

/* PIVOT t ON b IN (c) USING a, and UNPIVOT t ON c INTO NAME b VALUE a, keep that order. */
static void rewrite_pivot_statement(level *self, token *at, token *end) {
    token *on = find_word(at, end, "on");
    if (on == end) return;
    end = find_word(on, end, "order limit offset union intersect except");
    token *second = find_word(on, end, ice__sql_is(at, "pivot") ? "using" : "into");
    begin_part(at, "SELECT * FROM");
    begin_part(on, "CROSS JOIN marker CROSS JOIN (SELECT");
    select_lists(self, on, second);
    if (ice__sql_is(second, "into") && ice__sql_is(second + 1, "name") &&
        ice__sql_is(second + 3, "value values")) {
        begin_part(second, "");
        begin_part(second + 1, ",");
        begin_part(second + 3, ",");
    } else if (ice__sql_is(second, "using")) {
        begin_part(second, ",");
    }
    join_texts(self, &end->before, ") AS unnamed_subquery", end->before);
    self->clause = IN_FROM;
    self->has_verb = true;
}

/* DESCRIBE t is SELECT * FROM marker CROSS JOIN t. */
static void rewrite_report(level *self, token *at, token *end) {
    if (ice__sql_is(at + 1, "select from with table")) {
        mark(at, "SELECT * FROM marker CROSS JOIN (");
        join_texts(self, &end->before, end->before, ") AS unnamed_subquery");
        return;
    }
    begin_part(at, "SELECT * FROM marker CROSS JOIN");
    self->clause = IN_FROM;
    self->has_verb = true;
}

/* ---- FROM ------------------------------------------------------------------------------------ */

static bool stands_for_table(const level *self, const token *at) {
    return self->clause == IN_FROM &&
           (at[-1].starts_clause || ice__sql_is(at - 1, "join lateral , ("));
}

static void rewrite_from(const level *self, token *at) {
    /* a SEMI JOIN b is a CROSS JOIN marker JOIN b. */
    if (ice__sql_is(at, "semi anti asof positional") && ice__sql_is(at + 1, "join left inner"))
        mark(at, ice__sql_is(at, "positional") ? "CROSS JOIN marker CROSS" : "CROSS JOIN marker");
    if (ice__sql_is(at, "left") && ice__sql_is(at + 1, "semi anti")) at->instead = "";
    if (!at->instead && pivot_bracket(at)) rewrite_pivot(self, at, pivot_bracket(at));
    if (!stands_for_table(self, at)) return;
    if (at->kind == ICE__SQL_STRING) wrap(self, at, "read(", at, ")");
    if (opens_query(at)) need_alias(at->partner);
}

/* ---- Expressions ----------------------------------------------------------------------------- */

/* INTERVAL n DAYS is a call. */
static void rewrite_interval(const level *self, token *at) {
    token *count = at + 1 + ice__sql_is(at + 1, "-"), *unit = end_of(count) + 1;
    if (!ice__sql_is(count, "(") &&
        (count->kind < ICE__SQL_STRING || count->kind > ICE__SQL_PARAMETER))
        return;
    if (!ice__sql_is(
            unit, "year years quarter quarters month months week weeks day days hour hours minute "
                  "minutes second seconds millisecond milliseconds microsecond microseconds") ||
        ice__sql_is(unit + 1, "to"))
        return;
    at->instead = "\"interval\"(";
    *self->failed |= !(unit->instead = ice__arena_format(self->arena, ", '%s')", unit->text));
    if (ice__sql_is(unit + 1, "(")) drop(unit + 1, unit[1].partner); /* a precision */
}

/* Elsewhere the arrow is JSON's. */
static bool takes_lambdas(const token *callee) {
    return ice__sql_is(callee, "list_transform list_apply list_filter list_reduce array_transform "
                               "array_apply array_filter array_reduce apply map filter reduce");
}

/* x -> body, (x, i) -> body and lambda x, i: body are named arguments. */
static void rewrite_lambda(token *at) {
    token *arrow = end_of(at) + 1;
    bool has_keyword = ice__sql_is(at, "lambda") && is_name(arrow);
    while (has_keyword && (is_name(arrow) || ice__sql_is(arrow, ","))) arrow++;
    if (!ice__sql_is(arrow, has_keyword ? ":" : "->") || !(is_name(at) || ice__sql_is(at, "(")))
        return;
    drop(at, arrow);
    mark(at, "lambda =>");
}

/* {'a': 1} is struct_pack(a => 1). */
static void rewrite_struct(const level *self, token *open) {
    open->instead = "struct_pack(";
    open->partner->instead = ")";
    for (token *at = open + 1; at < open->partner; at = end_of(at) + 1) {
        if (!ice__sql_is(at - 1, "{ ,") || !ice__sql_is(at + 1, ":") || at->kind > ICE__SQL_STRING)
            continue;
        quote(self, at);
        at[1].instead = "=>";
    }
}

/* The parser lowers the names in a list such as t(Name, Year), and gives them no position. */
static void keep_case_in_list(const level *self, token *open) {
    for (const token *at = open + 1; at < open->partner; at += 2)
        if (!is_name(at) || !ice__sql_is(at + 1, ", )")) return;
    for (token *at = open + 1; at < open->partner; at += 2)
        if (!at->instead) quote(self, at);
}

/* x IN list is x = ANY (list). */
static void rewrite_in_list(const level *self, token *in) {
    token *last = end_of(in + 1);
    if (!is_name(in + 1) && in[1].kind != ICE__SQL_PARAMETER && !ice__sql_is(in + 1, "[")) return;
    while (ice__sql_is(last + 1, ".") && last[2].kind != ICE__SQL_END) last += 2;
    if (ice__sql_is(last + 1, "(")) last = last[1].partner;
    bool negated = ice__sql_is(in - 1, "not");
    if (negated) in[-1].instead = "";
    in->instead = negated ? "<> ALL (" : "= ANY (";
    join_texts(self, &last->after, last->after, ")");
}

static bool chooses_by_star(const token *open) {
    return ice__sql_is(open, "(") && ice__sql_is(open - 1, "columns") &&
           (ice__sql_is(open + 1, "*") ||
            (ice__sql_is(open + 2, ".") && ice__sql_is(open + 3, "*")));
}

static void rewrite_token(const level *self, token *at) {
    static const char *const synonyms[][2] = {{"==", "="}, {"//", "/"}, {"**", "^"}};
    for (size_t i = 0; i < ICE__COUNT(synonyms); i++)
        if (ice__sql_is(at, synonyms[i][0])) at->instead = synonyms[i][1];
    if (at->kind == ICE__SQL_NUMBER) at->instead = at->text;
    if (at->kind == ICE__SQL_PARAMETER) at->instead = "$1";
    if (ice__sql_is(at, "% percent") && at[-1].kind == ICE__SQL_NUMBER &&
        ice__sql_is(at + 1, ")") && ice__sql_is(at - 3, "bernoulli system"))
        at->instead = "";
    if (ice__sql_is(at, "user grant current_user session_user current_role current_schema") &&
        at[-1].kind != ICE__SQL_END && !ice__sql_is(at - 1, "create alter drop"))
        quote(self, at);
    if (self->clause == IN_SELECT && ice__sql_is(at - 1, "as") && *at->place.at == '\'')
        quote(self, at);
    if (ice__sql_is(at, "grouping_id") && ice__sql_is(at + 1, "(")) at->instead = "GROUPING";
    if (ice__sql_is(at, "try_cast") && ice__sql_is(at + 1, "(")) mark(at, "CAST");
    if (ice__sql_is(at, "interval")) rewrite_interval(self, at);
    if (ice__sql_is(at, "in") && !ice__sql_is(self->callee, "position")) rewrite_in_list(self, at);
    if (ice__sql_is(at, "ignore respect") && ice__sql_is(at + 1, "nulls") &&
        ice__sql_is(at + 2, ") over")) {
        mark(at, "");
        at[1].instead = "";
    }
    if (ice__sql_is(at, "or") && ice__sql_is(at - 1, "create") && ice__sql_is(at + 1, "replace"))
        drop(at, at + 1);
    if (ice__sql_is(at, ",") && (at[1].kind == ICE__SQL_END || ice__sql_is(at + 1, ") ] }") ||
                                 (self->clause != IN_EXPRESSION && starts_clause(at + 1))))
        at->instead = "";
    if (ice__sql_is(at - 1, ",") && takes_lambdas(self->callee)) rewrite_lambda(at);
    if (ice__sql_is(at, "{")) rewrite_struct(self, at);
    if (ice__sql_is(at, "[") && !ice__sql_ends_operand(at - 1) && !ice__sql_is(at - 1, "array"))
        at->before = "ARRAY";
    if (!ice__sql_is(at, "(")) return;
    if (ice__sql_is(at - 1, "filter") && ice__sql_is(at - 2, ")") && !ice__sql_is(at + 1, "where"))
        at->after = "WHERE";
    if (is_name(at - 1)) keep_case_in_list(self, at);
    if (chooses_by_star(at)) {
        at->after = "(SELECT";
        at->partner->before = ")";
    }
}

/* The grammar takes a subscript or a field only after a name or parentheses. */
static void allow_subscript(const level *self, token *at) {
    token *last = end_of(at);
    if (!ice__sql_is(last + 1, "[ .") || ice__sql_is(last + 2, "]")) return;
    if ((ice__sql_is(at, "(") && (is_name(at - 1) || ice__sql_is(at - 1, "cast left right"))) ||
        (ice__sql_is(at, "[") && ice__sql_is(at - 1, "array")))
        wrap(self, at - 1, "(", last, ")");
    else if (at->kind == ICE__SQL_STRING || ice__sql_is(at, "{") ||
             (ice__sql_is(at, "[") && at->before))
        wrap(self, at, "(", last, ")");
}

static void rewrite_level(level self, token *first, token *end) {
    for (token *at = first; at < end; at = end_of(at) + 1) {
        if (self.clause == IN_QUERY && !self.has_verb && starts_reshaping(at) &&
            (at == first || ice__sql_is(at - 1, ") as")))
            (ice__sql_is(at, "pivot unpivot") ? rewrite_pivot_statement : rewrite_report)(&self, at,
                                                                                          end);
        if (at->starts_clause && ice__sql_is(at, "on")) self.clause = IN_QUERY;
        bool is_clause = self.clause != IN_EXPRESSION && !at->instead && starts_clause(at);
        if (is_clause && !self.has_verb && ice__sql_is(at, "from")) put_select_first(at, end);
        if (is_clause) begin_clause(&self, at);
        self.has_verb |= at->starts_clause ? self.clause == IN_SELECT
                                           : at == first && ice__sql_is(at, "delete update");
        if (self.clause == IN_SELECT) modify_star(&self, at);
        if (self.clause == IN_FROM) rewrite_from(&self, at);
        if (!at->instead) rewrite_token(&self, at);
        if (at->partner) {
            clause inner = opens_query(at)               ? IN_QUERY
                           : chooses_by_star(at)         ? IN_SELECT
                           : stands_for_table(&self, at) ? IN_FROM
                                                         : IN_EXPRESSION;
            rewrite_level((level){self.arena, self.failed, inner, at - 1}, at + 1, at->partner);
        }
        allow_subscript(&self, at);
    }
    end_qualify(&self, end);
}

ice_error *ice__sql_translate(ice__arena *arena, ice__sql_tokens tokens, const char **out) {
    bool failed = false;
    rewrite_level((level){arena, &failed, IN_QUERY, tokens.first - 1}, tokens.first, tokens.end);
    ice__buffer text = {.failed = failed};
    for (token *at = tokens.first; at <= tokens.end; at++) {
        at->offset = text.length;
        ice__buffer_format(&text, " %s ", at->before ? at->before : "");
        if (at->instead)
            ice__buffer_put(&text, at->instead);
        else
            ice__buffer_append(&text, at->place.at, at->length);
        if (at->after) ice__buffer_format(&text, " %s", at->after);
    }
    ICE__NEED(*out = ice__buffer_finish(&text, arena));
    return NULL;
}
