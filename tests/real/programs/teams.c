/* Prints one line of results for each OpenMP construct. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum { CELLS = 4096, STEPS = 200 };

static int mine;
#pragma omp threadprivate(mine)

/* A thread's private variable lasts from one parallel region to the next. */
static void team(void) {
    int size = 0, kept = 0;
#pragma omp parallel reduction(+ : size)
    {
        mine = 1000 + omp_get_thread_num();
        usleep(30000);
        size++;
    }
#pragma omp parallel reduction(+ : kept)
    kept += mine == 1000 + omp_get_thread_num();
    printf("team %d %d\n", size, kept);
}

static void primes(void) {
    int count = 0;
#pragma omp parallel for schedule(dynamic, 500) reduction(+ : count)
    for (int n = 2; n < 1000000; n++) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor) divisor++;
        count += divisor * divisor > n;
    }
    printf("primes %d\n", count);
}

static double blend(const double *row, int i) {
    return row[(i + CELLS - 1) % CELLS] * 0.25 + row[i] * 0.5 + row[(i + 1) % CELLS] * 0.25;
}

/* Every step reads what the neighbours wrote before the last barrier. */
static void stencil(void) {
    static double alone[2][CELLS], shared[2][CELLS];
    for (int i = 0; i < CELLS; i++) alone[0][i] = shared[0][i] = i * i % 1009;
    for (int step = 0; step < STEPS; step++)
        for (int i = 0; i < CELLS; i++) alone[!(step % 2)][i] = blend(alone[step % 2], i);
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
#pragma omp for schedule(static)
        for (int i = 0; i < CELLS; i++) shared[!(step % 2)][i] = blend(shared[step % 2], i);
    }
    int wrong = 0;
    for (int i = 0; i < CELLS; i++) wrong += alone[STEPS % 2][i] != shared[STEPS % 2][i];
    printf("stencil %d wrong\n", wrong);
}

/* Loses updates unless the caller holds a lock. */
static void bump(volatile int *counter, int round) {
    int before = *counter;
    if (round % 250 == 0) usleep(50);
    *counter = before + 1;
}

static void locks(void) {
    int critical = 0, simple = 0, nested = 0;
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel
    for (int round = 0; round < 1000; round++) {
#pragma omp critical
        bump(&critical, round);
        omp_set_lock(&lock);
        bump(&simple, round);
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        omp_set_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        bump(&nested, round);
        omp_unset_nest_lock(&nest);
    }
    printf("locks %d %d %d\n", critical, simple, nested);
}

static void ordered(void) {
    int next = 0;
#pragma omp parallel for ordered schedule(static, 1)
    for (int n = 0; n < 2000; n++) {
#pragma omp ordered
        next += next == n;
    }
    printf("ordered %d\n", next);
}

static int fibonacci(int n) {
    int left, right;
    if (n < 2) return n;
#pragma omp task shared(left) if (n > 10)
    left = fibonacci(n - 1);
#pragma omp task shared(right) if (n > 10)
    right = fibonacci(n - 2);
#pragma omp taskwait
    return left + right;
}

static void tasks(void) {
    int number = 0, chain = 0;
#pragma omp parallel
#pragma omp single
    {
        number = fibonacci(24);
        for (int n = 0; n < 500; n++) {
#pragma omp task depend(inout : chain) shared(chain)
            chain += chain == n;
        }
    }
    printf("tasks %d %d\n", number, chain);
}

static void nested(void) {
    int visits[8][8] = {{0}}, right = 0;
    for (int round = 0; round < 10; round++) {
#pragma omp parallel num_threads(8)
#pragma omp parallel num_threads(8)
        visits[omp_get_ancestor_thread_num(1)][omp_get_thread_num()]++;
    }
    for (int n = 0; n < 64; n++) right += visits[n / 8][n % 8] == 10;
    printf("nested %d\n", right);
}

int main(void) {
    team();
    primes();
    stencil();
    locks();
    ordered();
    tasks();
    nested();
    return 0;
}
