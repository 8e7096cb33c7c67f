sources += files(
  'arrow_schema.c',
  'codec.c',
  'cursor.c',
  'footer.c',
  'format.c',
  'harvest.c',
  'merge.c',
  'nested.c',
  'pages.c',
  'prune.c',
  'row_groups.c',
  'scan.c',
  'schema.c',
  'source.c',
  'thrift.c',
  'types.c',
  'values.c',
  'write/assembly.c',
  'write/chunk.c',
  'write/dictionary.c',
  'write/layout.c',
  'write/shred.c',
  'write/slab.c',
  'write/statistics.c',
  'write/writer.c',
)
isa_sources += files('decode.c', 'write/encode.c')

foreach codec, packages : {
  'brotli': ['libbrotlidec', 'libbrotlienc'],
  'lz4': ['liblz4'],
  'snappy': ['snappy'],
}
  found = true
  foreach package : packages
    codec_library = dependency(package, required: get_option(codec))
    found = found and codec_library.found()
    dependencies += codec_library
  endforeach
  if found
    dependencies += declare_dependency(compile_args: '-DICE__WITH_' + codec.to_upper())
  endif
endforeach
