/** @file
 * Models, and their training. Include berth/berth.hpp.
 */
#ifndef BERTH_CPP_MODEL_HPP
#define BERTH_CPP_MODEL_HPP

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "berth/cpp/config.hpp"
#include "berth/cpp/data.hpp"

namespace berth {
/** @cond */
inline namespace v1 {
/** @endcond */

/** A berth_cancellation. */
class cancellation {
public:
    /** Makes one that is not set. */
    cancellation() {
        berth_cancellation *made = nullptr;
        if (berth_cancellation_create(&made) != BERTH_OK) {
            throw std::bad_alloc();
        }
        raw_.reset(made);
    }

    /** Ends each fit that watches it. Any thread may call this. */
    void request() const noexcept {
        berth_cancellation_request(raw_.get());
    }

    /** For berth_fit_options. */
    operator berth_cancellation *() const &noexcept {
        return raw_.get();
    }

    /** The pointer would outlive it. */
    operator berth_cancellation *() const && = delete;

private:
    std::unique_ptr<berth_cancellation, void (*)(berth_cancellation *)> raw_{
        nullptr, berth_cancellation_destroy};
};

/** Losses and metrics, by name. */
using scores = std::map<std::string, double>;

/** What a fit did. berth_model_history() has more. */
struct history {
    std::vector<scores> epochs;       /**< One that was cut short counts. */
    std::vector<std::string> devices; /**< The model's main device, then any others that it used. */
    int64_t steps = 0;                /**< Those that it took. */
    double step_seconds = 0;          /**< The mean, without the first. */
    std::string stop_reason;          /**< Why a callback ended it, or else empty. */
};

/** A berth_model. Each of these reports a mistake at once, and a setting that was refused is
 * forgotten. */
class model : public owner<berth_model, berth_model_destroy> {
public:
    using owner::owner;

    /** Makes a model whose layers follow one another. `input_shape` is one sample's. */
    static model sequential(const context &from, berth_shape input_shape) {
        return checked(model(from, berth_sequential(from, input_shape)));
    }

    /** Makes a model with no layers, for the functions of berth/functional.h. */
    static model functional(const context &from) {
        return checked(model(from, berth_functional(from)));
    }

    /** Reads a Keras file. */
    static model load(const context &from, const std::string &path,
                      const berth_load_options &options = berth_load_defaults()) {
        model result(from, nullptr);
        result.make(berth_model_load, from, path.c_str(), &options);
        return result;
    }

    /** Writes a `.keras` file. */
    void save(const std::string &path) const {
        check(berth_model_save(*this, path.c_str()));
    }

    /** Sets its weights from a file, as berth_model_load_weights() does. */
    model &load_weights(const std::string &path) {
        check(berth_model_load_weights(*this, path.c_str()));
        return *this;
    }

    /** Appends a layer. */
    model &add(config layer) {
        return after(berth_model_add(*this, layer.release()));
    }

    /** Sets how it trains. */
    model &compile(config optimizer, config loss, config metric = {}) {
        return after(
            berth_model_compile(*this, optimizer.release(), loss.release(), metric.release()));
    }

    /** Names the device that it runs on. */
    model &set_device(const std::string &name) {
        return after(berth_model_set_device(*this, name.c_str()));
    }

    /** Calls `hook` at one of a berth_callback's moments, such as `&berth_callback::on_epoch_end`.
     * It takes a `const berth_progress &`, and may take a `berth::model &` before that. */
    template <class Hook> model &on(berth_hook berth_callback::*moment, Hook hook) {
        auto kept = home().enclose([from = home(), hook = std::move(hook)](
                                       berth_model *raw, const berth_progress *progress) mutable {
            if constexpr (std::is_invocable_v<Hook &, const berth_progress &>) {
                return hook(*progress);
            } else {
                model borrowed(from, raw);
                const auto give_back = [](model *lent) { lent->release(); };
                const std::unique_ptr<model, decltype(give_back)> loan(&borrowed, give_back);
                return hook(borrowed, *progress);
            }
        });
        using closure = typename decltype(kept)::element_type;
        berth_callback callback = berth_callback_defaults();
        callback.user = kept.release();
        callback.release = closure::release;
        callback.*moment = closure::template call<berth_model *, const berth_progress *>;
        return after(berth_model_add_callback(*this, &callback));
    }

    /** Trains it. */
    history fit(const dataset &data, const berth_fit_options &options = berth_fit_defaults()) {
        const context::turn own(home());
        check(berth_model_fit(*this, data, &options));
        const berth_history &done = *berth_model_history(*this);
        history result{{},
                       {done.devices, done.devices + done.device_count},
                       done.steps,
                       done.step_seconds,
                       done.stop_reason != nullptr ? done.stop_reason : ""};
        for (size_t i = 0; i < done.epoch_count; i++) {
            result.epochs.push_back(copy(*done.epochs[i]));
        }
        return result;
    }

    /** Its loss and metrics on a data set. */
    scores evaluate(const dataset &data, int64_t batch_size = 32) {
        const berth_scores *found = nullptr;
        check(berth_model_evaluate(*this, data, batch_size, &found));
        return copy(*found);
    }

    /** Adapts a Normalization layer to a data set; or, with no name, each of them. */
    void adapt(const dataset &data, const char *layer = nullptr, int64_t batch_size = 32) {
        check(berth_model_adapt(*this, layer, data, batch_size));
    }

    /** Its output for each of the samples `x`, one after another. */
    std::vector<float> predict(const berth_array &x, int64_t batch_size = 32) {
        berth_shape sample{};
        check(berth_model_output_shape_for(*this, &x, 1, 0, &sample));
        std::vector<float> result(static_cast<size_t>(x.shape.dims[0]) * detail::count_of(sample));
        check(berth_model_predict(*this, &x, batch_size, result.data(),
                                  result.size() * sizeof(float)));
        return result;
    }

    /** The bytes of each weight, in the order of Keras's `get_weights()`. */
    using weight_list = std::vector<std::vector<std::byte>>;

    /** Copies out its weights, as for a model on another thread. */
    weight_list weights() const {
        check(get() == nullptr ? BERTH_ERROR_ARGUMENT : BERTH_OK);
        const context::turn own(home());
        weight_list result(berth_model_weight_count(*this));
        for (size_t i = 0; i < result.size(); i++) {
            result[i].resize(weight_bytes(i));
            check(berth_variable_read(weight(i), result[i].data(), result[i].size()));
        }
        return result;
    }

    /** Replaces them with those of a model that is like it. */
    void set_weights(const weight_list &values) {
        const context::turn own(home());
        if (values.size() != berth_model_weight_count(*this)) {
            throw error(BERTH_ERROR_ARGUMENT,
                        "the model has " + std::to_string(berth_model_weight_count(*this)) +
                            " weights, but " + std::to_string(values.size()) + " were given");
        }
        for (size_t i = 0; i < values.size(); i++) {
            if (values[i].size() != weight_bytes(i)) {
                throw error(BERTH_ERROR_ARGUMENT,
                            std::string(berth_variable_name(weight(i))) + " is of another size");
            }
        }
        for (size_t i = 0; i < values.size(); i++) {
            check(berth_variable_write(weight(i), values[i].data(), values[i].size()));
        }
    }

private:
    static model checked(model made) {
        made.home().check(made.get() == nullptr ? BERTH_ERROR_MEMORY : berth_model_status(made));
        return made;
    }

    static scores copy(const berth_scores &given) {
        scores result;
        for (size_t i = 0; i < given.count; i++) {
            result[given.names[i]] = given.values[i];
        }
        return result;
    }

    model &after(berth_status status) {
        try {
            check(status);
        } catch (...) {
            berth_model_forget_mistakes(*this);
            throw;
        }
        return *this;
    }

    size_t weight_bytes(size_t index) const {
        const berth_variable *variable = weight(index);
        return detail::count_of(berth_variable_shape(variable)) *
               berth_dtype_size(berth_variable_dtype(variable));
    }

    berth_variable *weight(size_t index) const {
        berth_variable *variable = nullptr;
        check(berth_model_weight(*this, index, &variable));
        return variable;
    }
};

/** @cond */
} // namespace v1
/** @endcond */
} // namespace berth

#endif
