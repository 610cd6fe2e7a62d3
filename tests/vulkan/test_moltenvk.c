/* Finding Vulkan on made-up Macs. */
#include "backends/vulkan/moltenvk.h"
#include "support/folder.h"

static void put(const char *root, const char *name) {
    short_text path = path_within(root, name);
    make_folders_of(path.text);
    bt_file_close(bt_file_open(path.text, OPEN_NEW));
}

static void expect_found(const char *root, const char *name) {
    char path[PATH_BYTES];
    assert_true(bt_vulkan_find_on_mac(root, path_within(root, "sdk").text, root, path));
    assert_string_equal(path, path_within(root, name).text);
}

/* Each library that is added takes the place of those before it. */
static void the_best_of_what_is_installed_is_taken(void **state) {
    static const char *const names[] = {"VulkanSDK/1.3.96.0/macOS/lib/libMoltenVK.dylib",
                                        "VulkanSDK/1.3.296.0/macOS/lib/libMoltenVK.dylib",
                                        "opt/local/lib/libMoltenVK.dylib",
                                        "usr/local/lib/libMoltenVK.dylib",
                                        "usr/local/lib/libvulkan.1.dylib",
                                        "sdk/lib/libMoltenVK.dylib",
                                        "sdk/lib/libvulkan.1.dylib"};
    char path[PATH_BYTES];
    assert_false(bt_vulkan_find_on_mac(*state, NULL, NULL, path));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        put(*state, names[i]);
        expect_found(*state, names[i]);
    }
}

static void a_loader_that_would_find_no_driver_is_passed_over(void **state) {
    put(*state, "usr/local/lib/libvulkan.1.dylib");
    put(*state, "VulkanSDK/1.4.304.0/macOS/lib/libvulkan.1.dylib");
    put(*state, "VulkanSDK/1.4.304.0/macOS/lib/libMoltenVK.dylib");
    expect_found(*state, "VulkanSDK/1.4.304.0/macOS/lib/libMoltenVK.dylib");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(the_best_of_what_is_installed_is_taken),
        CACHE_TEST(a_loader_that_would_find_no_driver_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
