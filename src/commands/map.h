#pragma once

#include "../objects/mapping.h"
#include "place.h"

typedef struct {
  Command command;
  Place place;
  size_t extent[3];
  cl_map_flags flags;
  Mapping *mapping;
  Layout layout;
} Map;

// For a place that has been checked and that the caller keeps alive. `flags` are a packet's, and
// `call` may be NULL.
Map *map_create(Call *call, Queue *queue, Place place, const size_t extent[3], size_t flags);

// Whether the driver would put the region's pixels elsewhere than its pitches say.
bool map_is_garbled(const Place *place, const size_t extent[3]);
