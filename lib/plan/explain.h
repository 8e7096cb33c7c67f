/* Plans as text for people. */
#pragma once

#include "plan/node.h"

/* A line for each node, with its inputs indented below it. A node that several read is spelled
 * out once, and numbered. */
ICE__MUST_USE ice_error *ice__explain(const ice__node *root, ice__buffer *out);
/* The same for a plan that is run in another way: `note` ends each line with how. */
typedef void (*ice__node_note)(const void *context, const ice__node *node, ice__buffer *out);
ICE__MUST_USE ice_error *ice__explain_with_notes(const ice__node *root, ice__node_note note,
                                                 const void *context, ice__buffer *out);

/* A plan's nodes as lines of text, the root first and each before its inputs. */
typedef struct ice__plan_steps {
    ice_plan_step *items;
    size_t count, capacity;
} ice__plan_steps;

/* Sets a step's verdict, bytes and reason, and may put another node in its node's place. `reader`
 * is the step that reads it, or NULL. */
typedef void (*ice__step_judge)(const void *context, const ice__node **node,
                                const ice_plan_step *reader, ice_plan_step *step);
/* `judge` may be NULL. */
ICE__MUST_USE ice_error *ice__list_steps(ice__arena *arena, const ice__node *root,
                                         ice__step_judge judge, const void *context,
                                         ice__plan_steps *out);
/* As ice__explain does, and with the verdict of each step that has a reason. */
ICE__MUST_USE ice_error *ice__print_steps(ice__plan_steps steps, ice__buffer *out);

/* A line for each column. */
void ice__explain_schema(ice__schema schema, ice__buffer *out);
