/* Arithmetic operators on what is not a number. The rows of the operators hand over to these. */
#pragma once

#include "plan/function.h"

/* Whether any argument is text, binary, temporal, a list or a map. */
bool ice__has_other_operand(const ice__signature *call);

/* Binds add, sub, mul, div, floordiv or negate, going by call->function->name, when the above
 * holds. Types that the operator does not apply to are an error. */
ICE__MUST_USE ice_error *ice__bind_other_operands(ice__signature *call);

/* Binds `bucket` for a date or timestamp, a width, and perhaps an offset. */
ICE__MUST_USE ice_error *ice__bind_time_bucket(ice__signature *call);
