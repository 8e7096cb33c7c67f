#include "lang/icicle/frames.h"

#include "plan/shorthand.h"

bool icicle__ok(icicle__builder *self, ice_error *error) {
    if (self->error)
        ice_error_free(error);
    else
        self->error = error;
    return !self->error;
}

static bool have(icicle__builder *self, const void *allocation) {
    return icicle__ok(self, allocation ? NULL : ice__out_of_memory());
}

void *icicle__new(icicle__builder *self, size_t count, size_t size) {
    void *memory = ice__arena_zeroed(self->work->arena, count, size);
    return have(self, memory) ? memory : NULL;
}

void icicle__builder_init(icicle__builder *self, icicle__work *work) {
    static const ice_expr placeholder = {.kind = ICE__EXPR_LIST, .name = ""};
    *self = (icicle__builder){work, .made = {work->arena}, .states = {work->arena},
                              .null = &placeholder};
    self->null = icicle__term_in(self, NULL, ice_null()).expr;
}

/* ---- Terms ----------------------------------------------------------------------------------- */

static void release_expr(void *expr) { ice_expr_release(expr); }

icicle__term icicle__term_in(icicle__builder *self, const icicle__frame *frame, ice_expr *expr) {
    const ice_expr *known = ice__memo_get(&self->made, expr->recipe);
    if (!icicle__ok(self, expr->error ? ice__error_copy(expr->error) : icicle__step(self->work)))
        known = self->null;
    if (known)
        ice_expr_release(expr);
    else if (!icicle__ok(self, ice__arena_defer(self->work->arena, release_expr, expr)) ||
             !icicle__ok(self, ice__memo_put(&self->made, expr->recipe, expr)))
        known = self->null;
    return (icicle__term){frame, known ? known : expr};
}

static const ice_expr *finish_call(icicle__builder *self, const char *function,
                                   ice__expr_list *args) {
    return icicle__term_in(self, NULL, ice_call(function, ice__expr_list_finish(args))).expr;
}

icicle__term icicle__parameter(icicle__builder *self, const icicle__frame *frame,
                               const char *name) {
    return icicle__term_in(self, frame, ice_call("parameter", ice_str(name)));
}

icicle__term icicle__lambda(icicle__builder *self, const ice_expr *body, const char *const *names,
                            size_t count) {
    ice__expr_list parts = {0};
    ice__expr_list_add(&parts, ice_expr_retain(body));
    for (size_t i = 0; i < count; i++) ice__expr_list_add(&parts, ice_str(names[i]));
    return (icicle__term){NULL, finish_call(self, "lambda", &parts)};
}

/* The arguments of one call that are lists, and the parameters that stand for their items. */
typedef struct lifting {
    const ice_expr **lists, **items;
    const char **names;
    size_t count;
} lifting;

static const ice_expr *item_of(icicle__builder *self, lifting *lifted, const ice_expr *list) {
    for (size_t i = 0; i < lifted->count; i++)
        if (lifted->lists[i] == list) return lifted->items[i];
    const char *name = ice__arena_format(self->work->arena, "x%zu", lifted->count);
    if (!have(self, name)) return list;
    lifted->names[lifted->count] = name;
    lifted->lists[lifted->count] = list;
    return lifted->items[lifted->count++] = icicle__parameter(self, NULL, name).expr;
}

