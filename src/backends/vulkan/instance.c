/* Opens the Vulkan loader, and reports its devices or why there are none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/vulkan/internal.h"
#include "backends/vulkan/moltenvk.h"
#include "base/os.h"

#ifdef _WIN32
#define LOADER "vulkan-1.dll"
#define INSTALL_LOADER ""
static const char install_driver[] = "install or update the GPU's driver, from its maker";
#elif defined(__APPLE__)
#define LOADER "/usr/local/lib/libvulkan.1.dylib"
#define INSTALL_LOADER ""
static const char install_driver[] = "run \"brew install molten-vk\", or install the Vulkan SDK";
#else
#define LOADER "libvulkan.so.1"
#define INSTALL_LOADER "install libvulkan1; then "
static const char install_driver[] =
    "install mesa-vulkan-drivers for AMD and Intel GPUs, or nvidia-vulkan-icd for NVIDIA's";
#endif

/* That there is no driver at all is no news beside the result. */
static VKAPI_ATTR VkBool32 VKAPI_CALL note_complaint(
    VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT type,
    const VkDebugUtilsMessengerCallbackDataEXT *data, void *driver) {
    (void)severity;
    (void)type;
    vulkan_driver *self = driver;
    char text[sizeof self->complaints] = "";
    bt_text_append(text, sizeof text, "%s", data->pMessage);
    for (size_t end = strlen(text); end > 0 && text[end - 1] == '.'; end--) {
        text[end - 1] = '\0';
    }
    if (strstr(text, "Found no drivers") == NULL && strstr(self->complaints, text) == NULL) {
        bt_text_append(self->complaints, sizeof self->complaints, "%s%s",
                       self->complaints[0] != '\0' ? "; " : "", text);
    }
    return VK_FALSE;
}

/* The loader tells a messenger why a driver did not load. MoltenVK stays hidden unless portability
 * enumeration is asked for. An older loader refuses the second extension, or both. */
static VkResult create_instance(PFN_vkGetInstanceProcAddr find, vulkan_driver *self) {
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    bool has_1_1 = find(NULL, "vkEnumerateInstanceVersion") != NULL;
    const char *const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                      VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME};
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Berth",
                                     .apiVersion =
                                         has_1_1 ? VK_API_VERSION_1_1 : VK_API_VERSION_1_0};
    VkDebugUtilsMessengerCreateInfoEXT messenger = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT,
        .pfnUserCallback = note_complaint, .pUserData = self};
    VkResult result = VK_ERROR_EXTENSION_NOT_PRESENT;
    for (uint32_t count = COUNT_OF(extensions) + 1;
         result == VK_ERROR_EXTENSION_NOT_PRESENT && count-- > 0;) {
        VkInstanceCreateInfo info = {
            VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
            .pNext = count > 0 ? &messenger : NULL,
            .flags = count > 1 ? VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : 0,
            .pApplicationInfo = &application,
            .enabledExtensionCount = count,
            .ppEnabledExtensionNames = extensions};
        self->complaints[0] = '\0';
        result = create(&info, NULL, &self->instance);
    }
    self->instance = result == VK_SUCCESS ? self->instance : VK_NULL_HANDLE;
    return result;
}

static berth_status report_complaints(const vulkan_driver *self, device_enumeration *enumeration) {
    char cause[sizeof self->complaints + 64];
    snprintf(cause, sizeof cause, "the Vulkan loader could not use all that is installed: %s",
             self->complaints);
    return bt_enumeration_add_problem(enumeration, PROBLEM_BROKEN_DRIVER, cause,
                                      "install what that names, or reinstall the driver");
}

