/* Lists a model's scores under Keras's names, and reads them back. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "model/trainer/trainer.h"

berth_shape bt_target_shape(const berth_model *model, size_t output) {
    berth_shape shape = model->outputs.items[output]->sized;
    bool classes = trainer_of(model)->scores.outputs[output].targets == TARGET_CLASSES;
    return classes ? bt_shape_drop(&shape, shape.rank - 1, shape.rank) : shape;
}

int64_t bt_output_places(const berth_model *model, size_t output) {
    const berth_shape *shape = &model->outputs.items[output]->sized;
    return bt_shape_product(shape, 0, shape->rank - 1);
}

bool bt_output_joins_samples(const berth_model *model, size_t output) {
    const output_goals *goals = trainer_of(model)->scores.outputs;
    return goals != NULL && goals[output].view.loss != NULL &&
           bt_loss_joins_samples(goals[output].view.loss,
                                 model->outputs.items[output]->shape.rank + 1);
}

void bt_scores_free(score_set *self) {
    for (size_t i = 0; i < self->count; i++) {
        berth_config_destroy(self->items[i].resolved);
        bt_sum_destroy(self->items[i].sum);
        bt_sum_destroy(self->items[i].weight);
    }
    bt_table_free(&self->by_name);
    bt_region_free(&self->memory);
    *self = (score_set){.outputs = self->outputs, .target_count = self->target_count};
}

int64_t berth_scores_find(const berth_scores *scores, const char *name) {
    for (size_t i = 0; scores != NULL && name != NULL && i < scores->count; i++) {
        if (strcmp(scores->names[i], name) == 0) {
            return (int64_t)i;
        }
    }
    return -1;
}

double berth_scores_value(const berth_scores *scores, const char *name) {
    int64_t index = berth_scores_find(scores, name);
    return index < 0 ? NAN : scores->values[index];
}

static bool is_taken(const score_set *self, const char *name) {
    uint64_t hash = bt_hash_text(HASH_START, name);
    for (hash_search search = bt_table_search(&self->by_name, hash); bt_table_next(&search);) {
        if (strcmp(self->names[*search.place], name) == 0) {
            return true;
        }
    }
    return false;
}

/* As in Keras: a weighted twin is marked as such, and any other twin is numbered. */
static const char *choose_name(berth_model *model, const model_score *score) {
    score_set *self = &trainer_of(model)->scores;
    if (score->role == SCORE_TOTAL_LOSS) {
        return "loss";
    }
    const berth_config *config = score->config;
    const char *own = config->name != NULL ? config->name : config->class->short_name;
    own = score->role == SCORE_LOSS ? "loss" : own;
    const char *output =
        model->outputs.count > 1 ? berth_model_output_name(model, score->output) : "";
    const char *joint = model->outputs.count > 1 ? "_" : "";
    const char *stem = bt_region_format(&self->memory, "%s%s%s", output, joint, own);
    if (score->role == SCORE_WEIGHTED_METRIC && is_taken(self, stem)) {
        stem = bt_region_format(&self->memory, "%s%sweighted_%s", output, joint, own);
    }
    const char *name = stem;
    for (size_t number = 1; is_taken(self, name) && !self->memory.exhausted; number++) {
        name = bt_region_format(&self->memory, "%s_%zu", stem, number);
    }
    return name;
}

static berth_status create_sum(berth_model *model, const char *name, const char *part,
                               int64_t width, running_sum *sum) {
    region *memory = &trainer_of(model)->scores.memory;
    const char *full = bt_region_format(memory, "%s/%s", name, part);
    TRY(bt_region_status(memory, &model->context->error));
    tensor_type type = {BERTH_FLOAT32, width == 1 ? BERTH_SCALAR : BERTH_SHAPE(width)};
    return bt_sum_create(model->context, full, type, true, sum);
}

static berth_status add_score(berth_model *model, score_role role, size_t output,
                              const berth_config *config) {
    score_set *self = &trainer_of(model)->scores;
    model_score *score = &self->items[self->count];
    *score = (model_score){role, output, .config = config};
    const char *name = self->names[self->count] = choose_name(model, score);
    if (!bt_table_add(&self->by_name, bt_hash_text(HASH_START, name), self->count++)) {
        return FAIL_MEMORY(&model->context->error);
    }
    if (config != NULL && objective_of(config) == NULL) {
        score->config = score->resolved = bt_accuracy_resolve(
            config, model->outputs.items[output]->shape, self->outputs[output].targets);
        TRY(bt_config_check(score->config, BERTH_CONFIG_METRIC, &model->context->error));
    }
    const objective_methods *methods = config == NULL ? NULL : objective_of(score->config);
    bool counts = methods != NULL && methods->width != NULL;
    self->higher_is_better[self->count - 1] =
        role >= SCORE_METRIC && methods != NULL && methods->higher_is_better;
    TRY(create_sum(model, name, "total",
                   counts ? methods->width(config, model->outputs.items[output]->shape) : 1,
                   &score->sum));
    bool is_masked = role == SCORE_METRIC && model->outputs.items[output]->has_mask &&
                     objective_heeds_masks(score->config);
    if (is_masked || (role == SCORE_WEIGHTED_METRIC && !counts)) {
        TRY(create_sum(model, name, "weight", 1, &score->weight));
    }
    return BERTH_OK;
}

