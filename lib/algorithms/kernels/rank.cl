// Turns the bits of a key into an unsigned number that has the order that is wanted.
#define ALG_SIGN ((AlgBits)1 << (sizeof(AlgBits) * 8 - 1))
// A rank is looked at in digits of 8 bits, which the work-items of a group share out.
#define ALG_DIGITS 256
#define ALG_OWN_DIGITS (ALG_DIGITS / ALG_GROUP)

static inline AlgBits alg_rank(AlgBits bits) {
#ifdef ALG_INFINITY_BITS
  // Every NaN is equal to the others, and after all numbers.
  AlgBits rank = bits ^ (-(bits >> (sizeof(AlgBits) * 8 - 1)) | ALG_SIGN);
  if ((AlgBits)(bits & ~ALG_SIGN) > ALG_INFINITY_BITS) rank = ~(AlgBits)0;
#else
  AlgBits rank = bits ^ (ALG_IS_SIGNED ? ALG_SIGN : 0);
#endif
  return ALG_DESCENDING ? ~rank : rank;
}
