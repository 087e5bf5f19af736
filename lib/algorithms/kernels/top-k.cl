// The best k keys lie in the k blocks whose own best are best. So only those blocks are sorted.

// Copies the ranks and indices of the chosen blocks, in the input's order, which decides ties. Without
// `chosen`, it takes the first blocks. With no input, it only numbers them.
ALG_KERNEL gather(ulong count, ulong block_length, ulong blocks, global const ulong *chosen,
                  global const AlgBits *restrict input, global AlgBits *restrict ranks, global ulong *restrict indices) {
  for (ulong which = get_group_id(0); which < blocks; which += get_num_groups(0)) {
    ulong block = chosen ? chosen[which] : which, place = chosen ? 0 : which;
    if (chosen) for (uint other = 0; other < (uint)blocks; other++) place += chosen[other] < block;
#pragma unroll 8
    for (ulong at = ALG_ITEM; at < block_length; at += ALG_GROUP) {
      ulong index = block * block_length + at;
      indices[place * block_length + at] = index;
      if (input) ranks[place * block_length + at] = index < count ? alg_rank(input[index]) : ~(AlgBits)0;
    }
  }
}

// Puts the first indices and their keys together, for one read.
ALG_KERNEL collect(ulong count, global const AlgBits *input, global const ulong *indices, global ulong *result) {
  global AlgBits *keys = (global AlgBits *)(result + count);
  for (ulong at = get_global_id(0); at < count; at += get_global_size(0)) keys[at] = input[result[at] = indices[at]];
}
