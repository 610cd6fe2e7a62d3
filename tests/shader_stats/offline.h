/* The first Vulkan device, opened only to make pipelines, which is all that RADV's null device can
 * do. Berth's cache is not used. */
#ifndef BERTH_TESTS_SHADER_STATS_OFFLINE_H
#define BERTH_TESTS_SHADER_STATS_OFFLINE_H

#include "backends/vulkan/internal.h"
#include "core/device/context.h"

/* Call close_compiler() whether or not this succeeds. */
berth_status open_compiler(berth_context *context, vulkan_device *self);
void close_compiler(vulkan_device *self);

#endif
