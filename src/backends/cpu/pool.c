/* Max pooling and its gradient. */
#include <string.h>

#include "backends/cpu/kernels.h"
#include "backends/cpu/vector/set.h"

static void pool_rows(const cpu_task *task, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row++) {
        task->cpu->vectors->pool_row(task, row);
    }
}

void bt_cpu_max_pool(const cpu_task *task) {
    const window_attributes *window = &task->op->attributes.window;
    bt_parallel_for(task, window->images * window->y.output,
                    window->x.input * window->y.size * window->channels, pool_rows);
}

/* Rows are cleared just before their first window, and go through the epilogue just after their
 * last. */
static void unpool_images(const cpu_task *task, int64_t begin, int64_t end) {
    const window_attributes *window = &task->op->attributes.window;
    const window_axis *y = &window->y;
    int64_t width = window->x.input * window->channels;
    float *dx = task->outputs[0];
    int64_t cleared = begin * y->input * width;
    int64_t passed = cleared;
    for (int64_t row = begin * y->output; row < end * y->output; row++) {
        int64_t image = row / y->output * y->input;
        int64_t top = row % y->output * y->stride - y->before;
        int64_t next = row % y->output + 1 == y->output ? y->input : top + y->stride;
        int64_t needed = (image + clamp_to(max_of(top + y->size, next), 0, y->input)) * width;
        int64_t finished = (image + clamp_to(next, 0, y->input)) * width;
        memset(dx + cleared, 0, (size_t)(needed - cleared) * sizeof(float));
        task->cpu->vectors->unpool_row(task, row);
        bt_run_epilogue(task, dx + passed, passed, finished - passed);
        cleared = needed;
        passed = finished;
    }
}

/* Windows may overlap, so each thread takes whole images. */
void bt_cpu_max_pool_grad(const cpu_task *task) {
    int64_t images = task->op->attributes.window.images;
    bt_parallel_for(task, images, type_count(&task->op->outputs[0]) / images, unpool_images);
}
