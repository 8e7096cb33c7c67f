sources += files(
  'coerce.c',
  'functions/arithmetic.c',
  'functions/comparison.c',
  'functions/conditional.c',
  'functions/generic.c',
  'functions/math.c',
  'functions/membership.c',
)
