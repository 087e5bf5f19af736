"""The work of ours.js, as a user of PyOpenCL writes it. Usage: reference.py DEVICE LENGTH even|skewed"""

import json
import statistics
import sys
import time
import warnings

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl.algorithm import RadixSort, copy_if
from pyopencl.clrandom import PhiloxGenerator
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.scan import InclusiveScanKernel
from pyopencl.tools import ImmediateAllocator, MemoryPool

warnings.simplefilter("ignore")
name, length, spread = sys.argv[1], int(sys.argv[2]), sys.argv[3]
device = next(d for p in cl.get_platforms() for d in p.get_devices() if d.name.strip() == name)
context = cl.Context([device])
queue = cl.CommandQueue(context)
pool = MemoryPool(ImmediateAllocator(queue))

array = np.random.default_rng().random(length, dtype=np.float32)
if spread == "skewed":
    array[array < 0.9] = 0
x, y = (cla.to_device(queue, array, allocator=pool) for _ in range(2))
axpy = ElementwiseKernel(context, "float *y, float *x, float a", "y[i] += a * x[i]")
scan = InclusiveScanKernel(context, np.float32, "a + b", neutral="0")
# Its sort takes only integers, and floats that are not negative have the order of their bits.
sort = RadixSort(context, "uint *keys", key_expr="keys[i]", sort_arg_names=["keys"])
generator = PhiloxGenerator(context, seed=1)

ROWS = {
    "copy": lambda: cl.enqueue_copy(queue, y.data, x.data),
    "map": lambda: axpy(y, x, np.float32(1)),
    "sum": lambda: cla.sum(x).get(),
    "dot": lambda: cla.dot(x, y).get(),
    "scan": lambda: scan(x, y, allocator=pool),
    "filter": lambda: copy_if(x, "ary[i] < 0.5f")[1].get(),
    "sort": lambda: sort(x.view(np.uint32), key_bits=32, allocator=pool),
    "random": lambda: generator.fill_uniform(y),
}

seconds = {}
for title, run in ROWS.items():
    run()
    queue.finish()
    times = []
    first = time.perf_counter()
    while len(times) < 3 or time.perf_counter() - first < 0.4:
        start = time.perf_counter()
        run()
        queue.finish()
        times.append(time.perf_counter() - start)
    seconds[title] = statistics.median(times)
print(json.dumps(seconds))
