/* Opens devices, owns their buffers and keeps count of the work in their queues. */
#include "core/device/device.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/numbers.h"
#include "core/device/context.h"
#include "core/device/trust.h"

uint64_t bt_device_identity(const device *self) {
    const berth_device_info *info = &self->info;
    const char *const texts[] = {info->id, info->name, info->driver};
    uint64_t hash = bt_hash(HASH_START, &info->threads, sizeof info->threads);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        hash = bt_hash_text(hash, texts[i]);
    }
    return hash;
}

static berth_status open_backend(device *self) {
    berth_context *context = self->context;
    bool has_driver =
        self->backend_index == VULKAN_BACKEND || self->backend_index == OPENCL_BACKEND;
    TRY(has_driver ? bt_expect_headroom(COMPILER_HEADROOM, "its driver", &context->error)
                   : BERTH_OK);
    return self->backend->open(context->drivers[self->backend_index].driver, self->index,
                               &context->settings, &self->handle, &self->capabilities,
                               &context->error);
}

berth_status bt_device_open_untested(device *self) {
    berth_context *context = self->context;
    if (self->handle != NULL) {
        return bt_context_report(context, &self->lost);
    }
    double start = bt_context_now(context);
    berth_status status = open_backend(self);
    if (status != BERTH_OK) {
        bt_error_prefix(&context->error, "cannot open %s", self->info.id);
        bt_device_close(self);
        return status;
    }
    self->open_seconds = bt_context_now(context) - start;
    if (context->settings.switches.limits.max_buffer_bytes > 0) {
        self->capabilities.max_buffer_bytes = context->settings.switches.limits.max_buffer_bytes;
    }
    return BERTH_OK;
}

berth_status bt_device_open(device *self) {
    TRY(bt_trust_check(self));
    if (self->handle != NULL) {
        return bt_context_report(self->context, &self->lost);
    }
    TRY(bt_device_open_untested(self));
    berth_status status = bt_trust_establish(self);
    if (status != BERTH_OK) {
        bt_device_close(self);
    }
    return status;
}

void bt_device_close(device *self) {
    if (self->handle != NULL) {
        bt_device_settle(self);
        self->backend->close(self->handle);
        self->handle = NULL;
    }
}

berth_status bt_block_create(device *owner, int64_t bytes, memory_block **block) {
    berth_context *context = owner->context;
    uint64_t limit = context->options.memory_limit;
    if (limit > 0 &&
        (uint64_t)(context->ledger.memory_bytes + round_up(bytes, sizeof(uint32_t))) > limit) {
        *block = NULL;
        return FAIL(&context->error, BERTH_ERROR_MEMORY,
                    "cannot allocate %s on %s: that would pass the memory limit of %s",
                    bt_bytes_text((uint64_t)bytes).text, owner->info.id, bt_bytes_text(limit).text);
    }
    *block = calloc(1, sizeof **block);
    if (*block == NULL) {
        return FAIL_MEMORY(&context->error);
    }
    **block = (memory_block){.device = owner, .references = 1};
    bytes = round_up(bytes, sizeof(uint32_t));
    berth_status status =
        owner->backend->create_buffer(owner->handle, bytes, &(*block)->buffer, &context->error);
    if (status != BERTH_OK) {
        owner->refused_bytes = status == BERTH_ERROR_MEMORY ? bytes : 0;
        bt_error_prefix(&context->error, "cannot allocate %s on %s",
                        bt_bytes_text((uint64_t)bytes).text, owner->info.id);
        bt_block_release(*block);
        *block = NULL;
        return status;
    }
    (*block)->bytes = bytes;
    owner->held_bytes += bytes;
    bt_ledger_add_memory(&context->ledger, bytes);
    return BERTH_OK;
}

memory_block *bt_block_find_workspace(const device *owner, int64_t bytes) {
    memory_block *best = NULL;
    bool may_share = !owner->context->settings.switches.compiler.separate_buffers;
    for (memory_block *other = owner->workspaces; other != NULL; other = other->next_workspace) {
        if (may_share && !other->is_counted && other->bytes >= bytes &&
            (best == NULL || other->bytes < best->bytes)) {
            best = other;
        }
    }
    return best;
}

