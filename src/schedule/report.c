#include "report.h"

#include "lane.h"

static Command *in_queue_at(Link *link) { return CONTAINER_OF(link, Command, in_queue); }

void report_remember(Command *command) {
  Lane *lane = command->lane;
  command->generation = lane->failures_reported;
  list_append(&command->task.object.context_state->unreported, &command->in_context);
  list_append(&lane->unreported, &command->in_queue);
  if (command->is_barrier) lane->barrier = command;
}

// A barrier that has failed or was cancelled may end before an earlier one, which then holds again.
static Command *barrier_before(const Command *command) {
  Link *list = &command->lane->unreported;
  for (Link *link = command->in_queue.previous; link != list; link = link->previous) {
    if (in_queue_at(link)->is_barrier) return in_queue_at(link);
  }
  return NULL;
}

void report_forget(Command *command) {
  Lane *lane = command->lane;
  if (lane && lane->barrier == command) lane->barrier = barrier_before(command);
  list_remove(&command->in_context);
  list_remove(&command->in_queue);
}

void report_add_queue_waits(Call *call, Command *command) {
  Lane *lane = command->lane;
  if (!command->follows_all) {
    if (lane->barrier) command_wait_for(call, command, lane->barrier, false);
    return;
  }
  for (Link *link = lane->unreported.previous; link != &lane->unreported; link = link->previous) {
    command_wait_for(call, command, in_queue_at(link), false);
    // It stands for all before it, which keeps a marker's cost flat.
    if (in_queue_at(link)->follows_all) break;
  }
}

size_t report_deliver(Call *call, Task *task) {
  Command *command = (Command *)task;
  if (task->status && command->on_reject && !command->is_cancelled) command->on_reject(command);
  if (task->handle && !task->result && (task->status || command->has_times)) {
    task->result = report_result;
  }
  return 0;
}

typedef struct {
  Call *call;
  napi_value dependents;
  size_t count;
  uint64_t cause;
  bool is_passed_on;
} Blame;

static bool is_observed(const Command *command) {
  return !command->is_cancelled && !command->is_unobserved;
}

static void blame_for(Blame *blame, Command *dependent) {
  dependent->cause = blame->cause;
  list_set(blame->call, blame->dependents, blame->count++,
           make_number(blame->call, (double)dependent->task.handle));
}

static void blame_for_waiters(Blame *blame, const Command *failed) {
  for (Wait *wait = failed->waiters; wait; wait = wait->next) {
    Command *waiter = wait->waiter;
    if (!waiter->task.handle) continue;
    bool is_unreported = waiter->in_context.next != NULL;
    if (is_unreported && !waiter->cause) blame_for(blame, waiter);
    // One that has rejected already may have done so for another reason.
    bool rejects_with_it = is_unreported || waiter->cause == blame->cause;
    blame->is_passed_on |= rejects_with_it && is_observed(waiter);
  }
}

// Only the next one is named, which names the one after it when it is reported.
static void blame_for_rest_of_queue(Blame *blame, const Command *failed) {
  Link *list = &failed->lane->unreported;
  for (Link *link = failed->in_queue.next; link != list; link = link->next) {
    Command *next = in_queue_at(link);
    if (next->generation != failed->generation) return;
    if (next->is_cancelled) continue;
    blame_for(blame, next);
    if (!is_observed(next)) continue;
    blame->is_passed_on = true;
    return;
  }
}

// One fault of the driver's can fail several commands, each with the same call and status.
static uint64_t own_cause(const Command *command) {
  const Task *task = &command->task;
  if (!command->lane || !task->routine) return task->handle;
  return (uintptr_t)task->routine ^ (uint64_t)task->status << 48;
}

static void add_failure(Call *call, Command *command, napi_value result) {
  Lane *lane = command->lane;
  if (!command->cause) command->cause = own_cause(command);
  Blame blame = {.call = call, .dependents = make_list(call), .cause = command->cause};
  blame_for_waiters(&blame, command);
  if (command->is_ordered) {
    // Now that JS hears of it, new commands start afresh.
    bool is_first = command->generation == lane->failures_reported;
    lane->failures_reported += is_first;
    if (is_first || !command->is_cancelled) blame_for_rest_of_queue(&blame, command);
  }
  bool is_lost = atomic_load(&command->task.object.context_state->is_lost);
  record_set(call, result, "dependents", blame.dependents);
  record_set(call, result, "isPassedOn", make_flag(call, blame.is_passed_on));
  record_set(call, result, "isLost", make_flag(call, is_lost));
}

napi_value report_result(Call *call, Task *task) {
  static const char *const names[PROFILE_TIMES] = {"queued", "submit", "start", "end"};
  Command *command = (Command *)task;
  napi_value result = make_record(call);
  if (command->has_failed) add_failure(call, command, result);
  if (!command->has_times) return result;
  napi_value profile = make_record(call);
  for (int i = 0; i < PROFILE_TIMES; i++) {
    record_set(call, profile, names[i], make_bigint(call, command->times[i]));
  }
  record_set(call, result, "profile", profile);
  return result;
}
