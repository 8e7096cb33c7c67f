sources += files(
  'arena.c',
  'buffer.c',
  'bulk.c',
  'digest.c',
  'error.c',
  'isa.c',
  'memo.c',
  'memory.c',
  'pool.c',
  'run.c',
  'segments.c',
  'stack.c',
)
isa_sources += files('digest_kernel.c')
