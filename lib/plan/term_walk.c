/* Walks over terms, which see a shared part once. */
#include "plan/term.h"

/* Below this size, walking a part again is cheaper than remembering it. */
#define REMEMBERED_SIZE 16

typedef struct walk {
    const ice__planner *planner;
    ice__term_visitor visit;
    void *context;
    ice__memo done;
} walk;

static ice_error *rewrite(walk *self, const ice__term *term, const ice__term **out);

/* Leaves `terms` as it is, the array too, unless one of them changes. */
static ice_error *rewrite_all(walk *self, ice__terms *terms) {
    const ice__term **changed = NULL;
    for (size_t i = 0; i < terms->count; i++) {
        const ice__term *term = NULL;
        ICE__TRY(rewrite(self, terms->items[i], &term));
        if (term == terms->items[i]) continue;
        if (!changed)
            ICE__NEED(terms->items = changed = ice__arena_copy(self->planner->arena, terms->items,
                                                               terms->count, sizeof(void *)));
        changed[i] = term;
    }
    return NULL;
}

static ice_error *rewrite_below(walk *self, const ice__term *term, const ice__term **out) {
    ice__term draft = *term;
    ICE__TRY(rewrite_all(self, &draft.args));
    ICE__TRY(rewrite_all(self, &draft.order));
    ICE__TRY(rewrite_all(self, &draft.partition));
    if (draft.where) ICE__TRY(rewrite(self, draft.where, &draft.where));
    *out = term;
    if (draft.args.items == term->args.items && draft.order.items == term->order.items &&
        draft.partition.items == term->partition.items && draft.where == term->where)
        return NULL;
    return ice__term_make(self->planner, &draft, out);
}

static ice_error *rewrite(walk *self, const ice__term *term, const ice__term **out) {
    bool remembered = term->size >= REMEMBERED_SIZE;
    const ice__term *result = remembered ? ice__memo_get(&self->done, term->digest) : NULL;
    if (!result) {
        ICE__TRY(self->visit(self->context, term, &result));
        if (!result) ICE__TRY(rewrite_below(self, term, &result));
        if (remembered) ICE__TRY(ice__memo_put(&self->done, term->digest, result));
    }
    *out = result;
    return NULL;
}

ice_error *ice__term_rewrite(const ice__planner *planner, const ice__term *term,
                             ice__term_visitor visit, void *context, const ice__term **out) {
    return rewrite(&(walk){planner, visit, context, {.arena = planner->arena}}, term, out);
}

ice_error *ice__terms_rewrite(const ice__planner *planner, ice__terms terms,
                              ice__term_visitor visit, void *context, ice__terms *out) {
    /* The caller's array may be a temporary. */
    ICE__NEED(terms.items =
                  ice__arena_copy(planner->arena, terms.items, terms.count, sizeof(void *)));
    ICE__TRY(rewrite_all(&(walk){planner, visit, context, {.arena = planner->arena}}, &terms));
    *out = terms;
    return NULL;
}

typedef struct column_visit {
    const ice__planner *planner;
    const size_t *positions;
    const ice__term *const *replacements;
    bool *used;
} column_visit;

static ice_error *visit_column(void *context, const ice__term *term, const ice__term **out) {
    const column_visit *self = context;
    if (!ice__term_has(term, ICE__TERM_COLUMN)) *out = term;
    if (term->kind != ICE__TERM_COLUMN) return NULL;
    *out = self->replacements ? self->replacements[term->index] : term;
    if (self->used) self->used[term->index] = true;
    if (self->positions && self->positions[term->index] != term->index)
        return ice__term_column(self->planner, self->positions[term->index], term->type, out);
    return NULL;
}

ice_error *ice__terms_renumber(const ice__planner *planner, ice__terms terms,
                               const size_t *positions, ice__terms *out) {
    return ice__terms_rewrite(planner, terms, visit_column, &(column_visit){planner, positions},
                              out);
}

ice_error *ice__terms_substitute(const ice__planner *planner, ice__terms terms,
                                 ice__terms replacements, ice__terms *out) {
    return ice__terms_rewrite(planner, terms, visit_column,
                              &(column_visit){.replacements = replacements.items}, out);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): `used` is written through the visit */
ice_error *ice__terms_mark_columns(const ice__planner *planner, ice__terms terms, bool *used) {
    return ice__terms_rewrite(planner, terms, visit_column, &(column_visit){.used = used}, &terms);
}
