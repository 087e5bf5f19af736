// One pass of a stable radix sort. `count_digits` counts each digit in each segment, a scan turns the
// counts into places, and `move_keys` moves the keys there, with their payloads if they have any.
#define ALG_DIGITS 256

ALG_INLINE uint alg_digit(AlgBits key, uint shift) { return (uint)(alg_rank(key) >> shift) % ALG_DIGITS; }

ALG_INLINE size_t alg_slot(uint digit) { return digit * get_num_groups(0) + get_group_id(0); }

ALG_KERNEL count_digits(ulong count, ulong segment_length, uint shift, global ulong *counts, global const AlgBits *keys) {
  local uint own[ALG_DIGITS];
  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  for (uint digit = ALG_ITEM; digit < ALG_DIGITS; digit += ALG_GROUP) own[digit] = 0;
  alg_sync();
#if ALG_GROUP == 1
  for (ulong at = range.start; at < range.end; at++) own[alg_digit(keys[at], shift)]++;
#else
  for (ulong tile = range.start; tile < range.end; tile += ALG_TILE) {
    uint filled = alg_filled(tile, range);
    AlgBits held[ALG_ITEMS];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) held[k] = keys[tile + min(ALG_ITEM + k * ALG_GROUP, filled - 1)];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      if (ALG_ITEM + k * ALG_GROUP < filled) atomic_inc(&own[alg_digit(held[k], shift)]);
    }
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

ALG_KERNEL move_keys(ALG_MOVE_PARAMETERS) {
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
#define ALG_OWN_DIGITS (ALG_DIGITS / ALG_GROUP)

#ifdef ALG_HAS_WARPS
#define ALG_TEAM_ROOM 1
#define alg_sync_team() asm volatile("bar.warp.sync -1;" ::: "memory")
#else
#define ALG_TEAM_ROOM ALG_GROUP
#define alg_sync_team() alg_sync()
#endif

// A bit for each member of the team that has the same digit.
ALG_INLINE uint alg_peers(uint digit, local uchar *digits) {
#ifdef ALG_HAS_WARPS
  uint peers = ~0u;
  ALG_UNROLL for (uint bit = 1; bit < ALG_DIGITS; bit *= 2) {
    uint alike;
    asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                 "vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                 : "=r"(alike) : "r"(digit), "r"(bit));
    peers &= alike;
  }
#else
  uint peers = 0;
  digits[ALG_ITEM] = digit;
  alg_sync();
  for (uint member = 0; member < 32; member++) peers |= (uint)(digits[ALG_ITEM / 32 * 32 + member] == digit) << member;
#endif
  return peers;
}

// It sorts each tile in local memory first, so that the keys of one digit are written together.
ALG_KERNEL move_keys(ALG_MOVE_PARAMETERS) {
  local union {
    AlgBits keys[ALG_TILE];
    AlgPayload payloads[ALG_TILE];
  } sorted;
  local uint counts[ALG_TEAMS][ALG_DIGITS], room[ALG_SCAN_ROOM];
  // From a key's place in the sorted tile to its place in all.
  local ulong distances[ALG_DIGITS];
  local uchar team_room[ALG_TEAM_ROOM];

  AlgRange range = alg_segment(get_group_id(0), segment_length, count);
  uint team = ALG_ITEM / 32, member = ALG_ITEM % 32;
  uint first = team * 32 * ALG_ITEMS + member, first_digit = ALG_ITEM * ALG_OWN_DIGITS;
  ulong next[ALG_OWN_DIGITS];
  for (uint d = 0; d < ALG_OWN_DIGITS; d++) next[d] = places[alg_slot(first_digit + d)];

  for (ulong tile = range.start; tile < range.end; tile += ALG_TILE) {
    uint filled = alg_filled(tile, range);
    AlgBits held[ALG_ITEMS];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) held[k] = keys[tile + min(first + k * 32, filled - 1)];
    ALG_UNROLL for (uint digit = 0; digit < ALG_DIGITS; digit += 32) counts[team][digit + member] = 0;
    alg_sync_team();

    // The digit, and above it how many of the team's earlier keys have that too.
    uint ranks[ALG_ITEMS];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      // What lies past the end goes last, and is not written.
      uint digit = first + k * 32 < filled ? alg_digit(held[k], shift) : ALG_DIGITS - 1;
      uint peers = alg_peers(digit, team_room);
      uint rank = counts[team][digit] + popcount(peers & ((1u << member) - 1));
      alg_sync_team();
      if (peers >> member == 1) counts[team][digit] = rank + 1;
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
      ulong distance = distances[first_digit + d] = next[d] - start;
      ALG_UNROLL for (uint other = 0; other < ALG_TEAMS; other++) {
        uint counted = counts[other][first_digit + d];
        counts[other][first_digit + d] = start;
        start += counted;
      }
      next[d] = distance + start;
    }
    alg_sync();

    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      ranks[k] = counts[team][ranks[k] % ALG_DIGITS] + ranks[k] / ALG_DIGITS;
      sorted.keys[ranks[k]] = held[k];
    }
    alg_sync();
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      uint at = ALG_ITEM + k * ALG_GROUP;
      held[k] = sorted.keys[at];
      if (at < filled) moved_keys[distances[alg_digit(held[k], shift)] + at] = held[k];
    }
#if ALG_HAS_PAYLOAD
    alg_sync();
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) sorted.payloads[ranks[k]] = payloads[tile + min(first + k * 32, filled - 1)];
    alg_sync();
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      uint at = ALG_ITEM + k * ALG_GROUP;
      if (at < filled) moved_payloads[distances[alg_digit(held[k], shift)] + at] = sorted.payloads[at];
    }
#endif
  }
}

#endif
