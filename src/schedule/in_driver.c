#include "in_driver.h"

#include "../process/exit.h"

enum {
  // PoCL loses callbacks and NVIDIA gets none, so each sleep is a small part of the wait so far.
  SLEEP_FRACTION = 128,
  SHORTEST_SLEEP_MICROSECONDS = 20,
  LONGEST_SLEEP_MICROSECONDS = 20000,
  // Launches of one workload may share an event while each takes at most this long.
  QUICK_MICROSECONDS = 50,
  MOST_SHARING_AN_EVENT = 31,
};

static const cl_int DEPENDENCY_FAILED = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

static ContextState *state_of(const InDriver *in_driver) {
  return in_driver->lane->object.context_state;
}

static Command *first_of(const InDriver *in_driver) { return (Command *)in_driver->commands.first; }
static Command *after(const Command *command) { return (Command *)command->task.next; }

bool in_driver_skips(const InDriver *in_driver, const Command *command) {
  return (command->is_ordered && command->generation == in_driver->skipped_generation) ||
         inbox_is_closed(in_driver->lane->inbox);
}

static bool can_share_next_event(const InDriver *in_driver, const Command *command) {
  const Command *next = after(command);
  return in_driver->is_quick && state_of(in_driver)->quirks & QUIRK_COSTLY_EVENTS &&
         !in_driver->lane->profiling && command->is_ordered && command->workload && next &&
         next->workload == command->workload && next->is_ordered &&
         next->generation == command->generation;
}

// The command whose event they were to share did not reach the driver, so they are waited for here.
static void finish_those_without_event(InDriver *in_driver) {
  cl_int status = cl.clFinish(in_driver->lane->queue);
  for (Command *command = first_of(in_driver); command; command = after(command)) {
    if (command->shares_next_event) task_check(&command->task, status, "clFinish");
    command->shares_next_event = false;
  }
}

// Says whether the driver took it.
static bool submit_one(const InDriver *in_driver, Command *command, cl_event *event) {
  if (in_driver_skips(in_driver, command)) command_check(command, DEPENDENCY_FAILED, NULL);
  cl_int earlier = command->task.status;
  if (!command->always_runs && (earlier != CL_SUCCESS || command->is_cancelled)) return false;
  command->task.status = CL_SUCCESS;
  command->submit(command, in_driver->lane->queue, event);
  bool taken = command->task.status == CL_SUCCESS;
  if (taken) command->task.status = earlier;
  else command->event = NULL;
  return taken;
}

static void submit_batch(InDriver *in_driver, TaskList batch) {
  uint64_t now = os_microseconds();
  unsigned sharing = 0;
  while (batch.first) {
    bool shares =
        sharing < MOST_SHARING_AN_EVENT && can_share_next_event(in_driver, (Command *)batch.first);
    Command *command = (Command *)tasks_shift(&batch);
    command->submitted_at = now;
    bool taken = submit_one(in_driver, command, shares ? NULL : &command->event);
    if (command->task.status != CL_SUCCESS && command->is_ordered) {
      in_driver->skipped_generation = command->generation;
    }
    if (command->task.status != CL_SUCCESS && command->is_preparation) command_fail_users(command);
    if (!taken && sharing) finish_those_without_event(in_driver);
    command->shares_next_event = shares && taken;
    sharing = command->shares_next_event ? sharing + 1 : 0;
    tasks_push(&in_driver->commands, &command->task);
    in_driver->count++;
  }
  // If this fails, so does the query of each event.
  (void)cl.clFlush(in_driver->lane->queue);
}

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

// OpenCL promises that results are visible after a wait for the event, and not after a query. Where
// only later commands can see them, one wait serves a run of commands, and comes after JS is told.
static cl_int synchronize(InDriver *in_driver, Command *command) {
  const Lane *lane = in_driver->lane;
  if (!command->stays_on_device || lane->out_of_order || lane->profiling) {
    return cl.clWaitForEvents(1, &command->event);
  }
  if (in_driver->unsynchronized) (void)cl.clReleaseEvent(in_driver->unsynchronized);
  in_driver->unsynchronized = command->event;
  command->event = NULL;
  return CL_SUCCESS;
}

// No lane of the context submits anything between the end and the wait.
static void end_and_synchronize(InDriver *in_driver, TaskList ended) {
  ContextState *state = state_of(in_driver);
  cl_event event = in_driver->unsynchronized;
  if (event) atomic_fetch_add(&state->lanes_to_synchronize, 1);
  commands_end(ended);
  if (!event) return;
  in_driver->unsynchronized = NULL;
  driver_enter(state);
  // It has succeeded already.
  (void)cl.clWaitForEvents(1, &event);
  (void)cl.clReleaseEvent(event);
  driver_leave(state);
  atomic_fetch_sub(&state->lanes_to_synchronize, 1);
}

