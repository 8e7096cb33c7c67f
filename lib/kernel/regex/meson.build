sources += files(
  'automaton.c',
  'regex.c',
  'syntax.c',
)
dependencies += dependency('libpcre2-8')
