sources += files(
  'access.c',
  'build.c',
  'items.c',
  'loop.c',
  'places.c',
  'reduce.c',
  'running.c',
  'transform.c',
)
