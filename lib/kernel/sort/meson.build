sources += files('compare.c', 'rows.c')
isa_sources += files('digits.c')
