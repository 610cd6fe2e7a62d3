/* A model's optimizer, loss and metrics, and the running totals of its scores. */
#include <stdlib.h>
#include <string.h>

#include "model/model.h"

void bt_model_uncompile(berth_model *model) {
    for (size_t i = 0; i < model->scores.count; i++) {
        berth_config_destroy(model->scores.items[i].config);
        berth_variable_destroy(model->scores.items[i].total);
    }
    free(model->scores.items);
    memset(&model->scores, 0, sizeof model->scores);
    berth_optimizer_destroy(model->optimizer);
    model->optimizer = NULL;
}

berth_shape bt_model_target_shape(const berth_model *model) {
    berth_shape output = berth_model_output_shape(model);
    if (objective_of(model->scores.items[0].config)->targets == TARGET_CLASSES) {
        return bt_shape_drop(&output, output.rank - 1, output.rank);
    }
    return output;
}

static berth_status check_score(const berth_model *model, const berth_config *config,
                                const char *name) {
    static const char *const target_names[] = {
        [TARGET_VALUES] = "values", [TARGET_CLASSES] = "class numbers"};
    bt_error *error = &model->context->error;
    const objective_class *class = objective_of(config);
    berth_shape output = berth_model_output_shape(model);
    if (class->targets == TARGET_CLASSES &&
        (output.rank == 0 || output.dims[output.rank - 1] < 2)) {
        return FAIL_ARGUMENT(
            error, "%s needs a score for each of 2 or more classes, but the model's output is %s",
            class->base.short_name, bt_shape_text(&output).text);
    }
    if (model->scores.count == MAX_SCORES) {
        return FAIL_ARGUMENT(error, "a model has at most %d metrics", MAX_SCORES - 1);
    }
    for (size_t i = 0; i < model->scores.count; i++) {
        const objective_class *other = objective_of(model->scores.items[i].config);
        if (other->targets != class->targets) {
            return FAIL_ARGUMENT(
                error, "the metric %s takes %s as targets, but the loss %s takes %s", name,
                target_names[class->targets], other->base.short_name, target_names[other->targets]);
        }
        if (strcmp(model->scores.items[i].name, name) == 0) {
            return FAIL_ARGUMENT(error, "two scores are named \"%s\"", name);
        }
    }
    return BERTH_OK;
}

/* Takes the config out of `*config` once the model holds it. */
static berth_status add_score(berth_model *model, berth_config **config, config_kind kind) {
    bt_error *error = &model->context->error;
    TRY(bt_config_check(*config, kind, error));
    const char *name = (*config)->name != NULL ? (*config)->name : (*config)->class->short_name;
    name = kind == CONFIG_LOSS ? "loss" : name;
    TRY(check_score(model, *config, name));
    model_score *score = LIST_ADD(model->scores);
    if (score == NULL) {
        return FAIL_MEMORY(error);
    }
    score->config = *config;
    *config = NULL;
    score->name = bt_region_copy(&model->memory, name);
    score->validation_name = bt_region_format(&model->memory, "val_%s", name);
    const char *total_name = bt_region_format(&model->memory, "%s/total", name);
    TRY(bt_region_status(&model->memory, error));
    return bt_variable_create(model->context, total_name,
                              (tensor_type){BERTH_FLOAT32, BERTH_SCALAR}, &score->total);
}

static berth_status compile(berth_model *model, berth_config **optimizer, berth_config **loss,
                            berth_config **metric) {
    TRY(bt_context_report(model->context, &model->mistakes[SETUP_LAYERS]));
    bt_model_uncompile(model);
    berth_config *rule = *optimizer;
    *optimizer = NULL;
    TRY(berth_optimizer_create(model->context, rule, &model->optimizer));
    TRY(add_score(model, loss, CONFIG_LOSS));
    return *metric == NULL ? BERTH_OK : add_score(model, metric, CONFIG_METRIC);
}

berth_status berth_model_compile(berth_model *model, berth_config *optimizer, berth_config *loss,
                                 berth_config *metric) {
    berth_status status = bt_model_check_idle(model);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_COMPILE, compile(model, &optimizer, &loss, &metric));
    }
    berth_config_destroy(optimizer);
    berth_config_destroy(loss);
    berth_config_destroy(metric);
    return status;
}

static berth_status add_metric(berth_model *model, berth_config **metric) {
    TRY(bt_context_report(model->context, &model->mistakes[SETUP_COMPILE]));
    if (model->optimizer == NULL) {
        return FAIL_ARGUMENT(&model->context->error, "compile the model before adding a metric");
    }
    return add_score(model, metric, CONFIG_METRIC);
}

berth_status berth_model_add_metric(berth_model *model, berth_config *metric) {
    berth_status status = bt_model_check_idle(model);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_COMPILE, add_metric(model, &metric));
    }
    berth_config_destroy(metric);
    return status;
}

void bt_model_clear_scores(berth_model *model) {
    for (size_t i = 0; i < model->scores.count; i++) {
        bt_variable_clear(model->scores.items[i].total);
    }
}

berth_status bt_model_read_scores(berth_model *model, int64_t samples, bool validation,
                                  score_sheet *sheet) {
    size_t count = model->scores.count;
    berth_variable *variables[MAX_SCORES] = {NULL};
    float totals[MAX_SCORES];
    for (size_t i = 0; i < count; i++) {
        variables[i] = model->scores.items[i].total;
    }
    TRY(bt_variables_read(variables, count, totals));
    size_t first = validation ? count : 0;
    for (size_t i = 0; i < count; i++) {
        const model_score *score = &model->scores.items[i];
        double (*finish)(double) = objective_of(score->config)->finish;
        double mean = totals[i] / (double)samples;
        sheet->names[first + i] = validation ? score->validation_name : score->name;
        sheet->values[first + i] = finish != NULL ? finish(mean) : mean;
    }
    sheet->view = (berth_scores){first + count, sheet->names, sheet->values};
    return BERTH_OK;
}
