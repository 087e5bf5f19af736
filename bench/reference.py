"""The benchmark's work through PyOpenCL. Prints seconds for each unit, as JSON."""
import json
import sys
import time

import numpy as np
import pyopencl as cl

LAUNCHES, WAITS, REQUESTS, REQUEST_INTS, LARGE_INTS = 20000, 5000, 5120, 16384, 64 << 20
COPY = cl.mem_flags.COPY_HOST_PTR

device = next(d for p in cl.get_platforms() for d in p.get_devices() if sys.argv[1] in d.name)
context = cl.Context([device])
queue = cl.CommandQueue(context)
add = cl.Program(context, "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }").build().add
add.set_scalar_arg_dtypes([None, np.int32])

counter = cl.Buffer(context, COPY, hostbuf=np.zeros(64, np.int32))
source = np.arange(REQUEST_INTS, dtype=np.int32)
outputs = np.zeros((64, REQUEST_INTS), np.int32)
seconds = {}


def measure(name, units, work):
    """The first run warms up, and the median of the next three counts."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) / units)
    seconds[name] = sorted(times[1:])[1]


def launches(count, width):
    for _ in range(count // width):
        for _ in range(width):
            add(queue, (64,), None, counter, 1)
        queue.finish()


def requests(width):
    for done in range(0, REQUESTS, width):
        pending = []
        for i in range(width):
            buffer = cl.Buffer(context, COPY, hostbuf=source)
            add(queue, (REQUEST_INTS,), None, buffer, done + i)
            pending.append((buffer, cl.enqueue_copy(queue, outputs[i], buffer, is_blocking=False)))
        queue.finish()
        for i, (buffer, _) in enumerate(pending):
            buffer.release()
            assert outputs[i, 9] == 9 + done + i


measure("launches", LAUNCHES, lambda: launches(LAUNCHES, LAUNCHES))
measure("awaited", WAITS, lambda: launches(WAITS, 1))
cl.enqueue_copy(queue, outputs[0, :64], counter)
assert outputs[0, 63] == 4 * (LAUNCHES + WAITS)
measure("request1", REQUESTS, lambda: requests(1))
measure("request64", REQUESTS, lambda: requests(64))

large = cl.Buffer(context, 0, LARGE_INTS * 4)
storage = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, LARGE_INTS * 4)
both_ways = cl.map_flags.READ | cl.map_flags.WRITE
pinned, _ = cl.enqueue_map_buffer(queue, storage, both_ways, 0, (LARGE_INTS,), np.int32)
for kind, array in (("pinned", pinned), ("ordinary", np.empty(LARGE_INTS, np.int32))):
    array[:] = len(kind)
    measure(kind + "Write", 1, lambda: cl.enqueue_copy(queue, large, array))
    array[:] = 0
    measure(kind + "Read", 1, lambda: cl.enqueue_copy(queue, array, large))
    assert (array[::1021] == len(kind)).all()
print(json.dumps(seconds))
