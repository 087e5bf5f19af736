#include "batch.h"

enum {
  // For each lane. Few enough that NVIDIA's enqueue never blocks, and that PoCL allocates only what
  // runs soon.
  MOST_IN_DRIVER = 256,
  BATCH = 64,
  // A command cannot be taken back from the driver. So one that has a signal waits here while so
  // many are ahead of it, or one that has been running for long.
  MOST_AHEAD_OF_CANCELLABLE = 4,
  LONG_MICROSECONDS = 1000,
  // A command that shares an event is reported late if a kernel behind it is slower than before.
  // Only a backlog is worth that.
  FIRST_WITH_OWN_EVENTS = 3,
  MOST_SHARING_AN_EVENT = 31,
  SHORT_BYTES = 1 << 20,
  // A call that may block while it moves more than this is made on another thread.
  MOST_BLOCKING_BYTES = 8 << 20,
};

typedef struct {
  Runner *runner;
  TaskList commands;
  size_t count;
  TaskList *for_js;
  // Of the lane in hand: how many were taken, the last if it will run, and how many share its
  // event.
  size_t taken;
  Command *previous;
  size_t sharing;
} Batch;

static Command *first_in(Link *list) {
  return list_is_empty(list) ? NULL : CONTAINER_OF(list->next, Command, in_lane);
}

// Where events end in order, a third queue's long kernel would hold up the wait.
static bool has_third_lane(const Runner *runner, const Lane *one, const Lane *other) {
  if (!(runner->state->quirks & QUIRK_EVENTS_END_IN_ORDER)) return false;
  FOR_EACH_WORKING_LANE(lane, runner) {
    if (lane != one && lane != other) return true;
  }
  return false;
}

// A wait in the driver holds up what is behind it and cannot be cancelled, so only a short one is
// worth the hand-over that it saves.
static bool can_wait_on_device(const Runner *runner, const Command *command) {
  // The rest of the room is for commands that wait for nothing.
  if (command->lane->out_of_order && command->lane->in_driver.count + BATCH >= MOST_IN_DRIVER) {
    return false;
  }
  if (!command->is_plain || command->on_js_thread || command->is_cancellable ||
      runner->cancellable_count || command->wait_count > MOST_DEVICE_WAITS) {
    return false;
  }
  size_t count = 0;
  for (size_t i = 0; i < command->wait_count; i++) {
    const Command *awaited = command->waits[i].unmet;
    count += awaited && awaited->is_awaitable && !lane_skips(awaited) &&
             !awaited->lane->in_driver.long_count &&
             awaited->lane->device == command->lane->device &&
             !has_third_lane(runner, command->lane, awaited->lane);
  }
  return count == command->unmet_count;
}

static bool is_held_for_cancelling(const InDriver *in_driver) {
  if (in_driver->count >= (in_driver->is_quick ? BATCH : MOST_AHEAD_OF_CANCELLABLE)) return true;
  const Command *oldest = (Command *)in_driver->commands.first;
  return oldest && os_microseconds() - running_since(oldest) > LONG_MICROSECONDS;
}

// One that is held keeps its lane waiting until the driver has ended some of the lane's commands.
typedef enum { VERDICT_NOT_DUE, VERDICT_HELD, VERDICT_RUNS, VERDICT_ONLY_ENDS } Verdict;

static Verdict judge(const Runner *runner, Command *command) {
  const Lane *lane = command->lane;
  if (command->phase != PHASE_WAITING) return VERDICT_NOT_DUE;
  if (command->wait_status || lane_skips(command)) return VERDICT_ONLY_ENDS;
  if (command->is_cancelled) return command->unmet_count ? VERDICT_NOT_DUE : VERDICT_ONLY_ENDS;
  bool has_follower = command->is_ordered && command->in_lane.next != &lane->in_order;
  if (has_follower && command->can_skip_js_thread) command->on_js_thread = NULL;
  if (command->unmet_count && !can_wait_on_device(runner, command)) return VERDICT_NOT_DUE;

  bool is_behind = command->is_ordered && lane->in_driver.count;
  if (command->on_js_thread) return is_behind ? VERDICT_HELD : VERDICT_RUNS;
  if (is_behind && command->is_cancellable && is_held_for_cancelling(&lane->in_driver)) {
    return VERDICT_HELD;
  }
  if (command->claim) command->claim(command);
  // It must not hold up the runner's other lanes for longer than it takes itself.
  if (!command->may_block || !runner->is_shared) return VERDICT_RUNS;
  if (command->unmet_count) return VERDICT_NOT_DUE;
  return lane->in_driver.count ? VERDICT_HELD : VERDICT_RUNS;
}

