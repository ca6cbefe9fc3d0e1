/* strtod and its kin. Each reader takes the text after the sign, and moves it past a number if it
   finds one. */
#include <float.h>

#include "libc.h"

static bool skip_word(const char **text, const char *word) {
  const char *at = *text;
  while (*word)
    if (lower(*at++) != *word++) return false;
  *text = at;
  return true;
}

static void skip_nan_payload(const char **text) {
  if (**text != '(') return;
  const char *at = *text + 1;
  while (digit_value(*at) < 36 || *at == '_') at++;
  if (*at == ')') *text = at + 1;
}

static int read_exponent(const char **text, char letter) {
  enum { BEYOND_ANY_DOUBLE = 1000000 };
  const char *at = *text;
  if (lower(*at++) != letter) return 0;
  int sign = *at == '-' ? -1 : 1, exponent = 0;
  if (*at == '-' || *at == '+') at++;
  for (; is_digit(*at); *text = ++at)
    if (exponent < BEYOND_ANY_DOUBLE) exponent = exponent * 10 + (*at - '0');
  return sign * exponent;
}

static bool starts_number(const char *text, int base) {
  return digit_value(text[*text == '.']) < base;
}

static double read_hexadecimal(const char **text) {
  uint64_t bits = 0;
  int exponent = 0;
  for (bool is_fraction = false;; ++*text) {
    int digit = digit_value(**text);
    if (**text == '.' && !is_fraction) is_fraction = true;
    else if (digit >= 16) break;
    /* Digits that do not fit matter only in breaking a tie. */
    else if (bits >> 60) bits |= digit != 0, exponent += is_fraction ? 0 : 4;
    else bits = bits * 16 + digit, exponent -= is_fraction ? 4 : 0;
  }
  double value = ldexp(bits, exponent + read_exponent(text, 'p'));
  if (value > DBL_MAX || (bits && value == 0)) errno = ERANGE;
  return value;
}

static double read_decimal(const char **text) {
  const char *start = *text;
  bool is_zero = true;
  for (bool is_fraction = false;; ++*text) {
    if (**text == '.' && !is_fraction) is_fraction = true;
    else if (!is_digit(**text)) break;
    else if (**text != '0') is_zero = false;
  }
  read_exponent(text, 'e');
  char own[*text - start];
  memmove(own, start, sizeof own);
  double value = __tb_parse_float(own, sizeof own);
  if (value > DBL_MAX || (!is_zero && value < DBL_MIN)) errno = ERANGE;
  return value;
}

double strtod(const char *text, char **end) {
  const char *at = text;
  while (is_space(*at)) at++;
  bool is_negative = *at == '-';
  if (is_negative || *at == '+') at++;
  double value = 0;
  if (skip_word(&at, "infinity") || skip_word(&at, "inf")) value = __builtin_inf();
  else if (skip_word(&at, "nan")) value = __builtin_nan(""), skip_nan_payload(&at);
  else if (*at == '0' && lower(at[1]) == 'x' && starts_number(at + 2, 16))
    at += 2, value = read_hexadecimal(&at);
  else if (starts_number(at, 10)) value = read_decimal(&at);
  else at = text, is_negative = false;
  if (end) *end = (char *)at;
  return is_negative ? -value : value;
}

float strtof(const char *text, char **end) {
  char *own_end;
  double value = strtod(text, &own_end), size = value < 0 ? -value : value;
  if (end) *end = own_end;
  /* Rounding twice goes wrong only if the first time ends halfway between two floats. */
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  if (bits << 35 == 1ull << 63 && own_end - text > DBL_DIG)
    __tb_unsupported("reading a float with so many digits, so near the middle of two floats");
  if (size != 0 && size <= DBL_MAX && ((float)size > FLT_MAX || (float)size < FLT_MIN))
    errno = ERANGE;
  return value;
}

/* Digits and a power of ten that a long double holds exactly take one rounding, as they must. */
static long double exactly(const char *text) {
  enum { MOST_TENS = 27 };
  uint64_t digits = 0;
  int tens = 0;
  for (bool is_fraction = false;; text++) {
    if (*text == '.' && !is_fraction) is_fraction = true;
    else if (!is_digit(*text) || digits >= UINT64_MAX / 10) break;
    else digits = digits * 10 + (*text - '0'), tens -= is_fraction;
  }
  bool is_too_long = is_digit(*text);
  tens += read_exponent(&text, 'e');
  if (!digits) return 0;
  if (is_too_long || tens < -MOST_TENS || tens > MOST_TENS)
    __tb_unsupported("reading a long double with so many digits or so large an exponent");
  long double power = 1;
  for (int left = tens < 0 ? -tens : tens; left; left--) power *= 10;
  return tens < 0 ? digits / power : digits * power;
}

long double strtold(const char *text, char **end) {
  double value = strtod(text, end);
  while (is_space(*text)) text++;
  bool is_negative = *text == '-';
  if (is_negative || *text == '+') text++;
  if (!starts_number(text, 10)) return value;
  if (*text == '0' && lower(text[1]) == 'x') __tb_unsupported("reading a hexadecimal long double");
  return is_negative ? -exactly(text) : exactly(text);
}

double atof(const char *text) { return strtod(text, NULL); }
