// Moves what alg_keeps takes, after `reduce` has counted that in each segment. Gives where it ended.
ALG_INLINE ulong alg_filter(AlgRange range, ulong next, global AlgElement *output, global const AlgElement *input,
                            local AlgElement *staged, local ulong *room ALG_PASSED_PARAMETERS) {
  for (ulong tile = range.start; tile < range.end; tile += ALG_TILE) {
    uint filled = alg_filled(tile, range);
    ulong kept = 0;
#if ALG_GROUP == 1
    // With no branch, which random data would mislead.
    for (ulong at = tile; at < tile + filled; at++) {
      staged[kept] = input[at];
      kept += alg_keeps(input[at], at ALG_PASSED);
    }
#else
    AlgElement elements[ALG_ITEMS];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) elements[k] = input[tile + min(ALG_ITEM + k * ALG_GROUP, filled - 1)];
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) staged[ALG_ITEM + k * ALG_GROUP] = elements[k];
    alg_sync();
    uint marks = 0;
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      uint at = ALG_ITEM * ALG_ITEMS + k;
      elements[k] = staged[at];
      if (at < filled && alg_keeps(elements[k], tile + at ALG_PASSED)) marks |= 1u << k;
    }
    uint place = (uint)alg_scan_group(popcount(marks), room, &kept);
    ALG_UNROLL for (uint k = 0; k < ALG_ITEMS; k++) {
      if (marks >> k & 1) staged[place++] = elements[k];
    }
    alg_sync();
#endif
    for (uint at = ALG_ITEM; at < (uint)kept; at += ALG_GROUP) output[next + at] = staged[at];
    next += kept;
    alg_sync();
  }
  return next;
}

ALG_KERNEL algorithm_filter(ulong alg_count, ulong alg_segment_length, global const ulong *alg_totals,
                            global ulong *alg_kept, global AlgElement *alg_output ALG_PARAMETERS) {
  local AlgElement alg_staged[ALG_TILE];
  local ulong alg_room[ALG_SCAN_ROOM];
  AlgRange alg_range = alg_segment(get_group_id(0), alg_segment_length, alg_count);
  ulong alg_start = alg_before_segment(alg_totals, 0, alg_room ALG_ARGUMENTS);
  ulong alg_end = alg_filter(alg_range, alg_start, alg_output, alg_input, alg_staged, alg_room ALG_ARGUMENTS);
  if (ALG_ITEM == 0 && get_group_id(0) == get_num_groups(0) - 1) *alg_kept = alg_end;
}
