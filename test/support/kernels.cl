// The kernels that most tests share, so that each child process can load them from one binary.
kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }

kernel void add(global int *x, int amount) { x[get_global_id(0)] += amount; }

kernel void spin(global float *x, uint rounds) {
  float v = x[0];
  for (uint i = 0; i < rounds; i++) v = v * 0.999f + 1.0f;
  x[0] = v;
}

kernel void divide(global int *x, int by) { x[0] = x[0] / by; x[1] = 7; }

kernel void reverse(global int *x, local int *tile) {
  size_t i = get_local_id(0);
  tile[i] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = tile[get_local_size(0) - 1 - i];
}

kernel void accumulate(global const int *from, global int *to) { *to += *from; }

// Runs until the host says so, through fine-grained SVM.
kernel void hold(volatile global int *flags) {
  flags[0] = 1;
  while (!flags[1]) continue;
}
