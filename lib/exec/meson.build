sources += files(
  'unnest.c',
)
subdir('sort')
