// The job that makes a program: creates it from its input, then builds, compiles or links it.
#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../memory/parts.h"
#include "../process/stdout.h"
#include "../schedule/jobs.h"
#include "binary_check.h"
#include "kernel.h"
#include "methods.h"
#include "obstacles.h"

enum { PROGRAM_WEIGHT = 512 << 10, CONSTANT_ID_BYTES = 4 };

typedef struct {
  Job job;
  Form form;
  BuildStep step;
  char *options;
  char *link_options;
  Parts parts;
  Program **inputs;
  cl_program *input_handles;
  size_t input_count;
  char *logs[MAX_PROGRAM_DEVICES];
} Build;

static Program *program_of(const Build *build) { return (Program *)build->job.task.object.parent; }

static bool check(Build *build, cl_int status, const char *routine) {
  return task_check(&build->job.task, status, routine);
}

static void set_constants(Build *build, cl_program handle) {
  for (size_t i = 1; i < build->parts.count; i++) {
    cl_uint id;
    memcpy(&id, build->parts.items[i], sizeof id);
    cl_int status =
        cl.clSetProgramSpecializationConstant(handle, id, build->parts.sizes[i] - CONSTANT_ID_BYTES,
                                              build->parts.items[i] + CONSTANT_ID_BYTES);
    check(build, status, "clSetProgramSpecializationConstant");
  }
}

static cl_program link_programs(Build *build, size_t count, const cl_program *inputs) {
  const Program *program = program_of(build);
  cl_int status = CL_SUCCESS;
  // After a failed link there may still be a program, for the sake of its log.
  cl_program linked = cl.clLinkProgram(program->context->state.handle, program->devices.count,
                                       program->devices.handles, build->link_options,
                                       (cl_uint)count, inputs, NULL, NULL, &status);
  check(build, status, "clLinkProgram");
  return linked;
}

static cl_program create(Build *build) {
  const DeviceList *devices = &program_of(build)->devices;
  cl_context context = program_of(build)->context->state.handle;
  cl_int status = CL_SUCCESS;
  cl_program handle = NULL;
  switch (build->form) {
  case FORM_SOURCE:
    handle =
        cl.clCreateProgramWithSource(context, 1, (const char **)build->parts.items, NULL, &status);
    return check(build, status, "clCreateProgramWithSource") ? handle : NULL;
  case FORM_BINARY:
    handle =
        cl.clCreateProgramWithBinary(context, devices->count, devices->handles, build->parts.sizes,
                                     (const unsigned char **)build->parts.items, NULL, &status);
    return check(build, status, "clCreateProgramWithBinary") ? handle : NULL;
  case FORM_IL:
    handle =
        cl.clCreateProgramWithIL(context, build->parts.items[0], build->parts.sizes[0], &status);
    if (!check(build, status, "clCreateProgramWithIL")) return NULL;
    set_constants(build, handle);
    return handle;
  case FORM_BUILT_IN:
    handle = cl.clCreateProgramWithBuiltInKernels(context, devices->count, devices->handles,
                                                  build->parts.items[0], &status);
    return check(build, status, "clCreateProgramWithBuiltInKernels") ? handle : NULL;
  default:
    return link_programs(build, build->input_count, build->input_handles);
  }
}

static void compile(Build *build, const Program *program) {
  cl_int status =
      cl.clCompileProgram(program->handle, program->devices.count, program->devices.handles,
                          build->options, 0, NULL, NULL, NULL, NULL);
  check(build, status, "clCompileProgram");
}

static bool needs_linking(const Program *program) {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  if (!supports(&program->context->support, NEED_clLinkProgram)) return false;
  (void)cl.clGetProgramBuildInfo(program->handle, program_device_id(program, 0),
                                 CL_PROGRAM_BINARY_TYPE, sizeof type, &type, NULL);
  return type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY;
}

