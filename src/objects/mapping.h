// Memory that is mapped into the host's address space, and the command that ends that.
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
  // The driver's own pointer is so far before `data`.
  size_t skipped_bytes;
  // JS may use `data`: it has heard of the mapping, and has not asked to end it.
  bool open;
  bool viewed;
  View *view;
} Mapping;

extern const Type mapping_type;

// `call` may be NULL, here and below.
Mapping *mapping_create(Call *call, Memory *memory, Queue *queue);
// The caller schedules it. It does nothing if the map has failed.
Command *mapping_create_unmap(Call *call, Mapping *mapping);

// Bracket the enqueue of a map or an unmap. Where an unmap can end another's mapping, both must
// wait for the last map of that memory. The first gives its event, or NULL. The second takes the
// event of a new map, or NULL.
const cl_event *mapping_order_begin(const Mapping *mapping);
void mapping_order_end(const Mapping *mapping, cl_event map);
