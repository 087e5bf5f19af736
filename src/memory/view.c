#include "view.h"

#include "../bind/environment.h"

struct View {
  // So that its end can be handed to the JS thread.
  Task task;
  const Environment *state;
  // NULL once revoked.
  Object *owner;
  View **slot;
  // Weak.
  napi_ref buffer;
};

static void forget_owner(View *view) {
  if (view->slot) *view->slot = NULL;
  view->slot = NULL;
  view->owner = NULL;
}

static void release_owner(View *view) {
  Object *owner = view->owner;
  forget_owner(view);
  object_release(owner);
}

// NULL if it was collected or detached, either of which may leave the memory in another buffer.
static napi_value attached_buffer(napi_env env, const View *view) {
  napi_value buffer = NULL;
  bool detached = true;
  if (!view->buffer || napi_get_reference_value(env, view->buffer, &buffer) != napi_ok || !buffer ||
      napi_is_detached_arraybuffer(env, buffer, &detached) != napi_ok) {
    return NULL;
  }
  return detached ? NULL : buffer;
}

// Node-API refuses whatever could run JS once the thread is ending.
static bool thread_is_ending(napi_env env) {
  napi_value value = NULL;
  bool equal = false;
  return napi_get_undefined(env, &value) != napi_ok ||
         napi_strict_equals(env, value, value, &equal) != napi_ok;
}

// An ending worker finalizes its external buffers, even if their memory was sent to another thread.
static bool may_be_in_another_thread(napi_env env, const View *view) {
  return !view->state->outlives_workers && thread_is_ending(env) && !attached_buffer(env, view);
}

static void finalize(napi_env env, void *data, void *hint) {
  View *view = hint;
  if (view->owner && may_be_in_another_thread(env, view)) forget_owner(view);
  if (view->buffer) (void)napi_delete_reference(env, view->buffer);
  object_release(view);
}

static size_t drop_reference(Call *call, Task *task) {
  View *view = (View *)task;
  if (view->buffer) (void)napi_delete_reference(call->env, view->buffer);
  return 0;
}

// Deno finalizes a buffer as V8 frees it: inside a detach, or on a thread of the collector's.
static void finalize_later(napi_env env, void *data, void *view) {
  inbox_post(view, drop_reference);
}

static void dispose(Task *task) { release_owner((View *)task); }

static const Type view_type = {.name = "view", .destroy = task_destroy, .destroys_inline = true};

// Calls a function on a buffer. Gives NULL if it threw.
static napi_value call_on(Call *call, napi_ref function, napi_value buffer, size_t count,
                          napi_value *arguments) {
  napi_value method = NULL;
  napi_value moved = NULL;
  if (!call_node(call, napi_get_reference_value(call->env, function, &method))) {
    return NULL;
  }
  if (napi_call_function(call->env, buffer, method, count, arguments, &moved) == napi_ok) {
    return moved;
  }
  call_node(call, napi_get_and_clear_last_exception(call->env, &moved));
  return NULL;
}

napi_value view_create(Call *call, void *owner, uint8_t *data, size_t length, View **slot) {
  View *view = task_create(call, call->state->inbox, &view_type, sizeof *view, NULL);
  if (!view) return NULL;
  view->task.dispose = dispose;
  view->state = call->state;
  napi_value buffer = NULL;
  napi_status status = napi_create_external_arraybuffer(
      call->env, data, length, call->state->finalizes_anywhere ? finalize_later : finalize, view,
      &buffer);
  if (status == napi_no_external_buffers_allowed) {
    object_release(view);
    return NULL;
  }
  // After other failures Node may have called the finalizer, so the view is not ours to free.
  if (!call_node(call, status)) return NULL;
  view->owner = object_retain(owner);
  view->slot = slot;
  if (slot) *slot = view;

  // Node detaches the original when the thread ends. That would hide whether JS had moved it, and
  // aborts if JS has marked it untransferable. So JS gets another.
  napi_value successor = call_on(call, call->state->move_buffer, buffer, 0, NULL);
  if (successor) buffer = successor;
  call_node(call, napi_create_reference(call->env, buffer, 0, &view->buffer));
  return buffer;
}

bool view_revoke(Call *call, View *view) {
  napi_value buffer = attached_buffer(call->env, view);
  if (!buffer) return false;
  if (call->state->transfer) {
    napi_value no_bytes = make_number(call, 0);
    // On a buffer marked untransferable this throws, where Node-API's detach would abort.
    call_on(call, call->state->transfer, buffer, 1, &no_bytes);
  } else {
    call_node(call, napi_detach_arraybuffer(call->env, buffer));
  }
  if (attached_buffer(call->env, view)) return false;
  release_owner(view);
  return true;
}
