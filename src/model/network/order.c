/* Lists a Functional model's layers in Keras's order, on which its files and `get_weights()`
 * depend: farthest from the outputs first, and otherwise as a search from the outputs meets them.
 */
#include <stdlib.h>

#include "base/numbers.h"
#include "model/network/building.h"

typedef struct {
    bool reached;
    size_t next_input; /* The one that the search follows next. */
    int64_t depth;
    int64_t measured; /* From 1 for the first call that was given a depth. */
    model_call *call;
} call_state;

typedef struct {
    berth_layer *layer;
    int64_t depth;
    int64_t met; /* From 1 for the first that the search met, or 0 if it never did. */
} layer_state;

typedef struct {
    berth_model *model;
    call_state *calls;
    layer_state *layers;
    model_call **stack;
    model_call **finished; /* Each after all those that it takes values from. */
    size_t finished_count;
    int64_t met_count;
    int64_t measured_count;
} search;

/* With a stack of its own, since a chain of layers may be longer than the thread's allows. */
static void search_from(search *self, model_call *start) {
    size_t height = 0;
    model_call *next = start;
    while (next != NULL || height > 0) {
        if (next != NULL && !self->calls[next->number].reached) {
            self->calls[next->number].reached = true;
            layer_state *layer = &self->layers[next->view.layer->number];
            layer->met = layer->met > 0 ? layer->met : ++self->met_count;
            self->stack[height++] = next;
        }
        next = NULL;
        if (height > 0) {
            model_call *top = self->stack[height - 1];
            size_t input = self->calls[top->number].next_input++;
            if (input < top->view.input_count) {
                next = top->keras_inputs[input]->call;
            } else {
                self->finished[self->finished_count++] = self->stack[--height];
            }
        }
    }
}

static void deepen(search *self, const model_call *call, int64_t depth) {
    call_state *state = &self->calls[call->number];
    state->depth = max_of(state->depth, depth);
    state->measured = state->measured > 0 ? state->measured : ++self->measured_count;
}

/* A shared layer is as deep as the deepest of its calls so far, and so is each later one. */
static void measure_depths(search *self) {
    for (size_t f = self->finished_count; f-- > 0;) {
        const model_call *call = self->finished[f];
        layer_state *layer = &self->layers[call->view.layer->number];
        layer->depth = max_of(layer->depth, self->calls[call->number].depth);
        deepen(self, call, layer->depth);
        for (size_t i = 0; i < call->view.input_count; i++) {
            deepen(self, call->keras_inputs[i]->call, layer->depth + 1);
        }
    }
}

/* An input stays, even if nothing uses it. */
static void drop_unreached(const search *self) {
    berth_model *model = self->model;
    size_t kept = 0;
    for (size_t i = 0; i < model->owned.count; i++) {
        model->owned.items[i]->calls.count = 0;
    }
    for (size_t c = 0; c < model->calls.count; c++) {
        model_call *call = model->calls.items[c];
        if (self->calls[c].reached || call->view.input_count == 0) {
            berth_layer *layer = call->view.layer;
            call->view.index = layer->calls.count;
            layer->calls.items[layer->calls.count++] = call;
            model->calls.items[kept++] = call;
        }
    }
    model->calls.count = kept;
}

static bool has_layer_that_takes_masks(const berth_model *model) {
    bool found = false;
    for (size_t c = 0; !found && c < model->calls.count; c++) {
        const berth_config *config = model->calls.items[c]->view.layer->config;
        found =
            config->model != NULL ? has_layer_that_takes_masks(config->model) : takes_masks(config);
    }
    return found;
}

static int by_keras_turn(const void *left, const void *right) {
    const call_state *a = left;
    const call_state *b = right;
    if (a->depth != b->depth) {
        return a->depth > b->depth ? -1 : 1;
    }
    if (a->measured != b->measured) {
        return a->measured < b->measured ? -1 : 1;
    }
    return a->call->number < b->call->number ? -1 : 1;
}

/* Calls run in the order in which they were made, unless it matters which of them sees a mask
 * first. Then they run in Keras's. It spoils the calls' states. */
static void order_calls(const search *self) {
    berth_model *model = self->model;
    if (!has_layer_that_takes_masks(model)) {
        return;
    }
    for (size_t c = 0; c < model->calls.count; c++) {
        self->calls[c] = self->calls[model->calls.items[c]->number];
        self->calls[c].call = model->calls.items[c];
    }
    qsort(self->calls, model->calls.count, sizeof *self->calls, by_keras_turn);
    for (size_t c = 0; c < model->calls.count; c++) {
        model->calls.items[c] = self->calls[c].call;
    }
}

static int by_keras_order(const void *left, const void *right) {
    const layer_state *a = left;
    const layer_state *b = right;
    if (a->depth != b->depth) {
        return a->depth > b->depth ? -1 : 1;
    }
    if (a->met != b->met) {
        return a->met < b->met ? -1 : 1;
    }
    return a->layer->number < b->layer->number ? -1 : 1;
}

static bool list_layers(search *self) {
    berth_model *model = self->model;
    for (size_t i = 0; i < model->owned.count; i++) {
        self->layers[i].layer = model->owned.items[i];
    }
    for (size_t i = 0; i < model->outputs.count; i++) {
        search_from(self, model->outputs.items[i]->call);
    }
    measure_depths(self);
    drop_unreached(self);
    order_calls(self);
    qsort(self->layers, model->owned.count, sizeof *self->layers, by_keras_order);
    for (size_t i = 0; i < model->owned.count; i++) {
        berth_layer *layer = self->layers[i].layer;
        layer->place = (uint32_t)model->layers.count;
        if (layer->calls.count > 0 && !LIST_PUSH(model->layers, layer)) {
            return false;
        }
    }
    return true;
}

berth_status bt_model_order(berth_model *model) {
    region memory = {0};
    size_t count = model->calls.count;
    search state = {.model = model,
                    .calls = bt_region_alloc(&memory, count, sizeof(call_state)),
                    .layers = bt_region_alloc(&memory, model->owned.count, sizeof(layer_state)),
                    .stack = bt_region_alloc(&memory, count, sizeof(model_call *)),
                    .finished = bt_region_alloc(&memory, count, sizeof(model_call *))};
    bool listed = state.calls != NULL && state.layers != NULL && state.stack != NULL &&
                  state.finished != NULL && list_layers(&state);
    bt_region_free(&memory);
    return listed ? BERTH_OK : FAIL_MEMORY(&model->context->error);
}
