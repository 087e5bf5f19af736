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

#if ALG_GROUP > 1
// Puts a tile in local memory, and gives what the runs before this work-item's come to.
ALG_INLINE AlgValue alg_load_tile(global const AlgValue *tile, uint filled, local AlgValue *staged,
                                  local AlgValue *room, AlgValue *total) {
  AlgValue held[ALG_ITEMS], own = alg_identity();
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    held[k] = alg_identity();
    if (alg_is_filled(ALG_ITEM, k * ALG_GROUP, filled)) held[k] = (tile + ALG_ITEM)[k * ALG_GROUP];
  }
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) staged[ALG_ITEM + k * ALG_GROUP] = held[k];
  alg_sync();
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) own = alg_combine(own, staged[ALG_ITEM * ALG_ITEMS + k]);
  return alg_scan_group(own, room, total);
}

ALG_INLINE void alg_store_tile(global AlgValue *tile, uint filled, AlgValue before, local AlgValue *staged) {
  local AlgValue *run = staged + ALG_ITEM * ALG_ITEMS;
  AlgValue own = alg_identity();
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) run[k] = alg_combine(before, alg_advance(&own, run[k]));
  alg_sync();
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    if (alg_is_filled(ALG_ITEM, k * ALG_GROUP, filled)) (tile + ALG_ITEM)[k * ALG_GROUP] = staged[ALG_ITEM + k * ALG_GROUP];
  }
}
#endif

ALG_KERNEL algorithm_scan(ulong count, ulong segment_length, global const AlgValue *totals,
                          global AlgValue *output, global const AlgValue *input) {
  local AlgValue staged[ALG_GROUP > 1 ? ALG_TILE : 1], room[ALG_SCAN_ROOM];
  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  AlgValue before = alg_before_segment(totals, staged, room, input);
  for (ulong tile = range.start; tile < range.end; tile += ALG_TILE) {
    uint filled = alg_filled(tile, range);
    AlgValue total = alg_identity();
#if ALG_GROUP == 1
    for (ulong at = tile; at < tile + filled; at++) output[at] = alg_combine(before, alg_advance(&total, input[at]));
#else
    AlgValue in_tile = alg_load_tile(input + tile, filled, staged, room, &total);
    alg_store_tile(output + tile, filled, alg_combine(before, in_tile), staged);
#endif
    before = alg_combine(before, total);
  }
}
