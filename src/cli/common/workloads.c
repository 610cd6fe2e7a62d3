/* The table of the built-in models, with how each is trained. */
#include "cli/common/workloads.h"

#include <stdio.h>
#include <string.h>

#include "cli/common/networks.h"

static berth_config *plain_adam(void) {
    return berth_adam(0.001);
}

static berth_config *long_memory_adam(void) {
    berth_config *adam = berth_adam(0.001);
    berth_set_number(adam, "beta_1", 0.99987);
    berth_set_number(adam, "beta_2", 0.9999985);
    berth_set_number(adam, "epsilon", 1e-12);
    return berth_set_flag(adam, "amsgrad", true);
}

#define CLASSIFIER(layers) \
    true, layers, plain_adam, berth_sparse_categorical_crossentropy, berth_accuracy

const workload workloads[] = {
    {"mlp-small", {3, {28, 28, 1}}, 128, CLASSIFIER(build_mlp_small)},
    {"tabular",
     {1, {120}},
     32,
     false,
     build_tabular,
     long_memory_adam,
     berth_mean_squared_error,
     berth_root_mean_squared_error},
    {"cnn-small", {3, {28, 28, 1}}, 128, CLASSIFIER(build_cnn_small)},
    {"mlp-deep", {3, {28, 28, 1}}, 512, CLASSIFIER(build_mlp_deep)},
    {"mlp-wide", {3, {28, 28, 1}}, 64, CLASSIFIER(build_mlp_wide)},
    {"cnn-medium", {3, {28, 28, 1}}, 1024, CLASSIFIER(build_cnn_medium)},
    {"squeezenet", {3, {32, 32, 3}}, 32, CLASSIFIER(build_squeezenet)},
    {"vgg13", {3, {32, 32, 3}}, 64, CLASSIFIER(build_vgg13)},
    {"vgg19", {3, {32, 32, 3}}, 64, CLASSIFIER(build_vgg19)},
    {"resnet50", {3, {32, 32, 3}}, 32, CLASSIFIER(build_resnet50)},
    {"lstm-small", {2, {60, 8}}, 32, CLASSIFIER(build_lstm_small)},
    {"transformer-small", {2, {128, 64}}, 32, CLASSIFIER(build_transformer_small)},
    {0},
};

const workload *find_workload(const char *name) {
    for (const workload *next = workloads; next->name != NULL; next++) {
        if (strcmp(next->name, name) == 0) {
            return next;
        }
    }
    return NULL;
}

outcome require_workload(const char *name, const workload **found) {
    *found = find_workload(name);
    if (*found != NULL) {
        return EXIT_DONE;
    }
    char names[256] = "";
    for (const workload *next = workloads; next->name != NULL; next++) {
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, "%s%s", length > 0 ? ", " : "", next->name);
    }
    return BAD_INPUT("unknown model \"%s\"; the built-in ones are mlp, cnn, %s", name, names);
}

berth_model *create_workload(berth_context *context, const workload *chosen) {
    berth_model *model = chosen->build(context, chosen->input_shape);
    berth_model_compile(model, chosen->optimizer(), chosen->loss(), chosen->metric());
    return model;
}
