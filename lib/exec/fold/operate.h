/* What the operations of registers.h do. They do not branch on values, so that a loop of one of
 * them over lanes becomes vector instructions. */
#pragma once

#include "exec/fold/registers.h"

#define ICE__SIGN_BIT ((uint64_t)1 << 63)

typedef struct ice__register {
    uint64_t bits, flags;
} ice__register;

ICE__INLINE double ice__real_of(uint64_t bits) {
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

ICE__INLINE uint64_t ice__bits_of(double real) {
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

ICE__INLINE const ice__string *ice__text_at(uint64_t address) {
    return (const ice__string *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* `when` is 1 or 0. */
ICE__INLINE uint64_t ice__blend(uint64_t when, uint64_t then, uint64_t otherwise) {
    return otherwise ^ ((then ^ otherwise) & -when);
}

/* 1 or 0. NaN is above all other numbers. */
ICE__INLINE uint64_t ice__is_above(bool are_floats, uint64_t a, uint64_t b) {
    double x = ice__real_of(a), y = ice__real_of(b);
    if (!are_floats) return (int64_t)a > (int64_t)b ? 1 : 0;
    return (x <= y ? 0U : (uint64_t)1) & (y == y ? (uint64_t)1 : 0U);
}

ICE__INLINE uint64_t ice__extreme(ice__opcode code, uint64_t a, uint64_t b) {
    bool are_floats = code == ICE__GREATEST_FLOAT || code == ICE__LEAST_FLOAT;
    bool greatest = code == ICE__GREATEST_FLOAT || code == ICE__GREATEST_INTEGER;
    return ice__blend(ice__is_above(are_floats, greatest ? b : a, greatest ? a : b), b, a);
}

ICE__INLINE uint64_t ice__is_zero(uint64_t word) { return word == 0 ? 1 : 0; }

/* `flags` are the operands', and `overflowed` is 1 or 0. */
ICE__INLINE ice__register ice__unless_overflow(uint64_t bits, uint64_t flags, uint64_t overflowed,
                                               uint64_t flag) {
    return (ice__register){bits, flags | (flag & -(overflowed & ice__is_zero(flags)))};
}

/* `c` is the register for ICE__CHOOSE, and otherwise has the operation's number as its bits. */
ICE__INLINE ice__register ice__operate(ice__opcode code, ice__register a, ice__register b,
                                       ice__register c) {
    uint64_t x = a.bits, y = b.bits, flags = a.flags | b.flags, out = 0;
    switch (code) {
    case ICE__ADD_FLOATS: out = ice__bits_of(ice__real_of(x) + ice__real_of(y)); break;
    case ICE__SUBTRACT_FLOATS: out = ice__bits_of(ice__real_of(x) - ice__real_of(y)); break;
    case ICE__MULTIPLY_FLOATS: out = ice__bits_of(ice__real_of(x) * ice__real_of(y)); break;
    case ICE__DIVIDE_FLOATS: out = ice__bits_of(ice__real_of(x) / ice__real_of(y)); break;
    case ICE__ADD_INTEGERS:
        return ice__unless_overflow(x + y, flags, ((x ^ (x + y)) & ~(x ^ y)) >> 63, c.bits);
    case ICE__SUBTRACT_INTEGERS:
        return ice__unless_overflow(x - y, flags, ((x ^ (x - y)) & (x ^ y)) >> 63, c.bits);
    case ICE__MULTIPLY_INTEGERS:
        out = __builtin_mul_overflow((int64_t)x, (int64_t)y, &(int64_t){0});
        return ice__unless_overflow(x * y, flags, out, c.bits);
    case ICE__REMAINDER_OF_INTEGERS:
        out = y + 1 > 1 ? (uint64_t)((int64_t)x % (int64_t)y) : 0;
        return ice__unless_overflow(out, flags, ice__is_zero(y), ICE__IS_NULL);
    case ICE__AND_BITS: out = x & y; break;
    case ICE__OR_BITS: out = x | y; break;
    case ICE__XOR_BITS: out = x ^ y; break;
    case ICE__NEGATE_FLOAT: return (ice__register){x ^ ICE__SIGN_BIT, a.flags};
    case ICE__ABS_OF_FLOAT: return (ice__register){x & ~ICE__SIGN_BIT, a.flags};
    case ICE__KEEP_FINITE:
        /* Adding one to an exponent of all ones carries into the sign. */
        return (ice__register){x, a.flags | ((x & ~ICE__SIGN_BIT) + ((uint64_t)1 << 52)) >> 63};
    case ICE__FLOAT_OF_INTEGER: return (ice__register){ice__bits_of((double)(int64_t)x), a.flags};
    case ICE__COMPARE_FLOATS:
    case ICE__COMPARE_INTEGERS:
        out = 1 + ice__is_above(code == ICE__COMPARE_FLOATS, x, y) -
              ice__is_above(code == ICE__COMPARE_FLOATS, y, x);
        out = c.bits >> out & 1;
        break;
    case ICE__COMPARE_TEXTS:
        out = ice__string_equal(ice__text_at(x), ice__text_at(y));
        if (!out && (c.bits ^ c.bits >> 2) & 1)
            out = ice__string_compare(ice__text_at(x), ice__text_at(y)) > 0 ? 2 : 0;
        out = c.bits >> out & 1;
        break;
    case ICE__GREATEST_FLOAT:
    case ICE__LEAST_FLOAT:
    case ICE__GREATEST_INTEGER:
    case ICE__LEAST_INTEGER:
        out = ice__blend(ice__is_zero(b.flags), ice__extreme(code, x, y), x);
        out = ice__blend(ice__is_zero(a.flags), out, y);
        flags &= (a.flags & b.flags) | ICE__HAS_FAILED;
        break;
    case ICE__LOGICAL_AND:
    case ICE__LOGICAL_OR: {
        uint64_t settling = code == ICE__LOGICAL_OR;
        uint64_t settled = ice__is_zero(a.flags | (x ^ settling)) |
                           ice__is_zero(b.flags | (y ^ settling) | (a.flags & ICE__HAS_FAILED));
        return (ice__register){settled ^ settling ^ 1, flags & (settled - 1)};
    }
    case ICE__LOGICAL_NOT: return (ice__register){x ^ 1, a.flags};
    case ICE__TEST_NULL: return (ice__register){a.flags & ICE__IS_NULL, a.flags & ICE__HAS_FAILED};
    case ICE__CHOOSE:
        out = ice__is_zero(c.flags | (c.bits ^ 1));
        return (ice__register){ice__blend(out, x, y),
                               ice__blend(out, a.flags, b.flags) | (c.flags & ICE__HAS_FAILED)};
    case ICE__COALESCE:
        out = ice__is_zero(a.flags ^ ICE__IS_NULL);
        return (ice__register){ice__blend(out, y, x), ice__blend(out, b.flags, a.flags)};
    default: out = x; break;
    }
    return (ice__register){out, flags};
}

ICE__INLINE void ice__operate_on(ice__opcode code, const ice__operation *operation,
                                 ice__register_file file, size_t lanes) {
    const uint64_t *a = file.values + operation->a * file.stride;
    const uint64_t *b = file.values + operation->b * file.stride;
    const uint64_t *c = file.values + (code == ICE__CHOOSE ? operation->c * file.stride : 0);
    uint64_t *out = file.values + operation->out * file.stride;
    size_t flags = (size_t)(file.flags - file.values);
    ice__register number = {operation->c};
#pragma GCC ivdep
#pragma GCC unroll 4
    for (size_t lane = 0; lane < lanes; lane++) {
        ice__register result =
            ice__operate(code, (ice__register){a[lane], a[flags + lane]},
                         (ice__register){b[lane], b[flags + lane]},
                         code == ICE__CHOOSE ? (ice__register){c[lane], c[flags + lane]} : number);
        out[lane] = result.bits;
        out[flags + lane] = result.flags;
    }
}

/* Runs an operation on the first `lanes`, which is best a constant. False for a call of a kernel.
 */
ICE__INLINE bool ice__try_operation(const ice__operation *operation, ice__register_file file,
                                    size_t lanes) {
    switch (operation->code) {
#define ICE__OPERATION_CASE(name)                                                                  \
    case ICE__##name: ice__operate_on(ICE__##name, operation, file, lanes); return true;
        ICE__OPCODES(ICE__OPERATION_CASE)
#undef ICE__OPERATION_CASE
    default: return false;
    }
}
