sources += files(
  'grid.c',
)
