/** @file
 * Graphs, their programs, and the ledger. Include berth/berth.hpp.
 */
#ifndef BERTH_CPP_PROGRAM_HPP
#define BERTH_CPP_PROGRAM_HPP

#include <string>
#include <vector>

#include "berth/cpp/config.hpp"
#include "berth/cpp/data.hpp"

namespace berth {
/** @cond */
inline namespace v1 {
/** @endcond */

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
