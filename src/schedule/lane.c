#include "runner.h"

bool lane_start(Call *call, Lane *lane) {
  if (call->failure || lane->runner) return !call->failure;
  ContextState *state = lane->object.context_state;
  lane->runner = state->runner ? state->runner : runner_start(call, state, lane->stack_bytes);
  if (!lane->runner) return false;
  if (lane->runner->is_shared) state->runner = lane->runner;
  lane->failures_reported = 1;
  list_init(&lane->unreported);
  list_init(&lane->barriers);
  list_init(&lane->in_order);
  list_init(&lane->ready);
  return true;
}

void lane_offer(Lane *lane) {
  if (lane->among_offered.next) return;
  list_append(&lane->runner->offered, &lane->among_offered);
  runner_wake(lane->runner);
}

void lane_note_end(Command *command) {
  Lane *lane = command->lane;
  list_remove(&command->in_lane);
  if (!list_is_empty(&lane->in_order) || !list_is_empty(&lane->ready)) lane_offer(lane);
}

bool lane_skips(const Command *command) {
  const Lane *lane = command->lane;
  return (command->is_ordered && command->generation == lane->in_driver.skipped_generation) ||
         inbox_is_closed(lane->runner->inbox);
}

void lane_destroy(Lane *lane) {
  os_lock(&lane->object.context_state->lock);
  list_remove(&lane->among_offered);
  os_unlock(&lane->object.context_state->lock);
  if (lane->runner && !lane->runner->is_shared) runner_destroy(lane->runner);
  if (lane->queue) (void)cl.clReleaseCommandQueue(lane->queue);
}
