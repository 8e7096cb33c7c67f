sources += files(
  'continuation.c',
  'feed.c',
  'keep.c',
  'passing.c',
  'refresh.c',
  'resume.c',
  'resumer.c',
  'retract.c',
  'sizing.c',
  'stand_in.c',
  'stored_state.c',
  'verdicts.c',
)
