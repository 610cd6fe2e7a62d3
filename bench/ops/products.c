/* Times matrix products alone, and on OpenCL in turns with CLBlast's. Both are timed alike: a burst
 * of runs is queued and waited for, by the host's clock. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "ops/clblast.h"
#include "ops/ops.h"
#include "result.h"

/* Long against a launch and a wait, and short enough for a model's many products. */
static const double burst_seconds = 0.1;

/* Float sums of thousands of terms differ by a few 1e-6 with their order. */
static const double agreement = 2e-5;

/* The last would take a software device or a CPU many seconds a run. */
static const int64_t square_sides[] = {512, 1024, 4096};

static const char *const transpose_names[] = {"NN", "TN", "NT", "TT"};

typedef enum { BERTH, CLBLAST, SIDE_COUNT } side;

typedef struct {
    const assignment *request;
    berth_context *context;
    product own;
    clblast_product *peer; /* NULL where CLBlast does not run. */
    double seconds[SIDE_COUNT][MAX_ROUNDS];
    double ratios[MAX_ROUNDS];
    size_t rounds;
    double difference;
} duel;

static json_t *product_value(const char *name, const char *pass, product_shape shape) {
    char whole[256];
    snprintf(whole, sizeof whole, "%s%s", name, pass);
    return json_pack("{so s{sI sI sI si}}", "name", text_value(whole), "shape", "m",
                     (json_int_t)shape.m, "n", (json_int_t)shape.n, "k", (json_int_t)shape.k,
                     "transpose", (int)shape.transpose);
}

json_t *dense_products_value(const berth_model *model, const berth_summary *summary) {
    json_t *products = json_array();
    bool follows_weights = false;
    for (size_t i = 0; i < summary->layer_count; i++) {
        const berth_layer_summary *layer = summary->layers[i];
        if (strcmp(layer->class_name, "Dense") == 0) {
            berth_shape kernel = berth_layer_weight_info(berth_model_layer(model, i), 0).shape;
            int64_t inputs = kernel.dims[0];
            int64_t units = kernel.dims[1];
            int64_t rows = summary->batch_size * berth_shape_count(layer->output_shape) / units;
            const struct {
                const char *name;
                product_shape shape;
                bool needed;
            } passes[] = {
                {"", {rows, units, inputs, BERTH_TRANSPOSE_NONE}, true},
                {", input gradient", {rows, inputs, units, BERTH_TRANSPOSE_B}, follows_weights},
                {", kernel gradient",
                 {inputs, units, rows, BERTH_TRANSPOSE_A},
                 layer->trainable_parameters > 0},
            };
            for (size_t p = 0; p < COUNT_OF(passes); p++) {
                if (passes[p].needed) {
                    products = append_value(
                        products, product_value(layer->name, passes[p].name, passes[p].shape));
                }
            }
        }
        follows_weights |= layer->trainable_parameters > 0;
    }
    return products;
}

static outcome time_burst(duel *self, side who, int64_t runs, double *run_seconds) {
    double start = bt_os_now();
    STEP(who == BERTH ? product_run(&self->own, runs) : clblast_run(self->peer, runs));
    *run_seconds = (bt_os_now() - start) / (double)runs;
    return EXIT_DONE;
}

static int64_t runs_in(double seconds, double run_seconds) {
    return (int64_t)ceil(seconds / fmax(run_seconds, 1e-6));
}

/* The first run compiles. The second has a launch and a wait to itself, so the third is a burst. */
static outcome warm_up(duel *self, side who, double *run_seconds) {
    STEP(time_burst(self, who, 1, run_seconds));
    STEP(time_burst(self, who, 1, run_seconds));
    int64_t runs = runs_in(burst_seconds / 4, *run_seconds);
    return runs > 1 ? time_burst(self, who, runs, run_seconds) : EXIT_DONE;
}

/* Who goes first changes with each round. */
static outcome take_rounds(duel *self) {
    const bench_settings *settings = self->request->settings;
    size_t sides = self->peer != NULL ? SIDE_COUNT : 1;
    double pace[SIDE_COUNT] = {0};
    for (size_t who = 0; who < sides; who++) {
        STEP(warm_up(self, (side)who, &pace[who]));
    }
    double deadline = bt_os_now() + settings->limit_seconds / 2;
    do {
        for (size_t turn = 0; turn < sides; turn++) {
            side who = (side)((turn + self->rounds) % sides);
            STEP(time_burst(self, who, runs_in(burst_seconds, pace[who]),
                            &self->seconds[who][self->rounds]));
        }
        self->ratios[self->rounds] =
            self->seconds[CLBLAST][self->rounds] / self->seconds[BERTH][self->rounds];
    } while (++self->rounds < (size_t)settings->rounds && bt_os_now() < deadline);
    return EXIT_DONE;
}

static outcome compare_results(duel *self, float *own, float *other, size_t count) {
    STEP(check(self->context, berth_program_read(self->own.program, self->own.result, own,
                                                 count * sizeof(float))));
    STEP(clblast_read(self->peer, other));
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        error += pow((double)own[i] - other[i], 2);
        size += pow(own[i], 2);
    }
    self->difference = sqrt(error / size);
    product_shape shape = self->own.shape;
    return self->difference <= agreement
               ? EXIT_DONE
               : FAILED("on %s, Berth's and CLBlast's results for %" PRId64 "x%" PRId64 "x%" PRId64
                        " differ by %.3g",
                        self->request->device->id, shape.m, shape.n, shape.k, self->difference);
}

static outcome check_agreement(duel *self) {
    size_t count = (size_t)(self->own.shape.m * self->own.shape.n);
    float *values = malloc(2 * count * sizeof(float));
    outcome result = values != NULL ? compare_results(self, values, values + count, count)
                                    : FAILED("out of memory");
    free(values);
    return result;
}

