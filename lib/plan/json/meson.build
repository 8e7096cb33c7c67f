dependencies += dependency('libcjson', version: '>=1.7.13')
sources += files('document.c', 'read_chain.c', 'write_chain.c', 'write_checked.c')
