#include "program.h"

#include <stdlib.h>

#include "../bind/handles.h"
#include "../bind/query.h"
#include "../schedule/jobs.h"
#include "functions.h"
#include "methods.h"
#include "obstacles.h"

static void destroy(Object *object) {
  Program *program = (Program *)object;
  functions_destroy(program);
  kernels_destroy(program);
  if (program->handle) (void)cl.clReleaseProgram(program->handle);
  device_list_free(&program->devices);
  free(program->compile_folder);
}

static cl_int query(Call *call, Object *object, Query *query) {
  Program *program = (Program *)object;
  if (query->code == CL_PROGRAM_BINARIES || query->code == CL_PROGRAM_BINARY_SIZES) {
    call_fail(call, FAILURE_RANGE, "This query can take seconds: use getBinaries()");
    return CL_SUCCESS;
  }
  if (!query->device) return QUERY(query, clGetProgramInfo, program->handle);
  size_t index;
  if (!program_find_device(call, program, query->device, &index)) return CL_SUCCESS;
  return QUERY(query, clGetProgramBuildInfo, program->handle, program_device_id(program, index));
}

const Type program_type = {.name = "Program", .destroy = destroy, .query = query};

bool program_find_device(Call *call, const Program *program, const void *device, size_t *index) {
  if (!call->failure && !device_list_find(&program->devices, device, index)) {
    call_fail(call, FAILURE_TYPE, "The program was not built for this device");
  }
  return !call->failure;
}

// Drivers order a program's devices as they like, and PoCL lists a sub-device as its parent.
static size_t driver_index(const Program *program, size_t index) {
  for (const Object *at = &program->devices.items[index]->object; at; at = at->parent) {
    for (size_t i = 0; i < program->driver_device_count; i++) {
      if (program->driver_devices[i] == ((const Device *)at)->handle) return i;
    }
  }
  return SIZE_MAX;
}

cl_device_id program_device_id(const Program *program, size_t index) {
  size_t found = driver_index(program, index);
  return found == SIZE_MAX ? program->devices.handles[index] : program->driver_devices[found];
}

void program_read_devices(Program *program) {
  size_t size = 0;
  if (cl.clGetProgramInfo(program->handle, CL_PROGRAM_DEVICES, sizeof program->driver_devices,
                          program->driver_devices, &size) == CL_SUCCESS) {
    program->driver_device_count = size / sizeof(cl_device_id);
  }
}

typedef struct {
  Job job;
  size_t sizes[MAX_PROGRAM_DEVICES];
  unsigned char *binaries[MAX_PROGRAM_DEVICES];
} Export;

static void run_export(Job *job) {
  Export *export = (Export *)job;
  const Program *program = (Program *)job->task.object.parent;
  if (!task_check_reason(&job->task, obstacle_to_export(program), "clGetProgramInfo")) return;
  size_t count = program->driver_device_count;
  cl_int status = cl.clGetProgramInfo(program->handle, CL_PROGRAM_BINARY_SIZES,
                                      count * sizeof(size_t), export->sizes, NULL);
  for (size_t i = 0; i < count && status == CL_SUCCESS; i++) {
    export->binaries[i] = calloc(export->sizes[i] + 1, 1);
    if (!export->binaries[i]) status = CL_OUT_OF_HOST_MEMORY;
  }
  if (status == CL_SUCCESS) {
    status = cl.clGetProgramInfo(program->handle, CL_PROGRAM_BINARIES, count * sizeof(void *),
                                 export->binaries, NULL);
  }
  task_check(&job->task, status, "clGetProgramInfo");
}

static napi_value export_result(Call *call, Task *task) {
  const Export *export = (Export *)task;
  const Program *program = (Program *)task->object.parent;
  if (task->status) return NULL;
  napi_value list = make_list(call);
  for (size_t i = 0; i < program->devices.count; i++) {
    size_t at = driver_index(program, i);
    list_set(call, list, i,
             at == SIZE_MAX ? make_bytes(call, "", 0)
                            : make_bytes(call, export->binaries[at], export->sizes[at]));
  }
  return list;
}

static void dispose_export(Task *task) {
  for (size_t i = 0; i < MAX_PROGRAM_DEVICES; i++) free(((Export *)task)->binaries[i]);
}

// (program): a task that gives an ArrayBuffer for each of the program's devices.
static napi_value export_binaries(Call *call) {
  Job *job = job_create(call, sizeof(Export), argument_object(call, 0, &program_type), run_export);
  if (!job) return NULL;
  job->task.result = export_result;
  job->task.dispose = dispose_export;
  return job_start(call, job);
}

const Method program_methods[] = {{"exportBinaries", export_binaries}, {0}};
