#include "completion.h"

#include "../process/exit.h"
#include "submit.h"

enum {
  // PoCL loses callbacks and NVIDIA gets none, so each sleep is a small part of the wait so far.
  SLEEP_FRACTION = 128,
  SHORTEST_SLEEP_MICROSECONDS = 20,
  LONGEST_SLEEP_MICROSECONDS = 20000,
  // For each command: of a lane that is quick, and of a kernel that is short.
  QUICK_MICROSECONDS = 50,
  SHORT_MICROSECONDS = 250,
};

static Command *first_of(const Lane *lane) { return (Command *)lane->in_driver.commands.first; }
static Command *after(const Command *command) { return (Command *)command->task.next; }

static void read_times(Command *command) {
  command->has_times = true;
  for (cl_uint i = 0; i < PROFILE_TIMES && command->has_times; i++) {
    command->has_times =
        cl.clGetEventProfilingInfo(command->event, CL_PROFILING_COMMAND_QUEUED + i,
                                   sizeof(cl_ulong), &command->times[i], NULL) == CL_SUCCESS;
  }
}

// The queried status is the only one to trust: callbacks report success for failed commands.
static cl_int query_status(cl_event event) {
  cl_int status = CL_QUEUED;
  cl_int error =
      cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  // After a GPU fault NVIDIA fails the query itself, and leaves the status at CL_COMPLETE.
  return error == CL_SUCCESS ? status : error;
}

static void wait_for_unsynchronized(Runner *runner) {
  if (!runner->unsynchronized) return;
  // It has succeeded already.
  (void)cl.clWaitForEvents(1, &runner->unsynchronized);
  (void)cl.clReleaseEvent(runner->unsynchronized);
  runner->unsynchronized = NULL;
}

// Whether a wait for this command stands for one for the runner's `unsynchronized`.
static bool follows_unsynchronized(const Command *command) {
  const Lane *lane = command->lane;
  const Runner *runner = lane->runner;
  for (size_t i = 0; command->waits_on_device && i < command->wait_count; i++) {
    const Command *awaited = command->waits[i].unmet;
    if (awaited && awaited->serial == runner->unsynchronized_serial) return true;
  }
  return !lane->out_of_order && runner->unsynchronized_queue == lane->queue;
}

// OpenCL promises that results are visible after a wait for the event, and not after a query. Where
// only later commands can see them, one wait serves a run of commands, and comes after JS is told.
static cl_int synchronize(Command *command) {
  const Lane *lane = command->lane;
  Runner *runner = lane->runner;
  if (!command->stays_on_device || lane->profiling) return cl.clWaitForEvents(1, &command->event);
  if (!follows_unsynchronized(command)) wait_for_unsynchronized(runner);
  if (runner->unsynchronized) (void)cl.clReleaseEvent(runner->unsynchronized);
  runner->unsynchronized = command->event;
  runner->unsynchronized_queue = lane->queue;
  runner->unsynchronized_serial = command->serial;
  command->event = NULL;
  return CL_SUCCESS;
}

// No runner of the context submits anything between the end and the wait.
void completion_report(Runner *runner, TaskList ended) {
  ContextState *state = runner->state;
  bool holds_others = runner->unsynchronized && !runner->is_shared;
  if (holds_others) atomic_fetch_add(&state->runners_to_synchronize, 1);
  commands_end(ended);
  driver_enter(state);
  wait_for_unsynchronized(runner);
  driver_leave(state);
  if (holds_others) atomic_fetch_sub(&state->runners_to_synchronize, 1);
}

static bool is_being_submitted(const Command *command) {
  InDriver *in_driver = &command->lane->in_driver;
  return command == in_driver->blocking && !atomic_load(&in_driver->enqueue.has_returned);
}

// Only this thread ends what such a command waits for, so its waits need no lock.
static bool awaits_unretired(const Command *command) {
  for (size_t i = 0; command->waits_on_device && i < command->wait_count; i++) {
    const Command *awaited = command->waits[i].unmet;
    if (awaited && !awaited->is_retired) return true;
  }
  return false;
}

// `finished` says that the lane's clFinish has returned.
static bool has_ended(Command *command, bool finished) {
  if (is_being_submitted(command) || awaits_unretired(command)) return false;
  if (!command->event) return true;
  cl_int status = command->is_known_complete ? CL_COMPLETE : query_status(command->event);
  if (status == CL_COMPLETE) {
    status = synchronize(command);
  } else if (status > CL_COMPLETE) {
    if (!finished || !command->is_being_finished) return false;
    status = command->lane->in_driver.finish.status;
  }
  if (command_check(command, status, command->routine) && command->lane->profiling) {
    read_times(command);
  }
  if (command->event) (void)cl.clReleaseEvent(command->event);
  command->event = NULL;
  return true;
}

