#pragma once

#include "../bind/object.h"

typedef struct Device {
  // A sub-device's parent is the device that it was cut from. The others last as long as the
  // process.
  Object object;
  cl_device_id handle;
  cl_platform_id platform;
  Support support;
  unsigned quirks;
  bool shares_host_memory;
  // PoCL's device with one core runs kernels on the thread that enqueues them.
  bool runs_in_enqueue;
  // The last work-group of a dimension may be smaller, if the program allows that too.
  bool has_non_uniform_groups;
  // NULL if it has none.
  SuggestLocalSize suggest_local_size;
  size_t compute_units;
  size_t max_work_item_sizes[3];
  size_t max_global_size;
  cl_ulong local_memory_size;
} Device;

typedef struct {
  Device **items;
  cl_device_id *handles;
  cl_uint count;
} DeviceList;

extern const Type device_type;

// `call` is NULL off the JS thread.
Device *device_create(Call *call, cl_platform_id platform, cl_device_id handle, Device *parent);

// Reads a count and that many different devices, at least one, and keeps them alive.
void next_devices(Call *call, Words *words, DeviceList *list);
void device_list_free(DeviceList *list);
bool device_list_find(const DeviceList *list, const Device *device, size_t *index);