berth_status bt_block_workspace(device *owner, int64_t bytes, memory_block *const *taken,
                                size_t taken_count, memory_block **block) {
    for (memory_block *other = owner->workspaces; other != NULL; other = other->next_workspace) {
        other->is_counted = false;
        for (size_t i = 0; i < taken_count; i++) {
            other->is_counted |= taken[i] == other;
        }
    }
    memory_block *best = bt_block_find_workspace(owner, bytes);
    if (best != NULL) {
        best->references++;
        *block = best;
        return BERTH_OK;
    }
    TRY(bt_block_create(owner, bytes, block));
    (*block)->next_workspace = owner->workspaces;
    owner->workspaces = *block;
    return BERTH_OK;
}

void bt_block_release(memory_block *block) {
    if (block == NULL || --block->references > 0) {
        return;
    }
    device *owner = block->device;
    for (memory_block **link = &owner->workspaces; *link != NULL; link = &(*link)->next_workspace) {
        if (*link == block) {
            *link = block->next_workspace;
            break;
        }
    }
    if (block->buffer != NULL) {
        bt_device_settle(owner);
        owner->backend->destroy_buffer(owner->handle, block->buffer);
    }
    block->device->held_bytes -= block->bytes;
    bt_ledger_add_memory(&owner->context->ledger, -block->bytes);
    free(block);
}

/* After a failure in its queue nothing is known of a device's memory, so it stays failed. The work
 * before the failure may not have stopped, and must not outlive the host memory that it copies. */
static berth_status check_queue(device *self, berth_status status) {
    if (status != BERTH_OK && status != BERTH_ERROR_ARGUMENT) {
        bt_error_prefix(&self->context->error, "%s", self->info.id);
        self->lost = self->context->error;
        self->sampled = NULL;
        if (self->completed < self->submitted) {
            bool done = false;
            bt_error ignored;
            self->backend->wait(self->handle, self->submitted, INFINITY, &done, &ignored);
            self->completed = self->submitted;
        }
    }
    return status;
}

berth_status bt_device_poll(device *self, ticket number, double timeout) {
    TRY(bt_context_report(self->context, &self->lost));
    if (number > self->completed) {
        bool done = false;
        TRY(check_queue(self, self->backend->wait(self->handle, number, timeout, &done,
                                                  &self->context->error)));
        self->completed = done || isinf(timeout) ? number : self->completed;
    }
    return self->completed == self->submitted ? check_queue(self, bt_segment_collect(self))
                                              : BERTH_OK;
}

berth_status bt_device_reach(device *self, ticket number) {
    return bt_device_poll(self, number, INFINITY);
}

berth_status bt_device_wait(device *self) {
    self->context->ledger.host_waits += self->completed < self->submitted;
    return bt_device_reach(self, self->submitted);
}

berth_status bt_mark_wait(queue_mark *mark) {
    device *owner = mark->device;
    if (owner != NULL) {
        owner->context->ledger.host_waits += owner->completed < mark->number;
        TRY(bt_device_reach(owner, mark->number));
    }
    *mark = (queue_mark){0};
    return BERTH_OK;
}

void bt_device_settle(device *self) {
    bt_error earlier = self->context->error;
    bt_device_wait(self);
    self->context->error = earlier;
}

berth_status bt_device_next_ticket(device *self, ticket *number) {
    TRY(bt_context_report(self->context, &self->lost));
    if (self->submitted - self->completed == MAX_TICKETS_IN_FLIGHT) {
        TRY(bt_device_wait(self));
    }
    *number = self->submitted + 1;
    return BERTH_OK;
}

berth_status bt_device_issued(device *self, berth_status status) {
    TRY(check_queue(self, status));
    self->submitted++;
    if (self->capabilities.host_memory) {
        self->completed = self->submitted;
    }
    return BERTH_OK;
}

berth_status bt_device_clear(device *self, buffer_span span) {
    ticket number = 0;
    TRY(bt_device_next_ticket(self, &number));
    return bt_device_issued(self, self->backend->copy(self->handle, COPY_ZEROS, span, NULL, number,
                                                      &self->context->error));
}

void bt_devices_settle(berth_context *context) {
    for (size_t i = 0; i < context->devices.count; i++) {
        bt_device_settle(context->devices.items[i]);
    }
}
