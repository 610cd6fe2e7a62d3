/* Wraps a backend. A call that creates something fails after doing so, which is the harder case. */
#include "support/faulty.h"

static struct {
    const backend *real;
    backend wrapper;
    int64_t calls_left;
    const char *failed;
    int64_t living;
} self;

static berth_status judge(const char *call, berth_status status, bt_error *error) {
    if (status != BERTH_OK || --self.calls_left != 0) {
        return status;
    }
    self.failed = call;
    return FAIL(error, BERTH_ERROR_DEVICE, "the driver failed in %s", call);
}

static berth_status load(const backend_settings *settings, device_enumeration *enumeration,
                         void **driver, bt_error *error) {
    berth_status status = self.real->load(settings, enumeration, driver, error);
    self.living += *driver != NULL;
    return judge(__func__, status, error);
}

static void unload(void *driver) {
    self.living -= driver != NULL;
    self.real->unload(driver);
}

static berth_status open_device(void *driver, int index, const backend_settings *settings,
                                void **handle, device_capabilities *capabilities, bt_error *error) {
    berth_status status = self.real->open(driver, index, settings, handle, capabilities, error);
    self.living += *handle != NULL;
    return judge(__func__, status, error);
}

static void close_device(void *handle) {
    self.living--;
    self.real->close(handle);
}

static berth_status create_buffer(void *handle, int64_t bytes, void **buffer, bt_error *error) {
    berth_status status = self.real->create_buffer(handle, bytes, buffer, error);
    self.living += *buffer != NULL;
    return judge(__func__, status, error);
}

static void destroy_buffer(void *handle, void *buffer) {
    self.living--;
    self.real->destroy_buffer(handle, buffer);
}

static berth_status copy(void *handle, copy_direction direction, buffer_span span, void *host,
                         ticket number, bt_error *error) {
    TRY(judge(__func__, BERTH_OK, error));
    return self.real->copy(handle, direction, span, host, number, error);
}

static berth_status choose_kernel(void *handle, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    return judge(__func__, self.real->choose_kernel(handle, op, candidate, choice, error), error);
}

static berth_status create_segment(void *handle, const bound_operation *ops, size_t count,
                                   void **made, int64_t *dispatches, bt_error *error) {
    berth_status status = self.real->create_segment(handle, ops, count, made, dispatches, error);
    self.living += *made != NULL;
    return judge(__func__, status, error);
}

static void destroy_segment(void *handle, void *made) {
    self.living--;
    self.real->destroy_segment(handle, made);
}

static berth_status submit(void *handle, void *made, int repeats, bool timed, ticket number,
                           bt_error *error) {
    TRY(judge(__func__, BERTH_OK, error));
    return self.real->submit(handle, made, repeats, timed, number, error);
}

static berth_status wait_for(void *handle, ticket number, double timeout, bool *done,
                             bt_error *error) {
    TRY(judge(__func__, BERTH_OK, error));
    return self.real->wait(handle, number, timeout, done, error);
}

static berth_status read_timings(void *handle, void *made, double *seconds, bt_error *error) {
    return judge(__func__, self.real->read_timings(handle, made, seconds, error), error);
}

void make_faulty(berth_context *context, size_t backend_index, int64_t failing_call) {
    self.real = context->backends[backend_index].functions;
    self.wrapper = (backend){load,          unload,         self.real->free_bytes, open_device,
                             close_device,  create_buffer,  destroy_buffer,        copy,
                             choose_kernel, create_segment, destroy_segment,       submit,
                             wait_for,      read_timings};
    self.calls_left = failing_call;
    self.failed = NULL;
    context->backends[backend_index].functions = &self.wrapper;
}

const char *failed_call(void) {
    return self.failed;
}

int64_t living_objects(void) {
    return self.living;
}
