#include "crunch.h"

#include <errno.h>
#include <unistd.h>

long crunch(long value, double milliseconds) {
    if (milliseconds > 0) usleep((useconds_t)(milliseconds * 1000));
    return 3 * value + 1;
}

long call_back(callback_t callback, long value) { return callback(value) + 1; }

int swap_errno(int value) {
    int old = errno;
    errno = value;
    return old;
}

long weigh_integers(signed char a, unsigned char b, short c, uint16_t d, int e, uint32_t f,
                    long long g, size_t h, bool i, enum colour j) {
    return a + 2L * b + 3L * c + 4L * d + 5L * e + 6L * f + 7 * g + 8 * (long)h + 9L * i + 10L * j;
}

double weigh_reals(float a, double b, long double c, int d, float e, double f, double g, double h,
                   double i, double j, double k, float l) {
    return a + 2 * b + 3 * (double)c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j +
           11 * k + 12 * l;
}

const struct account *pick(const struct account *restrict accounts[], volatile int *index,
                           int (*adjust)(int)) {
    return accounts[adjust(*index)];
}

int8_t negate_byte(int8_t value) { return (int8_t)-value; }
bool is_odd(unsigned value) { return value & 1; }
float halve_float(float value) { return value / 2; }
long double third(long double value) { return value / 3; }
float _Complex square_float(float _Complex value) { return value * value; }
double _Complex square(double _Complex value) { return value * value; }
long double _Complex square_long(long double _Complex value) { return value * value; }
__int128 widen(long low, long high) { return (__int128)high << 64 | low; }
void store(long *place, long value) { *place = value; }
