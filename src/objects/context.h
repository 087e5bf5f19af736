#pragma once

#include "../memory/staging.h"
#include "device.h"

typedef struct {
  Object object;
  ContextState state;
  DeviceList devices;
  // What all of the devices can do.
  Support support;
  cl_ulong max_allocation;
  Pool buffers;
  Staging staging;
  // Of memory objects, as their callers asked for them. Only the JS thread uses the peak.
  atomic_size_t live_bytes;
  size_t peak_bytes;
  bool shares_gl;
} Context;

extern const Type context_type;

Context *next_context(Call *call, Words *words);
// Fails unless the device is one of the context's.
bool context_check_device(Call *call, const Context *context, const Device *device);