static void make_executable(Build *build, Program *program) {
  // PoCL "builds" the binary of a compiled object into a program without kernels.
  if (build->form == FORM_BINARY && needs_linking(program)) {
    cl_program object = program->handle;
    program->handle = link_programs(build, 1, &object);
    (void)cl.clReleaseProgram(object);
    return;
  }
  cl_int status = cl.clBuildProgram(program->handle, program->devices.count,
                                    program->devices.handles, build->options, NULL, NULL);
  // Some drivers take any bytes at first, and find out here.
  if (build->form == FORM_BINARY && status == CL_BUILD_PROGRAM_FAILURE) status = CL_INVALID_BINARY;
  check(build, status, "clBuildProgram");
}

// NULL if the driver has none to give.
static char *read_log(const Program *program, size_t index) {
  cl_device_id device = program_device_id(program, index);
  size_t size = 0;
  (void)cl.clGetProgramBuildInfo(program->handle, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = size ? calloc(size + 1, 1) : NULL;
  if (log)
    (void)cl.clGetProgramBuildInfo(program->handle, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  return log;
}

static bool check_obstacles(Build *build) {
  const Program *program = program_of(build);
  // A binary is only unpacked, and PoCL reports it if that fails.
  if (build->form == FORM_BINARY) return true;
  size_t bytes = build->parts.count ? build->parts.sizes[0] : 0;
  return task_check_reason(&build->job.task, obstacle_to_build(program, bytes), "clBuildProgram");
}

static void run_build(Job *job) {
  Build *build = (Build *)job;
  Program *program = program_of(build);
  if (!check_obstacles(build)) return;
  program->handle = create(build);
  if (job->task.status == CL_SUCCESS && build->form != FORM_PROGRAMS) {
    program_read_devices(program);
    if (build->step == BUILD_STEP_COMPILE) compile(build, program);
    // Built-in kernels need no build by the letter of OpenCL, but do on PoCL.
    if (build->step == BUILD_STEP_BUILD) make_executable(build, program);
  }
  if (!program->handle) return;
  program_read_devices(program);
  if (build->step == BUILD_STEP_CREATE) return;
  for (size_t i = 0; i < program->devices.count; i++) build->logs[i] = read_log(program, i);
  if (job->task.status == CL_SUCCESS && build->step == BUILD_STEP_BUILD &&
      !needs_linking(program)) {
    kernels_load(program, &job->task);
  }
}

// { logs }, and if the driver made a program, even one that failed, { handle, kernelNames }.
static napi_value build_result(Call *call, Task *task) {
  const Build *build = (Build *)task;
  Program *program = program_of(build);
  napi_value record = make_record(call);
  napi_value logs = make_list(call);
  for (size_t i = 0; i < program->devices.count; i++) {
    list_set(call, logs, i, make_text(call, build->logs[i]));
  }
  record_set(call, record, "logs", logs);
  if (!program->handle) return record;

  napi_value names = make_list(call);
  for (size_t i = 0; i < program->kernel_count; i++) {
    list_set(call, names, i, make_text(call, program->kernels[i].name));
  }
  record_set(call, record, "kernelNames", names);
  record_set(call, record, "handle", handle_return(call, object_retain(program)));
  return record;
}

static void dispose_build(Task *task) {
  Build *build = (Build *)task;
  for (size_t i = 0; i < build->input_count; i++) object_release(build->inputs[i]);
  for (size_t i = 0; i < MAX_PROGRAM_DEVICES; i++) free(build->logs[i]);
  parts_free(&build->parts);
  free(build->inputs);
  free(build->input_handles);
  free(build->options);
  free(build->link_options);
}

static void next_inputs(Call *call, Words *words, Build *build) {
  size_t count = next_count(call, words);
  build->inputs = call_allocate(call, count, sizeof(Program *));
  build->input_handles = call_allocate(call, count, sizeof(cl_program));
  while (!call->failure && build->input_count < count) {
    Program *input = next_object(call, words, &program_type, build->job.task.object.context_state);
    if (!input) return;
    build->input_handles[build->input_count] = input->handle;
    build->inputs[build->input_count++] = object_retain(input);
  }
}

static void check_binary(Call *call, const void *data, size_t size) {
  const char *damage = call->failure ? NULL : binary_damage(data, size);
  if (!damage) return;
  call_fail(call, FAILURE_DRIVER, "%s", damage);
  call->status = CL_INVALID_BINARY;
  call->routine = "clCreateProgramWithBinary";
}

static bool has_its_parts(const Build *build) {
  switch (build->form) {
  case FORM_SOURCE:
    return build->parts.count == 1 && build->parts.items[0][0];
  case FORM_BINARY:
    return build->parts.count == program_of(build)->devices.count;
  case FORM_IL:
    for (size_t i = 1; i < build->parts.count; i++) {
      if (build->parts.sizes[i] <= CONSTANT_ID_BYTES) return false;
    }
    return build->parts.count > 0;
  case FORM_BUILT_IN:
    return build->parts.count == 1;
  case FORM_PROGRAMS:
    return build->input_count > 0 && build->step == BUILD_STEP_BUILD;
  default:
    return false;
  }
}

static void check_build(Call *call, const Build *build) {
  static const Need creators[FORM_COUNT] = {
      NEED_clCreateProgramWithSource, NEED_clCreateProgramWithBinary, NEED_clCreateProgramWithIL,
      NEED_clCreateProgramWithBuiltInKernels, NEED_clLinkProgram};
  const Program *program = program_of(build);
  if (call->failure) return;
  if (!has_its_parts(build) || program->context->devices.count > MAX_PROGRAM_DEVICES) {
    call_fail(call, FAILURE_TYPE, "The addon expected the parts of a program");
    return;
  }
  for (size_t i = 0; i < program->devices.count; i++) {
    const Device *device = program->devices.items[i];
    context_check_device(call, program->context, device);
    call_require(call, &device->support, creators[build->form]);
    if (build->step == BUILD_STEP_COMPILE)
      call_require(call, &device->support, NEED_clCompileProgram);
    if (build->form == FORM_IL && build->parts.count > 1) {
      call_require(call, &device->support, NEED_clSetProgramSpecializationConstant);
    }
    if (build->form == FORM_BINARY)
      check_binary(call, build->parts.items[i], build->parts.sizes[i]);
  }
  if (build->form == FORM_IL) check_binary(call, build->parts.items[0], build->parts.sizes[0]);
}

// ([context, count, devices..., form, step, key, links late, count, sizes..., count, programs...],
//  parts, options, the linker's options, the compiler's folder or ''): a task. Builds with one key
// run one after another, so that all but the first find their result in the driver's own cache.
static napi_value start_build(Call *call) {
  Words words = argument_words(call, 0);
  Bytes bytes = argument_bytes(call, 1);
  Context *context = next_context(call, &words);
  Program *program = object_create(call, &program_type, sizeof *program, context);
  if (!program) return NULL;
  program->context = context;
  program->object.weight = PROGRAM_WEIGHT;
  next_devices(call, &words, &program->devices);
  Build *build = job_create(call, sizeof *build, program, run_build);
  object_release(program);
  if (!build) return NULL;

  build->job.task.result = build_result;
  build->job.task.dispose = dispose_build;
  build->form = (Form)next_size(call, &words);
  build->step = (BuildStep)next_size(call, &words);
  build->job.key = next_size(call, &words);
  program->can_compile_at_launch = next_size(call, &words);
  build->options = argument_text(call, 2);
  build->link_options = argument_text(call, 3);
  char *folder = argument_text(call, 4);
  if (folder && *folder) program->compile_folder = folder;
  else free(folder);
  next_parts(call, &words, bytes, &build->parts);
  next_inputs(call, &words, build);
  check_build(call, build);
  return job_start(call, &build->job);
}

// (bytes): throws if they are a damaged binary.
static napi_value check_bytes(Call *call) {
  Bytes bytes = argument_bytes(call, 0);
  check_binary(call, bytes.data, bytes.length);
  return NULL;
}

static napi_value expect_printf(Call *call) {
  stdout_expect_printf();
  return NULL;
}

const Method build_methods[] = {{"expectPrintf", expect_printf},
                                {"startBuild", start_build},
                                {"checkBinary", check_bytes},
                                {0}};
