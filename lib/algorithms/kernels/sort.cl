// One pass of a stable radix sort. `count_digits` counts each digit in each segment, a scan turns the
// counts into places, and `move_keys` moves the keys there, with their payloads if they have any.
// Unless ALG_GROUP is 1, a segment is one tile: neighbours then write at about the same time, and the
// cache joins their parts of a line.

ALG_INLINE uint alg_digit(AlgBits key, uint shift) { return (uint)(alg_rank(key) >> shift) % ALG_DIGITS; }

ALG_INLINE size_t alg_slot(uint digit) { return digit * get_num_groups(0) + get_group_id(0); }

ALG_KERNEL algorithm_count_digits(ulong count, ulong segment_length, uint shift, global ulong *counts, global const AlgBits *keys) {
  local uint own[ALG_DIGITS];
  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  for (uint digit = ALG_ITEM; digit < ALG_DIGITS; digit += ALG_GROUP) own[digit] = 0;
  alg_sync();
#if ALG_GROUP == 1
  for (ulong at = range.start; at < range.end; at++) own[alg_digit(keys[at], shift)]++;
#else
  uint filled = alg_filled(range.start, range);
  AlgBits held[ALG_ITEMS];
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    held[k] = 0;
    if (alg_is_filled(ALG_ITEM, k * ALG_GROUP, filled)) held[k] = (keys + range.start + ALG_ITEM)[k * ALG_GROUP];
  }
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    if (alg_is_filled(ALG_ITEM, k * ALG_GROUP, filled)) atomic_inc(&own[alg_digit(held[k], shift)]);
  }
#endif
  alg_sync();
  for (uint digit = ALG_ITEM; digit < ALG_DIGITS; digit += ALG_GROUP) counts[alg_slot(digit)] = own[digit];
}

#define ALG_MOVE_PARAMETERS                                                                        \
  ulong count, ulong segment_length, uint shift, global const ulong *places,                       \
      global const AlgBits *restrict keys, global AlgBits *restrict moved_keys,                    \
      global const AlgPayload *restrict payloads, global AlgPayload *restrict moved_payloads

#if ALG_GROUP == 1

ALG_KERNEL algorithm_move_keys(ALG_MOVE_PARAMETERS) {
  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  ulong next[ALG_DIGITS];
  for (uint digit = 0; digit < ALG_DIGITS; digit++) next[digit] = places[alg_slot(digit)];
  for (ulong at = range.start; at < range.end; at++) {
    ulong place = next[alg_digit(keys[at], shift)]++;
    moved_keys[place] = keys[at];
    if (ALG_HAS_PAYLOAD) moved_payloads[place] = payloads[at];
  }
}

#else

// A team is 32 work-items, which rank a run of the tile together. On NVIDIA it is a warp.
#define ALG_TEAMS (ALG_GROUP / 32)

#ifdef ALG_HAS_WARPS
#define alg_sync_team() asm volatile("bar.warp.sync -1;" ::: "memory")
#else
#define alg_sync_team() alg_sync()
#endif

// A bit for each member of the team that has the same digit.
ALG_INLINE uint alg_peers(uint digit, local uint *masks) {
  uint own = 1u << ALG_ITEM % 32, like_first = 0;
#ifdef ALG_HAS_WARPS
  // Skewed keys would all queue for one mask.
  asm volatile("{ .reg .pred same; .reg .b32 first; shfl.sync.idx.b32 first, %1, 0, 31, -1; setp.eq.u32 same, first, %1;"
               "vote.sync.ballot.b32 %0, same, -1; }" : "=r"(like_first) : "r"(digit));
#endif
  if (!(like_first & own)) atomic_or(&masks[digit], own);
  alg_sync_team();
  return like_first & own ? like_first : masks[digit];
}

