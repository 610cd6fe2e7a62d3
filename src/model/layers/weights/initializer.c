/* The initializers. They draw on the host, so that every device starts from the same weights. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "core/device/context.h"
#include "core/device/variable.h"
#include "model/layers/graph_parts.h"
#include "model/layers/layer.h"
#include "model/layers/weights/orthogonal.h"

typedef enum { TRUNCATED_NORMAL, NORMAL, UNIFORM, CONSTANT, ORTHOGONAL, IDENTITY } distribution;
typedef enum { FAN_IN, FAN_OUT, FAN_AVERAGE } fan_mode;

/* `spread` is the standard deviation before any truncation, half of a uniform range, or a
 * matrix's gain. */
typedef struct {
    distribution kind;
    double centre;
    double spread;
} sampler;

/* A class's variant is its distribution. */
typedef struct {
    sampler (*describe)(const berth_config *config, const berth_shape *shape);
    double scale; /* These two are for the named forms of VarianceScaling. */
    fan_mode mode;
} initializer_methods;

/* A normal distribution that is cut at two deviations keeps this share of its deviation. */
static const double truncation_limit = 2;
static const double truncated_deviation = 0.87962566103423978;

static const initializer_methods *methods_of(const berth_config *config) {
    return config->class->methods;
}

static sampler describe_constant(const berth_config *config, const berth_shape *shape) {
    (void)shape;
    return (sampler){CONSTANT, methods_of(config)->scale + option_number(config, "value"), 0};
}

static sampler describe_normal(const berth_config *config, const berth_shape *shape) {
    (void)shape;
    return (sampler){(distribution)config->class->variant, option_number(config, "mean"),
                     option_number(config, "stddev")};
}

static sampler describe_uniform(const berth_config *config, const berth_shape *shape) {
    (void)shape;
    double low = option_number(config, "minval");
    double high = option_number(config, "maxval");
    return (sampler){UNIFORM, (low + high) / 2, (high - low) / 2};
}

static sampler describe_matrix(const berth_config *config, const berth_shape *shape) {
    (void)shape;
    return (sampler){(distribution)config->class->variant, 0, option_number(config, "gain")};
}

/* The product of the sizes of the axes in a list, or 0 if one is out of range. */
static double fan_along(const berth_shape *shape, const berth_option *axes) {
    double fan = 1;
    for (size_t i = 0; i < axes->count; i++) {
        int64_t axis = (int64_t)axes->numbers[i] + (axes->numbers[i] < 0 ? shape->rank : 0);
        fan *= axis >= 0 && axis < shape->rank ? (double)shape->dims[axis] : 0;
    }
    return fan;
}

static bool names_fans(const berth_config *config) {
    return option_is_set(config, "input_axes") && option_is_set(config, "output_axes");
}

/* The shape from which a weight's fans follow. */
static berth_status find_fans(const layer_weight *weight, const berth_config *config,
                              berth_shape *shape) {
    *shape = weight->spec.fans.rank > 0 ? weight->spec.fans : weight->spec.shape;
    if (config == NULL || !names_fans(config)) {
        return BERTH_OK;
    }
    double in = fan_along(&weight->spec.shape, bt_option(config, "input_axes"));
    double out = fan_along(&weight->spec.shape, bt_option(config, "output_axes"));
    if (!(in * out >= 1 && in * out <= (double)MAX_ELEMENTS)) {
        return FAIL_ARGUMENT(&weight->variable->context->error,
                             "input_axes and output_axes must be axes of %s, which is %s",
                             weight->variable->name, bt_shape_text(&weight->spec.shape).text);
    }
    *shape = BERTH_SHAPE((int64_t)in, (int64_t)out);
    return BERTH_OK;
}

/* For a kernel of [taps x] inputs x outputs. Both fans of a vector are its length. */
static sampler scale_by_fans(const berth_shape *shape, distribution kind, double scale,
                             fan_mode mode) {
    double count = (double)berth_shape_count(*shape);
    double in = shape->rank < 2 ? count : count / (double)shape->dims[shape->rank - 1];
    double out = shape->rank < 2 ? count : count / (double)shape->dims[shape->rank - 2];
    const double fans[] = {[FAN_IN] = in, [FAN_OUT] = out, [FAN_AVERAGE] = (in + out) / 2};
    const double spreads[] = {
        [TRUNCATED_NORMAL] = 1 / truncated_deviation, [NORMAL] = 1, [UNIFORM] = sqrt(3)};
    return (sampler){kind, 0, spreads[kind] * sqrt(scale / fans[mode])};
}

static sampler describe_named(const berth_config *config, const berth_shape *shape) {
    return scale_by_fans(shape, (distribution)config->class->variant, methods_of(config)->scale,
                         methods_of(config)->mode);
}

