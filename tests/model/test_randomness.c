/* The initializers and the random layers: their statistics, and that all backends draw alike.
 * Each tolerance is at least four standard deviations of its estimate. */
#include "support/support.h"

typedef struct {
    double mean;
    double deviation;
    double largest; /* Distance from `centre`. */
} statistics;

static statistics describe(const float *values, size_t count, double centre) {
    statistics result = {0};
    for (size_t i = 0; i < count; i++) {
        result.mean += values[i] / (double)count;
        result.deviation += (values[i] - centre) * (values[i] - centre) / (double)count;
        result.largest = fmax(result.largest, fabs(values[i] - centre));
    }
    result.deviation = sqrt(result.deviation);
    return result;
}

enum { FAN_IN = 9 * 40, FAN_OUT = 9 * 120, KERNEL_SIZE = FAN_IN * 120 };

static void draw_kernel(berth_context *context, berth_config *initializer, uint64_t seed,
                        float *values) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(5, 5, 40));
    berth_model_add(model, berth_set_config(berth_conv2d(120, 3, BERTH_LINEAR),
                                            "kernel_initializer", initializer));
    berth_model_set_seed(model, seed);
    berth_variable *kernel = NULL;
    EXPECT_OK(context, berth_model_weight(model, 0, &kernel));
    EXPECT_OK(context, berth_variable_read(kernel, values, KERNEL_SIZE * sizeof(float)));
    berth_model_destroy(model);
}

static void each_initializer_has_its_distribution(void **state) {
    /* How many deviations each distribution reaches. A plain normal one passes 3.5. */
    const double uniform = sqrt(3);
    const double truncated = 2 / 0.8796256610342398;
    const double unbounded = 0;
    berth_config *scaling =
        berth_set_number(berth_config_from_class("variance_scaling"), "scale", 3);
    berth_set_text(berth_set_text(scaling, "mode", "fan_out"), "distribution",
                   "untruncated_normal");
    const struct {
        berth_config *config;
        double mean;
        double deviation;
        double reach;
    } cases[] = {
        {berth_config_from_class("glorot_uniform"), 0, sqrt(2.0 / (FAN_IN + FAN_OUT)), uniform},
        {berth_config_from_class("glorot_normal"), 0, sqrt(2.0 / (FAN_IN + FAN_OUT)), truncated},
        {berth_config_from_class("he_uniform"), 0, sqrt(2.0 / FAN_IN), uniform},
        {berth_config_from_class("he_normal"), 0, sqrt(2.0 / FAN_IN), truncated},
        {berth_config_from_class("lecun_uniform"), 0, sqrt(1.0 / FAN_IN), uniform},
        {berth_config_from_class("lecun_normal"), 0, sqrt(1.0 / FAN_IN), truncated},
        {scaling, 0, sqrt(3.0 / FAN_OUT), unbounded},
        {berth_set_number(berth_config_from_class("random_normal"), "mean", 2), 2, 0.05, unbounded},
        {berth_config_from_class("truncated_normal"), 0, 0.1 / truncated, truncated},
        {berth_set_number(berth_config_from_class("random_uniform"), "maxval", 0.95), 0.45,
         0.5 / uniform, uniform},
    };
    static float values[KERNEL_SIZE];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        draw_kernel(*state, cases[i].config, i, values);
        statistics found = describe(values, KERNEL_SIZE, cases[i].mean);
        double reach = found.largest / cases[i].deviation;
        EXPECT_NEAR(found.mean, cases[i].mean, 0.02 * cases[i].deviation);
        EXPECT_NEAR(found.deviation / cases[i].deviation, 1, 0.015);
        EXPECT(cases[i].reach == unbounded ? reach > 3.5
                                           : fabs(reach / cases[i].reach - 0.995) < 0.00501,
               "initializer %zu reaches %g deviations", i, reach);
    }
    draw_kernel(*state, berth_constant(-0.25), 0, values);
    assert_true(describe(values, KERNEL_SIZE, -0.25).largest == 0);
}

/* The largest difference between the products of a matrix's shorter lines and `expected` I. */
static double distance_from_orthogonal(const float *values, int rows, int columns,
                                       double expected) {
    int count = rows < columns ? rows : columns;
    int across = rows < columns ? columns : 1;
    int along = rows < columns ? 1 : columns;
    double worst = 0;
    for (int a = 0; a < count; a++) {
        for (int b = 0; b <= a; b++) {
            double product = a == b ? -expected : 0;
            for (int i = 0; i < rows * columns / count; i++) {
                product += (double)values[a * across + i * along] * values[b * across + i * along];
            }
            worst = fmax(worst, fabs(product));
        }
    }
    return worst;
}

