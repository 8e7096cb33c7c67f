/* Plans are walked by recursion, on a stack whose size the host chose. */
#pragma once

#include "base/common.h"
#include "base/error.h"

/* What a step down a plan, and down an expression, may take of the stack. */
#define ICE__STACK_FOR_NODE ((size_t)1280)
#define ICE__STACK_FOR_TERM ((size_t)640)

/* Fails unless the calling thread's stack has room for that many bytes of recursion. */
ICE__MUST_USE ice_error *ice__stack_check(size_t bytes);
