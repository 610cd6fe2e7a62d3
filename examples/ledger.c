/* Pins one layer to the device that is named, and reads what that cost from the ledger. */
#include <berth/berth.h>
#include <inttypes.h>
#include <stdio.h>

static void print_ledger(const berth_ledger *ledger) {
    for (size_t i = 0; i < ledger->op_count; i++) {
        const berth_op_record *op = ledger->ops[i];
        printf("%-32s %-10s %8.3f ms  %s\n", op->name, op->device, op->seconds * 1e3, op->reason);
    }
    for (size_t i = 0; i < ledger->transfer_count; i++) {
        const berth_transfer_record *copy = ledger->transfers[i];
        printf("%-32s %s -> %s, %" PRId64 " times, %" PRIu64 " bytes\n", copy->tensor, copy->from,
               copy->to, copy->count, copy->bytes);
    }
    printf("the host waited %" PRId64 " times\n", ledger->host_waits);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s DEVICE\n", argv[0]);
        return 2;
    }
    berth_context *context = NULL;
    berth_context_create(NULL, &context);
    berth_model *model = berth_sequential(context, BERTH_SHAPE(64));
    berth_model_add(model, berth_set_text(berth_dense(256, BERTH_RELU), "name", "hidden"));
    berth_model_add(model, berth_dense(1, BERTH_LINEAR));
    berth_model_compile(model, berth_sgd(0.01), berth_mean_squared_error(), NULL);
    berth_model_set_device(model, "cpu");
    berth_model_pin(model, "hidden", argv[1]);

    static const float zeros[320][64];
    const berth_array x = {zeros, BERTH_FLOAT32, BERTH_SHAPE(320, 64)};
    const berth_array y = {zeros, BERTH_FLOAT32, BERTH_SHAPE(320)};
    berth_dataset *data = NULL;
    berth_ledger *ledger = NULL;
    bool failed = berth_dataset_create(context, NULL, &x, &y, &data) ||
                  berth_model_fit(model, data, NULL) || berth_ledger_create(context, &ledger);
    if (failed) {
        fprintf(stderr, "%s\n", berth_error_message(context));
    } else {
        print_ledger(ledger);
    }
    berth_ledger_destroy(ledger);
    berth_dataset_destroy(data);
    berth_model_destroy(model);
    berth_context_destroy(context);
    return failed;
}
