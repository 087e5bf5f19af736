#include "view.h"

#include <stdlib.h>

#include "environment.h"

struct View {
  napi_env env;
  const Environment *state;
  // NULL once revoked.
  Object *owner;
  View **slot;
  // Weak.
  napi_ref buffer;
  bool has_cleanup_hook;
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

// An ending worker finalizes its external buffers even if their memory was sent to another thread.
// So memory that is not where we put it is left allocated.
static void on_thread_end(void *data) {
  View *view = data;
  view->has_cleanup_hook = false;
  napi_handle_scope scope;
  if (view->state->outlives_workers || napi_open_handle_scope(view->env, &scope) != napi_ok) return;
  if (!attached_buffer(view->env, view)) forget_owner(view);
  (void)napi_close_handle_scope(view->env, scope);
}

// Node-API refuses whatever could run JS once the thread is ending.
static bool thread_is_ending(napi_env env) {
  napi_value value = NULL;
  bool equal = false;
  return napi_get_undefined(env, &value) != napi_ok ||
         napi_strict_equals(env, value, value, &equal) != napi_ok;
}

static void finalize(napi_env env, void *data, void *hint) {
  View *view = hint;
  if (view->has_cleanup_hook) {
    (void)napi_remove_env_cleanup_hook(env, on_thread_end, view);
    // Node 22 and later finalize buffers before they run any hook.
    if (thread_is_ending(env)) on_thread_end(view);
  }
  if (view->buffer) (void)napi_delete_reference(env, view->buffer);
  release_owner(view);
  free(view);
}

// Calls buffer.transfer(...), which throws where Node-API's detach would abort: on a buffer that
// was marked untransferable. Gives NULL if it threw.
static napi_value transfer(Call *call, napi_value buffer, size_t count, napi_value *arguments) {
  napi_value method = NULL;
  napi_value moved = NULL;
  if (!call_node(call, napi_get_reference_value(call->env, call->state->transfer, &method))) {
    return NULL;
  }
  if (napi_call_function(call->env, buffer, method, count, arguments, &moved) == napi_ok) {
    return moved;
  }
  call_node(call, napi_get_and_clear_last_exception(call->env, &moved));
  return NULL;
}

napi_value view_create(Call *call, void *owner, uint8_t *data, size_t length, View **slot) {
  View *view = call_allocate(call, 1, sizeof *view);
  if (!view) return NULL;
  view->env = call->env;
  view->state = call->state;
  napi_value buffer = NULL;
  napi_status status =
      napi_create_external_arraybuffer(call->env, data, length, finalize, view, &buffer);
  if (status == napi_no_external_buffers_allowed) {
    free(view);
    return NULL;
  }
  // After other failures Node may have called the finalizer, so the view is not ours to free.
  if (!call_node(call, status)) return NULL;
  view->owner = object_retain(owner);
  view->slot = slot;
  if (slot) *slot = view;

  // Node detaches the original when the thread ends, and aborts if JS has marked it.
  napi_value successor = call->state->transfer ? transfer(call, buffer, 0, NULL) : NULL;
  if (successor) buffer = successor;
  call_node(call, napi_create_reference(call->env, buffer, 0, &view->buffer));
  // Added after Node 20's own hook for this buffer, so it runs first.
  view->has_cleanup_hook =
      call_node(call, napi_add_env_cleanup_hook(call->env, on_thread_end, view));
  return buffer;
}

bool view_revoke(Call *call, View *view) {
  napi_value buffer = attached_buffer(call->env, view);
  if (!buffer) return false;
  if (call->state->transfer) {
    napi_value no_bytes = make_number(call, 0);
    transfer(call, buffer, 1, &no_bytes);
  } else {
    call_node(call, napi_detach_arraybuffer(call->env, buffer));
  }
  if (attached_buffer(call->env, view)) return false;
  release_owner(view);
  return true;
}
