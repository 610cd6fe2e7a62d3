/* Fills in and reads the structs that begin with their size. */
#include "base/options.h"

#include <string.h>

void bt_options_init(void *options, size_t size, const void *defaults, size_t known_size) {
    if (options == NULL || size < sizeof size) {
        return;
    }
    memset(options, 0, size);
    memcpy(options, defaults, size < known_size ? size : known_size);
    memcpy(options, &size, sizeof size);
}

berth_status bt_options_read(void *options, size_t size, const void *given, bt_error *error) {
    if (given == NULL) {
        return BERTH_OK;
    }
    size_t given_size = 0;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size <= sizeof given_size || given_size > size) {
        return FAIL_ARGUMENT(
            error,
            "the options give their size as %zu bytes, where Berth %s expects %zu; "
            "start from their _defaults() function, and use a library at least as "
            "new as the headers",
            given_size, BERTH_VERSION, size);
    }
    memcpy(options, given, given_size);
    return BERTH_OK;
}
