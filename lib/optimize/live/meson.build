sources += files('factors.c', 'order.c', 'plan.c', 'push_sums.c')