static sampler describe_scaling(const berth_config *config, const berth_shape *shape) {
    /* The last choice, "normal", is Keras's other name for the first. */
    distribution kind = (distribution)(option_integer(config, "distribution") % (UNIFORM + 1));
    return scale_by_fans(shape, kind, option_number(config, "scale"),
                         (fan_mode)option_integer(config, "mode"));
}

static double centred_unit(uint32_t bits) {
    return (bits + 0.5) * 0x1p-31 - 1;
}

/* Stores the numbers that one block of bits gives, and returns how many. Normal numbers come from
 * Marsaglia's polar method. */
static size_t draw_block(distribution kind, random_block bits, double *drawn) {
    size_t count = 0;
    for (size_t word = 0; word < COUNT_OF(bits.word); word += 2) {
        const double pair[] = {centred_unit(bits.word[word]), centred_unit(bits.word[word + 1])};
        double squares = pair[0] * pair[0] + pair[1] * pair[1];
        if (kind != UNIFORM && squares >= 1) {
            continue;
        }
        double factor = kind == UNIFORM ? 1 : sqrt(-2 * log(squares) / squares);
        for (size_t i = 0; i < COUNT_OF(pair); i++) {
            drawn[count] = pair[i] * factor;
            count += kind != TRUNCATED_NORMAL || fabs(drawn[count]) <= truncation_limit;
        }
    }
    return count;
}

static void draw_values(float *values, size_t count, sampler source, uint64_t seed) {
    const int32_t counter[2] = {0, 0};
    /* Uniform numbers are never rejected, so their blocks can be drawn side by side. */
    size_t done = source.kind == UNIFORM ? count / 4 * 4 : 0;
    for (size_t first = 0; first < done; first += 4) {
        random_block bits = random_draw(seed, counter, (int64_t)(first / 4));
        for (size_t i = 0; i < 4; i++) {
            values[first + i] = (float)(source.centre + centred_unit(bits.word[i]) * source.spread);
        }
    }
    for (int64_t block = (int64_t)(done / 4); done < count; block++) {
        double drawn[4];
        size_t taken = draw_block(source.kind, random_draw(seed, counter, block), drawn);
        for (size_t i = 0; i < taken && done < count; i++) {
            values[done++] = (float)(source.centre + drawn[i] * source.spread);
        }
    }
}

static bool draw_orthogonal(float *values, size_t rows, size_t columns, double gain,
                            uint64_t seed) {
    float *normals = malloc(rows * columns * sizeof(float));
    if (normals == NULL) {
        return false;
    }
    draw_values(normals, rows * columns, (sampler){NORMAL, 0, 1}, seed);
    bool done = bt_orthogonalize(normals, rows, columns, gain, values);
    free(normals);
    return done;
}

/* Returns false if memory ran out. */
static bool fill_values(float *values, const tensor_type *type, sampler source, uint64_t seed) {
    size_t count = (size_t)type_count(type);
    size_t columns = (size_t)type_columns(type);
    if (source.kind == ORTHOGONAL) {
        return draw_orthogonal(values, count / columns, columns, source.spread, seed);
    }
    if (source.kind != IDENTITY) {
        draw_values(values, count, source, seed);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = i / columns == i % columns ? (float)source.spread : 0;
    }
    return true;
}

static berth_status make_values(berth_variable *variable, sampler source, uint64_t seed) {
    size_t bytes = (size_t)type_bytes(&variable->type);
    TRY(berth_context_check_memory(variable->context, variable->name, bytes));
    float *values = malloc(bytes);
    if (values == NULL || !fill_values(values, &variable->type, source, seed)) {
        free(values);
        return FAIL(&variable->context->error, BERTH_ERROR_MEMORY,
                    "out of host memory for %s, which takes %s", variable->name,
                    bt_bytes_text(bytes).text);
    }
    bt_variable_adopt(variable, values);
    return BERTH_OK;
}

static berth_status check_rank(const berth_variable *variable, distribution kind) {
    const berth_shape *shape = &variable->type.shape;
    if ((kind == ORTHOGONAL && shape->rank < 2) || (kind == IDENTITY && shape->rank != 2)) {
        return FAIL_ARGUMENT(&variable->context->error,
                             "%s is %s, but its initializer makes a matrix; choose another",
                             variable->name, bt_shape_text(shape).text);
    }
    return BERTH_OK;
}

berth_status bt_weight_initialize(layer_weight *weight, uint64_t seed) {
    if (weight->initialized) {
        return BERTH_OK;
    }
    const berth_config *config = bt_weight_option(weight, "initializer");
    const weight_spec *spec = &weight->spec;
    berth_shape fans;
    TRY(find_fans(weight, config, &fans));
    sampler source = {spec->spread > 0 ? UNIFORM : CONSTANT, spec->start, spec->spread};
    source = config == NULL ? source : methods_of(config)->describe(config, &fans);
    if (option_is_set(config, "seed")) {
        seed = bt_random_derive((uint64_t)option_integer(config, "seed"), SEED_WEIGHTS, 0);
    }
    TRY(check_rank(weight->variable, source.kind));
    TRY(source.kind == CONSTANT ? bt_variable_fill(weight->variable, source.centre)
                                : make_values(weight->variable, source, seed));
    weight->initialized = true;
    return BERTH_OK;
}

