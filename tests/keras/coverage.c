/* Fails unless every class and activation that Berth has is in some case of a folder.
 *
 *   coverage FOLDER
 */
#include <stdio.h>

#include "keras/case_file.h"
#include "model/config/config.h"

static const char *folder;

/* `seen` is a JSON object used as a set. A loss and the metric of the same name are one class. */
static void note_config(json_t *seen, const berth_config *config);

static void note_options(json_t *seen, const berth_config *config) { // NOLINT(misc-no-recursion)
    const berth_option *given = NULL;
    for (size_t i = 0; (given = berth_config_option(config, i)) != NULL; i++) {
        if (given->type == BERTH_OPTION_CONFIG) {
            note_config(seen, given->config);
        } else if (strcmp(given->name, "activation") == 0) {
            json_object_set_new(seen, given->text, json_true());
        }
    }
}

static void note_config(json_t *seen, const berth_config *config) { // NOLINT(misc-no-recursion)
    if (config != NULL) {
        json_object_set_new(seen, berth_config_class(config), json_true());
        note_options(seen, config);
    }
}

static void note_model(json_t *seen, const berth_model *model) {
    note_config(seen, berth_model_config(model));
    note_config(seen, berth_optimizer_config(berth_model_optimizer(model)));
    for (size_t i = 0; i < berth_model_layer_count(model); i++) {
        note_config(seen, berth_layer_config(berth_model_layer(model, i)));
    }
    for (size_t output = 0; output < berth_model_output_count(model); output++) {
        const berth_objectives *objectives = berth_model_objectives(model, output);
        if (objectives != NULL) {
            note_config(seen, objectives->loss);
            for (size_t i = 0; i < objectives->metric_count; i++) {
                note_config(seen, objectives->metrics[i]);
            }
        }
    }
}

static int count_if_missing(const json_t *seen, const char *name) {
    if (json_object_get(seen, name) != NULL) {
        return 0;
    }
    print_error("no case has %s\n", name);
    return 1;
}

/* Keras 3 never writes "swish" or "hard_swish", the older names of two others. */
static int count_missing_activations(const json_t *seen) {
    int missing = 0;
    bool known = true;
    for (berth_activation_function function = BERTH_LINEAR; known; function++) {
        berth_config *layer = berth_activation(function);
        known = berth_config_mistake(layer) == NULL;
        const char *name = known ? berth_config_find(layer, "activation")->text : NULL;
        if (name != NULL && strstr(name, "swish") == NULL) {
            missing += count_if_missing(seen, name);
        }
        berth_config_destroy(layer);
    }
    return missing;
}

static void everything_has_a_case(void **state) {
    json_t *seen = json_object();
    json_t *names = list_cases(folder);
    for (size_t i = 0; i < json_array_size(names); i++) {
        case_file file = {0};
        open_case(&file, *state, folder, json_string_value(json_array_get(names, i)));
        note_model(seen, file.model);
        close_case(&file);
    }
    int missing = count_missing_activations(seen);
    for (size_t i = 0; bt_config_class_at(i) != NULL; i++) {
        missing += count_if_missing(seen, bt_config_class_at(i)->name);
    }
    json_decref(names);
    json_decref(seen);
    EXPECT(missing == 0, "add cases to tests/keras/cases, and run scripts/check-keras --generate");
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: coverage FOLDER\n");
        return 2;
    }
    folder = argv[1];
    const struct CMUnitTest tests[] = {CONTEXT_TEST(everything_has_a_case)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
