#include "show.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <math.h>

#define READS(format, call) \
  (errno = 0, printf(format " ", call), printf("%d %d; ", (int)(end - *text), errno))

static void read_integers(void) {
  const char *texts[] = {"", " -", "\t+12x", "-017", "0x", "0X1fg", "zZ", "9223372036854775807",
                         "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
                         "18446744073709551615", "-18446744073709551616"};
  int bases[] = {0, 10, 16, 36};
  char *end;
  EACH(text, texts) {
    EACH(base, bases)
      READS("%ld", strtol(*text, &end, *base)), READS("%lu", strtoul(*text, &end, *base));
    READS("%lld", strtoll(*text, &end, 8)), READS("%llu", strtoull(*text, &end, 2));
    READS("%jd", strtoimax(*text, &end, 0)), READS("%ju", strtoumax(*text, &end, 0));
    printf("%d %ld %lld\n", atoi(*text), atol(*text), atoll(*text));
  }
  errno = 0, INT(strtol("1", NULL, 1)), INT(errno);
}

static void read_floats(void) {
  const char *texts[] = {"", "-", ".", "-.5", "5.", " 1.25e+2x", "1e", "1e-", "1.2.3", "0.1", "-0",
                         "1e999", "1e-999", "1e-310", "1e39", "0e99999999999", "-INFinity", "infi",
                         "nan(1", "NaN()x", "0x", "0x.8p1", "0x1.8P-3", "0x1p99999", "0xAp",
                         "0x1.000000000000080000001", "123456789012345678901234567890"};
  char *end;
  EACH(text, texts) {
    READS("%a", strtod(*text, &end)), READS("%a", strtof(*text, &end));
    printf("%g\n", atof(*text));
  }
  const char *longer[] = {"", "-0", " -0.1", "1234567890123456789e-27", "3e27x", "inf"};
  EACH(text, longer) READS("%.25Lg", strtold(*text, &end));
}

int main(void) {
  read_integers(), read_floats();
  INT(abs(-3)), INT(labs(-LONG_MAX)), INT(llabs(4)), INT(imaxabs(-5));
  INT(div(-7, 2).quot), INT(div(-7, 2).rem), INT(ldiv(7, -2).quot), INT(lldiv(7, -2).rem);
  INT(imaxdiv(9, 4).quot), INT(ffs(0)), INT(ffs(INT_MIN)), INT(ffsl(1L << 40)), INT(ffsll(6));
  INT(htons(0x1234)), INT(ntohs(1)), INT(htonl(0x12345678)), INT(ntohl(1));
  double reals[] = {-0.0, 2.5, -3.5, 0x1.8p-1070, 1e300, -INFINITY};
  EACH(real, reals) {
    int exponent;
    double whole;
    float part;
    REAL(frexp(*real, &exponent)), INT(exponent), REAL(frexpf(*real, &exponent)), INT(exponent);
    REAL(ldexp(*real, 1030)), REAL(scalbn(*real, -1074)), REAL(ldexpf(*real, INT_MIN));
    REAL(modf(*real, &whole)), REAL(whole), REAL(modff(*real, &part)), REAL(part);
    if (fabs(*real) > 9) continue;
    INT(lrint(*real)), INT(lrintf(*real)), INT(llrint(*real));
    INT(lround(*real)), INT(lroundf(*real)), INT(llround(*real));
    INT(llrintf(*real)), INT(llroundf(*real));
  }
  for (int whole = 1; whole < 300; whole += 2) {
    REAL(cbrt(whole * whole * whole)), REAL(powf(whole, 3)), REAL(sinf(whole / 10.0f));
    REAL(asinh(whole)), REAL(tgammaf(whole / 10.0f)), REAL(erf(1.0 / whole)), REAL(logb(whole));
  }
}
