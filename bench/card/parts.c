/* Lists the parts, and shares the time among them. */
#include "parts.h"

#include <string.h>

/* The weights are estimates of the seconds that a card takes through two APIs, beside 16 cores. */
const part parts[] = {
    {"self-test", "the known-answer test, which must turn nothing off", 10, plan_self_test},
    {"cover", "a few conformance cases that reach every kernel", 25, plan_cover},
    {"verify", "each op of the built-in models against the reference", 45, plan_verify},
    {"conformance", "the whole suite, on the GPU and on the CPU", 100, plan_conformance},
    {"tests", "the tests of programs, training and memory that use a device", 40, plan_tests},
    {"startup", "the time to a first step, with empty caches and with warm ones", 30, plan_startup},
    {"models", "a step of each built-in model, and of resnet50 at 224x224", 100, plan_models},
    {"pytorch", "the same steps and GEMM in PyTorch: eager and graphs, TF32 off and on", 95,
     plan_pytorch},
    {"ops", "each kernel of resnet50, and square matrix products", 45, plan_ops},
    {"tune", "a step after a search for the fastest kernels", 45, plan_tune},
    {"threads", "a step on the CPU, from 1 thread to all", 35, plan_threads},
    {0},
};

/* A part's own weight counts this many times. So one that outruns its estimate borrows from the
 * less telling ones after it, and yet leaves each of them some time. */
static const double precedence = 2;

bool part_is_named(const char *name, const card_settings *settings) {
    for (size_t i = 0; i < settings->parts.count; i++) {
        if (strcmp(settings->parts.items[i], name) == 0) {
            return true;
        }
    }
    return false;
}

bool part_is_chosen(const part *self, const card_settings *settings) {
    return settings->parts.count == 0 || part_is_named(self->name, settings);
}

double part_limit(const part *self, const card_settings *settings, double seconds_left) {
    double own = precedence * self->weight;
    double later = 0;
    for (const part *next = self + 1; next->name != NULL; next++) {
        later += part_is_chosen(next, settings) ? next->weight : 0;
    }
    return seconds_left > 0 ? seconds_left * own / (own + later) : 0;
}
