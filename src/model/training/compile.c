/* Sets a model's optimizer, losses and metrics, and checks them against its outputs. */
#include <math.h>
#include <stdlib.h>

#include "model/model.h"

void bt_model_uncompile(berth_model *model) {
    bt_model_drop_steps(model);
    bt_scores_free(&model->scores);
    for (size_t o = 0; model->scores.outputs != NULL && o < model->outputs.count; o++) {
        output_goals *goals = &model->scores.outputs[o];
        berth_config_destroy((berth_config *)goals->view.loss);
        for (int weighted = 0; weighted < 2; weighted++) {
            for (size_t i = 0; i < goals->metrics[weighted].count; i++) {
                berth_config_destroy((berth_config *)goals->metrics[weighted].items[i]);
            }
            free(goals->metrics[weighted].items);
        }
    }
    free(model->scores.outputs);
    model->scores = (score_set){0};
    berth_optimizer_destroy(model->optimizer);
    model->optimizer = NULL;
}

/* Checks one objective against the output, and against `first`, the one that chose its targets. */
static berth_status check_objective(berth_model *model, size_t output, const berth_config *config,
                                    const berth_config **first) {
    static const char *const target_names[] = {
        [TARGET_VALUES] = "values", [TARGET_CLASSES] = "class numbers"};
    bt_error *error = &model->context->error;
    const objective_methods *methods = config == NULL ? NULL : objective_of(config);
    if (methods == NULL) {
        return BERTH_OK;
    }
    const berth_shape *shape = &model->outputs.items[output]->shape;
    if (methods->compares_classes && (shape->rank == 0 || shape->dims[shape->rank - 1] < 2)) {
        return FAIL_ARGUMENT(
            error, "%s needs a score for each of 2 or more classes, but the output %s is %s",
            config->class->short_name, berth_model_output_name(model, output),
            bt_shape_text(shape).text);
    }
    *first = *first != NULL ? *first : config;
    target_kind chosen = model->scores.outputs[output].targets = objective_of(*first)->targets;
    if (methods->targets != chosen) {
        return FAIL_ARGUMENT(error, "the metric %s takes %s as targets, but %s takes %s",
                             config->class->short_name, target_names[methods->targets],
                             (*first)->class->short_name, target_names[chosen]);
    }
    return BERTH_OK;
}

static berth_status check_goals(berth_model *model, size_t output) {
    output_goals *goals = &model->scores.outputs[output];
    const berth_config *first = NULL;
    goals->targets = TARGET_VALUES;
    TRY(check_objective(model, output, goals->view.loss, &first));
    for (int weighted = 0; weighted < 2; weighted++) {
        for (size_t i = 0; i < goals->metrics[weighted].count; i++) {
            TRY(check_objective(model, output, goals->metrics[weighted].items[i], &first));
        }
    }
    return BERTH_OK;
}

static berth_status settle(berth_model *model) {
    model->scores.target_count = 0;
    for (size_t o = 0; o < model->outputs.count; o++) {
        TRY(check_goals(model, o));
        model->scores.target_count += model->scores.outputs[o].scored;
    }
    return bt_scores_build(model);
}

/* Opens a change to the goals of `output`, and gives the outputs that it stands for. */
static berth_status open_goals(berth_model *model, size_t output, size_t *begin, size_t *end) {
    bt_error *error = &model->context->error;
    if (output != BERTH_EVERY_OUTPUT && output >= model->outputs.count) {
        return FAIL_ARGUMENT(error, "there is no output %zu: the model has %zu", output,
                             model->outputs.count);
    }
    *begin = output == BERTH_EVERY_OUTPUT ? 0 : output;
    *end = output == BERTH_EVERY_OUTPUT ? model->outputs.count : output + 1;
    bt_scores_free(&model->scores);
    if (model->scores.outputs == NULL) {
        model->scores.outputs = calloc(model->outputs.count, sizeof *model->scores.outputs);
    }
    return model->scores.outputs != NULL ? BERTH_OK : FAIL_MEMORY(error);
}

static void refresh_view(output_goals *goals) {
    berth_objectives *view = &goals->view;
    view->metric_count = goals->metrics[0].count;
    view->metrics = goals->metrics[0].items;
    view->weighted_metric_count = goals->metrics[1].count;
    view->weighted_metrics = goals->metrics[1].items;
    goals->scored = view->loss != NULL || view->metric_count + view->weighted_metric_count > 0;
}

