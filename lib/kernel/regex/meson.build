sources += files(
  'automaton.c',
  'literals.c',
  'regex.c',
  'syntax.c',
)
dependencies += dependency('libpcre2-8')
