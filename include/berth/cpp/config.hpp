/** @file
 * The configs of layers, losses, metrics and optimizers. Include berth/berth.hpp.
 */
#ifndef BERTH_CPP_CONFIG_HPP
#define BERTH_CPP_CONFIG_HPP

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "berth/config.h"

namespace berth {
/** @cond */
inline namespace v1 {
/** @endcond */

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

/** @cond */
} // namespace v1
/** @endcond */
} // namespace berth

#endif
