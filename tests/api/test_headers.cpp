// The public headers as C++17: they compile, and their functions link with C names.
#include <cstddef>
#include <cstdio>
#include <iterator>

#include "berth/backend.h"
#include "berth/berth.h"
#include "berth/io.h"

static_assert(BERTH_SHAPE(28, 28, 1).rank == 3 && BERTH_SCALAR.rank == 0);

constexpr int version_number(const char *text) {
    int number = 0;
    int part = 0;
    for (; *text != '\0'; text++) {
        number = *text == '.' ? (number + part) * 100 : number;
        part = *text == '.' ? 0 : part * 10 + (*text - '0');
    }
    return number + part;
}
static_assert(version_number(BERTH_VERSION) == BERTH_VERSION_NUMBER);

// A struct's `size` tells its versions apart only if a new field cannot fit in padding at its end.
// Each is listed with its last field, and the build counts the structs in the headers.
#define ENDS_WITH(type, field) (offsetof(type, field) + sizeof(type::field) == sizeof(type))
constexpr bool unpadded[] = {
    ENDS_WITH(berth_backend, release),
    ENDS_WITH(berth_bookmark, fingerprint),
    ENDS_WITH(berth_callback, release),
    ENDS_WITH(berth_checkpoint_options, overwrite),
    ENDS_WITH(berth_context_options, on_activity),
    ENDS_WITH(berth_custom_options, parameters),
    ENDS_WITH(berth_data_names, missing),
    ENDS_WITH(berth_data_options, most_image_bytes),
    ENDS_WITH(berth_early_stopping_options, start_from_epoch),
    ENDS_WITH(berth_explain_options, data),
    ENDS_WITH(berth_fit_options, micro_batch_size),
    ENDS_WITH(berth_load_options, weights),
    ENDS_WITH(berth_plateau_options, min_lr),
    ENDS_WITH(berth_position, epochs),
    ENDS_WITH(berth_program_options, expected_runs),
    ENDS_WITH(berth_ranks, release),
    ENDS_WITH(berth_recurrent_options, dropout),
    ENDS_WITH(berth_report_options, confusion_data),
    ENDS_WITH(berth_samples, weights),
    ENDS_WITH(berth_window_options, dilation),
};

constexpr bool all_unpadded() {
    bool all = true;
    for (const bool one : unpadded) {
        all = all && one;
    }
    return all;
}
static_assert(all_unpadded(), "a struct ends in padding, or has a new last field");
static_assert(std::size(unpadded) == SIZED_STRUCTS, "a struct with a size is not listed");

int main() {
    berth_context *context = nullptr;
    const berth_context_options options = berth_context_defaults();
    berth_context_create(&options, &context);
    const std::size_t width = 3;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(width));
    berth_model_add(model, berth_activation(BERTH_RELU));

    const float sample[] = {-1, 0, 2};
    const berth_array x = {sample, BERTH_FLOAT32, BERTH_SHAPE(1, width)};
    float outputs[width] = {};
    const bool right = berth_model_predict(model, &x, 1, outputs, sizeof outputs) == BERTH_OK &&
                       outputs[0] == 0 && outputs[2] == 2;
    if (!right) {
        std::fprintf(stderr, "the prediction is wrong: %s\n", berth_error_message(context));
    }
    berth_model_destroy(model);
    berth_context_destroy(context);
    return right ? 0 : 1;
}
