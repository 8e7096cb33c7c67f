sources += files(
  'calls.c',
  'casts.c',
  'ctes.c',
  'dates.c',
  'dialect.c',
  'expression.c',
  'filter.c',
  'formula.c',
  'from.c',
  'from_items.c',
  'functions.c',
  'grouping.c',
  'lower.c',
  'names.c',
  'outputs.c',
  'reshape.c',
  'samples.c',
  'script.c',
  'select.c',
  'series.c',
  'sets.c',
  'statements.c',
  'subquery.c',
  'syntax.c',
  'table.c',
  'tokens.c',
  'windows.c',
)

if not cc.find_library('pg_query', static: true, required: get_option('sql')).found()
  sources += files('no_parser.c')
  subdir_done()
endif

# A private copy of the parser: parser.c says why. Its other symbols, such as `equal` and `palloc`,
# become local, so that they meet no host's even in a static link.
pg_whole = custom_target(
  output: 'pg_whole.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,-u,pg_query_parse', '-o', '@OUTPUT@', '-l:libpg_query.a'],
)
pg_changes = ['--keep-global-symbol=ice__pg_query_parse', '--redefine-sym=pg_query_parse=ice__pg_query_parse']
foreach name : ['malloc', 'realloc', 'strdup', 'free', 'pthread_key_create', 'pthread_setspecific']
  pg_changes += '--redefine-sym=@0@=ice__pg_@0@'.format(name)
endforeach
pg_private = custom_target(
  input: pg_whole,
  output: 'pg_private.o',
  command: [find_program('objcopy'), pg_changes, '@INPUT@', '@OUTPUT@'],
)
inner_libraries += static_library(
  'sql_parser',
  'parser.c',
  pg_private,
  include_directories: private_include,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
