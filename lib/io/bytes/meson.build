sources += files('compression.c', 'decode.c', 'local.c', 'spool.c')
dependencies += [dependency('libdeflate'), dependency('libzstd')]

curl = dependency('libcurl', version: '>=7.85', required: get_option('http'))
if not curl.found()
  sources += files('no_http.c')
else
  sources += files('http.c', 'libcurl.c', 'request.c')
  curl_file = get_option('bundle') ? '$ORIGIN/libicefold_curl.so' : 'libcurl.so.4'
  configure_file(output: 'libcurl_file.h', configuration: {'ICE__CURL_FILE': '"@0@"'.format(curl_file)})
  # Only its header: `curl` itself would get into icefold.pc, with all that it links.
  curl_header = declare_dependency(compile_args: '-I' + curl.get_variable('includedir'))
  dependencies += [curl_header, dependency('dl')]
endif

isal = dependency('libisal', required: get_option('isal'))
dependencies += isal.found() ? isal : dependency('zlib')
sources += files(isal.found() ? 'gzip_isal.c' : 'gzip_zlib.c')