static berth_status draw_matrix(berth_context *context, const char *option, const char *name,
                                int rows, int columns, float *values) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(rows));
    berth_model_add(model, berth_set_text(berth_dense(columns, BERTH_LINEAR), option, name));
    berth_variable *weight = NULL;
    berth_status status = berth_model_weight(model, option[0] == 'b', &weight);
    if (status == BERTH_OK) {
        status = berth_variable_read(weight, values, (size_t)(rows * columns) * sizeof(float));
    }
    berth_model_destroy(model);
    return status;
}

static void an_orthogonal_matrix_is_that_and_has_no_favoured_direction(void **state) {
    static float values[KERNEL_SIZE];
    draw_kernel(*state,
                berth_set_number(berth_config_from_class("OrthogonalInitializer"), "gain", 2), 1,
                values);
    assert_true(distance_from_orthogonal(values, FAN_IN, 120, 4) < 2e-5);
    /* Without the signs of R, each element of the diagonal would be negative. */
    double trace = 0;
    for (size_t i = 0; i < 120; i++) {
        trace += values[i * 121];
    }
    assert_true(fabs(trace) < 4 * 2 * sqrt(120.0 / FAN_IN));
    const int sizes[][2] = {{35, 90}, {33, 33}, {1, 1}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        EXPECT_OK(*state, draw_matrix(*state, "kernel_initializer", "orthogonal", sizes[i][0],
                                      sizes[i][1], values));
        assert_true(distance_from_orthogonal(values, sizes[i][0], sizes[i][1], 1) < 5e-6);
    }
    EXPECT_FAILURE(*state, draw_matrix(*state, "bias_initializer", "orthogonal", 1, 3, values),
                   BERTH_ERROR_ARGUMENT, "makes a matrix");
}

static void the_identity_has_ones_on_its_diagonal(void **state) {
    float values[6];
    EXPECT_OK(*state, draw_matrix(*state, "kernel_initializer", "identity", 3, 2, values));
    assert_memory_equal(values, ((float[]){1, 0, 0, 1, 0, 0}), sizeof values);
}

static berth_config *seeded(int64_t seed) {
    return berth_set_number(berth_config_from_class("he_normal"), "seed", (double)seed);
}

static void weights_follow_the_models_seed_unless_they_have_their_own(void **state) {
    static float first[KERNEL_SIZE];
    static float second[KERNEL_SIZE];
    draw_kernel(*state, berth_config_from_class("he_normal"), 1, first);
    draw_kernel(*state, berth_config_from_class("he_normal"), 1, second);
    assert_memory_equal(first, second, sizeof first);
    draw_kernel(*state, berth_config_from_class("he_normal"), 2, second);
    assert_true(relative_error(first, second, KERNEL_SIZE) > 1);
    draw_kernel(*state, seeded(7), 1, first);
    draw_kernel(*state, seeded(7), 2, second);
    assert_memory_equal(first, second, sizeof first);
}

static void twin_nested_models_start_apart(void **state) {
    berth_model *model = berth_sequential(*state, BERTH_SHAPE(1));
    for (int i = 0; i < 2; i++) {
        berth_model *twin = berth_sequential(*state, BERTH_SHAPE(1));
        berth_model_add(twin, berth_dense(1, BERTH_LINEAR));
        berth_model_add(model, berth_nested(twin));
        berth_model_destroy(twin);
    }
    float kernels[2];
    for (size_t i = 0; i < 2; i++) {
        berth_variable *kernel = NULL;
        EXPECT_OK(*state, berth_model_weight(model, 2 * i, &kernel));
        EXPECT_OK(*state, berth_variable_read(kernel, &kernels[i], sizeof(float)));
    }
    assert_true(kernels[0] != kernels[1]);
    berth_model_destroy(model);
}

/* In each image, channel 0 holds the row and channel 1 the column, both from 1. */
enum { IMAGES = 1000, HEIGHT = 8, WIDTH = 10, IMAGE = HEIGHT * WIDTH * 2, ALL = IMAGES * IMAGE };
static float images[ALL];
static float outputs[ALL];