static berth_status set_loss(berth_model *model, size_t output, const berth_config *loss,
                             double weight) {
    bt_error *error = &model->context->error;
    TRY(loss == NULL ? BERTH_OK : bt_config_check(loss, BERTH_CONFIG_LOSS, error));
    if (!(fabs(weight) < 1e38)) {
        return FAIL_ARGUMENT(error, "a loss's weight must be finite, but is %g", weight);
    }
    size_t begin = 0;
    size_t end = 0;
    TRY(open_goals(model, output, &begin, &end));
    for (size_t o = begin; o < end; o++) {
        output_goals *goals = &model->scores.outputs[o];
        berth_config_destroy((berth_config *)goals->view.loss);
        goals->view.loss = berth_config_copy(loss);
        goals->view.loss_weight = weight;
        refresh_view(goals);
        TRY(loss == NULL ? BERTH_OK : bt_config_check(goals->view.loss, BERTH_CONFIG_LOSS, error));
    }
    return settle(model);
}

static berth_status add_metric(berth_model *model, size_t output, const berth_config *metric,
                               bool weighted) {
    bt_error *error = &model->context->error;
    TRY(bt_config_check(metric, BERTH_CONFIG_METRIC, error));
    size_t begin = 0;
    size_t end = 0;
    TRY(open_goals(model, output, &begin, &end));
    for (size_t o = begin; o < end; o++) {
        output_goals *goals = &model->scores.outputs[o];
        const berth_config **added = LIST_ADD(goals->metrics[weighted]);
        if (added == NULL) {
            return FAIL_MEMORY(error);
        }
        *added = berth_config_copy(metric);
        refresh_view(goals);
        TRY(bt_config_check(*added, BERTH_CONFIG_METRIC, error));
    }
    return settle(model);
}

static berth_status set_optimizer(berth_model *model, const berth_config *config) {
    berth_optimizer *made = NULL;
    TRY(berth_optimizer_create(model->context, berth_config_copy(config), &made));
    berth_optimizer_destroy(model->optimizer);
    model->optimizer = made;
    return BERTH_OK;
}

/* Fails if the model cannot be changed, and leaves any earlier mistake as it is. */
static berth_status begin_change(berth_model *model, bool afresh) {
    TRY(bt_model_check_idle(model));
    TRY(bt_context_report(model->context, &model->mistakes[SETUP_LAYERS]));
    if (!afresh) {
        TRY(bt_context_report(model->context, &model->mistakes[SETUP_COMPILE]));
    }
    if (model->outputs.count == 0) {
        return bt_model_record(model, SETUP_COMPILE,
                               FAIL_ARGUMENT(&model->context->error,
                                             "give the model its outputs before compiling it"));
    }
    model->sealed = true;
    return BERTH_OK;
}

static berth_status compile(berth_model *model, const berth_config *optimizer,
                            const berth_config *loss, const berth_config *metric) {
    bt_model_uncompile(model);
    TRY(optimizer == NULL ? BERTH_OK : set_optimizer(model, optimizer));
    TRY(set_loss(model, BERTH_EVERY_OUTPUT, loss, 1));
    return metric == NULL ? BERTH_OK : add_metric(model, BERTH_EVERY_OUTPUT, metric, false);
}

berth_status berth_model_compile(berth_model *model, berth_config *optimizer, berth_config *loss,
                                 berth_config *metric) {
    berth_status status = begin_change(model, true);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_COMPILE, compile(model, optimizer, loss, metric));
    }
    berth_config_destroy(optimizer);
    berth_config_destroy(loss);
    berth_config_destroy(metric);
    return status;
}

berth_status berth_model_set_optimizer(berth_model *model, berth_config *optimizer) {
    berth_status status = begin_change(model, false);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_COMPILE, set_optimizer(model, optimizer));
    }
    berth_config_destroy(optimizer);
    return status;
}

berth_status berth_model_set_loss(berth_model *model, size_t output, berth_config *loss,
                                  double weight) {
    berth_status status = begin_change(model, false);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_COMPILE, set_loss(model, output, loss, weight));
    }
    berth_config_destroy(loss);
    return status;
}

static berth_status take_metric(berth_model *model, size_t output, berth_config *metric,
                                bool weighted) {
    berth_status status = begin_change(model, false);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_COMPILE, add_metric(model, output, metric, weighted));
    }
    berth_config_destroy(metric);
    return status;
}

berth_status berth_model_add_metric(berth_model *model, size_t output, berth_config *metric) {
    return take_metric(model, output, metric, false);
}

berth_status berth_model_add_weighted_metric(berth_model *model, size_t output,
                                             berth_config *metric) {
    return take_metric(model, output, metric, true);
}

berth_optimizer *berth_model_optimizer(const berth_model *model) {
    return model == NULL ? NULL : model->optimizer;
}

const berth_objectives *berth_model_objectives(const berth_model *model, size_t output) {
    if (output >= berth_model_output_count(model) || model->scores.outputs == NULL) {
        return NULL;
    }
    const output_goals *goals = &model->scores.outputs[output];
    return goals->scored ? &goals->view : NULL;
}
