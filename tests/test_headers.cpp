// The public headers as C++17: they compile, and their functions link with C names.
#include <cstdio>

#include "berth/berth.h"
#include "berth/io.h"

static_assert(BERTH_SHAPE(28, 28, 1).rank == 3 && BERTH_SCALAR.rank == 0);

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
