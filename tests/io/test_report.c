/* Traces and reports. tests/cli/test_reports.py checks the form of whole ones. */
#include <jansson.h>
#include <signal.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include "io/files.h"
#include "support/samples.h"

/* Markup, quotes, a format, C0 and C1 controls, a stray byte, an overlong form, a surrogate, good
 * characters of two and four bytes, and one that is cut short. */
#define ODD "<b>&\"'\\%s\n\xC2\x9B\xFF\xC0\xBC\xED\xA0\x80é😀\xE2\x82"
#define BAD "\uFFFD"
#define ODD_IN_JSON "<b>&\"'\\%s\n\xC2\x9B" BAD BAD BAD BAD BAD BAD "é😀" BAD BAD
#define ODD_IN_HTML "&#60;b&#62;&#38;&#34;&#39;\\%s" BAD BAD BAD BAD BAD BAD BAD BAD "é😀" BAD BAD

static const berth_device_info processor = {"cpu", "Some CPU", .kind = BERTH_DEVICE_CPU};
static const berth_device_info emulator = {"vulkan:7", ODD, .kind = BERTH_DEVICE_SOFTWARE};

static const berth_op_cost *const costs[] = {
    &(berth_op_cost){"a/matmul", "a", "cpu", ODD, ODD, 6e6, 1.5e6, {3e-3, BERTH_SOURCE_MEASURED}},
    &(berth_op_cost){
        ODD, "a", "vulkan:7", "pinned", "tiled", 0, 4e6, {1e-3, BERTH_SOURCE_PREDICTED}},
};

static const berth_sweep_point points[] = {{8, {1e-3, BERTH_SOURCE_MEASURED}},
                                           {32, {1e-2, BERTH_SOURCE_MEASURED}},
                                           {128, {1e-1, BERTH_SOURCE_PREDICTED}},
                                           {512}};

static const berth_route fast = {"cpu with vulkan:7",
                                 &processor,
                                 .device_count = 2,
                                 .devices = (const char *const[]){"cpu", "vulkan:7"},
                                 .is_cut = true,
                                 .step = {4e-3, BERTH_SOURCE_MEASURED},
                                 .compute = {3e-3, BERTH_SOURCE_MEASURED},
                                 .launch = {1e-3, BERTH_SOURCE_PREDICTED},
                                 .op_count = COUNT_OF(costs),
                                 .ops = costs,
                                 .point_count = COUNT_OF(points),
                                 .points = points};

static const berth_route *const routes[] = {
    &fast, &(berth_route){"vulkan:7", &emulator, .step = {1e-2, BERTH_SOURCE_PREDICTED}},
    &(berth_route){ODD, .problem = ODD}};

static const berth_explanation explanation = {
    .verdict = "verdict " ODD,
    .batch_size = 1024,
    .route_count = COUNT_OF(routes),
    .routes = routes,
    .chosen = &fast,
    .reason = ODD,
    .note_count = 1,
    .notes = (const berth_note *const[]){&(berth_note){"code", "note " ODD}}};

static berth_config *named(berth_config *layer, const char *name) {
    return berth_set_text(layer, "name", name);
}

/* x -> a -> base/b -> a -> sum, with a shortcut from x to the sum. */
static berth_model *make_model(berth_context *context, const char *sum_name) {
    berth_model *inner = berth_sequential(context, BERTH_SHAPE(4));
    berth_model_add(inner, named(berth_dense(4, BERTH_LINEAR), "b"));
    berth_model *model =
        berth_model_from_config(context, named(berth_config_from_class("Functional"), ODD));
    berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(4));
    berth_layer *shared = berth_model_new_layer(model, named(berth_dense(4, BERTH_LINEAR), "a"));
    berth_value *y = berth_layer_apply(shared, &x, 1, BERTH_CALL_AS_MODEL);
    y = berth_model_apply(model, named(berth_nested(inner), "base"), y);
    berth_value *terms[] = {x, berth_layer_apply(shared, &y, 1, BERTH_CALL_AS_MODEL)};
    y = berth_model_merge(model, named(berth_add(), sum_name), terms, 2);
    berth_model_set_outputs(model, &y, 1);
    berth_model_destroy(inner);
    berth_model_set_device(model, "cpu");
    berth_model_compile(model, berth_config_from_class("sgd"), berth_huber(1),
                        named(berth_config_from_class("mae"), ODD));
    EXPECT_OK(context, berth_model_status(model));
    return model;
}

