sources += files('compression.c', 'decode.c', 'local.c', 'spool.c')
dependencies += [dependency('libdeflate'), dependency('libzstd'), dependency('zlib')]

curl = dependency('libcurl', version: '>=7.85', required: get_option('http'))
dependencies += curl
sources += curl.found() ? files('http.c', 'request.c') : files('no_http.c')