static berth_status report_adapters(vulkan_driver *self, device_enumeration *enumeration,
                                    bt_error *error) {
    enum { MAX_ADAPTERS = 64 };
    VkPhysicalDevice handles[MAX_ADAPTERS];
    uint32_t count = MAX_ADAPTERS;
    if (self->vk.EnumeratePhysicalDevices(self->instance, &count, handles) < 0 || count == 0) {
        return bt_enumeration_add_problem(enumeration, PROBLEM_NO_DEVICE,
                                          "the installed Vulkan drivers found no device",
                                          install_driver);
    }
    self->adapters = calloc(count, sizeof *self->adapters);
    if (self->adapters == NULL) {
        return FAIL_MEMORY(error);
    }
    for (uint32_t i = 0; i < count; i++) {
        self->adapters[i].handle = handles[i];
        TRY(bt_vulkan_report_adapter(&self->vk, &self->adapters[i], (int)i, enumeration, error));
    }
    return BERTH_OK;
}

static void *open_loader(void) {
#ifdef __APPLE__
    char path[PATH_BYTES];
    bool found =
        bt_vulkan_find_on_mac("", bt_os_variable("VULKAN_SDK"), bt_os_variable("HOME"), path);
    return bt_os_open_library((const char *[]){found ? path : LOADER, LOADER, NULL});
#else
    return bt_os_open_library((const char *[]){LOADER, NULL});
#endif
}

#define LOAD_FUNCTION(name) self->vk.name = (PFN_vk##name)find(self->instance, "vk" #name);

static berth_status start_driver(vulkan_driver *self, device_enumeration *enumeration,
                                 bt_error *error) {
    void *library = open_loader();
    PFN_vkGetInstanceProcAddr find = NULL;
    if (library == NULL || !bt_os_find_function(library, "vkGetInstanceProcAddr", &find)) {
        short_text remedy;
        snprintf(remedy.text, sizeof remedy.text, INSTALL_LOADER "%s", install_driver);
        char cause[2 * sizeof remedy.text];
        snprintf(cause, sizeof cause,
                 "the Vulkan loader, " LOADER ", is not installed or does not load (%s)",
                 library == NULL ? bt_os_library_fault(LOADER).text : "it is no Vulkan loader");
        return bt_enumeration_add_problem(enumeration, PROBLEM_NO_LOADER, cause, remedy.text);
    }
    VkResult result = create_instance(find, self);
    TRY(self->complaints[0] != '\0' ? report_complaints(self, enumeration) : BERTH_OK);
    /* Its complaints say more than its result, unless they are only of layers and not of an ICD. */
    bool is_explained = result == VK_ERROR_INCOMPATIBLE_DRIVER
                            ? strstr(self->complaints, "ICD") != NULL
                            : self->complaints[0] != '\0';
    if (result != VK_SUCCESS && is_explained) {
        return BERTH_OK;
    }
    if (result != VK_SUCCESS) {
        return bt_enumeration_add_problem(enumeration, PROBLEM_NO_DRIVER,
                                          result == VK_ERROR_INCOMPATIBLE_DRIVER
                                              ? "the Vulkan loader found no driver"
                                              : bt_vulkan_result_text(result),
                                          install_driver);
    }
    VULKAN_FUNCTIONS(LOAD_FUNCTION)
    LOAD_FUNCTION(GetPhysicalDeviceProperties2)
    LOAD_FUNCTION(GetPhysicalDeviceFeatures2)
    LOAD_FUNCTION(GetPhysicalDeviceMemoryProperties2)
    return report_adapters(self, enumeration, error);
}

berth_status bt_vulkan_load(const backend_settings *settings, device_enumeration *enumeration,
                            void **driver, bt_error *error) {
    (void)settings;
    *driver = calloc(1, sizeof(vulkan_driver));
    if (*driver == NULL) {
        return FAIL_MEMORY(error);
    }
    return start_driver(*driver, enumeration, error);
}

void bt_vulkan_unload(void *driver) {
    vulkan_driver *self = driver;
    if (self->instance != VK_NULL_HANDLE) {
        self->vk.DestroyInstance(self->instance, NULL);
    }
    free(self->adapters);
    free(self);
}
