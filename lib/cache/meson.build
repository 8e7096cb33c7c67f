sources += files(
  'entry.c',
  'evidence.c',
  'folder.c',
  'results.c',
  'rows.c',
)