// `finished` says that the lane's Finish has returned.
static bool has_ended(InDriver *in_driver, Command *command, bool finished) {
  if (!command->event) return true;
  cl_int status = query_status(command->event);
  if (status == CL_COMPLETE) {
    status = synchronize(in_driver, command);
  } else if (status > CL_COMPLETE) {
    if (!finished || !command->is_being_finished) return false;
    status = in_driver->lane->finish.status;
  }
  if (command_check(command, status, command->routine) && in_driver->lane->profiling) {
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
static void check_whether_lost(const InDriver *in_driver) {
  ContextState *state = state_of(in_driver);
  if (!state->spare_queue || atomic_load(&state->is_lost)) return;
  cl_int status = try_queue(state->spare_queue);
  bool lacks_memory = status == CL_OUT_OF_HOST_MEMORY || status == CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (status != CL_SUCCESS && !lacks_memory) atomic_store(&state->is_lost, true);
}

static void retire(InDriver *in_driver, Command *command, TaskList *ended) {
  Task *task = &command->task;
  if (command->is_ordered && command->generation == in_driver->failed_generation) {
    task->status = DEPENDENCY_FAILED;
    task->routine = NULL;
  } else if (command->is_ordered && task->status != CL_SUCCESS) {
    in_driver->failed_generation = command->generation;
    if (in_driver->skipped_generation < command->generation) {
      in_driver->skipped_generation = command->generation;
    }
  }
  if (task->status != CL_SUCCESS && command->is_preparation) command_fail_users(command);
  if (task->status != CL_SUCCESS && task->routine) check_whether_lost(in_driver);
  tasks_push(ended, task);
  in_driver->count--;
}

static Command *first_with_own_event(const InDriver *in_driver) {
  Command *command = first_of(in_driver);
  while (command && command->shares_next_event) command = after(command);
  return command;
}

static void take_ended_in_order(InDriver *in_driver, bool finished, TaskList *ended) {
  Command *last;
  while ((last = first_with_own_event(in_driver)) && has_ended(in_driver, last, finished)) {
    for (Command *command = NULL; command != last;) {
      command = (Command *)tasks_shift(&in_driver->commands);
      command_check(command, last->task.status, last->task.routine);
      retire(in_driver, command, ended);
    }
  }
}

static void take_ended_in_any_order(InDriver *in_driver, bool finished, TaskList *ended) {
  TaskList all = in_driver->commands;
  in_driver->commands = (TaskList){0};
  for (Command *command; (command = (Command *)tasks_shift(&all));) {
    if (has_ended(in_driver, command, finished)) retire(in_driver, command, ended);
    else tasks_push(&in_driver->commands, &command->task);
  }
}

bool in_driver_advance(InDriver *in_driver, TaskList batch) {
  TaskList ended = {0};
  while (batch.first && atomic_load(&state_of(in_driver)->lanes_to_synchronize)) os_yield();
  driver_enter(state_of(in_driver));
  if (batch.first) submit_batch(in_driver, batch);
  size_t before = in_driver->count;
  bool finished = in_driver->is_finishing && atomic_load(&in_driver->lane->finish.has_returned);
  if (in_driver->lane->out_of_order) take_ended_in_any_order(in_driver, finished, &ended);
  else take_ended_in_order(in_driver, finished, &ended);
  if (finished) in_driver->is_finishing = false;
  driver_leave(state_of(in_driver));
  if (!batch.first && !ended.first) return false;

  uint64_t now = in_driver->last_activity = os_microseconds();
  if (ended.first) {
    in_driver->is_quick =
        now - in_driver->last_end < (before - in_driver->count) * QUICK_MICROSECONDS;
    in_driver->last_end = now;
    end_and_synchronize(in_driver, ended);
  }
  return true;
}

static void run_finish(Work *work) {
  Lane *lane = CONTAINER_OF(work, Lane, finish.work);
  driver_work_begin();
  lane->finish.status = cl.clFinish(lane->queue);
  driver_work_end();
  atomic_store(&lane->finish.has_returned, true);
  waker_nudge(lane->waker);
  object_release(lane);
}

// Where an event waits for older ones of other queues, clFinish does not. It runs on another
// thread, so that this one can go on submitting and polling.
static void start_finish_if_held_up(InDriver *in_driver, uint64_t now) {
  Lane *lane = in_driver->lane;
  uint64_t since = in_driver->older_work_since;
  if (!since || now - since < POLL_MICROSECONDS || in_driver->is_finishing) return;
  atomic_store(&lane->finish.has_returned, false);
  object_retain(lane);
  in_driver->is_finishing = threads_run(&lane->finish.work, run_finish);
  if (!in_driver->is_finishing) object_release(lane);
  for (Command *command = first_of(in_driver); command; command = after(command)) {
    command->is_being_finished = in_driver->is_finishing;
  }
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *waker) { waker_nudge(waker); }

static void set_callback(const InDriver *in_driver, Command *command) {
  if (!command || !command->event || command->has_callback) return;
  command->has_callback = true;
  // Without the callback, the timed sleep still finds the end.
  (void)cl.clSetEventCallback(command->event, CL_COMPLETE, on_event, in_driver->lane->waker);
}

static void set_callbacks(const InDriver *in_driver) {
  driver_enter(state_of(in_driver));
  if (in_driver->lane->out_of_order) {
    for (Command *one = first_of(in_driver); one; one = after(one)) set_callback(in_driver, one);
  } else {
    set_callback(in_driver, first_with_own_event(in_driver));
  }
  driver_leave(state_of(in_driver));
}

void in_driver_wait(InDriver *in_driver, unsigned seen) {
  uint64_t now = os_microseconds();
  start_finish_if_held_up(in_driver, now);
  uint64_t waited = now - in_driver->last_activity;
  if (waited < POLL_MICROSECONDS) {
    spin_once();
    return;
  }
  if (!(state_of(in_driver)->quirks & QUIRK_CALLBACKS_DEADLOCK)) set_callbacks(in_driver);
  uint64_t sleep = SHORTEST_SLEEP_MICROSECONDS + waited / SLEEP_FRACTION;
  if (sleep > LONGEST_SLEEP_MICROSECONDS) sleep = LONGEST_SLEEP_MICROSECONDS;
  waker_wait(in_driver->lane->waker, seen, 0, sleep);
}
