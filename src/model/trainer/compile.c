/* Sets a model's optimizer, losses and metrics, and checks them against its outputs. */
#include <math.h>
#include <stdlib.h>

#include "model/trainer/logits.h"
#include "model/trainer/trainer.h"

static void free_goals(const berth_model *model, score_set *scores) {
    bt_scores_free(scores);
    for (size_t o = 0; scores->outputs != NULL && o < model->outputs.count; o++) {
        output_goals *goals = &scores->outputs[o];
        berth_config_destroy((berth_config *)goals->view.loss);
        for (int weighted = 0; weighted < 2; weighted++) {
            for (size_t i = 0; i < goals->metrics[weighted].count; i++) {
                berth_config_destroy((berth_config *)goals->metrics[weighted].items[i]);
            }
            free(goals->metrics[weighted].items);
        }
    }
    free(scores->outputs);
    *scores = (score_set){0};
}

void bt_model_uncompile(berth_model *model) {
    bt_model_drop_programs(model);
    free_goals(model, &trainer_of(model)->scores);
    berth_optimizer_destroy(trainer_of(model)->optimizer);
    trainer_of(model)->optimizer = NULL;
}

static berth_status check_output(berth_model *model, size_t output, const berth_config *config) {
    const objective_methods *methods = objective_of(config);
    const berth_shape *shape = &model->outputs.items[output]->shape;
    unsigned axes = bt_objective_axes(config, shape->rank + 1);
    int64_t classes = 0;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        classes = (axes & 2U << axis) != 0 ? shape->dims[axis] : classes;
    }
    bool takes_batch = berth_config_find(config, "axis") != NULL &&
                       config->values[bt_config_index(config, "axis")].spec->nullable;
    const char *need = NULL;
    if (axes >> (shape->rank + 1) != 0 || ((axes & BATCH_AXIS) != 0 && !takes_batch)) {
        need = "its axis to be one of a sample's, which count from 1";
    } else if (methods->compares_classes && classes < 2) {
        need = "a score for each of 2 or more classes";
    } else if (methods->compares_samples && shape->rank != 1) {
        need = "a vector for each sample";
    }
    bt_error *error = &model->context->error;
    if (need != NULL) {
        return FAIL_ARGUMENT(
            error, "%s needs %s, but the output %s is %s", config->class->short_name, need,
            berth_model_output_name(model, output), bt_open_shape_text(shape).text);
    }
    /* The goals own their configs, and are const only to the application. */
    return methods->settle != NULL ? methods->settle((berth_config *)config, *shape, error)
                                   : BERTH_OK;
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
    TRY(check_output(model, output, config));
    *first = *first != NULL ? *first : config;
    target_kind chosen = trainer_of(model)->scores.outputs[output].targets =
        objective_targets(*first);
    if (objective_targets(config) != chosen) {
        return FAIL_ARGUMENT(error, "the metric %s takes %s as targets, but %s takes %s",
                             config->class->short_name, target_names[objective_targets(config)],
                             (*first)->class->short_name, target_names[chosen]);
    }
    return BERTH_OK;
}

static berth_status check_goals(berth_model *model, size_t output) {
    output_goals *goals = &trainer_of(model)->scores.outputs[output];
    const berth_config *first = NULL;
    goals->targets = TARGET_VALUES;
    TRY(check_objective(model, output, goals->view.loss, &first));
    for (int weighted = 0; weighted < 2; weighted++) {
        for (size_t i = 0; i < goals->metrics[weighted].count; i++) {
            TRY(check_objective(model, output, goals->metrics[weighted].items[i], &first));
        }
    }
    return bt_logits_settle(model, output);
}

static berth_status settle(berth_model *model) {
    trainer_of(model)->scores.target_count = 0;
    for (size_t o = 0; o < model->outputs.count; o++) {
        TRY(check_goals(model, o));
        trainer_of(model)->scores.target_count += trainer_of(model)->scores.outputs[o].scored;
    }
    return bt_scores_build(model);
}

static void refresh_view(output_goals *goals) {
    berth_objectives *view = &goals->view;
    view->metric_count = goals->metrics[0].count;
    view->metrics = goals->metrics[0].items;
    view->weighted_metric_count = goals->metrics[1].count;
    view->weighted_metrics = goals->metrics[1].items;
    goals->scored = view->loss != NULL || view->metric_count + view->weighted_metric_count > 0;
}

static berth_status put_loss(output_goals *goals, const berth_config *loss, double weight,
                             bt_error *error) {
    berth_config_destroy((berth_config *)goals->view.loss);
    goals->view.loss = berth_config_copy(loss);
    goals->view.loss_weight = weight;
    refresh_view(goals);
    return loss == NULL ? BERTH_OK : bt_config_check(goals->view.loss, BERTH_CONFIG_LOSS, error);
}

