/** @file
 * Errors, the context, and what owns an object of one. Include berth/berth.hpp.
 */
#ifndef BERTH_CPP_CONTEXT_HPP
#define BERTH_CPP_CONTEXT_HPP

#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "berth/berth.h"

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

/** @cond */
} // namespace v1
/** @endcond */
} // namespace berth

#endif
