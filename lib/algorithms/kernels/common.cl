// Work is cut into segments, and a work-group takes one at a time. Where ALG_GROUP is 1, as on a CPU,
// that is a plain loop. Otherwise a segment is a run of tiles, with ALG_ITEMS for each work-item.
// Names of file scope have a prefix, since a user's own code comes before them. source.js puts the
// user's parameters where a kernel has ALG_PARAMETERS.
#define ALG_TILE (ALG_GROUP * ALG_ITEMS)
#define ALG_KERNEL kernel __attribute__((reqd_work_group_size(ALG_GROUP, 1, 1))) void
#define ALG_INLINE static inline __attribute__((always_inline))
#define ALG_UNROLL _Pragma("unroll")

#if ALG_GROUP == 1
#define ALG_ITEM 0u
#define alg_sync()
#define alg_count_in(counter) ++*(counter)
#else
#define ALG_ITEM ((uint)get_local_id(0))
#define alg_sync() barrier(CLK_LOCAL_MEM_FENCE)
#define alg_count_in(counter) atomic_inc(counter)
#endif

// NVIDIA has no sub-group functions, but takes PTX.
#if defined(__NV_CL_C_VERSION) && ALG_GROUP >= 32
#define ALG_HAS_WARPS
#endif

typedef struct {
  ulong start, end;
} AlgRange;

ALG_INLINE AlgRange alg_segment(ulong index, ulong segment_length, ulong count) {
  AlgRange range = {min(index * segment_length, count), min((index + 1) * segment_length, count)};
  return range;
}

// How many of a tile's places are within the range.
ALG_INLINE uint alg_filled(ulong tile, AlgRange range) { return (uint)min(range.end - tile, (ulong)ALG_TILE); }

// Whether `own + step` is among those. In this form, an unrolled loop keeps no register for each step.
ALG_INLINE bool alg_is_filled(uint own, int step, uint filled) { return step < (int)(filled - own); }

// Where each work-group has one tile, this asks for a later group's, so that memory stays busy while
// groups compute or wait.
ALG_INLINE void alg_fetch_ahead(global const void *all, uint size, ulong count) {
#ifdef ALG_HAS_WARPS
  ulong line = get_group_id(0) * ALG_TILE * size + (4 << 20) + ALG_ITEM * 128;
  if (ALG_ITEM * 128 < ALG_TILE * size && line < count * size) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"((global const char *)all + line));
  }
#endif
}
