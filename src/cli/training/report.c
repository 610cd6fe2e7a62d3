/* Writes the closing report as tables or as JSON. Both list the ops of the full training step. */
#include "cli/training/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/common/json.h"
#include "cli/common/table.h"

enum { LINE_BYTES = 2048 };

static bool is_training_op(const berth_op_record *op) {
    return strcmp(op->program, "train") == 0;
}

static outcome print_ops(const berth_ledger *ledger) {
    double total_seconds = 0;
    int64_t samples = 0;
    bool stamped = false;
    bool clocked = false;
    for (size_t i = 0; i < ledger->op_count; i++) {
        const berth_op_record *op = ledger->ops[i];
        if (is_training_op(op)) {
            total_seconds += op->seconds;
            samples = op->samples > samples ? op->samples : samples;
            *(strcmp(op->clock, "host clock") == 0 ? &clocked : &stamped) = true;
        }
    }
    table rows = {.alignment = "lllrrr"};
    TABLE_ADD_ALL(&rows, "Op", "Device", "Kernel", "ms", "Share", "GFLOP/s");
    for (size_t i = 0; i < ledger->op_count; i++) {
        const berth_op_record *op = ledger->ops[i];
        if (!is_training_op(op)) {
            continue;
        }
        TABLE_ADD_ALL(&rows, op->name, op->device, op->kernel);
        table_add(&rows, "%.4f", op->seconds * 1e3);
        table_add(&rows, "%.1f%%", total_seconds > 0 ? 100 * op->seconds / total_seconds : 0);
        if (op->flops > 0 && op->seconds > 0) {
            table_add(&rows, "%.1f", op->flops / op->seconds * 1e-9);
        } else {
            table_add(&rows, "-");
        }
    }
    STEP(table_print(&rows));
    printf("Op times are means of %" PRId64 " sampled step%s, by %s%s%s.\n\n", samples,
           samples == 1 ? "" : "s", stamped ? "device timestamps" : "",
           stamped && clocked ? " and " : "", clocked ? "the host clock" : "");
    return EXIT_DONE;
}

static outcome print_transfers(const berth_ledger *ledger) {
    table rows = {.alignment = "lllrrr"};
    TABLE_ADD_ALL(&rows, "Transfer", "From", "To", "Count", "Total", "Total ms");
    for (size_t i = 0; i < ledger->transfer_count; i++) {
        const berth_transfer_record *move = ledger->transfers[i];
        TABLE_ADD_ALL(&rows, move->tensor, move->from, move->to);
        table_add(&rows, "%" PRId64, move->count);
        table_add(&rows, "%s", format_bytes((double)move->bytes).text);
        table_add(&rows, "%.3f", move->seconds * 1e3);
    }
    return table_print(&rows);
}

static void print_devices(const berth_history *history) {
    char line[LINE_BYTES] = "";
    for (size_t i = 1; history->shares == NULL && i < history->device_count; i++) {
        bt_text_append(
            line, sizeof line, "%s%s",
            i > 1 ? " and " : (history->recovery_count > 0 ? ", and also " : ", with some ops on "),
            history->devices[i]);
    }
    print_fact("Device:", "%s (%s)%s", history->devices[0], history->reason, line);
    line[0] = '\0';
    for (size_t i = 0; history->shares != NULL && i < history->device_count; i++) {
        bt_text_append(line, sizeof line, "%s%" PRId64 " on %s", i == 0 ? "" : ", ",
                       history->shares[i], history->devices[i]);
    }
    if (history->rank_count > 1) {
        bt_text_append(line, sizeof line, ", in rank 0 of %" PRId64, history->rank_count);
    }
    if (history->shares != NULL) {
        print_fact("Shares:", "%s", line);
    }
    line[0] = '\0';
    for (size_t i = 0; i < history->recovery_count; i++) {
        bt_text_append(line, sizeof line, "%s%s", i == 0 ? "" : "; ", history->recoveries[i]);
    }
    if (history->recovery_count > 0) {
        print_fact("Recovery:", "%s", line);
    }
}

static outcome print_profile(const berth_history *history, const berth_ledger *ledger) {
    putchar('\n');
    STEP(print_ops(ledger));
    STEP(print_transfers(ledger));
    if (history->micro_batch_size < history->batch_size || history->rank_count > 1) {
        printf("The ops are those of %s.\n",
               history->rank_count > 1 ? "rank 0" : "one micro-batch");
    }
    putchar('\n');
    print_fact("Each step:",
               "%.4g dispatches (starts of a kernel), %.2g host waits (stops for a device), %s "
               "transferred",
               history->dispatches_per_step, history->host_waits_per_step,
               format_bytes(history->transfer_bytes_per_step).text);
    if (history->streamed) {
        print_fact("", "The data was streamed from the host, a few batches at a time");
    }
    return EXIT_DONE;
}

static void print_scores(const char *heading, const berth_scores *scores) {
    char line[LINE_BYTES] = "";
    for (size_t i = 0; i < scores->count; i++) {
        bool is_large = fabs(scores->values[i]) >= 9999.5 && fabs(scores->values[i]) < 1e9;
        bt_text_append(line, sizeof line, is_large ? "%s%s %.0f" : "%s%s %.4g", i == 0 ? "" : ", ",
                       scores->names[i], scores->values[i]);
    }
    print_fact(heading, "%s", line);
}

