/* CSV files. Two bytes give the options, and the first line chooses the targets. */
#include <stdio.h>

#include "fuzz/harness.h"

int try_input(const uint8_t *data, size_t size) {
    const uint8_t *end = size > 2 ? memchr(data + 2, '\n', size - 2) : NULL;
    if (end == NULL) {
        return 0;
    }
    char choice[64];
    snprintf(choice, sizeof choice, "%.*s", (int)(end - data - 2), (const char *)data + 2);
    const char *const texts[] = {choice, "a", "b", "y"};
    berth_data_options options = berth_data_defaults();
    options.part = (berth_data_part)(data[0] % 3);
    options.header = (berth_header)(data[0] / 3 % 3);
    options.decimal_mark = "\0.,"[data[0] / 9 % 3];
    options.separator = "\0,;\t"[data[0] / 27 % 4];
    options.labels = data[1] & 1;
    options.skipped_lines = data[1] >> 7;
    options.targets = texts;
    options.target_count = choice[0] != '\0';
    options.ignored = texts + 1;
    options.ignored_count = data[1] >> 1 & 1;
    options.names = &(berth_data_names){
        sizeof(berth_data_names), data[1] >> 2 & 3, texts, data[1] >> 4 & 1, texts + 3,
        data[1] >> 5 & 3,         texts + 1};
    fuzz_write("table", end + 1, size - (size_t)(end + 1 - data));
    fuzz_load("table", &options);
    return 0;
}
