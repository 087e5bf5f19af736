// Does the rows of plan.js in plain C. Prints the seconds of each row's step.
//   reference DEVICE ROW...
#include "../reference.h"

#include <pthread.h>
#include <stdbool.h>

enum { ITEMS = 64, WAYS = 8, WORKER_LAUNCHES = 500, PATTERN = 0x07070707, MOST_IN_A_BATCH = 20000 };
static const double SAMPLE_SECONDS = 0.04;
static const size_t START[3];

typedef struct {
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  cl_kernel add;
  cl_mem x;
} Setup;

static cl_device_id device;
static Setup own;
static cl_command_queue queue;
static cl_kernel subtract, vectors, use, sample;

static struct {
  int length;
  size_t size, pitch, shape[3], region[3];
  int *source, *target, *pinned, *svm;
  cl_mem x, y, storage, image, source_image, parts[WAYS];
  cl_command_queue queues[WAYS];
  int queue_count;
  cl_event last;
  Setup workers[WAYS];
} row;

#define SET(kernel, index, value)                                                                  \
  CALL(clSetKernelArg(kernel, index, sizeof(__typeof__(value)), &(value)))

static cl_mem create_buffer(cl_context context, size_t size, void *data) {
  cl_mem buffer = clCreateBuffer(context, data ? CL_MEM_COPY_HOST_PTR : 0, size, data, NULL);
  CHECK(buffer);
  return buffer;
}

static cl_mem create_image(void *data) {
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                         .image_width = row.shape[0],
                         .image_height = row.shape[1]};
  return clCreateImage(own.context, CL_MEM_COPY_HOST_PTR, &format, &shape, data, NULL);
}

static int *create_zeroed_svm(void) {
  int *svm = clSVMAlloc(own.context, CL_MEM_READ_WRITE, row.size, 0);
  CALL(clEnqueueSVMMemFill(queue, svm, &(int){0}, sizeof(int), row.size, 0, NULL, NULL));
  return svm;
}

static Setup set_up(void) {
  static char text[4096];
  static int zeroes[ITEMS];
  FILE *file = fopen("bench/work/kernels.cl", "rb");
  CHECK(file && fread(text, 1, sizeof text - 1, file) && fclose(file) == 0);
  Setup setup = {.context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)};
  setup.queue = clCreateCommandQueue(setup.context, device, 0, NULL);
  setup.program = clCreateProgramWithSource(setup.context, 1, &(const char *){text}, NULL, NULL);
  CALL(clBuildProgram(setup.program, 0, NULL, "", NULL, NULL));
  setup.add = clCreateKernel(setup.program, "add", NULL);
  setup.x = create_buffer(setup.context, sizeof zeroes, zeroes);
  return setup;
}

static void run(cl_command_queue on, cl_kernel kernel, size_t global, cl_event after,
                cl_event *event) {
  CALL(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &global, NULL, after != NULL,
                              after ? &after : NULL, event));
}

static cl_kernel adding_to(cl_kernel add, cl_mem x) {
  SET(add, 0, x);
  SET(add, 1, (int){1});
  return add;
}

static void launch(int i) { run(queue, adding_to(own.add, row.x), ITEMS, NULL, NULL); }

static void mixed(int i) {
  if (i % 2 == 0) {
    SET(subtract, 0, row.x);
    SET(subtract, 1, i);
    SET(subtract, 2, (int){i + 1});
  }
  run(queue, i % 2 ? adding_to(own.add, row.x) : subtract, ITEMS + 16 * (i % 3), NULL, NULL);
}

static void keyed(int i) {
  cl_int4 a = {{i, 0, 0, 3}};
  cl_float2 b = {{0.5F, -2}};
  SET(vectors, 0, row.x);
  SET(vectors, 1, a);
  SET(vectors, 2, b);
  run(queue, vectors, ITEMS, NULL, NULL);
}

