#pragma once

#include "../memory/staging.h"
#include "device.h"

typedef struct {
  Object object;
  ContextState state;
  cl_context handle;
  DeviceList devices;
  // What all of the devices can do.
  Support support;
  cl_ulong max_allocation;
  StagingPool staging;
  bool shares_gl;
} Context;

extern const Type context_type;

Context *next_context(Call *call, Words *words);
// Fails unless the device is one of the context's.
bool context_check_device(Call *call, const Context *context, const Device *device);
