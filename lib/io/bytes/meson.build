sources += files('compression.c', 'decode.c', 'local.c', 'spool.c')
dependencies += [dependency('libdeflate'), dependency('libzstd')]

curl = dependency('libcurl', version: '>=7.85', required: get_option('http'))
dependencies += curl
sources += curl.found() ? files('http.c', 'request.c') : files('no_http.c')

isal = dependency('libisal', required: get_option('isal'))
dependencies += isal.found() ? isal : dependency('zlib')
sources += files(isal.found() ? 'gzip_isal.c' : 'gzip_zlib.c')
