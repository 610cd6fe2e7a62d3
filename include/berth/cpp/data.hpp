/** @file
 * Arrays over vectors, and data sets. Include berth/berth.hpp.
 */
#ifndef BERTH_CPP_DATA_HPP
#define BERTH_CPP_DATA_HPP

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "berth/cpp/context.hpp"
#include "berth/io.h"

namespace berth {
/** @cond */
inline namespace v1 {
/** @endcond */

/** @cond */
namespace detail {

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
        using vectors = decltype(std::make_pair(x, y));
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

/** @cond */
} // namespace v1
/** @endcond */
} // namespace berth

#endif
