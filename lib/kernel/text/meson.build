sources += files(
  'icicle.c',
  'checksum.c',
  'edit.c',
  'measure.c',
  'url.c',
  'views.c',
)
isa_sources += files(
  'characters.c',
  'search.c',
)
dependencies += [dependency('libutf8proc'), dependency('libmd')]
