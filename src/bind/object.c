#include "object.h"

#include <stdlib.h>
#include <string.h>

#include "reaper.h"

void *object_create(Call *call, const Type *type, size_t size, void *parent) {
  if (call && call->failure) return NULL;
  // glibc's `calloc` passes over the thread's cache of small blocks.
  Object *object = malloc(size);
  if (!object && call) call_driver(call, CL_OUT_OF_HOST_MEMORY, "malloc");
  if (!object) return NULL;
  *object = (Object){.type = type};
  memset(object + 1, 0, size - sizeof *object);
  atomic_init(&object->references, 1);
  object->parent = object_retain(parent);
  object->context_state = parent ? object->parent->context_state : NULL;
  object->destroys_inline = type->destroys_inline;
  object->weight = type->destroys_inline ? 0 : BASE_WEIGHT;
  return object;
}

void *object_retain(void *object) {
  if (object) atomic_fetch_add_explicit(&((Object *)object)->references, 1, memory_order_relaxed);
  return object;
}

void *object_retain_if_alive(Object *object) {
  size_t count = atomic_load(&object->references);
  while (count && !atomic_compare_exchange_weak(&object->references, &count, count + 1)) continue;
  return count ? object : NULL;
}

Object *object_destroy(Object *object) {
  Object *parent = object->parent;
  if (object->type->destroy) object->type->destroy(object);
  free(object);
  return parent;
}

void object_release(void *pointer) {
  Object *object = pointer;
  while (object && atomic_fetch_sub(&object->references, 1) == 1) {
    if (object->type->on_unused) object->type->on_unused(object);
    if (!object->destroys_inline) {
      reaper_add(object);
      return;
    }
    object = object_destroy(object);
  }
}
