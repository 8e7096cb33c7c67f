sources += files('compounds.c', 'fields.c', 'lines.c', 'open.c', 'scan.c', 'write.c')
