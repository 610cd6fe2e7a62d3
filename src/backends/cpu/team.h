/* The threads of the "cpu" device.
 *
 * A job is a number of items. Each thread has a run of them, the same from step to step so that
 * their data stays in its cache, and takes from the others' when its own are done. The caller works
 * too, and waits only for items that another thread has begun. So a thread that is asleep, or has
 * lost its core to another process, holds nobody up.
 */
#ifndef BERTH_BACKENDS_CPU_TEAM_H
#define BERTH_BACKENDS_CPU_TEAM_H

#include "base/error.h"

typedef struct team team;

/* One thread of a team. */
typedef struct {
    int index;
    void *workspace; /* Its own memory, aligned to a cache line. */
} team_member;

typedef void item_function(const void *job, int64_t item, const team_member *member);

/* Sets `result` as soon as there is anything to destroy. */
berth_status bt_team_create(int threads, size_t workspace_bytes, team **result, bt_error *error);
void bt_team_destroy(team *self);

/* Does the items from 0 to `count` - 1, which is below 2^31, and returns when all are done. */
void bt_team_run(team *self, int64_t count, item_function *body, const void *job);

#endif
