/* Digests of all that the ranks of a fit must have alike. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "model/data/dataset.h"
#include "model/distributed/ranks.h"
#include "model/layers/graph_parts.h"
#include "model/optimizers/optimizer.h"

/* The seed comes before the weights, which follow from it. */
enum { FACT_LAYERS, FACT_GOALS, FACT_DATA, FACT_SEED, FACT_OPTIONS, FACT_POSITION, FACT_WEIGHTS };

static const char *const subjects[] = {
    [FACT_LAYERS] = "the model's layers",
    [FACT_GOALS] = "the model's optimizer, losses or metrics",
    [FACT_DATA] = "the data, of which each needs the whole",
    [FACT_SEED] = "the seed",
    [FACT_OPTIONS] = "the batch size, the length of the fit or another of its options",
    [FACT_POSITION] = "how far training has come; to resume, each needs the checkpoint",
    [FACT_WEIGHTS] = "the model's weights",
};

#define HASH_NUMBERS(hash, ...) \
    bt_hash(hash, (const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}))

static uint64_t hash_layers(uint64_t hash, const berth_model *model);

static uint64_t hash_config(uint64_t hash, const berth_config *config) {
    hash = bt_hash_text(hash, berth_config_class(config));
    const berth_option *next = NULL;
    for (size_t i = 0; config != NULL && (next = berth_config_option(config, i)) != NULL; i++) {
        hash = HASH_NUMBERS(hash, next->type, next->number);
        hash = bt_hash(hash, next->numbers, next->count * sizeof *next->numbers);
        hash = next->type == BERTH_OPTION_TEXT ? bt_hash_text(hash, next->text) : hash;
        hash = next->type == BERTH_OPTION_CONFIG ? hash_config(hash, next->config) : hash;
    }
    return config != NULL && config->model != NULL ? hash_layers(hash, config->model) : hash;
}

static uint64_t hash_layers(uint64_t hash, const berth_model *model) {
    for (size_t c = 0; c < model->calls.count; c++) {
        const berth_call *call = &model->calls.items[c]->view;
        hash = HASH_NUMBERS(hash_config(hash, call->layer->config), call->layer->place, call->mode);
        for (size_t i = 0; i < call->input_count; i++) {
            hash = HASH_NUMBERS(hash, (double)call->inputs[i]->number);
        }
        for (size_t i = 0; i < call->argument_count; i++) {
            hash = HASH_NUMBERS(hash, (double)call->arguments[i].count, call->arguments[i].flag);
        }
    }
    for (size_t o = 0; o < model->outputs.count; o++) {
        hash = HASH_NUMBERS(hash, (double)model->outputs.items[o]->number);
    }
    return hash;
}

static uint64_t hash_goals(const berth_model *model) {
    uint64_t hash = hash_config(HASH_START, trainer_of(model)->optimizer->config);
    for (size_t i = 0; i < trainer_of(model)->scores.count; i++) {
        const model_score *score = &trainer_of(model)->scores.items[i];
        hash = HASH_NUMBERS(hash_config(hash, score->config), score->role, (double)score->output);
    }
    for (size_t o = 0; o < model->outputs.count; o++) {
        const output_goals *goals = &trainer_of(model)->scores.outputs[o];
        hash = HASH_NUMBERS(hash_config(hash, goals->view.loss), goals->view.loss_weight);
    }
    return hash;
}

/* Of a callback's data only the shapes can be compared. */
static uint64_t hash_data(uint64_t hash, const berth_dataset *data) {
    for (size_t c = 0; data != NULL && c < column_count(&data->samples); c++) {
        const berth_array *array = bt_column(&data->samples, c);
        size_t count = array->data != NULL ? (size_t)berth_shape_count(array->shape) : 0;
        hash = bt_hash_text(HASH_NUMBERS(hash, array->dtype), bt_shape_text(&array->shape).text);
        hash = bt_hash(hash, array->data, count * berth_dtype_size(array->dtype));
    }
    return hash;
}

static uint64_t hash_options(const berth_model *model, const berth_fit_options *options) {
    uint64_t hash =
        HASH_NUMBERS(HASH_START, (double)options->epochs, (double)options->batch_size,
                     (double)options->max_steps, options->shuffle,
                     (double)options->micro_batch_size, model->context->options.deterministic);
    for (size_t i = 0; i < model->inputs.count; i++) {
        hash = HASH_NUMBERS(hash, bt_model_scale(model, i));
    }
    size_t classes = options->class_weights != NULL ? options->class_count : 0;
    return bt_hash(hash, options->class_weights, classes * sizeof(double));
}

