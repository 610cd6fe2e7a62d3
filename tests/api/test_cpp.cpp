// berth.hpp: ownership, lambdas and exceptions.
#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>

#include "berth/berth.hpp"

extern "C" {
#include <cmocka.h>
}

namespace {

template <class Failure, class Work> bool throws(Work work, const std::string &text) {
    try {
        work();
    } catch (const Failure &failure) {
        return std::string(failure.what()).find(text) != std::string::npos;
    }
    return false;
}

berth::model line(const berth::context &context) {
    auto model = berth::model::sequential(context, BERTH_SHAPE(1));
    model.add(berth_dense(1, BERTH_LINEAR))
        .set_device("cpu")
        .compile(berth_sgd(0.1), berth_mean_squared_error());
    return model;
}

berth::dataset doubles(const berth::context &context) {
    return {context, std::vector<float>{-1, 0, 1, 2}, BERTH_SHAPE(4, 1),
            std::vector<int32_t>{-2, 0, 2, 4}, BERTH_SHAPE(4)};
}

void a_model_outlives_its_context_and_a_data_set_its_vectors(void **) {
    auto model = line(berth::context());
    const berth::dataset data = doubles(model.home());
    int64_t epochs = 0;
    model.on(&berth_callback::on_epoch_end,
             [&](const berth_progress &progress) { epochs = progress.epoch; });
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 100;
    assert_int_equal(model.fit(data, options).steps, 100);
    assert_int_equal(epochs, 100);
    assert_true(model.evaluate(data).at("loss") < 1e-6);

    auto twin = line(berth::context());
    twin.set_weights(model.weights());
    model = std::move(twin);
    const std::vector<float> x = {3, 5};
    const std::vector<float> y = model.predict(berth::view(x, BERTH_SHAPE(2, 1)));
    assert_true(y.size() == 2 && y[1] > 9.99 && y[1] < 10.01);
    assert_true(berth::ledger(model.home())->op_count > 0);
}

void a_mistake_is_thrown_with_its_cause(void **) {
    const berth::context context;
    auto model = berth::model::sequential(context, BERTH_SHAPE(4, 4, 1));
    assert_true(throws<berth::error>([&] { model.add(berth_conv2d(1, 5, BERTH_RELU)); },
                                     "kernel 5x5 is larger"));
    assert_true(
        throws<berth::error>([&] { berth::model::sequential(context, BERTH_SHAPE(0)); }, "shape"));
    assert_true(throws<berth::error>([&] { line(context).set_weights({}); }, "2 weights, but 0"));
    const std::vector<float> three(3);
    assert_true(throws<berth::error>([&] { berth::view(three, BERTH_SHAPE(2, 2)); }, "3 elements"));
    berth_context_options options = berth_context_defaults();
    options.threads = -1;
    assert_true(
        throws<berth::error>([&] { const berth::context bad(options); }, "threads must be"));
}

void what_a_lambda_throws_comes_out_of_the_call(void **) {
    const berth::context context;
    auto model = line(context);
    const berth_array layout = {nullptr, BERTH_FLOAT32, BERTH_SHAPE(8, 1)};
    const berth::dataset unread(context, layout, layout, [](const berth_batch_request &) {
        throw std::range_error("no batch");
    });
    assert_true(throws<std::range_error>([&] { model.fit(unread); }, "no batch"));
    assert_int_equal(model.fit(doubles(context)).steps, 1);
    model.on(&berth_callback::on_train_begin,
             [](const berth_progress &) { throw std::logic_error("no start"); });
    assert_true(throws<std::logic_error>([&] { model.fit(doubles(context)); }, "no start"));

    // Unless its call is checked, it never comes out.
    const berth::dataset data = doubles(context);
    assert_int_equal(berth_model_fit(model, data, nullptr), BERTH_ERROR_CANCELLED);
    assert_true(throws<berth::error>([&] { line(context).set_device("abacus"); }, "abacus"));
}

void a_lambda_may_return_a_status_and_is_lent_its_model(void **) {
    const berth::context context;
    auto first = line(context);
    first.on(&berth_callback::on_epoch_end,
             [kept = std::make_unique<int>()](berth::model &own, const berth_progress &) {
                 return berth_model_stop(own, own.weights().size() == 2 ? "enough" : "no weights");
             });
    auto model = std::move(first);
    assert_true(throws<berth::error>([&] { model.set_device("abacus"); }, "abacus"));
    const berth::history history = model.fit(doubles(context));
    const berth_array layout = {nullptr, BERTH_FLOAT32, BERTH_SHAPE(8, 1)};
    const berth::dataset unread(context, layout, layout, [&](const berth_batch_request &) {
        return berth_context_fail(context, BERTH_ERROR_DATA, "the disk is gone");
    });
    assert_true(throws<berth::error>([&] { model.fit(unread); }, "the disk is gone"));
    assert_true(history.stop_reason == "enough" && history.epochs.at(0).count("loss") == 1);
    berth_model_destroy(model.release());
    assert_true(throws<berth::error>([&] { model.weights(); }, "moved or released"));
}

void the_logger_lasts_as_long_as_anything_that_can_log(void **) {
    const auto heard = std::make_shared<std::string>();
    berth_model *plain = nullptr;
    {
        const berth::context context(berth_context_defaults(),
                                     [heard](berth_log_level, const char *message) {
                                         *heard = message;
                                         throw std::domain_error("dropped");
                                     });
        plain = berth_sequential(context, BERTH_SHAPE(1));
    }
    berth_context_warn(berth_model_context(plain), "careful");
    assert_true(*heard == "careful");
    berth_model_destroy(plain);
    assert_int_equal(heard.use_count(), 1);
}

static_assert(!std::is_convertible_v<berth::dataset, berth_dataset *> &&
              !std::is_convertible_v<berth::cancellation, const berth_cancellation *>);

void a_lambda_goes_with_what_holds_it(void **) {
    const auto token = std::make_shared<int>();
    {
        const berth::context context;
        auto model = line(context);
        model.on(&berth_callback::on_progress, [token](const berth_progress &) {});
        const berth_array layout = {nullptr, BERTH_FLOAT32, BERTH_SHAPE(8, 1)};
        const berth::dataset data(context, layout, layout, [token](const berth_batch_request &) {});
        assert_true(throws<berth::error>(
            [&] { berth::dataset(context, {}, layout, [token](const berth_batch_request &) {}); },
            "x"));
        assert_int_equal(token.use_count(), 3);
    }
    assert_int_equal(token.use_count(), 1);
}

void options_are_set_by_their_types(void **) {
    berth::config layer(berth_conv2d(2, 3, BERTH_LINEAR));
    layer.set("use_bias", false)
        .set("filters", 4)
        .set("strides", {2, 1})
        .set("padding", std::string("same"))
        .set("kernel_initializer", berth_constant(1))
        .set("kernel_regularizer", nullptr);
    auto model = berth::model::sequential(berth::context(), BERTH_SHAPE(8, 8, 1));
    model.add(layer).add(layer);
    const berth_shape shape = berth_model_output_shape(model, 0);
    assert_true(shape.dims[0] == 2 && shape.dims[1] == 8 && shape.dims[2] == 4);
    assert_int_equal(berth_model_weight_count(model), 2);
}

void a_program_checks_the_types_of_its_vectors(void **) {
    const berth::context context;
    const berth::graph graph(context, "descent");
    const berth::variable weight(context, "weight", {nullptr, BERTH_FLOAT32, BERTH_SHAPE(2)});
    const berth::optimizer optimizer(context, berth_sgd(1));
    berth_tensor *gradient = berth_graph_input(graph, "gradient", BERTH_FLOAT32, BERTH_SHAPE(2));
    berth_tensor *value = berth_graph_variable(graph, weight);
    graph.check(berth_optimizer_apply(optimizer, graph, &value, &gradient, 1));
    berth::program program(graph, {value});
    assert_true(throws<berth::error>(
        [&] {
            program.write(gradient, std::vector<int32_t>{1, 2});
        },
        "is float32, not int32"));
    program.write(gradient, std::vector<float>{1, 2});
    program.run(3);
    assert_true(program.read(value) == (std::vector<float>{-3, -6}));
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_model_outlives_its_context_and_a_data_set_its_vectors),
        cmocka_unit_test(a_mistake_is_thrown_with_its_cause),
        cmocka_unit_test(what_a_lambda_throws_comes_out_of_the_call),
        cmocka_unit_test(a_lambda_may_return_a_status_and_is_lent_its_model),
        cmocka_unit_test(the_logger_lasts_as_long_as_anything_that_can_log),
        cmocka_unit_test(a_lambda_goes_with_what_holds_it),
        cmocka_unit_test(options_are_set_by_their_types),
        cmocka_unit_test(a_program_checks_the_types_of_its_vectors),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
