// Narrows keys down to the best k of each segment, without sorting. They keep the input's order, which
// decides ties.

// What lies past the end is worst.
ALG_INLINE AlgBits alg_rank_at(global const AlgBits *keys, bool are_ranks, ulong at, ulong count) {
  AlgBits key = at < count ? keys[at] : 0;
  return at >= count ? ~(AlgBits)0 : are_ranks ? key : alg_rank(key);
}

ALG_INLINE ulong alg_index_at(global const ulong *indices, ulong at, ulong count) {
  return indices && at < count ? indices[at] : at;
}

// Group g takes segment `chosen[g]`, or g.
ALG_KERNEL algorithm_select_best(ulong count, uint segment_length, uint k, global const ulong *chosen, int are_ranks,
                                 global const AlgBits *restrict keys, global const ulong *restrict indices,
                                 global AlgBits *restrict best_ranks, global ulong *restrict best_indices) {
  local uint counts[ALG_DIGITS], found[2];
  local ulong room[ALG_SCAN_ROOM];
  ulong start = (chosen ? chosen[get_group_id(0)] : get_group_id(0)) * segment_length, all;
  best_ranks += get_group_id(0) * k;
  best_indices += get_group_id(0) * k;
  if (k == segment_length) {
    for (uint at = ALG_ITEM; at < k; at += ALG_GROUP) {
      best_ranks[at] = alg_rank_at(keys, are_ranks, start + at, count);
      best_indices[at] = alg_index_at(indices, start + at, count);
    }
    return;
  }

  // The k-th rank, digit by digit, and how many that have it are among the best.
  AlgBits limit = 0;
  uint ties = k, first_digit = ALG_ITEM * ALG_OWN_DIGITS;
  for (int shift = sizeof limit * 8 - 8; shift >= 0; shift -= 8) {
    for (uint d = 0; d < ALG_OWN_DIGITS; d++) counts[first_digit + d] = 0;
    alg_sync();
    for (uint at = ALG_ITEM; at < segment_length; at += ALG_GROUP) {
      AlgBits digit = (alg_rank_at(keys, are_ranks, start + at, count) ^ limit) >> shift;
      if ((ulong)digit < ALG_DIGITS) alg_count_in(counts + digit);
    }
    alg_sync();
    uint own = 0;
    for (uint d = 0; d < ALG_OWN_DIGITS; d++) own += counts[first_digit + d];
    uint before = (uint)alg_scan_group(own, room, &all);
    for (uint digit = first_digit; digit < first_digit + ALG_OWN_DIGITS && before < ties; before += counts[digit++]) {
      if (before + counts[digit] >= ties) found[0] = digit, found[1] = ties - before;
    }
    alg_sync();
    limit |= (AlgBits)found[0] << shift;
    ties = found[1];
  }

  // Each work-item has a run. The high half counts its ties, and the low half what is better.
  uint run = (segment_length + ALG_GROUP - 1) / ALG_GROUP;
  uint first = min(ALG_ITEM * run, segment_length), end = min(first + run, segment_length);
  ulong own = 0;
  for (uint at = first; at < end; at++) {
    AlgBits rank = alg_rank_at(keys, are_ranks, start + at, count);
    own += upsample((uint)(rank == limit), (uint)(rank < limit));
  }
  ulong before = alg_scan_group(own, room, &all);
  uint ties_seen = before >> 32, place = (uint)before + min(ties_seen, ties);
  for (uint at = first; at < end; at++) {
    AlgBits rank = alg_rank_at(keys, are_ranks, start + at, count);
    if (rank > limit || (rank == limit && ties_seen++ >= ties)) continue;
    best_ranks[place] = rank;
    best_indices[place++] = alg_index_at(indices, start + at, count);
  }
}

// Puts the first indices and their keys together, for one read. With `ranks`, it sorts them by counting.
ALG_KERNEL algorithm_collect(ulong count, global const AlgBits *input, global const AlgBits *ranks, global const ulong *indices,
                             global ulong *result) {
  global AlgBits *keys = (global AlgBits *)(result + count);
  for (ulong at = get_global_id(0); at < count; at += get_global_size(0)) {
    uint ahead = 0;
    if (ranks) {
      AlgBits own = ranks[at];
      for (uint other = 0; other < (uint)count; other++) ahead += other < (uint)at ? ranks[other] <= own : ranks[other] < own;
    }
    ulong place = ranks ? ahead : at;
    keys[place] = input[result[place] = indices[at]];
  }
}
