sources += files(
  'arithmetic.c',
  'convert.c',
  'format.c',
  'parts.c',
)
isa_sources += files(
  'civil.c',
)
