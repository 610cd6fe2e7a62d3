/* Copies, and waiting for the event that ends a ticket. */
#include <math.h>

#include "backends/opencl/internal.h"
#include "base/numbers.h"
#include "base/os.h"

/* OpenCL has no wait with a time-out, so such a wait looks this often. */
static const double poll_seconds = 200e-6;

void bt_opencl_drop_event(const opencl_device *self, cl_event *event) {
    if (*event != NULL) {
        self->cl->ReleaseEvent(*event);
        *event = NULL;
    }
}

berth_status bt_opencl_copy(void *device, copy_direction direction, buffer_span span, void *host,
                            ticket number, bt_error *error) {
    opencl_device *self = device;
    cl_event *end = ticket_event(self, number);
    size_t offset = (size_t)span.offset;
    size_t bytes = (size_t)span.bytes;
    if (direction == COPY_ZEROS) {
        const cl_uint zero = 0;
        CL_TRY(EnqueueFillBuffer, self->queue, span.buffer, &zero, sizeof zero, offset,
               (size_t)round_up(span.bytes, sizeof zero), 0, NULL, end);
    } else if (direction == COPY_TO_DEVICE) {
        CL_TRY(EnqueueWriteBuffer, self->queue, span.buffer, CL_FALSE, offset, bytes, host, 0, NULL,
               end);
    } else {
        CL_TRY(EnqueueReadBuffer, self->queue, span.buffer, CL_FALSE, offset, bytes, host, 0, NULL,
               end);
    }
    /* Waiting flushes the queue, so nothing can fail here once the copy holds the caller's memory.
     */
    return BERTH_OK;
}

static berth_status poll_event(const opencl_device *self, cl_event event, double timeout,
                               bool *done, bt_error *error) {
    double deadline = bt_os_now() + timeout;
    CL_TRY(Flush, self->queue);
    for (;;) {
        cl_int state = CL_QUEUED;
        CL_TRY(GetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        *done = state <= CL_COMPLETE;
        if (*done || bt_os_now() >= deadline) {
            return BERTH_OK;
        }
        bt_os_sleep(poll_seconds);
    }
}

berth_status bt_opencl_wait(void *device, ticket number, double timeout, bool *done,
                            bt_error *error) {
    opencl_device *self = device;
    *done = true;
    if (number > self->retired && isfinite(timeout)) {
        TRY(poll_event(self, *ticket_event(self, number), timeout, done, error));
    }
    if (!*done || number <= self->retired) {
        return BERTH_OK;
    }
    /* All of them, because a fault shows only in the event of the command that it struck. */
    cl_event events[MAX_TICKETS_IN_FLIGHT];
    cl_uint count = 0;
    for (ticket next = self->retired + 1; next <= number; next++) {
        events[count++] = *ticket_event(self, next);
    }
    CL_TRY(WaitForEvents, count, events);
    while (self->retired < number) {
        bt_opencl_drop_event(self, ticket_event(self, ++self->retired));
    }
    return BERTH_OK;
}
