sources += files(
  'blocks.c',
  'convert.c',
  'dates.c',
  'delimiter.c',
  'layout.c',
  'options.c',
  'reader.c',
  'records.c',
  'scan.c',
  'survey.c',
  'typing.c',
  'value.c',
)
isa_sources += files(
  'field_kernel.c',
  'index_kernel.c',
  'number_kernel.c',
)
