/* A live view: a plan's result, kept current under signed changes to some of its sources.
 *
 * A transaction is any number of pushes and loads, then ice__view_prepare, and then a commit or an
 * abandon, neither of which can fail. So several views change together by preparing them all before
 * committing any. After an error in a transaction, only abandon may follow. One thread at a time.
 */
#pragma once

#include "exec/live/delta.h"
#include "plan/node.h"

typedef struct ice__view ice__view;

/* `plan` is checked, not optimised, and outlives the view, as do the `settings`. The
 * `inputs` are the sources that will change, told apart by `identity`; later calls name one by its
 * place here. Every other source is read now, once. A volatile plan is refused.
 *
 * The view starts within its first transaction, with its inputs empty: push or load their present
 * rows, prepare and commit. If that fails, destroy the view. */
ICE__MUST_USE ice_error *ice__view_create(const ice__settings *settings, const ice__node *plan,
                                          ice__source *const *inputs, size_t input_count,
                                          bool optimize, ice__view **out);
void ice__view_destroy(ice__view *view); /* NULL is fine */

/* What the view reads of an input. */
typedef struct ice__view_needs {
    const bool *columns; /* for each of the source's; the others are never looked at */
    bool positions;
} ice__view_needs;

ice__view_needs ice__view_needs_of(const ice__view *view, size_t input);

/* Adds a change of any length, with a vector for each of the source's columns. Nothing of it is
 * kept. A row that leaves has the very values that it came with, and the caller has checked that it
 * was there. Where positions are needed, each copy of a row has its own, which rises with arrival
 * and is given again when it leaves; otherwise `positions` may be NULL. */
ICE__MUST_USE ice_error *ice__view_push(ice__view *view, size_t input, const ice__delta *change,
                                        const int64_t *positions);
/* Pushes all the rows of a source with the input's schema, each with this weight, reading only the
 * columns that are needed. Rows are numbered from `*position`, which is moved past them. */
ICE__MUST_USE ice_error *ice__view_load(ice__view *view, size_t input, ice__source *source,
                                        int64_t weight, int64_t *position);

ICE__MUST_USE ice_error *ice__view_prepare(ice__view *view);
void ice__view_commit(ice__view *view);
void ice__view_abandon(ice__view *view);

/* These give memory sources. The rows are in the plan's order, if it has one. */
ICE__MUST_USE ice_error *ice__view_rows(ice__view *view, ice__source **out);
/* Changes are distinct rows, and last their multiplicity, which is never 0. A plan that has such a
 * column gives signed rows, whose changes are by how much it has moved. These are the ones since
 * the last call; the first call gives all the rows. Not within a transaction. */
ICE__MUST_USE ice_error *ice__view_take_changes(ice__view *view, ice__source **out);
/* Between prepare and commit: this transaction's changes alone, or NULL if there are none. */
ICE__MUST_USE ice_error *ice__view_prepared_changes(ice__view *view, ice__source **out);

/* The operators, with the rows and bytes that each keeps, and the rows that it last gave. */
ICE__MUST_USE ice_error *ice__view_explain(const ice__view *view, ice__buffer *out);
size_t ice__view_bytes(const ice__view *view);
