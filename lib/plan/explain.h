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
/* A line for each column. */
void ice__explain_schema(ice__schema schema, ice__buffer *out);
