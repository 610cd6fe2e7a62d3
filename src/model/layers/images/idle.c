/* The augmentations that Berth has only at inference, where they do nothing. Their options are kept
 * unchecked, to be saved again; one that is none has Keras's default. */
#include "model/layers/images/images.h"

static berth_tensor *call_idle(layer_call *call, berth_tensor *x) {
    if (call->training) {
        bt_error cause;
        bt_error_set(&cause, BERTH_ERROR_UNSUPPORTED,
                     "Berth has %s only outside training, where it does nothing; to train, call it "
                     "with training=False, or take it out and augment the data beforehand",
                     call->config->class->name);
        bt_graph_fail(call->graph, &cause);
    }
    return x;
}

static const char *const fill_modes[] = {"reflect", "wrap", "nearest", "constant", "mirror", NULL};

static const char *const interpolations[] = {"nearest",  "bilinear",      "bicubic",
                                             "lanczos3", "lanczos5",      "area",
                                             "gaussian", "mitchellcubic", NULL};

// clang-format off
#define NUMBERS(name) {#name, OPTION_NUMBERS, NONE_AT_FIRST, FLOAT_RANGE}
#define WHOLE(name) {#name, OPTION_NUMBERS, NONE_AT_FIRST, SIZE_RANGE, .is_whole = true}
#define NEEDED(name) {#name, OPTION_NUMBERS, FLOAT_RANGE, .required = true}
#define FILL_MODE {"fill_mode", OPTION_CHOICE, NONE_AT_FIRST, .choices = fill_modes}
#define INTERPOLATION {"interpolation", OPTION_CHOICE, NONE_AT_FIRST, .choices = interpolations}
#define CLASS(name, short_name, shared, ...) \
    {BERTH_CONFIG_LAYER, #name, #short_name, {OPTIONS(__VA_ARGS__), shared}, \
     METHODS(call_idle, DATA_MOVED, MASK_REFUSED, .may_pass_on = true, .gives_floats = true)}
#define RANDOM(name, short_name, ...) CLASS(name, short_name, bt_image_options, __VA_ARGS__, SEED_OPTION)

const config_class bt_idle_classes[] = {
    RANDOM(AugMix, aug_mix, NUMBERS(value_range), WHOLE(num_chains), WHOLE(chain_depth),
           NUMBERS(factor), NUMBERS(alpha), {"all_ops", OPTION_FLAG, .initial = true},
           INTERPOLATION),
    RANDOM(CutMix, cut_mix, NUMBERS(factor)),
    RANDOM(MixUp, mix_up, NUMBERS(alpha)),
    RANDOM(Mosaic, mosaic, NUMBERS(offset)),
    RANDOM(RandAugment, rand_augment, NUMBERS(value_range), WHOLE(num_ops), NUMBERS(factor),
           INTERPOLATION),
    RANDOM(RandomColorDegeneration, random_color_degeneration, NEEDED(factor),
           NUMBERS(value_range)),
    RANDOM(RandomColorJitter, random_color_jitter, NUMBERS(value_range), NUMBERS(brightness_factor),
           NUMBERS(contrast_factor), NUMBERS(saturation_factor), NUMBERS(hue_factor)),
    RANDOM(RandomElasticTransform, random_elastic_transform, NUMBERS(factor), NUMBERS(scale),
           INTERPOLATION, FILL_MODE, NUMBERS(fill_value), NUMBERS(value_range)),
    RANDOM(RandomErasing, random_erasing, NUMBERS(factor), NUMBERS(scale), NUMBERS(fill_value),
           NUMBERS(value_range)),
    RANDOM(RandomGaussianBlur, random_gaussian_blur, NUMBERS(factor), WHOLE(kernel_size),
           NUMBERS(sigma), NUMBERS(value_range)),
    RANDOM(RandomGrayscale, random_grayscale, NUMBERS(factor)),
    RANDOM(RandomHue, random_hue, NEEDED(factor), NUMBERS(value_range)),
    RANDOM(RandomInvert, random_invert, NUMBERS(factor), NUMBERS(value_range)),
    RANDOM(RandomPerspective, random_perspective, NUMBERS(factor), NUMBERS(scale), INTERPOLATION,
           NUMBERS(fill_value)),
    RANDOM(RandomPosterization, random_posterization,
           {"factor", OPTION_NUMBERS, SIZE_RANGE, .is_whole = true, .required = true},
           NUMBERS(value_range)),
    RANDOM(RandomSaturation, random_saturation, NEEDED(factor), NUMBERS(value_range)),
    RANDOM(RandomSharpness, random_sharpness, NEEDED(factor), NUMBERS(value_range)),
    RANDOM(RandomShear, random_shear, NUMBERS(x_factor), NUMBERS(y_factor), INTERPOLATION,
           FILL_MODE, NUMBERS(fill_value)),
    RANDOM(Solarization, solarization, NUMBERS(addition_factor), NUMBERS(threshold_factor),
           NUMBERS(value_range)),
    /* Keras 2's. */
    CLASS(RandomHeight, random_height, NULL, NEEDED(factor), INTERPOLATION, SEED_OPTION),
    CLASS(RandomWidth, random_width, NULL, NEEDED(factor), INTERPOLATION, SEED_OPTION),
    {0},
};
// clang-format on