static cl_int try_queue(cl_command_queue queue) {
  cl_event event = NULL;
  cl_int status = cl.clEnqueueMarker(queue, &event);
  if (status != CL_SUCCESS) return status;
  status = cl.clFinish(queue);
  (void)cl.clReleaseEvent(event);
  return status;
}

// No status says that a context is lost. It is if even an empty command fails.
static void check_whether_lost(ContextState *state) {
  if (!state->spare_queue || atomic_load(&state->is_lost)) return;
  cl_int status = try_queue(state->spare_queue);
  bool lacks_memory = status == CL_OUT_OF_HOST_MEMORY || status == CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (status != CL_SUCCESS && !lacks_memory) atomic_store(&state->is_lost, true);
}

// The device may have run it all the same.
static void take_failure_of_awaited(Command *command) {
  if (command->wait_status) {
    command->task.status = command->wait_status;
    command->task.routine = command->wait_routine;
    return;
  }
  for (size_t i = 0; i < command->wait_count; i++) {
    const Command *awaited = command->waits[i].unmet;
    if (awaited && awaited->task.status != CL_SUCCESS) command_fail_after(command, awaited);
  }
}

static void note_failure(Command *command) {
  Task *task = &command->task;
  InDriver *in_driver = &command->lane->in_driver;
  if (command->is_ordered) in_driver->failed_generation = command->generation;
  if (command->is_ordered && in_driver->skipped_generation < command->generation) {
    in_driver->skipped_generation = command->generation;
  }
  if (command->is_preparation) command_fail_users(command);
  if (!task->routine) return;
  atomic_fetch_add(&task->object.context_state->driver_failures, 1);
  check_whether_lost(task->object.context_state);
}

static void retire(Command *command, TaskList *ended) {
  Lane *lane = command->lane;
  InDriver *in_driver = &lane->in_driver;
  if (command->waits_on_device) take_failure_of_awaited(command);
  if (command->is_ordered && command->generation == in_driver->failed_generation) {
    command->task.status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    command->task.routine = NULL;
  }
  if (command->task.status != CL_SUCCESS) note_failure(command);
  command->is_retired = true;
  if (command == in_driver->blocking) in_driver->blocking = NULL;
  lane->runner->cancellable_count -= command->is_cancellable;
  in_driver->count--;
  in_driver->long_count -= command->may_be_long;
  tasks_push(ended, &command->task);
}

static Command *first_with_own_event(const Lane *lane) {
  Command *command = first_of(lane);
  while (command && command->shares_next_event) command = after(command);
  return command;
}

static void take_in_order(Lane *lane, bool finished, TaskList *ended) {
  Command *last;
  while ((last = first_with_own_event(lane)) && !awaits_unretired(first_of(lane)) &&
         has_ended(last, finished)) {
    for (Command *command = NULL; command != last;) {
      command = (Command *)tasks_shift(&lane->in_driver.commands);
      command_check(command, last->task.status, last->task.routine);
      retire(command, ended);
    }
  }
}

static void take_in_any_order(Lane *lane, bool finished, TaskList *ended) {
  TaskList all = lane->in_driver.commands;
  lane->in_driver.commands = (TaskList){0};
  for (Command *command; (command = (Command *)tasks_shift(&all));) {
    if (has_ended(command, finished)) retire(command, ended);
    else tasks_push(&lane->in_driver.commands, &command->task);
  }
}

// `first` and the rest of its list have just ended on this lane.
static void note_pace(InDriver *in_driver, Command *first, size_t count) {
  uint64_t now = os_microseconds();
  uint64_t since = running_since(first);
  // An end that came just after a look is seen only when the next batch has been submitted.
  uint64_t unwatched = first->lane->runner->batch_microseconds;
  in_driver->is_quick = now - since < count * QUICK_MICROSECONDS + 2 * unwatched;
  bool are_short = now - since < count * SHORT_MICROSECONDS + 2 * unwatched;
  in_driver->last_end = now;
  for (Command *command = first; command; command = after(command)) {
    if (!command->short_amount) continue;
    size_t known = atomic_load_explicit(command->short_amount, memory_order_relaxed);
    if (are_short ? command->amount <= known : !known) continue;
    atomic_store_explicit(command->short_amount, are_short ? command->amount : 0,
                          memory_order_relaxed);
  }
}

static Command *first_awaited(const Command *command) {
  for (size_t i = 0; command->waits_on_device && i < command->wait_count; i++) {
    if (command->waits[i].unmet) return command->waits[i].unmet;
  }
  return NULL;
}