static berth_status put_metric(output_goals *goals, const berth_config *metric, bool weighted,
                               bt_error *error) {
    const berth_config **added = LIST_ADD(goals->metrics[weighted]);
    if (added == NULL) {
        return FAIL_MEMORY(error);
    }
    *added = berth_config_copy(metric);
    refresh_view(goals);
    return bt_config_check(*added, BERTH_CONFIG_METRIC, error);
}

static berth_status copy_goals(output_goals *goals, const output_goals *from, bt_error *error) {
    TRY(put_loss(goals, from->view.loss, from->view.loss_weight, error));
    for (int weighted = 0; weighted < 2; weighted++) {
        for (size_t i = 0; i < from->metrics[weighted].count; i++) {
            TRY(put_metric(goals, from->metrics[weighted].items[i], weighted, error));
        }
    }
    return BERTH_OK;
}

/* A change to the goals of one output, or of every one. */
typedef struct {
    size_t output;
    bool afresh; /* Whether it drops all earlier goals. */
    bool sets_loss;
    const berth_config *loss;
    double loss_weight;
    bool adds_metric;
    const berth_config *metric;
    bool weighted;
} goal_change;

static berth_status draft_goals(berth_model *model, const output_goals *earlier,
                                const goal_change *change) {
    bt_error *error = &model->context->error;
    trainer_of(model)->scores.outputs =
        calloc(model->outputs.count, sizeof *trainer_of(model)->scores.outputs);
    if (trainer_of(model)->scores.outputs == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t o = 0; o < model->outputs.count; o++) {
        output_goals *goals = &trainer_of(model)->scores.outputs[o];
        TRY(earlier == NULL || change->afresh ? BERTH_OK : copy_goals(goals, &earlier[o], error));
        bool chosen = change->output == BERTH_EVERY_OUTPUT || change->output == o;
        if (chosen && change->sets_loss) {
            TRY(put_loss(goals, change->loss, change->loss_weight, error));
        }
        if (chosen && change->adds_metric) {
            TRY(put_metric(goals, change->metric, change->weighted, error));
        }
    }
    return settle(model);
}

static berth_status check_outputs(const berth_model *model) {
    if (model->outputs.count == 0) {
        return FAIL_ARGUMENT(&model->context->error,
                             "give the model its outputs before compiling it");
    }
    return BERTH_OK;
}

/* A new loss changes what the output's earlier metrics are given, too. */
static void review(const berth_model *model, size_t output, const goal_change *change) {
    const output_goals *goals = &trainer_of(model)->scores.outputs[output];
    if (change->sets_loss) {
        bt_logits_review_loss(model, output);
    }
    for (int weighted = 0; weighted < 2; weighted++) {
        size_t count = goals->metrics[weighted].count;
        for (size_t i = 0; i < count; i++) {
            if (change->sets_loss || (weighted == change->weighted && i + 1 == count)) {
                bt_logits_review_metric(model, output, goals->metrics[weighted].items[i]);
            }
        }
    }
}

/* Works on a copy of the goals, so that a refusal leaves them as they were. */
static berth_status change_goals(berth_model *model, goal_change change) {
    bt_error *error = &model->context->error;
    TRY(check_outputs(model));
    if (change.output != BERTH_EVERY_OUTPUT && change.output >= model->outputs.count) {
        return FAIL_ARGUMENT(error, "there is no output %zu: the model has %zu", change.output,
                             model->outputs.count);
    }
    if (!(fabs(change.loss_weight) < 1e38)) {
        return FAIL_ARGUMENT(error, "a loss's weight must be finite, but is %g",
                             change.loss_weight);
    }
    score_set earlier = trainer_of(model)->scores;
    trainer_of(model)->scores = (score_set){0};
    berth_status status = draft_goals(model, earlier.outputs, &change);
    if (status != BERTH_OK) {
        free_goals(model, &trainer_of(model)->scores);
        trainer_of(model)->scores = earlier;
        return status;
    }
    free_goals(model, &earlier);
    for (size_t o = 0; o < model->outputs.count; o++) {
        if (change.output == BERTH_EVERY_OUTPUT || change.output == o) {
            review(model, o, &change);
        }
    }
    model->sealed = model->keys_sealed = true;
    return BERTH_OK;
}

static berth_status begin_change(berth_model *model) {
    TRY(bt_model_check_idle(model));
    return bt_model_report(model, SETUP_LAYERS);
}