static berth_status hash_position(berth_model *model, bool resumes, uint64_t *hash) {
    const berth_bookmark *mark = resumes ? berth_model_bookmark(model) : NULL;
    int64_t draws = 0;
    TRY(bt_counter_read(model->step_counter, &draws));
    *hash = HASH_NUMBERS(HASH_START, (double)draws, trainer_of(model)->epochs_begun,
                         mark != NULL ? (double)mark->epochs : 0,
                         mark != NULL ? (double)mark->epoch_steps : 0);
    return BERTH_OK;
}

/* Each rank moves statistics with its own rounding, so they need not be alike to the bit. */
static berth_status hash_weights(berth_model *model, uint64_t *hash) {
    TRY(bt_model_initialize(model));
    *hash = HASH_START;
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        if (weight_is_moving(weight)) {
            continue;
        }
        void *values = NULL;
        size_t bytes = 0;
        TRY(bt_variable_copy_out(weight->variable, &values, &bytes));
        *hash = bt_hash(*hash, values, bytes);
        free(values);
    }
    return BERTH_OK;
}

static berth_status find_facts(berth_model *model, const berth_dataset *data,
                               const berth_fit_options *options, int64_t facts[RANK_FACTS]) {
    if (options->find_nan) {
        return FAIL(&model->context->error, BERTH_ERROR_UNSUPPORTED,
                    "several ranks cannot search for a NaN; one process takes the same steps");
    }
    uint64_t hashes[RANK_FACTS] = {
        [FACT_LAYERS] = hash_layers(HASH_START, model),
        [FACT_GOALS] = hash_goals(model),
        [FACT_DATA] = hash_data(hash_data(HASH_START, data), options->validation),
        [FACT_SEED] = model->seed,
        [FACT_OPTIONS] = hash_options(model, options),
    };
    TRY(hash_position(model, options->resume, &hashes[FACT_POSITION]));
    TRY(hash_weights(model, &hashes[FACT_WEIGHTS]));
    for (size_t i = 0; i < RANK_FACTS; i++) {
        facts[i] = (int64_t)hashes[i];
    }
    return BERTH_OK;
}

static berth_status copy_statistics(const berth_model *model, float *values, bool writes) {
    for (size_t i = 0; i < model->weights.count; i++) {
        berth_variable *variable = model->weights.items[i]->variable;
        size_t bytes =
            weight_is_moving(model->weights.items[i]) ? (size_t)type_bytes(&variable->type) : 0;
        if (bytes > 0) {
            TRY(writes ? berth_variable_write(variable, values, bytes)
                       : berth_variable_read(variable, values, bytes));
            values += bytes / sizeof *values;
        }
    }
    return BERTH_OK;
}

static berth_status take_first_statistics(berth_model *model) {
    size_t count = 0;
    for (size_t i = 0; i < model->weights.count; i++) {
        const layer_weight *weight = model->weights.items[i];
        count += weight_is_moving(weight) ? (size_t)type_count(&weight->variable->type) : 0;
    }
    if (count == 0) {
        return BERTH_OK;
    }
    float *values = calloc(count, sizeof *values);
    berth_status status = values == NULL ? FAIL_MEMORY(&model->context->error)
                                         : copy_statistics(model, values, false);
    status = bt_ranks_meet(model, status, NULL);
    if (status == BERTH_OK && values != NULL) {
        status = bt_ranks_exchange(model, BERTH_COLLECTIVE_COPY_FROM_FIRST, "moving statistics",
                                   values, count);
        status = status != BERTH_OK ? status : copy_statistics(model, values, true);
    }
    free(values);
    return status;
}

berth_status bt_ranks_check_alike(berth_model *model, berth_status status,
                                  const berth_dataset *data, const berth_fit_options *options) {
    if (bt_model_ranks(model) == NULL) {
        return status;
    }
    trainer_of(model)->ranks.has_parted = false;
    int64_t facts[RANK_FACTS] = {0};
    status = status != BERTH_OK ? status : find_facts(model, data, options, facts);
    TRY(bt_ranks_meet(model, status, facts));
    for (size_t fact = 0; fact < COUNT_OF(subjects); fact++) {
        int64_t rank = bt_ranks_dissenter(model, fact);
        if (rank > 0) {
            trainer_of(model)->ranks.has_parted = true;
            return FAIL_ARGUMENT(&model->context->error,
                                 "ranks 0 and %" PRId64 " disagree about %s", rank, subjects[fact]);
        }
    }
    return take_first_statistics(model);
}
