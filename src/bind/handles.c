#include "handles.h"

#include <stdlib.h>
#include <string.h>

#include "environment.h"
#include "reaper.h"

// A handle must be an exact double, and fit a finalizer's pointer.
enum { INDEX_BITS = 24, GENERATION_BITS = 29, FIRST_CAPACITY = 256 };
enum { SWEEP_WEIGHT = 64 << 20, GARBAGE_LIMIT = 128 << 20, REAPER_PATIENCE_MICROSECONDS = 10000 };
// V8 does not hear of so much that was released, since it would collect each time that it came
// back.
enum { UNREPORTED_RELEASES = 512 << 20 };
_Static_assert(sizeof(void *) == 8, "opencl-napi needs a 64-bit platform");

struct HandleSlot {
  Object *object;
  // A weak reference to the JS object whose collection closes this handle.
  napi_ref owner;
  uint32_t generation;
  uint32_t next_free;
};

static uint64_t handle_at(const HandleTable *table, uint32_t index) {
  return (uint64_t)table->slots[index].generation << INDEX_BITS | index;
}

static HandleSlot *find(const HandleTable *table, uint64_t handle) {
  uint32_t index = handle & ((1U << INDEX_BITS) - 1);
  if (index >= table->capacity || !table->slots[index].object) return NULL;
  return handle_at(table, index) == handle ? &table->slots[index] : NULL;
}

static bool grow(HandleTable *table) {
  uint32_t capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY;
  if (capacity > 1U << INDEX_BITS) return false;
  HandleSlot *slots = realloc(table->slots, capacity * sizeof *slots);
  if (!slots) return false;
  for (uint32_t i = capacity; i > table->capacity; i--) {
    slots[i - 1] = (HandleSlot){.generation = 1, .next_free = table->first_free};
    table->first_free = i;
  }
  table->slots = slots;
  table->capacity = capacity;
  return true;
}

uint64_t handle_open(Call *call, void *object) {
  HandleTable *table = &call->state->handles;
  if (call->failure) return 0;
  if (!table->first_free && !grow(table)) {
    call_fail(call, FAILURE_RANGE, "Too many live objects and pending commands (%u)",
              table->capacity);
    return 0;
  }
  uint32_t index = table->first_free - 1;
  table->first_free = table->slots[index].next_free;
  table->slots[index].object = object_retain(object);
  return handle_at(table, index);
}

napi_value handle_return(Call *call, void *object) {
  uint64_t handle = handle_open(call, object);
  object_release(object);
  return handle ? make_number(call, (double)handle) : NULL;
}

void *handle_get(Call *call, uint64_t handle, const Type *type) {
  if (call->failure) return NULL;
  HandleSlot *slot = find(&call->state->handles, handle);
  const char *name = type ? type->name : "object";
  if (!slot) return call_fail(call, FAILURE_RELEASED, "The %s has been released", name);
  if (type && slot->object->type != type) {
    return call_fail(call, FAILURE_TYPE, "Expected a %s but received a %s", name,
                     slot->object->type->name);
  }
  return slot->object;
}

void *handle_find(Call *call, uint64_t handle, const Type *type) {
  HandleSlot *slot = find(&call->state->handles, handle);
  return slot && slot->object->type == type ? slot->object : NULL;
}

void *next_object(Call *call, Words *words, const Type *type, const ContextState *context_state) {
  Object *object = handle_get(call, next_size(call, words), type);
  if (object && context_state && object->context_state != context_state) {
    return call_fail(call, FAILURE_TYPE, "The %s belongs to another context", object->type->name);
  }
  return object;
}

void *next_optional_object(Call *call, Words *words, const Type *type,
                           const ContextState *context_state) {
  return next_is_zero(words) ? NULL : next_object(call, words, type, context_state);
}

static uint64_t argument_handle(Call *call, size_t index) {
  double number = argument_number(call, index);
  Words one = {&number, &number + 1};
  return next_size(call, &one);
}

void *argument_object(Call *call, size_t index, const Type *type) {
  return handle_get(call, argument_handle(call, index), type);
}