/* Returns the fit's ledger. */
static berth_ledger *fit(berth_model *model, int64_t epochs) {
    berth_context *context = berth_model_context(model);
    samples data = make_table(context, 16, 4, 4);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = epochs;
    options.batch_size = 4;
    options.validation_split = 0.25;
    berth_ledger *records = NULL;
    EXPECT_OK(context, berth_model_fit(model, data.dataset, &options));
    EXPECT_OK(context, berth_ledger_create(context, &records));
    free_samples(&data);
    return records;
}

static berth_status save(berth_model *model, const char *path, const berth_ledger *records,
                         const berth_explanation *why) {
    berth_report_options options = berth_report_defaults();
    options.ledger = records;
    options.explanation = why;
    return berth_model_save_report(model, path, &options);
}

/* The test frees the result. */
static char *report(berth_model *model, const berth_ledger *records, const berth_explanation *why) {
    EXPECT_OK(berth_model_context(model), save(model, "r.html", records, why));
    return read_file("r.html").bytes;
}

static int count_of(const char *page, const char *text) {
    int count = 0;
    for (; (page = strstr(page, text)) != NULL; page++) {
        count++;
    }
    return count;
}

static void expect_in_order(const char *page, const char *const *texts) {
    for (; *texts != NULL; texts++) {
        page = strstr(page, *texts);
        EXPECT(page != NULL, "the page lacks \"%s\" in its place", *texts);
        page += strlen(*texts);
    }
}

#define EXPECT_IN_ORDER(page, ...) expect_in_order(page, (const char *const[]){__VA_ARGS__, NULL})

static void a_trace_has_a_track_for_each_place_and_keeps_names_as_text(void **state) {
    workspace *self = *state;
    const berth_event *const events[] = {
        &(berth_event){BERTH_EVENT_OP, ODD, "cpu", ODD, 1, 0.25, .warm_up = true},
        &(berth_event){BERTH_EVENT_STEPS, "train", "cpu", "", 1, 0.5, .runs = 1, .warm_up = true},
        &(berth_event){BERTH_EVENT_TRANSFER, "x", "cpu", "reference", 1.5, 1.5e-6, .bytes = 12},
        &(berth_event){BERTH_EVENT_STEPS, "train", "reference", "", 2, 1, .runs = 7},
        &(berth_event){BERTH_EVENT_PHASE, "epoch 1", "host", "", 0, 4},
        &(berth_event){(berth_event_kind)99, "of a later version", "host", ""}};
    berth_ledger records = {.event_count = COUNT_OF(events), .events = events, .dropped_events = 3};
    EXPECT_OK(self->context, berth_trace_save(self->context, "t.json", &records));
    assert_non_null(strstr(self->warnings, "lacks the last 3 events"));
    json_t *document = json_load_file("t.json", 0, NULL);
    json_t *list = json_object_get(document, "traceEvents");
    assert_int_equal(json_array_size(list), 1 + 4 + 5);
    json_t *op = json_array_get(list, json_array_size(list) - 1);
    assert_string_equal(json_string_value(json_object_get(op, "name")), ODD_IN_JSON " (warm-up)");
    assert_string_equal(json_string_value(json_object_get(json_object_get(op, "args"), "kernel")),
                        ODD_IN_JSON);
    json_decref(document);
    char *text = read_file("t.json").bytes;
    EXPECT_IN_ORDER(text, "\"tid\":1,", "\"host\"", "\"tid\":2,", "\"transfers\"", "\"tid\":1,",
                    "\"epoch 1\"", "\"tid\":3,", "\"reference\"", "\"tid\":3,", "\"runs\":7",
                    "\"tid\":2,\"ts\":1500000.000,\"dur\":1.500",
                    "\"from\":\"cpu\",\"to\":\"reference\",\"bytes\":12", "\"tid\":4,", "\"cpu\"",
                    "\"tid\":4,", "\"train (warm-up)\"", "\"dropped_events\":3");
    free(text);
}

