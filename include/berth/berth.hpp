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

#include "berth/cpp/config.hpp"
#include "berth/cpp/context.hpp"
#include "berth/cpp/data.hpp"
#include "berth/cpp/model.hpp"
#include "berth/cpp/program.hpp"

#endif