static const char *const modes[] = {
    [FAN_IN] = "fan_in", [FAN_OUT] = "fan_out", [FAN_AVERAGE] = "fan_avg", NULL};

static const char *const distributions[] = {[TRUNCATED_NORMAL] = "truncated_normal",
                                            [NORMAL] = "untruncated_normal",
                                            [UNIFORM] = "uniform",
                                            "normal",
                                            NULL};

static const option seed_options[] = {SEED_OPTION, {0}};

static const option gain_options[] = {{"gain", OPTION_NUMBER, FLOAT_RANGE, .initial = 1}, {0}};

static const option fan_options[] = {
    {"input_axes", OPTION_INTEGERS, NONE_AT_FIRST, AXIS_RANGE},
    {"output_axes", OPTION_INTEGERS, NONE_AT_FIRST, AXIS_RANGE},
    {0},
};

static const option normal_options[] = {
    {"mean", OPTION_NUMBER, FLOAT_RANGE},
    {"stddev", OPTION_NUMBER, POSITIVE_RANGE, .initial = 0.05},
    {0},
};

// clang-format off
#define DRAWS(...) .methods = &(const initializer_methods){.describe = __VA_ARGS__}
#define NAMED(name, short_name, kind, scale, mode) \
    {BERTH_CONFIG_INITIALIZER, name, short_name, {seed_options, fan_options}, \
     DRAWS(describe_named, scale, mode), kind}
// clang-format on

const config_class bt_initializer_classes[] = {
    {BERTH_CONFIG_INITIALIZER, "Zeros", "zeros", DRAWS(describe_constant, 0), .alias = "zero"},
    {BERTH_CONFIG_INITIALIZER, "Ones", "ones", DRAWS(describe_constant, 1), .alias = "one"},
    {BERTH_CONFIG_INITIALIZER,
     "Constant",
     "constant",
     {OPTIONS({"value", OPTION_NUMBER, DATA_RANGE})},
     DRAWS(describe_constant, 0)},
    NAMED("GlorotUniform", "glorot_uniform", UNIFORM, 1, FAN_AVERAGE),
    NAMED("GlorotNormal", "glorot_normal", TRUNCATED_NORMAL, 1, FAN_AVERAGE),
    NAMED("HeUniform", "he_uniform", UNIFORM, 2, FAN_IN),
    NAMED("HeNormal", "he_normal", TRUNCATED_NORMAL, 2, FAN_IN),
    NAMED("LecunUniform", "lecun_uniform", UNIFORM, 1, FAN_IN),
    NAMED("LecunNormal", "lecun_normal", TRUNCATED_NORMAL, 1, FAN_IN),
    {BERTH_CONFIG_INITIALIZER,
     "VarianceScaling",
     "variance_scaling",
     {OPTIONS({"scale", OPTION_NUMBER, POSITIVE_RANGE, .initial = 1},
              {"mode", OPTION_CHOICE, .choices = modes},
              {"distribution", OPTION_CHOICE, .choices = distributions}),
      seed_options, fan_options},
     DRAWS(describe_scaling)},
    {BERTH_CONFIG_INITIALIZER,
     "RandomNormal",
     "random_normal",
     {normal_options, seed_options},
     DRAWS(describe_normal),
     NORMAL,
     "normal"},
    {BERTH_CONFIG_INITIALIZER,
     "TruncatedNormal",
     "truncated_normal",
     {normal_options, seed_options},
     DRAWS(describe_normal),
     TRUNCATED_NORMAL},
    {BERTH_CONFIG_INITIALIZER,
     "RandomUniform",
     "random_uniform",
     {OPTIONS({"minval", OPTION_NUMBER, FLOAT_RANGE, .initial = -0.05},
              {"maxval", OPTION_NUMBER, FLOAT_RANGE, .initial = 0.05}),
      seed_options},
     DRAWS(describe_uniform),
     UNIFORM,
     "uniform"},
    {BERTH_CONFIG_INITIALIZER,
     "Orthogonal",
     "orthogonal",
     {gain_options, seed_options},
     DRAWS(describe_matrix),
     ORTHOGONAL,
     "OrthogonalInitializer"},
    /* Every Keras 3 has this name for it too, and a layer has the other. */
    {BERTH_CONFIG_INITIALIZER,
     "IdentityInitializer",
     "identity",
     {gain_options},
     DRAWS(describe_matrix),
     IDENTITY,
     "Identity"},
    {0},
};

berth_config *berth_constant(double value) {
    return berth_set_number(berth_config_from_class("Constant"), "value", value);
}