static void names_in_a_report_stay_text(void **state) {
    berth_model *model = make_model(((workspace *)*state)->context, ODD);
    berth_model_pin(model, ODD, "reference");
    berth_ledger *records = fit(model, 1);
    for (int with_ledger = 0; with_ledger < 2; with_ledger++) {
        char *page = report(model, with_ledger ? records : NULL, &explanation);
        EXPECT_IN_ORDER(page, "<title>" ODD_IN_HTML, "<h1>" ODD_IN_HTML, "verdict " ODD_IN_HTML,
                        "note " ODD_IN_HTML, "<h3>" ODD_IN_HTML, "aria-label='" ODD_IN_HTML,
                        "id='model'", ODD_IN_HTML, "id='ops'", ODD_IN_HTML);
        assert_int_equal(count_of(page, "<b>&") + count_of(page, "\xFF"), 0);
        free(page);
    }
    berth_ledger_destroy(records);
    berth_model_destroy(model);
}

static void figures_say_where_they_come_from(void **state) {
    berth_model *model = make_model(((workspace *)*state)->context, "sum");
    char *page = report(model, NULL, &explanation);
    EXPECT_IN_ORDER(page, "At batch size 1,024",
                    "<mark>partly software</mark> <mark class='chosen'>",
                    "4\u00A0ms <small>measured", "Compute", "bar measured'><rect width='75.00%'",
                    "Transfers", "unknown", "Launch", "bar predicted", "1\u00A0ms <small>predicted",
                    "vulkan:7</span> <mark>software", "10\u00A0ms <small>predicted", "2.5\u00D7",
                    "driver is not loaded");
    EXPECT_IN_ORDER(page, "id='sweep'",
                    "<line class='measured' x1='0.00%' y1='100.00%' x2='50.00%'",
                    "<line class='predicted' x1='50.00%' y1='50.00%' x2='100.00%' y2='0.00%'",
                    "<circle class='predicted'", "vulkan:7 at batch 128: 100\u00A0ms, predicted");
    assert_int_equal(count_of(page, "at batch 512"), 0);
    EXPECT_IN_ORDER(page, "id='model'", ">a <", "and another", "4\u00A0ms <small>predicted");
    EXPECT_IN_ORDER(page, "id='ops'", "Time <small>measured", "a/matmul", "3\u00A0ms</td>", "75.0%",
                    ">2<", ">0.5<", "1\u00A0ms <small>predicted", "25.0%", "'n'></td>", ">4<",
                    "<mark>software", "tiled", "pinned");
    assert_int_equal(count_of(page, "id='curves'") + count_of(page, "id='transfers'"), 0);
    free(page);
    berth_model_destroy(model);
}

static void the_model_is_drawn_with_its_branches_and_transfers(void **state) {
    berth_model *model = make_model(((workspace *)*state)->context, "sum");
    berth_model_pin(model, "base/b", "reference");
    berth_ledger *records = fit(model, 1);
    char *page = report(model, records, NULL);
    EXPECT_IN_ORDER(page, "id='row0' class='plain'", "<circle cx='12'", ">x <",
                    "id='row1' class='c0'", "<circle cx='26'", ">a <", "cpu</span> \u2192",
                    "id='row2' class='c1'", "<line x1='12' x2='12' y1='0'", ">base/b <",
                    "reference</span> \u2192", "64\u00A0B in", "id='row3'", "counted above",
                    "id='row4'", "M12 0Q12 15 12 15M26 0Q26 15 12 15'/><circle", ">sum <",
                    "not a layer", "id='ops'", "\u201Ctrain\u201D", "its layer is pinned",
                    "id='transfers'");
    assert_int_equal(count_of(page, "id='routes'") + count_of(page, "id='sweep'"), 0);
    free(page);
    berth_ledger_destroy(records);
    berth_model_destroy(model);
}