static void chain(int i) {
  cl_command_queue on = row.queues[i % row.queue_count];
  cl_event before = row.last;
  run(on, adding_to(own.add, row.x), ITEMS, before, &row.last);
  if (before) CALL(clReleaseEvent(before));
  // OpenCL requires it before another queue waits for the event.
  if (row.queue_count > 1) CALL(clFlush(on));
}

static void queues(int i) {
  run(row.queues[i % WAYS], adding_to(own.add, row.parts[i % WAYS]), ITEMS, NULL, NULL);
}

static void *work(void *argument) {
  Setup *setup = argument;
  for (int i = 0; i < WORKER_LAUNCHES; i++) {
    run(setup->queue, adding_to(setup->add, setup->x), ITEMS, NULL, NULL);
  }
  CALL(clFinish(setup->queue));
  return NULL;
}

static void workers(int i) {
  pthread_t threads[WAYS];
  for (int way = 0; way < WAYS; way++)
    CHECK(!pthread_create(&threads[way], NULL, work, &row.workers[way]));
  for (int way = 0; way < WAYS; way++) CHECK(!pthread_join(threads[way], NULL));
}

static void read_into(int *array, cl_mem buffer, cl_bool blocks) {
  CALL(clEnqueueReadBuffer(queue, buffer, blocks, 0, row.size, array, 0, NULL, NULL));
}

static void requests_at_once(int count) {
  cl_mem buffers[64];
  int *arrays[64];
  for (int i = 0; i < count; i++) {
    buffers[i] = create_buffer(own.context, row.size, row.source);
    run(queue, adding_to(own.add, buffers[i]), row.length, NULL, NULL);
    read_into(arrays[i] = malloc(row.size), buffers[i], CL_FALSE);
  }
  CALL(clFinish(queue));
  for (int i = 0; i < count; i++) {
    CALL(clReleaseMemObject(buffers[i]));
    free(row.target);
    row.target = arrays[i];
    CHECK(row.target[9] == 10);
  }
}

static void request(int i) { requests_at_once(1); }
static void requests(int i) { requests_at_once(64); }

static void fill_with(cl_mem buffer, int value) {
  CALL(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, row.size, 0, NULL, NULL));
}

static void use_and_finish(void) {
  SET(use, 0, row.x);
  SET(use, 2, row.length);
  run(queue, use, ITEMS, NULL, NULL);
  CALL(clFinish(queue));
}

static void fill_and_use(cl_mem buffer) {
  fill_with(buffer, 0);
  SET(use, 1, buffer);
  use_and_finish();
}

static void temporary(int i) {
  cl_mem buffer = create_buffer(own.context, row.size, NULL);
  fill_and_use(buffer);
  CALL(clReleaseMemObject(buffer));
}

static void write_from(const int *array) {
  CALL(clEnqueueWriteBuffer(queue, row.x, CL_FALSE, 0, row.size, array, 0, NULL, NULL));
}

static void refill(int i) { fill_and_use(row.y); }
static void write_ordinary(int i) { write_from(row.source); }
static void write_pinned(int i) { write_from(row.pinned); }
static void read_ordinary(int i) { read_into(row.target, row.y, CL_FALSE); }
static void read_pinned(int i) { read_into(row.pinned, row.y, CL_FALSE); }
static void fill(int i) { fill_with(row.x, PATTERN); }

#define RECT START, START, row.region, row.pitch, 0, row.pitch, 0

static void write_rect(int i) {
  CALL(clEnqueueWriteBufferRect(queue, row.x, CL_FALSE, RECT, row.source, 0, NULL, NULL));
}
static void read_rect(int i) {
  CALL(clEnqueueReadBufferRect(queue, row.y, CL_FALSE, RECT, row.target, 0, NULL, NULL));
}
static void copy_rect(int i) {
  CALL(clEnqueueCopyBufferRect(queue, row.y, row.x, RECT, 0, NULL, NULL));
}
static void copy(int i) {
  CALL(clEnqueueCopyBuffer(queue, row.y, row.x, 0, 0, row.size, 0, NULL, NULL));
}

