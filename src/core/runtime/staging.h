/* Staging buffers: the host's memory through which buckets pass between devices and ranks. */
#ifndef BERTH_CORE_RUNTIME_STAGING_H
#define BERTH_CORE_RUNTIME_STAGING_H

#include "core/runtime/program.h"

typedef enum {
    BUCKET_EMPTY,
    BUCKET_LOADING,    /* Its copies to the host are queued. */
    BUCKET_LOADED,     /* It waits for its turn to be exchanged with other ranks. */
    BUCKET_TRAVELLING, /* That has begun. */
    BUCKET_ARRIVED
} bucket_state;

/* A bucket's memory on the host, and how far it has come in this run. */
typedef struct staging_buffer {
    const bucket *bucket;
    char *data;
    bucket_state state;
    const stage *sending;
    queue_mark taken[MAX_REPLICAS]; /* The latest copies out of it. */
    void *request;
    double waited; /* What the host has waited for the other ranks, in this run. */
} staging_buffer;

/* Makes the stage for a bucket's actions on one device. */
berth_status bt_record_bucket(berth_program *program, stage *next, const action *steps,
                              size_t count);

/* Queues its copies. If they are `timed` its device is idle, and they are waited for. */
berth_status bt_copy_bucket(berth_program *program, stage *next, bool timed);

/* Enters a run's copies in the ledger, at the rates that were last timed. */
void bt_account_buckets(berth_program *program);

/* After the devices have settled. */
void bt_free_buckets(berth_program *program);

#endif
