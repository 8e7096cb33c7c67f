sources += files(
  'chunks.c',
  'evaluate.c',
  'fold/compile.c',
  'fold/fold.c',
  'fold/lockstep.c',
  'fold/recurrence.c',
  'group/group.c',
  'group/grouper.c',
  'group/grouping.c',
  'group/key_index.c',
  'group/table.c',
  'group/whole_groups.c',
  'kept.c',
  'operator.c',
  'partitions.c',
  'program.c',
  'rowwise.c',
  'scan.c',
  'unnest.c',
)
subdir('sort')
isa_sources += files(
  'group/pack.c',
)
subdir('window')
subdir('join')
