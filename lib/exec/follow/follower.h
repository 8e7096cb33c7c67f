/* Turning what happens to a set of files into changes to one input of a live view.
 *
 * Rows that are new are parsed and pushed. Rows that have gone are taken back from a copy, which is
 * kept while it is small. A file is known by its contents, so renaming one costs no parsing. */
#pragma once

#include "exec/live/view.h"

typedef struct ice__follower ice__follower;

/* `source` is a file set, and the view's input. Both outlive the follower. */
ICE__MUST_USE ice_error *ice__follower_create(ice__source *source, ice__view *view, size_t input,
                                              ice__follower **out);
void ice__follower_destroy(ice__follower *self); /* NULL is fine */

/* Looks at the files again. With `whole_lines`, one that is being written ends at its last line
 * break, until it has been quiet for a while. */
ICE__MUST_USE ice_error *ice__follower_look(ice__follower *self, ice__run *run, bool whole_lines);
/* The files as they were last looked at. */
ice__source *ice__follower_source(const ice__follower *self);

typedef enum ice__followed {
    ICE__FILES_UNCHANGED,
    ICE__FILES_FOLLOWED,
    ICE__FILES_LOST /* a type has changed, or rows of which there is no copy: build the view anew */
} ice__followed;

/* Pushes what has changed within the view's transaction. Unless the files were unchanged, and even
 * after an error, that transaction must be ended, and the follower told how. */
ICE__MUST_USE ice_error *ice__follower_push(ice__follower *self, ice__run *run, ice__followed *out);
void ice__follower_conclude(ice__follower *self, bool committed);

void ice__follower_explain(const ice__follower *self, ice__buffer *out);