static int *map_whole(cl_mem buffer) {
  int *data = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, row.size, 0,
                                 NULL, NULL, NULL);
  CHECK(data);
  return data;
}

static void map(int i) {
  int *data = map_whole(row.x);
  for (int item = 0; item < ITEMS; item++) data[item]++;
  CALL(clEnqueueUnmapMemObject(queue, row.x, data, 0, NULL, NULL));
}

static void read_pixels(cl_mem image) {
  CALL(clEnqueueReadImage(queue, image, CL_FALSE, START, row.shape, 0, 0, row.target, 0, NULL,
                          NULL));
}

static void read_image(int i) { read_pixels(row.source_image); }
static void write_image(int i) {
  CALL(clEnqueueWriteImage(queue, row.image, CL_FALSE, START, row.shape, 0, 0, row.source, 0, NULL,
                           NULL));
}
static void copy_image(int i) {
  CALL(clEnqueueCopyImage(queue, row.source_image, row.image, START, START, row.shape, 0, NULL,
                          NULL));
}
static void fill_image(int i) {
  CALL(clEnqueueFillImage(queue, row.image, (cl_uint[]){7, 7, 7, 7}, START, row.shape, 0, NULL,
                          NULL));
}

static void new_image(int i) {
  cl_mem image = create_image(row.source);
  cl_sampler sampler =
      clCreateSampler(own.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
  SET(sample, 0, row.x);
  SET(sample, 1, image);
  SET(sample, 2, sampler);
  run(queue, sample, ITEMS, NULL, NULL);
  CALL(clFinish(queue));
  CALL(clReleaseMemObject(image) | clReleaseSampler(sampler));
}

static void launch_svm(int i) {
  CALL(clSetKernelArgSVMPointer(own.add, 0, row.svm));
  SET(own.add, 1, (int){1});
  run(queue, own.add, ITEMS, NULL, NULL);
}

static void map_svm(int i) {
  CALL(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, row.svm, row.size, 0, NULL,
                       NULL));
  for (int item = 0; item < ITEMS; item++) row.svm[item]++;
  CALL(clEnqueueSVMUnmap(queue, row.svm, 0, NULL, NULL));
}

static void new_svm(int i) {
  int *svm = create_zeroed_svm();
  CALL(clSetKernelArgSVMPointer(use, 1, svm));
  use_and_finish();
  clSVMFree(own.context, svm);
}

