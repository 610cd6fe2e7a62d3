/** @file
 * Berth for C++17: types that own, lambdas as callbacks, and exceptions.
 *
 * It is a thin layer. Each type converts to its C pointer, so the rest of the API is at hand:
 *
 *     model.check(berth_model_pin(model, "dense", "vulkan"));
 *
 * A hook or a batch reader returns nothing, or a berth_status. An exception that it throws ends the
 * work, and comes out of the check of the call that started it. What reads or writes files needs
 * libberth-io, and only if it is used.
 */
#ifndef BERTH_BERTH_HPP
#define BERTH_BERTH_HPP

#if __cplusplus < 201703L && !defined(_MSVC_LANG)
#error "berth.hpp needs C++17 or later"
#endif

#include <cstddef>
#include <cstring>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "berth/berth.h"
#include "berth/io.h"

/** All of the C++ layer. */
namespace berth {
/** @cond */
inline namespace v1 {
/** @endcond */

/** A call failed. `what()` names the cause. */
class error : public std::runtime_error {
public:
    /** From a status that is not BERTH_OK. */
    error(berth_status status, const std::string &message)
        : runtime_error(message), status_(status) {
    }

    /** How the call ended. */
    berth_status status() const noexcept {
        return status_;
    }

private:
    berth_status status_;
};

/** Receives a context's messages. It cannot end the work, so an exception from it is dropped. */
using logger = std::function<void(berth_log_level level, const char *message)>;

/** @cond */
namespace detail {

inline constexpr const char *thrown_message = "a C++ callback threw an exception";

// The C context owns it, and so it outlives all that can call back.
struct session {
    logger log;
    void (*release_log)(void *user) = nullptr; // The application's own, with its argument.
    berth_activity_callback on_activity = nullptr;
    void *log_user = nullptr;
    std::exception_ptr thrown;

    static void write(void *user, berth_log_level level, const char *message) noexcept {
        try {
            if (const logger &log = static_cast<session *>(user)->log) {
                log(level, message);
            }
        } catch (...) {
        }
    }

    static berth_status report(void *user, const berth_activity *activity) noexcept {
        auto *self = static_cast<session *>(user);
        try {
            return self->on_activity(self->log_user, activity);
        } catch (...) {
            // No call fails for the last report, so what it throws is dropped, as a logger's is.
            self->thrown = activity->ended ? self->thrown : std::current_exception();
            return BERTH_ERROR_CANCELLED;
        }
    }

    static void release(void *user) noexcept {
        const std::unique_ptr<session> self(static_cast<session *>(user));
        if (self->release_log != nullptr) {
            self->release_log(self->log_user);
        }
    }
};

template <class Function> struct closure {
    berth_context *raw;
    session *owner;
    Function function;

    // No exception may pass through C.
    template <class... Arguments>
    static berth_status call(void *user, Arguments... arguments) noexcept {
        auto *self = static_cast<closure *>(user);
        using result = std::invoke_result_t<Function &, Arguments...>;
        static_assert(std::is_void_v<result> || std::is_same_v<result, berth_status>,
                      "a callback returns nothing, or a berth_status");
        try {
            if constexpr (std::is_void_v<result>) {
                self->function(arguments...);
                return BERTH_OK;
            } else {
                return self->function(arguments...);
            }
        } catch (...) {
            self->owner->thrown = std::current_exception();
            return berth_context_fail(self->raw, BERTH_ERROR_CANCELLED, thrown_message);
        }
    }

    static void release(void *user) noexcept {
        delete static_cast<closure *>(user);
    }
};

template <class Element> constexpr berth_dtype dtype_of() {
    constexpr bool is_float = std::is_same_v<Element, float>;
    constexpr bool is_int = std::is_same_v<Element, int32_t>;
    static_assert(is_float || is_int || std::is_same_v<Element, uint8_t>,
                  "elements must be float, int32_t or uint8_t");
    return is_float ? BERTH_FLOAT32 : is_int ? BERTH_INT32 : BERTH_UINT8;
}

inline size_t count_of(const berth_shape &shape) {
    const int64_t count = berth_shape_count(shape);
    return count < 0 ? 0 : static_cast<size_t>(count);
}

} // namespace detail
/** @endcond */

/** A berth_context. Copies share it, and each object that is made from it has one. */
class context {
public:
    /** Makes one. `log`, unless it is empty, replaces that of the options. */
    explicit context(berth_context_options options = berth_context_defaults(), logger log = {}) {
        if (!log && options.log != nullptr) {
            log = [write = options.log, user = options.log_user](
                      berth_log_level level, const char *message) { write(user, level, message); };
        }
        // A context that was not made tells why only in its log.
        std::string refusal = "cannot make a context";
        logger keep = [&](berth_log_level, const char *message) { refusal = message; };
        session_ = new detail::session;
        session_->log.swap(keep);
        session_->release_log = options.release_log;
        session_->log_user = options.log_user;
        session_->on_activity = options.on_activity;
        options.size = sizeof options;
        options.on_activity = options.on_activity != nullptr ? detail::session::report : nullptr;
        options.log = detail::session::write;
        options.release_log = detail::session::release;
        options.log_user = session_;
        berth_context *made = nullptr;
        if (const berth_status status = berth_context_create(&options, &made)) {
            throw error(status, refusal);
        }
        session_->log = std::move(log);
        raw_.reset(made, berth_context_destroy);
    }

    /** Shares another's. Moving one does the same, so none is ever empty. */
    context(const context &other) = default;

    /** The same. */
    context &operator=(const context &other) = default;

    /** For the C API. */
    berth_context *get() const noexcept {
        return raw_.get();
    }

    /** The same. */
    operator berth_context *() const &noexcept {
        return get();
    }

    /** The pointer would outlive it. */
    operator berth_context *() const && = delete;

    /** If `status` is a failure, throws what a lambda threw to cause it, or else an error. */
    void check(berth_status status) const {
        if (status == BERTH_OK) {
            return;
        }
        const std::string message = berth_error_message(get());
        if (message.find("cancelled while ") != std::string::npos ||
            message.find(detail::thrown_message) != std::string::npos) {
            const turn own(get());
            if (const std::exception_ptr thrown = std::exchange(session_->thrown, nullptr)) {
                std::rethrow_exception(thrown);
            }
        }
        throw error(status, message);
    }

    /** While it lasts, other threads' calls on a context wait: see berth_context_lock(). */
    class turn {
    public:
        /** Waits for any other thread's. */
        explicit turn(berth_context *held) : held_(held, berth_context_unlock) {
            berth_context_lock(held);
        }

    private:
        std::unique_ptr<berth_context, void (*)(berth_context *)> held_;
    };

private:
    friend class dataset;
    friend class model;

    template <class Function> auto enclose(Function function) const {
        using closure = detail::closure<Function>;
        return std::make_unique<closure>(closure{get(), session_, std::move(function)});
    }

    std::shared_ptr<berth_context> raw_;
    detail::session *session_;
};

/** Owns one of Berth's objects. It can be moved, but not copied. */
template <class Object, void (*destroy)(Object *)> class owner {
public:
    /** Takes over `object`, which was made from `home`. */
    owner(const context &home, Object *object) noexcept : home_(home), object_(object) {
    }

    /** Takes over another's object. */
    owner(owner &&other) noexcept
        : home_(other.home_), object_(std::exchange(other.object_, nullptr)) {
    }

    /** The same. Its own is destroyed while its context is still there. */
    owner &operator=(owner &&other) noexcept {
        owner old(std::move(other));
        std::swap(home_, old.home_);
        std::swap(object_, old.object_);
        return *this;
    }

    ~owner() {
        destroy(object_);
    }

    /** For the C API. It is NULL once the object has been moved or released. */
    Object *get() const noexcept {
        return object_;
    }

    /** The same. */
    operator Object *() const &noexcept {
        return object_;
    }

    /** The pointer would outlive it. */
    operator Object *() const && = delete;

    /** Hands the object to the caller, who is to destroy it. */
    Object *release() noexcept {
        return std::exchange(object_, nullptr);
    }

    /** Its context. */
    const context &home() const noexcept {
        return home_;
    }

    /** As context::check(). */
    void check(berth_status status) const {
        if (status != BERTH_OK && object_ == nullptr) {
            throw error(status, "the object has been moved or released");
        }
        home_.check(status);
    }

protected:
    /** Calls a `_create` or `_load` function, with the place for its result after `arguments`. */
    template <class Create, class... Arguments>
    void make(Create create, const Arguments &...arguments) {
        home_.check(create(arguments..., &object_));
    }

private:
    context home_;
    Object *object_;
};

/** A view of a vector's elements, which must be as many as `shape` has. */
template <class Element> berth_array view(const std::vector<Element> &elements, berth_shape shape) {
    if (detail::count_of(shape) != elements.size()) {
        throw error(BERTH_ERROR_ARGUMENT, "the vector has " + std::to_string(elements.size()) +
                                              " elements, but the shape has " +
                                              std::to_string(detail::count_of(shape)));
    }
    return {elements.data(), detail::dtype_of<Element>(), shape};
}

/** It would not outlive the call. */
template <class Element> berth_array view(const std::vector<Element> &&, berth_shape) = delete;

/** A berth_config that is not yet handed on. Any of the C constructors makes one:
 *
 *     model.add(berth::config(berth_conv2d(32, 3, BERTH_RELU)).set("padding", "same"));
 */
class config {
public:
    /** Takes over `made`, which may be NULL. */
    config(berth_config *made = nullptr) noexcept : raw_(made, berth_config_destroy) {
    }

    /** A copy, so that one config can make several layers. */
    config(const config &other)
        : config(other.raw_ ? berth_config_copy(other.raw_.get()) : nullptr) {
    }

    /** Takes over another's. */
    config(config &&other) noexcept = default;

    /** Either of those. */
    config &operator=(config other) noexcept {
        raw_.swap(other.raw_);
        return *this;
    }

    /** Sets an option to a flag, a number, a text, or another config. */
    template <class Value> config &set(const char *name, Value value) {
        if constexpr (std::is_same_v<Value, bool>) {
            raw_.reset(berth_set_flag(release(), name, value));
        } else if constexpr (std::is_arithmetic_v<Value>) {
            raw_.reset(berth_set_number(release(), name, static_cast<double>(value)));
        } else if constexpr (std::is_same_v<Value, std::nullptr_t>) {
            raw_.reset(berth_set_none(release(), name));
        } else if constexpr (std::is_convertible_v<Value, config>) {
            raw_.reset(berth_set_config(release(), name, config(std::move(value)).release()));
        } else {
            const std::string text(std::move(value));
            raw_.reset(berth_set_text(release(), name, text.c_str()));
        }
        return *this;
    }

    /** Sets an option to a list, such as `{2, 1}` for a pair of strides. */
    config &set(const char *name, const std::vector<double> &values) {
        raw_.reset(berth_set_list(release(), name, values.data(), values.size()));
        return *this;
    }

    /** Hands it on to a C function. */
    berth_config *release() noexcept {
        return raw_.release();
    }

private:
    std::unique_ptr<berth_config, void (*)(berth_config *)> raw_;
};

/** A berth_dataset. */
class dataset : public owner<berth_dataset, berth_dataset_destroy> {
public:
    using owner::owner;

    /** Over two arrays, which it **borrows**. */
    dataset(const context &from, const berth_array &x, const berth_array &y)
        : owner(from, nullptr) {
        make(berth_dataset_create, from, nullptr, &x, &y);
    }

    /** Over two vectors, which it owns. Each shape begins with the number of samples. */
    template <class X, class Y>
    dataset(const context &from, std::vector<X> x, berth_shape x_shape, std::vector<Y> y,
            berth_shape y_shape)
        : owner(from, nullptr) {
        using vectors = std::pair < std::vector < X
        >, std::vector < Y >> ;
        auto kept = std::make_unique<vectors>(std::move(x), std::move(y));
        *this = dataset(from, view(kept->first, x_shape), view(kept->second, y_shape));
        check(berth_dataset_add_release(
            *this, [](void *user) { delete static_cast<vectors *>(user); }, kept.release()));
    }

    /** Over a function of a `const berth_batch_request &`, which fills in that batch. `x` and `y`
     * give only types and shapes. */
    template <class Reader>
    dataset(const context &from, const berth_array &x, const berth_array &y, Reader read)
        : owner(from, nullptr) {
        auto kept =
            from.enclose([read = std::move(read)](const berth_batch_request *request) mutable {
                return read(*request);
            });
        using closure = typename decltype(kept)::element_type;
        berth_samples layout = berth_samples_defaults();
        layout.input_count = layout.target_count = 1;
        layout.inputs = &x;
        layout.targets = &y;
        const berth_batch_callback call = closure::template call<const berth_batch_request *>;
        make(berth_dataset_create_from_callback, from, nullptr, &layout, call, kept.get());
        check(berth_dataset_add_release(*this, closure::release, kept.release()));
    }

    /** Reads a data set's training part, as berth_dataset_load() does. */
    static dataset load(const context &from, const std::string &path,
                        const berth_data_options &options = berth_data_defaults()) {
        berth_dataset *training = nullptr;
        const berth_status status =
            berth_dataset_load(from, path.c_str(), &options, &training, nullptr);
        dataset result(from, training);
        from.check(status);
        return result;
    }

    /** The same with its test part, which comes second. */
    static std::pair<dataset, dataset>
    load_with_test(const context &from, const std::string &path,
                   const berth_data_options &options = berth_data_defaults()) {
        berth_dataset *training = nullptr;
        berth_dataset *test = nullptr;
        const berth_status status =
            berth_dataset_load(from, path.c_str(), &options, &training, &test);
        std::pair result(dataset(from, training), dataset(from, test));
        from.check(status);
        return result;
    }
};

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

/** A berth_variable. */
class variable : public owner<berth_variable, berth_variable_destroy> {
public:
    /** Makes one that holds a copy of `value`, or zeros if its `data` is NULL. */
    variable(const context &from, const std::string &name, const berth_array &value)
        : owner(from, nullptr) {
        make(berth_variable_create, from, name.c_str(), &value);
    }
};

/** A berth_optimizer. */
class optimizer : public owner<berth_optimizer, berth_optimizer_destroy> {
public:
    /** Makes one from a config such as berth_adam(). */
    optimizer(const context &from, config rule) : owner(from, nullptr) {
        make(berth_optimizer_create, from, rule.release());
    }
};

/** A berth_graph, for the functions of berth/ops.h. */
class graph : public owner<berth_graph, berth_graph_destroy> {
public:
    /** Makes an empty one. */
    graph(const context &from, const std::string &name) : owner(from, nullptr) {
        make(berth_graph_create, from, name.c_str());
    }
};

/** A berth_program. */
class program : public owner<berth_program, berth_program_destroy> {
public:
    /** Compiles what `outputs` and the graph's updates need. */
    program(const graph &source, const std::vector<berth_tensor *> &outputs,
            const berth_program_options &options = berth_program_defaults())
        : owner(source.home(), nullptr) {
        make(berth_program_create, source.get(), outputs.data(), outputs.size(), &options);
    }

    /** Sets an input. */
    template <class Element>
    void write(const berth_tensor *input, const std::vector<Element> &values) {
        expect<Element>(input);
        check(berth_program_write(*this, input, values.data(), values.size() * sizeof(Element)));
    }

    /** Queues so many runs. */
    void run(int64_t steps = 1) {
        check(berth_program_run(*this, steps));
    }

    /** Waits, then gives an output of the last run. */
    template <class Element = float> std::vector<Element> read(const berth_tensor *output) {
        expect<Element>(output);
        std::vector<Element> result(detail::count_of(berth_tensor_shape(output)));
        check(berth_program_read(*this, output, result.data(), result.size() * sizeof(Element)));
        return result;
    }

private:
    template <class Element> static void expect(const berth_tensor *tensor) {
        constexpr berth_dtype given = detail::dtype_of<Element>();
        if (tensor != nullptr && berth_tensor_dtype(tensor) != given) {
            throw error(BERTH_ERROR_ARGUMENT, std::string(berth_tensor_name(tensor)) + " is " +
                                                  berth_dtype_name(berth_tensor_dtype(tensor)) +
                                                  ", not " + berth_dtype_name(given));
        }
    }
};

/** A berth_ledger: a copy of all that a context has recorded. */
class ledger : public owner<berth_ledger, berth_ledger_destroy> {
public:
    /** Waits for queued work, and makes the copy. */
    explicit ledger(const context &from) : owner(from, nullptr) {
        make(berth_ledger_create, from);
    }

    /** Its records. */
    const berth_ledger *operator->() const noexcept {
        return *this;
    }
};

/** @cond */
} // namespace v1
/** @endcond */
} // namespace berth

#endif