static berth_status compile(berth_model *model, const berth_config *optimizer,
                            const berth_config *loss, const berth_config *metric) {
    berth_optimizer *made = NULL;
    if (optimizer != NULL) {
        TRY(berth_optimizer_create(model->context, berth_config_copy(optimizer), &made));
    }
    goal_change change = {BERTH_EVERY_OUTPUT, .afresh = true,   .sets_loss = true,
                          .loss = loss,       .loss_weight = 1, .adds_metric = metric != NULL,
                          .metric = metric};
    berth_status status = change_goals(model, change);
    if (status != BERTH_OK) {
        berth_optimizer_destroy(made);
        return status;
    }
    berth_optimizer_destroy(trainer_of(model)->optimizer);
    trainer_of(model)->optimizer = made;
    bt_model_record(model, SETUP_LOSS, BERTH_OK);
    bt_model_record(model, SETUP_METRIC, BERTH_OK);
    return bt_model_record(model, SETUP_OPTIMIZER, BERTH_OK);
}

berth_status berth_model_compile(berth_model *model, berth_config *optimizer, berth_config *loss,
                                 berth_config *metric) {
    HOLD(CONTEXT_OF(model));
    berth_status status = begin_change(model);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_COMPILE, compile(model, optimizer, loss, metric));
    }
    berth_config_destroy(optimizer);
    berth_config_destroy(loss);
    berth_config_destroy(metric);
    return status;
}

static berth_status set_optimizer(berth_model *model, const berth_config *config) {
    TRY(check_outputs(model));
    berth_optimizer *made = NULL;
    TRY(berth_optimizer_create(model->context, berth_config_copy(config), &made));
    berth_optimizer_destroy(trainer_of(model)->optimizer);
    trainer_of(model)->optimizer = made;
    model->sealed = true;
    return BERTH_OK;
}

berth_status berth_model_set_optimizer(berth_model *model, berth_config *optimizer) {
    HOLD(CONTEXT_OF(model));
    berth_status status = begin_change(model);
    if (status == BERTH_OK) {
        status = bt_model_record(model, SETUP_OPTIMIZER, set_optimizer(model, optimizer));
    }
    berth_config_destroy(optimizer);
    return status;
}

berth_status berth_model_set_loss(berth_model *model, size_t output, berth_config *loss,
                                  double weight) {
    HOLD(CONTEXT_OF(model));
    berth_status status = begin_change(model);
    if (status == BERTH_OK) {
        goal_change change = {output, .sets_loss = true, .loss = loss, .loss_weight = weight};
        status = bt_model_record_at(model, SETUP_LOSS, output, model->outputs.count,
                                    change_goals(model, change));
    }
    berth_config_destroy(loss);
    return status;
}

/* A later metric may be the refused one put right, or another, so the log says what happened. */
static berth_status add_metric(berth_model *model, goal_change change) {
    const bt_error *mistake = bt_model_mistake(model, SETUP_METRIC);
    bt_error earlier = mistake == NULL ? (bt_error){BERTH_OK} : *mistake;
    TRY(bt_model_record_at(model, SETUP_METRIC, change.output, model->outputs.count,
                           change_goals(model, change)));
    if (earlier.status != BERTH_OK && bt_model_mistake(model, SETUP_METRIC) == NULL) {
        bt_context_log(model->context, BERTH_LOG_WARNING, "a refused metric is left out: %s",
                       earlier.message);
    }
    return BERTH_OK;
}

static berth_status take_metric(berth_model *model, size_t output, berth_config *metric,
                                bool weighted) {
    berth_status status = begin_change(model);
    if (status == BERTH_OK) {
        status = add_metric(model, (goal_change){output, .adds_metric = true, .metric = metric,
                                                 .weighted = weighted});
    }
    berth_config_destroy(metric);
    return status;
}

berth_status berth_model_add_metric(berth_model *model, size_t output, berth_config *metric) {
    HOLD(CONTEXT_OF(model));
    return take_metric(model, output, metric, false);
}

berth_status berth_model_add_weighted_metric(berth_model *model, size_t output,
                                             berth_config *metric) {
    HOLD(CONTEXT_OF(model));
    return take_metric(model, output, metric, true);
}

berth_optimizer *berth_model_optimizer(const berth_model *model) {
    HOLD(CONTEXT_OF(model));
    return model == NULL ? NULL : trainer_of(model)->optimizer;
}

const berth_objectives *berth_model_objectives(const berth_model *model, size_t output) {
    HOLD(CONTEXT_OF(model));
    if (output >= berth_model_output_count(model) || trainer_of(model)->scores.outputs == NULL) {
        return NULL;
    }
    const output_goals *goals = &trainer_of(model)->scores.outputs[output];
    return goals->scored ? &goals->view : NULL;
}
