sources += files(
  'index.c',
  'page.c',
  'snapshot.c',
  'table.c',
)
