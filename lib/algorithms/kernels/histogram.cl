// The host has worked out each bin's least value, its edge. A float's arithmetic only finds the nearest
// edge, and a comparison with that decides.

// counts[-1] notes an overflow.
ALG_INLINE void alg_add(global uint *counts, uint bin, uint amount) {
  if (atomic_add(&counts[bin], amount) > UINT_MAX - amount) atomic_or(&counts[-1], 1);
}

ALG_INLINE uint alg_nearest_edge(AlgSample sample, AlgSample least, uint last, float2 line) {
  // The sum leaves the rounded number in the lowest bits.
  return as_uint(fmin(ALG_DISTANCE(sample, least) * line.x + line.y, (float)last) + 0x1p23f) & 0x7fffff;
}

// After the edges of the bins up to `last` comes the greatest value that counts. A line without a
// slope says that a float is too coarse for these bins.
ALG_KERNEL algorithm_histogram(ulong count, ulong segment_length, global const AlgElement *input,
                               global const AlgSample *edges, uint last, float2 line, global uint *result) {
  local uint own[ALG_LOCAL_BINS];
  local AlgSample own_edges[ALG_LOCAL_BINS];
  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  AlgSample least = edges[0], most = edges[last + 1];
  uint own_bins = min(last + 1, (uint)ALG_LOCAL_BINS);
  for (uint bin = ALG_ITEM; bin < own_bins; bin += ALG_GROUP) own[bin] = 0, own_edges[bin] = edges[bin];
  alg_sync();

  ulong next = range.start;
  for (; line.x > 0 && last < ALG_LOCAL_BINS && next + ALG_TILE <= range.end; next += ALG_TILE) {
    AlgSample samples[ALG_ITEMS];
    uint nearest[ALG_ITEMS];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) samples[k] = ALG_LOAD(k * ALG_GROUP, (input + next + ALG_ITEM));
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) nearest[k] = alg_nearest_edge(samples[k], least, last, line);
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      if (!(samples[k] >= least && samples[k] <= most)) continue;
      alg_count_in(own + nearest[k] - (samples[k] < own_edges[nearest[k]]));
    }
  }
  for (next += ALG_ITEM; next < range.end; next += ALG_GROUP) {
    AlgSample sample = ALG_LOAD(next, input);
    if (!(sample >= least && sample <= most)) continue;
    uint high = line.x > 0 ? alg_nearest_edge(sample, least, last, line) : last;
    uint bin = line.x > 0 ? max(high, 1u) - 1 : 0;
    while (bin < high) {
      uint middle = (bin + high + 1) / 2;
      if (sample < edges[middle]) high = middle - 1;
      else bin = middle;
    }
    if (bin < ALG_LOCAL_BINS) alg_count_in(own + bin);
    else alg_add(result + 1, bin, 1);
  }
  alg_sync();
  for (uint bin = ALG_ITEM; bin < own_bins; bin += ALG_GROUP) {
    if (own[bin]) alg_add(result + 1, bin, own[bin]);
  }
}
