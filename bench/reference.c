// The benchmark's work in plain C. Prints seconds for each unit, as JSON.
//   reference DEVICE                  launches, requests and transfers
//   reference DEVICE SOURCE BINARY    a start from BINARY, which it makes from SOURCE if missing
//   reference DEVICE OPTIONS SOURCE BINARY SOURCE BINARY...    the same for a set of programs
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../src/process/opencl.h"

enum {
  LAUNCHES = 20000,
  WAITS = 5000,
  REQUESTS = 5120,
  REQUEST_INTS = 16384,
  LARGE_INTS = 64 << 20,
  MAX_PROGRAMS = 4096,
  MAX_KERNELS = 4096,
};

#define CHECK(condition)                                                                           \
  if (!(condition)) fail(__LINE__)
#define CALL(call) CHECK((call) == CL_SUCCESS)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem counter;
static cl_mem large;
static int launched;
static int input[REQUEST_INTS];
static int outputs[64][REQUEST_INTS];
static int *array;

_Noreturn static void fail(int line) {
  fprintf(stderr, "reference.c:%d failed\n", line);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void open_device(const char *wanted) {
  cl_platform_id platforms[16];
  cl_uint platform_count = 0;
  CALL(clGetPlatformIDs(16, platforms, &platform_count));
  for (cl_uint p = 0; p < platform_count && !device; p++) {
    cl_device_id devices[64];
    cl_uint count = 0;
    clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &count);
    for (cl_uint d = 0; d < count && !device; d++) {
      char name[256];
      CALL(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL));
      if (strstr(name, wanted)) device = devices[d];
    }
  }
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  CHECK(queue);
}

static void use_kernel(cl_program program, const char *name) {
  kernel = clCreateKernel(program, name, NULL);
  counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 64 * sizeof(int), outputs[0], NULL);
}

static void launch(cl_mem buffer, size_t global, const void *value, cl_event *event) {
  CALL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
  CALL(clSetKernelArg(kernel, 1, 4, value));
  CALL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, event));
}

// Waits after each `width` launches.
static void launches(int count, int width) {
  for (int i = 1; i <= count; i++, launched++) {
    launch(counter, 64, &(int){1}, NULL);
    if (i % width == 0) CALL(clFinish(queue));
  }
}

// The least that a wait which does not block its thread can cost: an event, polled.
static void polled_launches(int count, int unused) {
  for (int i = 0; i < count; i++, launched++) {
    cl_event event;
    launch(counter, 64, &(int){1}, &event);
    CALL(clFlush(queue));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE;) {
      CALL(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
    CALL(clReleaseEvent(event));
  }
}

static void requests(int count, int width) {
  for (int done = 0; done < count; done += width) {
    cl_mem buffers[64];
    for (int i = 0; i < width; i++) {
      buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof input, input, NULL);
      launch(buffers[i], REQUEST_INTS, &(int){done + i}, NULL);
      CALL(clEnqueueReadBuffer(queue, buffers[i], CL_FALSE, 0, sizeof input, outputs[i], 0, NULL,
                               NULL));
    }
    CALL(clFinish(queue));
    for (int i = 0; i < width; i++) {
      CALL(clReleaseMemObject(buffers[i]));
      CHECK(outputs[i][9] == 9 + done + i);
    }
  }
}

static void transfer(int count, int writes) {
  size_t size = LARGE_INTS * sizeof(int);
  CALL(writes ? clEnqueueWriteBuffer(queue, large, CL_FALSE, 0, size, array, 0, NULL, NULL)
              : clEnqueueReadBuffer(queue, large, CL_FALSE, 0, size, array, 0, NULL, NULL));
  CALL(clFinish(queue));
}

static int compare(const void *a, const void *b) { return *(double *)a > *(double *)b ? 1 : -1; }

// The first run warms up, and the median of the next three counts.
static void measure(const char *name, void (*work)(int, int), int units, int setting) {
  static char separator = '{';
  double times[4];
  for (int run = 0; run < 4; run++) {
    double start = now();
    work(units, setting);
    times[run] = (now() - start) / units;
  }
  qsort(times + 1, 3, sizeof *times, compare);
  printf("%c\"%s\":%g", separator, name, times[2]);
  separator = ',';
}

