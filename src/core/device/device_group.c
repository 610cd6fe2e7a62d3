/* Reads and writes the names of device groups, and divides samples among them. */
#include "core/device/device_group.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"

berth_status bt_expect_one_device(berth_context *context, const char *name, const char *subject) {
    if (name != NULL && strchr(name, '+') != NULL) {
        return FAIL_ARGUMENT(
            &context->error,
            "\"%.100s\" names several devices to share a batch, but %s runs on one", name, subject);
    }
    return BERTH_OK;
}

/* Cuts "@3" off the end of a name. It is read by hand, since the locale is the application's. */
static berth_status take_share(char *member, double *share, bt_error *error) {
    enum { MAX_DIGITS = 10 };
    char *mark = strchr(member, '@');
    if (mark == NULL) {
        return BERTH_OK;
    }
    size_t digits = strspn(mark + 1, "0123456789");
    for (size_t i = 1; i <= digits; i++) {
        *share = *share * 10 + (mark[i] - '0');
    }
    if (mark[digits + 1] != '\0' || digits > MAX_DIGITS || *share == 0) {
        return FAIL_ARGUMENT(error, "in \"%s\", the share after @ must be a whole number above 0",
                             member);
    }
    *mark = '\0';
    return BERTH_OK;
}

static berth_status add_member(berth_context *context, device_group *self, char *member) {
    bt_error *error = &context->error;
    if (self->count == MAX_REPLICAS) {
        return FAIL_ARGUMENT(error, "at most %d devices can share a batch", MAX_REPLICAS);
    }
    TRY(take_share(member, &self->shares[self->count], error));
    if ((self->shares[self->count] > 0) != (self->shares[0] > 0)) {
        return FAIL_ARGUMENT(error, "give every device a share after @, or none of them");
    }
    if (member[0] == '\0' || strcmp(member, "auto") == 0) {
        return FAIL_ARGUMENT(error, "each + must stand between the names of two devices");
    }
    device *found = NULL;
    TRY(bt_find_device(context, member, &found));
    for (size_t i = 0; i < self->count; i++) {
        if (self->devices[i] == found) {
            return FAIL_ARGUMENT(error, "%s is named twice", found->info.id);
        }
    }
    self->devices[self->count++] = found;
    return BERTH_OK;
}

/* If all are lost the first stays, and says so when it is used. */
static void drop_lost(device_group *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->devices[i]->lost.status == BERTH_OK) {
            self->devices[kept] = self->devices[i];
            self->shares[kept++] = self->shares[i];
        }
    }
    if (kept < self->count) {
        bt_text_append(self->reason.text, sizeof self->reason.text, ", less what was lost");
    }
    self->count = kept > 0 ? kept : 1;
}

static berth_status read_members(berth_context *context, const char *name, device_group *found) {
    if (strchr(name, '+') == NULL) {
        found->count = 1;
        return bt_find_device(context, name, &found->devices[0]);
    }
    for (const char *next = name;; next++) {
        size_t length = strcspn(next, "+");
        short_text member = {""};
        bt_text_append(member.text, sizeof member.text, "%.*s", (int)min_of((int64_t)length, 100),
                       next);
        berth_status status = add_member(context, found, member.text);
        if (status != BERTH_OK) {
            bt_error_prefix(&context->error, "%.100s", name);
            return status;
        }
        next += length;
        if (*next == '\0') {
            drop_lost(found);
            return BERTH_OK;
        }
    }
}

static bool is_auto(const char *name) {
    return name == NULL || strcmp(name, "auto") == 0;
}

berth_status bt_select_device_group(berth_context *context, const char *name, device_group *found) {
    if (!is_auto(name)) {
        *found = (device_group){.is_named = true, .reason = {"asked for by name"}};
        return read_members(context, name, found);
    }
    *found = (device_group){0};
    if (is_auto(context->default_device)) {
        return BERTH_OK;
    }
    *found = (device_group){.is_named = true, .reason = {"named by BERTH_DEVICE"}};
    berth_status status = read_members(context, context->default_device, found);
    if (status != BERTH_OK) {
        bt_error_prefix(&context->error, "BERTH_DEVICE");
    }
    return status;
}

static short_text write_name(const device_group *self, bool with_shares) {
    short_text name = {""};
    for (size_t i = 0; i < self->count; i++) {
        bt_text_append(name.text, sizeof name.text, "%s%s", i > 0 ? "+" : "",
                       self->devices[i]->info.id);
        if (with_shares && self->count > 1 && self->shares[i] > 0) {
            bt_text_append(name.text, sizeof name.text, "@%" PRId64, (int64_t)self->shares[i]);
        }
    }
    return name;
}

short_text bt_device_group_name(const device_group *self) {
    return write_name(self, false);
}

short_text bt_device_group_name_with_shares(const device_group *self) {
    return write_name(self, true);
}

/* One API lists a card once for each driver, and those drivers all say which card it is. */
bool bt_may_be_one_card(const device *a, const device *b) {
    if (a->info.card[0] != '\0' && b->info.card[0] != '\0') {
        return strcmp(a->info.card, b->info.card) == 0;
    }
    return a->info.kind == b->info.kind && a->backend_index != b->backend_index;
}

static double share_at(division whole, size_t part) {
    return whole.shares != NULL ? whole.shares[part] : 1;
}

/* When there are too few samples for all, the largest shares get them, and of equals the first. */
static bool takes_part(division whole, size_t part) {
    int64_t ahead = 0;
    for (size_t i = 0; i < whole.count; i++) {
        ahead += share_at(whole, i) > share_at(whole, part) ||
                 (share_at(whole, i) == share_at(whole, part) && i < part);
    }
    return ahead < max_of(whole.total / whole.least, 1);
}

/* Each part in turn takes its share of what is left, and leaves the later ones their least. */
int64_t bt_samples_before(division whole, size_t part) {
    int64_t takers = min_of(max_of(whole.total / whole.least, 1), (int64_t)whole.count);
    bool all_take = takers == (int64_t)whole.count;
    double shares_left = 0;
    for (size_t i = 0; i < whole.count; i++) {
        shares_left += all_take || takes_part(whole, i) ? share_at(whole, i) : 0;
    }
    int64_t left = whole.total;
    for (size_t i = 0; i < part; i++) {
        if (!all_take && !takes_part(whole, i)) {
            continue;
        }
        double due = --takers == 0 ? 0 : (double)left * share_at(whole, i) / shares_left;
        left -=
            takers == 0 ? left : clamp_to(llround(due), whole.least, left - takers * whole.least);
        shares_left -= share_at(whole, i);
    }
    return whole.total - left;
}

int64_t bt_divide_batch(const device_group *self, int64_t samples, int64_t least, int64_t *counts) {
    size_t rank = self->ranks != NULL ? (size_t)self->ranks->rank : 0;
    division among_ranks = {self->rank_shares, self->ranks != NULL ? (size_t)self->ranks->count : 1,
                            samples, least};
    division own = {self->shares, self->count, samples_of(among_ranks, rank), least};
    for (size_t replica = 0; replica < self->count; replica++) {
        counts[replica] = samples_of(own, replica);
    }
    return bt_samples_before(among_ranks, rank);
}
