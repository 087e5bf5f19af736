#include "lane.h"

#include "../bind/environment.h"
#include "../bind/reaper.h"
#include "../process/exit.h"

enum {
  // Few enough that NVIDIA's enqueue never blocks, and that PoCL allocates only what runs soon.
  MAX_IN_DRIVER = 256,
  BATCH = 64,
  // Polling reacts in about a microsecond, and a sleeping thread in tens.
  POLL_MICROSECONDS = 150,
  // PoCL loses callbacks and NVIDIA's come late, so each sleep is a small part of the wait so far.
  SLEEP_FRACTION = 128,
  SHORTEST_SLEEP_MICROSECONDS = 20,
  LONGEST_SLEEP_MICROSECONDS = 20000,
  // Like launches may share one event while they finish at least this quickly.
  QUICK_MICROSECONDS = 50,
  MAX_COVERED = 31,
};

// What only the lane's thread knows.
typedef struct {
  Lane *lane;
  ContextState *context_state;
  TaskList in_driver;
  size_t in_driver_count;
  // Ordered commands of the first epoch are not submitted, and those of the second do not succeed.
  uint64_t skipped_epoch;
  uint64_t failed_epoch;
  uint64_t last_activity;
  uint64_t last_completion;
  bool quick;
  // Counted in the context's `working_lanes` and by the exit guard.
  bool working;
} Pump;

static const cl_int DEPENDENCY_FAILED = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

static bool is_cancelled(const Pump *pump, const Command *command) {
  return (command->ordered && command->epoch == pump->skipped_epoch) ||
         inbox_is_closed(pump->lane->inbox);
}

// With the lock held.
static TaskList *list_with_work(const Pump *pump) {
  Lane *lane = pump->lane;
  if (lane->ready.first) return &lane->ready;
  Command *head = (Command *)lane->in_turn.first;
  bool can_go = head && (head->unmet == 0 || head->doomed || is_cancelled(pump, head));
  return can_go ? &lane->in_turn : NULL;
}

// With the lock held.
static TaskList take_batch(Pump *pump) {
  TaskList batch = {0};
  // Waiting for room for a whole batch keeps batches from shrinking to one command.
  if (pump->in_driver_count + BATCH > MAX_IN_DRIVER) return batch;
  TaskList *list;
  for (int i = 0; i < BATCH && (list = list_with_work(pump)); i++) {
    Command *command = (Command *)list_shift(list);
    command_check(command, command->inherited_status, command->inherited_routine);
    if (command->doomed) command_check(command, DEPENDENCY_FAILED, NULL);
    list_push(&batch, &command->task);
  }
  return batch;
}

static bool can_share_event(const Pump *pump, const Command *command) {
  const Command *next = (const Command *)command->task.next;
  return pump->quick && pump->context_state->quirks & QUIRK_COSTLY_EVENTS &&
         !pump->lane->profiling && command->ordered && command->likeness && next &&
         next->likeness == command->likeness && next->ordered && next->epoch == command->epoch;
}

// The command that was to cover those before it did not go in, so they are waited for here.
static void uncover(Pump *pump) {
  cl_int status = cl.clFinish(pump->lane->queue);
  for (Task *task = pump->in_driver.first; task; task = task->next) {
    if (((Command *)task)->covered) task_check(task, status, "clFinish");
    ((Command *)task)->covered = false;
  }
}

static void submit_one(const Pump *pump, Command *command, cl_event *event) {
  cl_int earlier = command->task.status;
  command->task.status = CL_SUCCESS;
  command->submit(command, pump->lane->queue, event);
  if (command->task.status != CL_SUCCESS) command->event = NULL;
  else command->task.status = earlier;
}

static void submit_batch(Pump *pump, TaskList batch) {
  unsigned covered = 0;
  while (batch.first) {
    bool share = covered < MAX_COVERED && can_share_event(pump, (Command *)batch.first);
    Command *command = (Command *)list_shift(&batch);
    if (is_cancelled(pump, command)) command_check(command, DEPENDENCY_FAILED, NULL);
    if (command->task.status == CL_SUCCESS || command->unconditional) {
      submit_one(pump, command, share ? NULL : &command->event);
    }
    bool refused = command->task.status != CL_SUCCESS;
    if (refused && command->ordered) pump->skipped_epoch = command->epoch;
    if (refused && covered) uncover(pump);
    command->covered = share && !refused;
    covered = command->covered ? covered + 1 : 0;
    list_push(&pump->in_driver, &command->task);
    pump->in_driver_count++;
  }
  // If this fails, so does the query of each event.
  (void)cl.clFlush(pump->lane->queue);
}

static void read_times(Command *command) {
  command->timed = true;
  for (cl_uint i = 0; i < PROFILE_TIMES && command->timed; i++) {
    command->timed =
        cl.clGetEventProfilingInfo(command->event, CL_PROFILING_COMMAND_QUEUED + i,
                                   sizeof(cl_ulong), &command->times[i], NULL) == CL_SUCCESS;
  }
}

// The queried status is the only one to trust: callbacks report success for failed commands.
static bool has_ended(const Pump *pump, Command *command) {
  if (!command->event) return true;
  cl_int status = CL_QUEUED;
  cl_int error = cl.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                   &status, NULL);
  // After a GPU fault NVIDIA fails the query itself, and leaves the status at CL_COMPLETE.
  if (error != CL_SUCCESS) status = error;
  if (status > CL_COMPLETE) return false;
  if (command_check(command, status, command->routine) && pump->lane->profiling) {
    read_times(command);
  }
  (void)cl.clReleaseEvent(command->event);
  command->event = NULL;
  return true;
}

