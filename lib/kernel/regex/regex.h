/* Regular expressions with RE2's syntax and meanings. */
#pragma once

#include "kernel/call.h"

typedef struct ice__regex ice__regex;

/* The result lives in the arena and may be shared by threads. One that is `only_tested` gets an
 * automaton, which takes longer to make. */
ICE__MUST_USE ice_error *ice__regex_compile(ice__arena *arena, const ice__string *pattern,
                                            bool only_tested, const ice__regex **out);

/* Whether a search never comes to backtracking, and so cannot reach the limit on that. */
bool ice__regex_always_decides(const ice__regex *regex);

/* Kernels of a text and a pattern. Their options are the compiled pattern, if it is constant. */
ice_error *ice__regex_search(const ice__call *call);
ice_error *ice__regex_extract(const ice__call *call); /* and a group's number, as int64 */
ice_error *ice__regex_extract_all(const ice__call *call);
ice_error *ice__regex_replace(const ice__call *call); /* and a replacement */
ice_error *ice__regex_replace_first(const ice__call *call);
ice_error *ice__regex_split(const ice__call *call);
