sources += files(
)
subdir('sort')