static void retire(Pump *pump, Command *command, TaskList *ended) {
  if (command->ordered && command->epoch == pump->failed_epoch) {
    command->task.status = DEPENDENCY_FAILED;
    command->task.routine = NULL;
  } else if (command->ordered && command->task.status != CL_SUCCESS) {
    pump->failed_epoch = command->epoch;
    if (pump->skipped_epoch < command->epoch) pump->skipped_epoch = command->epoch;
  }
  list_push(ended, &command->task);
  pump->in_driver_count--;
}

static Command *first_uncovered(const Pump *pump) {
  Command *command = (Command *)pump->in_driver.first;
  while (command && command->covered) command = (Command *)command->task.next;
  return command;
}

static void take_ended_in_order(Pump *pump, TaskList *ended) {
  for (Command *last; (last = first_uncovered(pump)) && has_ended(pump, last);) {
    for (Command *command = NULL; command != last;) {
      command = (Command *)list_shift(&pump->in_driver);
      command_check(command, last->task.status, last->task.routine);
      retire(pump, command, ended);
    }
  }
}

static void take_ended_in_any_order(Pump *pump, TaskList *ended) {
  TaskList all = pump->in_driver;
  pump->in_driver = (TaskList){0};
  for (Command *command; (command = (Command *)list_shift(&all));) {
    if (has_ended(pump, command)) retire(pump, command, ended);
    else list_push(&pump->in_driver, &command->task);
  }
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *waker) { waker_nudge(waker); }

static void watch(const Pump *pump, Command *command) {
  if (!command || !command->event || command->watched) return;
  command->watched = true;
  // Without the callback, the timed sleep still finds the end.
  (void)cl.clSetEventCallback(command->event, CL_COMPLETE, on_event, pump->lane->waker);
}

static void wait_for_driver(Pump *pump, unsigned seen) {
  uint64_t waited = os_microseconds() - pump->last_activity;
  if (waited < POLL_MICROSECONDS) {
    spin_once();
    return;
  }
  driver_enter(pump->context_state);
  if (pump->lane->out_of_order) {
    for (Task *task = pump->in_driver.first; task; task = task->next) watch(pump, (Command *)task);
  } else {
    watch(pump, first_uncovered(pump));
  }
  driver_leave(pump->context_state);
  uint64_t sleep = SHORTEST_SLEEP_MICROSECONDS + waited / SLEEP_FRACTION;
  if (sleep > LONGEST_SLEEP_MICROSECONDS) sleep = LONGEST_SLEEP_MICROSECONDS;
  waker_wait(pump->lane->waker, seen, 0, sleep);
}

// Submits the batch and finishes what has ended. Says whether anything happened.
static bool advance(Pump *pump, TaskList batch) {
  TaskList ended = {0};
  driver_enter(pump->context_state);
  if (batch.first) submit_batch(pump, batch);
  size_t before = pump->in_driver_count;
  if (pump->lane->out_of_order) take_ended_in_any_order(pump, &ended);
  else take_ended_in_order(pump, &ended);
  driver_leave(pump->context_state);
  if (!batch.first && !ended.first) return false;

  pump->last_activity = os_microseconds();
  if (ended.first) {
    size_t count = before - pump->in_driver_count;
    pump->quick = pump->last_activity - pump->last_completion < count * QUICK_MICROSECONDS;
    pump->last_completion = pump->last_activity;
    commands_finish(ended);
  }
  return true;
}

typedef enum { STEP_WORK, STEP_LET_REAPER_IN, STEP_IDLE, STEP_STOP } Step;

static Step next_step(Pump *pump, TaskList *batch) {
  Lane *lane = pump->lane;
  ContextState *context_state = pump->context_state;
  os_lock(&context_state->lock);
  if (scope_admits_work(context_state)) *batch = take_batch(pump);
  bool was_working = pump->working;
  pump->working = batch->first || pump->in_driver.first;
  context_state->working_lanes += (size_t)pump->working - (size_t)was_working;

  Step step = STEP_WORK;
  if (!pump->working) step = list_with_work(pump) ? STEP_LET_REAPER_IN : STEP_IDLE;
  bool falls_asleep = step == STEP_IDLE && lane->awake;
  if (falls_asleep) lane->awake = false;
  if (step == STEP_IDLE && lane->stopping) step = STEP_STOP;
  os_unlock(&context_state->lock);

  if (pump->working && !was_working) driver_work_begin();
  if (was_working && !pump->working) driver_work_end();
  if (falls_asleep) inbox_work_end(lane->inbox);
  return step;
}

static void *run(void *argument) {
  Lane *lane = argument;
  Pump pump = {.lane = lane, .context_state = lane->object.context_state};
  for (;;) {
    unsigned seen = waker_count(lane->waker);
    TaskList batch = {0};
    switch (next_step(&pump, &batch)) {
    case STEP_WORK:
      if (!advance(&pump, batch)) wait_for_driver(&pump, seen);
      break;
    case STEP_LET_REAPER_IN:
      reaper_hurry();
      if (os_microseconds() - pump.last_activity < POLL_MICROSECONDS) spin_once();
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
  lane->epoch = 1;
  atomic_store(&lane->running, lane->waker && os_thread_start(run, lane));
  return call_driver(call, atomic_load(&lane->running) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY,
                     "starting a thread");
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
    while (atomic_load(&lane->running)) os_sleep(50);
    waker_recycle(lane->waker);
  }
  object_release(lane->inbox);
  if (lane->queue) (void)cl.clReleaseCommandQueue(lane->queue);
}
