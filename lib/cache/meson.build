sources += files(
  'column_blocks.c',
  'column_coding.c',
  'columns.c',
  'entry.c',
  'evidence.c',
  'folder.c',
  'parity.c',
  'recovery.c',
  'relocate.c',
  'results.c',
  'row_groups.c',
  'rows.c',
  'stretches.c',
  'witness.c',
)
isa_sources += files('xor.c')

sources += custom_target(
  'source_digest',
  output: 'source_digest.c',
  command: [find_program('python3'), files('source_digest.py'), '@DEPFILE@', '@OUTPUT@'],
  depfile: 'source_digest.d',
)