static float pixel(size_t image, size_t row, size_t column, size_t channel) {
    return outputs[image * IMAGE + (row * WIDTH + column) * 2 + channel];
}

static berth_model *wrap(berth_context *context, const berth_config *layer, berth_call_mode mode,
                         const char *device_name) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(HEIGHT, WIDTH, 2));
    x = berth_layer_apply(berth_model_new_layer(model, berth_config_copy(layer)), &x, 1, mode);
    berth_model_set_outputs(model, &x, 1);
    berth_model_set_device(model, device_name);
    return model;
}

static void predict(berth_context *context, berth_model *model, float *values) {
    berth_array x = {images, BERTH_FLOAT32, BERTH_SHAPE(IMAGES, HEIGHT, WIDTH, 2)};
    EXPECT_OK(context, berth_model_predict(model, &x, IMAGES, values, sizeof outputs));
}

/* Leaves in `outputs` what the layer gives in training, once all else about it has been checked. */
static void draw(berth_context *context, berth_config *layer) {
    static float other[ALL];
    for (size_t i = 0; i < ALL; i++) {
        images[i] = (float)(1 + (i % 2 == 0 ? i / 2 / WIDTH % HEIGHT : i / 2 % WIDTH));
    }
    berth_model *model = wrap(context, layer, BERTH_CALL_AS_MODEL, "cpu");
    predict(context, model, outputs);
    assert_memory_equal(outputs, images, sizeof images);
    berth_model_destroy(model);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        model = wrap(context, layer, BERTH_CALL_TRAINING, *name);
        predict(context, model, name == test_backends ? outputs : other);
        EXPECT_CLOSE(name == test_backends ? outputs : other, outputs, ALL, 1e-5);
        predict(context, model, other);
        assert_true(relative_error(other, outputs, ALL) > 0.05);
        berth_model_destroy(model);
    }
    berth_config_destroy(layer);
}

static void dropout_drops_its_share_and_scales_the_rest(void **state) {
    draw(*state, berth_dropout(0.25));
    double dropped = 0;
    for (size_t i = 0; i < ALL; i++) {
        dropped += outputs[i] == 0;
        assert_true(outputs[i] == 0 || fabs(outputs[i] * 0.75 / images[i] - 1) < 1e-6);
    }
    EXPECT_NEAR(dropped / ALL, 0.25, 0.005);
}

static void spatial_dropout_drops_whole_channels(void **state) {
    draw(*state, berth_spatial_dropout2d(0.25));
    double dropped = 0;
    double mixed = 0;
    for (size_t i = 0; i < ALL; i++) {
        bool is_dropped = pixel(i / IMAGE, 0, 0, i % 2) == 0;
        EXPECT_NEAR(outputs[i], is_dropped ? 0 : images[i] / 0.75, 1e-5);
        dropped += is_dropped;
        mixed += is_dropped != (pixel(i / IMAGE, 0, 0, 1 - i % 2) == 0);
    }
    EXPECT_NEAR(dropped / ALL, 0.25, 0.04);
    EXPECT_NEAR(mixed / ALL, 2 * 0.25 * 0.75, 0.062);
}

static berth_config *with_noise_shape(berth_config *layer, berth_shape shape) {
    double sizes[BERTH_MAX_RANK];
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        sizes[axis] = (double)shape.dims[axis];
    }
    return berth_set_list(layer, "noise_shape", sizes, (size_t)shape.rank);
}

static void a_noise_shape_shares_draws_along_its_axes_of_one(void **state) {
    draw(*state, with_noise_shape(berth_dropout(0.25), BERTH_SHAPE(BERTH_OPEN_SIZE, 1, WIDTH, 1)));
    double dropped = 0;
    for (size_t i = 0; i < ALL; i++) {
        bool is_dropped = pixel(i / IMAGE, 0, i / 2 % WIDTH, 0) == 0;
        EXPECT_NEAR(outputs[i], is_dropped ? 0 : images[i] / 0.75, 1e-5);
        dropped += is_dropped;
    }
    EXPECT_NEAR(dropped / ALL, 0.25, 0.018);
    draw(*state, with_noise_shape(berth_dropout(0.5), BERTH_SHAPE(HEIGHT, WIDTH, 2)));
    assert_memory_equal(outputs, outputs + IMAGE, sizeof outputs - IMAGE * sizeof *outputs);
}

