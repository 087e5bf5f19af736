#include "signals.h"

#include "os.h"

// The application may add a handler while the driver loads. Watching, instead of comparing once at
// the end, sees that handler before the driver replaces it.
enum { WATCH_MICROSECONDS = 500 };

static OsMutex lock = OS_MUTEX_INIT;
static unsigned guards;
static bool watching;

static void *watch(void *unused) {
  for (bool more = true; more;) {
    os_sleep(WATCH_MICROSECONDS);
    os_lock(&lock);
    more = watching = guards > 0;
    if (more) os_signals_restore();
    os_unlock(&lock);
  }
  return NULL;
}

void signals_guard_begin(void) {
  os_lock(&lock);
  if (guards++ == 0) os_signals_note();
  if (!watching) watching = os_thread_start(watch, NULL, OS_USUAL_STACK_BYTES);
  os_unlock(&lock);
}

void signals_guard_end(void) {
  os_lock(&lock);
  os_signals_restore();
  guards--;
  os_unlock(&lock);
}
