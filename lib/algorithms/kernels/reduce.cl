// The reduction, of alg_value or of the totals of an earlier one.

// Neighbours in memory must be read by neighbouring work-items. So unless the operator commutes, a
// tile goes through local memory, after which each work-item has a run of it.
#if ALG_GROUP > 1 && !ALG_COMMUTES
#define ALG_STAGED ALG_TILE
#else
#define ALG_STAGED 1
#endif

#define ALG_LANES 16
#define ALG_OPERAND(index) (is_of_totals ? totals[index] : alg_value(index ALG_PASSED))

ALG_INLINE AlgValue alg_reduce_range(AlgRange range, bool is_of_totals, global const AlgValue *totals,
                                     local AlgValue *staged, local AlgValue *room ALG_PASSED_PARAMETERS) {
  AlgValue all = alg_identity();
  // Each tile is summed by itself, which keeps a float's rounding errors small.
  for (ulong tile = range.start; tile < range.end; tile += ALG_TILE) {
    uint filled = alg_filled(tile, range);
    AlgValue own = alg_identity();
#if ALG_GROUP == 1
    ulong at = tile;
#if ALG_COMMUTES && ALG_IS_FLOAT
    // A compiler may not reorder a sum of floats, but it makes a vector of these.
    AlgValue lanes[ALG_LANES];
    ALG_UNROLL for (uint k = 0; k < ALG_LANES; k++) lanes[k] = alg_identity();
    for (; at + ALG_LANES <= tile + filled; at += ALG_LANES) {
      ALG_UNROLL for (uint k = 0; k < ALG_LANES; k++) lanes[k] = alg_combine(lanes[k], ALG_OPERAND(at + k));
    }
    ALG_UNROLL for (uint k = 0; k < ALG_LANES; k++) own = alg_combine(own, lanes[k]);
#endif
    for (; at < tile + filled; at++) own = alg_combine(own, ALG_OPERAND(at));
#else
    AlgValue operands[ALG_ITEMS];
    if (filled == ALG_TILE) {
      ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) operands[k] = ALG_OPERAND(tile + ALG_ITEM + k * ALG_GROUP);
    } else {
      ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
        operands[k] = alg_identity();
        if (alg_is_filled(ALG_ITEM, k * ALG_GROUP, filled)) operands[k] = ALG_OPERAND(tile + ALG_ITEM + k * ALG_GROUP);
      }
    }
#if ALG_COMMUTES
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) own = alg_combine(own, operands[k]);
#else
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) staged[ALG_ITEM + k * ALG_GROUP] = operands[k];
    alg_sync();
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) own = alg_combine(own, staged[ALG_ITEM * ALG_ITEMS + k]);
    alg_scan_group(own, room, &own);
#endif
#endif
    all = alg_combine(all, own);
  }
#if ALG_COMMUTES
  alg_scan_group(all, room, &all);
#endif
  return all;
}

// What the segments before this work-group's come to.
ALG_INLINE AlgValue alg_before_segment(global const AlgValue *totals, local AlgValue *staged,
                                       local AlgValue *room ALG_PASSED_PARAMETERS) {
  AlgRange earlier = {0, get_group_id(0)};
  return alg_reduce_range(earlier, true, totals, staged, room ALG_PASSED);
}

// Writes a result for each of the first segments: of the totals, or without those, of the values.
ALG_KERNEL algorithm_reduce(ulong alg_count, ulong alg_segment_length, ulong alg_segments,
                            global const AlgValue *alg_totals, global AlgValue *alg_results ALG_PARAMETERS) {
  local AlgValue alg_staged[ALG_STAGED], alg_room[ALG_SCAN_ROOM];
  for (ulong alg_at = get_group_id(0); alg_at < alg_segments; alg_at += get_num_groups(0)) {
    AlgRange alg_range = alg_segment(alg_at, alg_segment_length, alg_count);
    AlgValue alg_result;
    if (alg_totals) alg_result = alg_reduce_range(alg_range, true, alg_totals, alg_staged, alg_room ALG_ARGUMENTS);
    else alg_result = alg_reduce_range(alg_range, false, 0, alg_staged, alg_room ALG_ARGUMENTS);
    if (ALG_ITEM == 0) alg_results[alg_at] = alg_result;
  }
}