/* The best epoch of a fit that resumed may have come before it. */
static void print_epochs(const berth_history *history) {
    char line[LINE_BYTES] = "";
    int64_t best = history->restored_epoch - history->first_epoch;
    if (history->stop_reason != NULL) {
        bt_text_append(line, sizeof line, ", since %s", history->stop_reason);
    }
    if (history->restored_epoch > 0) {
        bt_text_append(line, sizeof line, "; the weights are those of epoch %" PRId64 ", the best",
                       history->restored_epoch);
    }
    print_fact("Epochs:", "%" PRId64 "%s", history->first_epoch + (int64_t)history->epoch_count - 1,
               line);
    print_scores(best < 0 && history->restored_epoch > 0 ? "Last epoch:" : "Scores:",
                 history->epochs[best >= 0 ? (size_t)best : history->epoch_count - 1]);
}

outcome print_report(const fit_report *self) {
    const berth_history *history = self->history;
    if (history->epoch_count == 0) {
        puts("The fit had already come this far; ask for more --epochs or --steps to go on.");
        return EXIT_DONE;
    }
    STEP(self->profiles ? print_profile(history, self->ledger) : EXIT_DONE);
    print_devices(history);
    char parts[64] = "";
    if (history->micro_batch_size < history->batch_size) {
        snprintf(parts, sizeof parts, " in micro-batches of up to %" PRId64,
                 history->micro_batch_size);
    }
    print_fact(
        "Steps:", "%" PRId64 " of %" PRId64 " samples%s, %.3f ms each, after %.0f ms of start-up",
        history->steps, history->batch_size, parts, history->step_seconds * 1e3,
        history->startup_seconds * 1e3);
    print_fact("Memory:", "%s at its peak",
               format_bytes((double)self->ledger->peak_memory_bytes).text);
    print_fact("Verdict:", "%s", self->verdict);
    print_epochs(history);
    if (self->test_scores != NULL) {
        print_scores("Test:", self->test_scores);
    }
    if (self->saved != NULL) {
        print_fact("Saved:", "%s", self->saved);
    }
    return EXIT_DONE;
}

static json_t *history_value(const berth_history *history) {
    json_t *epochs = json_array();
    for (size_t e = 0; e < history->epoch_count; e++) {
        epochs = append_value(epochs, scores_value(history->epochs[e]));
    }
    return epochs;
}

static json_t *ops_value(const berth_ledger *ledger) {
    json_t *ops = json_array();
    for (size_t i = 0; i < ledger->op_count; i++) {
        const berth_op_record *op = ledger->ops[i];
        if (is_training_op(op)) {
            ops = append_value(
                ops, json_pack("{so so ss ss so ss sf sf sf sI sI ss}", "name",
                               text_value(op->name), "layer", text_value(op->layer), "op", op->op,
                               "device", op->device, "reason", text_value(op->reason), "kernel",
                               op->kernel, "ms", op->seconds * 1e3, "flops", op->flops, "bytes",
                               op->bytes, "runs", (json_int_t)op->runs, "sampled_runs",
                               (json_int_t)op->samples, "clock", op->clock));
        }
    }
    return ops;
}

static json_t *transfers_value(const berth_ledger *ledger) {
    json_t *moves = json_array();
    for (size_t i = 0; i < ledger->transfer_count; i++) {
        const berth_transfer_record *move = ledger->transfers[i];
        moves = append_value(moves, json_pack("{so ss ss sI sI sf}", "tensor",
                                              text_value(move->tensor), "from", move->from, "to",
                                              move->to, "bytes", (json_int_t)move->bytes, "count",
                                              (json_int_t)move->count, "ms", move->seconds * 1e3));
    }
    return moves;
}

static json_t *texts_value(const char *const *texts, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        list = append_value(list, text_value(texts[i]));
    }
    return list;
}

static json_t *shares_value(const berth_history *history) {
    json_t *list = history->shares != NULL ? json_array() : json_null();
    for (size_t i = 0; history->shares != NULL && i < history->device_count; i++) {
        list = append_value(list, json_integer(history->shares[i]));
    }
    return list;
}

outcome print_report_json(const fit_report *self) {
    const berth_history *history = self->history;
    const berth_ledger *ledger = self->ledger;
    json_t *per_step =
        json_pack("{sf sf sf}", "dispatches", history->dispatches_per_step, "host_waits",
                  history->host_waits_per_step, "transfer_bytes", history->transfer_bytes_per_step);
    return print_document(json_pack(
        "{so so sI so so sI sI sb so sI sI sf sf sI so so so so so so so}", "devices",
        texts_value(history->devices, history->device_count), "shares", shares_value(history),
        "ranks", (json_int_t)history->rank_count, "reason", text_value(history->reason), "verdict",
        text_value(self->verdict), "batch_size", (json_int_t)history->batch_size,
        "micro_batch_size", (json_int_t)history->micro_batch_size, "streamed", history->streamed,
        "recoveries", texts_value(history->recoveries, history->recovery_count), "first_epoch",
        (json_int_t)history->first_epoch, "steps", (json_int_t)history->steps, "startup_ms",
        history->startup_seconds * 1e3, "step_ms", history->step_seconds * 1e3, "peak_memory_bytes",
        (json_int_t)ledger->peak_memory_bytes, "history", history_value(history), "per_step",
        per_step, "ops", ops_value(ledger), "transfers", transfers_value(ledger), "best_epoch",
        history->restored_epoch > 0 ? json_integer(history->restored_epoch) : json_null(),
        "stop_reason", optional_text(history->stop_reason), "test",
        self->test_scores != NULL ? scores_value(self->test_scores) : json_null()));
}
