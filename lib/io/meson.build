sources += files(
  'batch_source.c',
  'file.c',
  'lines/lines.c',
  'lines/write_csv.c',
  'lines/write_json.c',
  'memory_lend.c',
  'memory_source.c',
  'output.c',
  'sample.c',
  'source.c',
  'spill.c',
  'text.c',
  'unbound_source.c',
)

subdir('bytes')
subdir('fileset')
subdir('mutable')
subdir('csv')
subdir('parquet')
subdir('json')
subdir('psv')
