/* Turns Vulkan's results into Berth's errors. */
#include "backends/vulkan/internal.h"

static const struct {
    VkResult result;
    berth_status status;
    const char *text;
} results[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, BERTH_ERROR_MEMORY, "out of host memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, BERTH_ERROR_MEMORY, "out of device memory"},
    {VK_ERROR_TOO_MANY_OBJECTS, BERTH_ERROR_MEMORY, "too many allocations"},
    {VK_ERROR_DEVICE_LOST, BERTH_ERROR_DEVICE, "the device was lost, by a reset or a fault"},
    {VK_ERROR_INITIALIZATION_FAILED, BERTH_ERROR_DEVICE, "the driver could not start"},
    {VK_ERROR_INCOMPATIBLE_DRIVER, BERTH_ERROR_DEVICE, "there is no compatible driver"},
    {VK_ERROR_LAYER_NOT_PRESENT, BERTH_ERROR_DEVICE, "a layer that was asked for is missing"},
};

static size_t find_result(VkResult result) {
    size_t index = 0;
    while (index < COUNT_OF(results) && results[index].result != result) {
        index++;
    }
    return index;
}

const char *bt_vulkan_result_text(VkResult result) {
    size_t index = find_result(result);
    return index < COUNT_OF(results) ? results[index].text : "the driver reported an error";
}

berth_status bt_vulkan_check(VkResult result, const char *call, bt_error *error) {
    if (result >= VK_SUCCESS) {
        return BERTH_OK;
    }
    size_t index = find_result(result);
    berth_status status = index < COUNT_OF(results) ? results[index].status : BERTH_ERROR_DEVICE;
    return FAIL(error, status, "%s (%s returned %d)", bt_vulkan_result_text(result), call, result);
}
