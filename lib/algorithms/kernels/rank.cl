// Turns the bits of a key into an unsigned number that has the order that is wanted.
static inline AlgBits alg_rank(AlgBits bits) {
  const AlgBits sign = (AlgBits)1 << (sizeof(AlgBits) * 8 - 1);
#ifdef ALG_INFINITY_BITS
  // Every NaN is equal to the others, and after all numbers.
  AlgBits rank = bits ^ (bits & sign ? ~(AlgBits)0 : sign);
  if ((AlgBits)(bits & ~sign) > ALG_INFINITY_BITS) rank = ~(AlgBits)0;
#else
  AlgBits rank = bits ^ (ALG_IS_SIGNED ? sign : 0);
#endif
  return ALG_DESCENDING ? ~rank : rank;
}
