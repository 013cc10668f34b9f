/* A sensor has drifted since its core was trained. This program shows the damage, and lets the core adapt.
 *
 * samples.h holds the ADC's counts: LESSONS rows to learn from, and then TESTS rows that are only predicted.
 * All that riscv.py checks and reports is written to RECORD, in the order in which it reads it. */
#include "board.h"
#include "samples.h"
#include "software.h"

enum { SAMPLES = LESSONS + TESTS, ALARM_CLASS = 0, LESSONS_PER_LINE = 50 };

/* Do this, and add the cycles that it takes to `spent`. */
#define TIMED(spent, action) do { const uint32_t before = cycles(); action; spent += cycles() - before; } while (0)

static svm_device core = {.context = CORE_ADDRESS};
static int32_t x[SAMPLES][SVM_DIM];
static svm_weight weights[SVM_WEIGHTS];
static svm_result result;
static volatile uint32_t interrupts, alarms;

static void need(svm_status status, const char *what)
{
    if (status != SVM_OK) {
        PRINT("Status # from the driver, in ", status);
        PRINT(what, 0);
        PRINT(".\n", 0);
        stop(1);
    }
}

/* Returns whether the prediction was wrong. */
static bool record_result(int sample)
{
    RECORD = result.label;
    RECORD = result.learned;
    for (int row = 0; row < SVM_CLASSIFIERS; row++)
        RECORD = result.scores[row];
    return result.label != labels[sample];
}

static void record_all(const int32_t *values, int count)
{
    while (count--)
        RECORD = *values++;
}

static void scale(void)
{
    uint32_t spent = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        svm_status status;
        TIMED(spent, status = svm_scale_counts(counts[sample], x[sample]));
        need(status, "scaling");
        record_all(x[sample], SVM_DIM);
    }
    RECORD = spent;
}

static void predict_by_polling(void)
{
    uint32_t spent = 0, wrong = 0;
    for (int sample = LESSONS; sample < SAMPLES; sample++) {
        svm_status status;
        TIMED(spent, status = svm_predict(&core, x[sample], &result));
        need(status, "predicting");
        wrong += record_result(sample);
    }
    RECORD = spent;
    PRINT("Before adapting, # of # test samples are wrong.\n", wrong, TESTS);
}

static void adapt(void)
{
    uint32_t spent = 0, wrong = 0;
    for (int sample = 0; sample < LESSONS; sample++) {
        svm_status status;
        TIMED(spent, status = svm_train(&core, x[sample], labels[sample], &result));
        need(status, "training");
        wrong += record_result(sample);
        if ((sample + 1) % LESSONS_PER_LINE == 0) {
            PRINT("  Learning from samples # to #: # wrong\n", sample + 2 - LESSONS_PER_LINE, sample + 1, wrong);
            wrong = 0;
        }
    }
    RECORD = spent;
}

void on_interrupt(void)
{
    uint32_t causes;
    need(svm_acknowledge(&core, &causes), "acknowledging");
    need(svm_collect(&core, &result), "collecting");
    if (causes & SVM_IRQ_ENABLE_CHOSEN_CLASS)
        alarms++;
    interrupts++;
}

static svm_status start_and_wait(int sample)
{
    const uint32_t before = interrupts;
    const svm_status status = svm_start(&core, x[sample], 0, false);
    /* A real program would sleep here, or do other work. */
    for (uint32_t turns = SVM_POLLS; status == SVM_OK && interrupts == before; turns--)
        if (!turns)
            return SVM_TIMEOUT;
    return status;
}

static void predict_by_interrupt(void)
{
    uint32_t spent = 0, wrong = 0;
    need(svm_choose_class(&core, ALARM_CLASS), "choosing a class");
    need(svm_enable_interrupts(&core, SVM_IRQ_ENABLE_RESULT | SVM_IRQ_ENABLE_CHOSEN_CLASS), "enabling interrupts");
    for (int sample = LESSONS; sample < SAMPLES; sample++) {
        svm_status status;
        TIMED(spent, status = start_and_wait(sample));
        need(status, "waiting for an interrupt");
        wrong += record_result(sample);
    }
    RECORD = spent;
    RECORD = interrupts;
    RECORD = alarms;
    PRINT("After adapting, # of # test samples are wrong.\n", wrong, TESTS);
    PRINT("Those results came by # interrupts, of which # told of class #.\n", interrupts, alarms, ALARM_CLASS);
}

static void do_without_the_core(void)
{
    uint32_t predicting = 0, training = 0;
    software_load(svm_initial_weights);
    for (int sample = LESSONS; sample < SAMPLES; sample++) {
        TIMED(predicting, software_predict(x[sample], &result));
        record_result(sample);
    }
    RECORD = predicting;
    for (int sample = 0; sample < LESSONS; sample++) {
        TIMED(training, software_train(x[sample], labels[sample], &result));
        record_result(sample);
    }
    RECORD = training;
    software_read(weights);
    record_all(weights, SVM_WEIGHTS);
}

int main(void)
{
    need(svm_identify(&core), "identifying the core");
    need(svm_write_weights(&core, svm_initial_weights), "loading weights");
    PRINT("Found the core, and loaded the # weights that were trained before the drift.\n", SVM_WEIGHTS);
    scale();
    predict_by_polling();
    adapt();
    need(svm_read_weights(&core, weights), "reading weights");
    record_all(weights, SVM_WEIGHTS);
    predict_by_interrupt();
    do_without_the_core();
    return 0;
}
