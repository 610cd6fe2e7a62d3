/* Hands an assignment to a child that starts afresh, with berth-bench's own command line. */
#include "assignment.h"

#include "base/os.h"

static const char format[] = "{si s{ss sI} s{ss ss} sb s[III i] ss sI}";

char *assignment_text(const assignment *task) {
    const bench_job job = task->job != NULL ? *task->job : (bench_job){""};
    const bench_device device = task->device != NULL ? *task->device : (bench_device){"", ""};
    json_t *value = json_pack(
        format, "duty", (int)task->kind, "job", "model", job.model, "batch_size",
        (json_int_t)job.batch_size, "device", "id", device.id, "kind", device.kind, "renews",
        task->renews, "shape", (json_int_t)task->shape.m, (json_int_t)task->shape.n,
        (json_int_t)task->shape.k, (int)task->shape.transpose, "command",
        task->command != NULL ? task->command : "", "threads", (json_int_t)task->threads);
    char *text = json_dumps(value, JSON_ENSURE_ASCII);
    json_decref(value);
    return text;
}

bool resume_assignment(const bench_settings *settings, outcome *result) {
    *result = EXIT_DONE;
    const char *text = bt_os_variable(ASSIGNMENT_VARIABLE);
    if (text == NULL) {
        return false;
    }
    json_t *value = json_loads(text, 0, NULL);
    bench_job job = {0};
    bench_device device = {0};
    product_shape shape = {0};
    int kind = -1;
    int renews = 0;
    int transpose = 0;
    const char *command = "";
    json_int_t threads = 0;
    bool is_whole =
        json_unpack(value, format, "duty", &kind, "job", "model", &job.model, "batch_size",
                    &job.batch_size, "device", "id", &device.id, "kind", &device.kind, "renews",
                    &renews, "shape", &shape.m, &shape.n, &shape.k, &transpose, "command", &command,
                    "threads", &threads) == 0;
    shape.transpose = (berth_transpose)transpose;
    *result = is_whole && kind >= 0 && kind < DUTY_COUNT
                  ? carry_out(&(assignment){
                        (duty)kind, settings, &job, command[0] != '\0' ? NULL : &device, renews,
                        .shape = shape, .command = command[0] != '\0' ? (char *)command : NULL,
                        .threads = threads})
                  : BAD_INPUT("%s is berth-bench's own; unset it", ASSIGNMENT_VARIABLE);
    json_decref(value);
    return true;
}
