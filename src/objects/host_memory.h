// Memory that JS can see but not take away: host arrays, mappings and fine-grained SVM.
#pragma once

#include "../memory/view.h"
#include "memory.h"
#include "queue.h"

typedef struct {
  // Its parent is the mapped memory.
  Object object;
  Queue *queue;
  // Set while the driver has it mapped.
  uint8_t *data;
  size_t length;
  // JS may use `data`: it has heard of the mapping, and has not asked to end it.
  bool open;
  bool viewed;
  View *view;
} Mapping;

extern const Type mapping_type;

// Enqueues the unmap, on the lane's thread or the reaper's, and names the call that it made.
cl_int mapping_unmap(Mapping *mapping, cl_event *event, const char **routine);

// Reads a handle or 0. Gives that host array only if it is the context's and holds all of `bytes`.
Object *next_host_array(Call *call, Words *words, const Context *context, Bytes bytes);
