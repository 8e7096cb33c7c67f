sources += files(
  'follower.c',
  'pieces.c',
)
