#include "runner.h"

#include <stdlib.h>

#include "../bind/environment.h"
#include "../bind/reaper.h"
#include "../process/exit.h"
#include "batch.h"
#include "completion.h"
#include "submit.h"

enum {
  // Where releases need an idle context, runners pause now and then once this much garbage waits.
  GARBAGE_WORTH_A_PAUSE = 256 << 20,
  PAUSE_MICROSECONDS = 2000,
  BETWEEN_PAUSES_MICROSECONDS = 50000,
  SHORTEST_SLEEP_MICROSECONDS = 20,
};

static bool is_draining(const Runner *runner) {
  FOR_EACH_WORKING_LANE(lane, runner) {
    if (lane->out_of_order) return false;
  }
  // In order, a lane's next command could not start anyway before those in the driver have ended.
  for (Link *link = runner->offered.next; link != &runner->offered; link = link->next) {
    if (!CONTAINER_OF(link, Lane, among_offered)->in_driver.count) return false;
  }
  return true;
}

// With the lock held. A pause is short, since it is in vain while a queue runs a long kernel.
static bool must_let_reaper_in(Runner *runner) {
  ContextState *state = runner->state;
  if (!(state->quirks & QUIRK_BLOCKING_RELEASE)) return false;
  if (state->is_releasing || atomic_load(&state->garbage_bytes) >= state->most_garbage_bytes) {
    return true;
  }
  size_t weight = atomic_load(&state->garbage_weight);
  if (weight < (atomic_load(&state->trims) ? 1 : GARBAGE_WORTH_A_PAUSE)) return false;
  uint64_t now = os_microseconds();
  bool is_pausing = now - runner->paused_at < PAUSE_MICROSECONDS;
  if (!is_pausing && now - runner->paused_at < BETWEEN_PAUSES_MICROSECONDS) return false;
  if (!is_pausing && !is_draining(runner)) runner->paused_at = now;
  return true;
}

// Says whether some lane is still offered.
static bool take_work(Runner *runner, TaskList *batch) {
  ContextState *state = runner->state;
  TaskList for_js = {0};
  os_lock(&state->lock);
  if (!list_is_empty(&runner->offered) && !must_let_reaper_in(runner)) {
    *batch = batch_take(runner, &for_js);
  }
  TaskList unheard = inbox_try_post(runner->inbox, for_js);
  // The JS thread has just ended, and may have looked at these too early to resume them.
  for (Task *task = unheard.first; task; task = task->next) {
    ((Command *)task)->phase = PHASE_WAITING;
    command_offer((Command *)task);
  }
  bool was_working = runner->is_working;
  runner->is_working = !list_is_empty(&runner->working);
  state->working_runners += runner->is_working - was_working;
  bool has_offers = !list_is_empty(&runner->offered);
  os_unlock(&state->lock);

  tasks_release(unheard);
  if (runner->is_working && !was_working) driver_work_begin();
  if (was_working && !runner->is_working) driver_work_end();
  return has_offers;
}

// Says whether anything happened.
static bool advance(Runner *runner, TaskList batch) {
  ContextState *state = runner->state;
  while (batch.first && atomic_load(&state->runners_to_synchronize)) os_yield();
  driver_enter(state);
  if (batch.first) submit_batch(runner, batch);
  TaskList ended = completion_take(runner);
  driver_leave(state);
  if (!batch.first && !ended.first) return false;
  completion_report(runner, ended);
  runner->last_activity = os_microseconds();
  return true;
}

static void wait_for_reaper(const Runner *runner, unsigned seen) {
  reaper_hurry();
  if (os_microseconds() - runner->last_activity < POLL_MICROSECONDS) spin_once();
  else waker_wait(runner->waker, seen, SHORTEST_SLEEP_MICROSECONDS);
}

// False if the thread must end.
static bool wait_for_work(Runner *runner, unsigned seen) {
  if (waker_poll(runner->waker, seen, POLL_MICROSECONDS)) return true;
  os_lock(&runner->state->lock);
  bool is_idle = list_is_empty(&runner->offered);
  bool falls_asleep = is_idle && runner->is_awake;
  if (falls_asleep) runner->is_awake = false;
  bool stops = is_idle && runner->is_stopping;
  os_unlock(&runner->state->lock);
  if (falls_asleep) inbox_work_end(runner->inbox);
  if (is_idle && !stops) waker_wait(runner->waker, seen, OS_FOREVER);
  return !stops;
}

static void *run(void *argument) {
  Runner *runner = argument;
  bool has_offers = true;
  for (unsigned handled = 0;;) {
    unsigned seen = waker_count(runner->waker);
    TaskList batch = {0};
    // While it only polls, it leaves the lock to the JS thread.
    if (has_offers || seen != handled || list_is_empty(&runner->working)) {
      has_offers = take_work(runner, &batch);
    }
    handled = seen;
    if (runner->is_working) {
      if (!advance(runner, batch)) completion_wait(runner, seen);
    } else if (has_offers) {
      wait_for_reaper(runner, seen);
    } else if (!wait_for_work(runner, seen)) {
      atomic_store(&runner->is_running, false);
      return NULL;
    }
  }
}

static void runner_free(Runner *runner) {
  if (runner->waker) waker_recycle(runner->waker);
  object_release(runner->inbox);
  free(runner);
}

Runner *runner_start(Call *call, ContextState *state, size_t stack_bytes) {
  Runner *runner = call_allocate(call, 1, sizeof *runner);
  if (!runner) return NULL;
  runner->state = state;
  runner->inbox = object_retain(call->state->inbox);
  runner->waker = waker_create();
  runner->is_shared = state->quirks & QUIRK_SOUND_QUEUES;
  atomic_init(&runner->is_running, true);
  list_init(&runner->offered);
  list_init(&runner->working);
  if (runner->waker && os_thread_start(run, runner, stack_bytes)) return runner;
  runner_free(runner);
  call_driver(call, CL_OUT_OF_HOST_MEMORY, "Starting a thread");
  return NULL;
}

void runner_wake(Runner *runner) {
  if (!runner->is_awake) inbox_work_begin(runner->inbox);
  runner->is_awake = true;
  waker_nudge(runner->waker);
}

void runner_destroy(Runner *runner) {
  if (!runner) return;
  os_lock(&runner->state->lock);
  runner->is_stopping = true;
  os_unlock(&runner->state->lock);
  waker_nudge(runner->waker);
  // The thread may have a last driver call to make.
  driver_leave(runner->state);
  while (atomic_load(&runner->is_running)) os_sleep(50);
  driver_enter(runner->state);
  runner_free(runner);
}
