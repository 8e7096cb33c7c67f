/* Making terms. Walks over them are in term_walk.c. */
#include "plan/term.h"

#include "column/cell.h"
#include "plan/function.h"

#define MAX_TERM_DEPTH 4096
#define MAX_TYPE_PARTS 1000000

static void absorb(ice__term *term, const ice__term *child) {
    ice__digest_add(&term->digest, child ? child->digest : (ice__digest){0});
    if (!child) return;
    term->kinds |= child->kinds;
    term->depth = ICE__MAX(term->depth, child->depth + 1);
    term->size = (uint32_t)ICE__MIN((uint64_t)term->size + child->size, UINT32_MAX);
    term->can_fail |= child->can_fail;
    term->is_volatile |= child->is_volatile;
}

static ice_error *absorb_all(ice__arena *arena, ice__term *term, ice__terms *children) {
    ice__digest_number(&term->digest, children->count);
    ICE__NEED(children->items = ice__arena_copy(arena, children->items, children->count,
                                                sizeof(const ice__term *)));
    for (size_t i = 0; i < children->count; i++) absorb(term, children->items[i]);
    return NULL;
}

/* A struct of two of the struct before doubles at each step, so the parts are counted too. */
static bool is_modest(const ice__type *type, size_t depth, size_t *parts) {
    bool modest = depth <= ICE__MAX_TYPE_DEPTH && ++*parts <= MAX_TYPE_PARTS;
    for (size_t i = 0; modest && i < type->children.count; i++)
        modest = is_modest(type->children.fields[i].type, depth + 1, parts);
    return modest;
}

ice_error *ice__term_make(const ice__planner *planner, const ice__term *draft,
                          const ice__term **out) {
    if (draft->function && !is_modest(draft->type, 0, &(size_t){0}))
        return ice__fail(ICE_UNSUPPORTED, "a type may nest %d deep and have %d parts",
                         ICE__MAX_TYPE_DEPTH, MAX_TYPE_PARTS);
    ice__term *term = ice__arena_copy(planner->arena, draft, 1, sizeof *term);
    ICE__NEED(term);
    term->kinds = 1U << term->kind;
    term->depth = term->size = 1;
    term->can_fail = term->kernel_can_fail;
    term->is_volatile = term->function && term->function->flags & ICE__VOLATILE;
    unsigned flags = (unsigned)term->distinct | (unsigned)term->descending << 1 |
                     (unsigned)term->nulls_first << 2 | (unsigned)term->frame.by_range << 3;
    term->digest = (ice__digest){term->kind | flags << 8, term->index};
    ice__type_digest(&term->digest, term->type);
    if (term->kind == ICE__TERM_CONSTANT) ice__cell_digest(&term->digest, &term->value, 0);
    if (term->function) ice__digest_text(&term->digest, term->function->name);
    ICE__TRY(absorb_all(planner->arena, term, &term->args));
    if (term->kind == ICE__TERM_AGGREGATE || term->kind == ICE__TERM_ANALYTIC) {
        ICE__TRY(absorb_all(planner->arena, term, &term->order));
        ICE__TRY(absorb_all(planner->arena, term, &term->partition));
        absorb(term, term->where);
        absorb(term, term->frame.start);
        absorb(term, term->frame.end);
    }
    if (term->depth > MAX_TERM_DEPTH)
        return ice__fail(ICE_UNSUPPORTED, "an expression nests over %d deep", MAX_TERM_DEPTH);
    *out = term;
    return NULL;
}

ice_error *ice__term_column(const ice__planner *planner, size_t index, const ice__type *type,
                            const ice__term **out) {
    return ice__term_make(planner, &(ice__term){ICE__TERM_COLUMN, type, index}, out);
}

ice_error *ice__term_constant(const ice__planner *planner, const ice__vector *value,
                              const ice__term **out) {
    ice__term draft = {ICE__TERM_CONSTANT, value->type};
    if (ice__is_valid(value, 0)) {
        ICE__TRY(ice__vector_copy(planner->arena, value, 1, &draft.value));
        draft.value.valid = NULL;
    } else {
        ICE__TRY(ice__vector_nulls(planner->arena, value->type, 1, &draft.value));
    }
    draft.value.constant = true;
    return ice__term_make(planner, &draft, out);
}

ice_error *ice__term_literal(const ice__planner *planner, const ice__type *type, const void *value,
                             const ice__term **out) {
    uint8_t valid = value != NULL;
    return ice__term_constant(planner, &(ice__vector){type, (void *)value, &valid}, out);
}

ice_error *ice__term_list_add(ice__arena *arena, ice__term_list *list, const ice__term *term) {
    if (list->count == list->capacity) {
        const ice__term **items = NULL;
        size_t capacity = ICE__MAX(list->capacity * 2, 4);
        ICE__NEED(items = ice__arena_alloc(arena, capacity, sizeof(const ice__term *)));
        for (size_t i = 0; i < list->count; i++) items[i] = list->items[i];
        *list = (ice__term_list){items, list->count, capacity};
    }
    list->items[list->count++] = term;
    return NULL;
}

ice_error *ice__term_list_add_all(ice__arena *arena, ice__term_list *list, ice__terms terms) {
    for (size_t i = 0; i < terms.count; i++)
        ICE__TRY(ice__term_list_add(arena, list, terms.items[i]));
    return NULL;
}

ice_error *ice__term_list_intern(ice__arena *arena, ice__term_list *list, const ice__term *term,
                                 size_t *position) {
    for (*position = 0; *position < list->count; ++*position) {
        if (ice__term_equal(list->items[*position], term)) return NULL;
    }
    return ice__term_list_add(arena, list, term);
}

bool ice__term_calls(const ice__term *term, const char *function) {
    return term->kind == ICE__TERM_CALL && strcmp(term->function->name, function) == 0;
}

ice_error *ice__term_conjuncts(ice__arena *arena, const ice__term *predicate, ice__term_list *out) {
    /* Splitting walks the term as a tree, which one with much sharing is too large for. */
    if (!ice__term_calls(predicate, "and") || predicate->size > 100000)
        return ice__term_list_add(arena, out, predicate);
    for (size_t i = 0; i < predicate->args.count; i++)
        ICE__TRY(ice__term_conjuncts(arena, predicate->args.items[i], out));
    return NULL;
}
