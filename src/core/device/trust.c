/* Runs a backend's self-test once for each device and driver, and acts on its verdict. */
#include "core/device/trust.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "core/device/context.h"

static const char remedy[] = "update its driver or use the other GPU API; \"berth devices "
                             "--self-test\" tests it again";

static const self_test *test_of(const device *self) {
    return self->context->backends[self->backend_index].test;
}

/* A new verdict for a card replaces its old one. Machines that share a cache keep theirs apart. */
static short_text file_name(const device *self) {
    short_text name;
    snprintf(name.text, sizeof name.text, "self-test-%" PRIx64,
             bt_hash(bt_device_identity(self), &self->card, sizeof self->card));
    return name;
}

static bool read_verdict(const device *self, self_test_verdict *found) {
    bool exists = bt_cache_read(self->context->cache_folder, file_name(self).text, self->compiler,
                                found, sizeof *found);
    found->findings[sizeof found->findings - 1] = '\0';
    return exists;
}

static berth_status describe(device *self) {
    berth_context *context = self->context;
    const char *findings = self->verdict.findings;
    if (self->is_tested) {
        self->info.self_test = findings[0] != '\0' ? "limited" : "passed";
    } else {
        self->info.self_test = context->tests_devices ? "pending" : "off";
    }
    bool has_both = self->quirks[0] != '\0' && findings[0] != '\0';
    self->info.workarounds =
        bt_region_format(&context->memory, "%s%s%s", self->quirks, has_both ? "; " : "", findings);
    return bt_region_status(&context->memory, &context->error);
}

berth_status bt_trust_recall(device *self) {
    if (test_of(self) == NULL) {
        return BERTH_OK;
    }
    self_test_verdict found;
    self->is_tested =
        self->context->tests_devices && read_verdict(self, &found) && !found.is_provisional;
    if (self->is_tested) {
        self->verdict = found;
    }
    return describe(self);
}

bool bt_trust_is_pending(const device *self) {
    return test_of(self) != NULL && self->context->tests_devices && !self->is_tested;
}

berth_device_problem bt_trust_problem(const device *self) {
    berth_context *context = self->context;
    const char *cause = bt_region_format(&context->memory, "%s (%s) is refused: %s", self->info.id,
                                         self->info.name, self->verdict.findings);
    return (berth_device_problem){context->backends[self->backend_index].name, cause, remedy,
                                  bt_problem_name(PROBLEM_FAILED_SELF_TEST)};
}

berth_status bt_trust_check(const device *self) {
    return is_refused(self)
               ? FAIL(&self->context->error, BERTH_ERROR_DEVICE, "%s is refused: %s; %s",
                      self->info.id, self->verdict.findings, remedy)
               : BERTH_OK;
}

bool bt_trust_passes_over(device *self) {
    if (is_refused(self) && !self->was_passed_over) {
        self->was_passed_over = true;
        bt_context_log(self->context, BERTH_LOG_WARNING, "%s is refused: %s; %s", self->info.id,
                       self->verdict.findings, remedy);
    }
    return is_refused(self);
}

static berth_status run_test(device *self) {
    berth_context *context = self->context;
    self_test_verdict found = {0};
    double start = bt_context_now(context);
    bt_activity_begin(&context->activities, 0, "testing the driver of %s", self->info.id);
    berth_status status = test_of(self)->run(self, &found);
    status = bt_activity_end(&context->activities, status, &context->error);
    if (status != BERTH_OK) {
        if (status != BERTH_ERROR_CANCELLED) {
            bt_error_prefix(&context->error, "cannot test %s", self->info.id);
        }
        return status;
    }
    bt_trace_phase(context, start, "self-test %s", self->info.id);
    /* What has happened twice in a row is no accident. */
    self_test_verdict earlier;
    found.is_provisional &=
        !read_verdict(self, &earlier) || strcmp(earlier.findings, found.findings) != 0;
    bt_cache_write(context->cache_folder, file_name(self).text, self->compiler, &found,
                   sizeof found);
    self->verdict = found;
    self->is_tested = true;
    context->device_list = NULL;
    if (found.findings[0] != '\0' && !found.refused) {
        bt_context_log(context, BERTH_LOG_WARNING, "on %s, %s", self->info.id, found.findings);
    }
    return describe(self);
}

berth_status bt_trust_establish(device *self) {
    TRY(bt_trust_is_pending(self) ? run_test(self) : BERTH_OK);
    TRY(bt_trust_check(self));
    if (self->verdict.workarounds != 0) {
        test_of(self)->apply(self->handle, self->verdict.workarounds);
    }
    return BERTH_OK;
}

/* An open device cannot take back its workarounds, so a test would only find it right with them. */
static berth_status test_again(device *self) {
    bool was_open = self->handle != NULL;
    TRY(bt_device_open_untested(self));
    if (was_open && self->verdict.workarounds != 0) {
        return BERTH_OK;
    }
    berth_status status = run_test(self);
    if (!was_open) {
        bt_device_close(self);
    } else if (status == BERTH_OK && bt_trust_check(self) != BERTH_OK) {
        self->lost = self->context->error; /* For the programs that are already there. */
    } else if (status == BERTH_OK) {
        test_of(self)->apply(self->handle, self->verdict.workarounds);
    }
    return status;
}

berth_status berth_context_self_test(berth_context *context) {
    HOLD(context);
    if (context == NULL) {
        return BERTH_ERROR_ARGUMENT;
    }
    TRY(bt_discover_all(context));
    bt_error first = {BERTH_OK};
    for (size_t i = 0; i < context->devices.count; i++) {
        device *next = context->devices.items[i];
        berth_status status = test_of(next) != NULL ? test_again(next) : BERTH_OK;
        if (status == BERTH_ERROR_CANCELLED) {
            return status;
        }
        first = status != BERTH_OK && first.status == BERTH_OK ? context->error : first;
    }
    return bt_context_report(context, &first);
}
