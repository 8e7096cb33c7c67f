/* Loops over bytes of flags. */
#include "kernel/scalar/lanes.h"
#include "kernel/scalar/logic.h"

static void combine(ice__connective connective, const uint8_t *a, const uint8_t *b, size_t bytes,
                    uint8_t *out) {
    switch (connective) {
    case ICE__AND: ICE__EACH_ROW(bytes, out[row] = a[row] & b[row]); break;
    case ICE__OR: ICE__EACH_ROW(bytes, out[row] = a[row] | b[row]); break;
    case ICE__XOR: ICE__EACH_ROW(bytes, out[row] = a[row] ^ b[row]); break;
    case ICE__AND_NOT: ICE__EACH_ROW(bytes, out[row] = a[row] & (uint8_t)~b[row]); break;
    }
}

static void flip(const uint8_t *values, uint8_t bits, size_t bytes, uint8_t *out) {
    ICE__EACH_ROW(bytes, out[row] = values[row] ^ bits);
}

static void settled(uint8_t settling, const uint8_t *a, const uint8_t *a_valid, const uint8_t *b,
                    const uint8_t *b_valid, size_t rows, uint8_t *out) {
    uint8_t other = !settling;
    ICE__EACH_ROW(rows, out[row] = (a_valid[row] & (b_valid[row] | (a[row] ^ other))) |
                                   (b_valid[row] & (b[row] ^ other)));
}

static void identical(const uint8_t *a_valid, const uint8_t *b_valid, size_t rows, uint8_t *equal) {
    ICE__EACH_ROW(rows, equal[row] = (equal[row] & a_valid[row] & b_valid[row]) |
                                     ((a_valid[row] | b_valid[row]) ^ 1));
}

/* By masks and not by `?:`, which compilers may turn into a branch. */
#define BLEND(T, at)                                                                               \
    ((T *)out)[at] = (T)(((const T *)others)[at] ^                                                 \
                         ((((const T *)others)[at] ^ ((const T *)chosen)[at]) & (T)-flags[row]))

static void blend(const uint8_t *flags, const void *chosen, const void *others, size_t width,
                  size_t rows, void *out) {
    switch (width) {
    case 1: ICE__EACH_ROW(rows, BLEND(int8_t, row)); break;
    case 2: ICE__EACH_ROW(rows, BLEND(int16_t, row)); break;
    case 4: ICE__EACH_ROW(rows, BLEND(int32_t, row)); break;
    case 8: ICE__EACH_ROW(rows, BLEND(int64_t, row)); break;
    case 16: ICE__EACH_ROW(rows, BLEND(int64_t, 2 * row); BLEND(int64_t, 2 * row + 1)); break;
    default: break;
    }
}

static void mark(const uint8_t *flags, uint32_t code, size_t rows, uint32_t *codes) {
    ICE__EACH_ROW(rows, codes[row] ^= (codes[row] ^ code) & -(uint32_t)flags[row]);
}

const ice__logic_loop_table ICE__FOR_THIS_ISA(ice__logic_loops) = {
    combine, flip, settled, identical, blend, mark,
};
