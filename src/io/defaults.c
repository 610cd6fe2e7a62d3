/* The defaults of each struct that an application fills in for libberth-io. */
#include "base/options.h"
#include "berth/io.h"

void berth_data_options_init(berth_data_options *options, size_t size) {
    static const berth_data_options defaults = {.part = BERTH_DATA_BOTH,
                                                .header = BERTH_HEADER_AUTO};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_load_options_init(berth_load_options *options, size_t size) {
    static const berth_load_options defaults = {.optimizer = true, .losses = true, .metrics = true};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_checkpoint_options_init(berth_checkpoint_options *options, size_t size) {
    static const berth_checkpoint_options defaults = {.direction = BERTH_DIRECTION_AUTO,
                                                      .monitor = "val_loss"};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_report_options_init(berth_report_options *options, size_t size) {
    static const berth_report_options defaults = {0};
    bt_options_init(options, size, &defaults, sizeof defaults);
}
