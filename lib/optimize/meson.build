sources += files(
  'fuse_projections.c',
  'limit_ranks.c',
  'optimize.c',
  'prune_columns.c',
  'push_filters.c',
  'push_limits.c',
  'relax_order.c',
  'share_subplans.c',
)
