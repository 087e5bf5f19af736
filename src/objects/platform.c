// Loads the drivers once for the whole process, and lists their platforms and devices.
#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../bind/query.h"
#include "../bind/reaper.h"
#include "../cache/variables.h"
#include "../process/exit.h"
#include "../process/signals.h"
#include "../schedule/jobs.h"
#include "device.h"
#include "methods.h"

enum { MAX_PLATFORMS = 64, MAX_DEVICES = 256 };

typedef struct {
  Object object;
  cl_platform_id handle;
  Device *devices[MAX_DEVICES];
  cl_uint device_count;
} Platform;

static cl_int query(Call *call, Object *object, Query *query) {
  return QUERY(query, clGetPlatformInfo, ((Platform *)object)->handle);
}

static const Type platform_type = {.name = "Platform", .destroys_inline = true, .query = query};

static OsMutex lock = OS_MUTEX_INIT;
static bool loaded;
static const char *loader_failure;
static Platform *platforms[MAX_PLATFORMS];
static cl_uint platform_count;

// A platform that fails to list devices has none, and does not hide the other platforms.
static void add_platform(cl_platform_id handle) {
  Platform *platform = object_create(NULL, &platform_type, sizeof *platform, NULL);
  if (!platform) return;
  platform->handle = handle;
  platforms[platform_count++] = platform;

  // "All" leaves out custom devices.
  static const cl_device_type types[] = {CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM};
  for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
    cl_device_id ids[MAX_DEVICES];
    cl_uint count = 0;
    if (cl.clGetDeviceIDs(handle, types[t], MAX_DEVICES, ids, &count) != CL_SUCCESS) continue;
    for (cl_uint i = 0; i < count && i < MAX_DEVICES && platform->device_count < MAX_DEVICES; i++) {
      bool known = false;
      for (cl_uint j = 0; j < platform->device_count; j++) {
        known |= platform->devices[j]->handle == ids[i];
      }
      Device *device = known ? NULL : device_create(NULL, handle, ids[i], NULL);
      if (device) platform->devices[platform->device_count++] = device;
    }
  }
}

// Khronos's loader splits OCL_ICD_FILENAMES in place, which would leave child processes with only
// the first driver.
static cl_uint list_platform_ids(cl_platform_id ids[MAX_PLATFORMS]) {
  char *variable = getenv("OCL_ICD_FILENAMES");
  size_t length = variable ? strlen(variable) : 0;
  char *whole = length ? malloc(length + 1) : NULL;
  if (whole) memcpy(whole, variable, length + 1);
  cl_uint count = 0;
  if (cl.clGetPlatformIDs(MAX_PLATFORMS, ids, &count) != CL_SUCCESS) count = 0;
  if (whole && getenv("OCL_ICD_FILENAMES") == variable && strlen(variable) != length) {
    memcpy(variable, whole, length + 1);
  }
  free(whole);
  return count;
}

static void load_drivers(const char *library) {
  os_lock(&lock);
  if (!loaded) {
    loaded = true;
    // PoCL has no devices for a thread that asks while another is starting it.
    uintptr_t among_copies = os_process_lock();
    signals_guard_begin();
    os_kernel_stacks_begin();
    loader_failure = reaper_start() ? loader_open(library) : "there is no memory";
    cl_platform_id ids[MAX_PLATFORMS];
    cl_uint count = loader_failure ? 0 : list_platform_ids(ids);
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) add_platform(ids[i]);
    os_kernel_stacks_end();
    signals_guard_end();
    os_process_unlock(among_copies);
    exit_guard_arm();
  }
  os_unlock(&lock);
}

typedef struct {
  Job job;
  char *library;
} Load;

static void run_load(Job *job) { load_drivers(((Load *)job)->library); }
static void dispose_load(Task *task) { free(((Load *)task)->library); }

// (library or ''): a task, after which `listPlatforms` returns at once.
static napi_value start_loading(Call *call) {
  Load *load = job_create(call, sizeof *load, NULL, run_load);
  if (!load) return NULL;
  load->job.task.dispose = dispose_load;
  load->library = argument_text(call, 0);
  return job_start(call, &load->job);
}

static napi_value describe(Call *call, Platform *platform) {
  napi_value devices = make_list(call);
  for (cl_uint i = 0; i < platform->device_count; i++) {
    list_set(call, devices, i, handle_return(call, object_retain(platform->devices[i])));
  }
  napi_value record = make_record(call);
  record_set(call, record, "handle", handle_return(call, object_retain(platform)));
  record_set(call, record, "devices", devices);
  return record;
}

// (library or ''): { failure, platforms: [{ handle, devices }] }
static napi_value list_platforms(Call *call) {
  char *library = argument_text(call, 0);
  if (!call->failure) load_drivers(library);
  free(library);
  if (call->failure) return NULL;
  variables_withdraw();

  napi_value list = make_list(call);
  for (cl_uint i = 0; i < platform_count; i++)
    list_set(call, list, i, describe(call, platforms[i]));
  napi_value record = make_record(call);
  record_set(call, record, "failure", make_text(call, loader_failure));
  record_set(call, record, "platforms", list);
  return record;
}

const Method platform_methods[] = {
    {"startLoading", start_loading}, {"listPlatforms", list_platforms}, {0}};
