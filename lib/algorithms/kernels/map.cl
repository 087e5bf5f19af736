ALG_KERNEL algorithm_map(ulong alg_count, ulong alg_segment_length ALG_PARAMETERS) {
  AlgRange alg_range = alg_segment(get_group_id(0), alg_segment_length, alg_count);
  for (ulong alg_at = alg_range.start + ALG_ITEM; alg_at < alg_range.end; alg_at += ALG_GROUP) {
    alg_body(alg_at ALG_ARGUMENTS);
  }
}
