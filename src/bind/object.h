// The one ownership rule: an object lives while a handle, a child or a command holds a reference.
#pragma once

#include <stdatomic.h>

#include "call.h"
#include "context_state.h"

typedef struct Query Query;

// What a driver spends on any object, as a guess that keeps many small ones from piling up.
enum { BASE_WEIGHT = 16 << 10 };

typedef struct {
  const char *name;
  // Frees what the object owns. It runs on a reaper's thread, since drivers block in releases.
  void (*destroy)(Object *object);
  // For types whose `destroy` calls no driver, and so can run on any thread at once.
  bool destroys_inline;
  // Optional: runs on the JS thread when a handle to the object closes.
  void (*on_close)(napi_env env, Object *object);
  // Optional: runs at once, on any thread, when the last reference goes.
  void (*on_unused)(Object *object);
  // Optional: answers an info query.
  cl_int (*query)(Call *call, Object *object, Query *query);
} Type;

struct Object {
  const Type *type;
  atomic_size_t references;
  // Kept alive until this object is destroyed.
  Object *parent;
  // Inherited from the parent. NULL for platforms and devices.
  ContextState *context_state;
  // Set where the driver is known to free it at once, so that it need not go to the reaper.
  bool destroys_inline;
  // Roughly the bytes that destroying it gives back.
  size_t weight;
  Object *next_garbage;
};

// A zeroed struct that starts with an Object, with one reference. `call` is NULL off the JS thread.
void *object_create(Call *call, const Type *type, size_t size, void *parent);
// Both take NULL.
void *object_retain(void *object);
void object_release(void *object);
// For one whose memory is known to be there still. NULL if it has no references left.
void *object_retain_if_alive(Object *object);

// For the reaper: destroys and frees an object, and gives the parent that is still to be released.
Object *object_destroy(Object *object);
