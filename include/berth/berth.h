/** @file
 * All that an application needs of libberth. Files are in berth/io.h, MPI in berth/mpi.h, and what
 * a backend needs in berth/backend.h. C++ has berth/berth.hpp too.
 *
 * These rules hold for every header:
 *
 * - **Arguments.** The object comes first, then what is given, then options, and results last. A
 *   pointer to options may be NULL, for the defaults.
 * - **Threads.** Any thread may call on a context and on all that was made from it. The calls take
 *   turns, and a callback runs within its call's, so it must not wait for another thread's call on
 *   that context. Scores, summaries and the like last until the same thread asks for the next.
 *   Separate contexts run at once.
 * - **Errors.** A call that fails returns a status, and berth_error_message() names the cause.
 *   Builders, of configs, models, values and tensors, return their result instead and accept NULL,
 *   so that a run of them needs one check: the call that uses the result reports the first mistake.
 * - **Ownership.** A `_create` or `_load` call sets its result, to NULL if it fails. That, and a
 *   model, is released by its `_destroy` call, in any order. Every `_destroy` accepts NULL. Strings
 *   and arrays are copied unless a comment says borrowed.
 * - **Growth.** A struct that the application fills in begins with its size, and comes from a
 *   `_defaults` function. A field is 0, false or NULL by default unless its comment says more.
 *   The struct ends without padding, so any field that is added changes that size.
 *   If that size is refused, nothing in the struct is read, and so no `release` function is called.
 *   Those functions are inline, so other languages call the struct's `_init` function, such as
 *   berth_fit_options_init(), with the size of their own declaration. It writes that many bytes.
 *   A struct that Berth hands out by pointer may gain fields at its end: never allocate one.
 *   An enum may gain values.
 */
#ifndef BERTH_BERTH_H
#define BERTH_BERTH_H

#include "berth/base.h"
#include "berth/callbacks.h"
#include "berth/compile.h"
#include "berth/config.h"
#include "berth/context.h"
#include "berth/custom.h"
#include "berth/dataset.h"
#include "berth/explain.h"
#include "berth/functional.h"
#include "berth/graph.h"
#include "berth/layers.h"
#include "berth/ledger.h"
#include "berth/model.h"
#include "berth/ops.h"
#include "berth/optimizer.h"
#include "berth/program.h"
#include "berth/ranks.h"
#include "berth/state.h"
#include "berth/tensor.h"
#include "berth/training.h"
#include "berth/tuning.h"
#include "berth/verify.h"

#endif
