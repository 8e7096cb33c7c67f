isa_sources += files('slide.c')
