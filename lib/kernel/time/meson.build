sources += files(
  'arithmetic.c',
  'convert.c',
  'parts.c',
)
isa_sources += files(
  'civil.c',
)
