sources += files('json.c', 'morsels.c', 'reader.c', 'scan.c', 'shape.c', 'survey.c', 'tree.c')
isa_sources += files('parser_kernel.c')
