// Trains a small CNN on a folder of MNIST-style files, such as Fashion-MNIST, and saves it.
#include <berth/berth.hpp>
#include <iostream>

int main(int argc, char **argv) try {
    if (argc != 3) {
        std::cerr << "usage: " << argv[0] << " FOLDER OUT.keras\n";
        return 2;
    }
    const berth::context context;
    const auto [training, test] = berth::dataset::load_with_test(context, argv[1]);

    auto model = berth::model::sequential(context, BERTH_SHAPE(28, 28, 1));
    model.add(berth_rescaling(1.0 / 255, 0))
        .add(berth::config(berth_conv2d(16, 3, BERTH_RELU)).set("strides", 2))
        .add(berth::config(berth_conv2d(32, 3, BERTH_RELU))
                 .set("strides", 2)
                 .set("name", "features"))
        .add(berth_flatten())
        .add(berth_dense(10, BERTH_SOFTMAX))
        .compile(berth_adam(3e-3), berth_sparse_categorical_crossentropy(), berth_accuracy());
    model.on(&berth_callback::on_epoch_end, [](const berth_progress &progress) {
        std::cout << "epoch " << progress.epoch << ": loss " << progress.scores->values[0] << '\n';
    });

    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 128;
    const berth::history history = model.fit(training, options);
    std::cout << history.step_seconds * 1e3 << " ms a step on " << history.devices[0] << '\n';
    std::cout << "test accuracy " << model.evaluate(test, 256).at("accuracy") << '\n';
    model.save(argv[2]);
} catch (const std::exception &failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
