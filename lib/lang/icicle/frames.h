/* Building the engine's expressions for Icicle's streams.
 *
 * A plan folds over runs of each entity's facts, so an Element is a list with an item for each
 * fact. A filter makes shorter lists, and a group makes lists of lists. A *frame* is one such set
 * of items, and a *term* is an expression with a value for each item of its frame. Applying a
 * function to terms moves them into one frame and lifts the call over that frame's lists.
 *
 * Equal expressions are made once, which is how features come to share their steps. A failure
 * sticks in the builder, and whatever is built after it is of no use. */
#pragma once

#include "base/memo.h"
#include "lang/icicle/types.h"
#include "plan/expr.h"

typedef struct icicle__frame icicle__frame;

typedef struct icicle__term {
    const icicle__frame *frame; /* NULL for a constant */
    const ice_expr *expr;
} icicle__term;

struct icicle__frame {
    size_t id;                   /* a frame can only be reached from those with greater ids */
    unsigned depth;              /* of the lists; 0 for the plan's rows and for a loop's body */
    const icicle__frame *owner;  /* each of its items has a list of this frame's */
    const icicle__frame *source; /* the frame whose items these are, chosen or one at a time */
    icicle__term shape;          /* in `owner`: any list of that length */
    icicle__term places;         /* in the source's owner: where the chosen items are */
    ice__memo *slots;            /* of a loop's body: its states and inputs, by their expressions */
};

/* A state of the plan's fold or of a loop, or a list that a loop reads. */
typedef struct icicle__slot {
    const char *name;
    const ice__type *type; /* NULL for a list */
    icicle__term start;    /* or the list */
    const ice_expr *next;
    size_t input;  /* whose fold it is in */
    int64_t reach; /* of a tail: how many items its step keeps */
} icicle__slot;

typedef struct icicle__builder {
    icicle__work *work;
    ice_error *error;
    ice__memo made; /* by recipe */
    size_t last_id;
    icicle__frame rows; /* an entity: in the fold's steps, and after them */
    ice__memo states;   /* the fold's slots, by the expressions that read them */
    const ice_expr *null;
    int64_t max_map_size;
    unsigned depth, loop_depth;
} icicle__builder;

/* Expressions live as long as the work's arena. The builder must stay where it is. */
void icicle__builder_init(icicle__builder *self, icicle__work *work);
/* Takes over an error. Returns whether all is well so far. */
bool icicle__ok(icicle__builder *self, ice_error *error);
/* Zeroed memory, or NULL after noting the failure. */
void *icicle__new(icicle__builder *self, size_t count, size_t size);

/* ---- Terms. The macros use a variable `b`, the builder. -------------------------------------- */

/* Takes over the expression. */
icicle__term icicle__term_in(icicle__builder *self, const icicle__frame *frame, ice_expr *expr);
#define CONSTANT(expr) icicle__term_in(b, NULL, expr)
#define NUMBER(integer) CONSTANT(ice_i64(integer))
#define TEXT(text) CONSTANT(ice_str(text))
#define BOOLEAN(truth) CONSTANT(ice_bool(truth))
#define NO_VALUE ((icicle__term){NULL, b->null})

/* `labels` are those of a struct's fields, or NULL. */
icicle__term icicle__apply(icicle__builder *self, const char *function, const icicle__term *args,
                           const char *const *labels, size_t count);
#define APPLY(function, ...)                                                                       \
    icicle__apply(b, function, (icicle__term[]){__VA_ARGS__}, NULL,                                \
                  sizeof((icicle__term[]){__VA_ARGS__}) / sizeof(icicle__term))
#define FIELD(record, name) APPLY("getitem", record, TEXT(name))

icicle__term icicle__cast(icicle__builder *b, icicle__term term, const ice__type *type);
icicle__term icicle__empty_list(icicle__builder *b, const ice__type *item);
icicle__term icicle__parameter(icicle__builder *self, const icicle__frame *frame, const char *name);
/* A constant that `each`, `reduce` and `accumulate` take last. */
icicle__term icicle__lambda(icicle__builder *self, const ice_expr *body, const char *const *names,
                            size_t count);
/* The type of the column that holds a type's values, and that of a list of any. */
const ice__type *icicle__column_type(icicle__builder *self, const icicle__type *type);
const ice__type *icicle__list_of(icicle__builder *self, const ice__type *item);
/* A name for a state, which equal digests share. */
const char *icicle__name_for(icicle__builder *self, ice__digest digest);

/* ---- Frames ---------------------------------------------------------------------------------- */

/* The items of `list`. */
const icicle__frame *icicle__frame_over(icicle__builder *self, const icicle__frame *owner,
                                        icicle__term list);
/* The items of `source` at `places`: a list, or a list for each item of another `owner`. */
const icicle__frame *icicle__frame_of_places(icicle__builder *self, const icicle__frame *source,
                                             const icicle__frame *owner, icicle__term places);
/* The body of a loop over the items of `source`. */
const icicle__frame *icicle__frame_of_loop(icicle__builder *self, const icicle__frame *source);
/* The one that can reach the other; either may be NULL. */
const icicle__frame *icicle__inner_frame(const icicle__frame *a, const icicle__frame *b);

icicle__term icicle__move(icicle__builder *b, icicle__term term, const icicle__frame *frame);
/* A term's values in a frame as a list in that frame's owner, and the other way round. */
icicle__term icicle__as_list(icicle__builder *self, icicle__term term, const icicle__frame *frame);
icicle__term icicle__as_items(icicle__builder *self, icicle__term list, const icicle__frame *frame);

/* Copies a slot, unless `reader` has one already, and notes that `reader` reads it. NULL after a
 * failure. */
icicle__slot *icicle__add_slot(icicle__builder *self, ice__memo *slots, const ice_expr *reader,
                               icicle__slot slot);

/* The slots that some expressions need, with those that their steps need. Start with {0}. */
typedef struct icicle__needs {
    ice__memo seen;
    const icicle__slot **slots;
    size_t count;
} icicle__needs;

void icicle__need(icicle__builder *self, const ice__memo *slots, const ice_expr *expr,
                  icicle__needs *needs);
