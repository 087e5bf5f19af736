// The benchmark's starts in plain C. Prints JSON.
//   start DEVICE SOURCE BINARY    a start from BINARY, which it makes from SOURCE if missing
//   start DEVICE OPTIONS SOURCE BINARY SOURCE BINARY...    the same for a set of programs
#include "reference.h"

enum { MAX_PROGRAMS = 4096, MAX_KERNELS = 4096 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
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
  static float zeroes[64];
  cl_kernel kernel = clCreateKernel(program, "k0", NULL);
  cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeroes, zeroes, NULL);
  float result = 2;
  CALL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &x));
  CALL(clSetKernelArg(kernel, 1, sizeof result, &result));
  CALL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL));
  CALL(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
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
  CHECK(count == 4 || (count > 4 && count % 2));
  device = find_device(arguments[1]);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  if (count == 4) measure_start(start, arguments[2], arguments[3]);
  else measure_set(start, arguments[2], (count - 3) / 2, arguments + 3);
  return 0;
}
