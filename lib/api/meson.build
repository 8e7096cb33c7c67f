sources += files(
  'arrow.c',
  'as_table.c',
  'collect.c',
  'connection.c',
  'files.c',
  'grid.c',
  'inspect.c',
  'names.c',
  'query.c',
  'rounds.c',
  'signed.c',
  'verbs.c',
)
