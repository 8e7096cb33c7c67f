sources += files(
  'file.c',
  'output.c',
  'source.c',
  'spill.c',
  'text.c',
)

subdir('bytes')
subdir('fileset')
