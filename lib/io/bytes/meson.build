sources += files('compression.c', 'decode.c', 'local.c', 'spool.c')
dependencies += [dependency('libdeflate'), dependency('libzstd')]

curl = dependency('libcurl', version: '>=7.85', required: get_option('http'))
if not curl.found()
  sources += files('no_http.c')
elif get_option('bundle')
  sources += files('http.c', 'libcurl_linked.c', 'request.c')
  dependencies += curl
else
  sources += files('http.c', 'libcurl_loaded.c', 'request.c')
  dependencies += [curl.partial_dependency(compile_args: true), dependency('dl')]
endif

isal = dependency('libisal', required: get_option('isal'))
dependencies += isal.found() ? isal : dependency('zlib')
sources += files(isal.found() ? 'gzip_isal.c' : 'gzip_zlib.c')