icicle__term icicle__apply(icicle__builder *self, const char *function, const icicle__term *args,
                           const char *const *labels, size_t count) {
    const icicle__frame *frame = NULL;
    for (size_t i = 0; i < count; i++) frame = icicle__inner_frame(frame, args[i].frame);
    unsigned depth = frame ? frame->depth : 0;
    size_t room = depth ? count : 0;
    lifting lifted = {icicle__new(self, room, sizeof(void *)),
                      icicle__new(self, room, sizeof(void *)),
                      icicle__new(self, room, sizeof(void *))};
    if (self->error) return (icicle__term){frame, self->null};
    ice__expr_list operands = {0};
    for (size_t i = 0; i < count; i++) {
        const ice_expr *operand =
            args[i].frame ? icicle__move(self, args[i], frame).expr : args[i].expr;
        if (depth && args[i].frame) operand = item_of(self, &lifted, operand);
        ice_expr *copy = ice_expr_retain(operand);
        ice__expr_list_add(&operands, labels ? ice_as(labels[i], copy) : copy);
    }
    const ice_expr *call = finish_call(self, function, &operands);
    for (; depth; depth--) {
        icicle__term lambda = icicle__lambda(self, call, lifted.names, lifted.count);
        for (size_t i = 0; i < lifted.count; i++)
            ice__expr_list_add(&operands,
                               ice_expr_retain(depth > 1 ? lifted.items[i] : lifted.lists[i]));
        ice__expr_list_add(&operands, ice_expr_retain(lambda.expr));
        call = finish_call(self, "each", &operands);
    }
    return (icicle__term){frame, call};
}

icicle__term icicle__cast(icicle__builder *b, icicle__term term, const ice__type *type) {
    ice__buffer name = {0};
    ice__type_format(&name, type);
    icicle__term text = TEXT(ice__buffer_text(&name));
    icicle__ok(b, ice__buffer_check(&name));
    ice__buffer_free(&name);
    return APPLY("cast", term, text);
}

icicle__term icicle__empty_list(icicle__builder *b, const ice__type *item) {
    return icicle__cast(b, CONSTANT(ice_call("array", NULL)), icicle__list_of(b, item));
}

const ice__type *icicle__column_type(icicle__builder *self, const icicle__type *type) {
    const ice__type *storage = NULL;
    return icicle__ok(self, icicle__storage(self->work, type, false, &storage)) ? storage
                                                                                : ICE__TYPE(NULL);
}

const ice__type *icicle__list_of(icicle__builder *self, const ice__type *item) {
    const ice__type *list = ice__list_type(self->work->arena, item);
    return have(self, list) ? list : item;
}

const char *icicle__name_for(icicle__builder *self, ice__digest digest) {
    char *name = icicle__new(self, 1 + ICE__DIGEST_TEXT_SIZE, 1);
    if (!name) return "";
    *name = 's';
    ice__digest_format(digest, name + 1);
    return name;
}

/* ---- Frames ---------------------------------------------------------------------------------- */

static const icicle__frame *add_frame(icicle__builder *self, icicle__frame draft) {
    icicle__frame *frame = icicle__new(self, 1, sizeof *frame);
    if (!frame) return &self->rows;
    draft.id = ++self->last_id;
    draft.depth = draft.owner ? draft.owner->depth + 1 : 0;
    *frame = draft;
    return frame;
}

const icicle__frame *icicle__frame_over(icicle__builder *self, const icicle__frame *owner,
                                        icicle__term list) {
    return add_frame(self,
                     (icicle__frame){.owner = owner, .shape = icicle__move(self, list, owner)});
}

const icicle__frame *icicle__frame_of_places(icicle__builder *self, const icicle__frame *source,
                                             const icicle__frame *owner, icicle__term places) {
    places = icicle__move(self, places, source->owner);
    return add_frame(self, (icicle__frame){.owner = owner,
                                           .source = source,
                                           .shape = {owner, places.expr},
                                           .places = places});
}

const icicle__frame *icicle__frame_of_loop(icicle__builder *self, const icicle__frame *source) {
    ice__memo *slots = icicle__new(self, 1, sizeof *slots);
    if (slots) slots->arena = self->work->arena;
    return add_frame(self, (icicle__frame){.source = source, .slots = slots});
}

const icicle__frame *icicle__inner_frame(const icicle__frame *a, const icicle__frame *b) {
    return !a || (b && b->id > a->id) ? b : a;
}

