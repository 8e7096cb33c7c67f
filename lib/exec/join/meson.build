sources += files(
  'chunks.c',
  'codes.c',
  'entries.c',
  'gather.c',
  'grace.c',
  'hints.c',
  'index.c',
  'operator.c',
  'output.c',
  'probe.c',
  'ranges.c',
  'shape.c',
  'store.c',
  'table.c',
)
isa_sources += files('kernels.c')
