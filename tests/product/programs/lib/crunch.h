/* A library for BARROW_FOREIGN to wrap. The tests pass this whole file as the setting. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum colour { RED, GREEN, BLUE };
struct account;
typedef long (*callback_t)(long);

/* Sleeps that long, and returns 3 * value + 1. */
long crunch(long value, double milliseconds);

/* Returns what the callback does, plus one. */
extern long call_back(callback_t callback, long value) __attribute__((nonnull(1)));

/* Returns the errno that it was called with. */
int swap_errno(int value);

// Each weighs its arguments by their places, so that a mix-up shows.
long weigh_integers(signed char a, unsigned char b, short c, uint16_t d, int e, uint32_t f,
                    long long g, size_t h, bool i, enum colour j);
double weigh_reals(float a, double b, long double c, int d, float e, double f, double g, double h,
                   double i, double j, double k, float l);
const struct account *pick(const struct account *restrict accounts[], volatile int *index,
                           int (*adjust)(int));

int8_t negate_byte(int8_t value);
bool is_odd(unsigned value);
float halve_float(float value);
long double third(long double value);
float _Complex square_float(float _Complex value);
double _Complex square(double _Complex value);
long double _Complex square_long(long double _Complex value);
__int128 widen(long low, long high);
void store(long *place, long value);
