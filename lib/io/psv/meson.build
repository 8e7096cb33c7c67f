sources += files('compounds.c', 'fields.c', 'open.c', 'scan.c', 'write.c')
isa_sources += files('split_kernel.c')
