/* The rules of docs/core/datapath.md, with rounding to nearest and decay only on a step, written for speed.
 * All sizes and shifts are constants, which rules.h gives. */
#include "software.h"

#include "rules.h"

enum { ROWS = SVM_CLASSIFIERS, DIM = SVM_DIM, ONE = 1 << (SVM_FEATURE_BITS - 1) };

static int32_t stored[ROWS][DIM + 1];
/* What the score needs of each weight is kept ready, since most samples change none. */
#ifdef __riscv_mul
static int32_t factors[ROWS][DIM];

static inline int32_t factor_of(int32_t weight) { return weight >> DROPPED; }
static inline int32_t operand_of(int32_t feature) { return feature; }
static inline int32_t product(int32_t factor, int32_t operand) { return factor * operand; }
#else
/* With no multiplier, f·x = floor((f + x)² / 4) - floor((f - x)² / 4) from a table beats shifts and adds. */
enum { REACH = ONE + (1 << (SVM_WEIGHT_BITS - DROPPED - 1)) };
static int32_t quarter_squares[2 * REACH + 1];
static const char *factors[ROWS][DIM];

static inline const char *factor_of(int32_t weight) { return (char *)&quarter_squares[REACH + (weight >> DROPPED)]; }
static inline int32_t operand_of(int32_t feature) { return feature * (int32_t)sizeof(int32_t); }
static inline int32_t product(const char *factor, int32_t operand)
{
    return *(const int32_t *)(factor + operand) - *(const int32_t *)(factor - operand);
}
#endif

void software_load(const svm_weight *weights)
{
#ifndef __riscv_mul
    for (int i = -REACH; i <= REACH; i++)
        quarter_squares[REACH + i] = i * i / 4;
#endif
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i <= DIM; i++) {
            stored[row][i] = *weights++;
            if (i < DIM)
                factors[row][i] = factor_of(stored[row][i]);
        }
}

void software_read(svm_weight *weights)
{
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i <= DIM; i++)
            *weights++ = stored[row][i];
}

/* Each feature is loaded once, and the scores stay in registers. */
static inline __attribute__((always_inline)) void predict(const int32_t *x, svm_result *result, bool learned)
{
    int32_t scores[ROWS];
#pragma GCC unroll 16
    for (int row = 0; row < ROWS; row++)
        scores[row] = (stored[row][DIM] >> DROPPED) * ONE;
#pragma GCC unroll 8
    for (int i = 0; i < DIM; i++) {
        const int32_t operand = operand_of(x[i]);
#pragma GCC unroll 16
        for (int row = 0; row < ROWS; row++)
            scores[row] += product(factors[row][i], operand);
    }
    unsigned label = ROWS == 1 && scores[0] >= 0;
    int32_t best = scores[0];
#pragma GCC unroll 16
    for (int row = 0; row < ROWS; row++) {
        result->scores[row] = scores[row];
        if (scores[row] > best)
            best = scores[row], label = row;
    }
    result->label = label;
    result->learned = learned;
}

void software_predict(const int32_t *x, svm_result *result)
{
    predict(x, result, false);
}

static inline int32_t updated(int32_t weight, int32_t step)
{
    weight += (step * (1 << STEP_SHIFT) - weight * (1 << DECAY_SHIFT) + (1 << FRACTION) / 2) >> FRACTION;
    return weight < LOWEST ? LOWEST : weight > HIGHEST ? HIGHEST : weight;
}

static inline __attribute__((always_inline)) void update(int row, const int32_t *x, int sign)
{
#pragma GCC unroll 8
    for (int i = 0; i < DIM; i++) {
        stored[row][i] = updated(stored[row][i], sign * x[i]);
        factors[row][i] = factor_of(stored[row][i]);
    }
    stored[row][DIM] = updated(stored[row][DIM], sign * ONE);
}

void software_train(const int32_t *x, unsigned label, svm_result *result)
{
    predict(x, result, true);
    for (int row = 0; row < ROWS; row++) {
        if (label == (ROWS == 1 ? 1 : row)) {
            if (result->scores[row] <= UNIT_MARGIN)
                update(row, x, 1);
        } else if (result->scores[row] >= -UNIT_MARGIN) {
            update(row, x, -1);
        }
    }
}
