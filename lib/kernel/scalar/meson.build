sources += files(
  'arithmetic.c',
  'choose.c',
  'compare.c',
  'convert.c',
  'convert_number.c',
  'convert_text.c',
  'logic.c',
  'partial.c',
  'real.c',
  'split_nested.c',
  'value_set.c',
)
isa_sources += files(
  'arithmetic_loops.c',
  'compare_loops.c',
  'convert_loops.c',
  'logic_loops.c',
  'real_loops.c',
)