/* Whether a term in `outer` has a value for each item of `frame`. */
static bool reaches(icicle__builder *self, const icicle__frame *frame, const icicle__frame *outer) {
    if (!outer || frame == outer) return true;
    if (!frame || frame->id < outer->id || !icicle__ok(self, icicle__step(self->work)))
        return false;
    return reaches(self, frame->owner, outer) || reaches(self, frame->source, outer);
}

/* Makes a list of the loop's source one of its inputs. */
static icicle__term capture(icicle__builder *self, icicle__term list, const icicle__frame *loop) {
    icicle__slot input = {icicle__name_for(self, list.expr->recipe), .start = list};
    icicle__term item = icicle__parameter(self, loop, input.name);
    icicle__add_slot(self, loop->slots, item.expr, input);
    return item;
}

icicle__term icicle__move(icicle__builder *b, icicle__term term, const icicle__frame *frame) {
    if (term.frame == frame || b->error || (!term.frame && !frame->depth))
        return (icicle__term){frame, term.expr};
    if (frame->owner && reaches(b, frame->owner, term.frame))
        return icicle__as_items(b, APPLY("spread", term, frame->shape), frame);
    if (!frame->source) {
        icicle__ok(b, ice__fail(ICE_UNSUPPORTED, "an Icicle value is used outside its stream"));
        return (icicle__term){frame, term.expr};
    }
    icicle__term list = icicle__as_list(b, term, frame->source);
    if (frame->slots) return capture(b, list, frame);
    return (icicle__term){frame, APPLY("take", list, frame->places).expr};
}

icicle__term icicle__as_list(icicle__builder *self, icicle__term term, const icicle__frame *frame) {
    return (icicle__term){frame->owner, icicle__move(self, term, frame).expr};
}

icicle__term icicle__as_items(icicle__builder *self, icicle__term list,
                              const icicle__frame *frame) {
    return (icicle__term){frame, icicle__move(self, list, frame->owner).expr};
}

/* ---- Slots ----------------------------------------------------------------------------------- */

icicle__slot *icicle__add_slot(icicle__builder *self, ice__memo *slots, const ice_expr *reader,
                               icicle__slot slot) {
    if (self->error) return NULL;
    icicle__slot *known = ice__memo_get(slots, ice__memo_key(reader));
    if (known) return known;
    icicle__slot *copy = ice__arena_copy(self->work->arena, &slot, 1, sizeof slot);
    return have(self, copy) && icicle__ok(self, ice__memo_put(slots, ice__memo_key(reader), copy))
               ? copy
               : NULL;
}

static bool is_new(icicle__builder *self, icicle__needs *needs, const void *part) {
    return !self->error && !ice__memo_get(&needs->seen, ice__memo_key(part)) &&
           icicle__ok(self, ice__memo_put(&needs->seen, ice__memo_key(part), part));
}

static void find_slots(icicle__builder *self, const ice__memo *slots, const ice_expr *expr,
                       icicle__needs *needs) {
    if (ice__expr_calls(expr, "lambda") || !is_new(self, needs, expr)) return;
    const icicle__slot *slot = ice__memo_get(slots, ice__memo_key(expr));
    if (slot && is_new(self, needs, slot)) needs->slots[needs->count++] = slot;
    for (size_t i = 0; !slot && i < expr->count; i++)
        find_slots(self, slots, expr->items[i], needs);
}

void icicle__need(icicle__builder *self, const ice__memo *slots, const ice_expr *expr,
                  icicle__needs *needs) {
    if (self->error) return;
    size_t done = needs->count;
    needs->seen.arena = self->work->arena;
    if (!needs->slots) needs->slots = icicle__new(self, slots->count, sizeof(void *));
    find_slots(self, slots, expr, needs);
    for (; done < needs->count; done++)
        if (needs->slots[done]->next) find_slots(self, slots, needs->slots[done]->next, needs);
}