static json_t *figures_value(duel *self, const char *kernel) {
    product_shape shape = self->own.shape;
    double flops = product_flops(shape);
    size_t peer_rounds = self->peer != NULL ? self->rounds : 0;
    double own = value_at_rank(self->seconds[BERTH], self->rounds, 0.5);
    double other = value_at_rank(self->seconds[CLBLAST], peer_rounds, 0.5);
    return json_pack("{ss sI sI sI ss so sf so so sI so so so so so}", "device",
                     self->request->device->id, "m", (json_int_t)shape.m, "n", (json_int_t)shape.n,
                     "k", (json_int_t)shape.k, "transpose", transpose_names[shape.transpose],
                     "kernel", text_value(kernel), "flops", flops, "ms", number_value(own * 1e3),
                     "gflops", number_value(flops / own * 1e-9), "rounds", (json_int_t)self->rounds,
                     "clblast_gflops", number_value(flops / other * 1e-9), "speedup",
                     number_value(value_at_rank(self->ratios, peer_rounds, 0.5)), "min_speedup",
                     number_value(value_at_rank(self->ratios, peer_rounds, 0)), "max_speedup",
                     number_value(value_at_rank(self->ratios, peer_rounds, 1)), "difference",
                     number_value(self->peer != NULL ? self->difference : NAN));
}

static outcome hold_duel(duel *self) {
    const assignment *request = self->request;
    STEP(open_context((context_request){request->settings->threads, request->settings->tune_seconds,
                                        .quiet = true},
                      &self->context));
    const berth_device_info *device = NULL;
    STEP(check(self->context,
               berth_context_find_device(self->context, request->device->id, &device)));
    STEP(product_open(&self->own, self->context, device->id, request->shape));
    STEP(clblast_open(&self->peer, device, &self->own));
    STEP(check(self->context, berth_context_reset_ledger(self->context)));
    STEP(take_rounds(self));
    STEP(self->peer != NULL ? check_agreement(self) : EXIT_DONE);
    berth_ledger *ledger = NULL;
    STEP(check(self->context, berth_ledger_create(self->context, &ledger)));
    json_t *figures = figures_value(self, ledger->ops[ledger->op_count - 1]->kernel);
    berth_ledger_destroy(ledger);
    return child_reply(figures);
}

outcome send_duel(const assignment *task) {
    duel self = {task};
    outcome result = hold_duel(&self);
    clblast_close(self.peer);
    product_close(&self.own);
    berth_context_destroy(self.context);
    return result;
}

static outcome time_product(const bench_settings *settings, const bench_device *device,
                            const json_t *wanted, json_t *rows) {
    const json_t *sizes = json_object_get(wanted, "shape");
    product_shape shape = {(int64_t)number_at(sizes, "m"), (int64_t)number_at(sizes, "n"),
                           (int64_t)number_at(sizes, "k"),
                           (berth_transpose)number_at(sizes, "transpose")};
    char activity[128];
    snprintf(activity, sizeof activity,
             "timing the product %" PRId64 "x%" PRId64 "x%" PRId64 " on %s", shape.m, shape.n,
             shape.k, device->id);
    json_t *figures = NULL;
    STEP(child_ask(activity, &(assignment){DO_PRODUCT, settings, .device = device, .shape = shape},
                   settings->limit_seconds + settings->tune_seconds + COMPILING_SECONDS, &figures));
    json_t *row = json_pack("{sO? sO}", "model", json_object_get(wanted, "model"), "name",
                            json_object_get(wanted, "name"));
    json_object_update_new(row, figures);
    return json_array_append_new(rows, row) == 0 ? EXIT_DONE : FAILED("out of memory");
}

static void add_if_new(json_t *list, json_t *wanted) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_equal(json_object_get(json_array_get(list, i), "shape"),
                       json_object_get(wanted, "shape"))) {
            return;
        }
    }
    json_array_append(list, wanted);
}

static json_t *list_products(const bench_plan *plan, const bench_device *device) {
    json_t *list = json_array();
    for (const bench_job *job = plan->jobs; job < plan->jobs + plan->job_count; job++) {
        for (size_t i = 0; i < json_array_size(job->products); i++) {
            json_t *wanted = json_array_get(job->products, i);
            json_object_set_new(wanted, "model", text_value(job->model));
            add_if_new(list, wanted);
        }
    }
    bool is_gpu = strcmp(device->kind, berth_device_kind_name(BERTH_DEVICE_CPU)) != 0 &&
                  strcmp(device->kind, berth_device_kind_name(BERTH_DEVICE_SOFTWARE)) != 0;
    for (size_t i = 0; i < COUNT_OF(square_sides) - !is_gpu; i++) {
        int64_t length = square_sides[i];
        json_t *square = product_value("square", "", (product_shape){length, length, length});
        add_if_new(list, square);
        json_decref(square);
    }
    return list;
}

void time_products(const bench_settings *settings, const bench_plan *plan,
                   const bench_device *device, json_t *rows, bool *failed) {
    json_t *list = list_products(plan, device);
    size_t first = json_array_size(rows);
    for (size_t i = 0; i < json_array_size(list); i++) {
        *failed |= time_product(settings, device, json_array_get(list, i), rows) != EXIT_DONE;
    }
    json_decref(list);
    const json_t *row = json_array_get(rows, first);
    if (row != NULL && clblast_suits(device->id) && isnan(number_at(row, "speedup")) &&
        !settings->quiet) {
        print_aside("warning: %s has no peer for its products; install libclblast1\n", device->id);
    }
}
