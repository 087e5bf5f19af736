// The scan in one pass, for values of up to 32 bits. Work-groups wait for earlier ones, which is sound
// only where they start in order and go on running. NVIDIA's own CUB relies on both.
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

ALG_INLINE AlgPost alg_peek(volatile global ulong *posts, uint count) {
  AlgPost seen = {0};
  seen.parts.value = alg_identity();
  seen.parts.is_set = 1;
  if (ALG_ITEM < count) seen.whole = posts[ALG_ITEM];
  return seen;
}

ALG_INLINE AlgValue alg_await(AlgPost seen, volatile global ulong *posts, local AlgValue *room) {
  while (!seen.parts.is_set) seen.whole = posts[ALG_ITEM];
  AlgValue total;
  alg_scan_group(seen.parts.value, room, &total);
  return total;
}

// `bands` is zeroed, and has the tiles' posts after its own.
ALG_KERNEL algorithm_scan_once(ulong count, volatile global ulong *bands, global AlgValue *output, global const AlgValue *input) {
  local AlgValue staged[ALG_TILE], room[ALG_SCAN_ROOM];
  uint band = get_group_id(0) / ALG_GROUP, in_band = get_group_id(0) % ALG_GROUP;
  volatile global ulong *tiles = bands + ALG_GROUP + band * ALG_GROUP;
  AlgRange range = alg_segment(get_group_id(0), ALG_TILE, count);
  uint filled = alg_filled(range.start, range);
  alg_fetch_ahead(input, sizeof *input, count);

  AlgValue total, in_tile = alg_load_tile(input + range.start, filled, staged, room, &total);
  if (ALG_ITEM == 0) alg_post(tiles + in_band, total);
  AlgPost tile_seen = alg_peek(tiles, in_band), band_seen = alg_peek(bands, band);
  AlgValue before = alg_await(tile_seen, tiles, room);
  if (ALG_ITEM == 0 && in_band == ALG_GROUP - 1) alg_post(bands + band, alg_combine(before, total));
  before = alg_combine(alg_await(band_seen, bands, room), before);
  alg_store_tile(output + range.start, filled, alg_combine(before, in_tile), staged);
}

#endif
