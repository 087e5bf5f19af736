#include "reaper.h"

#include "../process/exit.h"
#include "../process/waker.h"

// After a pass it naps rather than sleeps, so a stream of small releases needs no wake-ups.
enum { NAP_MICROSECONDS = 2000, URGENT_WEIGHT = 1 << 20 };

static OsMutex lock = OS_MUTEX_INIT;
static Waker *waker;
static Object *arrivals;
static bool napping;
static atomic_size_t total_weight;

// A context is its own context, which must not be touched once the context is gone.
static ContextState *outer_scope(Object *object) {
  return object->parent ? object->context_state : NULL;
}

static bool try_destroy(Object *object) {
  ContextState *context_state = outer_scope(object);
  if (context_state && !scope_begin_release(context_state)) return false;
  size_t weight = object->weight;
  driver_work_begin();
  driver_enter(context_state);
  Object *parent = object_destroy(object);
  driver_leave(context_state);
  driver_work_end();
  if (context_state) {
    atomic_fetch_sub(&context_state->garbage, weight);
    scope_end_release(context_state);
  }
  object_release(parent);
  atomic_fetch_sub(&total_weight, weight);
  return true;
}

// Gives `kept` with the objects added that have to wait.
static Object *destroy_all(Object *objects, Object *kept) {
  while (objects) {
    Object *object = objects;
    objects = object->next_garbage;
    if (try_destroy(object)) continue;
    object->next_garbage = kept;
    kept = object;
  }
  return kept;
}

static void *run(void *unused) {
  Object *waiting = NULL;
  for (;;) {
    unsigned seen = waker_count(waker);
    os_lock(&lock);
    Object *fresh = arrivals;
    arrivals = NULL;
    bool nap = napping = fresh || waiting;
    os_unlock(&lock);
    waiting = destroy_all(fresh, destroy_all(waiting, NULL));
    waker_wait(waker, seen, 0, nap ? NAP_MICROSECONDS : OS_FOREVER);
  }
  return NULL;
}

bool reaper_start(void) {
  static bool started;
  os_lock(&lock);
  if (!waker) waker = waker_create();
  if (waker && !started) started = os_thread_start(run, NULL);
  bool running = started;
  os_unlock(&lock);
  return running;
}

void reaper_add(Object *object) {
  size_t weight = object->weight;
  ContextState *context_state = outer_scope(object);
  if (context_state) atomic_fetch_add(&context_state->garbage, weight);
  atomic_fetch_add(&total_weight, weight);
  os_lock(&lock);
  object->next_garbage = arrivals;
  arrivals = object;
  bool wake = !napping || weight >= URGENT_WEIGHT;
  napping = true;
  os_unlock(&lock);
  if (wake) waker_nudge(waker);
}

void reaper_hurry(void) { waker_nudge(waker); }

void reaper_wait(size_t weight, uint64_t microseconds) {
  if (atomic_load(&total_weight) <= weight) return;
  uint64_t end = os_microseconds() + microseconds;
  while (atomic_load(&total_weight) > weight && os_microseconds() < end) {
    reaper_hurry();
    os_sleep(100);
  }
}