// Tells V8 what JS objects really weigh, so that it collects in time. Only a hint.
static void report_weight(napi_env env, HandleTable *table, size_t weight) {
  int64_t change = (int64_t)weight - (int64_t)table->reported_weight;
  table->reported_weight = weight;
  if (change) (void)napi_adjust_external_memory(env, change, &change);
}

void handle_close(napi_env env, HandleTable *table, uint64_t handle) {
  HandleSlot *slot = find(table, handle);
  if (!slot) return;
  Object *object = slot->object;
  napi_ref owner = slot->owner;
  *slot = (HandleSlot){.generation = slot->generation % ((1U << GENERATION_BITS) - 1) + 1,
                       .next_free = table->first_free};
  table->first_free = (uint32_t)(slot - table->slots) + 1;
  if (owner) {
    // Deleting the reference also cancels its finalizer.
    (void)napi_delete_reference(env, owner);
    size_t weight = table->weight -= object->weight;
    if (weight < table->lowest_weight_since_sweep) table->lowest_weight_since_sweep = weight;
    if (table->reported_weight > weight + UNREPORTED_RELEASES) {
      report_weight(env, table, weight + UNREPORTED_RELEASES);
    }
  }
  if (object->type->on_close) object->type->on_close(env, object);
  object_release(object);
}

void handles_close_all(napi_env env, HandleTable *table) {
  for (uint32_t i = 0; i < table->capacity; i++) handle_close(env, table, handle_at(table, i));
  report_weight(env, table, 0);
  free(table->slots);
  *table = (HandleTable){0};
}

// Unlike a release, a collection is reported in full.
static void close_unowned(napi_env env, HandleTable *table, uint64_t handle) {
  handle_close(env, table, handle);
  report_weight(env, table, table->weight);
}

static void on_collected(napi_env env, void *handle, void *table) {
  close_unowned(env, table, (uintptr_t)handle);
}

// Finalizers wait for the event loop, which a loop that only allocates never reaches.
static void close_collected(Call *call, HandleTable *table) {
  for (uint32_t i = 0; i < table->capacity; i++) {
    HandleSlot *slot = &table->slots[i];
    if (!slot->owner) continue;
    napi_value owner = NULL;
    if (!call_node(call, napi_get_reference_value(call->env, slot->owner, &owner))) return;
    if (!owner) close_unowned(call->env, table, handle_at(table, i));
  }
  table->lowest_weight_since_sweep = table->weight;
}

// (handle, owner): closes the handle when `owner` is collected.
static napi_value adopt(Call *call) {
  HandleTable *table = &call->state->handles;
  uint64_t handle = argument_handle(call, 0);
  Object *object = handle_get(call, handle, NULL);
  HandleSlot *slot = find(table, handle);
  if (!object || slot->owner) return NULL;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the number is the data, and is never dereferenced
  void *data = (void *)(uintptr_t)handle;
  if (!call_node(call, napi_add_finalizer(call->env, call->arguments[1], data, on_collected, table,
                                          &slot->owner))) {
    return NULL;
  }
  table->weight += object->weight;
  table->adopted_since_waiting += object->weight;
  if (table->weight > table->reported_weight) report_weight(call->env, table, table->weight);

  // The bigger the table, the rarer the sweep, so its cost for each object stays flat.
  size_t growth = table->weight - table->lowest_weight_since_sweep;
  if (growth >= SWEEP_WEIGHT + (size_t)table->capacity * 4096) close_collected(call, table);
  if (table->adopted_since_waiting < SWEEP_WEIGHT) return NULL;
  table->adopted_since_waiting = 0;
  reaper_wait(GARBAGE_LIMIT, REAPER_PATIENCE_MICROSECONDS);
  return NULL;
}

// (handle): another handle to the same object.
static napi_value duplicate(Call *call) {
  return handle_return(call, object_retain(argument_object(call, 0, NULL)));
}

static napi_value release(Call *call) {
  handle_close(call->env, &call->state->handles, argument_handle(call, 0));
  return NULL;
}

const Method handle_methods[] = {
    {"adopt", adopt}, {"duplicate", duplicate}, {"release", release}, {0}};
