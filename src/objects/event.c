// User events. They exist only in the addon's scheduler: see schedule/command.h.
#include "../bind/handles.h"
#include "../schedule/command.h"
#include "context.h"
#include "methods.h"

// (context): the handle of a task that ends when JS sets it.
static napi_value create_user_event(Call *call) {
  Command *event = user_event_create(call, argument_object(call, 0, &context_type));
  if (!event) return NULL;
  uint64_t handle = event->task.handle = handle_open(call, event);
  object_release(event);
  return make_number(call, (double)handle);
}

// (event, succeeded)
static napi_value set_user_event(Call *call) {
  Command *event = argument_object(call, 0, &command_type);
  bool succeeded = argument_flag(call, 1);
  if (call->failure) return NULL;
  if (event->lane || command_has_ended(event)) {
    return call_fail(call, FAILURE_TYPE, "The addon expected a user event that is not set");
  }
  user_event_set(event, succeeded ? CL_SUCCESS : CL_INVALID_EVENT);
  return NULL;
}

const Method event_methods[] = {
    {"createUserEvent", create_user_event}, {"setUserEvent", set_user_event}, {0}};
