#include "waker.h"

#include <stdatomic.h>
#include <stdlib.h>

struct Waker {
  atomic_uint count;
  atomic_uint sleepers;
  OsMutex lock;
  OsCondition condition;
  Waker *next_spare;
};

static OsMutex spares_lock = OS_MUTEX_INIT;
static Waker *spares;

Waker *waker_create(void) {
  os_lock(&spares_lock);
  Waker *waker = spares;
  if (waker) spares = waker->next_spare;
  os_unlock(&spares_lock);
  if (waker) return waker;

  waker = calloc(1, sizeof *waker);
  if (!waker || !os_condition_init(&waker->condition)) {
    free(waker);
    return NULL;
  }
  os_mutex_init(&waker->lock);
  return waker;
}

void waker_recycle(Waker *waker) {
  os_lock(&spares_lock);
  waker->next_spare = spares;
  spares = waker;
  os_unlock(&spares_lock);
}

unsigned waker_count(Waker *waker) { return atomic_load(&waker->count); }

void waker_nudge(Waker *waker) {
  atomic_fetch_add(&waker->count, 1);
  if (atomic_load(&waker->sleepers) == 0) return;
  // Passing through the lock means that a sleeper has either seen the count or is now asleep.
  os_lock(&waker->lock);
  os_unlock(&waker->lock);
  os_condition_wake_all(&waker->condition);
}

void spin_once(void) {
  enum { SPINS_PER_YIELD = 256 };
  static _Thread_local unsigned cores;
  static _Thread_local unsigned spins;
  if (!cores) cores = os_core_count();
  if (cores < CORES_TO_SPARE || ++spins % SPINS_PER_YIELD == 0) os_yield();
}

bool waker_poll(Waker *waker, unsigned seen, uint64_t microseconds) {
  for (uint64_t end = os_microseconds() + microseconds; os_microseconds() < end; spin_once()) {
    if (waker_count(waker) != seen) return true;
  }
  return false;
}

void waker_wait(Waker *waker, unsigned seen, uint64_t sleep) {
  os_lock(&waker->lock);
  atomic_fetch_add(&waker->sleepers, 1);
  if (waker_count(waker) == seen) os_condition_wait(&waker->condition, &waker->lock, sleep);
  atomic_fetch_sub(&waker->sleepers, 1);
  os_unlock(&waker->lock);
}
