/* The same SVM with no core, giving the same bits. */
#ifndef SOFTWARE_H
#define SOFTWARE_H

#include "svm_driver.h"

void software_load(const svm_weight *weights);
void software_read(svm_weight *weights);
void software_predict(const int32_t *x, svm_result *result);
void software_train(const int32_t *x, unsigned label, svm_result *result);

#endif
