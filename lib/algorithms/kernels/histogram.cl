// A float's arithmetic only guesses the bin. The host has worked out each bin's least value, and those decide.
#define ALG_LOCAL_BINS 2048

// counts[-1] notes an overflow.
ALG_INLINE void alg_add(global uint *counts, uint bin, uint amount) {
  if (atomic_add(&counts[bin], amount) > UINT_MAX - amount) atomic_or(&counts[-1], 1);
}

ALG_INLINE uint alg_bin(AlgSample sample, global const AlgSample *edges, AlgSample least, uint last, float2 line) {
  uint bin = min(convert_uint_sat(ALG_DISTANCE(sample, least) * line.x + line.y), last);
  while (sample < edges[bin]) bin--;
  while (bin < last && sample >= edges[bin + 1]) bin++;
  return bin;
}

// After the edges of the bins up to `last` comes the greatest value that counts.
ALG_KERNEL histogram(ulong count, ulong segment_length, global const AlgElement *restrict input,
                     global const AlgSample *restrict edges, uint last, float2 line, global uint *result) {
  local uint own[ALG_LOCAL_BINS];
  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  AlgSample least = edges[0], most = edges[last + 1];
  uint own_bins = min(last + 1, (uint)ALG_LOCAL_BINS);
  for (uint bin = ALG_ITEM; bin < own_bins; bin += ALG_GROUP) own[bin] = 0;
  alg_sync();
  for (ulong tile = range.start; tile < range.end; tile += ALG_TILE) {
    uint filled = alg_filled(tile, range);
    AlgSample samples[ALG_ITEMS];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) samples[k] = ALG_LOAD(tile + min(ALG_ITEM + k * ALG_GROUP, filled - 1), input);
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      if (ALG_ITEM + k * ALG_GROUP >= filled || !(samples[k] >= least && samples[k] <= most)) continue;
      uint bin = alg_bin(samples[k], edges, least, last, line);
      if (bin >= ALG_LOCAL_BINS) alg_add(result + 1, bin, 1);
      else if (ALG_GROUP == 1) own[bin]++;
      else atomic_inc(&own[bin]);
    }
  }
  alg_sync();
  for (uint bin = ALG_ITEM; bin < own_bins; bin += ALG_GROUP) {
    if (own[bin]) alg_add(result + 1, bin, own[bin]);
  }
}
