#include "stdout.h"

#include <stdatomic.h>

#include "os.h"

static atomic_bool expects_printf;

void stdout_expect_printf(void) { atomic_store(&expects_printf, true); }

void stdout_prepare(void) {
  if (atomic_load_explicit(&expects_printf, memory_order_relaxed)) os_stdout_block();
}
