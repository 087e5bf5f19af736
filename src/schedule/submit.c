#include "submit.h"

#include "../memory/pool.h"
#include "../process/exit.h"

enum { LONGEST_USUAL_BATCH_MICROSECONDS = 1000 };

bool aside_start(Lane *lane, Aside *aside, void (*run)(Work *work)) {
  atomic_store(&aside->has_returned, false);
  object_retain(lane);
  if (threads_run(&aside->work, run)) return true;
  object_release(lane);
  return false;
}

void aside_end(Lane *lane, Aside *aside) {
  atomic_store(&aside->has_returned, true);
  waker_nudge(lane->runner->waker);
  object_release(lane);
}

static void list_device_waits(Command *command, cl_event events[MOST_DEVICE_WAITS]) {
  for (size_t i = 0; i < command->wait_count; i++) {
    const Command *awaited = command->waits[i].unmet;
    if (!awaited) continue;
    if (awaited->task.status != CL_SUCCESS) command_fail_after(command, awaited);
    else if (awaited->event) events[command->device_wait_count++] = awaited->event;
  }
  command->device_waits = command->device_wait_count ? events : NULL;
}

// Drivers may allocate memory only at its first use. CL_OUT_OF_RESOURCES mostly means something
// else, so it is not worth a release that would make other queues wait for a kernel.
static bool may_need_pooled_memory(const Command *command) {
  const Task *task = &command->task;
  const Runner *runner = command->lane->runner;
  if (!is_out_of_memory(task->status) || task->reason || command->always_runs) return false;
  return task->status != CL_OUT_OF_RESOURCES || !(runner->state->quirks & QUIRK_BLOCKING_RELEASE) ||
         command == command->lane->in_driver.blocking ||
         runner->working.next == runner->working.previous;
}

// Says whether the driver took it.
static bool call_driver_for(Command *command) {
  Task *task = &command->task;
  cl_int earlier = task->status;
  if (!command->always_runs && (earlier != CL_SUCCESS || command->is_cancelled)) return false;
  cl_event *event = command->shares_next_event ? NULL : &command->event;
  task->status = CL_SUCCESS;
  command->submit(command, command->lane->queue, event);
  if (may_need_pooled_memory(command) && pools_reclaim()) {
    task->status = CL_SUCCESS;
    command->submit(command, command->lane->queue, event);
  }
  bool taken = task->status == CL_SUCCESS;
  if (taken) task->status = earlier;
  else command->event = NULL;
  return taken;
}

static void run_enqueue(Work *work) {
  Lane *lane = CONTAINER_OF(work, Lane, in_driver.enqueue.work);
  driver_work_begin();
  call_driver_for(lane->in_driver.blocking);
  (void)cl.clFlush(lane->queue);
  driver_work_end();
  aside_end(lane, &lane->in_driver.enqueue);
}

// The command whose event they were to share did not reach the driver.
static void end_sharing(Lane *lane, Command *last) {
  last->shares_next_event = false;
  if (cl.clEnqueueMarker(lane->queue, &last->event) == CL_SUCCESS) return;
  last->event = NULL;
  task_check(&last->task, cl.clFinish(lane->queue), "clFinish");
}

static void submit(Command *command) {
  Lane *lane = command->lane;
  InDriver *in_driver = &lane->in_driver;
  Command *previous = in_driver->commands.first ? (Command *)in_driver->commands.last : NULL;
  tasks_push(&in_driver->commands, &command->task);
  if (lane_skips(command)) {
    command_check(command, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, NULL);
  }
  if (command == in_driver->blocking) {
    if (aside_start(lane, &in_driver->enqueue, run_enqueue)) return;
    in_driver->blocking = NULL;
  }

  cl_event events[MOST_DEVICE_WAITS];
  if (command->waits_on_device) list_device_waits(command, events);
  bool taken = call_driver_for(command);
  command->device_waits = NULL;
  in_driver->needs_flush |= command->submit != submit_nothing;
  if (command->task.status != CL_SUCCESS) {
    if (command->is_ordered) in_driver->skipped_generation = command->generation;
    if (command->is_preparation) command_fail_users(command);
  }
  if (taken) return;
  command->shares_next_event = false;
  if (previous && previous->shares_next_event) end_sharing(lane, previous);
}

void submit_batch(Runner *runner, TaskList batch) {
  uint64_t now = os_microseconds();
  for (Command *command; (command = (Command *)tasks_shift(&batch));) {
    command->submitted_at = now;
    command->serial = runner->submitted_count++;
    submit(command);
  }
  FOR_EACH_WORKING_LANE(lane, runner) {
    // If this fails, so does the query of each event.
    if (lane->in_driver.needs_flush) (void)cl.clFlush(lane->queue);
    lane->in_driver.needs_flush = false;
  }
  uint64_t took = os_microseconds() - now;
  runner->batch_microseconds = took < LONGEST_USUAL_BATCH_MICROSECONDS ? took : 0;
}
