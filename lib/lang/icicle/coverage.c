/* Whether the alternatives of a case cover every value, and whether each is reachable. Both come
 * down to finding values that one row of patterns matches and no earlier row does, column by
 * column, as in Maranget's "Warnings for pattern matching". */
#include "lang/icicle/check.h"
#include "plan/expr.h"

/* A row is a list of patterns, in which NULL matches anything. */
typedef struct cell {
    const icicle__node *pattern;
    const struct cell *next;
} cell;

typedef struct matrix {
    const cell **rows; /* the last is the one in question */
    size_t count;
} matrix;

/* What the first column is split by: the outermost part of a pattern. */
typedef struct shape {
    const icicle__node *model;
    const char *constructor;
    const char **labels;
    size_t arity;
} shape;

typedef struct example {
    const char *text;
    bool needs_parentheses;
    const struct example *next;
} example;

static const char *const families[][6] = {{"None", "Some"},
                                          {"True", "False"},
                                          {"Left", "Right"},
                                          {"ExceptTombstone", "ExceptFold1NoValue",
                                           "ExceptCannotCompute", "ExceptNotANumber",
                                           "ExceptIndexOutOfBounds"}};

static const icicle__node *head_of(const cell *row) {
    return row->pattern && row->pattern->kind != ICICLE__NAME ? row->pattern : NULL;
}

static bool has_shape(const icicle__node *pattern, const shape *wanted) {
    const icicle__node *model = wanted->model;
    if (wanted->constructor) return strcmp(pattern->name, wanted->constructor) == 0;
    if (!model) return false;
    if (model->kind == ICICLE__TEXT)
        return pattern->integer == model->integer &&
               memcmp(pattern->name, model->name, (size_t)model->integer) == 0;
    if (model->kind <= ICICLE__REAL && icicle__kind_of(model->typing.type) == ICICLE__DOUBLE)
        return pattern->real == model->real;
    return pattern->integer == model->integer;
}

static const icicle__node *part_of(const icicle__node *pattern, const shape *split, size_t index) {
    if (!pattern || !split->labels) return pattern ? pattern->parts[index] : NULL;
    for (size_t i = 0; i < pattern->count; i++)
        if (strcmp(pattern->parts[i]->label, split->labels[index]) == 0) return pattern->parts[i];
    return NULL;
}

/* The rows that can match values of the shape, with their first pattern replaced by its parts. */
static ice_error *narrow(icicle__work *work, matrix rows, const shape *split, matrix *out) {
    *out = (matrix){ice__arena_alloc(work->arena, rows.count, sizeof(void *))};
    ICE__NEED(out->rows);
    for (size_t i = 0; i < rows.count; i++) {
        const icicle__node *head = head_of(rows.rows[i]);
        const cell *rest = rows.rows[i]->next;
        ICE__TRY(icicle__step(work));
        if (head && !has_shape(head, split)) continue;
        for (size_t part = split->arity; part--;) {
            ICE__TRY(icicle__step(work));
            ICE__NEED(rest = ice__arena_copy(work->arena, &(cell){part_of(head, split, part), rest},
                                             1, sizeof *rest));
        }
        out->rows[out->count++] = rest;
    }
    return NULL;
}

/* Record patterns may each name different fields. */
static ice_error *gather_labels(icicle__work *work, matrix rows, shape *out) {
    size_t most = 0;
    for (size_t i = 0; i < rows.count; i++)
        most += head_of(rows.rows[i]) ? rows.rows[i]->pattern->count : 0;
    ICE__NEED(out->labels = ice__arena_alloc(work->arena, most, sizeof(void *)));
    out->arity = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const icicle__node *head = head_of(rows.rows[i]);
        for (size_t part = 0; head && part < head->count; part++) {
            size_t at = 0;
            ICE__TRY(icicle__step(work));
            while (at < out->arity && strcmp(out->labels[at], head->parts[part]->label) != 0) at++;
            if (at == out->arity) out->labels[out->arity++] = head->parts[part]->label;
        }
    }
    return NULL;
}

