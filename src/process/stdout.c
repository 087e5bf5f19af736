#include "stdout.h"

#include <stdatomic.h>

static atomic_bool expects_printf;

void stdout_expect_printf(void) { atomic_store(&expects_printf, true); }

bool stdout_expects_printf(void) { return atomic_load(&expects_printf); }
