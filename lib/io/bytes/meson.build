sources += files('compression.c', 'decode.c', 'local.c', 'spool.c')
dependencies += [dependency('libdeflate'), dependency('libzstd'), dependency('zlib')]
