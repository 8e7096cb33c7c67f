sources += files(
  'arrow/build.c',
  'arrow/chunk.c',
  'arrow/layout.c',
  'arrow/owned.c',
  'arrow/read.c',
  'calendar.c',
  'cell.c',
  'column.c',
  'concat.c',
  'encode.c',
  'format.c',
  'format_plain.c',
  'infer.c',
  'parse_moment.c',
  'parse_number.c',
  'stream.c',
  'time_format.c',
  'time_parse.c',
  'type.c',
  'type_text.c',
  'vector.c',
  'zone.c',
)

sources += custom_target(
  'powers_of_ten',
  output: 'powers_of_ten.c',
  command: [find_program('python3'), files('powers_of_ten.py')],
  capture: true,
)
isa_sources += files(
  'arrow/loops.c',
  'format_block.c',
  'near_gather.c',
  'utf8_kernel.c',
)
