#pragma once

#include "../schedule/lane.h"
#include "context.h"

typedef struct {
  Lane lane;
  Context *context;
  Device *device;
  // Only kernels can enqueue to it.
  bool on_device;
} Queue;

extern const Type queue_type;