static berth_status add_scores(berth_model *model, size_t loss_count) {
    const output_goals *outputs = trainer_of(model)->scores.outputs;
    TRY(add_score(model, SCORE_TOTAL_LOSS, 0, NULL));
    for (size_t o = 0; loss_count > 1 && o < model->outputs.count; o++) {
        if (outputs[o].view.loss != NULL) {
            TRY(add_score(model, SCORE_LOSS, o, outputs[o].view.loss));
        }
    }
    for (int weighted = 0; weighted < 2; weighted++) {
        for (size_t o = 0; o < model->outputs.count; o++) {
            for (size_t i = 0; i < outputs[o].metrics[weighted].count; i++) {
                TRY(add_score(model, weighted ? SCORE_WEIGHTED_METRIC : SCORE_METRIC, o,
                              outputs[o].metrics[weighted].items[i]));
            }
        }
    }
    return BERTH_OK;
}

static void list_totals(score_set *self) {
    for (int remainders = 0; remainders < 2; remainders++) {
        for (size_t i = 0; i < self->count; i++) {
            const running_sum sums[] = {self->items[i].sum, self->items[i].weight};
            for (size_t s = 0; s < COUNT_OF(sums) && sums[s].total != NULL; s++) {
                self->totals[self->total_count++] = remainders ? sums[s].remainder : sums[s].total;
                self->float_count += (size_t)type_count(&sums[s].total->type);
            }
        }
    }
}

static berth_status finish(score_set *self, bt_error *error) {
    for (size_t i = 0; i < self->count; i++) {
        self->names[self->count + i] = bt_region_format(&self->memory, "val_%s", self->names[i]);
        self->higher_is_better[self->count + i] = self->higher_is_better[i];
    }
    list_totals(self);
    self->read_back = bt_region_alloc(&self->memory, self->float_count, sizeof(float));
    self->memory.exhausted |= self->read_back == NULL;
    self->latest = (berth_scores){self->count, self->names, self->values, self->higher_is_better};
    return bt_region_status(&self->memory, error);
}

berth_status bt_scores_build(berth_model *model) {
    score_set *self = &trainer_of(model)->scores;
    bt_scores_free(self);
    size_t loss_count = 0;
    size_t room = 1;
    for (size_t o = 0; o < model->outputs.count; o++) {
        const output_goals *goals = &self->outputs[o];
        loss_count += goals->view.loss != NULL;
        room += 1 + goals->metrics[0].count + goals->metrics[1].count;
    }
    if (loss_count == 0) {
        return BERTH_OK;
    }
    region *memory = &self->memory;
    self->items = bt_region_alloc(memory, room, sizeof *self->items);
    self->names = bt_region_alloc(memory, 2 * room, sizeof(const char *));
    self->higher_is_better = bt_region_alloc(memory, 2 * room, sizeof(bool));
    self->values = bt_region_alloc(memory, 2 * room, sizeof(double));
    self->totals = bt_region_alloc(memory, 4 * room, sizeof(berth_variable *));
    if (self->items == NULL || self->names == NULL || self->higher_is_better == NULL ||
        self->values == NULL || self->totals == NULL) {
        return FAIL_MEMORY(&model->context->error);
    }
    TRY(add_scores(model, loss_count));
    return finish(self, &model->context->error);
}

void bt_scores_renew(const score_set *self) {
    for (size_t i = 0; i < self->count; i++) {
        self->items[i].is_void = false;
    }
}

void bt_scores_clear(const score_set *self) {
    for (size_t i = 0; i < self->total_count; i++) {
        bt_variable_clear(self->totals[i]);
    }
}

berth_status bt_scores_write(const score_set *self, const float *floats) {
    for (size_t i = 0; i < self->total_count; i++) {
        const tensor_type *type = &self->totals[i]->type;
        TRY(berth_variable_write(self->totals[i], floats, (size_t)type_bytes(type)));
        floats += type_count(type);
    }
    return BERTH_OK;
}

size_t bt_scores_saved_count(const score_set *self) {
    return self->float_count + 1;
}

void bt_scores_end_saved(const score_set *self, float *saved) {
    saved[self->float_count] = -0.0F;
}

bool bt_scores_match_saved(const score_set *self, const float *saved, size_t count) {
    bool has_remainders = count > 0 && saved[count - 1] == 0 && signbit(saved[count - 1]);
    return count == (has_remainders ? bt_scores_saved_count(self) : self->float_count / 2);
}

/* A total is the float nearest to its sum, so a mean has no use for the remainders. */
static double conclude(const model_score *score, score_totals sums, int64_t samples) {
    const objective_methods *methods =
        score->role < SCORE_METRIC ? NULL : objective_of(score->config);
    if (methods != NULL && methods->conclude != NULL) {
        return methods->conclude(score->config, sums);
    }
    double weight = score->weight.total != NULL ? sums.totals[1] : (double)samples;
    double mean = weight == 0 ? 0 : sums.totals[0] / weight;
    return methods != NULL && methods->finish != NULL ? methods->finish(mean) : mean;
}

berth_status bt_scores_fetch(const score_set *self) {
    float *place = self->read_back;
    for (size_t first = 0; first < self->total_count; first += MAX_READ_TOGETHER) {
        size_t count = (size_t)min_of((int64_t)(self->total_count - first), MAX_READ_TOGETHER);
        TRY(bt_variables_read(self->totals + first, count, place));
        for (size_t i = first; i < first + count; i++) {
            place += type_count(&self->totals[i]->type);
        }
    }
    return BERTH_OK;
}

void bt_scores_conclude(const score_set *self, int64_t samples, double *values) {
    const float *place = self->read_back;
    for (size_t i = 0; i < self->count; i++) {
        const model_score *score = &self->items[i];
        score_totals sums = {place, place + self->float_count / 2,
                             type_count(&score->sum.total->type)};
        values[i] = score->is_void ? NAN : conclude(score, sums, samples);
        place += sums.count + (score->weight.total != NULL);
    }
}

berth_status bt_scores_read(const score_set *self, int64_t samples, double *values) {
    TRY(bt_scores_fetch(self));
    bt_scores_conclude(self, samples, values);
    return BERTH_OK;
}
