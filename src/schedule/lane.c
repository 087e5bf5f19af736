#include "lane.h"

#include "../bind/environment.h"
#include "../bind/reaper.h"
#include "../process/exit.h"
#include "in_driver.h"

enum {
  // Few enough that NVIDIA's enqueue never blocks, and that PoCL allocates only what runs soon.
  MOST_IN_DRIVER = 256,
  BATCH = 64,
  // A command cannot be taken back from the driver. So one that has a signal waits here while so
  // many are ahead of it, or one that has been running for long.
  MOST_AHEAD_OF_CANCELLABLE = 4,
  LONG_MICROSECONDS = 1000,
  // Where releases need an idle context, lanes pause now and then once this much garbage waits.
  GARBAGE_WORTH_A_PAUSE = 256 << 20,
  PAUSE_MICROSECONDS = 2000,
  BETWEEN_PAUSES_MICROSECONDS = 50000,
  SHORTEST_SLEEP_MICROSECONDS = 20,
};

// What only the lane's thread knows.
typedef struct {
  Lane *lane;
  ContextState *state;
  InDriver in_driver;
  uint64_t paused_at;
} LaneThread;

static Command *first_in(Link *list) {
  return list_is_empty(list) ? NULL : CONTAINER_OF(list->next, Command, in_lane);
}

// The functions from here to `note_work` need the context's lock.
static Command *next_due(const LaneThread *thread) {
  Command *command = first_in(&thread->lane->ready);
  if (command) return command;
  command = first_in(&thread->lane->in_order);
  if (!command || command->phase != PHASE_WAITING) return NULL;
  bool is_due = command->unmet_count == 0 || command->wait_status ||
                in_driver_skips(&thread->in_driver, command);
  return is_due ? command : NULL;
}

static bool is_held_for_cancelling(const InDriver *in_driver, size_t ahead) {
  if (ahead >= (in_driver->is_quick ? BATCH : MOST_AHEAD_OF_CANCELLABLE)) return true;
  const Command *oldest = (Command *)in_driver->commands.first;
  if (!oldest) return false;
  uint64_t since =
      oldest->submitted_at > in_driver->last_end ? oldest->submitted_at : in_driver->last_end;
  return os_microseconds() - since > LONG_MICROSECONDS;
}

// Gives the commands for the driver, and adds to `for_js` those that start on the JS thread.
static TaskList take_batch(LaneThread *thread, TaskList *for_js) {
  const InDriver *in_driver = &thread->in_driver;
  TaskList batch = {0};
  // Waiting for room for a whole batch keeps batches from shrinking to one command.
  if (in_driver->count + BATCH > MOST_IN_DRIVER) return batch;
  Command *command;
  for (size_t taken = 0; taken < BATCH && (command = next_due(thread)); taken++) {
    size_t ahead = command->is_ordered ? in_driver->count + taken : 0;
    bool will_run =
        !command->wait_status && !command->is_cancelled && !in_driver_skips(in_driver, command);
    if (will_run && ahead) {
      if (command->on_js_thread) break;
      if (command->is_cancellable && is_held_for_cancelling(in_driver, ahead)) break;
    }
    if (will_run && command->on_js_thread) {
      command->phase = PHASE_ON_JS_THREAD;
      command->task.step = command->on_js_thread;
      // An ordered one stays first in its list, and so holds up the rest.
      if (!command->is_ordered) list_remove(&command->in_lane);
      tasks_push(for_js, object_retain(command));
      continue;
    }
    command->phase = PHASE_SUBMITTED;
    list_remove(&command->in_lane);
    command_check(command, command->wait_status, command->wait_routine);
    tasks_push(&batch, &command->task);
  }
  return batch;
}

// A pause is short, since it is in vain while another queue runs a long kernel.
static bool must_let_reaper_in(LaneThread *thread) {
  ContextState *state = thread->state;
  if (!(state->quirks & QUIRK_BLOCKING_RELEASE)) return false;
  if (state->is_releasing || atomic_load(&state->garbage_bytes) >= state->most_garbage_bytes) {
    return true;
  }
  if (atomic_load(&state->garbage_weight) < GARBAGE_WORTH_A_PAUSE) return false;
  uint64_t now = os_microseconds();
  bool is_pausing = now - thread->paused_at < PAUSE_MICROSECONDS;
  if (!is_pausing && now - thread->paused_at < BETWEEN_PAUSES_MICROSECONDS) return false;
  // In order, the next command could not start anyway before those in the driver have ended.
  bool is_draining = thread->in_driver.count && !thread->lane->out_of_order;
  if (!is_pausing && !is_draining) thread->paused_at = now;
  return true;
}

