/* Runs a program whose devices work at once, from the one thread that called Berth. */
#ifndef BERTH_CORE_RELAY_H
#define BERTH_CORE_RELAY_H

#include "core/program.h"

typedef enum {
    PARCEL_EMPTY,
    PARCEL_LOADING,    /* Its copies to the host are queued. */
    PARCEL_LOADED,     /* It waits for its turn to be exchanged with other ranks. */
    PARCEL_TRAVELLING, /* That has begun. */
    PARCEL_ARRIVED
} parcel_state;

/* A parcel's memory on the host, and how far it has come in this run. */
typedef struct consignment {
    const parcel *parcel;
    char *data;
    parcel_state state;
    const stage *sending;
    queue_mark taken[MAX_LANES]; /* The latest copies out of it. */
    void *request;
    double waited; /* What the host has waited for the other ranks, in this run. */
} consignment;

/* consignments.c */

/* Makes the stage for a parcel's actions on one device. */
berth_status bt_record_parcel(berth_program *program, stage *next, const action *steps,
                              size_t count);

/* Queues its copies. If they are `timed` its device is idle, and they are waited for. */
berth_status bt_copy_parcel(berth_program *program, stage *next, bool timed);

/* Enters a run's copies in the ledger, at the rates that were last timed. */
void bt_account_parcels(berth_program *program);

/* After the devices have settled. */
void bt_free_parcels(berth_program *program);

/* relay.c: queues one run. Some of it may still be under way on devices, but none between ranks. */
berth_status bt_relay_run(berth_program *program);

/* The time of a lane's ops and copies in the latest timed run. */
double bt_lane_seconds(const berth_program *program, size_t lane);

#endif
