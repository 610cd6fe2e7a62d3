/** @file
 * The whole of libberth's API. Reading files is in berth/io.h, which needs libberth-io.
 *
 * These rules hold for every header:
 *
 * - **Threads.** A context and all that was made from it belong to one thread at a time.
 *   Separate contexts run at once.
 * - **Errors.** A call that fails returns a status, and berth_error_message() names the cause.
 *   Calls that build something return NULL instead and accept NULL in turn, so that a run of
 *   them needs one check: the first mistake is reported by the call that uses the result.
 * - **Ownership.** What a `_create` call makes, its `_destroy` call releases, in any order.
 *   Every `_destroy` accepts NULL. Strings and arrays are copied unless a comment says borrowed.
 * - **Growth.** An options struct begins with its size and comes from a `_defaults` function.
 *   It ends without padding, so any field that is added changes that size.
 *   A struct that Berth hands out by pointer may gain fields at its end: never allocate one.
 */
#ifndef BERTH_BERTH_H
#define BERTH_BERTH_H

#include "berth/base.h"
#include "berth/callbacks.h"
#include "berth/compile.h"
#include "berth/config.h"
#include "berth/context.h"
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
#include "berth/tensor.h"
#include "berth/training.h"
#include "berth/tuning.h"
#include "berth/verify.h"

#endif
