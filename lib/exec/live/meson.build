sources += files(
  'aggregate.c',
  'bag.c',
  'group.c',
  'heap.c',
  'join.c',
  'keyed.c',
  'operator.c',
  'redo.c',
  'result.c',
  'rowwise.c',
  'top.c',
  'view.c',
)
