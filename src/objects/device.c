#include "device.h"

#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../bind/query.h"
#include "methods.h"

static void destroy(Object *object) {
  Device *device = (Device *)object;
  if (object->parent) (void)cl.clReleaseDevice(device->handle);
}

// The driver gives pointers to its own texts, which JS could not follow. They become one text, with
// a space after each.
static cl_int query_names(cl_device_id device, Query *query) {
  enum { MOST_NAMES = 1024 };
  const char *names[MOST_NAMES];
  size_t size = 0;
  query->routine = "clGetDeviceInfo";
  cl_int status = cl.clGetDeviceInfo(device, query->code, sizeof names, names, &size);
  size_t used = 0;
  for (size_t i = 0; status == CL_SUCCESS && i < size / sizeof *names; i++) {
    if (used < query->size)
      snprintf((char *)query->value + used, query->size - used, "%s ", names[i]);
    used += strlen(names[i]) + 1;
  }
  if (query->size_out) *query->size_out = used + 1;
  return status;
}

static cl_int query(Call *call, Object *object, Query *query) {
  cl_device_id device = ((Device *)object)->handle;
  bool gives_pointers = query->code == CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS ||
                        query->code == CL_DEVICE_SPIRV_EXTENSIONS;
  return gives_pointers ? query_names(device, query) : QUERY(query, clGetDeviceInfo, device);
}

const Type device_type = {.name = "Device", .destroy = destroy, .query = query};

static void read_work_item_sizes(Device *device) {
  size_t sizes[16] = {1, 1, 1};
  (void)cl.clGetDeviceInfo(device->handle, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes,
                           NULL);
  for (int i = 0; i < 3; i++) device->max_work_item_sizes[i] = sizes[i];
}