static berth_config *at_rate(const char *class_name, double rate) {
    return berth_set_number(berth_config_from_class(class_name), "rate", rate);
}

static void alpha_dropout_has_the_line_that_keeps_selus_moments(void **state) {
    const double slope = 0.8672579;
    const double offset = 0.3811814;
    const double saturated = -1.1435442;
    draw(*state, at_rate("AlphaDropout", 0.25));
    double dropped = 0;
    for (size_t i = 0; i < ALL; i++) {
        EXPECT_NEAR(outputs[i], outputs[i] < 0 ? saturated : slope * images[i] + offset, 1e-5);
        dropped += outputs[i] < 0;
    }
    EXPECT_NEAR(dropped / ALL, 0.25, 0.005);
}

static void gaussian_dropout_multiplies_by_noise(void **state) {
    draw(*state, at_rate("GaussianDropout", 0.2));
    for (size_t i = 0; i < ALL; i++) {
        outputs[i] /= images[i];
    }
    EXPECT_NEAR(describe(outputs, ALL, 1).mean, 1, 0.005);
    EXPECT_NEAR(describe(outputs, ALL, 1).deviation, 0.5, 0.004);
}

static void gaussian_noise_is_normal(void **state) {
    draw(*state, berth_gaussian_noise(0.5));
    double within = 0;
    for (size_t i = 0; i < ALL; i++) {
        outputs[i] -= images[i];
        within += fabsf(outputs[i]) < 0.5F;
    }
    statistics noise = describe(outputs, ALL, 0);
    EXPECT_NEAR(noise.mean, 0, 0.005);
    EXPECT_NEAR(noise.deviation, 0.5, 0.004);
    EXPECT_NEAR(within / ALL, 0.6827, 0.005);
}

static void a_flip_turns_half_of_the_images_in_its_directions(void **state) {
    const char *const modes[] = {"vertical", "horizontal", "horizontal_and_vertical"};
    const float sizes[] = {HEIGHT, WIDTH};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        draw(*state, berth_random_flip(modes[mode]));
        double turned = 0;
        for (size_t i = 0; i < ALL; i++) {
            bool is_turned = pixel(i / IMAGE, 0, 0, mode % 2) != 1;
            bool reversed = is_turned && (mode == 2 || mode == i % 2);
            assert_true(outputs[i] == (reversed ? sizes[i % 2] + 1 - images[i] : images[i]));
            turned += is_turned;
        }
        EXPECT_NEAR(turned / ALL, 0.5, 0.064);
    }
}

/* The middle of a ramp shows exactly how far it was moved. */
static void a_translation_is_even_within_its_bounds(void **state) {
    berth_config *layer = berth_random_translation(0.25, 0);
    draw(*state, berth_set_list(layer, "width_factor", (const double[]){0.3, 0.1}, 2));
    float down[IMAGES];
    float right[IMAGES];
    double together = 0;
    for (size_t i = 0; i < IMAGES; i++) {
        down[i] = 5 - pixel(i, 4, 5, 0);
        right[i] = 6 - pixel(i, 4, 5, 1);
        together += down[i] * (right[i] - 2) / IMAGES;
    }
    EXPECT_NEAR(describe(down, IMAGES, 0).mean, 0, 0.15);
    EXPECT_NEAR(describe(down, IMAGES, 0).deviation, 2 / sqrt(3), 0.07);
    EXPECT_NEAR(describe(down, IMAGES, 0).largest, 1.98, 0.0201);
    EXPECT_NEAR(describe(right, IMAGES, 2).mean, 2, 0.075);
    EXPECT_NEAR(describe(right, IMAGES, 2).largest, 0.99, 0.0101);
    EXPECT_NEAR(together, 0, 0.085);
}

static void expect_even(const float values[IMAGES], double low, double high) {
    double reach = (high - low) / 2;
    statistics found = describe(values, IMAGES, low + reach);
    EXPECT_NEAR((found.mean - low) / reach, 1, 0.075);
    EXPECT_NEAR(found.deviation / reach, 1 / sqrt(3), 0.035);
    EXPECT_NEAR(found.largest / reach, 0.99, 0.0101);
}

