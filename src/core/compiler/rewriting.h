/* Rewriting: the pass that makes a simpler graph with the same results. Code that is traced from
 * Python arrives as small ops, and this finds the coarse ones again. */
#ifndef BERTH_CORE_COMPILER_REWRITING_H
#define BERTH_CORE_COMPILER_REWRITING_H

#include "core/compiler/plan.h"

/* Replaces a plan that has only been pruned by that of the rewritten graph, whose `origin` is the
 * old one. A graph that is itself the result of rewriting is left alone. */
berth_status bt_plan_rewrite(plan *self);

#endif