static bool is_short(const Command *command) {
  if (!command->short_amount) return command->amount <= SHORT_BYTES;
  return command->amount / 2 < atomic_load_explicit(command->short_amount, memory_order_relaxed);
}

static bool holds_a_waiter(const Command *command) {
  for (const Wait *wait = command->waiters; wait; wait = wait->next) {
    if (wait->unmet) return true;
  }
  return false;
}

static bool can_share_event(const Batch *batch, const Command *next) {
  const Lane *lane = next->lane;
  const Command *previous = batch->previous;
  if (!(batch->runner->state->quirks & QUIRK_COSTLY_EVENTS) || lane->profiling ||
      lane->out_of_order || !lane->in_driver.is_quick || !previous ||
      batch->taken <= FIRST_WITH_OWN_EVENTS || batch->sharing == MOST_SHARING_AN_EVENT) {
    return false;
  }
  bool fails_with_it = previous->is_preparation || next->is_preparation ||
                       (previous->is_ordered && previous->generation == next->generation);
  return fails_with_it && previous->is_plain && next->is_plain && !next->waits_on_device &&
         is_short(next) && !holds_a_waiter(previous);
}

static void share_event_if_possible(Batch *batch, Command *next) {
  if (!can_share_event(batch, next)) {
    batch->sharing = 0;
    return;
  }
  batch->previous->shares_next_event = true;
  batch->previous->is_awaitable = false;
  next->stays_on_device &= batch->previous->stays_on_device;
  batch->sharing++;
}

static void let_run(Batch *batch, Command *command) {
  command->waits_on_device = command->unmet_count > 0;
  share_event_if_possible(batch, command);
  if (!batch->runner->is_shared || command->submit == submit_nothing || command->always_runs)
    return;
  if (command->may_block && command->amount > MOST_BLOCKING_BYTES) {
    command->lane->in_driver.blocking = command;
    return;
  }
  command->is_awaitable = true;
  for (Wait *wait = command->waiters; wait; wait = wait->next) {
    if (wait->unmet) command_offer(wait->waiter);
  }
}

static void take_for_driver(Batch *batch, Command *command, bool runs) {
  InDriver *in_driver = &command->lane->in_driver;
  command->phase = PHASE_SUBMITTED;
  list_remove(&command->in_lane);
  command_check(command, command->wait_status, command->wait_routine);
  if (!in_driver->count++) list_append(&batch->runner->working, &in_driver->among_working);
  batch->runner->cancellable_count += command->is_cancellable;
  in_driver->long_count += command->may_be_long = !is_short(command);
  if (runs) let_run(batch, command);
  batch->previous = runs ? command : NULL;
  batch->taken++;
  batch->count++;
  tasks_push(&batch->commands, &command->task);
}

static void take_for_js(Batch *batch, Command *command) {
  command->phase = PHASE_ON_JS_THREAD;
  command->task.step = command->on_js_thread;
  // An ordered one stays first in its list, and so holds up the rest.
  if (!command->is_ordered) list_remove(&command->in_lane);
  tasks_push(batch->for_js, object_retain(command));
}

static void take_from(Batch *batch, Lane *lane) {
  // Waiting for room for a whole batch keeps batches from shrinking to one command.
  if (lane->in_driver.count + BATCH > MOST_IN_DRIVER) return;
  batch->taken = 0;
  batch->previous = NULL;
  while (batch->count < BATCH && !lane->in_driver.blocking) {
    Command *command = first_in(list_is_empty(&lane->ready) ? &lane->in_order : &lane->ready);
    if (!command) return;
    Verdict verdict = judge(batch->runner, command);
    if (verdict == VERDICT_HELD || (verdict == VERDICT_NOT_DUE && command->is_ordered)) return;
    if (verdict == VERDICT_NOT_DUE) list_remove(&command->in_lane);
    else if (verdict == VERDICT_RUNS && command->on_js_thread) take_for_js(batch, command);
    else take_for_driver(batch, command, verdict == VERDICT_RUNS);
  }
  if (!lane->in_driver.blocking) lane_offer(lane);
}

TaskList batch_take(Runner *runner, TaskList *for_js) {
  Batch batch = {.runner = runner, .for_js = for_js};
  while (batch.count < BATCH && !list_is_empty(&runner->offered)) {
    Lane *lane = CONTAINER_OF(runner->offered.next, Lane, among_offered);
    list_remove(&lane->among_offered);
    take_from(&batch, lane);
  }
  return batch.commands;
}
