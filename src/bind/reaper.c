#include "reaper.h"

#include "../process/exit.h"
#include "../process/waker.h"

// The thread stays for a moment after each pass, so a stream of small releases needs no wake-ups.
enum { PAUSE_MICROSECONDS = 2000, URGENT_WEIGHT = 1 << 20 };

static OsMutex lock = OS_MUTEX_INIT;
static Waker *waker;
// Contexts themselves, and devices.
static Garbage of_no_context;
static atomic_size_t total_weight;

static ContextState *state_of(Garbage *garbage) {
  return garbage == &of_no_context ? NULL : CONTAINER_OF(garbage, ContextState, garbage);
}

static bool blocks_on_kernels(const ContextState *state) {
  return state && state->quirks & QUIRK_BLOCKING_RELEASE;
}

// Runners submit nothing while this is set. Says whether it could be, which takes an idle context.
static bool set_releasing(ContextState *state, bool wanted) {
  if (!blocks_on_kernels(state)) return true;
  os_lock(&state->lock);
  bool releasing = state->is_releasing = wanted && !state->working_runners;
  os_unlock(&state->lock);
  return releasing;
}

static size_t bytes_in(size_t weight) { return weight > BASE_WEIGHT ? weight - BASE_WEIGHT : 0; }

// Gives the objects that have to wait.
static Object *destroy_all(ContextState *state, Object *objects) {
  while (objects && set_releasing(state, true)) {
    Object *object = objects;
    objects = object->next_garbage;
    size_t weight = object->weight;
    driver_work_begin();
    driver_enter(state);
    Object *parent = object_destroy(object);
    driver_leave(state);
    driver_work_end();
    if (state) {
      atomic_fetch_sub(&state->garbage_weight, weight);
      atomic_fetch_sub(&state->garbage_bytes, bytes_in(weight));
    }
    set_releasing(state, false);
    object_release(parent);
    atomic_fetch_sub(&total_weight, weight);
  }
  return objects;
}

// Gives NULL if there is none, and then the thread must end.
static Object *take_objects(Garbage *garbage) {
  os_lock(&lock);
  Object *objects = garbage->objects;
  garbage->objects = NULL;
  garbage->has_thread = objects != NULL;
  garbage->passes++;
  os_unlock(&lock);
  return objects;
}

static void reap(Work *work) {
  Garbage *garbage = CONTAINER_OF(work, Garbage, work);
  ContextState *state = state_of(garbage);
  unsigned seen = waker_count(waker);
  for (Object *left = NULL; left || (left = take_objects(garbage)); seen = waker_count(waker)) {
    left = destroy_all(state, left);
    waker_wait(waker, seen, PAUSE_MICROSECONDS);
  }
  if (state) object_release(state->owner);
  atomic_fetch_sub(&total_weight, 1);
}

bool reaper_start(void) { return (waker = waker_create()) != NULL; }

void reaper_add(Object *object) {
  size_t weight = object->weight;
  ContextState *state = object->parent ? object->context_state : NULL;
  Garbage *garbage = state ? &state->garbage : &of_no_context;
  if (state) {
    atomic_fetch_add(&state->garbage_weight, weight);
    atomic_fetch_add(&state->garbage_bytes, bytes_in(weight));
  }
  atomic_fetch_add(&total_weight, weight);
  os_lock(&lock);
  object->next_garbage = garbage->objects;
  garbage->objects = object;
  // If no thread can be had, the next object tries again.
  if (!garbage->has_thread && threads_run(&garbage->work, reap)) {
    garbage->has_thread = true;
    // The thread holds the context, and so has a weight that `reaper_wait` waits for.
    if (state) object_retain(state->owner);
    atomic_fetch_add(&total_weight, 1);
  }
  os_unlock(&lock);
  if (weight >= URGENT_WEIGHT) reaper_hurry();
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

void reaper_flush(ContextState *state) {
  // The pass under way, then an image, the sub-buffer under it, its root, and the root's block.
  enum { PASSES = 5, LONGEST_SLEEP_MICROSECONDS = 20000 };
  os_lock(&lock);
  unsigned first = state->garbage.passes;
  for (uint64_t sleep = 100; state->garbage.has_thread && state->garbage.passes - first < PASSES;) {
    os_unlock(&lock);
    reaper_hurry();
    os_sleep(sleep);
    if (sleep < LONGEST_SLEEP_MICROSECONDS) sleep += sleep / 4;
    os_lock(&lock);
  }
  os_unlock(&lock);
}
