// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
ALG_INLINE void alg_philox(uint *words, uint2 key) {
  uint low_key = key.x, high_key = key.y;
  ALG_UNROLL for (int turn = 0; turn < 10; turn++) {
    ulong low = (ulong)words[0] * 0xD2511F53u, high = (ulong)words[2] * 0xCD9E8D57u;
    words[0] = (uint)(high >> 32) ^ words[1] ^ low_key;
    words[1] = (uint)high;
    words[2] = (uint)(low >> 32) ^ words[3] ^ high_key;
    words[3] = (uint)low;
    low_key += 0x9E3779B9u;
    high_key += 0xBB67AE85u;
  }
}

// What one step of the counter gives.
typedef union {
#if ALG_GROUP > 1
  AlgStep whole;
#endif
  AlgBits elements[ALG_PER_STEP];
  uint words[4];
  ulong pairs[2];
#ifdef AlgReal
  AlgReal reals[ALG_PER_STEP];
#endif
} AlgDraw;

ALG_INLINE AlgDraw alg_draw(ulong step, uint2 key, ulong2 counter) {
  ulong low = counter.x + step, high = counter.y + (low < step);
  uint words[4] = {(uint)low, (uint)(low >> 32), (uint)high, (uint)(high >> 32)};
  alg_philox(words, key);
  AlgDraw draw;
  ALG_UNROLL for (int at = 0; at < 4; at++) draw.words[at] = words[at];
#ifdef AlgReal
  AlgReal reals[ALG_PER_STEP];
  ALG_UNROLL for (int at = 0; at < ALG_PER_STEP; at++) {
    reals[at] = sizeof(AlgReal) == 8 ? (AlgReal)(draw.pairs[at % 2] >> 11) * 0x1p-53f : (int)(words[at] >> 8) * 0x1p-24f;
  }
#if ALG_IS_NORMAL
  ALG_UNROLL for (int at = 0; at < ALG_PER_STEP; at += 2) alg_make_normal(reals + at);
#endif
  ALG_UNROLL for (int at = 0; at < ALG_PER_STEP; at++) {
#if ALG_IS_HALF
    // Towards zero, so that a uniform one stays below 1.
    vstore_half_rtz(reals[at], at, (half *)draw.elements);
#else
    draw.reals[at] = reals[at];
#endif
  }
#endif
  return draw;
}

ALG_KERNEL algorithm_draw(ulong count, ulong segment_length, uint2 key, ulong2 counter, global AlgBits *output) {
  ulong steps = count / ALG_PER_STEP;
  AlgRange range = alg_segment(get_group_id(0), segment_length, steps);
  for (ulong at = range.start + ALG_ITEM; at < range.end; at += ALG_GROUP) {
    AlgDraw draw = alg_draw(at, key, counter);
#if ALG_GROUP > 1
    ((global AlgStep *)output)[at] = draw.whole;
#else
    // A CPU's compiler makes vectors of several steps, unless it finds one in the loop.
    ALG_UNROLL for (uint k = 0; k < ALG_PER_STEP; k++) output[at * ALG_PER_STEP + k] = draw.elements[k];
#endif
  }
  if (get_global_id(0) > 0 || count % ALG_PER_STEP == 0) return;
  AlgDraw rest = alg_draw(steps, key, counter);
  ALG_UNROLL for (uint at = 0; at < ALG_PER_STEP; at++) {
    if (at < count % ALG_PER_STEP) output[steps * ALG_PER_STEP + at] = rest.elements[at];
  }
}
