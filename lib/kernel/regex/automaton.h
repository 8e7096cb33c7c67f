/* A deterministic automaton that says whether a pattern occurs in a string, at one table lookup a
 * byte. It cannot say where, and leaves some rows with characters beyond ASCII undecided. */
#pragma once

#include "kernel/regex/syntax.h"
#include "kernel/text/views.h"

typedef struct ice__automaton ice__automaton;

typedef enum ice__verdict { ICE__ABSENT, ICE__PRESENT, ICE__UNDECIDED } ice__verdict;

/* Leaves `*out` NULL if the pattern has a Unicode class or needs too many states. */
ICE__MUST_USE ice_error *ice__automaton_build(ice__arena *arena, const ice__pattern *pattern,
                                              const ice__automaton **out);

bool ice__automaton_always_decides(const ice__automaton *automaton);

/* Gives an ice__verdict for each text. */
ICE__MUST_USE ice_error *ice__automaton_run(const ice__automaton *automaton, ice__arena *arena,
                                            const ice__view *texts, size_t count,
                                            uint8_t *verdicts);