static uint64_t older_work_since(const LaneThread *thread) {
  uint64_t oldest = thread->lane->working_since;
  Link *list = &thread->state->working_lanes;
  for (Link *link = list->next; link != list; link = link->next) {
    uint64_t since = CONTAINER_OF(link, Lane, among_working)->working_since;
    if (since < oldest) oldest = since;
  }
  return oldest < thread->lane->working_since ? oldest : 0;
}

static void note_work(LaneThread *thread, bool is_working) {
  Lane *lane = thread->lane;
  if (!is_working) list_remove(&lane->among_working);
  else if (!lane->among_working.next)
    list_append(&thread->state->working_lanes, &lane->among_working);
  if (!is_working || !(thread->state->quirks & QUIRK_EVENTS_END_IN_ORDER)) return;
  const Command *oldest = (Command *)thread->in_driver.commands.first;
  lane->working_since = oldest ? oldest->submitted_at : os_microseconds();
  // A profile is ready only when the event has ended.
  thread->in_driver.older_work_since = lane->profiling ? 0 : older_work_since(thread);
}

typedef enum { STEP_WORK, STEP_LET_REAPER_IN, STEP_IDLE, STEP_STOP } Step;

static Step next_step(LaneThread *thread, TaskList *batch) {
  Lane *lane = thread->lane;
  TaskList for_js = {0};
  os_lock(&thread->state->lock);
  if (next_due(thread) && !must_let_reaper_in(thread)) *batch = take_batch(thread, &for_js);
  TaskList unheard = inbox_try_post(lane->inbox, for_js);
  // The JS thread has just ended, and may have looked at these too early to resume them.
  for (Task *task = unheard.first; task; task = task->next) {
    ((Command *)task)->phase = PHASE_WAITING;
    command_offer((Command *)task);
  }
  bool was_working = lane->among_working.next != NULL;
  bool is_working = batch->first || thread->in_driver.count;
  note_work(thread, is_working);

  Step step = STEP_WORK;
  if (!is_working) step = next_due(thread) ? STEP_LET_REAPER_IN : STEP_IDLE;
  bool falls_asleep = step == STEP_IDLE && lane->awake;
  if (falls_asleep) lane->awake = false;
  if (step == STEP_IDLE && lane->stopping) step = STEP_STOP;
  os_unlock(&thread->state->lock);

  tasks_release(unheard);
  if (is_working && !was_working) driver_work_begin();
  if (was_working && !is_working) driver_work_end();
  if (falls_asleep) inbox_work_end(lane->inbox);
  return step;
}

static void *run(void *argument) {
  Lane *lane = argument;
  LaneThread thread = {.lane = lane, .state = lane->object.context_state, .in_driver.lane = lane};
  for (;;) {
    unsigned seen = waker_count(lane->waker);
    TaskList batch = {0};
    switch (next_step(&thread, &batch)) {
    case STEP_WORK:
      if (!in_driver_advance(&thread.in_driver, batch)) in_driver_wait(&thread.in_driver, seen);
      break;
    case STEP_LET_REAPER_IN:
      reaper_hurry();
      if (os_microseconds() - thread.in_driver.last_activity < POLL_MICROSECONDS) spin_once();
      else waker_wait(lane->waker, seen, 0, SHORTEST_SLEEP_MICROSECONDS);
      break;
    case STEP_IDLE:
      waker_wait(lane->waker, seen, POLL_MICROSECONDS, OS_FOREVER);
      break;
    case STEP_STOP:
      atomic_store(&lane->running, false);
      return NULL;
    }
  }
}

bool lane_start(Call *call, Lane *lane) {
  if (call->failure || atomic_load(&lane->running)) return !call->failure;
  if (!lane->inbox) lane->inbox = object_retain(call->state->inbox);
  if (!lane->waker) lane->waker = waker_create();
  lane->failures_reported = 1;
  list_init(&lane->unreported);
  list_init(&lane->barriers);
  list_init(&lane->in_order);
  list_init(&lane->ready);
  atomic_store(&lane->running, lane->waker && os_thread_start(run, lane, lane->stack_bytes));
  return call_driver(call, atomic_load(&lane->running) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY,
                     "Starting a thread");
}

void lane_wake(Lane *lane) {
  if (!lane->awake) inbox_work_begin(lane->inbox);
  lane->awake = true;
  waker_nudge(lane->waker);
}

void lane_destroy(Lane *lane) {
  os_lock(&lane->object.context_state->lock);
  lane->stopping = true;
  os_unlock(&lane->object.context_state->lock);
  if (lane->waker) {
    waker_nudge(lane->waker);
    // The thread may have a last driver call to make.
    driver_leave(lane->object.context_state);
    while (atomic_load(&lane->running)) os_sleep(50);
    driver_enter(lane->object.context_state);
    waker_recycle(lane->waker);
  }
  object_release(lane->inbox);
  if (lane->queue) (void)cl.clReleaseCommandQueue(lane->queue);
}
