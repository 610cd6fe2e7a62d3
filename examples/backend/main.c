/* Predicts with the backend in loops.c, lets what it declines fall back, and shows where ops ran.
 */
#include <berth/berth.h>
#include <stdio.h>

#include "loops.h"

int main(void) {
    berth_context *context = NULL;
    berth_context_create(NULL, &context);
    loops_add_backend(context);

    berth_model *model = berth_sequential(context, BERTH_SHAPE(4));
    berth_model_add(model, berth_dense(16, BERTH_RELU));
    berth_model_add(model, berth_dense(3, BERTH_SOFTMAX));
    berth_model_set_device(model, "loops");
    berth_model_set_fallback(model, true);

    const berth_array x = {(const float[]){1, 2, 3, 4}, BERTH_FLOAT32, BERTH_SHAPE(1, 4)};
    float shares[3];
    berth_ledger *ledger = NULL;
    bool failed = berth_model_predict(model, &x, 1, shares, sizeof shares) ||
                  berth_ledger_create(context, &ledger);
    for (size_t i = 0; !failed && i < ledger->op_count; i++) {
        const berth_op_record *op = ledger->ops[i];
        printf("%-16s %-8s %s\n", op->name, op->device, op->reason);
    }
    if (failed) {
        fprintf(stderr, "%s\n", berth_error_message(context));
    }
    berth_ledger_destroy(ledger);
    berth_model_destroy(model);
    berth_context_destroy(context);
    return failed;
}
