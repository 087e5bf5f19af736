#include "exit.h"

#include <stdatomic.h>

#include "os.h"

enum { PATIENCE_MICROSECONDS = 200000 };

static atomic_int working;
static atomic_bool exiting;
static void (*_Atomic last_step)(void);

void driver_work_begin(void) {
  atomic_fetch_add(&working, 1);
  if (!atomic_load(&exiting)) return;
  atomic_fetch_sub(&working, 1);
  for (;;) os_sleep(PATIENCE_MICROSECONDS);
}

void driver_work_end(void) { atomic_fetch_sub(&working, 1); }

static void take_last_step(void) {
  void (*step)(void) = atomic_load(&last_step);
  if (step) step();
}

static bool guard(void) {
  if (atomic_exchange(&exiting, true)) return true;
  uint64_t end = os_microseconds() + PATIENCE_MICROSECONDS;
  bool quiet;
  while (!(quiet = atomic_load(&working) == 0) && os_microseconds() < end) os_sleep(500);
  take_last_step();
  return quiet;
}

void exit_guard_arm(void) { os_at_exit(guard); }

void exit_set_last_step(void (*step)(void)) { atomic_store(&last_step, step); }

void exit_announce(void) {
#ifdef _WIN32
  // Windows ends all other threads before it runs a library's handlers, whatever locks they hold.
  take_last_step();
#endif
  exit_guard_arm();
}
