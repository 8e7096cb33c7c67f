sources += files(
  'source.c',
  'spill.c',
)
