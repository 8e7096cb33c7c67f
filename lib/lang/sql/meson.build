sources += files(
  'calls.c',
  'casts.c',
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
  'script.c',
  'select.c',
  'series.c',
  'sets.c',
  'statements.c',
  'subquery.c',
  'syntax.c',
  'table.c',
  'tokens.c',
)

# The archive has PostgreSQL's symbols, such as `equal` and `palloc`, which no host must see.
pg_query = cc.find_library('pg_query', static: true, required: get_option('sql'))
dependencies += declare_dependency(
  dependencies: pg_query,
  link_args: '-Wl,--exclude-libs,libpg_query.a',
)
sources += files(pg_query.found() ? 'parser.c' : 'no_parser.c')
