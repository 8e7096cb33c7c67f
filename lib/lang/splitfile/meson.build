sources += files('format.c', 'parse.c', 'preprocess.c')
