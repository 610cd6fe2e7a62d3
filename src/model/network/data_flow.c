/* Works out what each value of a model holds: an input's data, probabilities, or anything else. */
#include <stdlib.h>

#include "base/numbers.h"
#include "model/network/building.h"

/* Those of the first parameter, which come first. */
static size_t main_input_count(const berth_call *call) {
    return call->arguments[0].count;
}

static void note_use(berth_model *model, const berth_value *value, bool scaled, int64_t id_limit) {
    for (size_t i = 0; i < value->source_count; i++) {
        model_input *input = &model->inputs.items[value->sources[i]];
        input->scaled |= scaled;
        if (id_limit > 0) {
            input->id_limit = input->id_limit > 0 ? min_of(input->id_limit, id_limit) : id_limit;
        }
    }
}

/* Gives `output` the sources of some of a call's inputs: those at `places`, or the first `count`.
 */
static berth_status join_sources(berth_model *model, const berth_call *call, const size_t *places,
                                 size_t count, berth_value *output) {
    if (count == 1) {
        const berth_value *only = call->inputs[places != NULL ? places[0] : 0];
        output->sources = only->sources;
        output->source_count = only->source_count;
        return BERTH_OK;
    }
    bool *found = calloc(model->inputs.count, sizeof *found);
    size_t total = 0;
    for (size_t i = 0; found != NULL && i < count; i++) {
        const berth_value *part = call->inputs[places != NULL ? places[i] : i];
        for (size_t k = 0; k < part->source_count; k++) {
            total += !found[part->sources[k]];
            found[part->sources[k]] = true;
        }
    }
    size_t *sources =
        found == NULL ? NULL : bt_region_alloc(&model->memory, total + 1, sizeof *sources);
    for (size_t input = 0; sources != NULL && input < model->inputs.count; input++) {
        if (found[input]) {
            sources[output->source_count++] = input;
        }
    }
    output->sources = sources;
    free(found);
    return sources != NULL ? BERTH_OK : FAIL_MEMORY(&model->context->error);
}

static value_range widest_input_range(const berth_call *call) {
    value_range widest = RANGE_PROBABILITIES;
    for (size_t i = 0; i < main_input_count(call); i++) {
        widest = call->inputs[i]->range > widest ? call->inputs[i]->range : widest;
    }
    return widest;
}

static berth_status follow_layer(berth_model *model, const berth_call *call) {
    const berth_config *config = bt_unwrapped(call->layer->config);
    data_use use = bt_data_use(config, main_input_count(call));
    note_use(model, call->inputs[0], use == DATA_SCALED,
             use == DATA_IDS ? option_integer(config, "input_dim") : 0);
    bool kept = use == DATA_MOVED || layer_methods_of(config)->keeps_probabilities;
    value_range range = kept ? widest_input_range(call) : RANGE_ANY;
    if (layer_methods_of(config)->makes_probabilities || bt_makes_probabilities(config)) {
        range = RANGE_PROBABILITIES;
    }
    for (size_t i = 0; i < call->output_count; i++) {
        call->outputs[i]->range = range;
    }
    return use == DATA_MOVED
               ? join_sources(model, call, NULL, main_input_count(call), call->outputs[0])
               : BERTH_OK;
}

static berth_status follow_nested(berth_model *model, const berth_call *call) {
    const berth_model *inner = berth_config_model(call->layer->config);
    for (size_t i = 0; i < main_input_count(call); i++) {
        const model_input *input = &inner->inputs.items[i];
        note_use(model, call->inputs[i], input->scaled, input->id_limit);
    }
    for (size_t i = 0; i < call->output_count; i++) {
        const berth_value *inside = inner->outputs.items[i];
        call->outputs[i]->range =
            inside->range == RANGE_OF_INPUTS ? widest_input_range(call) : inside->range;
        TRY(join_sources(model, call, inside->sources, inside->source_count, call->outputs[i]));
    }
    return BERTH_OK;
}

berth_status bt_follow_data(berth_model *model, const berth_call *call) {
    if (main_input_count(call) > 0) {
        return berth_config_model(call->layer->config) != NULL ? follow_nested(model, call)
                                                               : follow_layer(model, call);
    }
    size_t *own = bt_region_alloc(&model->memory, 1, sizeof *own);
    if (own == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    *own = model->inputs.count - 1;
    berth_value *input = call->outputs[0];
    input->sources = own;
    input->source_count = 1;
    input->range = RANGE_OF_INPUTS;
    return BERTH_OK;
}

bool berth_model_gives_probabilities(const berth_model *model, size_t output) {
    HOLD(CONTEXT_OF(model));
    const berth_value *value = berth_model_output_value(model, output);
    return value != NULL && value->range == RANGE_PROBABILITIES;
}
