sources += files(
  'aggregate/best_row.c',
  'aggregate/collect.c',
  'aggregate/exact_sum.c',
  'aggregate/moments.c',
  'aggregate/packed.c',
  'aggregate/quantiles.c',
  'aggregate/saved.c',
  'aggregate/signed.c',
  'call.c',
  'keys.c',
  'row_digests.c',
)
isa_sources += files(
  'aggregate/rank_loops.c',
  'aggregate/totals.c',
  'masks.c',
)
subdir('sort')
subdir('scalar')
subdir('text')
subdir('regex')
subdir('nested')
subdir('time')
subdir('window')