static void measure_transfers(const char *write_name, const char *read_name, int value) {
  CHECK(array);
  for (int i = 0; i < LARGE_INTS; i++) array[i] = value;
  measure(write_name, transfer, 1, 1);
  memset(array, 0, LARGE_INTS * sizeof(int));
  measure(read_name, transfer, 1, 0);
  for (int i = 0; i < LARGE_INTS; i += 1021) CHECK(array[i] == value);
}

static void measure_work(void) {
  const char *source = "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CALL(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  use_kernel(program, "add");
  measure("launches", launches, LAUNCHES, LAUNCHES);
  measure("awaited", launches, WAITS, 1);
  measure("polled", polled_launches, WAITS, 0);
  CALL(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof(int), outputs[0], 0, NULL, NULL));
  CHECK(outputs[0][0] == launched);
  for (int i = 0; i < REQUEST_INTS; i++) input[i] = i;
  measure("request1", requests, REQUESTS, 1);
  measure("request64", requests, REQUESTS, 64);

  size_t size = LARGE_INTS * sizeof(int);
  large = clCreateBuffer(context, 0, size, NULL, NULL);
  cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL);
  array = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL,
                             NULL, NULL);
  measure_transfers("pinnedWrite", "pinnedRead", 1);
  array = malloc(size);
  measure_transfers("ordinaryWrite", "ordinaryRead", 2);
  puts("}");
}

static char bytes[256 << 20];

static cl_program build(const char *source_path, const char *binary_path, const char *options) {
  const char *text = bytes;
  FILE *binary = fopen(binary_path, "rb");
  FILE *file = binary ? binary : fopen(source_path, "rb");
  CHECK(file);
  size_t length = fread(bytes, 1, sizeof bytes, file);
  CHECK(fclose(file) == 0);
  cl_program program = binary ? clCreateProgramWithBinary(context, 1, &device, &length,
                                                          (const unsigned char **)&text, NULL, NULL)
                              : clCreateProgramWithSource(context, 1, &text, &length, NULL);
  CALL(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  return program;
}

static void save_if_missing(cl_program program, const char *binary_path) {
  FILE *file = fopen(binary_path, "wbx");
  if (!file) return;
  size_t length = 0;
  CALL(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL));
  CHECK(length <= sizeof bytes);
  CALL(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(char *), &(char *){bytes}, NULL));
  CHECK(fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}

static void measure_start(double start, const char *source_path, const char *binary_path) {
  cl_program program = build(source_path, binary_path, "");
  use_kernel(program, "k0");
  float result = 2;
  launch(counter, 64, &result, NULL);
  CALL(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
  printf("{\"ms\":%g,\"result\":%g}\n", (now() - start) * 1000, result);
  save_if_missing(program, binary_path);
}

// `paths` holds a source and a binary for each program.
static void measure_set(double start, const char *options, int count, char **paths) {
  static cl_program programs[MAX_PROGRAMS];
  static cl_kernel kernels[MAX_KERNELS];
  CHECK(count <= MAX_PROGRAMS);
  cl_uint kernel_count = 0;
  for (int i = 0; i < count; i++) {
    cl_uint made = 0;
    programs[i] = build(paths[2 * i], paths[2 * i + 1], options);
    CALL(clCreateKernelsInProgram(programs[i], MAX_KERNELS, kernels, &made));
    kernel_count += made;
  }
  printf("{\"ms\":%g,\"kernels\":%u}\n", (now() - start) * 1000, kernel_count);
  for (int i = 0; i < count; i++) save_if_missing(programs[i], paths[2 * i + 1]);
}

int main(int count, char **arguments) {
  double start = now();
  CHECK(count == 2 || count == 4 || (count > 4 && count % 2));
  open_device(arguments[1]);
  if (count == 2) measure_work();
  else if (count == 4) measure_start(start, arguments[2], arguments[3]);
  else measure_set(start, arguments[2], (count - 3) / 2, arguments + 3);
  return 0;
}
