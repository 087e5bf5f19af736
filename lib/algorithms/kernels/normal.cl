// Box and Muller's transform, from sums and products alone. Every device rounds those alike, which
// OpenCL does not ask of a quotient, a root, a logarithm or a sine.
#pragma OPENCL FP_CONTRACT OFF
#define ALG_TERMS (sizeof(AlgReal) == 8 ? 11 : 6)

// For 0.25 <= x <= 4, by Newton's method.
ALG_INLINE AlgReal alg_inverse_root(AlgReal x) {
  AlgReal y = as_float(0x5f375a86 - (as_uint((float)x) >> 1));
  ALG_UNROLL for (int step = 0; step < (sizeof(AlgReal) == 8 ? 4 : 3); step++) y *= 1.5f - 0.5f * x * y * y;
  return y;
}

// For 0 < x <= 1.
ALG_INLINE AlgReal alg_log(AlgReal x) {
  int exponent = (as_int((float)x) - 0x3f3504f3) >> 23;
  AlgReal near_one = x * as_float((127 - exponent) << 23);
  AlgReal root = alg_inverse_root(near_one + 1), ratio = (near_one - 1) * root * root, series = 0;
  ALG_UNROLL for (int term = ALG_TERMS - 1; term >= 0; term--) series = series * ratio * ratio + alg_inverses[2 * term + 1];
  return 2 * ratio * series + exponent * ALG_LN_2;
}

ALG_INLINE AlgReal alg_root(AlgReal x) {
  int half_exponent = ((as_int((float)x) >> 23) - 127) >> 1;
  AlgReal near_one = x * as_float((127 - 2 * half_exponent) << 23);
  return x > 0 ? near_one * alg_inverse_root(near_one) * as_float((127 + half_exponent) << 23) : 0;
}

// Turns two numbers from 0 up to 1 into two normal ones.
ALG_INLINE void alg_make_normal(AlgReal *pair) {
  AlgReal radius = alg_root(-2 * alg_log(1 - pair[0]));
  int quarter = (int)(pair[1] * 4 + 0.5f);
  AlgReal angle = (pair[1] * 4 - quarter) * ALG_HALF_PI, sine = 1, cosine = 1;
  ALG_UNROLL for (int term = ALG_TERMS - 1; term > 0; term--) {
    sine = 1 - sine * angle * angle * (alg_inverses[2 * term] * alg_inverses[2 * term + 1]);
    cosine = 1 - cosine * angle * angle * (alg_inverses[2 * term - 1] * alg_inverses[2 * term]);
  }
  sine *= angle;
  radius = quarter & 2 ? -radius : radius;
  pair[0] = radius * (quarter & 1 ? -sine : cosine);
  pair[1] = radius * (quarter & 1 ? cosine : sine);
}
