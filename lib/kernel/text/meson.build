sources += files(
  'icicle.c',
  'checksum.c',
  'edit.c',
  'json_path.c',
  'measure.c',
  'template.c',
  'url.c',
  'views.c',
)
isa_sources += files(
  'characters.c',
  'search.c',
)
dependencies += [dependency('libutf8proc'), dependency('libmd')]
