/* Counts the instructions that a generated C version retires. bench/riscv.py writes calls.h and rows.h. */
#include "board.h"
#include "calls.h"
#include "rows.h"

static inline uint32_t retired(void)
{
    uint32_t now;
    __asm__ volatile("rdinstret %0" : "=r"(now) : : "memory");
    return now;
}

/* Each count includes setting up the call, and leaves out the one instruction that reads the counter. */
#define COUNTED(action) do { const uint32_t before = retired(); action; spent += retired() - before - 1; } while (0)

void on_interrupt(void) {}

static uint32_t spent;

static const int32_t *feed(int result)
{
    const int32_t *x = rows[result * SAMPLES];
    for (int sample = 0; SAMPLES > 1 && sample < SAMPLES; sample++, x += DIM)
        COUNTED((void)FEED(x));
    return x;
}

/* For each result it records the class and the scores, and after the last of a task the instructions. */
static void record(unsigned predicted, int result)
{
    RECORD = predicted;
    for (int k = 0; k < CLASSIFIERS; k++)
        RECORD = (int32_t)scores[k];
    if (result == RESULTS - 1)
        RECORD = spent, spent = 0;
}

int main(void)
{
    unsigned predicted;
    RESET();
    for (int result = 0; result < RESULTS; result++) {
        const int32_t *x __attribute__((unused)) = feed(result);
        COUNTED(predicted = PREDICT(x));
        record(predicted, result);
    }
#if LEARNS
    for (int task = 0; task < 2; task++)
        for (int result = 0; result < RESULTS; result++) {
            const int32_t *x __attribute__((unused)) = feed(result);
            const unsigned label = LABEL, gamma_shift __attribute__((unused)) = 0;
            NAMED(write_weights)(&model, weights[task]);
            COUNTED(predicted = TRAIN(x));
            record(predicted, result);
        }
#endif
    return 0;
}