/* The slope of a channel's ramp in the middle of an image, downward or to the right. */
static float slope(size_t image, size_t channel, size_t axis) {
    return pixel(image, 4, 5, channel) - pixel(image, 3 + axis, 5 - axis, channel);
}

static void the_other_augmentations_are_even_within_their_bounds(void **state) {
    float drawn[IMAGES];
    draw(*state, berth_random_rotation(0.2));
    for (size_t i = 0; i < IMAGES; i++) {
        drawn[i] = atan2f(slope(i, 0, 1), slope(i, 0, 0)) / 6.2831853F;
    }
    expect_even(drawn, -0.2, 0.2);
    draw(*state, berth_random_zoom(0.5));
    for (size_t i = 0; i < IMAGES; i++) {
        drawn[i] = slope(i, 0, 0);
        EXPECT_NEAR(slope(i, 1, 1), drawn[i], 1e-4);
    }
    expect_even(drawn, 0.5, 1.5);
    draw(*state, berth_random_contrast(0.8));
    for (size_t i = 0; i < IMAGES; i++) {
        drawn[i] = slope(i, 0, 0);
    }
    expect_even(drawn, 1, 1.8);
    draw(*state, berth_random_brightness(0.01));
    for (size_t i = 0; i < IMAGES; i++) {
        drawn[i] = pixel(i, 4, 5, 0) - 5;
    }
    expect_even(drawn, -2.55, 2.55);
}

/* The loss is the mean of (w m)^2 for the random layers' effect m on ones, so its gradient at w = 1
 * is twice the loss, but only if the backward pass draws just what the forward pass did. */
static void gradients_go_back_through_the_same_draws(void **state) {
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_model *model = berth_sequential(*state, BERTH_SHAPE(HEIGHT, WIDTH, 1));
        berth_config *gain = berth_set_flag(berth_dense(1, BERTH_LINEAR), "use_bias", false);
        berth_model_add(model, berth_set_text(gain, "kernel_initializer", "ones"));
        berth_model_add(model, berth_dropout(0.5));
        berth_model_add(model, berth_random_flip("horizontal_and_vertical"));
        berth_model_add(model, berth_random_translation(0.3, 0.3));
        berth_model_add(model, berth_spatial_dropout2d(0.5));
        berth_model_compile(model, berth_sgd(1), berth_mean_squared_error(), NULL);
        berth_model_set_device(model, *name);
        for (size_t i = 0; i < ALL; i++) {
            images[i] = 1;
            outputs[i] = 0;
        }
        berth_array x = {images, BERTH_FLOAT32, BERTH_SHAPE(8, HEIGHT, WIDTH)};
        berth_array y = {outputs, BERTH_FLOAT32, x.shape};
        const berth_scores *scores = NULL;
        EXPECT_OK(*state, berth_model_train_on_batch(model, &x, &y, &scores));
        berth_variable *kernel = NULL;
        float value = 0;
        EXPECT_OK(*state, berth_model_weight(model, 0, &kernel));
        EXPECT_OK(*state, berth_variable_read(kernel, &value, sizeof value));
        assert_true(scores->values[0] > 0.1);
        EXPECT_NEAR((1 - value) / scores->values[0], 2, 1e-5);
        berth_model_destroy(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(each_initializer_has_its_distribution),
        CONTEXT_TEST(an_orthogonal_matrix_is_that_and_has_no_favoured_direction),
        CONTEXT_TEST(the_identity_has_ones_on_its_diagonal),
        CONTEXT_TEST(weights_follow_the_models_seed_unless_they_have_their_own),
        CONTEXT_TEST(twin_nested_models_start_apart),
        CONTEXT_TEST(dropout_drops_its_share_and_scales_the_rest),
        CONTEXT_TEST(spatial_dropout_drops_whole_channels),
        CONTEXT_TEST(a_noise_shape_shares_draws_along_its_axes_of_one),
        CONTEXT_TEST(alpha_dropout_has_the_line_that_keeps_selus_moments),
        CONTEXT_TEST(gaussian_dropout_multiplies_by_noise),
        CONTEXT_TEST(gaussian_noise_is_normal),
        CONTEXT_TEST(a_flip_turns_half_of_the_images_in_its_directions),
        CONTEXT_TEST(a_translation_is_even_within_its_bounds),
        CONTEXT_TEST(the_other_augmentations_are_even_within_their_bounds),
        CONTEXT_TEST(gradients_go_back_through_the_same_draws),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
