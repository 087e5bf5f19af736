"""Does the rows of plan.js through PyOpenCL. Prints the seconds of each row's step."""
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyopencl as cl

ITEMS, WAYS, WORKER_LAUNCHES, PATTERN = 64, 8, 500, 0x07070707
SAMPLE_SECONDS, MOST_IN_A_BATCH = 0.04, 20000
COPY = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
BOTH_WAYS = cl.map_flags.READ | cl.map_flags.WRITE
FORMAT = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
SOURCE = Path(__file__).with_name("kernels.cl").read_text()
ZERO = np.int32(0)

device = next(d for p in cl.get_platforms() for d in p.get_devices() if sys.argv[1] in d.name)
context = cl.Context([device])
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build()
create_image = getattr(cl, "create_image", cl.Image)


def kernel(built, name, *types):
    made = cl.Kernel(built, name)
    made.set_scalar_arg_dtypes([None, *types])
    return made


add = kernel(program, "add", np.int32)
subtract = kernel(program, "subtract", np.int32, np.int32)
vectors = kernel(program, "vectors", None, None)
use = kernel(program, "use", None, np.int32)
sample = kernel(program, "sample", None, None)


def zeroed(length, owner=context):
    return cl.Buffer(owner, COPY, hostbuf=np.zeros(length, np.int32))


def read(memory, length=ITEMS, on=queue, **options):
    array = np.empty(length, np.int32)
    cl.enqueue_copy(on, array, memory, **options)
    return array


class Worker:
    def __init__(self):
        own = cl.Context([device])
        self.queue, self.x = cl.CommandQueue(own), zeroed(ITEMS, own)
        self.add = kernel(cl.Program(own, SOURCE).build(), "add", np.int32)

    def launch(self):
        for _ in range(WORKER_LAUNCHES):
            self.add(self.queue, (ITEMS,), None, self.x, 1)
        self.queue.finish()


