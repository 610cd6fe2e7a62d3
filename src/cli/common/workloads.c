/* Builds the built-in models, through the public API. */
#include "cli/common/workloads.h"

#include <stdio.h>
#include <string.h>

static void add_mlp_small(berth_model *model) {
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dense(128, BERTH_RELU));
    berth_model_add(model, berth_dense(10, BERTH_SOFTMAX));
}

static void add_tabular(berth_model *model) {
    berth_model_add(model, berth_dense(256, BERTH_LINEAR));
    berth_model_add(model, berth_batch_normalization());
    berth_model_add(model, berth_activation(BERTH_RELU));
    berth_model_add(model, berth_dropout(0.2));
    berth_model_add(model, berth_dense(128, BERTH_LINEAR));
    berth_model_add(model, berth_batch_normalization());
    berth_model_add(model, berth_activation(BERTH_RELU));
    berth_model_add(model, berth_dense(20, BERTH_TANH));
}

static void add_cnn_small(berth_model *model) {
    berth_model_add(model, berth_conv2d(32, 3, BERTH_RELU));
    berth_model_add(model, berth_max_pooling2d(2));
    berth_model_add(model, berth_conv2d(32, 2, BERTH_RELU));
    berth_model_add(model, berth_max_pooling2d(2));
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dense(500, BERTH_RELU));
    berth_model_add(model, berth_dense(10, BERTH_SOFTMAX));
}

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
    {"mlp-small", {3, {28, 28, 1}}, 128, CLASSIFIER(add_mlp_small)},
    {"tabular",
     {1, {120}},
     32,
     false,
     add_tabular,
     long_memory_adam,
     berth_mean_squared_error,
     berth_root_mean_squared_error},
    {"cnn-small", {3, {28, 28, 1}}, 128, CLASSIFIER(add_cnn_small)},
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
    return BAD_INPUT("unknown model \"%s\"; the built-in ones are %s", name, names);
}

berth_model *create_workload(berth_context *context, const workload *chosen) {
    berth_model *model = berth_sequential(context, chosen->input_shape);
    chosen->add_layers(model);
    berth_model_compile(model, chosen->optimizer(), chosen->loss(), chosen->metric());
    return model;
}
