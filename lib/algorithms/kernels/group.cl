// The scan within a work-group, over AlgValue with alg_combine and alg_identity. It keeps the order of
// its operands, and its shape is fixed, so the same input gives the same bits.

#ifdef ALG_HAS_WARPS
#define ALG_SCAN_ROOM (ALG_GROUP / 32)

ALG_INLINE AlgValue alg_from_lane_below(AlgValue value, uint distance) {
  union {
    AlgValue value;
    uint words[(sizeof(AlgValue) + 3) / 4];
  } moved = {value};
  ALG_UNROLL for (int at = 0; at < (sizeof(AlgValue) + 3) / 4; at++) {
    asm volatile("shfl.sync.up.b32 %0, %0, %1, 0, -1;" : "+r"(moved.words[at]) : "r"(distance));
  }
  return moved.value;
}
#else
#define ALG_SCAN_ROOM ALG_GROUP
#endif

// Gives what all earlier work-items hold, and sets `total`. All work-items must call it.
ALG_INLINE AlgValue alg_scan_group(AlgValue own, local AlgValue *room, AlgValue *total) {
  AlgValue before = alg_identity();
#if ALG_GROUP == 1
  *total = own;
#elif defined(ALG_HAS_WARPS)
  uint lane = ALG_ITEM % 32, warp = ALG_ITEM / 32;
  ALG_UNROLL for (uint distance = 1; distance < 32; distance *= 2) {
    AlgValue earlier = alg_from_lane_below(own, distance);
    if (lane >= distance) own = alg_combine(earlier, own);
  }
  if (lane == 31) room[warp] = own;
  AlgValue in_warp = alg_from_lane_below(own, 1);
  alg_sync();
  *total = room[0];
  ALG_UNROLL for (uint other = 1; other < ALG_SCAN_ROOM; other++) {
    if (other == warp) before = *total;
    *total = alg_combine(*total, room[other]);
  }
  if (lane > 0) before = alg_combine(before, in_warp);
#else
  room[ALG_ITEM] = own;
  for (uint distance = 1; distance < ALG_GROUP; distance *= 2) {
    alg_sync();
    if (ALG_ITEM >= distance) own = alg_combine(room[ALG_ITEM - distance], own);
    alg_sync();
    room[ALG_ITEM] = own;
  }
  alg_sync();
  if (ALG_ITEM > 0) before = room[ALG_ITEM - 1];
  *total = room[ALG_GROUP - 1];
#endif
  alg_sync();
  return before;
}
