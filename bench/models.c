/* Builds a built-in model at the size that was asked for, or loads a file and completes it. */
#include "models.h"

#include <inttypes.h>
#include <string.h>

#include "base/paths.h"
#include "berth/io.h"
#include "built_parts.h"

static outcome build_workload(const bench_settings *settings, berth_context *context,
                              const char *name, berth_model **model) {
    const workload *found = NULL;
    STEP(require_workload(name, &found));
    workload sized = *found;
    bool resized = settings->input_size > 0 && sized.input_shape.rank == 3;
    if (resized) {
        sized.input_shape.dims[0] = sized.input_shape.dims[1] = settings->input_size;
    }
    *model = settings->predict ? sized.build(context, sized.input_shape)
                               : create_workload(context, &sized);
    berth_status status = *model == NULL ? BERTH_ERROR_MEMORY : berth_model_status(*model);
    if (status == BERTH_ERROR_ARGUMENT && resized) {
        return BAD_INPUT("%s cannot take --input-size %" PRId64 ": %s", name, settings->input_size,
                         berth_error_message(context));
    }
    return check(context, status);
}

#if BERTH_WITH_IO
static void warn_of_choice(const berth_context *context, const char *path, const char *choice) {
    char message[1024];
    snprintf(message, sizeof message, "%s has no %s", path, choice);
    berth_context_warn(context, message);
}

/* The output of to_json(), or a model that was never compiled, is still worth timing. */
static outcome complete_training(berth_context *context, const char *path, berth_model *model) {
    bool has_loss = false;
    for (size_t o = 0; o < berth_model_output_count(model); o++) {
        const berth_objectives *goals = berth_model_objectives(model, o);
        has_loss |= goals != NULL && goals->loss != NULL;
    }
    if (!has_loss) {
        warn_of_choice(context, path, "loss, so it is timed with the mean squared error");
        berth_model_set_loss(model, BERTH_EVERY_OUTPUT, berth_mean_squared_error(), 1);
    }
    if (berth_model_optimizer(model) == NULL) {
        warn_of_choice(context, path, "optimizer, so it is timed with rmsprop, as in Keras");
        berth_model_set_optimizer(model, berth_config_from_class("rmsprop"));
    }
    return check(context, berth_model_status(model));
}

static outcome load_file(const bench_settings *settings, berth_context *context, const char *path,
                         berth_model **model) {
    berth_load_options options = berth_load_defaults();
    options.optimizer = options.losses = options.metrics = !settings->predict;
    options.untrained = true;
    options.input_shapes = settings->input_shapes; /* Even if there are none: a step needs sizes. */
    options.input_count = settings->input_shape_count;
    berth_status status = berth_model_load(context, path, &options, model);
    const char *message = berth_error_message(context);
    if (status != BERTH_OK && strstr(message, "the load option input_shapes") != NULL) {
        return BAD_INPUT("%s; here that is --input-shape", message);
    }
    STEP(check(context, status));
    return settings->predict ? EXIT_DONE : complete_training(context, path, *model);
}
#else
static outcome load_file(const bench_settings *settings, berth_context *context, const char *path,
                         berth_model **model) {
    (void)settings;
    (void)context;
    (void)model;
    return BAD_INPUT("this build cannot read %s; configure Berth with -DBERTH_IO=ON", path);
}
#endif

outcome open_named_model(const bench_settings *settings, berth_context *context, const char *name,
                         berth_model **model) {
    bool is_file = find_workload(name) == NULL && (strpbrk(name, "." PATH_SEPARATORS) != NULL ||
                                                   kind_of_path(name) != PATH_MISSING);
    return (is_file ? load_file : build_workload)(settings, context, name, model);
}

outcome tune_if_asked(const bench_settings *settings, berth_context *context, berth_model *model,
                      int64_t batch_size) {
    const berth_tuning *found = NULL;
    return settings->tune_seconds > 0
               ? check(context, berth_model_tune(model, batch_size, settings->tune_seconds, &found))
               : EXIT_DONE;
}