// Where a fault fails every later event, the success of a link saves a query for each before it.
static void query_chain(const Lane *lane) {
  enum { SHORTEST_CHAIN = 16, LINKS_STILL_RUNNING = 4 };
  size_t count = lane->in_driver.count;
  if (count < SHORTEST_CHAIN || !(lane->runner->state->quirks & QUIRK_COSTLY_EVENTS)) return;
  Command *link = first_of(lane);
  while (--count > LINKS_STILL_RUNNING) link = after(link);
  if (!link->waits_on_device || !link->event || query_status(link->event) != CL_COMPLETE) return;
  for (; link && link->event; link = first_awaited(link)) link->is_known_complete = true;
}

// Says whether any of its commands had ended.
static bool take_from(Lane *lane, TaskList *ended) {
  InDriver *in_driver = &lane->in_driver;
  const Task *last = ended->last;
  size_t before = in_driver->count;
  bool finished = in_driver->is_finishing && atomic_load(&in_driver->finish.has_returned);
  (lane->out_of_order ? take_in_any_order : take_in_order)(lane, finished, ended);
  if (finished) in_driver->is_finishing = false;
  Command *first = (Command *)(last ? last->next : ended->first);
  if (first) note_pace(in_driver, first, before - in_driver->count);
  return first != NULL;
}

TaskList completion_take(Runner *runner) {
  TaskList ended = {0};
  FOR_EACH_WORKING_LANE(lane, runner) query_chain(lane);
  // An end on one lane may be what a command of another was waiting for.
  for (bool again = true; again;) {
    again = false;
    for (Lane *next, *lane = next_working(runner, &runner->working); lane; lane = next) {
      next = next_working(runner, &lane->in_driver.among_working);
      again |= take_from(lane, &ended);
      if (!lane->in_driver.count) list_remove(&lane->in_driver.among_working);
    }
  }
  return ended;
}

static void run_finish(Work *work) {
  Lane *lane = CONTAINER_OF(work, Lane, in_driver.finish.work);
  driver_work_begin();
  lane->in_driver.finish.status = cl.clFinish(lane->queue);
  driver_work_end();
  aside_end(lane, &lane->in_driver.finish);
}

static void start_finish(Lane *lane) {
  InDriver *in_driver = &lane->in_driver;
  // A profile is ready only when the event has ended.
  if (lane->profiling || in_driver->is_finishing || is_being_submitted(first_of(lane))) return;
  in_driver->is_finishing = aside_start(lane, &in_driver->finish, run_finish);
  for (Command *command = first_of(lane); command; command = after(command)) {
    command->is_being_finished = in_driver->is_finishing;
  }
}

// Where an event waits for older ones of other queues, clFinish does not. It spins, so a lane that
// truly waits for another gets none.
static void finish_lanes_held_up(const Runner *runner, uint64_t now) {
  const Lane *oldest = NULL;
  FOR_EACH_WORKING_LANE(lane, runner) {
    if (!oldest || first_of(lane)->serial < first_of(oldest)->serial) oldest = lane;
  }
  if (!oldest || now - first_of(oldest)->submitted_at < POLL_MICROSECONDS) return;
  FOR_EACH_WORKING_LANE(lane, runner) {
    if (lane != oldest && !awaits_unretired(first_of(lane))) start_finish(lane);
  }
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *waker) { waker_nudge(waker); }

static void set_callback(Command *command) {
  if (!command || is_being_submitted(command) || !command->event || command->has_callback) return;
  command->has_callback = true;
  // Without the callback, the timed sleep still finds the end.
  (void)cl.clSetEventCallback(command->event, CL_COMPLETE, on_event, command->lane->runner->waker);
}

static void set_callbacks(Runner *runner) {
  driver_enter(runner->state);
  FOR_EACH_WORKING_LANE(lane, runner) {
    if (!lane->out_of_order) set_callback(first_with_own_event(lane));
    for (Command *one = first_of(lane); lane->out_of_order && one; one = after(one)) {
      set_callback(one);
    }
  }
  driver_leave(runner->state);
}

void completion_wait(Runner *runner, unsigned seen) {
  uint64_t now = os_microseconds();
  unsigned quirks = runner->state->quirks;
  if (quirks & QUIRK_EVENTS_END_IN_ORDER) finish_lanes_held_up(runner, now);
  uint64_t waited = now - runner->last_activity;
  bool has_callbacks = !(quirks & QUIRK_CALLBACKS_DEADLOCK);
  if (waited < (has_callbacks ? POLL_MICROSECONDS : GPU_POLL_MICROSECONDS)) {
    spin_once();
    return;
  }
  if (has_callbacks) set_callbacks(runner);
  uint64_t sleep = SHORTEST_SLEEP_MICROSECONDS + waited / SLEEP_FRACTION;
  if (sleep > LONGEST_SLEEP_MICROSECONDS) sleep = LONGEST_SLEEP_MICROSECONDS;
  waker_wait(runner->waker, seen, sleep);
}