// It sorts each tile in local memory first, so that the keys of one digit are written together.
ALG_KERNEL algorithm_move_keys(ALG_MOVE_PARAMETERS) {
  local union {
    AlgBits keys[ALG_TILE];
    AlgPayload payloads[ALG_TILE];
    uint masks[ALG_TEAMS][ALG_DIGITS];
  } sorted;
  local uint counts[ALG_TEAMS][ALG_DIGITS], room[ALG_SCAN_ROOM];
  // From a key's place in the sorted tile to its place in all.
  local ulong distances[ALG_DIGITS];

  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  uint team = ALG_ITEM / 32, member = ALG_ITEM % 32;
  uint first = team * 32 * ALG_ITEMS + member, first_digit = ALG_ITEM * ALG_OWN_DIGITS;
  uint filled = alg_filled(range.start, range);
  ulong starts[ALG_OWN_DIGITS];
  for (uint d = 0; d < ALG_OWN_DIGITS; d++) starts[d] = places[alg_slot(first_digit + d)];
  alg_fetch_ahead(keys, sizeof *keys, count);
  if (ALG_HAS_PAYLOAD) alg_fetch_ahead(payloads, sizeof *payloads, count);

  AlgBits held[ALG_ITEMS];
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    held[k] = 0;
    if (alg_is_filled(first, k * 32, filled)) held[k] = (keys + range.start + first)[k * 32];
  }
  ALG_UNROLL for (uint digit = 0; digit < ALG_DIGITS; digit += 32) {
    counts[team][digit + member] = 0;
    sorted.masks[team][digit + member] = 0;
  }
  alg_sync_team();

  // The digit, and above it how many of the team's earlier keys have that too.
  uint ranks[ALG_ITEMS];
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    // What lies past the end goes last, and is not written.
    uint digit = alg_is_filled(first, k * 32, filled) ? alg_digit(held[k], shift) : ALG_DIGITS - 1;
    uint peers = alg_peers(digit, sorted.masks[team]);
    uint rank = counts[team][digit] + popcount(peers & ((1u << member) - 1));
    alg_sync_team();
    if (peers >> member == 1) {
      counts[team][digit] = rank + 1;
      sorted.masks[team][digit] = 0;
    }
    alg_sync_team();
    ranks[k] = rank * ALG_DIGITS + digit;
  }
  alg_sync();

  uint own = 0;
  for (uint d = 0; d < ALG_OWN_DIGITS; d++) {
    ALG_UNROLL for (uint other = 0; other < ALG_TEAMS; other++) own += counts[other][first_digit + d];
  }
  uint start = alg_scan_group(own, room, &own);
  for (uint d = 0; d < ALG_OWN_DIGITS; d++) {
    distances[first_digit + d] = starts[d] - start;
    ALG_UNROLL for (uint other = 0; other < ALG_TEAMS; other++) {
      uint counted = counts[other][first_digit + d];
      counts[other][first_digit + d] = start;
      start += counted;
    }
  }
  alg_sync();

  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    ranks[k] = counts[team][ranks[k] % ALG_DIGITS] + ranks[k] / ALG_DIGITS;
    sorted.keys[ranks[k]] = held[k];
  }
  alg_sync();
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    held[k] = sorted.keys[ALG_ITEM + k * ALG_GROUP];
    global AlgBits *own = moved_keys + ALG_ITEM + distances[alg_digit(held[k], shift)];
    if (alg_is_filled(ALG_ITEM, k * ALG_GROUP, filled)) own[k * ALG_GROUP] = held[k];
  }
#if ALG_HAS_PAYLOAD
  alg_sync();
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    if (alg_is_filled(first, k * 32, filled)) sorted.payloads[ranks[k]] = (payloads + range.start + first)[k * 32];
  }
  alg_sync();
  ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
    global AlgPayload *own = moved_payloads + ALG_ITEM + distances[alg_digit(held[k], shift)];
    if (alg_is_filled(ALG_ITEM, k * ALG_GROUP, filled)) own[k * ALG_GROUP] = sorted.payloads[ALG_ITEM + k * ALG_GROUP];
  }
#endif
}

#endif
