/* Makes up samples that fit a model, for steps whose results matter to no one. */
#include "base/random.h"
#include "model/data/samples.h"
#include "model/trainer/trainer.h"

/* Whole numbers below `limit` or, if that is 0, floats from 0 to 1, which suit every loss. Without
 * `memory` it has no data. */
static berth_status make_array(berth_array *array, berth_shape shape, int64_t limit, uint64_t seed,
                               region *memory, bt_error *error) {
    TRY(bt_shape_check(&shape, error));
    int64_t count = memory == NULL ? 0 : berth_shape_count(shape);
    void *data = memory == NULL ? NULL : bt_region_alloc(memory, (size_t)count, sizeof(float));
    if (memory != NULL && data == NULL) {
        return FAIL_MEMORY(error);
    }
    const int32_t counter[2] = {0, 0};
    random_block bits = {{0}};
    for (int64_t i = 0; i < count; i++) {
        bits = i % 4 == 0 ? random_draw(seed, counter, i / 4) : bits;
        if (limit > 0) {
            ((int32_t *)data)[i] = (int32_t)(bits.word[i % 4] % (uint64_t)limit);
        } else {
            ((float *)data)[i] = (float)(bits.word[i % 4] >> 8) * 0x1p-24F;
        }
    }
    *array = (berth_array){data, limit > 0 ? BERTH_INT32 : BERTH_FLOAT32, shape};
    return BERTH_OK;
}

static berth_status make_samples(const berth_model *model, int64_t rows, bool with_targets,
                                 region *memory, region *data, berth_samples *samples) {
    enum { BYTE_VALUES = 256 };
    bt_error *error = &model->context->error;
    TRY(bt_model_check_sizes(model));
    size_t inputs = model->inputs.count;
    berth_array *arrays = bt_region_alloc(memory, inputs + model->outputs.count, sizeof *arrays);
    if (arrays == NULL) {
        return FAIL_MEMORY(error);
    }
    *samples = (berth_samples){sizeof *samples, inputs, arrays, .targets = arrays + inputs};
    for (size_t i = 0; i < inputs; i++) {
        const model_input *input = &model->inputs.items[i];
        bool whole = input_is_whole(input->value->call->view.layer->config);
        int64_t limit = input->id_limit > 0 ? input->id_limit : (whole ? BYTE_VALUES : 0);
        TRY(make_array(&arrays[i], bt_shape_prepend(&input->value->sized, rows), limit, i, data,
                       error));
    }
    for (size_t o = 0; with_targets && o < model->outputs.count; o++) {
        const output_goals *goals = &trainer_of(model)->scores.outputs[o];
        const berth_shape *output = &model->outputs.items[o]->sized;
        berth_shape target = bt_target_shape(model, o);
        if (goals->scored) {
            TRY(make_array(&arrays[inputs + samples->target_count++],
                           bt_shape_prepend(&target, rows),
                           goals->targets == TARGET_CLASSES ? output->dims[output->rank - 1] : 0,
                           inputs + o, data, error));
        }
    }
    return BERTH_OK;
}

berth_status bt_samples_outline(const berth_model *model, int64_t rows, bool with_targets,
                                region *memory, berth_samples *samples) {
    return make_samples(model, rows, with_targets, memory, NULL, samples);
}

berth_status bt_samples_make_up(const berth_model *model, int64_t rows, bool with_targets,
                                region *memory, berth_samples *samples) {
    return make_samples(model, rows, with_targets, memory, memory, samples);
}
