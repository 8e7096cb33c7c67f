/* Plans as text for people. */
#pragma once

#include "plan/node.h"

/* A line for each node, with its inputs indented below it. A node that several read is spelled
 * out once, and numbered. */
ICE__MUST_USE ice_error *ice__explain(const ice__node *root, ice__buffer *out);
/* A line for each column. */
void ice__explain_schema(ice__schema schema, ice__buffer *out);
