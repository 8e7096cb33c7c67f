sources += files(
  'column_blocks.c',
  'columns.c',
  'entry.c',
  'evidence.c',
  'folder.c',
  'results.c',
  'rows.c',
  'stretches.c',
  'witness.c',
)