/* Replaces the examples of a shape's parts by one of the whole. */
static ice_error *assemble(ice__arena *arena, const shape *split, const example **examples) {
    const icicle__node *model = split->model;
    const char *brackets = split->labels                             ? "{}"
                           : model && model->kind >= ICICLE__NOTHING ? "()"
                                                                     : "";
    ice__buffer text = {0};
    if (split->constructor)
        ice__buffer_put(&text, split->constructor);
    else if (!model || *brackets)
        ice__buffer_append(&text, model ? brackets : "_", 1);
    else
        ice__buffer_format(&text, model->kind == ICICLE__TEXT ? "%s\"%s\"" : "%s%s",
                           model->kind <= ICICLE__REAL && model->real < 0 ? "-" : "", model->name);
    const example *part = *examples;
    for (size_t i = 0; i < split->arity; i++, part = part->next) {
        if (split->labels)
            ice__buffer_format(&text, "%s %s = ", i ? "," : "", split->labels[i]);
        else
            ice__buffer_put(&text, split->constructor ? " " : i ? ", " : "");
        ice__buffer_format(&text, split->constructor && part->needs_parentheses ? "(%s)" : "%s",
                           part->text);
    }
    if (*brackets && !split->constructor) ice__buffer_put(&text, split->labels ? " }" : ")");
    example whole = {ice__buffer_finish(&text, arena), split->constructor && split->arity, part};
    ICE__NEED(whole.text);
    ICE__NEED(*examples = ice__arena_copy(arena, &whole, 1, sizeof whole));
    return NULL;
}

static ice_error *search(icicle__work *work, matrix rows, unsigned depth, const example **out);

static ice_error *search_shape(icicle__work *work, matrix rows, shape split, unsigned depth,
                               const example **out) {
    if (split.model && split.model->kind == ICICLE__FIELDS)
        ICE__TRY(gather_labels(work, rows, &split));
    ICE__TRY(narrow(work, rows, &split, &rows));
    ICE__TRY(search(work, rows, depth, out));
    return *out ? assemble(work->arena, &split, out) : NULL;
}

static shape constructor_shape(const char *name) {
    return (shape){.constructor = name,
                   .arity = ice__keyword_position("Some,Left,Right", name) != ICE__NONE};
}

static const char *const *family_of(const char *constructor) {
    for (size_t family = 0;; family++)
        for (const char *const *name = families[family]; *name; name++)
            if (strcmp(*name, constructor) == 0) return families[family];
}

static ice_error *search_family(icicle__work *work, matrix rows, const char *const *family,
                                unsigned depth, const example **out) {
    /* A constructor that no row mentions is the least covered. */
    for (const char *const *name = family; *name; name++) {
        bool is_mentioned = false;
        for (size_t i = 0; i < rows.count; i++)
            is_mentioned |=
                head_of(rows.rows[i]) && strcmp(rows.rows[i]->pattern->name, *name) == 0;
        if (!is_mentioned) return search_shape(work, rows, constructor_shape(*name), depth, out);
    }
    for (; *family && !*out; family++)
        ICE__TRY(search_shape(work, rows, constructor_shape(*family), depth, out));
    return NULL;
}

/* Gives an example for each column of values that only the last row matches, or NULL. */
static ice_error *search(icicle__work *work, matrix rows, unsigned depth, const example **out) {
    static const example none = {""};
    const cell *last = rows.rows[rows.count - 1];
    *out = !last && rows.count == 1 ? &none : NULL;
    if (!last) return NULL;
    ICE__TRY(icicle__descend(&depth));
    const icicle__node *model = head_of(last);
    for (size_t i = 0; !model && i < rows.count; i++) model = head_of(rows.rows[i]);
    if (model && model->kind == ICICLE__CONSTRUCT)
        return head_of(last) ? search_shape(work, rows, constructor_shape(model->name), depth, out)
                             : search_family(work, rows, family_of(model->name), depth, out);
    /* Literals never cover their type. */
    if (!model || (!head_of(last) && model->kind < ICICLE__NOTHING))
        return search_shape(work, rows, (shape){0}, depth, out);
    return search_shape(work, rows, (shape){model, .arity = model->count}, depth, out);
}

ice_error *icicle__check_coverage(icicle__work *work, const icicle__node *choice) {
    size_t count = choice->count / 2;
    const example *found = NULL;
    cell *cells = NULL;
    matrix rows = {ice__arena_alloc(work->arena, count + 1, sizeof(void *))};
    ICE__NEED(rows.rows);
    ICE__NEW_ZEROED(cells, work->arena, count + 1);
    for (size_t i = 0; i <= count; i++) rows.rows[i] = &cells[i];
    for (size_t i = 0; i < count; i++) {
        cells[i].pattern = choice->parts[2 * i + 1];
        ICE__TRY(search(work, (matrix){rows.rows, i + 1}, 0, &found));
        if (found) continue;
        ICE__TRY(search(work, (matrix){rows.rows + i, 1}, 0, &found));
        return icicle__fail(work, ICICLE__DESUGARING, choice->place, "Overlapping pattern: %s",
                            found ? found->text : "_");
    }
    ICE__TRY(search(work, (matrix){rows.rows, count + 1}, 0, &found));
    return found ? icicle__fail(work, ICICLE__DESUGARING, choice->place, "Missing alternative: %s",
                                found->text)
                 : NULL;
}
