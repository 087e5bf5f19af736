// A program never changes once JS has it: each build, compile or link makes a new one. So no thread
// can find one half built, and kernels keep the code that they were made from.
#pragma once

#include "context.h"

enum { MAX_PROGRAM_DEVICES = 256 };

// What a program is made from, and so what the parts of its build are.
typedef enum {
  FORM_SOURCE,   // the source
  FORM_BINARY,   // one binary for each device
  FORM_IL,       // the module, then for each constant its 32-bit id followed by its value
  FORM_BUILT_IN, // the names, with semicolons between
  FORM_PROGRAMS, // none: it links other programs
  FORM_COUNT,
} Form;
typedef enum { BUILD_STEP_CREATE, BUILD_STEP_COMPILE, BUILD_STEP_BUILD } BuildStep;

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
  // Where the driver's compiler writes, if it may end the process when it cannot. Else NULL.
  char *compile_folder;
  // The driver has what it needs to compile at a launch.
  bool can_compile_at_launch;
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
