// JS names a native object by a number: a slot of this table and the slot's generation. A stale or
// invented number finds nothing, so JS never holds anything that could dangle.
#pragma once

#include "object.h"

typedef struct HandleSlot HandleSlot;

typedef struct {
  HandleSlot *slots;
  uint32_t capacity;
  uint32_t first_free; // one more than its index, or 0
  // Of the objects that have an owner, and what V8 has been told of that.
  size_t weight;
  size_t reported_weight;
  size_t lowest_weight_since_sweep;
  size_t adopted_since_waiting;
} HandleTable;

// Gives a new handle, or 0 on failure. It takes a reference of its own.
uint64_t handle_open(Call *call, void *object);
// Turns the caller's reference into a handle for JS. After a failure it only drops the reference.
napi_value handle_return(Call *call, void *object);
// A borrowed object, valid until the method returns. A NULL type accepts any.
void *handle_get(Call *call, uint64_t handle, const Type *type);
// The next word as a handle. With a context, objects of other contexts are refused.
void *next_object(Call *call, Words *words, const Type *type, const ContextState *context_state);
// The same, but gives NULL for a 0.
void *next_optional_object(Call *call, Words *words, const Type *type,
                           const ContextState *context_state);
// NULL, with no failure, unless the handle is open and of that type.
void *handle_find(Call *call, uint64_t handle, const Type *type);
void *argument_object(Call *call, size_t index, const Type *type);
void handle_close(napi_env env, HandleTable *table, uint64_t handle);
void handles_close_all(napi_env env, HandleTable *table);

extern const Method handle_methods[];
