sources += files(
  'access.c',
  'build.c',
  'items.c',
  'reduce.c',
  'transform.c',
)