class Row:
    """The memory of one row. Each method that takes `i` is a step of plan.js."""

    def __init__(self, step, width, height):
        self.length, self.shape = width * height, (width, height)
        self.source = np.arange(self.length, dtype=np.int32)
        self.source[width - 1 :: width] = 0
        self.target = np.zeros(self.length, np.int32)
        self.x, self.y = zeroed(self.length), cl.Buffer(context, COPY, hostbuf=self.source)
        self.on, self.last = [queue], None
        self.whole = dict(origin=(0, 0), region=self.shape)
        self.region, self.pitches = (width * 4 - 4, height), (width * 4,)
        self.rect = dict(buffer_origin=(0, 0), host_origin=(0, 0), region=self.region,
                         buffer_pitches=self.pitches, host_pitches=self.pitches)
        if step == "chain":
            self.on.append(cl.CommandQueue(context))
        if step == "chainUnordered":
            unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
            self.on = [cl.CommandQueue(context, properties=unordered)]
        if step == "queues":
            self.on = [cl.CommandQueue(context) for _ in range(WAYS)]
            self.parts = [zeroed(ITEMS) for _ in range(WAYS)]
        if step == "workers":
            self.threads, self.team = ThreadPoolExecutor(WAYS), [Worker() for _ in range(WAYS)]
        if step.endswith("Pinned"):
            self.storage = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, self.length * 4)
            self.pinned, _ = cl.enqueue_map_buffer(
                queue, self.storage, BOTH_WAYS, 0, (self.length,), np.int32)
            self.pinned[:] = self.source if step == "writePinned" else 0
        if step.endswith("Svm"):
            self.svm = self.zeroed_svm()
            # NVIDIA remembers an SVM argument after it is replaced.
            self.add = kernel(program, "add", np.int32)
            self.use = kernel(program, "use", None, np.int32)
        if step.endswith("Image"):
            self.image, self.source_image = self.image_of(self.target), self.image_of(self.source)

    def image_of(self, array):
        return create_image(context, COPY, FORMAT, self.shape, hostbuf=array)

    def zeroed_svm(self):
        svm = cl.SVM(cl.csvm_empty(context, self.length, np.int32))
        cl.enqueue_svm_memfill(queue, svm, ZERO)
        return svm

    def result(self, where):
        if where == "parts":
            return sum(read(part) for part in self.parts)
        if where == "workers":
            return sum(read(one.x, on=one.queue) for one in self.team) / WAYS / WORKER_LAUNCHES
        if where == "image":
            return read(self.image, self.length, **self.whole)
        found = getattr(self, where)
        return found if isinstance(found, np.ndarray) else read(found, self.length)

    def launch(self, i):
        add(queue, (ITEMS,), None, self.x, 1)

    def mixed(self, i):
        if i % 2:
            add(queue, (ITEMS + 16 * (i % 3),), None, self.x, 1)
        else:
            subtract(queue, (ITEMS + 16 * (i % 3),), None, self.x, i, i + 1)

    def keyed(self, i):
        a, b = np.array((i, 0, 0, 3), np.int32), np.array((0.5, -2), np.float32)
        vectors(queue, (ITEMS,), None, self.x, a, b)

    def chain(self, i):
        on = self.on[i % len(self.on)]
        self.last = [add(on, (ITEMS,), None, self.x, 1, wait_for=self.last)]
        if len(self.on) > 1:
            on.flush()

    chainUnordered = chain

    def queues(self, i):
        add(self.on[i % WAYS], (ITEMS,), None, self.parts[i % WAYS], 1)

    def workers(self, i):
        list(self.threads.map(Worker.launch, self.team))

    def request(self, i, count=1):
        pending = []
        for _ in range(count):
            buffer = cl.Buffer(context, COPY, hostbuf=self.source)
            add(queue, (self.length,), None, buffer, 1)
            array = np.empty(self.length, np.int32)
            pending.append((buffer, array, cl.enqueue_copy(queue, array, buffer, is_blocking=False)))
        queue.finish()
        for buffer, self.target, _ in pending:
            buffer.release()
            assert self.target[9] == 10

    def requests(self, i):
        self.request(i, 64)

    def fill_and_use(self, buffer):
        cl.enqueue_fill_buffer(queue, buffer, ZERO, 0, self.length * 4)
        use(queue, (ITEMS,), None, self.x, buffer, self.length)

    def temporary(self, i):
        self.fill_and_use(cl.Buffer(context, 0, self.length * 4))

    def refill(self, i):
        self.fill_and_use(self.y)

    def write(self, i):
        # To drop this event would wait for it.
        self.last = self.last or []
        self.last.append(cl.enqueue_copy(queue, self.x, self.source, is_blocking=False))

    def read(self, i):
        cl.enqueue_copy(queue, self.target, self.y)

    def writePinned(self, i):
        cl.enqueue_copy(queue, self.x, self.pinned)

    def readPinned(self, i):
        cl.enqueue_copy(queue, self.pinned, self.y)

    def writeRect(self, i):
        cl.enqueue_copy(queue, self.x, self.source, **self.rect)

    def readRect(self, i):
        cl.enqueue_copy(queue, self.target, self.y, **self.rect)

    def copy(self, i):
        cl.enqueue_copy(queue, self.x, self.y)

    def copyRect(self, i):
        cl.enqueue_copy(queue, self.x, self.y, src_origin=(0, 0), dst_origin=(0, 0),
                        region=self.region, src_pitches=self.pitches, dst_pitches=self.pitches)

    def fill(self, i):
        cl.enqueue_fill_buffer(queue, self.x, np.int32(PATTERN), 0, self.length * 4)

    def map(self, i):
        array, _ = cl.enqueue_map_buffer(queue, self.x, BOTH_WAYS, 0, (self.length,), np.int32)
        array[:ITEMS] += 1
        array.base.release(queue)

    def writeImage(self, i):
        cl.enqueue_copy(queue, self.image, self.source, **self.whole)

    def readImage(self, i):
        cl.enqueue_copy(queue, self.target, self.source_image, **self.whole)

    def copyImage(self, i):
        cl.enqueue_copy(queue, self.image, self.source_image, src_origin=(0, 0),
                        dest_origin=(0, 0), region=self.shape)

    def fillImage(self, i):
        cl.enqueue_fill_image(queue, self.image, np.full(4, 7, np.uint32), (0, 0), self.shape)

    def newImage(self, i):
        image = self.image_of(self.source)
        sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
        sample(queue, (ITEMS,), None, self.x, image, sampler).wait()

    def launchSvm(self, i):
        self.add(queue, (ITEMS,), None, self.svm, 1)

    def mapSvm(self, i):
        with self.svm.map_rw(queue) as array:
            array[:ITEMS] += 1

    def newSvm(self, i):
        svm = self.zeroed_svm()
        self.use(queue, (ITEMS,), None, self.x, svm, self.length).wait()

    def subBuffer(self, i):
        part = self.x.get_sub_region(0, ITEMS * 4)
        add(queue, (ITEMS,), None, part, 1).wait()

    def newQueue(self, i):
        add(cl.CommandQueue(context), (ITEMS,), None, self.x, 1).wait()

    def userEvent(self, i):
        gate = cl.UserEvent(context)
        add(queue, (ITEMS,), None, self.x, 1, wait_for=[gate])
        gate.set_status(cl.command_execution_status.COMPLETE)

    def markers(self, i):
        self.launch(i)
        cl.enqueue_barrier(queue)
        cl.enqueue_marker(queue)

    def migrate(self, i):
        cl.enqueue_migrate_mem_objects(queue, [self.x])
        self.launch(i)


def measure(argument):
    name, wait, where, expected, width, height = argument.split()
    row = Row(name, int(width), int(height))
    step, steps = getattr(row, name), 0

    def seconds_for(count):
        nonlocal steps
        start = time.perf_counter()
        for i in range(steps, steps + count):
            step(i)
            if wait == "each":
                queue.finish()
        for one in row.on:
            one.finish()
        steps += count
        return time.perf_counter() - start

    seconds_for(2 if wait == "each" else 24)
    count = 2
    while count < MOST_IN_A_BATCH and any(seconds_for(count) < SAMPLE_SECONDS for _ in range(2)):
        count *= 2
    times = sorted(seconds_for(count) for _ in range(3))

    result = row.result(where)[: ITEMS if expected == "count" else None]
    wanted = dict(count=steps, source=row.source, next=row.source + 1, pattern=PATTERN)[expected]
    assert (result == wanted).all(), argument
    return times[1] / count


print(json.dumps([measure(argument) for argument in sys.argv[2:]]))
