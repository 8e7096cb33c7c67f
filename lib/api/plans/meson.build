sources += files('engine.c', 'json.c', 'part.c', 'readers.c')
