#include "cancel.h"

#include <stdlib.h>

#include "../bind/handles.h"
#include "jobs.h"
#include "lane.h"

typedef struct Written {
  RangeNode node;
  struct Written *next;
} Written;

typedef struct {
  Call *call;
  napi_value handles;
  size_t count;
  // What the cancelled commands could have written, and the nodes of that.
  Ranges written;
  Written *nodes;
} Cancelling;

static void note_writes(Cancelling *cancelling, const Command *command) {
  for (size_t i = 0; i < command->use_count; i++) {
    const Access *access = &command->uses[i].access;
    Written *written = access->writes ? call_allocate(cancelling->call, 1, sizeof *written) : NULL;
    if (!written) continue;
    written->next = cancelling->nodes;
    cancelling->nodes = written;
    ranges_add(&cancelling->written, &written->node, access->range);
  }
}

static bool uses_written_memory(const Cancelling *cancelling, const Command *command) {
  for (size_t i = 0; i < command->use_count; i++) {
    if (ranges_overlap(&cancelling->written, command->uses[i].access.range)) return true;
  }
  return false;
}

// With the lock held.
static void drop_needless_waits(Command *command) {
  command->unmet_count = 0;
  for (size_t i = 0; i < command->wait_count; i++) {
    Wait *wait = &command->waits[i];
    if (!wait_outlasts_cancelling(wait)) wait->unmet = NULL;
    command->unmet_count += wait->unmet != NULL;
  }
  command_offer(command);
}

// Ends a command that is still waiting, which frees its memory at once.
static void withdraw(Command *command) {
  ContextState *state = command->task.object.context_state;
  TaskList withdrawn = {0};
  os_lock(&state->lock);
  if (command->phase == PHASE_WAITING) {
    if (command->always_runs || command->follows_all || command->is_barrier) {
      drop_needless_waits(command);
    } else {
      command->phase = PHASE_SUBMITTED;
      list_remove(&command->in_lane);
      tasks_push(&withdrawn, &command->task);
    }
  }
  os_unlock(&state->lock);
  commands_end(withdrawn);
}

static void mark_cancelled(Cancelling *cancelling, Command *command) {
  Call *call = cancelling->call;
  list_set(call, cancelling->handles, cancelling->count++,
           make_number(call, (double)command->task.handle));
  note_writes(cancelling, command);
  for (Wait *wait = command->waiters; wait; wait = wait->next) {
    wait->waiter->must_be_cancelled |= wait->is_listed;
  }
}

static Command *in_context_at(Link *link) { return CONTAINER_OF(link, Command, in_context); }

static void cancel_from(Cancelling *cancelling, Command *first) {
  Link *list = &first->task.object.context_state->unreported;
  Link *last = &first->in_context;
  for (Link *link = last; link != list; link = link->next) {
    Command *command = in_context_at(link);
    if (command->is_cancelled) continue;
    if (!command->must_be_cancelled && !uses_written_memory(cancelling, command)) continue;
    command->must_be_cancelled = true;
    mark_cancelled(cancelling, command);
    last = link;
  }
  // From the last to the first, or the end of one could send another that needs it to the driver.
  for (Link *link = last; link != first->in_context.previous; link = link->previous) {
    Command *command = in_context_at(link);
    if (command->is_cancelled || !command->must_be_cancelled) continue;
    command->is_cancelled = true;
    withdraw(command);
    if (command->on_reject) command->on_reject(command);
  }
}

// NULL unless it is a command that can still be cancelled.
static Command *find_command(Call *call, uint64_t handle) {
  Command *command = handle_find(call, handle, &command_type);
  return command && command->lane && !command->is_cancelled ? command : NULL;
}

// ([count, the aborted tasks, then commands that wait for a cancelled one; each oldest first]): the
// handles of the commands whose promises must reject now. Those are the given ones, and all that
// wait for one or use memory that one could have written. Each is still reported when it has really
// ended.
static napi_value cancel(Call *call) {
  Words given = argument_words(call, 0);
  size_t aborted_count = next_size(call, &given);
  size_t index = 0;
  for (Words words = given; has_more(call, &words); index++) {
    uint64_t handle = next_size(call, &words);
    Job *job = handle_find(call, handle, &job_type);
    Command *command = find_command(call, handle);
    if (job) job_cancel(job);
    if (!command) continue;
    command->must_be_cancelled = true;
    command->is_aborted = index < aborted_count;
  }
  Cancelling cancelling = {.call = call, .handles = make_list(call)};
  while (has_more(call, &given)) {
    Command *command = find_command(call, next_size(call, &given));
    if (command) cancel_from(&cancelling, command);
  }
  for (Written *next; cancelling.nodes; cancelling.nodes = next) {
    next = cancelling.nodes->next;
    free(cancelling.nodes);
  }
  return cancelling.handles;
}

const Method cancel_methods[] = {{"cancel", cancel}, {0}};
