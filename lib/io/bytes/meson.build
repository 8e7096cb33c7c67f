sources += files('compression.c', 'decode.c', 'local.c', 'spool.c')
dependencies += [dependency('libdeflate'), dependency('libzstd')]

curl = dependency('libcurl', version: '>=7.85', required: get_option('http'))
if not curl.found()
  sources += files('no_http.c')
else
  sources += files('http.c', 'libcurl.c', 'request.c')
  curl_file = get_option('bundle') ? '$ORIGIN/libicefold_curl.so' : 'libcurl.so.4'
  configure_file(output: 'libcurl_file.h', configuration: {'ICE__CURL_FILE': '"@0@"'.format(curl_file)})
  dependencies += [curl.partial_dependency(compile_args: true), dependency('dl')]
endif

isal = dependency('libisal', required: get_option('isal'))
dependencies += isal.found() ? isal : dependency('zlib')
sources += files(isal.found() ? 'gzip_isal.c' : 'gzip_zlib.c')