Device *device_create(Call *call, cl_platform_id platform, cl_device_id handle, Device *parent) {
  Device *device = object_create(call, &device_type, sizeof *device, parent);
  if (!device) return NULL;
  device->handle = handle;
  device->platform = platform;
  support_detect(&device->support, platform, handle);
  device->quirks = quirks_of(platform, handle);
  device->compute_units = (size_t)query_number(handle, CL_DEVICE_MAX_COMPUTE_UNITS);
  device->shares_host_memory = query_number(handle, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  device->runs_in_enqueue =
      device->quirks & QUIRK_PRIVATE_MEMORY_ON_STACK && device->compute_units == 1;
  int version = device->support.version;
  device->has_non_uniform_groups =
      version >= 30 ? query_number(handle, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0
                    : version >= 20;
  device->suggest_local_size = support_find_suggester(&device->support, platform);
  device->local_memory_size = query_number(handle, CL_DEVICE_LOCAL_MEM_SIZE);
  device->max_global_size =
      query_number(handle, CL_DEVICE_ADDRESS_BITS) == 32 ? UINT32_MAX : SIZE_MAX - 1;
  read_work_item_sizes(device);
  return device;
}

void next_devices(Call *call, Words *words, DeviceList *list) {
  size_t count = next_count(call, words);
  if (count == 0) call_fail(call, FAILURE_RANGE, "Expected at least one device");
  list->items = call_allocate(call, count, sizeof(Device *));
  list->handles = call_allocate(call, count, sizeof(cl_device_id));
  while (!call->failure && list->count < count) {
    Device *device = next_object(call, words, &device_type, NULL);
    if (!device) return;
    if (device_list_find(list, device, NULL)) {
      call_fail(call, FAILURE_TYPE, "A device is listed twice");
    } else if (list->count && device->platform != list->items[0]->platform) {
      call_fail(call, FAILURE_TYPE, "The devices of a context must be of one platform");
    }
    list->handles[list->count] = device->handle;
    list->items[list->count++] = object_retain(device);
  }
}

void device_list_free(DeviceList *list) {
  for (size_t i = 0; i < list->count; i++) object_release(list->items[i]);
  free(list->items);
  free(list->handles);
}

bool device_list_find(const DeviceList *list, const Device *device, size_t *index) {
  for (size_t i = 0; i < list->count; i++) {
    if (list->items[i] != device) continue;
    if (index) *index = i;
    return true;
  }
  return false;
}

// Reads [scheme, count, values...] as a property list, which the caller frees.
static cl_device_partition_property *next_partition(Call *call, Words *words,
                                                    const Device *device) {
  size_t scheme = next_size(call, words);
  size_t count = next_count(call, words);
  // One zero ends a list of counts, and another the properties.
  cl_device_partition_property *properties = call_allocate(call, count + 3, sizeof *properties);
  if (!properties) return NULL;
  bool by_affinity = scheme == CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN;
  bool known = scheme == CL_DEVICE_PARTITION_BY_COUNTS
                   ? count > 0
                   : count == 1 && (by_affinity || scheme == CL_DEVICE_PARTITION_EQUALLY);
  if (!known) call_fail(call, FAILURE_RANGE, "Expected a way to partition the device");

  properties[0] = (cl_device_partition_property)scheme;
  size_t available = query_number(device->handle, CL_DEVICE_MAX_COMPUTE_UNITS);
  size_t total = 0;
  for (size_t i = 0; i < count && !call->failure; i++) {
    size_t value = next_size(call, words);
    properties[i + 1] = (cl_device_partition_property)value;
    total += value;
    if (!by_affinity && (value == 0 || total > available)) {
      call_fail(call, FAILURE_RANGE,
                "Expected sub-devices of at least 1 compute unit, and at most the device's %zu in "
                "all, but received %zu",
                available, value ? total : 0);
    }
  }
  return properties;
}

// ([device, scheme, count, values...]): the handles of the sub-devices.
static napi_value partition(Call *call) {
  Words words = argument_words(call, 0);
  Device *device = next_object(call, &words, &device_type, NULL);
  if (!device || !call_require(call, &device->support, NEED_clCreateSubDevices) ||
      !call_require(call, &device->support, NEED_clReleaseDevice)) {
    return NULL;
  }
  cl_device_partition_property *properties = next_partition(call, &words, device);
  cl_uint count = 0;
  if (!call->failure) {
    call_driver(call, cl.clCreateSubDevices(device->handle, properties, 0, NULL, &count),
                "clCreateSubDevices");
  }
  cl_device_id *handles = call_allocate(call, count, sizeof(cl_device_id));
  bool made =
      handles &&
      call_driver(call, cl.clCreateSubDevices(device->handle, properties, count, handles, NULL),
                  "clCreateSubDevices");
  napi_value list = make_list(call);
  for (cl_uint i = 0; made && i < count; i++) {
    Device *part = device_create(call, device->platform, handles[i], device);
    if (!part) (void)cl.clReleaseDevice(handles[i]);
    list_set(call, list, i, handle_return(call, part));
  }
  free(handles);
  free(properties);
  return list;
}

// (device, withDeviceTime): { device, host } in nanoseconds.
static napi_value read_timers(Call *call) {
  Device *device = argument_object(call, 0, &device_type);
  bool both = argument_flag(call, 1);
  Need need = both ? NEED_clGetDeviceAndHostTimer : NEED_clGetHostTimer;
  if (!device || !call_require(call, &device->support, need)) return NULL;
  cl_ulong device_time = 0;
  cl_ulong host_time = 0;
  call_driver(call,
              both ? cl.clGetDeviceAndHostTimer(device->handle, &device_time, &host_time)
                   : cl.clGetHostTimer(device->handle, &host_time),
              need_name(need));
  napi_value record = make_record(call);
  record_set(call, record, "device", make_bigint(call, device_time));
  record_set(call, record, "host", make_bigint(call, host_time));
  return record;
}

// (device, name of an entry point): throws unless the device can take it.
static napi_value require(Call *call) {
  Device *device = argument_object(call, 0, &device_type);
  char *name = argument_text(call, 1);
  Need need;
  if (!call->failure && support_find_need(name, &need)) call_require(call, &device->support, need);
  else call_fail(call, FAILURE_TYPE, "The addon expected the name of an entry point");
  free(name);
  return NULL;
}

const Method device_methods[] = {
    {"partition", partition}, {"readTimers", read_timers}, {"require", require}, {0}};