static void set_loss(berth_model *model, size_t epoch, double value) {
    ((double *)berth_model_history(model)->epochs[epoch]->values)[0] = value;
}

static void curves_take_one_epoch_and_scores_that_are_not_finite(void **state) {
    berth_model *model = make_model(((workspace *)*state)->context, "sum");
    static const struct {
        int64_t epochs;
        size_t spoilt;
        int lines;
        int dots;
    } cases[] = {{1, 0, 0, 3}, {3, 1, 6, 11}, {40, 1, 4 * 39 - 2, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        berth_ledger_destroy(fit(model, cases[i].epochs));
        set_loss(model, cases[i].spoilt, i == 0 ? INFINITY : NAN);
        char *page = report(model, NULL, NULL);
        assert_int_equal(count_of(page, "<svg class='chart'"), 2);
        assert_int_equal(count_of(page, "<line class='measured'"), cases[i].lines);
        assert_int_equal(count_of(page, "<circle class='measured'"), cases[i].dots);
        assert_int_equal(count_of(page, "class='cross'"), 1);
        assert_int_equal(count_of(page, "nan%") + count_of(page, "inf%"), 0);
        free(page);
    }
    berth_model_destroy(model);
}

static void a_title_and_an_error_head_the_page_as_text(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = make_model(context, "sum");
    berth_report_options options = berth_report_defaults();
    options.explanation = &explanation;
    options.title = "title " ODD;
    options.failure = "lost " ODD;
    EXPECT_OK(context, berth_model_save_report(model, "r.html", &options));
    char *page = read_file("r.html").bytes;
    EXPECT_IN_ORDER(page, "<h1>title " ODD_IN_HTML "</h1>", "failed: lost " ODD_IN_HTML,
                    "verdict ");
    free(page);
    options.size++;
    EXPECT_FAILURE(context, berth_model_save_report(model, "r.html", &options),
                   BERTH_ERROR_ARGUMENT, "give their size as");
    berth_model_destroy(model);
}

static void a_failure_leaves_the_old_file(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *model = make_model(context, "sum");
    berth_ledger *records = fit(model, 1);
    EXPECT_FAILURE(context, berth_trace_save(context, "t", NULL), BERTH_ERROR_ARGUMENT, "NULL");
    EXPECT_FAILURE(context, berth_model_save_report(model, NULL, NULL), BERTH_ERROR_ARGUMENT,
                   "path is NULL");
    int64_t start = allocation_count;
    EXPECT_OK(context, save(model, "old", records, &explanation));
    int64_t needed = allocation_count - start;
    write_file("old", "kept", 4);
    for (int64_t doomed = 1; doomed <= needed; doomed++) {
        failing_allocation = allocation_count + doomed;
        berth_status status = save(model, "old", records, &explanation);
        failing_allocation = 0;
        assert_int_equal(status, BERTH_ERROR_MEMORY);
    }
#ifndef _WIN32
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    berth_status statuses[] = {save(model, "old", records, &explanation),
                               berth_trace_save(context, "old", records)};
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_true(statuses[0] == BERTH_ERROR_DATA && statuses[1] == BERTH_ERROR_DATA);
#endif
    expect_text("old", "kept");
    assert_int_equal(count_files(), 1);
    berth_ledger_destroy(records);
    berth_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_trace_has_a_track_for_each_place_and_keeps_names_as_text),
        FILE_TEST(names_in_a_report_stay_text),
        FILE_TEST(figures_say_where_they_come_from),
        FILE_TEST(the_model_is_drawn_with_its_branches_and_transfers),
        FILE_TEST(curves_take_one_epoch_and_scores_that_are_not_finite),
        FILE_TEST(a_title_and_an_error_head_the_page_as_text),
        FILE_TEST(a_failure_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
