/* Turns OpenCL's results into Berth's errors. */
#include "backends/opencl/internal.h"

static const struct {
    cl_int result;
    berth_status status;
    const char *text;
} results[] = {
    {CL_OUT_OF_HOST_MEMORY, BERTH_ERROR_MEMORY, "out of host memory"},
    {CL_MEM_OBJECT_ALLOCATION_FAILURE, BERTH_ERROR_MEMORY, "out of device memory"},
    {CL_INVALID_BUFFER_SIZE, BERTH_ERROR_MEMORY, "the buffer is larger than the device allows"},
    {CL_OUT_OF_RESOURCES, BERTH_ERROR_DEVICE,
     "the device ran out of resources, or a kernel failed"},
    {CL_DEVICE_NOT_AVAILABLE, BERTH_ERROR_DEVICE, "the device is not available"},
    {CL_BUILD_PROGRAM_FAILURE, BERTH_ERROR_DEVICE, "the driver could not compile it"},
    {CL_INVALID_WORK_GROUP_SIZE, BERTH_ERROR_DEVICE, "the driver refused a kernel's group size"},
    {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, BERTH_ERROR_DEVICE, "queued work failed"},
};

berth_status bt_opencl_check(cl_int result, const char *call, bt_error *error) {
    if (result >= CL_SUCCESS) {
        return BERTH_OK;
    }
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i].result == result) {
            return FAIL(error, results[i].status, "%s (%s returned %d)", results[i].text, call,
                        result);
        }
    }
    return FAIL(error, BERTH_ERROR_DEVICE, "the driver reported an error (%s returned %d)", call,
                result);
}
