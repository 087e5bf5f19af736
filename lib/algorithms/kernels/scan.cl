// The scan, after `reduce` has left the total of each segment.

ALG_INLINE AlgValue alg_advance(AlgValue *running, AlgValue operand) {
  AlgValue before = *running;
  *running = alg_combine(before, operand);
#if ALG_EXCLUSIVE
  return before;
#else
  return *running;
#endif
}

ALG_KERNEL scan(ulong count, ulong segment_length, global const AlgValue *totals,
                global AlgValue *output, global const AlgValue *input) {
  local AlgValue staged[ALG_GROUP > 1 ? ALG_TILE : 1], room[ALG_SCAN_ROOM];
  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  AlgValue before = alg_before_segment(totals, staged, room, input);
  for (ulong tile = range.start; tile < range.end; tile += ALG_TILE) {
    uint filled = alg_filled(tile, range);
    AlgValue own = alg_identity();
#if ALG_GROUP == 1
    for (ulong at = tile; at < tile + filled; at++) output[at] = alg_combine(before, alg_advance(&own, input[at]));
#else
    AlgValue operands[ALG_ITEMS];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      operands[k] = alg_identity();
      if (ALG_ITEM + k * ALG_GROUP < filled) operands[k] = input[tile + ALG_ITEM + k * ALG_GROUP];
    }
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) staged[ALG_ITEM + k * ALG_GROUP] = operands[k];
    alg_sync();
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) operands[k] = alg_advance(&own, staged[ALG_ITEM * ALG_ITEMS + k]);
    AlgValue before_run = alg_combine(before, alg_scan_group(own, room, &own));
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) staged[ALG_ITEM * ALG_ITEMS + k] = alg_combine(before_run, operands[k]);
    alg_sync();
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      if (ALG_ITEM + k * ALG_GROUP < filled) output[tile + ALG_ITEM + k * ALG_GROUP] = staged[ALG_ITEM + k * ALG_GROUP];
    }
#endif
    before = alg_combine(before, own);
  }
}
