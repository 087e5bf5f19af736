// A program never changes once JS has it: each build, compile or link makes a new one. So no thread
// can find one half built, and kernels keep the code that they were made from.
#pragma once

#include "context.h"

enum { MAX_PROGRAM_DEVICES = 256 };

typedef struct KernelCode KernelCode;
typedef struct Functions Functions;

typedef struct {
  Object object;
  Context *context;
  cl_program handle;
  DeviceList devices;
  cl_device_id driver_devices[MAX_PROGRAM_DEVICES];
  size_t driver_device_count;
  KernelCode *kernels;
  cl_uint kernel_count;
  // A list, with an item for each device whose work-group functions the cache looks after.
  Functions *_Atomic functions;
} Program;

extern const Type program_type;

// Asks the driver which devices it takes the program to have.
void program_read_devices(Program *program);
// What the driver calls `devices.items[index]` when asked about this program.
cl_device_id program_device_id(const Program *program, size_t index);
// Fails unless the device is one of the program's.
bool program_find_device(Call *call, const Program *program, const void *device, size_t *index);
