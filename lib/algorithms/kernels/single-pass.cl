// The scan in one pass, for values of up to 32 bits. Work-groups wait for each other, which is sound
// only where one that has started goes on running, as on NVIDIA.
//
// Each tile posts its total, and the last of each band of ALG_GROUP tiles the band's. What comes before
// a tile is always combined from the same posts, whichever came first, so the bits never vary.
#ifdef ALG_HAS_WARPS

typedef union {
  ulong whole;
  struct {
    AlgValue value;
    uint is_set;
  } parts;
} AlgPost;

ALG_INLINE void alg_post(volatile global ulong *post, AlgValue value) {
  AlgPost filled = {0};
  filled.parts.value = value;
  filled.parts.is_set = 1;
  *post = filled.whole;
}

ALG_INLINE AlgValue alg_await(volatile global ulong *posts, uint count, local AlgValue *room) {
  AlgPost seen = {0};
  seen.parts.value = alg_identity();
  while (ALG_ITEM < count && !seen.parts.is_set) seen.whole = posts[ALG_ITEM];
  AlgValue total;
  alg_scan_group(seen.parts.value, room, &total);
  return total;
}

// `board` is zeroed, and has a counter, then the bands' posts, and then the tiles'.
ALG_KERNEL scan_once(ulong count, volatile global ulong *board, global AlgValue *output, global const AlgValue *input) {
  local AlgValue staged[ALG_TILE], room[ALG_SCAN_ROOM];
  // By this ticket, every earlier tile's work-group has started.
  local uint ticket;
  if (ALG_ITEM == 0) ticket = atomic_inc((volatile global uint *)board);
  alg_sync();
  uint band = ticket / ALG_GROUP, in_band = ticket % ALG_GROUP;
  volatile global ulong *bands = board + 1, *tiles = bands + ALG_GROUP + band * ALG_GROUP;
  AlgRange range = alg_segment(ticket, ALG_TILE, count);
  uint filled = alg_filled(range.start, range);

  AlgValue run[ALG_ITEMS], total;
  AlgValue in_tile = alg_scan_tile(input + range.start, filled, run, staged, room, &total);
  if (ALG_ITEM == 0) alg_post(tiles + in_band, total);
  AlgValue before = alg_await(tiles, in_band, room);
  if (ALG_ITEM == 0 && in_band == ALG_GROUP - 1) alg_post(bands + band, alg_combine(before, total));
  before = alg_combine(alg_await(bands, band, room), before);
  alg_store_tile(output + range.start, filled, alg_combine(before, in_tile), run, staged);
}

#endif
