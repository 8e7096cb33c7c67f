"""Write the C table ice__power_of_ten_bits, which parse.h declares, to standard output."""

LEAST, GREATEST = -342, 326


def leading_bits(exponent: int) -> int:
    """The first 128 bits of 10**exponent, rounded down."""
    scaled: int = (10 ** max(exponent, 0) << 2048) // 10 ** max(-exponent, 0)
    return scaled >> (scaled.bit_length() - 128)


print('#include "column/parse.h"\nconst uint64_t ice__power_of_ten_bits[][2] = {')
for power in range(LEAST, GREATEST + 1):
    high, low = divmod(leading_bits(power), 1 << 64)
    print(f"    {{{high:#x}, {low:#x}}},")
print("};")
