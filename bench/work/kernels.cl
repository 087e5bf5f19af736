// Each launch adds 1 to the first items of `x`, but only if its other arguments are right.
kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }

kernel void subtract(global int *x, int a, int b) { x[get_global_id(0)] -= a - b; }

kernel void vectors(global int *x, int4 a, float2 b) { x[get_global_id(0)] += a.w + (int)b.y; }

kernel void use(global int *x, global int *zeroed, int length) {
  x[get_global_id(0)] += ++zeroed[length - 1 - get_global_id(0)];
}

#ifdef __IMAGE_SUPPORT__
kernel void sample(global int *x, read_only image2d_t image, sampler_t sampler) {
  x[get_global_id(0)] += read_imageui(image, sampler, (int2)(1, 0)).x;
}
#endif
