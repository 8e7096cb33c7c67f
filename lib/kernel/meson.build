sources += files(
  'call.c',
  'keys.c',
)
isa_sources += files(
  'masks.c',
)
subdir('sort')
subdir('scalar')
subdir('text')
subdir('regex')
subdir('nested')
subdir('time')
