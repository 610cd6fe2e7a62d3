/* The defaults of each struct that an application fills in for libberth. */
#include "base/options.h"
#include "berth/backend.h"
#include "berth/berth.h"

void berth_backend_init(berth_backend *backend, size_t size) {
    static const berth_backend defaults = {0};
    bt_options_init(backend, size, &defaults, sizeof defaults);
}

void berth_callback_init(berth_callback *callback, size_t size) {
    static const berth_callback defaults = {0};
    bt_options_init(callback, size, &defaults, sizeof defaults);
}

void berth_early_stopping_options_init(berth_early_stopping_options *options, size_t size) {
    static const berth_early_stopping_options defaults = {.monitor = "val_loss",
                                                          .direction = BERTH_DIRECTION_AUTO};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_plateau_options_init(berth_plateau_options *options, size_t size) {
    static const berth_plateau_options defaults = {.monitor = "val_loss",
                                                   .direction = BERTH_DIRECTION_AUTO,
                                                   .patience = 10,
                                                   .min_delta = 1e-4,
                                                   .factor = 0.1};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_context_options_init(berth_context_options *options, size_t size) {
    static const berth_context_options defaults = {.tuning_seconds = 20};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_samples_init(berth_samples *samples, size_t size) {
    static const berth_samples defaults = {0};
    bt_options_init(samples, size, &defaults, sizeof defaults);
}

void berth_explain_options_init(berth_explain_options *options, size_t size) {
    static const berth_explain_options defaults = {.batch_size = 32,
                                                   .steps = 1000,
                                                   .effort = BERTH_EFFORT_MEASURE,
                                                   .max_seconds = 5,
                                                   .subject = BERTH_SUBJECT_USUAL,
                                                   .sweep = true,
                                                   .load_drivers = true};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_window_options_init(berth_window_options *options, size_t size) {
    static const berth_window_options defaults = {.padding = BERTH_PADDING_VALID,
                                                  .dilation = {1, 1}};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_recurrent_options_init(berth_recurrent_options *options, size_t size) {
    static const berth_recurrent_options defaults = {.cell = BERTH_CELL_LSTM};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_program_options_init(berth_program_options *options, size_t size) {
    static const berth_program_options defaults = {0};
    bt_options_init(options, size, &defaults, sizeof defaults);
}

void berth_ranks_init(berth_ranks *ranks, size_t size) {
    static const berth_ranks defaults = {.count = 1};
    bt_options_init(ranks, size, &defaults, sizeof defaults);
}

void berth_position_init(berth_position *position, size_t size) {
    static const berth_position defaults = {0};
    bt_options_init(position, size, &defaults, sizeof defaults);
}

void berth_bookmark_init(berth_bookmark *bookmark, size_t size) {
    static const berth_bookmark defaults = {0};
    bt_options_init(bookmark, size, &defaults, sizeof defaults);
}

void berth_data_names_init(berth_data_names *names, size_t size) {
    static const berth_data_names defaults = {0};
    bt_options_init(names, size, &defaults, sizeof defaults);
}

void berth_fit_options_init(berth_fit_options *options, size_t size) {
    static const berth_fit_options defaults = {.epochs = 1, .batch_size = 32, .shuffle = true};
    bt_options_init(options, size, &defaults, sizeof defaults);
}