static void sub_buffer(int i) {
  cl_buffer_region region = {0, ITEMS * sizeof(int)};
  cl_mem part = clCreateSubBuffer(row.x, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  run(queue, adding_to(own.add, part), ITEMS, NULL, NULL);
  CALL(clFinish(queue));
  CALL(clReleaseMemObject(part));
}

static void new_queue(int i) {
  cl_command_queue another = clCreateCommandQueue(own.context, device, 0, NULL);
  run(another, adding_to(own.add, row.x), ITEMS, NULL, NULL);
  CALL(clFinish(another));
  CALL(clReleaseCommandQueue(another));
}

static void user_event(int i) {
  cl_event gate = clCreateUserEvent(own.context, NULL);
  run(queue, adding_to(own.add, row.x), ITEMS, gate, NULL);
  CALL(clSetUserEventStatus(gate, CL_COMPLETE));
  CALL(clReleaseEvent(gate));
}

static void markers(int i) {
  launch(i);
  CALL(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
  CALL(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
}

static void migrate(int i) {
  CALL(clEnqueueMigrateMemObjects(queue, 1, &row.x, 0, 0, NULL, NULL));
  launch(i);
}

typedef void (*Step)(int i);

static Step step_named(const char *name) {
  static const struct {
    const char *name;
    Step step;
  } steps[] = {{"launch", launch},
               {"mixed", mixed},
               {"keyed", keyed},
               {"chain", chain},
               {"chainUnordered", chain},
               {"queues", queues},
               {"workers", workers},
               {"request", request},
               {"requests", requests},
               {"temporary", temporary},
               {"refill", refill},
               {"write", write_ordinary},
               {"read", read_ordinary},
               {"writePinned", write_pinned},
               {"readPinned", read_pinned},
               {"writeRect", write_rect},
               {"readRect", read_rect},
               {"copy", copy},
               {"copyRect", copy_rect},
               {"fill", fill},
               {"map", map},
               {"writeImage", write_image},
               {"readImage", read_image},
               {"copyImage", copy_image},
               {"fillImage", fill_image},
               {"newImage", new_image},
               {"launchSvm", launch_svm},
               {"mapSvm", map_svm},
               {"newSvm", new_svm},
               {"subBuffer", sub_buffer},
               {"newQueue", new_queue},
               {"userEvent", user_event},
               {"markers", markers},
               {"migrate", migrate}};
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    if (!strcmp(name, steps[i].name)) return steps[i].step;
  }
  fail(__FILE__, __LINE__);
}

static void create_queues(const char *step) {
  bool is_unordered = !strcmp(step, "chainUnordered");
  row.queue_count = !strcmp(step, "queues") ? WAYS : !strcmp(step, "chain") ? 2 : is_unordered;
  for (int way = 0; way < row.queue_count; way++) {
    row.queues[way] = clCreateCommandQueue(
        own.context, device, is_unordered ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
    row.parts[way] = create_buffer(own.context, row.size, row.target);
  }
}

static void create_row(const char *step, size_t width, size_t height) {
  row = (__typeof__(row)){.length = (int)(width * height),
                          .size = width * height * sizeof(int),
                          .pitch = width * sizeof(int),
                          .shape = {width, height, 1},
                          .region = {(width - 1) * sizeof(int), height, 1}};
  row.source = malloc(row.size);
  row.target = calloc(row.size, 1);
  CHECK(row.source && row.target);
  for (int i = 0; i < row.length; i++) row.source[i] = (i + 1) % width ? i : 0;
  row.x = create_buffer(own.context, row.size, row.target);
  row.y = create_buffer(own.context, row.size, row.source);
  // NVIDIA remembers an SVM argument after it is replaced.
  own.add = clCreateKernel(own.program, "add", NULL);
  use = clCreateKernel(own.program, "use", NULL);
  create_queues(step);
  for (int way = 0; !strcmp(step, "workers") && way < WAYS; way++) row.workers[way] = set_up();
  if (strstr(step, "Pinned")) {
    row.storage = clCreateBuffer(own.context, CL_MEM_ALLOC_HOST_PTR, row.size, NULL, NULL);
    row.pinned = memcpy(map_whole(row.storage), step[0] == 'w' ? row.source : row.target, row.size);
  }
  if (strstr(step, "Svm")) row.svm = create_zeroed_svm();
  if (strstr(step, "Image")) {
    row.image = create_image(row.target);
    row.source_image = create_image(row.source);
  }
}

static void release_row(void) {
  if (row.pinned) CALL(clEnqueueUnmapMemObject(queue, row.storage, row.pinned, 0, NULL, NULL));
  CALL(clFinish(queue));
  cl_mem all[] = {row.x, row.y, row.storage, row.image, row.source_image};
  for (size_t i = 0; i < sizeof all / sizeof(cl_mem); i++)
    CHECK(!all[i] || !clReleaseMemObject(all[i]));
  for (int way = 0; way < row.queue_count; way++) {
    CALL(clReleaseCommandQueue(row.queues[way]) | clReleaseMemObject(row.parts[way]));
  }
  for (Setup *one = row.workers; one < row.workers + WAYS && one->context; one++) {
    CALL(clReleaseMemObject(one->x) | clReleaseKernel(one->add) | clReleaseProgram(one->program) |
         clReleaseCommandQueue(one->queue) | clReleaseContext(one->context));
  }
  if (row.last) CALL(clReleaseEvent(row.last));
  if (row.svm) clSVMFree(own.context, row.svm);
  CALL(clReleaseKernel(own.add) | clReleaseKernel(use));
  free(row.source);
  free(row.target);
}

static void add_to_target(cl_command_queue on, cl_mem buffer) {
  int items[ITEMS];
  CALL(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof items, items, 0, NULL, NULL));
  for (int i = 0; i < ITEMS; i++) row.target[i] += items[i];
}

static const int *result_in(const char *where) {
  for (int way = 0; way < WAYS; way++) {
    if (!strcmp(where, "parts")) add_to_target(queue, row.parts[way]);
    if (!strcmp(where, "workers")) add_to_target(row.workers[way].queue, row.workers[way].x);
  }
  if (!strcmp(where, "x")) read_into(row.target, row.x, CL_TRUE);
  if (!strcmp(where, "image")) read_pixels(row.image);
  if (!strcmp(where, "svm"))
    CALL(clEnqueueSVMMemcpy(queue, CL_TRUE, row.target, row.svm, row.size, 0, NULL, NULL));
  CALL(clFinish(queue));
  return !strcmp(where, "pinned") ? row.pinned : row.target;
}

static void check(const char *where, const char *expected, int steps) {
  const int *result = result_in(where);
  bool counts = !strcmp(expected, "count");
  bool is_pattern = !strcmp(expected, "pattern");
  int added = !strcmp(expected, "next");
  if (!strcmp(where, "workers")) steps *= WAYS * WORKER_LAUNCHES;
  for (int i = 0; i < (counts ? ITEMS : row.length); i++) {
    CHECK(result[i] == (counts ? steps : is_pattern ? PATTERN : row.source[i] + added));
  }
}

static double seconds_for(Step step, bool waits, int *steps, int count) {
  double start = now();
  for (int end = *steps + count; *steps < end; ++*steps) {
    step(*steps);
    if (waits) CALL(clFinish(queue));
  }
  CALL(clFinish(queue));
  for (int way = 0; way < row.queue_count; way++) CALL(clFinish(row.queues[way]));
  return now() - start;
}

static int compare(const void *a, const void *b) { return *(double *)a > *(double *)b ? 1 : -1; }

static double measure(char *argument) {
  char *words[6];
  for (int i = 0; i < 6; i++) CHECK(words[i] = strtok(i ? NULL : argument, " "));
  create_row(words[0], strtoul(words[4], NULL, 10), strtoul(words[5], NULL, 10));
  Step step = step_named(words[0]);
  bool waits = !strcmp(words[1], "each");
  int steps = 0;
  int count = 2;
  int slow_runs = 0;
  seconds_for(step, waits, &steps, waits ? 2 : 24);
  while (count < MOST_IN_A_BATCH && slow_runs < 2) {
    bool is_short = seconds_for(step, waits, &steps, count) < SAMPLE_SECONDS;
    slow_runs = is_short ? 0 : slow_runs + 1;
    if (is_short) count *= 2;
  }
  double times[3];
  for (int i = 0; i < 3; i++) times[i] = seconds_for(step, waits, &steps, count);
  qsort(times, 3, sizeof *times, compare);
  check(words[2], words[3], steps);
  release_row();
  return times[1] / count;
}

int main(int count, char **arguments) {
  CHECK(count > 2);
  device = find_device(arguments[1]);
  own = set_up();
  queue = own.queue;
  subtract = clCreateKernel(own.program, "subtract", NULL);
  vectors = clCreateKernel(own.program, "vectors", NULL);
  sample = clCreateKernel(own.program, "sample", NULL);
  for (int i = 2; i < count; i++) printf("%c%g", i == 2 ? '[' : ',', measure(arguments[i]));
  puts("]");
  return 0;
}
