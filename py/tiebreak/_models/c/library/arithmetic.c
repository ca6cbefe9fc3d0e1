/* Small functions on numbers. The interpreter has those of <math.h> that involve no integer. */
#include <float.h>

#include "libc.h"

double rint(double number), round(double number), trunc(double number);
double copysign(double size, double sign);

#define INTEGER(type, prefix)                                             \
  type prefix##abs(type number) {                                         \
    if (number < 0 && __builtin_sub_overflow(0, number, &number))         \
      __tb_misuse("takes the absolute value of the least integer");       \
    return number;                                                        \
  }                                                                       \
  struct prefix##division { type quotient, remainder; };                  \
  struct prefix##division prefix##div(type left, type right) {            \
    return (struct prefix##division){left / right, left % right};         \
  }

INTEGER(int, )
INTEGER(long, l)
INTEGER(long long, ll)
INTEGER(intmax_t, imax)

static int first_bit(uint64_t bits) { return bits ? __builtin_ctzll(bits) + 1 : 0; }
int ffs(int bits) { return first_bit(bits); }
int ffsl(long bits) { return first_bit(bits); }
int ffsll(long long bits) { return first_bit(bits); }

uint16_t htons(uint16_t number) { return __builtin_bswap16(number); }
uint16_t ntohs(uint16_t number) { return __builtin_bswap16(number); }
uint32_t htonl(uint32_t number) { return __builtin_bswap32(number); }
uint32_t ntohl(uint32_t number) { return __builtin_bswap32(number); }

typedef union {
  double number;
  struct { uint64_t fraction : 52, exponent : 11, sign : 1; };
} Double;

enum { HALF = 1022, INFINITE = 2047 }; /* The stored exponents of 0.5, and of what is not finite. */

double frexp(double number, int *exponent) {
  bool is_subnormal = number > -DBL_MIN && number < DBL_MIN;
  Double parts = {is_subnormal ? number * 0x1p64 : number};
  if (number == 0 || parts.exponent == INFINITE) return *exponent = 0, number;
  *exponent = (int)parts.exponent - HALF - (is_subnormal ? 64 : 0);
  parts.exponent = HALF;
  return parts.number;
}

double ldexp(double number, int exponent) {
  int own;
  Double parts = {frexp(number, &own)};
  if (parts.exponent != HALF) return number;
  long stored = (long)HALF + own + exponent;
  if (stored >= INFINITE) return number * __builtin_inf();
  if (stored <= -64) return number * 0;
  /* A subnormal result must be rounded, which multiplying does. */
  parts.exponent = stored > 0 ? stored : stored + 64;
  return stored > 0 ? parts.number : parts.number * 0x1p-64;
}

double modf(double number, double *whole) {
  double part = *whole = trunc(number);
  return copysign(number == part ? 0 : number - part, number);
}

float modff(float number, float *whole) {
  double part, fraction = modf(number, &part);
  return *whole = part, fraction;
}

double scalbn(double number, int exponent) { return ldexp(number, exponent); }
float frexpf(float number, int *exponent) { return frexp(number, exponent); }
float ldexpf(float number, int exponent) { return ldexp(number, exponent); }
long lrint(double number) { return rint(number); }
long lrintf(float number) { return rint(number); }
long lround(double number) { return round(number); }
long lroundf(float number) { return round(number); }
long long llrint(double number) { return rint(number); }
long long llround(double number) { return round(number); }
long long llrintf(float number) { return rint(number); }
long long llroundf(float number) { return round(number); }
