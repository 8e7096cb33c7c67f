sources += files('factors.c', 'join_keys.c', 'nested.c', 'order.c', 'plan.c', 'push_sums.c')
